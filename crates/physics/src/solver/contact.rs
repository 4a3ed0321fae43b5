//! A manifold in the solver: a push at each point, and friction and rolling resistance for the whole.

use arrayvec::ArrayVec;
use foretick::glam::{DVec3, Mat2, Mat3, Vec2, Vec3};

use super::{Mass, Softness, inverse};
use crate::manifold::Manifold;

/// The fastest that an overlap is pushed apart, in m/s.
const MOST_PUSH: f32 = 3.0;
/// An overlap of more than this many metres is pushed apart this many times as fast.
const DEEP: (f32, f32) = (0.005, 12.0);
/// Slower impacts do not bounce, so that a ball comes to rest. In m/s.
const LEAST_BOUNCE: f32 = 1.0;

#[derive(Clone, Copy)]
pub(super) struct Material {
    pub friction: f32,
    pub bounce: f32,
    /// The lever, in metres, with which the load holds back a roll.
    pub rolling: f32,
}

/// How an impulse along one direction at one point acts on the two ends.
#[derive(Clone, Copy)]
struct Row {
    levers: [Vec3; 2],
    /// The spin that a unit impulse gives each.
    spins: [Vec3; 2],
}

impl Row {
    #[inline]
    fn new(direction: Vec3, arms: [Vec3; 2], [a, b]: [&Mass; 2]) -> Self {
        let levers = [arms[0].cross(direction), arms[1].cross(direction)];
        Self { levers, spins: [a.inverse_inertia * levers[0], b.inverse_inertia * levers[1]] }
    }

    /// The speed along this row that turning gives to a unit impulse along another.
    #[inline]
    fn give(&self, other: &Self) -> f32 {
        self.levers[0].dot(other.spins[0]) + self.levers[1].dot(other.spins[1])
    }

    #[inline]
    fn rate(&self, first: Vec3, second: Vec3) -> f32 {
        self.levers[0].dot(first) - self.levers[1].dot(second)
    }

    #[inline]
    fn turn(&self, impulse: f32, a: &mut Mass, b: &mut Mass) {
        a.angular += self.spins[0] * impulse;
        b.angular -= self.spins[1] * impulse;
    }
}

struct PointConstraint {
    row: Row,
    mass: f32,
    gap: f32,
    closing: f32,
    /// From the centre of friction.
    distance: f32,
    /// In this substep, and in all so far.
    impulse: f32,
    total: f32,
}

pub(super) struct ContactConstraint {
    ends: [usize; 2],
    normal: Vec3,
    material: Material,
    points: ArrayVec<PointConstraint, 4>,
    tangents: [(Vec3, Row); 2],
    slide_mass: Mat2,
    twist_mass: f32,
    roll_mass: Mat3,
    /// The impulses against sliding, twisting and rolling.
    slide: Vec2,
    twist: f32,
    roll: Vec3,
}

#[inline]
fn both(masses: &mut [Mass], ends: [usize; 2]) -> [&mut Mass; 2] {
    masses.get_disjoint_mut(ends).expect("a contact is between two of the island's masses")
}

impl ContactConstraint {
    pub fn new(
        manifold: &Manifold,
        position: DVec3,
        ends: [usize; 2],
        masses: &[Mass],
        material: Material,
        substep: f32,
    ) -> Self {
        let (normal, pair) = (manifold.normal, ends.map(|end| &masses[end]));
        let (offsets, inverse_mass) = (
            pair.map(|mass| (position - mass.centre).as_vec3()),
            pair[0].inverse_mass + pair[1].inverse_mass,
        );
        let arms = |at: Vec3, gap: f32| [offsets[0] + at, offsets[1] + at - normal * gap];
        // Friction acts among the points that touch first.
        let near =
            || manifold.points.iter().filter(|point| point.gap < manifold.gap().max(0.0) + 0.005);
        let middle = near().map(|point| point.at).sum::<Vec3>() / near().count() as f32;
        let points = manifold.points.iter().map(|point| {
            let row = Row::new(normal, arms(point.at, point.gap), pair);
            let (mass, distance) =
                ((inverse_mass + row.give(&row)).recip(), point.at.distance(middle));
            PointConstraint {
                row,
                mass,
                gap: point.gap,
                closing: point.closing,
                distance,
                impulse: point.load * substep,
                total: 0.0,
            }
        });
        let [first, second] = <[Vec3; 2]>::from(normal.any_orthonormal_pair())
            .map(|tangent| (tangent, Row::new(tangent, arms(middle, manifold.gap()), pair)));
        let (across, inertia) =
            (first.1.give(&second.1), pair[0].inverse_inertia + pair[1].inverse_inertia);
        let slide = Mat2::from_cols_array(&[
            inverse_mass + first.1.give(&first.1),
            across,
            across,
            inverse_mass + second.1.give(&second.1),
        ]);
        // At rest, friction makes the force that was guessed an upright one.
        let load = manifold.points.iter().map(|point| point.load).sum::<f32>() * substep;
        let is_held = load > 0.0
            && pair[0].velocity.distance(pair[1].velocity) < 0.2
            && manifold.points.len() > 2;
        let held =
            if is_held { Vec2::new(first.0.y, second.0.y) * (load / normal.y) } else { Vec2::ZERO };
        Self {
            ends,
            normal,
            material,
            points: points.collect(),
            tangents: [first, second],
            slide_mass: (slide / inverse_mass).inverse_or_zero() / inverse_mass,
            twist_mass: normal.dot(inertia * normal).recip(),
            roll_mass: if material.rolling > 0.0 { inverse(inertia) } else { Mat3::ZERO },
            slide: held.clamp_length_max(material.friction * load),
            twist: 0.0,
            roll: Vec3::ZERO,
        }
    }

    pub fn warm_start(&self, masses: &mut [Mass]) {
        let [a, b] = both(masses, self.ends);
        self.points.iter().for_each(|point| point.row.turn(point.impulse, a, b));
        let load: f32 = self.points.iter().map(|point| point.impulse).sum();
        self.rub(self.slide, self.normal * self.twist + self.roll, a, b);
        a.velocity += self.normal * (load * a.inverse_mass);
        b.velocity -= self.normal * (load * b.inverse_mass);
    }

    #[inline]
    fn rub(&self, slide: Vec2, angular: Vec3, a: &mut Mass, b: &mut Mass) {
        let [(first, first_row), (second, second_row)] = &self.tangents;
        first_row.turn(slide.x, a, b);
        second_row.turn(slide.y, a, b);
        let impulse = *first * slide.x + *second * slide.y;
        a.push(impulse, angular);
        b.push(-impulse, -angular);
    }

    pub fn solve(&mut self, masses: &mut [Mass], softness: Softness, substep: f32) {
        let [a, b] = both(masses, self.ends);
        let moved = self.normal.dot(a.shift - b.shift);
        // Only the speed along the normal changes, so it is kept as one number.
        let (mut parting, give, mut added) =
            (self.normal.dot(a.velocity - b.velocity), a.inverse_mass + b.inverse_mass, 0.0);
        let (mut load, mut grip, per_substep) = (0.0, 0.0, substep.recip());
        for point in &mut self.points {
            let gap = point.gap + moved + point.row.rate(a.swing, b.swing);
            let (bias, softness) = if gap > 0.0 {
                (gap * per_substep, Softness::RIGID)
            } else {
                ((gap.min((gap + DEEP.0) * DEEP.1) * softness.bias_rate).max(-MOST_PUSH), softness)
            };
            let speed = parting + point.row.rate(a.angular, b.angular) + bias;
            let change = (-point.mass * softness.mass_scale * speed
                - softness.impulse_scale * point.impulse)
                .max(-point.impulse);
            point.row.turn(change, a, b);
            (point.impulse, parting, added) =
                (point.impulse + change, parting + change * give, added + change);
            (load, grip) = (load + point.impulse, grip + point.impulse * point.distance);
        }
        a.velocity += self.normal * (added * a.inverse_mass);
        b.velocity -= self.normal * (added * b.inverse_mass);
        if load > 0.0 || (self.slide, self.twist, self.roll) != Default::default() {
            self.solve_friction(a, b, load, grip);
        }
    }

    #[inline]
    fn solve_friction(&mut self, a: &mut Mass, b: &mut Mass, load: f32, grip: f32) {
        let (Material { friction, rolling, .. }, spin) = (self.material, a.angular - b.angular);
        let twist = (self.twist - self.twist_mass * self.normal.dot(spin))
            .min(friction * grip)
            .max(-friction * grip);
        let mut angular = self.normal * (twist - std::mem::replace(&mut self.twist, twist));
        if rolling > 0.0 {
            let roll =
                (self.roll - self.roll_mass * spin - angular).clamp_length_max(rolling * load);
            angular += roll - std::mem::replace(&mut self.roll, roll);
        }
        a.angular += a.inverse_inertia * angular;
        b.angular -= b.inverse_inertia * angular;

        let [(first, first_row), (second, second_row)] = &self.tangents;
        let (velocity, [ours, theirs]) = (a.velocity - b.velocity, [a.angular, b.angular]);
        let slip = Vec2::new(
            first.dot(velocity) + first_row.rate(ours, theirs),
            second.dot(velocity) + second_row.rate(ours, theirs),
        );
        let slide = (self.slide - self.slide_mass * slip).clamp_length_max(friction * load);
        let change = slide - std::mem::replace(&mut self.slide, slide);
        first_row.turn(change.x, a, b);
        second_row.turn(change.y, a, b);
        let impulse = *first * change.x + *second * change.y;
        (a.velocity, b.velocity) =
            (a.velocity + impulse * a.inverse_mass, b.velocity - impulse * b.inverse_mass);
    }

    /// The last pass of a substep.
    pub fn relax(&mut self, masses: &mut [Mass], substep: f32) {
        self.solve(masses, Softness::RIGID, substep);
        self.points.iter_mut().for_each(|point| point.total += point.impulse);
    }

    /// Once the tick has stopped an impact, parts the two at a share of the speed at which they met.
    pub fn bounce(&mut self, masses: &mut [Mass]) {
        let [a, b] = both(masses, self.ends);
        let bounce = self.material.bounce;
        // Several points take a few rounds to share it evenly.
        for _ in (0..self.points.len()).filter(|_| bounce > 0.0) {
            for point in self
                .points
                .iter_mut()
                .filter(|point| point.total > 0.0 && point.closing > LEAST_BOUNCE)
            {
                let speed =
                    self.normal.dot(a.velocity - b.velocity) + point.row.rate(a.angular, b.angular);
                let change = (point.mass * (bounce * point.closing - speed)).max(-point.impulse);
                (point.impulse, point.total) = (point.impulse + change, point.total + change);
                point.row.turn(change, a, b);
                a.velocity += self.normal * (change * a.inverse_mass);
                b.velocity -= self.normal * (change * b.inverse_mass);
            }
        }
    }

    pub fn report(&self, manifold: &mut Manifold) {
        manifold
            .points
            .iter_mut()
            .zip(&self.points)
            .for_each(|(point, solved)| point.load = solved.total);
    }
}
