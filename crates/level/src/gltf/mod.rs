//! glTF 2, as JSON or as GLB.

mod accessor;
mod buffers;
mod container;
mod document;
mod scene;
mod surface;

use std::path::Path;

use accessor::Accessors;
use buffers::Buffers;
use container::Container;
pub(crate) use container::GLB_MAGIC;
use document::{Document, item};
use scene::Placement;
use surface::Surfaces;

use crate::builder::{MeshBuilder, check_triangle_count};
use crate::error::Problem;

pub(crate) fn read_binary(
    bytes: &[u8],
    path: &Path,
    builder: &mut MeshBuilder,
) -> Result<(), Problem> {
    let Container { json, binary } = Container::parse(bytes)?;
    // Some exporters pad the chunk with zeros instead of spaces.
    read_json(crate::decode_text(json).trim_end_matches('\0'), binary, path, builder)
}

pub(crate) fn read_json(
    json: &str,
    binary_chunk: Option<&[u8]>,
    path: &Path,
    builder: &mut MeshBuilder,
) -> Result<(), Problem> {
    let document = Document::parse(json)?;
    let meshes = document.meshes.iter().enumerate().map(|(index, mesh)| {
        Surfaces::of(mesh, &document).map_err(|p| p.at(format_args!("mesh {index}")))
    });
    let meshes = meshes.collect::<Result<Vec<_>, _>>()?;

    let mut solids = Vec::new();
    let mut triangles = 0_u64;
    for placement in scene::placements(&document)? {
        let at_node = |problem| at_node(problem, &placement);
        let surfaces = item(&meshes, "mesh", placement.mesh).map_err(at_node)?;
        let copies = placement.copies(&document).map_err(at_node)?;
        triangles = triangles.saturating_add(surfaces.triangles.saturating_mul(copies as u64));
        if surfaces.triangles > 0 {
            solids.push((placement, surfaces, copies));
        }
    }
    check_triangle_count(triangles)?;

    let buffers = Buffers::new(&document, binary_chunk, path);
    let mut accessors = Accessors::new(&document, &buffers);
    for (placement, surfaces, copies) in solids {
        let added = (0..copies).try_for_each(|copy| {
            let transform = placement.transform(copy, &mut accessors)?;
            let added = surfaces.add_to(builder, &transform, &mut accessors);
            added.map_err(|p| p.at(format_args!("mesh {}", placement.mesh)))
        });
        added.map_err(|problem| at_node(problem, &placement))?;
    }
    Ok(())
}

fn at_node(problem: Problem, placement: &Placement) -> Problem {
    match placement.node {
        Some(node) => problem.at(format_args!("node {node}")),
        None => problem,
    }
}
