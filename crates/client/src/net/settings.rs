//! Where and how a native client joins.

use std::path::PathBuf;

use foretick_link::Link;
use foretick_proto::control::Token;
use foretick_transport::{DEFAULT_ADDRESS, Fingerprint};

use crate::ClientSettings;

/// Where and how to join. Start from the default and change what you need.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ConnectSettings {
    /// The server's host and port. All of a name's addresses are tried. The default is 127.0.0.1:4000.
    /// A WebSocket's URL here is used without trying QUIC.
    pub address: String,
    /// The URL of the server's WebSocket, such as `wss://example.com/play`, to fall back on when QUIC does
    /// not answer. Its certificate may have the `fingerprint`, or be from a trusted authority. The default is none.
    pub websocket: Option<String>,
    /// The one certificate to accept. Without it, off loopback, the certificate must be for the
    /// host in `address` and signed by an authority that the system trusts.
    pub fingerprint: Option<Fingerprint>,
    /// A PEM file of authorities to trust instead of the system's. The default is none.
    pub authority: Option<PathBuf>,
    /// The join token, for a server that asks for one. It then decides the name. The default is none.
    pub token: Option<Token>,
    /// The room to join, which is opened if need be. The default is `main`.
    pub room: String,
    /// The player's name, cut to 64 characters. The default is `player`.
    pub name: String,
    /// Whether to watch without a player. The default is false.
    pub spectator: bool,
    /// A folder in which to keep downloaded levels, by their hash. The default is none.
    pub cache: Option<PathBuf>,
    /// Damage to do to this client's QUIC packets, for testing. The default is none.
    pub link: Option<Link>,
    /// The seed of that damage. The default is 0.
    pub seed: u64,
    /// How to play.
    pub client: ClientSettings,
}

impl Default for ConnectSettings {
    fn default() -> Self {
        Self::to(DEFAULT_ADDRESS)
    }
}

impl ConnectSettings {
    /// The defaults, with this address.
    pub fn to(address: impl ToString) -> Self {
        Self {
            address: address.to_string(),
            websocket: None,
            fingerprint: None,
            authority: None,
            token: None,
            room: "main".into(),
            name: "player".into(),
            spectator: false,
            cache: None,
            link: None,
            seed: 0,
            client: ClientSettings::default(),
        }
    }
}
