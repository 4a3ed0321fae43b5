//! The triangles of a level.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::collide::Triangle;
use super::level::in_range;
use super::{Layers, LevelError};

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

/// The triangles of these meshes that have an area, each once.
pub(super) fn triangles(meshes: &[(&Mesh, Layers)]) -> Result<Vec<Triangle>, LevelError> {
    let count = meshes.iter().map(|(mesh, _)| mesh.triangles.len()).sum();
    if count > Mesh::MAX_TRIANGLES {
        return Err(LevelError::TooManyTriangles(count));
    }
    let mut triangles = Vec::with_capacity(count);
    let all = meshes.iter().flat_map(|&(mesh, layers)| {
        mesh.triangles.iter().map(move |corners| (mesh, corners, layers))
    });
    for (index, (mesh, corners, layers)) in all.enumerate() {
        let [Some(&a), Some(&b), Some(&c)] =
            corners.map(|corner| mesh.vertices.get(corner as usize))
        else {
            return Err(LevelError::MissingVertex(index));
        };
        if ![a, b, c].iter().all(|corner| in_range(corner.as_dvec3())) {
            return Err(LevelError::BadVertex(index));
        }
        triangles.extend(Triangle::new([a, b, c], layers));
    }
    drop_copies(&mut triangles);
    Ok(triangles)
}

/// No index can tell copies apart, so every query would meet them all.
fn drop_copies(triangles: &mut Vec<Triangle>) {
    // The winding is kept, since it tells a floor from a ceiling.
    let key = |triangle: &Triangle| {
        let [a, b, c] = triangle.corners.map(|corner| corner.to_array().map(f32::to_bits));
        ([a, b, c].min([b, c, a]).min([c, a, b]), triangle.layers)
    };
    let hash = |triangle: &Triangle| {
        let (corners, layers) = key(triangle);
        let mix = |hash: u64, &bits: &u32| {
            (hash.rotate_left(23) ^ u64::from(bits)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        corners.as_flattened().iter().fold(layers.0.into(), mix)
    };
    // No two entries are equal, so any sort gives the same order.
    let mut order: Vec<_> = triangles.iter().map(hash).zip(0..).collect();
    order.sort_unstable();
    let mut is_copy = vec![false; triangles.len()];
    for pair in order.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
        is_copy[pair[1].1] = key(&triangles[pair[0].1]) == key(&triangles[pair[1].1]);
    }
    let mut is_copy = is_copy.into_iter();
    triangles.retain(|_| is_copy.next() == Some(false));
}
