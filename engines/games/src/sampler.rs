//! A game with a field of every type, which does what a test tells it to.
#![allow(missing_docs, reason = "only tests read it")]

use foretick::glam::{DVec3, IVec2, Quat, Vec2};
use foretick::{Audience, Entity, Game, PlayerId, Replicate, Step, World};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub enum Gear {
    #[default]
    Low,
    High,
}

/// It has the name of one of the C# wrapper's types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub struct Match(pub u8, pub bool);

/// Some of its names are keywords in C, C++ or Rust.
#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub struct Sample {
    /// While it is held, each tick raises an effect.
    pub throw: bool,
    #[net(precision = 0.001)]
    pub stick: Vec2,
    pub r#type: Gear,
    pub serial: u64,
    pub count: u32,
    pub short: i8,
    pub cells: [IVec2; 2],
    #[net(precision = 0.001)]
    pub turn: Quat,
    #[net(precision = 0.001)]
    pub target: Option<f64>,
    pub pair: Match,
    /// The client panics when it draws with this set.
    pub panic: bool,
}

#[derive(Clone, Debug, PartialEq, Replicate)]
pub enum Piece {
    /// A player, who shows its input.
    Echo {
        sample: Sample,
        stunned: bool,
    },
    /// One of as many as the setup says. It circles.
    Mote {
        #[net(position, precision = 0.001, view = 0.01)]
        at: DVec3,
        #[net(precision = 0.0001, view = 0.001)]
        turn: Quat,
    },
    Marker,
}

#[derive(Clone, Debug, Serialize)]
pub struct Thrown {
    pub count: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Word {
    /// It is sent back, and becomes the sender's [`Motto`].
    Say(String),
    /// The sender's step stops raising effects.
    Stun,
    /// The room changes to a map with this many motes.
    Move(u32),
    Kick,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Motto(pub String);

pub struct Sampler {
    pub motes: u32,
}

impl Game for Sampler {
    const NAME: &'static str = "sampler";
    type Setup = u32;
    type Input = Sample;
    type State = Piece;
    type Event = Word;
    type Effect = Thrown;
    type Secrets = ();
    type Brain = ();

    fn new(motes: u32) -> Result<Self, String> {
        Ok(Self { motes })
    }

    fn start(&self, world: &mut World<Self>) {
        world.spawn(Piece::Marker);
        for number in 1..=self.motes {
            let at = DVec3::new(f64::from(number % 16 + 1), f64::from(number / 16), 0.0);
            world.spawn(Piece::Mote { at, turn: Quat::IDENTITY });
        }
    }

    fn step(&self, set: &mut [Entity<Piece>], step: &mut Step<Self>) {
        for entity in set {
            let (id, input) = (entity.id(), step.input(entity));
            match &mut entity.state {
                Piece::Echo { sample, stunned } => {
                    *sample = input.copied().unwrap_or_default();
                    if sample.throw && !*stunned {
                        step.effect(id, Thrown { count: sample.count });
                    }
                }
                Piece::Mote { at, turn } => {
                    let by = Quat::from_rotation_y(step.dt);
                    (*at, *turn) = (by.as_dquat() * *at, (by * *turn).normalize());
                }
                Piece::Marker => {}
            }
        }
    }

    fn join(&self, world: &mut World<Self>, player: PlayerId) {
        world.spawn_for(player, Piece::Echo { sample: Sample::default(), stunned: false });
    }

    fn loaded(&self, world: &mut World<Self>, player: PlayerId) {
        self.join(world, player);
    }

    fn event(&self, world: &mut World<Self>, from: PlayerId, word: Word) {
        match word {
            Word::Say(text) => {
                world.share(from, Audience::All, &Motto(text.clone())).ok();
                world.send(Audience::All, Word::Say(text));
            }
            Word::Stun => {
                for entity in world.entities_mut().filter(|entity| entity.player() == Some(from)) {
                    if let Piece::Echo { stunned, .. } = &mut entity.state {
                        *stunned = true;
                    }
                }
            }
            Word::Move(motes) => _ = world.change_map(&motes.to_string(), |_, _, _| {}),
            Word::Kick => world.kick(from, "as you asked"),
        }
    }

    fn look(&self, _: &mut Piece, input: &Sample) {
        assert!(!input.panic, "as you asked");
    }
}

/// Each map is named by its number of motes.
pub fn hooks() -> foretick::Hooks<Sampler> {
    foretick::Hooks::default()
        .load_map(|name: String| async move { name.parse().map_err(|_| "no such map".to_owned()) })
}
