//! Bodies driven by forces.

use foretick_shared_sim::Rng;
use foretick_shared_sim::glam::{DVec3, Quat, Vec3, dvec3};
use foretick_shared_sim::movement::*;

use crate::assert_near;
use crate::course::*;
use crate::reference::{any_rotation, any_vector};
use crate::yard::*;

const INTEGRATORS: [Integrator; 3] = [Integrator::Euler, Integrator::Verlet, Integrator::Rk4];

fn weightless() -> BodySettings {
    changed!(BodySettings::default(), gravity = 0.0)
}

fn ball(radius: f32) -> BodySettings {
    changed!(BodySettings::default(), shape = Shape::Sphere { radius })
}

fn shapes() -> [BodySettings; 3] {
    [
        BodySettings::default(),
        ball(0.5),
        changed!(ball(0.0), shape = Shape::Capsule { radius: 0.3, height: 1.0 }),
    ]
}

fn drive(
    level: &Level,
    start: BodyState,
    forces: Forces,
    settings: BodySettings,
    rate: u32,
    seconds: u32,
) -> BodyState {
    (0..rate * seconds).fold(start, |state, _| {
        step_body(&state, &forces, &settings, &Surroundings::new(level), 1.0 / rate as f32).0
    })
}

fn fly(level: &Level, start: BodyState, input: DroneInput, rate: u32, seconds: f32) -> BodyState {
    let step = |state, _| {
        step_drone(
            &state,
            &input,
            &DroneSettings::default(),
            &Surroundings::new(level),
            1.0 / rate as f32,
        )
        .0
    };
    (0..(rate as f32 * seconds) as u32).fold(start, step)
}

#[test]
fn each_integrator_converges_on_a_damped_spring_at_its_order() {
    // x'' = -5x - 2x' from x = 1, x' = -1 gives x = e^-t cos 2t.
    let exact = (-1f64).exp() * 2f64.cos();
    for (integrator, order) in INTEGRATORS.into_iter().zip([1.0, 2.0, 4.0]) {
        let error = |steps: u32| {
            let step = |(x, v), _| {
                integrator.advance(x, v, 1.0 / f64::from(steps), |x, v| -5.0 * x - 2.0 * v)
            };
            ((0..steps).fold((DVec3::X, DVec3::NEG_X), step).0.x - exact).abs()
        };
        assert_near!((error(128) / error(256)).log2(), order, 0.1);
    }
}

#[test]
fn a_throw_under_drag_follows_the_closed_form() {
    // Drag over mass is 1 per second, so the terminal speed is 20 m/s.
    let gone = 1.0 - (-2f64).exp();
    let exact = dvec3(10.0 * gone, 35.0 * gone - 40.0, 0.0);
    for rate in rates() {
        for (integrator, tolerance) in INTEGRATORS.into_iter().zip([1.0, 0.02, 0.002]) {
            let settings = changed!(BodySettings::default(), integrator, drag = 20.0);
            let start = BodyState { velocity: Vec3::new(10.0, 15.0, 0.0), ..BodyState::default() };
            let error = drive(&level(&[]), start, Forces::default(), settings, rate, 2)
                .position
                .distance(exact);
            assert!(error < tolerance, "{integrator:?}: {error}");
            let falling =
                drive(&level(&[]), start, Forces::default(), settings, rate, 12).velocity.y;
            assert_near!(falling, -settings.terminal_speed(), 0.002);
        }
    }
}

#[test]
fn a_force_field_is_sampled_within_the_tick() {
    let spring = |position: DVec3, _| -80.0 * position.as_vec3();
    let settings = changed!(weightless(), integrator = Integrator::Rk4, rest_speed = 0.0);
    let forces = Forces { field: Some(&spring), ..Forces::default() };
    let end = drive(&level(&[]), BodyState::at(DVec3::X), forces, settings, 30, 3);
    assert_near!(end.position.x, 6f64.cos(), 1e-3);
}

#[test]
fn forces_add_up_and_an_impulse_acts_at_once() {
    for rate in rates() {
        let mut forces = Forces::default();
        forces.add(Vec3::X * 30.0);
        forces.add_at(Vec3::X * 10.0, Vec3::Z * 0.2);
        let mut end = drive(&level(&[]), BodyState::default(), forces, weightless(), rate, 1);
        assert!(end.velocity.distance(Vec3::X * 2.0) < 0.002);
        assert!(end.spin.distance(Vec3::Y * 0.5f32.to_degrees()) < 0.1);
        assert_near!(end.rotation.angle_between(Quat::IDENTITY), 0.25, 0.01);
        end.add_impulse(&weightless(), Vec3::Y * 60.0);
        assert_eq!(end.velocity.y, 3.0);
    }
}

#[test]
fn damping_is_the_same_at_any_tick_rate_and_ends_at_rest() {
    for rate in rates() {
        let settings = changed!(weightless(), damping = 0.75, spin_damping = 0.5);
        let start =
            BodyState { velocity: Vec3::X * 16.0, spin: Vec3::Y * 400.0, ..BodyState::default() };
        let slowed = drive(&level(&[]), start, Forces::default(), settings, rate, 2);
        assert_near!(slowed.velocity.x, 1.0, 1e-3);
        assert_near!(slowed.spin.y, 100.0, 0.05);
        let stopped = drive(&level(&[]), slowed, Forces::default(), settings, rate, 6);
        assert_eq!((stopped.velocity, stopped.spin), (Vec3::ZERO, Vec3::ZERO));
    }
}

#[test]
fn a_gentle_force_starts_a_body_from_rest() {
    let forces = Forces { force: Vec3::X * 2.0, ..Forces::default() };
    assert_near!(
        drive(&level(&[]), BodyState::default(), forces, weightless(), 128, 2).velocity.x,
        0.2,
        0.002
    );
}

#[test]
fn a_body_slides_over_tiles_as_far_as_friction_says() {
    let tiles: Faces = (0..30)
        .map(f64::from)
        .flat_map(|x| block([x - 2.0, -1.0, -2.0], [x - 1.0, 0.0, 2.0]))
        .collect();
    for rate in rates() {
        for settings in shapes() {
            let start = BodyState { velocity: Vec3::X * 16.0, ..BodyState::at(DVec3::Y * 0.505) };
            let end = drive(
                &level(std::slice::from_ref(&tiles)),
                start,
                Forces::default(),
                settings,
                rate,
                2,
            );
            assert_near!(end.position.x, 12.8, 0.3);
            assert!(end.grounded && end.velocity == Vec3::ZERO);
        }
    }
}

#[test]
fn a_body_rests_on_a_gentle_slope_and_slides_down_a_steep_one() {
    for rate in rates() {
        for settings in shapes() {
            for (degrees, rests) in [(0.0f64, true), (20.0, true), (35.0, false)] {
                let level = level(&[slope(degrees)]);
                let start =
                    BodyState::at(dvec3(0.0, 48.0 * degrees.to_radians().tan() + 1.0, -50.0));
                let landed = drive(&level, start, Forces::default(), settings, rate, 2);
                let later = drive(&level, landed, Forces::default(), settings, rate, 2);
                assert_eq!(
                    later == landed,
                    rests,
                    "{degrees}° {:?}: {landed:?} {later:?}",
                    settings.shape
                );
                assert!(later.grounded);
            }
        }
    }
}

#[test]
fn a_body_that_is_thrown_into_a_rough_bowl_comes_to_an_exact_rest() {
    let mut rng = Rng::new(5);
    let heights: Vec<_> = (0..13 * 13).map(|_| f64::from(rng.between(0.0, 0.7))).collect();
    let at = |x: usize, z: usize| {
        let level = dvec3(x as f64 - 6.0, 0.0, z as f64 - 6.0);
        level.with_y(heights[13 * z + x] + 0.1 * level.length_squared())
    };
    let cells = (0..144).map(|i| (i % 12, i / 12));
    let bowl = level(&[cells
        .flat_map(|(x, z)| quad(at(x, z), at(x + 1, z), at(x + 1, z + 1), at(x, z + 1)))
        .collect()]);
    for rate in rates() {
        for settings in shapes().repeat(8) {
            let (rotation, velocity) = (any_rotation(&mut rng), any_vector(&mut rng, 5.0));
            let start = BodyState {
                rotation,
                velocity,
                spin: velocity * 40.0,
                ..BodyState::at(DVec3::Y * 2.0)
            };
            let rested = drive(&bowl, start, Forces::default(), settings, rate, 6);
            assert!(rested.grounded && rested.position.y > 0.3);
            assert_eq!(drive(&bowl, rested, Forces::default(), settings, rate, 1), rested);
        }
    }
}

#[test]
fn a_ball_bounces_lower_each_time_and_comes_to_rest() {
    for rate in rates() {
        let settings = changed!(ball(0.1), bounce = 0.5, integrator = Integrator::Verlet);
        let mut yard = Yard::new(rate, &[floor()]).body(settings, [0.0, 10.105, 0.0]);
        yard.run(1.1, idle());
        let mut apex = 0f64;
        yard.watch(4.0, idle(), |yard| apex = apex.max(yard.bodies[0].1.position.y));
        assert_near!(apex, 2.605, 0.2);
        assert!(yard.bodies[0].1.grounded && yard.bodies[0].1.velocity == Vec3::ZERO);
    }
}

#[test]
fn a_blast_throws_light_crates_farther_than_heavy_ones() {
    for rate in rates() {
        let distances = [5.0, 20.0, 200.0].map(|mass| {
            let settings = changed!(BodySettings::default(), mass);
            let mut state = BodyState::at(dvec3(2.0, 0.505, 0.0));
            state.blast(&settings, DVec3::ZERO, 6.0, 150.0);
            drive(&level(&[floor()]), state, Forces::default(), settings, rate, 4).position.x - 2.0
        });
        assert!(
            distances.is_sorted_by(|a, b| a > &(4.0 * b)) && distances[2] > 0.0,
            "{distances:?}"
        );
    }
}

#[test]
fn a_spinning_plank_never_turns_into_the_level() {
    let plank = changed!(weightless(), shape = cuboid(3.0, 0.2, 0.2));
    let level = level(&[floor(), sheet(2.0, 50.0)]);
    for rate in rates() {
        let forces = Forces { torque: Vec3::Z * 30.0, ..Forces::default() };
        let end = drive(&level, BodyState::at(DVec3::Y * 0.6), forces, plank, rate, 2);
        let reach = f64::from((end.rotation * Vec3::new(1.5, 0.1, 0.0)).y);
        assert!(
            reach > 0.7 && end.position.y - reach > 0.0 && end.position.y + reach < 2.0,
            "{end:?}"
        );
    }
}

#[test]
fn a_drone_moves_and_turns_about_each_of_its_own_axes() {
    let (sky, hover) = (level(&[]), DroneInput { hover: true, ..DroneInput::default() });
    for rate in rates() {
        let start = BodyState {
            rotation: Quat::from_rotation_y(90f32.to_radians()),
            ..BodyState::default()
        };
        for (stick, world) in [(Vec3::X, Vec3::NEG_Z), (Vec3::Y, Vec3::Y), (Vec3::Z, Vec3::NEG_X)] {
            assert!(
                fly(&sky, start, DroneInput { thrust: stick, ..hover }, rate, 5.0)
                    .velocity
                    .distance(world * 15.0)
                    < 0.01
            );
            let turned = fly(&sky, start, DroneInput { turn: stick, ..hover }, rate, 0.5);
            assert!(
                turned.spin.normalize().distance(world) < 0.01 && turned.position == DVec3::ZERO
            );
        }
    }
}

#[test]
fn a_drone_lands_rests_and_takes_off() {
    let ground = level(&[floor()]);
    for rate in rates() {
        let flying = BodyState {
            velocity: Vec3::X * 9.0,
            spin: Vec3::Y * 300.0,
            ..BodyState::at(DVec3::Y * 5.0)
        };
        for start in [flying, BodyState::at(DVec3::Y * 0.3)] {
            let landed = fly(&ground, start, DroneInput::default(), rate, 3.0);
            assert!(landed.grounded && landed.velocity == Vec3::ZERO && landed.spin == Vec3::ZERO);
            assert_near!(landed.position.y, 0.305, 1e-3);
            assert_eq!(fly(&ground, landed, DroneInput::default(), rate, 3.0), landed);
            assert_eq!(
                fly(
                    &ground,
                    landed,
                    DroneInput { hover: true, ..DroneInput::default() },
                    rate,
                    1.0
                ),
                landed
            );
            let risen = fly(
                &ground,
                landed,
                DroneInput { thrust: Vec3::Y, ..DroneInput::default() },
                rate,
                1.0,
            );
            assert!(!risen.grounded && risen.position.y > 2.0);
        }
    }
}

#[test]
fn nothing_dives_through_a_floor_from_above_or_below() {
    let ground = level(&[floor()]);
    for rate in rates() {
        for side in [1.0, -1.0] {
            let dive = BodyState {
                velocity: Vec3::new(30.0, -500.0 * side as f32, 0.0),
                ..BodyState::at(DVec3::Y * 7.0 * side)
            };
            let drone = fly(&ground, dive, DroneInput::default(), rate, 0.5);
            let others =
                shapes().map(|settings| drive(&ground, dive, Forces::default(), settings, rate, 1));
            assert!(
                others
                    .iter()
                    .chain([&drone])
                    .all(|end| end.position.y * side > 0.3 && end.grounded == (side > 0.0))
            );
        }
    }
}
