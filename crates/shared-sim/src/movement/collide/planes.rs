//! Solving a move against several planes together.

use arrayvec::ArrayVec;
use glam::DVec3;

use super::GRAZE;

/// The most planes that one move keeps.
const MOST: usize = 8;

/// How far a solution may be on the wrong side of a plane.
const SLACK: f64 = 1e-10;

/// Allows every `x` with `normal · x >= least`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plane {
    pub normal: DVec3,
    pub least: f64,
    /// The least speed along `normal` that the plane allows: negative if it gives way.
    pub speed: f64,
}

impl Plane {
    #[inline]
    pub fn new(normal: DVec3, least: f64) -> Self {
        Self { normal, least, speed: 0.0 }
    }

    #[inline]
    pub fn gap(&self, point: DVec3) -> f64 {
        self.normal.dot(point) - self.least
    }
}

/// The planes that a move has met.
#[derive(Clone, Debug, Default)]
pub(crate) struct Planes(ArrayVec<Plane, MOST>);

impl Planes {
    /// Past the limit the oldest plane goes, which is safe since every move is swept.
    #[inline]
    pub fn add(&mut self, plane: Plane) {
        if self.0.is_full() {
            self.0.remove(0);
        }
        self.0.push(plane);
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn filter_map(&self, change: impl Fn(&Plane) -> Option<Plane>) -> Self {
        Self(self.0.iter().filter_map(change).collect())
    }

    /// The same planes, none of which gives way.
    pub fn rigid(&self) -> Self {
        self.filter_map(|plane| Some(Plane::new(plane.normal, plane.least)))
    }

    /// The allowed move from `from` that is nearest to `wanted`, if there is one.
    #[inline]
    pub fn solve(&self, from: DVec3, wanted: DVec3) -> Option<DVec3> {
        self.nearest(wanted, |plane| -plane.gap(from))
    }

    /// The move to make in place of `wanted`. Where it can, it ends exactly on the planes, so that
    /// a corner gives the same answer every tick and snapping cannot add up.
    pub fn steer(&self, from: DVec3, wanted: DVec3) -> DVec3 {
        let longest = wanted.length() + 4.0 * GRAZE;
        self.solve(from, wanted)
            .filter(|solved| solved.length_squared() <= longest * longest)
            .or_else(|| self.nearest(wanted, |plane| (-plane.gap(from)).min(0.0)))
            .unwrap_or(DVec3::ZERO)
    }

    /// The nearest velocity to `wanted` that the planes touching `at` allow.
    pub fn clip(&self, at: DVec3, wanted: DVec3) -> DVec3 {
        self.nearest(wanted, |plane| {
            if plane.gap(at) < 4.0 * GRAZE { plane.speed } else { f64::NEG_INFINITY }
        })
        .unwrap_or(DVec3::ZERO)
    }

    /// Adds one plane at a time. If the answer so far breaks a plane, the new answer lies on it:
    /// one plane slides, two leave a crease, and a third stops the move along that.
    fn nearest(&self, wanted: DVec3, least: impl Fn(&Plane) -> f64) -> Option<DVec3> {
        let short = |plane: &Plane, x: DVec3| least(plane) - plane.normal.dot(x);
        let mut x = wanted;
        for (i, first) in self.0.iter().enumerate() {
            if short(first, x) <= SLACK {
                continue;
            }
            let on_first = wanted + first.normal * short(first, wanted);
            x = on_first;
            for (j, second) in self.0[..i].iter().enumerate() {
                if short(second, x) <= SLACK {
                    continue;
                }
                let crease = first.normal.cross(second.normal);
                if crease.length_squared() < 1e-18 {
                    return None;
                }
                x = on_first
                    + crease.cross(first.normal)
                        * (short(second, on_first) / crease.length_squared());
                for third in &self.0[..j] {
                    if short(third, x) > SLACK {
                        let rate = third.normal.dot(crease);
                        if rate.abs() < 1e-12 {
                            return None;
                        }
                        x += crease * (short(third, x) / rate);
                    }
                }
                if self.0[..j].iter().any(|third| short(third, x) > 10.0 * SLACK) {
                    return None;
                }
            }
        }
        Some(x)
    }
}
