//! Where a character is before and after it moves itself: carried, crouched and pushed clear.

use glam::DVec3;

use super::{Character, hull};
use crate::movement::collide::{Bounds, Reach, Release};

impl Character<'_, '_> {
    /// Follows the solid that it stands on through that one's change of pose.
    #[inline]
    pub(super) fn ride(&mut self) {
        // The middle of the capsule's round bottom keeps its distance from a floor that tilts.
        let heel = self.centre - DVec3::Y * (self.half_height() - f64::from(self.settings.radius));
        if let Some((_, carry)) = self.nearby.carried(self.riding, self.centre, heel) {
            self.centre = self.nearby.slide(self.centre, carry, Reach::Level);
            self.frame = carry / self.dt;
        }
    }

    #[inline]
    pub(super) fn crouch_or_stand(&mut self, crouch: bool) {
        if crouch == self.crouched {
            return;
        }
        let before = self.centre;
        self.set_crouched(crouch);
        if crouch {
            return;
        }
        let Some(overlap) = self.nearby.deepest(self.centre, Reach::Solids) else { return };
        // A wall that leans in by less than the skin is stepped back from.
        if overlap.gap.distance < -f64::from(self.settings.skin)
            || self.nearby.release(self.centre).stuck.is_some()
        {
            self.set_crouched(true);
            self.centre = before;
        }
    }

    fn set_crouched(&mut self, crouched: bool) {
        self.centre.y -= self.half_height();
        self.crouched = crouched;
        self.centre.y += self.half_height();
        self.nearby.reshape(hull(self.settings, crouched));
    }

    /// Gathers the obstacles that the rest of the tick is likely to need.
    #[inline]
    pub(super) fn gather(&mut self) {
        let stride = self.velocity.with_y(0.0).length() * self.dt;
        let (below, above) = if self.grounded {
            (self.snap_depth(stride), stride * self.slope.tan)
        } else {
            let rise = self.rise().0;
            (-rise.min(0.0), rise.max(0.0))
        };
        let (min, max) = (DVec3::new(stride, below, stride), DVec3::new(stride, above, stride));
        self.nearby.gather(self.centre, Bounds { min: self.centre - min, max: self.centre + max });
    }

    #[inline]
    pub(super) fn get_free(&mut self) {
        let release = self.nearby.release(self.centre);
        self.centre = release.centre;
        if release.stuck.is_some() {
            self.escape(release);
        }
        // A lift that catches up with a rising character has been landed on.
        if let Some(touch) = release.pusher
            && let Some(solid) = touch.solid()
            && !self.grounded
            && self.slope.walkable(touch.gap.normal)
        {
            let closing = solid.carry(touch.point()).y / self.dt - self.velocity.y - self.frame.y;
            if closing >= 0.0 {
                self.land(closing);
                self.grounded = true;
            }
        }
    }

    /// Deals with an overlap that no push undoes.
    #[cold]
    fn escape(&mut self, release: Release) {
        let inside = release.depth() > f64::from(self.settings.skin);
        if release.stuck.is_some_and(|touch| touch.solid().is_some()) {
            self.report.crushed = inside;
            return;
        }
        if !self.crouched {
            self.set_crouched(true);
            let crouched = self.nearby.release(self.centre);
            if crouched.stuck.is_none() {
                self.centre = crouched.centre;
                return;
            }
            self.set_crouched(false);
            self.centre = release.centre;
        }
        match if inside { self.nearby.search(self.centre) } else { None } {
            Some(clear) => self.centre = clear,
            None => self.squeeze = Some((self.centre, release.depth())),
        }
    }

    /// Sweeps never deepen an overlap, and a push undoes what snapping adds. Where no push can,
    /// this keeps it from adding up.
    #[inline]
    pub(super) fn check_squeeze(&mut self) {
        if let Some((before, depth)) = self.squeeze
            && let Some(overlap) = self.nearby.deepest(self.centre, Reach::Level)
            && -overlap.gap.distance > depth.max(f64::from(self.settings.skin) / 2.0) + 1e-9
        {
            self.centre = before;
        }
    }

    /// Keeps a platform's velocity on leaving it, and takes it off on landing.
    #[inline]
    pub(super) fn change_frame(&mut self) {
        match self.ground {
            None => self.velocity += self.frame,
            Some(ground) => {
                if self.report.landed.is_some() {
                    let carry = ground
                        .touch
                        .solid()
                        .map_or(DVec3::ZERO, |solid| solid.carry(ground.touch.point()));
                    self.velocity += self.frame - carry / self.dt;
                }
                self.velocity.y = 0.0;
            }
        }
    }
}
