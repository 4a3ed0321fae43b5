//! Where a vertex is at rest: moved by the default morph weights, and then by its skin or its node.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use foretick_shared_sim::glam::{DAffine3, DMat4, DVec3};

use super::accessor::{Accessor, Accessors};
use super::document::{Document, item};
use super::scene::{self, Placement};
use crate::error::{Problem, refuse};

/// The most morph targets of one mesh.
const MOST_TARGETS: usize = 1024;

/// How one use of a mesh is posed.
pub(super) struct Pose<'a> {
    pub transform: DAffine3,
    /// The morph targets that have a weight.
    pub morphs: &'a [(usize, f64)],
    /// From the mesh's space to the file's, for each joint of its skin.
    pub joints: &'a [DAffine3],
}

/// The morph targets of a placement that have a weight. A node's own weights replace its mesh's.
pub(super) fn morphs(
    document: &Document,
    placement: &Placement,
    mesh: usize,
) -> Result<Vec<(usize, f64)>, Problem> {
    let own = placement.node.and_then(|node| document.nodes[node].weights.as_deref());
    let weights = own.or(document.meshes[mesh].weights.as_deref()).unwrap_or_default();
    if weights.len() > MOST_TARGETS {
        refuse!("more than the limit of {MOST_TARGETS} morph targets");
    }
    Ok(weights.iter().copied().enumerate().filter(|&(_, weight)| weight != 0.0).collect())
}

/// The joints of each skin, found when first needed.
#[derive(Default)]
pub(super) struct Skins {
    nodes: Vec<Option<DAffine3>>,
    joints: HashMap<usize, Vec<DAffine3>>,
}

impl Skins {
    pub fn joints(
        &mut self,
        index: usize,
        accessors: &mut Accessors,
    ) -> Result<&[DAffine3], Problem> {
        let vacant = match self.joints.entry(index) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        let skin = item(&accessors.document.skins, "skin", index)?;
        if self.nodes.is_empty() {
            self.nodes = scene::transforms(accessors.document)?;
        }
        let binds =
            skin.inverse_bind_matrices.map(|binds| accessors.open::<16>(binds)).transpose()?;
        let joints = skin.joints.iter().enumerate().map(|(joint, &node)| {
            let Some(place) = item(&self.nodes, "node", node)? else {
                refuse!("node {node} is its own ancestor")
            };
            let bind = binds.as_ref().map(|binds| binds.get(joint)).transpose()?;
            Ok(*place
                * bind.map_or(DAffine3::IDENTITY, |bind| {
                    DAffine3::from_mat4(DMat4::from_cols_array(&bind))
                }))
        });
        let joints =
            joints.collect::<Result<_, _>>().map_err(|p| p.at(format_args!("skin {index}")))?;
        Ok(vacant.insert(joints))
    }
}

/// A primitive's vertices.
pub(super) struct Vertices<'a> {
    pub positions: Accessor<'a, 3>,
    /// Displacements, and their weights.
    pub morphs: Vec<(Accessor<'a, 3>, f64)>,
    /// Joints, and their weights.
    pub influences: Vec<[Accessor<'a, 4>; 2]>,
}

impl Vertices<'_> {
    /// A vertex in the file's space, and whether it was mirrored on the way.
    pub fn get(&self, vertex: usize, pose: &Pose) -> Result<(DVec3, bool), Problem> {
        let mut point = DVec3::from(self.positions.get(vertex)?);
        for (displacements, weight) in &self.morphs {
            point += DVec3::from(displacements.get(vertex)?) * *weight;
        }
        let (mut skinned, mut total, mut handedness) = (DVec3::ZERO, 0.0, 0.0);
        for [joints, weights] in &self.influences {
            for (joint, weight) in joints.get(vertex)?.into_iter().zip(weights.get(vertex)?) {
                if weight > 0.0 {
                    let joint = item(pose.joints, "joint", joint as usize)?;
                    skinned += joint.transform_point3(point) * weight;
                    handedness += joint.matrix3.determinant().signum() * weight;
                    total += weight;
                }
            }
        }
        // In glTF a skinned mesh follows its joints, and not its node. Exporters round the weights.
        Ok(match total > 0.0 {
            true => (skinned / total, handedness < 0.0),
            false => {
                (pose.transform.transform_point3(point), pose.transform.matrix3.determinant() < 0.0)
            }
        })
    }
}
