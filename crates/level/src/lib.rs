//! Reads glTF, GLB and OBJ files into Foretick's collision meshes.
//!
//! ```no_run
//! use foretick_level::{LoadOptions, UpAxis, load};
//!
//! let mut centimetres = LoadOptions::default();
//! (centimetres.scale, centimetres.up_axis) = (0.01, UpAxis::Z);
//! let mesh = load("warehouse.obj", &centimetres)?;
//! println!("{} triangles", mesh.triangles.len());
//! # Ok::<(), foretick_level::LoadError>(())
//! ```

mod builder;
mod error;
mod file;
mod gltf;
mod obj;
mod options;
mod polygon;
mod selection;

use std::path::Path;

use foretick_shared_sim::movement::{Geometry, Mesh};

use builder::MeshBuilder;
pub use error::LoadError;
use error::{Problem, refuse};
pub use obj::write_obj;
pub use options::{LoadOptions, UpAxis};
#[doc(hidden)]
pub use selection::Node;
pub use selection::{Convention, Selection};

/// Reads the triangles of a glTF, GLB or OBJ file, which is recognised by its content.
///
/// Identical vertices are joined, and triangles with no area are left out.
///
/// # Errors
///
/// If the file cannot be read, is broken, names a buffer outside its own folder, or
/// has no triangles or more than [`Mesh::MAX_TRIANGLES`].
pub fn load(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Mesh, LoadError> {
    let mut geometry = load_selection(path, options, &Selection::default())?;
    Ok(geometry.meshes.pop().map(|(mesh, _)| mesh).unwrap_or_default())
}

/// The same for some of a file's nodes, with a mesh for each set of layers.
///
/// # Errors
///
/// As [`load`]. Only the triangles that are selected count.
pub fn load_selection(
    path: impl AsRef<Path>,
    options: &LoadOptions,
    selection: &Selection,
) -> Result<Geometry, LoadError> {
    Ok(load_with_nodes(path.as_ref(), options, selection)?.geometry)
}

/// A level, and what became of the file's nodes.
#[doc(hidden)]
#[derive(Default)]
pub struct Loaded {
    pub geometry: Geometry,
    pub nodes: Vec<Node>,
    /// The patterns that match no node.
    pub unmatched: Vec<String>,
}

#[doc(hidden)]
pub fn load_with_nodes(
    path: &Path,
    options: &LoadOptions,
    selection: &Selection,
) -> Result<Loaded, LoadError> {
    read(path, options, selection).map_err(|problem| LoadError::new(path, problem))
}

fn read(path: &Path, options: &LoadOptions, selection: &Selection) -> Result<Loaded, Problem> {
    let mut builder = MeshBuilder::new(options, selection)?;
    let bytes = file::read_level(path)?;
    if let Some(kind) = file::foreign_kind(&bytes) {
        refuse!("this is {kind}, not a glTF, GLB or OBJ file");
    }
    if bytes.starts_with(gltf::GLB_MAGIC) {
        gltf::read_binary(&bytes, path, &mut builder)?;
    } else {
        let text = foretick_shared_sim::text::decode(&bytes);
        if text.trim_start().starts_with('{') {
            gltf::read_json(&text, None, path, &mut builder)?;
        } else {
            obj::read(&text, &mut builder)?;
        }
    }
    builder.finish()
}
