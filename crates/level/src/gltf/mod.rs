//! glTF 2, as JSON or as GLB.

mod accessor;
mod buffers;
mod container;
mod document;
mod draco;
mod meshopt;
mod pose;
mod scene;
mod surface;

use std::path::Path;

use accessor::Accessors;
use buffers::Buffers;
use container::Container;
pub(crate) use container::GLB_MAGIC;
use document::{Document, item};
use pose::{Pose, Skins};
use scene::Placement;
use surface::Surfaces;

use crate::Node;
use crate::builder::MeshBuilder;
use crate::error::{Problem, refuse};

/// The most triangles that morph targets move, with each counted once for each target.
const MOST_MORPHED: u64 = 32_000_000;

pub(crate) fn read_binary(
    bytes: &[u8],
    path: &Path,
    builder: &mut MeshBuilder,
) -> Result<(), Problem> {
    let Container { json, binary } = Container::parse(bytes)?;
    // Some exporters pad the chunk with zeros instead of spaces.
    read_json(foretick_shared_sim::text::decode(json).trim_end_matches('\0'), binary, path, builder)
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

    let placements = scene::placements(&document)?;
    let nodes = placements.iter().map(|placement| {
        let own = placement.node.map(|node| &document.nodes[node].name);
        let mut node = Node {
            names: own.cloned().into_iter().collect(),
            parent: placement.parent,
            ..Node::default()
        };
        if let Some(mesh) = placement.mesh {
            let count = || {
                Ok(item(&meshes, "mesh", mesh)?
                    .triangles
                    .saturating_mul(placement.copies(&document)? as u64))
            };
            node.triangles = count().map_err(|problem| at_node(problem, placement))?;
            node.names.push(document.meshes[mesh].name.chars().take(256).collect());
        }
        Ok(node)
    });
    let layers = builder.choose(nodes.collect::<Result<_, Problem>>()?)?;

    let buffers = Buffers::new(&document, binary_chunk, path);
    let (mut accessors, mut skins, mut morphed) =
        (Accessors::new(&document, &buffers), Skins::default(), 0);
    for (placement, layers) in placements.iter().zip(layers) {
        let (Some(mesh), Some(layers)) =
            (placement.mesh.filter(|&mesh| meshes[mesh].triangles > 0), layers)
        else {
            continue;
        };
        let mut add = || {
            let morphs = pose::morphs(&document, placement, mesh)?;
            let skin = placement.node.and_then(|node| document.nodes[node].skin);
            let joints = skin
                .map(|skin| skins.joints(skin, &mut accessors))
                .transpose()?
                .unwrap_or_default();
            (0..placement.copies(&document)?).try_for_each(|copy| {
                morphed += meshes[mesh].triangles * morphs.len() as u64;
                if morphed > MOST_MORPHED {
                    refuse!(
                        "more than the limit of {MOST_MORPHED} triangles that morph targets move"
                    );
                }
                let pose = Pose {
                    transform: placement.transform(copy, &mut accessors)?,
                    morphs: &morphs,
                    joints,
                };
                let added = meshes[mesh].add_to(builder, layers, &pose, &mut accessors);
                added.map_err(|p| p.at(format_args!("mesh {mesh}")))
            })
        };
        add().map_err(|problem| at_node(problem, placement))?;
    }
    Ok(())
}

fn at_node(problem: Problem, placement: &Placement) -> Problem {
    match placement.node {
        Some(node) => problem.at(format_args!("node {node}")),
        None => problem,
    }
}
