//! The game that every contender runs: players on flat ground who turn, run and jump.

use std::time::Duration;

use bevy::prelude::{Component, Message, Reflect};
use foretick::glam::Vec3;
use foretick::{Replicate, Rng};
use serde::{Deserialize, Serialize};

pub const TICK: Duration = Duration::from_nanos(16_666_667);
const DT: f32 = 1.0 / 60.0;
/// The grid that every contender's state is on: steps in a metre, and in a turn.
const PER_METRE: f32 = 256.0;
const PER_TURN: i16 = 4096;
const DEGREES: f32 = 360.0 / PER_TURN as f32;
/// The field's half width in metres, so that a position fits 16 bits.
const FENCE: f32 = 127.0;

/// Every field goes to every client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Component, Replicate, Serialize, Deserialize)]
pub struct Body {
    #[net(position, precision = 0.004)]
    pub position: Vec3,
    #[net(precision = 0.004)]
    pub velocity: Vec3,
    #[net(angle, precision = 0.1)]
    pub yaw: f32,
    #[net(angle, precision = 0.1)]
    pub pitch: f32,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    Component,
    Message,
    Reflect,
    Replicate,
)]
pub struct Steer {
    /// In steps of the grid.
    pub turn: i8,
    pub nod: i8,
    pub jump: bool,
}

impl Steer {
    /// A new rate of turn every half second, a hand's tremor on top, and a jump every 3 s or so.
    pub fn scripted(player: usize, tick: u32) -> Self {
        let luck =
            |what: u64, when: u32| Rng::new(what << 56 | (player as u64) << 32 | when as u64);
        let (mut plan, mut hand) = (luck(0, (tick + player as u32) / 30), luck(1, tick));
        let mut tremor = || hand.below(3) as i8 - 1;
        Self {
            turn: plan.below(61) as i8 - 30 + tremor(),
            nod: plan.below(7) as i8 - 3 + tremor(),
            jump: hand.chance(1.0 / 180.0),
        }
    }
}

impl Body {
    pub fn spawn(player: usize) -> Self {
        let mut rng = Rng::new(player as u64);
        let position = Vec3::new(rng.between(-45.0, 45.0), 0.0, rng.between(-45.0, 45.0));
        Self::from_steps(
            Self { position, yaw: rng.between(-180.0, 180.0), ..Self::default() }.steps(),
        )
    }

    #[must_use]
    pub fn advanced(mut self, steer: Steer) -> Self {
        self.yaw += f32::from(steer.turn) * DEGREES;
        self.pitch = (self.pitch + f32::from(steer.nod) * DEGREES).clamp(-80.0, 80.0);
        if self.position.y > 0.0 {
            self.velocity.y -= 20.0 * DT;
        } else {
            let (sin, cos) = self.yaw.to_radians().sin_cos();
            self.velocity = self.velocity.lerp(Vec3::new(cos, 0.0, sin) * 5.0, 0.2);
            self.velocity.y = if steer.jump { 6.0 } else { 0.0 };
        }
        self.position = (self.position + self.velocity * DT)
            .clamp(Vec3::new(-FENCE, 0.0, -FENCE), Vec3::splat(FENCE));
        Self::from_steps(self.steps())
    }

    /// Each number, in steps of its grid.
    pub fn steps(self) -> [i16; 8] {
        let [[x, y, z], [u, v, w]] = [self.position, self.velocity]
            .map(|vector| (vector * PER_METRE).round().to_array().map(|steps| steps as i16));
        let [yaw, pitch] = [self.yaw, self.pitch].map(|angle| {
            ((angle / DEGREES).round() as i16 + PER_TURN / 2).rem_euclid(PER_TURN) - PER_TURN / 2
        });
        [x, y, z, u, v, w, yaw, pitch]
    }

    pub fn from_steps(steps: [i16; 8]) -> Self {
        let [x, y, z, u, v, w, yaw, pitch] = steps.map(f32::from);
        Self {
            position: Vec3::new(x, y, z) / PER_METRE,
            velocity: Vec3::new(u, v, w) / PER_METRE,
            yaw: yaw * DEGREES,
            pitch: pitch * DEGREES,
        }
    }
}
