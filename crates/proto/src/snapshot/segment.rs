//! Which entities a snapshot brings up to date, and against what.
//!
//! Entities have small numbers, their slots. A run of consecutive slots that are all treated
//! alike is one segment, so a full room spends a few bits in all on saying who is who.

use std::ops::Range;

use foretick_shared_sim::game::MAX_ENTITIES;

use super::{Ages, WINDOW};
use crate::bits::{BitReader, BitWriter, Malformed, number_bits};

/// What a snapshot says about a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// It holds nothing that the client may see.
    Gone,
    /// A whole entity follows.
    Full,
    /// A change from these earlier samples follows.
    Delta(Ages),
}

impl Op {
    fn write(self, out: &mut BitWriter) {
        match self {
            Op::Delta(ages) => {
                out.flag(true);
                ages.gaps().into_iter().for_each(|gap| out.number(gap, 2));
            }
            _ => out.put(if self == Op::Full { 2 } else { 0 }, 2),
        }
    }

    fn read(bits: &mut BitReader<'_>) -> Result<Self, Malformed> {
        if !bits.flag() {
            return Ok(if bits.flag() { Op::Full } else { Op::Gone });
        }
        let ages = Ages::from_gaps([(); 3].map(|()| bits.number(2).min(WINDOW)));
        ages.map(Op::Delta).ok_or(Malformed("a baseline is out of range"))
    }
}

/// The ops that a snapshot has spelled out. Entities that were left out of the same snapshots have
/// the same baselines, so a few ops recur, and a repeat costs only its number.
struct Spelled {
    ops: [Op; Segments::SPELLED],
    count: usize,
}

impl Spelled {
    fn new() -> Self {
        Self { ops: [Op::Full; Segments::SPELLED], count: 0 }
    }

    fn add(&mut self, op: Op) -> Op {
        self.ops[self.count % Segments::SPELLED] = op;
        self.count += 1;
        op
    }

    #[inline]
    fn write(&mut self, out: &mut BitWriter, op: Op) {
        match self.ops.iter().take(self.count).position(|&known| known == op) {
            Some(index) => out.number(index as u32 + 1, 2),
            None => {
                out.number(0, 2);
                self.add(op).write(out);
            }
        }
    }

    #[inline]
    fn read(&mut self, bits: &mut BitReader<'_>) -> Result<Op, Malformed> {
        match bits.number(2).checked_sub(1) {
            Some(index) => {
                self.ops.get(index as usize).copied().ok_or(Malformed("it repeats an unknown op"))
            }
            None => Op::read(bits).map(|op| self.add(op)),
        }
    }
}

/// Writes and reads the list of slots, with each one's record in its place.
pub struct Segments;

impl Segments {
    /// Slots are held back for a while after use, so there are more of them than entities.
    pub const MAX_SLOTS: usize = 2 * MAX_ENTITIES;
    /// The ops that can be repeated by number.
    pub const SPELLED: usize = 27;

    /// About what a segment costs in bits, a `gap` of slots after the last.
    pub fn bits(gap: u32) -> u32 {
        8 + number_bits(gap, (gap | 1).ilog2())
    }

    /// Writes `items`, which are runs of slots in their order, calling `record` for each.
    #[inline]
    pub fn write<T>(
        out: &mut BitWriter,
        items: &[T],
        head: impl Fn(&T) -> (Range<u32>, Op),
        mut record: impl FnMut(&mut BitWriter, &T),
    ) {
        let mean_gap = items.last().map_or(0, |last| head(last).0.start / items.len() as u32);
        let order = (mean_gap / 2 + 1).ilog2().min(7);
        out.put(order.into(), 3);
        let (mut next, mut spelled) = (0, Spelled::new());
        for segment in
            items.chunk_by(|a, b| (head(b).0.start, head(b).1) == (head(a).0.end, head(a).1))
        {
            let ((first, op), end) = (head(&segment[0]), head(&segment[segment.len() - 1]).0.end);
            out.flag(true);
            out.number(first.start - next, order);
            out.number(end - first.start - 1, 0);
            spelled.write(out, op);
            segment.iter().for_each(|item| record(out, item));
            next = end;
        }
        out.flag(false);
    }

    /// Calls `records` for each run of slots in turn, to read what follows each of them.
    ///
    /// # Errors
    /// If the list does not decode, or `records` fails.
    #[inline]
    pub fn read<E: From<Malformed>>(
        bits: &mut BitReader<'_>,
        mut records: impl FnMut(&mut BitReader<'_>, Range<u32>, Op) -> Result<(), E>,
    ) -> Result<(), E> {
        let order = bits.take(3) as u32;
        let (mut next, mut spelled) = (0, Spelled::new());
        while bits.flag() {
            let first = next + u64::from(bits.number(order));
            next = first + u64::from(bits.number(0)) + 1;
            if next > Self::MAX_SLOTS as u64 {
                return Err(Malformed("a slot is out of range").into());
            }
            let op = spelled.read(bits)?;
            bits.check()?;
            records(bits, first as u32..next as u32, op)?;
        }
        Ok(bits.check()?)
    }
}
