//! Notices that a connection has gone silent, and dials until there is a new one.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use foretick_proto::control::{Farewell, Reason};
use quinn::Connection;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::route::{Route, Wire};
use crate::Tether;

/// How often it looks at the connection. Time is counted in looks, so that a process that has been
/// frozen reads its packets before it judges.
const LOOK: Duration = Duration::from_millis(250);
/// The pause between dials, and how long each is given. QUIC's own retries back off, so after an
/// outage a new dial is quicker than an old one.
const DIALS: (Duration, Duration) = (Duration::from_millis(1500), Duration::from_secs(10));

pub struct Redial {
    route: Route,
    dialled: u32,
    until_dial: Duration,
    /// Since the client last had its seat over a working connection.
    away: Duration,
}

impl Redial {
    pub fn new(route: Route) -> Self {
        Self { route, dialled: 0, until_dial: Duration::ZERO, away: Duration::ZERO }
    }

    /// Waits until `connection` has gone silent and another is ready, or returns `None` when `grace`
    /// is over. `resuming` says that the server has not yet given the seat to `connection`.
    pub async fn replace(
        &mut self,
        connection: Connection,
        grace: Duration,
        (resuming, silent): (&AtomicBool, &AtomicBool),
    ) -> Result<Option<Wire>, Farewell> {
        let (mut watch, mut dials) = (Watch::default(), JoinSet::<Result<Wire, Farewell>>::new());
        while self.away <= grace {
            let (passed, dialled) = tokio::select! {
                () = sleep(LOOK) => (LOOK, None),
                Some(Ok(dialled)) = dials.join_next() => (Duration::ZERO, Some(dialled)),
            };
            let silence = watch.look(&connection, passed);
            let is_silent = silence >= Tether::SILENCE || connection.close_reason().is_some();
            silent.store(is_silent, Ordering::Relaxed);
            self.until_dial = self.until_dial.saturating_sub(passed);
            self.away = match is_silent || resuming.load(Ordering::Relaxed) {
                true => self.away + passed,
                false => silence,
            };
            match dialled {
                _ if !is_silent => dials.abort_all(),
                Some(Ok(wire)) => return Ok(Some(wire)),
                Some(Err(farewell)) if farewell.reason() != Reason::Unreachable => {
                    return Err(farewell.reason().because(format!("cannot reconnect: {farewell}")));
                }
                _ if self.until_dial.is_zero() => {
                    (self.dialled, self.until_dial) = (self.dialled.wrapping_add(1), DIALS.0);
                    dials.spawn(self.route.clone().dial(self.dialled, DIALS.1));
                }
                _ => {}
            }
        }
        Ok(None)
    }
}

/// Tells whether packets get through, both ways.
#[derive(Default)]
struct Watch {
    /// At the last sign of life: packets received, packets acked and datagrams sent.
    counts: [u64; 3],
    silence: Duration,
}

impl Watch {
    fn look(&mut self, connection: &Connection, passed: Duration) -> Duration {
        let stats = connection.stats();
        let counts = [
            stats.udp_rx.datagrams,
            foretick_transport::acked_packets(connection),
            stats.frame_tx.datagram,
        ];
        let [heard, acked, sent] = std::array::from_fn(|at| counts[at] != self.counts[at]);
        self.silence += passed;
        // Hearing the server is not enough while it does not hear us.
        if acked || (heard && !sent) {
            *self = Self { counts, silence: Duration::ZERO };
        }
        self.silence
    }
}
