//! Where a document's nodes put its meshes.

use foretick_shared_sim::glam::{DAffine3, DMat4, DQuat, DVec3, DVec4};

use super::accessor::Accessors;
use super::document::{Document, InstanceAttributes, Node, item};
use crate::error::{Problem, refuse};

/// A node of the default scene. GPU instancing may repeat its mesh.
pub(super) struct Placement {
    /// `None` in a document that has only meshes.
    pub node: Option<usize>,
    /// Its parent's place among the placements.
    pub parent: Option<usize>,
    pub mesh: Option<usize>,
    transform: DAffine3,
    instances: InstanceAttributes,
}

impl Placement {
    pub fn copies(&self, document: &Document) -> Result<usize, Problem> {
        let InstanceAttributes { translation, rotation, scale } = self.instances;
        match translation.or(rotation).or(scale) {
            Some(index) => Ok(item(&document.accessors, "accessor", index)?.count),
            None => Ok(1),
        }
    }

    /// From the mesh's space to the file's, for one of the copies.
    pub fn transform(&self, copy: usize, accessors: &mut Accessors) -> Result<DAffine3, Problem> {
        let InstanceAttributes { translation, rotation, scale } = self.instances;
        let translation = translation.map(|index| accessors.open(index)?.get(copy)).transpose()?;
        let rotation = rotation.map(|index| accessors.open(index)?.get(copy)).transpose()?;
        let scale = scale.map(|index| accessors.open(index)?.get(copy)).transpose()?;
        Ok(self.transform * compose(translation, rotation, scale)?)
    }
}

/// The nodes of the default scene, in the document's order.
pub(super) fn placements(document: &Document) -> Result<Vec<Placement>, Problem> {
    if document.nodes.is_empty() && document.scenes.is_empty() {
        let (transform, instances) = (DAffine3::IDENTITY, InstanceAttributes::default());
        let alone =
            |mesh| Placement { node: None, parent: None, mesh: Some(mesh), transform, instances };
        return Ok((0..document.meshes.len()).map(alone).collect());
    }

    walk(document, roots(document)?)
}

/// Where each node is, in whichever scene, for skins. One that is its own ancestor is nowhere.
pub(super) fn transforms(document: &Document) -> Result<Vec<Option<DAffine3>>, Problem> {
    let mut transforms = vec![None; document.nodes.len()];
    for placement in walk(document, parentless(document)?)? {
        placement.node.into_iter().for_each(|node| transforms[node] = Some(placement.transform));
    }
    Ok(transforms)
}

fn walk(document: &Document, roots: Vec<usize>) -> Result<Vec<Placement>, Problem> {
    let mut placements = Vec::<Placement>::new();
    let mut reached = vec![false; document.nodes.len()];
    let mut pending: Vec<_> = roots.into_iter().rev().map(|root| (root, None)).collect();
    // glTF allows a node one parent. Holding files to that also bounds this walk by their size.
    while let Some((index, parent)) = pending.pop() {
        let node = item(&document.nodes, "node", index)?;
        if std::mem::replace(&mut reached[index], true) {
            refuse!("node {index}: it has two parents, or is its own ancestor");
        }
        let above = parent.map_or(DAffine3::IDENTITY, |parent: usize| placements[parent].transform);
        let transform = above * local(node).map_err(|p| p.at(format_args!("node {index}")))?;
        pending.extend(node.children.iter().rev().map(|&child| (child, Some(placements.len()))));
        let instancing = node.extensions.instancing.as_ref();
        let instances = instancing.map(|instancing| instancing.attributes).unwrap_or_default();
        placements.push(Placement {
            node: Some(index),
            parent,
            mesh: node.mesh,
            transform,
            instances,
        });
    }
    Ok(placements)
}

fn roots(document: &Document) -> Result<Vec<usize>, Problem> {
    if !document.scenes.is_empty() {
        return Ok(item(&document.scenes, "scene", document.scene.unwrap_or(0))?.nodes.clone());
    }
    parentless(document)
}

fn parentless(document: &Document) -> Result<Vec<usize>, Problem> {
    let mut is_root = vec![true; document.nodes.len()];
    for &child in document.nodes.iter().flat_map(|node| &node.children) {
        item(&document.nodes, "node", child)?;
        is_root[child] = false;
    }
    Ok((0..is_root.len()).filter(|&index| is_root[index]).collect())
}

fn local(node: &Node) -> Result<DAffine3, Problem> {
    match &node.matrix {
        Some(matrix) => Ok(DAffine3::from_mat4(DMat4::from_cols_array(matrix))),
        None => compose(node.translation, node.rotation, node.scale),
    }
}

fn compose(
    translation: Option<[f64; 3]>,
    rotation: Option<[f64; 4]>,
    scale: Option<[f64; 3]>,
) -> Result<DAffine3, Problem> {
    // Exporters round a rotation's digits, and one that is not of unit length would also scale.
    let Some(rotation) = rotation.map_or(DVec4::W, DVec4::from).try_normalize() else {
        refuse!("its rotation is not a unit quaternion")
    };
    Ok(DAffine3::from_scale_rotation_translation(
        scale.map_or(DVec3::ONE, DVec3::from),
        DQuat::from_vec4(rotation),
        translation.map_or(DVec3::ZERO, DVec3::from),
    ))
}
