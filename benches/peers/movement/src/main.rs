//! Times one character step, in Foretick and in rapier, on the level files given as arguments.

mod rapier;

use std::error::Error;
use std::hint::black_box;

use cpu_time::ThreadTime;
use foretick_shared_sim::glam::{DVec3, Vec2, Vec3};
use foretick_shared_sim::movement::{
    Level, Mesh, PlayerInput, PlayerSettings, PlayerState, Surroundings, simulate,
};
use foretick_shared_sim::{Replicate, Rng};

const DT: f32 = 1.0 / 60.0;
const WALKS: usize = 40;
const TICKS: usize = 600;
const ROUNDS: usize = 9;
const COPIES: usize = 10;

/// A controller on one level.
trait Controller {
    fn step(&self, state: &PlayerState, input: &PlayerInput) -> PlayerState;
}

impl Controller for Level {
    fn step(&self, state: &PlayerState, input: &PlayerInput) -> PlayerState {
        // The settings are hidden from the optimiser, as a game's would be.
        simulate(
            state,
            input,
            black_box(&PlayerSettings::default()),
            &Surroundings::new(self),
            black_box(DT),
        )
        .0
    }
}

struct Walk {
    start: DVec3,
    inputs: Vec<PlayerInput>,
}

struct Entrant {
    name: &'static str,
    controller: Box<dyn Controller>,
    /// How far apart the copies of the level are. The walks take turns among them.
    spacing: Vec3,
    micros: Vec<f64>,
    metres_a_second: f64,
}

impl Entrant {
    fn new(name: &'static str, controller: impl Controller + 'static, spacing: Vec3) -> Self {
        Self {
            name,
            controller: Box::new(controller),
            spacing,
            micros: Vec::new(),
            metres_a_second: 0.0,
        }
    }

    /// One who falls out of the level starts again, since empty space costs nothing.
    fn run(&mut self, walks: &[Walk], lowest: f64) {
        let mut metres = 0.0;
        // The thread's own time, so that a busy machine favours neither the quick rounds nor the slow.
        let began = ThreadTime::now();
        for (index, walk) in walks.iter().enumerate() {
            let start =
                PlayerState::at(walk.start + offset(index % COPIES, self.spacing).as_dvec3());
            let mut state = start;
            for input in &walk.inputs {
                let next = self.controller.step(&state, input);
                metres += (next.position - state.position).with_y(0.0).length();
                state = if next.position.y < lowest { start } else { next };
            }
        }
        let steps = (WALKS * TICKS) as f64;
        self.micros.push(began.elapsed().as_secs_f64() * 1e6 / steps);
        self.micros.sort_by(f64::total_cmp);
        self.metres_a_second = metres / steps / f64::from(DT);
    }

    fn median(&self) -> f64 {
        self.micros[self.micros.len() / 2]
    }
}

/// Always on the move: a new heading every 0.2 to 1.2 s, half of them at a run, some crouched, and
/// a jump about every 3 s.
fn wander(rng: &mut Rng) -> Vec<PlayerInput> {
    let mut inputs = Vec::new();
    while inputs.len() < TICKS {
        let (yaw, run, crouch) = (rng.between(-180.0, 180.0), rng.chance(0.5), rng.chance(0.1));
        for _ in 0..12 + rng.below(60) {
            let jump = rng.chance(DT / 3.0);
            inputs.push(
                PlayerInput { movement: Vec2::Y, yaw, run, crouch, jump, ..Default::default() }
                    .snapped(),
            );
        }
    }
    inputs.truncate(TICKS);
    inputs
}

fn offset(copy: usize, spacing: Vec3) -> Vec3 {
    Vec3::new((copy % 4) as f32, 0.0, (copy / 4) as f32) * spacing
}

fn tiled(mesh: &Mesh, spacing: Vec3) -> Mesh {
    let mut tiled = Mesh::default();
    for copy in 0..COPIES {
        let first = tiled.vertices.len() as u32;
        tiled.vertices.extend(mesh.vertices.iter().map(|vertex| vertex + offset(copy, spacing)));
        tiled
            .triangles
            .extend(mesh.triangles.iter().map(|corners| corners.map(|corner| corner + first)));
    }
    tiled
}

fn compare(path: &str) -> Result<(), Box<dyn Error>> {
    let mesh = foretick_level::load(path, &Default::default())?;
    let level = Level::new(&mesh)?;
    let [min, max] = level.bounds();
    let spacing = (max - min).as_vec3().ceil() + 8.0;
    let mut rng = Rng::new(1);
    let places = level.standing_places(WALKS, &PlayerSettings::default());
    let walks: Vec<_> = places
        .iter()
        .cycle()
        .take(WALKS)
        .map(|&start| Walk { start, inputs: wander(&mut rng) })
        .collect();
    if walks.is_empty() {
        return Err(format!("{path} has nowhere to stand").into());
    }

    let mut entrants = [
        Entrant::new("foretick", level, Vec3::ZERO),
        Entrant::new("foretick, 10 copies", Level::new(&tiled(&mesh, spacing))?, spacing),
        Entrant::new("rapier", rapier::Rapier::new(&mesh, false)?, Vec3::ZERO),
        Entrant::new("rapier, edges fixed", rapier::Rapier::new(&mesh, true)?, Vec3::ZERO),
    ];
    for _ in 0..ROUNDS {
        entrants.iter_mut().for_each(|entrant| entrant.run(&walks, min.y - 2.0));
    }

    println!(
        "{path}: {} triangles, median of {ROUNDS} rounds of {} steps",
        mesh.triangles.len(),
        WALKS * TICKS
    );
    for entrant in &entrants {
        let Entrant { name, micros, metres_a_second, .. } = entrant;
        let (median, least, most) = (entrant.median(), micros[0], micros[ROUNDS - 1]);
        println!(
            "  {name:<20} {median:6.2} µs a step ({least:.2} to {most:.2}), moving at {metres_a_second:.1} m/s"
        );
    }
    let [ours, larger, plain, fixed] = entrants.map(|entrant| entrant.median());
    println!("  {:.1} times as fast as the faster rapier", plain.min(fixed) / ours);
    println!("  {:.2} times the cost on a level {COPIES} times the size", larger / ours);
    Ok(())
}

/// A flat floor of 2,000 triangles, as modelling programs make it.
fn odd_floors() -> Result<(), Box<dyn Error>> {
    let floor = |turn: f32, width: f32, shift: f32| {
        let corners = (0..1000).flat_map(|i| {
            [(0.0, -30.0), (0.0, 30.0), (width, 30.0), (width, -30.0)]
                .map(|(x, z)| Vec3::new(x + shift * i as f32 - 30.0, 0.0, z))
        });
        let triangles = (0..1000).flat_map(|i| {
            [[0, 1, 2], [0, 2, 3]].map(|corners| corners.map(|corner| 4 * i + corner))
        });
        Level::new(&Mesh {
            vertices: corners.map(|corner| corner.rotate_y(turn.to_radians())).collect(),
            triangles: triangles.collect(),
        })
    };
    let mut rng = Rng::new(1);
    let walks: Vec<_> =
        (0..WALKS).map(|_| Walk { start: DVec3::Y, inputs: wander(&mut rng) }).collect();
    let mut entrants = [
        Entrant::new("planks along an axis", floor(0.0, 0.06, 0.06)?, Vec3::ZERO),
        Entrant::new("planks turned by 45°", floor(45.0, 0.06, 0.06)?, Vec3::ZERO),
        Entrant::new("coincident squares", floor(0.0, 60.0, 0.0)?, Vec3::ZERO),
    ];
    for _ in 0..ROUNDS {
        entrants.iter_mut().for_each(|entrant| entrant.run(&walks, -2.0));
    }
    println!("a flat floor of 2,000 triangles");
    for entrant in &entrants {
        println!(
            "  {:<20} {:6.2} µs a step, {:.2} times the first",
            entrant.name,
            entrant.median(),
            entrant.median() / entrants[0].median()
        );
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<_> = std::env::args().skip(1).collect();
    if paths.is_empty() {
        return Err("give one or more level files".into());
    }
    paths.iter().try_for_each(|path| compare(path))?;
    odd_floors()
}
