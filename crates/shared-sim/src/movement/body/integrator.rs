//! Ways to turn acceleration into motion.

use glam::DVec3;
use serde::{Deserialize, Serialize};

/// How a body's motion is worked out over a tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Integrator {
    /// Semi-implicit Euler: first order, and one evaluation of the forces.
    #[default]
    Euler,
    /// Velocity Verlet: second order, and two evaluations.
    Verlet,
    /// Classic Runge-Kutta: fourth order, and four evaluations.
    Rk4,
}

impl Integrator {
    /// The position and velocity after `dt` seconds, given the acceleration as a function of the two.
    pub fn advance(
        self,
        position: DVec3,
        velocity: DVec3,
        dt: f64,
        acceleration: impl Fn(DVec3, DVec3) -> DVec3,
    ) -> (DVec3, DVec3) {
        let a1 = acceleration(position, velocity);
        match self {
            Self::Euler => {
                let velocity = velocity + a1 * dt;
                (position + velocity * dt, velocity)
            }
            Self::Verlet => {
                let position = position + (velocity + a1 * (dt / 2.0)) * dt;
                // A guess at the new velocity keeps the second order under drag.
                let a2 = acceleration(position, velocity + a1 * dt);
                (position, velocity + (a1 + a2) * (dt / 2.0))
            }
            Self::Rk4 => {
                let stage = |v: DVec3, a: DVec3, dt: f64| {
                    let next = velocity + a * dt;
                    (next, acceleration(position + v * dt, next))
                };
                let (v2, a2) = stage(velocity, a1, dt / 2.0);
                let (v3, a3) = stage(v2, a2, dt / 2.0);
                let (v4, a4) = stage(v3, a3, dt);
                let mean = |[a, b, c, d]: [DVec3; 4]| (a + (b + c) * 2.0 + d) / 6.0;
                (
                    position + mean([velocity, v2, v3, v4]) * dt,
                    velocity + mean([a1, a2, a3, a4]) * dt,
                )
            }
        }
    }
}
