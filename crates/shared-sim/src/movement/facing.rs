//! Which way a body is drawn facing.

use std::time::Duration;

use glam::{Quat, Vec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};

/// How a [`Facing`] turns.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct FacingSettings {
    /// The horizontal speed above which the body turns, in m/s; 0.5 by default.
    pub threshold_speed: f32,
    /// How fast the angle that is left decays, per second; 10 by default.
    pub turn_rate: f32,
}

impl Default for FacingSettings {
    fn default() -> Self {
        Self { threshold_speed: 0.5, turn_rate: 10.0 }
    }
}

/// A yaw that turns smoothly, by the shorter way, toward the direction of travel.
///
/// It is for display only: where a player aims is part of their input.
#[derive(Clone, Copy, Debug, Default)]
pub struct Facing {
    settings: FacingSettings,
    yaw: f32,
}

impl Facing {
    /// Starts at `yaw` degrees, where 0 faces -Z and positive turns left.
    pub fn new(settings: FacingSettings, yaw: f32) -> Self {
        Self { settings, yaw: wrapped(yaw) }
    }

    /// Advances by one drawn frame. `velocity` is in m/s along the world's axes.
    pub fn update(&mut self, velocity: Vec3, frame: Duration) {
        if velocity.xz().length() > self.settings.threshold_speed.max(0.0) {
            let heading = libm::atan2f(-velocity.x, -velocity.z).to_degrees();
            // An exponential gives the same turn however the time is cut into frames.
            let share = -libm::expm1f(-self.settings.turn_rate.max(0.0) * frame.as_secs_f32());
            self.yaw = wrapped(self.yaw + wrapped(heading - self.yaw) * share);
        }
    }

    /// Degrees from -180 to 180, where 0 faces -Z and positive turns left.
    pub fn yaw(&self) -> f32 {
        self.yaw
    }

    /// The rotation from the body's axes to the world's.
    pub fn rotation(&self) -> Quat {
        let (sin, cos) = libm::sincosf(self.yaw.to_radians() / 2.0);
        Quat::from_xyzw(0.0, sin, 0.0, cos)
    }
}

fn wrapped(degrees: f32) -> f32 {
    libm::remainderf(degrees, 360.0)
}
