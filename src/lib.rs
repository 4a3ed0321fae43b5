//! Fast multiplayer games over QUIC.
