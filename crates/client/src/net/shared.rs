//! What the game's thread and the network's thread share.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;
use foretick_link::Link;
use foretick_proto::control::Hello;
use foretick_proto::setup::PackedSetup;
use foretick_shared_sim::Game;
use foretick_transport::websocket::WebSocket;
use tokio::sync::Notify;

use super::settings::ConnectSettings;
use crate::{Connection, DialId, DialSettings};

pub struct Shared<G> {
    state: Mutex<State<G>>,
    /// Signalled when the client has joined or failed to.
    pub joined: Condvar,
    pub wake: Notify,
    pub start: Instant,
    pub link: Option<Arc<Mutex<Link>>>,
}

pub struct State<G> {
    pub connection: Connection<G>,
    /// The transport connection that it has in use.
    carrier: Option<Carrier>,
    /// The setup of each game that it has loaded and that is still in use.
    pub setups: Vec<(Weak<G>, Arc<PackedSetup>)>,
    /// When the network's thread wakes by itself.
    pub asleep_until: Duration,
}

pub enum Carrier {
    Quic(quinn::Connection),
    WebSocket(Arc<WebSocket>),
}

impl<G: Game> State<G> {
    pub fn is_joining(&self) -> bool {
        !self.connection.is_welcomed() && self.connection.farewell().is_none()
    }
}

impl<G: Game> Shared<G> {
    pub fn new(settings: &ConnectSettings) -> Self {
        let ConnectSettings { room, name, spectator, token, link, .. } = settings;
        let hello = Hello::of::<G>(room, name, *spectator, token.as_ref());
        let connection = Connection::new(hello, DialSettings::default());
        Self {
            state: Mutex::new(State {
                connection,
                carrier: None,
                setups: Vec::new(),
                asleep_until: Duration::ZERO,
            }),
            joined: Condvar::new(),
            wake: Notify::new(),
            start: Instant::now(),
            link: link.map(|link| Arc::new(Mutex::new(link))),
        }
    }

    pub fn now(&self) -> Duration {
        self.start.elapsed()
    }

    pub fn lock(&self) -> MutexGuard<'_, State<G>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Does something to the connection, and wakes the network's thread if that gives it work.
    pub fn change<T>(&self, change: impl FnOnce(&mut Connection<G>) -> T) -> T {
        let mut state = self.lock();
        let result = change(&mut state.connection);
        if state.connection.next_due() < state.asleep_until {
            state.asleep_until = Duration::ZERO;
            self.wake.notify_one();
        }
        result
    }

    /// The same, for something that the transport or a load has brought.
    pub fn report(&self, change: impl FnOnce(&mut State<G>, Duration)) {
        change(&mut self.lock(), self.now());
        self.wake.notify_one();
    }

    /// Reports that a dial has succeeded.
    pub fn opened(&self, id: DialId, carrier: Carrier) {
        self.report(|state, now| {
            state.connection.opened(id, now);
            if state.connection.current() == Some(id) {
                state.carrier = Some(carrier);
            }
        });
    }

    pub fn send_datagram(&self, datagram: Bytes) {
        // The task that reads a connection notices when it fails.
        match &self.lock().carrier {
            Some(Carrier::Quic(quic)) => drop(quic.send_datagram(datagram)),
            Some(Carrier::WebSocket(socket)) => {
                socket.lock().send_datagram(&datagram, self.now());
                socket.flush();
            }
            None => {}
        }
    }
}
