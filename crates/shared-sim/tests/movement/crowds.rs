//! Players who push crates and each other.

use foretick_shared_sim::glam::DVec3;
use foretick_shared_sim::movement::*;

use crate::assert_near;
use crate::course::*;
use crate::yard::*;

fn weighing(mass: f32) -> BodySettings {
    changed!(BodySettings::default(), mass)
}

/// The least level distance between any two players.
fn closest(yard: &Yard) -> f64 {
    let feet: Vec<_> = yard.players.iter().map(|player| player.position.with_y(0.0)).collect();
    range(
        (0..feet.len())
            .flat_map(|a| (0..a).map(move |b| (a, b)))
            .map(|(a, b)| feet[a].distance(feet[b])),
    )
    .0
}

#[test]
fn a_lighter_crate_is_pushed_farther_and_none_is_launched_or_sunk() {
    for rate in rates() {
        let distances = [1.0, 20.0, 500.0].map(|mass| {
            let mut yard = Yard::new(rate, &[floor()])
                .body(weighing(mass), [0.0, 0.505, -3.0])
                .player([0.0, 0.02, 0.0]);
            yard.watch(4.0, toward(0.0), |yard| {
                let body = yard.bodies[0].1;
                assert!(body.velocity.length() <= 5.01 && yard.feet().z - body.position.z > 0.919);
                assert_near!(body.position.y, 0.505, 0.001);
            });
            -3.0 - yard.bodies[0].1.position.z
        });
        assert!(
            distances.is_sorted_by(|a, b| a > b) && distances[1] > 14.0 && distances[2] < 2.0,
            "{distances:?}"
        );
    }
}

#[test]
fn two_who_push_a_light_crate_do_not_double_its_speed() {
    for rate in rates() {
        let plank = changed!(weighing(1.0), shape = cuboid(3.0, 1.0, 1.0));
        let mut yard = Yard::new(rate, &[floor()])
            .body(plank, [0.0, 0.505, -3.0])
            .player([-0.8, 0.02, 0.0])
            .player([0.8, 0.02, 0.0]);
        yard.watch(2.0, toward(0.0), |yard| assert!(yard.bodies[0].1.velocity.length() <= 5.01));
        assert!(yard.bodies[0].1.position.z < -8.0);
    }
}

#[test]
fn a_row_of_crates_is_pushed_up_to_a_wall_and_stays_out_of_it() {
    for rate in rates() {
        let mut yard = Yard::new(rate, &[floor(), wall((-9.0, -9.0), (9.0, -9.0), 3.0)])
            .body(weighing(20.0), [0.0, 0.505, -2.0])
            .body(weighing(20.0), [0.2, 0.505, -4.0])
            .player([0.0, 0.02, 0.0]);
        yard.watch(5.0, toward(0.0), |yard| assert!(!yard.reports[0].crushed));
        assert_near!(yard.bodies[1].1.position.z, -8.495, 0.002);
        assert_near!(yard.bodies[0].1.position.z, -7.49, 0.002);
        assert_near!(yard.feet().z, -6.57, 0.002);
    }
}

#[test]
fn a_crate_can_be_stood_on() {
    for rate in rates() {
        let mut yard = Yard::new(rate, &[floor()])
            .body(weighing(1.0), [0.0, 0.505, 0.0])
            .player([0.7, 2.0, 0.0]);
        yard.run(2.0, idle());
        assert_eq!(yard.players[0].riding, Some(FIRST_BODY));
        assert_eq!(yard.bodies[0].1.position.with_y(0.0), DVec3::ZERO);
    }
}

#[test]
fn a_thrown_crate_stops_at_a_player() {
    for rate in rates() {
        let mut yard = Yard::new(rate, &[floor()])
            .body(weighing(20.0), [-4.0, 0.505, 0.0])
            .player([0.0, 0.02, 0.0]);
        yard.bodies[0].1.velocity.x = 40.0;
        yard.run(1.0, idle());
        assert_near!(yard.feet().x - yard.bodies[0].1.position.x, 0.92, 0.002);
    }
}

#[test]
fn a_walker_pushes_an_idle_player_and_runners_do_not_pass_through_each_other() {
    for rate in rates() {
        let pair =
            || Yard::new(rate, &[floor()]).player([0.0, 0.02, 0.0]).player([0.0, 0.02, -3.1]);
        let (mut pushing, mut meeting) = (pair(), pair());
        for _ in 0..3 * rate {
            pushing.tick(|index, _| [toward(0.0), idle()][index]);
            meeting.tick(|index, _| {
                running(PlayerInput {
                    movement: toward(0.0).movement * [1.0, -1.0][index],
                    ..idle()
                })
            });
            assert!(closest(&pushing) > 0.67 && closest(&meeting) > 0.67);
        }
        assert!(pushing.players[1].position.z < -4.1, "{}", pushing.players[1].position);
        assert!(meeting.players[1].position.z < meeting.feet().z);
    }
}

#[test]
fn ten_who_push_into_one_corner_end_apart_and_inside_it() {
    for rate in rates() {
        let corner =
            [floor(), wall((0.0, 0.0), (20.0, 0.0), 4.0), wall((0.0, 0.0), (0.0, 20.0), 4.0)];
        let mut yard = (0..10).fold(Yard::new(rate, &corner), |yard, i| {
            yard.player([1.0 + f64::from(i), 0.02, 9.0 - 0.8 * f64::from(i)])
        });
        let inside =
            |yard: &Yard| {
                assert!(
                    yard.players.iter().all(|player| player.grounded
                        && player.position.x.min(player.position.z) > 0.419)
                )
            };
        for _ in 0..6 * rate {
            yard.tick(|_, state| {
                running(toward(state.position.x.atan2(state.position.z).to_degrees() as f32))
            });
            inside(&yard);
            assert!(closest(&yard) > 0.55, "{}", closest(&yard));
        }
        yard.watch(4.0, idle(), inside);
        assert!(closest(&yard) > 0.799, "{}", closest(&yard));
    }
}

#[test]
fn players_who_land_or_spawn_on_one_spot_end_apart() {
    for rate in rates() {
        for heights in [&[0.02, 5.0][..], &[0.02; 2], &[0.02; 6]] {
            let mut yard = heights
                .iter()
                .fold(Yard::new(rate, &[floor()]), |yard, &y| yard.player([0.0, y, 0.0]));
            yard.run(2.5, idle());
            assert!((0.799..1.0).contains(&closest(&yard)), "{}", closest(&yard));
            assert!(yard.players.iter().all(|player| player.grounded && player.position.y < 0.021));
        }
    }
}
