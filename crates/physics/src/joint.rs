//! Joints between two bodies, or between a body and the world.

use foretick::glam::{DVec3, Quat, Vec3};
use foretick::movement::SettingError;
use foretick::movement::internal::within;
use serde::{Deserialize, Serialize};

/// Holds a point of one body to a point of another, or of the world. It is a ball joint, as in a chain,
/// unless it is made a hinge or welded. The two bodies do not collide.
///
/// It has no state, so give the step the same joints on each tick. One whose body is not in the step is
/// passed over. After adding, changing or dropping one, wake its bodies.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Joint {
    pub(crate) body: u32,
    pub(crate) other: Option<u32>,
    pub(crate) point: Vec3,
    pub(crate) other_point: DVec3,
    pub(crate) turn: Quat,
    pub(crate) freedom: Freedom,
    pub(crate) limits: Option<[f32; 2]>,
    pub(crate) motor: Option<[f32; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Freedom {
    Ball,
    Hinge(Vec3),
    None,
}

impl Joint {
    /// Holds `point`, in the body's own space, at a place in the world.
    pub fn to_world(body: u32, point: Vec3, place: DVec3) -> Self {
        Self {
            body,
            other: None,
            point,
            other_point: place,
            turn: Quat::IDENTITY,
            freedom: Freedom::Ball,
            limits: None,
            motor: None,
        }
    }

    /// Holds two points together, each in its own body's space.
    pub fn between(body: u32, point: Vec3, other: u32, other_point: Vec3) -> Self {
        Self { other: Some(other), ..Self::to_world(body, point, other_point.as_dvec3()) }
    }

    /// Lets the body turn only about this axis of its own, as a door or a seesaw does.
    pub fn hinge(self, axis: Vec3) -> Self {
        Self { freedom: Freedom::Hinge(axis), ..self }
    }

    /// Does not let the body turn at all.
    pub fn welded(self) -> Self {
        Self { freedom: Freedom::None, ..self }
    }

    /// Says how the body is turned, relative to the other, when a hinge is at 0° or a weld at rest. By
    /// default they are turned alike.
    pub fn turned(self, turn: Quat) -> Self {
        Self { turn, ..self }
    }

    /// Keeps a hinge between two angles, in degrees from -180 to 180, anticlockwise seen from the axis's tip.
    pub fn limits(self, least: f32, most: f32) -> Self {
        Self { limits: Some([least, most]), ..self }
    }

    /// Drives a hinge at this many degrees a second, with at most this torque in N·m. At a speed of 0 that
    /// is friction.
    pub fn motor(self, speed: f32, torque: f32) -> Self {
        Self { motor: Some([speed, torque]), ..self }
    }

    pub(crate) fn validate(&self) -> Result<(), SettingError> {
        within("the distance to the body's point", self.point.length(), 0.0, 1000.0)?;
        within(
            "the distance to the other point",
            self.other_point.length() as f32,
            0.0,
            if self.other.is_some() { 1000.0 } else { 2e5 },
        )?;
        within("the length of its turn", self.turn.length(), 0.5, 2.0)?;
        if let Freedom::Hinge(axis) = self.freedom {
            within("the length of its axis", axis.length(), 0.001, 1000.0)?;
        }
        let is_hinge = matches!(self.freedom, Freedom::Hinge(_));
        let extras = f32::from(self.limits.is_some()) + f32::from(self.motor.is_some());
        within(
            "without `hinge`, the number of its limits and motors",
            extras,
            0.0,
            if is_hinge { 2.0 } else { 0.0 },
        )?;
        within(
            "the number of its bodies",
            2.0 - f32::from(self.other == Some(self.body)),
            2.0,
            2.0,
        )?;
        let ([least, most], [speed, torque]) =
            (self.limits.unwrap_or_default(), self.motor.unwrap_or_default());
        within("its least angle", least, -180.0, 180.0)?;
        within("its greatest angle", most, least, 180.0)?;
        within("its motor's speed", speed, -1e5, 1e5)?;
        within("its motor's torque", torque, 0.0, 1e12)
    }
}
