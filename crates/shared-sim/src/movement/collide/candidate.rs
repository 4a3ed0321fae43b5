//! An obstacle behind a plane, which settles most sweeps with two dot products.

use glam::DVec3;

use super::convex::Core;
use super::{Bounds, Convex, GRAIN, GRAZE, Obstacle, TINY, Touch};

/// An obstacle, with a plane that the mover's centre must cross to touch it.
pub(super) struct Candidate<'a> {
    pub obstacle: Obstacle<'a>,
    normal: DVec3,
    least: f64,
    /// Whether the plane is that of a triangle's face.
    flat: bool,
}

impl<'a> Candidate<'a> {
    /// Any plane is safe. This one is cheap, and tight for the mover at `centre`.
    #[inline(always)]
    pub fn new(obstacle: Obstacle<'a>, mover: &Convex, centre: DVec3) -> Self {
        let bound = |normal: DVec3, gap: f64, flat| Self {
            obstacle,
            normal,
            least: normal.dot(centre) - gap,
            flat,
        };
        if let Obstacle::Triangle(triangle) = obstacle {
            let (normal, height) = triangle.side(centre);
            let gap = height - mover.reach(normal);
            if gap >= -GRAIN {
                return bound(normal, gap, true);
            }
            if let Core::Segment(half) = mover.core
                && mover.is_upright()
                && let Some((normal, height)) = triangle.edge_side(centre, half.y)
            {
                return bound(normal, height - mover.reach(normal), false);
            }
        }
        let gap = obstacle.gap(mover, centre);
        bound(gap.normal, gap.distance, false)
    }

    /// No more than the true gap.
    #[inline]
    pub fn least_gap(&self, centre: DVec3) -> f64 {
        self.normal.dot(centre) - self.least
    }

    /// Whether the mover could touch it from somewhere in `region`.
    #[inline]
    pub fn reaches(&self, region: &Bounds) -> bool {
        (self.normal * region.min).min(self.normal * region.max).element_sum() <= self.least
    }

    /// The fraction of a move before which it cannot block, unless it cannot block at all.
    #[inline]
    pub fn earliest(&self, from: DVec3, delta: DVec3) -> Option<f64> {
        let (gap, closing) = (self.least_gap(from), -self.normal.dot(delta));
        let room = if gap > 0.0 { gap } else { 0.0 };
        let clear = (gap >= -GRAZE) & (closing <= room + TINY);
        (!clear).then(|| if gap > 0.0 { gap / closing } else { 0.0 })
    }

    /// The hit at its `earliest` time, if that is on the inside of a face.
    #[inline]
    pub fn face_hit(
        &self,
        mover: &Convex,
        from: DVec3,
        delta: DVec3,
        time: f64,
    ) -> Option<Touch<'a>> {
        let (Obstacle::Triangle(triangle), true) = (self.obstacle, self.flat) else { return None };
        let at = from + delta * time;
        let gap = triangle.face_gap(mover, at).filter(|gap| gap.normal.dot(delta) < -TINY)?;
        (gap.distance <= TINY).then_some(Touch { obstacle: self.obstacle, time, at, gap })
    }
}
