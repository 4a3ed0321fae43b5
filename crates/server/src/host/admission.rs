//! Every connection without a seat: on its way to one, or on its way out.

use std::net::SocketAddr;
use std::sync::{Arc, mpsc};
use std::time::{Duration, SystemTime};

use foretick_proto::control::{Farewell, Reason};
use foretick_shared_sim::Game;

use super::channel::{Arrival, Claim, Report, RoomChannel};
use super::connection::{Connection, Transport};
use super::directory::Directory;
use super::disconnect::Disconnect;
use super::gate::{Gate, Origin, Places, Verdict};
use super::handshake::Handshake;
use super::shared::Host;

/// How long a stopping server waits for its farewells to arrive, and for its last events too.
const LINGER: (Duration, Duration) = (Duration::from_millis(500), Duration::from_secs(5));
/// The bytes a second of one download or one client's last events, and of all downloads together.
const DOWNLOAD_RATES: (f64, f64) = (1.4e6, 32e6);

struct Unseated<G, T> {
    connection: Box<Connection<T>>,
    origin: Origin,
    since: Duration,
    stage: Stage<G>,
}

enum Stage<G> {
    Handshake(Handshake<G>),
    Disconnect(Disconnect),
}

impl<G: Game, T> Unseated<G, T> {
    fn is_loading(&self) -> bool {
        matches!(&self.stage, Stage::Handshake(handshake) if handshake.is_admitted())
    }
}

/// The part of a server that lets clients in, opens their rooms, and closes their connections.
pub struct Admission<G, T> {
    host: Arc<Host<G>>,
    unseated: Vec<Unseated<G, T>>,
    gate: Gate,
    places: Places,
    /// When a client last had events still to be written.
    flushed: Duration,
    directory: Directory<G, T>,
    reports: mpsc::Receiver<Report<G, T>>,
}

impl<G: Game, T: Transport> Admission<G, T> {
    /// One with no connections and no rooms.
    pub fn new(host: Arc<Host<G>>) -> Self {
        let ((sender, reports), settings) = (mpsc::channel(), &host.settings);
        Self {
            unseated: Vec::new(),
            gate: Gate::new(settings.max_handshakes),
            places: Places::new(settings.max_connections),
            directory: Directory::new(host.clone(), sender),
            flushed: Duration::ZERO,
            reports,
            host,
        }
    }

    /// How many connections it has. While it has any, it wants an update every few milliseconds.
    pub fn connections(&self) -> usize {
        self.unseated.len()
    }

    /// Whether a stopping server, whose rooms closed at `since`, has waited long enough for its clients.
    pub fn has_finished(&self, since: Duration, now: Duration) -> bool {
        let deadline = (since.max(self.flushed) + LINGER.0).min(since + LINGER.1);
        now >= deadline || self.unseated.iter().all(|one| one.connection.transport.is_closed())
    }

    /// Whether any room is open.
    pub fn has_rooms(&self) -> bool {
        !self.directory.is_empty()
    }

    /// What to do with a first packet, whose sender has or has not `proved` its address.
    pub fn judge(&self, address: SocketAddr, proved: bool) -> Verdict {
        let (verdict, metrics) =
            (self.gate.judge(Origin::of(address), proved), &self.host.status.metrics);
        match verdict {
            Verdict::Challenge => metrics.challenges.inc(),
            Verdict::Ignore => metrics.handshakes_dropped.inc(),
            Verdict::Accept | Verdict::Evict(_) => {}
        }
        verdict
    }

    /// Takes a new connection, after a verdict that accepts it.
    pub fn accept(&mut self, transport: T, verdict: Verdict, now: Duration) {
        if let Verdict::Evict(origin) = verdict {
            self.evict(origin, now);
        }
        self.add(Connection::new(transport, now), Stage::Handshake(Handshake::new(now)), now);
    }

    /// Opens a room that no client has asked for yet, on the server's own setup.
    ///
    /// # Errors
    /// If the server is full, draining or stopping.
    pub fn open_room(&mut self, name: &str, now: Duration) -> Result<(), Farewell> {
        self.directory.open(name, &self.directory.default_plan(), now)
    }

    /// The next room that the driver is to start, as a [`HostedRoom`](super::HostedRoom).
    pub fn next_room(&mut self) -> Option<RoomChannel<G, T>> {
        self.directory.opened.pop_front()
    }

    /// Does what is due at `now`. Tokens are checked against the `wall` clock.
    pub fn update(&mut self, now: Duration, wall: SystemTime) {
        while let Ok(report) = self.reports.try_recv() {
            self.take_report(report, now);
        }
        let loading = self.unseated.iter().filter(|one| one.is_loading()).count();
        let rate = DOWNLOAD_RATES.0.min(DOWNLOAD_RATES.1 / loading.max(1) as f64);
        (0..self.unseated.len()).rev().for_each(|at| self.update_one(at, rate, (now, wall)));
        self.host.status.metrics.unseated.set(self.unseated.len() as i64);
        self.host.status.admission.beat(now);
    }

    /// Closes every connection at once, since the server will wait no longer.
    pub fn abort(&mut self, farewell: &Farewell, now: Duration) {
        (0..self.unseated.len()).rev().for_each(|at| self.close(at, farewell, now));
    }

    fn take_report(&mut self, report: Report<G, T>, now: Duration) {
        match report {
            Report::Disconnect(connection, farewell, outgoing) => {
                self.add(
                    connection,
                    Stage::Disconnect(Disconnect::new(farewell, outgoing, now)),
                    now,
                );
            }
            Report::Refused(connection, farewell) => self.refuse(connection, farewell, now),
            Report::UnknownTicket(connection, ticket) => {
                self.refuse(connection, self.directory.recall(ticket), now);
            }
            Report::SeatEnded(ticket, farewell) => self.directory.remember(ticket, farewell),
            Report::Closed(name, arrivals, farewell) => {
                self.directory.close(&name);
                for arrival in arrivals.try_iter() {
                    match (&farewell, &arrival.claim) {
                        (Some(why), Claim::New(_)) => {
                            self.refuse(arrival.connection, why.clone(), now)
                        }
                        _ => self.enter(arrival, now),
                    }
                }
            }
        }
    }

    fn update_one(&mut self, at: usize, download_rate: f64, (now, wall): (Duration, SystemTime)) {
        let Unseated { connection, stage, .. } = &mut self.unseated[at];
        connection.transport.receive(now, |_, _| {});
        connection.set_rate(download_rate);
        let handshake = match stage {
            Stage::Handshake(handshake) => handshake,
            Stage::Disconnect(disconnect) => {
                self.flushed = if disconnect.is_flushing() { now } else { self.flushed };
                match disconnect.update(connection, now) {
                    true => connection.flush(now),
                    false => drop(self.remove(at)),
                }
                return;
            }
        };
        let outcome = match self.host.status.stopping() {
            Some(farewell) => Err(farewell),
            None => handshake.update(
                connection,
                (&self.host, &self.places, &mut self.directory),
                (now, wall),
            ),
        };
        connection.flush(now);
        match outcome {
            Ok(None) => {}
            Ok(Some((room, claim))) => {
                let connection = self.remove(at).connection;
                self.enter(Arrival { connection, room, claim }, now);
            }
            Err(farewell) => {
                // A client dials several times at once, and gives up those that it does not need.
                let given_up =
                    connection.end().is_some_and(|end| end.reason() == Reason::Unreachable);
                if handshake.is_admitted() || !given_up {
                    self.host.status.metrics.refuse(connection.transport.address(), &farewell);
                }
                *stage = Stage::Disconnect(Disconnect::new(farewell, None, now));
            }
        }
    }

    fn enter(&mut self, arrival: Arrival<G, T>, now: Duration) {
        if let Err((connection, farewell)) = self.directory.enter(arrival, now) {
            self.refuse(connection, farewell, now);
        }
    }

    fn refuse(&mut self, connection: Box<Connection<T>>, farewell: Farewell, now: Duration) {
        self.host.status.metrics.refuse(connection.transport.address(), &farewell);
        self.add(connection, Stage::Disconnect(Disconnect::new(farewell, None, now)), now);
    }

    /// Drops the one from `origin` that has waited longest, and if it can, not one that has been let in.
    fn evict(&mut self, origin: Origin, now: Duration) {
        let from_there = self.unseated.iter().enumerate().filter(|(_, one)| one.origin == origin);
        if let Some((at, _)) = from_there.min_by_key(|(_, one)| (one.is_loading(), one.since)) {
            self.host.status.metrics.handshakes_dropped.inc();
            self.close(at, &Reason::Unreachable.because("the server has too many handshakes"), now);
        }
    }

    /// Closes one at once, with the reason that it has or else with this one.
    fn close(&mut self, at: usize, farewell: &Farewell, now: Duration) {
        let Unseated { mut connection, stage, .. } = self.remove(at);
        match &stage {
            Stage::Disconnect(disconnect) => connection.transport.close(now, &disconnect.farewell),
            Stage::Handshake(_) => connection.transport.close(now, farewell),
        }
        connection.flush(now);
    }

    fn add(&mut self, connection: Box<Connection<T>>, stage: Stage<G>, since: Duration) {
        let origin = Origin::of(connection.transport.address());
        self.gate.add(origin);
        self.unseated.push(Unseated { connection, origin, since, stage });
    }

    fn remove(&mut self, at: usize) -> Unseated<G, T> {
        self.gate.remove(self.unseated[at].origin);
        self.unseated.swap_remove(at)
    }
}
