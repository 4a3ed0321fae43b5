//! Joints and wheels.

use foretick_physics::*;

use crate::yard::*;

#[test]
fn a_pendulum_has_its_period() {
    for rate in RATES {
        let mut yard = Yard::new(&Mesh::default(), rate);
        let turn = Quat::from_rotation_z(0.15);
        yard.add(ball(0.1), (turn * Vec3::NEG_Y * 2.0).as_dvec3().into()).rotation = turn;
        yard.joints.push(Joint::to_world(0, Vec3::Y * 2.0, DVec3::ZERO));
        let swing = yard.run(21.0);
        let crossings: Vec<_> = (1..swing.len())
            .filter(|&at| swing[at - 1].position.x > 0.0 && swing[at].position.x <= 0.0)
            .collect();
        let period = std::f32::consts::TAU
            * ((2.0 + 0.4 * 0.01 / 2.0) / GRAVITY).sqrt()
            * (1.0 + 0.15 * 0.15 / 16.0);
        assert_near((crossings[10] - crossings[0]) as f32 / 10.0 / rate as f32, period, 0.005);
        assert!(
            swing[swing.len() - 2 * rate as usize..].iter().any(|state| state.position.x > 0.25)
        );
    }
}

#[test]
fn a_chain_swings_without_coming_apart() {
    for rate in RATES {
        let mut yard = Yard::new(&Mesh::default(), rate);
        for link in 0..12 {
            yard.add(
                changed!(
                    RigidBody::new(cuboid(0.4, 0.08, 0.08), 2.0),
                    damping = 0.7,
                    spin_damping = 0.7
                ),
                [0.2 + 0.4 * f64::from(link), 0.0, 0.0],
            );
            yard.joints.push(if link == 0 {
                Joint::to_world(0, Vec3::X * -0.2, DVec3::ZERO)
            } else {
                Joint::between(link, Vec3::X * -0.2, link - 1, Vec3::X * 0.2)
            });
        }
        for _ in 0..5 * rate {
            yard.tick();
            assert!(
                yard.state(11).position.length() < 4.65,
                "{}",
                yard.state(11).position.length()
            );
        }
        yard.run_until_asleep(30.0);
        assert!(
            yard.state(11).position.distance(DVec3::NEG_Y * 4.6) < 0.05,
            "{}",
            yard.state(11).position
        );
    }
}

#[test]
fn a_door_opens_to_its_limit_and_its_motor_shuts_it() {
    for rate in RATES {
        let mut yard = Yard::new(&floor(), rate);
        yard.add(RigidBody::new(cuboid(1.0, 2.0, 0.05), 30.0), [0.5, 1.1, 0.0]).velocity =
            Vec3::NEG_Z * 3.0;
        let hinge =
            Joint::to_world(0, Vec3::X * -0.5, DVec3::Y * 1.1).hinge(Vec3::Y).limits(0.0, 90.0);
        for (joint, place) in
            [(hinge, dvec3(0.0, 1.1, -0.5)), (hinge.motor(-60.0, 50.0), dvec3(0.5, 1.1, 0.0))]
        {
            yard.joints = vec![joint];
            let end = yard.run(2.5).pop().unwrap();
            assert!(end.position.distance(place) < 0.02 && tilt(&end) < 0.5, "{end:?}");
        }
    }
}

#[test]
fn a_weld_holds_two_bodies_as_they_are_turned() {
    let (mut yard, turn) = (Yard::new(&floor(), 60), Quat::from_rotation_x(0.7));
    yard.add(RigidBody::default(), [0.0, 0.5, 0.0]);
    yard.add(changed!(RigidBody::default(), mass = 2.0), [1.0, 1.0, 0.0]).rotation = turn;
    yard.joints.push(Joint::between(1, Vec3::ZERO, 0, vec3(1.0, 0.5, 0.0)).welded().turned(turn));
    yard.run_until_asleep(2.0);
    assert!(
        yard.state(1).position.distance(dvec3(1.0, 1.0, 0.0)) < 0.01
            && yard.state(1).rotation.angle_between(turn) < 0.01
    );
}

#[test]
fn a_car_stands_on_its_springs_drives_turns_and_holds_on_a_hill() {
    for rate in RATES {
        let mut yard = Yard::new(&grid(100, 400.0, |_, _| 0.0), rate);
        yard.add(crate::rigid::car(), [0.0, 1.0, 0.0]);
        yard.run_until_asleep(4.0);
        let sag = GRAVITY / (2.0 * std::f32::consts::TAU).powi(2);
        assert_near(yard.state(0).position.y, 0.65 - sag, 0.01);
        let (car, state) = &yard.bodies[0];
        car.wheel_poses(state, 0.0, &yard.level)
            .for_each(|wheel| assert_near(wheel.position.y, 0.35, 0.002));

        yard.drive.throttle = 1.0;
        let end = yard.run(2.0).pop().unwrap();
        assert!(end.velocity.distance(Vec3::NEG_Z * 2.0 * (12.0 - 0.4)) < 0.5, "{end:?}");
        (yard.drive.throttle, yard.drive.steer) = (0.1, 1.0);
        let turning = yard.run(1.5);
        assert!(
            turning.iter().all(|state| tilt(state) < 12.0) && yard.state(0).position.x < -8.0,
            "{:?}",
            yard.state(0)
        );
        (yard.drive.throttle, yard.drive.brake) = (0.0, 1.0);
        yard.run_until_asleep(4.0);

        let mut hill = Yard {
            drive: yard.drive,
            ..Yard::new(&grid(20, 100.0, |x, z| 0.2 * x + 0.3 * z), rate)
        };
        hill.add(crate::rigid::car(), [0.0, 1.2, 0.0]);
        hill.run_until_asleep(5.0);
    }
}
