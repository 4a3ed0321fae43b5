//! Turns ticks into the bytes of a replay.

use serde::Serialize;

use super::block::{self, Block};
use super::{Chunk, FORMAT, Head, Lanes, MAGIC, RecordedTick, apply};
use crate::record;

/// The most that a killed server loses, besides what waits to be written.
const BLOCK_MS: u32 = 500;
/// Every so many blocks start with the whole world, so a seek never decodes more than these.
const KEY_EVERY: u32 = 10;

/// Each method returns the bytes to append to the file, if there are any yet.
pub struct ReplayWriter {
    world: Lanes,
    chunk: Chunk,
    ticks_per_block: usize,
    blocks: u32,
}

impl ReplayWriter {
    /// Starts a file.
    pub fn new(head: &Head) -> (Self, Vec<u8>) {
        let ticks_per_block = head.pace.ticks(BLOCK_MS) as usize;
        let mut writer =
            Self { world: Lanes::new(), chunk: Chunk::default(), ticks_per_block, blocks: 0 };
        let mut out = [MAGIC.as_slice(), &FORMAT.to_le_bytes()].concat();
        writer.block(block::HEAD, 0, head, &mut out);
        (writer, out)
    }

    /// Adds a tick.
    pub fn push(&mut self, mut tick: RecordedTick) -> Vec<u8> {
        if self.chunk.ticks.is_empty() && self.blocks % KEY_EVERY == 1 {
            self.chunk.world = Some(self.world.values().cloned().collect());
        }
        apply(&mut self.world, &mut tick.outcome, true);
        self.chunk.ticks.push(tick);
        if self.chunk.ticks.len() < self.ticks_per_block { Vec::new() } else { self.flush() }
    }

    /// Ends the file, which marks it complete.
    pub fn finish(mut self) -> Vec<u8> {
        let mut out = self.flush();
        self.block(block::END, 0, &(), &mut out);
        out
    }

    fn flush(&mut self) -> Vec<u8> {
        let (chunk, mut out) = (std::mem::take(&mut self.chunk), Vec::new());
        if !chunk.ticks.is_empty() {
            let kind = if chunk.world.is_some() { block::KEY } else { block::TICKS };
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
