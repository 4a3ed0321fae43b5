//! The moment at which other entities are drawn: as recent as the snapshots allow.

use foretick_proto::control::Pace;
use foretick_proto::snapshot::{EXTRAPOLATE_MS, Header};

use super::clock::{JUMP, steer};
use super::lateness::{Lateness, Waiting};
use super::pauses::Pauses;

/// The part of the room's interval that is over this many milliseconds is allowed for in full, and not by the goal.
const LONG_INTERVAL_MS: u32 = 200;
/// The seconds for which a pause of the server's is allowed for.
const PAUSE_MEMORY: f64 = 1.0;

/// Times are in seconds, and moments in ticks.
pub struct ViewClock {
    pace: Pace,
    lateness: Lateness,
    pauses: Pauses,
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
            pauses: Pauses::default(),
            delay: None,
            now: 0.0,
            arrived: 0.0,
            sparseness: 0.0,
            moment: f64::MIN,
        }
    }

    /// The ticks of the interval that the history leaves out.
    fn long_part(&self) -> u32 {
        self.pace.interval.get().saturating_sub(self.pace.ticks(LONG_INTERVAL_MS).max(1) as u32)
    }

    /// Takes a snapshot that is `ticks` newer than any before, if it is a fair sample of the link. Its moving
    /// entities had gone `unsent` ticks longer than that without an update.
    pub fn observe(
        &mut self,
        (tick, header): (i64, &Header),
        ticks: Option<u32>,
        unsent: f64,
        now: f64,
    ) {
        let (dt, late) = (self.pace.dt(), f64::from(header.late_ms) / 1000.0);
        let planned = u32::from(header.pause) + self.long_part();
        let ticks = ticks.map_or(0, |ticks| ticks.saturating_sub(planned).max(1));
        self.pauses.observe(now, f64::from(header.pause) * dt + late, PAUSE_MEMORY);
        self.lateness.observe(
            now,
            now - late - tick as f64 * dt,
            Waiting { ticks, spread: dt, least: 0.0 },
        );
        self.arrived = now;
        self.sparseness += (unsent - self.sparseness) * 0.05;
    }

    /// The seconds kept in hand for jitter, loss and the gaps between snapshots.
    pub fn margin(&self) -> f64 {
        // Half as much again, since the far entities wait longer than the mean.
        let sparse = (1.5 * self.sparseness * self.pace.dt()).min(JUMP);
        let gaps = f64::from(self.long_part()) * self.pace.dt() + self.pauses.allowance;
        self.lateness.margin() + sparse + gaps
    }

    /// Moves on to the frame at `now`. Returns whether it has no snapshot ahead of it, or `None`
    /// if too few have come to draw anything.
    pub fn advance(&mut self, now: f64, newest: i64) -> Option<bool> {
        let elapsed = (now - std::mem::replace(&mut self.now, now)).clamp(0.0, JUMP);
        let change = self.pauses.advance(now, elapsed);
        let target = self.lateness.target()? - self.lateness.margin() + self.margin();
        let close =
            self.delay.map(|delay| delay + change).filter(|delay| (target - delay).abs() <= JUMP);
        let delay = *self.delay.insert(close.map_or(target, |delay| steer(delay, target, elapsed)));
        let wanted =
            ((now - delay - self.lateness.trend.at(now)) / self.pace.dt() * 256.0).floor() / 256.0;
        let furthest = newest + i64::from(self.pace.ticks(EXTRAPOLATE_MS));
        self.moment = self.moment.max(wanted.min(furthest as f64));
        Some(self.moment > newest as f64)
    }
}
