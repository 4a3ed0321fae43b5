//! Which entities are within a client's view distance.

use foretick_shared_sim::glam::DVec3;
use foretick_shared_sim::{Grid, Replicate};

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

    /// Brings `near` up to date for an viewpoint, in full if `thorough` and otherwise for new entities.
    pub fn update<S: Replicate>(
        &mut self,
        near: &mut Near,
        history: &History<S>,
        viewpoint: Viewpoint,
        thorough: bool,
    ) {
        let (Some(distance), Viewpoint::At(_) | Viewpoint::Nowhere) = (self.distance, viewpoint)
        else {
            near.0 = None;
            return;
        };
        let thorough = thorough || near.0.is_none();
        let near = near.0.get_or_insert_default();
        if !thorough {
            for &slot in &history.born {
                let close = |at: DVec3| matches!(viewpoint, Viewpoint::At(viewpoint) if at.distance(viewpoint) <= distance);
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
        if let Viewpoint::At(viewpoint) = viewpoint {
            self.grid.within(viewpoint, distance * HYSTERESIS, |slot, squared| {
                let stays = near.has(slot as u32) && history.tracks[slot].born < history.frame;
                self.spare.set(slot as u32, stays || squared <= distance * distance);
            });
        }
        std::mem::swap(near, &mut self.spare);
    }
}

/// Where a client looks from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Viewpoint {
    /// A spectator, which sees everything.
    Everywhere,
    /// A player that has had no entity with a position yet.
    Nowhere,
    /// Where its entity is, or last was.
    At(DVec3),
}
