using static Tests.Program;
using A = Foretick.Arena;
using C = Foretick.Cars;

namespace Tests
{
    /// <summary>Plays among bots, through the mobile link.</summary>
    internal static class Play
    {
        public static void Arena(string address)
        {
            using var match = A.Match.Join(new A.Options { Address = address, Link = "mobile", Name = "Zoë" });
            var (input, movement, heard) = (new A.Input(), new Movement(), false);
            for (; match.Phase == A.Phase.Joining; NextFrame()) match.Update(input);
            match.Send(@"{""Chat"": {""name"": """", ""text"": ""from C#""}}");
            for (var frames = 0; !(movement.IsSeen && heard && frames > 120); frames++, NextFrame())
            {
                (input.Walk.Movement, input.Walk.Yaw) = (new A.Vec2(0, 1), frames / 2f);
                match.Update(input);
                foreach (ref readonly var it in match.Entities)
                {
                    if (it.Kind != A.Kind.Fighter) continue;
                    var at = it.AsFighter.Body.Position;
                    movement.See(it.Player == match.Player, (it.Id, it.Teleports), at.X, at.Z);
                }
                while (match.Poll(out var notice)) heard |= notice.Json.Contains(@"""name"":""Zoë"",""text"":""from C#""");
            }
            Check(match.GetFigures() is { RttMs: > 100, Desyncs: 0 } && match.EndReason == null);
        }

        public static void Cars(string address)
        {
            using var match = C.Match.Join(new C.Options { Address = address, Link = "mobile" });
            var (input, movement, heard) = (new C.Controls { Throttle = 1, Steer = 0.3f }, new Movement(), false);
            for (; match.Phase == C.Phase.Joining; NextFrame()) match.Update(input);
            match.Send(@"{""player"": 1, ""seconds"": 1}");
            for (var frames = 0; !(movement.IsSeen && heard && frames > 120); frames++, NextFrame())
            {
                match.Update(input);
                foreach (ref readonly var it in match.Entities)
                {
                    movement.See(it.Player == match.Player, (it.Id, it.Teleports), it.State.Place.X, it.State.Place.Y);
                }
                while (match.Poll(out var notice)) heard |= notice.Type == C.NoticeType.Event;
            }
            Check(match.GetFigures() is { RttMs: > 100, Desyncs: 0 } && match.EndReason == null);
        }
    }
}
