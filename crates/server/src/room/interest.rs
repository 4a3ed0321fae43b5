//! Which entities are within a client's view distance.

use foretick_shared_sim::game::MAX_WATCHED;
use foretick_shared_sim::glam::DVec3;
use foretick_shared_sim::{EntityId, Grid, Replicate};

use super::history::History;
use super::slots::Slots;

/// Each client's surroundings are searched once in this many ticks.
pub const REFRESH: i64 = 4;
/// What is in view stays so until it is this many view distances away.
const HYSTERESIS: f64 = 1.1;

/// The index of positions that all clients share.
pub struct Interest {
    distance: Option<f64>,
    grid: Grid,
    /// The entities with no position, which everyone sees.
    everywhere: Slots,
    spare: Slots,
}

/// What is within one client's view distance, or `None` for everything.
#[derive(Default)]
pub struct Near(Option<Slots>);

impl Near {
    #[inline]
    pub fn word<S>(&self, history: &History<S>, index: usize) -> u64 {
        history.alive.word(index) & self.0.as_ref().map_or(u64::MAX, |near| near.word(index))
    }

    pub fn words(&self) -> &[u64] {
        self.0.as_ref().map_or(&[], Slots::words)
    }

    /// Whether a slot is near, or was when its entity was removed.
    pub fn has(&self, slot: u32) -> bool {
        self.0.as_ref().is_none_or(|near| near.has(slot))
    }
}

impl Interest {
    pub fn new(distance: Option<f32>) -> Self {
        Self {
            distance: distance.map(f64::from),
            grid: Grid::default(),
            everywhere: Slots::default(),
            spare: Slots::default(),
        }
    }

    /// Indexes the latest frame.
    pub fn index<S: Replicate>(&mut self, history: &History<S>) {
        let Some(distance) = self.distance else { return };
        self.everywhere.clear();
        let placed = history.alive.iter().filter_map(|slot| {
            let position = history.tracks[slot as usize].position;
            self.everywhere.set(slot, position.is_none());
            Some((slot as usize, position?))
        });
        self.grid.rebuild(distance * HYSTERESIS / 2.0, placed);
    }

    /// Brings `near` up to date for a viewpoint, in full if `thorough` and otherwise for new entities.
    pub fn update<S: Replicate>(
        &mut self,
        near: &mut Near,
        history: &History<S>,
        viewpoint: &Viewpoint,
        thorough: bool,
    ) {
        let Some(distance) = self.distance.filter(|_| !viewpoint.is_everywhere) else {
            near.0 = None;
            return;
        };
        let thorough = thorough || near.0.is_none();
        let near = near.0.get_or_insert_default();
        if !thorough {
            for &slot in &history.born {
                let close = |at: DVec3| viewpoint.distance(at).is_some_and(|gap| gap <= distance);
                near.set(slot, history.tracks[slot as usize].position.is_none_or(close));
            }
            return;
        }
        self.spare.clear();
        for index in 0..history.tracks.len().div_ceil(64) {
            let removed = history.changed.word(index) & !history.alive.word(index);
            *self.spare.word_mut(index) =
                self.everywhere.word(index) | (near.word(index) & removed);
        }
        for &(_, centre) in &viewpoint.centres {
            self.grid.within(centre, distance * HYSTERESIS, |slot, squared| {
                let stays = near.has(slot as u32) && history.tracks[slot].born < history.frame;
                if stays || squared <= distance * distance {
                    self.spare.set(slot as u32, true);
                }
            });
        }
        std::mem::swap(near, &mut self.spare);
    }
}

/// Where a client looks from.
#[derive(Default)]
pub struct Viewpoint {
    /// Whether it sees at any distance, as a spectator does that watches nobody.
    is_everywhere: bool,
    /// The entities that it is centred on, each where it is or last was.
    centres: Vec<(EntityId, DVec3)>,
}

impl Viewpoint {
    /// Centres it on these entities, each with its position if it has one now. With no position at
    /// all, it stays where it was. Returns whether the entities are other than before.
    pub fn centre_on(&mut self, entities: impl Iterator<Item = (EntityId, Option<DVec3>)>) -> bool {
        let (mut centres, mut count) = ([(EntityId(0), DVec3::ZERO); MAX_WATCHED], 0);
        for (id, position) in entities.take(MAX_WATCHED) {
            let last = || self.centres.iter().find(|(known, _)| *known == id).map(|&(_, at)| at);
            if let Some(at) = position.or_else(last) {
                centres[count] = (id, at);
                count += 1;
            }
        }
        if count == 0 {
            return false;
        }
        let same = self
            .centres
            .iter()
            .map(|centre| centre.0)
            .eq(centres[..count].iter().map(|centre| centre.0));
        centres[..count].clone_into(&mut self.centres);
        !same
    }

    pub fn set_everywhere(&mut self, is_everywhere: bool) {
        self.is_everywhere = is_everywhere;
        if is_everywhere {
            self.centres.clear();
        }
    }

    /// How far a point is from the nearest centre, if it has any.
    #[inline]
    pub fn distance(&self, to: DVec3) -> Option<f64> {
        self.centres.iter().map(|(_, centre)| centre.distance(to)).reduce(f64::min)
    }
}
