//! Keeps each client's shared values up to date.
//!
//! For each client it queues keys and not values, and reads a value only when the link has room for
//! it. So a newer value replaces one that is still waiting, and none builds a backlog.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use foretick_proto::control::ToClient;
use foretick_proto::reliable::{Account, Message};
use foretick_shared_sim::game::Simulation;
use foretick_shared_sim::{Audience, EntityId, Game, PlayerId, Replicate, SharedKey};

use super::history::History;
use super::slots::{Slots, in_word};

/// A message of values ends once it has this many bytes.
const MESSAGE_BYTES: usize = 16 << 10;
/// The seconds of a client's stream that its values may take up, and the least and most bytes of that.
const IN_FLIGHT: (f64, usize, usize) = (0.5, 4 << 10, 128 << 10);

/// The values that go to whoever sees an entity.
#[derive(Default)]
pub struct Visibility {
    keys: BTreeMap<EntityId, BTreeSet<SharedKey>>,
    /// The slots of those entities. One whose entity is gone may stay.
    slots: Slots,
}

impl Visibility {
    /// Takes in the latest tick's changes.
    pub fn update<G: Game>(&mut self, simulation: &Simulation<G>, history: &History<G::State>) {
        for (key, before) in &simulation.output.changed {
            if let Some(Audience::Seeing(id)) = before
                && let Some(keys) = self.keys.get_mut(id)
                && keys.remove(key)
                && keys.is_empty()
            {
                self.keys.remove(id);
                history.slot_of(*id).into_iter().for_each(|slot| self.slots.set(slot, false));
            }
            if let Some(Audience::Seeing(id)) =
                simulation.world().shared().entry(key).map(|entry| &entry.to)
            {
                self.keys.entry(*id).or_default().insert(key.clone());
                history.slot_of(*id).into_iter().for_each(|slot| self.slots.set(slot, true));
            }
        }
    }
}

/// What one client has yet to be told.
#[derive(Default)]
pub struct Subscription {
    /// Whether the values from before it came have been queued.
    has_started: bool,
    /// The oldest first, so that a value that changes often keeps no other waiting.
    queue: VecDeque<SharedKey>,
    queued: BTreeSet<SharedKey>,
    /// Those of the slots in [`Visibility`] that it sees.
    seen: Slots,
    in_flight: Account,
}

impl Subscription {
    pub fn is_waiting(&self) -> bool {
        !self.queue.is_empty()
    }

    fn enqueue(&mut self, key: &SharedKey) {
        if self.queued.insert(key.clone()) {
            self.queue.push_back(key.clone());
        }
    }

    fn is_in<S: Replicate>(
        &self,
        audience: &Audience,
        player: PlayerId,
        history: &History<S>,
    ) -> bool {
        match audience {
            Audience::Player(one) => *one == player,
            Audience::Group(players) => players.contains(&player),
            Audience::Seeing(id) => history.slot_of(*id).is_some_and(|slot| self.seen.has(slot)),
            _ => true,
        }
    }

    /// Queues what the latest tick has changed for `player`. `sees` says which of a word's slots it sees.
    pub fn update<G: Game>(
        &mut self,
        player: PlayerId,
        (simulation, history, visibility): (&Simulation<G>, &History<G::State>, &Visibility),
        sees: impl Fn(usize, u64) -> u64,
    ) {
        let (values, has_started) =
            (simulation.world().shared(), std::mem::replace(&mut self.has_started, true));
        if has_started {
            for (key, before) in &simulation.output.changed {
                let now = values.entry(key).map(|entry| &entry.to);
                if before.iter().chain(now).any(|audience| self.is_in(audience, player, history)) {
                    self.enqueue(key);
                }
            }
        } else {
            for (key, entry) in values.entries() {
                if self.is_in(&entry.to, player, history) {
                    self.enqueue(key);
                }
            }
        }
        for (index, &word) in visibility.slots.words().iter().enumerate() {
            let seen = if word == 0 { 0 } else { sees(index, word) };
            let flipped = seen ^ std::mem::replace(self.seen.word_mut(index), seen);
            for slot in in_word(index, flipped) {
                let keys = visibility.keys.get(&history.tracks[slot as usize].entity.id());
                keys.into_iter().flatten().for_each(|key| self.enqueue(key));
            }
        }
    }

    /// The next message, if anything waits and a stream of `rate` bytes a second has room.
    pub fn next_message<G: Game>(
        &mut self,
        player: PlayerId,
        (simulation, history): (&Simulation<G>, &History<G::State>),
        rate: f64,
    ) -> Option<Message> {
        let most = ((rate * IN_FLIGHT.0) as usize).clamp(IN_FLIGHT.1, IN_FLIGHT.2);
        let room = most.checked_sub(self.in_flight.bytes()).filter(|_| self.is_waiting())?;
        let (world, mut changes, mut bytes) = (simulation.world(), Vec::new(), 0);
        while bytes <= room.min(MESSAGE_BYTES)
            && let Some(key) = self.queue.pop_front()
        {
            self.queued.remove(&key);
            let entry =
                world.shared().entry(&key).filter(|entry| self.is_in(&entry.to, player, history));
            bytes += key.weight(entry.map_or(0, |entry| entry.bytes.len()));
            changes.push((key, entry.map(|entry| entry.bytes.clone())));
        }
        // A newcomer's queue has held every key.
        self.queue.shrink_to(2 * self.queue.len() + 16);
        Some(Message::charged(
            &ToClient::Shared(world.tick(), changes),
            vec![self.in_flight.clone()],
        ))
    }
}
