//! The moment at which other entities are drawn: as recent as the snapshots allow.

use foretick_proto::control::Pace;
use foretick_proto::snapshot::EXTRAPOLATE_MS;

use super::clock::{JUMP, steer};
use super::lateness::{Lateness, Waiting};

/// Times are in seconds, and moments in ticks.
pub struct ViewClock {
    pace: Pace,
    lateness: Lateness,
    /// Local time less the server time that is drawn, less the trend.
    delay: Option<f64>,
    now: f64,
    /// When the newest snapshot came.
    pub arrived: f64,
    /// The ticks by which an entity's updates are further apart than the snapshots, smoothed.
    sparseness: f64,
    /// The drawn moment. It never goes back, and lies on 256ths of a tick, as claims do.
    pub moment: f64,
}

impl ViewClock {
    pub fn new(pace: Pace, goal: f64) -> Self {
        Self {
            pace,
            lateness: Lateness::new(pace.dt(), pace.interval.get(), goal),
            delay: None,
            now: 0.0,
            arrived: 0.0,
            sparseness: 0.0,
            moment: f64::MIN,
        }
    }

    /// Takes a snapshot that is `ticks` newer than any before, and whose moving entities had gone
    /// `unsent` ticks longer than that without an update.
    pub fn observe(&mut self, tick: i64, ticks: u32, unsent: f64, now: f64) {
        let dt = self.pace.dt();
        self.lateness.observe(
            now,
            now - tick as f64 * dt,
            Waiting { ticks, spread: dt, least: 0.0 },
        );
        self.arrived = now;
        self.sparseness += (unsent - self.sparseness) * 0.05;
    }

    /// The seconds kept in hand for jitter, loss and the gaps between snapshots.
    pub fn margin(&self) -> f64 {
        // Half as much again, since the far entities wait longer than the mean.
        self.lateness.margin() + (1.5 * self.sparseness * self.pace.dt()).min(JUMP)
    }

    /// Moves on to the frame at `now`. Returns whether it has no snapshot ahead of it, or `None`
    /// if too few have come to draw anything.
    pub fn advance(&mut self, now: f64, newest: i64) -> Option<bool> {
        let target = self.lateness.target()? - self.lateness.margin() + self.margin();
        let elapsed = (now - std::mem::replace(&mut self.now, now)).clamp(0.0, JUMP);
        let close = self.delay.filter(|delay| (target - delay).abs() <= JUMP);
        let delay = *self.delay.insert(close.map_or(target, |delay| steer(delay, target, elapsed)));
        let wanted =
            ((now - delay - self.lateness.trend.at(now)) / self.pace.dt() * 256.0).floor() / 256.0;
        let furthest = newest + i64::from(self.pace.ticks(EXTRAPOLATE_MS));
        self.moment = self.moment.max(wanted.min(furthest as f64));
        Some(self.moment > newest as f64)
    }
}
