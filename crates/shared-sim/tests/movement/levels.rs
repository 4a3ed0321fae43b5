//! Building a level, finding places in it, and refusing bad input.

use foretick_shared_sim::Ray;
use foretick_shared_sim::Rng;
use foretick_shared_sim::glam::{DVec3, Quat, Vec2, Vec3, dvec3};
use foretick_shared_sim::movement::*;

use crate::assert_near;
use crate::course::*;
use crate::yard::cuboid;

#[test]
fn a_broken_mesh_or_collider_is_refused_with_its_index() {
    let with = |change: fn(&mut Mesh)| {
        let mut mesh = mesh(&floor());
        change(&mut mesh);
        Level::new(&mesh).unwrap_err()
    };
    assert_eq!(with(|mesh| mesh.triangles[1][2] = 6), LevelError::MissingVertex(1));
    assert_eq!(with(|mesh| mesh.vertices[4].y = f32::NAN), LevelError::BadVertex(1));
    assert_eq!(with(|mesh| mesh.vertices[0].x = 1e30), LevelError::BadVertex(0));
    assert!(matches!(
        with(|mesh| mesh.triangles.resize(Mesh::MAX_TRIANGLES + 1, [0; 3])),
        LevelError::TooManyTriangles(_)
    ));

    let with = |shape, position| {
        Level::with_colliders(&Mesh::default(), &[Collider::solid(shape, Pose::at(position))])
            .unwrap_err()
    };
    assert_eq!(with(cuboid(1.0, 1.0, 1.0), DVec3::NAN), LevelError::BadPose(0));
    assert!(
        with(Shape::Sphere { radius: -1.0 }, DVec3::ZERO)
            .to_string()
            .starts_with("collider 0: radius is -1")
    );
}

#[test]
fn bounds_hold_all_that_blocks() {
    let ball = Shape::Sphere { radius: 1.0 };
    let colliders = [
        Collider::solid(ball, Pose::at(DVec3::Y * 5.0)),
        Collider::trigger(ball, Pose::at(DVec3::Y * 50.0)),
    ];
    let level = Level::with_colliders(&mesh(&sheet(-1.0, 3.0)), &colliders).unwrap();
    assert_eq!(level.bounds(), [dvec3(-3.0, -1.0, -3.0), dvec3(3.0, 6.0, 3.0)]);
    assert_eq!(Level::new(&Mesh::default()).unwrap().bounds(), [DVec3::ZERO; 2]);
}

#[test]
fn a_floor_of_very_many_triangles_is_still_a_floor() {
    let fine: Faces = (0..14_400)
        .map(|i| (f64::from(i % 120 - 60) * 0.04, f64::from(i / 120 - 100) * 0.04))
        .flat_map(|(x, z)| {
            quad(
                dvec3(x, 0.0, z),
                dvec3(x + 0.04, 0.0, z),
                dvec3(x + 0.04, 0.0, z + 0.04),
                dvec3(x, 0.0, z + 0.04),
            )
        })
        .collect();
    let coincident = sheet(0.0, 9.0).repeat(2000);
    let nested: Faces = (0..300).flat_map(|i| sheet(0.0, 9e4 * 0.9f64.powi(i))).collect();
    let flat = vec![[DVec3::Y, DVec3::Y, DVec3::X], [DVec3::Y, DVec3::ZERO, DVec3::NEG_Y]];
    for ground in [fine, coincident, nested] {
        let parts = [ground, flat.clone(), wall((-9.0, -3.0), (9.0, -3.0), 3.0)];
        let track = courses().next().unwrap().stand(&parts, [0.0, 0.5, 0.5]).hold(1.0, toward(0.0));
        assert_near!(both track.heights(), 0.02, 1e-4);
        assert_near!(track.end().position.z, -2.58, 1e-3);
    }
}

#[test]
fn a_place_with_too_many_triangles_to_search_counts_as_solid() {
    // They all but coincide, so no index can tell them apart.
    let thicket = (0..80_000)
        .map(|i| {
            [
                dvec3(-50.0, 0.0, -5.0),
                dvec3(50.0, 0.0, -5.0),
                dvec3(1e-5 * f64::from(i), 2.0, -25.0),
            ]
        })
        .collect();
    let level = level(&[floor(), thicket]);
    let step = |state, _| {
        simulate(&state, &toward(0.0), &PlayerSettings::default(), &Surroundings::new(&level), 0.1)
            .0
    };
    let end = (0..14).fold(PlayerState::default(), step);
    assert!(end.grounded && (-4.6..-3.9).contains(&end.position.z), "{end:?}");
    let ray =
        Ray { origin: dvec3(40.0, 9.0, -20.0), direction: Vec3::NEG_Y, range: 20.0, radius: 0.0 };
    assert_near!(level.cast(&ray, Layers::ALL).unwrap().distance, 7.5, 0.51);
}

#[test]
fn standing_places_spread_over_the_main_floor_and_avoid_roofs_and_ledges() {
    let inward = |[a, b, c]: [DVec3; 3]| [c, b, a];
    let hall = block([-15.0, 0.0, -15.0], [15.0, 6.0, 15.0]).into_iter().map(inward).collect();
    let shell = block([-25.0, -5.0, -25.0], [25.0, 7.0, 25.0]);
    let (plinth, crawlway) =
        (block([-3.0, 0.0, -3.0], [3.0, 2.0, 3.0]), block([8.0, 1.2, -15.0], [15.0, 1.4, 15.0]));
    let level = level(&[hall, shell, plinth, crawlway]);
    let places = level.standing_places(12, &PlayerSettings::default());
    assert_eq!(places.len(), 12);
    assert_eq!(places[..5], level.standing_places(5, &PlayerSettings::default()));
    for (index, place) in places.iter().enumerate() {
        assert_near!(place.y, 0.02, 1e-3);
        assert!(place.x < 7.6 && place.abs().max_element() > 3.4, "{place}");
        assert!(places[..index].iter().all(|other| other.distance(*place) > 5.0));
    }
}

#[test]
fn standing_places_avoid_a_pit_with_no_way_up() {
    let up = |faces: Faces| faces.into_iter().map(|[a, b, c]| [c, b, a]).collect::<Faces>();
    let lowest = |parts: &[Faces], settings| {
        range(level(parts).standing_places(32, &settings).iter().map(|place| place.y)).0
    };
    for arena in [up(sheet(0.0, 15.0)), block([-15.0, -1.0, -15.0], [15.0, 0.0, 15.0])] {
        for pit in [18.0, 28.0] {
            assert_near!(
                lowest(&[arena.clone(), up(sheet(-8.0, pit))], PlayerSettings::default()),
                0.02,
                1e-3
            );
        }
    }
    // From here a jump is a way up.
    let parts = [block([-15.0, -1.0, -15.0], [15.0, 0.0, 15.0]), up(sheet(-0.9, 22.0))];
    assert_near!(lowest(&parts, PlayerSettings::default()), -0.88, 1e-3);
    assert_near!(
        lowest(&[floor()], changed!(PlayerSettings::default(), gravity = 0.0)),
        0.02,
        1e-3
    );
}

#[test]
fn standing_places_stay_inside_a_level_whose_roof_leads_into_it() {
    let corners = |x: f64| [-18.0, 18.0].map(|z| dvec3(x, -8.0 + x / 9.0, z));
    let ([a, b], [d, c]) = (corners(-18.0), corners(18.0));
    let parts = [block([-15.0, -1.0, -15.0], [15.0, 0.0, 15.0]), quad(a, b, c, d)];
    let places = level(&parts).standing_places(32, &PlayerSettings::default());
    assert!(places.len() == 32 && places.iter().all(|place| place.y < -5.0), "{places:?}");
}

#[test]
fn thin_triangles_are_found_however_they_are_turned() {
    let planks = (0..1000).map(|i| f64::from(i) * 0.06 - 30.0).flat_map(|x| {
        quad(
            dvec3(x, 0.0, -30.0),
            dvec3(x + 0.06, 0.0, -30.0),
            dvec3(x + 0.06, 0.0, 30.0),
            dvec3(x, 0.0, 30.0),
        )
    });
    let rim = |i: i32| (f64::from(i) * std::f64::consts::TAU / 2000.0).sin_cos();
    let fan =
        (0..2000).map(|i| [rim(i), rim(i + 1), (0.0, 0.0)].map(|(x, z)| dvec3(x, 0.0, z) * 30.0));
    for ground in [planks.collect::<Faces>(), fan.collect()] {
        for course in courses() {
            let track = course
                .stand(std::slice::from_ref(&ground), [9.0, 0.1, 9.0])
                .hold(4.0, toward(20.0));
            assert_near!(both track.heights(), 0.02, 1e-4);
        }
        let turn = |corner| foretick_shared_sim::glam::DQuat::from_rotation_y(0.8) * corner;
        let (level, mut rng) =
            (level(&[ground.iter().map(|face| face.map(turn)).collect()]), Rng::new(1));
        for _ in 0..500 {
            let [origin, direction] = [15.0, 1.0]
                .map(|size| Vec3::new(rng.between(-size, size), -size, rng.between(-size, size)));
            let ray = Ray {
                origin: origin.with_y(2.0).as_dvec3(),
                direction: direction.normalize(),
                range: 9.0,
                radius: 0.0,
            };
            assert_near!(
                level.cast(&ray, Layers::ALL).unwrap().distance,
                2.0 * direction.length(),
                1e-3
            );
        }
    }
}

#[test]
fn a_mesh_is_met_only_in_its_layers() {
    let (fence, mut geometry) = (Layers(8), Geometry::default());
    geometry.meshes =
        vec![(mesh(&floor()), Layers::LEVEL), (mesh(&wall((-9.0, -2.0), (9.0, -2.0), 3.0)), fence)];
    let level = Level::from_geometry(&geometry).unwrap();
    for (mask, is_met) in [(Layers::ALL, true), (Layers::ALL.without(fence), false)] {
        let ray = Ray { origin: DVec3::Y, direction: Vec3::NEG_Z, range: 9.0, radius: 0.0 };
        let settings = changed!(PlayerSettings::default(), mask);
        let step =
            |state, _| simulate(&state, &toward(0.0), &settings, &Surroundings::new(&level), 0.1).0;
        let end = (0..20).fold(PlayerState::default(), step);
        assert_eq!(
            (level.cast(&ray, mask).is_some(), end.position.z > -2.0, end.grounded),
            (is_met, is_met, true)
        );
    }
}

#[test]
fn standing_places_are_found_on_colliders_but_not_on_cliffs() {
    let slab = Collider::solid(
        cuboid(9.0, 1.0, 9.0),
        Pose { position: DVec3::ZERO, rotation: Quat::from_rotation_y(0.5) },
    );
    let places = Level::with_colliders(&Mesh::default(), &[slab])
        .unwrap()
        .standing_places(4, &PlayerSettings::default());
    assert_near!(both range(places.iter().map(|place| place.y)), 0.52, 1e-3);
    assert_eq!(level(&[slope(60.0)]).standing_places(4, &PlayerSettings::default()), []);
}

#[test]
fn settings_are_refused_by_name() {
    assert_eq!(
        PlayerSettings::default().validate().and(DroneSettings::default().validate()),
        Ok(())
    );
    let errors = [
        changed!(PlayerSettings::default(), crouch_height = 2.0).validate(),
        changed!(BodySettings::default(), mass = f32::NAN).validate(),
        changed!(DroneSettings::default(), thrust = -1.0).validate(),
        changed!(Platform::default(), period = 0.0).validate(),
    ];
    assert_eq!(
        errors.map(|error| error.unwrap_err().field),
        ["crouch_height", "mass", "thrust", "period"]
    );
}

#[test]
fn nonsense_in_any_argument_gives_a_finite_state() {
    let level = level(&[block([-3.0, 0.0, -3.0], [3.0, 3.0, 3.0]), slope(50.0)]);
    for seed in 0..4000 {
        let mut rng = Rng::new(seed);
        let mut number = |usual: f32| {
            let odd = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, 0.0, -1.0, 1e-30, 1e9];
            if rng.chance(0.08) { odd[rng.below(odd.len())] } else { usual * rng.between(0.5, 1.5) }
        };
        let [position, velocity, size, place, force] =
            [1.0, 9.0, 1.0, 1.0, 90.0].map(|usual| Vec3::from_array([usual; 3].map(&mut number)));
        let (position, rotation) =
            (position.as_dvec3(), Quat::from_array([0.5; 4].map(&mut number)));
        let (shape, pose) =
            (Shape::Box { half_extents: size }, Pose { position: place.as_dvec3(), rotation });
        let solids = [Solid {
            id: 1,
            shape,
            previous: Pose::default(),
            pose,
            layers: Layers::ALL,
            mass: number(9.0),
        }];
        let players = [Neighbour {
            id: 2,
            position: pose.position,
            radius: number(0.4),
            height: number(1.8),
            layers: Layers::ALL,
        }];
        let around =
            Surroundings { solids: &solids, players: &players, ..Surroundings::new(&level) };
        let (dt, riding, grounded) = (number(0.02), Some(1), seed % 2 == 0);

        let [radius, skin, step_height, slope_limit, gravity, walk_speed, air_friction] =
            [0.4, 0.02, 0.4, 45.0, 20.0, 5.0, 1.0].map(&mut number);
        let settings = changed!(
            PlayerSettings::default(),
            radius,
            skin,
            step_height,
            slope_limit,
            gravity,
            walk_speed,
            air_friction
        );
        let input = PlayerInput {
            movement: Vec2::new(number(1.0), number(1.0)),
            pitch: number(9.0),
            jump: seed % 3 == 0,
            ..toward(number(90.0))
        };
        let player = PlayerState { position, velocity, grounded, riding, ..PlayerState::default() };
        let (player, _) = simulate(&player, &input, &settings, &around, dt);
        assert!(
            player.position.is_finite() && player.velocity.is_finite() && player.look().is_finite(),
            "seed {seed}"
        );

        let [mass, inertia, friction, bounce, drag, damping] =
            [20.0, 4.0, 0.5, 0.5, 1.0, 0.5].map(&mut number);
        let settings = changed!(
            BodySettings::default(),
            shape,
            mass,
            inertia,
            friction,
            bounce,
            drag,
            damping,
            gravity
        );
        let body = BodyState { position, rotation, velocity, spin: force, grounded, riding };
        let (body, _) = step_body(
            &body,
            &Forces { force, torque: velocity, field: None },
            &settings,
            &around,
            dt,
        );
        assert!(
            body.position.is_finite() && body.velocity.is_finite() && body.rotation.is_finite(),
            "seed {seed}"
        );

        let ray = Ray { origin: position, direction: velocity, range: number(9.0), radius: 0.0 };
        for hit in [level.cast(&Ray { radius, ..ray }, Layers::ALL), shape.cast(pose, &ray)]
            .into_iter()
            .flatten()
        {
            assert!(hit.distance.is_finite(), "seed {seed}");
        }
    }
}
