//! The step that the server and the clients share.

use std::time::Duration;

use arrayvec::ArrayVec;
use foretick::glam::{DVec3, Quat, Vec3};
use foretick::movement::{
    BodySettings, BodyState, DroneInput, Facing, FacingSettings, Forces, Layers, MoveReport,
    Neighbour, PlayerInput, PlayerState, Push, Shape, Solid, Surroundings, simulate, step_body,
    step_drone,
};
use foretick::{Entity, EntityId, PlayerId, Ray, Replicate, Scene, Step};

use crate::setup::MOST_PROPS;
use crate::{Arena, Effect, Fighter, Input, Mode, Thing, ticks};

/// Seconds between shots and between throws, and a grenade's life.
const RELOAD: f32 = 0.25;
const REARM: f32 = 3.0;
const FUSE: f32 = 1.2;
/// In metres, and in metres a second.
const RANGE: f32 = 120.0;
const THROW_SPEED: f32 = 14.0;
/// A fighter still acts for this many seconds after it dies. Its player has not heard yet, and a
/// shot that was fair on the shooter's screen should count.
const LAST_STAND: f32 = 0.5;
/// Whatever falls this many metres below the level is put back.
const ABYSS: f64 = 10.0;
/// How far past its own bounds a mover looks for others, in metres, and the most that it heeds.
const REACH: f32 = 0.4;
const MOST_NEIGHBOURS: usize = 16;

/// The moving things that a set's members can meet.
#[derive(Default)]
struct MovingObstacles {
    solids: ArrayVec<Solid, { 2 * MOST_PROPS }>,
    players: ArrayVec<Neighbour, MOST_NEIGHBOURS>,
}

/// The server numbers everything that is solid, so the low half of an id is enough.
fn short(id: EntityId) -> u32 {
    if id.spawned_by().is_none() { id.0 as u32 } else { u32::MAX }
}

fn grenade() -> BodySettings {
    let mut body = BodySettings::default();
    (body.shape, body.mask) =
        (Shape::Sphere { radius: 0.1 }, Layers::LEVEL | Layers::SOLIDS | crate::STOPS_SHOTS);
    (body.mass, body.bounce) = (0.5, 0.4);
    body
}

impl Arena {
    pub(crate) fn spawn(&self, number: usize) -> DVec3 {
        self.setup.spawns[number % self.setup.spawns.len()]
    }

    pub(crate) fn has_fallen(&self, position: DVec3) -> bool {
        position.y < self.level.bounds()[0].y - ABYSS
    }

    /// Platforms move first, then bodies, then fighters, each against those before it.
    pub(crate) fn step_set(&self, set: &mut [Entity<Thing>], step: &mut Step<Self>) {
        let mut obstacles = MovingObstacles::default();
        if self.setup.mode == Mode::Arena {
            self.gather(set, step, &mut obstacles);
        }
        for entity in set.iter_mut() {
            let id = short(entity.id());
            if let Thing::Platform { index, state } = &mut entity.state
                && let Some(platform) = self.setup.platforms.get(usize::from(*index))
            {
                let before = std::mem::replace(state, platform.step(state, step.dt));
                obstacles.solids.try_push(platform.solid(id, &before, state)).ok();
            }
        }
        set.iter_mut().for_each(|entity| self.step_body(entity, &mut obstacles, step));

        let flying = set.iter().any(|entity| matches!(entity.state, Thing::Drone(_)));
        for at in 0..set.len() {
            for push in self.step_fighter(&mut set[at], flying, &obstacles, step) {
                let pushed = set.iter_mut().find(|entity| short(entity.id()) == push.solid);
                if let Some(Thing::Crate { index, body }) = pushed.map(|entity| &mut entity.state)
                    && let Some((settings, _)) = self.setup.crates.get(usize::from(*index))
                {
                    body.push(settings, &push);
                }
            }
        }
    }

    /// What `player`'s fighter would stand on and run into in a tick of `dt` seconds, among the
    /// things in `scene`: for a debug overlay.
    pub fn feel(
        &self,
        scene: &Scene<Thing>,
        player: PlayerId,
        walk: &PlayerInput,
        dt: f32,
    ) -> Option<MoveReport> {
        let (entity, mut obstacles) = (scene.entity_of(player)?, MovingObstacles::default());
        let Thing::Fighter(fighter) = &entity.state else { return None };
        let solid = |other: &&Entity<Thing>| !matches!(other.state, Thing::Fighter(_));
        scene.entities().iter().filter(solid).for_each(|other| self.add(other, dt, &mut obstacles));
        let around = self.around(entity.id(), &obstacles);
        Some(simulate(&fighter.body, walk, &self.setup.player, &around, dt).1)
    }

    /// The radius of a ball round a thing's position that holds it.
    pub(crate) fn extent(&self, thing: &Thing) -> f32 {
        match thing {
            Thing::Fighter(_) => self.setup.player.height,
            _ => self.shape(thing).map_or(0.1, |(shape, _)| shape.bounding_radius()),
        }
    }

    /// Lists the set's own crates and fighters as the tick begins, and the outsiders close to it.
    fn gather(
        &self,
        set: &[Entity<Thing>],
        step: &mut Step<Self>,
        obstacles: &mut MovingObstacles,
    ) {
        let dt = step.dt;
        let platforms =
            self.setup.platforms.iter().map(|platform| platform.shape.bounding_radius());
        let widest = platforms.fold(self.setup.player.height, f32::max);
        for entity in set.iter().filter(|entity| !matches!(entity.state, Thing::Platform { .. })) {
            self.add(entity, dt, obstacles);
            let Some(position) = entity.state.position() else { continue };
            let extent = self.extent(&entity.state) + REACH;
            let may_touch = |other: &Entity<Thing>| match (&entity.state, &other.state) {
                (_, Thing::Drone(_) | Thing::Grenade { .. })
                | (Thing::Grenade { .. }, Thing::Fighter(_)) => false,
                (Thing::Fighter(_), Thing::Fighter(Fighter { body, .. })) => {
                    (body.position - position).with_y(0.0).length()
                        < f64::from(2.0 * self.setup.player.radius + REACH)
                }
                (_, other) => other.position().is_some_and(|at| {
                    at.distance(position) < f64::from(extent + self.extent(other))
                }),
            };
            step.nearby(position, extent + widest, may_touch)
                .iter()
                .for_each(|other| self.add(other, dt, obstacles));
        }
    }

    fn add(&self, entity: &Entity<Thing>, dt: f32, obstacles: &mut MovingObstacles) {
        let id = short(entity.id());
        if obstacles.solids.iter().any(|solid| solid.id == id)
            || obstacles.players.iter().any(|player| player.id == id)
        {
            return;
        }
        let solid = match &entity.state {
            Thing::Fighter(fighter) => {
                obstacles.players.try_push(fighter.body.neighbour(id, &self.setup.player)).ok();
                None
            }
            Thing::Crate { index, body } => self
                .setup
                .crates
                .get(usize::from(*index))
                .map(|(settings, _)| settings.solid(id, body, body)),
            Thing::Platform { index, state } => {
                self.setup.platforms.get(usize::from(*index)).map(|platform| {
                    // An onlooker does not have its phase, and takes it to be standing still.
                    let known = platform.state_at(state.phase, dt) == *state;
                    platform.solid(
                        id,
                        state,
                        &if known { platform.step(state, dt) } else { *state },
                    )
                })
            }
            Thing::Drone(_) | Thing::Grenade { .. } => None,
        };
        solid.and_then(|solid| obstacles.solids.try_push(solid).ok());
    }

    fn around<'a>(&'a self, id: EntityId, obstacles: &'a MovingObstacles) -> Surroundings<'a> {
        Surroundings {
            level: &self.level,
            solids: &obstacles.solids,
            players: &obstacles.players,
            own_id: short(id),
        }
    }

    fn step_body(
        &self,
        entity: &mut Entity<Thing>,
        obstacles: &mut MovingObstacles,
        step: &mut Step<Self>,
    ) {
        let (id, input, dt) = (entity.id(), step.input(entity), step.dt);
        let around = self.around(id, obstacles);
        match &mut entity.state {
            Thing::Drone(body) => {
                let sticks = input.map(|input| steer(body, &input.walk)).unwrap_or_default();
                *body = step_drone(body, &sticks, &self.setup.drone, &around, dt).0;
            }
            Thing::Grenade { body, fuse } => {
                *body = step_body(body, &Forces::default(), &grenade(), &around, dt).0;
                *fuse = fuse.saturating_sub(1);
                if *fuse == 0 {
                    step.effect(id, Effect::Explosion(body.position));
                    step.remove(id);
                }
            }
            Thing::Crate { index, body } => {
                let Some((settings, start)) = self.setup.crates.get(usize::from(*index)) else {
                    return;
                };
                let before = std::mem::replace(
                    body,
                    step_body(body, &Forces::default(), settings, &around, dt).0,
                );
                if let Some(solid) = obstacles.solids.iter_mut().find(|solid| solid.id == short(id))
                {
                    *solid = settings.solid(solid.id, &before, body);
                }
                if self.has_fallen(body.position) {
                    *body = BodyState::at(*start);
                    entity.mark_teleported();
                }
            }
            Thing::Fighter(_) | Thing::Platform { .. } => {}
        }
    }

    /// Returns the pushes that it gave.
    fn step_fighter(
        &self,
        entity: &mut Entity<Thing>,
        flying: bool,
        obstacles: &MovingObstacles,
        step: &mut Step<Self>,
    ) -> ArrayVec<Push, 4> {
        let (id, life, dt) = (entity.id(), entity.teleports(), step.dt);
        let (Some(input), Thing::Fighter(fighter)) = (step.input(entity), &mut entity.state) else {
            return ArrayVec::new();
        };
        fighter.down = if fighter.health == 0 { fighter.down.saturating_add(1) } else { 0 };
        let idle = PlayerInput {
            yaw: fighter.body.yaw,
            pitch: fighter.body.pitch,
            ..PlayerInput::default()
        };
        let input = match (fighter.down > ticks(LAST_STAND, dt), flying) {
            (true, _) => Input { walk: idle, ..Input::default() },
            (false, true) => Input { walk: idle, drone: input.drone, ..Input::default() },
            (false, false) => *input,
        };
        let (body, report) = simulate(
            &fighter.body,
            &input.walk,
            &self.setup.player,
            &self.around(id, obstacles),
            dt,
        );
        let mut facing = Facing::new(FacingSettings::default(), fighter.facing);
        facing.update(body.velocity, Duration::from_secs_f32(dt));
        (fighter.body, fighter.facing) = (body, facing.yaw());

        let effects = [
            report.jumped.then_some(Effect::Jump),
            report.landed.map(Effect::Land),
            report.crushed.then_some(Effect::Crushed),
        ];
        effects.into_iter().flatten().for_each(|effect| step.effect(id, effect));
        if self.setup.mode == Mode::Arena {
            self.fight(id, fighter, &input, step);
        }
        if self.has_fallen(body.position) {
            fighter.body = PlayerState::at(self.spawn(short(id) as usize + usize::from(life)));
            entity.mark_teleported();
        }
        report.pushes().iter().copied().take(4).collect()
    }

    fn fight(&self, id: EntityId, fighter: &mut Fighter, input: &Input, step: &mut Step<Self>) {
        (fighter.reload, fighter.rearm) =
            (fighter.reload.saturating_sub(1), fighter.rearm.saturating_sub(1));
        let eye = fighter.eye(&self.setup.player);
        if input.fire && fighter.reload == 0 {
            fighter.reload = ticks(RELOAD, step.dt);
            step.shoot(Ray {
                origin: eye,
                direction: fighter.body.look(),
                range: RANGE,
                radius: 0.0,
            });
            step.effect(id, Effect::MuzzleFlash);
        }
        if input.throw && fighter.rearm == 0 {
            fighter.rearm = ticks(REARM, step.dt);
            let velocity =
                fighter.body.look() * THROW_SPEED + Vec3::Y * 3.0 + fighter.body.velocity;
            step.spawn(
                id,
                Thing::Grenade {
                    body: BodyState { velocity, ..BodyState::at(eye) },
                    fuse: ticks(FUSE, step.dt),
                },
            );
        }
        if input.drone {
            // The rules grant the drone. Until its player has heard, it must not predict a shot.
            fighter.reload = fighter.reload.max(ticks(LAST_STAND, step.dt));
            step.effect(id, Effect::DroneSwitch);
        }
    }
}

/// The rotation of something upright that looks this way.
pub(crate) fn upright(yaw: f32, pitch: f32) -> Quat {
    let look = |pitch| PlayerState { yaw, pitch, ..PlayerState::default() }.look();
    let (ahead, right) = (look(pitch), look(0.0).cross(Vec3::Y));
    Quat::from_rotation_axes(right, right.cross(ahead), -ahead).normalize()
}

/// The sticks that move a drone as a fighter would, and turn it upright toward the look by the shortest way.
fn steer(body: &BodyState, walk: &PlayerInput) -> DroneInput {
    let inverse = body.rotation.normalize().conjugate();
    let turn = inverse * upright(walk.yaw, walk.pitch);
    let wanted = turn.xyz() * 2.0_f32.copysign(turn.w) - inverse * body.spin / 360.0;
    DroneInput {
        thrust: Vec3::new(
            walk.movement.x,
            f32::from(walk.run) - f32::from(walk.crouch),
            walk.movement.y,
        ),
        turn: wanted * Vec3::new(2.0, 2.0, -2.0),
        hover: !walk.crouch,
    }
}
