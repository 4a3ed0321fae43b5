//! How a character is built and how it moves.

use serde::{Deserialize, Serialize};

use crate::movement::limits::within;
use crate::movement::{Layers, SettingError};

/// The rules of a character. The server and its clients must use the same.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PlayerSettings {
    /// The capsule's radius, in metres. Default 0.4.
    pub radius: f32,
    /// Its height when standing, in metres. Default 1.8.
    pub height: f32,
    /// Its height when crouched, in metres. Default 1.
    pub crouch_height: f32,
    /// The gap that it keeps from every surface, in metres. Default 0.02.
    pub skin: f32,
    /// The highest step that it walks up, from the step's foot or its own, in metres. Default 0.4.
    pub step_height: f32,
    /// The least depth of a step's top, in metres. More than the radius counts as the radius. Default 0.12.
    pub step_depth: f32,
    /// The steepest slope that it stands on, in degrees. Default 45.
    pub slope_limit: f32,
    /// Level speed when walking, in m/s. Default 5.
    pub walk_speed: f32,
    /// Level speed when running, in m/s. Default 8.
    pub run_speed: f32,
    /// Level speed when crouched, in m/s. Default 2.5.
    pub crouch_speed: f32,
    /// The rate at which velocity relaxes toward the wished one on the ground, per second. Default 10.
    pub ground_friction: f32,
    /// Steering in the air, which adds no speed past the wished one, in m/s². Default 12.
    pub air_acceleration: f32,
    /// The rate at which level velocity decays in the air, per second. Default 0.
    pub air_friction: f32,
    /// Downward acceleration, in m/s². Default 20.
    pub gravity: f32,
    /// Upward speed at the start of a jump, in m/s. Default 7.
    pub jump_speed: f32,
    /// The speed that a fall does not pass, in m/s. Default 55.
    pub fall_limit: f32,
    /// How long before landing a press of jump still counts, in seconds. Default 0.1.
    pub jump_buffer: f32,
    /// How long after leaving a ledge it can still jump, in seconds. Default 0.1.
    pub jump_grace: f32,
    /// Its mass when it pushes a body, in kg. Default 80.
    pub mass: f32,
    /// The layers that it is in. Default [`Layers::PLAYERS`].
    pub layers: Layers,
    /// The layers that it meets. Default all.
    pub mask: Layers,
}

impl Default for PlayerSettings {
    fn default() -> Self {
        Self {
            radius: 0.4,
            height: 1.8,
            crouch_height: 1.0,
            skin: 0.02,
            step_height: 0.4,
            step_depth: 0.12,
            slope_limit: 45.0,
            walk_speed: 5.0,
            run_speed: 8.0,
            crouch_speed: 2.5,
            ground_friction: 10.0,
            air_acceleration: 12.0,
            air_friction: 0.0,
            gravity: 20.0,
            jump_speed: 7.0,
            fall_limit: 55.0,
            jump_buffer: 0.1,
            jump_grace: 0.1,
            mass: 80.0,
            layers: Layers::PLAYERS,
            mask: Layers::ALL,
        }
    }
}

impl PlayerSettings {
    /// Names the first field that is out of its range.
    pub fn validate(&self) -> Result<(), SettingError> {
        within("radius", self.radius, 0.05, 10.0)?;
        within("height", self.height, 2.0 * self.radius, 50.0)?;
        within("crouch_height", self.crouch_height, 2.0 * self.radius, self.height)?;
        within("skin", self.skin, 0.002, self.radius / 2.0)?;
        within("step_height", self.step_height, 0.0, self.height)?;
        within("step_depth", self.step_depth, 0.0, 10.0)?;
        within("slope_limit", self.slope_limit, 1.0, 80.0)?;
        within("walk_speed", self.walk_speed, 0.0, 1000.0)?;
        within("run_speed", self.run_speed, 0.0, 1000.0)?;
        within("crouch_speed", self.crouch_speed, 0.0, 1000.0)?;
        within("ground_friction", self.ground_friction, 0.1, 1000.0)?;
        within("air_acceleration", self.air_acceleration, 0.0, 1000.0)?;
        within("air_friction", self.air_friction, 0.0, 1000.0)?;
        within("gravity", self.gravity, 0.0, 1000.0)?;
        within("jump_speed", self.jump_speed, 0.0, 1000.0)?;
        within("fall_limit", self.fall_limit, 0.1, 1000.0)?;
        within("jump_buffer", self.jump_buffer, 0.0, 2.0)?;
        within("jump_grace", self.jump_grace, 0.0, 2.0)?;
        within("mass", self.mass, 0.001, 1e9)
    }

    #[inline]
    pub(super) fn height_when(&self, crouched: bool) -> f32 {
        if crouched { self.crouch_height } else { self.height }
    }
}
