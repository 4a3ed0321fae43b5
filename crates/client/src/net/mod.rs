//! Runs a connection over QUIC or a WebSocket, for a game's own frame loop.

mod bots;
mod carrier;
mod client;
mod dial;
mod driver;
mod level_cache;
mod network;
mod quic;
mod route;
mod settings;
mod shared;
mod websocket;

pub use self::bots::Bots;
pub use self::client::{Client, Connecting};
pub use self::settings::ConnectSettings;
