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
mod text;

use std::path::Path;

use foretick_shared_sim::movement::Mesh;

use builder::MeshBuilder;
pub use error::LoadError;
use error::{Problem, refuse};
pub use obj::write_obj;
pub use options::{LoadOptions, UpAxis};
pub use text::decode_text;

/// Reads the triangles of a glTF, GLB or OBJ file, which is recognised by its content.
///
/// Identical vertices are joined, and triangles with no area are left out.
///
/// # Errors
///
/// If the file cannot be read, is broken or compressed, names a buffer outside its own folder, or
/// has no triangles or more than [`Mesh::MAX_TRIANGLES`].
pub fn load(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Mesh, LoadError> {
    let path = path.as_ref();
    read(path, options).map_err(|problem| LoadError::new(path, problem))
}

fn read(path: &Path, options: &LoadOptions) -> Result<Mesh, Problem> {
    let mut builder = MeshBuilder::new(options)?;
    let bytes = file::read_level(path)?;
    if let Some(kind) = file::foreign_kind(&bytes) {
        refuse!("this is {kind}, not a glTF, GLB or OBJ file");
    }
    if bytes.starts_with(gltf::GLB_MAGIC) {
        gltf::read_binary(&bytes, path, &mut builder)?;
    } else {
        let text = decode_text(&bytes);
        if text.trim_start().starts_with('{') {
            gltf::read_json(&text, None, path, &mut builder)?;
        } else {
            obj::read(&text, &mut builder)?;
        }
    }
    builder.finish()
}
