//! 100,000 ticks that use all of the movement code, folded into one hash.

use std::time::Duration;

use foretick_shared_sim::glam::{DVec3, Quat, Vec2, Vec3, dvec3};
use foretick_shared_sim::movement::*;
use foretick_shared_sim::{Ray, Rng};

/// What [`hash`] returns on every target.
pub const PINNED: u64 = 0xef7c_1ac6_5a4b_7158;

const TICKS: u32 = 100_000;

/// The yard is far from the origin, where precision matters.
const MIDDLE: DVec3 = dvec3(3000.0, 20.0, -5000.0);

const PLAYERS: u32 = 2;
const FIRST_BODY: u32 = 10;
const FIRST_PLATFORM: u32 = 20;

/// FNV-1a over whole words.
struct Hash(u64);

impl Hash {
    fn add(&mut self, values: impl IntoIterator<Item = impl Into<f64>>) {
        for value in values {
            // Adding zero clears the sign of a negative zero, which `==` ignores too.
            self.0 = (self.0.rotate_left(23) ^ (value.into() + 0.0).to_bits())
                .wrapping_mul(0x100_0000_01b3);
        }
    }

    fn add_report(&mut self, report: &MoveReport) {
        self.add([report.jumped, report.crushed].map(u8::from));
        self.add(report.landed);
        for contact in report.contacts().iter().chain(&report.ground) {
            self.add(contact.point.to_array());
            self.add(contact.normal.to_array());
        }
    }
}

fn any_vector(rng: &mut Rng, size: f32) -> Vec3 {
    Vec3::from_array([(); 3].map(|()| rng.between(-size, size)))
}

fn cuboid(x: f32, y: f32, z: f32) -> Shape {
    Shape::Box { half_extents: Vec3::new(x, y, z) / 2.0 }
}

/// Rough ground in a steep rim, with stairs, a low roof, turned colliders and a trigger.
fn level(rng: &mut Rng) -> Level {
    const SIDE: u32 = 13;
    let mut mesh = Mesh::default();
    for (x, z) in (0..SIDE * SIDE).map(|index| (index % SIDE, index / SIDE)) {
        let height =
            if x % (SIDE - 1) == 0 || z % (SIDE - 1) == 0 { 7.0 } else { rng.between(-0.5, 0.5) };
        mesh.vertices.push(
            MIDDLE.as_vec3() + Vec3::new(2.0 * x as f32 - 12.0, height, 2.0 * z as f32 - 12.0),
        );
        if x > 0 && z > 0 {
            let corner = z * SIDE + x;
            mesh.triangles.push([corner, corner - SIDE, corner - 1]);
            mesh.triangles.push([corner - 1, corner - SIDE, corner - SIDE - 1]);
        }
    }
    let pose = |x, y, z, turn| Pose {
        position: MIDDLE + dvec3(x, y, z),
        rotation: Quat::from_scaled_axis(turn),
    };
    let mut colliders = vec![
        Collider::solid(cuboid(4.0, 0.3, 4.0), pose(-6.0, 1.7, 6.0, Vec3::Z * 0.1)),
        Collider::solid(cuboid(3.0, 2.0, 3.0), pose(6.0, 0.0, 5.0, Vec3::new(0.3, 0.9, -0.4))),
        Collider::solid(
            Shape::Capsule { radius: 0.4, height: 6.0 },
            pose(0.0, 0.3, 8.0, Vec3::new(0.2, 0.0, 1.4)),
        ),
        changed!(
            Collider::solid(Shape::Sphere { radius: 1.2 }, pose(-7.0, 0.0, -1.0, Vec3::ZERO)),
            layers = Layers(8)
        ),
        Collider::trigger(cuboid(6.0, 3.0, 2.0), pose(0.0, 1.0, 0.0, Vec3::Y * 0.7)),
    ];
    for stair in (0..4).map(f64::from) {
        colliders.push(Collider::solid(
            cuboid(3.0, 1.0, 3.0),
            pose(-6.0, 0.3 * stair - 0.2, -5.0 - 0.6 * stair, Vec3::Y * 0.2),
        ));
    }
    Level::with_colliders(&mesh, &colliders).expect("the scenario's level is sound")
}

/// A turning ferry, and a press that comes down to the ground.
fn platforms() -> [Platform; 2] {
    let through = |points: &[DVec3]| points.iter().map(|point| MIDDLE + point).collect();
    let loop_of_three =
        through(&[dvec3(0.0, 0.2, 0.0), dvec3(5.0, 0.3, -4.0), dvec3(1.0, 2.0, -6.0)]);
    let up_and_down = through(&[dvec3(-2.0, 0.5, 4.0), dvec3(-2.0, 4.0, 4.0)]);
    [
        changed!(
            Platform::default(),
            waypoints = loop_of_three,
            period = 11.0,
            turns = 2,
            axis = Vec3::new(0.05, 1.0, 0.0)
        ),
        changed!(
            Platform::default(),
            waypoints = up_and_down,
            period = 5.0,
            eased = false,
            shape = cuboid(3.0, 0.5, 3.0)
        ),
    ]
}

/// A crate, a bouncing log on a spring, and the drone, one to each integrator.
fn body_settings() -> [BodySettings; 3] {
    let (shape, integrator) = (Shape::Capsule { radius: 0.25, height: 1.2 }, Integrator::Rk4);
    [
        BodySettings::default(),
        changed!(
            BodySettings::default(),
            shape,
            integrator,
            mass = 5.0,
            bounce = 0.6,
            damping = 0.2
        ),
        changed!(
            DroneSettings::default().body,
            integrator = Integrator::Verlet,
            mask = Layers::ALL.without(Layers(8))
        ),
    ]
}

struct Yard {
    level: Level,
    rng: Rng,
    hash: Hash,
    platforms: [(Platform, PlatformState); 2],
    bodies: [(BodySettings, BodyState); 3],
    drone_input: DroneInput,
    players: [(PlayerInput, PlayerState); PLAYERS as usize],
    solids: Vec<Solid>,
    pushes: Vec<Push>,
}

impl Yard {
    /// Puts everyone back, sometimes inside something.
    fn scatter(&mut self, places: &[DVec3]) {
        let mut place =
            || places[self.rng.below(places.len())] + any_vector(&mut self.rng, 0.6).as_dvec3();
        self.players.iter_mut().for_each(|(_, state)| *state = PlayerState::at(place()));
        self.bodies.iter_mut().for_each(|(_, state)| *state = BodyState::at(place() + DVec3::Y));
    }

    /// New inputs. Players head for the crate or for each other as often as anywhere else.
    fn decide(&mut self) {
        let rng = &mut self.rng;
        let goals =
            [self.bodies[0].1.position, self.players[0].1.position, self.platforms[0].1.position];
        for (input, state) in &mut self.players {
            let way = goals
                .get(rng.below(5))
                .map_or(any_vector(rng, 1.0), |goal| (goal - state.position).as_vec3());
            input.yaw = libm::atan2f(-way.x, -way.z).to_degrees();
            input.pitch = rng.between(-60.0, 60.0);
            input.movement = Vec2::new(rng.between(-0.3, 0.3), rng.between(0.0, 1.5));
            (input.run, input.crouch) = (rng.chance(0.5), rng.chance(0.2));
        }
        self.drone_input = DroneInput {
            thrust: any_vector(rng, 0.5),
            turn: any_vector(rng, 1.0),
            hover: rng.chance(0.3),
        };
        if rng.chance(0.05) {
            let centre = MIDDLE + any_vector(rng, 5.0).with_y(-1.0).as_dvec3();
            self.bodies
                .iter_mut()
                .for_each(|(settings, state)| state.blast(settings, centre, 12.0, 60.0));
            self.bodies[0].1.spin = any_vector(rng, 400.0);
            self.players[1].1.velocity += any_vector(rng, 20.0);
        }
    }

    fn step_solids(&mut self, players: &[Neighbour], dt: f32) {
        self.solids.clear();
        self.solids.extend(
            (FIRST_BODY..)
                .zip(&self.bodies)
                .map(|(id, (body, state))| body.solid(id, state, state)),
        );
        for (id, (platform, state)) in (FIRST_PLATFORM..).zip(&mut self.platforms) {
            let before = std::mem::replace(state, platform.step(state, dt));
            self.solids.push(platform.solid(id, &before, state));
        }
        let spring = |position: DVec3, _| (MIDDLE - position).as_vec3() * 8.0;
        for (index, (body, state)) in self.bodies.iter_mut().enumerate() {
            let own_id = FIRST_BODY + index as u32;
            let around = Surroundings { level: &self.level, solids: &self.solids, players, own_id };
            let (after, report) = match index {
                0 => step_body(state, &Forces::default(), body, &around, dt),
                1 => step_body(
                    state,
                    &Forces { torque: Vec3::X, field: Some(&spring), ..Forces::default() },
                    body,
                    &around,
                    dt,
                ),
                _ => step_drone(
                    state,
                    &self.drone_input,
                    &changed!(DroneSettings::default(), body = *body),
                    &around,
                    dt,
                ),
            };
            self.solids[index] = body.solid(own_id, state, &after);
            *state = after;
            self.pushes.extend(report.pushes());
            self.hash.add(after.position.to_array());
            self.hash.add(after.rotation.to_array());
            self.hash.add(after.velocity.to_array());
            self.hash.add_report(&report);
        }
    }

    fn step(&mut self, dt: f32) {
        let settings = changed!(PlayerSettings::default(), air_friction = 0.1);
        let players: Vec<_> = (0..)
            .zip(&self.players)
            .map(|(id, (_, state))| state.neighbour(id, &settings))
            .collect();
        self.step_solids(&players, dt);
        for (own_id, (input, state)) in (0..).zip(&mut self.players) {
            input.jump = self.rng.chance(0.01);
            let around = Surroundings {
                level: &self.level,
                solids: &self.solids,
                players: &players,
                own_id,
            };
            let (after, report) = simulate(state, input, &settings, &around, dt);
            *state = after;
            self.pushes.extend(report.pushes());
            self.hash.add(after.position.to_array());
            self.hash.add(after.velocity.to_array());
            self.hash.add_report(&report);
            let (shape, pose) = after.capsule(&settings);
            self.level.triggers(&shape, pose, Layers::ALL, |index| self.hash.add([index as u32]));
        }
        for push in self.pushes.drain(..) {
            let (settings, state) = &mut self.bodies[(push.solid - FIRST_BODY) as usize];
            state.push(settings, &push);
        }
    }

    fn shoot(&mut self) {
        let shooter = self.players[0].1;
        let ray = Ray {
            origin: shooter.position + DVec3::Y,
            direction: shooter.look(),
            range: 50.0,
            radius: 0.0,
        };
        let on_level = [
            self.level.cast(&ray, Layers::ALL),
            self.level.cast(&Ray { radius: 0.2, ..ray }, Layers::LEVEL),
        ];
        let on_solids = self
            .solids
            .iter()
            .map(|solid| solid.shape.cast(solid.pose, &Ray { radius: 0.1, ..ray }));
        for hit in on_solids.chain(on_level).flatten() {
            self.hash.add(hit.normal.extend(hit.distance).to_array());
        }
    }
}

/// Runs the scenario, at three tick rates in turn.
pub fn hash() -> u64 {
    let mut rng = Rng::new(1);
    let mut yard = Yard {
        level: level(&mut rng),
        rng,
        hash: Hash(0xcbf2_9ce4_8422_2325),
        platforms: platforms().map(|platform| (platform, PlatformState::default())),
        bodies: body_settings().map(|settings| (settings, BodyState::default())),
        drone_input: DroneInput::default(),
        players: Default::default(),
        solids: Vec::new(),
        pushes: Vec::new(),
    };
    let places = yard.level.standing_places(16, &PlayerSettings::default());
    let (mut stack, mut facing) =
        (SpringStack::new(SpringSettings::default(), 3), Facing::default());
    for tick in 0..TICKS {
        let dt = 1.0 / [60.0, 30.0, 128.0][(tick / 10_000 % 3) as usize];
        if tick % 1000 == 0 {
            yard.platforms
                .iter_mut()
                .for_each(|(platform, state)| *state = platform.state_at(tick, dt));
            yard.scatter(&places);
        }
        if tick % 40 == 0 {
            yard.decide();
            yard.shoot();
        }
        yard.step(dt);

        stack.update(yard.players[0].1.velocity, Duration::from_secs_f32(dt));
        facing.update(yard.players[0].1.velocity, Duration::from_secs_f32(dt));
        yard.hash.add(stack.offsets().flat_map(|offset| offset.to_array()).chain([facing.yaw()]));
    }
    yard.hash.0
}
