//! Foretick's real server and client cores over modelled links, in virtual time.

mod clock;
mod conditions;
mod determinism;
mod lab;
mod meter;
mod peer;
mod report;
mod summary;
mod trace;
mod wire;

pub use determinism::check_determinism;
pub use lab::{Lab, LabError};
pub use peer::Peer;
pub use summary::Summary;
pub use trace::Trace;
