//! The game's types, and the step that server and clients share.

use std::collections::BTreeMap;

use foretick::glam::Vec2;
use foretick::{Bot, Entity, Game, PlayerId, Replicate, Step, World};
use serde::{Deserialize, Serialize};

use crate::map::Map;
use crate::{bot, rules};

/// In metres a second.
const SPEED: f32 = 6.0;

#[derive(Clone, Debug, Default, PartialEq, Replicate)]
pub struct Stick {
    #[net(precision = 0.01, min = -1, max = 1)]
    pub way: Vec2,
}

#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
pub enum Thing {
    Hero {
        #[net(position, precision = 0.001)]
        at: Vec2,
    },
    Door {
        #[net(position, precision = 0.5)]
        at: Vec2,
        open: bool,
    },
    Chest {
        #[net(position, precision = 0.5)]
        at: Vec2,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Ready,
    /// From a client, to everyone or to its own team.
    Say {
        text: String,
        to_team: bool,
    },
    /// From a client whose token has the claim `admin`.
    Ban(PlayerId),
    Chat {
        name: String,
        text: String,
    },
}

/// A player's shared value, for everyone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub name: String,
    pub team: String,
    pub ready: bool,
}

/// A player's shared value, for that player alone. It is also what the database keeps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Character {
    pub gold: u32,
    pub items: Vec<String>,
}

/// The room's shared value: the chests that each team has found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores(pub BTreeMap<String, u32>);

/// A door's shared value, for whoever sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenedBy(pub String);

#[derive(Default)]
pub struct Secrets {
    /// The seconds for which everyone in the lobby has been ready.
    pub all_ready: f32,
    pub is_moving: bool,
}

pub struct Dungeon {
    pub map: Map,
}

impl Game for Dungeon {
    const NAME: &str = "dungeon";
    type Setup = Map;
    type Input = Stick;
    type State = Thing;
    type Event = Event;
    type Effect = ();
    type Secrets = Secrets;
    type Brain = bot::Brain;

    fn new(map: Map) -> Result<Self, String> {
        Ok(Self { map })
    }

    fn step(&self, set: &mut [Entity<Thing>], step: &mut Step<Self>) {
        for entity in set {
            let (Some(stick), Some(place)) = (step.input(entity), entity.state.position()) else {
                continue;
            };
            let Thing::Hero { at } = &mut entity.state else { continue };
            let stride = stick.way.clamp_length_max(1.0) * SPEED * step.dt;
            let is_shut =
                |other: &Entity<Thing>| matches!(other.state, Thing::Door { open: false, .. });
            let is_near_shut_door = !step.nearby(place, 1.0, is_shut).is_empty();
            // One axis at a time, so that it slides along a wall.
            for next in [Vec2::X, Vec2::Y].map(|axis| axis * stride) {
                let tile = self.map.tile(*at + next);
                if tile != b'#' && !(tile == b'D' && is_near_shut_door) {
                    *at += next;
                }
            }
        }
    }

    fn start(&self, world: &mut World<Self>) {
        self.map.find(b'D').for_each(|at| _ = world.spawn(Thing::Door { at, open: false }));
        self.map.find(b'C').for_each(|at| _ = world.spawn(Thing::Chest { at }));
    }

    fn join(&self, world: &mut World<Self>, player: PlayerId) {
        rules::join(world, player);
        self.loaded(world, player);
    }

    fn loaded(&self, world: &mut World<Self>, player: PlayerId) {
        world.spawn_for(player, Thing::Hero { at: self.map.find(b'S').next().unwrap_or_default() });
    }

    fn leave(&self, world: &mut World<Self>, player: PlayerId) {
        rules::save(world, player);
    }

    fn event(&self, world: &mut World<Self>, from: PlayerId, event: Event) {
        rules::event(world, from, event);
    }

    fn rules(&self, world: &mut World<Self>) {
        rules::tick(&self.map, world);
    }

    fn bot(&self, brain: &mut bot::Brain, bot: &mut Bot<Self>) -> Stick {
        brain.think(&self.map, bot)
    }
}
