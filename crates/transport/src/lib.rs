//! The QUIC set-up that Foretick's server and clients share.

mod certificate;
mod endpoint;
mod relay;
mod stream;

pub use certificate::{Certificate, Fingerprint, FingerprintError};
pub use endpoint::{client_config, client_endpoint, refused, server_endpoint};
pub use relay::Relay;
pub use stream::{Reader, close, explain};

/// Where a server listens, and a client looks for it, unless told otherwise.
pub const DEFAULT_ADDRESS: std::net::SocketAddr =
    std::net::SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 4000);

/// A runtime for one thread, which costs quinn less per packet than a pool of workers does.
///
/// # Errors
/// If the system is out of resources.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
