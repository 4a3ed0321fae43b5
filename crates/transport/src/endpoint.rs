//! quinn, set up for a game. Its defaults are for bulk transfer: under loss they queue datagrams
//! for most of a second.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use foretick_proto::snapshot::MAX_DATAGRAM;
use quinn_proto::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn_proto::{AckFrequencyConfig, TransportConfig};
use socket2::{Domain, Socket, Type};

use crate::window::OpenWindow;
use crate::{Keyring, Trust};

const ALPN: &[u8] = b"foretick";
/// The protocol that a browser asks for.
pub const WEB_ALPN: &[u8] = b"h3";
/// A peer that is silent for this long is gone.
const IDLE: Duration = Duration::from_secs(30);
/// Often enough that two seconds of silence mean trouble.
const KEEP_ALIVE: Duration = Duration::from_millis(700);
/// The stream's bytes in flight. With QUIC's back-off gone, this is what bounds a download's rate.
const STREAM_WINDOW: u32 = 64 << 10;
/// The system's default buffer lost almost half of the inputs at 500 connections.
const SERVER_SOCKET_BYTES: usize = 8 << 20;

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds anywhere and keeps handshakes small"
)]
pub(crate) fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// The peer may open so many two-way and one-way streams.
fn transport(two_way: u8, one_way: u8) -> Arc<TransportConfig> {
    // Acks ride on the datagrams that flow anyway, and need no packets of their own.
    let mut acks = AckFrequencyConfig::default();
    acks.ack_eliciting_threshold(10u8.into())
        .max_ack_delay(Some(Duration::from_millis(50)))
        .reordering_threshold(0u8.into());
    let mut config = TransportConfig::default();
    config
        .congestion_controller_factory(Arc::new(OpenWindow))
        .ack_frequency_config(Some(acks))
        .initial_rtt(Duration::from_millis(100))
        .max_idle_timeout(IDLE.try_into().ok())
        .keep_alive_interval(Some(KEEP_ALIVE))
        .mtu_discovery_config(None)
        .max_concurrent_bidi_streams(two_way.into())
        .max_concurrent_uni_streams(one_way.into())
        .receive_window((2 * STREAM_WINDOW).into())
        .stream_receive_window(STREAM_WINDOW.into())
        .send_window(STREAM_WINDOW.into())
        .datagram_receive_buffer_size(Some(32 * MAX_DATAGRAM))
        // A datagram that cannot leave at once gives way to the next.
        .datagram_send_buffer_size(3 * MAX_DATAGRAM);
    Arc::new(config)
}

/// A socket at `address`, with buffers as large as the system allows.
///
/// # Errors
/// If the address cannot be bound.
pub fn server_socket(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    // A system may refuse a size instead of capping it, and a smaller buffer still works.
    for bytes in [SERVER_SOCKET_BYTES, SERVER_SOCKET_BYTES / 8] {
        if socket.set_recv_buffer_size(bytes).and(socket.set_send_buffer_size(bytes)).is_ok() {
            break;
        }
    }
    bind(&socket, address)?;
    Ok(socket.into())
}

/// A TCP socket that listens at `address`, and does not block.
///
/// # Errors
/// If the address cannot be bound.
pub fn server_listener(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    // A restart need not wait for the old connections. On Windows it never does, and this would share the port.
    socket.set_reuse_address(cfg!(unix))?;
    bind(&socket, address)?;
    socket.listen(1024).and(socket.set_nonblocking(true))?;
    Ok(socket.into())
}

fn bind(socket: &Socket, address: SocketAddr) -> io::Result<()> {
    // `[::]` takes IPv4 too, as it does on Linux unasked.
    if address.is_ipv6() {
        socket.set_only_v6(false).ok();
    }
    socket.bind(&address.into())
}

/// A server for native clients and browsers.
pub fn server_config(keyring: Arc<Keyring>) -> quinn_proto::ServerConfig {
    let mut tls = rustls::ServerConfig::builder_with_provider(provider().into())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .expect("ring has TLS 1.3")
        .with_no_client_auth()
        .with_cert_resolver(keyring);
    tls.alpn_protocols = vec![ALPN.to_vec(), WEB_ALPN.to_vec()];
    // Every connection then checks the certificate, and the server stores no sessions.
    tls.send_tls13_tickets = 0;
    let tls = QuicServerConfig::try_from(tls).expect("ring has the cipher that QUIC starts with");
    let mut config = quinn_proto::ServerConfig::with_crypto(Arc::new(tls));
    // A browser opens a stream for its session besides the game's, and a few for HTTP/3.
    config.transport_config(transport(2, 8)).incoming_buffer_size(8 << 10);
    config
}

/// A free local address from which `peer` can be reached. It is on loopback if the peer is.
pub fn local_for(peer: SocketAddr) -> SocketAddr {
    match (peer.is_ipv4(), peer.ip().is_loopback()) {
        (true, true) => (Ipv4Addr::LOCALHOST, 0).into(),
        (true, false) => (Ipv4Addr::UNSPECIFIED, 0).into(),
        (false, true) => (Ipv6Addr::LOCALHOST, 0).into(),
        (false, false) => (Ipv6Addr::UNSPECIFIED, 0).into(),
    }
}

/// A native client.
///
/// # Errors
/// If the authorities to trust cannot be read.
pub fn client_config(trust: &Trust) -> Result<quinn_proto::ClientConfig, String> {
    let mut tls = rustls::ClientConfig::builder_with_provider(provider().into())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .expect("ring has TLS 1.3")
        .dangerous()
        .with_custom_certificate_verifier(trust.verifier()?)
        .with_no_client_auth();
    tls.alpn_protocols = vec![ALPN.to_vec()];
    let tls = QuicClientConfig::try_from(tls).expect("ring has the cipher that QUIC starts with");
    let mut config = quinn_proto::ClientConfig::new(Arc::new(tls));
    config.transport_config(transport(0, 0));
    Ok(config)
}

/// Returns once the system has said for two seconds that nothing listens at `server`. QUIC itself
/// ignores that, and would wait out its whole timeout.
pub async fn refused(server: SocketAddr) {
    let watch = async {
        let socket = UdpSocket::bind(local_for(server)).ok()?;
        socket.connect(server).and(socket.set_nonblocking(true)).ok()?;
        for _ in 0..10 {
            socket.send(&[0]).ok()?;
            tokio::time::sleep(Duration::from_millis(200)).await;
            // Windows calls it a reset.
            let refusals = [io::ErrorKind::ConnectionRefused, io::ErrorKind::ConnectionReset];
            socket.recv(&mut [0]).err().filter(|error| refusals.contains(&error.kind()))?;
        }
        Some(())
    };
    if watch.await.is_none() {
        std::future::pending::<()>().await;
    }
}
