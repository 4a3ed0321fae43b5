//! Why a connection ends.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::plain;

/// Why a connection was refused or has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Reason {
    /// The other end has another game, another version or another protocol.
    Mismatch,
    /// Something that it sent did not decode, or broke the protocol.
    Malformed,
    /// The room or the server is full.
    Full,
    /// The client sent too much, or stopped reading.
    Overflow,
    /// The game's rules ended the match.
    MatchOver,
    /// The server is stopping.
    Shutdown,
    /// The game's code panicked in this room.
    RoomFailed,
    /// The server could not be reached, or fell silent.
    Unreachable,
    /// The server's certificate was not accepted.
    Certificate,
    /// The server's level or settings could not be used.
    Setup,
    /// This end chose to leave.
    Left,
    /// The join token is missing, has expired or is not good for this room.
    Token,
    /// The same player has taken the seat from another connection.
    Replaced,
    /// The client came back after its seat had been given up.
    SeatLost,
    /// The game's rules removed the client. The text is theirs.
    Kicked,
    /// The server's program did not let the client in. The text is its own.
    Refused,
}

impl Reason {
    /// Adds the words for a person.
    #[doc(hidden)]
    pub fn because(self, text: impl Into<String>) -> Farewell {
        Farewell { reason: self, text: text.into() }
    }
}

/// The end of a connection: a [`Reason`] for code, and one line for a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(alias = "DisconnectReason", alias = "disconnect")]
pub struct Farewell {
    reason: Reason,
    text: String,
}

impl Farewell {
    /// Why it ended.
    pub fn reason(&self) -> Reason {
        self.reason
    }
}

impl fmt::Display for Farewell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&plain(&self.text, 400))
    }
}

impl std::error::Error for Farewell {}
