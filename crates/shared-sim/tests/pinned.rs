//! The simulation gives the same bits as ever. `.ci/determinism` checks the other targets.

#![cfg(feature = "determinism")]

#[macro_use]
#[path = "../../pinned-hash/src/changed.rs"]
mod changed;
#[path = "../../pinned-hash/src/glam_math.rs"]
mod glam_math;
#[path = "../../pinned-hash/src/scenario.rs"]
mod scenario;

#[track_caller]
fn assert_pinned(hash: u64, pinned: u64) {
    assert!(
        hash == pinned,
        "the hash is {hash:#018x}, not {pinned:#018x}: if results were meant to change, \
         see \"Changing the simulation\" in docs/determinism.md",
    );
}

#[test]
fn the_scenario_gives_the_pinned_hash() {
    assert_pinned(scenario::hash(), scenario::PINNED);
}

#[test]
fn glam_gives_the_pinned_hash() {
    assert_pinned(glam_math::hash(), glam_math::PINNED);
}
