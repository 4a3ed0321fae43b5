// The game "@GAME@" on Foretick. foretick-bindings wrote this file from the game's library: do not edit it.
#nullable enable
using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Foretick.@GAME@
{
@TYPES@

    /// <summary>Where and how to join. Zero and null stand for the default.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct Options
    {
        /// <summary>The inputs that may be late. The default is 0.5.</summary>
        public double LatePercent;
        /// <summary>The frames that may have no snapshot ahead. The default is 1.</summary>
        public double StarvedPercent;
        /// <summary>In ticks.</summary>
        public uint InputDelay;
        /// <summary>How long a correction takes to fade. The default is 100.</summary>
        public uint SmoothingMs;
        /// <summary>The host and port. The default is 127.0.0.1:4000.</summary>
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? Address;
        /// <summary>The default is "main".</summary>
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? Room;
        /// <summary>The default is "player".</summary>
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? Name;
        /// <summary>The join token.</summary>
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? Token;
        /// <summary>The one certificate to accept, in hexadecimal.</summary>
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? Fingerprint;
        /// <summary>A PEM file of authorities to trust instead of the system's.</summary>
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? Authority;
        /// <summary>A folder in which to keep downloaded levels.</summary>
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? Cache;
        /// <summary>For testing, a link to emulate, such as "wifi" or "mobile".</summary>
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? Link;
        /// <summary>The URL to fall back on where UDP does not get through.</summary>
        [MarshalAs(UnmanagedType.LPUTF8Str)] public string? WebSocket;
        /// <summary>Whether to watch without a player.</summary>
        [MarshalAs(UnmanagedType.U1)] public bool Spectator;
    }

    public enum Phase : uint { Joining, Playing, Loading, Reconnecting, Ended }

    public enum NoticeType : uint
    {
        /// <summary>It comes for the first map too. Read <see cref="Match.GetSetup"/>.</summary>
        MapChanged = 1,
        /// <summary>It has Tick and Json.</summary>
        Event,
        /// <summary>It has Id, Tick, Entity, Json, and the Age in ticks by which it is late.</summary>
        Effect,
        /// <summary>It has the Id of an effect that turned out not to have happened.</summary>
        Cancelled,
        /// <summary>It has Owner, Name and Json.</summary>
        Shared,
        /// <summary>It has Tick, From, To, Distance, and any Entity that it hit as drawn.</summary>
        Shot,
        /// <summary>It has Tick, Distance, the cause as Name, any Player guessed wrong, and a desync's fields as Json.</summary>
        Corrected,
    }

    public enum OwnerType : uint { Room, Player, Entity }

    /// <summary>What a shared value belongs to.</summary>
    public readonly struct Owner
    {
        public readonly OwnerType Type;
        public readonly ulong Id;
        internal Owner(OwnerType type, ulong id) { Type = type; Id = id; }
        public static Owner Room => default;
        public static Owner Player(uint player) => new Owner(OwnerType.Player, player);
        public static Owner Entity(ulong id) => new Owner(OwnerType.Entity, id);
    }

    /// <summary>Something that has happened. Its text lasts until the next <see cref="Match.Poll"/>.</summary>
    public readonly ref struct Notice
    {
        private readonly Native.Notice raw;
        /// <summary><see cref="Name"/> and <see cref="Json"/> without an allocation.</summary>
        public readonly ReadOnlySpan<byte> Utf8Name, Utf8Json;

        internal Notice(Native.Notice raw, byte[] text)
        {
            this.raw = raw;
            Utf8Name = text.AsSpan(0, raw.NameLength);
            Utf8Json = text.AsSpan(raw.NameLength, raw.JsonLength);
        }

        public NoticeType Type => raw.Type;
        public ulong Id => raw.Id;
        public uint Tick => raw.Tick;
        public uint Age => raw.Age;
        public uint Player => raw.Player;
        public ulong? Entity => raw.HasEntity != 0 ? raw.Entity : (ulong?)null;
        public Owner Owner => new Owner(raw.Owner, raw.Owner == OwnerType.Player ? raw.Player : raw.Entity);
        public DVec3 From => raw.From;
        public DVec3 To => raw.To;
        public double Distance => raw.Distance;
        public string Name => Encoding.UTF8.GetString(Utf8Name);
        public string Json => Encoding.UTF8.GetString(Utf8Json);
    }

    /// <summary>A wrong argument, an event that was not sent, a wrapper from another build, or a panic in the game.</summary>
    public sealed class ForetickException : Exception
    {
        internal ForetickException(string message) : base(message) { }
    }

    /// <summary>
    /// A match that is joined or replayed. Call <see cref="Update"/> and <see cref="Poll"/> on every frame. They
    /// allocate only when a scene or a notice is larger than any before. No call waits for the network or the disk.
    /// </summary>
    public sealed class Match : IDisposable
    {
        // It keeps the library's memory valid while that is copied, and the match alive during a call.
        private readonly object turn = new object();
        private ulong handle;
        private Native.Frame frame;
        private byte[] entities = new byte[256 * Native.EntitySize], text = new byte[4096];

        private Match(ulong handle) => this.handle = handle;

        /// <summary>Starts to join a server. If that fails later, the match ends with the reason.</summary>
        public static Match Join(Options options)
        {
            Native.Check(Native.foretick_join(Native.Build, ref options, out var handle));
            return new Match(handle);
        }

        /// <summary>Starts to play a recorded match.</summary>
        public static Match Replay(string file)
        {
            Native.Check(Native.foretick_replay(Native.Build, file, out var handle));
            return new Match(handle);
        }

        public Phase Phase => frame.Phase;
        /// <summary>Of the level's download, from 0 to 1.</summary>
        public float Progress => frame.Progress;
        /// <summary>This client's id, or 0 before it has joined and in a replay.</summary>
        public uint Player => frame.Player;
        /// <summary>Once it has ended, a word such as Kicked, Full or Unreachable.</summary>
        public string? EndReason { get; private set; }
        /// <summary>Once it has ended, a line for the player.</summary>
        public string? EndMessage { get; private set; }
        public double ReplaySeconds => frame.ReplaySeconds;
        public double ReplayDuration => frame.ReplayDuration;

        /// <summary>What to draw, in the order of their ids. The next <see cref="Update"/> overwrites them.</summary>
        public ReadOnlySpan<Entity> Entities =>
            MemoryMarshal.Cast<byte, Entity>(entities.AsSpan(0, frame.EntityCount * Native.EntitySize));

        /// <summary>Takes this frame's input, runs the ticks that are due, and draws the <see cref="Entities"/>.</summary>
        public void Update(@INPUT@ input)
        {
            lock (turn)
            {
                var bytes = MemoryMarshal.AsBytes(MemoryMarshal.CreateSpan(ref input, 1));
                Native.Check(Native.foretick_update(Handle, ref bytes[0], out var next));
                Copy(next.Entities, next.EntityCount * Native.EntitySize, ref entities, 0);
                frame = next;
                if (next.Phase == Phase.Ended && EndReason == null)
                {
                    EndReason = Marshal.PtrToStringUTF8(next.Reason);
                    EndMessage = Marshal.PtrToStringUTF8(next.Message);
                }
            }
        }

        /// <summary>Takes the next thing that has happened. Call it after each update, until it returns false.</summary>
        public bool Poll(out Notice notice)
        {
            lock (turn)
            {
                Native.Check(Native.foretick_poll(Handle, out var raw));
                Copy(raw.Name, raw.NameLength, ref text, 0);
                Copy(raw.Json, raw.JsonLength, ref text, raw.NameLength);
                notice = new Notice(raw, text);
                return raw.Type != 0;
            }
        }

        /// <summary>Sends an event to the server's rules, reliably and in order.</summary>
        public void Send(string json)
        {
            lock (turn) Native.Check(Native.foretick_send(Handle, json));
        }

        /// <summary>The JSON of the shared value whose Rust type has this name, or "null".</summary>
        public string GetShared(Owner owner, string name)
        {
            lock (turn)
            {
                Native.Check(Native.foretick_shared(Handle, owner.Type, owner.Id, name, out var json));
                return Marshal.PtrToStringUTF8(json)!;
            }
        }

        /// <summary>The JSON of the present map's setup. It takes a while for a large level.</summary>
        public string GetSetup()
        {
            lock (turn)
            {
                Native.Check(Native.foretick_setup(Handle, out var json));
                return Marshal.PtrToStringUTF8(json)!;
            }
        }

        /// <summary>The figures since it joined.</summary>
        public Figures GetFigures()
        {
            lock (turn)
            {
                Native.Check(Native.foretick_figures(Handle, out var figures));
                return figures;
            }
        }

        /// <summary>Plays a replay from this moment at this speed: 1 is as recorded, and 0 is a pause.</summary>
        public void Seek(double seconds, double speed = 1)
        {
            lock (turn) Native.Check(Native.foretick_seek(Handle, seconds, speed));
        }

        /// <summary>Leaves the match.</summary>
        public void Dispose()
        {
            lock (turn)
            {
                if (handle != 0) _ = Native.foretick_close(handle);
                handle = 0;
            }
            GC.SuppressFinalize(this);
        }

        ~Match() => Dispose();

        private ulong Handle => handle != 0 ? handle : throw new ObjectDisposedException(nameof(Match));

        private static void Copy(IntPtr from, int length, ref byte[] to, int at)
        {
            if (at + length > to.Length) Array.Resize(ref to, Math.Max(at + length, 2 * to.Length));
            if (length > 0) Marshal.Copy(from, to, at, length);
        }
    }

    /// <summary>The library's functions and structs, as its header declares them.</summary>
    internal static class Native
    {
        private const string Library = @"@LIBRARY@";
        private const CallingConvention C = CallingConvention.Cdecl;
        private const UnmanagedType Utf8 = UnmanagedType.LPUTF8Str;
        internal const ulong Build = @BUILD@;
        internal const int EntitySize = @ENTITY_SIZE@;

        [StructLayout(LayoutKind.Sequential)]
        internal struct Frame
        {
            internal double ReplaySeconds, ReplayDuration;
            internal Phase Phase;
            internal float Progress;
            internal uint Player;
            internal int EntityCount;
            internal IntPtr Entities, Reason, Message;
        }

        [StructLayout(LayoutKind.Sequential)]
        internal struct Notice
        {
            internal ulong Id, Entity;
            internal DVec3 From, To;
            internal double Distance;
            internal NoticeType Type;
            internal uint Tick, Age, Player;
            internal OwnerType Owner;
            internal uint HasEntity;
            internal int NameLength, JsonLength;
            internal IntPtr Name, Json;
        }

        internal static void Check(int result)
        {
            if (result != 0) throw new ForetickException(Marshal.PtrToStringUTF8(foretick_error())!);
        }

        internal static Exception WrongKind(Kind kind, Kind wanted) =>
            new InvalidOperationException($"the entity is a {kind}, and not a {wanted}");

        [DllImport(Library, CallingConvention = C)] private static extern IntPtr foretick_error();
        [DllImport(Library, CallingConvention = C)] internal static extern int foretick_join(ulong build, [In] ref Options options, out ulong match);
        [DllImport(Library, CallingConvention = C)] internal static extern int foretick_replay(ulong build, [MarshalAs(Utf8)] string file, out ulong match);
        [DllImport(Library, CallingConvention = C)] internal static extern int foretick_update(ulong match, ref byte input, out Frame frame);
        [DllImport(Library, CallingConvention = C)] internal static extern int foretick_poll(ulong match, out Notice notice);
        [DllImport(Library, CallingConvention = C)] internal static extern int foretick_send(ulong match, [MarshalAs(Utf8)] string json);
        [DllImport(Library, CallingConvention = C)] internal static extern int foretick_shared(ulong match, OwnerType owner, ulong id, [MarshalAs(Utf8)] string name, out IntPtr json);
        [DllImport(Library, CallingConvention = C)] internal static extern int foretick_setup(ulong match, out IntPtr json);
        [DllImport(Library, CallingConvention = C)] internal static extern int foretick_figures(ulong match, out Figures figures);
        [DllImport(Library, CallingConvention = C)] internal static extern int foretick_seek(ulong match, double seconds, double speed);
        [DllImport(Library, CallingConvention = C)] internal static extern int foretick_close(ulong match);
    }
}
