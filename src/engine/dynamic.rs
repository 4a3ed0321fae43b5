//! A game with its types erased, for languages that cannot name them. Declared fields cross as numbers, and serde
//! values as JSON.
#![allow(missing_docs, reason = "each undocumented item is its namesake in `Match` or `Notice`")]

use std::fmt::Debug;
use std::marker::PhantomData;
use std::path::PathBuf;

pub use foretick_shared_sim::replicate::{MAX_LANES, Type};
use foretick_shared_sim::replicate::{Schema, unpack_from};
use serde::Serialize;
pub use serde_json::{self, Value};

use super::orientation::{Orientation, numbers};
use super::{Match, Phase};
use crate::glam::{DVec3, Quat};
use crate::{
    Cause, ConnectSettings, Correction, EntityId, Farewell, Figures, Game, Notice, Owner, PlayerId,
    Replicate, SharedKey, Shot, Tick,
};

/// The [`AnyGame`] of a game. Its effects cross as serde writes them if they can, and else as their `Debug` text.
#[doc(hidden)]
#[macro_export]
macro_rules! any_game {
    ($game:ty) => {{
        #[allow(unused_imports, reason = "the type of the effect decides which one is used")]
        use $crate::engine::dynamic::{ByDebug as _, BySerde as _};
        let effect = ::std::marker::PhantomData::<<$game as $crate::Game>::Effect>;
        $crate::engine::dynamic::AnyGame::of::<$game>((&effect).to_json())
    }};
}

/// Method lookup tries this before [`ByDebug`], which takes one more `&`.
pub trait BySerde<T> {
    fn to_json(&self) -> fn(&T) -> Value;
}

impl<T: Serialize + Debug> BySerde<T> for PhantomData<T> {
    fn to_json(&self) -> fn(&T) -> Value {
        json
    }
}

pub trait ByDebug<T> {
    fn to_json(&self) -> fn(&T) -> Value;
}

impl<T: Debug> ByDebug<T> for &PhantomData<T> {
    fn to_json(&self) -> fn(&T) -> Value {
        |value| format!("{value:?}").into()
    }
}

/// What JSON cannot hold, such as a map with tuples for keys, comes as its `Debug` text.
fn json<T: Serialize + Debug>(value: &T) -> Value {
    // By way of text, an `f32` keeps its short form.
    let text = serde_json::to_string(value);
    text.and_then(|text| serde_json::from_str(&text))
        .unwrap_or_else(|_| format!("{value:?}").into())
}

pub enum Start {
    Join(Box<ConnectSettings>),
    Replay(PathBuf),
}

pub struct AnyGame {
    pub name: &'static str,
    pub input: Type,
    pub default_input: [f64; MAX_LANES],
    /// The name and the type of each kind of entity.
    pub kinds: Vec<(String, Type)>,
    pub start: Box<dyn Fn(Start) -> Box<dyn AnyMatch> + Send + Sync>,
}

impl AnyGame {
    pub fn of<G: Game>(effect: fn(&G::Effect) -> Value) -> Self {
        let names = Schema::of::<G::State>().kinds.into_iter().map(|kind| kind.name);
        let start = move |start| -> Box<dyn AnyMatch> {
            let played = match start {
                Start::Join(settings) => Match::<G>::join(*settings),
                Start::Replay(file) => Match::replay(file),
            };
            let lanes = Schema::of::<G::Input>().kinds.remove(0).lanes;
            let units = lanes.iter().map(|lane| lane.unit).collect();
            let orientations = G::State::types().iter().map(Orientation::of).collect();
            Box::new(Erased { played, effect, units, orientations })
        };
        Self {
            name: G::NAME,
            input: G::Input::types().remove(0),
            default_input: numbers(&G::Input::default()),
            kinds: names.zip(G::State::types()).collect(),
            start: Box::new(start),
        }
    }
}

pub struct AnyEntity {
    pub id: EntityId,
    pub player: Option<PlayerId>,
    pub teleports: u8,
    /// An index into [`AnyGame::kinds`].
    pub kind: usize,
    pub position: Option<DVec3>,
    pub rotation: Option<Quat>,
    pub numbers: [f64; MAX_LANES],
}

pub enum AnyNotice {
    Event { tick: Tick, event: Value },
    Effect { id: u64, tick: Tick, by: EntityId, effect: Value, age: u32 },
    Cancelled(u64),
    Shot(Shot),
    Corrected(Correction),
    Shared(SharedKey),
    MapChanged,
}

/// The name of a correction's cause, the player whose input was guessed wrong, and the fields of a desync.
pub fn explain(cause: &Cause) -> (&'static str, Option<PlayerId>, &[String]) {
    match cause {
        Cause::LateInput(_) => ("late_input", None, &[]),
        Cause::WrongGuess { player, .. } => ("wrong_guess", Some(*player), &[]),
        Cause::Desync(desync) => ("desync", None, desync.fields()),
        _ => ("outside", None, &[]),
    }
}

pub struct Status<'a> {
    pub phase: Phase,
    pub progress: f32,
    /// How many the scene has.
    pub entities: usize,
    pub player: Option<PlayerId>,
    pub farewell: Option<&'a Farewell>,
    pub replay_time: Option<(f64, f64)>,
}

pub trait AnyMatch: Send {
    fn update(&mut self, input: &[f64; MAX_LANES]);
    fn poll(&mut self) -> Option<AnyNotice>;
    fn status(&self) -> Status<'_>;
    /// Shows each entity of the scene, in the order of their ids.
    fn entities(&self, each: &mut dyn FnMut(&AnyEntity));
    fn entity(&self, id: EntityId) -> Option<AnyEntity>;
    fn send(&mut self, event: Value) -> Result<(), String>;
    /// Null if it holds none.
    fn shared(&self, owner: Owner, name: &str) -> Value;
    /// As JSON text, since a large level would take ten times its size as a `Value`.
    fn setup(&self) -> Result<String, String>;
    fn figures(&self) -> Figures;
    fn seek(&mut self, seconds: f64, speed: f64);
}

struct Erased<G: Game> {
    played: Match<G>,
    effect: fn(&G::Effect) -> Value,
    /// The size of a step in each lane of the input.
    units: Vec<f64>,
    orientations: Vec<Option<Orientation>>,
}

impl<G: Game> Erased<G> {
    fn erase(&self, entity: &crate::Entity<G::State>) -> AnyEntity {
        let (kind, numbers) = (entity.state.kind(), numbers(&entity.state));
        AnyEntity {
            id: entity.id(),
            player: entity.player(),
            teleports: entity.teleports(),
            kind,
            position: entity.state.position(),
            rotation: self.orientations[kind].map(|orientation| orientation.read(&numbers)),
            numbers,
        }
    }
}

impl<G: Game> AnyMatch for Erased<G> {
    fn update(&mut self, input: &[f64; MAX_LANES]) {
        let mut lanes = *input;
        for (lane, unit) in lanes.iter_mut().zip(&self.units) {
            *lane = if lane.is_finite() { *lane / unit } else { 0.0 };
        }
        self.played.update(&unpack_from(0, &lanes));
    }

    fn poll(&mut self) -> Option<AnyNotice> {
        let effect_to_json = self.effect;
        std::iter::from_fn(|| self.played.poll()).find_map(|notice| {
            Some(match notice {
                Notice::Event { tick, event, .. } => AnyNotice::Event { tick, event: json(&event) },
                Notice::Effect { id, tick, by, effect, age, .. } => {
                    AnyNotice::Effect { id: id.0, tick, by, effect: effect_to_json(&effect), age }
                }
                Notice::Cancelled(id) => AnyNotice::Cancelled(id.0),
                Notice::Shot(shot) => AnyNotice::Shot(shot),
                Notice::Corrected(correction) => AnyNotice::Corrected(correction),
                Notice::Shared(key) => AnyNotice::Shared(key),
                Notice::MapChanged => AnyNotice::MapChanged,
                _ => return None,
            })
        })
    }

    fn status(&self) -> Status<'_> {
        let played = &self.played;
        Status {
            phase: played.phase(),
            progress: played.progress(),
            entities: played.scene().entities().len(),
            player: played.player(),
            farewell: played.farewell(),
            replay_time: played.replay_time(),
        }
    }

    fn entities(&self, each: &mut dyn FnMut(&AnyEntity)) {
        self.played.scene().entities().iter().for_each(|entity| each(&self.erase(entity)));
    }

    fn entity(&self, id: EntityId) -> Option<AnyEntity> {
        self.played.scene().get(id).map(|entity| self.erase(entity))
    }

    fn send(&mut self, event: Value) -> Result<(), String> {
        let event = serde_json::from_value(event)
            .map_err(|error| format!("that is not an event of this game: {error}"))?;
        self.played.send(&event).map_err(|error| error.to_string())
    }

    fn shared(&self, owner: Owner, name: &str) -> Value {
        let entry = self.played.shared().and_then(|all| all.entry(&SharedKey::new(owner, name)));
        entry.map(|entry| foretick_web::hidden::to_json(&entry.bytes)).unwrap_or_default()
    }

    fn setup(&self) -> Result<String, String> {
        let setup = self.played.setup().ok_or("there is no setup before the first map has come")?;
        serde_json::to_string(&setup).map_err(|error| format!("the setup is not JSON: {error}"))
    }

    fn figures(&self) -> Figures {
        self.played.client().map(|client| client.stats().figures()).unwrap_or_default()
    }

    fn seek(&mut self, seconds: f64, speed: f64) {
        self.played.seek(seconds, speed);
    }
}

/// A whole number from its lanes. A `u64` keeps its bits.
pub fn join_lanes(bits: u8, signed: bool, lanes: &[f64]) -> i64 {
    let half = |at: usize| i64::from(lanes[at] as i32 as u32);
    match bits {
        64 => half(0) | half(1) << 32,
        32 if !signed => half(0),
        _ => lanes[0] as i64,
    }
}

/// The reverse. A number of under 32 bits must be within its type's range.
pub fn split_lanes(bits: u8, number: i64, lanes: &mut [f64]) {
    lanes[0] = (number as i32).into();
    if bits == 64 {
        lanes[1] = ((number >> 32) as i32).into();
    }
}

/// One line on a panic that was caught.
pub fn panic_text(panic: &(dyn std::any::Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    format!("the game panicked: {}", text.or(panic.downcast_ref().copied()).unwrap_or("no message"))
}
