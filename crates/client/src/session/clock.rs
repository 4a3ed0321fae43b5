//! The client's tick clock, which runs just far enough ahead of the server's.

use foretick_proto::control::Pace;
use foretick_proto::snapshot::Echo;

use super::lateness::{Lateness, Waiting};

/// An error beyond this many seconds is jumped over, not steered out.
pub const JUMP: f64 = 0.25;
/// Seconds kept in hand for the rounding of clocks.
const SAFETY: f64 = 0.000_5;
/// The beats whose times are remembered.
const BEATS: usize = 1024;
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

/// When a beat was due, and when its packet left.
#[derive(Clone, Copy, Default)]
struct Beat {
    number: Option<u16>,
    due: f64,
    sent: f64,
    /// How long it could have waited for its frame, had the frames fallen otherwise.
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
    pub beat: u16,
    beats: Box<[Beat; BEATS]>,
    trips: [f64; TRIPS],
    echoes: usize,
    /// When the latest echo came.
    pub echoed: f64,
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
            // Just short of the wrap, so that every run crosses it.
            beat: u16::MAX - 100,
            beats: Box::new([Beat::default(); BEATS]),
            trips: [0.0; TRIPS],
            echoes: 0,
            echoed: now,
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

    /// The seconds kept in hand for jitter and loss.
    pub fn margin(&self) -> f64 {
        self.lateness.margin()
    }

    /// The usual round trip.
    pub fn round_trip(&self) -> f64 {
        let mut trips = self.trips;
        let known = &mut trips[..self.echoes.clamp(1, TRIPS)];
        *known.select_nth_unstable_by(known.len() / 2, f64::total_cmp).1
    }

    /// Takes an echo from the snapshot of `tick`, which came at `now`, and returns its round trip.
    pub fn echo(&mut self, echo: Echo, tick: i64, now: f64) -> Option<f64> {
        let beat = self.beats[usize::from(echo.beat) % BEATS];
        beat.number.filter(|&number| number == echo.beat)?;
        let held = f64::from(echo.before) / Echo::STEPS * self.dt;
        let waiting = Waiting {
            ticks: u32::from(echo.overtaken) + 1,
            spread: beat.spread,
            least: beat.sent - beat.due,
        };
        self.lateness.observe(beat.sent, tick as f64 * self.dt - held - beat.sent, waiting);
        let trip = (now - beat.sent - held).max(0.0);
        self.trips[self.echoes % TRIPS] = trip;
        (self.echoes, self.echoed) = (self.echoes + 1, now);
        Some(trip)
    }

    /// Moves on to `now`, and returns the ticks that have come due: one beat each.
    ///
    /// A driver is `punctual` if it wakes for each tick. One that calls on frames can be locked to
    /// any phase of the tick, and steering changes the phase, so all of them are allowed for.
    pub fn advance(&mut self, now: f64, punctual: bool) -> std::ops::RangeInclusive<i64> {
        // A microsecond of slack, so that a call at exactly `next_due` finds its tick.
        let reached = |clock: &Self| clock.position(now + 1e-6).floor() as i64;
        let (first, last) = (self.passed + 1, reached(self).max(self.passed));
        let first = if (last - first) as f64 * self.dt > JUMP { last } else { first };
        for tick in first..=last {
            self.beat = self.beat.wrapping_add(1);
            let (due, spread) =
                (self.due(tick), if punctual { 0.0 } else { (now - self.now).min(self.dt) });
            self.beats[usize::from(self.beat) % BEATS] =
                Beat { number: Some(self.beat), due, sent: now, spread };
        }
        self.passed = last;
        let (elapsed, usable) = (now - std::mem::replace(&mut self.now, now), self.synced);
        if let Some(target) = self.lateness.target().map(|target| target + SAFETY) {
            if std::mem::replace(&mut self.synced, true) && (target - self.lead).abs() <= JUMP {
                self.lead = steer(self.lead, target, elapsed.clamp(0.0, JUMP));
            } else {
                self.lead = target;
                self.passed = reached(self);
            }
        }
        if usable { first..=last } else { first..=first - 1 }
    }
}
