//! Fits the entities that a client needs into the room left in its snapshot.

use foretick_proto::bits::BitWriter;
use foretick_proto::snapshot::{Codebook, Op, Segments};
use foretick_shared_sim::Replicate;

use super::history::{History, Track};
use super::interest::Viewpoint;
use super::records::{Record, Records};
use super::view::{Known, Need, View};

/// At this distance, in metres, an entity gains priority half as fast as one at arm's length.
const HALF_PRIORITY: f64 = 16.0;
/// What every entity gains besides, so that the farthest waits at most nine times as long as the nearest.
const LEAST_GAIN: f32 = 0.125;
/// The fewest bits that a record takes.
const SMALLEST: usize = 3;

/// Working memory that all clients share.
pub struct Packer {
    pub records: Records,
    spare: Vec<Known>,
    needs: Vec<Need>,
    chosen: Vec<(Need, Record)>,
}

/// The client that a snapshot is for.
pub struct Recipient<'a> {
    pub view: &'a mut View,
    pub acked: u128,
    pub viewpoint: &'a Viewpoint,
    pub codebook: (u8, &'a Codebook),
    /// The most bytes in the whole snapshot.
    pub limit: usize,
}

/// What became of a client's needs.
#[derive(Default)]
pub struct Packed {
    /// The entities that had to wait, and the bytes of the most urgent of them.
    pub waiting: usize,
    pub next_bytes: usize,
}

impl Packer {
    pub fn new() -> Self {
        Self { records: Records::new(), spare: Vec::new(), needs: Vec::new(), chosen: Vec::new() }
    }

    /// Appends the entities to a snapshot.
    pub fn pack<S: Replicate>(
        &mut self,
        history: &History<S>,
        recipient: Recipient<'_>,
        can_see: impl Fn(&Track<S>) -> bool,
        out: &mut BitWriter,
    ) -> Packed {
        let Recipient { view, acked, viewpoint, codebook, limit } = recipient;
        view.collect_needs(history, acked, can_see, &mut self.spare, &mut self.needs);
        let (start, end) = (out.bits(), limit * 8 - 1);
        let room = end.saturating_sub(start);

        if self.needs.iter().map(|need| need.count as usize).sum::<usize>() * SMALLEST <= room {
            Segments::write(out, &self.needs, Need::head, |out, need| {
                if out.bits() <= end {
                    self.records.write(history, codebook, need.head(), out);
                }
            });
            if out.bits() <= end {
                view.sent_all(&self.needs);
                out.flag(false);
                return Packed::default();
            }
        }
        view.unshare(&mut self.needs);
        self.rank(history, view, viewpoint, room / SMALLEST);
        // The cost of naming the slots is only known once they are chosen, so estimate it, and
        // cut further if that falls short.
        for share in [8, 7, 5, 3, 1, 0] {
            out.truncate(start);
            let gap = history.tracks.len() * 48 / room.max(48);
            self.choose(history, codebook, room * share / 8, gap as u32);
            self.chosen.sort_unstable_by_key(|(need, _)| need.slot);
            if self.write(out) <= end {
                break;
            }
        }
        self.chosen.iter().for_each(|&(need, _)| view.sent(need));
        let is_new = |need: &&Need| need.op == Op::Full;
        let new_sent = self.chosen.iter().map(|(need, _)| need).filter(is_new).count();
        out.flag(new_sent < self.needs.iter().filter(is_new).count());
        let next = self.needs.get(self.chosen.len());
        let bits =
            next.map_or(0, |need| self.records.get(history, codebook, need.slot, need.op).length);
        Packed {
            waiting: self.needs.len() - self.chosen.len(),
            next_bytes: bits.div_ceil(8) as usize,
        }
    }

    /// Takes needs in order until `room` bits are used. It allows for each being a segment of its
    /// own, a `gap` of slots after the last.
    #[inline]
    fn choose<S: Replicate>(
        &mut self,
        history: &History<S>,
        codebook: (u8, &Codebook),
        room: usize,
        gap: u32,
    ) {
        self.chosen.clear();
        let mut used = 4;
        for &need in &self.needs {
            let record = self.records.get(history, codebook, need.slot, need.op);
            used += (record.length + Segments::bits(gap)) as usize;
            if used > room {
                return;
            }
            self.chosen.push((need, record));
        }
    }

    /// Puts the `most` urgent needs first: the near and the long unsent.
    fn rank<S>(
        &mut self,
        history: &History<S>,
        view: &mut View,
        viewpoint: &Viewpoint,
        most: usize,
    ) {
        for need in &self.needs {
            let position = history.tracks[need.slot as usize].position;
            let distance = position.and_then(|at| viewpoint.distance(at)).unwrap_or(0.0);
            let gain = LEAST_GAIN + (HALF_PRIORITY / (HALF_PRIORITY + distance)) as f32;
            view.known[need.at as usize].priority += if need.op == Op::Gone { 4.0 } else { gain };
        }
        // Priorities are positive, so their bits sort as they do.
        let key = |need: &Need| (!view.known[need.at as usize].priority.to_bits(), need.slot);
        let most = most.min(self.needs.len());
        if most < self.needs.len() {
            self.needs.select_nth_unstable_by_key(most, key);
        }
        self.needs[..most].sort_unstable_by_key(key);
    }

    #[inline]
    fn write(&self, out: &mut BitWriter) -> usize {
        Segments::write(
            out,
            &self.chosen,
            |(need, _)| need.head(),
            |out, &(_, record)| self.records.copy(record, out),
        );
        out.bits()
    }
}
