//! The simulation gives the same bits as ever. `.ci/determinism` checks the other targets.

#![cfg(feature = "determinism")]

#[macro_use]
mod changed;
mod glam_math;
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
