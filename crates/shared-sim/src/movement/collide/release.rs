//! Getting a mover out of what it overlaps. None of it becomes velocity.

use glam::DVec3;

use super::{Bounds, Nearby, Obstacle, Planes, Reach, Touch};
use crate::movement::Solid;

const ROUNDS: usize = 8;

/// A way out may be this many times as long as the overlap is deep. Past that the mover is
/// pinched, and would be shot out like a pip.
const LEVERAGE: f64 = 4.0;

/// Where a mover ended up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Release<'a> {
    pub centre: DVec3,
    /// The deepest overlap that could not be undone.
    pub stuck: Option<Touch<'a>>,
    /// The moving solid that it was pushed out of.
    pub pusher: Option<Touch<'a>>,
}

impl Release<'_> {
    /// How deep it still is, in metres.
    pub fn depth(&self) -> f64 {
        self.stuck.map_or(0.0, |touch| -touch.gap.distance)
    }
}

impl<'a> Nearby<'a> {
    /// Moves as far along `delta` as the obstacles allow, sliding on them.
    pub fn slide(&mut self, mut centre: DVec3, delta: DVec3, reach: Reach) -> DVec3 {
        let goal = centre + delta;
        let mut planes = Planes::default();
        let mut delta = delta;
        for _ in 0..ROUNDS {
            let Some(touch) = self.sweep(centre, delta, reach) else { return centre + delta };
            centre = touch.at;
            planes.add(touch.plane());
            delta = planes.steer(centre, goal - centre);
        }
        centre
    }

    /// Pushes the mover out of the level and the solids, and ahead of any solid that swept over it
    /// in this tick. When they disagree the level wins.
    #[inline]
    pub fn release(&mut self, centre: DVec3) -> Release<'a> {
        let mut release = Release { centre, stuck: None, pusher: self.run_over(centre) };
        if let Some(mut touch) = release.pusher {
            release.centre =
                self.slide(centre, touch.gap.normal * -touch.gap.distance, Reach::Level);
            touch.gap.distance = touch.plane().gap(release.centre);
            release.stuck = touch.gap.overlaps().then_some(touch);
        }
        if let Some(overlap) = self.deepest(release.centre, Reach::Solids) {
            release.stuck = Some(overlap);
            self.push_out(&mut release, Reach::Solids);
        }
        if release.stuck.is_some() {
            let stuck = self.deepest(release.centre, Reach::Level);
            let mut level = Release { stuck, ..release };
            self.push_out(&mut level, Reach::Level);
            release = Release { stuck: level.stuck.or(release.stuck), ..level };
        }
        release
    }

    /// Undoes the deepest overlap first: the shallower ones are mostly edges of the same surface.
    fn push_out(&mut self, release: &mut Release<'a>, reach: Reach) {
        let Some(mut touch) = release.stuck else { return };
        let start = release.centre;
        let longest = 0.01 - LEVERAGE * touch.gap.distance;
        let mut planes = Planes::default();
        for _ in 0..ROUNDS {
            if touch.solid().is_some() {
                release.pusher.get_or_insert(touch);
            }
            planes.add(touch.plane());
            let Some(out) = planes.solve(start, DVec3::ZERO).filter(|out| out.length() <= longest)
            else {
                break;
            };
            let blocker = self.sweep(release.centre, start + out - release.centre, reach);
            release.centre = blocker.map_or(start + out, |touch| touch.at);
            match blocker.or_else(|| self.deepest(release.centre, reach)) {
                Some(next) => touch = next,
                None => break,
            }
        }
        release.stuck = self.deepest(release.centre, reach);
    }

    /// The deepest reach of a solid that ran into the mover, found by sweeping the mover backward
    /// in the solid's frame, so that a thin fast one cannot skip over it.
    #[inline]
    fn run_over(&self, centre: DVec3) -> Option<Touch<'a>> {
        let mut deepest: Option<Touch> = None;
        let bounds = Bounds::around(centre, self.mover().extent());
        self.around.solids_near(&bounds, self.mask, |solid: &'a Solid| {
            let carry = solid.carry(centre);
            let from = centre + carry;
            // Anything slower ends the tick overlapping on the side that it came from.
            let fast = carry.length() > 0.25 * self.mover().reach(carry.normalize_or(DVec3::Y));
            for obstacle in Obstacle::parts_of(solid, self.compounds).filter(|_| fast) {
                if !obstacle.gap(self.mover(), from).overlaps()
                    && let Some(mut touch) = obstacle.block(self.mover(), from, -carry, 0.0..=1.0)
                {
                    touch.gap.distance = touch.plane().gap(centre);
                    touch.at = centre;
                    if touch.gap.overlaps()
                        && deepest.is_none_or(|other| touch.gap.distance < other.gap.distance)
                    {
                        deepest = Some(touch);
                    }
                }
            }
        });
        deepest
    }

    /// The nearest place, of a fixed pattern, where the mover is clear. It is the last resort for
    /// one that was put inside the level, so the way there is not swept.
    #[cold]
    pub fn search(&mut self, centre: DVec3) -> Option<DVec3> {
        let size = self.mover().extent().max_element();
        let sides = [0.0, 1.0, -1.0];
        for scale in [0.125, 0.25, 0.5, 1.0, 1.5, 2.5] {
            for y in [1.0, 0.0, -1.0] {
                for (x, z) in sides.into_iter().flat_map(|x| sides.map(|z| (x, z))) {
                    let place = centre + DVec3::new(x, y, z).normalize_or_zero() * size * scale;
                    if self.deepest(place, Reach::Solids).is_none() {
                        return Some(place);
                    }
                }
            }
        }
        None
    }

    /// The solid that the mover at `centre` rides, and how far that carries the point `anchor`.
    /// `None` if it is at rest, or if the mover has since been put somewhere else.
    #[inline]
    pub fn carried(
        &self,
        riding: Option<u32>,
        centre: DVec3,
        anchor: DVec3,
    ) -> Option<(&'a Solid, DVec3)> {
        const NEAR: f64 = 0.25;
        let id = riding?;
        let solid = self.around.solid(
            id,
            &Bounds::around(centre, self.mover().extent() + NEAR),
            self.mask,
        )?;
        let carry = solid.carry(anchor);
        let aboard = solid.pose != solid.previous
            && Obstacle::parts_of(solid, self.compounds)
                .any(|part| part.gap(self.mover(), centre + carry).distance < NEAR);
        aboard.then_some((solid, carry))
    }
}
