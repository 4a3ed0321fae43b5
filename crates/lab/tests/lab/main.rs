//! Traces and reports, through the lab's public API.

extern crate foretick_shared_sim as foretick;

mod dots;
mod following;
mod formats;
mod own_sets;
mod report;
