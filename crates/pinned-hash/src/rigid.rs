//! Rigid bodies of every shape, joints, a vehicle and a character, on every kind of ground, folded into one hash.

use foretick_physics::{Body, Character, Joint, RigidBody, RigidState, Wheel, step};
use foretick_shared_sim::glam::{DVec3, Quat, Vec2, Vec3, dvec3, vec3};
use foretick_shared_sim::movement::*;
use foretick_shared_sim::{Ray, Replicate, Rng};

/// What [`hash`] returns on every target.
pub const PINNED: u64 = 0xa2c8_3772_8236_ff6a;

const MIDDLE: DVec3 = dvec3(3000.0, 20.0, -5000.0);
const BODIES: u32 = 14;

/// It has four driven wheels, of which the front ones steer.
pub fn car() -> RigidBody {
    let wheel = |(x, z): (f32, f32)| {
        changed!(Wheel::at(vec3(x, 0.0, z)), steering = if z < 0.0 { 30.0 } else { 0.0 })
    };
    let wheels = [(-0.8, -1.3), (0.8, -1.3), (-0.8, 1.3), (0.8, 1.3)].map(wheel).into();
    changed!(RigidBody::new(Shape::Box { half_extents: vec3(0.9, 0.25, 1.9) }, 900.0), wheels)
}

fn any_vector(rng: &mut Rng, size: f32) -> Vec3 {
    Vec3::from_array([(); 3].map(|()| rng.between(-size, size)))
}

fn shapes(rng: &mut Rng) -> [Compound; 6] {
    let rock = Compound::hull(&[(); 20].map(|()| any_vector(rng, 0.5))).expect("it has a volume");
    let simple = [
        Shape::Box { half_extents: vec3(0.3, 0.4, 0.5) },
        Shape::Sphere { radius: 0.4 },
        Shape::Capsule { radius: 0.25, height: 1.0 },
        Shape::Cylinder { radius: 0.4, height: 0.7 },
    ];
    let [a, b, c, d] = simple.map(Compound::from);
    let tilted = Pose { position: DVec3::X * 0.5, rotation: Quat::from_rotation_z(0.8) };
    let both = Compound::new([(rock.clone(), Pose::default()), (d.clone(), tilted)])
        .expect("its parts are sound");
    [a, b, c, d, rock, both]
}

/// A rough bowl, with a ramp and one of each shape in it.
fn level(rng: &mut Rng, shapes: &[Compound]) -> Level {
    let mut geometry = Geometry::default();
    let heights = (0..169)
        .map(|at| if at % 13 % 12 == 0 || at / 13 % 12 == 0 { 9.0 } else { rng.between(-0.2, 0.2) })
        .collect();
    geometry.heightfields.push(Heightfield::new(
        MIDDLE - dvec3(9.0, 0.0, 9.0),
        Vec2::splat(1.5),
        13,
        heights,
    ));
    let ramp = [vec3(2.0, 0.0, 2.0), vec3(7.0, 2.0, 2.0), vec3(7.0, 2.0, 7.0)]
        .map(|corner| corner + MIDDLE.as_vec3());
    geometry
        .meshes
        .push((Mesh { vertices: ramp.into(), triangles: vec![[0, 1, 2]] }, Layers::LEVEL));
    let place = |shape: &Compound| {
        (
            shape.clone(),
            Pose::at(MIDDLE + any_vector(rng, 5.0).with_y(0.2).as_dvec3()),
            Layers::LEVEL,
        )
    };
    geometry.compounds.extend(shapes.iter().map(place));
    Level::from_geometry(&geometry).expect("the scenario's level is sound")
}

/// Runs the scenario, at three tick rates in turn.
pub fn hash() -> u64 {
    let (mut rng, mut hash) = (Rng::new(2), 0xcbf2_9ce4_8422_2325_u64);
    let mut add = |bits: i32| {
        hash = (hash.rotate_left(23) ^ u64::from(bits as u32)).wrapping_mul(0x100_0000_01b3)
    };
    let shapes = shapes(&mut rng);
    let level = level(&mut rng, &shapes);
    let kind = |shape: &Compound| {
        changed!(
            RigidBody::new(shape.clone(), rng.between(5.0, 50.0)),
            bounce = 0.3,
            damping = 0.1,
            rolling_resistance = 0.1
        )
    };
    let kinds: Vec<_> = shapes.iter().map(kind).chain([car()]).collect();
    let joints = [
        Joint::to_world(0, Vec3::X, MIDDLE + DVec3::Y * 3.0)
            .hinge(Vec3::Z)
            .limits(-60.0, 100.0)
            .motor(0.0, 9.0),
        Joint::between(1, Vec3::Y, 0, Vec3::NEG_X),
        Joint::between(8, Vec3::Y * 0.6, 7, Vec3::NEG_Y * 0.6).welded(),
    ];
    let (platform, settings) = (
        changed!(
            Platform::default(),
            waypoints = vec![MIDDLE - 4.0, MIDDLE + DVec3::X * -4.0],
            turns = 1
        ),
        PlayerSettings::default(),
    );

    for rate in [60u32, 30, 120] {
        let (dt, mut walker) = (1.0 / rate as f32, PlayerState::at(MIDDLE + DVec3::Y));
        let mut start = |_| {
            changed!(
                RigidState::at(MIDDLE + (any_vector(&mut rng, 3.0) + Vec3::Y * 4.5).as_dvec3()),
                spin = any_vector(&mut rng, 300.0)
            )
            .snapped()
        };
        let mut states: Vec<_> = (0..BODIES).map(&mut start).collect();
        for tick in 0..6 * rate {
            let mut bodies: Vec<_> = (0..)
                .zip(&states)
                .map(|(id, &state)| Body::new(id, &kinds[id as usize % kinds.len()], state))
                .collect();
            (bodies[6].drive.throttle, bodies[6].drive.steer, bodies[13].drive.brake) =
                (if tick < 3 * rate { 0.4 } else { 0.0 }, 0.7, 1.0);
            if tick % rate == 0 {
                bodies[rng.below(6)].add_impulse_at(any_vector(&mut rng, 400.0), MIDDLE);
            }
            let input = PlayerInput {
                movement: Vec2::Y,
                yaw: (tick * 100 / rate) as f32,
                ..PlayerInput::default()
            };
            let mut characters = [Character::new(100, &settings, walker, input)];
            let solids = [platform.solid(
                200,
                &platform.state_at(tick, dt),
                &platform.state_at(tick + 1, dt),
            )];
            let around = Surroundings { solids: &solids, ..Surroundings::new(&level) };
            let collisions = step(&mut bodies, &mut characters, &joints, &around, dt)
                .expect("the scenario is within the limits");

            (states, walker) =
                (bodies.iter().map(|body| body.state).collect(), characters[0].state);
            states.iter().for_each(|state| state.pack(&mut add));
            walker.pack(&mut add);
            let ray = Ray {
                origin: walker.position + DVec3::Y,
                direction: any_vector(&mut rng, 1.0).normalize(),
                range: 30.0,
                radius: 0.1,
            };
            let seen = level.cast(&ray, Layers::ALL).map(|hit| hit.distance);
            collisions
                .iter()
                .map(|hit| hit.impulse)
                .chain(seen)
                .for_each(|value| add(value.to_bits() as i32));
        }
    }
    hash
}
