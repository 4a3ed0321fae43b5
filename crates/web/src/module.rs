//! A game with its types erased, since a wasm export cannot be generic.

use std::time::Duration;

use foretick_shared_sim::Game;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Extension;
use crate::fields::Fields;
use crate::live::Live;
use crate::playback::Playback;

/// The two ways that bytes travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// The reliable stream, cut anywhere.
    Stream,
    /// One datagram.
    Datagram,
}

/// A client or a replay. Times are spans since any fixed moment.
pub trait Core {
    /// Carries out a request in JSON, and answers in JSON.
    ///
    /// # Errors
    /// What is wrong with the request.
    fn call(&mut self, request: &str, now: Duration) -> Result<String, String>;

    /// Takes bytes from the server, over the connection of this number.
    fn receive(&mut self, _id: u32, _channel: Channel, _bytes: &[u8], _now: Duration) {}

    /// The next datagram for the server.
    fn transmit(&mut self, _now: Duration) -> Option<Vec<u8>> {
        None
    }
}

type Opened = Result<Box<dyn Core>, String>;

/// The ways into one game.
pub struct Module {
    /// Starts a client, from its options in JSON.
    pub connect: fn(&str) -> Opened,
    /// Opens the contents of a replay's file.
    pub open_replay: fn(Vec<u8>) -> Opened,
    /// The game's input and state, as TypeScript.
    pub declarations: fn() -> String,
}

impl Module {
    /// Those of `G`.
    pub fn of<G: Game, E: Extension<G>>() -> Self {
        Self {
            connect: |options| Ok(Box::new(Live::<G, E>::new(parse(options)?)?)),
            open_replay: |bytes| Ok(Box::new(Playback::<G, E>::open(bytes)?)),
            declarations: || {
                let (input, state) = (Fields::<G::Input>::new(), Fields::<G::State>::new());
                format!(
                    "export type Input = {};\nexport type State =\n{};\n",
                    input.struct_type(),
                    state.union_type()
                )
            },
        }
    }
}

pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    // By way of a value, so that an error names no line and column of a text that nobody wrote.
    serde_json::from_str(json).and_then(serde_json::from_value).map_err(|error| error.to_string())
}

pub(crate) fn reply(answer: impl Serialize) -> Result<String, String> {
    serde_json::to_string(&answer).map_err(|error| error.to_string())
}
