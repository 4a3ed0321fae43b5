//! Carries a seated client's packets, over one connection after another.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use foretick_proto::control::{Farewell, Reason};
use foretick_proto::link::Link;
use quinn::Connection;
use tokio::sync::mpsc;

use super::redial::Redial;
use super::route::{Route, Wire};
use crate::Tether;

/// The most datagrams, and messages in each direction, that wait between frames.
const MOST_WAITING: usize = 256;
/// How long a client that leaves waits for its last events to be delivered.
const PARTING: Duration = Duration::from_millis(400);

/// The game's end. Dropping it leaves the room.
pub struct Line {
    /// Each with the time that it arrived.
    pub datagrams: mpsc::Receiver<(Instant, Bytes)>,
    /// The last is the reason for the end.
    pub messages: mpsc::Receiver<Result<Vec<u8>, Farewell>>,
    /// Encoded events.
    pub outbox: mpsc::Sender<Vec<u8>>,
    link: Option<Arc<Mutex<Link>>>,
    shared: Arc<Shared>,
}

struct Shared {
    connection: Mutex<Connection>,
    /// Whether that has asked for the seat and has no answer, and whether it has gone silent.
    resuming: AtomicBool,
    silent: AtomicBool,
    /// Why the game's end has broken off.
    broken: OnceLock<Farewell>,
}

impl Line {
    pub fn send_datagram(&self, datagram: Bytes) {
        let connection = self.shared.connection.lock().unwrap_or_else(PoisonError::into_inner);
        // A connection that has failed is noticed by the carrier.
        connection.send_datagram(datagram).ok();
    }

    pub fn is_reconnecting(&self) -> bool {
        self.shared.resuming.load(Ordering::Relaxed) || self.shared.silent.load(Ordering::Relaxed)
    }

    pub fn set_link(&self, link: Link) {
        if let Some(shared) = &self.link {
            *shared.lock().unwrap_or_else(PoisonError::into_inner) = link;
        }
    }

    /// Gives up the seat at once.
    pub fn break_off(&mut self, farewell: &Farewell) {
        self.shared.broken.get_or_init(|| farewell.clone());
        self.messages.close();
    }
}

/// The network's end.
pub struct Carrier {
    tether: Tether,
    arrived: mpsc::Sender<(Instant, Bytes)>,
    inbox: mpsc::Sender<Result<Vec<u8>, Farewell>>,
    outgoing: mpsc::Receiver<Vec<u8>>,
    /// Whether the game has gone, and the tether has all its events.
    leaving: bool,
    shared: Arc<Shared>,
}

impl Carrier {
    pub fn new(tether: Tether, wire: &Wire, route: &Route) -> (Self, Line) {
        let ((arrived, datagrams), (inbox, messages), (outbox, outgoing)) =
            (mpsc::channel(MOST_WAITING), mpsc::channel(MOST_WAITING), mpsc::channel(MOST_WAITING));
        let shared = Arc::new(Shared {
            connection: Mutex::new(wire.connection.clone()),
            resuming: false.into(),
            silent: false.into(),
            broken: OnceLock::new(),
        });
        let line =
            Line { datagrams, messages, outbox, link: route.link.clone(), shared: shared.clone() };
        (Self { tether, arrived, inbox, outgoing, leaving: false, shared }, line)
    }

    /// Returns when the seat has ended, and both the game and the server have been told.
    pub async fn run(mut self, mut wire: Wire, route: Route) {
        let (inbox, shared) = (self.inbox.clone(), self.shared.clone());
        let game_gone = async {
            inbox.closed().await;
            if shared.broken.get().is_none() {
                tokio::time::sleep(PARTING).await;
            }
            shared.broken.get().cloned().unwrap_or_else(left)
        };
        let farewell = tokio::select! {
            farewell = self.keep_seat(&mut wire, Redial::new(route)) => farewell,
            farewell = game_gone => farewell,
        };
        let closed = wire.close(&farewell);
        inbox.send(Err(farewell.clone())).await.ok();
        closed.await;
    }

    async fn keep_seat(&mut self, wire: &mut Wire, mut redial: Redial) -> Farewell {
        let shared = self.shared.clone();
        loop {
            tokio::spawn(forward_datagrams(wire.connection.clone(), self.arrived.clone()));
            let flags = (&shared.resuming, &shared.silent);
            let replaced = redial.replace(wire.connection.clone(), self.tether.grace(), flags);
            let ended = async {
                let farewell = self.carry(wire).await;
                if farewell.reason() == Reason::Unreachable {
                    foretick_transport::close(&wire.connection, &farewell);
                    std::future::pending::<()>().await;
                }
                farewell
            };
            let replaced = tokio::select! {
                farewell = ended => return farewell,
                replaced = replaced => replaced,
            };
            *wire = match replaced {
                Ok(Some(wire)) => wire,
                Ok(None) => return self.tether.expired(),
                Err(farewell) => return farewell,
            };
            wire.unwritten = self.tether.hello();
            shared.resuming.store(true, Ordering::Relaxed);
            *shared.connection.lock().unwrap_or_else(PoisonError::into_inner) =
                wire.connection.clone();
        }
    }

    /// Carries messages until the wire ends. Nothing is lost if this is cancelled.
    async fn carry(&mut self, wire: &mut Wire) -> Farewell {
        let Self { tether, inbox, outgoing, leaving, shared, .. } = self;
        let Wire { writer, reader, unwritten, .. } = wire;
        loop {
            if unwritten.is_empty() {
                *unwritten = tether.write().unwrap_or_default();
            }
            if *leaving && unwritten.is_empty() && !tether.is_resuming() {
                writer.finish().ok();
                writer.stopped().await.ok();
                return left();
            }
            tokio::select! {
                (room, body) = async { (inbox.reserve().await, reader.next().await) } => {
                    match body.and_then(|body| Ok((tether.receive(&body)?, body))) {
                        Ok((true, body)) => _ = room.map(|room| room.send(Ok(body))),
                        Ok((false, _)) => {}
                        Err(farewell) => return farewell,
                    }
                    shared.resuming.store(tether.is_resuming(), Ordering::Relaxed);
                }
                written = writer.write(unwritten), if !unwritten.is_empty() => {
                    // If this fails, so does the read, which has the server's reason.
                    unwritten.drain(..written.unwrap_or(unwritten.len()));
                }
                event = outgoing.recv(), if !*leaving && !tether.is_full() => match event {
                    Some(event) => _ = tether.send(event),
                    None => *leaving = true,
                },
            }
        }
    }
}

fn left() -> Farewell {
    Reason::Left.because("the client left")
}

async fn forward_datagrams(connection: Connection, arrived: mpsc::Sender<(Instant, Bytes)>) {
    while let Ok(datagram) = connection.read_datagram().await {
        arrived.try_send((Instant::now(), datagram)).ok();
    }
}
