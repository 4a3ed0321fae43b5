//! Rays and spheres cast at the level and at lone shapes.

use glam::{DVec3, Vec3};

use super::collide::{Bounds, Convex, Gap, MOST_VISITS, Obstacle, Touch};
use super::level::Fixture;
use super::limits::FARTHEST;
use super::{Layers, Level, Pose, Shape};
use crate::Ray;

/// A ray is this thick, in metres, so that it cannot slip between two triangles.
const THINNEST: f64 = 1e-5;

/// Where a cast stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Impact {
    /// How far the point, or the sphere's centre, went, in metres.
    pub distance: f32,
    /// The point that it touched.
    pub point: DVec3,
    /// The unit normal there, toward the caster.
    pub normal: Vec3,
}

/// One cast, and the earliest hit so far.
struct Cast {
    from: DVec3,
    delta: DVec3,
    sphere: Convex,
    until: f64,
    hit: Option<Impact>,
}

impl Cast {
    fn new(ray: &Ray) -> Option<Self> {
        let length = f64::from(ray.range).min(8.0 * FARTHEST);
        let delta = ray.direction.as_dvec3().try_normalize()? * length;
        let sphere = Convex::sphere(f64::from(ray.radius).max(THINNEST));
        let sound = ray.range > 0.0 && ray.origin.is_finite() && ray.radius.is_finite();
        sound.then_some(Self { from: ray.origin, delta, sphere, until: 1.0, hit: None })
    }

    /// Returns the fraction of the path that is still open.
    fn against(&mut self, obstacle: Obstacle) -> f64 {
        if let Some(touch) = obstacle.meet(&self.sphere, self.from, self.delta, 0.0..=self.until) {
            self.keep(&touch);
        }
        self.until
    }

    fn against_fixture(&mut self, fixture: &Fixture) -> f64 {
        let obstacle = Obstacle::Fixture(fixture);
        let gap = obstacle.gap(&self.sphere, self.from);
        if gap.distance < -self.sphere.radius - THINNEST {
            self.keep(&Touch { obstacle, time: 0.0, at: self.from, gap });
        }
        self.against(obstacle)
    }

    fn keep(&mut self, touch: &Touch) {
        if self.hit.is_none() || touch.time < self.until {
            let distance = (touch.time * self.delta.length()) as f32;
            self.hit =
                Some(Impact { distance, point: touch.point(), normal: touch.gap.normal.as_vec3() });
            self.until = touch.time;
        }
    }
}

impl Level {
    /// The first thing in `mask` that `ray` hits, which is never a trigger. A surface that a sphere
    /// starts against and moves away from is not hit.
    pub fn cast(&self, ray: &Ray, mask: Layers) -> Option<Impact> {
        let mut cast = Cast::new(ray)?;
        let (from, delta, radius) = (cast.from, cast.delta, cast.sphere.radius);
        let mut visits = 0;
        self.triangles.along(from, delta, radius, |triangle, time| {
            if !self.mesh_layers.meets(mask) {
                return f64::NEG_INFINITY;
            }
            let obstacle = Obstacle::Triangle(triangle);
            visits += 1;
            if visits <= MOST_VISITS {
                return if triangle.layers.meets(mask) {
                    cast.against(obstacle)
                } else {
                    cast.until
                };
            }
            cast.keep(&Touch { obstacle, time, at: from + delta * time, gap: Gap::against(delta) });
            f64::NEG_INFINITY
        });
        self.fixtures.along(from, delta, radius, |fixture, _| {
            if fixture.blocks(mask) { cast.against_fixture(fixture) } else { cast.until }
        });
        cast.hit
    }
}

impl Shape {
    /// Where `ray` hits this shape. One that starts inside hits at distance zero.
    pub fn cast(&self, pose: Pose, ray: &Ray) -> Option<Impact> {
        let mut cast = Cast::new(ray)?;
        let bounds = Bounds::around(
            pose.position,
            DVec3::splat(f64::from(self.bounding_radius()) + cast.sphere.radius),
        );
        if bounds.meets(&Bounds::between(cast.from, cast.from + cast.delta)) {
            cast.against_fixture(&Fixture::lone(self, &pose));
        }
        cast.hit
    }
}
