//! One client's loading of a map, before it has a seat or after its room has moved.

use std::sync::Arc;
use std::time::Duration;

use foretick_proto::control::ToClient;
use foretick_proto::setup::SetupHash;

use super::maps::Map;

/// The time to build the game, and the slowest download that is waited for, in bytes a second.
const LOADING: (Duration, u64) = (Duration::from_secs(60), 10_000);
/// The setup goes out in pieces of this size.
const CHUNK: usize = 4096;

pub struct MapTransfer<G> {
    map: Arc<Map<G>>,
    deadline: Duration,
    /// Once the client has asked for the setup: the bytes sent.
    sent: Option<usize>,
}

impl<G> MapTransfer<G> {
    pub fn new(map: Arc<Map<G>>, now: Duration) -> Self {
        let deadline =
            now + LOADING.0 + Duration::from_secs(map.setup.bytes().len() as u64 / LOADING.1);
        Self { map, deadline, sent: None }
    }

    pub fn hash(&self) -> SetupHash {
        self.map.setup.hash()
    }

    pub fn size(&self) -> u32 {
        self.map.setup.bytes().len() as u32
    }

    /// Starts to send the setup. Returns false if it has been asked for before.
    pub fn start(&mut self) -> bool {
        let is_first = self.sent.is_none();
        self.sent.get_or_insert(0);
        is_first
    }

    pub fn is_sending(&self) -> bool {
        self.sent.is_some_and(|sent| sent < self.map.setup.bytes().len())
    }

    pub fn next_chunk(&mut self) -> Option<ToClient> {
        let sent = self.sent.as_mut()?;
        let chunk = self.map.setup.bytes()[*sent..].chunks(CHUNK).next()?;
        *sent += chunk.len();
        Some(ToClient::Chunk(chunk.to_vec()))
    }

    /// Fails once the client's time is up.
    pub fn check(&self, now: Duration) -> Result<(), &'static str> {
        if now > self.deadline { Err("the client took too long to load the level") } else { Ok(()) }
    }
}
