//! The thread that attends to every connection without a seat, and keeps the socket from filling
//! up between the rooms' ticks.

use std::sync::{Arc, mpsc};
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use foretick_proto::control::Reason;
use foretick_shared_sim::Game;

use super::gate::{Gate, Origin, Verdict};
use super::line::{Desk, Line};
use super::rooms::{self, Arrival};
use super::visitor::{Outcome, Visitor};
use super::{Host, shutting_down};

/// The longest nap, the one while anyone is waiting on this thread, and the shortest.
const NAPS: [Duration; 3] =
    [Duration::from_millis(10), Duration::from_millis(1), Duration::from_micros(100)];
/// The most datagrams that it sorts in a round, and aims to leave for a room to sort.
const MOST_SORTED: usize = 512;
/// The most handshakes that it starts in a round, and first packets that it looks at.
const MOST_STARTED: (usize, usize) = (16, 512);
/// The pause between two pieces of one download, and of any two: 1.4 MB a second, and 32 MB in all.
const CHUNK_GAPS: (Duration, Duration) = (Duration::from_millis(3), Duration::from_micros(128));
/// How often it looks whether the certificate is to be replaced.
const RENEWAL_GAP: Duration = Duration::from_secs(2);
/// How long a stopping server waits for its rooms. One whose game hangs is left behind.
const ROOM_PATIENCE: Duration = Duration::from_secs(2);
/// How long it then waits for its farewells to be delivered.
const LINGER: Duration = Duration::from_millis(500);

pub struct Lobby<G: Game> {
    host: Arc<Host<G>>,
    /// The lines that rooms have finished with.
    returned: mpsc::Receiver<Visitor>,
    visitors: Vec<Visitor>,
    gate: Gate,
    desk: Desk,
    /// The datagrams sorted by the last nap, when that began, and the most a second lately.
    traffic: (u64, Instant, f64),
    /// When the certificate was last looked at, and what was wrong with it.
    renewal: (Instant, Option<String>),
}

impl<G: Game> Lobby<G> {
    pub fn new(host: Arc<Host<G>>, returned: mpsc::Receiver<Visitor>) -> Self {
        let (now, gate) = (Instant::now(), Gate::new(host.settings.max_handshakes));
        Self {
            host,
            returned,
            visitors: Vec::new(),
            gate,
            desk: Desk::default(),
            traffic: (0, now, 0.0),
            renewal: (now, None),
        }
    }

    pub fn run(mut self) {
        while !self.host.rooms.is_closing() {
            self.host.pulse.beat();
            self.round(true);
            self.renew_certificate();
        }
        let (farewell, now) = (shutting_down(), Instant::now());
        self.visitors.iter_mut().for_each(|visitor| visitor.dismiss(&farewell, now));
        self.wind_down(ROOM_PATIENCE, |lobby| lobby.host.rooms.have_finished());
        self.wind_down(LINGER, |lobby| lobby.visitors.iter().all(|one| one.line.is_closed()));
        for visitor in self.visitors {
            visitor.throw_out(&farewell, Instant::now(), &mut self.desk);
        }
    }

    fn wind_down(&mut self, patience: Duration, done: impl Fn(&Self) -> bool) {
        let start = Instant::now();
        self.round(false);
        while !done(self) && start.elapsed() < patience {
            self.round(false);
        }
    }

    fn round(&mut self, open: bool) {
        let mut behind = self.host.exchange.sort_up_to(MOST_SORTED);
        for visitor in self.returned.try_iter() {
            self.gate.add(visitor.origin);
            self.visitors.push(visitor);
        }
        if open {
            behind |= self.answer_knocks();
        }
        self.attend();
        self.host.metrics.unseated.set(self.visitors.len() as i64);
        let nap = self.nap();
        sleep(if behind { NAPS[2] } else { nap });
    }

    /// Returns whether more may be waiting.
    fn answer_knocks(&mut self) -> bool {
        let (exchange, mut started) = (self.host.exchange.clone(), 0);
        for _ in 0..MOST_STARTED.1 {
            let Some(knock) = exchange.next_knock() else { return false };
            let origin = Origin::of(knock.remote_address());
            match self.gate.judge(origin, knock.remote_address_validated()) {
                Verdict::Challenge => {
                    self.host.metrics.challenges.inc();
                    exchange.challenge(knock);
                }
                Verdict::Ignore => {
                    self.host.metrics.handshakes_dropped.inc();
                    exchange.ignore(knock);
                }
                verdict => {
                    started += 1;
                    if let Some(mut line) = Line::accept(&exchange, knock) {
                        if let Verdict::Evict(origin) = verdict {
                            self.evict(origin);
                        }
                        line.flush(Instant::now(), &mut self.desk);
                        self.gate.add(origin);
                        self.visitors.push(Visitor::greet(line, Instant::now()));
                    }
                }
            }
            if started == MOST_STARTED.0 {
                break;
            }
        }
        true
    }

    /// Drops the one from `origin` that has waited longest, and if it can, not one that has been let in.
    fn evict(&mut self, origin: Origin) {
        let from_there = self.visitors.iter().enumerate().filter(|(_, one)| one.origin == origin);
        if let Some((at, _)) = from_there.min_by_key(|(_, one)| (one.is_loading(), one.since)) {
            let farewell = Reason::Unreachable.because("the server has too many handshakes");
            self.host.metrics.handshakes_dropped.inc();
            self.take(at).throw_out(&farewell, Instant::now(), &mut self.desk);
        }
    }

    fn take(&mut self, at: usize) -> Visitor {
        self.gate.remove(self.visitors[at].origin);
        self.visitors.swap_remove(at)
    }

    fn attend(&mut self) {
        let loading = self.visitors.iter().filter(|visitor| visitor.is_loading()).count();
        let chunk_gap = CHUNK_GAPS.0.max(CHUNK_GAPS.1 * loading as u32);
        for at in (0..self.visitors.len()).rev() {
            match self.visitors[at].attend(&self.host, Instant::now(), chunk_gap, &mut self.desk) {
                Outcome::Stays => {}
                Outcome::Gone => drop(self.take(at)),
                Outcome::Enters(hello, claim) => {
                    let line = self.take(at).line;
                    rooms::enter(&self.host, Box::new(Arrival { line, hello, claim }));
                }
            }
        }
    }

    /// As long as it can sleep before the socket's buffer is a quarter full.
    fn nap(&mut self) -> Duration {
        let ((sorted, stamped), now) = (self.host.exchange.traffic(), Instant::now());
        let (before, then, peak) = self.traffic;
        // Over less than the longest nap, one batch would look like a flood.
        if now - then >= NAPS[0] {
            let span = (now - then).as_secs_f64();
            self.traffic =
                (sorted, now, ((sorted - before) as f64 / span).max(peak / (1.0 + span)));
        }
        let prompt = !self.visitors.is_empty() || !(stamped || self.host.rooms.have_finished());
        // A large lobby is attended to less often, so that it takes only a part of a core.
        let longest =
            if prompt { NAPS[1] * (1 + self.visitors.len() as u32 / 64) } else { NAPS[0] };
        let room = (self.host.exchange.socket.capacity / 4).min(MOST_SORTED) as f64;
        let filled = Duration::from_secs_f64(room / self.traffic.2.max(1.0));
        filled.min(longest).clamp(NAPS[2], NAPS[0])
    }

    fn renew_certificate(&mut self) {
        if self.renewal.0.elapsed() < RENEWAL_GAP {
            return;
        }
        let outcome = self.host.keyring.renew(SystemTime::now());
        match &outcome {
            Ok(Some(fingerprint)) => tracing::info!(%fingerprint, "the certificate is replaced"),
            Err(error) if self.renewal.1.as_ref() != Some(error) => {
                tracing::warn!("the certificate stays as it was: {error}")
            }
            _ => {}
        }
        self.renewal = (Instant::now(), outcome.err());
    }
}
