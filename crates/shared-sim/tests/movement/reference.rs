//! Slow distances that share no method with the sweeps: they search for the minimum of a convex function.

use foretick_shared_sim::Rng;
use foretick_shared_sim::glam::{DVec3, Quat, Vec3};
use foretick_shared_sim::movement::{Pose, Shape};

/// Where a convex function is least on 0..=1, by golden section, and its value there.
pub fn minimum(f: impl Fn(f64) -> f64) -> (f64, f64) {
    const GOLDEN: f64 = 0.618_033_988_749_894_9;
    let (mut low, mut high) = (0.0, 1.0);
    let (mut left, mut right) = ((1.0 - GOLDEN, f(1.0 - GOLDEN)), (GOLDEN, f(GOLDEN)));
    for _ in 0..45 {
        if left.1 <= right.1 {
            (high, right) = (right.0, left);
            left.0 = high - GOLDEN * (high - low);
            left.1 = f(left.0);
        } else {
            (low, left) = (left.0, right);
            right.0 = low + GOLDEN * (high - low);
            right.1 = f(right.0);
        }
    }
    left
}

/// Where on 0..=1 a convex function that starts above zero first reaches it.
pub fn first_zero(f: impl Fn(f64) -> f64) -> Option<f64> {
    let (mut high, least) = minimum(&f);
    let mut low = 0.0;
    for _ in 0..40 {
        let middle = (low + high) / 2.0;
        *(if f(middle) > 0.0 { &mut low } else { &mut high }) = middle;
    }
    (least <= 0.0).then_some(low)
}

fn to_segment(point: DVec3, from: DVec3, to: DVec3) -> f64 {
    let along = (point - from).dot(to - from) / from.distance_squared(to).max(1e-300);
    point.distance(from.lerp(to, along.clamp(0.0, 1.0)))
}

/// The triangle is a fan of segments from one edge to another.
pub fn to_triangle(point: DVec3, [a, b, c]: [DVec3; 3]) -> f64 {
    minimum(|t| to_segment(point, a.lerp(b, t), a.lerp(c, t))).1
}

/// Negative inside.
pub fn to_shape(point: DVec3, shape: Shape, pose: Pose) -> f64 {
    let local = pose.rotation.as_dquat().normalize().inverse() * (point - pose.position);
    match shape {
        Shape::Sphere { radius } => local.length() - f64::from(radius),
        Shape::Capsule { radius, height } => {
            let tip = DVec3::Y * f64::from(height / 2.0 - radius);
            to_segment(local, -tip, tip) - f64::from(radius)
        }
        Shape::Box { half_extents } => {
            let out = local.abs() - half_extents.as_dvec3();
            out.max(DVec3::ZERO).length() + out.max_element().min(0.0)
        }
        _ => unreachable!("there is no other shape"),
    }
}

pub fn any_vector(rng: &mut Rng, size: f32) -> Vec3 {
    Vec3::from_array([(); 3].map(|()| rng.between(-size, size)))
}

pub fn any_rotation(rng: &mut Rng) -> Quat {
    if rng.chance(0.25) { Quat::IDENTITY } else { Quat::from_scaled_axis(any_vector(rng, 3.0)) }
}

pub fn any_shape(rng: &mut Rng) -> Shape {
    let radius = rng.between(0.1, 0.8);
    match rng.below(3) {
        0 => Shape::Sphere { radius },
        1 => Shape::Capsule { radius, height: 2.0 * radius + rng.between(0.0, 2.0) },
        _ => Shape::Box { half_extents: any_vector(rng, 0.9).abs() + 0.05 },
    }
}

/// From a few centimetres to a few hundred metres across, and sometimes a sliver. Its corners are
/// exact in a mesh.
pub fn any_triangle(rng: &mut Rng, near: DVec3) -> [DVec3; 3] {
    let size = [0.05, 1.0, 3.0, 300.0][rng.below(4)];
    let (a, b) = (any_vector(rng, size), any_vector(rng, size));
    let b = if rng.chance(0.2) { b * 0.01 - a } else { b };
    [a, b, -a - b].map(|corner| (near + corner.as_dvec3()).as_vec3().as_dvec3())
}
