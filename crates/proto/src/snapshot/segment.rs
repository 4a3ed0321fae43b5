//! Which entities a snapshot brings up to date, and against what.
//!
//! Entities have small numbers, their slots. A run of consecutive slots that are all treated
//! alike is one segment, so a full room spends a few bits in all on saying who is who.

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

    /// What it costs in a segment of its own, a `gap` of slots after the last, in bits.
    pub fn bits(self, gap: u32) -> u32 {
        let own = match self {
            Op::Delta(ages) => {
                1 + ages.gaps().into_iter().map(|gap| number_bits(gap, 2)).sum::<u32>()
            }
            _ => 2,
        };
        own + 4 + number_bits(gap, (gap | 1).ilog2())
    }
}

/// Writes and reads the list of slots, with each one's record in its place.
pub struct Segments;

impl Segments {
    /// Slots are held back for a while after use, so there are more of them than entities.
    pub const MAX_SLOTS: usize = 2 * MAX_ENTITIES;

    /// Writes `items`, which are in the order of their slots, calling `record` for each.
    #[inline]
    pub fn write<T>(
        out: &mut BitWriter,
        items: &[T],
        head: impl Fn(&T) -> (u32, Op),
        mut record: impl FnMut(&mut BitWriter, &T),
    ) {
        let mean_gap = items.last().map_or(0, |last| head(last).0 / items.len() as u32);
        let order = (mean_gap / 2 + 1).ilog2().min(7);
        out.put(order.into(), 3);
        let (mut next, mut previous) = (0, Op::Full);
        for segment in items.chunk_by(|a, b| head(b) == (head(a).0 + 1, head(a).1)) {
            let (slot, op) = head(&segment[0]);
            out.flag(true);
            out.number(slot - next, order);
            out.number(segment.len() as u32 - 1, 0);
            if out.flag(op != previous) {
                op.write(out);
            }
            segment.iter().for_each(|item| record(out, item));
            (next, previous) = (slot + segment.len() as u32, op);
        }
        out.flag(false);
    }

    /// Calls `record` for each slot in turn, to read what follows it.
    ///
    /// # Errors
    /// If the list does not decode, or `record` fails.
    #[inline]
    pub fn read<E: From<Malformed>>(
        bits: &mut BitReader<'_>,
        mut record: impl FnMut(&mut BitReader<'_>, u32, Op) -> Result<(), E>,
    ) -> Result<(), E> {
        let order = bits.take(3) as u32;
        let (mut next, mut op) = (0, Op::Full);
        while bits.flag() {
            let first = next + u64::from(bits.number(order));
            next = first + u64::from(bits.number(0)) + 1;
            if next > Self::MAX_SLOTS as u64 {
                return Err(Malformed("a slot is out of range").into());
            }
            if bits.flag() {
                op = Op::read(bits)?;
            }
            for slot in first..next {
                bits.check()?;
                record(bits, slot as u32, op)?;
            }
        }
        Ok(bits.check()?)
    }
}
