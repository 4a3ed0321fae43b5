//! A level with bodies in it, stepped as a game would.

use foretick_physics::*;
pub use foretick_shared_sim::Rng;
pub use foretick_shared_sim::glam::{DVec3, Quat, Vec2, Vec3, dvec3, vec3};
pub use foretick_shared_sim::movement::*;

pub const RATES: [u32; 3] = [30, 60, 120];
pub const GRAVITY: f32 = 20.0;

#[track_caller]
pub fn assert_near(value: impl Into<f64>, expected: impl Into<f64>, tolerance: f64) {
    let (value, expected) = (value.into(), expected.into());
    assert!(
        (value - expected).abs() <= tolerance,
        "{value} is not within {tolerance} of {expected}"
    );
}

pub fn cuboid(x: f32, y: f32, z: f32) -> Shape {
    Shape::Box { half_extents: vec3(x, y, z) / 2.0 }
}

pub fn ball(radius: f32) -> RigidBody {
    RigidBody::new(Shape::Sphere { radius }, 10.0)
}

/// A square of `cells` by `cells` cells about the origin, with these heights.
pub fn grid(cells: u32, size: f32, height: impl Fn(f32, f32) -> f32) -> Mesh {
    let (side, mut mesh) = (cells + 1, Mesh::default());
    for (x, z) in (0..side * side).map(|index| (index % side, index / side)) {
        let [along, across] = [x, z].map(|at| (at as f32 / cells as f32 - 0.5) * size);
        mesh.vertices.push(vec3(along, height(along, across), across));
        if x > 0 && z > 0 {
            let corner = z * side + x;
            mesh.triangles.extend([
                [corner, corner - side, corner - 1],
                [corner - 1, corner - side, corner - side - 1],
            ]);
        }
    }
    mesh
}

/// 8,192 triangles.
pub fn floor() -> Mesh {
    grid(64, 64.0, |_, _| 0.0)
}

/// One of each shape, all under a metre across.
pub fn shapes() -> [Compound; 6] {
    let ring = |i: u8| {
        Vec2::from_angle(f32::from(i / 2) * std::f32::consts::TAU / 7.0)
            * (0.25 + 0.1 * f32::from(i % 2))
    };
    let barrel: Vec<_> =
        (0..14).map(|i| vec3(ring(i).x, 0.3 - 0.6 * f32::from(i % 2), ring(i).y)).collect();
    let hammer = [
        (cuboid(0.15, 0.7, 0.15), Pose::default()),
        (cuboid(0.5, 0.2, 0.2), Pose::at(DVec3::Y * 0.3)),
    ];
    [
        cuboid(0.6, 0.5, 0.7).into(),
        Shape::Sphere { radius: 0.3 }.into(),
        Shape::Capsule { radius: 0.2, height: 0.9 }.into(),
        Shape::Cylinder { radius: 0.3, height: 0.6 }.into(),
        Compound::hull(&barrel).unwrap(),
        Compound::new(hammer).unwrap(),
    ]
}

pub fn any_turn(rng: &mut Rng) -> Quat {
    Quat::from_array([(); 4].map(|()| rng.between(-1.0, 1.0))).normalize()
}

#[derive(Clone)]
pub struct Yard {
    pub level: Level,
    pub rate: u32,
    /// A body's id is its place here.
    pub bodies: Vec<(RigidBody, RigidState)>,
    pub joints: Vec<Joint>,
    pub solids: Vec<Solid>,
    pub walker: Option<(PlayerState, PlayerInput)>,
    pub drive: Drive,
}

impl Yard {
    pub fn new(mesh: &Mesh, rate: u32) -> Self {
        println!("at {rate} Hz");
        let (bodies, joints, solids, walker, drive) = Default::default();
        Self { level: Level::new(mesh).unwrap(), rate, bodies, joints, solids, walker, drive }
    }

    pub fn add(&mut self, kind: RigidBody, position: [f64; 3]) -> &mut RigidState {
        self.bodies.push((kind, RigidState::at(position.into())));
        &mut self.bodies.last_mut().unwrap().1
    }

    /// Ten crates, each a little off the one below and turned.
    pub fn stack(&mut self, rng: &mut Rng) {
        for level in 0..10 {
            let [x, z] = [(); 2].map(|()| f64::from(rng.between(-0.05, 0.05)));
            self.add(RigidBody::default(), [x, 0.5 + f64::from(level), z]).rotation =
                Quat::from_rotation_y(rng.between(-0.3, 0.3));
        }
    }

    /// 100 bodies of every shape, that fall on a patch of this width.
    pub fn scatter(&mut self, rng: &mut Rng, centre: DVec3, width: f64) {
        for (index, shape) in (0..100).zip(shapes().into_iter().cycle()) {
            let cell = dvec3(
                f64::from(index % 5 - 2) * width / 5.0,
                1.0 + 1.1 * f64::from(index / 25),
                f64::from(index / 5 % 5 - 2) * width / 5.0,
            );
            let (kind, jitter) = (
                RigidBody::new(shape, rng.between(5.0, 40.0)),
                dvec3(rng.between(-0.1, 0.1).into(), 0.0, 0.0),
            );
            self.add(kind, (centre + cell + jitter).into()).rotation = any_turn(rng);
        }
    }

    pub fn state(&self, body: usize) -> RigidState {
        self.bodies[body].1
    }

    pub fn states(&self) -> Vec<RigidState> {
        self.bodies.iter().map(|body| body.1).collect()
    }

    pub fn is_asleep(&self) -> bool {
        self.bodies.iter().all(|body| body.1.is_asleep())
    }

    pub fn try_tick(&mut self) -> Result<Vec<Collision>, PhysicsError> {
        let drive = self.drive;
        let mut bodies: Vec<_> = (0..)
            .zip(&self.bodies)
            .map(|(id, (kind, state))| changed!(Body::new(id, kind, *state), drive))
            .collect();
        let settings = PlayerSettings::default();
        let mut walkers: Vec<_> = self
            .walker
            .iter()
            .map(|&(state, input)| Character::new(9000, &settings, state, input))
            .collect();
        let around = Surroundings { solids: &self.solids, ..Surroundings::new(&self.level) };
        let collisions =
            step(&mut bodies, &mut walkers, &self.joints, &around, 1.0 / self.rate as f32)?;
        let states: Vec<_> = bodies.iter().map(|body| body.state).collect();
        self.bodies.iter_mut().zip(states).for_each(|(body, state)| body.1 = state);
        self.walker = walkers.pop().map(|walker| (walker.state, walker.input));
        Ok(collisions)
    }

    pub fn tick(&mut self) -> Vec<Collision> {
        self.try_tick().unwrap()
    }

    /// Returns the first body's state after each tick.
    pub fn run(&mut self, seconds: f32) -> Vec<RigidState> {
        (0..(seconds * self.rate as f32).round() as u32)
            .map(|_| (self.tick(), self.state(0)).1)
            .collect()
    }

    /// Returns how long it took for all to sleep.
    #[track_caller]
    pub fn run_until_asleep(&mut self, most: f32) -> f32 {
        let ticks =
            (0..(most * self.rate as f32) as u32).position(|_| (self.tick(), self.is_asleep()).1);
        let awake = || {
            self.states()
                .into_iter()
                .enumerate()
                .filter(|(_, state)| state.velocity.length() > 0.02 || state.spin.length() > 4.0)
        };
        ticks.unwrap_or_else(|| panic!("still moving: {:.2?}", awake().take(4).collect::<Vec<_>>()))
            as f32
            / self.rate as f32
    }
}

/// How far it leans, in degrees.
pub fn tilt(state: &RigidState) -> f32 {
    (state.rotation.normalize() * Vec3::Y).angle_between(Vec3::Y).to_degrees()
}
