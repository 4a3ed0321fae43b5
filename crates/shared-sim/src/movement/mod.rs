//! Characters and bodies that move through a level.
//!
//! Build a [`Level`] once. Then, each tick:
//!
//! 1. step each [`Platform`], and list it as a [`Solid`];
//! 2. run [`step_body`] or [`step_drone`] for each body, and list it too;
//! 3. run [`simulate`] for each character, against those solids and the other characters as they
//!    began the tick;
//! 4. hand each [`Push`] in the reports to the body that it names.

mod body;
mod cast;
mod character;
mod collide;
mod compound;
mod facing;
mod heightfield;
#[doc(hidden)]
pub mod internal;
mod level;
mod limits;
mod mesh;
mod platform;
mod report;
mod shape;
mod spawn;
mod spring;
mod surroundings;

pub use body::{
    BodySettings, BodyState, DroneInput, DroneSettings, Forces, Integrator, step_body, step_drone,
};
pub use cast::Impact;
pub use character::{PlayerInput, PlayerSettings, PlayerState, simulate};
pub use compound::{Compound, ShapeError};
pub use facing::{Facing, FacingSettings};
pub use heightfield::Heightfield;
pub use level::{Collider, Geometry, Level, LevelError};
pub use limits::SettingError;
pub use mesh::Mesh;
pub use platform::{Platform, PlatformState};
pub use report::{Contact, MoveReport, Push};
pub use shape::{Layers, Pose, Shape};
pub use spring::{SpringSettings, SpringStack};
pub use surroundings::{Neighbour, Solid, Surroundings};
