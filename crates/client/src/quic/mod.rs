//! Runs a connection over QUIC, for a game's own frame loop.

mod bots;
mod client;
mod driver;
mod level_cache;
mod network;
mod route;
mod settings;

pub use self::bots::Bots;
pub use self::client::{Client, Connecting};
pub use self::settings::ConnectSettings;
