using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Tests
{
    /// <summary>Takes the addresses of the three games' servers and a replay of the sampler, or one address to time frames.</summary>
    internal static class Program
    {
        private static int frames;

        private static void Main(string[] arguments)
        {
            if (arguments.Length == 1)
            {
                Sampling.TimeFrames(arguments[0]);
                return;
            }
            Play.Arena(arguments[0]);
            Play.Cars(arguments[1]);
            Sampling.Run(arguments[2], arguments[3]);
        }

        public static string Runtime { get; } = Type.GetType("Mono.Runtime") == null ? ".NET" : "Mono";

        public static void Check(bool holds, [CallerMemberName] string test = "", [CallerLineNumber] int line = 0)
        {
            if (!holds) throw new InvalidOperationException($"{test} fails on line {line}");
        }

        public static string Throws<T>(Action action) where T : Exception
        {
            try { action(); }
            catch (T error) { return error.Message; }
            throw new InvalidOperationException($"no {typeof(T)} was thrown");
        }

        public static void NextFrame()
        {
            Check(++frames < 14400);
            Thread.Sleep(16);
        }
    }

    /// <summary>Whether this player and another have each moved by 3 m.</summary>
    internal sealed class Movement
    {
        private readonly Dictionary<(ulong, byte), (double X, double Z)> starts = new();
        private readonly HashSet<bool> moved = new();

        public bool IsSeen => moved.Count == 2;

        public void See(bool isMine, (ulong, byte) life, double x, double z)
        {
            starts.TryAdd(life, (x, z));
            if (Math.Pow(x - starts[life].X, 2) + Math.Pow(z - starts[life].Z, 2) > 9) moved.Add(isMine);
        }
    }
}
