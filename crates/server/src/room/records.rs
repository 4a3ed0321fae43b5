//! Codes each entity's record, and each run of them, once a tick for all the clients that have the same baselines.

use std::ops::Range;

use foretick_proto::bits::{BitReader, BitWriter, CHUNK};
use foretick_proto::snapshot::{Ages, Baselines, Codebook, Identity, Op};
use foretick_shared_sim::Replicate;

use super::history::History;

/// A run of this many slots is worth keeping whole.
const LEAST_RUN: usize = 6;

/// A coded record: its bits if they fit one word, or else where they are in the pool.
#[derive(Clone, Copy, Default)]
pub struct Record {
    bits: u64,
    pub length: u32,
}

/// A direct-mapped cache. A collision only costs coding a record again.
pub struct Records {
    /// Each entry's key names the slots, the baselines and the edition, and `stamp` the frame.
    entries: Vec<Entry>,
    stamp: u32,
    pool: Vec<u8>,
    scratch: BitWriter,
    run: BitWriter,
    baselines: Vec<Baselines>,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    key: u64,
    bits: u64,
    length: u32,
    stamp: u32,
}

impl Records {
    pub fn new() -> Self {
        Self {
            entries: Vec::new(),
            stamp: 0,
            pool: Vec::new(),
            scratch: BitWriter::default(),
            run: BitWriter::default(),
            baselines: vec![Baselines::new(Ages::default()); 128],
        }
    }

    /// Forgets the last frame's records.
    pub fn begin_frame(&mut self, slots: usize) {
        self.stamp = self.stamp.wrapping_add(1);
        let size = (slots * 32).next_power_of_two().min(1 << 15);
        if self.entries.len() < size || self.stamp == 0 {
            self.entries.clear();
            self.entries.resize(size, Entry::default());
            self.stamp = 1;
        }
        self.pool.clear();
    }

    /// The record of these slots from the cache, or else from `make`.
    #[inline]
    fn cached(
        &mut self,
        (slots, op): (Range<u32>, Op),
        edition: u8,
        make: impl FnOnce(&mut Self) -> Record,
    ) -> Record {
        let variant = match op {
            Op::Gone => return Record::default(),
            Op::Full => 0,
            Op::Delta(Ages([a, b, c])) => u32::from_le_bytes([a, b, c, edition]),
        };
        let key = u64::from(variant) << 32 | (slots.len() as u64) << 24 | u64::from(slots.start);
        // Consecutive slots of one variant lie side by side.
        let start = (variant ^ (slots.len() as u32) << 5).wrapping_mul(0x9E37_79B1) >> 16;
        let index = (start + slots.start) as usize & (self.entries.len() - 1);
        let entry = self.entries[index];
        if (entry.key, entry.stamp) == (key, self.stamp) {
            return Record { bits: entry.bits, length: entry.length };
        }
        let record = make(self);
        self.entries[index] =
            Entry { key, bits: record.bits, length: record.length, stamp: self.stamp };
        record
    }

    /// The record of a slot in the latest frame.
    #[inline]
    pub fn get<S: Replicate>(
        &mut self,
        history: &History<S>,
        (edition, codebook): (u8, &Codebook),
        slot: u32,
        op: Op,
    ) -> Record {
        self.cached((slot..slot + 1, op), edition, |this| this.code(history, codebook, slot, op))
    }

    /// Appends the records of a run of slots.
    #[inline]
    pub fn write<S: Replicate>(
        &mut self,
        history: &History<S>,
        codebook: (u8, &Codebook),
        (slots, op): (Range<u32>, Op),
        out: &mut BitWriter,
    ) {
        let each = |this: &mut Self, out: &mut BitWriter| {
            for slot in slots.clone() {
                let record = this.get(history, codebook, slot, op);
                this.copy(record, out);
            }
        };
        if slots.len() < LEAST_RUN {
            return each(self, out);
        }
        let record = self.cached((slots.clone(), op), codebook.0, |this| {
            let mut run = std::mem::take(&mut this.run);
            run.clear();
            each(this, &mut run);
            this.run = run;
            keep(&this.run, &mut this.pool)
        });
        self.copy(record, out);
    }

    #[inline(never)]
    fn code<S: Replicate>(
        &mut self,
        history: &History<S>,
        codebook: &Codebook,
        slot: u32,
        op: Op,
    ) -> Record {
        let (track, frame, out) =
            (&history.tracks[slot as usize], history.frame, &mut self.scratch);
        let (identity, resting, lanes) =
            (Identity::of(&track.entity), track.changed < frame, track.lanes(frame));
        out.clear();
        if let Op::Delta(ages) = op {
            let place = ages.place() % self.baselines.len();
            let baselines = &mut self.baselines[place];
            if baselines.ages != ages {
                *baselines = Baselines::new(ages);
            }
            let past = baselines.lookups().map(|age| track.lanes(frame - age));
            history.layout.write_delta(
                out,
                (codebook, baselines),
                identity.kind,
                past,
                resting,
                lanes,
            );
        } else {
            history.layout.write_full(out, identity, resting, lanes);
        }
        keep(out, &mut self.pool)
    }

    /// Appends a record of this frame.
    #[inline]
    pub fn copy(&self, record: Record, out: &mut BitWriter) {
        match record.length {
            ..=CHUNK => out.put(record.bits, record.length),
            _ => out.copy(BitReader::new(&self.pool[record.bits as usize..]), record.length),
        }
    }
}

#[inline]
fn keep(bits: &BitWriter, pool: &mut Vec<u8>) -> Record {
    let (length, start) = (bits.bits() as u32, pool.len() as u64);
    if length <= CHUNK {
        return Record { bits: bits.first(length), length };
    }
    pool.extend_from_slice(bits.bytes());
    Record { bits: start, length }
}
