//! Results that a textbook gives.

use foretick_physics::*;

use crate::yard::*;

/// A body of this half height, at rest on a slope that falls toward +X.
fn on_slope(kind: RigidBody, half: f32, degrees: f32, rate: u32) -> Yard {
    let turn = Quat::from_rotation_z(-degrees.to_radians());
    let mut yard = Yard::new(&grid(64, 64.0, |x, _| -x * degrees.to_radians().tan()), rate);
    yard.add(kind, (turn * Vec3::Y * half).as_dvec3().into()).rotation = turn;
    yard
}

#[test]
fn a_ball_rolls_down_a_slope_at_five_sevenths_of_g_and_a_cylinder_at_two_thirds() {
    for rate in RATES {
        let log = Compound::new([(
            Shape::Cylinder { radius: 0.5, height: 1.0 },
            Pose { rotation: Quat::from_rotation_x(90f32.to_radians()), ..Pose::default() },
        )]);
        for (kind, share) in
            [(ball(0.5), 5.0 / 7.0), (RigidBody::new(log.unwrap(), 10.0), 2.0 / 3.0)]
        {
            let end = on_slope(changed!(kind, rolling_resistance = 0.0), 0.5, 20.0, rate)
                .run(2.0)
                .pop()
                .unwrap();
            assert_near(
                end.velocity.length() / (2.0 * GRAVITY * 20f32.to_radians().sin()),
                share,
                0.01,
            );
            assert_near(end.spin.length().to_radians() * 0.5 / end.velocity.length(), 1.0, 0.01);
        }
    }
}

#[test]
fn a_box_slides_just_past_its_friction_angle() {
    let angle = 0.5f32.atan().to_degrees();
    for rate in RATES {
        let mut below = on_slope(RigidBody::default(), 0.5, angle - 1.0, rate);
        let start = below.state(0).position;
        below.run_until_asleep(2.0);
        assert_near(below.state(0).position.distance(start), 0.0, 0.01);
        let (sin, cos) = (angle + 1.0).to_radians().sin_cos();
        let end = on_slope(RigidBody::default(), 0.5, angle + 1.0, rate).run(3.0).pop().unwrap();
        assert_near(end.velocity.length() / (3.0 * GRAVITY * (sin - 0.5 * cos)), 1.0, 0.1);
    }
}

#[test]
fn a_box_tips_just_past_its_edge() {
    for rate in RATES {
        for (past, tips) in [(-0.02, false), (0.02, true), (0.4, true)] {
            let mut yard = Yard::new(&grid(8, 8.0, |_, _| 0.0), rate);
            yard.add(RigidBody::default(), [4.0 + past, 0.5, 0.3]);
            assert_eq!(yard.run(2.5).pop().unwrap().position.y < -1.0, tips, "{past}");
        }
        let tall = changed!(RigidBody::new(cuboid(0.5, 2.0, 0.5), 20.0), friction = 1.0);
        for (past, tips) in [(-1.0, false), (1.0, true)] {
            let end = on_slope(tall.clone(), 1.0, 0.25f32.atan().to_degrees() + past, rate)
                .run(3.0)
                .pop()
                .unwrap();
            assert_eq!(tilt(&end) > 45.0, tips, "{past}");
        }
    }
}

#[test]
fn a_crate_that_is_dropped_on_its_edge_comes_to_lie_flat() {
    for rate in RATES {
        let mut yard = Yard::new(&floor(), rate);
        yard.add(RigidBody::default(), [0.2, 2.0, 0.1]).rotation = Quat::from_rotation_z(0.6);
        yard.run_until_asleep(4.0);
        assert_near(yard.state(0).position.y, 0.5, 0.003);
    }
}

#[test]
fn momentum_is_kept_in_any_collision_and_energy_in_an_elastic_one() {
    for (seed, rate) in (0..36).zip(RATES.into_iter().cycle()) {
        let (mut yard, mut rng) = (Yard::new(&Mesh::default(), rate), Rng::new(seed));
        for (shape, side) in [(seed % 6, -1.0), (seed / 6, 1.0)] {
            let kind = changed!(
                RigidBody::new(shapes()[shape as usize].clone(), rng.between(1.0, 50.0)),
                gravity = 0.0,
                bounce = 0.5
            );
            let state = yard.add(kind, [2.0 * f64::from(side), 0.05 * f64::from(side), 0.0]);
            (state.velocity, state.rotation) =
                (Vec3::X * -side * rng.between(2.0, 30.0), any_turn(&mut rng));
        }
        let momentum = |yard: &Yard| {
            yard.bodies.iter().map(|(kind, state)| state.velocity * kind.mass).sum::<Vec3>()
        };
        let (before, first) = (momentum(&yard), yard.state(0).velocity);
        yard.run(1.2);
        assert!(
            momentum(&yard).distance(before) < 0.1 && yard.state(0).velocity.distance(first) > 0.05,
            "seed {seed}"
        );
    }
    for rate in RATES {
        let mut yard = Yard::new(&Mesh::default(), rate);
        let kind = changed!(ball(0.5), gravity = 0.0, bounce = 1.0);
        yard.add(kind.clone(), [0.0; 3]).velocity = Vec3::X * 7.0;
        yard.add(kind, [3.0, 0.0, 0.0]);
        let hit = (0..rate).flat_map(|_| yard.tick()).collect::<Vec<_>>()[0];
        assert!(
            yard.state(0).velocity.length() < 0.05
                && yard.state(1).velocity.distance(Vec3::X * 7.0) < 0.05
        );
        assert!(
            (hit.body, hit.other) == (0, Some(1)) && hit.normal.distance(Vec3::NEG_X) < 1e-3,
            "{hit:?}"
        );
        assert_near(hit.speed, 7.0, 0.01);
        assert_near(hit.impulse, 70.0, 1.0);
    }
}

#[test]
fn a_ball_bounces_to_the_square_of_its_bounce_and_then_rests() {
    for rate in RATES {
        let mut yard = Yard::new(&floor(), rate);
        yard.add(changed!(ball(0.5), bounce = 0.7), [0.0, 10.5, 0.0]);
        let highest = yard
            .run(2.2)
            .iter()
            .skip(rate as usize * 11 / 10)
            .map(|state| state.position.y)
            .fold(0.0, f64::max);
        assert_near(highest - 0.5, 4.9, 0.4);
        yard.run_until_asleep(8.0);
    }
}

#[test]
fn a_force_or_an_impulse_off_centre_turns_a_body() {
    let (kind, level) =
        (changed!(RigidBody::default(), gravity = 0.0), Level::new(&Mesh::default()).unwrap());
    let mut bodies =
        [0, 1].map(|id| Body::new(id, &kind, RigidState::at(DVec3::Z * 9.0 * f64::from(id))));
    bodies[0].add_impulse_at(Vec3::X * 10.0, DVec3::Y * 0.5);
    bodies[1].add_force_at(Vec3::X * 1000.0, dvec3(0.0, 0.5, 9.0));
    step(&mut bodies, &mut [], &[], &Surroundings::new(&level), 0.01).unwrap();
    for Body { state, .. } in bodies {
        assert!(
            state.velocity.distance(Vec3::X * 0.5) < 1e-3
                && state.spin.distance(Vec3::Z * -1.5f32.to_degrees()) < 0.1,
            "{state:?}"
        );
    }
}

#[test]
fn bodies_meet_only_what_is_in_their_masks() {
    let mut yard = Yard::new(&floor(), 60);
    yard.add(RigidBody::default(), [0.0, 0.5, 0.0]);
    yard.add(changed!(ball(0.3), mask = Layers::LEVEL), [0.0, 2.0, 0.0]);
    yard.add(changed!(ball(0.3), mask = Layers::SOLIDS), [5.0, 2.0, 0.0]);
    yard.run(2.0);
    assert_near(yard.state(1).position.y, 0.3, 0.01);
    assert!(yard.state(2).position.y < -5.0);
}

#[test]
fn a_perfect_bounce_comes_back_to_its_height_at_any_tick_rate() {
    for rate in [20, 60, 128] {
        let mut yard = Yard::new(&floor(), rate);
        yard.add(changed!(ball(0.2), bounce = 1.0), [0.0, 2.2, 0.0]);
        yard.run(0.5);
        assert_near(
            yard.run(0.8).iter().map(|ball| ball.position.y).fold(0.0, f64::max),
            2.2,
            0.07,
        );
    }
}
