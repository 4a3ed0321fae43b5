//! Where a server is, how it is checked, and one QUIC connection to it.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use foretick_link::Link;
use foretick_proto::control::{Farewell, Reason};
use foretick_transport::{Relay, Trust, client_config, client_endpoint, close, explain, refused};
use quinn::{Connection, ConnectionError, Endpoint, RecvStream, SendStream};
use tokio::sync::oneshot;

use super::settings::ConnectSettings;

/// The most of a name's addresses that are tried.
const MOST_ADDRESSES: usize = 8;

pub struct Route {
    /// In the order to try them.
    pub addresses: Vec<SocketAddr>,
    name: String,
    pinned: bool,
    config: quinn::ClientConfig,
    /// The damage that a relay in front of each connection does, and its seed.
    link: Option<Arc<Mutex<Link>>>,
    seed: u64,
}

/// A QUIC connection and its stream, on a UDP socket of their own.
pub struct Socket {
    pub quic: Connection,
    pub writer: SendStream,
    pub reader: RecvStream,
    endpoint: Endpoint,
    /// The relay stops once this is dropped and the connection has said its last.
    _relaying: oneshot::Sender<()>,
}

impl Socket {
    /// Tells the server why, and returns once that has had time to get there.
    pub async fn close(self, farewell: &Farewell) {
        close(&self.quic, farewell);
        self.endpoint.wait_idle().await;
    }
}

pub fn failed(error: impl ToString) -> Farewell {
    Reason::Unreachable.because(error.to_string())
}

impl Route {
    pub async fn find(
        settings: &ConnectSettings,
        link: Option<Arc<Mutex<Link>>>,
    ) -> Result<Self, Farewell> {
        let addresses = look_up(&settings.address).await?;
        let trust = trust(settings, &addresses);
        let host = settings.address.rsplit_once(':').map_or("", |(host, _)| host);
        let name = trust.server_name(host.trim_matches(['[', ']']));
        // It reads files, and other clients share this thread.
        let config = tokio::task::spawn_blocking(move || client_config(&trust)).await;
        Ok(Self {
            addresses,
            name,
            pinned: settings.fingerprint.is_some(),
            config: config.map_err(failed)?.map_err(|text| Reason::Certificate.because(text))?,
            link,
            seed: settings.seed,
        })
    }

    /// Makes the connection with this number, to the address of this index.
    pub async fn dial(&self, address: usize, number: u32) -> Result<Socket, Farewell> {
        let server = self.addresses[address];
        let (endpoint, first_hop, relaying) = self.open(server, number).await.map_err(failed)?;
        let connecting =
            endpoint.connect_with(self.config.clone(), first_hop, &self.name).map_err(failed)?;
        let handshake = async {
            let quic = connecting.await?;
            Ok((quic.open_bi().await?, quic))
        };
        let ((writer, reader), quic) = tokio::select! {
            outcome = handshake => outcome.map_err(|error| self.explain(&error))?,
            () = refused(server) => return Err(failed("no server is listening there")),
        };
        Ok(Socket { quic, writer, reader, endpoint, _relaying: relaying })
    }

    fn explain(&self, error: &ConnectionError) -> Farewell {
        let refusal = explain(error);
        // What rustls says of a certificate that leads to no authority, or is its own.
        let unknown = ["UnknownIssuer", "CaUsedAsEndEntity"];
        Reason::Certificate.because(match refusal.reason() {
            Reason::Certificate if self.pinned => {
                "the server's certificate does not have the expected fingerprint"
            }
            Reason::Certificate if unknown.iter().any(|cause| refusal.to_string().contains(cause)) => {
                "no authority that this client trusts has issued the server's certificate; if it is self-signed, give the client its fingerprint"
            }
            _ => return refusal,
        })
    }

    /// An endpoint, and where it is to send: to the server, or to a relay in front of it.
    async fn open(
        &self,
        server: SocketAddr,
        number: u32,
    ) -> io::Result<(Endpoint, SocketAddr, oneshot::Sender<()>)> {
        let (relaying, done) = oneshot::channel();
        let Some(link) = self.link.clone() else {
            return Ok((client_endpoint(server)?, server, relaying));
        };
        let relay = Relay::open(server, link, self.seed ^ u64::from(number) << 32).await?;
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

/// A host's addresses, in the order to try them.
pub async fn look_up(host: impl tokio::net::ToSocketAddrs) -> Result<Vec<SocketAddr>, Farewell> {
    let addresses = interleave(tokio::net::lookup_host(host).await.map_err(failed)?);
    if addresses.is_empty() { Err(failed("the name has no address")) } else { Ok(addresses) }
}

pub fn is_local(addresses: &[SocketAddr]) -> bool {
    addresses.iter().all(|address| address.ip().to_canonical().is_loopback())
}

/// Keeps the system's order within each family, and alternates the families (RFC 8305, section 4).
fn interleave(addresses: impl Iterator<Item = SocketAddr>) -> Vec<SocketAddr> {
    let (mut counts, mut ranked) = ([0; 2], Vec::new());
    for address in addresses {
        if !ranked.iter().any(|&(_, known)| known == address) {
            let count = &mut counts[usize::from(address.is_ipv6())];
            *count += 1;
            ranked.push((*count, address));
        }
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, address)| address).take(MOST_ADDRESSES).collect()
}

/// Only on loopback can a certificate go unchecked.
fn trust(settings: &ConnectSettings, addresses: &[SocketAddr]) -> Trust {
    match (settings.fingerprint, &settings.authority) {
        (Some(fingerprint), _) => Trust::Pinned(fingerprint),
        (None, Some(path)) => Trust::Authority(path.clone()),
        (None, None) if is_local(addresses) => Trust::Anyone,
        (None, None) => Trust::System,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(addresses: &str) -> Vec<SocketAddr> {
        addresses.split(' ').map(|address| address.parse().unwrap()).collect()
    }

    #[test]
    fn off_loopback_a_certificate_is_always_checked() {
        let trust = |addresses| trust(&ConnectSettings::default(), &parse(addresses));
        for server in ["192.0.2.1:1", "0.0.0.0:1", "[2001:db8::1]:1", "127.0.0.1:1 10.0.0.1:1"] {
            assert!(matches!(trust(server), Trust::System), "{server}");
        }
        assert!(matches!(trust("127.0.0.1:1 [::1]:1"), Trust::Anyone));
    }

    #[test]
    fn the_families_take_turns() {
        let found = parse("[::1]:1 [::2]:1 [::1]:1 [::3]:1 10.0.0.1:1 10.0.0.2:1");
        assert_eq!(
            interleave(found.into_iter()),
            parse("[::1]:1 10.0.0.1:1 [::2]:1 10.0.0.2:1 [::3]:1")
        );
    }
}
