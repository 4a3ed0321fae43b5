//! Every fuzz target, on its seeds and on each input that once broke it.

use std::path::Path;
use std::{fs, panic};

use foretick_fuzz_targets::TARGETS;

const FUZZ: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fuzz");

#[test]
fn every_seed_gets_all_the_way_through_its_target() {
    for target in TARGETS {
        let seeds = (target.seeds)();
        assert!(!seeds.is_empty(), "{} has no seeds", target.name);
        for (number, seed) in seeds.iter().enumerate() {
            assert!((target.run)(seed), "seed {number} of {} was refused", target.name);
        }
    }
}

#[test]
fn no_input_that_once_broke_a_target_does_so_again() {
    let mut broken = Vec::new();
    for folder in fs::read_dir(Path::new(FUZZ).join("findings")).unwrap().map(Result::unwrap) {
        let target = TARGETS.iter().find(|target| folder.file_name() == target.name);
        let run = target.expect("each folder of findings is named for a target").run;
        for path in fs::read_dir(folder.path()).unwrap().map(|file| file.unwrap().path()) {
            let bytes = fs::read(&path).unwrap();
            broken.extend(panic::catch_unwind(|| run(&bytes)).err().map(|_| path));
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_target_has_its_binary() {
    let manifest = fs::read_to_string(Path::new(FUZZ).join("Cargo.toml")).unwrap();
    for name in TARGETS.iter().map(|target| target.name) {
        let source =
            fs::read_to_string(Path::new(FUZZ).join(format!("targets/{name}.rs"))).unwrap();
        assert!(manifest.contains(&format!("targets/{name}.rs")), "{name}");
        assert!(source.contains(&format!("foretick_fuzz_targets::{name}::run")), "{name}");
    }
}
