//! A drone with six degrees of freedom, built on nothing but a body and forces.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::{BodySettings, BodyState, Forces, step_body};
use crate::Replicate;
use crate::movement::limits::{bounded, within};
use crate::movement::{MoveReport, SettingError, Shape, Surroundings};

/// What a pilot asks for in one tick, in the drone's own axes. Each part is from -1 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub struct DroneInput {
    /// Right, up and forward. Anything longer than 1 counts as 1.
    #[net(precision = 0.008, min = -1.0, max = 1.0)]
    pub thrust: Vec3,
    /// Nose up, nose left and roll right.
    #[net(precision = 0.008, min = -1.0, max = 1.0)]
    pub turn: Vec3,
    /// Whether the rotors hold its weight. Without that it sinks and lands.
    pub hover: bool,
}

/// The rules of a drone.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DroneSettings {
    /// Its body. Default a 2 kg ball of radius 0.3 m, with drag that holds it to 15 m/s.
    pub body: BodySettings,
    /// The force of full thrust, in N. Default 60.
    pub thrust: f32,
    /// The torque of a full turn, in N·m. Default 1.5.
    pub torque: f32,
}

impl Default for DroneSettings {
    fn default() -> Self {
        let body = BodySettings {
            shape: Shape::Sphere { radius: 0.3 },
            mass: 2.0,
            inertia: 0.1,
            drag: 4.0,
            spin_damping: 0.99,
            ..BodySettings::default()
        };
        Self { body, thrust: 60.0, torque: 1.5 }
    }
}

impl DroneSettings {
    /// Names the first field that is out of its range.
    pub fn validate(&self) -> Result<(), SettingError> {
        self.body.validate()?;
        within("thrust", self.thrust, 0.0, 1e9)?;
        within("torque", self.torque, 0.0, 1e9)
    }
}

/// Runs one tick, of `dt` seconds, for one drone, with all that [`step_body`] promises.
pub fn step_drone(
    state: &BodyState,
    input: &DroneInput,
    settings: &DroneSettings,
    surroundings: &Surroundings,
    dt: f32,
) -> (BodyState, MoveReport) {
    let turn = state.pose().turn();
    // Forward is -Z.
    let own_axes = |stick: Vec3| stick.with_z(-stick.z).as_dvec3().map(|part| bounded(part, 1.0));
    let forces = Forces {
        force: (turn * own_axes(input.thrust).clamp_length_max(1.0)).as_vec3() * settings.thrust,
        torque: (turn * own_axes(input.turn)).as_vec3() * settings.torque,
        field: None,
    };
    let body = BodySettings {
        gravity: if input.hover { 0.0 } else { settings.body.gravity },
        ..settings.body
    };
    step_body(state, &forces, &body, surroundings, dt)
}
