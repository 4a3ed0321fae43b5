//! Gathers triangles into a mesh, in the game's space.

use std::collections::HashMap;

use foretick_shared_sim::glam::{DVec3, Vec3};
use foretick_shared_sim::movement::{Layers, Mesh};

use crate::error::{Problem, refuse};
use crate::{LoadOptions, Loaded, Node, Selection, UpAxis};

pub(crate) struct MeshBuilder<'a> {
    options: LoadOptions,
    selection: &'a Selection,
    loaded: Loaded,
    /// By a mesh's place in the geometry and a vertex's bits.
    indices: HashMap<[u32; 4], u32>,
}

impl<'a> MeshBuilder<'a> {
    pub(crate) fn new(options: &LoadOptions, selection: &'a Selection) -> Result<Self, Problem> {
        if !(options.scale.is_finite() && options.scale > 0.0) {
            refuse!("the scale must be above zero, not {}", options.scale);
        }
        Ok(Self {
            options: *options,
            selection,
            loaded: Loaded::default(),
            indices: HashMap::new(),
        })
    }

    /// Takes the file's nodes, and returns the layers of each that is solid. Readers call it before they
    /// decode, so that a level over the limit costs little to refuse.
    pub(crate) fn choose(&mut self, mut nodes: Vec<Node>) -> Result<Vec<Option<Layers>>, Problem> {
        self.loaded.unmatched = self.selection.apply(&mut nodes);
        let solid = nodes.iter().filter(|node| node.layers.is_some());
        if solid.map(|node| node.triangles).fold(0, u64::saturating_add)
            > Mesh::MAX_TRIANGLES as u64
        {
            refuse!("more than the limit of {} triangles", Mesh::MAX_TRIANGLES);
        }
        self.loaded.nodes = nodes;
        Ok(self.loaded.nodes.iter().map(|node| node.layers).collect())
    }

    /// Adds a triangle that is given in the file's space, unless it has no area.
    pub(crate) fn add(&mut self, [a, b, c]: [DVec3; 3], layers: Layers) -> Result<(), Problem> {
        let corners = [self.place(a)?, self.place(b)?, self.place(c)?];
        let [a, b, c] = corners.map(Vec3::as_dvec3);
        if (b - a).cross(c - a) == DVec3::ZERO {
            return Ok(());
        }
        let meshes = &mut self.loaded.geometry.meshes;
        let at = meshes.iter().position(|mesh| mesh.1 == layers).unwrap_or_else(|| {
            meshes.push((Mesh::default(), layers));
            meshes.len() - 1
        });
        let Mesh { vertices, triangles } = &mut meshes[at].0;
        triangles.push(corners.map(|corner| {
            let [x, y, z] = corner.to_array().map(f32::to_bits);
            *self.indices.entry([at as u32, x, y, z]).or_insert_with(|| {
                vertices.push(corner);
                vertices.len() as u32 - 1
            })
        }));
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<Loaded, Problem> {
        let Loaded { geometry, nodes, unmatched } = &self.loaded;
        if !geometry.meshes.is_empty() {
            return Ok(self.loaded);
        } else if !nodes.iter().any(|node| node.triangles > 0 && node.layers.is_none()) {
            refuse!("no triangles to collide with (points, lines and flat triangles do not count)");
        }
        match unmatched.first() {
            Some(pattern) => refuse!("every triangle is left out, and no name matches `{pattern}`"),
            None => refuse!("every triangle is left out by the patterns or the convention"),
        }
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
}
