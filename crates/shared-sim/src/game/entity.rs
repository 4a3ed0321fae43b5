//! Entities and the ids of entities and players.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::replicate::carried_as;

/// A player or a spectator in one room. The number is never given to anyone else.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct PlayerId(pub u32);

impl PlayerId {
    /// Stands for no player, since they are numbered from 1.
    pub(super) const NOBODY: Self = Self(0);
    /// Numbers what the common set's step spawns, and is given to no player. It is the highest that keeps an
    /// [`EntityId`] exact in a language whose numbers are doubles.
    #[doc(hidden)]
    pub const EVERYONE: Self = Self((1 << 21) - 1);
}

impl fmt::Display for PlayerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "player {}", self.0)
    }
}

/// Names an entity, on the server and on every client alike.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct EntityId(pub u64);

impl EntityId {
    /// Each player's step numbers its own spawns, so a client knows an id before the server tells
    /// it. Players are numbered from 1, which leaves 0 for the server.
    pub(super) fn new(maker: Option<PlayerId>, count: u32) -> Self {
        Self(u64::from(maker.map_or(0, |player| player.0)) << 32 | u64::from(count))
    }

    /// The player whose step spawned it, or `None` if the server or the common set did.
    pub fn spawned_by(self) -> Option<PlayerId> {
        Some(PlayerId((self.0 >> 32) as u32))
            .filter(|player| ![PlayerId::NOBODY, PlayerId::EVERYONE].contains(player))
    }
}

impl fmt::Display for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.spawned_by() {
            Some(player) => write!(f, "entity {} of {player}", self.0 as u32),
            None if self.0 >> 32 != 0 => write!(f, "entity {} of the common set", self.0 as u32),
            None => write!(f, "entity {}", self.0),
        }
    }
}

carried_as! {
    PlayerId => u32, u32::declared(), |id: PlayerId| id.0, PlayerId;
    EntityId => u64, u64::declared(), |id: EntityId| id.0, EntityId;
}

/// One thing in the world.
#[derive(Clone, Debug, PartialEq)]
pub struct Entity<S> {
    pub(super) id: EntityId,
    pub(super) player: Option<PlayerId>,
    pub(super) life: u8,
    /// Its replicated fields.
    pub state: S,
}

impl<S> Entity<S> {
    #[doc(hidden)]
    pub fn new(id: EntityId, player: Option<PlayerId>, life: u8, state: S) -> Self {
        Self { id, player, life, state }
    }

    /// Its id.
    pub fn id(&self) -> EntityId {
        self.id
    }

    /// The player whose input drives it.
    pub fn player(&self) -> Option<PlayerId> {
        self.player
    }

    /// Marks this tick's change as a jump: nothing is drawn, or shot, between the old place and
    /// the new.
    pub fn mark_teleported(&mut self) {
        self.life = self.life.wrapping_add(1);
    }

    /// Counts teleports, and wraps. When it changes, reset trails, springs and cameras.
    pub fn teleports(&self) -> u8 {
        self.life
    }
}

/// Where an entity is, or would go, in a list ordered by id.
pub(super) fn search<S>(entities: &[Entity<S>], id: EntityId) -> Result<usize, usize> {
    entities.binary_search_by_key(&id, |entity| entity.id)
}
