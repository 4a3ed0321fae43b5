//! Plays and seeks in a replay, without simulating.

use std::collections::VecDeque;
use std::ops::Range;

use foretick_shared_sim::game::{MAX_ENTITIES, MAX_SHARED_BYTES};
use foretick_shared_sim::replicate::{MAX_LANES, Schema, unpack_from};
use foretick_shared_sim::{Audience, Entity, Game, Replicate, Scene, SharedValues};
use serde::de::DeserializeOwned;

use super::block::{self, Block, Found};
use super::{Chunk, FORMAT, Head, Lanes, MAGIC, RecordedTick, apply, format1};
use crate::control::{self, MAX_NAME};
use crate::record::{self, LARGE};
use crate::setup::PackedSetup;
use crate::text::plain;

/// Why a replay cannot be read or verified.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// The bytes are something else, or stop before the first tick could begin.
    #[error("it is not a replay, or too little of one to play")]
    NotAReplay,
    /// It has this format version, from a later release.
    #[error("it has format version {0}, and this release reads up to {FORMAT}")]
    Newer(u16),
    /// A block is damaged. The bytes before it open as a replay that was cut short.
    #[error("the block at byte {byte} is damaged; the {ticks} ticks before it are whole")]
    Damaged {
        /// Where the block starts.
        byte: usize,
        /// The ticks before it.
        ticks: u64,
    },
    /// It is from another game or version, or has no such tick.
    #[error("{0}")]
    Unsuited(String),
    /// Simulating it again gave another result.
    #[error("tick {tick} differs from the recording: {what}")]
    Differs {
        /// The first such tick, counted from 1.
        tick: u64,
        /// What differs.
        what: String,
    },
}

/// A block of ticks.
struct Index {
    byte: usize,
    payload: Range<usize>,
    ticks: Range<u64>,
    key: bool,
}

impl Index {
    fn damaged(&self) -> ReplayError {
        ReplayError::Damaged { byte: self.byte, ticks: self.ticks.start }
    }
}

/// An entity's state, as a replay holds it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fields<'a> {
    /// The name of its struct or its variant.
    pub kind: &'a str,
    /// The name and the value of each number in it. A fieldless enum is its variant's number.
    pub values: Vec<(&'a str, f64)>,
}

/// A recorded match. It starts before its first tick.
pub struct Replay {
    bytes: Vec<u8>,
    format: u16,
    head: Head,
    index: Vec<Index>,
    complete: bool,
    /// The ticks played, the world after them, the last of them, and the rest of its block.
    position: u64,
    world: Lanes,
    shared: SharedValues,
    map_tick: u64,
    latest: RecordedTick,
    ahead: VecDeque<RecordedTick>,
}

/// Decodes a block as a `T`, which format 1 holds as an `Old`.
fn decode<Old, T>(format: u16, payload: &[u8]) -> Option<T>
where
    Old: DeserializeOwned + Into<T>,
    T: DeserializeOwned,
{
    let bytes = record::expand(payload, LARGE).ok()?;
    match format {
        1 => record::decode::<Old, LARGE>(&bytes).ok().map(Old::into),
        _ => record::decode::<T, LARGE>(&bytes).ok(),
    }
}

impl Replay {
    /// Opens the contents of a file, and checks every checksum in it.
    ///
    /// # Errors
    /// If it is no replay, or is damaged. One that was cut short is not an error.
    pub fn open(bytes: Vec<u8>) -> Result<Self, ReplayError> {
        Self::read(bytes, false)
    }

    /// The same for a viewer: damage after the first ticks counts as the end of a recording that was cut short.
    #[doc(hidden)]
    pub fn salvage(bytes: Vec<u8>) -> Result<Self, ReplayError> {
        Self::read(bytes, true)
    }

    fn read(bytes: Vec<u8>, salvage: bool) -> Result<Self, ReplayError> {
        let version = bytes
            .strip_prefix(MAGIC)
            .and_then(<[u8]>::first_chunk)
            .ok_or(ReplayError::NotAReplay)?;
        let format = match u16::from_le_bytes(*version) {
            0 => return Err(ReplayError::NotAReplay),
            known @ 1..=FORMAT => known,
            newer => return Err(ReplayError::Newer(newer)),
        };
        let (mut byte, mut ticks, mut head, mut index, mut complete) =
            (MAGIC.len() + 2, 0, None, Vec::new(), false);
        for number in 0..u32::MAX {
            let damaged = ReplayError::Damaged { byte, ticks };
            let block = match Block::read(&bytes[byte..], number) {
                Found::Block(block) if !complete => block,
                Found::CutShort if !complete || byte == bytes.len() => break,
                _ if salvage && ticks > 0 => break,
                _ => return Err(damaged),
            };
            let end = byte + block.size();
            match (number, block.kind, block.ticks) {
                (0, block::HEAD, 0) => {
                    let decoded = decode::<format1::Head, _>(format, block.payload);
                    head = Some(decoded.filter(Head::is_valid).ok_or(damaged)?)
                }
                (1.., block::KEY, 1..) | (2.., block::TICKS, 1..) => {
                    let span = ticks..ticks + u64::from(block.ticks);
                    ticks = span.end;
                    index.push(Index {
                        byte,
                        payload: end - block.payload.len()..end,
                        ticks: span,
                        key: block.kind == block::KEY,
                    });
                }
                (1.., block::END, 0) => complete = true,
                _ => return Err(damaged),
            }
            byte = end;
        }
        let head = head.ok_or(ReplayError::NotAReplay)?;
        Ok(Self {
            bytes,
            format,
            head,
            index,
            complete,
            position: 0,
            world: Lanes::new(),
            shared: SharedValues::default(),
            map_tick: 0,
            latest: RecordedTick::default(),
            ahead: VecDeque::new(),
        })
    }

    /// The [`Game::NAME`] of the game that it is of, as plain text.
    pub fn game(&self) -> String {
        plain(&self.head.build.game, MAX_NAME)
    }

    /// Ticks a second.
    pub fn tick_rate(&self) -> u32 {
        self.head.pace.tick_rate.get()
    }

    /// The ticks that it holds.
    pub fn ticks(&self) -> u64 {
        self.index.last().map_or(0, |block| block.ticks.end)
    }

    /// Whether it goes on to the end of its match.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    /// The setup at this tick, with the level.
    ///
    /// # Errors
    /// If it is from another game, or from a version whose setup has another shape.
    pub fn setup<G: Game>(&self) -> Result<G::Setup, ReplayError> {
        if self.head.build.game != G::NAME {
            return Err(ReplayError::Unsuited(format!(
                "it is of the game {:?}, not {:?}",
                self.game(),
                G::NAME
            )));
        }
        PackedSetup::from_bytes(self.packed_setup()?)
            .unpack::<G>()
            .map_err(|error| ReplayError::Unsuited(error.to_string()))
    }

    fn packed_setup(&self) -> Result<Vec<u8>, ReplayError> {
        let Some(before) = self.map_tick.checked_sub(1) else { return Ok(self.head.setup.clone()) };
        let block = &self.index[self.block_after(before)];
        let tick = self.chunk(block)?.ticks.swap_remove((before - block.ticks.start) as usize);
        tick.setup.ok_or_else(|| block.damaged())
    }

    /// The number of the tick that changed to the present map, or 0 on the first. When it differs from
    /// before, so may [`Replay::setup`].
    pub fn map_tick(&self) -> u64 {
        self.map_tick
    }

    /// Every shared value at this tick, whatever its audience.
    pub fn shared(&self) -> &SharedValues {
        &self.shared
    }

    /// Moves to the end of tick number `tick`, from 1 to [`Replay::ticks`]. The next tick costs
    /// least, and no seek decodes more than five seconds of play.
    ///
    /// # Errors
    /// If there is no such tick, or its block does not decode, which puts it back at the start.
    pub fn seek(&mut self, tick: u64) -> Result<(), ReplayError> {
        if !(1..=self.ticks()).contains(&tick) {
            return Err(ReplayError::Unsuited(format!(
                "it has ticks 1 to {}, not {tick}",
                self.ticks()
            )));
        }
        let key = self.index[..=self.block_after(tick - 1)].iter().rfind(|block| block.key);
        let start = key.map_or(0, |block| block.ticks.start);
        if !(start..=tick).contains(&self.position) {
            self.position = start;
            self.ahead.clear();
        }
        // A block that fails leaves the world behind the position, so the next seek starts afresh.
        self.play_to(tick).inspect_err(|_| {
            (self.position, self.world, self.shared, self.map_tick) = Default::default();
            (self.latest, self.ahead) = Default::default();
        })
    }

    /// The index of the block that holds the tick after `played` ticks.
    fn block_after(&self, played: u64) -> usize {
        self.index.partition_point(|block| block.ticks.end <= played)
    }

    fn chunk(&self, block: &Index) -> Result<Chunk, ReplayError> {
        let Index { payload, ticks, key, .. } = block;
        let whole = |chunk: &Chunk| {
            chunk.ticks.len() as u64 == ticks.end - ticks.start
                && chunk.start.as_ref().map(|start| start.map_tick <= ticks.start)
                    == key.then_some(true)
                && chunk.entities().all(|(_, lanes)| lanes.len() <= MAX_LANES)
        };
        let chunk = decode::<format1::Chunk, _>(self.format, &self.bytes[payload.clone()]);
        chunk.filter(whole).ok_or_else(|| block.damaged())
    }

    fn play_to(&mut self, tick: u64) -> Result<(), ReplayError> {
        while self.position < tick {
            let block = &self.index[self.block_after(self.position)];
            if self.ahead.is_empty() {
                let chunk = self.chunk(block)?;
                if let Some(start) = chunk.start {
                    self.world =
                        start.world.into_iter().map(|entity| (entity.0.id, entity)).collect();
                    (self.shared, self.map_tick) = (SharedValues::default(), start.map_tick);
                    start
                        .shared
                        .into_iter()
                        .for_each(|(key, entry)| _ = self.shared.set(&key, Some(entry)));
                }
                self.ahead = chunk.ticks.into();
            }
            self.latest = self.ahead.pop_front().unwrap_or_default();
            apply(&mut self.world, &mut self.latest.outcome, false);
            self.latest
                .outcome
                .shared
                .iter()
                .for_each(|(key, entry)| _ = self.shared.set(key, entry.clone()));
            if self.latest.setup.is_some() {
                self.map_tick = self.position + 1;
            }
            // Each block is bounded, but what they add up to would not be.
            if self.world.len() > MAX_ENTITIES || self.shared.weight() > MAX_SHARED_BYTES {
                return Err(block.damaged());
            }
            self.position += 1;
        }
        Ok(())
    }

    /// Each entity at this tick, by its names. It needs nothing of the game.
    pub fn fields(&self) -> impl Iterator<Item = Entity<Fields<'_>>> {
        self.world.values().filter_map(|(identity, lanes)| {
            let kind = self.head.state.kinds.get(usize::from(identity.kind))?;
            let fields = kind
                .lanes
                .iter()
                .zip(lanes)
                .map(|(lane, &steps)| (lane.name.as_str(), f64::from(steps) * lane.unit));
            Some(identity.entity(Fields { kind: &kind.name, values: fields.collect() }))
        })
    }

    /// The world at this tick. Kinds and fields are matched by name, so a later version of the game
    /// can read it: a kind that it no longer has is left out, and a field that is new reads as zero.
    pub fn scene<S: Replicate>(&self) -> Scene<S> {
        let (schema, mut scene) = (Schema::of::<S>(), Scene::default());
        let only = schema.kinds.len() == 1 && self.head.state.kinds.len() == 1;
        let convert = |entity: Entity<Fields<'_>>| {
            let Fields { kind: name, values: fields } = &entity.state;
            let kind = schema.kinds.iter().position(|kind| only || kind.name == *name)?;
            let value = |name: &str| {
                fields.iter().find(|field| field.0 == name).map_or(0.0, |field| field.1)
            };
            let lanes: Vec<f64> =
                schema.kinds[kind].lanes.iter().map(|lane| value(&lane.name) / lane.unit).collect();
            Some(Entity::new(
                entity.id(),
                entity.player(),
                entity.teleports(),
                unpack_from(kind, &lanes),
            ))
        };
        scene.rebuild(|entities| entities.extend(self.fields().filter_map(convert)));
        scene
    }

    /// The events that this tick sent. One that does not decode as an `E` is left out.
    pub fn events<E: DeserializeOwned>(&self) -> impl Iterator<Item = (Audience, E)> {
        self.latest
            .outcome
            .events
            .iter()
            .filter_map(|(audience, event)| Some((audience.clone(), control::parse(event).ok()?)))
    }

    /// The version of its file's format.
    #[doc(hidden)]
    pub fn format(&self) -> u16 {
        self.format
    }

    /// What the match began with, and this tick in full.
    #[doc(hidden)]
    pub fn recorded(&self) -> (&Head, &RecordedTick) {
        (&self.head, &self.latest)
    }
}
