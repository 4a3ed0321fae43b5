//! The events that one tick sends, and the limits on them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{EntityId, PlayerId};
use crate::record;

/// The largest encoded event, in bytes.
pub const MAX_EVENT_BYTES: usize = 8 << 10;
/// What the smallest event counts as, so that a limit on bytes bounds their number too.
const LEAST_BYTES: usize = 8;
/// The most bytes that one tick sends to any one client, and to all of them together.
const MOST_BYTES: (usize, usize) = (4 << 20, 64 << 20);
/// The most times that the audience changes in one tick. Each change starts a message.
const MOST_RUNS: usize = 1 << 16;

/// Who gets an event or a shared value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "NetworkTarget", alias = "recipients")]
pub enum Audience {
    /// Every player and spectator.
    All,
    /// One of them.
    Player(PlayerId),
    /// Those who can see this entity, or could until it was removed in this tick.
    Seeing(EntityId),
    /// These players or spectators, such as a team.
    Group(Vec<PlayerId>),
}

impl Audience {
    /// The bytes that its list takes.
    pub(super) fn weight(&self) -> usize {
        if let Self::Group(players) = self { size_of_val(&players[..]) } else { 0 }
    }
}

/// An event that was not sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the event was not sent: {0}")]
pub struct SendError(String);

impl SendError {
    /// One with this cause.
    #[doc(hidden)]
    pub fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}

/// Encodes a game's event.
///
/// # Errors
/// If it does not serialise, or is larger than [`MAX_EVENT_BYTES`].
pub fn encode_event(event: &impl Serialize) -> Result<Vec<u8>, SendError> {
    match record::encode(event).map_err(SendError::new)? {
        bytes if bytes.len() <= MAX_EVENT_BYTES => Ok(bytes),
        bytes => Err(SendError(format!(
            "an event of {} bytes is over the limit of {MAX_EVENT_BYTES}",
            bytes.len()
        ))),
    }
}

/// An event that the rules have sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SentEvent {
    /// Who gets it.
    pub to: Audience,
    /// The client whose own event it answers.
    pub cause: Option<PlayerId>,
    /// The encoded event.
    pub bytes: Vec<u8>,
}

impl SentEvent {
    /// The bytes that it counts as.
    pub fn weight(&self) -> usize {
        self.bytes.len().max(LEAST_BYTES)
    }

    /// Whether the two can share a message.
    pub fn goes_with(&self, other: &Self) -> bool {
        (&self.to, self.cause) == (&other.to, other.cause)
    }
}

/// What the latest tick has sent.
#[derive(Default)]
pub struct Outbox {
    /// In order.
    pub events: Vec<SentEvent>,
    /// How many the rules sent without asking whether they fit, and did not, and why the last did not.
    pub dropped: Option<(u64, SendError)>,
    /// The client whose event the rules are handling.
    pub(super) cause: Option<PlayerId>,
    /// Bytes for more than one client, for each single client, for the one with the most, and in all.
    shared: usize,
    private: BTreeMap<PlayerId, usize>,
    most_private: usize,
    total: usize,
    runs: usize,
}

impl Outbox {
    pub(super) fn clear(&mut self) {
        let mut events = std::mem::take(&mut self.events);
        events.clear();
        events.shrink_to(1024);
        *self = Self { events, ..Self::default() };
    }

    pub(super) fn push(&mut self, to: Audience, bytes: Vec<u8>) -> Result<(), SendError> {
        let event = SentEvent { to, cause: self.cause, bytes };
        let (shared, private) = match event.to {
            Audience::Player(player) => {
                (self.shared, self.private.get(&player).unwrap_or(&0) + event.weight())
            }
            _ => (self.shared + event.weight(), self.most_private),
        };
        let runs =
            self.runs + usize::from(self.events.last().is_none_or(|last| !last.goes_with(&event)));
        let total = self.total + event.weight() + event.to.weight();
        if shared + private > MOST_BYTES.0 {
            return Err(SendError::new("one tick can send 4 MiB to each client"));
        } else if total > MOST_BYTES.1 {
            return Err(SendError::new("one tick can send 64 MiB in all"));
        } else if runs > MOST_RUNS {
            return Err(SendError(format!("one tick can change its audience {MOST_RUNS} times")));
        }
        if let Audience::Player(player) = event.to {
            self.private.insert(player, private);
        }
        (self.shared, self.most_private) = (shared, self.most_private.max(private));
        (self.total, self.runs) = (total, runs);
        self.events.push(event);
        Ok(())
    }
}
