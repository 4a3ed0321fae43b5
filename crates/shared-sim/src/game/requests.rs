//! What the rules ask of the server's program, and what it tells them.

use std::any::Any;
use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::shared::{MAX_VALUE_BYTES, decode_value, name_of};
use super::{Game, World, WorldError};
use crate::record::{self, LARGE};

/// The most requests of one room that wait for an answer.
const MOST_WAITING: usize = 16_384;
/// The longest name of a map, in bytes.
const MOST_MAP_NAME: usize = 1024;

/// Something that the rules can ask of the server's program, such as to load or to save.
#[doc(alias = "backend", alias = "rpc")]
pub trait Request: Send + Sync + 'static {
    /// What comes back. A replay stores it, so that it can be verified without asking again.
    type Answer: Serialize + DeserializeOwned;
}

/// Why a request has no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// Its handler took too long. It may have done part of its work.
    #[error("the request timed out")]
    TimedOut,
    /// Its handler returned this error or panicked, or there is none.
    #[error("{0}")]
    Failed(String),
}

/// A message from the server's program to a room's rules.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Posted {
    name: String,
    bytes: Vec<u8>,
}

impl Posted {
    #[doc(hidden)]
    pub fn new<T: Serialize>(message: &T) -> Result<Self, String> {
        match record::encode_named(message).map_err(|error| error.0)? {
            bytes if bytes.len() <= MAX_VALUE_BYTES => Ok(Self { name: name_of::<T>(), bytes }),
            bytes => Err(format!(
                "a message of {} bytes is over the limit of {MAX_VALUE_BYTES}",
                bytes.len()
            )),
        }
    }

    /// The message, if it is a `T`.
    pub fn get<T: DeserializeOwned>(&self) -> Option<T> {
        decode_value(&self.bytes).filter(|_| self.name == name_of::<T>())
    }
}

/// An encoded answer, or why there is none.
pub type Reply = Result<Vec<u8>, RequestError>;

/// What a tick has asked for.
pub enum Asked {
    /// A [`Request`], and the name of its type.
    Request(Box<dyn Any + Send + Sync>, &'static str),
    /// The setup of the map with this name.
    Map(String),
}

type Callback<G> = Box<dyn FnOnce(&G, &mut World<G>, Reply) + Send + Sync>;

pub struct Requests<G: Game> {
    made: u64,
    waiting: BTreeMap<u64, Callback<G>>,
    /// The request for a map that waits, if any.
    map: Option<u64>,
    pub asked: Vec<(u64, Asked)>,
}

impl<G: Game> Requests<G> {
    pub fn new() -> Self {
        Self { made: 0, waiting: BTreeMap::new(), map: None, asked: Vec::new() }
    }

    fn add(&mut self, asked: Asked, callback: Callback<G>) -> u64 {
        self.made += 1;
        self.waiting.insert(self.made, callback);
        self.asked.push((self.made, asked));
        self.made
    }

    pub fn take(&mut self, id: u64) -> Option<Callback<G>> {
        self.map.take_if(|map| *map == id);
        self.waiting.remove(&id)
    }
}

impl<G: Game> World<G> {
    /// Asks the server's program for something, such as a character from a database. Its handler
    /// runs outside the tick, and a later tick calls `then` with the answer.
    ///
    /// A request from [`Game::leave`] or [`Game::end`] is carried out even if the room closes, but
    /// then `then` is not called.
    ///
    /// # Errors
    /// If 16,384 requests are waiting.
    pub fn request<R: Request>(
        &mut self,
        request: R,
        then: impl FnOnce(&G, &mut Self, Result<R::Answer, RequestError>) + Send + Sync + 'static,
    ) -> Result<(), WorldError> {
        let name = std::any::type_name::<R>();
        if self.requests.waiting.len() >= MOST_WAITING {
            return Err(self
                .refuse(format!("{name} was not requested: {MOST_WAITING} requests are waiting")));
        }
        let decode = |bytes: Vec<u8>| {
            let undecodable =
                |error| RequestError::Failed(format!("the answer does not decode: {error}"));
            record::decode_named::<_, LARGE>(&bytes).map_err(undecodable)
        };
        let callback = move |game: &G, world: &mut Self, reply: Reply| {
            then(game, world, reply.and_then(decode))
        };
        self.requests.add(Asked::Request(Box::new(request), name), Box::new(callback));
        Ok(())
    }

    /// Moves the room to the setup that the server's program has under this name. The match goes on
    /// while that loads, and a later tick calls `then` with how it went.
    ///
    /// If it went well, that call is the last on the old map: copy what is to carry over into the
    /// secrets or shared values. Every entity is then removed, and all else stays. The new game gets
    /// [`Game::start`], and [`Game::loaded`] for each player as its client has the map.
    ///
    /// # Errors
    /// If another change is waiting, or the name is over 1,024 bytes.
    #[doc(alias = "load_scene", alias = "travel")]
    pub fn change_map(
        &mut self,
        name: &str,
        then: impl FnOnce(&G, &mut Self, Result<(), RequestError>) + Send + Sync + 'static,
    ) -> Result<(), WorldError> {
        if self.requests.map.is_some() {
            return Err(self.refuse("the map was not changed: another change is waiting".into()));
        } else if name.len() > MOST_MAP_NAME {
            return Err(self.refuse(format!(
                "the map was not changed: its name is over {MOST_MAP_NAME} bytes"
            )));
        }
        let callback =
            move |game: &G, world: &mut Self, reply: Reply| then(game, world, reply.map(drop));
        self.requests.map = Some(self.requests.add(Asked::Map(name.into()), Box::new(callback)));
        Ok(())
    }
}
