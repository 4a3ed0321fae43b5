//! Small text files that an operator writes: settings, keys and certificates.

use std::fs::File;
use std::io::Read;
use std::path::Path;

const MOST_BYTES: u64 = 4 << 20;

/// The file's text, in whichever Unicode encoding it was saved.
///
/// # Errors
/// If it cannot be read or is over 4 MiB. The error quotes nothing from it.
pub fn read_text(path: &Path) -> Result<String, String> {
    // Any other error would quote it.
    if path.to_string_lossy().contains("-----BEGIN") {
        return Err("expected the name of a PEM file, and got its contents".into());
    }
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(size) if size as u64 > MOST_BYTES => Err(format!("{} is over 4 MiB", path.display())),
        Ok(_) => Ok(foretick_shared_sim::text::decode(&bytes).into_owned()),
        Err(error) => Err(format!("cannot read {}: {error}", path.display())),
    }
}
