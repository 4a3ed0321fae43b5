//! The primitives of a mesh that are made of triangles.

use foretick_shared_sim::glam::{DAffine3, DVec3};

use super::accessor::Accessors;
use super::document::{Document, Mesh, Primitive, item, unsupported};
use crate::builder::MeshBuilder;
use crate::error::{Problem, refuse};

#[derive(Clone, Copy)]
enum Topology {
    List,
    Strip,
    Fan,
}

/// A primitive with at least one triangle.
struct Surface {
    primitive: usize,
    topology: Topology,
    positions: usize,
    indices: Option<usize>,
    triangles: usize,
}

/// The surfaces of one mesh, counted without reading a buffer.
pub(super) struct Surfaces {
    surfaces: Vec<Surface>,
    pub triangles: u64,
}

impl Surfaces {
    pub fn of(mesh: &Mesh, document: &Document) -> Result<Self, Problem> {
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
        transform: &DAffine3,
        accessors: &mut Accessors,
    ) -> Result<(), Problem> {
        self.surfaces.iter().try_for_each(|surface| {
            let added = surface.add_to(builder, transform, accessors);
            added.map_err(|p| p.at(format_args!("primitive {}", surface.primitive)))
        })
    }
}

impl Surface {
    fn of(
        source: &Primitive,
        primitive: usize,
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
        if let Some(name) = source.extensions.compression()
            && declared(positions)?.buffer_view.is_none()
        {
            return Err(unsupported(name));
        }
        let corners = declared(source.indices.unwrap_or(positions))?.count;
        let triangles = match topology {
            Topology::List if corners % 3 != 0 => {
                refuse!("{corners} corners do not make whole triangles")
            }
            Topology::List => corners / 3,
            Topology::Strip | Topology::Fan => corners.saturating_sub(2),
        };
        let surface = Self { primitive, topology, positions, indices: source.indices, triangles };
        Ok((triangles > 0).then_some(surface))
    }

    fn add_to(
        &self,
        builder: &mut MeshBuilder,
        transform: &DAffine3,
        accessors: &mut Accessors,
    ) -> Result<(), Problem> {
        let positions = accessors.open::<3>(self.positions)?;
        let indices = self.indices.map(|index| accessors.open_indices(index)).transpose()?;
        let point = |corner| -> Result<DVec3, Problem> {
            let vertex = match &indices {
                Some(indices) => indices.get(corner)?[0] as usize,
                None => corner,
            };
            Ok(transform.transform_point3(positions.get(vertex)?.into()))
        };
        let mirrored = transform.matrix3.determinant() < 0.0;
        for i in 0..self.triangles {
            let [a, b, c] = match self.topology {
                Topology::List => [3 * i, 3 * i + 1, 3 * i + 2],
                Topology::Strip => [i, i + 1 + i % 2, i + 2 - i % 2],
                Topology::Fan => [0, i + 1, i + 2],
            };
            let (b, c) = if mirrored { (c, b) } else { (b, c) };
            builder.add([point(a)?, point(b)?, point(c)?])?;
        }
        Ok(())
    }
}
