//! What a join token says of its bearer.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::shared::decode_value;
use crate::record;

/// A join token's own claims, such as a team or a level.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claims(BTreeMap<String, Vec<u8>>);

impl Claims {
    /// The claim of this name, if there is one and it is a `T`.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        decode_value(self.0.get(name)?)
    }

    /// Sets a claim. One that does not serialise makes signing fail.
    pub fn set(&mut self, name: impl Into<String>, value: &(impl Serialize + ?Sized)) {
        self.0.insert(name.into(), record::encode_named(value).unwrap_or_default());
    }

    /// Their names, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}
