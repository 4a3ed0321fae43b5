//! What one client holds of each entity, and so what it still needs.

use std::ops::Range;

use foretick_proto::snapshot::{Ages, Op, WINDOW};
use foretick_shared_sim::Replicate;

use super::history::{History, Track};
use super::interest::Near;
use super::slots::{Slots, in_word};

/// An entity that the client needs, or has lately been sent.
///
/// In the masks, bit `n` stands for the snapshot `n` frames before [`View::frame`].
#[derive(Clone, Copy, Default)]
pub struct Known {
    /// The snapshots that carried it.
    pub shown: u128,
    /// The snapshots that said it was gone.
    pub gone: u128,
    pub slot: u32,
    /// Grows while it waits to be sent.
    pub priority: f32,
    /// Whether the client had it, at rest, before anything in the masks.
    pub rested: bool,
    /// Whether the client may be drawing it, and so must be told when it is gone.
    pub drawn: bool,
}

const IN_SHARED: u32 = u32::MAX;

/// The moving entities that have been in exactly the complete snapshots. That is most of them, and
/// they share one record and one choice of baselines.
#[derive(Default)]
pub struct SharedRecord {
    pub slots: Slots,
    rested: Slots,
    /// The snapshots that met every need.
    shown: u128,
}

impl SharedRecord {
    pub fn known(&self, slot: u32) -> Known {
        let rested = self.rested.has(slot);
        Known { shown: self.shown, slot, rested, drawn: true, ..Known::default() }
    }
}

/// Something that the next snapshot should say.
#[derive(Clone, Copy)]
pub struct Need {
    /// Its place in [`View::known`], or [`IN_SHARED`].
    pub at: u32,
    pub slot: u32,
    /// The slots from there on that it stands for. Only those that share a record come in runs.
    pub count: u32,
    pub op: Op,
}

impl Need {
    #[inline]
    pub fn head(&self) -> (Range<u32>, Op) {
        (self.slot..self.slot + self.count, self.op)
    }
}

/// Only moving entities take a [`Known`]; one at rest takes a bit.
#[derive(Default)]
pub struct View {
    pub near: Near,
    /// In the order of their slots.
    pub known: Vec<Known>,
    pub shared: SharedRecord,
    pub frame: i64,
    /// The slots whose present value the client has acked.
    pub settled: Slots,
    /// The slots that were settled and have changed since the last snapshot.
    pub woken: Slots,
}

/// The bits of the `count` newest snapshots.
#[inline]
fn newest(count: i64) -> u128 {
    if count >= WINDOW.into() { u128::MAX } else { (1 << count) - 1 }
}

impl View {
    /// Takes note of the latest frame's changes, whether or not it gets a snapshot.
    pub fn note_changes<S>(&mut self, history: &History<S>) {
        for index in 0..self.settled.words().len() {
            self.wake(index, history.changed.word(index) | !self.near.word(history, index));
        }
    }

    /// Looks again at the settled entities, which the game may have hidden since.
    pub fn recheck<S>(&mut self, history: &History<S>, can_see: impl Fn(&Track<S>) -> bool) {
        for index in 0..self.settled.words().len() {
            let hidden = in_word(index, self.settled.word(index))
                .filter(|&slot| !can_see(&history.tracks[slot as usize]));
            self.wake(index, hidden.fold(0, |word, slot| word | 1 << (slot % 64)));
        }
    }

    fn wake(&mut self, index: usize, word: u64) {
        let woken = self.settled.word(index) & word;
        if woken != 0 {
            *self.settled.word_mut(index) &= !woken;
            *self.woken.word_mut(index) |= woken;
        }
    }

    /// Reads a word from each cache line that [`View::collect_needs`] will, and returns nothing of use.
    #[inline]
    pub fn touch(&self) -> u64 {
        let lines = |words: &[u64]| words.iter().step_by(8).fold(0, |sum, word| sum ^ word);
        let known = self.known.iter().take(32).fold(0, |sum, known| sum ^ known.slot);
        lines(self.near.words()) ^ lines(self.shared.slots.words()) ^ u64::from(known)
    }

    /// Moves on to the latest frame, and lists in `needs` what its snapshot should say.
    pub fn collect_needs<S: Replicate>(
        &mut self,
        history: &History<S>,
        acked: u128,
        can_see: impl Fn(&Track<S>) -> bool,
        spare: &mut Vec<Known>,
        needs: &mut Vec<Need>,
    ) {
        let elapsed = (history.frame - std::mem::replace(&mut self.frame, history.frame))
            .min(WINDOW.into()) as u32;
        let age = |mask: u128| mask.checked_shl(elapsed).unwrap_or(0);
        let mut old = self.known.iter().peekable();
        // Neighbours mostly have the same baselines.
        let mut chosen = (0, Op::Full);
        self.shared.shown = age(self.shared.shown);
        let shared_op = Ages::choose(self.shared.shown & acked).map_or(Op::Full, Op::Delta);
        spare.clear();
        needs.clear();
        for index in 0..history.tracks.len().div_ceil(64) {
            let (near, woken) = (self.near.word(history, index), self.woken.word(index));
            let shared = self.shared.slots.word(index);
            if near | woken | shared == 0
                && old.peek().is_none_or(|known| known.slot as usize / 64 != index)
            {
                continue;
            }
            let steady = near & history.steady.word(index);
            let listed = old.clone().take_while(|known| known.slot as usize / 64 == index);
            let listed = listed.fold(0, |word, known| word | 1 << (known.slot % 64));
            let settled = self.settled.word(index);
            let hidden = in_word(index, shared & steady).filter(|&slot| {
                history.tracks.get(slot as usize).is_some_and(|track| !can_see(track))
            });
            let usual = hidden.fold(shared & steady, |word, slot| word & !(1 << (slot % 64)));
            let mut left = listed | woken | shared | (near & !settled);
            while left != 0 {
                let (place, slot) =
                    (left.trailing_zeros(), index as u32 * 64 + left.trailing_zeros());
                if let count @ 1.. = (usual >> place).trailing_ones() {
                    needs.push(Need { at: IN_SHARED, slot, count, op: shared_op });
                    left &= u64::MAX.checked_shl(place + count).unwrap_or(0);
                    continue;
                }
                let (track, bit) = (&history.tracks[slot as usize], 1 << place);
                left &= !bit;
                let mut known = match old.next_if(|known| known.slot == slot) {
                    Some(known) => {
                        Known { shown: age(known.shown), gone: age(known.gone), ..*known }
                    }
                    None if shared & bit != 0 => {
                        self.shared.slots.set(slot, false);
                        self.shared.known(slot)
                    }
                    None => Known {
                        slot,
                        rested: woken & bit != 0,
                        drawn: woken & bit != 0,
                        ..Known::default()
                    },
                };
                let op = if settled & bit != 0 {
                    None
                } else if near & bit != 0 && can_see(track) {
                    // A steady entity is known to be old and moving without a look at its track.
                    let (age, rest) = match steady & bit {
                        0 => (history.frame - track.born + 1, history.frame - track.changed),
                        _ => (WINDOW.into(), 0),
                    };
                    let held =
                        known.shown & acked & newest(age.min(known.gone.trailing_zeros().into()));
                    // A sample from after the last change also tells the client that it rests.
                    if held & newest(rest) != 0 {
                        self.settled.set(slot, true);
                        None
                    } else {
                        if chosen.0 != held {
                            chosen = (held, Ages::choose(held).map_or(Op::Full, Op::Delta));
                        }
                        Some(chosen.1)
                    }
                } else {
                    known.drawn &=
                        (known.gone & acked).trailing_zeros() >= known.shown.trailing_zeros();
                    known.drawn.then_some(Op::Gone)
                };
                if op == Some(shared_op)
                    && steady & bit != 0
                    && (known.shown, known.gone, known.drawn) == (self.shared.shown, 0, true)
                    && known.priority == 0.0
                {
                    self.shared.slots.set(slot, true);
                    self.shared.rested.set(slot, known.rested);
                    needs.push(Need { at: IN_SHARED, slot, count: 1, op: shared_op });
                    continue;
                }
                if let Some(op) = op {
                    needs.push(Need { at: spare.len() as u32, slot, count: 1, op });
                }
                if op.is_some() || known.shown | known.gone != 0 {
                    spare.push(known);
                }
            }
        }
        self.woken.clear();
        // Copied, not swapped, so that one client's crowded view does not enlarge everyone's list.
        self.known.clone_from(spare);
        if self.known.capacity() > 64.max(4 * self.known.len()) {
            self.known.shrink_to(2 * self.known.len());
        }
    }

    /// Gives each entity that shares a record its own, since not all of them will be sent.
    pub fn unshare(&mut self, needs: &mut Vec<Need>) {
        if needs.iter().all(|need| need.at != IN_SHARED) {
            return;
        }
        self.known.extend(self.shared.slots.iter().map(|slot| self.shared.known(slot)));
        self.known.sort_unstable_by_key(|known| known.slot);
        self.shared.slots.clear();
        for at in 0..needs.len() {
            let (slots, op) = needs[at].head();
            needs.extend(slots.skip(1).map(|slot| Need { at: IN_SHARED, slot, count: 1, op }));
        }
        for need in needs {
            need.count = 1;
            need.at = self.known.partition_point(|known| known.slot < need.slot) as u32;
        }
    }

    /// Notes that the latest frame's snapshot meets every need.
    pub fn sent_all(&mut self, needs: &[Need]) {
        self.shared.shown |= 1;
        needs.iter().filter(|need| need.at != IN_SHARED).for_each(|&need| self.sent(need));
    }

    /// Notes that the latest frame's snapshot meets a need.
    #[inline]
    pub fn sent(&mut self, need: Need) {
        let known = &mut self.known[need.at as usize];
        known.priority = 0.0;
        if need.op == Op::Gone {
            known.gone |= 1;
        } else {
            known.shown |= 1;
            known.drawn = true;
        }
    }
}
