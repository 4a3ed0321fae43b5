//! The deterministic simulation that Foretick's server and clients share.
//!
//! Nothing here reads a clock or does I/O.

// The derive names its items through `::foretick`, the package that games depend on.
extern crate self as foretick;

pub mod movement;

pub use glam;
