//! Gaps to a cylinder.

use glam::DVec3;

use super::convex::gap_across;
use super::cuboid::Cuboid;
use super::{Gap, TINY};

/// Halvings that find the nearest point of a segment to the precision of an `f64`'s square root.
const HALVINGS: usize = 40;

impl Cuboid {
    /// The gap from the segment `-half..half` to the cylinder that fills this box, at `offset`.
    pub fn cylinder_gap_from_segment(&self, offset: DVec3, half: DVec3) -> Gap {
        let (centre, along, size) = (self.local(-offset), self.local(half), self.half);
        let outside = |s: f64| {
            let point = centre + along * s;
            point
                - point
                    .with_y(0.0)
                    .clamp_length_max(size.x.abs())
                    .with_y(point.y.min(size.y).max(-size.y))
        };
        // The slope of the squared distance rises along the segment.
        let is_falling = |s: f64| outside(s).dot(along) < 0.0;
        let (mut low, mut high) = (-1.0, 1.0);
        if is_falling(high) {
            low = high;
        } else if is_falling(low) {
            for _ in 0..HALVINGS {
                let middle = f64::midpoint(low, high);
                *(if is_falling(middle) { &mut low } else { &mut high }) = middle;
            }
        }
        let apart = outside(low);
        if apart.length_squared() > TINY * TINY {
            let gap = gap_across(self.world(apart), half * low - self.world(apart), DVec3::Y);
            return Gap {
                face: apart.y == 0.0 || apart.y.abs() > gap.distance * (1.0 - 1e-12),
                ..gap
            };
        }
        // They cross. The way out is through an end or through the side.
        let (up, side) =
            (DVec3::Y * 1f64.copysign(centre.y + 0.0), centre.with_y(0.0).normalize_or(DVec3::X));
        let [end, wall] = [(up, size.y), (side, size.x)]
            .map(|(way, size)| centre.dot(way) - along.dot(way).abs() - size);
        let (distance, normal) = if end > wall { (end, up) } else { (wall, side) };
        Gap { distance, normal: self.world(normal), point: half * low, face: true }
    }
}
