//! Characters and bodies that move through a level.

mod facing;
mod mesh;
mod spring;

pub use facing::{Facing, FacingSettings};
pub use mesh::Mesh;
pub use spring::{SpringSettings, SpringStack};
