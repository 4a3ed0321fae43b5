//! Foretick's authoritative room, and the host that runs rooms over QUIC.

#[cfg(feature = "quic")]
mod host;
mod room;
#[cfg(feature = "quic")]
mod token;

#[cfg(feature = "quic")]
pub use host::{Server, ServerError, ServerSettings, ServerStats};
pub use room::{Output, Room, RoomSettings, RoomStats, SettingsError, verify_replay};
#[cfg(feature = "quic")]
pub use token::{KeyError, Pass, TokenKey, TokenSigner};
