//! The recent past of every entity as onlookers get it: the baselines of snapshots, and what a
//! rewind looks at. All clients share it.

use std::collections::VecDeque;

use foretick_proto::snapshot::{Identity, Sample, Segments, ViewLayout, WINDOW};
use foretick_shared_sim::glam::DVec3;
use foretick_shared_sim::replicate::{MAX_LANES, Schema, pack_into};
use foretick_shared_sim::{Entity, EntityId, Replicate};

use super::slots::Slots;

/// A row's first number holds the kind, the life and these flags.
const ALIVE: i32 = 1 << 16;
const RESTING: i32 = 1 << 17;

/// One slot: an entity, or for a while after its removal, what it was.
pub struct Track<S> {
    pub entity: Entity<S>,
    pub position: Option<DVec3>,
    /// The frame in which it took its present identity.
    pub born: i64,
    /// The latest frame in which onlookers could see a change.
    pub changed: i64,
    /// The frame in which it took this slot.
    first: i64,
    /// The row of frame `changed`, and so of every frame since.
    current: Vec<i32>,
    /// A row for each earlier frame in the window. Empty until the entity first changes.
    ring: Vec<i32>,
}

impl<S: Replicate> Track<S> {
    #[inline]
    fn row(&self, frame: i64) -> &[i32] {
        if frame >= self.changed || self.ring.is_empty() {
            return &self.current;
        }
        &self.ring[frame as usize % WINDOW as usize * self.current.len()..][..self.current.len()]
    }

    /// Its lanes in a frame of the window, padded with zeros.
    #[inline]
    pub fn lanes(&self, frame: i64) -> &[i32] {
        &self.row(frame)[1..]
    }

    #[inline]
    pub fn alive(&self) -> bool {
        self.current[0] & ALIVE != 0
    }

    /// What a snapshot of this frame would have said.
    pub fn sample(&self, frame: i64) -> Option<Sample<'_>> {
        let (&head, lanes) = self.row(frame).split_first()?;
        let identity =
            Identity { kind: head as u8, life: (head >> 8) as u8, ..Identity::of(&self.entity) };
        let resting = frame > self.changed || head & RESTING != 0;
        (frame >= self.first && head & ALIVE != 0).then_some(Sample {
            at: frame,
            identity,
            resting,
            lanes,
        })
    }

    /// Makes `row` the one of `frame`, filling the ring with the frames since the last change.
    fn change(&mut self, frame: i64, row: &[i32]) {
        self.ring.resize(WINDOW as usize * row.len(), 0);
        for past in self.changed.max(frame - i64::from(WINDOW))..frame {
            let old = &mut self.ring[past as usize % WINDOW as usize * row.len()..][..row.len()];
            old.copy_from_slice(&self.current);
            old[0] |= if past > self.changed { RESTING } else { 0 };
        }
        self.current.copy_from_slice(row);
        self.changed = frame;
    }
}

/// Frames count ticks and never wrap. They start above zero so that no age reaches below it.
pub const FIRST_FRAME: i64 = 2 * WINDOW as i64;

pub struct History<S> {
    pub layout: ViewLayout,
    pub frame: i64,
    pub tracks: Vec<Track<S>>,
    pub alive: Slots,
    /// The slots that changed in the latest frame.
    pub changed: Slots,
    /// Those of them that have had the same identity through the whole window.
    pub steady: Slots,
    /// The slots that were filled, or whose entity teleported, in the latest frame.
    pub born: Vec<u32>,
    /// The living entities in the order of their ids, and the same a frame earlier.
    index: Vec<(EntityId, u32)>,
    earlier: Vec<(EntityId, u32)>,
    /// Emptied slots, oldest first.
    free: VecDeque<u32>,
    row: Vec<i32>,
}

impl<S: Replicate> History<S> {
    pub fn new() -> Self {
        let layout = ViewLayout::new(Schema::of::<S>());
        Self {
            row: vec![0; 1 + layout.widest()],
            layout,
            frame: FIRST_FRAME,
            tracks: Vec::new(),
            alive: Slots::default(),
            changed: Slots::default(),
            steady: Slots::default(),
            born: Vec::new(),
            index: Vec::new(),
            earlier: Vec::new(),
            free: VecDeque::new(),
        }
    }

    /// The slot of an entity that lives, or did until the latest frame.
    pub fn slot_of(&self, id: EntityId) -> Option<u32> {
        let find = |list: &[(EntityId, u32)]| {
            Some(list[list.binary_search_by_key(&id, |entry| entry.0).ok()?].1)
        };
        find(&self.index).or_else(|| find(&self.earlier))
    }

    /// Adds a frame. `entities` are in the order of their ids.
    pub fn record(&mut self, entities: &[Entity<S>]) {
        self.frame += 1;
        self.changed.clear();
        self.steady.clear();
        self.born.clear();
        let earlier = std::mem::replace(&mut self.index, std::mem::take(&mut self.earlier));
        self.index.clear();
        let mut known = earlier.iter().peekable();
        for entity in entities {
            while let Some(&(_, slot)) = known.next_if(|(id, _)| *id < entity.id()) {
                self.remove(slot);
            }
            let slot = match known.next_if(|(id, _)| *id == entity.id()) {
                Some(&(_, slot)) => self.update(slot, entity),
                None => self.add(entity),
            };
            self.index.push((entity.id(), slot));
        }
        known.for_each(|&(_, slot)| self.remove(slot));
        self.earlier = earlier;
    }

    fn fill_row(&mut self, entity: &Entity<S>) {
        let (mut exact, kind) = ([0; MAX_LANES], entity.state.kind());
        pack_into(&entity.state, &mut exact);
        self.row.fill(0);
        self.row[0] = ALIVE | i32::from(entity.teleports()) << 8 | kind as i32;
        for (out, (at, lane)) in
            self.row[1..].iter_mut().zip(self.layout.schema.kinds[kind].public())
        {
            *out = lane.coarsen(exact[at]);
        }
    }

    fn update(&mut self, slot: u32, entity: &Entity<S>) -> u32 {
        if self.tracks[slot as usize].entity == *entity {
            return slot;
        }
        self.fill_row(entity);
        let track = &mut self.tracks[slot as usize];
        let reborn = Identity::of(&track.entity) != Identity::of(entity);
        track.entity.clone_from(entity);
        track.position = entity.state.position();
        if reborn {
            track.born = self.frame;
            self.born.push(slot);
        }
        if reborn || track.current != self.row {
            track.change(self.frame, &self.row);
            self.steady.set(slot, self.frame - track.born >= WINDOW.into());
            self.changed.set(slot, true);
        }
        slot
    }

    fn add(&mut self, entity: &Entity<S>) -> u32 {
        self.fill_row(entity);
        let frame = self.frame;
        let mut track = Track {
            entity: entity.clone(),
            position: entity.state.position(),
            born: frame,
            changed: frame,
            first: frame,
            current: Vec::new(),
            ring: Vec::new(),
        };
        // A rewind may still look at an emptied slot, so it waits, unless slots have run out.
        let crowded = self.tracks.len() == Segments::MAX_SLOTS;
        let aged =
            |slot: &mut u32| crowded || frame - self.tracks[*slot as usize].changed > WINDOW.into();
        let slot = match self.free.pop_front_if(aged) {
            Some(slot) => {
                let old = &mut self.tracks[slot as usize];
                (track.current, track.ring) =
                    (std::mem::take(&mut old.current), std::mem::take(&mut old.ring));
                *old = track;
                slot
            }
            None => {
                self.tracks.push(track);
                self.tracks.len() as u32 - 1
            }
        };
        self.tracks[slot as usize].current.clone_from(&self.row);
        self.alive.set(slot, true);
        self.changed.set(slot, true);
        self.born.push(slot);
        slot
    }

    fn remove(&mut self, slot: u32) {
        self.row.fill(0);
        self.tracks[slot as usize].change(self.frame, &self.row);
        self.alive.set(slot, false);
        self.changed.set(slot, true);
        self.free.push_back(slot);
    }
}
