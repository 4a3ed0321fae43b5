//! Characters among bodies.

use foretick_physics::*;

use crate::yard::*;

fn forward() -> PlayerInput {
    PlayerInput { movement: Vec2::Y, ..PlayerInput::default() }
}

fn feet(yard: &Yard) -> DVec3 {
    yard.walker.unwrap().0.position
}

#[test]
fn a_character_pushes_what_is_light_and_is_blocked_by_what_is_heavy() {
    let hull: Vec<_> = (0..8)
        .map(|bits| Vec3::from_array([1, 2, 4].map(|bit| if bits & bit == 0 { -0.5 } else { 0.5 })))
        .collect();
    for rate in RATES {
        for shape in [cuboid(1.0, 1.0, 1.0).into(), Compound::hull(&hull).unwrap()] {
            let pushed = [10.0, 100.0, 20_000.0].map(|mass| {
                let mut yard = Yard::new(&floor(), rate);
                yard.add(RigidBody::new(shape.clone(), mass), [0.0, 0.5, -2.0]);
                yard.run_until_asleep(2.0);
                yard.walker = Some((PlayerState::default(), forward()));
                assert!(yard.run(2.0).iter().all(|state| state.velocity.length() < 6.0));
                assert!(
                    feet(&yard).z > yard.state(0).position.z + 0.85,
                    "{mass}: {} {:?}",
                    feet(&yard),
                    yard.state(0)
                );
                -2.0 - yard.state(0).position.z
            });
            assert!(
                pushed[0] > 5.0 && pushed[0] > pushed[1] && pushed[1] > 1.0 && pushed[2] < 0.01,
                "{pushed:?}"
            );
        }
    }
}

#[test]
fn a_character_stands_on_a_crate_that_then_sleeps_and_rides_one_that_slides() {
    for rate in RATES {
        let mut yard = Yard::new(&floor(), rate);
        let table = [
            (cuboid(2.0, 0.2, 2.0), Pose::at(DVec3::Y * 0.4)),
            (cuboid(1.5, 0.8, 1.5), Pose::at(DVec3::Y * -0.1)),
        ];
        yard.add(
            changed!(RigidBody::new(Compound::new(table).unwrap(), 200.0), friction = 0.05),
            [0.0, 0.5, 0.0],
        );
        yard.walker = Some((PlayerState::at(dvec3(0.3, 1.2, 0.0)), PlayerInput::default()));
        yard.run(1.0);
        yard.run_until_asleep(2.0);
        yard.bodies[0].1.velocity = Vec3::X * 4.0;
        yard.run(2.0);
        assert!(
            yard.state(0).position.x > 4.0
                && feet(&yard).distance(yard.state(0).position + dvec3(0.3, 0.52, 0.0)) < 0.02,
            "{}",
            feet(&yard)
        );
    }
}

#[test]
fn a_seesaw_tips_as_a_character_walks_over_it() {
    for rate in RATES {
        let mut yard = Yard::new(&floor(), rate);
        yard.add(RigidBody::new(cuboid(1.5, 0.1, 6.0), 60.0), [0.0, 0.5, -4.0]).rotation =
            Quat::from_rotation_x(0.15);
        yard.joints.push(
            Joint::to_world(0, Vec3::ZERO, dvec3(0.0, 0.5, -4.0)).hinge(Vec3::X).motor(0.0, 20.0),
        );
        yard.run_until_asleep(3.0);
        yard.walker =
            Some((PlayerState::default(), PlayerInput { movement: Vec2::Y * 0.3, ..forward() }));
        yard.run(6.0);
        assert!(
            feet(&yard).z < -8.0 && (yard.state(0).rotation * Vec3::NEG_Z).y < -0.1,
            "{} {:?}",
            feet(&yard),
            yard.state(0)
        );
    }
}

#[test]
fn a_ball_bounces_off_a_character() {
    let mut yard = Yard::new(&floor(), 60);
    yard.add(changed!(ball(0.2), bounce = 0.8), [0.0, 1.2, -3.0]).velocity = Vec3::Z * 20.0;
    yard.walker = Some(Default::default());
    assert!(
        (0..20).flat_map(|_| yard.tick()).any(|hit| hit.other == Some(9000) && hit.speed > 19.0)
    );
    assert!(yard.state(0).velocity.z < -10.0 && (0.05..0.6).contains(&feet(&yard).z));
}

#[test]
fn a_character_kicks_a_ball_of_any_size_ahead_of_it() {
    for (rate, radius) in RATES
        .into_iter()
        .flat_map(|rate| [0.05, 0.11, 0.2, 0.25, 0.3, 0.45].map(|radius| (rate, radius)))
    {
        for mass in [0.45, 30.0] {
            let mut yard = Yard::new(&floor(), rate);
            yard.add(RigidBody::new(Shape::Sphere { radius }, mass), [0.0, radius.into(), -2.0]);
            yard.walker = Some((PlayerState::default(), forward()));
            let is_sane = yard.run(3.0).iter().all(|ball| (-9.0..0.1).contains(&ball.velocity.z));
            let (ball, feet) = (yard.state(0).position, feet(&yard));
            assert!(
                is_sane && ball.z < feet.z && feet.z < -8.0 && feet.y < 0.05,
                "{radius} m, {mass} kg: {ball} {feet}"
            );
        }
    }
}

#[test]
fn a_heavy_body_knocks_a_character_along_and_loses_only_its_share() {
    for rate in RATES {
        let mut yard = Yard::new(&floor(), rate);
        yard.add(
            changed!(RigidBody::new(cuboid(2.0, 1.5, 4.0), 1000.0), friction = 0.0),
            [0.0, 0.75, -4.0],
        )
        .velocity = Vec3::Z * 15.0;
        yard.walker = Some(Default::default());
        yard.run(0.4);
        let (car, feet) = (yard.state(0), feet(&yard));
        assert!(
            (10.0..14.0).contains(&car.velocity.z) && feet.z > car.position.z + 2.3,
            "{car:?} {feet}"
        );
    }
}
