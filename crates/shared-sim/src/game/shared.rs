//! Shared values: state that the rules set and clients hold, of any serde type.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Audience, EntityId, PlayerId};
use crate::record::{self, SMALL};

/// The largest encoded shared value or posted message, in bytes.
pub const MAX_VALUE_BYTES: usize = 64 << 10;
/// The most bytes of shared values in one room. Each counts its name and 64 bytes more.
pub const MAX_SHARED_BYTES: usize = 16 << 20;
const OVERHEAD: usize = 64;
/// The memory that decoding one value may claim.
const DECODED: usize = 8 * SMALL;

/// What a shared value belongs to. It is removed with its owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Owner {
    /// The room.
    Room,
    /// A player or a spectator.
    Player(PlayerId),
    /// An entity.
    Entity(EntityId),
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Room => f.write_str("the room"),
            Self::Player(player) => player.fmt(f),
            Self::Entity(id) => id.fmt(f),
        }
    }
}

impl From<PlayerId> for Owner {
    fn from(player: PlayerId) -> Self {
        Self::Player(player)
    }
}

impl From<EntityId> for Owner {
    fn from(id: EntityId) -> Self {
        Self::Entity(id)
    }
}

/// The name by which values of a type go on the wire and in replays: the type's own, without modules.
pub fn name_of<T: ?Sized>() -> String {
    let (mut name, mut word) = (String::new(), 0);
    for character in std::any::type_name::<T>().chars() {
        if character == ':' {
            name.truncate(word);
            continue;
        }
        name.push(character);
        if !character.is_alphanumeric() && character != '_' {
            word = name.len();
        }
    }
    name
}

/// Decodes a value that [`record::encode_named`] has made.
pub fn decode_value<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    record::decode_named::<T, DECODED>(bytes).ok()
}

/// Names one shared value: an owner has at most one of each type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SharedKey {
    /// What it belongs to.
    pub owner: Owner,
    name: Arc<str>,
}

impl SharedKey {
    #[doc(hidden)]
    pub fn new(owner: Owner, name: &str) -> Self {
        Self { owner, name: name.into() }
    }

    /// Whether it is the key of a `T`.
    pub fn is<T>(&self) -> bool {
        *self.name == name_of::<T>()
    }

    /// The name of its type, without modules.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What a value of this many bytes counts as, under this key.
    #[doc(hidden)]
    pub fn weight(&self, bytes: usize) -> usize {
        self.name.len() + bytes + OVERHEAD
    }
}

/// An encoded shared value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SharedEntry {
    /// Who gets it. A client is not told, and has `All` here.
    pub to: Audience,
    /// MessagePack, with the names of its fields.
    pub bytes: Vec<u8>,
}

impl SharedEntry {
    fn weight(&self, key: &SharedKey) -> usize {
        key.weight(self.bytes.len() + self.to.weight())
    }
}

/// The shared values that a room, a client or a replay has now.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[doc(alias = "NetworkVariable", alias = "SyncVar", alias = "CustomProperties")]
pub struct SharedValues {
    entries: BTreeMap<SharedKey, SharedEntry>,
    weight: usize,
}

impl SharedValues {
    /// The `T` of an owner. Each call decodes it, so keep a large one until it has changed.
    pub fn get<T: DeserializeOwned>(&self, owner: impl Into<Owner>) -> Option<T> {
        decode_value(&self.entry(&SharedKey::new(owner.into(), &name_of::<T>()))?.bytes)
    }

    /// Every `T`, in the order of their owners.
    pub fn all<T: DeserializeOwned>(&self) -> impl Iterator<Item = (Owner, T)> {
        let name = name_of::<T>();
        let named = self.entries().filter(move |(key, _)| *key.name == name);
        named.filter_map(|(key, entry)| Some((key.owner, decode_value(&entry.bytes)?)))
    }

    #[doc(hidden)]
    pub fn entry(&self, key: &SharedKey) -> Option<&SharedEntry> {
        self.entries.get(key)
    }

    #[doc(hidden)]
    pub fn entries(&self) -> impl Iterator<Item = (&SharedKey, &SharedEntry)> {
        self.entries.iter()
    }

    pub(super) fn keys_of(&self, owner: Owner) -> Vec<SharedKey> {
        // Most entities have no value, and a key takes an allocation.
        if self.entries.last_key_value().is_none_or(|(last, _)| last.owner < owner) {
            return Vec::new();
        }
        let keys = self.entries.range(SharedKey::new(owner, "")..).map(|(key, _)| key);
        keys.take_while(|key| key.owner == owner).cloned().collect()
    }

    /// What all its values count as, in bytes.
    #[doc(hidden)]
    pub fn weight(&self) -> usize {
        self.weight
    }

    /// What they would count as with this one set.
    pub(super) fn weight_with(&self, key: &SharedKey, entry: &SharedEntry) -> usize {
        self.weight + entry.weight(key) - self.entry(key).map_or(0, |old| old.weight(key))
    }

    /// Sets or removes a value, and returns the one before.
    #[doc(hidden)]
    pub fn set(&mut self, key: &SharedKey, entry: Option<SharedEntry>) -> Option<SharedEntry> {
        self.weight += entry.as_ref().map_or(0, |entry| entry.weight(key));
        let old = match entry {
            Some(entry) => self.entries.insert(key.clone(), entry),
            None => self.entries.remove(key),
        };
        self.weight -= old.as_ref().map_or(0, |old| old.weight(key));
        old
    }
}

#[test]
fn a_name_is_the_types_own_without_its_modules() {
    assert_eq!(name_of::<Owner>(), "Owner");
    assert_eq!(name_of::<Vec<(String, [PlayerId; 2])>>(), "Vec<(String, [PlayerId; 2])>");
}
