//! Seeded sweeps, checked against the slow reference.

use foretick_shared_sim::Ray;
use foretick_shared_sim::glam::{DVec3, Vec2, dvec3};
use foretick_shared_sim::movement::*;
use foretick_shared_sim::{Replicate, Rng};

use crate::course::*;
use crate::reference::*;

const BODY_SKIN: f64 = 0.005;

/// What snapping and grazing may add, in metres.
const TOLERANCE: f64 = 4e-4;

/// One triangle or one shape, as a level and as a distance from any point.
fn any_obstacle(rng: &mut Rng, centre: DVec3) -> (Level, Box<dyn Fn(DVec3) -> f64>) {
    if rng.chance(0.5) {
        let triangle = any_triangle(rng, centre);
        (level(&[vec![triangle]]), Box::new(move |point| to_triangle(point, triangle)))
    } else {
        let (shape, pose) =
            (any_shape(rng), Pose { position: centre, rotation: any_rotation(rng) });
        let level =
            Level::with_colliders(&Mesh::default(), &[Collider::solid(shape, pose)]).unwrap();
        (level, Box::new(move |point| to_shape(point, shape, pose)))
    }
}

fn any_centre(rng: &mut Rng) -> DVec3 {
    any_vector(rng, 1.0).as_dvec3() * if rng.chance(0.5) { 1.0 } else { 8000.0 }
}

/// Throws a weightless body for one second-long tick. Returns its contact and where it ended.
fn throw(level: &Level, shape: Shape, start: BodyState) -> (Option<Contact>, DVec3) {
    // With this much friction it stays where it hits.
    let settings = changed!(BodySettings::default(), shape, gravity = 0.0, friction = 1e9);
    let (end, report) =
        step_body(&start, &Forces::default(), &settings, &Surroundings::new(level), 1.0);
    (report.contacts().first().copied(), end.position)
}

fn any_throw(rng: &mut Rng, centre: DVec3) -> BodyState {
    let from = any_vector(rng, 5.0);
    let velocity = (any_vector(rng, 1.2) - from) * rng.between(0.6, 3.0);
    BodyState { rotation: any_rotation(rng), velocity, ..BodyState::at(centre + from.as_dvec3()) }
        .snapped()
}

#[test]
fn a_sphere_cast_stops_where_the_reference_does() {
    let mut hits = 0;
    for seed in 0..3000 {
        let mut rng = Rng::new(seed);
        let centre = any_centre(&mut rng);
        let (level, distance) = any_obstacle(&mut rng, centre);
        let (path, radius) = (any_throw(&mut rng, centre), rng.between(0.001, 1.0));
        let gap =
            |t: f64| distance(path.position + path.velocity.as_dvec3() * t) - f64::from(radius);
        if gap(0.0) < 1e-3 || minimum(gap).1.abs() < 1e-4 {
            continue;
        }
        let ray = Ray {
            origin: path.position,
            direction: path.velocity,
            range: path.velocity.length(),
            radius: 0.0,
        };
        let (hit, expected) = (level.cast(&Ray { radius, ..ray }, Layers::ALL), first_zero(gap));
        assert_eq!(hit.is_some(), expected.is_some(), "seed {seed}");
        if let (Some(hit), Some(t)) = (hit, expected) {
            let centre = path.position + path.velocity.as_dvec3() * t;
            assert!(
                (f64::from(hit.distance) - t * f64::from(ray.range)).abs() < 2e-5,
                "seed {seed}"
            );
            assert!(
                (hit.point + hit.normal.as_dvec3() * f64::from(radius)).distance(centre) < 2e-5,
                "seed {seed}"
            );
            assert!(distance(hit.point).abs() < 2e-5, "seed {seed}");
            hits += 1;
        }
    }
    assert!((1000..2500).contains(&hits), "{hits}");
}

#[test]
fn a_capsule_at_any_angle_stops_where_the_reference_does() {
    let mut hits = 0;
    for seed in 0..500 {
        let mut rng = Rng::new(seed);
        let centre = any_centre(&mut rng);
        let (level, distance) = any_obstacle(&mut rng, centre);
        let start = any_throw(&mut rng, centre);
        let tip = start.rotation.as_dquat().normalize() * DVec3::Y * 0.5;
        let gap_at =
            |at: DVec3| minimum(|s| distance(at - tip + tip * 2.0 * s)).1 - 0.4 - BODY_SKIN;
        let gap = |t: f64| gap_at(start.position + start.velocity.as_dvec3() * t);
        if gap(0.0) < 1e-3 || minimum(gap).1.abs() < TOLERANCE {
            continue;
        }
        let (contact, end) = throw(&level, Shape::Capsule { radius: 0.4, height: 1.8 }, start);
        let expected = first_zero(gap);
        assert_eq!(contact.is_some(), expected.is_some(), "seed {seed}");
        assert!(
            end.distance(start.position + start.velocity.as_dvec3() * expected.unwrap_or(1.0))
                < TOLERANCE,
            "seed {seed}"
        );
        hits += usize::from(expected.is_some());
    }
    assert!((200..450).contains(&hits), "{hits}");
}

#[test]
fn a_box_stops_within_its_skin_of_where_the_reference_does() {
    let mut hits = 0;
    for seed in 0..400 {
        let mut rng = Rng::new(seed);
        let centre = any_centre(&mut rng);
        let [a, b, c] = any_triangle(&mut rng, centre);
        let shape = Shape::Box { half_extents: any_vector(&mut rng, 0.9).abs() + 0.05 };
        let start = any_throw(&mut rng, centre);
        let gap_at = |position: DVec3| {
            let pose = Pose { position, ..start.pose() };
            minimum(|u| minimum(|v| to_shape(a.lerp(b, u).lerp(a.lerp(c, u), v), shape, pose)).1).1
        };
        if gap_at(start.position) < 0.05 {
            continue;
        }
        let (contact, end) = throw(&level(&[vec![[a, b, c]]]), shape, start);
        let closest = minimum(|t| gap_at(start.position.lerp(end, t))).1;
        assert!(closest > BODY_SKIN - TOLERANCE, "seed {seed}: passes within {closest}");
        if contact.is_some() {
            // The skin of a box has sharp corners.
            assert!(gap_at(end) < 4.0 * BODY_SKIN, "seed {seed}: stops {} short", gap_at(end));
            hits += 1;
        }
    }
    assert!((150..380).contains(&hits), "{hits}");
}

#[test]
fn a_box_meets_a_shape_where_that_shape_would_meet_it() {
    let mut hits = 0;
    for seed in 0..600 {
        let mut rng = Rng::new(seed);
        let half = any_vector(&mut rng, 0.9).abs() + 0.05;
        let (cuboid, other, rotation) =
            (Shape::Box { half_extents: half }, any_shape(&mut rng), any_rotation(&mut rng));
        let start = any_throw(&mut rng, DVec3::ZERO);
        if start.position.length() < 3.5 {
            continue;
        }
        let fixed = Collider::solid(other, Pose { position: DVec3::ZERO, rotation });
        let (contact, end) =
            throw(&Level::with_colliders(&Mesh::default(), &[fixed]).unwrap(), cuboid, start);

        // The other way round, against the box's triangles, which the tests above vouch for.
        let place = |corner: DVec3| start.position + start.rotation.as_dquat().normalize() * corner;
        let faces = block((-half).as_dvec3().into(), half.as_dvec3().into())
            .iter()
            .map(|face| face.map(place))
            .collect();
        let (back, other_end) = throw(
            &level(&[faces]),
            other,
            BodyState { rotation, velocity: -start.velocity, ..BodyState::default() },
        );
        assert_eq!(contact.is_some(), back.is_some(), "seed {seed}");
        assert!((end - start.position).distance(-other_end) < TOLERANCE, "seed {seed}");
        hits += usize::from(contact.is_some());
    }
    assert!((200..500).contains(&hits), "{hits}");
}

/// A closed room with a rough floor, littered with triangles at every angle.
fn rubble(rng: &mut Rng) -> Faces {
    let mut faces = block([-6.0, -1.0, -6.0], [6.0, 9.0, 6.0]);
    for _ in 0..150 {
        let centre = dvec3(
            rng.between(-6.0, 6.0).into(),
            rng.between(-1.0, 1.0).into(),
            rng.between(-6.0, 6.0).into(),
        );
        let size = rng.between(0.1, 1.3);
        faces.push([(); 3].map(|()| (centre.as_vec3() + any_vector(rng, size)).as_dvec3()));
    }
    faces
}

#[test]
fn a_character_in_rubble_never_overlaps_it_or_passes_through_it() {
    for seed in 0..12 {
        let mut rng = Rng::new(seed);
        let faces = rubble(&mut rng);
        let (level, dt) =
            (level(std::slice::from_ref(&faces)), 1.0 / RATES[seed as usize % 3] as f32);
        let settings = PlayerSettings::default();
        let (mut state, mut input, mut path) = (PlayerState::at(DVec3::Y * 4.0), idle(), 0.0);
        for tick in 0..1500 {
            if tick % 25 == 0 {
                let movement = Vec2::new(rng.between(-1.0, 1.0), 1.0);
                input = PlayerInput {
                    movement,
                    jump: rng.chance(0.3),
                    run: rng.chance(0.5),
                    crouch: rng.chance(0.2),
                    ..toward(rng.between(-180.0, 180.0))
                };
                if rng.chance(0.05) {
                    state.velocity = any_vector(&mut rng, 100.0);
                }
            }
            let before = state.position;
            (state, _) = simulate(&state, &input, &settings, &Surroundings::new(&level), dt);
            path += state.position.distance(before);
            assert!(
                (state.position - DVec3::Y * 3.5).abs().cmplt(dvec3(5.6, 4.5, 5.6)).all(),
                "seed {seed}, tick {tick}"
            );

            let (low, high) = (
                state.position + DVec3::Y * 0.4,
                state.position + DVec3::Y * if state.crouched { 0.6 } else { 1.4 },
            );
            let near = |[a, b, c]: &&[DVec3; 3]| {
                a.min(*b).min(*c).cmplt(high + 0.42).all()
                    && a.max(*b).max(*c).cmpgt(low - 0.42).all()
            };
            for &face in faces.iter().filter(near).filter(|_| tick % 3 == 0) {
                let gap = minimum(|s| to_triangle(low.lerp(high, s), face)).1 - 0.4;
                assert!(gap > 0.004, "seed {seed}, tick {tick}: {gap}");
            }
        }
        assert!(path > 1500.0 * f64::from(dt), "seed {seed}: only {path} m");
    }
}
