//! Characters and bodies, on levels built for each case.

// Expected values may come from the platform's own maths.
#![allow(clippy::disallowed_methods)]

#[macro_use]
#[path = "../../../pinned-hash/src/changed.rs"]
mod changed;

mod air;
mod bodies;
mod casts;
mod course;
mod crowds;
mod ground;
mod levels;
mod platforms;
mod purity;
mod reference;
mod shapes;
mod steps;
mod sweeps;
mod terrain;
mod walls;
mod yard;
