//! Where a server is, how it is checked, and one connection to it.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foretick_proto::control::{Farewell, MAX_TO_CLIENT, Reason};
use foretick_proto::link::Link;
use foretick_transport::{Reader, Relay, Trust, client_config, client_endpoint, close, explain};
use quinn::{Connection, Endpoint, SendStream};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::ConnectSettings;

#[derive(Clone)]
pub struct Route {
    pub server: SocketAddr,
    name: String,
    pinned: bool,
    config: quinn::ClientConfig,
    /// The damage that a relay in front of each connection does, and its seed.
    pub link: Option<Arc<Mutex<Link>>>,
    seed: u64,
}

/// A connection and its stream. If it is dropped unclosed, the server keeps the seat.
pub struct Wire {
    pub connection: Connection,
    pub writer: SendStream,
    pub reader: Reader,
    /// What is yet to go into the stream.
    pub unwritten: Vec<u8>,
    endpoint: Endpoint,
    /// The relay stops once this is dropped and the connection has said its last.
    _relaying: oneshot::Sender<()>,
}

impl Wire {
    /// Tells the server why, and returns once that has had time to get there.
    pub fn close(&self, farewell: &Farewell) -> impl Future<Output = ()> {
        close(&self.connection, farewell);
        self.endpoint.wait_idle()
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        close(&self.connection, &Reason::Unreachable.because("the client gave this connection up"));
    }
}

fn failed(error: impl ToString) -> Farewell {
    Reason::Unreachable.because(error.to_string())
}

pub fn no_answer(patience: Duration) -> Farewell {
    failed(format!("the server did not answer within {} s", patience.as_secs()))
}

impl Route {
    pub async fn find(settings: &ConnectSettings) -> Result<Self, Farewell> {
        let link =
            settings.link.map_or(Ok(()), |link| link.check().map_err(|error| error.to_string()));
        settings.client.check().and(link).map_err(|text| Reason::Setup.because(text))?;
        // A name often has both kinds of address, and a server listens on IPv4 unless told otherwise.
        let addresses = tokio::net::lookup_host(&settings.address).await.map_err(failed)?;
        let server = addresses.min_by_key(SocketAddr::is_ipv6);
        let server = server.ok_or_else(|| failed("the name has no address"))?;
        let trust = trust(settings, server);
        let host = settings.address.rsplit_once(':').map_or("", |(host, _)| host);
        let name = trust.server_name(host.trim_matches(['[', ']']));
        // It reads files, and other clients share this thread.
        let config = tokio::task::spawn_blocking(move || client_config(&trust)).await;
        Ok(Self {
            server,
            name,
            pinned: settings.fingerprint.is_some(),
            config: config.map_err(failed)?.map_err(|text| Reason::Certificate.because(text))?,
            link: settings.link.map(|link| Arc::new(Mutex::new(link))),
            seed: settings.seed,
        })
    }

    /// Makes the connection with this number, from a socket of its own.
    pub async fn dial(self, number: u32, patience: Duration) -> Result<Wire, Farewell> {
        let (endpoint, first_hop, relaying) = self.open(number).await.map_err(failed)?;
        let connecting =
            endpoint.connect_with(self.config, first_hop, &self.name).map_err(failed)?;
        let handshake = async {
            let connection = connecting.await?;
            Ok((connection.open_bi().await?, connection))
        };
        let outcome = timeout(patience, handshake).await.map_err(|_| no_answer(patience))?;
        let ((writer, reader), connection) = outcome.map_err(|error| match explain(&error) {
            refusal if refusal.reason() != Reason::Certificate => refusal,
            _ if self.pinned => Reason::Certificate
                .because("the server's certificate does not have the expected fingerprint"),
            // What rustls says of a certificate that leads to no authority, or is its own.
            refusal if ["UnknownIssuer", "CaUsedAsEndEntity"].iter().any(|cause| refusal.to_string().contains(cause)) => {
                Reason::Certificate.because(
                    "no authority that this client trusts has issued the server's certificate; if it is self-signed, give the client its fingerprint",
                )
            }
            refusal => refusal,
        })?;
        let reader = Reader::new(reader, MAX_TO_CLIENT);
        Ok(Wire {
            connection,
            writer,
            reader,
            unwritten: Vec::new(),
            endpoint,
            _relaying: relaying,
        })
    }

    /// An endpoint, and where it is to send: to the server, or to a relay in front of it.
    async fn open(&self, number: u32) -> io::Result<(Endpoint, SocketAddr, oneshot::Sender<()>)> {
        let (relaying, done) = oneshot::channel();
        let Some(link) = self.link.clone() else {
            return Ok((client_endpoint(self.server)?, self.server, relaying));
        };
        let relay = Relay::open(self.server, link, self.seed ^ u64::from(number) << 32).await?;
        let first_hop = relay.address()?;
        let endpoint = client_endpoint(first_hop)?;
        let behind = endpoint.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = relay.run() => {}
                () = async { done.await.ok(); behind.wait_idle().await } => {}
            }
        });
        Ok((endpoint, first_hop, relaying))
    }
}

/// Only on loopback can a certificate go unchecked.
fn trust(settings: &ConnectSettings, server: SocketAddr) -> Trust {
    match (settings.fingerprint, &settings.authority) {
        (Some(fingerprint), _) => Trust::Pinned(fingerprint),
        (None, Some(path)) => Trust::Authority(path.clone()),
        (None, None) if server.ip().to_canonical().is_loopback() => Trust::Anyone,
        (None, None) => Trust::System,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn off_loopback_a_certificate_is_always_checked() {
        let trust = |server: &str| trust(&ConnectSettings::default(), server.parse().unwrap());
        for server in ["192.0.2.1:1", "10.0.0.1:1", "0.0.0.0:1", "[2001:db8::1]:1"] {
            assert!(matches!(trust(server), Trust::System), "{server}");
        }
        assert!(matches!([trust("127.0.0.1:1"), trust("[::1]:1")], [Trust::Anyone, Trust::Anyone]));
    }
}
