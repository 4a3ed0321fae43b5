//! Bodies against a level: its seams, its edges and its thin walls.

use foretick_physics::*;

use crate::yard::*;

fn floors() -> [Level; 4] {
    let tile = |i: i32| {
        Collider::solid(
            cuboid(1.0, 1.0, 1.0),
            Pose::at(dvec3(f64::from(i % 60 - 10), -0.5, f64::from(i / 60 - 10))),
        )
    };
    let mut terrain = Geometry::default();
    terrain.heightfields.push(Heightfield::new(
        dvec3(-20.0, 0.0, -20.0),
        Vec2::splat(0.4),
        201,
        vec![0.0; 201 * 201],
    ));
    let tiles = Level::with_colliders(&Mesh::default(), &(0..2400).map(tile).collect::<Vec<_>>());
    [
        Level::new(&grid(128, 100.0, |_, _| 0.0)),
        Level::new(&grid(1, 4000.0, |_, _| 0.0)),
        tiles,
        Level::from_geometry(&terrain),
    ]
    .map(Result::unwrap)
}

#[test]
fn nothing_hops_or_catches_on_a_seam() {
    for (which, level) in floors().into_iter().enumerate() {
        for (index, (shape, rate)) in
            shapes().into_iter().take(5).zip(RATES.into_iter().cycle().skip(which)).enumerate()
        {
            for speed in [1.0, 20.0] {
                let mut yard = Yard { level: level.clone(), ..Yard::new(&Mesh::default(), rate) };
                let kind = changed!(
                    RigidBody::new(shape.clone(), 20.0),
                    friction = 0.0,
                    rolling_resistance = 0.0
                );
                yard.add(kind, [0.1, 0.5, 0.2]).rotation =
                    Quat::from_rotation_x(if index == 2 { 1.57 } else { 0.0 });
                yard.run_until_asleep(3.0);
                let (height, velocity) = (yard.state(0).position.y, vec3(0.9, 0.0, 0.43) * speed);
                yard.bodies[0].1.velocity = velocity;
                for state in yard.run(2.0) {
                    assert!(
                        (state.position.y - height).abs() < 0.002
                            && state.velocity.distance(velocity) < 0.05,
                        "floor {which}, shape {index}: {state:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_fast_ball_and_a_sliding_box_follow_rolling_ground() {
    let height = |x: f32, z: f32| 0.3 * (x / 6.0).sin() * (z / 7.0).cos();
    for rate in RATES {
        for kind in [ball(0.5), RigidBody::new(cuboid(1.0, 1.0, 1.0), 20.0)] {
            let mut yard = Yard::new(&grid(200, 120.0, height), rate);
            yard.add(changed!(kind, friction = 0.0), [0.0, 0.53, 0.0]).velocity =
                vec3(12.0, 0.5, 3.0);
            for state in yard.run(4.0) {
                let above = state.position.y as f32
                    - height(state.position.x as f32, state.position.z as f32);
                assert!(
                    (0.48..0.54).contains(&above) && state.velocity.length() > 11.4,
                    "{above}: {state:?}"
                );
            }
        }
    }
}

#[test]
fn nothing_passes_through_a_thin_wall_at_100_metres_a_second() {
    let mut room = Mesh::default();
    for turn in [
        Quat::IDENTITY,
        Quat::from_rotation_x(90f32.to_radians()),
        Quat::from_rotation_z(90f32.to_radians()),
    ] {
        for side in [-4.0, 4.0] {
            let (wall, first) = (grid(4, 8.0, |_, _| side), room.vertices.len() as u32);
            room.vertices.extend(wall.vertices.iter().map(|&vertex| turn * vertex));
            room.triangles
                .extend(wall.triangles.iter().map(|corners| corners.map(|corner| corner + first)));
        }
    }
    for (seed, rate) in (0..72).zip(RATES.into_iter().cycle()) {
        let (mut yard, mut rng) = (Yard::new(&room, rate), Rng::new(seed));
        let shape = if seed % 4 == 0 {
            Shape::Sphere { radius: 0.03 }.into()
        } else {
            shapes()[seed as usize / 3 % 6].clone()
        };
        for (at, mass) in [(-1.0, 1.0), (1.0, 300.0)] {
            let state = yard
                .add(changed!(RigidBody::new(shape.clone(), mass), bounce = 0.9), [at, 0.0, 0.0]);
            (state.velocity, state.rotation) =
                (any_turn(&mut rng) * Vec3::X * 100.0, any_turn(&mut rng));
        }
        for _ in 0..2 * rate {
            yard.tick();
            assert!(
                yard.states().iter().all(|state| state.position.abs().max_element() < 4.0),
                "seed {seed}: {:?}",
                yard.states()
            );
        }
    }
}

#[test]
fn a_fast_body_that_passes_close_by_an_edge_is_not_turned_by_it() {
    for shape in shapes().into_iter().take(5) {
        for x in [0.0, 0.3, 0.7] {
            let mut yard = Yard::new(&grid(2, 8.0, |_, _| 0.0), 30);
            yard.add(
                changed!(RigidBody::new(shape.clone(), 5.0), gravity = 0.0),
                [4.4, 9.0 + x, 1.0],
            )
            .velocity = Vec3::NEG_Y * 40.0;
            assert_eq!(yard.run(0.5).pop().unwrap().velocity, Vec3::NEG_Y * 40.0);
        }
    }
}

#[test]
fn every_shape_rests_on_every_kind_of_collider_far_from_the_origin_and_at_a_huge_triangles_edge() {
    let far = dvec3(40_000.0, 300.0, -70_000.0);
    let slab: Vec<_> = (0..8)
        .map(|bits| Vec3::from_array([1, 2, 4].map(|bit| if bits & bit == 0 { -3.0 } else { 3.0 })))
        .collect();
    for ground in
        [Compound::hull(&slab).unwrap(), Shape::Cylinder { radius: 9.0, height: 6.0 }.into()]
    {
        for shape in shapes() {
            let mut geometry = Geometry::default();
            geometry.compounds.push((
                ground.clone(),
                Pose::at(far - DVec3::Y * 3.0),
                Layers::LEVEL,
            ));
            let mut yard = Yard {
                level: Level::from_geometry(&geometry).unwrap(),
                ..Yard::new(&Mesh::default(), 60)
            };
            yard.add(
                changed!(RigidBody::new(shape.clone(), 9.0), rolling_resistance = 0.1),
                (far + DVec3::Y * 0.6).into(),
            );
            yard.run_until_asleep(9.0);
            assert!((0.05..0.46).contains(&(yard.state(0).position.y - far.y)), "{shape:?}");
        }
    }
    for shape in [0, 3, 4] {
        let mut yard = Yard::new(&grid(1, 2000.0, |_, _| 0.0), 60);
        yard.add(RigidBody::new(shapes()[shape].clone(), 9.0), [999.85, 0.32, 77.0]);
        yard.run_until_asleep(3.0);
        assert!(tilt(&yard.state(0)) < 1.0, "{shape}");
    }
}

#[test]
fn a_thin_plank_stays_on_top_of_hills() {
    let hills =
        grid(40, 40.0, |x, z| 0.4 * Vec2::from_angle(0.7 * x).y * Vec2::from_angle(0.6 * z).y);
    for rate in [30, 60] {
        let (mut yard, mut rng) = (Yard::new(&hills, rate), Rng::new(1));
        let lost = (0..600).filter(|drop| {
            yard.bodies.clear();
            let [x, z] = [(); 2].map(|()| f64::from(rng.between(-9.0, 9.0)));
            let plank = yard.add(RigidBody::new(cuboid(2.0, 0.04, 0.2), 5.0), [x, 3.0, z]);
            (plank.rotation, plank.velocity.y) = (any_turn(&mut rng), -15.0 * (drop % 2) as f32);
            yard.run(2.0);
            yard.state(0).position.y < -0.5
        });
        assert_eq!(lost.collect::<Vec<_>>(), [0; 0]);
    }
}
