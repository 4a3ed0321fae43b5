//! Foretick's real server and client cores over modelled links, in virtual time.

mod accuracy;
mod client;
mod clock;
mod determinism;
mod error;
mod hook_runtime;
mod lab;
mod meter;
mod network;
mod peer;
mod report;
mod server;
mod summary;
mod trace;

pub use accuracy::Spread;
pub use determinism::check_determinism;
pub use error::LabError;
pub use lab::Lab;
pub use peer::Peer;
pub use summary::Summary;
pub use trace::Trace;
