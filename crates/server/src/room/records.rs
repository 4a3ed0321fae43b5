//! Codes each entity's record once a tick for all the clients that have the same baselines.

use foretick_proto::bits::{BitReader, BitWriter, CHUNK};
use foretick_proto::snapshot::{Ages, Baselines, Codebook, Identity, Op};
use foretick_shared_sim::Replicate;

use super::history::History;

/// A coded record: its bits if they fit one word, or else where they are in the pool.
#[derive(Clone, Copy, Default)]
pub struct Record {
    bits: u64,
    pub length: u32,
}

/// A direct-mapped cache. A collision only costs coding a record again.
pub struct Records {
    /// Each entry's key names the slot, the baselines and the edition, and `stamp` the frame.
    entries: Vec<Entry>,
    stamp: u32,
    pool: Vec<u8>,
    scratch: BitWriter,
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

    /// The record of a slot in the latest frame.
    #[inline]
    pub fn get<S: Replicate>(
        &mut self,
        history: &History<S>,
        (edition, codebook): (u8, &Codebook),
        slot: u32,
        op: Op,
    ) -> Record {
        let variant = match op {
            Op::Gone => return Record::default(),
            Op::Full => 0,
            Op::Delta(Ages([a, b, c])) => u32::from_le_bytes([a, b, c, edition]),
        };
        let key = u64::from(variant) << 32 | u64::from(slot);
        // Consecutive slots of one variant lie side by side.
        let index =
            ((variant.wrapping_mul(0x9E37_79B1) >> 16) + slot) as usize & (self.entries.len() - 1);
        let entry = self.entries[index];
        if (entry.key, entry.stamp) == (key, self.stamp) {
            return Record { bits: entry.bits, length: entry.length };
        }
        let record = self.code(history, codebook, slot, op);
        self.entries[index] =
            Entry { key, bits: record.bits, length: record.length, stamp: self.stamp };
        record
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
        let length = out.bits() as u32;
        if length <= CHUNK {
            return Record { bits: out.first(length), length };
        }
        let start = self.pool.len() as u64;
        self.pool.extend_from_slice(out.bytes());
        Record { bits: start, length }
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
