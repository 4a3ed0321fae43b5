//! The thread that runs admission, starts the rooms' threads, and keeps the socket from filling up
//! between their ticks.

use std::sync::{Arc, mpsc};
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use foretick_proto::control::Reason;
use foretick_shared_sim::Game;
use foretick_transport::Keyring;

use super::carrier::Carrier;
use super::endpoint::Endpoint;
use super::listener::Listener;
use super::quic::QuicConnection;
use super::room_thread;
use super::thread_pool::ThreadPool;
use crate::host::{Admission, Host, RoomChannel, Transport, Verdict};
use crate::{KeyError, TokenKey};

/// The longest sleep, the one while anyone is waiting on this thread, and the shortest.
const SLEEPS: [Duration; 3] =
    [Duration::from_millis(10), Duration::from_millis(1), Duration::from_micros(100)];
/// The most datagrams that it sorts in a round, and aims to leave for a room to sort.
const MOST_SORTED: usize = 512;
/// The most handshakes that it starts in a round, and first packets that it looks at.
const MOST_STARTED: (usize, usize) = (16, 512);
/// How often it looks whether the certificate or the keys for tokens are to be replaced.
const RENEWAL_GAP: Duration = Duration::from_secs(2);
/// How long a stopping server waits for its rooms, whose rules may be saving. One that hangs is left behind.
const ROOM_TIMEOUT: Duration = Duration::from_secs(5);

pub struct AdmissionThread<G> {
    host: Arc<Host<G>>,
    admission: Admission<G, Carrier>,
    endpoint: Arc<Endpoint>,
    listener: Option<Listener>,
    keyring: Arc<Keyring>,
    pool: ThreadPool,
    /// Each room's thread holds a clone until it has finished.
    running: Arc<()>,
    /// The datagrams sorted by the last sleep, when that began, and the most a second lately.
    traffic: (u64, Instant, f64),
    /// When the certificate was last looked at, and what was wrong with it.
    renewal: (Instant, Option<String>),
    /// What was wrong with the file of keys for tokens.
    bad_keys: Option<KeyError>,
}

impl<G: Game> AdmissionThread<G> {
    pub fn new(
        host: Arc<Host<G>>,
        (endpoint, listener): (Arc<Endpoint>, Option<Listener>),
        keyring: Arc<Keyring>,
    ) -> Self {
        let (admission, now) = (Admission::new(host.clone()), Instant::now());
        let (pool, running) = Default::default();
        Self {
            host,
            admission,
            endpoint,
            listener,
            keyring,
            pool,
            running,
            traffic: (0, now, 0.0),
            renewal: (now, None),
            bad_keys: None,
        }
    }

    pub fn run(mut self) {
        let farewell = loop {
            if let Some(farewell) = self.host.status.stopping() {
                break farewell;
            }
            self.round(true);
            self.renew();
        };
        if !self.wind_down(ROOM_TIMEOUT, |this| Arc::strong_count(&this.running) == 1) {
            tracing::error!(
                "a room has not closed within {ROOM_TIMEOUT:?}: its players may not all have left"
            );
        }
        let since = self.endpoint.start.elapsed();
        if let Some(timeout) = self.host.calls_running()
            && !self.wind_down(timeout, |this| this.host.calls_running().is_none())
        {
            tracing::error!("a hook has not finished within {timeout:?}, and is abandoned");
        }
        self.wind_down(Duration::MAX, |this| {
            this.admission.has_finished(since, this.endpoint.start.elapsed())
        });
        self.admission.abort(&farewell, self.endpoint.start.elapsed());
    }

    /// Returns whether it is `done` in time.
    fn wind_down(&mut self, timeout: Duration, done: impl Fn(&Self) -> bool) -> bool {
        let start = Instant::now();
        loop {
            // Whatever a room reported before it was done is taken in this round.
            let was_done = done(self);
            self.round(false);
            if was_done || start.elapsed() >= timeout {
                return was_done;
            }
        }
    }

    fn round(&mut self, open: bool) {
        let mut behind = self.endpoint.sort_up_to(MOST_SORTED);
        let before = self.admission.connections();
        behind |= open && self.answer_first_packets();
        self.take_websockets(open);
        // A newcomer's token may be from a key that was published a moment ago.
        if self.admission.connections() > before {
            self.reload_keys();
        }
        self.admission.update(self.endpoint.start.elapsed(), SystemTime::now());
        while let Some(channel) = self.admission.next_room() {
            self.start_room(channel);
        }
        let span = self.next_sleep();
        sleep(if behind { SLEEPS[2] } else { span });
    }

    /// Returns whether more may be waiting.
    fn answer_first_packets(&mut self) -> bool {
        let mut started = 0;
        for _ in 0..MOST_STARTED.1 {
            let Some(incoming) = self.endpoint.next_first_packet() else { return false };
            match self
                .admission
                .judge(incoming.remote_address(), incoming.remote_address_validated())
            {
                Verdict::Challenge => self.endpoint.challenge(incoming),
                Verdict::Ignore => self.endpoint.ignore(incoming),
                verdict => {
                    started += 1;
                    if let Some(connection) = QuicConnection::accept(&self.endpoint, incoming) {
                        let now = self.endpoint.start.elapsed();
                        self.admission.accept(Carrier::Quic(connection), verdict, now);
                    }
                }
            }
            if started == MOST_STARTED.0 {
                break;
            }
        }
        true
    }

    fn take_websockets(&mut self, open: bool) {
        let opened = self.listener.iter().flat_map(|listener| listener.opened.try_iter());
        for connection in opened.take(MOST_STARTED.1).filter(|_| open) {
            let verdict = self.admission.judge(connection.address(), true);
            if verdict != Verdict::Ignore {
                let now = self.endpoint.start.elapsed();
                self.admission.accept(Carrier::WebSocket(connection), verdict, now);
            }
        }
    }

    fn start_room(&self, channel: RoomChannel<G, Carrier>) {
        let (host, endpoint, running) =
            (self.host.clone(), self.endpoint.clone(), self.running.clone());
        let (hand_over, handed) = mpsc::channel();
        let started = self.pool.run(move || {
            handed
                .recv()
                .into_iter()
                .for_each(|channel| room_thread::run(host.clone(), &endpoint, channel));
            // A server that has stopped has let go of its port.
            drop((endpoint, running));
        });
        match started {
            Ok(()) => drop(hand_over.send(channel)),
            Err(error) => {
                channel.refuse(
                    Reason::Full.because(format!("the server cannot open another room: {error}")),
                );
            }
        }
    }

    /// As long as it can sleep before the socket's buffer is a quarter full.
    fn next_sleep(&mut self) -> Duration {
        let ((sorted, stamped), now) = (self.endpoint.traffic(), Instant::now());
        let (before, then, peak) = self.traffic;
        // Over less than the longest sleep, one batch would look like a flood.
        if now - then >= SLEEPS[0] {
            let span = (now - then).as_secs_f64();
            self.traffic =
                (sorted, now, ((sorted - before) as f64 / span).max(peak / (1.0 + span)));
        }
        let unseated = self.admission.connections();
        let prompt = unseated > 0 || (!stamped && self.admission.has_rooms());
        // Many connections are updated less often, so that they take only a part of a core.
        let longest = if prompt { SLEEPS[1] * (1 + unseated as u32 / 64) } else { SLEEPS[0] };
        let room = (self.endpoint.socket.capacity / 4).min(MOST_SORTED) as f64;
        let filled = Duration::from_secs_f64(room / self.traffic.2.max(1.0));
        filled.min(longest).clamp(SLEEPS[2], SLEEPS[0])
    }

    fn renew(&mut self) {
        if self.renewal.0.elapsed() < RENEWAL_GAP {
            return;
        }
        let outcome = self.keyring.renew(SystemTime::now());
        match &outcome {
            Ok(Some(fingerprint)) => tracing::info!(%fingerprint, "the certificate is replaced"),
            Err(error) if self.renewal.1.as_ref() != Some(error) => {
                tracing::warn!("the certificate stays as it was: {error}")
            }
            _ => {}
        }
        self.renewal = (Instant::now(), outcome.err());
        self.reload_keys();
        let stale = i64::from(self.renewal.1.is_some()) + i64::from(self.bad_keys.is_some());
        self.host.status.metrics.stale_keys.set(stale);
    }

    fn reload_keys(&mut self) {
        let Some(outcome) = self.host.settings.tokens.as_ref().map(TokenKey::reload) else {
            return;
        };
        match &outcome {
            Ok(Some(keys)) => tracing::info!(keys, "the keys for tokens are replaced"),
            Err(error) if self.bad_keys.as_ref() != Some(error) => {
                tracing::warn!("the keys for tokens stay as they were: {error}")
            }
            _ => {}
        }
        self.bad_keys = outcome.err();
    }
}
