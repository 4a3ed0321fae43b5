//! The ranges that settings and state must keep to.

use glam::{DVec3, Vec3};

/// The farthest that any part of a level may be from the origin along an axis, in metres.
pub(super) const FARTHEST: f64 = 100_000.0;

/// The most speed along an axis, in m/s.
const FASTEST: f32 = 10_000.0;

/// A setting that is out of its range.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{field} is {value}, but must be from {min} to {max}")]
#[non_exhaustive]
pub struct SettingError {
    /// The name of the field.
    pub field: &'static str,
    /// What it was.
    pub value: f32,
    /// The least that it may be.
    pub min: f32,
    /// The most that it may be.
    pub max: f32,
}

#[doc(hidden)]
pub fn within(field: &'static str, value: f32, min: f32, max: f32) -> Result<(), SettingError> {
    if (min..=max).contains(&value) { Ok(()) } else { Err(SettingError { field, value, min, max }) }
}

/// `value`, or the nearer of `-most` and `most`, or zero for NaN.
#[inline]
pub(super) fn bounded(value: f64, most: f64) -> f64 {
    if value.abs() <= most {
        value
    } else if value.is_nan() {
        0.0
    } else {
        most.copysign(value)
    }
}

#[inline]
pub(super) fn sane_position(position: DVec3) -> DVec3 {
    position.map(|part| bounded(part, 2.0 * FARTHEST))
}

#[inline]
pub(super) fn sane_velocity(velocity: Vec3) -> DVec3 {
    velocity.as_dvec3().map(|part| bounded(part, FASTEST.into()))
}

/// A tick's length, kept between 0.1 ms and 1 s.
#[inline]
pub(super) fn sane_seconds(dt: f32) -> f64 {
    bounded(dt.into(), 1.0).max(1e-4)
}
