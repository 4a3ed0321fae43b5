//! Carries out what a connection asks, on the network's thread.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;
use foretick_link::Link;
use foretick_proto::control::{Farewell, Hello, Reason};
use foretick_proto::setup::{PackedSetup, SetupHash};
use foretick_shared_sim::Game;
use foretick_transport::explain;
use quinn::ReadError;
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::task::JoinSet;

use super::level_cache::{LevelCache, Loaded};
use super::route::{Route, Socket};
use super::settings::ConnectSettings;
use crate::{Action, Connection, DialId, DialSettings};

/// The most writes that wait for a stream. The window allows about 500 events, and the rest are
/// receipts for a server that does not read them.
const MOST_WRITES: usize = 2048;

/// What the game's thread and the network's thread share.
pub struct Shared<G> {
    state: Mutex<State<G>>,
    /// Signalled when the client has joined or failed to.
    pub joined: Condvar,
    wake: Notify,
    pub start: Instant,
    pub link: Option<Arc<Mutex<Link>>>,
}

pub struct State<G> {
    pub connection: Connection<G>,
    /// The QUIC connection that it has in use.
    quic: Option<quinn::Connection>,
    /// The setup of each game that it has loaded and that is still in use.
    pub setups: Vec<(Weak<G>, Arc<PackedSetup>)>,
    /// When the network's thread wakes by itself.
    asleep_until: Duration,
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
                quic: None,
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
    fn report(&self, change: impl FnOnce(&mut State<G>, Duration)) {
        change(&mut self.lock(), self.now());
        self.wake.notify_one();
    }

    pub fn send_datagram(&self, datagram: Bytes) {
        // The task that reads a connection notices when it fails.
        self.lock().quic.as_ref().and_then(|quic| quic.send_datagram(datagram).ok());
    }
}

/// Runs until the connection has finished, and the server has had time to hear of that.
pub async fn run<G: Game>(shared: Arc<Shared<G>>, settings: ConnectSettings) {
    let route = match Route::find(&settings, shared.link.clone()).await {
        Ok(route) => Arc::new(route),
        Err(farewell) => {
            shared.lock().connection.end(farewell);
            return shared.joined.notify_all();
        }
    };
    let dials = DialSettings { addresses: route.addresses.len(), ..DialSettings::default() };
    shared.lock().connection.set_dials(dials);
    let (mut tasks, mut dials, mut joining) = (JoinSet::new(), BTreeMap::new(), true);
    loop {
        let (actions, due) = {
            let mut state = shared.lock();
            state.connection.update(shared.now());
            let actions: Vec<_> = std::iter::from_fn(|| state.connection.next_action()).collect();
            if joining && !state.is_joining() {
                joining = false;
                shared.joined.notify_all();
            }
            state.asleep_until = state.connection.next_due();
            (actions, Some(state.asleep_until).filter(|_| !state.connection.is_finished()))
        };
        for action in actions {
            let cache = || LevelCache(settings.cache.clone());
            match action {
                Action::Dial(id, address) => {
                    let ((write, writes), (close, closed)) =
                        (mpsc::channel(MOST_WRITES), oneshot::channel());
                    dials.insert(id, (write, close));
                    tasks.spawn(dial(shared.clone(), route.clone(), (id, address), writes, closed));
                }
                Action::Write(id, bytes) => {
                    if dials.get(&id).is_some_and(|(write, _)| write.capacity() == 0) {
                        let why = Reason::Unreachable.because("the server does not read");
                        shared.report(|state, now| state.connection.closed(id, why, now));
                    }
                    dials.get(&id).and_then(|(write, _)| write.try_send(bytes).ok());
                }
                Action::Close(id, why) => _ = dials.remove(&id).map(|(_, close)| close.send(why)),
                Action::Find(hash) => {
                    load(&shared, cache(), hash, move |cache| Ok(cache.find(hash)))
                }
                Action::Build(setup) => {
                    load(&shared, cache(), setup.hash(), move |cache| cache.build(setup).map(Some))
                }
            }
        }
        let Some(due) = due else { break };
        while tasks.try_join_next().is_some() {}
        tokio::time::timeout_at((shared.start + due).into(), shared.wake.notified()).await.ok();
    }
    tasks.join_all().await;
}

/// Building a large level takes a while, and other clients share the network's thread.
fn load<G: Game>(
    shared: &Arc<Shared<G>>,
    cache: LevelCache,
    hash: SetupHash,
    work: impl FnOnce(LevelCache) -> Result<Option<Loaded<G>>, Farewell> + Send + 'static,
) {
    let shared = shared.clone();
    tokio::spawn(async move {
        let panicked = |_| Err(Reason::Setup.because("the game panicked on the server's setup"));
        let outcome = tokio::task::spawn_blocking(|| work(cache)).await.unwrap_or_else(panicked);
        shared.report(|state, now| {
            let keep = |(game, setup): Loaded<G>| {
                state.setups.retain(|(old, _)| old.strong_count() > 0 && old.as_ptr() != &*game);
                state.setups.push((Arc::downgrade(&game), setup));
                game
            };
            let outcome = outcome.map(|loaded| loaded.map(keep));
            state.connection.loaded(hash, outcome, now);
        });
    });
}

/// One dial, and the connection that comes of it, until it is closed.
async fn dial<G: Game>(
    shared: Arc<Shared<G>>,
    route: Arc<Route>,
    (id, address): (DialId, usize),
    writes: mpsc::Receiver<Vec<u8>>,
    closed: oneshot::Receiver<Farewell>,
) {
    let mut socket = None;
    let work = async {
        let why = match route.dial(address, id.0).await {
            Ok(opened) => carry(&shared, id, socket.insert(opened), writes).await,
            Err(why) => why,
        };
        shared.report(|state, now| state.connection.closed(id, why, now));
        std::future::pending().await
    };
    let why = tokio::select! { why = closed => why, never = work => never };
    if let (Some(socket), Ok(why)) = (socket, why) {
        socket.close(&why).await;
    }
}

/// Carries bytes both ways until the connection fails.
async fn carry<G: Game>(
    shared: &Shared<G>,
    id: DialId,
    Socket { quic, writer, reader, .. }: &mut Socket,
    mut writes: mpsc::Receiver<Vec<u8>>,
) -> Farewell {
    shared.report(|state, now| {
        state.connection.opened(id, now);
        if state.connection.current() == Some(id) {
            state.quic = Some(quic.clone());
        }
    });
    // When either of these fails, so does the read, which has the server's reason.
    let write = async {
        while let Some(bytes) = writes.recv().await {
            writer.write_all(&bytes).await.ok();
        }
    };
    let datagrams = async {
        while let Ok(datagram) = quic.read_datagram().await {
            let now = shared.now();
            shared.lock().connection.receive_datagram(id, &datagram, now);
        }
    };
    let read = async {
        loop {
            match reader.read_chunk(usize::MAX, true).await {
                Ok(Some(chunk)) => {
                    shared.report(|state, now| {
                        state.connection.receive_stream(id, &chunk.bytes, now)
                    });
                }
                Err(ReadError::ConnectionLost(error)) => return explain(&error),
                _ => {
                    return Reason::Malformed
                        .because("the server ended its stream without a reason");
                }
            }
        }
    };
    let others = async {
        tokio::join!(write, datagrams);
        std::future::pending().await
    };
    tokio::select! { why = read => why, never = others => never }
}
