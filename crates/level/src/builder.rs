//! Gathers triangles into a mesh, in the game's space.

use std::collections::HashMap;

use foretick_shared_sim::glam::{DVec3, Vec3};
use foretick_shared_sim::movement::Mesh;

use crate::error::{Problem, refuse};
use crate::{LoadOptions, UpAxis};

/// Readers count before they decode, so that a level over the limit costs little to refuse.
pub(crate) fn check_triangle_count(count: u64) -> Result<(), Problem> {
    if count > Mesh::MAX_TRIANGLES as u64 {
        refuse!("more than the limit of {} triangles", Mesh::MAX_TRIANGLES);
    }
    Ok(())
}

pub(crate) struct MeshBuilder {
    options: LoadOptions,
    mesh: Mesh,
    index_by_bits: HashMap<[u32; 3], u32>,
}

impl MeshBuilder {
    pub(crate) fn new(options: &LoadOptions) -> Result<Self, Problem> {
        if !(options.scale.is_finite() && options.scale > 0.0) {
            refuse!("the scale must be above zero, not {}", options.scale);
        }
        Ok(Self { options: *options, mesh: Mesh::default(), index_by_bits: HashMap::new() })
    }

    /// Adds a triangle that is given in the file's space, unless it has no area.
    pub(crate) fn add(&mut self, [a, b, c]: [DVec3; 3]) -> Result<(), Problem> {
        let corners = [self.place(a)?, self.place(b)?, self.place(c)?];
        let [a, b, c] = corners.map(Vec3::as_dvec3);
        if (b - a).cross(c - a) != DVec3::ZERO {
            let triangle = corners.map(|corner| self.index_of(corner));
            self.mesh.triangles.push(triangle);
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<Mesh, Problem> {
        if self.mesh.triangles.is_empty() {
            refuse!("no triangles to collide with (points, lines and flat triangles do not count)");
        }
        Ok(self.mesh)
    }

    fn place(&self, point: DVec3) -> Result<Vec3, Problem> {
        let upright = match self.options.up_axis {
            UpAxis::Y => point,
            UpAxis::Z => DVec3::new(point.x, point.z, -point.y),
        };
        // Adding zero turns -0 into 0, so that equal points have equal bits.
        let placed = (upright * self.options.scale).as_vec3() + Vec3::ZERO;
        if !placed.is_finite() {
            refuse!("the vertex {:?} is out of range", point.to_array());
        }
        Ok(placed)
    }

    fn index_of(&mut self, vertex: Vec3) -> u32 {
        *self.index_by_bits.entry(vertex.to_array().map(f32::to_bits)).or_insert_with(|| {
            self.mesh.vertices.push(vertex);
            self.mesh.vertices.len() as u32 - 1
        })
    }
}
