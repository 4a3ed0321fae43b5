//! Stacks, piles and sleep.

use foretick_physics::*;

use crate::yard::*;

#[test]
fn ten_untidy_crates_stand_for_a_minute_and_stop_exactly_within_two_seconds() {
    for (seed, rate) in (0..18).zip(RATES.into_iter().cycle()) {
        let mut yard = Yard::new(&floor(), rate);
        yard.stack(&mut Rng::new(seed));
        let start = yard.states();
        yard.run_until_asleep(2.0);
        let asleep = yard.states();
        yard.run(60.0);
        assert_eq!(yard.states(), asleep);
        let drift = start
            .iter()
            .zip(&asleep)
            .map(|(a, b)| a.position.distance(b.position))
            .fold(0.0, f64::max);
        assert!(drift < 0.025, "seed {seed}: {drift}");
    }
}

#[test]
fn a_stack_that_is_kept_awake_stands_too() {
    for (seed, rate) in (0..6).zip(RATES.into_iter().cycle()) {
        let mut yard = Yard::new(&floor(), rate);
        yard.stack(&mut Rng::new(seed));
        let start = yard.state(9).position;
        for _ in 0..60 * rate {
            yard.bodies[0].1.wake();
            yard.tick();
        }
        assert!(
            yard.state(9).position.distance(start) < 0.025,
            "seed {seed}: {:.4}",
            yard.state(9).position - start
        );
    }
}

#[test]
fn a_hundred_bodies_of_mixed_shapes_all_come_to_sleep() {
    let bowl = grid(32, 32.0, |x, z| (x.abs().max(z.abs()) - 4.0).max(0.0) * 2.0);
    for (seed, rate) in (0..6).zip(RATES.into_iter().cycle()) {
        let mut yard =
            Yard::new(&if seed < 3 { grid(200, 200.0, |_, _| 0.0) } else { bowl.clone() }, rate);
        yard.scatter(&mut Rng::new(seed), DVec3::ZERO, 6.0);
        println!("{} s", yard.run_until_asleep(40.0));
        assert!(yard.states().iter().all(|state| state.position.y > 0.05));
    }
}

#[test]
fn a_sleeper_wakes_when_it_is_hit_or_its_support_goes() {
    let mut asleep = Yard::new(&floor(), 60);
    asleep.stack(&mut Rng::new(1));
    asleep.run_until_asleep(2.0);

    let mut hit = asleep.clone();
    hit.add(changed!(ball(0.5), mass = 200.0), [-9.0, 7.0, 0.0]).velocity = Vec3::X * 25.0;
    hit.run(0.25);
    assert_eq!(hit.states()[..10], asleep.states());
    hit.run(4.0);
    assert!(hit.state(9).position.y < 4.0);

    for gone in [0, 4] {
        let kind = RigidBody::default();
        let mut bodies: Vec<_> = (0..)
            .zip(asleep.states())
            .filter(|&(id, _)| id != gone)
            .map(|(id, state)| Body::new(id, &kind, state))
            .collect();
        step(&mut bodies, &mut [], &[], &Surroundings::new(&asleep.level), 1.0 / 60.0).unwrap();
        assert!(bodies[gone as usize..].iter().all(|body| body.state.velocity.y < -0.1), "{gone}");

        let mut moved = asleep.clone();
        moved.bodies[gone as usize].1 = RigidState::at(DVec3::splat(20.0));
        moved.run(1.0);
        assert!(moved.state(9).position.y < 8.6);
    }
}

#[test]
fn a_body_rides_a_platform_sleeps_on_it_once_it_stops_and_falls_when_it_goes() {
    for rate in RATES {
        let platform = changed!(
            Platform::default(),
            waypoints = vec![DVec3::Y, dvec3(6.0, 4.0, 0.0)],
            period = 6.0,
            turns = 1
        );
        let (mut yard, dt) = (Yard::new(&Mesh::default(), rate), 1.0 / rate as f32);
        let mut state = platform.state_at(0, dt);
        yard.add(RigidBody::default(), [0.0, 1.7, 0.0]);
        for moves in [true, false, true] {
            for _ in 0..3 * rate {
                let before = state;
                state = if moves { platform.step(&state, dt) } else { state };
                yard.solids = vec![platform.solid(500, &before, &state)];
                yard.tick();
                assert!(
                    yard.state(0).position.distance(state.position + DVec3::Y * 0.7) < 0.03,
                    "{:?} {state:?}",
                    yard.state(0)
                );
            }
            assert_eq!(yard.is_asleep(), !moves);
        }
        yard.solids[0].previous = yard.solids[0].pose;
        yard.run_until_asleep(2.0);
        yard.solids.clear();
        assert!(yard.run(1.0).pop().unwrap().position.y < -5.0);
    }
}

#[test]
fn an_outsider_holds_up_its_part_of_a_stack_and_is_left_as_it_is() {
    let mut yard = Yard::new(&floor(), 60);
    yard.stack(&mut Rng::new(2));
    yard.run_until_asleep(2.0);
    let kind = RigidBody::default();
    let body = |(id, state)| {
        if id < 5 { Body::outsider(id, &kind, state) } else { Body::new(id, &kind, state) }
    };
    let mut bodies: Vec<_> = (0..).zip(yard.states()).map(body).collect();
    bodies[9].state.wake();
    for _ in 0..120 {
        step(&mut bodies, &mut [], &[], &Surroundings::new(&yard.level), 1.0 / 60.0).unwrap();
    }
    assert!(bodies[..5].iter().map(|body| body.state).eq(yard.states().into_iter().take(5)));
    assert!(
        bodies[9].state.is_asleep()
            && bodies[9].state.position.distance(yard.state(9).position) < 0.02
    );
}

#[test]
fn a_heavy_crate_rests_on_a_light_one_and_an_overlap_is_undone_without_a_kick() {
    for rate in RATES {
        let mut yard = Yard::new(&floor(), rate);
        yard.add(changed!(RigidBody::default(), mass = 2.0), [0.0, 0.5, 0.0]);
        yard.add(changed!(RigidBody::default(), mass = 200.0), [0.1, 1.5, 0.1]);
        yard.add(RigidBody::default(), [5.0, 0.2, 0.0]);
        for _ in 0..rate {
            yard.tick();
            assert!(yard.state(2).position.y < 0.51);
        }
        yard.run_until_asleep(1.0);
        assert_near(yard.state(1).position.y, 1.5, 0.01);
        assert_near(yard.state(2).position.y, 0.5, 0.01);
    }
}
