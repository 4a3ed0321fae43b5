using System;
using System.Collections.Generic;
using System.Diagnostics;
using Foretick.Sampler;
using static Tests.Program;

namespace Tests
{
    /// <summary>Tries every type of field, every notice and the errors.</summary>
    internal static class Sampling
    {
        private static Sample input;

        public static void Run(string address, string replay)
        {
            using var match = Match.Join(new Options { Address = address, Room = "csharp" + Runtime.Length, Link = "wifi" });
            Await(match, NoticeType.MapChanged);
            EveryTypeComesBackAsItWent(match);
            AFrameAllocatesNothing(match);
            AMatchGoesToAnotherMapAndEnds(match);
            Check(Throws<ForetickException>(() => match.Send("{")).Contains("not JSON"));
            match.Dispose();
            Throws<ObjectDisposedException>(() => match.Update(input));

            using var recorded = Match.Replay(replay);
            Await(recorded, NoticeType.MapChanged);
            recorded.Seek(0.5, speed: 0);
            Update(recorded);
            Check(recorded.ReplaySeconds == 0.5 && recorded.ReplayDuration > 0.5 && recorded.Entities.Length >= 255);
        }

        private static void Update(Match match)
        {
            NextFrame();
            match.Update(input);
        }

        private static Notice Await(Match match, NoticeType type)
        {
            for (; ; Update(match))
            {
                while (match.Poll(out var notice)) if (notice.Type == type) return notice;
            }
        }

        private static void EveryTypeComesBackAsItWent(Match match)
        {
            input = new Sample { Throw = true, Stick = new Vec2(0.5f, -2), Type = Gear.High, Serial = ulong.MaxValue - 1 };
            (input.Count, input.Short, input.Turn, input.Target) = (4000000000, -7, new Quat(0, 1, 0, 0), 0.25);
            (input.Cells[1], input.Pair) = (new IVec2(3, -4), new Match_ { Item0 = 200, Item1 = true });
            var effect = Await(match, NoticeType.Effect);
            Check(effect.Json == @"{""count"":4000000000}");
            var (me, by) = (new Entity(), effect.Entity);
            for (; me.AsEcho.Sample.Stick.Y != -2; Update(match))
            {
                foreach (var entity in match.Entities) if (entity.Id == by) me = entity;
            }
            var echo = me.AsEcho.Sample;
            Check(me.Player == match.Player && Throws<InvalidOperationException>(() => _ = me.AsMote).Contains("not a Mote"));
            Check(echo is { Throw: true, Type: Gear.High, Serial: ulong.MaxValue - 1, Count: 4000000000, Short: -7 });
            Check(echo.Cells[1].Y == -4 && echo.Turn.Y > 0.99 && echo.Target is { IsSome: true, Value: 0.25 });
            Check(echo.Pair is { Item0: 200, Item1: true });
        }

        private static void AFrameAllocatesNothing(Match match)
        {
            // The first round has the runtime compile what it needs.
            long allocated = 0, effects = 0;
            for (var round = 0; round < 2; round++)
            {
                (allocated, effects) = (GC.GetAllocatedBytesForCurrentThread(), 0);
                while (effects < 30 || match.Entities.Length < 256)
                {
                    Update(match);
                    while (match.Poll(out var notice)) effects += notice.Utf8Json.Length == 20 ? 1 : 0;
                    Check(match.GetFigures().Desyncs == 0);
                }
                allocated = GC.GetAllocatedBytesForCurrentThread() - allocated;
            }
            Check(allocated == 0);
        }

        private static void AMatchGoesToAnotherMapAndEnds(Match match)
        {
            match.Send(@"""Stun""");
            Await(match, NoticeType.Cancelled);
            var motto = $@"""{new string('é', 3000)}""";
            match.Send($@"{{""Say"": {motto}}}");
            var shared = Await(match, NoticeType.Shared);
            Check(shared.Name == "Motto" && shared.Json == motto && shared.Owner.Id == match.Player);
            Check(match.GetShared(Owner.Player(match.Player), "Motto") == motto && match.GetShared(Owner.Room, "Motto") == "null");

            match.Send(@"{""Move"": 300}");
            Await(match, NoticeType.MapChanged);
            Check(match.GetSetup() == "300");
            while (match.Entities.Length != 302) Update(match);
            var mote = match.Entities.ToArray()[300];
            Check(mote.HasPosition && mote.Position.X == mote.AsMote.At.X);

            match.Send(@"""Kick""");
            while (match.Phase != Phase.Ended) Update(match);
            Check(match.EndReason == "Kicked" && match.EndMessage.Contains("as you asked"));
        }

        public static void TimeFrames(string address)
        {
            using var match = Match.Join(new Options { Address = address, Room = "csharp" + Runtime.Length });
            var (times, clock) = (new List<double>(), new Stopwatch());
            for (; times.Count < 720; NextFrame())
            {
                clock.Restart();
                match.Update(input);
                while (match.Poll(out _)) { }
                if (match.Entities.Length == 256) times.Add(clock.Elapsed.TotalMilliseconds * 1000);
            }
            times.Sort(120, 600, null);
            Console.WriteLine($"C#/{Runtime} {times[120 + 300]:F0} {times[120 + 594]:F0}");
        }
    }
}
