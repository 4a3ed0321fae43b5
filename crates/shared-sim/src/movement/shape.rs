//! Shapes, poses and layers.

use std::ops::BitOr;

use glam::{DQuat, DVec3, Quat, Vec3};
use serde::{Deserialize, Serialize};

use super::collide::Convex;
use super::limits::{FARTHEST, SettingError, within};

/// A convex shape about its centre, in metres.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Shape {
    /// A ball.
    Sphere {
        /// Its radius.
        radius: f32,
    },
    /// A cylinder along Y with round ends.
    Capsule {
        /// Its radius.
        radius: f32,
        /// Its length from tip to tip.
        height: f32,
    },
    /// A box.
    Box {
        /// Half its size along each axis.
        half_extents: Vec3,
    },
    /// A cylinder along Y with flat ends.
    Cylinder {
        /// Its radius.
        radius: f32,
        /// Its length.
        height: f32,
    },
}

impl Shape {
    /// Checks that its sizes are between 1 mm and 100 km.
    pub fn validate(&self) -> Result<(), SettingError> {
        let size = |field, value| within(field, value, 0.001, FARTHEST as f32);
        match *self {
            Self::Sphere { radius } => size("radius", radius),
            Self::Capsule { radius, height } => {
                size("radius", radius)?;
                within("height", height, 2.0 * radius, FARTHEST as f32)
            }
            Self::Cylinder { radius, height } => size("radius", radius).and(size("height", height)),
            Self::Box { half_extents } => {
                half_extents.to_array().into_iter().try_for_each(|half| size("half_extents", half))
            }
        }
    }

    /// The radius of a ball that holds it, however it is turned.
    pub fn bounding_radius(&self) -> f32 {
        match *self {
            Self::Sphere { radius } => radius,
            Self::Capsule { radius, height } => radius.max(height / 2.0),
            Self::Box { half_extents } => half_extents.length(),
            Self::Cylinder { radius, height } => Vec3::new(radius, height / 2.0, 0.0).length(),
        }
    }

    /// Whether it overlaps `other`.
    pub fn overlaps(&self, pose: Pose, other: &Self, other_pose: Pose) -> bool {
        let offset = other_pose.position - pose.position;
        Convex::new(self, &pose).gap(&Convex::new(other, &other_pose), offset).distance < 0.0
    }
}

/// Where a shape's centre is, and how it is turned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    /// The centre, in metres.
    pub position: DVec3,
    /// The turn. It need not be normalised.
    #[serde(default)]
    pub rotation: Quat,
}

impl Pose {
    /// A pose that is not turned.
    pub fn at(position: DVec3) -> Self {
        Self { position, rotation: Quat::IDENTITY }
    }

    /// Where something is whose pose relative to this one is `inner`.
    #[must_use]
    pub fn then(&self, inner: &Self) -> Self {
        let turn = self.turn();
        Self {
            position: self.position + turn * inner.position,
            rotation: (turn * inner.turn()).as_quat(),
        }
    }

    /// The rotation at unit length, which a snapped or blended one is not.
    #[doc(hidden)]
    #[inline]
    pub fn turn(&self) -> DQuat {
        let turn = self.rotation.as_dquat();
        let length = turn.length();
        if length > 1e-6 && length.is_finite() { turn / length } else { DQuat::IDENTITY }
    }
}

/// A set of up to 32 collision layers, one to a bit.
///
/// A mover or a cast meets only what shares a layer with its mask. The bits from 3 up are the game's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Layers(pub u32);

impl Layers {
    /// No layer.
    pub const NONE: Self = Self(0);
    /// The level's mesh, and its colliders by default.
    pub const LEVEL: Self = Self(1);
    /// Platforms and bodies, by default.
    pub const SOLIDS: Self = Self(2);
    /// Characters, by default.
    pub const PLAYERS: Self = Self(4);
    /// Every layer.
    pub const ALL: Self = Self(u32::MAX);

    /// Whether the two share a layer.
    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// These layers, less those of `other`.
    #[must_use]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Layers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
