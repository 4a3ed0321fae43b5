//! The handshake and the other messages on the reliable stream.
//!
//! Each message is a 32-bit little-endian length and then that many bytes. The start of
//! [`Hello`] and the whole of [`ToClient::Closed`] are the same in every version, so that any two
//! versions can at least say that they differ.

mod build;
mod farewell;
mod hello;
pub mod keep_alive;

use std::num::NonZeroU32;
use std::time::Duration;

pub use foretick_shared_sim::game::{MAX_EVENT_BYTES, encode_event};
use foretick_shared_sim::{PlayerId, SharedKey, Tick};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::build::Build;
pub use self::farewell::{Farewell, Reason};
pub use self::hello::{Hello, Resume, Ticket, Token};
use crate::record::{self, RecordError, SMALL};
use crate::setup::SetupHash;

/// The version of the wire format.
pub const PROTOCOL: u16 = 2;
/// The bytes of the length in front of each message.
pub const PREFIX: usize = 4;
/// The largest message to a server, in bytes.
pub const MAX_TO_SERVER: usize = MAX_EVENT_BYTES + 64;
/// The largest message to a client, in bytes.
pub const MAX_TO_CLIENT: usize = 256 << 10;
/// The longest name of a player or a room, in characters.
pub const MAX_NAME: usize = 64;
/// The longest token, in bytes.
pub const MAX_TOKEN: usize = 4096;
/// The longest that a seat is kept for a silent client. A snapshot has 16 bits of its tick, which
/// at the highest tick rate span a little more than this each way.
pub const MAX_GRACE: Duration = Duration::from_secs(120);

/// How often a room ticks and sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pace {
    /// Ticks a second.
    pub tick_rate: NonZeroU32,
    /// Ticks from one snapshot to the next.
    pub interval: NonZeroU32,
}

impl Pace {
    /// The most ticks a second.
    pub const MAX_TICK_RATE: u32 = 240;
    /// The most ticks between snapshots, which leaves several within the window of baselines.
    pub const MAX_INTERVAL: u32 = 24;

    /// Whether it is within those limits.
    pub fn is_valid(self) -> bool {
        self.tick_rate.get() <= Self::MAX_TICK_RATE && self.interval.get() <= Self::MAX_INTERVAL
    }

    /// The length of a tick, in seconds.
    #[inline]
    pub fn dt(self) -> f64 {
        1.0 / f64::from(self.tick_rate.get())
    }

    /// The whole ticks that cover this many milliseconds.
    #[inline]
    pub fn ticks(self, ms: u32) -> i32 {
        (ms * self.tick_rate.get()).div_ceil(1000) as i32
    }
}

/// A client's place in a room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Welcome {
    /// Its id.
    pub player: PlayerId,
    /// The room's latest tick.
    pub tick: Tick,
    /// The room's rates.
    pub pace: Pace,
    /// Whether it only watches.
    pub spectator: bool,
    /// The setup that it plays on. It is not sent: the client notes it from the offer.
    #[serde(skip)]
    pub setup: SetupHash,
}

/// A setup that a seated client is to load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewMap {
    /// It rises with each change.
    pub number: u32,
    /// The first tick that may be on it.
    pub tick: Tick,
    /// Its hash.
    pub hash: SetupHash,
    /// Its compressed size in bytes.
    pub size: u32,
}

/// A message from a client, after its [`Hello`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToServer {
    /// It lacks the offered setup.
    Fetch,
    /// It has built the game and wants its seat.
    Ready,
    /// An encoded [`Game::Event`](foretick_shared_sim::Game::Event).
    Event(Vec<u8>),
    /// A receipt: how many of the room's messages it has used.
    Heard(u64),
    /// It gives up its seat. This is counted and ordered like an event.
    Leave,
    /// It lacks the map of this number. This is counted too.
    FetchMap(u32),
    /// It plays on the map of this number. This is counted too.
    Loaded(u32),
}

/// A message from the server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToClient {
    /// The last message.
    Closed(Farewell),
    /// The answer to a good [`Hello`]: the setup that the client needs.
    Offer {
        /// Its hash.
        hash: SetupHash,
        /// Its compressed size in bytes.
        size: u32,
    },
    /// The next piece of the setup.
    Chunk(Vec<u8>),
    /// The client has its seat.
    Welcome(Welcome),
    /// A tick, and some of the encoded [`Game::Event`](foretick_shared_sim::Game::Event)s that it sent.
    Events(Tick, Vec<Vec<u8>>),
    /// A packed [`Codebook`](crate::snapshot::Codebook), and its edition.
    Codebook(u8, Vec<u8>),
    /// Before the welcome: how to get the seat back, and for how many milliseconds it is kept.
    Ticket(Ticket, u32),
    /// A receipt: how many of the client's events the room has used.
    Heard(u64),
    /// The client has its seat back, and the room has received this many of its events.
    Resumed(u64),
    /// Shared values as they were at the end of a tick. `None` removes one.
    Shared(Tick, Vec<(SharedKey, Option<Vec<u8>>)>),
    /// The room has moved to another setup. Any chunks that follow are of that one.
    Map(NewMap),
    /// Before the offer: the server's program has yet to decide on the client or its room.
    Wait,
}

/// A message with its length in front.
pub fn frame(message: &impl Serialize) -> Vec<u8> {
    let body = record::encode(message).expect("a control message is plain data");
    [&(body.len() as u32).to_le_bytes(), body.as_slice()].concat()
}

/// Decodes a message's body.
///
/// # Errors
/// If it is not exactly one `T`.
pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, RecordError> {
    record::decode::<T, SMALL>(body)
}
