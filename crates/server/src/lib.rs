//! Foretick's authoritative room, and the host that runs rooms over QUIC.
