//! A bot that moves like a person, so that what is measured with it means something.

use foretick::glam::{DVec3, Vec2, Vec3Swizzles};
use foretick::movement::PlayerInput;
use foretick::{Bot, EntityId, Game, Ray, Rng};

use crate::{Arena, Fighter, Input, Mode, Thing};

/// The fastest turn in degrees a second, and the most that the aim shakes in a tick in degrees.
const TURN_RATE: f32 = 360.0;
const TREMOR: f32 = 0.3;
/// The mean seconds between jumps, grenades and flights of the drone, and a flight's mean length.
const JUMP_EVERY: f32 = 3.0;
const THROW_EVERY: f32 = 8.0;
const FLY_EVERY: f32 = 90.0;
const FLIGHT: f32 = 3.0;
/// It takes aim within this many metres, and fires within this many degrees of where it means to.
const SIGHT: f64 = 35.0;
const ON_TARGET: f32 = 2.0;
/// The most by which it misjudges a target's place, and how close it likes to get, in metres.
const AIM_ERROR: f32 = 0.7;
const DISTANCE: f64 = 6.0;
/// Seconds between two looks at its target.
const GLANCE: f32 = 0.06;

/// What a bot remembers.
#[derive(Debug, Default)]
pub struct Brain {
    /// What it is holding down, and where it looks.
    held: PlayerInput,
    /// The yaw and the pitch that it is turning to.
    heading: Vec2,
    /// Seconds until it makes up its mind again, and until it may fire.
    until_next_choice: f32,
    trigger: f32,
    /// Seconds until it looks at its target again.
    glance: f32,
    /// Whom it aims at, and by how many metres to the left and above it misjudges.
    target: Option<(EntityId, Vec2)>,
}

/// The yaw and the pitch that look from one place at another.
fn aim(from: DVec3, to: DVec3) -> Vec2 {
    let way = (to - from).as_vec3();
    Vec2::new(libm::atan2f(-way.x, -way.z), libm::atan2f(way.y, way.xz().length()))
        .map(f32::to_degrees)
}

fn either_way(rng: &mut Rng, most: f32) -> Vec2 {
    Vec2::new(rng.between(-most, most), rng.between(-most, most))
}

impl Brain {
    pub(crate) fn think(&mut self, arena: &Arena, bot: &mut Bot<Arena>) -> Input {
        let Some(Thing::Fighter(me)) = bot.me() else { return Input::default() };
        let (dt, armed) = (bot.dt, arena.setup.mode == Mode::Arena && me.health > 0);
        (self.until_next_choice, self.trigger) = (self.until_next_choice - dt, self.trigger - dt);
        if self.until_next_choice <= 0.0 {
            self.decide(bot.rng);
            self.glance = 0.0;
            self.target =
                if armed && bot.rng.chance(0.7) { pick_target(arena, me, bot) } else { None };
        }
        self.glance -= dt;
        if self.glance <= 0.0
            && let Some((id, error)) = self.target
        {
            self.glance = GLANCE;
            match bot.scene().get(id).and_then(|entity| arena.shape(&entity.state)) {
                Some((_, pose)) => self.follow(me.eye(&arena.setup.player), pose.position, error),
                None => self.target = None,
            }
        }

        let left = Vec2::new(
            libm::remainderf(self.heading.x - self.held.yaw, 360.0),
            self.heading.y - self.held.pitch,
        );
        let turn = left.clamp_length_max(TURN_RATE * dt);
        (self.held.yaw, self.held.pitch) =
            (libm::remainderf(self.held.yaw + turn.x, 360.0), self.held.pitch + turn.y);
        let shake = either_way(bot.rng, TREMOR);

        let on_target = armed && self.target.is_some() && left.length() < ON_TARGET;
        let fire = on_target && self.trigger <= 0.0;
        if fire {
            self.trigger = bot.rng.between(0.35, 0.7);
        }
        let flying = bot.predicted().iter().any(|entity| matches!(entity.state, Thing::Drone(_)));
        Input {
            walk: PlayerInput {
                jump: bot.rng.chance(dt / JUMP_EVERY),
                yaw: self.held.yaw + shake.x,
                pitch: self.held.pitch + shake.y,
                ..self.held
            },
            fire,
            throw: on_target && bot.rng.chance(dt / THROW_EVERY),
            drone: armed && bot.rng.chance(dt / if flying { FLIGHT } else { FLY_EVERY }),
        }
    }

    fn follow(&mut self, eye: DVec3, target: DVec3, error: Vec2) {
        let distance = eye.distance(target);
        if distance < DISTANCE {
            self.held.movement.y = -1.0;
        }
        self.heading = aim(eye, target) + (error / distance.max(1.0) as f32).map(f32::to_degrees);
    }

    fn decide(&mut self, rng: &mut Rng) {
        self.until_next_choice = rng.between(0.2, 1.2);
        self.heading = Vec2::new(rng.between(-180.0, 180.0), rng.between(-15.0, 15.0));
        let strafe = if rng.chance(0.3) { 1f32.copysign(rng.between(-1.0, 1.0)) } else { 0.0 };
        self.held.movement = Vec2::new(strafe, 1.0);
        self.held.run = rng.chance(0.5);
        self.held.crouch = rng.chance(0.08);
    }
}

/// The nearest living fighter that it draws and has a clear line to, and an error of aim.
fn pick_target(arena: &Arena, me: &Fighter, bot: &mut Bot<Arena>) -> Option<(EntityId, Vec2)> {
    let (eye, player, error) =
        (me.eye(&arena.setup.player), bot.player, either_way(bot.rng, AIM_ERROR));
    let mut nearest = (SIGHT, None);
    for entity in bot
        .scene()
        .entities()
        .iter()
        .filter(|entity| entity.player().is_some_and(|other| other != player))
    {
        let Some((_, pose)) = arena.shape(&entity.state) else { continue };
        let (way, distance) = ((pose.position - eye).as_vec3(), pose.position.distance(eye));
        let ray = Ray {
            origin: eye,
            direction: way.normalize_or_zero(),
            range: distance as f32,
            radius: 0.0,
        };
        if distance < nearest.0 && arena.hit_level(&ray).is_none() {
            nearest = (distance, Some((entity.id(), error)));
        }
    }
    nearest.1
}
