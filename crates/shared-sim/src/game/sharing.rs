//! How the rules set shared values.

use std::collections::BTreeMap;

use serde::Serialize;

use super::shared::{MAX_SHARED_BYTES, MAX_VALUE_BYTES, name_of};
use super::{Audience, Game, Owner, SharedEntry, SharedKey, SharedValues, World, WorldError};
use crate::record;

/// The longest name of a shared value's type, in bytes.
const MOST_NAME: usize = 256;

#[derive(Default)]
pub struct Sharing {
    pub values: SharedValues,
    /// The keys that have changed in this tick, each with its audience before the tick.
    pub changed: BTreeMap<SharedKey, Option<Audience>>,
    /// The full path of the type behind each name.
    types: BTreeMap<String, &'static str>,
}

impl Sharing {
    fn set(&mut self, key: SharedKey, entry: Option<SharedEntry>) {
        if self.values.entry(&key) != entry.as_ref() {
            let before = self.values.set(&key, entry).map(|old| old.to);
            self.changed.entry(key).or_insert(before);
        }
    }

    pub fn remove_all(&mut self, owner: Owner) {
        self.values.keys_of(owner).into_iter().for_each(|key| self.set(key, None));
    }
}

impl<G: Game> World<G> {
    /// Sets the owner's value of this type. Every client in the audience holds the latest, including
    /// those that come later. Setting the same again sends nothing.
    ///
    /// The type's name is its key, in replays and in browsers too, so give each value a type of its own.
    ///
    /// # Errors
    /// If the owner does not exist, the value is over 64 KiB, or the room's are over 16 MiB in all.
    pub fn share<T: Serialize>(
        &mut self,
        owner: impl Into<Owner>,
        to: Audience,
        value: &T,
    ) -> Result<(), WorldError> {
        let (owner, name, path) = (owner.into(), name_of::<T>(), std::any::type_name::<T>());
        let exists = match owner {
            Owner::Room => true,
            Owner::Player(player) => self.seats.contains_key(&player),
            Owner::Entity(id) => self.get(id).is_some(),
        };
        let (key, known) =
            (SharedKey::new(owner, &name), *self.sharing.types.entry(name).or_insert(path));
        let cause = match record::encode_named(value).map(|bytes| SharedEntry { to, bytes }) {
            _ if !exists => format!("its owner, {owner}, does not exist"),
            _ if known != path => format!("{known} has the same name"),
            _ if key.name().len() > MOST_NAME => format!("its name is over {MOST_NAME} bytes long"),
            Err(error) => error.0,
            Ok(entry) if entry.bytes.len() > MAX_VALUE_BYTES => {
                format!("it has {} bytes, over the limit of {MAX_VALUE_BYTES}", entry.bytes.len())
            }
            Ok(entry) if self.sharing.values.weight_with(&key, &entry) > MAX_SHARED_BYTES => {
                "a room's shared values may take 16 MiB in all".into()
            }
            Ok(entry) => {
                self.sharing.set(key, Some(entry));
                return Ok(());
            }
        };
        Err(self.refuse(format!("{path} was not shared: {cause}")))
    }

    /// Removes the owner's value of this type, if it has one.
    pub fn unshare<T>(&mut self, owner: impl Into<Owner>) {
        self.sharing.set(SharedKey::new(owner.into(), &name_of::<T>()), None);
    }

    /// Every shared value, whatever its audience.
    pub fn shared(&self) -> &SharedValues {
        &self.sharing.values
    }
}
