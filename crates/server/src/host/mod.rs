//! Runs rooms over QUIC and WebTransport: one thread for each room, which drives its own clients'
//! connections, and one for the lobby, which drives all the others.

mod courier;
mod crew;
mod exchange;
mod gate;
mod guest;
mod line;
mod lobby;
mod metrics;
mod parting;
mod pulse;
mod recorder;
mod rooms;
mod runner;
mod seating;
mod settings;
mod socket;
mod stream;
mod visitor;
mod web;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::JoinHandle;
use std::time::SystemTime;

use foretick_proto::control::{Build, Farewell, Reason};
use foretick_proto::ledger::Ledger;
use foretick_proto::setup::PackedSetup;
use foretick_shared_sim::Game;
use foretick_transport::{Fingerprint, Keyring};
use ring::rand::{SecureRandom, SystemRandom};

use self::exchange::Exchange;
use self::gate::Places;
use self::line::Line;
use self::lobby::Lobby;
use self::metrics::Metrics;
pub use self::metrics::ServerStats;
use self::pulse::Pulse;
use self::rooms::Rooms;
pub use self::settings::{ServerError, ServerSettings};
use self::visitor::Visitor;

/// What the lobby's thread and the rooms' threads share.
struct Host<G: Game> {
    settings: ServerSettings,
    build: Build,
    setup: PackedSetup,
    game: Arc<G>,
    exchange: Arc<Exchange>,
    places: Places,
    /// Where lines go to be closed. Each was counted on its way in, which bounds them.
    lobby: mpsc::Sender<Visitor>,
    keyring: Arc<Keyring>,
    rooms: Arc<Rooms>,
    metrics: Arc<Metrics>,
    /// The lobby's.
    pulse: Arc<Pulse>,
}

impl<G: Game> Host<G> {
    /// Has the lobby send what is left in `ledger`, then the farewell, and then close the line.
    fn part(&self, line: Box<Line>, farewell: Farewell, ledger: Option<Ledger>) {
        self.lobby.send(Visitor::part(line, farewell, ledger)).ok();
    }

    fn refuse(&self, line: Box<Line>, farewell: Farewell) {
        self.metrics.refuse(line.address(), &farewell);
        self.part(line, farewell, None);
    }
}

/// A running server, for native clients and browsers on one UDP port. It has threads of its own, so
/// it can share a process with a player. Dropping it stops it.
pub struct Server {
    address: SocketAddr,
    keyring: Arc<Keyring>,
    rooms: Arc<Rooms>,
    metrics: Arc<Metrics>,
    pulse: Arc<Pulse>,
    lobby: Option<JoinHandle<()>>,
}

impl Server {
    /// Builds the game and starts to listen. Rooms open as clients ask for them.
    ///
    /// # Errors
    /// If the settings, the setup or the certificate are refused, or the address cannot be bound.
    pub fn start<G: Game>(setup: &G::Setup, settings: ServerSettings) -> Result<Self, ServerError> {
        settings.check()?;
        let keyring = Keyring::new(settings.certificate.as_ref(), SystemTime::now());
        let keyring = Arc::new(keyring.map_err(ServerError::Certificate)?);
        let refused = |error: &dyn std::error::Error| ServerError::Settings(error.to_string());
        let setup = PackedSetup::pack::<G>(setup).map_err(|error| refused(&error))?;
        let game = Arc::new(setup.build::<G>().map_err(|error| refused(&error))?);
        if let Some(folder) = &settings.record {
            recorder::prepare(folder)
                .map_err(|error| ServerError::Record(folder.clone(), error))?;
        }
        let exchange = Exchange::bind(settings.listen, keyring.clone())
            .map_err(|error| ServerError::Listen(settings.listen, error))?;

        let mut server = Self {
            address: exchange.socket.address,
            keyring,
            rooms: Arc::default(),
            metrics: Arc::new(Metrics::new()),
            pulse: Arc::new(Pulse::new()),
            lobby: None,
        };
        let (lobby, returned) = mpsc::channel();
        let host = Host {
            places: Places::new(settings.max_connections),
            settings,
            build: Build::of::<G>(),
            setup,
            game,
            exchange: Arc::new(exchange),
            lobby,
            keyring: server.keyring.clone(),
            rooms: server.rooms.clone(),
            metrics: server.metrics.clone(),
            pulse: server.pulse.clone(),
        };
        let thread = std::thread::Builder::new().name("foretick-lobby".into());
        let thread = thread.spawn(move || Lobby::new(Arc::new(host), returned).run());
        server.lobby = Some(thread.map_err(ServerError::System)?);
        Ok(server)
    }

    /// The address that it listens at.
    pub fn address(&self) -> SocketAddr {
        self.address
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
        *lock(&self.metrics.stats)
    }

    /// Its metrics, in Prometheus' text format.
    pub fn metrics(&self) -> String {
        self.metrics.render(self.rooms.is_draining())
    }

    /// Checks that it and each open room have made progress in the last 5 s.
    ///
    /// # Errors
    /// With what is stuck.
    pub fn health(&self) -> Result<(), String> {
        let (what, span) = match (self.pulse.stuck_for(), self.rooms.stuck()) {
            (Some(span), _) => ("the host".to_owned(), span),
            (_, Some((name, span))) => (format!("the room {name:?}"), span),
            _ => return Ok(()),
        };
        Err(format!("{what} has made no progress for {} s", span.as_secs()))
    }

    /// Takes no new players from now on. Matches go on, and their players can still come back.
    /// Call [`Server::stop`] when [`ServerStats::players`] is zero, or when you will wait no longer.
    pub fn drain(&self) {
        self.rooms.drain();
    }

    /// Ends every match now, tells the clients why, and returns the final counts.
    pub fn stop(mut self) -> ServerStats {
        self.halt();
        self.stats()
    }

    fn halt(&mut self) {
        self.rooms.close();
        if let Some(thread) = self.lobby.take() {
            thread.join().ok();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.halt();
    }
}

fn random<const N: usize>() -> Result<[u8; N], Farewell> {
    let mut bytes = [0; N];
    let failed = |_| Reason::RoomFailed.because("the server's system gives no random numbers");
    SystemRandom::new().fill(&mut bytes).map_err(failed)?;
    Ok(bytes)
}

fn shutting_down() -> Farewell {
    Reason::Shutdown.because("the server is shutting down")
}

/// Nothing behind these locks is ever left half changed, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
