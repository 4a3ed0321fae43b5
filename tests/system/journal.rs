//! What the rules of a test's own server have been called for, as a game's saves would show it.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use foretick::{Game, PlayerId, Presence, World};

static JOURNALS: Mutex<BTreeMap<u64, Vec<Entry>>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Join,
    Rejoin,
    Event(u32),
    Leave,
    Presence(Presence),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub room: String,
    pub name: String,
    pub call: Call,
}

pub struct Journal(pub u64);

impl Journal {
    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    pub fn write<G: Game>(id: Option<u64>, world: &World<G>, player: PlayerId, call: Call) {
        if let Some(id) = id {
            let (room, name) = (world.room().into(), world.name(player).unwrap().into());
            JOURNALS.lock().unwrap().entry(id).or_default().push(Entry { room, name, call });
        }
    }

    pub fn entries(&self) -> Vec<Entry> {
        JOURNALS.lock().unwrap().get(&self.0).cloned().unwrap_or_default()
    }

    pub fn of(&self, name: &str) -> Vec<Call> {
        self.entries().iter().filter(|entry| entry.name == name).map(|entry| entry.call).collect()
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        JOURNALS.lock().unwrap().remove(&self.0);
    }
}
