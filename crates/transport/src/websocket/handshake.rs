//! Opens a WebSocket: TLS, and then HTTP's upgrade.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use std::sync::Arc;

use foretick_proto::control::{Farewell, Reason};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ServerConfig};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector};
use tungstenite::client::client_with_config;
use tungstenite::error::{Error, ProtocolError};
use tungstenite::handshake::server::{Request, Response};
use tungstenite::handshake::{HandshakeError, HandshakeRole};
use tungstenite::http::Uri;

use super::framer::{Buffers, config};
use super::{Framer, Io, READ};
use crate::endpoint::provider;
use crate::{Fingerprint, Keyring, Trust};

const HTTP: &[u8] = b"http/1.1";
const NOT_HTTP: &str = "the answer is not HTTP: a listener with TLS needs wss://, and one behind a proxy needs --websocket-proxy";
const NOT_A_WEBSOCKET: &[u8] =
    b"HTTP/1.1 426 Upgrade Required\r\nupgrade: websocket\r\ncontent-length: 0\r\n\r\n";

/// Where a server's WebSocket is.
#[derive(Clone, Debug)]
pub struct Url(Uri);

impl FromStr for Url {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_sound = |uri: &Uri| {
            let has_port =
                uri.port().is_some() || uri.authority().map(|all| all.as_str()) == uri.host();
            matches!(uri.scheme_str(), Some("ws" | "wss")) && has_port && uri.host() != Some("")
        };
        // A request needs a path before its query.
        let text = match text.split_once('?') {
            Some((start, query)) if start.matches('/').count() == 2 => format!("{start}/?{query}"),
            _ => text.to_owned(),
        };
        let uri = text.trim().parse().ok().filter(is_sound);
        uri.map(Self).ok_or("expected a WebSocket's URL, such as wss://example.com:4000")
    }
}

impl Url {
    /// Whether it has TLS.
    pub fn is_secure(&self) -> bool {
        self.0.scheme_str() == Some("wss")
    }

    /// The host, without brackets, and the port.
    pub fn host(&self) -> (&str, u16) {
        let port = self.0.port_u16().unwrap_or(if self.is_secure() { 443 } else { 80 });
        (self.0.host().unwrap_or_default().trim_matches(['[', ']']), port)
    }
}

/// TLS with the certificates of QUIC. It has version 1.2 too, for the proxies of offices and schools.
pub fn server_tls(keyring: Arc<Keyring>) -> Arc<ServerConfig> {
    let mut tls = ServerConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()
        .expect("ring has them")
        .with_no_client_auth()
        .with_cert_resolver(keyring);
    (tls.alpn_protocols, tls.send_tls13_tickets) = (vec![HTTP.to_vec()], 0);
    tls.into()
}

/// TLS that accepts the game server's own certificate by its `pin`, or a proxy's by `trust`.
///
/// # Errors
/// If the authorities to trust cannot be read.
pub fn client_tls(trust: &Trust, pin: Option<Fingerprint>) -> Result<Arc<ClientConfig>, String> {
    let mut tls = ClientConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()
        .expect("ring has them")
        .dangerous()
        .with_custom_certificate_verifier(trust.verifier_or(pin)?)
        .with_no_client_auth();
    tls.alpn_protocols = vec![HTTP.to_vec()];
    tls.alpn_protocols.extend(pin.map(|pin| pin.server_name().into_bytes()));
    Ok(tls.into())
}

/// The server's side of TLS.
///
/// # Errors
/// If the handshake fails.
pub async fn accept_tls(tcp: TcpStream, tls: Arc<ServerConfig>) -> io::Result<Box<dyn Io>> {
    Ok(Box::new(TlsAcceptor::from(tls).accept(tcp).await?))
}

/// Answers a request for a WebSocket, at any path. Returns it with the last address in
/// `X-Forwarded-For`, which is the one that the nearest proxy has seen.
///
/// # Errors
/// If it is another request, or over 64 KiB.
pub async fn accept(io: &mut dyn Io) -> io::Result<(Framer, Option<IpAddr>)> {
    let mut forwarded = None;
    #[allow(clippy::result_large_err, reason = "tungstenite decides the type")]
    let note = |request: &Request, response: Response| {
        let header = request.headers().get_all("x-forwarded-for").iter().next_back();
        let last = header.and_then(|list| list.to_str().ok()?.rsplit(',').next()).map(str::trim);
        let with_port = |text: &str| text.parse().map(|address: SocketAddr| address.ip());
        forwarded = last.and_then(|text| text.parse().or_else(|_| with_port(text)).ok());
        Ok(response)
    };
    match upgrade(io, tungstenite::accept_hdr_with_config(Buffers::default(), note, config())).await
    {
        Ok(socket) => Ok((Framer::new(socket), forwarded)),
        Err(error) => {
            io.write_all(NOT_A_WEBSOCKET).await?;
            io.shutdown().await.and(Err(error))
        }
    }
}

/// Opens the WebSocket of `url`, at one of its host's addresses.
///
/// # Errors
/// With the step that failed.
pub async fn connect(
    url: &Url,
    address: SocketAddr,
    tls: Option<Arc<ClientConfig>>,
) -> Result<(Framer, Box<dyn Io>), Farewell> {
    let open = async {
        let tcp = TcpStream::connect(address).await?;
        tcp.set_nodelay(true)?;
        let name = ServerName::try_from(url.host().0.to_owned()).map_err(io::Error::other)?;
        let mut io: Box<dyn Io> = match tls {
            Some(tls) => Box::new(TlsConnector::from(tls).connect(name, tcp).await?),
            None => Box::new(tcp),
        };
        let (socket, _) =
            upgrade(&mut *io, client_with_config(&url.0, Buffers::default(), config())).await?;
        Ok((Framer::new(socket), io))
    };
    open.await.map_err(|error: io::Error| {
        let inner = error.get_ref();
        let cause = match (
            inner.and_then(|it| it.downcast_ref()),
            inner.and_then(|it| it.downcast_ref()),
        ) {
            (Some(rustls::Error::InvalidCertificate(fault)), _) => {
                let text = format!("the WebSocket's certificate was not accepted: {fault}");
                return Reason::Certificate.because(text);
            }
            (Some(rustls::Error::InvalidMessage(_)), _) => {
                "the server does not speak TLS there".into()
            }
            (_, Some(Error::Protocol(ProtocolError::HttparseError(_)))) => NOT_HTTP.into(),
            _ => error.to_string(),
        };
        Reason::Unreachable.because(format!("the WebSocket did not open: {cause}"))
    })
}

/// Takes either end's handshake to its end. What it has written last is left for the first flush.
async fn upgrade<Role: HandshakeRole<InternalStream = Buffers>>(
    io: &mut dyn Io,
    mut step: Result<Role::FinalResult, HandshakeError<Role>>,
) -> io::Result<Role::FinalResult> {
    loop {
        let mut waiting = match step {
            Ok(done) => return Ok(done),
            Err(HandshakeError::Failure(error)) => return Err(io::Error::other(error)),
            Err(HandshakeError::Interrupted(waiting)) => waiting,
        };
        let (buffers, mut bytes) = (waiting.get_mut().get_mut(), Vec::with_capacity(READ));
        io.write_all(&std::mem::take(&mut buffers.output)).await?;
        io.flush().await?;
        if io.read_buf(&mut bytes).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        buffers.input.extend(bytes);
        step = waiting.handshake();
    }
}

#[test]
fn a_url_names_a_host_and_a_port() {
    let host = |text: &str| text.parse::<Url>().ok().map(|url| format!("{:?}", url.host()));
    assert_eq!(host("wss://example.com/play?a=1").unwrap(), r#"("example.com", 443)"#);
    assert_eq!(host(" ws://[::1]:81\n").unwrap(), r#"("::1", 81)"#);
    assert_eq!("wss://a:1?b=/".parse::<Url>().unwrap().0.path_and_query().unwrap(), "/?b=/");
    for text in
        ["", "example.com:4000", "https://example.com", "wss://", "wss://a:99999", "ws://:1"]
    {
        assert_eq!(host(text), None, "{text}");
    }
}
