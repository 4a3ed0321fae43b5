//! Pushing other characters and bodies.

use glam::DVec3;

use super::Character;
use crate::movement::Neighbour;
use crate::movement::collide::{Bounds, GRAZE, Plane, Touch};

/// How far two characters can press into each other, as a share of their radii.
const GIVE: f64 = 0.15;

/// The share of an overlap that each of two characters undoes in a second, were it to keep on.
const STIFFNESS: f64 = 15.0;

impl Character<'_, '_> {
    /// Bends a level stride round the other characters. They are soft, since each sees only where
    /// the others began the tick; and the stride is swept afterward, so the level always wins.
    #[inline]
    pub(super) fn make_room(&self, mut stride: DVec3) -> DVec3 {
        let around = self.nearby.around;
        if around.players.is_empty() {
            return stride;
        }
        let bounds =
            Bounds::around(self.centre, self.nearby.mover().extent() + 2.0 * stride.length());
        let mut separation = DVec3::ZERO;
        around.players_near(&bounds, self.settings.mask, |other| {
            let Some((away, gap)) = self.level_gap(other) else { return };
            // Each may take half of what is left between them.
            let give = GIVE * f64::from(self.settings.radius + other.radius);
            let excess = -stride.dot(away) - (gap + give).max(0.0) / 2.0;
            stride += away * excess.max(0.0);
            let overlap = f64::from(self.settings.skin) - gap;
            if overlap > 0.0 {
                separation += away * (GRAZE + overlap * (STIFFNESS * self.dt).min(0.4));
            }
        });
        stride + separation
    }

    /// The level way out from another capsule, and the gap along it, if their heights overlap.
    fn level_gap(&self, other: &Neighbour) -> Option<(DVec3, f64)> {
        let apart = self.centre - other.centre();
        let radii = f64::from(self.settings.radius + other.radius);
        let straight = self.half_height() + f64::from(other.height / 2.0) - radii;
        let above = (apart.y.abs() - straight).max(0.0);
        let width = radii * radii - above * above;
        let level = apart.with_y(0.0);
        let away = || {
            level.try_normalize().unwrap_or_else(|| tie_break(self.nearby.around.own_id, other.id))
        };
        (width > 0.0).then(|| (away(), level.length() - width.sqrt()))
    }

    /// Reports something that was in the way, and pushes it if it is a body.
    pub(super) fn meet(&mut self, touch: &Touch) -> Plane {
        let speed =
            self.report.meet(touch, self.velocity + self.frame, self.settings.mass, self.dt);
        let speed = if touch.solid().is_some() {
            (speed - self.frame.dot(touch.gap.normal)).min(0.0)
        } else {
            0.0
        };
        Plane { speed, ..touch.plane() }
    }
}

/// Opposite directions for two characters on one spot, which differ from pair to pair.
fn tie_break(own: u32, other: u32) -> DVec3 {
    let (sin, cos) = libm::sincosf(f32::from(own.wrapping_add(other) as u8) * 2.4);
    DVec3::new(cos.into(), 0.0, sin.into()) * if own < other { 1.0 } else { -1.0 }
}
