//! Where a character is before and after it moves itself: carried, crouched and pushed clear.

use glam::DVec3;

use super::{Character, hull};
use crate::movement::collide::{Bounds, Reach, Release};

/// The share of its skin that a character keeps in a gap too narrow for all of it.
const THIN: f64 = 0.25;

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
        let stride = self.velocity.with_y(0.0) * self.dt;
        let (below, above) = if self.grounded {
            let climb = stride.length() * self.slope.tan;
            (self.snap_depth(stride.length()) + climb, climb)
        } else {
            let rise = self.rise().0;
            (-rise.min(0.0), rise.max(0.0))
        };
        self.nearby.gather(self.centre, self.region(stride, below, above));
    }

    /// Where a stride can lead. One that slides ends on the circle that has it for a diameter.
    #[inline]
    fn region(&self, stride: DVec3, below: f64, above: f64) -> Bounds {
        let (middle, half) = (self.centre + stride / 2.0, stride.length() / 2.0);
        Bounds {
            min: middle - DVec3::new(half, below, half),
            max: middle + DVec3::new(half, above, half),
        }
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
        let skin = f64::from(self.settings.skin);
        if release.stuck.is_some_and(|touch| touch.solid().is_some()) {
            self.report.crushed = release.depth() > skin;
            return;
        }
        if release.depth() > skin && !self.crouched {
            self.set_crouched(true);
            let crouched = self.nearby.release(self.centre);
            if crouched.stuck.is_none() {
                self.centre = crouched.centre;
                return;
            }
            self.set_crouched(false);
            self.centre = release.centre;
        }
        // Where the capsule fits but its skin does not, a thinner skin lets it walk out.
        let thin = THIN * skin;
        self.nearby.reshape(hull(self.settings, self.crouched).grown(thin - skin));
        let release = self.nearby.release(self.centre);
        self.centre = release.centre;
        if release.depth() > thin {
            self.nearby.reshape(hull(self.settings, self.crouched));
            self.centre = self.nearby.search(self.centre).unwrap_or(self.centre);
        } else if release.stuck.is_some() {
            self.squeeze = Some((self.centre, release.depth().max(thin / 2.0)));
        }
    }

    /// Sweeps never deepen an overlap, and a push undoes what snapping adds. Where no push can,
    /// this keeps it from adding up.
    #[inline]
    pub(super) fn check_squeeze(&mut self) {
        if let Some((before, deepest)) = self.squeeze
            && self
                .nearby
                .deepest(self.centre, Reach::Level)
                .is_some_and(|overlap| -overlap.gap.distance > deepest)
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
                    let carry =
                        ground.solid().map_or(DVec3::ZERO, |solid| solid.carry(ground.point()));
                    self.velocity += self.frame - carry / self.dt;
                }
                self.velocity.y = 0.0;
            }
        }
    }
}
