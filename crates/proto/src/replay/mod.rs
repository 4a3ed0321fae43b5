//! The replay format. docs/replays.md describes it.
//!
//! Every later release must open these files. So the types of each released format are frozen in a
//! module of their own, and a change to the types here, or to those that they hold, is a new [`FORMAT`].

mod block;
mod format1;
mod reader;
mod upgrade;
mod writer;

use std::collections::BTreeMap;

use foretick_shared_sim::replicate::Schema;
use foretick_shared_sim::{Audience, EntityId, PlayerId, Tick};
use serde::{Deserialize, Serialize};

pub use self::reader::{Fields, Replay, ReplayError};
pub use self::writer::ReplayWriter;
use crate::control::{Build, Pace};
use crate::snapshot::Identity;

/// The version of the file format.
pub const FORMAT: u16 = 2;
const MAGIC: &[u8; 16] = b"foretick replay\n";

/// What a match began with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// The game that played it.
    pub build: Build,
    /// The room's rates.
    pub pace: Pace,
    /// The tick before the first.
    pub start: Tick,
    /// The seed of the world's random numbers.
    pub seed: u64,
    /// The room's name.
    pub room: String,
    /// What the lanes of inputs mean.
    pub input: Schema,
    /// What the lanes of entities mean.
    pub state: Schema,
    /// The packed setup, with the level.
    pub setup: Vec<u8>,
}

impl Head {
    /// Whether a room could have written it. With another unit, a field could be NaN.
    fn is_valid(&self) -> bool {
        let mut lanes = self.state.kinds.iter().flat_map(|kind| &kind.lanes);
        self.pace.is_valid() && lanes.all(|lane| (1e-13..=1e6).contains(&lane.unit))
    }
}

/// Something other than an input that reached the world.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Arrival {
    /// A client joined, with its name and whether it only watches.
    Join(PlayerId, String, bool),
    /// It left.
    Leave(PlayerId),
    /// It sent this encoded event.
    Event(PlayerId, Vec<u8>),
    /// It started afresh and took its seat back.
    Rejoin(PlayerId),
    /// This many bytes of events waited for it.
    Backlog(PlayerId, u32),
    /// The room closed. The tick ran no steps and no rules, and everyone left at its end.
    Close,
}

/// One player's input in one tick.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedTurn {
    /// Whose it was.
    pub player: PlayerId,
    /// Its lanes.
    pub lanes: Vec<i32>,
    /// How many ticks late it was.
    pub late: u8,
}

/// What one tick did to the world.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The entities that are new or have changed, with their exact lanes. In a file each lane is
    /// the difference from the tick before.
    pub changed: Vec<(Identity, Vec<i32>)>,
    /// The entities that were removed.
    pub removed: Vec<EntityId>,
    /// The encoded events that were sent.
    pub events: Vec<(Audience, Vec<u8>)>,
}

/// All that went into one tick, and all that came of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecordedTick {
    /// The inputs.
    pub turns: Vec<RecordedTurn>,
    /// What else reached the world.
    pub arrivals: Vec<Arrival>,
    /// What each player who shot or pressed had drawn. Only the same simulation version reads these.
    pub rewinds: Vec<Vec<u8>>,
    /// The result.
    pub outcome: Outcome,
}

/// Every entity's exact lanes.
type Lanes = BTreeMap<EntityId, (Identity, Vec<i32>)>;

/// The ticks of one block, after the whole world if playback can start here.
#[derive(Default, Serialize, Deserialize)]
struct Chunk {
    world: Option<Vec<(Identity, Vec<i32>)>>,
    ticks: Vec<RecordedTick>,
}

impl Chunk {
    /// Every entity that it lists.
    fn entities(&self) -> impl Iterator<Item = &(Identity, Vec<i32>)> {
        self.world.iter().flatten().chain(self.ticks.iter().flat_map(|tick| &tick.outcome.changed))
    }
}

/// Applies an outcome to `world`, and turns its lanes into differences or back from them.
fn apply(world: &mut Lanes, outcome: &mut Outcome, to_differences: bool) {
    for id in &outcome.removed {
        world.remove(id);
    }
    for (identity, lanes) in &mut outcome.changed {
        let (held, before) = world.entry(identity.id).or_default();
        *held = *identity;
        before.resize(lanes.len(), 0);
        for (lane, before) in lanes.iter_mut().zip(before) {
            let value = if to_differences { *lane } else { before.wrapping_add(*lane) };
            *lane = if to_differences { value.wrapping_sub(*before) } else { value };
            *before = value;
        }
    }
}
