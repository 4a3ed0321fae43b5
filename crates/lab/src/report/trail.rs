//! Where one client predicted its player, and where the server had it.

use std::collections::VecDeque;
use std::time::Duration;

use foretick_client::{Cause, Correction};
use foretick_shared_sim::glam::DVec3;
use foretick_shared_sim::{Entity, EntityId, Replicate, Tick, TickRing};

/// The ticks in the stretch that is shown.
const STRETCH: usize = 600;

#[derive(Clone, Copy, Default)]
pub struct Place {
    pub at: DVec3,
    /// No line joins two places that differ in this, since a teleport lies between.
    pub life: (EntityId, u8),
}

impl Place {
    pub fn of<S: Replicate>(entity: &Entity<S>) -> Option<Self> {
        Some(Self { at: entity.state.position()?, life: (entity.id(), entity.teleports()) })
    }
}

/// One tick.
#[derive(Clone, Copy)]
pub struct Point {
    tick: Tick,
    pub time: Duration,
    pub server: Place,
    /// The client's first prediction, which is the one that its player saw. One from another life is left out.
    pub predicted: Option<Place>,
    /// The cause of this tick's correction, as an index: late input, outside, desync.
    pub corrected: Option<usize>,
}

impl Point {
    /// How far off the prediction was, in metres.
    pub fn error(&self) -> f64 {
        self.predicted.map_or(0.0, |predicted| predicted.at.distance(self.server.at))
    }
}

/// Keeps the latest stretch, and the one that was predicted worst.
pub struct Trail {
    predicted: TickRing<Place>,
    latest: VecDeque<Point>,
    worst: Vec<Point>,
    ticks: usize,
}

impl Trail {
    pub fn new() -> Self {
        Self { predicted: TickRing::new(256), latest: VecDeque::new(), worst: Vec::new(), ticks: 0 }
    }

    pub fn predicted(&mut self, tick: Tick, place: Place) {
        if self.predicted.get(tick).is_none() {
            self.predicted.insert(tick, place);
        }
    }

    /// Returns how far off this tick's prediction was.
    pub fn ran(&mut self, time: Duration, tick: Tick, server: Place) -> f64 {
        if self.latest.len() == STRETCH {
            self.latest.pop_front();
        }
        let predicted = self.predicted.get(tick).copied().filter(|place| place.life == server.life);
        let point = Point { tick, time, server, predicted, corrected: None };
        self.latest.push_back(point);
        self.ticks += 1;
        if self.ticks >= STRETCH && self.ticks.is_multiple_of(STRETCH / 4) {
            self.worst = self.stretch();
        }
        point.error()
    }

    pub fn corrected(&mut self, correction: &Correction) {
        let cause = match correction.cause {
            Cause::LateInput(_) => 0,
            Cause::Desync(_) => 2,
            _ => 1,
        };
        // The news comes after the tick, which may by then be in either stretch.
        let latest = self.latest.iter_mut().rfind(|point| point.tick == correction.tick);
        let worst = self.worst.iter_mut().rfind(|point| point.tick == correction.tick);
        latest.into_iter().chain(worst).for_each(|point| point.corrected = Some(cause));
    }

    /// The stretch with the most error.
    pub fn stretch(&self) -> Vec<Point> {
        let latest: Vec<_> = self.latest.iter().copied().collect();
        let error = |points: &[Point]| points.iter().map(Point::error).sum::<f64>();
        if error(&latest) >= error(&self.worst) { latest } else { self.worst.clone() }
    }
}
