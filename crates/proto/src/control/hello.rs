//! A client's first message, and the secrets in it.

use std::fmt;

use foretick_shared_sim::Game;
use serde::{Deserialize, Serialize};

use super::{Build, Farewell, MAX_NAME, MAX_TOKEN, PROTOCOL, Reason, frame, parse};
use crate::text::plain;

const MAGIC: &[u8; 8] = b"foretick";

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
    /// How many of the room's messages it has received.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::ToClient;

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
                .contains("server has 2 and the client has 9")
        );
        assert!(refusal(b"GET / HTTP/1.1").contains("does not speak"));
    }

    #[test]
    fn a_refusal_keeps_the_bytes_that_every_version_reads() {
        let closed = frame(&ToClient::Closed(Reason::Mismatch.because("no")));
        assert_eq!(closed, [5, 0, 0, 0, 0, 0, 2, b'n', b'o']);
    }
}
