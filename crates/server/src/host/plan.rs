//! What a room is to play, from when its first client asks until it has closed.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use foretick_proto::control::{Farewell, Reason};

use super::backend::Call;
use super::maps::Map;
use crate::{RoomSettings, lock};

/// What a room opens with.
type Start<G> = (Arc<Map<G>>, RoomSettings);

/// The clients that are loading for a room, and then the room itself, share one.
pub struct Plan<G> {
    first: Call<Start<G>>,
    /// The map that the room has moved to, while it is open.
    moved_to: Mutex<Option<Arc<Map<G>>>>,
}

impl<G> Plan<G> {
    pub fn new(first: Call<Start<G>>) -> Self {
        Self { first, moved_to: Mutex::default() }
    }

    /// The map that the room starts on and its settings, once they are decided.
    pub fn start(&self, now: Duration) -> Result<Option<&Start<G>>, Farewell> {
        let refused =
            |error| Reason::Refused.because(format!("the room cannot be opened: {error}"));
        self.first.poll(now).map(|result| result.as_ref().map_err(refused)).transpose()
    }

    /// The map that a newcomer needs, once that is decided.
    pub fn map(&self, now: Duration) -> Result<Option<Arc<Map<G>>>, Farewell> {
        Ok(self
            .start(now)?
            .map(|(first, _)| lock(&self.moved_to).as_ref().unwrap_or(first).clone()))
    }

    pub fn set_map(&self, map: Option<Arc<Map<G>>>) {
        *lock(&self.moved_to) = map;
    }
}
