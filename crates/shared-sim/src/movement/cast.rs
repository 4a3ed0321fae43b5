//! Rays and spheres cast at the level and at lone shapes.

use glam::{DVec3, Vec3};

use super::collide::{Bounds, Convex, Gap, MOST_VISITS, Obstacle, Touch};
use super::compound::Form;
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
    /// Which part of a [`Compound`](super::Compound) it hit, from 0. For anything else it is 0.
    pub part: usize,
}

/// One cast, and the earliest hit so far.
struct Cast {
    from: DVec3,
    delta: DVec3,
    sphere: Convex,
    until: f64,
    hit: Option<Impact>,
    visits: usize,
}

impl Cast {
    fn new(ray: &Ray) -> Option<Self> {
        let length = f64::from(ray.range).min(8.0 * FARTHEST);
        let delta = ray.direction.as_dvec3().try_normalize()? * length;
        let sphere = Convex::sphere(f64::from(ray.radius).max(THINNEST));
        let sound = ray.range > 0.0 && ray.origin.is_finite() && ray.radius.is_finite();
        sound.then_some(Self { from: ray.origin, delta, sphere, until: 1.0, hit: None, visits: 0 })
    }

    /// Returns the fraction of the path that is still open.
    fn against(&mut self, obstacle: Obstacle) -> f64 {
        if let Some(touch) = obstacle.meet(&self.sphere, self.from, self.delta, 0.0..=self.until) {
            self.keep(&touch);
        }
        self.until
    }

    /// The same for one of many triangles, whose box begins at `time`.
    fn against_counted(&mut self, obstacle: Obstacle, time: f64) -> f64 {
        self.visits += 1;
        if self.visits <= MOST_VISITS {
            return self.against(obstacle);
        }
        self.keep(&Touch {
            obstacle,
            time,
            at: self.from + self.delta * time,
            gap: Gap::against(self.delta),
        });
        f64::NEG_INFINITY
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
            let part =
                if let Obstacle::Fixture(fixture) = touch.obstacle { fixture.part } else { 0 };
            self.hit = Some(Impact {
                distance,
                point: touch.point(),
                normal: touch.gap.normal.as_vec3(),
                part,
            });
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
        if self.mesh_layers.meets(mask) {
            self.triangles.along(from, delta, radius, |triangle, time| {
                match triangle.layers.meets(mask) {
                    true => cast.against_counted(Obstacle::Triangle(triangle), time),
                    false => cast.until,
                }
            });
        }
        self.terrains.along(from, delta, radius, |terrain, _| {
            if terrain.field.layers.meets(mask) {
                terrain.along(from, delta, radius, |index, time| {
                    cast.against_counted(Obstacle::Terrain(terrain, index), time)
                });
            }
            cast.until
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
        let fixture = std::iter::once_with(|| Fixture::lone(Form::Shape(*self), &pose, 0));
        against(ray, pose.position, self.bounding_radius(), fixture)
    }
}

/// Casts at fixtures that are all within `radius` of `centre`.
pub(super) fn against(
    ray: &Ray,
    centre: DVec3,
    radius: f32,
    fixtures: impl Iterator<Item = Fixture>,
) -> Option<Impact> {
    let mut cast = Cast::new(ray)?;
    let bounds = Bounds::around(centre, DVec3::splat(f64::from(radius) + cast.sphere.radius));
    if bounds.meets(&Bounds::between(cast.from, cast.from + cast.delta)) {
        fixtures.for_each(|fixture| _ = cast.against_fixture(&fixture));
    }
    cast.hit
}
