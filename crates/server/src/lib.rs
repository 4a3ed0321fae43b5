//! Foretick's authoritative room, the host that seats clients in rooms, and its driver for the network.

mod hooks;
pub mod host;
mod net;
mod rate_limit;
mod room;
mod token;

pub use hooks::{Applicant, Hooks, Poster};
pub use host::{ServerError, ServerSettings, ServerStats};
pub use net::{Server, survive_file_size_limit};
pub use room::{Output, Room, RoomSettings, RoomStats, SettingsError, verify_replay};
pub use token::{KeyError, Pass, TokenKey, TokenSigner};

/// Nothing behind this crate's locks is ever left half changed, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
