//! Small levels, and a character that walks them under several placements and tick rates.

use foretick_shared_sim::glam::{DQuat, DVec3, Vec2, dvec3};
use foretick_shared_sim::movement::*;
use foretick_shared_sim::{Replicate, Rng};

pub type Faces = Vec<[DVec3; 3]>;

pub const RATES: [u32; 3] = [30, 60, 128];

pub fn quad(a: DVec3, b: DVec3, c: DVec3, d: DVec3) -> Faces {
    vec![[a, b, c], [a, c, d]]
}

pub fn sheet(y: f64, half: f64) -> Faces {
    quad(dvec3(-half, y, -half), dvec3(half, y, -half), dvec3(half, y, half), dvec3(-half, y, half))
}

pub fn floor() -> Faces {
    sheet(0.0, 120.0)
}

/// A strip 100 m wide through the given points of z and y.
pub fn profile(points: &[(f64, f64)]) -> Faces {
    let at = |x, (z, y): (f64, f64)| dvec3(x, y, z);
    points
        .windows(2)
        .flat_map(|w| quad(at(-50.0, w[0]), at(50.0, w[0]), at(50.0, w[1]), at(-50.0, w[1])))
        .collect()
}

/// Rises toward -z from z = -2.
pub fn slope(degrees: f64) -> Faces {
    let (sin, cos) = degrees.to_radians().sin_cos();
    profile(&[(-2.0, 0.0), (-2.0 - 70.0 * cos, 70.0 * sin)])
}

/// An upright face between two points of x and z.
pub fn wall(from: (f64, f64), to: (f64, f64), height: f64) -> Faces {
    let at = |(x, z): (f64, f64), y| dvec3(x, y, z);
    quad(at(from, 0.0), at(to, 0.0), at(to, height), at(from, height))
}

pub fn block(min: [f64; 3], max: [f64; 3]) -> Faces {
    let corner =
        |bits: usize| DVec3::from_array([0, 1, 2].map(|axis| [min, max][bits >> axis & 1][axis]));
    let sides =
        [[2, 3, 1, 0], [4, 5, 7, 6], [0, 1, 5, 4], [6, 7, 3, 2], [4, 6, 2, 0], [1, 3, 7, 5]];
    sides
        .into_iter()
        .map(|side| side.map(corner))
        .flat_map(|[a, b, c, d]| quad(a, b, c, d))
        .collect()
}

pub fn mesh(faces: &Faces) -> Mesh {
    Mesh {
        vertices: faces.as_flattened().iter().map(|corner| corner.as_vec3()).collect(),
        triangles: (0..faces.len() as u32)
            .map(|face| [3 * face, 3 * face + 1, 3 * face + 2])
            .collect(),
    }
}

pub fn level(parts: &[Faces]) -> Level {
    Level::new(&mesh(&parts.concat())).unwrap()
}

pub fn idle() -> PlayerInput {
    PlayerInput::default()
}

pub fn toward(yaw: f32) -> PlayerInput {
    PlayerInput { movement: Vec2::Y, yaw, ..idle() }
}

pub fn running(input: PlayerInput) -> PlayerInput {
    PlayerInput { run: true, ..input }
}

pub fn jumping(input: PlayerInput) -> PlayerInput {
    PlayerInput { jump: true, ..input }
}

pub fn crouching(input: PlayerInput) -> PlayerInput {
    PlayerInput { crouch: true, ..input }
}

pub fn range(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    values
        .into_iter()
        .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)))
}

/// A placement of a level in the world, and a tick rate.
#[derive(Clone, Copy, Debug)]
pub struct Course {
    pub rate: u32,
    turn: f64,
    origin: DVec3,
}

/// Each one is printed as it starts, so that a failure shows which it was.
pub fn courses() -> impl Iterator<Item = Course> {
    let placements =
        [(0.0, DVec3::ZERO), (31.0, dvec3(7.3, -2.1, 0.4)), (-112.0, dvec3(5000.0, 40.0, -5000.0))];
    let courses = RATES
        .into_iter()
        .flat_map(move |rate| placements.map(|(turn, origin)| Course { rate, turn, origin }));
    courses.inspect(|course| println!("{course:?}"))
}

impl Course {
    /// Any turn, at any tick rate from 20 to 240.
    pub fn random(rng: &mut Rng) -> Self {
        let rate = [20, 240, 20 + rng.below(221) as u32][rng.below(3)];
        Self { rate, turn: rng.between(-180.0, 180.0).into(), origin: DVec3::ZERO }
    }

    fn rotation(&self) -> DQuat {
        DQuat::from_rotation_y(self.turn.to_radians())
    }

    /// A character put at `feet`, that has not yet taken a tick.
    pub fn drop_in(self, parts: &[Faces], feet: [f64; 3]) -> Walker {
        let place = |point: DVec3| self.rotation() * point + self.origin;
        Walker {
            course: self,
            level: level(&[parts.concat().iter().map(|face| face.map(place)).collect()]),
            settings: PlayerSettings::default(),
            state: PlayerState::at(place(feet.into())),
        }
    }

    /// A character that has come to rest below `feet`.
    pub fn stand(self, parts: &[Faces], feet: [f64; 3]) -> Walker {
        let mut walker = self.drop_in(parts, feet);
        assert!(walker.hold(1.0, idle()).end().grounded, "found no ground");
        walker
    }

    /// A character at rest on a floor at the level's origin.
    pub fn on_floor(self, parts: &[Faces]) -> Walker {
        self.stand(&[floor(), parts.concat()], [0.0, 0.1, 0.0])
    }
}

pub struct Walker {
    course: Course,
    level: Level,
    pub settings: PlayerSettings,
    state: PlayerState,
}

impl Walker {
    pub fn throw(&mut self, velocity: [f64; 3]) {
        self.state.velocity = (self.course.rotation() * DVec3::from(velocity)).as_vec3();
    }

    /// Runs one tick. The result is in the level's own frame.
    pub fn tick(&mut self, input: PlayerInput) -> (PlayerState, MoveReport) {
        let input = PlayerInput { yaw: input.yaw + self.course.turn as f32, ..input }.snapped();
        let around = Surroundings::new(&self.level);
        let (state, report) =
            simulate(&self.state, &input, &self.settings, &around, 1.0 / self.course.rate as f32);
        assert_eq!(state, state.snapped());
        self.state = state;
        let back = self.course.rotation().inverse();
        let position = back * (state.position - self.course.origin);
        (PlayerState { position, velocity: back.as_quat() * state.velocity, ..state }, report)
    }

    pub fn hold(&mut self, seconds: f64, input: PlayerInput) -> Track {
        let rate = f64::from(self.course.rate);
        Track {
            rate,
            states: (0..(seconds * rate).round() as usize).map(|_| self.tick(input).0).collect(),
        }
    }
}

pub struct Track {
    rate: f64,
    pub states: Vec<PlayerState>,
}

impl Track {
    pub fn end(&self) -> PlayerState {
        self.states[self.states.len() - 1]
    }

    pub fn travel(&self) -> DVec3 {
        self.end().position - self.states[0].position
    }

    pub fn grounded(&self) -> bool {
        self.states.iter().all(|state| state.grounded)
    }

    pub fn still(&self) -> bool {
        self.states.iter().all(|state| state.position == self.end().position)
    }

    pub fn heights(&self) -> (f64, f64) {
        range(self.states.iter().map(|state| state.position.y))
    }

    /// The least and the most level speed over one tick.
    pub fn speeds(&self) -> (f64, f64) {
        range(
            self.states
                .windows(2)
                .map(|w| (w[1].position - w[0].position).with_y(0.0).length() * self.rate),
        )
    }
}

/// Asserts that a value, or both ends of a range, are within a tolerance of what is expected.
#[macro_export]
macro_rules! assert_near {
    (both $range:expr, $expected:expr, $tolerance:expr) => {{
        let (low, high) = $range;
        assert_near!(low, $expected, $tolerance);
        assert_near!(high, $expected, $tolerance);
    }};
    ($value:expr, $expected:expr, $tolerance:expr) => {{
        let (value, expected) = (f64::from($value), f64::from($expected));
        assert!(
            (value - expected).abs() <= $tolerance,
            "{value} is not within {} of {expected}",
            $tolerance
        );
    }};
}
