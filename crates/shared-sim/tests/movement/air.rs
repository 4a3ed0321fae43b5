//! Jumps and falls.

use foretick_shared_sim::glam::dvec3;

use crate::assert_near;
use crate::course::*;

const APEX: f64 = 7.0 * 7.0 / (2.0 * 20.0);

#[test]
fn a_jump_has_one_height_at_any_tick_rate_even_against_a_wall() {
    let bricks: Faces = (0..12)
        .map(f64::from)
        .flat_map(|i| block([-3.0, i * 0.3, -2.0], [3.0, i * 0.3 + 0.3, -0.6]))
        .collect();
    for course in courses() {
        for input in [idle(), toward(0.0)] {
            let mut walker = course.on_floor(std::slice::from_ref(&bricks));
            walker.hold(0.5, input);
            let (state, report) = walker.tick(jumping(input));
            assert!(report.jumped && !state.grounded);
            let track = walker.hold(1.0, input);
            assert_near!(track.heights().1, APEX + 0.02, 0.005);
            assert!(track.states.iter().all(|state| state.grounded == (state.position.y < 0.0201)));
        }
    }
}

#[test]
fn a_landing_is_reported_once_with_its_speed() {
    for course in courses() {
        let mut walker = course.drop_in(&[floor()], [0.0, 2.52, 0.0]);
        let landings: Vec<_> =
            (0..course.rate).filter_map(|_| walker.tick(idle()).1.landed).collect();
        assert_eq!(landings.len(), 1);
        assert_near!(landings[0], 10.0, 0.7);
    }
}

#[test]
fn a_running_jump_leaves_the_slope_that_it_is_climbing() {
    for course in courses() {
        let mut walker = course.on_floor(&[slope(44.0)]);
        walker.hold(1.5, running(toward(0.0)));
        walker.tick(jumping(running(toward(0.0))));
        assert!(walker.hold(0.2, running(toward(0.0))).states.iter().all(|state| !state.grounded));
        let after = walker.hold(0.5, running(toward(0.0)));
        assert!(after.end().grounded && after.speeds().0 > 7.9);
    }
}

#[test]
fn a_ceiling_ends_a_jump_at_once() {
    for course in courses() {
        let mut walker = course.on_floor(&[sheet(2.3, 9.0)]);
        walker.tick(jumping(idle()));
        let track = walker.hold(0.37, idle());
        assert_near!(track.heights().1, 0.48, 1e-3);
        assert!(track.end().grounded);
    }
}

#[test]
fn a_press_shortly_before_landing_jumps_on_landing() {
    for course in courses() {
        for (buffer, early, jumps) in [(0.1, 0.05, true), (0.1, 0.2, false), (0.0, 0.05, false)] {
            // The fall takes half a second.
            let mut walker = course.drop_in(&[floor()], [0.0, 2.52, 0.0]);
            walker.settings.jump_buffer = buffer;
            walker.hold(0.49 - early, idle());
            walker.tick(jumping(idle()));
            assert_eq!(
                (0..course.rate).filter(|_| walker.tick(idle()).1.jumped).count(),
                usize::from(jumps)
            );
        }
    }
}

#[test]
fn a_press_shortly_after_a_ledge_still_jumps_but_only_once() {
    for course in courses() {
        for (grace, late, jumps) in [(0.1, 0.05, true), (0.1, 0.15, false), (0.0, 0.0, false)] {
            let mut walker =
                course.stand(&[block([-4.0, -9.0, -4.0], [4.0, 0.0, 4.0])], [0.0, 0.1, 0.0]);
            walker.settings.jump_grace = grace;
            assert!((0..2 * course.rate).any(|_| !walker.tick(toward(0.0)).0.grounded));
            walker.hold(late, toward(0.0));
            assert_eq!(
                (0..9).filter(|_| walker.tick(jumping(toward(0.0))).1.jumped).count(),
                usize::from(jumps)
            );
        }
    }
}

#[test]
fn a_run_off_a_cliff_is_not_pulled_round_its_edge() {
    for course in courses() {
        let track = course
            .stand(&[block([-4.0, -9.0, -4.0], [4.0, 0.0, 4.0])], [0.0, 0.1, 0.0])
            .hold(1.0, toward(0.0));
        assert!(track.states.iter().all(|state| !state.grounded || state.position.y > -0.11));
        assert!(!track.end().grounded && track.end().velocity.z < -4.99);
    }
}

#[test]
fn steering_in_the_air_turns_but_gains_no_speed() {
    for course in courses() {
        let mut walker = course.drop_in(&[], [0.0, 0.0, 0.0]);
        walker.throw([0.0, 0.0, -7.0]);
        assert_near!(walker.hold(0.5, idle()).end().velocity.z, -7.0, 1e-3);
        let track = walker.hold(2.0, toward(90.0));
        assert!(track.speeds().1 < 7.02 && track.end().velocity.x < -6.0);

        walker.settings.air_friction = 2.0;
        let slowed = walker.hold(1.0, idle()).end().velocity.x / track.end().velocity.x;
        assert_near!(slowed, (-2f64).exp(), 1e-3);
    }
}

#[test]
fn an_upward_shove_lifts_off_the_ground() {
    for course in courses() {
        let mut walker = course.on_floor(&[]);
        walker.throw([0.0, 10.0, 0.0]);
        assert_near!(walker.hold(1.0, idle()).heights().1, 2.52, 0.01);
    }
}

#[test]
fn nothing_tunnels_at_any_speed() {
    let pane =
        vec![[dvec3(-40.0, -40.0, -15.0), dvec3(40.0, -40.0, -15.0), dvec3(0.0, 40.0, -15.0)]];
    for course in courses() {
        for speed in [80.0, 500.0, 7000.0] {
            let mut walker = course.drop_in(std::slice::from_ref(&pane), [0.0, 0.0, 0.0]);
            walker.throw([0.0, 0.0, -speed]);
            let track = walker.hold(0.5, idle());
            assert_near!(range(track.states.iter().map(|state| state.position.z)).0, -14.58, 2e-3);
        }
    }
}

#[test]
fn a_long_fall_reaches_its_limit_and_lands() {
    for course in courses() {
        let track = course.drop_in(&[sheet(0.0, 1.0)], [0.0, 300.0, 0.0]).hold(8.0, idle());
        assert_near!(
            range(track.states.iter().map(|state| state.velocity.y.into())).0,
            -55.0,
            1e-3
        );
        assert_near!(track.heights().0, 0.02, 1e-4);
        assert!(track.end().grounded);
    }
}
