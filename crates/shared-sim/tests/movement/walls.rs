//! Walls, corners, roofs, and starts inside them.

use crate::assert_near;
use crate::course::*;

#[test]
fn a_wall_takes_only_the_speed_that_goes_into_it() {
    let bricks: Faces = (0..160)
        .map(|i| (f64::from(i % 4) * 0.5, 2.0 - f64::from(i / 4)))
        .flat_map(|(y, z)| block([-2.0, y, z - 1.0], [-0.5, y + 0.5, z]))
        .collect();
    for course in courses() {
        for (side, tolerance) in
            [(wall((-0.5, 9.0), (-0.5, -99.0), 4.0), 0.015), (bricks.clone(), 0.03)]
        {
            for yaw in [3.0f32, 40.0, 80.0] {
                let mut walker = course.on_floor(std::slice::from_ref(&side));
                walker.hold(1.5, toward(yaw));
                let track = walker.hold(3.0, toward(yaw));
                assert_near!(both track.speeds(), 5.0 * yaw.to_radians().cos(), tolerance);
                assert_near!(both range(track.states.iter().map(|state| state.position.x)), -0.08, 1e-3);
            }
        }
    }
}

#[test]
fn a_corner_holds_one_perfectly_still_and_lets_one_out() {
    for course in courses() {
        for degrees in [8.0f64, 35.0, 90.0, 150.0] {
            let (sin, cos) = (degrees / 2.0).to_radians().sin_cos();
            let sides =
                [-1.0, 1.0].map(|x| wall((0.0, -9.0), (x * 30.0 * sin, 30.0 * cos - 9.0), 4.0));
            let mut walker = course.on_floor(&sides);
            walker.hold(3.0, toward(2.0));
            let rest = walker.hold(1.0, toward(2.0));
            assert!(rest.still() && rest.end().velocity.length() < 1e-3, "{degrees}°");
            assert_near!(rest.end().position.z, 0.42 / sin - 9.0, 0.01);
            assert!(walker.hold(1.0, toward(180.0)).travel().z > 4.0);
        }
    }
}

#[test]
fn a_ceiling_that_slopes_down_stops_one_without_pressing() {
    for course in courses() {
        let mut walker = course.on_floor(&[profile(&[(0.0, 2.2), (-12.0, 1.0)])]);
        let approach = walker.hold(2.0, running(toward(0.0)));
        assert_near!(both approach.heights(), 0.02, 1e-4);
        assert!(walker.hold(3.0, running(toward(0.0))).still());
        assert!(walker.hold(1.0, toward(180.0)).travel().z > 4.0);
    }
}

#[test]
fn a_narrow_door_with_a_sill_guides_one_through() {
    let frame = [
        block([-8.0, 0.0, -2.3], [-0.45, 3.0, -2.0]),
        block([0.45, 0.0, -2.3], [8.0, 3.0, -2.0]),
        block([-0.45, 2.05, -2.3], [0.45, 3.0, -2.0]),
        block([-0.45, 0.0, -2.3], [0.45, 0.15, -2.0]),
    ];
    for course in courses() {
        for x in [0.0, -0.15, 0.35] {
            let track =
                course.stand(&[floor(), frame.concat()], [x, 0.1, 0.0]).hold(2.0, toward(0.0));
            assert!(
                track.end().position.z < -6.0 && track.grounded(),
                "{x}: {}",
                track.end().position
            );
        }
    }
}

#[test]
fn one_stands_up_only_where_there_is_room() {
    for course in courses() {
        let mut walker = course.on_floor(&[block([-4.0, 1.1, -6.0], [4.0, 3.0, -1.0])]);
        assert_near!(walker.hold(1.0, toward(0.0)).end().position.z, -0.58, 1e-3);
        walker.hold(1.0, crouching(toward(0.0)));
        let track = walker.hold(2.5, toward(0.0));
        assert!(track.states.iter().all(|state| state.crouched || state.position.z < -6.39));
        assert!(track.states.is_sorted_by_key(|state| !state.crouched) && !track.end().crouched);
    }
}

#[test]
fn one_stands_up_while_leaning_on_a_wall() {
    for course in courses() {
        let mut walker = course.on_floor(&[profile(&[(-1.0, 0.0), (-0.98, 3.0)])]);
        walker.hold(1.0, crouching(toward(0.0)));
        assert!(!walker.tick(toward(0.0)).0.crouched);
    }
}

#[test]
fn a_start_on_or_in_the_floor_is_freed_without_a_kick() {
    let tiles: Faces = [(-3.0, -3.0), (-3.0, 0.1), (0.1, -3.0), (0.1, 0.1)]
        .into_iter()
        .flat_map(|(x, z)| block([x, -2.0, z], [x + 3.1, 0.0, z + 3.1]))
        .collect();
    for course in courses() {
        for (ground, depth) in [
            (floor(), 0.0),
            (floor(), 0.01),
            (floor(), 0.35),
            (floor(), 0.8),
            (tiles.clone(), 0.3),
            (tiles.clone(), 0.7),
        ] {
            let track = course.drop_in(&[ground], [0.0, -depth, 0.0]).hold(1.0, idle());
            assert!(
                track.states.iter().all(|state| state.velocity.y <= 0.0 && state.position.y > 0.0),
                "{depth}"
            );
            assert!(
                track.end().grounded && track.heights().1 < 0.3,
                "{depth}: {:?}",
                track.heights()
            );
        }
    }
}

#[test]
fn a_start_inside_a_wall_or_a_post_is_freed() {
    for course in courses() {
        for obstacle in
            [wall((-5.0, 0.1), (5.0, 0.1), 4.0), block([-0.2, 0.0, -0.25], [0.3, 4.0, 0.15])]
        {
            let mut walker = course.drop_in(&[floor(), obstacle], [0.0, 0.02, 0.0]);
            let end = walker.hold(1.0, idle()).end();
            assert!(end.grounded && end.velocity.length() == 0.0);
            assert!((0.3..1.2).contains(&end.position.length()), "{}", end.position);
        }
    }
}

#[test]
fn a_start_under_a_low_roof_crouches() {
    for course in courses() {
        let end = course
            .drop_in(&[floor(), sheet(1.4, 20.0)], [0.0, 0.02, 0.0])
            .hold(1.0, toward(0.0))
            .end();
        assert!(end.crouched && end.grounded && end.position.y < 0.03 && end.position.z < -2.0);
    }
}

#[test]
fn a_start_in_a_gap_too_narrow_for_the_skin_can_walk_out() {
    for course in courses() {
        let sides = [-0.41, 0.41].map(|x| wall((x, 3.0), (x, -3.0), 4.0));
        let mut walker = course.drop_in(&[floor(), sides.concat()], [0.0, 0.02, 0.0]);
        let out = [0.0, 180.0].map(|yaw| walker.hold(2.0, toward(yaw)).end().position.z.abs());
        assert!(out[0].max(out[1]) > 3.0, "{out:?}");
    }
}
