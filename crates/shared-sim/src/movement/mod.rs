//! Characters and bodies that move through a level.

mod mesh;

pub use mesh::Mesh;
