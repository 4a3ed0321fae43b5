//! Foretick's predicting client, its QUIC driver and its bots.

mod bot_driver;
mod desync;
mod joining;
mod notice;
#[cfg(feature = "quic")]
mod quic;
mod session;
mod settings;
mod stats;
mod tether;

pub use bot_driver::BotDriver;
pub use desync::{Desync, DesyncError, Reproduction, differences};
pub use joining::{Joining, Next, Shelf};
pub use notice::{Cause, Correction, EffectId, Notice};
#[cfg(feature = "quic")]
pub use quic::{Bots, Client, ConnectSettings, Connecting, SendError};
pub use session::{Buffers, Session};
pub use settings::{ClientSettings, Techniques};
pub use stats::{ClientStats, Corrections, Figures, ratio};
pub use tether::Tether;
