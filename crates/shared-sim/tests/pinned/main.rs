//! The simulation gives the same bits as ever. `.ci/determinism` checks the other targets.

#![cfg(feature = "determinism")]

mod scenario;

#[test]
fn the_scenario_gives_the_pinned_hash() {
    let hash = scenario::hash();
    assert!(
        hash == scenario::PINNED,
        "the hash is {hash:#018x}, not {:#018x}: if the simulation was meant to change, \
         see \"Changing the simulation\" in docs/determinism.md",
        scenario::PINNED,
    );
}
