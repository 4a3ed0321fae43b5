//! Foretick's predicting client, its QUIC driver and its bots.

mod bot_driver;
mod connection;
mod desync;
mod figures;
mod notice;
mod playback;
#[cfg(feature = "quic")]
mod quic;
mod session;
mod settings;
mod stats;

pub use bot_driver::BotDriver;
pub use connection::{Action, Connection, DialId, DialSettings};
pub use desync::{Desync, DesyncError, Reproduction, differences};
pub use figures::{Corrections, Figure, Figures, Measured, ratio};
pub use notice::{Cause, Correction, EffectId, Notice};
pub use playback::Playback;
#[cfg(feature = "quic")]
pub use quic::{Bots, Client, ConnectSettings, Connecting};
pub use session::{Buffers, Session};
pub use settings::{ClientSettings, Techniques};
pub use stats::ClientStats;
