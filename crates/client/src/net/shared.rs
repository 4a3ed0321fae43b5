//! What the game's thread and the network's thread share.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use foretick_link::Link;
use foretick_proto::control::Hello;
use foretick_proto::setup::PackedSetup;
use foretick_shared_sim::Game;
use tokio::sync::Notify;

use super::carrier::Carrier;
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
    /// The transport connections that are open.
    pub carriers: BTreeMap<DialId, Carrier>,
    /// When the game last read the one in use.
    pub polled: Option<Duration>,
    /// The setup of each game that it has loaded and that is still in use.
    pub setups: Vec<(Weak<G>, Arc<PackedSetup>)>,
    /// When the network's thread wakes by itself.
    pub asleep_until: Duration,
}

impl<G: Game> State<G> {
    pub fn is_joining(&self) -> bool {
        !self.connection.is_welcomed() && self.connection.farewell().is_none()
    }

    /// The connection on which datagrams go.
    pub fn current(&mut self) -> Option<&mut Carrier> {
        self.carriers.get_mut(&self.connection.current()?)
    }

    /// Hands the core what has come over a connection.
    pub fn deliver(&mut self, id: DialId, start: Instant) {
        if let Some(carrier) = self.carriers.get_mut(&id) {
            carrier.deliver(id, &mut self.connection, start);
        }
    }

    /// The same from the game's thread, for the one in use, where the system says when each packet came.
    pub fn poll(&mut self, start: Instant) {
        if matches!(self.current(), Some(Carrier::Quic(quic)) if quic.arrivals.stamped) {
            self.connection.current().into_iter().for_each(|id| self.deliver(id, start));
            self.polled = Some(start.elapsed());
        }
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
                carriers: BTreeMap::new(),
                polled: None,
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
    pub fn change<T>(&self, change: impl FnOnce(&mut State<G>) -> T) -> T {
        let mut state = self.lock();
        let was_joining = state.is_joining();
        let result = change(&mut state);
        let is_news = was_joining != state.is_joining();
        if is_news || state.connection.next_due() < state.asleep_until {
            state.asleep_until = Duration::ZERO;
            self.wake.notify_one();
        }
        result
    }
}
