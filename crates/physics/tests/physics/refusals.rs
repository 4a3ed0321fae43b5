//! Bad input gets an error that names it, and never a panic.

use foretick_physics::*;

use crate::yard::*;

#[test]
fn what_is_out_of_range_is_named_and_nothing_moves() {
    type Spoil = fn(&mut Yard);
    let cases: [(Spoil, &str); 13] = [
        (|yard| yard.bodies[1].0.mass = 0.0, "1: mass is 0"),
        (|yard| yard.bodies[1].0.mass = 1e30, "1: mass is"),
        (|yard| yard.bodies[1].0.friction = f32::NAN, "friction is NaN"),
        (|yard| yard.bodies[1].0.shape = Shape::Sphere { radius: -1.0 }.into(), "radius is -1"),
        (|yard| yard.bodies[1].0.wheels = vec![Wheel::default(); 17], "number of wheels"),
        (|yard| yard.bodies[1].1.position.x = f64::NAN, "1: its distance from the origin is NaN"),
        (|yard| yard.bodies[1].1.spin.x = f32::INFINITY, "1: its spin is inf"),
        (
            |yard| {
                yard.walker = Some((
                    changed!(PlayerState::default(), position = DVec3::NAN),
                    PlayerInput::default(),
                ))
            },
            "9000: its distance",
        ),
        (
            |yard| yard.joints.push(Joint::to_world(0, Vec3::ZERO, DVec3::ZERO).motor(1.0, 1.0)),
            "without `hinge`",
        ),
        (
            |yard| yard.joints.push(Joint::between(0, Vec3::ZERO, 0, Vec3::X)),
            "the number of its bodies is 1",
        ),
        (
            |yard| yard.joints.push(Joint::to_world(0, Vec3::ZERO, DVec3::ZERO).hinge(Vec3::ZERO)),
            "joint 0: the length of its axis",
        ),
        (|yard| yard.bodies.resize(MAX_AWAKE + 1, yard.bodies[0].clone()), "4097 bodies are awake"),
        (|yard| yard.bodies.resize(MAX_BODIES + 1, yard.bodies[0].clone()), "not 65537"),
    ];
    for (spoil, cause) in cases {
        let mut yard = Yard::new(&Mesh::default(), 60);
        yard.stack(&mut Rng::new(1));
        spoil(&mut yard);
        let error = yard.try_tick().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let (kind, level) = (ball(1.0), Level::new(&Mesh::default()).unwrap());
    let on_one_spot = |ids: Vec<u32>| {
        let mut bodies: Vec<_> =
            ids.into_iter().map(|id| Body::new(id, &kind, RigidState::default())).collect();
        let error = step(&mut bodies, &mut [], &[], &Surroundings::new(&level), 0.01).unwrap_err();
        assert!(bodies.iter().all(|body| body.state == RigidState::default()));
        error
    };
    assert_eq!(on_one_spot(vec![7, 3, 7]), PhysicsError::SameId(7));
    assert_eq!(on_one_spot((0..800).collect()), PhysicsError::TooManyContacts);
}

#[test]
fn any_numbers_from_a_server_give_an_error_or_a_finite_state() {
    let (mut stepped, mesh) = (0, grid(4, 8.0, |x, z| x * z / 9.0));
    for seed in 0..1500 {
        let (mut rng, mut yard) = (Rng::new(seed), Yard::new(&mesh, 60));
        let mut number = |usual: f32| {
            let odd = [
                f32::NAN,
                f32::INFINITY,
                f32::MAX,
                0.0,
                -1.0,
                1e-30,
                0.001,
                0.006,
                300.0,
                1e5,
                1e9,
            ];
            if rng.chance(0.03) { odd[rng.below(odd.len())] } else { usual * rng.between(0.5, 1.0) }
        };
        for index in 0..4 {
            let [size, position, velocity, spin, point] = [0.6, 1.0, 5.0, 500.0, 1.0]
                .map(|usual| Vec3::from_array([usual; 3].map(&mut number)));
            let simple = [
                Shape::Box { half_extents: size },
                Shape::Cylinder { radius: size.x, height: size.y },
                Shape::Capsule { radius: size.x / 2.0, height: size.y * 2.0 },
            ];
            let shape = simple
                .into_iter()
                .map(Compound::from)
                .chain(shapes())
                .nth((seed as usize + 2 * index) % 9)
                .unwrap();
            let [mass, friction, bounce, gravity] = [20.0, 1.0, 1.0, 20.0].map(&mut number);
            let wheels = vec![changed!(Wheel::at(point), radius = number(1.0)); index % 2];
            let rotation = Quat::from_array([0.5; 4].map(&mut number));
            let state = yard.add(
                changed!(RigidBody::new(shape, mass), friction, bounce, gravity, wheels),
                position.as_dvec3().into(),
            );
            *state = changed!(*state, velocity, spin, rotation);
            yard.joints.extend((index == 3).then(|| {
                Joint::between(seed as u32 % 5, point, 1, size)
                    .hinge(velocity)
                    .motor(number(90.0), number(9.0))
            }));
        }
        yard.walker =
            Some((PlayerState::at(DVec3::Y * f64::from(number(2.0))), PlayerInput::default()));
        if (0..4).all(|_| yard.try_tick().is_ok()) {
            assert!(
                yard.states()
                    .iter()
                    .all(|state| state.position.is_finite() && state.velocity.is_finite()),
                "seed {seed}"
            );
            stepped += 1;
        }
    }
    assert!((300..1200).contains(&stepped), "{stepped}");
}
