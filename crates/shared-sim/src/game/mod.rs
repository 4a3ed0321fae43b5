//! The trait that a game implements, and what its methods are handed.

mod bot;
mod claims;
mod command;
mod common;
mod entity;
mod outbox;
mod requests;
mod scene;
mod shared;
mod sharing;
mod simulation;
mod step;
mod world;

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use bot::{Bot, BotEvents};
pub use claims::Claims;
pub use command::Command;
pub use common::{Common, InputDelay, MAX_COMMON_ENTITIES};
pub use entity::{Entity, EntityId, PlayerId};
pub use outbox::{Audience, MAX_EVENT_BYTES, Outbox, SendError, SentEvent, encode_event};
pub use requests::{Asked, Posted, Reply, Request, RequestError};
pub use scene::{Hit, Ray, Receipt, Scene, Shot};
pub use shared::{
    MAX_SHARED_BYTES, MAX_VALUE_BYTES, Owner, SharedEntry, SharedKey, SharedValues, decode_value,
};
pub use simulation::{Muzzle, Rewind, Simulation, TickOutput, Turn};
pub use step::{Inputs, MAX_SET_ENTITIES, MAX_SET_LANES, Outsiders, Set, Step, Stepper};
pub use world::{MAX_ENTITIES, MAX_WATCHED, Presence, World, WorldError};

use crate::Replicate;
use crate::replicate::Struct;

/// A game: its types, the step that server and clients share, and the server's own rules.
///
/// The value itself holds only what never changes on one map, such as the level. Everything that
/// changes is an [`Entity`], or is in [`Game::Secrets`]. The package's front page has a whole one.
pub trait Game: Sized + Send + Sync + 'static {
    /// Tells this game from others when a client connects.
    const NAME: &'static str;

    /// Raise it whenever the step or the rules change: other versions are refused.
    const VERSION: u32 = 1;

    /// Whether every client predicts every player and all that they touch, as sports, racing and fighting games need.
    ///
    /// The entities then form one common set, which the server steps once with every player's input. A client runs
    /// the same step, and guesses the inputs that it has yet to get.
    #[doc(alias = "rollback", alias = "GGPO")]
    const PREDICT_EVERYONE: bool = false;

    /// The level and the settings. The server sends them to each client.
    type Setup: Serialize + DeserializeOwned;
    /// What a player does in one tick: a struct of up to 24 numbers, whose default does nothing.
    type Input: Replicate + Default + Struct;
    /// The state of an entity: a struct, or an enum with a variant for each kind.
    type State: Replicate;
    /// A reliable message, from a client or to clients.
    type Event: Serialize + DeserializeOwned + Clone + Debug + Send;
    /// Something to see or hear that the step raises, such as a jump's sound.
    type Effect: Clone + Debug + Send;
    /// What the rules keep that no client ever sees.
    #[doc(alias = "ServerState")]
    type Secrets: Default + Send;
    /// What a bot remembers.
    #[doc(alias = "BotState")]
    type Brain: Default;

    /// Builds the game. On a client `setup` comes from the network, so check it.
    ///
    /// # Errors
    /// A line that tells a person what is wrong with `setup`.
    fn new(setup: Self::Setup) -> Result<Self, String>;

    /// Advances a set of entities by one tick, on the server and on the client that predicts them.
    ///
    /// The server calls it once for each player's set, once for any common set, and once for all other entities. The result
    /// must follow from the arguments alone.
    fn step(&self, set: &mut [Entity<Self::State>], step: &mut Step<Self>);

    /// A player has joined. Give it an entity with [`World::spawn_for`].
    fn join(&self, world: &mut World<Self>, player: PlayerId);

    /// Fills a new world, before anyone joins, and again after [`World::change_map`].
    fn start(&self, _world: &mut World<Self>) {}

    /// A player's program has started afresh, and its token has given it its seat back. It has its
    /// entities, but none of the earlier events: send again what a newcomer needs.
    fn rejoin(&self, _world: &mut World<Self>, _player: PlayerId) {}

    /// A player is about to leave. Its own entities are removed afterwards.
    ///
    /// Every [`Game::join`] gets exactly one, after that player's events, however its seat or the
    /// room ends. Only a panic skips it.
    fn leave(&self, _world: &mut World<Self>, _player: PlayerId) {}

    /// A player who was in the room when its map changed has loaded the new one. Give it an entity.
    fn loaded(&self, _world: &mut World<Self>, _player: PlayerId) {}

    /// A spectator has come or is going, or a client has gone out of reach or come back.
    fn presence(&self, _world: &mut World<Self>, _client: PlayerId, _change: Presence) {}

    /// The server's program has posted a message to this room.
    fn posted(&self, _world: &mut World<Self>, _message: Posted) {}

    /// The room is closing, and everyone has left. This is the last call, and its requests are carried out.
    fn end(&self, _world: &mut World<Self>) {}

    /// A client has sent an event. Nothing about it has been checked but its size and rate.
    fn event(&self, _world: &mut World<Self>, _from: PlayerId, _event: Self::Event) {}

    /// The server's own rules, run at the end of each tick.
    fn rules(&self, _world: &mut World<Self>) {}

    /// Whether `viewer` may see an entity that is in view distance. If not, no byte of it is sent.
    fn can_see(
        &self,
        _world: &World<Self>,
        _viewer: PlayerId,
        _entity: &Entity<Self::State>,
    ) -> bool {
        true
    }

    /// With [`Game::PREDICT_EVERYONE`], whether an entity in this state is in the common set, of which every client
    /// gets every field. Any other is predicted, interpolated or hidden as in a game without one.
    fn is_common(_state: &Self::State) -> bool {
        true
    }

    /// The part of an input that the common set's step gets, and so every client. A player's own set gets all of it.
    fn public_input(input: Self::Input) -> Self::Input {
        input
    }

    /// Guesses another player's input, `ticks` after the `last` one known, which comes without its presses.
    fn guess(&self, last: Self::Input, _ticks: u32) -> Self::Input {
        last
    }

    /// Whether a client holds back this effect of the common set until the server has confirmed its tick. It then
    /// comes later, and is never cancelled.
    fn waits_for_server(_effect: &Self::Effect) -> bool {
        false
    }

    /// How far along `ray` it hits an entity in this state, in metres.
    fn hit_entity(&self, _state: &Self::State, _ray: &Ray) -> Option<f32> {
        None
    }

    /// The same with the part that it hits, such as a [`Compound`](crate::movement::Compound)'s, for
    /// [`Hit::part`]. Implement this in place of [`Game::hit_entity`].
    #[doc(alias = "headshot")]
    fn hit_part(&self, state: &Self::State, ray: &Ray) -> Option<(f32, usize)> {
        Some((self.hit_entity(state, ray)?, 0))
    }

    /// How far along `ray` the level stops it, in metres.
    fn hit_level(&self, _ray: &Ray) -> Option<f32> {
        None
    }

    /// Points the drawn copy of the player's own entity where the newest input looks, so that the
    /// view follows the mouse on every frame and not only on ticks.
    fn look(&self, _drawn: &mut Self::State, _input: &Self::Input) {}

    /// Chooses a bot's input for one tick.
    fn bot(&self, _brain: &mut Self::Brain, _bot: &mut Bot<Self>) -> Self::Input {
        Self::Input::default()
    }
}
