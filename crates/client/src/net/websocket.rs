//! Where a server's WebSocket is, how it is checked, and one connection to it.

use std::net::SocketAddr;

use foretick_proto::control::{Farewell, Reason};
use foretick_transport::websocket::{self, Io, Url, WebSocket};
use foretick_transport::{Fingerprint, Trust};

use super::route::{failed, is_local, look_up};
use super::settings::ConnectSettings;

pub struct WebSocketRoute {
    /// In the order to try them.
    pub addresses: Vec<SocketAddr>,
    url: Url,
    trust: Trust,
    pin: Option<Fingerprint>,
}

impl WebSocketRoute {
    pub async fn find(url: &str, settings: &ConnectSettings) -> Result<Self, Farewell> {
        let url: Url = url.parse().map_err(|text| Reason::Setup.because(text))?;
        let unknown = |why| failed(format!("the WebSocket's host was not found: {why}"));
        let addresses = look_up(url.host()).await.map_err(unknown)?;
        if !url.is_secure() && !is_local(&addresses) {
            return Err(Reason::Setup.because("off loopback, a WebSocket must be wss://"));
        }
        let trust = match (&settings.authority, settings.fingerprint) {
            (Some(path), _) => Trust::Authority(path.clone()),
            (None, None) if is_local(&addresses) => Trust::Anyone,
            (None, _) => Trust::System,
        };
        Ok(Self { addresses, url, trust, pin: settings.fingerprint })
    }

    /// Connects to the address of this index.
    pub async fn dial(&self, address: usize) -> Result<(WebSocket, Box<dyn Io>), Farewell> {
        let (trust, pin, is_secure) = (self.trust.clone(), self.pin, self.url.is_secure());
        let tls = move || is_secure.then(|| websocket::client_tls(&trust, pin)).transpose();
        // It reads files, and other clients share this thread.
        let tls = tokio::task::spawn_blocking(tls).await.map_err(failed)?;
        let tls = tls.map_err(|text| Reason::Certificate.because(text))?;
        let explain = |why: Farewell| match (why.reason(), pin) {
            (Reason::Certificate, Some(_)) => {
                why.reason().because(format!("{why}, and it does not have the given fingerprint"))
            }
            _ => why,
        };
        let opening = websocket::connect(&self.url, self.addresses[address], tls);
        let (framer, io) = opening.await.map_err(explain)?;
        Ok((WebSocket::new(framer), io))
    }
}
