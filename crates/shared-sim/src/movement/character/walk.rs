//! Moving along the ground, and up steps.

use arrayvec::ArrayVec;
use glam::DVec3;

use super::Character;
use super::ground::{Ground, gradient};
use crate::movement::collide::{GRAZE, Plane, Planes, Reach, TINY, Touch};

pub(super) const ROUNDS: usize = 6;

/// Where a stride ended, and what was in its way.
struct Stride<'a> {
    end: DVec3,
    walls: ArrayVec<Touch<'a>, ROUNDS>,
    /// The last low edge that it rode over.
    bump: Option<Touch<'a>>,
    /// The level gradient of the ground that it last met.
    uphill: DVec3,
}

impl<'a> Character<'_, 'a> {
    /// Walks by the level vector `stride`. Slopes change only its height, so the heading is kept.
    pub(super) fn walk(&mut self, stride: DVec3) {
        let start = self.centre;
        let mut taken = self.stride(start, stride);
        match self.step_up(stride, &taken) {
            Some((raised, ground)) => {
                (self.centre, self.ground) = (ground.touch.at, Some(ground));
                taken = raised;
            }
            None => {
                self.centre = taken.end;
                self.stick(stride);
            }
        }
        if !taken.walls.is_empty() {
            // In a nook of curved contacts, a stride that loses ground would be undone by the next.
            if self.ground.is_some() && (self.centre - start).dot(stride) < 0.0 {
                self.centre = start;
                self.stick(DVec3::ZERO);
            }
            let mut walls = Planes::default();
            taken.walls.iter().for_each(|touch| walls.add(self.meet(touch)));
            self.velocity =
                upright(&walls, taken.end, taken.uphill).clip(taken.end, self.velocity.with_y(0.0));
        }
    }

    #[inline]
    fn stride(&mut self, from: DVec3, stride: DVec3) -> Stride<'a> {
        let goal = from + stride;
        let mut taken =
            Stride { end: from, walls: ArrayVec::new(), bump: None, uphill: DVec3::ZERO };
        let mut walls = Planes::default();
        let mut delta = stride;
        for _ in 0..ROUNDS {
            if delta.length_squared() < TINY * TINY {
                break;
            }
            let Some(touch) = self.nearby.sweep(taken.end, delta, Reach::Solids) else {
                taken.end += delta;
                break;
            };
            taken.end = touch.at;
            if self.slope.walkable(touch.gap.normal) {
                taken.uphill = gradient(touch.gap);
                if !touch.gap.face {
                    taken.bump = Some(touch);
                }
            } else {
                if taken.walls.is_empty() && taken.uphill == DVec3::ZERO {
                    taken.uphill = self.underfoot(from).map_or(DVec3::ZERO, gradient);
                }
                walls.add(touch.plane());
                taken.walls.push(touch);
            }
            let level = upright(&walls, taken.end, taken.uphill)
                .steer(taken.end, (goal - taken.end).with_y(0.0));
            delta = level.with_y(level.dot(taken.uphill));
        }
        taken
    }

    /// Tries a blocked stride again from higher up, and returns the try that gets farthest.
    #[inline]
    fn step_up(&mut self, stride: DVec3, flat: &Stride<'a>) -> Option<(Stride<'a>, Ground<'a>)> {
        if flat.walls.is_empty() {
            return None;
        }
        let mut walls = Planes::default();
        flat.walls.iter().for_each(|touch| walls.add(touch.plane()));
        let gully = self.slope.wedges(&walls, flat.end);
        let blocker = flat.walls.iter().chain(&flat.bump).find(|touch| {
            touch.gap.normal.y > -0.5
                && touch.point().y <= self.step_limit(self.sole(touch.at))
                && (!touch.gap.face || gully || self.over_bank(touch).is_some())
        })?;
        let sole = self.sole(blocker.at);
        if !self.is_ledge(blocker) {
            return self.step_from(self.step_limit(sole), self.step_limit(sole), stride, flat.end);
        }
        // Just clearing the ledge fits under a lintel, but a long stride can reach the next stair.
        let ledge = sole.max(blocker.point().y);
        let limit = self.step_limit(ledge);
        match self.step_from(ledge + 2.0 * GRAZE, limit, stride, flat.end) {
            Some(low) if low.0.walls.is_empty() => Some(low),
            Some(low) => self.step_from(limit, limit, stride, low.1.touch.at).or(Some(low)),
            None => self.step_from(limit, limit, stride, flat.end),
        }
    }

    /// Strides with the sole at `height`, or as near as a ceiling allows. It counts if it gets
    /// farther than `to_beat`, onto ground no higher than `limit`.
    fn step_from(
        &mut self,
        height: f64,
        limit: f64,
        stride: DVec3,
        to_beat: DVec3,
    ) -> Option<(Stride<'a>, Ground<'a>)> {
        let start = self.centre;
        let length = stride.length();
        let (below, above) = (self.snap_depth(length), height - self.sole(start));
        self.nearby.cover(start, self.region(stride, below, above + length * self.slope.tan));
        let top = self.nearby.slide(start, DVec3::Y * (height - self.sole(start)), Reach::Solids);
        let raised = self.stride(top, stride + (start - top).with_y(0.0));
        let farther =
            |end: DVec3| (end - to_beat).dot(stride) > (0.01 * length).min(GRAZE) * length;
        if !farther(raised.end) {
            return None;
        }
        let ground =
            self.settle(raised.end, raised.end.y - start.y + self.snap_depth(length), length)?;
        // Slipping off an overhang on the way up must not carry it farther than it walks.
        let within = (ground.touch.at - start).with_y(0.0).length() <= length + 8.0 * GRAZE;
        (ground.height <= limit && within && farther(ground.touch.at)).then_some((raised, ground))
    }
}

/// The walls as they are met by one who keeps to a slope through `at`: each becomes the upright
/// plane through the line where the two cross. So a steep face is never climbed, and a ceiling
/// never presses down.
fn upright(walls: &Planes, at: DVec3, uphill: DVec3) -> Planes {
    walls.filter_map(|wall| {
        let level = wall.normal.with_y(0.0) + uphill * wall.normal.y;
        let scale = Some(level.length()).filter(|&length| length > 1e-6)?.recip();
        let normal = level * scale;
        Some(Plane {
            normal,
            least: normal.dot(at) - wall.gap(at) * scale,
            speed: wall.speed * scale,
        })
    })
}
