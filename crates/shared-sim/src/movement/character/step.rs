//! Whether something steep is a step.
//!
//! The answer comes from thin probes along its profile, and never from trying a stride. So it is the
//! same at any speed, tick rate and angle.

use glam::DVec3;

use super::Character;
use super::ground::{MARGIN, gradient};
use crate::movement::collide::{Convex, GRAZE, Gap, Nearby, Reach, Touch};

/// The radius of a probe, in metres.
pub(super) const PROBE: f64 = 10.0 * GRAZE;

/// The most faces and edges that are followed from a contact to the top of a step, or to its foot.
const FEATURES: usize = 8;

/// A contact whose normal points down by more than this is with a ceiling, and not with a wall.
pub(super) const CEILING: f64 = -0.5;

impl<'a> Character<'_, 'a> {
    /// The highest ground that it can step to from a floor at `height`.
    #[inline]
    pub(super) fn step_limit(&self, height: f64) -> f64 {
        height + f64::from(self.settings.step_height) + MARGIN
    }

    /// The height of the step that a steep contact is on, if it is on one. A step has a top to
    /// stand on, which is within the step height of its own foot, or else no higher than `limit`.
    pub(super) fn step_top(&self, touch: &Touch, limit: f64) -> Option<f64> {
        let inward = -touch.gap.normal.with_y(0.0).normalize_or_zero();
        let top = self.top(touch, inward)?;
        (top <= limit || top <= self.step_limit(self.foot(touch.point(), inward, top)?))
            .then_some(top)
    }

    /// Follows the profile up to the first edge with room behind it.
    fn top(&self, touch: &Touch, inward: DVec3) -> Option<f64> {
        let is_edge = |gap: Gap| !gap.face && gap.normal.y > MARGIN;
        let highest = self.step_limit(touch.point().y);
        let mut touch = *touch;
        let mut edge = is_edge(touch.gap).then(|| touch.point());
        for _ in 0..FEATURES {
            if touch.gap.normal.y < -MARGIN || edge.unwrap_or(touch.point()).y > highest {
                return None;
            }
            let next = match edge {
                Some(edge) => match self.behind(edge, inward) {
                    Some(next) => next,
                    None => return Some(edge.y),
                },
                None => match self.up_face(&touch, highest)? {
                    FaceEnd::Corner(next) => next,
                    FaceEnd::Edge(point) => {
                        edge = Some(point);
                        continue;
                    }
                },
            };
            // An edge that is in its own way runs uphill, and is followed like a face.
            let is_new = edge.is_none_or(|edge| edge.distance(next.point()) > 8.0 * PROBE);
            (touch, edge) = (next, (is_new && is_edge(next.gap)).then(|| next.point()));
        }
        None
    }

    /// What rises more steeply than a walkable slope, within the least depth of a step behind an
    /// edge. The probe is as tall as a step, so that it does not pass between two slats.
    fn behind(&self, edge: DVec3, inward: DVec3) -> Option<Touch<'a>> {
        let half = f64::from(self.settings.step_height) / 2.0;
        let uphill = inward.with_y(self.slope.tan);
        let from = edge + DVec3::Y * (half + self.probe_lift()) - inward * (2.0 * PROBE);
        self.probe(half)
            .sweep(from, uphill * (self.step_depth() + PROBE), Reach::Solids)
            .filter(|touch| touch.gap.normal.y > CEILING)
    }

    /// Where the steep face of a contact ends, unless that is above `highest`.
    fn up_face(&self, touch: &Touch, highest: f64) -> Option<FaceEnd<'a>> {
        let (point, normal) = (touch.point(), touch.gap.normal);
        let uphill = normal.with_y(0.0) * (-normal.y / (1.0 - normal.y * normal.y)) + DVec3::Y;
        let way = uphill * (highest - point.y + 2.0 * self.probe_lift());
        let mut ball = self.probe(0.0);
        // Most walls are settled by the one triangle that was met.
        if touch.obstacle.gap(ball.mover(), point + way).distance < 0.0 {
            return None;
        }
        let corner = ball.sweep(point + normal * (2.0 * PROBE), way, Reach::Solids);
        let free = corner.map_or(1.0, |corner| (corner.time - 8.0 * PROBE / way.length()).max(0.0));
        if ball.deepest(point + way * free, Reach::Solids).is_some() {
            return corner.map(FaceEnd::Corner);
        }
        // Coming back down in the face's own plane, the ball meets its upper edge.
        let edge = ball.sweep(point + way * free, -way * free, Reach::Solids);
        Some(FaceEnd::Edge(edge.map_or(point, |edge| edge.point())))
    }

    /// The height of the ground in front of a step, unless it is too far below `top` to matter. It is
    /// found a step's depth away, since a narrower plinth is no place to step from.
    fn foot(&self, point: DVec3, inward: DVec3, top: f64) -> Option<f64> {
        let depth = self.step_depth();
        let lowest = top - self.step_limit(0.0) - depth * self.slope.tan;
        let mut ball = self.probe(0.0);
        let (mut at, mut down) = (point - inward * depth, DVec3::NEG_Y);
        for _ in 0..FEATURES {
            let touch = ball.sweep(at, down * (at.y - lowest).max(0.0), Reach::Solids)?;
            let normal = touch.gap.normal;
            if self.slope.walkable(normal) {
                let rise = gradient(touch.gap).dot(inward) * depth;
                if rise <= MARGIN || !touch.gap.face {
                    return Some(touch.point().y);
                }
                let riser = ball.sweep(
                    touch.at + DVec3::Y * PROBE,
                    (inward * depth).with_y(rise),
                    Reach::Solids,
                );
                return Some(touch.point().y + rise * riser.map_or(1.0, |riser| riser.time));
            }
            (at, down) = (touch.at, (normal * normal.y - DVec3::Y) / (1.0 - normal.y * normal.y));
        }
        None
    }

    #[inline]
    fn step_depth(&self) -> f64 {
        f64::from(self.settings.step_depth.min(self.settings.radius))
    }

    /// A ball, drawn out by `half` both up and down.
    #[inline]
    pub(super) fn probe(&self, half: f64) -> Nearby<'a> {
        let shape = Convex::upright(PROBE, 2.0 * (half + PROBE));
        let mut probe = Nearby::new(self.nearby.around, shape, self.settings.mask, Reach::Solids);
        probe.compounds = self.nearby.compounds;
        probe
    }

    /// From this far above a point, a probe clears every walkable plane through it.
    #[inline]
    pub(super) fn probe_lift(&self) -> f64 {
        (PROBE + 2.0 * GRAZE) / self.slope.cos
    }
}

#[allow(clippy::large_enum_variant, reason = "it is only returned")]
enum FaceEnd<'a> {
    /// It falls away behind this point.
    Edge(DVec3),
    /// It runs into something steeper.
    Corner(Touch<'a>),
}
