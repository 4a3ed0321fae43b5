//! Rays and spheres cast at the level and at lone shapes.

use glam::{DVec3, Vec3};

use super::collide::{Bounds, Convex, Gap, Obstacle, PATIENCE, Touch};
use super::level::Fixture;
use super::limits::FARTHEST;
use super::{Layers, Level, Pose, Shape};

/// A ray is this thick, in metres, so that it cannot slip between two triangles.
const THINNEST: f64 = 1e-5;

/// A straight path for a point or a sphere.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ray {
    /// Where it starts.
    pub origin: DVec3,
    /// The way that it goes, at any length.
    pub direction: Vec3,
    /// How far it goes, in metres. It may be infinite.
    pub length: f32,
}

/// Where a cast stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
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
    hit: Option<Hit>,
}

impl Cast {
    fn new(ray: Ray, radius: f32) -> Option<Self> {
        let length = f64::from(ray.length).min(8.0 * FARTHEST);
        let delta = ray.direction.as_dvec3().try_normalize()? * length;
        let sphere = Convex::sphere(f64::from(radius).max(THINNEST));
        let sound = ray.length > 0.0 && ray.origin.is_finite() && radius.is_finite();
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
                Some(Hit { distance, point: touch.point(), normal: touch.gap.normal.as_vec3() });
            self.until = touch.time;
        }
    }
}

impl Level {
    /// The first thing in `mask` that a ray hits. Triggers never are.
    pub fn cast_ray(&self, ray: Ray, mask: Layers) -> Option<Hit> {
        self.cast_sphere(ray, 0.0, mask)
    }

    /// The first thing in `mask` that a sphere hits. A surface that it starts against and moves
    /// away from is not hit.
    pub fn cast_sphere(&self, ray: Ray, radius: f32, mask: Layers) -> Option<Hit> {
        let mut cast = Cast::new(ray, radius)?;
        let (from, delta, radius) = (cast.from, cast.delta, cast.sphere.radius);
        if mask.meets(Layers::LEVEL) {
            let mut visits = 0;
            self.triangles.along(from, delta, radius, |triangle, time| {
                let obstacle = Obstacle::Triangle(triangle);
                visits += 1;
                if visits <= PATIENCE {
                    return cast.against(obstacle);
                }
                cast.keep(&Touch {
                    obstacle,
                    time,
                    at: from + delta * time,
                    gap: Gap::against(delta),
                });
                f64::NEG_INFINITY
            });
        }
        self.fixtures.along(from, delta, radius, |fixture, _| {
            if fixture.blocks(mask) { cast.against_fixture(fixture) } else { cast.until }
        });
        cast.hit
    }
}

impl Shape {
    /// Where a ray hits this shape. One that starts inside hits at distance zero.
    pub fn cast_ray(&self, pose: Pose, ray: Ray) -> Option<Hit> {
        self.cast_sphere(pose, ray, 0.0)
    }

    /// Where a sphere hits this shape. One whose centre starts inside hits at distance zero.
    pub fn cast_sphere(&self, pose: Pose, ray: Ray, radius: f32) -> Option<Hit> {
        let mut cast = Cast::new(ray, radius)?;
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
