//! Foretick's predicting client, its native driver and its bots.

mod bot_driver;
mod connection;
mod desync;
mod figures;
#[cfg(feature = "net")]
mod net;
mod notice;
mod playback;
mod session;
mod settings;
mod stats;

pub use bot_driver::BotDriver;
pub use connection::{Action, Connection, DialId, DialSettings};
pub use desync::{Desync, DesyncError, Reproduction, differences};
pub use figures::{Corrections, Figure, Figures, Measured, ratio};
#[cfg(feature = "net")]
pub use net::{Bots, Client, ConnectSettings, Connecting};
pub use notice::{Cause, Correction, EffectId, Notice};
pub use playback::Playback;
pub use session::{Buffers, Session};
pub use settings::{ClientSettings, Techniques};
pub use stats::ClientStats;
