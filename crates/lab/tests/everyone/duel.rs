//! A small fighting game, with switches for the tests.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use foretick::glam::{Vec2, Vec3};
use foretick::{Bot, Entity, Game, PlayerId, Ray, Replicate, Step, World};
use foretick_client::{Correction, Notice};
use foretick_lab::{Lab, Peer};
use foretick_link::Link;
use foretick_server::RoomSettings;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub struct Stick {
    #[net(precision = 0.1, min = -1, max = 1)]
    pub walk: f32,
    #[net(press)]
    pub punch: bool,
    /// No other player is to know it.
    pub card: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub struct Fighter {
    #[net(position, precision = 0.001)]
    pub at: Vec2,
    pub resting: u8,
    pub landed: u16,
    pub taken: u16,
    pub card: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
pub enum Thing {
    Fighter(Fighter),
    /// It flies from a hit, for `ticks` more.
    Spark {
        ticks: u8,
    },
    /// It lies still until a fighter walks into it.
    Prop {
        #[net(position, precision = 0.000_1)]
        at: Vec3,
        #[net(precision = 0.000_1)]
        others: [Vec3; 4],
    },
    /// These two are not in the common set.
    Hand {
        #[net(owner)]
        card: u8,
    },
    Cloud {
        #[net(position, precision = 0.01)]
        at: Vec2,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sound {
    Punch,
    Knockout,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Switches {
    pub props: u16,
    /// From this tick on, the step reads a counter of its own calls.
    pub bug_from: Option<u32>,
    /// A guess lets go of the stick.
    pub guesses_rest: bool,
}

pub struct Duel {
    switches: Switches,
    calls: AtomicU32,
}

impl Game for Duel {
    const NAME: &str = "duel";
    const PREDICT_EVERYONE: bool = true;
    type Setup = Switches;
    type Input = Stick;
    type State = Thing;
    type Event = ();
    type Effect = Sound;
    /// Every effect that has really happened.
    type Secrets = Vec<(foretick::EntityId, Sound)>;
    type Brain = Stick;

    fn new(switches: Switches) -> Result<Self, String> {
        Ok(Self { switches, calls: AtomicU32::new(0) })
    }

    fn step(&self, set: &mut [Entity<Thing>], step: &mut Step<Self>) {
        let (fighters, mut hits) = (fighters(set), Vec::new());
        for entity in set.iter_mut() {
            let (id, stick) = (entity.id(), step.input(entity).copied().unwrap_or_default());
            let player = entity.player();
            match &mut entity.state {
                Thing::Fighter(me) => {
                    (me.at.x, me.card) =
                        ((me.at.x + 4.0 * stick.walk * step.dt).clamp(-3.0, 3.0), stick.card);
                    me.resting = me.resting.saturating_sub(1);
                    if stick.punch && me.resting == 0 {
                        me.resting = 12;
                        step.effect(id, Sound::Punch);
                        let near = fighters.iter().find(|(other, them)| {
                            Some(*other) != player && them.at.distance(me.at) < 1.5
                        });
                        if let Some(&(victim, _)) = near {
                            me.landed += 1;
                            hits.push(victim);
                            step.spawn(id, Thing::Spark { ticks: 10 });
                        }
                    }
                    if self.switches.bug_from.is_some_and(|from| step.tick.0 >= from) {
                        me.at.y += (self.calls.fetch_add(1, Ordering::Relaxed) % 7) as f32 * 0.002;
                    }
                }
                Thing::Spark { ticks: 0 } => step.remove(id),
                Thing::Spark { ticks } => *ticks -= 1,
                Thing::Prop { at, .. } => {
                    at.y += 0.01
                        * fighters.iter().filter(|(_, it)| (it.at.x - at.x).abs() < 0.05).count()
                            as f32
                }
                Thing::Hand { card } => *card = stick.card,
                Thing::Cloud { at } => at.x += step.dt,
            }
        }
        for entity in set {
            let (id, count) = (
                entity.id(),
                hits.iter().filter(|&&victim| Some(victim) == entity.player()).count(),
            );
            if let (Thing::Fighter(me), 1..) = (&mut entity.state, count) {
                me.taken += count as u16;
                if me.taken % 5 == 0 {
                    step.effect(id, Sound::Knockout);
                }
            }
        }
    }

    fn start(&self, world: &mut World<Self>) {
        world.spawn(Thing::Cloud { at: Vec2::ZERO });
        for _ in 0..self.switches.props {
            let prop = random_prop(world);
            world.spawn(prop);
        }
    }

    fn join(&self, world: &mut World<Self>, player: PlayerId) {
        world.spawn_for(
            player,
            Thing::Fighter(Fighter { at: Vec2::X * (player.0 % 3) as f32, ..Fighter::default() }),
        );
        world.spawn_for(player, Thing::Hand { card: 0 });
    }

    fn loaded(&self, world: &mut World<Self>, player: PlayerId) {
        self.join(world, player);
    }

    fn rules(&self, world: &mut World<Self>) {
        let effects = world.effects().to_vec();
        world.secrets.extend(effects);
    }

    fn is_common(thing: &Thing) -> bool {
        !matches!(thing, Thing::Hand { .. } | Thing::Cloud { .. })
    }

    fn public_input(stick: Stick) -> Stick {
        Stick { card: 0, ..stick }
    }

    fn guess(&self, last: Stick, _: u32) -> Stick {
        if self.switches.guesses_rest { Stick::default() } else { last }
    }

    fn waits_for_server(sound: &Sound) -> bool {
        *sound == Sound::Knockout
    }

    fn hit_entity(&self, thing: &Thing, ray: &Ray) -> Option<f32> {
        Some((thing.position()?.x - ray.origin.x) as f32).filter(|distance| *distance >= 0.0)
    }

    fn bot(&self, held: &mut Stick, bot: &mut Bot<Self>) -> Stick {
        if bot.rng.chance(0.05) {
            (held.walk, held.card) = (bot.rng.between(-1.0, 1.0), bot.rng.bits() as u8);
        }
        Stick { punch: bot.rng.chance(0.03), ..*held }
    }
}

pub fn random_prop(world: &mut World<Duel>) -> Thing {
    let mut point = || Vec3::from_array([(); 3].map(|()| world.rng.between(-30.0, 30.0)));
    Thing::Prop { at: point(), others: [(); 4].map(|()| point()) }
}

pub fn fighters(entities: &[Entity<Thing>]) -> Vec<(PlayerId, Fighter)> {
    let fighter = |entity: &Entity<Thing>| {
        if let Thing::Fighter(fighter) = entity.state {
            Some((entity.player()?, fighter))
        } else {
            None
        }
    };
    entities.iter().filter_map(fighter).collect()
}

pub fn net(name: &str) -> Link {
    Link::named(name).unwrap()
}

pub fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

pub fn room(seed: u64) -> RoomSettings {
    let mut room = RoomSettings::default();
    room.seed = Some(seed);
    room
}

pub fn lab(switches: Switches, seed: u64) -> Lab<Duel> {
    Lab::new(&switches, room(seed)).unwrap()
}

pub fn holding(link: Link, stick: Stick) -> Peer<Duel> {
    Peer::scripted(link, move |_, _| stick)
}

pub fn corrections(lab: &mut Lab<Duel>, player: PlayerId) -> Vec<Correction> {
    let correction =
        |notice| if let Notice::Corrected(correction) = notice { Some(correction) } else { None };
    lab.notices(player).into_iter().filter_map(correction).collect()
}

/// Runs for two seconds, and checks that each of these clients then holds a recent tick as the server had it.
pub fn assert_in_step(lab: &mut Lab<Duel>, players: &[PlayerId]) {
    let mut history = Vec::new();
    for _ in 0..120 {
        lab.step();
        let common = lab.world().entities().iter().filter(|entity| Duel::is_common(&entity.state));
        history.push((lab.world().tick(), common.cloned().collect::<Vec<_>>()));
    }
    for &player in players {
        let (tick, entities) = lab.client(player).unwrap().confirmed();
        let truth = history[60..].iter().find(|(at, _)| *at == tick);
        assert!(
            truth.is_some_and(|(_, truth)| truth == entities),
            "{player} is at {tick}, and the server at {}",
            lab.world().tick()
        );
    }
    assert_eq!(lab.summary().clients.corrections.desync, 0);
}
