//! Where a server is, how it is checked, and the QUIC handshake with it.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use foretick_link::Link;
use foretick_proto::control::{Farewell, Reason};
use foretick_transport::{Relay, Trust, client_config, refused};
use tokio::task::JoinSet;

use super::quic::{Quic, Turn, attend};
use super::settings::ConnectSettings;

/// The most of a name's addresses that are tried.
const MOST_ADDRESSES: usize = 8;

pub struct Route {
    /// In the order to try them.
    pub addresses: Vec<SocketAddr>,
    name: String,
    pinned: bool,
    config: quinn_proto::ClientConfig,
    /// The damage that a relay in front of each connection does, and its seed.
    link: Option<Arc<Mutex<Link>>>,
    seed: u64,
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

    /// Makes the connection with this number, to the address of this index. Any relay in front of it runs in `tasks`.
    pub async fn dial(
        &self,
        (address, number): (usize, u32),
        tasks: &mut JoinSet<()>,
    ) -> Result<Box<Quic>, Farewell> {
        let server = self.addresses[address];
        let first_hop = self.first_hop(server, number, tasks).await.map_err(failed)?;
        let mut quic =
            Box::new(Quic::connect(self.config.clone(), first_hop, &self.name).map_err(failed)?);
        let socket = quic.socket.clone();
        let handshake = attend(&socket, || {
            quic.poll(|_, _| {});
            let turn = quic.next_turn();
            if quic.is_open() || quic.end.is_some() { Turn::Never } else { turn }
        });
        tokio::select! {
            () = handshake => {}
            () = refused(server) => return Err(failed("no server is listening there")),
        }
        match quic.end.clone().filter(|_| !quic.is_open()) {
            Some(refusal) => Err(self.explain(refusal)),
            None => Ok(quic),
        }
    }

    fn explain(&self, refusal: Farewell) -> Farewell {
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

    /// Where to send: to the server, or to a relay in front of it.
    async fn first_hop(
        &self,
        server: SocketAddr,
        number: u32,
        tasks: &mut JoinSet<()>,
    ) -> io::Result<SocketAddr> {
        let Some(link) = self.link.clone() else { return Ok(server) };
        let relay = Relay::open(server, link, self.seed ^ u64::from(number) << 32).await?;
        let address = relay.address();
        tasks.spawn(async move { relay.run().await });
        address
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
