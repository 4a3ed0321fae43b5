//! What any thread can read of a running server, or ask of it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foretick_proto::control::{Farewell, Reason};

use super::metrics::{Metrics, ServerStats};
use crate::lock;

/// A part that has not been updated for this long is stuck.
const STUCK: Duration = Duration::from_secs(5);

/// When a part was last updated, in milliseconds.
#[derive(Default)]
pub struct Heartbeat(AtomicU64);

impl Heartbeat {
    pub fn beat(&self, now: Duration) {
        self.0.store(now.as_millis() as u64, Ordering::Relaxed);
    }

    pub fn last(&self) -> Duration {
        Duration::from_millis(self.0.load(Ordering::Relaxed))
    }

    /// How long before `now` that was, if it is too long.
    pub fn stuck_for(&self, now: Duration) -> Option<Duration> {
        Some(now.saturating_sub(self.last())).filter(|silence| *silence > STUCK)
    }
}

/// A server's counts and health, and whether it is to drain or stop.
#[derive(Default)]
pub struct Status {
    pub(crate) metrics: Metrics,
    pub(super) admission: Heartbeat,
    pub(super) rooms: Mutex<BTreeMap<String, Arc<Heartbeat>>>,
    draining: AtomicBool,
    stopping: AtomicBool,
}

impl Status {
    /// What it is doing.
    pub fn stats(&self) -> ServerStats {
        *lock(&self.metrics.stats)
    }

    /// Its metrics, in Prometheus' text format.
    pub fn metrics(&self) -> String {
        self.metrics.render(self.draining.load(Ordering::Relaxed))
    }

    /// Checks that every part has been updated lately.
    ///
    /// # Errors
    /// With what is stuck.
    pub fn health(&self, now: Duration) -> Result<(), String> {
        let host = self.admission.stuck_for(now).map(|span| ("the host".to_owned(), span));
        let room = || {
            let rooms = lock(&self.rooms);
            rooms.iter().find_map(|(name, room)| {
                room.stuck_for(now).map(|span| (format!("the room {name:?}"), span))
            })
        };
        host.or_else(room).map_or(Ok(()), |(what, span)| {
            Err(format!("{what} has made no progress for {} s", span.as_secs()))
        })
    }

    /// Has it give no new seats.
    pub fn drain(&self) {
        self.draining.store(true, Ordering::Relaxed);
    }

    /// Has it end every match.
    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
    }

    /// The farewell for everyone, once it is stopping.
    pub fn stopping(&self) -> Option<Farewell> {
        let stopping = self.stopping.load(Ordering::Relaxed);
        stopping.then(|| Reason::Shutdown.because("the server is shutting down"))
    }

    /// Fails if no new seats are given.
    pub(super) fn check_open(&self) -> Result<(), Farewell> {
        let draining =
            || Reason::Shutdown.because("the server is draining, and takes no new players");
        self.stopping()
            .or_else(|| self.draining.load(Ordering::Relaxed).then(draining))
            .map_or(Ok(()), Err)
    }
}
