//! The deterministic simulation that Foretick's server and clients share.
//!
//! Nothing here reads a clock or does I/O.

// The derive names its items through `::foretick`, the package that games depend on.
extern crate self as foretick;

mod fixed_step;
pub mod game;
mod grid;
pub mod movement;
pub mod record;
pub mod replicate;
mod ring;
mod rng;
pub mod text;
mod tick;

pub use fixed_step::FixedStep;
pub use foretick_derive::Replicate;
pub use game::{
    Audience, Bot, Claims, Entity, EntityId, Game, Hit, Owner, PlayerId, Posted, Presence, Ray,
    Receipt, Request, RequestError, Scene, SendError, SharedKey, SharedValues, Shot, Step, World,
    WorldError,
};
pub use glam;
pub use grid::Grid;
pub use replicate::Replicate;
pub use ring::TickRing;
pub use rng::Rng;
pub use tick::Tick;

/// What the code written by `#[derive(Replicate)]` refers to.
#[doc(hidden)]
pub mod derive {
    pub use crate::replicate::{Field, Lane, MAX_LANES, Spec, Struct, Type};
}

/// Whether this build has the `determinism` feature. Both ends of a connection must agree on it.
pub const DETERMINISM: bool = cfg!(feature = "determinism");

/// Raised whenever the same inputs can give another world, so that an older client is refused and
/// an older replay is played but not simulated again.
pub const SIMULATION_VERSION: u32 = 2;
