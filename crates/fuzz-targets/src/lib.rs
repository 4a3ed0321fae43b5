//! What each fuzz target does with its input, and the seeds that it starts from.
//!
//! A target's `run` panics on a fault. It returns whether its input got all the way through, which
//! every seed must, so that a change of format cannot leave a target fuzzing only its first check.

// The derive names its items through `::foretick`, the package that games depend on.
extern crate foretick_shared_sim as foretick;

pub mod client;
mod client_end;
pub mod common;
pub mod control;
mod fixture;
mod forge;
pub mod host;
pub mod inputs;
pub mod level_file;
pub mod level_transfer;
pub mod replay;
pub mod room;
mod script;
mod server_end;
pub mod snapshots;
pub mod token;
pub mod values;
pub mod websocket;

/// A fuzz target.
pub struct Target {
    /// Its name in fuzz/.
    pub name: &'static str,
    /// Tries one input.
    pub run: fn(&[u8]) -> bool,
    /// Makes its first inputs, from real traffic.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

macro_rules! targets {
    ($($name:ident),*) => {
        /// Every target.
        pub const TARGETS: &[Target] =
            &[$(Target { name: stringify!($name), run: $name::run, seeds: $name::seeds }),*];
    };
}

targets!(
    client,
    common,
    control,
    host,
    inputs,
    level_file,
    level_transfer,
    replay,
    room,
    snapshots,
    token,
    values,
    websocket
);
