//! The handshake and the other messages on the reliable stream.
//!
//! Each message is a 32-bit little-endian length and then that many bytes. The start of
//! [`Hello`] and the whole of [`ToClient::Closed`] are the same in every version, so that any two
//! versions can at least say that they differ.

use std::fmt;
use std::num::NonZeroU32;
use std::time::Duration;

use foretick_shared_sim::replicate::Schema;
use foretick_shared_sim::{Game, PlayerId, Tick};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::record::{self, RecordError, SMALL};
use crate::setup::SetupHash;
use crate::text::plain;

/// The version of the wire format.
pub const PROTOCOL: u16 = 1;
const MAGIC: &[u8; 8] = b"foretick";
/// The largest encoded event, in bytes.
pub const MAX_EVENT_BYTES: usize = 8 << 10;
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

/// What must be equal at both ends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    /// [`Game::NAME`].
    pub game: String,
    /// [`Game::VERSION`].
    pub version: u32,
    /// [`SIMULATION_VERSION`](foretick_shared_sim::SIMULATION_VERSION).
    pub simulation: u32,
    /// A checksum of the declared fields.
    pub fields: u32,
    /// Whether the `determinism` feature is on.
    pub determinism: bool,
}

impl Build {
    /// That of this program.
    pub fn of<G: Game>() -> Self {
        let schemas = record::encode(&(Schema::of::<G::Input>(), Schema::of::<G::State>()));
        Self {
            game: G::NAME.to_owned(),
            version: G::VERSION,
            simulation: foretick_shared_sim::SIMULATION_VERSION,
            fields: crc32fast::hash(&schemas.expect("a schema is plain data")),
            determinism: foretick_shared_sim::DETERMINISM,
        }
    }

    /// How `other` differs, in words that call the two `ours` and `theirs`.
    pub fn difference(&self, other: &Build, ours: &str, theirs: &str) -> Option<String> {
        let (game, on) = (&self.game, |on| if on { "on" } else { "off" });
        Some(if *game != other.game {
            format!(
                "another game: {ours} has {game:?} and {theirs} has {:?}",
                plain(&other.game, MAX_NAME)
            )
        } else if self.version != other.version {
            format!(
                "another version of {game:?}: {ours} has {} and {theirs} has {}",
                self.version, other.version
            )
        } else if self.simulation != other.simulation {
            format!(
                "another version of Foretick's simulation: {ours} has {} and {theirs} has {}",
                self.simulation, other.simulation
            )
        } else if self.fields != other.fields {
            format!(
                "another version of {game:?}: {ours} and {theirs} declare different replicated fields"
            )
        } else if self.determinism != other.determinism {
            format!(
                "the `determinism` feature is {} in {ours} and {} in {theirs}",
                on(self.determinism),
                on(other.determinism)
            )
        } else {
            return None;
        })
    }
}

/// A join token: a JWT from the game's backend. It is a secret, so `Debug` does not show it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token(String);

impl Token {
    /// Its text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Token {
    fn from(text: &str) -> Self {
        Self(text.trim().to_owned())
    }
}

impl From<String> for Token {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}

/// The random secret with which a client gets its seat back.
#[derive(Clone, Copy, Eq, Serialize, Deserialize)]
pub struct Ticket(pub [u8; 16]);

impl PartialEq for Ticket {
    /// As one number, so that the time taken does not tell how much of a guess was right.
    fn eq(&self, other: &Self) -> bool {
        u128::from_le_bytes(self.0) ^ u128::from_le_bytes(other.0) == 0
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Ticket(..)")
    }
}

/// A client's claim to the seat that it had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resume {
    /// What the server gave it with the seat.
    pub ticket: Ticket,
    /// It rises with each try, so that one that was delayed cannot undo a later one.
    pub attempt: u32,
    /// How many of the room's messages it has.
    pub heard: u64,
}

/// A client's first message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    /// What it was built from.
    pub build: Build,
    /// The room that it wants.
    pub room: String,
    /// The player's name.
    pub name: String,
    /// Whether it only wants to watch.
    pub spectator: bool,
    /// Its right to join.
    pub token: Option<Token>,
    /// Its right to come back.
    pub resume: Option<Resume>,
}

impl Hello {
    /// That of a new client of this program. A token or a room's name that is too long is cut to
    /// just over the limit, so that the server can say what is wrong with it.
    pub fn of<G: Game>(room: &str, name: &str, spectator: bool, token: Option<&Token>) -> Self {
        Self {
            build: Build::of::<G>(),
            room: room.chars().take(MAX_NAME + 1).collect(),
            name: plain(name, MAX_NAME),
            spectator,
            token: token.map(|Token(text)| text[..text.ceil_char_boundary(MAX_TOKEN + 1)].into()),
            resume: None,
        }
    }

    /// The message, with its length.
    pub fn frame(&self) -> Vec<u8> {
        frame(&(MAGIC, PROTOCOL.to_le_bytes(), self))
    }

    /// Reads a hello and checks that it suits a server of this `build`.
    ///
    /// # Errors
    /// The refusal to send back.
    pub fn accept(body: &[u8], build: &Build) -> Result<Self, Farewell> {
        let Some((version, rest)) = body.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk)
        else {
            return Err(Reason::Malformed.because("the client does not speak Foretick's protocol"));
        };
        let version = u16::from_le_bytes(*version);
        if version != PROTOCOL {
            let text = format!(
                "another protocol version: the server has {PROTOCOL} and the client has {version}"
            );
            return Err(Reason::Mismatch.because(text));
        }
        let hello: Hello = parse(rest)
            .map_err(|error| Reason::Malformed.because(format!("a malformed hello: {error}")))?;
        if let Some(difference) = build.difference(&hello.build, "the server", "the client") {
            return Err(Reason::Mismatch.because(difference));
        }
        if hello.room.is_empty() || plain(&hello.room, MAX_NAME) != hello.room {
            return Err(Reason::Malformed
                .because(format!("a room's name must be 1 to {MAX_NAME} printable characters")));
        }
        if hello.token.as_ref().is_some_and(|token| token.0.len() > MAX_TOKEN) {
            return Err(Reason::Token.because(format!("the token is over {MAX_TOKEN} bytes long")));
        }
        Ok(Hello { name: plain(&hello.name, MAX_NAME), ..hello })
    }
}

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
}

/// A message from a client, after its [`Hello`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToServer {
    /// It lacks the offered setup.
    Fetch,
    /// It has built the game and wants its seat.
    Ready,
    /// An encoded [`Game::Event`].
    Event(Vec<u8>),
    /// A receipt: how many of the room's messages it has.
    Heard(u64),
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
    /// An encoded [`Game::Event`], and the tick that sent it.
    Event(Tick, Vec<u8>),
    /// A packed [`Codebook`](crate::snapshot::Codebook), and its edition.
    Codebook(u8, Vec<u8>),
    /// Before the welcome: how to get the seat back, and for how many milliseconds it is kept.
    Ticket(Ticket, u32),
    /// A receipt: how many of the client's events the room has.
    Heard(u64),
    /// The client has its seat back, and the room has this many of its events.
    Resumed(u64),
}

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

/// Encodes a game's event.
///
/// # Errors
/// If it does not serialise, or is larger than [`MAX_EVENT_BYTES`].
pub fn encode_event(event: &impl Serialize) -> Result<Vec<u8>, RecordError> {
    match record::encode(event)? {
        bytes if bytes.len() <= MAX_EVENT_BYTES => Ok(bytes),
        bytes => Err(RecordError(format!(
            "an event of {} bytes is over the limit of {MAX_EVENT_BYTES}",
            bytes.len()
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build() -> Build {
        Build { game: "cars".into(), version: 3, simulation: 1, fields: 7, determinism: true }
    }

    fn hello(build: Build) -> Vec<u8> {
        let (room, name) = ("a".into(), "A\nB".into());
        Hello { build, room, name, spectator: false, token: None, resume: None }.frame()[4..]
            .to_vec()
    }

    fn refusal(body: &[u8]) -> String {
        Hello::accept(body, &build()).unwrap_err().to_string()
    }

    #[test]
    fn a_refusal_says_what_differs() {
        assert_eq!(Hello::accept(&hello(build()), &build()).unwrap().name, "A�B");
        let other = |build| refusal(&hello(build));
        assert!(
            other(Build { game: "golf".into(), ..build() })
                .contains(r#"server has "cars" and the client has "golf""#)
        );
        assert!(
            other(Build { version: 4, ..build() }).contains("server has 3 and the client has 4")
        );
        assert!(other(Build { simulation: 2, ..build() }).contains("simulation"));
        assert!(other(Build { fields: 8, ..build() }).contains("different replicated fields"));
        assert!(other(Build { determinism: false, ..build() }).contains("off in the client"));
        assert!(
            refusal(b"foretick\x09\x00 whatever follows")
                .contains("server has 1 and the client has 9")
        );
        assert!(refusal(b"GET / HTTP/1.1").contains("does not speak"));
    }

    #[test]
    fn a_refusal_keeps_the_bytes_that_every_version_reads() {
        let closed = frame(&ToClient::Closed(Reason::Mismatch.because("no")));
        assert_eq!(closed, [5, 0, 0, 0, 0, 0, 2, b'n', b'o']);
    }
}
