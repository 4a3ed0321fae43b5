//! Runs a host over QUIC, WebTransport and WebSocket: one thread for each room, which drives its own
//! clients' connections, and one for admission, which drives all the others.

mod admission_thread;
mod carrier;
mod endpoint;
mod listener;
mod quic;
mod recorder;
mod room_thread;
mod runtime_thread;
mod send_thread;
mod thread_pool;
mod websocket;
mod webtransport;

use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Instant, SystemTime};

use foretick_shared_sim::Game;
use foretick_transport::{Fingerprint, Keyring};
use ring::rand::{SecureRandom, SystemRandom};

use self::admission_thread::AdmissionThread;
use self::endpoint::Endpoint;
use self::listener::Listener;
pub use self::recorder::survive_file_size_limit;
use self::runtime_thread::RuntimeThread;
use crate::Hooks;
use crate::host::{Host, ServerError, ServerSettings, ServerStats, Status};

/// A running server, for native clients and browsers on one UDP port. It has threads of its own, so
/// it can share a process with a player. Dropping it stops it.
pub struct Server {
    address: SocketAddr,
    websocket_address: Option<SocketAddr>,
    keyring: Arc<Keyring>,
    status: Arc<Status>,
    start: Instant,
    thread: Option<JoinHandle<()>>,
    _hooks: Option<RuntimeThread>,
}

impl Server {
    /// Builds the game and starts to listen. Rooms open as clients ask for them.
    ///
    /// # Errors
    /// If the settings, the setup or the certificate are refused, or the address cannot be bound.
    pub fn start<G: Game>(setup: &G::Setup, settings: ServerSettings) -> Result<Self, ServerError> {
        Self::start_with_hooks::<G>(setup, settings, Hooks::default())
    }

    /// The same, with the program's own [`Hooks`].
    ///
    /// # Errors
    /// As for [`Server::start`].
    pub fn start_with_hooks<G: Game>(
        setup: &G::Setup,
        settings: ServerSettings,
        hooks: Hooks<G>,
    ) -> Result<Self, ServerError> {
        let hook_thread = (!hooks.is_empty())
            .then(|| RuntimeThread::start("foretick-hooks"))
            .transpose()
            .map_err(ServerError::System)?;
        let runtime = hook_thread.as_ref().map(|thread| thread.runtime.clone());
        let random = Box::new(|bytes: &mut [u8]| SystemRandom::new().fill(bytes).is_ok());
        let host = Arc::new(Host::<G>::new(setup, settings, (hooks, runtime), random)?);
        let settings = &host.settings;
        let keyring = Keyring::new(settings.certificate.as_ref(), SystemTime::now());
        let keyring = Arc::new(keyring.map_err(ServerError::Certificate)?);
        if let Some(folder) = &settings.record {
            recorder::prepare(folder)
                .map_err(|error| ServerError::Record(folder.clone(), error))?;
        }
        let endpoint = Endpoint::bind(settings.listen, keyring.clone())
            .map_err(|error| ServerError::Listen(settings.listen, error))?;
        let (address, start, status) =
            (endpoint.socket.address, endpoint.start, host.status.clone());
        let listen = |at| {
            Listener::bind(at, (settings, &keyring), (status.clone(), start))
                .map_err(|error| ServerError::Listen(at, error))
        };
        let listener = settings.websocket.map(listen).transpose()?;
        let websocket_address = listener.as_ref().map(|listener| listener.address);
        let admission = AdmissionThread::new(host, (endpoint.into(), listener), keyring.clone());
        let thread = std::thread::Builder::new().name("foretick-admit".into());
        let thread = Some(thread.spawn(|| admission.run()).map_err(ServerError::System)?);
        Ok(Self { address, websocket_address, keyring, status, start, thread, _hooks: hook_thread })
    }

    /// The address that it listens at.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The address at which it listens for WebSockets, if it does.
    pub fn websocket_address(&self) -> Option<SocketAddr> {
        self.websocket_address
    }

    /// What clients pin its certificate by. A native client's pin holds after a renewal too.
    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprints()[0]
    }

    /// What to give a browser: the current fingerprint and, if the certificate is self-signed, the
    /// next one. Between them they hold for at least six days.
    pub fn fingerprints(&self) -> Vec<Fingerprint> {
        self.keyring.fingerprints()
    }

    /// What it is doing.
    pub fn stats(&self) -> ServerStats {
        self.status.stats()
    }

    /// Its metrics, in Prometheus' text format.
    pub fn metrics(&self) -> String {
        self.status.metrics()
    }

    /// Checks that it and each open room have made progress in the last 5 s.
    ///
    /// # Errors
    /// With what is stuck.
    pub fn health(&self) -> Result<(), String> {
        self.status.health(self.start.elapsed())
    }

    /// Takes no new players from now on. Matches go on, and their players can still come back.
    /// Call [`Server::stop`] when [`ServerStats::players`] is zero, or when you will wait no longer.
    pub fn drain(&self) {
        self.status.drain();
    }

    /// Ends every match now, has every player leave, tells the clients why, waits for the rules' last
    /// requests, and returns the final counts.
    pub fn stop(mut self) -> ServerStats {
        self.halt();
        self.stats()
    }

    fn halt(&mut self) {
        self.status.stop();
        if let Some(thread) = self.thread.take() {
            thread.join().ok();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.halt();
    }
}
