//! What a client tells the game.

use std::fmt;

use foretick_shared_sim::{EntityId, Game, PlayerId, SharedKey, Shot, Tick};
use serde::Serialize;

use crate::Desync;

/// Names one showing of an effect, so that it can be cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct EffectId(#[doc(hidden)] pub u64);

/// Something that has happened on a client.
#[non_exhaustive]
#[doc(alias = "ClientEvent", alias = "notification")]
pub enum Notice<G: Game> {
    /// An event from the server.
    #[non_exhaustive]
    Event {
        /// The tick that sent it.
        tick: Tick,
        /// What the rules sent.
        event: G::Event,
    },
    /// A predicted entity has raised an effect. It comes once, however often its tick is replayed.
    #[non_exhaustive]
    Effect {
        /// What [`Notice::Cancelled`] would call it.
        id: EffectId,
        /// The tick that raised it.
        tick: Tick,
        /// The entity that raised it.
        by: EntityId,
        /// What the step raised.
        effect: G::Effect,
        /// The ticks by which it is late, as when only a replay found it. Start its sound or animation that far in.
        age: u32,
    },
    /// That effect has turned out not to have happened.
    Cancelled(EffectId),
    /// The player's step has fired a shot, and this is what it hit in the world as drawn.
    Shot(Shot),
    /// The server's state differed from the prediction.
    Corrected(Correction),
    /// A shared value has been set or removed. [`Session::shared`](crate::Session::shared) has the latest.
    Shared(SharedKey),
    /// The client has loaded the room's new map, and [`Session::game`](crate::Session::game) is that one's.
    MapChanged,
}

// Derived, it would ask for `Debug` of the game itself.
impl<G: Game> fmt::Debug for Notice<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Event { tick, event } => write!(f, "Event({tick:?}, {event:?})"),
            Self::Effect { id, tick, by, effect, .. } => {
                write!(f, "Effect({id:?}, {tick:?}, {by:?}, {effect:?})")
            }
            Self::Cancelled(id) => f.debug_tuple("Cancelled").field(id).finish(),
            Self::Shot(shot) => shot.fmt(f),
            Self::Corrected(correction) => correction.fmt(f),
            Self::Shared(key) => f.debug_tuple("Shared").field(key).finish(),
            Self::MapChanged => f.write_str("MapChanged"),
        }
    }
}

/// Why a prediction was wrong.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cause {
    /// The input for this tick had not reached the server, which used a stand-in.
    LateInput(Tick),
    /// Another player or the server's rules had a hand in this tick.
    Outside(Tick),
    /// In a game that predicts everyone, another player's input was not the one guessed.
    #[non_exhaustive]
    WrongGuess {
        /// Whose it was.
        player: PlayerId,
        /// The first tick for which it was wrong.
        tick: Tick,
    },
    /// The same state and the same input gave another result: a bug in the game.
    Desync(Box<Desync>),
}

/// A prediction that the server overruled.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Correction {
    /// The tick whose state differed.
    pub tick: Tick,
    /// Why. When both a late input and something outside had a hand, it is the late input. In the common set it is the earliest.
    pub cause: Cause,
    /// The furthest that any entity was out of place, in metres: at `tick`, or in the common set at the drawn tick. A teleport does not count.
    pub distance: f64,
    /// The ticks that were run again.
    pub replayed: u32,
}
