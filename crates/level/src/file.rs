//! What is read from disk, and how much.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path};

use crate::error::{Problem, refuse};

/// The most that is read of a level file, and of its buffers together.
pub(crate) const MAX_BYTES: u64 = 2 << 30;

pub(crate) fn read_level(path: &Path) -> Result<Vec<u8>, Problem> {
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        refuse!("this is a folder, not a glTF, GLB or OBJ file");
    }
    if metadata.len() <= MAX_BYTES {
        // A pipe states no length, so the read is bounded too.
        let bytes = read_at_most(path, MAX_BYTES + 1)?;
        if bytes.len() as u64 <= MAX_BYTES {
            return Ok(bytes);
        }
    }
    refuse!("the file is larger than the limit of {} GiB", MAX_BYTES >> 30)
}

/// Reads up to `limit` bytes of the file `name`, which must lie in the level's folder or below it.
pub(crate) fn read_beside(level: &Path, name: &str, limit: u64) -> Result<Vec<u8>, Problem> {
    const OUTSIDE: &str = "buffers are read only from the level's own folder and below";
    // Exporters on Windows write backslashes.
    let name = name.replace('\\', "/");
    // Judged by the name first, so that the answer says nothing of which files exist elsewhere.
    if name.contains(':') || climbs_out(Path::new(&name)) {
        refuse!("{OUTSIDE}");
    }
    let mut folder = level.canonicalize()?;
    folder.pop();
    let path = name.split('/').fold(folder.clone(), |path, part| path.join(part)).canonicalize()?;
    if !path.starts_with(&folder) {
        refuse!("a link leads elsewhere, and {OUTSIDE}");
    }
    // Opening a named pipe would wait for ever.
    if !path.is_file() {
        refuse!("not a regular file");
    }
    let bytes = read_at_most(&path, limit)?;
    if bytes.starts_with(LFS_POINTER) {
        refuse!("this is a Git LFS pointer, not the data");
    }
    Ok(bytes)
}

fn climbs_out(name: &Path) -> bool {
    let depth = name.components().try_fold(0_usize, |depth, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    });
    depth.is_none()
}

fn read_at_most(path: &Path, limit: u64) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

const LFS_POINTER: &[u8] = b"version https://git-lfs";

/// Names the files that people most often have in hand instead of an exported level.
pub(crate) fn foreign_kind(bytes: &[u8]) -> Option<&'static str> {
    const KINDS: [(&[u8], &str); 8] = [
        (LFS_POINTER, "a Git LFS pointer"),
        (b"Kaydara FBX", "an FBX file"),
        (b"; FBX", "an FBX file"),
        (b"BLENDER", "a Blender project"),
        (b"solid ", "an STL file"),
        (b"PK\x03\x04", "a zip archive"),
        (b"\x1f\x8b", "a gzip archive"),
        (b"<", "XML or HTML"),
    ];
    KINDS.iter().find(|(magic, _)| bytes.starts_with(magic)).map(|&(_, kind)| kind)
}
