//! The game, which the server, the bots and the page share.

use foretick::glam::{DVec3, Quat, Vec3, dvec3, vec3};
use foretick::movement::{Collider, Level, Mesh, Pose, Shape, Surroundings};
use foretick::physics::{self, Body, RigidBody, RigidState, Wheel};
use foretick::{Audience, Bot, Entity, Game, Owner, PlayerId, Replicate, Step, World};
use serde::{Deserialize, Serialize};

/// Half the pitch, and half a goal's width, in metres. The goals are in the walls at either end of X.
const PITCH: Vec3 = vec3(30.0, 10.0, 20.0);
const GOAL: f64 = 7.0;
const BALL_RADIUS: f32 = 1.2;
/// A ball that stays by a wall for this many seconds is put back.
const DEAD_BALL: f32 = 3.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub struct Controls {
    #[net(precision = 0.05, min = -1, max = 1)]
    pub throttle: f32,
    /// To the left.
    #[net(precision = 0.05, min = -1, max = 1)]
    pub steer: f32,
    pub boost: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
pub enum Thing {
    Car(RigidState),
    Ball(RigidState),
}

impl Thing {
    fn body(&self) -> RigidState {
        let (Self::Car(body) | Self::Ball(body)) = self;
        *body
    }
}

/// The ball has been hit hard.
#[derive(Clone, Debug)]
pub struct Kick;

/// The goals of the players with even numbers, who attack +X, and of the others.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Score(pub [u32; 2]);

pub struct Ball {
    level: Level,
    car: RigidBody,
    ball: RigidBody,
}

/// The way along X that a player attacks.
fn attack(player: PlayerId) -> f64 {
    if player.0.is_multiple_of(2) { 1.0 } else { -1.0 }
}

/// A player's car, or with `None` the ball, at a kick-off.
fn kick_off(player: Option<PlayerId>) -> Thing {
    let Some(player) = player else { return Thing::Ball(RigidState::at(DVec3::Y * 3.0)) };
    let position = dvec3(-18.0 * attack(player), 0.8, f64::from(player.0 % 9) * 4.0 - 13.0);
    let rotation = Quat::from_rotation_y(-attack(player) as f32 * 90f32.to_radians());
    Thing::Car(RigidState::posed(Pose { position, rotation }))
}

impl Game for Ball {
    const NAME: &str = "ball";
    const PREDICT_EVERYONE: bool = true;
    type Setup = ();
    type Input = Controls;
    type State = Thing;
    type Event = ();
    type Effect = Kick;
    /// The score, and the seconds for which the ball has been by a wall.
    type Secrets = (Score, f32);
    type Brain = ();

    fn new((): ()) -> Result<Self, String> {
        // A floor, a roof and four walls: each is the pitch's own box, moved by its size.
        let sides = Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]).map(|way| {
            let centre = Vec3::Y * PITCH.y + way * PITCH * 2.0;
            Collider::solid(Shape::Box { half_extents: PITCH }, Pose::at(centre.as_dvec3()))
        });
        let level = Level::with_colliders(&Mesh::default(), &sides.collect::<Vec<_>>())
            .map_err(|error| error.to_string())?;
        let mut car = RigidBody::new(Shape::Box { half_extents: vec3(0.9, 0.35, 1.5) }, 180.0);
        for (x, z) in [(-0.8, -1.1), (0.8, -1.1), (-0.8, 1.1), (0.8, 1.1)] {
            let mut wheel = Wheel::at(vec3(x, -0.1, z));
            (wheel.steering, wheel.power) = (if z < 0.0 { 32.0 } else { 0.0 }, 3.5);
            car.wheels.push(wheel);
        }
        (car.damping, car.friction) = (0.6, 0.1);
        let mut ball = RigidBody::new(Shape::Sphere { radius: BALL_RADIUS }, 30.0);
        (ball.gravity, ball.bounce, ball.damping, ball.friction) = (13.0, 0.6, 0.2, 0.3);
        Ok(Self { level, car, ball })
    }

    fn step(&self, set: &mut [Entity<Thing>], step: &mut Step<Self>) {
        let body = |entity: &Entity<Thing>| {
            let kind = if entity.player().is_some() { &self.car } else { &self.ball };
            let mut body = Body::new(entity.id().0 as u32, kind, entity.state.body());
            // In the common set this answers for every player's car.
            if let Some(controls) = step.input(entity) {
                (body.drive.throttle, body.drive.steer) = (controls.throttle, controls.steer);
                body.force = body.state.rotation
                    * Vec3::NEG_Z
                    * (f32::from(controls.boost) * 8.0 * kind.mass);
            }
            body
        };
        let mut bodies: Vec<_> = set.iter().map(body).collect();
        // These few bodies are far within the limits.
        let Ok(hits) =
            physics::step(&mut bodies, &mut [], &[], &Surroundings::new(&self.level), step.dt)
        else {
            return;
        };
        for (entity, body) in set.iter_mut().zip(bodies) {
            let (Thing::Car(state) | Thing::Ball(state)) = &mut entity.state;
            *state = body.state;
            if entity.player().is_none()
                && hits
                    .iter()
                    .any(|hit| hit.body == body.id && hit.other.is_some() && hit.speed > 4.0)
            {
                step.effect(entity.id(), Kick);
            }
        }
    }

    fn start(&self, world: &mut World<Self>) {
        world.spawn(kick_off(None));
        _ = world.share(Owner::Room, Audience::All, &Score::default());
    }

    fn join(&self, world: &mut World<Self>, player: PlayerId) {
        world.spawn_for(player, kick_off(Some(player)));
    }

    fn rules(&self, world: &mut World<Self>) {
        let Some(ball) = world.entities().first().map(|ball| ball.state.body().position) else {
            return;
        };
        let gap = PITCH.as_dvec3() - ball.abs() - f64::from(BALL_RADIUS);
        world.secrets.1 = if gap.x.min(gap.z) < 2.0 { world.secrets.1 + world.dt() } else { 0.0 };
        let is_goal = gap.x < 0.3 && ball.z.abs() < GOAL;
        if is_goal {
            world.secrets.0.0[usize::from(ball.x < 0.0)] += 1;
            _ = world.share(Owner::Room, Audience::All, &{ world.secrets.0 });
        }
        let is_over = is_goal || world.secrets.1 > DEAD_BALL;
        let is_upturned =
            |body: RigidState| (body.rotation * Vec3::Y).y < 0.2 && body.velocity.length() < 1.0;
        for entity in world.entities_mut() {
            if is_over || (entity.player().is_some() && is_upturned(entity.state.body())) {
                entity.state = kick_off(entity.player());
                entity.mark_teleported();
            }
        }
    }

    fn bot(&self, (): &mut (), bot: &mut Bot<Self>) -> Controls {
        let (Some(me), Some(ball)) = (bot.me().map(Thing::body), bot.predicted().first()) else {
            return Controls::default();
        };
        let ball = ball.state.body().position;
        let (goal, gap) =
            (DVec3::X * attack(bot.player) * f64::from(PITCH.x), ball.distance(me.position));
        let behind_ball = ball - (goal - ball).normalize_or_zero() * (0.4 * gap).min(6.0);
        let way =
            (me.rotation.inverse() * (behind_ball - me.position).as_vec3()).normalize_or_zero();
        // What is close behind is reached by backing up.
        let backs_up = way.z > 0.3 && gap < 8.0;
        let steer = if way.z > 0.0 { -way.x.signum() } else { -3.0 * way.x };
        Controls {
            throttle: if backs_up { -0.7 } else { 1.0 },
            steer: if backs_up { -steer } else { steer },
            boost: way.z < -0.97,
        }
    }
}
