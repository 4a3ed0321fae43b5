//! What counts as ground, and how a character finds it.

use glam::DVec3;

use super::Character;
use crate::movement::collide::{GRAZE, Gap, Planes, Reach, Touch};

const ROUNDS: usize = 4;

/// Lets a step or a slope that is modelled at exactly the limit pass, in metres and in cosine.
pub(super) const MARGIN: f64 = 1e-3;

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

    /// The way down between planes that are each too steep, if they hold a character between them.
    pub fn crease(&self, planes: &Planes, at: DVec3) -> Option<DVec3> {
        let down = (planes.len() > 1).then(|| planes.rigid().clip(at, DVec3::NEG_Y))?;
        (down.length() <= self.sin).then_some(down)
    }
}

/// The level direction in which a walkable plane rises, times how fast.
#[inline]
pub(super) fn gradient(gap: Gap) -> DVec3 {
    gap.normal.with_y(0.0) / -gap.normal.y
}

/// What a stride has done about steps.
#[derive(Clone, Copy)]
pub(super) struct Climb {
    /// How far it has gone up them.
    pub rise: f64,
    /// The highest top that it can stand on, however high that is above its own foot.
    pub limit: f64,
}

impl<'a> Character<'_, 'a> {
    /// How far down it looks for the ground after a stride of this length.
    #[inline]
    pub(super) fn snap_depth(&self, stride: f64) -> f64 {
        f64::from(self.settings.step_height).max(stride * self.slope.tan) + 2.0 * MARGIN
    }

    /// Judges a contact by the surface rather than by its normal, which on an edge can be anything.
    #[inline]
    pub(super) fn is_footing(&self, touch: &Touch, limit: f64) -> bool {
        let normal = touch.gap.normal;
        self.slope.walkable(normal) || normal.y >= MARGIN && self.step_top(touch, limit).is_some()
    }

    /// What it rests on at `centre`, if the normal there is walkable.
    pub(super) fn underfoot(&mut self, centre: DVec3) -> Option<Gap> {
        let below = self.nearby.sweep(centre, DVec3::NEG_Y * (4.0 * GRAZE), Reach::Solids)?;
        let floor = self.floor_beside(&below).map_or(below.gap, |floor| floor.gap);
        self.slope.walkable(floor.normal).then_some(floor)
    }

    /// Lowers the capsule from `from` by up to `depth` onto ground. It slips down what is too
    /// steep, but no more than `slip` to the side.
    fn settle(&mut self, from: DVec3, depth: f64, slip: f64, climb: Climb) -> Option<Touch<'a>> {
        let goal = from - DVec3::Y * depth;
        let mut planes = Planes::default();
        let (mut at, mut delta) = (from, goal - from);
        for _ in 0..ROUNDS {
            let touch = self.nearby.sweep(at, delta, Reach::Solids)?;
            at = touch.at;
            if (at - from).with_y(0.0).length_squared() > (slip + 0.01) * (slip + 0.01) {
                return None;
            }
            if climb.rise == 0.0
                && let Some(floor) = self.floor_beside(&touch)
            {
                return Some(floor);
            }
            planes.add(touch.plane());
            if self.is_footing(&touch, climb.limit) || self.slope.crease(&planes, at).is_some() {
                return Some(touch);
            }
            delta = planes.steer(at, goal - at);
        }
        None
    }

    /// The floor that it touches as well, if this is the foot of a steep face. That is the usual
    /// reason to meet one from above, and far cheaper to find than to judge the face.
    #[inline]
    fn floor_beside(&mut self, touch: &Touch) -> Option<Touch<'a>> {
        let normal = touch.gap.normal;
        if !touch.gap.face || self.slope.walkable(normal) {
            return None;
        }
        let floor = self.nearby.sweep(
            touch.at,
            (normal * normal.y - DVec3::Y) * (16.0 * GRAZE),
            Reach::Solids,
        )?;
        self.slope.walkable(floor.gap.normal).then_some(floor)
    }

    /// Keeps to the ground after a stride, unless that was off a drop.
    #[inline]
    pub(super) fn stick(&mut self, stride: DVec3, climb: Climb) {
        let length = stride.length();
        self.ground = self
            .settle(self.centre, self.snap_depth(length) + climb.rise, length, climb)
            .filter(|ground| !self.leaps(ground, stride));
        // Standing still, it is not moved by what is only snapping.
        if let Some(ground) = self.ground
            && (length > 0.0 || ground.at.distance_squared(self.centre) > GRAZE * GRAZE)
        {
            self.centre = ground.at;
        }
    }

    /// Whether it is leaving an edge with no next step below, too fast for gravity to bend its path
    /// round that edge.
    #[inline]
    fn leaps(&self, ground: &Touch, stride: DVec3) -> bool {
        let gap = &ground.gap;
        if gap.face || self.slope.walkable(gap.normal) {
            return false;
        }
        let outward = gap.normal.with_y(0.0).normalize_or_zero();
        let speed = outward.dot(stride) / self.dt;
        let radius = f64::from(self.settings.radius + self.settings.skin);
        if speed <= 0.0 || speed * speed < f64::from(self.settings.gravity) * radius {
            return false;
        }
        let beyond = ground.point() + outward * (radius / 2.0) + DVec3::Y * self.probe_lift();
        let depth = self.snap_depth(radius / 2.0) + self.probe_lift();
        self.probe(0.0).sweep(beyond, DVec3::NEG_Y * depth, Reach::Solids).is_none()
    }
}
