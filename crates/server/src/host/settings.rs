//! How a server runs, and why one does not start.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use foretick_proto::control::MAX_GRACE;
use foretick_transport::{CertificateFiles, DEFAULT_ADDRESS};

use crate::{RoomSettings, TokenKey};

/// A client takes two seconds to notice that it is cut off.
const LEAST_GRACE: Duration = Duration::from_secs(3);

/// How a server runs. Start from the default and change what you need.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ServerSettings {
    /// The UDP address to listen at. Port 0 takes a free one. The default is 127.0.0.1:4000.
    pub listen: SocketAddr,
    /// The TCP address at which to listen for WebSockets, from clients that UDP does not reach. They have
    /// TLS with the server's certificate. The default is none.
    pub websocket: Option<SocketAddr>,
    /// Whether a proxy is in front of that address. It then has no TLS, and takes each client's address from
    /// `X-Forwarded-For`, so let nothing else reach it. The default is false.
    pub websocket_proxy: bool,
    /// What join tokens are checked with. The default is none, which lets anyone in.
    pub tokens: Option<TokenKey>,
    /// Whether it may listen off loopback or behind a proxy without tokens. The default is false.
    pub open: bool,
    /// Its certificate, which is read again when the files change. The default is a self-signed one.
    pub certificate: Option<CertificateFiles>,
    /// How each room runs.
    pub room: RoomSettings,
    /// How long a silent client keeps its seat, from 3 to 120 s. The default is 30 s.
    pub grace: Duration,
    /// The most rooms open at once. The default is 64.
    pub max_rooms: usize,
    /// The most clients that have a seat or are loading the level. The default is 8192.
    pub max_connections: usize,
    /// The most connections without a seat, and four times the most from one address. The default is 1024.
    pub max_handshakes: usize,
    /// A folder to which each match is written as a replay. The default is none.
    pub record: Option<PathBuf>,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            listen: DEFAULT_ADDRESS,
            websocket: None,
            websocket_proxy: false,
            tokens: None,
            open: false,
            certificate: None,
            room: RoomSettings::default(),
            grace: Duration::from_secs(30),
            max_rooms: 64,
            max_connections: 8192,
            max_handshakes: 1024,
            record: None,
        }
    }
}

impl ServerSettings {
    pub(super) fn check(&self) -> Result<(), ServerError> {
        self.room.check().map_err(|error| ServerError::Settings(error.to_string()))?;
        if !(LEAST_GRACE..=MAX_GRACE).contains(&self.grace) {
            return Err(ServerError::Settings(format!(
                "the grace period must be from {LEAST_GRACE:?} to {MAX_GRACE:?}, not {:?}",
                self.grace
            )));
        }
        let limits = [
            ("rooms", self.max_rooms),
            ("connections", self.max_connections),
            ("handshakes", self.max_handshakes),
        ];
        if let Some((what, _)) = limits.into_iter().find(|(_, most)| *most == 0) {
            return Err(ServerError::Settings(format!("the limit on {what} must be at least 1")));
        }
        let is_public = |address: &SocketAddr| !address.ip().to_canonical().is_loopback();
        let websocket = self.websocket.filter(|address| self.websocket_proxy || is_public(address));
        match Some(self.listen).filter(is_public).or(websocket) {
            Some(address) if self.tokens.is_none() && !self.open => {
                Err(ServerError::NotOpen(address))
            }
            _ => Ok(()),
        }
    }
}

/// Why a server did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServerError {
    /// A setting is out of range, or the game refused its setup.
    #[error("{0}")]
    Settings(String),
    /// It would listen off loopback or behind a proxy without tokens, and was not told that it is open.
    #[error("anyone could join at {0}: give the server a key for tokens, or say that it is open")]
    NotOpen(SocketAddr),
    /// The certificate or its key cannot be used.
    #[error("{0}")]
    Certificate(String),
    /// The address could not be bound.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// Files cannot be made in the folder for replays.
    #[error("cannot record to {folder}: {1}", folder = .0.display())]
    Record(PathBuf, io::Error),
    /// The system is out of resources.
    #[error("cannot start the server: {0}")]
    System(io::Error),
}
