//! Opens rooms by name as clients ask for them.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, TrySendError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foretick_proto::control::{Farewell, Hello, Reason, Resume, Ticket};
use foretick_shared_sim::Game;

use super::crew::Crew;
use super::gate::Place;
use super::line::Line;
use super::pulse::Pulse;
use super::runner::Runner;
use super::{Host, lock};

/// The most clients that wait at a room's door.
const MOST_WAITING: usize = 1024;
/// The most ends of seats that are remembered, for clients that come back too late.
const MOST_REMEMBERED: usize = 4096;

/// A client at a room's door.
pub struct Arrival {
    pub line: Box<Line>,
    pub hello: Hello,
    pub claim: Claim,
}

pub enum Claim {
    /// It has built the game, and wants a seat.
    New(Place),
    /// It wants the seat that it had.
    Resume(Resume),
}

pub type Door = mpsc::Receiver<Box<Arrival>>;

struct Listing {
    door: mpsc::SyncSender<Box<Arrival>>,
    pulse: Arc<Pulse>,
}

#[derive(Default)]
pub struct Rooms {
    open: Mutex<BTreeMap<String, Listing>>,
    ended: Mutex<VecDeque<(Ticket, Farewell)>>,
    crew: Crew,
    draining: AtomicBool,
    closing: AtomicBool,
    /// Each room's thread holds a clone until it has finished.
    running: Arc<()>,
}

impl Rooms {
    pub fn drain(&self) {
        self.draining.store(true, Ordering::Relaxed);
    }

    pub fn is_draining(&self) -> bool {
        self.draining.load(Ordering::Relaxed)
    }

    /// Fails if no new seats are given.
    pub fn check_open(&self) -> Result<(), Farewell> {
        match self.is_draining() {
            true => {
                Err(Reason::Shutdown.because("the server is draining, and takes no new players"))
            }
            false => Ok(()),
        }
    }

    pub fn close(&self) {
        self.closing.store(true, Ordering::Relaxed);
    }

    pub fn is_closing(&self) -> bool {
        self.closing.load(Ordering::Relaxed)
    }

    pub fn have_finished(&self) -> bool {
        Arc::strong_count(&self.running) == 1
    }

    /// A room that has stopped making progress, and for how long.
    pub fn stuck(&self) -> Option<(String, Duration)> {
        let open = lock(&self.open);
        open.iter().find_map(|(name, room)| room.pulse.stuck_for().map(|span| (name.clone(), span)))
    }

    /// Unlists an empty room, unless a client has just come to its door.
    pub fn vacate(&self, name: &str, door: &Door) -> Option<Box<Arrival>> {
        let mut open = lock(&self.open);
        door.try_recv().inspect_err(|_| drop(open.remove(name))).ok()
    }

    /// Notes why a seat has ended.
    pub fn remember(&self, ticket: Ticket, farewell: Farewell) {
        let mut ended = lock(&self.ended);
        ended.truncate(MOST_REMEMBERED - 1);
        ended.push_front((ticket, farewell));
    }

    /// What to tell a client whose ticket fits no seat.
    pub fn recall(&self, ticket: Ticket) -> Farewell {
        match lock(&self.ended).iter().find(|(ended, _)| *ended == ticket) {
            Some((_, farewell)) => farewell.clone(),
            None => Reason::SeatLost.because("the server has no seat for this client any more"),
        }
    }
}

/// Hands a client to the room that it asked for, or else turns it away with the reason.
pub fn enter<G: Game>(host: &Arc<Host<G>>, arrival: Box<Arrival>) {
    let mut open = lock(&host.rooms.open);
    let name = &arrival.hello.room;
    if !open.contains_key(name) {
        let listing = match &arrival.claim {
            Claim::Resume(resume) => Err(host.rooms.recall(resume.ticket)),
            Claim::New(_) => start(host, name, open.len()),
        };
        match listing {
            Ok(listing) => open.insert(name.clone(), listing),
            Err(farewell) => return host.refuse(arrival.line, farewell),
        };
    }
    let room = &open[name];
    let turned_away = match room.pulse.stuck_for() {
        Some(_) => Err(TrySendError::Full(arrival)),
        None => room.door.try_send(arrival),
    };
    if let Err(TrySendError::Full(arrival) | TrySendError::Disconnected(arrival)) = turned_away {
        host.refuse(arrival.line, Reason::Unreachable.because("the room is not responding"));
    }
}

fn start<G: Game>(host: &Arc<Host<G>>, name: &str, open: usize) -> Result<Listing, Farewell> {
    host.rooms.check_open()?;
    if open >= host.settings.max_rooms {
        return Err(
            Reason::Full.because(format!("the server is full: its limit on rooms is {open}"))
        );
    }
    let ((door, arrivals), pulse) = (mpsc::sync_channel(MOST_WAITING), Arc::new(Pulse::new()));
    let listing = Listing { door, pulse: pulse.clone() };
    let (shared, name, running) = (host.clone(), name.to_owned(), host.rooms.running.clone());
    match host.rooms.crew.run(move || {
        run(&shared, &name, &arrivals, &pulse);
        // A server that has stopped has let go of its port.
        drop((arrivals, shared, running));
    }) {
        Ok(_) => Ok(listing),
        Err(error) => {
            Err(Reason::Full.because(format!("the server cannot open another room: {error}")))
        }
    }
}

/// A room's thread. A panic in the game ends this room and no other.
fn run<G: Game>(host: &Host<G>, name: &str, door: &Door, pulse: &Pulse) {
    let _span = tracing::info_span!("match", room = name).entered();
    tracing::info!("opened");
    let mut runner = Runner::new(host);
    let outcome = catch_unwind(AssertUnwindSafe(|| runner.run(name, door, pulse)));
    let farewell: Option<Farewell> = outcome.unwrap_or_else(|_| {
        tracing::error!("the game panicked");
        host.metrics.room_failures.inc();
        Some(Reason::RoomFailed.because("the game's code failed in this room"))
    });
    if let Some(farewell) = &farewell {
        runner.dismiss_all(farewell);
        lock(&host.rooms.open).remove(name);
        door.try_iter().for_each(|arrival| host.refuse(arrival.line, farewell.clone()));
    }
    runner.finish();
    tracing::info!(
        "closed: {}",
        farewell.map_or("it is empty".to_owned(), |farewell| farewell.to_string())
    );
}
