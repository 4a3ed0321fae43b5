//! The parts of a glTF document that place triangles.
//!
//! Everything else is skipped unread, so no material, texture or animation can spoil a level.

use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, Error, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::error::{Problem, excerpt, refuse};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Document {
    asset: Asset,
    #[serde(default)]
    extensions_required: Vec<String>,
    #[serde(default, deserialize_with = "whole")]
    pub scene: Option<usize>,
    #[serde(default)]
    pub scenes: Vec<Scene>,
    #[serde(default)]
    pub nodes: Vec<Node>,
    #[serde(default)]
    pub meshes: Vec<Mesh>,
    #[serde(default)]
    pub skins: Vec<Skin>,
    #[serde(default)]
    pub accessors: Vec<Accessor>,
    #[serde(default)]
    pub buffer_views: Vec<BufferView>,
    #[serde(default)]
    pub buffers: Vec<Buffer>,
}

impl Document {
    pub fn parse(json: &str) -> Result<Self, Problem> {
        let document: Self = match serde_json::from_str(json) {
            Ok(document) => document,
            Err(error) => {
                // Another version has another layout, which says more than the first mismatch.
                if let Ok(Versioned { asset }) = serde_json::from_str(json) {
                    asset.check_version()?;
                }
                refuse!("invalid glTF: {}", excerpt(&error.to_string()))
            }
        };
        document.asset.check_version()?;
        if let Some(name) = document.extensions_required.iter().find(|name| !is_harmless(name)) {
            return Err(unsupported(name));
        }
        Ok(document)
    }
}

/// Whether a required extension is one that we read, or is about something other than shape.
fn is_harmless(extension: &str) -> bool {
    const READ: [&str; 4] = [
        "_mesh_quantization",
        "_mesh_gpu_instancing",
        "_meshopt_compression",
        "_draco_mesh_compression",
    ];
    let is_read = extension.get(3..).is_some_and(|name| READ.contains(&name));
    const SUBJECTS: &str = "material texture technique light animation audio xmp physics collider collision_shapes \
        implicit_shapes node_visibility node_selectability node_hoverability interactivity single_root lod metadata \
        mesh_features instance_features primitive_outline mesh_manifold environment camera spawn_point seat";
    is_read || SUBJECTS.split(' ').any(|subject| extension.contains(&format!("_{subject}")))
}

pub(super) fn unsupported(extension: &str) -> Problem {
    Problem(format!("{} cannot be decoded: export the level without it", excerpt(extension)))
}

/// Follows a reference into one of the document's lists.
pub(super) fn item<'a, T>(list: &'a [T], kind: &str, index: usize) -> Result<&'a T, Problem> {
    match list.get(index) {
        Some(item) => Ok(item),
        None => refuse!("there is no {kind} {index}: the file has {}", list.len()),
    }
}

/// Reads an integer or a list of them. glTF lets an exporter write 100 as `100.0` or `1e2`.
fn whole<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
    let mut value = Value::deserialize(deserializer)?;
    let numbers = match &mut value {
        Value::Array(numbers) => numbers,
        number => std::slice::from_mut(number),
    };
    for number in numbers {
        if let Some(float) = number.as_f64().filter(|&float| float as u64 as f64 == float) {
            *number = Value::from(float as u64);
        }
    }
    T::deserialize(value).map_err(D::Error::custom)
}

/// A name that is not text is no reason to refuse a level.
fn name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(Value::deserialize(deserializer)?.as_str().unwrap_or_default().into())
}

#[derive(Deserialize)]
struct Versioned {
    asset: Asset,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Asset {
    version: String,
    min_version: Option<String>,
}

impl Asset {
    fn check_version(&self) -> Result<(), Problem> {
        if self.version.split('.').next() != Some("2") {
            refuse!("glTF version {} cannot be read: export version 2", excerpt(&self.version));
        }
        if let Some(least) =
            self.min_version.as_deref().filter(|&least| !matches!(least, "2.0" | "2" | "1.0"))
        {
            refuse!(
                "its minVersion asks for a reader of glTF {}: export version 2.0",
                excerpt(least)
            );
        }
        Ok(())
    }
}

#[derive(Deserialize)]
pub(super) struct Scene {
    #[serde(default, deserialize_with = "whole")]
    pub nodes: Vec<usize>,
}

#[derive(Deserialize)]
pub(super) struct Node {
    #[serde(default, deserialize_with = "whole")]
    pub children: Vec<usize>,
    #[serde(default, deserialize_with = "whole")]
    pub mesh: Option<usize>,
    #[serde(default, deserialize_with = "whole")]
    pub skin: Option<usize>,
    pub weights: Option<Vec<f64>>,
    #[serde(default, deserialize_with = "name")]
    pub name: String,
    pub matrix: Option<[f64; 16]>,
    pub translation: Option<[f64; 3]>,
    pub rotation: Option<[f64; 4]>,
    pub scale: Option<[f64; 3]>,
    #[serde(default)]
    pub extensions: NodeExtensions,
}

#[derive(Default, Deserialize)]
pub(super) struct NodeExtensions {
    #[serde(rename = "EXT_mesh_gpu_instancing")]
    pub instancing: Option<Instancing>,
}

#[derive(Deserialize)]
pub(super) struct Instancing {
    pub attributes: InstanceAttributes,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) struct InstanceAttributes {
    #[serde(default, deserialize_with = "whole")]
    pub translation: Option<usize>,
    #[serde(default, deserialize_with = "whole")]
    pub rotation: Option<usize>,
    #[serde(default, deserialize_with = "whole")]
    pub scale: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct Mesh {
    #[serde(default)]
    pub primitives: Vec<Primitive>,
    pub weights: Option<Vec<f64>>,
    #[serde(default, deserialize_with = "name")]
    pub name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Skin {
    #[serde(deserialize_with = "whole")]
    pub joints: Vec<usize>,
    #[serde(default, deserialize_with = "whole")]
    pub inverse_bind_matrices: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct Primitive {
    pub attributes: Attributes,
    #[serde(default, deserialize_with = "whole")]
    pub indices: Option<usize>,
    #[serde(default, deserialize_with = "whole")]
    pub mode: Option<u32>,
    #[serde(default)]
    pub targets: Vec<Attributes>,
    #[serde(default)]
    pub extensions: Extensions,
}

/// Accessors, or for Draco the ids of its attributes. Two sets give a vertex up to eight joints.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) struct Attributes {
    #[serde(default, deserialize_with = "whole")]
    pub position: Option<usize>,
    #[serde(default, deserialize_with = "whole")]
    pub joints_0: Option<usize>,
    #[serde(default, deserialize_with = "whole")]
    pub weights_0: Option<usize>,
    #[serde(default, deserialize_with = "whole")]
    pub joints_1: Option<usize>,
    #[serde(default, deserialize_with = "whole")]
    pub weights_1: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Accessor {
    #[serde(default, deserialize_with = "whole")]
    pub buffer_view: Option<usize>,
    #[serde(default, deserialize_with = "whole")]
    pub byte_offset: usize,
    #[serde(deserialize_with = "whole")]
    pub component_type: u32,
    #[serde(default)]
    pub normalized: bool,
    #[serde(deserialize_with = "whole")]
    pub count: usize,
    #[serde(rename = "type")]
    pub shape: String,
    pub sparse: Option<Sparse>,
}

#[derive(Deserialize)]
pub(super) struct Sparse {
    #[serde(deserialize_with = "whole")]
    pub count: usize,
    pub indices: SparseIndices,
    pub values: SparseValues,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SparseIndices {
    #[serde(deserialize_with = "whole")]
    pub buffer_view: usize,
    #[serde(default, deserialize_with = "whole")]
    pub byte_offset: usize,
    #[serde(deserialize_with = "whole")]
    pub component_type: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SparseValues {
    #[serde(deserialize_with = "whole")]
    pub buffer_view: usize,
    #[serde(default, deserialize_with = "whole")]
    pub byte_offset: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct BufferView {
    #[serde(deserialize_with = "whole")]
    pub buffer: usize,
    #[serde(default, deserialize_with = "whole")]
    pub byte_offset: usize,
    #[serde(deserialize_with = "whole")]
    pub byte_length: usize,
    #[serde(default, deserialize_with = "whole")]
    pub byte_stride: Option<usize>,
    #[serde(default)]
    pub extensions: Extensions,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Buffer {
    pub uri: Option<String>,
    #[serde(deserialize_with = "whole")]
    pub byte_length: u64,
}

#[derive(Default, Deserialize)]
pub(super) struct Extensions {
    #[serde(rename = "KHR_draco_mesh_compression")]
    pub draco: Option<Draco>,
    #[serde(rename = "EXT_meshopt_compression", alias = "KHR_meshopt_compression")]
    pub meshopt: Option<Meshopt>,
    #[serde(flatten)]
    others: BTreeMap<String, IgnoredAny>,
}

impl Extensions {
    /// The name of an extension that compresses this object's data, and that we cannot decode.
    pub fn unknown_compression(&self) -> Option<&str> {
        self.others.keys().map(String::as_str).find(|name| name.ends_with("_compression"))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Draco {
    #[serde(deserialize_with = "whole")]
    pub buffer_view: usize,
    pub attributes: Attributes,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Meshopt {
    #[serde(deserialize_with = "whole")]
    pub buffer: usize,
    #[serde(default, deserialize_with = "whole")]
    pub byte_offset: usize,
    #[serde(deserialize_with = "whole")]
    pub byte_length: usize,
    #[serde(deserialize_with = "whole")]
    pub byte_stride: usize,
    #[serde(deserialize_with = "whole")]
    pub count: usize,
    pub mode: String,
    pub filter: Option<String>,
}
