//! Floors, slopes and steps.

use foretick_shared_sim::glam::{Vec2, dvec3};
use foretick_shared_sim::movement::PlayerInput;

use crate::assert_near;
use crate::course::*;

fn stairs(rise: f64, run: f64) -> Faces {
    (0..12)
        .flat_map(|i| {
            block([-20.0, 0.0, -90.0], [20.0, rise * f64::from(i + 1), -2.0 - run * f64::from(i)])
        })
        .collect()
}

#[test]
fn each_gait_settles_at_its_own_speed() {
    let stick = |x, y| PlayerInput { movement: Vec2::new(x, y), ..idle() };
    let gaits = [
        (toward(0.0), 5.0),
        (stick(-1.0, 1.0), 5.0),
        (stick(0.5, 0.0), 2.5),
        (running(toward(70.0)), 8.0),
        (crouching(running(toward(0.0))), 2.5),
    ];
    for course in courses() {
        let mut walker = course.on_floor(&[]);
        for (gait, speed) in gaits {
            walker.hold(1.2, gait);
            let track = walker.hold(0.5, gait);
            assert_near!(both track.speeds(), speed, 0.01);
            assert_near!(both track.heights(), 0.02, 1e-4);
            assert!(track.grounded());
        }
        walker.hold(1.5, idle());
        assert!(walker.hold(0.5, idle()).still());
    }
}

#[test]
fn speed_relaxes_at_the_same_rate_at_any_tick_rate() {
    for course in courses() {
        let speed = course.on_floor(&[]).hold(0.5, toward(0.0)).end().velocity.length();
        assert_near!(speed, 5.0 * (1.0 - (-5f64).exp()), 0.002);
    }
}

#[test]
fn movement_is_relative_to_yaw() {
    for course in courses() {
        for (right, forward, yaw, way) in [
            (0.0, 1.0, 0.0, [0.0, -1.0]),
            (1.0, 0.0, 0.0, [1.0, 0.0]),
            (0.0, 1.0, 90.0, [-1.0, 0.0]),
            (1.0, 0.0, 90.0, [0.0, -1.0]),
        ] {
            let input = PlayerInput { movement: Vec2::new(right, forward), yaw, ..idle() };
            let travel = course.on_floor(&[]).hold(1.0, input).travel();
            assert!(travel.normalize().distance(dvec3(way[0], 0.0, way[1])) < 0.002, "{travel}");
        }
    }
}

#[test]
fn the_seams_between_tiles_are_not_felt() {
    let tile = |i: i32| (f64::from(i % 30 - 27) * 0.6, f64::from(i / 30 - 27) * 0.6);
    let tiles: Faces = (0..900)
        .map(tile)
        .flat_map(|(x, z)| block([x, -0.5, z], [x + 0.6, 0.0, z + 0.6]))
        .collect();
    for course in courses() {
        for yaw in [0.0, 11.0, 45.0, 90.0] {
            let mut walker = course.stand(std::slice::from_ref(&tiles), [0.0, 0.1, 0.0]);
            walker.hold(1.0, toward(yaw));
            let track = walker.hold(2.0, toward(yaw));
            assert_near!(both track.speeds(), 5.0, 0.01);
            assert_near!(both track.heights(), 0.02, 1e-4);
        }
    }
}

#[test]
fn a_triangle_kilometres_wide_is_as_flat_as_a_small_one() {
    for course in courses() {
        for x in [0.0, 3.0, -1500.0, 1900.0] {
            let mut walker = course.stand(&[sheet(0.0, 2000.0)], [x, 0.4, -x / 2.0]);
            walker.hold(1.0, toward(40.0));
            let track = walker.hold(1.0, toward(40.0));
            assert_near!(both track.speeds(), 5.0, 0.01);
            assert_near!(both track.heights(), 0.02, 1e-4);
        }
    }
}

#[test]
fn nothing_creeps_on_a_walkable_slope() {
    for course in courses() {
        for degrees in [3.0f64, 25.0, 44.9, 45.0] {
            let height = 6.0 * degrees.to_radians().tan();
            let track =
                course.stand(&[slope(degrees)], [1.0, height + 0.6, -8.0]).hold(5.0, idle());
            assert!(track.still() && track.grounded());
            assert_near!(track.end().position.z, -8.0, 1e-3);
        }
    }
}

#[test]
fn a_slope_keeps_the_heading_and_the_speed() {
    for course in courses() {
        for yaw in [0.0f32, 50.0, 90.0, 140.0, 180.0] {
            let mut walker = course.stand(&[slope(43.0)], [0.0, 24.0, -27.0]);
            walker.hold(1.0, running(toward(yaw)));
            let track = walker.hold(1.5, running(toward(yaw)));
            assert_near!(
                (-track.travel().x).atan2(-track.travel().z).to_degrees().abs(),
                yaw,
                0.05
            );
            assert_near!(both track.speeds(), 8.0, 0.02);
            assert!(track.grounded());
        }
    }
}

#[test]
fn a_run_over_a_ridge_and_through_a_valley_stays_on_the_ground() {
    let hills =
        profile(&[(-2.0, 0.0), (-5.0, 2.9), (-8.0, 0.0), (-11.0, 2.9), (-12.0, 2.9), (-15.0, 0.0)]);
    for course in courses() {
        let track = course.on_floor(std::slice::from_ref(&hills)).hold(3.0, running(toward(0.0)));
        assert!(track.grounded());
        assert_near!(track.end().position.z, -23.25, 0.15);
    }
}

#[test]
fn a_steep_slope_is_not_climbed_by_running_or_by_jumping() {
    for course in courses() {
        for (degrees, yaw) in [(46.0, 0.0), (46.0, 55.0), (65.0, 20.0), (85.0, 0.0)] {
            let mut walker = course.on_floor(&[slope(degrees)]);
            let track = walker.hold(2.0, running(toward(yaw)));
            assert!(track.grounded() && track.heights().1 < 0.021);
            assert!(walker.hold(3.0, jumping(running(toward(yaw)))).heights().1 < 1.25);
        }
    }
}

#[test]
fn pushing_at_a_steep_slope_does_not_hold_one_on_it() {
    for course in courses() {
        let track = course
            .drop_in(&[floor(), slope(50.0)], [0.0, 5.2, -6.0])
            .hold(4.0, running(toward(0.0)));
        assert!(track.states.iter().all(|state| state.grounded == (state.position.y < 0.021)));
        assert!(track.end().grounded);
    }
}

#[test]
fn a_curb_is_climbed_only_up_to_the_step_height() {
    for course in courses() {
        for height in [0.03, 0.15, 0.3, 0.4, 0.41, 0.5, 1.0] {
            for (yaw, stick) in [(0.0, 1.0), (70.0, 1.0), (0.0, 0.1), (40.0, 0.2)] {
                let input = PlayerInput { movement: Vec2::Y * stick, ..toward(yaw) };
                let track = course
                    .on_floor(&[block([-60.0, 0.0, -60.0], [60.0, height, -0.7])])
                    .hold(3.0, input);
                assert_eq!(
                    track.end().position.z < -1.0,
                    height <= 0.4,
                    "{height} m, {yaw}°, stick {stick}"
                );
                assert!(track.grounded() && track.speeds().1 < 5.02);
            }
        }
    }
}

#[test]
fn a_low_bank_or_a_thin_board_is_a_step_too() {
    for course in courses() {
        for height in [0.38, 0.5] {
            let bank = |run: f64| profile(&[(-1.0, 0.0), (-1.0 - run, height), (-40.0, height)]);
            for obstacle in
                [bank(0.05), bank(0.2), bank(0.33), wall((-9.0, -1.0), (9.0, -1.0), height)]
            {
                for gait in [crouching(toward(0.0)), running(toward(20.0))] {
                    let track = course.on_floor(std::slice::from_ref(&obstacle)).hold(2.0, gait);
                    assert_eq!(track.end().position.z < -3.0, height < 0.4, "{obstacle:?}");
                }
            }
        }
    }
}

#[test]
fn stairs_are_run_up_and_down_at_full_speed_on_the_ground() {
    for course in courses() {
        for (rise, run) in [(0.17, 0.28), (0.3, 0.3), (0.38, 0.6)] {
            let mut walker = course.stand(&[floor(), stairs(rise, run)], [0.0, 0.1, 6.0]);
            walker.hold(0.9, running(toward(0.0)));
            let up = walker.hold(2.0, running(toward(0.0)));
            assert_near!(up.end().position.y, 12.0 * rise + 0.02, 1e-3);
            assert_near!(both up.speeds(), 8.0, 0.02);
            let down = walker.hold(3.0, running(toward(180.0)));
            assert_near!(down.end().position.y, 0.02, 1e-3);
            assert!(up.grounded() && down.grounded(), "{rise} by {run}");
        }
    }
}

#[test]
fn stairs_are_climbed_while_rubbing_a_wall() {
    for course in courses() {
        let mut walker =
            course.on_floor(&[stairs(0.25, 0.4), wall((-0.6, 9.0), (-0.6, -90.0), 8.0)]);
        let track = walker.hold(3.0, toward(35.0));
        assert!(track.grounded() && track.end().position.z < -11.5, "{:?}", track.end());
    }
}

#[test]
fn a_step_rises_only_as_far_as_the_ceiling_allows() {
    for course in courses() {
        for (ceiling, fits) in [(2.05, true), (1.95, false)] {
            let parts = [block([-9.0, 0.0, -30.0], [9.0, 0.2, -1.0]), sheet(ceiling, 40.0)];
            let end = course.on_floor(&parts).hold(1.5, toward(0.0)).end();
            assert_eq!(end.position.z < -5.0, fits);
            assert!(end.position.y + 1.8 < ceiling && !end.crouched);
        }
    }
}

#[test]
fn one_who_overhangs_a_ledge_stands_still_and_can_jump() {
    for course in courses() {
        for overhang in [0.1, 0.25, 0.38] {
            let mut walker =
                course.stand(&[block([-4.0, -9.0, 0.0], [4.0, 0.0, 4.0])], [0.0, 0.1, -overhang]);
            let track = walker.hold(2.0, idle());
            assert!(track.still() && track.grounded() && track.end().velocity.y == 0.0);
            assert!(walker.hold(0.3, jumping(idle())).travel().y > 0.9);
        }
    }
}

#[test]
fn a_steep_sided_gully_is_ground() {
    for course in courses() {
        for (depth, climb) in [(1.2, 0.0), (6.0, 0.0), (2.5, 0.2)] {
            let at = |x: f64, z: f64| dvec3(x * 4.0, x.abs() * 4.0 * depth - z * climb, z);
            let gully =
                [-1.0, 1.0].map(|x| quad(at(0.0, 40.0), at(0.0, -40.0), at(x, -40.0), at(x, 40.0)));
            let mut walker = course.stand(&gully, [0.05, 3.0, 0.0]);
            walker.hold(1.0, idle());
            let rest = walker.hold(2.0, idle());
            assert!(rest.still() && rest.grounded(), "{depth} {climb} {}", rest.travel());
            for (yaw, way) in [(0.0, -1.0), (160.0, 1.0)] {
                let track = walker.hold(2.0, toward(yaw));
                assert!(
                    track.grounded() && track.travel().z * way > 7.0,
                    "{depth} {climb} {}",
                    track.travel()
                );
            }
            walker.hold(1.0, idle());
            assert!(walker.hold(0.3, jumping(idle())).travel().y > 0.9);
        }
    }
}
