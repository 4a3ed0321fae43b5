//! Fast multiplayer games over QUIC.

pub mod cli;
