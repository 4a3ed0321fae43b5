//! Gaps to a two-sided triangle.

use glam::{DVec3, Vec3};

use super::convex::{Core, between_segments, gap_across};
use super::{Bounds, Convex, Gap};

#[derive(Clone, Debug)]
pub(crate) struct Triangle {
    pub corners: [Vec3; 3],
    pub normal: DVec3,
}

impl Triangle {
    /// `None` if it has no area.
    pub fn new(corners: [Vec3; 3]) -> Option<Self> {
        let [a, b, c] = corners.map(|corner| corner.as_dvec3());
        let across = (b - a).cross(c - a);
        (across.length_squared() > 1e-24).then(|| Self { corners, normal: across.normalize() })
    }

    pub fn area(&self) -> f64 { let [a, b, c] = self.seen_from(DVec3::ZERO); (b - a).cross(c - a).length() / 2.0 }

pub fn bounds(&self) -> Bounds {
        let [a, b, c] = self.corners;
        Bounds { min: a.min(b).min(c).as_dvec3(), max: a.max(b).max(c).as_dvec3() }
    }

    #[inline]
    pub fn seen_from(&self, centre: DVec3) -> [DVec3; 3] {
        let [a, b, c] = self.corners;
        [a.as_dvec3() - centre, b.as_dvec3() - centre, c.as_dvec3() - centre]
    }

    /// The normal on the side of `centre`, and the height of `centre` along it.
    #[inline]
    pub fn side(&self, centre: DVec3) -> (DVec3, f64) {
        let height = self.normal.dot(centre - self.corners[0].as_dvec3());
        (self.normal * 1f64.copysign(height), height.abs())
    }

    /// The gap from `mover` at `centre`, if it is to the inside of the face.
    #[inline]
    pub fn face_gap(&self, mover: &Convex, centre: DVec3) -> Option<Gap> {
        let Core::Segment(half) = mover.core else { return None };
        let (normal, height) = self.side(centre);
        let tilt = normal.dot(half);
        let end = if tilt < 0.0 { half } else { -half };
        let clearance = height - tilt.abs();
        let point =
            if clearance < 0.0 { end * (height / tilt.abs()) } else { end - normal * clearance };
        let [a, b, c] = self.seen_from(centre + point);
        let inside = |from: DVec3, to: DVec3| from.cross(to - from).dot(self.normal) >= 0.0;
        let covered = inside(a, b) && inside(b, c) && inside(c, a);
        covered.then_some(Gap { distance: clearance - mover.radius, normal, point, face: true })
    }

    /// The gap from `mover` at `centre`.
    pub fn gap(&self, mover: &Convex, centre: DVec3) -> Gap {
        if let Some(gap) = self.face_gap(mover, centre) {
            return gap;
        }
        let [a, b, c] = self.seen_from(centre);
        let gap = match &mover.core {
            Core::Cuboid(cuboid) => cuboid.gap_to_triangle([a, b, c], self.normal),
            Core::Segment(half) => {
                let mut nearest = between_segments(*half, a, b - a);
                for other in [between_segments(*half, b, c - b), between_segments(*half, c, a - c)]
                {
                    if other.0.length_squared() < nearest.0.length_squared() {
                        nearest = other;
                    }
                }
                let gap = gap_across(nearest.0, nearest.1, self.side(centre).0);
                Gap { face: gap.normal.dot(self.normal).abs() > 1.0 - 1e-12, ..gap }
            }
        };
        Gap { distance: gap.distance - mover.radius, ..gap }
    }
}
