//! The primitives of a mesh that are made of triangles.

use std::cell::OnceCell;

use foretick_shared_sim::movement::Layers;

use super::accessor::Accessors;
use super::document::{Attributes, Document, Draco, Mesh, Primitive, item, unsupported};
use super::draco::DracoMesh;
use super::pose::{Pose, Vertices};
use crate::builder::MeshBuilder;
use crate::error::{Problem, refuse};

#[derive(Clone, Copy)]
enum Topology {
    List,
    Strip,
    Fan,
}

/// A primitive with at least one triangle.
struct Surface<'a> {
    source: &'a Primitive,
    index: usize,
    topology: Topology,
    positions: usize,
    triangles: usize,
    /// Its compressed form, unless the file has a plain one too.
    draco: Option<&'a Draco>,
    decoded: OnceCell<Decoded>,
}

/// What Draco gave: triangles, and as floats the attributes that [`listed`] has.
struct Decoded(Vec<[usize; 3]>, [Option<Vec<u8>>; 5]);

fn listed(attributes: Attributes) -> [Option<usize>; 5] {
    let Attributes { position, joints_0, weights_0, joints_1, weights_1 } = attributes;
    [position, joints_0, weights_0, joints_1, weights_1]
}

/// The surfaces of one mesh, counted without reading a buffer.
pub(super) struct Surfaces<'a> {
    surfaces: Vec<Surface<'a>>,
    pub triangles: u64,
}

impl<'a> Surfaces<'a> {
    pub fn of(mesh: &'a Mesh, document: &Document) -> Result<Self, Problem> {
        let mut surfaces = Vec::new();
        for (index, primitive) in mesh.primitives.iter().enumerate() {
            let surface = Surface::of(primitive, index, document);
            surfaces.extend(surface.map_err(|p| p.at(format_args!("primitive {index}")))?);
        }
        let triangles = surfaces.iter().map(|s| s.triangles as u64).fold(0, u64::saturating_add);
        Ok(Self { surfaces, triangles })
    }

    pub fn add_to(
        &self,
        builder: &mut MeshBuilder,
        layers: Layers,
        pose: &Pose,
        accessors: &mut Accessors,
    ) -> Result<(), Problem> {
        self.surfaces.iter().try_for_each(|surface| {
            let added = surface.add_to(builder, layers, pose, accessors);
            added.map_err(|p| p.at(format_args!("primitive {}", surface.index)))
        })
    }
}

impl<'a> Surface<'a> {
    fn of(
        source: &'a Primitive,
        index: usize,
        document: &Document,
    ) -> Result<Option<Self>, Problem> {
        let topology = match source.mode {
            Some(0..=3) => return Ok(None),
            Some(4) | None => Topology::List,
            Some(5) => Topology::Strip,
            Some(6) => Topology::Fan,
            Some(mode) => refuse!("{mode} is not a primitive mode"),
        };
        let Some(positions) = source.attributes.position else { return Ok(None) };
        let declared = |index| item(&document.accessors, "accessor", index);
        // Compression does no harm where the file also carries a plain copy.
        let is_plain = declared(positions)?.buffer_view.is_some();
        if let Some(name) = source.extensions.unknown_compression().filter(|_| !is_plain) {
            return Err(unsupported(name));
        }
        let draco = source.extensions.draco.as_ref().filter(|_| !is_plain);
        let corners = declared(source.indices.unwrap_or(positions))?.count;
        let triangles = match topology {
            Topology::List if corners % 3 != 0 => {
                refuse!("{corners} corners do not make whole triangles")
            }
            Topology::List => corners / 3,
            Topology::Strip | Topology::Fan => corners.saturating_sub(2),
        };
        let surface =
            Self { source, index, topology, positions, triangles, draco, decoded: OnceCell::new() };
        Ok((triangles > 0).then_some(surface))
    }

    fn decode(&self, draco: &Draco, accessors: &Accessors) -> Result<&Decoded, Problem> {
        if let Some(decoded) = self.decoded.get() {
            return Ok(decoded);
        }
        let bytes = accessors.buffers.view(draco.buffer_view)?.0;
        // Any number of primitives can name one view.
        accessors.buffers.claim(bytes.len() as u64)?;
        let (mesh, mut floats) = (DracoMesh::decode(bytes, self.triangles)?, [const { None }; 5]);
        for (slot, id) in listed(draco.attributes).into_iter().enumerate() {
            if let Some(id) = id {
                let values = mesh.attribute(id, if slot == 0 { 3 } else { 4 })?;
                accessors.buffers.claim(4 * values.len() as u64)?;
                floats[slot] = Some(values.into_iter().flat_map(f32::to_le_bytes).collect());
            }
        }
        Ok(self.decoded.get_or_init(|| Decoded(mesh.triangles().collect(), floats)))
    }

    fn vertices<'s, 'b: 's>(
        &'s self,
        pose: &Pose,
        accessors: &mut Accessors<'b>,
    ) -> Result<Vertices<'s>, Problem> {
        let decoded = self.draco.map(|draco| self.decode(draco, accessors)).transpose()?;
        let floats = |slot: usize| decoded.and_then(|decoded| decoded.1[slot].as_deref());
        let positions = match floats(0) {
            Some(floats) => accessors.open_decoded(self.positions, floats)?,
            None => accessors.open(self.positions)?,
        };
        let mut vertices = Vertices { positions, morphs: Vec::new(), influences: Vec::new() };
        for &(target, weight) in pose.morphs {
            if let Some(displacements) =
                self.source.targets.get(target).and_then(|target| target.position)
            {
                vertices.morphs.push((accessors.open(displacements)?, weight));
            }
        }
        let attributes = listed(self.source.attributes);
        for slot in [1, 3].into_iter().filter(|_| !pose.joints.is_empty()) {
            if let (Some(joints), Some(weights)) = (attributes[slot], attributes[slot + 1]) {
                let mut open = |index, slot| match floats(slot) {
                    Some(floats) => accessors.open_decoded(index, floats),
                    None => accessors.open(index),
                };
                vertices.influences.push([open(joints, slot)?, open(weights, slot + 1)?]);
            }
        }
        Ok(vertices)
    }

    fn add_to(
        &self,
        builder: &mut MeshBuilder,
        layers: Layers,
        pose: &Pose,
        accessors: &mut Accessors,
    ) -> Result<(), Problem> {
        let vertices = self.vertices(pose, accessors)?;
        let mut add = |[a, b, c]: [usize; 3]| {
            let [(a, mirrored), (b, _), (c, _)] =
                [vertices.get(a, pose)?, vertices.get(b, pose)?, vertices.get(c, pose)?];
            builder.add(if mirrored { [a, c, b] } else { [a, b, c] }, layers)
        };
        if let Some(Decoded(triangles, _)) = self.decoded.get() {
            return triangles.iter().copied().try_for_each(add);
        }
        let indices = self.source.indices.map(|index| accessors.open_indices(index)).transpose()?;
        let vertex = |corner| {
            indices
                .as_ref()
                .map_or(Ok(corner), |indices| indices.get(corner).map(|[at]| at as usize))
        };
        for i in 0..self.triangles {
            let [a, b, c] = match self.topology {
                Topology::List => [3 * i, 3 * i + 1, 3 * i + 2],
                Topology::Strip => [i, i + 1 + i % 2, i + 2 - i % 2],
                Topology::Fan => [0, i + 1, i + 2],
            };
            add([vertex(a)?, vertex(b)?, vertex(c)?])?;
        }
        Ok(())
    }
}
