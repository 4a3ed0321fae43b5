//! What the server sends to each client on a tick: a [`Header`], the client's own set exactly,
//! the entities that it watches, and a bit that says whether any that is new to it had to wait.
//!
//! Everything is coded against earlier snapshots that the client has acked, and against nothing
//! else, so each snapshot decodes whatever became of those around it.

mod choice;
mod codebook;
mod codes;
mod exact;
mod fragment;
mod header;
mod layout;
mod motion;
mod sample;
mod segment;
mod trainer;

pub use choice::{Choice, aged, youngest};
pub use codebook::{Codebook, EDITION_BITS, EDITIONS};
pub use exact::{ExactSet, Status};
pub use fragment::{MAX_SNAPSHOT, Reassembler, fragment};
pub use header::{Echo, Header, MAX_ECHOES};
pub use layout::ViewLayout;
pub use motion::{Ages, Baselines};
pub use sample::{EXTRAPOLATE_MS, Identity, Sample, draw};
pub use segment::{Op, Segments};
pub use trainer::Trainer;

/// How many ticks back a baseline, or a rewind, can reach.
pub const WINDOW: u32 = 128;
/// What a QUIC datagram holds on any path, in bytes, less a WebTransport prefix.
pub const MAX_DATAGRAM: usize = 1150;
