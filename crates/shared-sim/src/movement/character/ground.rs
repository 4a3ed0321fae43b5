//! What counts as ground, and how a character finds it.

use glam::DVec3;

use super::Character;
use crate::movement::collide::{Convex, GRAZE, Gap, Nearby, Planes, Reach, Touch};

const ROUNDS: usize = 4;

/// The ball that feels for ground has this share of the character's radius.
const TOE: f64 = 0.125;

/// Lets a step or a slope that is modelled at exactly the limit pass, in metres and in cosine.
const MARGIN: f64 = 1e-3;

/// The steepest walkable slope.
#[derive(Clone, Copy)]
pub(super) struct Slope {
    pub cos: f64,
    pub sin: f64,
    pub tan: f64,
}

impl Slope {
    #[inline]
    pub fn new(degrees: f32) -> Self {
        let (sin, cos) = libm::sincosf((degrees + 0.05).to_radians());
        let (sin, cos) = (f64::from(sin), f64::from(cos));
        Self { cos, sin, tan: sin / cos }
    }

    #[inline]
    pub fn walkable(&self, normal: DVec3) -> bool {
        normal.y >= self.cos
    }

    /// Whether planes that are each too steep hold a character between them.
    pub fn wedges(&self, planes: &Planes, at: DVec3) -> bool {
        planes.len() > 1 && planes.rigid().clip(at, DVec3::NEG_Y).length() <= self.sin
    }
}

/// The level direction in which a walkable plane rises, times how fast.
#[inline]
pub(super) fn gradient(gap: Gap) -> DVec3 {
    gap.normal.with_y(0.0) / -gap.normal.y
}

#[derive(Clone, Copy)]
pub(super) struct Ground<'a> {
    /// Its `at` is where the character rests.
    pub touch: Touch<'a>,
    /// The height of what the feet are on.
    pub height: f64,
}

impl<'a> Character<'_, 'a> {
    /// The highest ground that it can step to from a floor at `height`.
    #[inline]
    pub(super) fn step_limit(&self, height: f64) -> f64 {
        height + f64::from(self.settings.step_height) + MARGIN
    }

    /// How far down it looks for the ground after a stride of this length.
    #[inline]
    pub(super) fn snap_depth(&self, stride: f64) -> f64 {
        f64::from(self.settings.step_height).max(stride * self.slope.tan) + 2.0 * MARGIN
    }

    /// Judges a contact by the surface rather than by its normal, which on an edge can be anything.
    #[inline]
    pub(super) fn footing(&self, touch: &Touch<'a>) -> Option<Ground<'a>> {
        let height = if self.slope.walkable(touch.gap.normal) {
            touch.point().y
        } else {
            self.steep_footing(touch)?
        };
        Some(Ground { touch: *touch, height })
    }

    fn steep_footing(&self, touch: &Touch) -> Option<f64> {
        let (point, normal) = (touch.point(), touch.gap.normal);
        if normal.y < MARGIN || point.y > self.step_limit(self.sole(touch.at)) {
            return None;
        }
        if self.is_ledge(touch) {
            return Some(point.y);
        }
        // A bevel or a low bank is a step if it has a walkable top within reach.
        let start = self.over_bank(touch)?;
        let top = self.toe().sweep(start, DVec3::Y * (point.y - start.y), Reach::Solids)?;
        (self.slope.walkable(top.gap.normal) && top.point().y >= point.y).then(|| top.point().y)
    }

    /// Follows the plane of a contact up to the step height, and returns the toe's place over it
    /// there, unless the surface gets that high too.
    pub(super) fn over_bank(&self, touch: &Touch) -> Option<DVec3> {
        let (point, normal) = (touch.point(), touch.gap.normal);
        let uphill = normal.with_y(0.0) * (-normal.y / (1.0 - normal.y * normal.y)) + DVec3::Y;
        let place =
            point + uphill * (self.step_limit(self.sole(touch.at)) - point.y) + self.toe_lift();
        self.toe().deepest(place, Reach::Solids).is_none().then_some(place)
    }

    /// Whether nothing rises steeply from the point of contact.
    pub(super) fn is_ledge(&self, touch: &Touch) -> bool {
        !touch.gap.face
            && self.toe().deepest(touch.point() + self.toe_lift(), Reach::Solids).is_none()
    }

    #[inline]
    fn toe(&self) -> Nearby<'a> {
        let ball = Convex::sphere(TOE * f64::from(self.settings.radius));
        Nearby::new(self.nearby.around, ball, self.settings.mask, Reach::Solids)
    }

    /// From this far above a point, the toe clears every walkable plane through it.
    fn toe_lift(&self) -> DVec3 {
        DVec3::Y * (TOE * f64::from(self.settings.radius) / self.slope.cos)
    }

    /// What it rests on at `centre`, if the normal there is walkable.
    pub(super) fn underfoot(&mut self, centre: DVec3) -> Option<Gap> {
        let below = self.nearby.sweep(centre, DVec3::NEG_Y * (4.0 * GRAZE), Reach::Solids)?;
        let floor = self.floor_beside(&below).map_or(below.gap, |floor| floor.touch.gap);
        self.slope.walkable(floor.normal).then_some(floor)
    }

    /// Lowers the capsule from `from` by up to `depth` onto ground. It slips down what is too
    /// steep, but no more than `slip` to the side.
    pub(super) fn settle(&mut self, from: DVec3, depth: f64, slip: f64) -> Option<Ground<'a>> {
        let goal = from - DVec3::Y * depth;
        let mut planes = Planes::default();
        let (mut at, mut delta) = (from, goal - from);
        for _ in 0..ROUNDS {
            let touch = self.nearby.sweep(at, delta, Reach::Solids)?;
            at = touch.at;
            if (at - from).with_y(0.0).length_squared() > (slip + 0.01) * (slip + 0.01) {
                return None;
            }
            if let Some(ground) = self.floor_beside(&touch).or_else(|| self.footing(&touch)) {
                return Some(ground);
            }
            planes.add(touch.plane());
            if self.slope.wedges(&planes, at) {
                return Some(Ground { touch, height: self.sole(at) });
            }
            delta = planes.steer(at, goal - at);
        }
        None
    }

    /// The floor that it touches as well, if this is the foot of a steep face. That is the usual
    /// reason to meet one from above, and far cheaper to find than to judge the face.
    #[inline]
    fn floor_beside(&mut self, touch: &Touch) -> Option<Ground<'a>> {
        let normal = touch.gap.normal;
        if !touch.gap.face || self.slope.walkable(normal) {
            return None;
        }
        let floor = self.nearby.sweep(
            touch.at,
            (normal * normal.y - DVec3::Y) * (16.0 * GRAZE),
            Reach::Solids,
        )?;
        self.slope
            .walkable(floor.gap.normal)
            .then(|| Ground { touch: floor, height: floor.point().y })
    }

    /// Keeps to the ground after a stride, unless that was off a drop.
    #[inline]
    pub(super) fn stick(&mut self, stride: DVec3) {
        let length = stride.length();
        self.ground = self
            .settle(self.centre, self.snap_depth(length), length)
            .filter(|ground| !self.leaps(ground, stride));
        // Standing still, it is not moved by what is only snapping.
        if let Some(ground) = self.ground
            && (length > 0.0 || ground.touch.at.distance_squared(self.centre) > GRAZE * GRAZE)
        {
            self.centre = ground.touch.at;
        }
    }

    /// Whether it is leaving an edge with no next step below, too fast for gravity to bend its path
    /// round that edge.
    #[inline]
    fn leaps(&self, ground: &Ground, stride: DVec3) -> bool {
        let gap = &ground.touch.gap;
        if gap.face || self.slope.walkable(gap.normal) {
            return false;
        }
        let outward = gap.normal.with_y(0.0).normalize_or_zero();
        let speed = outward.dot(stride) / self.dt;
        let radius = f64::from(self.settings.radius + self.settings.skin);
        if speed <= 0.0 || speed * speed < f64::from(self.settings.gravity) * radius {
            return false;
        }
        let beyond = ground.touch.point() + outward * (radius / 2.0) + self.toe_lift();
        let depth = self.snap_depth(radius / 2.0) + self.toe_lift().y;
        self.toe().sweep(beyond, DVec3::NEG_Y * depth, Reach::Solids).is_none()
    }
}
