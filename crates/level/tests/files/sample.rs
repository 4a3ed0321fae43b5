//! Writes small level files, loads them and measures the result.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use foretick_level::{LoadOptions, load};
use foretick_shared_sim::glam::Vec3;
use foretick_shared_sim::movement::Mesh;
use serde_json::{Value, json};

/// Loads `bytes` from a file whose name says nothing of its format.
pub fn load_with(bytes: impl AsRef<[u8]>, options: &LoadOptions) -> Result<Mesh, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("уровень.DAT");
    fs::write(&path, bytes).unwrap();
    load(&path, options).map_err(|error| {
        let message = error.to_string();
        assert!(message.contains("уровень.DAT: "), "{message}");
        assert!(!message.contains(char::is_control) && message.len() < 1200, "{message}");
        message
    })
}

#[track_caller]
pub fn loaded(bytes: impl AsRef<[u8]>) -> Mesh {
    load_with(bytes, &LoadOptions::default()).unwrap()
}

#[track_caller]
pub fn assert_refused(bytes: impl AsRef<[u8]>, naming: &str) {
    let message = load_with(bytes, &LoadOptions::default()).unwrap_err();
    assert!(message.contains(naming), "`{naming}` is not in: {message}");
}

/// Each triangle's normal, as long as its area.
fn faces(mesh: &Mesh) -> impl Iterator<Item = Vec3> {
    mesh.triangles.iter().map(|triangle| {
        let [a, b, c] = triangle.map(|index| mesh.vertices[index as usize]);
        (b - a).cross(c - a) / 2.0
    })
}

pub fn area(mesh: &Mesh) -> f32 {
    faces(mesh).map(Vec3::length).sum()
}

/// As long as the area only if every triangle faces the same way.
pub fn directed_area(mesh: &Mesh) -> Vec3 {
    faces(mesh).sum()
}

#[track_caller]
pub fn assert_bounds(mesh: &Mesh, low: [f32; 3], high: [f32; 3]) {
    let corners = || mesh.vertices.iter().copied();
    let found = (corners().reduce(Vec3::min).unwrap(), corners().reduce(Vec3::max).unwrap());
    let close = found.0.abs_diff_eq(low.into(), 1e-5) && found.1.abs_diff_eq(high.into(), 1e-5);
    assert!(close, "{found:?}");
}

pub const I8: u32 = 5120;
pub const U8: u32 = 5121;
pub const I16: u32 = 5122;
pub const U16: u32 = 5123;
pub const U32: u32 = 5125;
pub const F32: u32 = 5126;

/// A unit square that faces +Z.
pub const SQUARE: [f64; 12] = [0., 0., 0., 1., 0., 0., 1., 1., 0., 0., 1., 0.];

/// A glTF document and its one buffer.
#[derive(Clone)]
pub struct Gltf {
    pub json: Value,
    pub data: Vec<u8>,
}

impl Gltf {
    /// One node with [`SQUARE`]: positions in accessor 0 and indices in accessor 1.
    pub fn square() -> Self {
        let json = json!({
            "asset": {"version": "2.0"},
            "scenes": [{"nodes": [0]}],
            "nodes": [{"mesh": 0, "name": "床 ❤"}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
            "accessors": [],
            "bufferViews": [],
            "buffers": [{}],
        });
        let mut gltf = Self { json, data: Vec::new() };
        gltf.accessor(F32, 3, &SQUARE);
        gltf.accessor(U16, 1, &[0., 1., 2., 0., 2., 3.]);
        gltf
    }

    pub fn view(&mut self, component: u32, values: &[f64]) -> usize {
        let start = self.data.len();
        for &value in values {
            match component {
                I8 | U8 => self.data.push(value as i32 as u8),
                I16 | U16 => self.data.extend((value as i32 as u16).to_le_bytes()),
                U32 => self.data.extend((value as u32).to_le_bytes()),
                _ => self.data.extend((value as f32).to_le_bytes()),
            }
        }
        let view = json!({"buffer": 0, "byteOffset": start, "byteLength": self.data.len() - start});
        self.data.resize(self.data.len().next_multiple_of(4), 0);
        self.json["buffers"][0]["byteLength"] = json!(self.data.len());
        self.push("bufferViews", view)
    }

    pub fn accessor(&mut self, component: u32, width: usize, values: &[f64]) -> usize {
        let shape = ["SCALAR", "VEC2", "VEC3", "VEC4"].get(width - 1).unwrap_or(&"MAT4");
        let (view, count) = (self.view(component, values), values.len() / width);
        let accessor =
            json!({"bufferView": view, "componentType": component, "type": shape, "count": count});
        self.push("accessors", accessor)
    }

    /// Replaces some of the positions in accessor 0.
    pub fn make_sparse(&mut self, indices: &[f64], values: &[f64]) {
        self.json["accessors"][0]["sparse"] = json!({
            "count": indices.len(),
            "indices": {"bufferView": self.view(U8, indices), "componentType": U8},
            "values": {"bufferView": self.view(F32, values)},
        });
    }

    fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.json[list].as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    pub fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    pub fn with_uri(&self, uri: &str) -> String {
        let mut json = self.json.clone();
        json["buffers"][0]["uri"] = json!(uri);
        format!("{json:#}")
    }

    pub fn embedded(&self) -> String {
        let data = BASE64_STANDARD.encode(&self.data);
        self.with_uri(&format!("data:application/octet-stream;base64,{data}"))
    }

    pub fn glb(&self) -> Vec<u8> {
        let mut json = self.json.to_string().into_bytes();
        json.resize(json.len().next_multiple_of(4), b' ');
        let word = |value: usize| (value as u32).to_le_bytes();
        let header = [*b"glTF", word(2), word(28 + json.len() + self.data.len())].concat();
        let (json_header, data_header) =
            ([word(json.len()), *b"JSON"].concat(), [word(self.data.len()), *b"BIN\0"].concat());
        [header, json_header, json, data_header, self.data.clone()].concat()
    }
}

/// Every number in a document.
pub fn numbers(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().flat_map(numbers).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(numbers).collect(),
        Value::Number(_) => vec![value],
        _ => Vec::new(),
    }
}
