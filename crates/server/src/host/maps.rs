//! The setups that are in use. Equal ones are built and stored once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use foretick_proto::setup::{PackedSetup, SetupError, SetupHash};
use foretick_shared_sim::Game;

use crate::lock;

/// A setup as clients fetch it, and the game that is built from it.
pub struct Map<G> {
    /// What clients fetch.
    pub setup: PackedSetup,
    pub(super) game: Arc<G>,
}

pub struct Maps<G>(Mutex<BTreeMap<SetupHash, Weak<Map<G>>>>);

impl<G: Game> Maps<G> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn find(&self, hash: SetupHash) -> Option<Arc<Map<G>>> {
        lock(&self.0).get(&hash)?.upgrade()
    }

    /// Building takes a while, so two threads may do it at once. Both then get the first one's.
    pub fn build(&self, setup: PackedSetup) -> Result<Arc<Map<G>>, SetupError> {
        let hash = setup.hash();
        if let Some(map) = self.find(hash) {
            return Ok(map);
        }
        let built = Arc::new(Map { game: Arc::new(setup.build()?), setup });
        let mut maps = lock(&self.0);
        maps.retain(|_, map| map.strong_count() > 0);
        let map = maps.get(&hash).and_then(Weak::upgrade).unwrap_or(built);
        maps.insert(hash, Arc::downgrade(&map));
        Ok(map)
    }
}
