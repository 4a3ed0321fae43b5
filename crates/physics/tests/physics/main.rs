//! Rigid bodies, against known physics and against their own promises.

// Expected values may come from the platform's own maths.
#![allow(clippy::disallowed_methods)]

#[macro_use]
#[path = "../../../pinned-hash/src/changed.rs"]
mod changed;

mod characters;
mod exactness;
mod joints;
mod laws;
mod level;
mod refusals;
mod rest;
#[path = "../../../pinned-hash/src/rigid.rs"]
mod rigid;
mod yard;
