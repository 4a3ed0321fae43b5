//! Platforms that follow a path.

use std::f64::consts::{PI, TAU};

use glam::{DQuat, DVec3, Quat, Vec3};
use serde::{Deserialize, Serialize};

use super::limits::{FARTHEST, sane_seconds, within};
use super::{Layers, Pose, SettingError, Shape, Solid};
use crate::Replicate;

/// A solid that goes round a loop of waypoints, turning as it goes. Nothing stops it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Platform {
    /// Its shape. Default a slab 4 m square and 0.4 m thick.
    pub shape: Shape,
    /// The places of its centre, in order. One stays put, two go there and back. Default the origin.
    pub waypoints: Vec<DVec3>,
    /// The time for one loop, in seconds, which is rounded to whole ticks. Default 8.
    pub period: f32,
    /// Whether it slows to a stop at each waypoint, as a sine does. Default true.
    pub eased: bool,
    /// How it is turned at the start of a loop. Default not at all.
    pub rotation: Quat,
    /// The axis that it turns about. Default up.
    pub axis: Vec3,
    /// Whole turns in one loop, anticlockwise seen from the axis's tip. Default 0.
    pub turns: i16,
    /// The layers that it is in. Default [`Layers::SOLIDS`].
    pub layers: Layers,
}

impl Default for Platform {
    fn default() -> Self {
        Self {
            shape: Shape::Box { half_extents: Vec3::new(2.0, 0.2, 2.0) },
            waypoints: vec![DVec3::ZERO],
            period: 8.0,
            eased: true,
            rotation: Quat::IDENTITY,
            axis: Vec3::Y,
            turns: 0,
            layers: Layers::SOLIDS,
        }
    }
}

/// Where a platform is on its loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub struct PlatformState {
    /// Ticks since the loop began. The pose follows from it.
    #[net(owner)]
    pub phase: u32,
    /// Its centre.
    #[net(position, precision = 0.000062, view = 0.004)]
    pub position: DVec3,
    /// How it is turned.
    #[net(precision = 0.000001, view = 0.00025)]
    pub rotation: Quat,
}

impl PlatformState {
    /// Its position and rotation.
    pub fn pose(&self) -> Pose {
        Pose { position: self.position, rotation: self.rotation }
    }
}

impl Platform {
    /// Names the first field that is out of its range.
    pub fn validate(&self) -> Result<(), SettingError> {
        self.shape.validate()?;
        within("the number of waypoints", self.waypoints.len() as f32, 1.0, 256.0)?;
        for part in self.waypoints.iter().flat_map(DVec3::to_array) {
            within("waypoints", part as f32, -FARTHEST as f32, FARTHEST as f32)?;
        }
        within("period", self.period, 0.1, 86_400.0)?;
        within("the length of rotation", self.rotation.length(), 0.5, 2.0)?;
        within("the length of axis", self.axis.length(), 0.001, 1000.0)
    }

    /// Its state `phase` ticks of `dt` seconds into a loop.
    pub fn state_at(&self, phase: u32, dt: f32) -> PlatformState {
        let ticks = ((f64::from(self.period) / sane_seconds(dt) + 0.5) as u32).max(1);
        let phase = phase % ticks;
        let fraction = f64::from(phase) / f64::from(ticks);
        let (sin, cos) = libm::sincos(fraction * f64::from(self.turns) * TAU / 2.0);
        let spin =
            DQuat::from_vec4((self.axis.as_dvec3().normalize_or(DVec3::Y) * sin).extend(cos));
        let rotation = (spin * self.rotation.as_dquat()).as_quat();
        PlatformState { phase, position: self.place(fraction), rotation }.snapped()
    }

    /// Runs one tick of `dt` seconds.
    pub fn step(&self, state: &PlatformState, dt: f32) -> PlatformState {
        self.state_at(state.phase.wrapping_add(1), dt)
    }

    /// It as others meet it in the tick that took it from `before` to `after`.
    pub fn solid(&self, id: u32, before: &PlatformState, after: &PlatformState) -> Solid {
        Solid {
            id,
            shape: self.shape,
            previous: before.pose(),
            pose: after.pose(),
            layers: self.layers,
            mass: f32::INFINITY,
        }
    }

    /// Each leg takes a share of the loop in proportion to its length.
    fn place(&self, fraction: f64) -> DVec3 {
        let legs = || self.waypoints.iter().zip(self.waypoints.iter().cycle().skip(1));
        let mut left = fraction * legs().map(|(from, to)| from.distance(*to)).sum::<f64>();
        for (from, to) in legs() {
            let length = from.distance(*to);
            if left < length {
                let along = left / length;
                return *from
                    + (*to - *from)
                        * if self.eased { (1.0 - libm::cos(PI * along)) / 2.0 } else { along };
            }
            left -= length;
        }
        self.waypoints.first().copied().unwrap_or_default()
    }
}
