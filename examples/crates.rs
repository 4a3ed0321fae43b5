//! Characters knock over stacks of crates, which they predict. docs/physics.md explains it.
//!
//!     cargo run --release --example crates -- lab --net mobile

use foretick::glam::{DVec3, Quat, Vec2, Vec3, dvec3};
use foretick::movement::{
    Collider, Level, Mesh, PlayerInput, PlayerSettings, PlayerState, Pose, Shape, Surroundings,
};
use foretick::physics::{self, Body, Character, RigidBody, RigidState};
use foretick::{Bot, Entity, EntityId, Game, PlayerId, Replicate, Step, World};

const STACKS: [DVec3; 4] = [
    dvec3(-12.0, 0.0, -12.0),
    dvec3(12.0, 0.0, -12.0),
    dvec3(12.0, 0.0, 12.0),
    dvec3(-12.0, 0.0, 12.0),
];
const HEIGHT: u8 = 6;
/// A crate is predicted from this many metres away, which is more than a round trip's run.
const NEAR: f64 = 7.0;
/// The seconds after which the stacks are built again.
const ROUND: f32 = 15.0;

#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
enum Thing {
    Character(PlayerState),
    Crate(RigidState),
}

/// A crate has hit something at this many m/s.
#[derive(Clone, Debug)]
struct Thud(#[allow(dead_code, reason = "a client with sound would read it")] f32);

struct Crates {
    level: Level,
    wooden: RigidBody,
    character: PlayerSettings,
}

/// Only the rules spawn entities here, so their ids fit.
fn short(entity: &Entity<Thing>) -> u32 {
    entity.id().0 as u32
}

impl Game for Crates {
    const NAME: &str = "crates";
    type Setup = ();
    type Input = PlayerInput;
    type State = Thing;
    type Event = ();
    type Effect = Thud;
    /// The ticks of this round so far.
    type Secrets = u32;
    /// The stack that a bot runs for.
    type Brain = usize;

    fn new((): ()) -> Result<Self, String> {
        let floor = Collider::solid(
            Shape::Box { half_extents: Vec3::new(200.0, 1.0, 200.0) },
            Pose::at(DVec3::NEG_Y),
        );
        let level =
            Level::with_colliders(&Mesh::default(), &[floor]).map_err(|error| error.to_string())?;
        let wooden = RigidBody::new(Shape::Box { half_extents: Vec3::splat(0.4) }, 8.0);
        wooden.validate().map_err(|error| error.to_string())?;
        Ok(Self { level, wooden, character: PlayerSettings::default() })
    }

    fn step(&self, set: &mut [Entity<Thing>], step: &mut Step<Self>) {
        let (mut bodies, mut characters) = (Vec::new(), Vec::new());
        for entity in &*set {
            match entity.state {
                Thing::Crate(state) => bodies.push(Body::new(short(entity), &self.wooden, state)),
                Thing::Character(state) => {
                    let input = step.input(entity).copied().unwrap_or_default();
                    characters.push(Character::new(short(entity), &self.character, state, input));
                }
            }
        }
        // Crates that another set steps still block those of this one, and hold them up.
        for place in set.iter().filter_map(|entity| entity.state.position()) {
            for other in step.nearby(place, 2.0, |other| matches!(other.state, Thing::Crate(_))) {
                if let (Thing::Crate(state), false) =
                    (other.state, bodies.iter().any(|body| body.id == short(other)))
                {
                    bodies.push(Body::outsider(short(other), &self.wooden, state));
                }
            }
        }
        // These few bodies are far within the limits.
        let Ok(collisions) = physics::step(
            &mut bodies,
            &mut characters,
            &[],
            &Surroundings::new(&self.level),
            step.dt,
        ) else {
            return;
        };

        let (mut bodies, mut characters) = (bodies.iter(), characters.iter());
        for entity in set {
            match &mut entity.state {
                Thing::Crate(state) => *state = bodies.next().map_or(*state, |body| body.state),
                Thing::Character(state) => {
                    *state = characters.next().map_or(*state, |character| character.state)
                }
            }
            if let Some(hit) =
                collisions.iter().find(|hit| hit.body == short(entity) && hit.speed > 3.0)
            {
                step.effect(entity.id(), Thud(hit.speed));
            }
        }
    }

    fn start(&self, world: &mut World<Self>) {
        for (foot, level) in
            STACKS.into_iter().flat_map(|foot| (0..HEIGHT).map(move |level| (foot, level)))
        {
            let position = foot + DVec3::Y * (0.4 + 0.8 * f64::from(level));
            let rotation = Quat::from_rotation_y(world.rng.between(-0.3, 0.3));
            world.spawn(Thing::Crate(RigidState::posed(Pose { position, rotation })));
        }
    }

    fn join(&self, world: &mut World<Self>, player: PlayerId) {
        world.spawn_for(
            player,
            Thing::Character(PlayerState::at(DVec3::X * f64::from(player.0 % 8))),
        );
    }

    fn rules(&self, world: &mut World<Self>) {
        let crates = |world: &World<Self>| -> Vec<(EntityId, DVec3)> {
            let placed = |entity: &Entity<Thing>| {
                if let Thing::Crate(state) = entity.state {
                    Some((entity.id(), state.position))
                } else {
                    None
                }
            };
            world.entities().iter().filter_map(placed).collect()
        };
        world.secrets += 1;
        if world.secrets as f32 * world.dt() > ROUND {
            world.secrets = 0;
            crates(world).into_iter().for_each(|(id, _)| _ = world.remove(id));
            self.start(world);
        }
        // Each crate is predicted by the nearest player alone, so that a stack is stepped in one set.
        let players: Vec<_> = world
            .players()
            .filter_map(|player| Some((player, world.entity_of(player)?.state.position()?)))
            .collect();
        for (id, place) in crates(world) {
            let distance = |at: DVec3| (at - place).with_y(0.0).length();
            let nearest = players
                .iter()
                .filter(|(_, at)| distance(*at) < NEAR)
                .min_by(|a, b| distance(a.1).total_cmp(&distance(b.1)));
            for &(player, _) in &players {
                if nearest.is_none_or(|nearest| nearest.0 != player) {
                    world.stop_predicting(player, id);
                } else {
                    // A character and ten crates fill a set. Any more stay interpolated.
                    world.predict(player, id);
                }
            }
        }
    }

    fn bot(&self, goal: &mut usize, bot: &mut Bot<Self>) -> PlayerInput {
        let Some(at) = bot.me().and_then(Thing::position) else { return PlayerInput::default() };
        let way = STACKS[(*goal + bot.player.0 as usize) % STACKS.len()] - at;
        *goal += usize::from(way.with_y(0.0).length() < 0.5);
        PlayerInput {
            movement: Vec2::new(way.x as f32, -way.z as f32).normalize_or_zero(),
            run: true,
            ..PlayerInput::default()
        }
    }
}

fn main() -> std::process::ExitCode {
    foretick::cli::run::<Crates>(())
}

#[test]
fn bots_knock_over_the_stacks_that_they_predict_with_no_desync() {
    use foretick::lab::{Lab, Peer, check_determinism};
    use foretick::{Link, Notice, RoomSettings};

    check_determinism::<Crates>(&(), 3, 600, 1).unwrap();
    let mut lab = Lab::<Crates>::new(&(), RoomSettings::default()).unwrap();
    let [first, ..] = [(); 3].map(|()| lab.add(Peer::bot(Link::named("mobile").unwrap())).unwrap());
    let high = |lab: &Lab<Crates>| {
        lab.world()
            .entities()
            .iter()
            .filter(|entity| entity.state.position().unwrap().y > 2.0)
            .count()
    };
    let mut most_predicted = 0;
    for round in 0..3 {
        assert!(high(&lab) >= 6, "round {round}");
        for _ in 0..14 * 60 {
            lab.step();
            most_predicted = most_predicted.max(lab.client(first).unwrap().predicted().1.len());
        }
        assert!(
            high(&lab) < 4
                && lab.notices(first).iter().any(|notice| matches!(notice, Notice::Effect { .. }))
        );
        lab.run(std::time::Duration::from_millis(1050));
    }
    assert!(most_predicted > HEIGHT.into() && lab.summary().clients.corrections.desync == 0);
}
