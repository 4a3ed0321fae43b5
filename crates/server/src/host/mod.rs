//! Runs rooms over QUIC: one thread for the network, and one for each room.

mod connection;
mod recorder;
mod rooms;
mod runner;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use foretick_proto::control::{Build, Reason};
use foretick_proto::setup::PackedSetup;
use foretick_shared_sim::Game;
use foretick_transport::{Certificate, DEFAULT_ADDRESS, Fingerprint};
use quinn::Endpoint;
use tokio::sync::{Semaphore, oneshot};

use self::rooms::Rooms;
use crate::{RoomSettings, RoomStats};

/// How long a stopping server waits for its farewells to be delivered.
const LINGER: Duration = Duration::from_millis(500);

/// How a server runs. Start from the default and change what you need.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ServerSettings {
    /// The UDP address to listen at. Port 0 takes a free one. The default is 127.0.0.1:4000.
    pub listen: SocketAddr,
    /// How each room runs.
    pub room: RoomSettings,
    /// The most rooms open at once. The default is 64.
    pub max_rooms: usize,
    /// The most connections, joining ones included. The default is 8192.
    pub max_connections: usize,
    /// A folder to which each match is written as a replay. The default is none.
    pub record: Option<PathBuf>,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            listen: DEFAULT_ADDRESS,
            room: RoomSettings::default(),
            max_rooms: 64,
            max_connections: 8192,
            record: None,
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

/// What a server is doing, and its counts since it started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerStats {
    /// Rooms open now.
    pub rooms: usize,
    /// Players in them now.
    pub players: usize,
    /// The most players that there have been at once.
    pub players_peak: usize,
    /// Ticks that ended after the next was due.
    pub overruns: u64,
    /// The time spent running ticks.
    pub busy: Duration,
    /// The counts of all rooms, added up.
    pub totals: RoomStats,
}

/// What the network thread and the rooms' threads share.
struct Host<G: Game> {
    settings: ServerSettings,
    build: Build,
    setup: PackedSetup,
    game: Arc<G>,
    rooms: Rooms,
    runtime: tokio::runtime::Handle,
    stats: Arc<Mutex<ServerStats>>,
}

/// A running server. It has threads of its own, so it can share a process with a player.
/// Dropping it stops it.
pub struct Server {
    address: SocketAddr,
    fingerprint: Fingerprint,
    stats: Arc<Mutex<ServerStats>>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    /// Builds the game and starts to listen. Rooms open as clients ask for them.
    ///
    /// # Errors
    /// If the settings or the setup are refused, or the address cannot be bound.
    pub fn start<G: Game>(setup: &G::Setup, settings: ServerSettings) -> Result<Self, ServerError> {
        let refused = |error: &dyn std::error::Error| ServerError::Settings(error.to_string());
        settings.room.check().map_err(|error| refused(&error))?;
        let setup = PackedSetup::pack::<G>(setup).map_err(|error| refused(&error))?;
        let game = Arc::new(setup.build::<G>().map_err(|error| refused(&error))?);

        if let Some(folder) = &settings.record {
            recorder::prepare(folder)
                .map_err(|error| ServerError::Record(folder.clone(), error))?;
        }
        let certificate = Certificate::self_signed().map_err(ServerError::System)?;
        let runtime = foretick_transport::runtime().map_err(ServerError::System)?;
        let bind = || {
            let _context = runtime.enter();
            let endpoint = foretick_transport::server_endpoint(settings.listen, &certificate)?;
            Ok((endpoint.local_addr()?, endpoint))
        };
        let (address, endpoint) =
            bind().map_err(|error| ServerError::Listen(settings.listen, error))?;

        let (stats, (stop, stopped)) = (Arc::<Mutex<_>>::default(), oneshot::channel());
        let host = Host {
            settings,
            build: Build::of::<G>(),
            setup,
            game,
            rooms: Rooms::default(),
            runtime: runtime.handle().clone(),
            stats: stats.clone(),
        };
        let thread = std::thread::Builder::new().name("foretick-network".into());
        let thread =
            thread.spawn(move || runtime.block_on(serve(Arc::new(host), endpoint, stopped)));
        let running = Some((stop, thread.map_err(ServerError::System)?));
        Ok(Self { address, fingerprint: certificate.fingerprint(), stats, running })
    }

    /// The address that it listens at.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// What clients pin its certificate by.
    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    /// What it is doing.
    pub fn stats(&self) -> ServerStats {
        *lock(&self.stats)
    }

    /// Ends every match now, tells the clients why, and returns the final counts.
    pub fn stop(mut self) -> ServerStats {
        self.halt();
        self.stats()
    }

    fn halt(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.halt();
    }
}

async fn serve<G: Game>(host: Arc<Host<G>>, endpoint: Endpoint, stopped: oneshot::Receiver<()>) {
    let places =
        Arc::new(Semaphore::new(host.settings.max_connections.min(Semaphore::MAX_PERMITS)));
    let accept = async {
        while let Some(incoming) = endpoint.accept().await {
            let Ok(place) = places.clone().try_acquire_owned() else {
                incoming.refuse();
                continue;
            };
            let host = host.clone();
            tokio::spawn(async move {
                connection::serve(&host, incoming).await;
                drop(place);
            });
        }
    };
    tokio::select! {
        () = accept => {}
        _ = stopped => {}
    }
    let farewell = Reason::Shutdown.because("the server is shutting down");
    host.rooms.close_all().await;
    endpoint.close(0u8.into(), &foretick_proto::control::frame(&farewell)[4..]);
    tokio::time::timeout(LINGER, endpoint.wait_idle()).await.ok();
}

/// Nothing behind these locks is ever left half changed, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
