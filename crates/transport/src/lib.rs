//! The QUIC and WebSocket set-up that Foretick's server and clients share.

mod certificate;
mod close;
mod endpoint;
mod exit;
mod fingerprint;
mod keyring;
mod relay;
mod socket;
mod stream;
mod text_file;
mod trust;
pub mod websocket;
mod window;

pub use certificate::CertificateFiles;
pub use close::{close_reason, explain};
pub use endpoint::{
    WEB_ALPN, client_config, local_for, refused, server_config, server_listener, server_socket,
};
pub use exit::join_at_exit;
pub use fingerprint::{Fingerprint, FingerprintError};
pub use keyring::Keyring;
pub use relay::Relay;
pub use socket::{Arrivals, ReadBuffer, Socket};
pub use stream::read_bytes;
pub use text_file::read_text;
pub use trust::Trust;

/// Where a server listens, and a client looks for it, unless told otherwise.
pub const DEFAULT_ADDRESS: std::net::SocketAddr =
    std::net::SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 4000);

/// A runtime for one thread.
///
/// # Errors
/// If the system is out of resources.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
