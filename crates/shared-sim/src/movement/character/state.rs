//! A character's input and state.

use glam::{DVec3, Vec2, Vec3};

use super::PlayerSettings;
use crate::movement::{Neighbour, Pose, Shape};
use crate::{Replicate, Tick};

/// What a player asks for in one tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub struct PlayerInput {
    /// The tick that it is for. No result depends on it.
    #[net(skip)]
    pub tick: Tick,
    /// The stick, as right and forward. Anything longer than 1 counts as 1.
    #[net(precision = 0.008, min = -1.0, max = 1.0)]
    pub movement: Vec2,
    /// True on the tick that jump is pressed.
    #[net(press)]
    pub jump: bool,
    /// Whether run is held.
    pub run: bool,
    /// Whether crouch is held.
    pub crouch: bool,
    /// Degrees to the left of -Z.
    #[net(angle, precision = 0.006)]
    pub yaw: f32,
    /// Degrees above the horizon.
    #[net(angle, precision = 0.006, min = -89.0, max = 89.0)]
    pub pitch: f32,
}

/// All that a character carries from one tick to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub struct PlayerState {
    /// The tick of the last input. No result depends on it.
    #[net(skip)]
    pub tick: Tick,
    /// The capsule's lowest point.
    #[net(position, precision = 0.000062, view = 0.004)]
    pub position: DVec3,
    /// In m/s. On the ground it is level, and relative to the ground; an upward part lifts off.
    #[net(owner, precision = 0.00025)]
    pub velocity: Vec3,
    /// Whether it is supported.
    pub grounded: bool,
    /// Whether it is crouched.
    pub crouched: bool,
    /// Degrees to the left of -Z.
    #[net(angle, precision = 0.006, view = 0.1)]
    pub yaw: f32,
    /// Degrees above the horizon.
    #[net(angle, precision = 0.006, view = 0.1)]
    pub pitch: f32,
    /// The id of the solid that it stands on.
    #[net(owner)]
    pub riding: Option<u32>,
    /// Ticks for which a press of jump still waits for ground.
    #[net(owner)]
    pub jump_buffer: u16,
    /// Ticks for which it can still jump without ground.
    #[net(owner)]
    pub jump_grace: u16,
}

impl PlayerState {
    /// A character at rest, with its lowest point at `position`.
    pub fn at(position: DVec3) -> Self {
        Self { position, ..Self::default() }.snapped()
    }

    /// The unit vector that it looks along.
    pub fn look(&self) -> Vec3 {
        let (sin_yaw, cos_yaw) = libm::sincosf(self.yaw.to_radians());
        let (sin_pitch, cos_pitch) = libm::sincosf(self.pitch.to_radians());
        Vec3::new(-sin_yaw * cos_pitch, sin_pitch, -cos_yaw * cos_pitch)
    }

    /// Its capsule, for hitboxes and triggers.
    pub fn capsule(&self, settings: &PlayerSettings) -> (Shape, Pose) {
        let Neighbour { radius, height, .. } = self.neighbour(0, settings);
        (
            Shape::Capsule { radius, height },
            Pose::at(self.position + DVec3::Y * f64::from(height / 2.0)),
        )
    }

    /// It as other characters and bodies meet it.
    pub fn neighbour(&self, id: u32, settings: &PlayerSettings) -> Neighbour {
        let height = settings.height_when(self.crouched);
        Neighbour {
            id,
            position: self.position,
            radius: settings.radius,
            height,
            layers: settings.layers,
        }
    }
}
