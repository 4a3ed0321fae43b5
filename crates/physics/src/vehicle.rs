//! Wheels as rays: a spring holds the body up, and a tyre drives it and keeps it from sliding.

use foretick::Ray;
use foretick::glam::{DVec3, Quat, Vec3};
use foretick::movement::internal::within;
use foretick::movement::{Impact, Level, Pose, SettingError};
use serde::{Deserialize, Serialize};

use crate::broad_phase::{Obstacle, Other, Outline};
use crate::step::Tick;
use crate::{Body, RigidBody, RigidState};

pub(crate) const MOST_WHEELS: usize = 16;

/// The share of its true lever that a tyre's sideways force has, so that a hard turn does not roll the body.
const ROLL: f32 = 0.2;

/// One wheel of a vehicle, which faces its own -Z.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Wheel {
    /// Its centre when the spring is pressed all the way, in the body's space.
    pub mount: Vec3,
    /// In metres. Default 0.35.
    pub radius: f32,
    /// How far below the mount the spring lets it hang, in metres. Default 0.3.
    pub travel: f32,
    /// How often the body would bob on its springs, in Hz. Default 2.
    pub frequency: f32,
    /// The springs' damping, where 1 is just enough not to bob. Default 0.6.
    pub damping: f32,
    /// The tyre's coefficient of friction. Default 1.2.
    pub grip: f32,
    /// How far full steering turns it to the left, in degrees. Default 0.
    pub steering: f32,
    /// The acceleration that it gives the vehicle at full throttle, in m/s². Default 3.
    pub power: f32,
}

impl Default for Wheel {
    fn default() -> Self {
        Self::at(Vec3::ZERO)
    }
}

impl Wheel {
    /// A driven wheel that does not steer.
    pub fn at(mount: Vec3) -> Self {
        Self {
            mount,
            radius: 0.35,
            travel: 0.3,
            frequency: 2.0,
            damping: 0.6,
            grip: 1.2,
            steering: 0.0,
            power: 3.0,
        }
    }

    pub(crate) fn validate(&self) -> Result<(), SettingError> {
        within("the distance to a wheel's mount", self.mount.length(), 0.0, 100.0)?;
        within("a wheel's radius", self.radius, 0.01, 10.0)?;
        within("a wheel's travel", self.travel, 0.01, 10.0)?;
        within("a wheel's frequency", self.frequency, 0.1, 20.0)?;
        within("a wheel's damping", self.damping, 0.0, 10.0)?;
        within("a wheel's grip", self.grip, 0.0, 10.0)?;
        within("a wheel's steering", self.steering, -90.0, 90.0)?;
        within("a wheel's power", self.power, 0.0, 1000.0)
    }

    pub(crate) fn reach(&self) -> f32 {
        self.mount.length() + self.travel + self.radius
    }

    fn ray(&self, state: &RigidState) -> Ray {
        let turn = state.turn();
        Ray {
            origin: state.position + (turn * self.mount).as_dvec3(),
            direction: turn * Vec3::NEG_Y,
            range: self.travel + self.radius,
            radius: 0.0,
        }
    }

    fn turn(&self, state: &RigidState, steer: f32) -> Quat {
        let (sin, cos) = libm::sincosf((self.steering * steer.clamp(-1.0, 1.0)).to_radians() / 2.0);
        state.turn() * Quat::from_xyzw(0.0, sin, 0.0, cos)
    }
}

impl RigidBody {
    /// Where to draw each wheel, as it hangs on to the level.
    pub fn wheel_poses(
        &self,
        state: &RigidState,
        steer: f32,
        level: &Level,
    ) -> impl Iterator<Item = Pose> {
        self.wheels.iter().map(move |wheel| {
            let ray = wheel.ray(state);
            let hang = level
                .cast(&ray, self.mask)
                .map_or(wheel.travel, |ground| (ground.distance - wheel.radius).max(0.0));
            Pose { position: ray.at(hang), rotation: wheel.turn(state, steer) }
        })
    }
}

/// What a vehicle's driver does in one tick.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Drive {
    /// From -1, backward, to 1.
    pub throttle: f32,
    /// From -1, to the right, to 1.
    pub steer: f32,
    /// From 0 to 1, which locks the wheels.
    pub brake: f32,
}

/// A wheel on the ground, and what that is.
pub(crate) type Footing = (Wheel, Impact, Other);

impl Tick<'_, '_> {
    /// Lists what each wheel of a body is on, and wakes it.
    pub fn find_ground(&mut self, index: usize) -> Vec<Footing> {
        let Body { kind, state, .. } = self.bodies[index];
        let is_near = |position: DVec3, radius: f32| {
            position.distance(state.position) < f64::from(radius + kind.reach())
        };
        let bodies = self.bodies.iter().enumerate().filter(|&(other, body)| {
            other != index
                && !body.is_outsider
                && is_near(body.state.position, body.kind.shape.bounding_radius())
        });
        let obstacles = self
            .obstacles
            .iter()
            .enumerate()
            .filter(|(_, it)| it.character.is_none() && is_near(it.pose.position, it.radius()));
        let near: Vec<_> = (bodies.map(|(at, body)| (Other::Body(at), Obstacle::body(body))))
            .chain(obstacles.map(|(at, obstacle)| (Other::Obstacle(at), *obstacle)))
            .filter(|(_, other)| other.layers.meets(kind.mask))
            .collect();
        let ground = |wheel: &Wheel| {
            let ray = wheel.ray(&state);
            let hits = near.iter().filter_map(|(other, it)| match it.outline {
                Outline::Shape(shape) => Some((shape.cast(it.pose, &ray)?, *other, it.id)),
                Outline::Compound(compound) => Some((compound.cast(it.pose, &ray)?, *other, it.id)),
            });
            let level = self.level.cast(&ray, kind.mask).map(|hit| (hit, Other::Level, 0));
            let (hit, other, _) = level
                .into_iter()
                .chain(hits)
                .min_by(|a, b| a.0.distance.total_cmp(&b.0.distance).then(a.2.cmp(&b.2)))?;
            Some((*wheel, hit, other))
        };
        let found: Vec<_> = kind.wheels.iter().filter_map(ground).collect();
        for &(_, _, other) in &found {
            self.wheel_links.push((index, other));
            if let Other::Body(other) = other {
                self.wake(other);
            }
        }
        found
    }

    /// Adds the forces of the wheels that are on the ground.
    pub fn drive(&mut self, index: usize, grounded: &[Footing]) {
        let body = self.bodies[index].clone();
        let (kind, Drive { throttle, steer, brake }) = (body.kind, body.drive);
        let (up, share) = (body.state.turn() * Vec3::Y, kind.mass / kind.wheels.len() as f32);
        for &(wheel, Impact { point, normal, distance, .. }, other) in grounded {
            let ground = match other {
                Other::Level => Vec3::ZERO,
                Other::Obstacle(other) => self.obstacles[other].velocity_at(point),
                Other::Body(other) => self.bodies[other].velocity_at(point),
            };
            let velocity = body.velocity_at(point) - ground;
            // A spring that is too stiff for the tick would shake itself apart.
            let rate = (wheel.frequency * std::f32::consts::TAU).min(0.8 / self.dt);
            let damper = (2.0 * wheel.damping * rate).min(0.8 / self.dt) * velocity.dot(normal);
            let load = (share * (rate * rate * (wheel.travel + wheel.radius - distance) - damper))
                .max(0.0)
                * up.dot(normal).max(0.0);

            let ahead = (wheel.turn(&body.state, steer) * Vec3::NEG_Z)
                .reject_from_normalized(normal)
                .normalize_or_zero();
            // Its share of the force that would stop it sliding within the tick, on a slope too.
            let pull = Vec3::NEG_Y * (kind.gravity * kind.mass);
            let hold = |way: Vec3| {
                -(velocity.dot(way) * body.mass_at(way, point) / self.dt + pull.dot(way))
                    / grounded.len() as f32
            };
            let (side, most) = (ahead.cross(normal), wheel.grip * load);
            let resistance = (brake.clamp(0.0, 1.0) * wheel.grip + kind.rolling_resistance) * load;
            let along = throttle.clamp(-1.0, 1.0) * wheel.power * kind.mass
                + hold(ahead).min(resistance).max(-resistance);
            let tyre = (ahead * along + side * hold(side)).clamp_length_max(most);

            let raised = point - (up * (body.arm(point).dot(up) * (1.0 - ROLL))).as_dvec3();
            self.add_load(index, normal * load, point);
            self.add_load(index, tyre, raised);
            if let Other::Body(other) = other {
                self.add_limited_load(other, -(normal * load + tyre), point);
            }
        }
    }
}
