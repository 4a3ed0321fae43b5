//! Heightfields.

use foretick_shared_sim::glam::{DVec3, Vec2, Vec3, dvec3, vec3};
use foretick_shared_sim::movement::*;
use foretick_shared_sim::{Ray, Rng, record};

use crate::assert_near;
use crate::course::*;
use crate::reference::any_vector;

const ORIGIN: DVec3 = dvec3(-20.0, 3.0, -30.0);
const SPACING: Vec2 = Vec2::new(0.5, 0.75);

fn hills(side: u32) -> Heightfield {
    let height = |at: u32| {
        (f32::from((at % side) as u16) / 9.0).sin()
            * (f32::from((at / side) as u16) / 7.0).cos()
            * 2.0
    };
    Heightfield::new(ORIGIN, SPACING, side, (0..side * side).map(height).collect())
}

fn of(field: Heightfield) -> Result<Level, LevelError> {
    Level::from_geometry(&changed!(Geometry::default(), heightfields = vec![field]))
}

#[test]
fn a_heightfield_is_met_as_the_mesh_of_its_triangles_is_holes_and_all() {
    let (mut field, mut mesh) = (hills(81), Mesh::default());
    std::sync::Arc::make_mut(&mut field.heights)
        .iter_mut()
        .step_by(37)
        .for_each(|height| *height = f32::NAN);
    let place = |(at, &height): (u32, &f32)| {
        ORIGIN.as_vec3() + vec3((at % 81) as f32 * SPACING.x, height, (at / 81) as f32 * SPACING.y)
    };
    mesh.vertices = (0..).zip(field.heights.iter()).map(place).collect();
    let cells = (0..81 * 80)
        .filter(|at| at % 81 < 80)
        .flat_map(|at| [[at, at + 81, at + 1], [at + 82, at + 1, at + 81]]);
    mesh.triangles = cells
        .filter(|corners| corners.iter().all(|&corner| mesh.vertices[corner as usize].is_finite()))
        .collect();
    let (levels, mut rng, mut hits) =
        ([of(field).unwrap(), Level::new(&mesh).unwrap()], Rng::new(1), 0);
    for cast in 0..3000 {
        let direction = if cast % 9 == 0 {
            Vec3::NEG_Y
        } else {
            (any_vector(&mut rng, 1.0) * vec3(1.0, 0.3, 1.0)).normalize()
        };
        let ray = Ray {
            origin: (any_vector(&mut rng, 35.0).with_y(rng.between(0.0, 9.0))).as_dvec3(),
            direction,
            range: f32::INFINITY,
            radius: (cast % 2) as f32 * 0.4,
        };
        let [ours, theirs] = levels
            .each_ref()
            .map(|level| level.cast(&ray, Layers::ALL).map_or(-1.0, |hit| hit.distance));
        assert_near!(ours, theirs, 1e-3);
        hits += u32::from(ours >= 0.0);
    }
    assert!(hits > 600, "{hits}");
}

#[test]
fn a_character_starts_on_terrain_and_runs_over_it_on_the_ground() {
    let (level, settings) = (of(hills(401)).unwrap(), PlayerSettings::default());
    let places = level.standing_places(8, &settings);
    assert_eq!(places.len(), 8);
    let mut state = PlayerState { grounded: true, ..PlayerState::at(places[0]) };
    for _ in 0..300 {
        state = simulate(
            &state,
            &running(toward(30.0)),
            &settings,
            &Surroundings::new(&level),
            1.0 / 60.0,
        )
        .0;
        assert!(state.grounded);
    }
    assert_near!((state.position - places[0]).with_y(0.0).length(), 39.3, 0.1);
}

#[test]
fn terrain_of_4097_squared_takes_under_128_mib_and_crosses_the_wire_as_heights() {
    let heap = allocation_counter::measure(|| {
        let field = Heightfield::new(
            ORIGIN,
            Vec2::ONE,
            4097,
            (0..4097 * 4097).map(|at| (at % 7) as f32 * 0.01).collect(),
        );
        let level = of(field.clone()).unwrap();
        let ray = Ray {
            origin: dvec3(0.0, 90.0, 0.0),
            direction: vec3(1.0, -0.03, 1.0).normalize(),
            range: 9e3,
            radius: 0.0,
        };
        assert_near!(level.cast(&ray, Layers::ALL).unwrap().point.x, 2900.0, 2.0);
    });
    assert!(heap.bytes_max < 66 << 20, "{heap:?}");
    let sent = record::encode_named(&hills(257)).unwrap();
    assert!(sent.len() < 257 * 257 * 5 + 200);
    assert_eq!(record::decode_named::<Heightfield, { record::LARGE }>(&sent).unwrap(), hills(257));
}

#[test]
fn a_bad_heightfield_is_refused_with_the_cause() {
    for (field, cause) in [
        (changed!(hills(9), columns = 0), "whole rows"),
        (changed!(hills(9), columns = 10), "81 heights"),
        (changed!(hills(9), spacing = Vec2::NAN), "spacing"),
        (changed!(hills(9), spacing = Vec2::splat(1e9)), "100 km"),
        (changed!(hills(9), heights = vec![f32::NAN; 81].into()), "no height"),
        (changed!(hills(9), heights = vec![f32::INFINITY; 81].into()), "100 km"),
    ] {
        let error = of(field).unwrap_err().to_string();
        assert!(error.starts_with("heightfield 0: ") && error.contains(cause), "{error}");
    }
}
