//! Opens rooms by name as clients ask for them.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::Thread;
use std::time::Duration;

use foretick_proto::control::{Farewell, Reason};
use foretick_shared_sim::Game;

use super::connection::Guest;
use super::runner::Runner;
use super::{Host, lock};

/// How long a stopping server waits for its rooms. One whose game hangs is left behind.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Rooms {
    /// The way into each room. The limit on connections bounds the guests that wait in them.
    doors: Mutex<BTreeMap<String, (mpsc::Sender<Guest>, Thread)>>,
    closing: AtomicBool,
    /// Each room's thread holds a clone until it has finished.
    running: Arc<()>,
}

impl Rooms {
    pub fn closing(&self) -> bool {
        self.closing.load(Ordering::Relaxed)
    }

    /// Unlists an empty room, unless a guest has just come to its door.
    pub fn vacate(&self, name: &str, door: &mpsc::Receiver<Guest>) -> Option<Guest> {
        let mut doors = lock(&self.doors);
        door.try_recv().inspect_err(|_| drop(doors.remove(name))).ok()
    }

    pub async fn close_all(&self) {
        self.closing.store(true, Ordering::Relaxed);
        lock(&self.doors).values().for_each(|(_, thread)| thread.unpark());
        let closed = async {
            while Arc::strong_count(&self.running) > 1 {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
        };
        tokio::time::timeout(PATIENCE, closed).await.ok();
    }
}

/// Hands a guest to the room that it asked for, or else ends its connection with the reason.
pub fn enter<G: Game>(host: &Arc<Host<G>>, guest: Guest) {
    let (mut doors, name, most) =
        (lock(&host.rooms.doors), guest.hello.room.clone(), host.settings.max_rooms);
    if !doors.contains_key(&name) {
        if doors.len() >= most {
            guest.end(Reason::Full.because(format!("the server is full: it runs {most} rooms")));
            return;
        }
        let ((door, arrivals), host, running) =
            (mpsc::channel(), host.clone(), host.rooms.running.clone());
        let (thread, room) =
            (std::thread::Builder::new().name("foretick-room".into()), name.clone());
        match thread.spawn(move || (run(&host, &room, &arrivals), drop(running))) {
            Ok(thread) => doors.insert(name.clone(), (door, thread.thread().clone())),
            Err(error) => {
                guest.end(
                    Reason::Full.because(format!("the server cannot open another room: {error}")),
                );
                return;
            }
        };
    }
    doors[&name].0.send(guest).ok();
}

/// A room's thread. A panic in the game ends this room and no other.
fn run<G: Game>(host: &Host<G>, name: &str, door: &mpsc::Receiver<Guest>) {
    let _span = tracing::info_span!("room", name).entered();
    tracing::info!("opened");
    let mut runner = Runner::new(host);
    let outcome = catch_unwind(AssertUnwindSafe(|| runner.run(name, door)));
    let farewell: Option<Farewell> = outcome.unwrap_or_else(|_| {
        tracing::error!("the game panicked");
        Some(Reason::RoomFailed.because("the game's code failed in this room"))
    });
    if let Some(farewell) = &farewell {
        lock(&host.rooms.doors).remove(name);
        door.try_iter().for_each(|guest| _ = guest.end(farewell.clone()));
    }
    runner.finish(farewell.as_ref());
    tracing::info!(
        "closed: {}",
        farewell.map_or("it is empty".to_owned(), |farewell| farewell.to_string())
    );
}
