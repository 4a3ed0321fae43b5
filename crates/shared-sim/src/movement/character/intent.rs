//! From input to velocity.

use glam::{DVec2, DVec3};

use super::ground::gradient;
use super::{Character, PlayerInput};

use crate::movement::limits::bounded;

/// A change of velocity that snapping could undo, in m/s.
const UNFELT: f64 = 1.0 / 4096.0;

/// However fast a slope rises under a jump, the jump leaves it at this share of its speed.
const CLEARANCE: f64 = 0.5;

impl Character<'_, '_> {
    #[inline]
    pub(super) fn accelerate(&mut self, input: &PlayerInput) {
        let settings = self.settings;
        let speed = f64::from(match (self.crouched, input.run) {
            (true, _) => settings.crouch_speed,
            (false, true) => settings.run_speed,
            (false, false) => settings.walk_speed,
        });
        let stick = stick_in_world(input);
        let level = self.velocity.with_y(0.0);
        self.velocity = if self.grounded {
            let change = (stick * speed - level) * (1.0 - self.decay(settings.ground_friction));
            if change.abs().max_element() < UNFELT { stick * speed } else { level + change }
        } else {
            let level = level * self.decay(settings.air_friction);
            let steered = level + stick * (f64::from(settings.air_acceleration) * self.dt);
            let most = level.length_squared().max(stick.length_squared() * speed * speed);
            steered.clamp_length_max(most.sqrt()).with_y(self.velocity.y)
        };
    }

    /// What is left after this tick of something that decays at `rate` per second.
    #[inline]
    fn decay(&self, rate: f32) -> f64 {
        if rate > 0.0 { libm::expf(-rate * self.dt as f32).into() } else { 1.0 }
    }

    #[inline]
    pub(super) fn jump(&mut self, pressed: bool) {
        if (pressed || self.jump_buffer > 0) && (self.grounded || self.jump_grace > 0) {
            let speed = f64::from(self.settings.jump_speed);
            let slope = self.underfoot(self.centre).filter(|gap| gap.face && self.grounded);
            let climb = slope.map_or(0.0, |gap| gradient(gap).dot(self.velocity));
            self.velocity.y = self.velocity.y.max(speed).max(climb + CLEARANCE * speed);
            (self.grounded, self.report.jumped) = (false, true);
            (self.jump_buffer, self.jump_grace) = (0, 0);
        } else {
            self.jump_buffer = if pressed {
                self.ticks(self.settings.jump_buffer)
            } else {
                self.jump_buffer.saturating_sub(1)
            };
            self.jump_grace = self.jump_grace.saturating_sub(u16::from(!self.grounded));
        }
    }
}

/// The stick as a level vector, no longer than 1.
#[inline]
fn stick_in_world(input: &PlayerInput) -> DVec3 {
    let stick =
        DVec2::new(bounded(input.movement.x.into(), 1.0), bounded(input.movement.y.into(), 1.0));
    if stick == DVec2::ZERO {
        return DVec3::ZERO;
    }
    let stick = stick.clamp_length_max(1.0);
    let (sin, cos) = libm::sincosf(bounded(input.yaw.into(), 1e6).to_radians() as f32);
    let (sin, cos) = (f64::from(sin), f64::from(cos));
    DVec3::new(stick.x * cos - stick.y * sin, 0.0, -stick.x * sin - stick.y * cos)
}
