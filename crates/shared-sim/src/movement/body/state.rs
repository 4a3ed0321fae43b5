//! A body's settings and state, and the forces on it.

use std::fmt;

use glam::{DVec3, Quat, Vec3};
use serde::{Deserialize, Serialize};

use super::Integrator;
use crate::Replicate;
use crate::movement::limits::within;
use crate::movement::{Layers, Pose, Push, SettingError, Shape, Solid};

/// The rules of a body. The defaults make a crate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BodySettings {
    /// Its shape. A cylinder moves as the box round it. Default a 1 m cube.
    pub shape: Shape,
    /// In kg. Default 20.
    pub mass: f32,
    /// Its moment of inertia about any axis, in kg·m². Default 4.
    pub inertia: f32,
    /// Downward acceleration, in m/s²; 0 turns it off. Default 20.
    pub gravity: f32,
    /// The share of its velocity that it loses in a second, as `(1 - damping)^dt`. Default 0.
    pub damping: f32,
    /// The same for its spin. Default 0.
    pub spin_damping: f32,
    /// A force against its velocity, in N for each m/s. Default 0.
    pub drag: f32,
    /// The coefficient of friction against whatever it touches. Default 0.5.
    pub friction: f32,
    /// The share of an impact's speed that it bounces back with. Default 0.
    pub bounce: f32,
    /// Slowing below this, in m/s, it comes to rest. Default 0.05.
    pub rest_speed: f32,
    /// How its motion is worked out. Default semi-implicit Euler.
    pub integrator: Integrator,
    /// The layers that it is in. Default [`Layers::SOLIDS`].
    pub layers: Layers,
    /// The layers that it meets. Default all.
    pub mask: Layers,
}

impl Default for BodySettings {
    fn default() -> Self {
        Self {
            shape: Shape::Box { half_extents: Vec3::splat(0.5) },
            mass: 20.0,
            inertia: 4.0,
            gravity: 20.0,
            damping: 0.0,
            spin_damping: 0.0,
            drag: 0.0,
            friction: 0.5,
            bounce: 0.0,
            rest_speed: 0.05,
            integrator: Integrator::Euler,
            layers: Layers::SOLIDS,
            mask: Layers::ALL,
        }
    }
}

impl BodySettings {
    /// Names the first field that is out of its range.
    pub fn validate(&self) -> Result<(), SettingError> {
        self.shape.validate()?;
        within("mass", self.mass, 0.001, 1e9)?;
        within("inertia", self.inertia, 1e-9, 1e12)?;
        within("gravity", self.gravity, -1000.0, 1000.0)?;
        within("damping", self.damping, 0.0, 1.0)?;
        within("spin_damping", self.spin_damping, 0.0, 1.0)?;
        within("drag", self.drag, 0.0, 1e9)?;
        within("friction", self.friction, 0.0, 10.0)?;
        within("bounce", self.bounce, 0.0, 1.0)?;
        within("rest_speed", self.rest_speed, 0.0, 10.0)
    }

    /// The speed at which drag balances gravity, in m/s. Infinite with no drag.
    pub fn terminal_speed(&self) -> f32 {
        if self.drag > 0.0 { self.mass * self.gravity.abs() / self.drag } else { f32::INFINITY }
    }

    /// It as others meet it in the tick that took it from `before` to `after`.
    pub fn solid(&self, id: u32, before: &BodyState, after: &BodyState) -> Solid {
        Solid {
            id,
            shape: self.shape,
            previous: before.pose(),
            pose: after.pose(),
            layers: self.layers,
            mass: self.mass,
        }
    }
}

/// All that a body carries from one tick to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub struct BodyState {
    /// Its centre.
    #[net(position, precision = 0.000062, view = 0.004)]
    pub position: DVec3,
    /// How it is turned.
    #[net(precision = 0.000001, view = 0.001)]
    pub rotation: Quat,
    /// In m/s, relative to the solid that it rides, if any.
    #[net(owner, precision = 0.000016)]
    pub velocity: Vec3,
    /// The world axis that it turns about, times its rate in degrees a second.
    #[net(owner, precision = 0.001)]
    pub spin: Vec3,
    /// Whether it is supported.
    pub grounded: bool,
    /// The id of the solid that it lies on.
    #[net(owner)]
    pub riding: Option<u32>,
}

impl BodyState {
    /// A body at rest and not turned, with its centre at `position`.
    pub fn at(position: DVec3) -> Self {
        Self { position, ..Self::default() }.snapped()
    }

    /// Its position and rotation.
    pub fn pose(&self) -> Pose {
        Pose { position: self.position, rotation: self.rotation }
    }

    /// Changes its momentum at once, by `impulse` in N·s.
    pub fn add_impulse(&mut self, settings: &BodySettings, impulse: Vec3) {
        self.velocity += impulse / settings.mass;
    }

    /// Throws it away from `centre`, with `impulse` in N·s there that fades to none at `radius`.
    pub fn blast(&mut self, settings: &BodySettings, centre: DVec3, radius: f32, impulse: f32) {
        let away = (self.position - centre).as_vec3();
        let strength = (1.0 - away.length() / radius).max(0.0);
        self.add_impulse(settings, away.normalize_or(Vec3::Y) * (impulse * strength));
    }

    /// Takes its share of a pusher's momentum. However many push one way, it ends no faster than they are.
    pub fn push(&mut self, settings: &BodySettings, push: &Push) {
        let toward = push.velocity.normalize_or_zero();
        let closing = (push.velocity - self.velocity).dot(toward).max(0.0);
        self.velocity += toward * (closing * push.mass / (push.mass + settings.mass));
    }
}

/// The forces on a body for one tick, besides gravity and drag. Start from the default each tick.
#[derive(Clone, Copy, Default)]
pub struct Forces<'a> {
    /// The sum of the steady forces, in N.
    pub force: Vec3,
    /// The sum of the torques, in N·m.
    pub torque: Vec3,
    /// A force in N that depends on position and velocity, such as a spring or lift. The integrator
    /// samples it within the tick.
    pub field: Option<&'a dyn Fn(DVec3, Vec3) -> Vec3>,
}

impl Forces<'_> {
    /// Adds a force through the centre.
    pub fn add(&mut self, force: Vec3) {
        self.force += force;
    }

    /// Adds a force that acts at `arm` from the centre, in world axes, and so also turns it.
    pub fn add_at(&mut self, force: Vec3, arm: Vec3) {
        self.force += force;
        self.torque += arm.cross(force);
    }
}

impl fmt::Debug for Forces<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Forces")
            .field("force", &self.force)
            .field("torque", &self.torque)
            .finish_non_exhaustive()
    }
}
