//! Small text files that an operator writes: settings and keys.

use std::fs::File;
use std::io::Read;
use std::path::Path;

const MOST_BYTES: u64 = 1 << 20;

/// The file's text, in whichever Unicode encoding it was saved.
pub(super) fn read(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(size) if size as u64 > MOST_BYTES => Err(format!("{} is over 1 MiB", path.display())),
        Ok(_) => Ok(foretick_level::decode_text(&bytes).into_owned()),
        Err(error) => Err(format!("cannot read {}: {error}", path.display())),
    }
}
