//! Top-down cars race through gates and bump each other. docs/tutorial.md builds it step by step.
#![allow(missing_docs, reason = "items are public only for the other example and the tests")]

use std::collections::BTreeMap;

use foretick::glam::{Vec2, vec2};
use foretick::{Audience, Bot, Entity, Game, PlayerId, Replicate, Step, Tick, World};

pub const TRACK: [Vec2; 4] = [vec2(40.0, 0.0), vec2(50.0, 35.0), vec2(-5.0, 30.0), vec2(0.0, 0.0)];
const CAR_WIDTH: f32 = 2.0;
const GATE_RADIUS: f32 = 6.0;

#[derive(Clone, Debug, Default, PartialEq, Replicate)]
pub struct Controls {
    #[net(precision = 0.02, min = -1, max = 1)]
    pub throttle: f32,
    #[net(precision = 0.02, min = -1, max = 1)]
    pub steer: f32,
    #[net(press)]
    pub boost: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Replicate)]
pub struct Car {
    #[net(position, precision = 0.001, view = 0.01)]
    pub place: Vec2,
    #[net(precision = 0.001, view = 0.1)]
    pub velocity: Vec2,
    #[net(angle, precision = 0.01, view = 1)]
    pub heading: f32,
    pub next_gate: u8,
    #[net(owner, max = 3)]
    pub boosts: u8,
}

#[derive(Clone, Debug)]
pub struct Bump {
    pub speed: f32,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Lap {
    pub player: PlayerId,
    pub seconds: f32,
}

impl Car {
    fn drive(&mut self, controls: &Controls, dt: f32) {
        self.heading += 180.0 * controls.steer * dt;
        let forward = Vec2::from_angle(self.heading.to_radians());
        self.velocity += (30.0 * controls.throttle * forward - 1.5 * self.velocity) * dt;
        if controls.boost && self.boosts > 0 {
            self.boosts -= 1;
            self.velocity += 10.0 * forward;
        }
        self.place += self.velocity * dt;
    }

    /// Does this car's half of a collision, and returns the speed of the impact.
    fn bounce_off(&mut self, other: &Car) -> f32 {
        let away = (self.place - other.place).normalize_or(Vec2::Y);
        let overlap = (CAR_WIDTH - self.place.distance(other.place)).max(0.0);
        let speed = (other.velocity - self.velocity).dot(away).max(0.0);
        self.place += 0.5 * overlap * away;
        self.velocity += 0.75 * speed * away;
        speed
    }
}

pub struct Race {
    gates: Vec<Vec2>,
}

impl Game for Race {
    const NAME: &'static str = "cars";
    type Setup = Vec<Vec2>;
    type Input = Controls;
    type State = Car;
    type Effect = Bump;
    type Event = Lap;
    type Secrets = BTreeMap<PlayerId, Tick>;
    type Brain = ();

    fn new(gates: Vec<Vec2>) -> Result<Self, String> {
        match gates.len() {
            2..=255 => Ok(Self { gates }),
            count => Err(format!("a track takes 2 to 255 gates, not {count}")),
        }
    }

    fn step(&self, cars: &mut [Entity<Car>], step: &mut Step<Self>) {
        for car in cars {
            let Some(controls) = step.input(car) else { continue };
            let touching = step.nearby(car.state.position().unwrap(), CAR_WIDTH, |_| true);
            let speed = touching.iter().map(|other| car.state.bounce_off(&other.state)).sum();
            if speed > 2.0 {
                step.effect(car.id(), Bump { speed });
            }
            car.state.drive(controls, step.dt);
        }
    }

    fn join(&self, world: &mut World<Self>, player: PlayerId) {
        let place = vec2(-3.0 * (player.0 % 16) as f32, 3.0 * (player.0 % 2) as f32);
        world.spawn_for(player, Car { place, boosts: 1, ..Car::default() });
        world.secrets.insert(player, world.tick());
    }

    fn leave(&self, world: &mut World<Self>, player: PlayerId) {
        world.secrets.remove(&player);
    }

    fn rules(&self, world: &mut World<Self>) {
        let mut finishers = Vec::new();
        for entity in world.entities_mut() {
            let car = &mut entity.state;
            if car.place.distance(self.gates[usize::from(car.next_gate)]) < GATE_RADIUS {
                car.next_gate = (car.next_gate + 1) % self.gates.len() as u8;
                car.boosts += 1;
                if car.next_gate == 0 {
                    finishers.extend(entity.player());
                }
            }
        }
        for player in finishers {
            let began = world.secrets.insert(player, world.tick()).unwrap_or_default();
            let seconds = (world.tick() - began) as f32 * world.dt();
            world.send(Audience::All, Lap { player, seconds });
        }
    }

    fn bot(&self, _: &mut (), bot: &mut Bot<Self>) -> Controls {
        let Some(car) = bot.me() else { return Controls::default() };
        let Some(gate) = self.gates.get(car.next_gate as usize) else { return Controls::default() };
        let turn = Vec2::from_angle(car.heading.to_radians()).angle_to(gate - car.place);
        Controls { throttle: 1.0 - turn.abs() / 3.0, steer: turn, boost: bot.rng.chance(0.01) }
    }
}

#[cfg(not(target_family = "wasm"))]
fn main() -> std::process::ExitCode {
    foretick::cli::run::<Race>(TRACK.to_vec())
}
