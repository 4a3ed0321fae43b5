//! Writes each target's seeds, and its kept findings, into fuzz/corpus.

use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let fuzz = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fuzz");
    for target in foretick_fuzz_targets::TARGETS {
        let corpus = fuzz.join("corpus").join(target.name);
        fs::create_dir_all(&corpus)?;
        for (number, seed) in (target.seeds)().iter().enumerate() {
            fs::write(corpus.join(format!("seed-{number}")), seed)?;
        }
        for finding in fs::read_dir(fuzz.join("findings").join(target.name)).into_iter().flatten() {
            let finding = finding?;
            fs::copy(finding.path(), corpus.join(finding.file_name()))?;
        }
    }
    Ok(())
}
