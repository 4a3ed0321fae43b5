//! Bodies driven by forces.

mod drone;
mod integrator;
mod state;
mod travel;

use glam::{DQuat, DVec3, Quat, Vec3};

pub use drone::{DroneInput, DroneSettings, step_drone};
pub use integrator::Integrator;
pub use state::{BodySettings, BodyState, Forces};

use super::collide::{Bounds, Convex, GRAZE, Nearby, Reach, Touch};
use super::limits::{sane_position, sane_seconds, sane_velocity};
use super::{Contact, MoveReport, Pose, Shape, Surroundings};
use crate::Replicate;

/// The gap that a body keeps from every surface, in metres.
const SKIN: f64 = 0.005;

/// A slope holds a resting body unless it would reach its rest speed within this many seconds.
const QUICKEST_START: f64 = 0.05;

/// Runs one tick, of `dt` seconds, for one body.
///
/// The result depends on the arguments alone, and is on its wire grid. It allocates nothing.
pub fn step_body(
    state: &BodyState,
    forces: &Forces,
    settings: &BodySettings,
    surroundings: &Surroundings,
    dt: f32,
) -> (BodyState, MoveReport) {
    let mut nearby =
        Nearby::new(surroundings, hull(settings, state.rotation), settings.mask, Reach::Players);
    let mut body = Body {
        settings,
        nearby: &mut nearby,
        dt: sane_seconds(dt),
        centre: sane_position(state.position),
        rotation: state.rotation,
        velocity: sane_velocity(state.velocity),
        spin: sane_velocity(state.spin) * 1f64.to_radians(),
        frame: DVec3::ZERO,
        riding: state.riding,
        ground: None,
        report: MoveReport::default(),
    };

    body.ride();
    body.turn(forces);
    body.get_free();
    let (start, before) = (body.centre, body.velocity);
    let delta = body.integrate(forces);
    body.travel(delta, body.velocity - before, state.grounded);
    body.rest(start, before.length(), forces);
    body.change_frame();

    body.finish()
}

fn hull(settings: &BodySettings, rotation: Quat) -> Convex {
    let shape = match settings.shape {
        Shape::Cylinder { radius, height } => {
            Shape::Box { half_extents: glam::Vec3::new(radius, height / 2.0, radius) }
        }
        shape => shape,
    };
    Convex::new(&shape, &Pose { position: DVec3::ZERO, rotation }).grown(SKIN)
}

/// A body in the middle of a tick.
struct Body<'s, 'a> {
    settings: &'s BodySettings,
    nearby: &'s mut Nearby<'a>,
    dt: f64,
    centre: DVec3,
    rotation: Quat,
    /// Relative to `frame`.
    velocity: DVec3,
    /// In radians a second.
    spin: DVec3,
    /// The velocity of the solid that carried it in this tick.
    frame: DVec3,
    riding: Option<u32>,
    ground: Option<Touch<'a>>,
    report: MoveReport,
}

impl Body<'_, '_> {
    fn ride(&mut self) {
        if let Some((solid, carry)) = self.nearby.carried(self.riding, self.centre, self.centre) {
            self.centre = self.nearby.slide(self.centre, carry, Reach::Level);
            self.frame = carry / self.dt;
            if solid.pose.rotation != solid.previous.rotation {
                self.rotate(solid.pose.turn() * solid.previous.turn().conjugate());
            }
        }
    }

    fn turn(&mut self, forces: &Forces) {
        let torque = sane_velocity(forces.torque / self.settings.inertia);
        self.spin = (self.spin + torque * self.dt) * self.kept(self.settings.spin_damping);
        let rim_speed = self.spin.length() * f64::from(self.settings.shape.bounding_radius());
        if torque == DVec3::ZERO && rim_speed < f64::from(self.settings.rest_speed) {
            self.spin = DVec3::ZERO;
        }
        if let Some(axis) = self.spin.try_normalize() {
            let (sin, cos) = libm::sincos(self.spin.length() * self.dt / 2.0);
            if !self.rotate(DQuat::from_vec4((axis * sin).extend(cos))) {
                self.spin = DVec3::ZERO;
            }
        }
    }

    /// Turns it, unless that would jam it in the level.
    fn rotate(&mut self, by: DQuat) -> bool {
        let turned =
            (by * Pose { position: self.centre, rotation: self.rotation }.turn()).as_quat();
        self.nearby.reshape(hull(self.settings, turned));
        let room = self.nearby.deepest(self.centre, Reach::Level).is_none()
            || self.nearby.release(self.centre).stuck.is_none();
        if room {
            self.rotation = turned;
        } else {
            self.nearby.reshape(hull(self.settings, self.rotation));
        }
        room
    }

    /// What damping leaves after this tick.
    fn kept(&self, damping: f32) -> f64 {
        if damping > 0.0 { libm::pow(1.0 - f64::from(damping.min(1.0)), self.dt) } else { 1.0 }
    }

    fn get_free(&mut self) {
        let stride =
            (self.velocity.abs() + f64::from(self.settings.gravity.abs()) * self.dt) * self.dt;
        self.nearby.gather(self.centre, Bounds::around(self.centre, stride));
        let release = self.nearby.release(self.centre);
        self.centre = release.centre;
        if release.depth() > SKIN {
            if release.stuck.is_some_and(|touch| touch.solid().is_some()) {
                self.report.crushed = true;
            } else if let Some(clear) = self.nearby.search(self.centre) {
                self.centre = clear;
            }
        }
        // A solid that runs into it passes on its own speed, which has nothing to do with the depth.
        if let Some(touch) = release.pusher {
            let normal = touch.gap.normal;
            self.velocity +=
                normal * (self.surface_velocity(&touch) - self.velocity).dot(normal).max(0.0);
        }
    }

    /// Applies the forces to the velocity, and returns the move that goes with that.
    fn integrate(&mut self, forces: &Forces) -> DVec3 {
        let settings = self.settings;
        let mass = f64::from(settings.mass);
        let steady = forces.force.as_dvec3() / mass - DVec3::Y * f64::from(settings.gravity);
        // More drag than stops it within a tick would make every integrator overshoot.
        let drag = (f64::from(settings.drag) / mass).min(1.0 / self.dt);
        let (delta, velocity) =
            settings.integrator.advance(DVec3::ZERO, self.velocity, self.dt, |offset, velocity| {
                let velocity = velocity + self.frame;
                let field = forces
                    .field
                    .map(|field| field(self.centre + offset, velocity.as_vec3()).as_dvec3());
                steady + field.unwrap_or_default() / mass - velocity * drag
            });
        self.velocity = sane_velocity((velocity * self.kept(settings.damping)).as_vec3());
        sane_velocity((delta / self.dt).as_vec3()) * self.dt
    }

    /// A driven body rests only if it is slowing, or a gentle force could never start it.
    fn rest(&mut self, start: DVec3, speed_before: f64, forces: &Forces) {
        let speed = self.velocity.length();
        let held = self.ground.is_some() || self.settings.gravity == 0.0;
        let rest_speed = f64::from(self.settings.rest_speed);
        let driven = forces.force != Vec3::ZERO || forces.field.is_some();
        let most_gain = if driven { 1e-6 } else { rest_speed * self.dt / QUICKEST_START };
        if held && speed < rest_speed && speed <= speed_before + most_gain {
            self.velocity = DVec3::ZERO;
            let creep = if speed_before == 0.0 { rest_speed * self.dt } else { 0.0 };
            if self.centre.distance(start) < creep.max(GRAZE) {
                self.centre = start;
            }
        }
    }

    /// Makes the velocity relative to what it now lies on.
    fn change_frame(&mut self) {
        match self.ground {
            Some(touch) => self.velocity -= self.surface_velocity(&touch),
            None => self.velocity += self.frame,
        }
    }

    fn finish(mut self) -> (BodyState, MoveReport) {
        self.report.ground = self.ground.as_ref().map(Contact::new);
        let state = BodyState {
            position: self.centre,
            rotation: self.rotation,
            velocity: self.velocity.as_vec3(),
            spin: (self.spin * 1f64.to_degrees()).as_vec3(),
            grounded: self.ground.is_some(),
            riding: self.report.ground.and_then(|ground| ground.solid),
        };
        (state.snapped(), self.report)
    }
}
