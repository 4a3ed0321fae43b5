//! The triangles of a level.

use glam::Vec3;
use serde::{Deserialize, Serialize};

/// Two-sided triangles, in metres, with Y up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mesh {
    /// The corners.
    pub vertices: Vec<Vec3>,
    /// Three indices into `vertices` for each triangle.
    pub triangles: Vec<[u32; 3]>,
}

impl Mesh {
    /// The most triangles that a level may have.
    pub const MAX_TRIANGLES: usize = 4_000_000;
}
