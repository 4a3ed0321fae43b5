//! Foretick's real server and client cores over modelled links, in virtual time.

mod clock;
mod hidden_state;
mod lab;
mod meter;
mod peer;
mod summary;
mod wire;

pub use hidden_state::check_replays;
pub use lab::{Lab, LabError};
pub use peer::Peer;
pub use summary::Summary;
