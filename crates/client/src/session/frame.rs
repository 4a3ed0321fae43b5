//! One decoded snapshot. Its entities lie side by side, as the next snapshots will read them.

use std::mem::take;

use foretick_proto::snapshot::{ExactSet, Identity, Sample};
use foretick_shared_sim::{EntityId, PlayerId};

/// A slot that the snapshot spoke of, and where its lanes start.
#[derive(Clone, Copy)]
struct Place {
    slot: u32,
    start: u32,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Coded {
    #[default]
    Gone,
    /// In full, or against fewer than three baselines. A late ack can still add an older one.
    Afresh,
    /// Against three. No later snapshot builds on a sample that is older than those.
    Fully,
}

/// What it said of that slot, in half the bytes that an `Option<Identity>` and a flag would take.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    id: EntityId,
    /// Players are numbered from 1.
    player: u32,
    pub kind: u8,
    life: u8,
    pub coded: Coded,
    pub resting: bool,
}

impl Entry {
    pub fn of(Identity { id, player, kind, life }: Identity) -> Self {
        let player = player.map_or(0, |player| player.0);
        Self { id, player, kind, life, coded: Coded::Afresh, resting: false }
    }

    #[inline]
    pub fn coded(self, coded: Coded) -> Self {
        Self { coded, ..self }
    }

    /// `None` if it is gone.
    #[inline]
    pub fn identity(self) -> Option<Identity> {
        let Self { id, player, kind, life, .. } = self;
        (self.coded != Coded::Gone).then_some(Identity {
            id,
            player: (player != 0).then_some(PlayerId(player)),
            kind,
            life,
        })
    }
}

#[derive(Default)]
pub struct Frame {
    pub set: ExactSet,
    /// The age of its oldest baseline.
    pub reach: u8,
    /// In the order of their slots, each with the entry of the same index.
    places: Vec<Place>,
    entries: Vec<Entry>,
    lanes: Vec<i32>,
}

impl Frame {
    /// How many slots it speaks of.
    pub fn count(&self) -> usize {
        self.places.len()
    }

    pub fn slots(&self) -> impl Iterator<Item = (u32, Entry)> {
        self.places.iter().zip(&self.entries).map(|(place, &entry)| (place.slot, entry))
    }

    /// Whether it has news of every slot in `old`, after which nothing builds on `old`'s. That frame
    /// must be beyond its reach.
    pub fn outdates(&self, old: &Frame) -> bool {
        let mut news = self.slots();
        old.slots().all(|(slot, was)| {
            let now = news.find(|&(other, _)| other == slot);
            now.is_some_and(|(_, now)| {
                now.coded != Coded::Afresh || now.identity() != was.identity()
            })
        })
    }

    /// Leaves `other` with its set alone, and takes the memory of its entities.
    pub fn take_memory(&mut self, other: &mut Frame) {
        (self.places, self.entries, self.lanes) =
            (take(&mut other.places), take(&mut other.entries), take(&mut other.lanes));
    }

    /// Empties it, and makes room for about as much as `like` holds. Grown by doubling, a ring of
    /// frames would hold up to twice the memory that it uses.
    pub fn clear_for(&mut self, like: Option<&Frame>) {
        let (count, lanes) = like.map_or((0, 0), |like| (like.count(), like.lanes.len()));
        self.places.clear();
        self.entries.clear();
        self.lanes.clear();
        self.places.reserve_exact(count.next_multiple_of(8));
        self.entries.reserve_exact(count.next_multiple_of(8));
        self.lanes.reserve_exact(lanes.next_multiple_of(64));
    }

    /// Adds a slot, whose lanes start as `before`. `read` changes them, and says whether it rests.
    #[inline]
    pub fn push(
        &mut self,
        slot: u32,
        entry: Entry,
        before: &[i32],
        read: impl FnOnce(&mut [i32]) -> bool,
    ) {
        let start = self.lanes.len();
        self.lanes.extend_from_slice(before);
        let resting = read(&mut self.lanes[start..]);
        self.places.push(Place { slot, start: start as u32 });
        self.entries.push(Entry { resting, ..entry });
    }

    /// The lanes of a slot, which run on past its own. The search starts at `hint`, and leaves it
    /// just after the slot.
    #[inline]
    pub fn lanes(&self, slot: u32, hint: &mut usize) -> Option<&[i32]> {
        let place = match self.places.get(*hint) {
            Some(place) if place.slot == slot => place,
            _ => self.search(slot, hint)?,
        };
        *hint += 1;
        self.lanes.get(place.start as usize..)
    }

    /// The same, with its entry.
    #[inline]
    pub fn find(&self, slot: u32, hint: &mut usize) -> Option<(Entry, &[i32])> {
        let lanes = self.lanes(slot, hint)?;
        Some((*self.entries.get(*hint - 1)?, lanes))
    }

    #[inline(never)]
    fn search(&self, slot: u32, hint: &mut usize) -> Option<&Place> {
        let near = self.places.iter().skip(*hint).take(16).position(|place| place.slot == slot);
        let search = || self.places.binary_search_by_key(&slot, |place| place.slot).ok();
        *hint = near.map(|ahead| *hint + ahead).or_else(search)?;
        self.places.get(*hint)
    }

    /// The sample of a slot, if this frame is of tick `at`.
    #[inline]
    pub fn sample(&self, at: i64, slot: u32, hint: &mut usize) -> Option<Sample<'_>> {
        let (entry, lanes) = self.find(slot, hint)?;
        Some(Sample { at, identity: entry.identity()?, resting: entry.resting, lanes })
    }
}
