//! One island's tick, by sequential impulses in substeps with soft constraints.
//!
//! Each substep adds the forces, repeats the last one's impulses, solves with a push against any overlap,
//! moves the bodies, and solves again without the push, so that none of it is left as speed. Erin Catto's
//! "Solver2D" describes the method, as TGS Soft.

mod contact;
mod joint;

use foretick::glam::{DVec3, Mat3, Quat, Vec3};

use self::contact::{ContactConstraint, Material};
use self::joint::JointConstraint;
use crate::Body;
use crate::broad_phase::Other;
use crate::character::sideways;
use crate::manifold::Convex;
use crate::step::{Island, Tick};

/// Substeps a second, for bodies that lie alone and for each joint, and at most.
const SUBSTEP_RATE: [f32; 3] = [240.0, 160.0, 1440.0];
/// Further substeps in a tick for each time its own weight that a body has on it. The loads are guessed anew in each tick,
/// and a pile takes sweeps, not time, to put the guess right.
const SUBSTEPS_IN_A_PILE: f32 = 0.35;
const MOST_SUBSTEPS: usize = 48;

/// A body as the solver moves it. What cannot be pushed has no inverse mass.
#[derive(Clone, Copy)]
struct Mass {
    velocity: Vec3,
    /// In radians a second.
    angular: Vec3,
    /// How far it has moved in this tick, and about how far it has turned, as an axis times an angle.
    shift: Vec3,
    swing: Vec3,
    inverse_mass: f32,
    inverse_inertia: Mat3,
    /// Its centre of mass when the tick began, and how it is turned now.
    centre: DVec3,
    turn: Quat,
    /// What the forces add to its two velocities in a substep.
    gain: [Vec3; 2],
}

impl Mass {
    fn rigid(centre: DVec3, turn: Quat, velocity: Vec3, angular: Vec3) -> Self {
        let (shift, swing, gain) = Default::default();
        Self {
            velocity,
            angular,
            shift,
            swing,
            inverse_mass: 0.0,
            inverse_inertia: Mat3::ZERO,
            centre,
            turn,
            gain,
        }
    }

    fn new(body: &Body, [force, torque]: [Vec3; 2], substep: f32) -> Self {
        let (state, inertia, turn) = (body.state, body.kind.inertia(), body.state.turn());
        let axes = Mat3::from_quat(turn * inertia.principal_inertia_local_frame);
        let inverse_inertia =
            axes * Mat3::from_diagonal(inertia.inv_principal_inertia) * axes.transpose();
        Self {
            inverse_mass: inertia.inv_mass,
            inverse_inertia,
            gain: [
                force * inertia.inv_mass - Vec3::Y * body.kind.gravity,
                inverse_inertia * torque,
            ]
            .map(|rate| rate * substep),
            ..Self::rigid(
                state.position + (turn * inertia.local_com).as_dvec3(),
                turn,
                state.velocity,
                state.angular(),
            )
        }
    }

    #[inline]
    fn push(&mut self, impulse: Vec3, angular_impulse: Vec3) {
        self.velocity += impulse * self.inverse_mass;
        self.angular += self.inverse_inertia * angular_impulse;
    }

    fn advance(&mut self, substep: f32) {
        let swing = self.angular * substep;
        (self.shift, self.swing) = (self.shift + self.velocity * substep, self.swing + swing);
        // The first two terms of the tangent of half the angle.
        let half = swing * (0.5 + swing.length_squared() / 24.0);
        self.turn = (Quat::from_vec4(half.extend(1.0)) * self.turn).normalize();
    }
}

/// How a constraint gives, as a spring and a damper do.
#[derive(Clone, Copy)]
struct Softness {
    /// The share of an error that is undone in a second.
    bias_rate: f32,
    mass_scale: f32,
    impulse_scale: f32,
}

impl Softness {
    /// It holds the velocity, and does nothing about an error.
    const RIGID: Self = Self { bias_rate: 0.0, mass_scale: 1.0, impulse_scale: 0.0 };

    /// For a spring that takes this many substeps to swing once.
    fn new(period: f32, damping: f32, substep: f32) -> Self {
        let angle = std::f32::consts::TAU / period;
        let stiffness = angle * (2.0 * damping + angle);
        Self {
            bias_rate: angle / substep / (2.0 * damping + angle),
            mass_scale: stiffness / (1.0 + stiffness),
            impulse_scale: (1.0 + stiffness).recip(),
        }
    }
}

/// The inverse of a matrix that may have none, for which it gives zero.
fn inverse(matrix: Mat3) -> Mat3 {
    // Scaled to about 1, so that the determinant of a heavy body's does not vanish.
    let scale = (matrix.x_axis.x + matrix.y_axis.y + matrix.z_axis.z).recip();
    Some((matrix * scale).inverse_or_zero() * scale).filter(Mat3::is_finite).unwrap_or(Mat3::ZERO)
}

impl Tick<'_, '_> {
    /// Advances an island's bodies, and leaves each point's impulse in its `load`.
    pub fn solve(&mut self, island: &Island) {
        let ([alone, per_joint, most], piled) = (SUBSTEP_RATE, self.guess_loads(island));
        let rate = (alone + per_joint * island.joints.len() as f32).min(most);
        let substeps = ((rate * self.dt + SUBSTEPS_IN_A_PILE * piled).round() as usize)
            .clamp(2, MOST_SUBSTEPS);
        let substep = self.dt / substeps as f32;

        let mass = |&body: &usize| {
            Mass::new(
                &self.bodies[body],
                self.loads[self.places[body].map_or(0, |place| place as usize)],
                substep,
            )
        };
        let mut masses: Vec<_> = island.bodies.iter().map(mass).collect();
        let mut contacts = Vec::new();
        for pair in &self.pairs[island.pairs.clone()] {
            let (body, ends) = (
                &self.bodies[pair.body],
                [Other::Body(pair.body), pair.other].map(|end| self.mass_of(end, &mut masses)),
            );
            // A character gives way to what hits it from the side, and keeps the speed that it already has that way.
            if let (Other::Obstacle(other), Some(first)) = (pair.other, pair.manifolds.first())
                && let Some((mass, velocity)) = self.obstacles[other].walker
                && let Some(away) = sideways(-first.normal)
            {
                (masses[ends[1]].inverse_mass, masses[ends[1]].velocity) =
                    (mass.recip(), away * velocity.dot(away).max(0.0));
            }
            let other =
                if let Other::Body(other) = pair.other { Some(&self.bodies[other]) } else { None };
            for manifold in &pair.manifolds {
                let material = material(body, manifold.part, other);
                contacts.push(ContactConstraint::new(
                    manifold,
                    body.state.position,
                    ends,
                    &masses,
                    material,
                    substep,
                ));
            }
        }
        let mut joints = Vec::new();
        for (joint, ends) in
            island.joints.iter().filter_map(|joint| Some((joint, self.ends(joint)?)))
        {
            let places = ends.map(|end| match end {
                Other::Level => DVec3::ZERO,
                Other::Obstacle(obstacle) => self.obstacles[obstacle].pose.position,
                Other::Body(body) => self.bodies[body].state.position,
            });
            joints.push(JointConstraint::new(
                joint,
                places,
                ends.map(|end| self.mass_of(end, &mut masses)),
                &masses,
            ));
        }
        if !joints.is_empty() {
            joint::guess_loads(&mut joints, &masses);
        }

        // With less damping, the push against a slight overlap rocks a tall stack until it falls.
        let (contact_softness, joint_softness) =
            (Softness::new(4.0, 120.0, substep), Softness::new(4.0, 5.0, substep));
        for _ in 0..substeps {
            for mass in &mut masses {
                (mass.velocity, mass.angular) =
                    (mass.velocity + mass.gain[0], mass.angular + mass.gain[1]);
            }
            joints.iter().for_each(|joint| joint.warm_start(&mut masses));
            contacts.iter().for_each(|contact| contact.warm_start(&mut masses));
            joints.iter_mut().for_each(|joint| joint.solve(&mut masses, joint_softness, substep));
            contacts
                .iter_mut()
                .for_each(|contact| contact.solve(&mut masses, contact_softness, substep));
            masses.iter_mut().for_each(|mass| mass.advance(substep));
            joints.iter_mut().for_each(|joint| joint.solve(&mut masses, Softness::RIGID, substep));
            contacts.iter_mut().for_each(|contact| contact.relax(&mut masses, substep));
        }
        contacts.iter_mut().for_each(|contact| contact.bounce(&mut masses));

        let manifolds =
            self.pairs[island.pairs.clone()].iter_mut().flat_map(|pair| &mut pair.manifolds);
        manifolds.zip(&contacts).for_each(|(manifold, contact)| contact.report(manifold));
        for (&body, mass) in island.bodies.iter().zip(&masses) {
            let Body { kind, state, .. } = &mut self.bodies[body];
            state.position =
                mass.centre + (mass.shift - mass.turn * kind.inertia().local_com).as_dvec3();
            (state.rotation, state.velocity, state.spin) =
                (mass.turn, mass.velocity, mass.angular / 1f32.to_radians());
        }
    }

    /// The place in `masses` of one end of a constraint. What is not a body gets one for each use.
    fn mass_of(&self, end: Other, masses: &mut Vec<Mass>) -> usize {
        masses.push(match end {
            Other::Body(body) => return self.place_in_island(body),
            Other::Level => Mass::rigid(masses[0].centre, Quat::IDENTITY, Vec3::ZERO, Vec3::ZERO),
            Other::Obstacle(obstacle) => {
                let obstacle = &self.obstacles[obstacle];
                Mass::rigid(
                    obstacle.pose.position,
                    obstacle.pose.turn().as_quat(),
                    obstacle.velocity,
                    obstacle.angular,
                )
            }
        });
        masses.len() - 1
    }
}

/// Against what is not a body, a body has its own.
fn material(body: &Body, part: usize, other: Option<&Body>) -> Material {
    let lever = |body: &Body, part: usize| {
        body.kind.rolling_resistance
            * Convex::new(&body.kind.shape.parts()[part].0).rolling_radius()
    };
    Material {
        friction: other.map_or(body.kind.friction, |other| {
            f32::midpoint(body.kind.friction, other.kind.friction)
        }),
        bounce: other.map_or(0.0, |other| other.kind.bounce).max(body.kind.bounce),
        rolling: other.map_or(0.0, |other| lever(other, 0)).max(lever(body, part)),
    }
}
