//! Solids that move by themselves.

use std::f32::consts::{PI, TAU};

use foretick_shared_sim::Replicate;
use foretick_shared_sim::glam::{DVec3, Quat, Vec3, dvec3};
use foretick_shared_sim::movement::*;
use foretick_shared_sim::replicate::{MAX_LANES, pack_into, unpack_from};

use crate::assert_near;
use crate::course::*;
use crate::yard::*;

fn deck() -> Shape {
    cuboid(8.0, 0.4, 8.0)
}

#[test]
fn a_platform_goes_round_its_loop_and_returns_exactly() {
    for rate in rates() {
        let waypoints = vec![DVec3::ZERO, dvec3(3.0, 0.0, 0.0), dvec3(3.0, 4.0, 0.0)];
        let platform =
            changed!(Platform::default(), waypoints, period = 6.0, eased = false, turns = 1);
        let mut yard = Yard::new(rate, &[]).platform(platform);
        let start = yard.platforms[0].1;
        yard.run(1.5, idle());
        assert_eq!(yard.platforms[0].1.position, dvec3(3.0, 0.0, 0.0));
        assert!((yard.platforms[0].1.rotation * Vec3::X).distance(Vec3::NEG_Z) < 1e-4);
        yard.run(4.5, idle());
        assert_eq!(yard.platforms[0].1, start);
    }
}

#[test]
fn a_moving_wall_pushes_an_idle_player_ahead_however_fast_and_thin() {
    for rate in rates() {
        for (thickness, speed) in [(2.0, 2.0), (0.05, 60.0)] {
            let pusher =
                shuttle(cuboid(thickness, 2.0, 2.0), [-3.0, 1.0, 0.0], [117.0, 1.0, 0.0], speed);
            let mut yard = Yard::new(rate, &[floor()]).platform(pusher).player([0.0, 0.02, 0.3]);
            let touching = f64::from(thickness) / 2.0 + 0.42;
            yard.watch(12.0 / speed, idle(), |yard| {
                assert!(yard.aboard().x > touching - 0.001 && yard.players[0].grounded)
            });
            assert_near!(yard.aboard().x, touching, 0.001);
            assert_eq!(yard.players[0].velocity, Vec3::ZERO);
        }
    }
}

#[test]
fn a_lift_keeps_its_rider_grounded_at_a_steady_gap() {
    for rate in rates() {
        let reversing = shuttle(deck(), [0.0, -2.0, 0.0], [0.0, 2.0, 0.0], 5.0);
        let sine = changed!(reversing.clone(), period = PI, eased = true);
        for lift in [sine, reversing] {
            let mut yard = Yard::new(rate, &[]).platform(lift).player([0.0, -1.78, 0.0]);
            for input in [idle(), toward(0.0), toward(180.0), idle()] {
                yard.watch(if input == idle() { 10.0 } else { 0.6 }, input, |yard| {
                    assert!(yard.players[0].grounded);
                    assert_near!(yard.aboard().y, 0.22, 0.001);
                });
            }
        }
    }
}

#[test]
fn a_platform_at_rest_is_walked_like_the_level() {
    for rate in rates() {
        let slab = changed!(
            Platform::default(),
            shape = cuboid(40.0, 1.0, 40.0),
            waypoints = vec![dvec3(0.0, -0.5, 0.0)]
        );
        let mut on_platform = Yard::new(rate, &[]).platform(slab).player([0.0, 0.1, 0.0]);
        let mut on_level = Yard::new(rate, &[floor()]).player([0.0, 0.1, 0.0]);
        on_platform.watch(2.5, toward(25.0), |yard| {
            on_level.tick(|_, _| toward(25.0));
            assert_eq!(yard.feet(), on_level.feet());
        });
        assert!(on_level.feet().length() > 10.0);
    }
}

#[test]
fn a_turntable_keeps_the_radius_of_a_player_and_of_a_crate() {
    for rate in rates() {
        let turntable = changed!(Platform::default(), shape = deck(), period = TAU, turns = 1);
        let mut yard = Yard::new(rate, &[])
            .platform(turntable)
            .player([3.0, 0.22, 0.0])
            .body(BodySettings::default(), [-3.0, 0.705, 0.0]);
        yard.run(0.5, idle());
        let radii = |yard: &Yard| {
            [yard.feet(), yard.bodies[0].1.position].map(|at| at.with_y(0.0).length())
        };
        let before = radii(&yard);
        yard.watch(60.0, idle(), |yard| {
            assert_near!(radii(yard)[0], before[0], 0.01);
            assert_near!(radii(yard)[1], before[1], 0.01);
        });
        let spot = (yard.platforms[0].1.rotation * Vec3::X * 3.0).as_dvec3();
        assert!(yard.feet().with_y(0.0).distance(spot) < 0.5);
        assert!(yard.bodies[0].1.rotation.angle_between(yard.platforms[0].1.rotation) < 0.1);
    }
}

#[test]
fn a_tilting_platform_carries_its_rider_until_it_is_too_steep() {
    for rate in rates() {
        let tipper =
            changed!(Platform::default(), shape = deck(), period = 24.0, axis = Vec3::Z, turns = 1);
        let mut yard = Yard::new(rate, &[]).platform(tipper).player([1.0, 0.22, 0.0]);
        yard.watch(2.8, idle(), |yard| {
            let heel = (yard.feet() + DVec3::Y * 0.4).as_vec3();
            let on_deck = yard.platforms[0].1.rotation.inverse() * heel;
            assert!(
                yard.players[0].grounded && on_deck.distance(Vec3::new(1.0, 0.62, 0.0)) < 0.02,
                "{on_deck}"
            );
        });
        yard.run(0.5, idle());
        assert!(!yard.players[0].grounded);
    }
}

#[test]
fn a_jump_keeps_the_velocity_of_the_platform() {
    for rate in rates() {
        for climb in [0.0, 30.0, -30.0] {
            let ferry = shuttle(deck(), [0.0; 3], [40.0, climb, 0.0], 5.0);
            let mut yard = Yard::new(rate, &[]).platform(ferry).player([0.0, 0.22, 0.0]);
            yard.run(2.0, idle());
            let spot = yard.aboard();
            yard.tick(|_, _| jumping(idle()));
            assert_near!(yard.players[0].velocity.x, 200.0 / climb.hypot(40.0), 0.02);
            let mut apex = 0f64;
            yard.watch(1.5, idle(), |yard| apex = apex.max(yard.aboard().y - spot.y));
            assert_near!(apex, 1.225, 0.02);
            assert!(
                yard.players[0].grounded && yard.aboard().distance(spot) < 0.03,
                "{climb}: {}",
                yard.aboard() - spot
            );
        }
    }
}

#[test]
fn a_lift_crushes_a_player_against_a_ceiling_but_never_through_it() {
    for rate in rates() {
        for speed in [1.0, 12.0] {
            let lift = shuttle(deck(), [0.0; 3], [0.0, 6.0, 0.0], speed);
            let mut yard =
                Yard::new(rate, &[sheet(4.0, 30.0)]).platform(lift).player([0.0, 0.22, 0.0]);
            let mut crushed_at = None;
            yard.watch(6.0 / speed, idle(), |yard| {
                assert!(
                    yard.feet().y + 1.8 < 4.0 && yard.feet().with_y(0.0).length() < 0.01,
                    "{}",
                    yard.feet()
                );
                if yard.reports[0].crushed {
                    crushed_at.get_or_insert(yard.platforms[0].1.position.y);
                }
            });
            assert_near!(crushed_at.unwrap(), 2.0, 0.02 + speed / f64::from(rate));
        }
    }
}

#[test]
fn a_moving_wall_crushes_a_player_against_a_thin_one_but_never_through_it() {
    for rate in rates() {
        let ram = shuttle(cuboid(2.0, 3.0, 6.0), [-3.0, 1.5, 0.0], [3.0, 1.5, 0.0], 3.0);
        let mut yard = Yard::new(rate, &[floor(), wall((2.0, 9.0), (2.0, -9.0), 9.0)])
            .platform(ram)
            .player([0.0, 0.02, 0.0]);
        let mut crushed = false;
        yard.watch(4.0, idle(), |yard| {
            assert!(yard.feet().x < 1.6 && yard.feet().y > 0.0, "{}", yard.feet());
            crushed |= yard.reports[0].crushed;
        });
        assert!(crushed);
    }
}

#[test]
fn a_rider_who_is_put_elsewhere_is_no_longer_carried() {
    let ferry = shuttle(deck(), [0.0; 3], [40.0, 0.0, 0.0], 5.0);
    let mut yard = Yard::new(60, &[sheet(-9.0, 50.0)]).platform(ferry).player([0.0, 0.22, 0.0]);
    yard.run(1.0, idle());
    yard.players[0].position = dvec3(0.0, -8.98, 20.0);
    yard.run(1.0, idle());
    assert_eq!(yard.feet().with_y(0.0), dvec3(0.0, 0.0, 20.0));
}

fn over_the_wire<T: Replicate>(value: &T) -> T {
    let mut lanes = [0; MAX_LANES];
    let count = pack_into(value, &mut lanes);
    unpack_from(value.kind(), &lanes[..count])
}

#[test]
fn state_saved_on_a_platform_replays_to_the_same_bits() {
    let script = |tick: u32| PlayerInput { jump: tick % 47 == 9, ..toward(tick as f32 * 9.0) };
    for rate in rates() {
        let ferry = shuttle(deck(), [0.0; 3], [6.0, 2.0, 0.0], 2.0);
        let ferry = changed!(ferry, turns = 1, rotation = Quat::from_rotation_x(0.1));
        let fresh = || {
            Yard::new(rate, &[])
                .platform(ferry.clone())
                .player([1.0, 0.5, 0.0])
                .body(BodySettings::default(), [-2.5, 1.0, 0.0])
        };
        let (mut first, mut second) = (fresh(), fresh());
        first.run(1.0, idle());
        assert_eq!(first.players[0].riding, Some(0));
        second.players[0] = over_the_wire(&first.players[0]);
        second.platforms[0].1 = over_the_wire(&first.platforms[0].1);
        second.bodies[0].1 = over_the_wire(&first.bodies[0].1);
        for tick in 0..30 {
            first.tick(|_, _| script(tick));
            second.tick(|_, _| script(tick));
            assert_eq!((&first.players, &first.bodies), (&second.players, &second.bodies));
        }
    }
}

#[test]
fn a_lift_carries_a_stack_of_crates_with_a_player_on_top() {
    for rate in rates() {
        let lift = changed!(shuttle(deck(), [0.0; 3], [3.0, 4.0, 0.0], 2.0), eased = true);
        let heap = BodySettings::default();
        let mut yard = Yard::new(rate, &[])
            .platform(lift)
            .body(heap, [0.0, 0.71, 0.0])
            .body(heap, [0.1, 1.72, 0.0])
            .player([0.0, 2.25, 0.0]);
        yard.run(0.3, idle());
        let spot = yard.aboard();
        assert_near!(spot.y, 2.23, 0.001);
        yard.watch(10.0, idle(), |yard| {
            assert!(yard.players[0].grounded && !yard.reports[0].crushed);
            assert!(yard.aboard().distance(spot) < 0.002, "{}", yard.aboard());
        });
    }
}
