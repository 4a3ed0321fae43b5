//! A body's move through one tick: bouncing, sliding and friction.

use glam::DVec3;

use super::Body;
use crate::movement::collide::{GRAZE, Plane, Planes, Reach, Touch};

const ROUNDS: usize = 6;

/// A surface is ground if its normal points up by this much.
const UPWARD: f64 = 0.3;

/// A slower impact does not bounce, in m/s, so that bouncing ends.
const SOFTEST_BOUNCE: f64 = 0.5;

/// The friction of one tick, on a velocity or on a move.
///
/// It is worked out afresh at each contact. Otherwise a body in a groove would spend it all on
/// sliding toward the other side, and seep along the groove.
#[derive(Default)]
struct Friction {
    most: f64,
    taken: DVec3,
}

impl Friction {
    /// Adds `grip` to the friction, and takes that from the part of `motion` across `normal`.
    fn slow(&mut self, motion: DVec3, normal: DVec3, grip: f64) -> DVec3 {
        self.most += grip.max(0.0);
        self.taken = (motion - normal * motion.dot(normal)).clamp_length_max(self.most);
        motion - self.taken
    }
}

impl Body<'_, '_> {
    /// `gain` is what the forces have added to the velocity over the whole of `delta`.
    pub(super) fn travel(&mut self, mut delta: DVec3, mut gain: DVec3, was_grounded: bool) {
        let friction = f64::from(self.settings.friction);
        let mut planes = Planes::default();
        let (mut on_velocity, mut on_move) = (Friction::default(), Friction::default());
        for _ in 0..ROUNDS {
            let Some(touch) = self.nearby.sweep(self.centre, delta, Reach::Players) else {
                self.centre += delta;
                break;
            };
            self.centre = touch.at;
            let (normal, remaining) = (touch.gap.normal, 1.0 - touch.time);
            let velocity = self.velocity + on_velocity.taken;
            let speed =
                self.report.meet(&touch, velocity + self.frame, self.settings.mass, self.dt);
            let speed = if self.rides(&touch) { 0.0 } else { speed - self.frame.dot(normal) };
            planes.add(Plane { speed: speed.min(0.0), ..touch.plane() });

            gain *= remaining;
            let impact = (speed - velocity.dot(normal)).max(0.0);
            let rebound = self.rebound(impact, gain.dot(normal).min(0.0));
            let kick = impact + rebound.unwrap_or(0.0);
            let surface = self.surface_velocity(&touch);
            let velocity = planes.clip(self.centre, velocity + normal * kick);
            self.velocity = surface + on_velocity.slow(velocity - surface, normal, friction * kick);
            let radius = f64::from(self.settings.shape.bounding_radius());
            self.spin -= self.spin.clamp_length_max((friction * kick / radius).max(0.0));

            on_move.most *= remaining;
            let left = (delta + on_move.taken) * remaining;
            let bounce = rebound.map_or(0.0, |_| f64::from(self.settings.bounce));
            let kick = -left.dot(normal).min(0.0) * (1.0 + bounce);
            let left = planes.steer(self.centre, left + normal * kick);
            delta = on_move.slow(left, normal, friction * kick);

            if normal.y >= UPWARD {
                self.ground = rebound.is_none().then_some(touch);
                if !was_grounded {
                    self.report.landed.get_or_insert(impact as f32);
                }
            }
        }
        if self.ground.is_none() && self.velocity.y <= 0.0 {
            let below =
                self.nearby.sweep(self.centre, DVec3::NEG_Y * (4.0 * GRAZE), Reach::Players);
            self.ground = below.filter(|touch| touch.gap.normal.y >= UPWARD);
        }
    }

    /// Its speed away from a surface at the end of the tick, if it bounces. `later` is the part of
    /// the impact's speed that it would have gained only afterward: bouncing that would add energy.
    fn rebound(&self, impact: f64, later: f64) -> Option<f64> {
        let softest = SOFTEST_BOUNCE + f64::from(self.settings.gravity.abs()) * self.dt;
        let (arrival, bounce) = (impact + later, f64::from(self.settings.bounce));
        (bounce > 0.0 && arrival > softest).then(|| (arrival * bounce + later).max(0.0))
    }

    fn rides(&self, touch: &Touch) -> bool {
        self.riding.is_some() && touch.solid().map(|solid| solid.id) == self.riding
    }

    /// The velocity of what it touches, relative to `frame`.
    pub(super) fn surface_velocity(&self, touch: &Touch) -> DVec3 {
        if self.rides(touch) {
            return DVec3::ZERO;
        }
        touch.solid().map_or(DVec3::ZERO, |solid| solid.carry(self.centre) / self.dt) - self.frame
    }
}
