//! Moving through the air, and landing.

use glam::DVec3;

use super::Character;
use super::walk::WALLS;
use crate::movement::collide::{Plane, Planes, Reach, TINY};

impl Character<'_, '_> {
    /// How far gravity lets it rise in this tick, and its upward speed afterward. The mean of the
    /// two speeds gives the same arc at any tick rate.
    #[inline]
    pub(super) fn rise(&self) -> (f64, f64) {
        let limit = -f64::from(self.settings.fall_limit);
        let before = self.velocity.y;
        let after = (before - f64::from(self.settings.gravity) * self.dt).max(limit.min(before));
        ((before + after) / 2.0 * self.dt, after)
    }

    pub(super) fn land(&mut self, speed: f64) {
        self.report.landed = Some(speed.max(0.0) as f32);
        self.velocity.y = 0.0;
    }

    /// Flies by the level vector `stride`, under gravity.
    pub(super) fn fly(&mut self, stride: DVec3) {
        let (rise, speed) = self.rise();
        self.velocity.y = speed;
        let mut delta = stride.with_y(rise);
        let mut goal = self.centre + delta;
        // `banks` stand upright on steep slopes, so that pushing at one gains no height.
        let (mut planes, mut banks) = (Planes::default(), Planes::default());
        for _ in 0..WALLS {
            let Some(touch) = self.nearby.sweep(self.centre, delta, Reach::Solids) else {
                self.centre += delta;
                break;
            };
            self.centre = touch.at;
            let normal = touch.gap.normal;
            let footing = self.is_footing(&touch, self.step_limit(self.sole(touch.at)));
            let uphill = touch.gap.face && self.slope.walkable(normal) && !self.report.jumped;
            if footing {
                // An edge that it rises past is slid over, and takes nothing from the jump.
                planes.add(Plane { speed: f64::NEG_INFINITY, ..touch.plane() });
            } else {
                let plane = self.meet(&touch);
                planes.add(plane);
                if normal.y > TINY {
                    let normal = normal.with_y(0.0).normalize_or_zero();
                    banks.add(Plane { normal, least: normal.dot(self.centre), speed: plane.speed });
                    goal = self.centre + banks.steer(self.centre, goal - self.centre);
                    self.velocity = banks.clip(self.centre, self.velocity);
                }
            }
            if if rise <= 0.0 {
                footing || self.slope.crease(&planes, self.centre).is_some()
            } else {
                uphill
            } {
                self.land(-self.velocity.dot(normal));
                return self.walk((goal - self.centre).with_y(0.0));
            }
            self.velocity = planes.clip(self.centre, self.velocity);
            delta = planes.steer(self.centre, goal - self.centre);
        }
    }
}
