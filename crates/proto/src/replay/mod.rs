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

use foretick_shared_sim::game::{Command, SharedEntry};
use foretick_shared_sim::replicate::Schema;
use foretick_shared_sim::{Audience, EntityId, PlayerId, SharedKey, Tick};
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
    /// The shared values that were set or removed.
    pub shared: Vec<(SharedKey, Option<SharedEntry>)>,
}

/// All that went into one tick, and all that came of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecordedTick {
    /// The inputs.
    pub turns: Vec<RecordedTurn>,
    /// What else reached the world, with its events encoded.
    pub commands: Vec<Command<Vec<u8>>>,
    /// The packed setup that its [`Command::ChangeMap`] changed to.
    pub setup: Option<Vec<u8>>,
    /// Whether the room closed. The tick then ran no steps and no rules, and everyone left at its end.
    pub closing: bool,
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
    start: Option<Start>,
    ticks: Vec<RecordedTick>,
}

/// All that playback needs to start at a block.
#[derive(Default, Serialize, Deserialize)]
struct Start {
    world: Vec<(Identity, Vec<i32>)>,
    shared: Vec<(SharedKey, SharedEntry)>,
    /// The number of the tick that holds the present setup, or 0 for the head.
    map_tick: u64,
}

impl RecordedTick {
    /// About how many bytes it takes, besides its entities.
    pub fn weight(&self) -> usize {
        let command = |command: &Command<Vec<u8>>| match command {
            Command::Event(_, bytes) | Command::Answer(_, Ok(bytes)) => 64 + bytes.len(),
            Command::Post(_) => 1 << 16,
            _ => 64,
        };
        let Outcome { events, shared, .. } = &self.outcome;
        let events = events.iter().map(|(_, bytes)| 64 + bytes.len());
        let shared = shared
            .iter()
            .map(|(key, entry)| key.weight(entry.as_ref().map_or(0, |entry| entry.bytes.len())));
        self.commands
            .iter()
            .map(command)
            .chain(events)
            .chain(shared)
            .chain(self.setup.as_ref().map(Vec::len))
            .sum()
    }
}

impl Chunk {
    /// Every entity that it lists.
    fn entities(&self) -> impl Iterator<Item = &(Identity, Vec<i32>)> {
        self.start
            .iter()
            .flat_map(|start| &start.world)
            .chain(self.ticks.iter().flat_map(|tick| &tick.outcome.changed))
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
