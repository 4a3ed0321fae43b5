//! Whether a step is climbed follows from its shape, at any stride and from any side.

use foretick_shared_sim::Rng;
use foretick_shared_sim::glam::{DVec2, Vec2, dvec2, dvec3};
use foretick_shared_sim::movement::PlayerInput;

use crate::assert_near;
use crate::course::*;

/// The capsule's radius with its skin, and the length of its straight part.
const RADIUS: f64 = 0.42;
const STRAIGHT: f64 = 1.0;
const STEP: f64 = 0.4;
const DEPTH: f64 = 0.12;

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("FORETICK_STAIRS").map_or(1000, |count| count.parse().unwrap())
}

/// A flight of equal steps. Points are distance ahead and height.
#[derive(Debug)]
struct Flight {
    steps: u32,
    riser: DVec2,
    tread: DVec2,
    /// How much more room the ceiling leaves than the capsule needs.
    headroom: Option<f64>,
}

impl Flight {
    fn random(rng: &mut Rng) -> Self {
        let mut between = |low: f32, high: f32| f64::from(rng.between(low, high));
        let (rise, run) = (between(0.05, 0.55), between(0.15, 0.8).powi(2));
        let [lean, tilt] = [(-15.0, 38.0), (-15.0, 20.0)]
            .map(|(low, high)| between(low, high).to_radians().tan() * between(0.0, 1.0).round());
        let headroom = [None, None, Some(between(0.02, 0.2)), Some(-between(0.01, 0.1))];
        Self {
            steps: [1, 6, 9][rng.below(3)],
            riser: dvec2(rise * lean, rise),
            tread: dvec2(run, run * tilt),
            headroom: headroom[rng.below(4)],
        }
    }

    /// From 1 m ahead of the start, and then level for ever.
    fn outline(&self) -> Vec<DVec2> {
        let feet =
            (0..self.steps).map(|step| DVec2::X + (self.riser + self.tread) * f64::from(step));
        let mut points: Vec<_> = feet.flat_map(|foot| [foot, foot + self.riser]).collect();
        points.insert(0, dvec2(-50.0, 0.0));
        points.push(points[points.len() - 1] + DVec2::X * 50.0);
        points
    }

    fn top(&self) -> DVec2 {
        self.outline()[2 * self.steps as usize]
    }

    /// A ceiling along the pitch, found by resting a circle on the outline all along it.
    fn ceiling(&self) -> Option<Vec<DVec2>> {
        let (room, pitch) = (self.headroom?, (self.riser + self.tread).normalize());
        let up = if self.steps == 1 { DVec2::Y } else { pitch.perp() };
        let corners = self.outline()[1..=2 * self.steps as usize]
            .iter()
            .map(|point| point.dot(up))
            .fold(f64::MIN, f64::max);
        let offset = corners + 2.0 * RADIUS + STRAIGHT * up.y + room;
        let at = |ahead: f64| dvec2(ahead, (offset - ahead * up.x) / up.y);
        Some(if self.steps == 1 {
            vec![at(1.0), at(50.0)]
        } else {
            vec![at(1.0), at(self.top().x)]
        })
    }

    /// Whether it can be climbed, unless it is too near a limit to say.
    fn is_climbable(&self) -> Option<bool> {
        let (rise, pitch) = (self.riser.y, self.riser + self.tread);
        // Feet on ground that falls toward a step are above the step's foot.
        let head_start = (-self.tread.y / self.tread.x).max(0.0) * (RADIUS + self.riser.x.max(0.0));
        let is_deep = self.steps == 1 || self.tread.x + self.riser.x.min(0.0) > DEPTH + 0.01;
        let is_wall = self.steps > 1
            && pitch.x < DEPTH - 0.01
            && pitch.y > 1.5 * pitch.x
            && self.top().y > 2.0 * STEP;
        if pitch.x < 0.01
            || pitch.y < 0.02
            || self.headroom.is_some() && self.steps > 1 && pitch.y > 1.2 * pitch.x
        {
            None
        } else if rise > STEP + 0.005 + head_start * f64::from(self.steps.min(2) - 1) || is_wall {
            Some(false)
        } else {
            (rise < STEP - 0.005 && is_deep).then_some(self.headroom.is_none_or(|room| room > 0.0))
        }
    }

    fn faces(&self) -> Faces {
        let at = |x, point: DVec2| dvec3(x, point.y, -point.x);
        let strip = |points: Vec<DVec2>| -> Faces {
            let sides = points.windows(2);
            sides
                .flat_map(|w| {
                    quad(at(-900.0, w[0]), at(900.0, w[0]), at(900.0, w[1]), at(-900.0, w[1]))
                })
                .collect()
        };
        [strip(self.outline()), self.ceiling().map(strip).unwrap_or_default()].concat()
    }
}

#[test]
fn random_stairs_are_climbed_exactly_when_their_shape_allows() {
    let (mut faults, mut verdicts) = (Vec::new(), [0; 2]);
    for seed in seeds() {
        let mut rng = Rng::new(seed);
        let (flight, course) = (Flight::random(&mut rng), Course::random(&mut rng));
        let Some(is_climbable) = flight.is_climbable() else { continue };
        verdicts[usize::from(is_climbable)] += 1;
        let push = [0.1, 1.0, rng.between(0.1, 1.0)][rng.below(3)];
        let yaw =
            [0.0, rng.between(-80.0, 80.0), rng.between(80.0, 89.5 - 0.35 / push)][rng.below(3)];
        let input = PlayerInput { movement: Vec2::Y * push, run: rng.chance(0.5), ..toward(yaw) };
        let ahead = f64::from(push * yaw.to_radians().cos()) * if input.run { 8.0 } else { 5.0 };
        // Each tick's rounding to the wire's grid can take this much of a very short stride.
        let ahead = ahead - 4.4e-5 * f64::from(course.rate);

        let mut walker = course.stand(&[flight.faces()], [0.0, 0.1, rng.between(0.0, 0.4).into()]);
        let goal = flight.top() + DVec2::X * 0.5;
        // Nothing on the way may cost it any speed.
        let seconds = 1.08 * (goal.x + 0.4) / ahead + 0.2;
        let up = walker.hold(seconds, input);
        let is_up =
            -up.end().position.z > goal.x && (up.end().position.y - goal.y - 0.02).abs() < 1e-3;
        let is_stopped = -up.end().position.z < goal.x - 0.5 + 0.1;
        let back = (-up.end().position.z - 0.3) * 1.08 / ahead + 0.4;
        let is_down = !is_up
            || walker.hold(back, PlayerInput { yaw: yaw + 180.0, ..input }).end().position.z > -0.5;
        if !(up.grounded() && is_down && if is_climbable { is_up } else { is_stopped }) {
            let (end, grounded) = (up.end().position, up.grounded());
            faults.push(format!("{seed}: {flight:.3?} {course:.0?} {push:.2} {yaw:.0}°: {end:.3} of {goal:.3}, {is_climbable} {grounded} {is_down}"));
        }
    }
    assert!(
        faults.is_empty(),
        "{} faults:\n{}",
        faults.len(),
        faults[..faults.len().min(20)].join("\n")
    );
    assert!(verdicts.iter().all(|&count| count > seeds().end / 5), "{verdicts:?}");
}

#[test]
fn a_ramps_side_is_stepped_onto_where_it_is_a_step_high() {
    let (high, low) = (dvec3(-1.0, 0.9, 0.0), dvec3(-1.0, 0.0, -18.0));
    let ramp = [
        quad(high.with_x(-30.0), high, low, low.with_x(-30.0)),
        vec![[high.with_y(0.0), high, low]],
    ];
    for course in courses() {
        for (yaw, push) in [(4.0, 1.0), (10.0, 0.3), (45.0, 1.0), (75.0, 0.3)] {
            let mut walker = course.stand(&[floor(), ramp.concat()], [-0.57, 0.1, -8.0]);
            let track = walker.hold(8.0, PlayerInput { movement: Vec2::Y * push, ..toward(yaw) });
            let first = track.states.iter().find(|state| state.position.y > 0.03).unwrap();
            assert_near!(0.9 * (1.0 + first.position.z / 18.0), 0.39, 0.015);
        }
    }
}

#[test]
fn slats_and_ledges_are_a_wall_even_to_a_jump_and_the_least_depth_is_a_setting() {
    for course in courses() {
        for thickness in [0.02, 9.0] {
            let at = |i: i32| (0.3 * f64::from(i + 1), -1.0 - 0.05 * f64::from(i));
            let ledges: Faces = (0..20)
                .map(at)
                .flat_map(|(y, z)| block([-9.0, y - 0.02, z - thickness], [9.0, y, z]))
                .collect();
            let mut walker = course.on_floor(&[ledges]);
            assert!(walker.hold(2.0, running(toward(0.0))).heights().1 < 0.03);
            assert!(walker.hold(3.0, jumping(toward(0.0))).heights().1 < 1.3);
            walker.settings.step_depth = 0.04;
            assert!(walker.hold(2.0, toward(0.0)).heights().1 > 6.0);
        }
    }
}

#[test]
fn a_plinth_does_not_make_a_step_of_what_is_too_high() {
    for course in courses() {
        for (top, is_climbed) in [(0.39, true), (0.48, false)] {
            let parts = [
                block([-9.0, 0.0, -9.0], [9.0, 0.1, -1.0]),
                block([-9.0, 0.0, -9.0], [9.0, top, -1.05]),
            ];
            assert_eq!(
                course.on_floor(&parts).hold(1.0, toward(0.0)).end().position.y > 0.3,
                is_climbed
            );
        }
    }
}

#[test]
fn one_who_pushes_into_a_nook_of_slopes_near_the_limit_comes_to_rest() {
    let mut faults = Vec::new();
    for seed in 0..seeds().end / 3 {
        let mut rng = Rng::new(seed);
        let course = Course::random(&mut rng);
        let half_angle = f64::from(rng.between(15.0, 75.0)).to_radians();
        let sides = [-1.0, 1.0].map(|side| {
            let along = dvec3(side * half_angle.sin(), 0.0, half_angle.cos());
            let slope = f64::from(rng.between(45.5, 62.0)).to_radians();
            let up = dvec3(side * half_angle.cos(), slope.tan(), -half_angle.sin());
            let at = |ahead: f64, rise: f64| dvec3(0.0, 0.0, -2.0) + along * ahead + up * rise;
            quad(at(-30.0, 0.0), at(30.0, 0.0), at(30.0, 9.0), at(-30.0, 9.0))
        });
        let end = wall((-30.0, -4.0), (30.0, -4.0), 30.0);
        let mut walker = course.stand(&[floor(), sides.concat(), end], [0.0, 0.1, 1.0]);
        let input = PlayerInput {
            movement: Vec2::Y * rng.between(0.3, 1.0),
            ..toward(rng.between(-8.0, 8.0))
        };
        walker.hold(25.0, input);
        let rest = walker.hold(1.0, input);
        let moved = rest
            .states
            .iter()
            .map(|state| state.position.distance(rest.end().position))
            .fold(0.0, f64::max);
        if moved > 5e-4 || !rest.grounded() {
            faults.push(format!(
                "{seed}: {moved:.4} m at {:.3}, {}, {course:.0?}",
                rest.end().position,
                rest.grounded()
            ));
        }
    }
    assert!(
        faults.is_empty(),
        "{} faults:\n{}",
        faults.len(),
        faults[..faults.len().min(20)].join("\n")
    );
}
