//! What a rigid body is made of, and a body in one step.

use foretick::glam::{DVec3, Quat, Vec3};
use foretick::movement::internal::{Form, within};
use foretick::movement::{Compound, Layers, Shape, ShapeError};
use parry3d::mass_properties::MassProperties;
use serde::{Deserialize, Serialize};

use crate::manifold::relative;
use crate::vehicle::MOST_WHEELS;
use crate::{Drive, RigidState, Wheel};

/// The radius of the largest body, in metres.
const LARGEST: f32 = 1000.0;

/// A kind of rigid body. It never changes, so keep it in the game, and let any number of bodies share it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RigidBody {
    /// Its shape, of even density. Default a 1 m cube.
    pub shape: Compound,
    /// In kg. Default 20.
    pub mass: f32,
    /// Downward acceleration, in m/s². Default 20, as for characters.
    pub gravity: f32,
    /// The coefficient of friction. Between two bodies it is the mean of theirs. Default 0.5.
    pub friction: f32,
    /// The share of an impact's speed that it bounces back with, from 1 m/s up. Between two bodies the
    /// greater counts. Default 0.
    pub bounce: f32,
    /// The share of its weight that holds a round shape back as it rolls. With none, a ball never sleeps. Default 0.02.
    pub rolling_resistance: f32,
    /// The share of its velocity that it loses in a second, as `(1 - damping)^dt`. Default 0.
    pub damping: f32,
    /// The same for its spin. Default 0.
    pub spin_damping: f32,
    /// The layers that it is in. Default [`Layers::SOLIDS`].
    pub layers: Layers,
    /// The layers that it meets. Two bodies collide if each is in the other's mask. Default all.
    pub mask: Layers,
    /// Up to 16 wheels, which make it a vehicle. Default none.
    pub wheels: Vec<Wheel>,
}

impl Default for RigidBody {
    fn default() -> Self {
        Self::new(Shape::Box { half_extents: Vec3::splat(0.5) }, 20.0)
    }
}

impl RigidBody {
    /// A body of a [`Shape`] or a [`Compound`], and this many kg.
    pub fn new(shape: impl Into<Compound>, mass: f32) -> Self {
        Self {
            shape: shape.into(),
            mass,
            gravity: 20.0,
            friction: 0.5,
            bounce: 0.0,
            rolling_resistance: 0.02,
            damping: 0.0,
            spin_damping: 0.0,
            layers: Layers::SOLIDS,
            mask: Layers::ALL,
            wheels: Vec::new(),
        }
    }

    /// Names the first field that is out of its range. Call it in `Game::new`, to hear of that before a step does.
    pub fn validate(&self) -> Result<(), ShapeError> {
        self.shape.validate()?;
        within("the shape's bounding radius", self.shape.bounding_radius(), 0.005, LARGEST)?;
        within("mass", self.mass, 0.001, 1e9)?;
        within("gravity", self.gravity, -1000.0, 1000.0)?;
        within("friction", self.friction, 0.0, 10.0)?;
        within("bounce", self.bounce, 0.0, 1.0)?;
        within("rolling_resistance", self.rolling_resistance, 0.0, 1.0)?;
        within("damping", self.damping, 0.0, 1.0)?;
        within("spin_damping", self.spin_damping, 0.0, 1.0)?;
        within("the number of wheels", self.wheels.len() as f32, 0.0, MOST_WHEELS as f32)?;
        Ok(self.wheels.iter().try_for_each(Wheel::validate)?)
    }

    /// How its mass is spread. The kind must be valid.
    pub(crate) fn inertia(&self) -> MassProperties {
        let mut inertia = *self.shape.inertia().get_or_init(|| {
            let parts = self.shape.parts().iter().map(|(form, pose)| {
                of_unit_density(form).transform_by(&relative(pose, DVec3::ZERO))
            });
            let mut all = parts.reduce(|all, part| all + part).unwrap_or_default();
            all.set_mass(1.0, true);
            all
        });
        inertia.inv_mass /= self.mass;
        inertia.inv_principal_inertia /= self.mass;
        inertia
    }

    /// The radius of the ball that holds it and its wheels.
    pub(crate) fn reach(&self) -> f32 {
        self.wheels.iter().map(Wheel::reach).fold(self.shape.bounding_radius(), f32::max)
    }
}

fn of_unit_density(form: &Form) -> MassProperties {
    let half = form.half_extents();
    match form {
        Form::Hull(hull) => {
            MassProperties::from_convex_polyhedron(1.0, &hull.corners, &hull.indices)
        }
        Form::Shape(Shape::Sphere { .. }) => MassProperties::from_ball(1.0, half.x),
        Form::Shape(Shape::Cylinder { .. }) => MassProperties::from_cylinder(1.0, half.y, half.x),
        Form::Shape(Shape::Capsule { .. }) => {
            let end = Vec3::Y * (half.y - half.x);
            MassProperties::from_capsule(1.0, -end, end, half.x)
        }
        Form::Shape(_) => MassProperties::from_cuboid(1.0, half),
    }
}

/// A rigid body in one [`step`](crate::step). Make it anew for each, and keep only its state.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Body<'a> {
    /// Names it from tick to tick, the same at both ends. No other body, solid or character may have it.
    pub id: u32,
    /// What it is made of.
    pub kind: &'a RigidBody,
    /// The step replaces it.
    pub state: RigidState,
    /// The sum of this tick's forces, in N, besides gravity. Any force or torque keeps it awake.
    pub force: Vec3,
    /// The sum of this tick's torques, in N·m.
    pub torque: Vec3,
    /// What its driver does, if it has wheels.
    pub drive: Drive,
    pub(crate) is_outsider: bool,
}

impl<'a> Body<'a> {
    /// A body with no forces on it.
    pub fn new(id: u32, kind: &'a RigidBody, state: RigidState) -> Self {
        Self {
            id,
            kind,
            state,
            force: Vec3::ZERO,
            torque: Vec3::ZERO,
            drive: Drive::default(),
            is_outsider: false,
        }
    }

    /// A body that another set steps, such as one from `Step::nearby`. It blocks, and this step leaves it as it is.
    pub fn outsider(id: u32, kind: &'a RigidBody, state: RigidState) -> Self {
        Self { is_outsider: true, ..Self::new(id, kind, state) }
    }

    /// Adds a force, in N, that acts at a point of the world for this tick.
    pub fn add_force_at(&mut self, force: Vec3, point: DVec3) {
        self.force += force;
        self.torque += self.arm(point).cross(force);
    }

    /// Changes its momentum at once, by `impulse` in N·s at a point of the world.
    pub fn add_impulse_at(&mut self, impulse: Vec3, point: DVec3) {
        self.state.velocity += impulse / self.kind.mass;
        self.state.spin += self.spin_from(self.arm(point).cross(impulse)) / 1f32.to_radians();
    }

    /// The velocity of the part of it that is at a point of the world, in m/s.
    pub fn velocity_at(&self, point: DVec3) -> Vec3 {
        self.state.velocity + self.state.angular().cross(self.arm(point))
    }

    /// From its centre of mass to a point of the world.
    pub(crate) fn arm(&self, point: DVec3) -> Vec3 {
        (point - self.state.position).as_vec3() - self.state.turn() * self.sound_inertia().local_com
    }

    /// A kind that is not valid has none, and the step will say so.
    fn sound_inertia(&self) -> MassProperties {
        let is_sound = self.kind.shape.inertia().get().is_some() || self.kind.validate().is_ok();
        if is_sound { self.kind.inertia() } else { MassProperties::default() }
    }

    /// The spin, in radians a second, that an angular impulse gives it.
    pub(crate) fn spin_from(&self, impulse: Vec3) -> Vec3 {
        let inertia = self.sound_inertia();
        let axes: Quat = self.state.turn() * inertia.principal_inertia_local_frame;
        axes * (inertia.inv_principal_inertia * (axes.conjugate() * impulse))
    }

    /// The mass that it seems to have to a push along a unit direction at a point.
    pub(crate) fn mass_at(&self, direction: Vec3, point: DVec3) -> f32 {
        let lever = self.arm(point).cross(direction);
        (self.kind.mass.recip() + lever.dot(self.spin_from(lever))).recip()
    }
}
