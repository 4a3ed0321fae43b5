//! How far what players see is from the server's truth, for the moment that they are shown.

use std::collections::VecDeque;

use foretick_client::{Figure, Notice, Session};
use foretick_shared_sim::glam::DVec3;
use foretick_shared_sim::{Entity, EntityId, Game, Replicate, Tick, TickRing};
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

/// The most entities of a world that are compared: those with the lowest ids.
const MOST_ENTITIES: usize = 4096;
/// The ticks for which the truth is kept, and the frames that may wait for it.
const HISTORY: usize = 256;
/// The clients that are measured at once. More take turns, of a second each.
pub const MEASURED_AT_ONCE: usize = 4;
/// A histogram's least step, the ratio of one step to the next, and their number.
const STEPS: (f64, f64, usize) = (0.001, 1.02, 1024);

/// How a measurement was spread, to within 2 %. With no samples it is zero here, and null when serialised.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Spread {
    /// The median.
    pub median: f64,
    /// The 95th percentile.
    pub p95: f64,
    /// The largest.
    pub max: f64,
    sampled: bool,
}

impl Spread {
    /// The three, each without a value if there are no samples.
    #[doc(hidden)]
    pub fn measured(&self) -> [Figure; 3] {
        [self.median, self.p95, self.max].map(|value| Figure::of(value, self.sampled))
    }
}

impl Serialize for Spread {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Spread", 3)?;
        for (name, figure) in ["median", "p95", "max"].into_iter().zip(self.measured()) {
            fields.serialize_field(name, &figure)?;
        }
        fields.end()
    }
}

/// For each step, the count of its values and the largest of them.
#[derive(Default)]
pub struct Histogram(Vec<(u64, f64)>);

impl Histogram {
    fn add(&mut self, value: f64) {
        let step = ((value / STEPS.0).log(STEPS.1).ceil() as usize).min(STEPS.2);
        self.0.resize(self.0.len().max(step + 1), (0, 0.0));
        self.0[step] = (self.0[step].0 + 1, self.0[step].1.max(value));
    }

    pub fn spread(&self) -> Spread {
        let total: u64 = self.0.iter().map(|step| step.0).sum();
        let [median, p95, max] = [50, 95, 100].map(|percent| {
            let mut below = 0;
            let step = self.0.iter().find(|step| {
                below += step.0;
                below * 100 >= total * percent
            });
            step.map_or(0.0, |step| foretick_client::ratio(step.1, 1.0))
        });
        Spread { median, p95, max, sampled: total > 0 }
    }
}

/// What has been measured, over all clients.
#[derive(Default)]
pub struct Accuracy {
    pub error: Histogram,
    pub jump: Histogram,
    pub rollback: Histogram,
}

impl Accuracy {
    pub fn heard<G: Game>(&mut self, notice: &Notice<G>) {
        if let Notice::Corrected(correction) = notice {
            self.rollback.add(correction.replayed.into());
        }
    }
}

/// Where a room's entities were after each recent tick.
pub struct Truth {
    places: TickRing<Vec<Entity<DVec3>>>,
    newest: Option<Tick>,
}

impl Default for Truth {
    fn default() -> Self {
        Self { places: TickRing::new(HISTORY), newest: None }
    }
}

impl Truth {
    pub fn record<S: Replicate>(&mut self, tick: Tick, entities: &[Entity<S>]) {
        let place = |entity: &Entity<S>| {
            Some(Entity::new(entity.id(), None, entity.teleports(), entity.state.position()?))
        };
        self.places.insert(tick, entities.iter().filter_map(place).take(MOST_ENTITIES).collect());
        self.newest = Some(tick);
    }

    /// Where a drawn entity was at `moment`, and whether it was moving, unless a teleport comes between the two.
    fn of(&self, drawn: &Entity<DVec3>, moment: f64) -> Option<(DVec3, bool)> {
        let [from, to] = [moment.floor(), moment.ceil()].map(|tick| {
            let places = self.places.get(Tick(tick as i64 as u32))?;
            let place = &places[places.binary_search_by_key(&drawn.id(), Entity::id).ok()?];
            (place.teleports() == drawn.teleports()).then_some(place.state)
        });
        Some((from?.lerp(to?, moment - moment.floor()), from != to))
    }
}

/// One client's frames, which wait until the server has run the ticks that they show.
#[derive(Default)]
pub struct DrawnFrames {
    /// Each entity with its moment. A frame that was not measured is empty.
    waiting: VecDeque<Vec<(Entity<DVec3>, f64)>>,
    /// How each entity was out of place in the frame before them, in the order of their ids.
    errors: Vec<((EntityId, u8), DVec3)>,
}

impl DrawnFrames {
    /// Notes the session's latest frame, if it `is_measured`.
    pub fn drew<G: Game>(&mut self, session: &Session<G>, is_measured: bool) {
        let mut frame = Vec::new();
        if is_measured && session.is_playing() {
            session.places(|entity, moment| frame.push((entity, moment)));
        }
        self.waiting.drain(..self.waiting.len().saturating_sub(HISTORY - 1));
        self.waiting.push_back(frame);
    }

    /// Compares the frames whose truth is known. An entity that is at rest, and drawn there, does not count.
    pub fn compare(&mut self, truth: &Truth, accuracy: &mut Accuracy) {
        let is_past = |moment: f64| {
            truth.newest.is_some_and(|newest| newest - Tick(moment.ceil() as i64 as u32) >= 0)
        };
        while let Some(frame) =
            self.waiting.pop_front_if(|frame| frame.iter().all(|&(_, moment)| is_past(moment)))
        {
            let before = std::mem::take(&mut self.errors);
            for (drawn, moment) in frame {
                let Some((place, is_moving)) = truth.of(&drawn, moment) else { continue };
                let (key, error) = ((drawn.id(), drawn.teleports()), drawn.state - place);
                let jump = before
                    .binary_search_by_key(&key, |&(key, _)| key)
                    .ok()
                    .map(|at| before[at].1.distance(error));
                if is_moving || jump.is_some_and(|jump| jump > 0.0) {
                    accuracy.error.add(error.length());
                    jump.into_iter().for_each(|jump| accuracy.jump.add(jump));
                }
                self.errors.push((key, error));
            }
            self.errors.sort_unstable_by_key(|&(key, _)| key);
        }
    }
}
