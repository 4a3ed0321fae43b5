//! Foretick's predicting client, its QUIC driver and its bots.

mod desync;
mod joining;
mod notice;
mod pilot;
#[cfg(feature = "quic")]
mod quic;
mod session;
mod settings;
mod stats;
mod tether;

pub use desync::{Desync, DesyncError, Reproduction, differences};
pub use joining::{Joining, Next, Shelf};
pub use notice::{Cause, Correction, EffectId, Notice};
pub use pilot::Pilot;
#[cfg(feature = "quic")]
pub use quic::{Bots, Client, ConnectSettings, Connecting, SendError};
pub use session::{Buffers, Session};
pub use settings::{ClientSettings, Techniques};
pub use stats::{ClientStats, Corrections, Figures, ratio};
pub use tether::Tether;
