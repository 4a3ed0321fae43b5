//! Gaps to and from a box.

use glam::{DMat3, DQuat, DVec3};

use super::convex::gap_across;
use super::{Gap, TINY};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cuboid {
    axes: [DVec3; 3],
    pub half: DVec3,
}

impl Cuboid {
    pub fn new(half: DVec3, turn: DQuat) -> Self {
        let axes = DMat3::from_quat(turn);
        Self { axes: [axes.x_axis, axes.y_axis, axes.z_axis], half }
    }

    #[inline]
    pub fn local(&self, vector: DVec3) -> DVec3 {
        DVec3::from_array(self.axes.map(|axis| axis.dot(vector)))
    }

    #[inline]
    pub fn world(&self, local: DVec3) -> DVec3 {
        self.axes[0] * local.x + self.axes[1] * local.y + self.axes[2] * local.z
    }

    #[inline]
    pub fn reach(&self, direction: DVec3) -> f64 {
        self.local(direction).abs().dot(self.half)
    }

    pub fn extent(&self) -> DVec3 {
        let [x, y, z] = self.axes.map(DVec3::abs);
        x * self.half.x + y * self.half.y + z * self.half.z
    }

    /// The gap from the segment `-half..half` to this box at `offset`.
    pub fn gap_from_segment(&self, offset: DVec3, half: DVec3) -> Gap {
        let (centre, along) = (self.local(-offset), self.local(half));
        let outside = |s: f64| {
            let point = centre + along * s;
            point - point.min(self.half).max(-self.half)
        };
        // The slope of the squared distance rises along the segment, and is linear between the
        // places where the segment crosses a face's plane. Close in on the piece where it is zero.
        let slope = |s: f64| (s, outside(s).dot(along));
        let (mut low, mut high) = (slope(-1.0), slope(1.0));
        let s = if low.1 >= 0.0 {
            -1.0
        } else if high.1 <= 0.0 {
            1.0
        } else {
            let crossings =
                [self.half, -self.half].map(|side| ((side - centre) / along).to_array());
            for &s in crossings.as_flattened() {
                if low.0 < s && s < high.0 {
                    let probe = slope(s);
                    *(if probe.1 < 0.0 { &mut low } else { &mut high }) = probe;
                }
            }
            low.0 + (high.0 - low.0) * low.1 / (low.1 - high.1)
        };
        let apart = outside(s);
        if apart.length_squared() > TINY * TINY {
            let gap = gap_across(self.world(apart), half * s - self.world(apart), DVec3::Y);
            return Gap { face: apart.abs().max_element() > gap.distance * (1.0 - 1e-12), ..gap };
        }
        let mut widest = Widest::NONE;
        for axis in self.axes {
            let reach = self.reach(axis) + half.dot(axis).abs();
            widest.consider(axis, offset.dot(axis) - reach, offset.dot(axis) + reach);
        }
        Gap { point: half * s, face: true, ..widest.gap(self) }
    }

    /// The widest gap to a box at `offset` along any axis that could separate the two.
    pub fn gap_to_cuboid(&self, other: &Self, offset: DVec3) -> Gap {
        self.widest_gap(&other.axes, &other.axes, |axis| {
            (offset.dot(axis) - other.reach(axis), offset.dot(axis) + other.reach(axis))
        })
    }

    /// The same to a triangle.
    pub fn gap_to_triangle(&self, [a, b, c]: [DVec3; 3], normal: DVec3) -> Gap {
        self.widest_gap(&[normal], &[b - a, c - b, a - c], |axis| {
            let shadow = DVec3::new(a.dot(axis), b.dot(axis), c.dot(axis));
            (shadow.min_element(), shadow.max_element())
        })
    }

    /// Less than the true distance near a corner, but convex, and zero exactly on contact.
    fn widest_gap(
        &self,
        faces: &[DVec3],
        edges: &[DVec3; 3],
        shadow: impl Fn(DVec3) -> (f64, f64),
    ) -> Gap {
        let mut widest = Widest::NONE;
        let mut consider = |axis: DVec3| {
            let ((low, high), reach) = (shadow(axis), self.reach(axis));
            widest.consider(axis, low - reach, high + reach);
        };
        faces.iter().chain(&self.axes).for_each(|&axis| consider(axis));
        for edge in edges {
            for axis in self.axes {
                let across = axis.cross(*edge);
                if across.length_squared() > 1e-12 * edge.length_squared() {
                    consider(across.normalize());
                }
            }
        }
        widest.gap(self)
    }
}

struct Widest {
    distance: f64,
    normal: DVec3,
}

impl Widest {
    const NONE: Self = Self { distance: f64::NEG_INFINITY, normal: DVec3::Y };

    /// Along `axis`, the mover overlaps when its centre is between `low` and `high`.
    #[inline]
    fn consider(&mut self, axis: DVec3, low: f64, high: f64) {
        let (distance, normal) = if low > -high { (low, -axis) } else { (-high, axis) };
        if distance > self.distance + TINY {
            *self = Self { distance, normal };
        }
    }

    fn gap(&self, mover: &Cuboid) -> Gap {
        let point = -self.normal * (mover.reach(self.normal) + self.distance);
        Gap { distance: self.distance, normal: self.normal, point, face: false }
    }
}
