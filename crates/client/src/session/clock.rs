//! The client's tick clock, which runs just far enough ahead of the server's.

use foretick_proto::control::Pace;
use foretick_proto::snapshot::Echo;

use super::lateness::{Lateness, Waiting};
use super::pauses::Pauses;
use super::uplink::Beat;

/// An error beyond this many seconds is jumped over, not steered out.
pub const JUMP: f64 = 0.25;
/// Seconds kept in hand for the rounding of clocks.
const SAFETY: f64 = 0.000_5;
/// A tick that waits for its packet for this many seconds, and this many ticks, has met a pause.
const PAUSE: (f64, f64) = (0.04, 2.5);
/// The seconds for which a pause is allowed for: one of slow frames, and one of the rate, which
/// comes back with each larger packet.
const MEMORY: (f64, f64) = (0.3, 3.0);
/// The round trips of which the median is taken.
const TRIPS: usize = 9;

/// Moves `value` toward `target` over `elapsed` seconds: quickly up, gently down.
///
/// The rate at which it moves is the share by which a clock runs fast or slow.
pub fn steer(value: f64, target: f64, elapsed: f64) -> f64 {
    let error = target - value;
    let rate = match error > 0.0 {
        true => (error * (4.0 + error * 120.0)).min(0.5),
        false => (error * (1.0 - error * 10.0)).max(-0.25),
    };
    value + (rate * elapsed).clamp(-error.abs(), error.abs())
}

/// The ticks that have come due since the last packet.
#[derive(Clone, Copy, Default)]
pub struct Unsent {
    /// How many there are. Those of a pause count as one.
    pub ticks: u32,
    /// When the oldest and the newest were due.
    due: [f64; 2],
    /// How long the newest could have waited for its frame, had the frames fallen otherwise.
    spread: f64,
}

/// Times are in seconds. A tick is due when local time plus the lead reaches the time at which the
/// server runs it.
pub struct Clock {
    dt: f64,
    lateness: Lateness,
    lead: f64,
    synced: bool,
    now: f64,
    /// The latest whole tick that the clock has passed.
    passed: i64,
    unsent: Unsent,
    pauses: Pauses,
    trips: [f64; TRIPS],
    echoes: usize,
}

impl Clock {
    pub fn new(pace: Pace, goal: f64, tick: i64, now: f64) -> Self {
        let dt = pace.dt();
        Self {
            dt,
            lateness: Lateness::new(dt, 1, goal),
            lead: (tick as f64) * dt - now,
            synced: false,
            now,
            passed: tick - 1,
            unsent: Unsent::default(),
            pauses: Pauses::default(),
            trips: [0.0; TRIPS],
            echoes: 0,
        }
    }

    /// The tick, with its fraction, at a moment near the last [`Clock::advance`].
    pub fn position(&self, now: f64) -> f64 {
        (now + self.lead + self.lateness.trend.at(now)) / self.dt
    }

    /// When the next tick is due.
    pub fn next_due(&self) -> f64 {
        self.due(self.passed + 1)
    }

    fn due(&self, tick: i64) -> f64 {
        let (position, per_second) =
            (self.position(self.now), self.position(self.now + 1.0) - self.position(self.now));
        self.now + (tick as f64 - position) / per_second.max(0.1 / self.dt)
    }

    /// The seconds kept in hand for jitter, loss and pauses.
    pub fn margin(&self) -> f64 {
        self.lateness.margin() + self.pauses.allowance
    }

    /// For how many ticks after its first packet an input could still arrive in time.
    pub fn useful_repeats(&self) -> i64 {
        ((self.lateness.margin() + SAFETY) / self.dt) as i64
    }

    fn is_pause(&self, wait: f64) -> bool {
        wait > PAUSE.0.max(PAUSE.1 * self.dt)
    }

    /// Whether the session has not been updated for a while before `now`.
    pub fn was_paused(&self, now: f64) -> bool {
        self.is_pause(now - self.now)
    }

    /// Whether a tick has come due since the last packet.
    pub fn has_unsent(&self) -> bool {
        self.unsent.ticks > 0
    }

    /// Takes the ticks for a packet that leaves `now`, and that a limit on the rate may have `held` back.
    pub fn take_unsent(&mut self, now: f64, held: bool) -> Unsent {
        let mut unsent = std::mem::take(&mut self.unsent);
        let (wait, spread) = ((now - unsent.due[0]).max(unsent.spread), unsent.spread.min(self.dt));
        if held || self.is_pause(wait) {
            self.pauses.observe(now, wait - spread, if held { MEMORY.1 } else { MEMORY.0 });
            (unsent.ticks, unsent.due) = (1, [now; 2]);
        }
        Unsent { spread, ..unsent }
    }

    /// The usual round trip.
    pub fn round_trip(&self) -> f64 {
        let mut trips = self.trips;
        let known = &mut trips[..self.echoes.clamp(1, TRIPS)];
        *known.select_nth_unstable_by(known.len() / 2, f64::total_cmp).1
    }

    /// Takes the echo of a packet for which so many `ticks` have waited, from the snapshot of `tick`,
    /// which came at `now`. Returns its round trip and its transit.
    pub fn echo(
        &mut self,
        echo: Echo,
        (beat, ticks): (Beat, u32),
        tick: i64,
        now: f64,
    ) -> [f64; 2] {
        let (held, sent) = (f64::from(echo.before) / Echo::STEPS * self.dt, beat.departure.at);
        let waiting =
            Waiting { ticks, spread: beat.unsent.spread, least: sent - beat.unsent.due[1] };
        let transit = tick as f64 * self.dt - held - sent;
        self.lateness.observe(sent, transit, waiting);
        let trip = (now - sent - held).max(0.0);
        self.trips[self.echoes % TRIPS] = trip;
        self.echoes += 1;
        [trip, transit]
    }

    /// Moves on to `now`, and returns the ticks that have come due.
    ///
    /// A driver is `punctual` if it wakes for each tick. One that calls on frames can be locked to
    /// any phase of the tick, and steering changes the phase, so all of them are allowed for.
    pub fn advance(&mut self, now: f64, punctual: bool) -> std::ops::RangeInclusive<i64> {
        let elapsed = (now - self.now).clamp(0.0, JUMP);
        // The ticks that a larger allowance brings forward belong to the pause, and a smaller one takes back no tick that is due.
        let change = self.pauses.advance(now, elapsed);
        self.lead += change.max(0.0);
        // A microsecond of slack, so that a call at exactly `next_due` finds its tick.
        let reached = |clock: &Self| clock.position(now + 1e-6).floor() as i64;
        let (first, last) = (self.passed + 1, reached(self).max(self.passed));
        if first <= last {
            let oldest = if self.has_unsent() { self.unsent.due[0] } else { self.due(first) };
            self.unsent = Unsent {
                ticks: self.unsent.ticks.saturating_add((last - first + 1).min(1 << 16) as u32),
                due: [oldest, self.due(last)],
                spread: if punctual { 0.0 } else { now - self.now },
            };
        }
        let first = if (last - first) as f64 * self.dt > JUMP { last } else { first };
        self.passed = last;
        let usable = self.synced;
        (self.now, self.lead) = (now, self.lead + change.min(0.0));
        if let Some(target) =
            self.lateness.target().map(|target| target + SAFETY + self.pauses.allowance)
        {
            if std::mem::replace(&mut self.synced, true) && (target - self.lead).abs() <= JUMP {
                self.lead = steer(self.lead, target, elapsed);
            } else {
                self.lead = target;
                self.passed = reached(self);
            }
        }
        if usable { first..=last } else { first..=first - 1 }
    }
}
