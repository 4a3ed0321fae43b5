//! Moving along the ground: over steps, under ceilings and along walls.

use arrayvec::ArrayVec;
use glam::DVec3;

use super::Character;
use super::ground::{Climb, gradient};
use super::step::CEILING;
use crate::movement::collide::{GRAZE, Plane, Planes, Reach, TINY, Touch};

/// The most walls that one move meets.
pub(super) const WALLS: usize = 6;

/// The most sweeps of one stride. Stairs under a low ceiling take several for each step.
const ROUNDS: usize = 32;

/// A stride gets at least this far onto an upright step, or the edge would only be grazed. In metres.
const FOOTHOLD: f64 = 4.0 * GRAZE;

/// A stride under way.
struct Stride<'a> {
    at: DVec3,
    goal: DVec3,
    walls: ArrayVec<Touch<'a>, WALLS>,
    planes: Planes,
    /// The level gradient of the ground that it last met.
    uphill: DVec3,
    climb: Climb,
    /// Where its last climb began, if a ceiling cut that short.
    cut_short: Option<DVec3>,
    /// Where it last went down to pass under something.
    ducked: Option<DVec3>,
}

impl Stride<'_> {
    /// The rest of it, as a level move that keeps to the walls.
    #[inline]
    fn rest(&self) -> DVec3 {
        upright(&self.planes, self.at, self.uphill)
            .steer(self.at, (self.goal - self.at).with_y(0.0))
    }

    fn is_still_at(&self, place: Option<DVec3>) -> bool {
        place.is_some_and(|place| (self.at - place).with_y(0.0).length_squared() < GRAZE * GRAZE)
    }

    /// The move up a step, along the plane of the contact and no higher than `clear`, and whether
    /// that ends the stride.
    fn up(&mut self, touch: &Touch, clear: f64) -> (DVec3, bool) {
        let normal = touch.gap.normal;
        self.uphill = DVec3::ZERO;
        if normal.y < 0.1 {
            self.goal -= normal.with_y(0.0) * (FOOTHOLD + self.rest().dot(normal)).max(0.0);
        }
        let (level, room) = (self.rest(), (clear - self.at.y).max(0.0));
        let into = -level.dot(normal);
        let (delta, is_whole) = match into <= room * normal.y {
            _ if into <= 0.0 => (level, true),
            true => (level.with_y(into / normal.y), true),
            false => ((level * (room * normal.y / into)).with_y(room), false),
        };
        self.climb.rise += delta.y;
        let mut overhangs = self.planes.filter_map(|wall| (wall.normal.y < 0.0).then_some(*wall));
        if overhangs.len() == 0 {
            return (delta, is_whole);
        }
        overhangs.add(touch.plane());
        (overhangs.steer(self.at, delta), is_whole)
    }
}

impl<'a> Character<'_, 'a> {
    /// Walks by the level vector `stride`. Slopes and steps change only its height, so the heading is kept.
    pub(super) fn walk(&mut self, stride: DVec3) {
        let start = self.centre;
        let level = Climb { rise: 0.0, limit: self.step_limit(self.sole(start)) };
        let mut taken = Stride {
            at: start,
            goal: start + stride,
            walls: ArrayVec::new(),
            planes: Planes::default(),
            uphill: DVec3::ZERO,
            climb: level,
            cut_short: None,
            ducked: None,
        };
        self.stride(&mut taken, stride);
        self.centre = taken.at;
        self.stick(stride, taken.climb);
        if !taken.walls.is_empty() {
            // In a nook of curved contacts, a stride that loses ground would be undone by the next.
            if self.ground.is_some() && (self.centre - start).dot(stride) < 0.0 {
                self.centre = start;
                self.stick(DVec3::ZERO, level);
            }
            let mut walls = Planes::default();
            taken.walls.iter().for_each(|touch| walls.add(self.meet(touch)));
            self.velocity =
                upright(&walls, taken.at, taken.uphill).clip(taken.at, self.velocity.with_y(0.0));
        }
    }

    #[inline]
    fn stride(&mut self, taken: &mut Stride<'a>, stride: DVec3) {
        let (start, limit) = (taken.at, taken.climb.limit);
        let (mut delta, mut is_whole, mut is_climbing) = (stride, true, false);
        let mut climbed = f64::NEG_INFINITY;
        for _ in 0..ROUNDS {
            if delta.length_squared() < TINY * TINY || taken.walls.is_full() {
                break;
            }
            let (from, touch) = (taken.at, self.nearby.sweep(taken.at, delta, Reach::Solids));
            taken.at = touch.map_or(from + delta, |touch| touch.at);
            match touch {
                None if is_whole => break,
                None => {}
                Some(touch) if self.slope.walkable(touch.gap.normal) => {
                    taken.uphill = gradient(touch.gap)
                }
                Some(touch) if is_climbing && touch.gap.normal.y <= CEILING => {
                    taken.cut_short = Some(from)
                }
                Some(touch) if touch.gap.normal.y < -0.01 && self.duck(taken, stride) => {}
                Some(touch) => {
                    // The ground may have fallen away since the start, unseen by a level stride.
                    let fall = (taken.at - start).with_y(0.0).length() * self.slope.tan;
                    taken.climb.limit = climbed.max(limit - fall);
                    if let Some(top) = self.step_top(&touch, taken.climb.limit) {
                        climbed = climbed.max(top + GRAZE);
                        taken.climb.limit = taken.climb.limit.max(climbed);
                        if !taken.is_still_at(taken.cut_short) {
                            let clear = taken.at.y + top - self.sole(taken.at) + 2.0 * GRAZE;
                            ((delta, is_whole), is_climbing) = (taken.up(&touch, clear), true);
                            continue;
                        }
                    }
                    self.add_wall(taken, touch, start);
                }
            }
            let level = taken.rest();
            (delta, is_whole, is_climbing) = (level.with_y(level.dot(taken.uphill)), true, false);
        }
    }

    fn add_wall(&mut self, taken: &mut Stride<'a>, touch: Touch<'a>, start: DVec3) {
        if taken.walls.is_empty() && taken.uphill == DVec3::ZERO && taken.climb.rise == 0.0 {
            taken.uphill = self.underfoot(start).map_or(DVec3::ZERO, gradient);
        }
        taken.planes.add(touch.plane());
        taken.walls.push(touch);
        // Where steep faces hold it between them, their crease is the ground.
        if let Some(down) = self.slope.crease(&taken.planes, taken.at).filter(|down| down.y < -TINY)
        {
            taken.uphill = down.with_y(0.0) * (down.y / down.with_y(0.0).length_squared());
        }
    }

    /// Goes down to the ground, to pass under what a stride has met only by being above it. Returns
    /// whether that could help.
    fn duck(&mut self, taken: &mut Stride<'a>, stride: DVec3) -> bool {
        if taken.is_still_at(taken.ducked) {
            return false;
        }
        taken.ducked = Some(taken.at);
        let down = DVec3::NEG_Y * (self.snap_depth(stride.length()) + taken.climb.rise);
        let ground = self.nearby.sweep(taken.at, down, Reach::Solids);
        let Some(ground) = ground.filter(|ground| taken.at.y - ground.at.y > FOOTHOLD) else {
            return false;
        };
        let is_walkable = self.slope.walkable(ground.gap.normal);
        (taken.at, taken.uphill) =
            (ground.at, if is_walkable { gradient(ground.gap) } else { DVec3::ZERO });
        true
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
