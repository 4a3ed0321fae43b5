//! The server in the lab: it drives a real host's admission and rooms, all on one thread.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, UNIX_EPOCH};

use foretick_proto::setup::{PackedSetup, SetupError, SetupHash};
use foretick_server::host::{Admission, Host, HostedRoom, Transport, Verdict};
use foretick_server::{Hooks, Room, ServerSettings};
use foretick_shared_sim::{Game, PlayerId, Rng, Tick, TickRing, World};

use crate::accuracy::Truth;
use crate::clock::{Clock, SharedClock};
use crate::error::{LabError, refused};
use crate::hook_runtime::HookRuntime;
use crate::network::{HANDSHAKE, Socket};
use crate::summary::hash;

/// How long admission sleeps while anyone waits on it, and otherwise.
const SLEEPS: [Duration; 2] = [Duration::from_millis(4), Duration::from_millis(25)];

pub type Edit<G> = Box<dyn FnOnce(&mut World<G>)>;

/// All the matches under one name, one after another.
pub struct NamedRoom<G: Game> {
    pub name: String,
    pub open: Option<HostedRoom<G, Socket>>,
    /// The last match, once that has closed.
    closed: Option<Room<G>>,
    /// The hash of its world when the rules ended it, before everyone left.
    final_hash: Option<String>,
    /// For each player, the index of the latest client to have had its seat.
    pub clients: BTreeMap<PlayerId, usize>,
    pub edits: VecDeque<Edit<G>>,
    /// When each recent tick ran, and how many have in all.
    ran: TickRing<Duration>,
    pub ticks: u64,
    pub truth: Truth,
}

impl<G: Game> NamedRoom<G> {
    /// The match that is open, or else the last.
    pub fn latest(&self) -> Option<&Room<G>> {
        self.open.as_ref().map(HostedRoom::room).or(self.closed.as_ref())
    }

    pub fn hash(&self) -> String {
        let entities = self.latest().map_or(&[][..], |room| room.world().entities());
        self.final_hash.clone().unwrap_or_else(|| hash(entities))
    }

    /// How old a drawn moment is at `now`, in seconds.
    pub fn age(&self, (tick, fraction): (Tick, f64), now: Duration) -> Option<f64> {
        let room = self.open.as_ref()?.room();
        let beyond = (tick - room.world().tick()).max(0);
        let since = now.as_secs_f64() - self.ran.get(tick - beyond)?.as_secs_f64();
        Some(since - (f64::from(beyond) + fraction) * room.pace().dt())
    }
}

pub struct Server<G: Game> {
    pub host: Arc<Host<G>>,
    pub clock: SharedClock,
    admission: Admission<G, Socket>,
    /// When admission was last updated, by the server's clock.
    admitted: Duration,
    /// The connections whose first packet has yet to be answered.
    dialling: Vec<Socket>,
    pub rooms: Vec<NamedRoom<G>>,
    hooks: Option<HookRuntime>,
    /// The clients' own copies of the games, so that state hidden in one is not shared with the server.
    client_games: BTreeMap<SetupHash, Weak<G>>,
}

impl<G: Game> Server<G> {
    pub fn new(
        setup: &G::Setup,
        settings: ServerSettings,
        hooks: Hooks<G>,
        seed: u64,
    ) -> Result<Self, LabError> {
        let rng = Mutex::new(Rng::new(!seed));
        let random = Box::new(move |bytes: &mut [u8]| {
            let mut rng = rng.lock().unwrap_or_else(PoisonError::into_inner);
            bytes.fill_with(|| rng.bits() as u8);
            true
        });
        let runtime = (!hooks.is_empty()).then(HookRuntime::new).transpose()?;
        let hooks = (hooks, runtime.as_ref().map(HookRuntime::handle));
        let host = Arc::new(Host::new(setup, settings, hooks, random).map_err(refused)?);
        Ok(Self {
            admission: Admission::new(host.clone()),
            host,
            clock: Clock::shared(Duration::ZERO, Duration::ZERO),
            admitted: Duration::ZERO,
            dialling: Vec::new(),
            rooms: Vec::new(),
            hooks: runtime,
            client_games: BTreeMap::new(),
        })
    }

    /// The index of the rooms with this name.
    pub fn room(&mut self, name: &str) -> usize {
        self.rooms.iter().position(|room| room.name == name).unwrap_or_else(|| {
            let (open, closed, final_hash, clients, edits, ticks) = Default::default();
            let (name, ran) = (name.into(), TickRing::new(1024));
            self.rooms.push(NamedRoom {
                name,
                open,
                closed,
                final_hash,
                clients,
                edits,
                ran,
                ticks,
                truth: Truth::default(),
            });
            self.rooms.len() - 1
        })
    }

    /// Opens a room before any client has asked for it, and keeps it open while it is empty.
    pub fn keep_open(&mut self, room: usize) -> Result<(), LabError> {
        self.admission.open_room(&self.rooms[room].name, Duration::ZERO).map_err(refused)?;
        self.start_rooms(Duration::ZERO);
        self.rooms[room].open.iter_mut().for_each(|room| room.stays_open = true);
        Ok(())
    }

    fn start_rooms(&mut self, local: Duration) {
        while let Some(channel) = self.admission.next_room() {
            let room = self.room(channel.name());
            self.rooms[room].open = HostedRoom::open(self.host.clone(), channel, local);
            (self.rooms[room].final_hash, self.rooms[room].truth) = Default::default();
        }
    }

    /// The clients' copy of the game with this setup.
    pub fn client_game(&mut self, setup: &PackedSetup) -> Result<Arc<G>, SetupError> {
        self.client_games.retain(|_, game| game.strong_count() > 0);
        let held = self.client_games.get(&setup.hash()).and_then(Weak::upgrade);
        let game = held.map_or_else(|| setup.build().map(Arc::new), Ok)?;
        self.client_games.insert(setup.hash(), Arc::downgrade(&game));
        Ok(game)
    }

    /// Whether a server that is stopping has closed its rooms and finished its hooks' calls.
    pub fn is_idle(&self) -> bool {
        !self.admission.has_rooms() && self.host.calls_running().is_none()
    }

    /// Closes every connection that is left, if it has waited for them for long enough `since`.
    pub fn finish(&mut self, since: Duration) -> bool {
        let since = self.clock.borrow().read(since);
        let farewell = self
            .host
            .status
            .stopping()
            .filter(|_| self.admission.has_finished(since, self.admitted));
        farewell.map(|farewell| self.admission.abort(&farewell, self.admitted)).is_some()
    }

    /// Takes the server's end of a new connection. A server that has stopped never answers.
    pub fn dial(&mut self, socket: Socket) {
        if self.host.status.stopping().is_none() {
            self.dialling.push(socket);
        }
    }

    /// When it next has something to do, in the lab's time.
    pub fn next_due(&self) -> Duration {
        let idle = self.dialling.is_empty() && self.admission.connections() == 0;
        let rooms =
            self.rooms.iter().filter_map(|room| room.open.as_ref().map(HostedRoom::next_due));
        self.clock
            .borrow()
            .when(rooms.fold(self.admitted + SLEEPS[usize::from(idle)], Duration::min))
    }

    /// Runs admission at `now`. Returns what the server's clock reads.
    fn admit(&mut self, now: Duration) -> Duration {
        let local = self.clock.borrow_mut().run_to(now);
        self.hooks.iter().for_each(|hooks| hooks.run(now, self.host.calls_running().is_some()));
        for mut socket in std::mem::take(&mut self.dialling) {
            let verdict = self.admission.judge(socket.address(), true);
            if verdict != Verdict::Ignore && socket.read(HANDSHAKE.len()).is_some() {
                socket.write(HANDSHAKE);
                self.admission.accept(socket, verdict, local);
            } else if !socket.is_abandoned() {
                self.dialling.push(socket);
            }
        }
        self.admission.update(local, UNIX_EPOCH + now);
        self.admitted = local;
        self.start_rooms(local);
        local
    }

    /// Does what is due at `now`, and calls `ticked` with each room that has run a tick.
    pub fn run(&mut self, now: Duration, mut ticked: impl FnMut(usize, &NamedRoom<G>, &World<G>)) {
        let local = self.admit(now);
        for (index, named) in self.rooms.iter_mut().enumerate() {
            let Some(room) = named.open.as_mut().filter(|room| room.next_due() <= local) else {
                continue;
            };
            let ran =
                room.tick(local, &mut |world| named.edits.drain(..).for_each(|edit| edit(world)));
            room.flush(|| local);
            let (world, tick) = (room.room().world(), room.room().world().tick());
            if ran {
                named.truth.record(tick, world.entities());
            }
            if world.has_ended() {
                named.final_hash.get_or_insert_with(|| hash(world.entities()));
            }
            if let Some(room) = named.open.take_if(|room| room.is_closed()) {
                named.closed = Some(room.into_room());
            }
            if ran {
                named.ran.insert(tick, now);
                named.ticks += 1;
                named.latest().into_iter().for_each(|room| ticked(index, named, room.world()));
            }
        }
    }

    /// Has admission and one room answer their clients at once, without a tick.
    pub fn exchange(&mut self, room: usize, now: Duration) {
        let local = self.admit(now);
        if let Some(room) = &mut self.rooms[room].open {
            room.receive(local);
            room.flush(|| local);
        }
    }
}
