//! Turns ticks into the bytes of a replay.

use foretick_shared_sim::SharedValues;
use serde::Serialize;

use super::block::{self, Block};
use super::{Chunk, FORMAT, Head, Lanes, MAGIC, RecordedTick, Start, apply};
use crate::record;

/// The most that a killed server loses, besides what waits to be written.
const BLOCK_MS: u32 = 500;
/// Every so many blocks start with the whole world, so a seek never decodes more than these.
const KEY_EVERY: u32 = 10;
/// A block ends early at this many bytes of events, values and setups, so that it stays readable.
const MOST_WEIGHT: usize = 16 << 20;

/// Each method returns the bytes to append to the file, if there are any yet.
pub struct ReplayWriter {
    world: Lanes,
    shared: SharedValues,
    /// The ticks so far, and the number of the latest to have changed the map.
    ticks: u64,
    map_tick: u64,
    chunk: Chunk,
    weight: usize,
    ticks_per_block: usize,
    blocks: u32,
}

impl ReplayWriter {
    /// Starts a file.
    pub fn new(head: &Head) -> (Self, Vec<u8>) {
        let ticks_per_block = head.pace.ticks(BLOCK_MS) as usize;
        let (world, shared, ticks, map_tick, chunk, weight, blocks) = Default::default();
        let mut writer =
            Self { world, shared, ticks, map_tick, chunk, weight, ticks_per_block, blocks };
        let mut out = [MAGIC.as_slice(), &FORMAT.to_le_bytes()].concat();
        writer.block(block::HEAD, 0, head, &mut out);
        (writer, out)
    }

    /// Adds a tick.
    pub fn push(&mut self, mut tick: RecordedTick) -> Vec<u8> {
        if self.chunk.ticks.is_empty() && self.blocks % KEY_EVERY == 1 {
            self.chunk.start = Some(Start {
                world: self.world.values().cloned().collect(),
                shared: self
                    .shared
                    .entries()
                    .map(|(key, entry)| (key.clone(), entry.clone()))
                    .collect(),
                map_tick: self.map_tick,
            });
        }
        apply(&mut self.world, &mut tick.outcome, true);
        tick.outcome.shared.iter().for_each(|(key, entry)| _ = self.shared.set(key, entry.clone()));
        (self.ticks, self.weight) = (self.ticks + 1, self.weight + tick.weight());
        self.map_tick = if tick.setup.is_some() { self.ticks } else { self.map_tick };
        self.chunk.ticks.push(tick);
        let is_full = self.chunk.ticks.len() >= self.ticks_per_block || self.weight >= MOST_WEIGHT;
        if is_full { self.flush() } else { Vec::new() }
    }

    /// Ends the file, which marks it complete.
    pub fn finish(mut self) -> Vec<u8> {
        let mut out = self.flush();
        self.block(block::END, 0, &(), &mut out);
        out
    }

    fn flush(&mut self) -> Vec<u8> {
        let (chunk, mut out) = (std::mem::take(&mut self.chunk), Vec::new());
        self.weight = 0;
        if !chunk.ticks.is_empty() {
            let kind = if chunk.start.is_some() { block::KEY } else { block::TICKS };
            self.block(kind, chunk.ticks.len() as u32, &chunk, &mut out);
        }
        out
    }

    fn block(&mut self, kind: u32, ticks: u32, body: &impl Serialize, out: &mut Vec<u8>) {
        let payload = record::compress(&record::encode(body).expect("a replay is plain data"));
        Block { kind, ticks, payload: &payload }.write(self.blocks, out);
        self.blocks += 1;
    }
}
