//! Rays, layers and triggers.

use foretick_shared_sim::Ray;
use foretick_shared_sim::Rng;
use foretick_shared_sim::glam::{DVec3, Quat, Vec3, dvec3};
use foretick_shared_sim::movement::*;

use crate::assert_near;
use crate::course::*;
use crate::reference::{any_triangle, any_vector};
use crate::yard::cuboid;

const GLASS: Layers = Layers(8);

fn ray(origin: [f64; 3], direction: Vec3) -> Ray {
    Ray { origin: origin.into(), direction, range: f32::INFINITY, radius: 0.0 }
}

#[test]
fn a_ray_hits_either_side_of_a_surface_even_along_a_seam() {
    let level = level(&[floor(), sheet(-3.0, 120.0)]);
    for (y, direction, distance) in
        [(5.0, Vec3::NEG_Y, 5.0), (-1.0, Vec3::Y, 1.0), (-1.0, Vec3::NEG_Y * 9.0, 2.0)]
    {
        let hit = level.cast(&ray([7.0, y, 7.0], direction), Layers::ALL).unwrap();
        assert_near!(hit.distance, distance, 1e-4);
        assert!(hit.normal.distance(-direction.normalize()) < 1e-4);
    }
    assert_eq!(
        level.cast(&Ray { range: 4.9, ..ray([0.0, 5.0, 0.0], Vec3::NEG_Y) }, Layers::ALL),
        None
    );
    assert_eq!(level.cast(&ray([0.0, 5.0, 0.0], Vec3::X), Layers::ALL), None);
    assert_eq!(level.cast(&ray([0.0, 5.0, 0.0], Vec3::NEG_Y), GLASS), None);
}

#[test]
fn a_cast_through_many_triangles_finds_the_nearest() {
    let mut rng = Rng::new(3);
    let centres: Vec<_> = (0..300).map(|_| any_vector(&mut rng, 20.0).as_dvec3()).collect();
    let small = |face: &[DVec3; 3]| face[0].distance(face[1]).max(face[0].distance(face[2])) < 30.0;
    let faces: Faces =
        centres.into_iter().map(|centre| any_triangle(&mut rng, centre)).filter(small).collect();
    let (whole, parts): (_, Vec<_>) = (
        level(std::slice::from_ref(&faces)),
        faces.iter().map(|&face| level(&[vec![face]])).collect(),
    );
    let mut hits = 0;
    for case in 0..400 {
        let direction =
            if case % 4 == 0 { Vec3::AXES[case % 3] } else { any_vector(&mut rng, 1.0) };
        let (ray, radius) =
            (ray(any_vector(&mut rng, 20.0).as_dvec3().into(), direction), [0.0, 1.5][case % 2]);
        let distance =
            |level: &Level| level.cast(&Ray { radius, ..ray }, Layers::ALL).map(|hit| hit.distance);
        let nearest = parts.iter().filter_map(distance).min_by(f32::total_cmp);
        assert_eq!(distance(&whole), nearest, "case {case}");
        hits += usize::from(nearest.is_some());
    }
    assert!(hits > 80, "{hits}");
}

#[test]
fn a_ray_hits_each_lone_shape() {
    let pose = Pose {
        position: dvec3(5000.0, 0.0, 0.0),
        rotation: Quat::from_rotation_z(90f32.to_radians()),
    };
    let shapes = [
        (Shape::Sphere { radius: 0.5 }, 0.5),
        (Shape::Capsule { radius: 0.4, height: 1.8 }, 0.9),
        (cuboid(1.0, 3.0, 1.0), 1.5),
    ];
    for (shape, reach) in shapes {
        let hit = shape.cast(pose, &ray([4990.0, 0.0, 0.0], Vec3::X)).unwrap();
        assert_near!(hit.distance, 10.0 - reach, 1e-4);
        assert!(hit.normal.distance(Vec3::NEG_X) < 1e-4);
        assert_eq!(shape.cast(pose, &ray([4990.0, 0.51, 0.0], Vec3::X)), None);
        assert!(
            shape.cast(pose, &Ray { radius: 0.2, ..ray([4990.0, 0.51, 0.0], Vec3::X) }).is_some()
        );
        assert_eq!(shape.cast(pose, &ray([4990.0, 0.0, 0.0], Vec3::NEG_X)), None);
        assert_eq!(shape.cast(pose, &ray([5000.1, 0.0, 0.0], Vec3::X)).unwrap().distance, 0.0);
    }
}

#[test]
fn a_mask_chooses_what_blocks_and_a_trigger_blocks_nothing() {
    let pane = |z| (cuboid(9.0, 9.0, 0.2), Pose::at(dvec3(0.0, 0.0, z)));
    let colliders = [
        changed!(Collider::solid(pane(-6.0).0, pane(-6.0).1), layers = GLASS),
        Collider::trigger(pane(-3.0).0, pane(-3.0).1),
        changed!(Collider::trigger(pane(-9.0).0, pane(-9.0).1), layers = GLASS),
    ];
    let level = Level::with_colliders(&mesh(&floor()), &colliders).unwrap();
    for (mask, blocked) in [(Layers::ALL, true), (Layers::ALL.without(GLASS), false)] {
        let settings = changed!(PlayerSettings::default(), mask);
        let (mut state, mut entered) = (PlayerState::default(), Vec::new());
        for _ in 0..180 {
            (state, _) =
                simulate(&state, &toward(0.0), &settings, &Surroundings::new(&level), 1.0 / 60.0);
            let (shape, pose) = state.capsule(&settings);
            level.triggers(&shape, pose, mask, |index| entered.push((index, state.position.z)));
        }
        assert_eq!(state.position.z > -6.0, blocked);
        assert!(
            entered.len() == 12
                && entered.iter().all(|&(index, z)| index == 1 && (z + 3.0).abs() < 0.5)
        );
        assert_eq!(level.cast(&ray([0.0, 1.0, 0.0], Vec3::NEG_Z), mask).is_some(), blocked);
    }
}

#[test]
fn players_out_of_the_mask_are_walked_through() {
    let settings = changed!(PlayerSettings::default(), mask = Layers::LEVEL);
    let (level, players) =
        (level(&[floor()]), [PlayerState::at(DVec3::NEG_Z).neighbour(1, &settings)]);
    let around = Surroundings { players: &players, ..Surroundings::new(&level) };
    let end = (0..60).fold(PlayerState::default(), |state, _| {
        simulate(&state, &toward(0.0), &settings, &around, 1.0 / 60.0).0
    });
    assert!(end.position.z < -4.0);
}
