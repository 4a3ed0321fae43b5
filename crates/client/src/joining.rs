//! The client's half of the handshake.

use std::sync::Arc;

use foretick_proto::control::{self, Farewell, Reason, ToClient, ToServer, Welcome};
use foretick_proto::setup::{MAX_SETUP_BYTES, PackedSetup, SetupHash};
use foretick_shared_sim::Game;

/// Where built games are kept, so that a setup is fetched once.
pub trait Shelf<G> {
    /// The game with this setup, if it is at hand.
    fn find(&mut self, hash: SetupHash) -> Option<Arc<G>>;

    /// Keeps a game that has just been fetched.
    fn keep(&mut self, setup: &PackedSetup, game: &Arc<G>);
}

/// What to do after a message.
pub enum Next<G> {
    /// Wait for another.
    Wait,
    /// Send this framed message, and wait for another.
    Send(Vec<u8>),
    /// Start a [`Session`](crate::Session).
    Play(Arc<G>, Welcome),
}

/// A client between its hello and its welcome.
#[derive(Default)]
pub enum Joining<G> {
    /// The hello has gone out.
    #[default]
    Greeted,
    /// The setup is coming in.
    Fetching {
        /// What it should hash to.
        hash: SetupHash,
        /// Its size in bytes.
        size: usize,
        /// What has come so far.
        bytes: Vec<u8>,
    },
    /// The game is built, from the setup with this hash.
    Ready(Arc<G>, SetupHash),
}

impl<G: Game> Joining<G> {
    /// Takes the body of the server's next message.
    ///
    /// # Errors
    /// If the server refuses, breaks the protocol, or sends a setup that cannot be used.
    pub fn receive(&mut self, body: &[u8], shelf: &mut dyn Shelf<G>) -> Result<Next<G>, Farewell> {
        let malformed = |text: &str| Reason::Malformed.because(format!("the server sent {text}"));
        let message = control::parse(body)
            .map_err(|error| malformed(&format!("a malformed message: {error}")))?;
        let (game, hash) = match (message, &mut *self) {
            (ToClient::Closed(farewell), _) => return Err(farewell),
            (ToClient::Offer { hash, size }, Self::Greeted) => {
                match (shelf.find(hash), size as usize) {
                    (Some(game), _) => (game, hash),
                    (None, size @ 1..=MAX_SETUP_BYTES) => {
                        *self = Self::Fetching { hash, size, bytes: Vec::new() };
                        return Ok(Next::Send(control::frame(&ToServer::Fetch)));
                    }
                    (None, size) => {
                        return Err(Reason::Setup.because(format!(
                            "the server's level has {size} bytes, over the limit"
                        )));
                    }
                }
            }
            (ToClient::Chunk(chunk), Self::Fetching { hash, size, bytes }) if !chunk.is_empty() => {
                bytes.extend_from_slice(&chunk);
                if bytes.len() < *size {
                    return Ok(Next::Wait);
                }
                let setup = PackedSetup::from_bytes(std::mem::take(bytes));
                if setup.hash() != *hash {
                    return Err(malformed("a level that does not match its hash"));
                }
                let game = Arc::new(
                    setup.build::<G>().map_err(|error| Reason::Setup.because(error.to_string()))?,
                );
                shelf.keep(&setup, &game);
                (game, *hash)
            }
            (ToClient::Welcome(welcome), Self::Ready(game, hash)) if welcome.pace.is_valid() => {
                return Ok(Next::Play(game.clone(), Welcome { setup: *hash, ..welcome }));
            }
            _ => return Err(malformed("a message out of turn")),
        };
        *self = Self::Ready(game, hash);
        Ok(Next::Send(control::frame(&ToServer::Ready)))
    }
}
