//! Foretick's messages and codecs. docs/wire.md describes the formats.
//!
//! Nothing here reads a clock or does I/O, and no decoder panics, whatever it is given.

#[cfg(test)]
extern crate foretick_shared_sim as foretick;

pub mod bits;
pub mod common;
pub mod control;
pub mod framing;
pub mod input_log;
pub mod input_packet;
pub mod rate_control;
pub mod reliable;
pub mod replay;
pub mod setup;
pub mod snapshot;

pub use foretick_shared_sim::{record, text};
