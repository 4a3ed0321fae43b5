//! The server in the lab: it drives a real host's admission and rooms, all on one thread.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use foretick_server::host::{Admission, Host, HostedRoom, Transport, Verdict};
use foretick_server::{Room, ServerSettings};
use foretick_shared_sim::{Game, PlayerId, Rng, Tick, TickRing, World};

use crate::clock::{Clock, SharedClock};
use crate::error::{LabError, refused};
use crate::network::{HANDSHAKE, Socket};

/// How long admission sleeps while anyone waits on it, and otherwise.
const SLEEPS: [Duration; 2] = [Duration::from_millis(4), Duration::from_millis(25)];

pub type Edit<G> = Box<dyn FnOnce(&mut World<G>)>;

/// All the matches under one name, one after another.
pub struct NamedRoom<G: Game> {
    pub name: String,
    pub open: Option<HostedRoom<G, Socket>>,
    /// The last match, once that has closed.
    closed: Option<Room<G>>,
    /// For each player, the index of the latest client to have had its seat.
    pub clients: BTreeMap<PlayerId, usize>,
    pub edits: VecDeque<Edit<G>>,
    /// When each recent tick ran, and how many have in all.
    ran: TickRing<Duration>,
    pub ticks: u64,
}

impl<G: Game> NamedRoom<G> {
    /// The match that is open, or else the last.
    pub fn latest(&self) -> &Room<G> {
        let open = self.open.as_ref().map(HostedRoom::room);
        open.or(self.closed.as_ref()).expect("a room is listed once it has opened")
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
}

impl<G: Game> Server<G> {
    pub fn new(setup: &G::Setup, settings: ServerSettings, seed: u64) -> Result<Self, LabError> {
        let rng = Mutex::new(Rng::new(!seed));
        let random = Box::new(move |bytes: &mut [u8]| {
            let mut rng = rng.lock().unwrap_or_else(PoisonError::into_inner);
            bytes.fill_with(|| rng.bits() as u8);
            true
        });
        let host = Arc::new(Host::new(setup, settings, random).map_err(refused)?);
        Ok(Self {
            admission: Admission::new(host.clone()),
            host,
            clock: Clock::shared(Duration::ZERO, Duration::ZERO),
            admitted: Duration::ZERO,
            dialling: Vec::new(),
            rooms: Vec::new(),
        })
    }

    /// The index of the room with this name, which is opened if it never has been.
    pub fn room(&mut self, name: &str, now: Duration) -> Result<usize, LabError> {
        if let Some(index) = self.rooms.iter().position(|room| room.name == name) {
            return Ok(index);
        }
        let local = self.clock.borrow_mut().run_to(now);
        self.admission.open_room(name, local).map_err(refused)?;
        self.start_rooms(local);
        Ok(self.rooms.len() - 1)
    }

    fn start_rooms(&mut self, local: Duration) {
        while let Some(channel) = self.admission.next_room() {
            let name = channel.name().to_owned();
            let open = HostedRoom::open(self.host.clone(), channel, local);
            match self.rooms.iter_mut().find(|room| room.name == name) {
                Some(room) => room.open = open,
                None => {
                    let (clients, edits, ran) =
                        (BTreeMap::new(), VecDeque::new(), TickRing::new(1024));
                    self.rooms.push(NamedRoom {
                        name,
                        open,
                        closed: None,
                        clients,
                        edits,
                        ran,
                        ticks: 0,
                    });
                }
            }
        }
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
    pub fn run(&mut self, now: Duration, mut ticked: impl FnMut(usize, &NamedRoom<G>)) {
        let local = self.admit(now);
        for (index, named) in self.rooms.iter_mut().enumerate() {
            let Some(room) = named.open.as_mut().filter(|room| room.next_due() <= local) else {
                continue;
            };
            let ran =
                room.tick(local, &mut |world| named.edits.drain(..).for_each(|edit| edit(world)));
            room.flush(|| local);
            if let Some(room) = named.open.take_if(|room| room.is_closed()) {
                named.closed = Some(room.into_room());
            }
            if ran {
                named.ran.insert(named.latest().world().tick(), now);
                named.ticks += 1;
                ticked(index, named);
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
