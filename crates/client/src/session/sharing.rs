//! The shared values that a client holds, and the changes that wait for their tick to be drawn.

use std::collections::{BTreeSet, VecDeque};

use foretick_proto::control::{Farewell, Reason};
use foretick_shared_sim::game::{MAX_SHARED_BYTES, MAX_VALUE_BYTES, SharedEntry};
use foretick_shared_sim::{Audience, SharedKey, SharedValues};

/// With this many bytes of changes waiting, or this many keys not polled, it takes no more.
const MOST_WAITING: (usize, usize) = (4 << 20, 1 << 19);
/// A client can hold more than its room, since the removal of one value may come after the next.
const MOST_HELD: usize = 3 * MAX_SHARED_BYTES;

#[derive(Default)]
pub struct Sharing {
    pub values: SharedValues,
    waiting: VecDeque<(i64, SharedKey, Option<Vec<u8>>)>,
    waiting_bytes: usize,
    /// The keys that have changed since they were last polled.
    pub changed: BTreeSet<SharedKey>,
}

fn weight(key: &SharedKey, bytes: &Option<Vec<u8>>) -> usize {
    key.weight(bytes.as_ref().map_or(0, Vec::len))
}

impl Sharing {
    pub fn has_room(&self) -> bool {
        self.waiting_bytes < MOST_WAITING.0 && self.changed.len() < MOST_WAITING.1
    }

    pub fn receive(
        &mut self,
        tick: i64,
        changes: Vec<(SharedKey, Option<Vec<u8>>)>,
    ) -> Result<(), Farewell> {
        for (key, bytes) in changes {
            if weight(&key, &bytes) > 2 * MAX_VALUE_BYTES || self.values.weight() > MOST_HELD {
                return Err(
                    Reason::Malformed.because("the server sent shared values over the limit")
                );
            }
            self.waiting_bytes += weight(&key, &bytes);
            self.waiting.push_back((tick, key, bytes));
        }
        Ok(())
    }

    /// Applies the changes up to tick `shown`.
    pub fn advance(&mut self, shown: i64) {
        while let Some((_, key, bytes)) = self.waiting.pop_front_if(|(tick, ..)| *tick <= shown) {
            self.waiting_bytes -= weight(&key, &bytes);
            let entry = bytes.map(|bytes| SharedEntry { to: Audience::All, bytes });
            if self.values.entry(&key) != entry.as_ref() {
                self.values.set(&key, entry);
                self.changed.insert(key);
            }
        }
    }
}
