//! Convex shapes, turned but not yet placed, and the gaps between them.

use glam::DVec3;

use super::TINY;
use super::cuboid::Cuboid;
use super::general;
use crate::movement::{Pose, Shape};

/// How far a mover is from an obstacle.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap {
    /// Negative when they overlap.
    pub distance: f64,
    /// The way for the mover to go that widens the gap fastest.
    pub normal: DVec3,
    /// The nearest point of the obstacle, from the mover's centre.
    pub point: DVec3,
    /// Whether `normal` is that of a flat face under `point`, so that the contact is no seam.
    pub face: bool,
}

/// A core, and everything within `radius` of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Convex {
    pub core: Core,
    pub radius: f64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Core {
    /// From minus this to plus this.
    Segment(DVec3),
    Cuboid(Cuboid),
    /// The one that fills this box, along its Y axis.
    Cylinder(Cuboid),
}

impl Convex {
    pub fn new(shape: &Shape, pose: &Pose) -> Self {
        match *shape {
            Shape::Sphere { radius } => Self::sphere(radius.into()),
            Shape::Capsule { radius, height } => {
                let half = (f64::from(height) / 2.0 - f64::from(radius)).max(0.0);
                Self { core: Core::Segment(pose.turn() * DVec3::Y * half), radius: radius.into() }
            }
            Shape::Box { half_extents } => Self {
                core: Core::Cuboid(Cuboid::new(half_extents.as_dvec3(), pose.turn())),
                radius: 0.0,
            },
            Shape::Cylinder { radius, height } => {
                let half = DVec3::new(radius.into(), f64::from(height) / 2.0, radius.into());
                Self { core: Core::Cylinder(Cuboid::new(half, pose.turn())), radius: 0.0 }
            }
        }
    }

    #[inline]
    pub fn sphere(radius: f64) -> Self {
        Self { core: Core::Segment(DVec3::ZERO), radius }
    }

    /// An upright capsule of the given full height.
    #[inline]
    pub fn upright(radius: f64, height: f64) -> Self {
        Self { core: Core::Segment(DVec3::new(0.0, (height / 2.0 - radius).max(0.0), 0.0)), radius }
    }

    #[inline]
    pub fn grown(self, skin: f64) -> Self {
        Self { radius: self.radius + skin, ..self }
    }

    #[inline(always)]
    pub fn is_upright(&self) -> bool {
        matches!(self.core, Core::Segment(half) if half.x == 0.0 && half.z == 0.0)
    }

    /// How far it reaches from its centre along a unit direction, or for a cylinder at most.
    #[inline(always)]
    pub fn reach(&self, direction: DVec3) -> f64 {
        self.radius
            + match &self.core {
                Core::Segment(half) => half.dot(direction).abs(),
                Core::Cuboid(cuboid) | Core::Cylinder(cuboid) => cuboid.reach(direction),
            }
    }

    /// Half the size of a box that holds every place from which it has no gap to a point.
    #[inline]
    pub fn extent(&self) -> DVec3 {
        match &self.core {
            Core::Segment(half) => half.abs() + self.radius,
            Core::Cuboid(cuboid) | Core::Cylinder(cuboid) => cuboid.extent() + self.radius * 2.0,
        }
    }

    /// The gap to `other`, whose centre is at `offset` from this one's.
    pub fn gap(&self, other: &Self, offset: DVec3) -> Gap {
        let cores = match (&self.core, &other.core) {
            (Core::Segment(half), Core::Segment(other)) => {
                let (apart, point) = between_segments(*half, offset - *other, *other * 2.0);
                gap_across(apart, point, DVec3::Y)
            }
            (Core::Segment(half), Core::Cuboid(cuboid)) => cuboid.gap_from_segment(offset, *half),
            (Core::Segment(half), Core::Cylinder(cylinder)) => {
                cylinder.cylinder_gap_from_segment(offset, *half)
            }
            (Core::Cuboid(_) | Core::Cylinder(_), Core::Segment(_)) => {
                let back =
                    Self { radius: 0.0, ..*other }.gap(&Self { radius: 0.0, ..*self }, -offset);
                let point = offset + back.point + back.normal * back.distance;
                Gap { distance: back.distance, normal: -back.normal, point, face: false }
            }
            (Core::Cuboid(cuboid), Core::Cuboid(other)) => cuboid.gap_to_cuboid(other, offset),
            (core, other) => general::gap(core, other, offset),
        };
        Gap {
            distance: cores.distance - self.radius - other.radius,
            point: cores.point + cores.normal * other.radius,
            ..cores
        }
    }
}

/// The gap that spans `apart`, from the obstacle's `point` to the mover.
#[inline]
pub(super) fn gap_across(apart: DVec3, point: DVec3, normal_if_touching: DVec3) -> Gap {
    let distance = apart.length();
    let normal = if distance > TINY { apart * (1.0 / distance) } else { normal_if_touching };
    Gap { distance, normal, point, face: false }
}

/// The shortest vector from the segment `start..start + edge` to the segment `-half..half`, and the
/// point of the first at which it begins.
#[inline]
pub(super) fn between_segments(half: DVec3, start: DVec3, edge: DVec3) -> (DVec3, DVec3) {
    let (hh, ee, he) = (half.length_squared(), edge.length_squared(), half.dot(edge));
    let (hs, es) = (half.dot(start), edge.dot(start));
    let skew = hh * ee - he * he;
    let on_half =
        if skew > 1e-14 * hh * ee { within((hs * ee - he * es) / skew, -1.0, 1.0) } else { -1.0 };
    let on_edge = if ee > 0.0 { within((on_half * he - es) / ee, 0.0, 1.0) } else { 0.0 };
    let on_half = if hh > 0.0 { within((hs + on_edge * he) / hh, -1.0, 1.0) } else { 0.0 };
    let point = start + edge * on_edge;
    (half * on_half - point, point)
}

/// The same for a segment from `-half` to `half` along Y, in under half the work.
#[inline(always)]
pub(super) fn between_upright(half: f64, start: DVec3, edge: DVec3) -> (DVec3, DVec3) {
    let (level, toward) =
        (edge.x * edge.x + edge.z * edge.z, -(start.x * edge.x + start.z * edge.z));
    let height =
        if level > 0.0 { within(start.y + edge.y * toward / level, -half, half) } else { -half };
    let point = start
        + edge
            * within((toward + (height - start.y) * edge.y) / (level + edge.y * edge.y), 0.0, 1.0);
    (DVec3::new(-point.x, within(point.y, -half, half) - point.y, -point.z), point)
}

/// Unlike `clamp`, it has no check that could panic.
#[inline(always)]
fn within(value: f64, least: f64, most: f64) -> f64 {
    let value = if value > least { value } else { least };
    if value < most { value } else { most }
}
