//! A small world of platforms, bodies and characters, stepped in the documented order.

use foretick_shared_sim::glam::{DVec3, Vec3};
use foretick_shared_sim::movement::*;

use crate::course::{Faces, RATES, level};

pub const FIRST_BODY: u32 = 100;
pub const FIRST_PLAYER: u32 = 200;

/// Each one is printed as it starts, so that a failure shows which it was.
pub fn rates() -> impl Iterator<Item = u32> {
    RATES.into_iter().inspect(|rate| println!("rate {rate}"))
}

pub fn cuboid(x: f32, y: f32, z: f32) -> Shape {
    Shape::Box { half_extents: Vec3::new(x, y, z) / 2.0 }
}

/// A platform that goes there and back at a steady speed.
pub fn shuttle(shape: Shape, from: [f64; 3], to: [f64; 3], speed: f64) -> Platform {
    let waypoints = vec![DVec3::from(from), DVec3::from(to)];
    let period = (2.0 * waypoints[0].distance(waypoints[1]) / speed) as f32;
    changed!(Platform::default(), shape, waypoints, period, eased = false)
}

#[derive(Clone)]
pub struct Yard {
    pub level: Level,
    pub rate: u32,
    pub platforms: Vec<(Platform, PlatformState)>,
    pub bodies: Vec<(BodySettings, BodyState)>,
    pub players: Vec<PlayerState>,
    pub reports: Vec<MoveReport>,
}

impl Yard {
    pub fn new(rate: u32, parts: &[Faces]) -> Self {
        Self {
            level: level(parts),
            rate,
            platforms: vec![],
            bodies: vec![],
            players: vec![],
            reports: vec![],
        }
    }

    pub fn dt(&self) -> f32 {
        1.0 / self.rate as f32
    }

    pub fn platform(mut self, platform: Platform) -> Self {
        platform.validate().unwrap();
        self.platforms.push((platform.clone(), platform.state_at(0, self.dt())));
        self
    }

    pub fn body(mut self, settings: BodySettings, centre: [f64; 3]) -> Self {
        self.bodies.push((settings, BodyState::at(centre.into())));
        self
    }

    pub fn player(mut self, feet: [f64; 3]) -> Self {
        self.players.push(PlayerState::at(feet.into()));
        self
    }

    /// `input` is given each player's index and state.
    pub fn tick(&mut self, input: impl Fn(usize, &PlayerState) -> PlayerInput) {
        let (dt, settings) = (self.dt(), PlayerSettings::default());
        let players: Vec<_> = (FIRST_PLAYER..)
            .zip(&self.players)
            .map(|(id, state)| state.neighbour(id, &settings))
            .collect();
        let mut solids = Vec::new();
        for (id, (platform, state)) in (0..).zip(&mut self.platforms) {
            let before = std::mem::replace(state, platform.step(state, dt));
            solids.push(platform.solid(id, &before, state));
        }
        let first = solids.len();
        solids.extend(
            (FIRST_BODY..)
                .zip(&self.bodies)
                .map(|(id, (body, state))| body.solid(id, state, state)),
        );

        let mut pushes = Vec::new();
        for (index, (body, state)) in self.bodies.iter_mut().enumerate() {
            let own_id = FIRST_BODY + index as u32;
            let around =
                Surroundings { level: &self.level, solids: &solids, players: &players, own_id };
            let (after, report) = step_body(state, &Forces::default(), body, &around, dt);
            solids[first + index] = body.solid(own_id, state, &after);
            pushes.extend_from_slice(report.pushes());
            *state = after;
        }
        self.reports.clear();
        for (index, state) in self.players.iter_mut().enumerate() {
            let own_id = FIRST_PLAYER + index as u32;
            let around =
                Surroundings { level: &self.level, solids: &solids, players: &players, own_id };
            let (after, report) = simulate(state, &input(index, state), &settings, &around, dt);
            pushes.extend_from_slice(report.pushes());
            self.reports.push(report);
            *state = after;
        }
        for push in pushes {
            let (body, state) = &mut self.bodies[(push.solid - FIRST_BODY) as usize];
            state.push(body, &push);
        }
    }

    /// Gives every player one input, and calls `check` after each tick.
    pub fn watch(&mut self, seconds: f64, input: PlayerInput, mut check: impl FnMut(&Self)) {
        for _ in 0..(seconds * f64::from(self.rate)).round() as u32 {
            self.tick(|_, _| input);
            check(self);
        }
    }

    pub fn run(&mut self, seconds: f64, input: PlayerInput) {
        self.watch(seconds, input, |_| ());
    }

    /// The first player's feet.
    pub fn feet(&self) -> DVec3 {
        self.players[0].position
    }

    /// The first player's feet, from the first platform's centre.
    pub fn aboard(&self) -> DVec3 {
        self.feet() - self.platforms[0].1.position
    }
}
