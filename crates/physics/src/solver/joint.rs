//! A joint in the solver: two points held together, and the turning that is locked, limited or driven.

use foretick::glam::{DVec3, Mat3, Quat, Vec3};

use super::{Mass, Softness, inverse};
use crate::joint::{Freedom, Joint};

/// The fastest that a joint that has come apart is drawn together, in m/s and in radians a second.
const MOST_PULL: f32 = 20.0;

pub(super) struct JointConstraint {
    joint: Joint,
    ends: [usize; 2],
    /// Each end's point from its centre of mass, and its frame, in its own space. A hinge is about a frame's X.
    arms: [Vec3; 2],
    frames: [Quat; 2],
    /// From the second end's centre of mass to the first's, when the tick began.
    apart: Vec3,
    /// The impulses that hold the points and lock the turning.
    hold: Vec3,
    lock: Vec3,
    /// Those about a hinge: of its two limits, and of its motor.
    about: [f32; 3],
}

fn outer(a: Vec3) -> Mat3 {
    Mat3::from_cols(a * a.x, a * a.y, a * a.z)
}

impl JointConstraint {
    /// `places` are where the origins of the two ends are.
    pub fn new(joint: &Joint, places: [DVec3; 2], ends: [usize; 2], masses: &[Mass]) -> Self {
        let (points, pair) =
            ([joint.point.as_dvec3(), joint.other_point], ends.map(|end| &masses[end]));
        let arms = [0, 1].map(|end| {
            (points[end] + pair[end].turn.as_dquat().conjugate() * (places[end] - pair[end].centre))
                .as_vec3()
        });
        let axis =
            if let Freedom::Hinge(axis) = joint.freedom { axis.normalize() } else { Vec3::X };
        let frame = Quat::from_rotation_arc(Vec3::X, axis);
        let (frames, apart) =
            ([frame, joint.turn.normalize() * frame], (pair[0].centre - pair[1].centre).as_vec3());
        Self {
            joint: *joint,
            ends,
            arms,
            frames,
            apart,
            hold: Vec3::ZERO,
            lock: Vec3::ZERO,
            about: [0.0; 3],
        }
    }

    fn both<'m>(&self, masses: &'m mut [Mass]) -> [&'m mut Mass; 2] {
        masses.get_disjoint_mut(self.ends).expect("a joint is between two of the island's masses")
    }

    pub fn warm_start(&self, masses: &mut [Mass]) {
        let [a, b] = self.both(masses);
        let [least, most, motor] = self.about;
        let angular = self.lock + b.turn * self.frames[1] * Vec3::X * (least - most + motor);
        a.push(self.hold, (a.turn * self.arms[0]).cross(self.hold) + angular);
        b.push(-self.hold, -(b.turn * self.arms[1]).cross(self.hold) - angular);
    }

    pub fn solve(&mut self, masses: &mut [Mass], softness: Softness, substep: f32) {
        let [a, b] = self.both(masses);
        let arms = [a.turn * self.arms[0], b.turn * self.arms[1]];
        let columns = |column: &dyn Fn(Vec3) -> Vec3| {
            Mat3::from_cols(column(Vec3::X), column(Vec3::Y), column(Vec3::Z))
        };
        let spun = |first: Vec3, second: Vec3| {
            (a.inverse_inertia * first).cross(arms[0]) + (b.inverse_inertia * second).cross(arms[1])
        };
        let mass = inverse(columns(&|axis| {
            axis * (a.inverse_mass + b.inverse_mass)
                + spun(arms[0].cross(axis), arms[1].cross(axis))
        }));
        let coupling =
            (self.joint.freedom != Freedom::Ball).then(|| columns(&|axis| spun(axis, axis)));

        let error = self.apart + a.shift - b.shift + arms[0] - arms[1];
        let speed = a.velocity + a.angular.cross(arms[0]) - b.velocity - b.angular.cross(arms[1]);
        let mut hold = soft(mass, speed, error, self.hold, softness);
        let push = |a: &mut Mass, b: &mut Mass, hold: Vec3, turn: Vec3| {
            a.push(hold, arms[0].cross(hold) + turn);
            b.push(-hold, -arms[1].cross(hold) - turn);
        };
        push(a, b, hold, Vec3::ZERO);
        if let Some(coupling) = coupling {
            // The turning is solved about the joint's point, with the push that keeps that still.
            let give =
                a.inverse_inertia + b.inverse_inertia - coupling.transpose() * mass * coupling;
            let turn = self.solve_turning(
                [a.turn, b.turn],
                a.angular - b.angular,
                give,
                softness,
                substep,
            );
            push(a, b, -(mass * (coupling * turn)), turn);
            hold -= mass * (coupling * turn);
        }
        self.hold += hold;
    }

    /// Returns the angular impulse to add. `give` is the spin that a unit one gives.
    fn solve_turning(
        &mut self,
        turns: [Quat; 2],
        spin: Vec3,
        give: Mat3,
        softness: Softness,
        substep: f32,
    ) -> Vec3 {
        let (ours, theirs) = (turns[0] * self.frames[0], turns[1] * self.frames[1]);
        let (axis, relative) = (theirs * Vec3::X, theirs.conjugate() * ours);
        let relative = if relative.w < 0.0 { -relative } else { relative };
        if self.joint.freedom == Freedom::None {
            let change =
                soft(inverse(give), spin, theirs * relative.xyz() * 2.0, self.lock, softness);
            self.lock += change;
            return change;
        }
        let angle = 2.0 * libm::atan2f(relative.x, relative.w);
        let about = axis
            * self.solve_hinge(angle, axis.dot(spin), axis.dot(give * axis), softness, substep);
        let across = Mat3::IDENTITY - outer(axis);
        let mass =
            across * inverse(across * give * across + outer(axis) * axis.dot(give * axis)) * across;
        // The hinge has turned since the last impulse, of which nothing may be left about it.
        let lock = across
            * (self.lock
                + soft(mass, spin + give * about, axis.cross(ours * Vec3::X), self.lock, softness));
        about + lock - std::mem::replace(&mut self.lock, lock)
    }

    /// Returns the impulse to add about a hinge that is at `angle` and turns at `rate`.
    fn solve_hinge(
        &mut self,
        angle: f32,
        rate: f32,
        give: f32,
        softness: Softness,
        substep: f32,
    ) -> f32 {
        let (mass, mut added) = (if give > 0.0 { give.recip() } else { 0.0 }, 0.0);
        if let Some([speed, torque]) = self.joint.motor {
            let impulse = (self.about[2] + mass * (speed.to_radians() - rate))
                .min(torque * substep)
                .max(-torque * substep);
            added += impulse - std::mem::replace(&mut self.about[2], impulse);
        }
        for ((limit, side), held) in
            self.joint.limits.into_iter().flatten().zip([1.0, -1.0]).zip(&mut self.about)
        {
            let room = side * (angle - limit.to_radians());
            let (bias, softness) = if room > 0.0 {
                (room / substep, Softness::RIGID)
            } else {
                ((room * softness.bias_rate).max(-MOST_PULL), softness)
            };
            let impulse = (*held * (1.0 - softness.impulse_scale)
                - mass * softness.mass_scale * (side * (rate + added * give) + bias))
                .max(0.0);
            added += side * (impulse - std::mem::replace(held, impulse));
        }
        added
    }
}

/// A first guess at each joint's load: the weight of all that hangs from it and from nothing else.
pub(super) fn guess_loads(joints: &mut [JointConstraint], masses: &[Mass]) {
    // How many joints each end has left, their places folded together, and the weight that it hands on.
    let mut ends: Vec<_> =
        masses.iter().map(|mass| (0, 0, mass.gain[0] / mass.inverse_mass)).collect();
    for (index, end) in
        joints.iter().enumerate().flat_map(|(index, joint)| joint.ends.map(|end| (index, end)))
    {
        ends[end] = (ends[end].0 + 1, ends[end].1 ^ index, ends[end].2);
    }
    let mut hung = Vec::new();
    for mut end in 0..masses.len() {
        while let (1, index, weight) = ends[end]
            && masses[end].inverse_mass > 0.0
        {
            let above = joints[index].ends[0] ^ joints[index].ends[1] ^ end;
            (ends[end].0, ends[above]) =
                (0, (ends[above].0 - 1, ends[above].1 ^ index, ends[above].2 + weight));
            hung.push((index, end, above, weight));
            end = above;
        }
    }
    // Nothing hangs from what is itself falling.
    let mut is_held: Vec<_> = masses.iter().map(|mass| mass.inverse_mass == 0.0).collect();
    for (index, end, above, weight) in hung.into_iter().rev() {
        is_held[end] = is_held[above];
        if is_held[end] {
            joints[index].hold = if joints[index].ends[0] == end { -weight } else { weight };
        }
    }
}

/// The impulse to add to `held`.
fn soft(mass: Mat3, speed: Vec3, error: Vec3, held: Vec3, softness: Softness) -> Vec3 {
    mass * (speed + (error * softness.bias_rate).clamp_length_max(MOST_PULL)) * -softness.mass_scale
        - held * softness.impulse_scale
}
