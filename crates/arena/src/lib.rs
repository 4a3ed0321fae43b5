//! Foretick's bundled game: fighters and drones, platforms and crates, a gun and a grenade.
//!
//! It uses nothing that another game cannot.

// The `foretick` package depends on this one, so this takes the same items from their source.
extern crate foretick_shared_sim as foretick;

mod bot;
mod built_in;
mod followers;
mod rules;
mod setup;
mod step;
mod things;

use foretick::movement::{Layers, Level, Pose, Shape};
use foretick::{Audience, Bot, Entity, Game, PlayerId, Ray, Step, World};

pub use bot::Brain;
pub use rules::Secrets;
pub use setup::{Mode, STOPS_MOVERS, STOPS_SHOTS, Setup};
pub use things::{Effect, Event, Fighter, Input, Name, Score, Target, Thing};

/// The game.
#[derive(Debug)]
pub struct Arena {
    setup: Setup,
    level: Level,
}

impl Arena {
    /// The level and the settings, for drawing them.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// The shape that shots hit, and where it is.
    pub fn shape(&self, thing: &Thing) -> Option<(Shape, Pose)> {
        Some(match thing {
            Thing::Fighter(fighter) if fighter.health > 0 => {
                fighter.body.capsule(&self.setup.player)
            }
            Thing::Drone(body) => (self.setup.drone.body.shape, body.pose()),
            Thing::Crate { index, body } => {
                (self.setup.crates.get(usize::from(*index))?.0.shape, body.pose())
            }
            Thing::Platform { index, state } => {
                (self.setup.platforms.get(usize::from(*index))?.shape, state.pose())
            }
            Thing::Fighter(_) | Thing::Grenade { .. } => return None,
        })
    }
}

impl Game for Arena {
    const NAME: &'static str = "arena";
    type Setup = Setup;
    type Input = Input;
    type State = Thing;
    type Event = Event;
    type Effect = Effect;
    type Secrets = Secrets;
    type Brain = Brain;

    fn new(setup: Setup) -> Result<Self, String> {
        setup.check()?;
        let arena = Self { level: setup.level()?, setup };
        match arena.setup.spawns.iter().find(|&&spawn| arena.has_fallen(spawn)) {
            Some(spawn) => Err(format!("the spawn point {spawn} is far below the level")),
            None => Ok(arena),
        }
    }

    fn step(&self, set: &mut [Entity<Thing>], step: &mut Step<Self>) {
        self.step_set(set, step);
    }

    fn start(&self, world: &mut World<Self>) {
        self.furnish(world);
    }

    fn join(&self, world: &mut World<Self>, player: PlayerId) {
        world.spawn_for(player, Thing::Fighter(Fighter::at(self.spawn(player.0 as usize - 1))));
        let name = Name(world.name(player).unwrap_or_default().to_owned());
        world.share(player, Audience::All, &name).ok();
        world.share(player, Audience::All, &Score(0)).ok();
        followers::introduce(world, player);
    }

    fn event(&self, world: &mut World<Self>, from: PlayerId, event: Event) {
        match event {
            Event::Chat { text, .. } => rules::chat(world, from, &text),
            Event::Follow => followers::add(world, from),
            _ => {}
        }
    }

    fn rules(&self, world: &mut World<Self>) {
        if self.setup.mode == Mode::Arena {
            self.report_shots(world);
            self.judge(world);
        }
    }

    fn hit_entity(&self, thing: &Thing, ray: &Ray) -> Option<f32> {
        let (shape, pose) = self.shape(thing)?;
        Some(shape.cast(pose, ray)?.distance)
    }

    fn hit_level(&self, ray: &Ray) -> Option<f32> {
        Some(self.level.cast(ray, Layers::ALL.without(STOPS_MOVERS))?.distance)
    }

    fn look(&self, drawn: &mut Thing, input: &Input) {
        if let Thing::Fighter(Fighter { body, .. }) = drawn {
            (body.yaw, body.pitch) = (input.walk.yaw, input.walk.pitch);
        }
    }

    fn bot(&self, brain: &mut Brain, bot: &mut Bot<Self>) -> Input {
        brain.think(self, bot)
    }
}

/// The whole ticks nearest to `seconds`, and at least one.
fn ticks(seconds: f32, dt: f32) -> u16 {
    ((seconds / dt + 0.5) as u16).max(1)
}
