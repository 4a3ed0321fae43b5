//! Gaps to a two-sided triangle.

use glam::{DMat3, DVec3, Vec3};
use wide::f32x4;

use super::convex::{Core, between_segments, between_upright, gap_across};
use super::{Bounds, Convex, Gap, Item};
use crate::movement::Layers;

#[derive(Clone, Debug)]
pub(crate) struct Triangle {
    pub corners: [Vec3; 3],
    pub normal: DVec3,
    pub layers: Layers,
}

impl Item for Triangle {
    fn bounds(&self) -> Bounds {
        let [a, b, c] = self.corners;
        Bounds { min: a.min(b).min(c).as_dvec3(), max: a.max(b).max(c).as_dvec3() }
    }

    fn bounds_in(&self, axes: &DMat3) -> Bounds {
        let [a, b, c] = self.corners.map(|corner| *axes * corner.as_dvec3());
        Bounds { min: a.min(b).min(c), max: a.max(b).max(c) }
    }

    /// Along its middling side, which for half of a plank is the plank's own.
    fn axes(&self) -> DMat3 {
        let [a, b, c] = self.seen_from(DVec3::ZERO);
        let mut sides = [b - a, c - b, a - c];
        sides.sort_by(|a, b| a.length_squared().total_cmp(&b.length_squared()));
        let along = sides[1].normalize();
        DMat3::from_cols(along, self.normal, along.cross(self.normal)).transpose()
    }
}

impl Triangle {
    /// `None` if it has no area.
    pub fn new(corners: [Vec3; 3], layers: Layers) -> Option<Self> {
        let [a, b, c] = corners.map(|corner| corner.as_dvec3());
        let across = (b - a).cross(c - a);
        (across.length_squared() > 1e-24).then(|| Self {
            corners,
            normal: across.normalize(),
            layers,
        })
    }

    pub fn area(&self) -> f64 {
        let [a, b, c] = self.seen_from(DVec3::ZERO);
        (b - a).cross(c - a).length() / 2.0
    }

    #[inline]
    pub fn seen_from(&self, centre: DVec3) -> [DVec3; 3] {
        let [a, b, c] = self.corners;
        [a.as_dvec3() - centre, b.as_dvec3() - centre, c.as_dvec3() - centre]
    }

    /// The normal on the side of `centre`, and the height of `centre` along it.
    #[inline(always)]
    pub fn side(&self, centre: DVec3) -> (DVec3, f64) {
        let height = self.normal.dot(centre - self.corners[0].as_dvec3());
        // Adding zero clears the sign of a negative zero, on which processors may differ.
        (self.normal * 1f64.copysign(height + 0.0), height.abs())
    }

    /// Like [`Self::side`], for a plane along the edge that is nearest to the upright segment of
    /// `centre` plus and minus `half`. The direction is found roughly, for all the edges at once,
    /// but the height along it is exact.
    #[inline(always)]
    pub fn edge_side(&self, centre: DVec3, half: f64) -> Option<(DVec3, f64)> {
        let [a, b, c] = self.seen_from(centre);
        let lanes = |a: DVec3, b: DVec3, c: DVec3, axis: usize| {
            f32x4::from_array([a[axis] as f32, b[axis] as f32, c[axis] as f32, a[axis] as f32])
        };
        let (x, y, z) = (lanes(a, b, c, 0), lanes(a, b, c, 1), lanes(a, b, c, 2));
        let (dx, dy, dz) = (lanes(b, c, a, 0) - x, lanes(b, c, a, 1) - y, lanes(b, c, a, 2) - z);
        let half = f32x4::splat(half.abs() as f32);
        let on_segment = |y: f32x4| y.fast_max(-half).fast_min(half);

        let (level, toward) = (dx * dx + dz * dz + 1e-20, -(x * dx + z * dz));
        let height = on_segment(y + dy * (toward / level));
        let along = ((toward + (height - y) * dy) / (level + dy * dy))
            .fast_max(f32x4::ZERO)
            .fast_min(f32x4::ONE);
        let (x, y, z) = (x + dx * along, y + dy * along, z + dz * along);
        let y = y - on_segment(y);

        let squares = (x * x + y * y + z * z).to_array();
        let nearer = usize::from(squares[1] < squares[0]);
        let nearest = if squares[2] < squares[nearer] { 2 } else { nearer };
        let apart = Vec3::new(x.as_array()[nearest], y.as_array()[nearest], z.as_array()[nearest])
            .as_dvec3();
        let inward = apart.try_normalize()?;
        Some((-inward, DVec3::new(inward.dot(a), inward.dot(b), inward.dot(c)).min_element()))
    }

    /// The gap from `mover` at `centre`, if it is to the inside of the face.
    #[inline(always)]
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
        let covered = inside(a, b) & inside(b, c) & inside(c, a);
        covered.then_some(Gap { distance: clearance - mover.radius, normal, point, face: true })
    }

    /// The gap from `mover` at `centre`.
    pub fn gap(&self, mover: &Convex, centre: DVec3) -> Gap {
        if let Some(gap) = self.face_gap(mover, centre) {
            return gap;
        }
        let [a, b, c] = self.seen_from(centre);
        let gap = match &mover.core {
            Core::Cuboid(cuboid) | Core::Cylinder(cuboid) => {
                cuboid.gap_to_triangle([a, b, c], self.normal)
            }
            Core::Segment(half) => {
                let nearest = if mover.is_upright() {
                    nearest_edge([a, b, c], |start, edge| {
                        between_upright(half.y.abs(), start, edge)
                    })
                } else {
                    nearest_edge([a, b, c], |start, edge| between_segments(*half, start, edge))
                };
                let gap = gap_across(nearest.0, nearest.1, self.side(centre).0);
                Gap { face: gap.normal.dot(self.normal).abs() > 1.0 - 1e-12, ..gap }
            }
        };
        Gap { distance: gap.distance - mover.radius, ..gap }
    }
}

#[inline(always)]
fn nearest_edge(
    [a, b, c]: [DVec3; 3],
    between: impl Fn(DVec3, DVec3) -> (DVec3, DVec3),
) -> (DVec3, DVec3) {
    let nearer = |p: (DVec3, DVec3), q: (DVec3, DVec3)| {
        if q.0.length_squared() < p.0.length_squared() { q } else { p }
    };
    nearer(nearer(between(a, b - a), between(b, c - b)), between(c, a - c))
}
