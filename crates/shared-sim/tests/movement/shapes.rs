//! Cylinders, hulls and compounds, with parry's own queries as the oracle for our sweeps.

use foretick_shared_sim::glam::{DVec3, Quat, Vec2, Vec3, vec3};
use foretick_shared_sim::movement::*;
use foretick_shared_sim::{Ray, Rng, record};
use parry3d::math::Pose as Place;
use parry3d::query::{ShapeCastOptions, cast_shapes, distance};
use parry3d::shape::SharedShape;

use crate::assert_near;
use crate::course::*;
use crate::reference::{any_rotation, any_vector};

/// parry's answers are iterative, and in `f32`.
const TOLERANCE: f32 = 4e-3;

/// A level of one thing near the origin, and the same as parry has it.
fn any_obstacle(rng: &mut Rng) -> (Level, SharedShape, Place) {
    let (size, mut geometry) = (any_vector(rng, 0.7).abs() + 0.1, Geometry::default());
    let points: Vec<_> = (0..8 + rng.below(40)).map(|_| any_vector(rng, 1.0) * size).collect();
    let (ours, theirs) = match rng.below(6) {
        0 => (Shape::Sphere { radius: size.x }.into(), SharedShape::ball(size.x)),
        1 => (
            Shape::Capsule { radius: size.x, height: 2.0 * (size.x + size.y) }.into(),
            SharedShape::capsule_y(size.y, size.x),
        ),
        2 => {
            (Shape::Box { half_extents: size }.into(), SharedShape::cuboid(size.x, size.y, size.z))
        }
        3 => (
            Shape::Cylinder { radius: size.x, height: 2.0 * size.y }.into(),
            SharedShape::cylinder(size.y, size.x),
        ),
        4 => (Compound::hull(&points).unwrap(), SharedShape::convex_hull(&points).unwrap()),
        _ => {
            let level = Level::new(&Mesh { vertices: points.clone(), triangles: vec![[0, 1, 2]] });
            return (
                level.unwrap(),
                SharedShape::triangle(points[0], points[1], points[2]),
                Place::IDENTITY,
            );
        }
    };
    let (position, rotation) =
        (any_vector(rng, 0.3), if rng.chance(0.3) { Quat::IDENTITY } else { any_rotation(rng) });
    geometry.compounds.push((
        ours,
        Pose { position: position.as_dvec3(), rotation },
        Layers::LEVEL,
    ));
    (
        Level::from_geometry(&geometry).unwrap(),
        theirs,
        Place::from_parts(position, rotation.normalize()),
    )
}

#[test]
fn a_sphere_cast_stops_where_parry_finds_it_touching_and_passes_nothing_before() {
    let mut hits = 0;
    for seed in 0..4000 {
        let mut rng = Rng::new(seed);
        let (level, shape, place) = any_obstacle(&mut rng);
        let (origin, radius) =
            (any_vector(&mut rng, 1.0).normalize() * 4.0, rng.between(0.02, 0.6));
        let ray = Ray {
            origin: origin.as_dvec3(),
            direction: (any_vector(&mut rng, 1.0) - origin).normalize(),
            range: 8.0,
            radius,
        };
        let hit = level.cast(&ray, Layers::ALL).map(|hit| hit.distance);
        let (thinner, options) = (
            SharedShape::ball(radius - TOLERANCE),
            ShapeCastOptions::with_max_time_of_impact(hit.unwrap_or(8.0)),
        );
        let earlier = cast_shapes(
            &Place::from_translation(origin),
            ray.direction,
            &*thinner,
            &place,
            Vec3::ZERO,
            &*shape,
            options,
        )
        .unwrap();
        assert!(earlier.is_none(), "seed {seed}: {hit:?} {earlier:?}");
        if let Some(hit) = hit {
            let gap = shape.distance_to_point(&place, ray.at(hit).as_vec3(), true) - radius;
            assert!(gap.abs() < TOLERANCE, "seed {seed}: {gap}");
            hits += 1;
        }
    }
    assert!((1500..3500).contains(&hits), "{hits}");
}

#[test]
fn a_thrown_character_keeps_its_skin_from_every_shape_as_parry_measures_it() {
    let (capsule, mut touches) = (SharedShape::capsule_y(0.5, 0.4), 0);
    for seed in 0..1500 {
        let mut rng = Rng::new(seed);
        let (level, shape, place) = any_obstacle(&mut rng);
        let from = any_vector(&mut rng, 1.0).normalize() * 4.0;
        let mut state = PlayerState {
            velocity: -from * rng.between(1.0, 20.0),
            ..PlayerState::at(from.as_dvec3() - DVec3::Y * 0.9)
        };
        let (settings, mut least) = (changed!(PlayerSettings::default(), gravity = 0.0), f32::MAX);
        for _ in 0..30 {
            state = simulate(&state, &idle(), &settings, &Surroundings::new(&level), 1.0 / 30.0).0;
            let centre = Place::from_translation(state.position.as_vec3() + Vec3::Y * 0.9);
            least = least.min(distance(&centre, &*capsule, &place, &*shape).unwrap().distance);
        }
        assert!(least > 0.02 - TOLERANCE, "seed {seed}: {least}");
        touches += u32::from(least < 0.02 + TOLERANCE);
    }
    assert!(touches > 700, "{touches}");
}

fn cube(half: f32) -> Vec<Vec3> {
    (0..8)
        .map(|bits| {
            Vec3::from_array([1, 2, 4].map(|bit| if bits & bit == 0 { -half } else { half }))
        })
        .collect()
}

#[test]
fn a_character_steps_onto_a_low_cylinder_or_hull_and_is_stopped_or_freed_by_a_high_one() {
    for shape in
        [Compound::hull(&cube(3.0)).unwrap(), Shape::Cylinder { radius: 3.0, height: 6.0 }.into()]
    {
        for (top, start, end) in [
            (0.35, 0.0, DVec3::new(0.0, 0.37, -4.5)),
            (0.45, 0.0, DVec3::new(0.0, 0.02, -0.58)),
            (2.0, -1.2, DVec3::new(0.0, 0.02, -0.58)),
        ] {
            let mut geometry = Geometry::default();
            geometry.meshes.push((mesh(&floor()), Layers::LEVEL));
            geometry.compounds.push((
                shape.clone(),
                Pose::at(DVec3::new(0.0, top - 3.0, -4.0)),
                Layers::LEVEL,
            ));
            let level = Level::from_geometry(&geometry).unwrap();
            let step = |state, _| {
                simulate(
                    &state,
                    &toward(0.0),
                    &PlayerSettings::default(),
                    &Surroundings::new(&level),
                    0.01,
                )
                .0
            };
            let reached = (0..100)
                .fold(
                    PlayerState { grounded: true, ..PlayerState::at(DVec3::new(0.0, 0.02, start)) },
                    step,
                )
                .position;
            assert!(reached.distance(end) < 0.03, "{top}: {reached}");
        }
    }
}

#[test]
fn a_hit_names_its_part_in_a_level_too_and_parts_overlap_other_shapes() {
    let parts = [
        Compound::from(Shape::Cylinder { radius: 0.5, height: 1.0 }),
        Compound::hull(&cube(0.5)).unwrap(),
    ];
    let pair =
        Compound::new(parts.into_iter().zip([0.0, 2.0].map(|x| Pose::at(DVec3::X * x)))).unwrap();
    let pose =
        Pose { position: DVec3::Y * 9.0, rotation: Quat::from_rotation_z(90f32.to_radians()) };
    let mut geometry = Geometry::default();
    geometry.compounds.push((pair.clone(), pose, Layers::LEVEL));
    let geometry: Geometry =
        record::decode_named::<_, { record::SMALL }>(&record::encode_named(&geometry).unwrap())
            .unwrap();
    let level = Level::from_geometry(&geometry).unwrap();
    for (height, part) in [(9.0, Some(0)), (10.0, None), (11.0, Some(1))] {
        let ray = Ray {
            origin: DVec3::new(0.0, height, 5.0),
            direction: Vec3::NEG_Z,
            range: 9.0,
            radius: 0.0,
        };
        for hit in [pair.cast(pose, &ray), level.cast(&ray, Layers::ALL)] {
            assert_eq!(hit.map(|hit| hit.part), part);
            hit.into_iter().for_each(|hit| assert_near!(hit.distance, 4.5, 1e-3));
        }
        for probe in [
            Shape::Box { half_extents: Vec3::splat(0.4) },
            Shape::Cylinder { radius: 0.4, height: 0.8 },
            Shape::Sphere { radius: 0.4 },
        ] {
            assert_eq!(
                pair.overlaps(pose, &probe, Pose::at(DVec3::new(0.1, height, 0.8))),
                part.is_some()
            );
        }
    }
}

#[test]
fn a_hull_with_no_volume_or_bad_numbers_is_refused_also_from_the_wire() {
    let with = |index: usize, point: Vec3| {
        let mut points = cube(1.0);
        points[index] = point;
        points
    };
    let flat: Vec<_> = cube(1.0).iter().map(|corner| corner.with_y(corner.y * 1e-5)).collect();
    for (points, error) in [
        (vec![], ShapeError::Points(0)),
        (cube(1.0).repeat(33), ShapeError::Points(264)),
        (vec![Vec3::ONE; 9], ShapeError::Flat),
        (flat, ShapeError::Flat),
        (with(3, Vec3::NAN), ShapeError::Place),
        (with(3, Vec3::MAX), ShapeError::Place),
    ] {
        assert_eq!(Compound::hull(&points), Err(error.clone()));
        let sent = record::encode_named(&[(
            std::collections::BTreeMap::from([("hull", points)]),
            Pose::default(),
        )])
        .unwrap();
        assert!(
            record::decode_named::<Compound, { record::SMALL }>(&sent)
                .unwrap_err()
                .0
                .contains(&error.to_string())
        );
    }
    assert_eq!(
        Compound::new([(Shape::Sphere { radius: 1.0 }, Pose::default()); 65]),
        Err(ShapeError::Parts(65))
    );
}

#[test]
fn points_on_lattices_rings_and_near_planes_make_a_hull_that_holds_them() {
    let (mut refused, count) =
        (Vec::new(), std::env::var("FORETICK_HULLS").map_or(3000, |count| count.parse().unwrap()));
    for seed in 0..count {
        let mut rng = Rng::new(seed);
        let (turn, noise, count) = (
            any_rotation(&mut rng),
            [0.0, 1e-7, 1e-6, 1e-5, 1e-3][rng.below(5)],
            30 + rng.below(220),
        );
        let (scale, offset) =
            (any_vector(&mut rng, 1.0).abs() * 3.0 + 0.1, any_vector(&mut rng, 9.0));
        let mut point = |at: usize| {
            let ring =
                Vec2::from_angle((at / 2) as f32 * std::f32::consts::TAU / (count / 2) as f32);
            let shapes = [
                any_vector(&mut rng, 2.4).round(),
                vec3(ring.x, (at % 2) as f32, ring.y),
                any_vector(&mut rng, 2.0).clamp(Vec3::NEG_ONE, Vec3::ONE),
            ];
            let place = (shapes[seed as usize % 3] + any_vector(&mut rng, noise)) * scale;
            if seed % 2 == 0 { place } else { turn * place + offset }
        };
        let points: Vec<_> = (0..count).map(&mut point).collect();
        let Ok(hull) = Compound::hull(&points) else {
            refused.push(seed);
            continue;
        };
        let holds = |point: Vec3| {
            hull.overlaps(
                Pose::default(),
                &Shape::Sphere { radius: 0.01 },
                Pose::at(point.as_dvec3()),
            )
        };
        assert!(
            points.iter().step_by(9).all(|&point| holds(point)) && !holds(offset + 60.0),
            "seed {seed}"
        );
    }
    assert!(
        refused.is_empty(),
        "{} refused: {:?}",
        refused.len(),
        &refused[..refused.len().min(30)]
    );
}
