//! A server's life in an Agones fleet: ready, allocated, played on, and shut down.

mod sidecar;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::Duration;

use clap::Args;
use hyper::Method;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use self::sidecar::Sidecar;
use super::{GLANCE, SECOND};
use crate::Server;
use crate::cli::flags::parse_seconds;
use crate::cli::signals::Signals;
use crate::cli::{WrongCall, wrong_call};

const PORT_VARIABLE: &str = "AGONES_SDK_HTTP_PORT";
const COUNTER: &str = "/v1beta1/counters/players";
const PINS: [&str; 2] = ["fingerprint", "fingerprints"];
/// The sidecar only queues an annotation. One that has not shown after this long is sent again.
const QUEUE_TIME: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_millis(500);
/// How long a server that is ending by itself tries to say so, and then waits to be terminated.
const LAST_WAIT: Duration = Duration::from_secs(5);

#[derive(Args)]
#[command(next_help_heading = "Under Agones")]
pub(super) struct FleetFlags {
    /// Shut down if nobody has come this long after an allocation
    #[arg(long, value_name = "S", default_value = "120", value_parser = parse_seconds, allow_negative_numbers = true)]
    agones_wait: Duration,
    /// Shut down when the last room has been closed for this long
    #[arg(long, value_name = "S", default_value = "5", value_parser = parse_seconds, allow_negative_numbers = true)]
    agones_linger: Duration,
}

impl FleetFlags {
    /// The fleet that this process is in, if Agones started it.
    pub fn agones(self) -> Result<Option<Agones>, WrongCall> {
        let Some(text) = std::env::var_os(PORT_VARIABLE).filter(|text| !text.is_empty()) else {
            return Ok(None);
        };
        let port = text.to_str().and_then(|text| text.trim().parse().ok()).filter(|&port| port > 0);
        let refusal = || wrong_call(format!("{PORT_VARIABLE}: expected a port, not {text:?}"));
        let sidecar = Sidecar { port: port.ok_or_else(refusal)? };
        Ok(Some(Agones {
            sidecar,
            flags: self,
            seen: RefCell::default(),
            failing: RefCell::default(),
        }))
    }
}

/// What the watch last said of the GameServer.
#[derive(Default)]
struct Seen {
    state: String,
    /// Changes with each allocation, also of a server that was allocated already.
    last_allocated: Value,
    /// Of the player counter.
    capacity: Option<usize>,
    /// The annotations `fingerprint` and `fingerprints`.
    pins: [Value; 2],
}

impl Seen {
    fn of(resource: &Value) -> Self {
        let (status, annotations) = (&resource["status"], &resource["object_meta"]["annotations"]);
        // Protobuf's JSON has 64-bit numbers as strings.
        let capacity = status["counters"]["players"]["capacity"].as_str();
        Self {
            state: status["state"].as_str().unwrap_or_default().to_owned(),
            last_allocated: annotations["agones.dev/last-allocated"].clone(),
            pins: PINS.map(|key| annotations[format!("agones.dev/sdk-{key}")].clone()),
            capacity: capacity.and_then(|text| text.parse().ok()),
        }
    }
}

pub(super) struct Agones {
    sidecar: Sidecar,
    flags: FleetFlags,
    seen: RefCell<Seen>,
    /// The paths whose last request failed, so that an outage is logged once.
    failing: RefCell<BTreeSet<&'static str>>,
}

impl Agones {
    /// Keeps the sidecar informed, and listens to it. Each job retries by itself, so that one
    /// that fails never holds up the health pings.
    pub async fn attend(&self, server: &Server) -> Infallible {
        tokio::select! {
            never = self.ping(server) => never,
            never = self.publish(server) => never,
            never = self.count(server) => never,
            never = self.follow() => never,
        }
    }

    /// Returns, with the reason, when the fleet has no more use for this server.
    pub async fn dismissal(&self, server: &Server) -> &'static str {
        let (mut allocation, mut opened) = (None, server.stats().rooms_opened);
        let (mut idle_since, mut played) = (Instant::now(), false);
        loop {
            sleep(GLANCE).await;
            let (stats, seen) = (server.stats(), self.seen.borrow());
            let now = (seen.state == "Allocated").then(|| seen.last_allocated.clone());
            if now != allocation {
                (allocation, idle_since, played) = (now, Instant::now(), false);
            }
            if stats.rooms > 0 || stats.rooms_opened != opened {
                (idle_since, played, opened) = (Instant::now(), true, stats.rooms_opened);
                if seen.state != "Shutdown" {
                    continue;
                }
            }
            let idle = idle_since.elapsed();
            match seen.state.as_str() {
                "Shutdown" => return "Agones is shutting this server down",
                "Allocated" if played && idle >= self.flags.agones_linger => {
                    return "the match is over";
                }
                "Allocated" if !played && idle >= self.flags.agones_wait => {
                    return "nobody came to the match";
                }
                _ => {}
            }
        }
    }

    /// Asks Agones to delete the GameServer. Even after SIGTERM the sidecar stays up until it is told.
    pub async fn leave(&self, signals: &mut Signals) {
        if signals.has_come() {
            self.post("/shutdown").await;
            return;
        }
        // A container that exits before its pod is terminated is started again.
        let asking = async {
            while !self.post("/shutdown").await {
                sleep(RETRY).await;
            }
        };
        if timeout(LAST_WAIT, asking).await.is_ok() {
            timeout(LAST_WAIT, signals.next()).await.ok();
        }
    }

    async fn ping(&self, server: &Server) -> Infallible {
        let mut was_healthy = true;
        loop {
            let health = server.health();
            match &health {
                Ok(()) => _ = self.post("/health").await,
                Err(why) if was_healthy => tracing::error!("no more health pings to Agones: {why}"),
                Err(_) => {}
            }
            was_healthy = health.is_ok();
            sleep(SECOND).await;
        }
    }

    /// Keeps the fingerprints up to date, and says once that the server is ready. That waits until
    /// the watch shows them, so that no allocation hands out a server without them.
    async fn publish(&self, server: &Server) -> Infallible {
        let (mut sent, mut is_ready) = (None, false);
        loop {
            let all: Vec<_> = server.fingerprints().iter().map(ToString::to_string).collect();
            let pins = [all[0].as_str(), &all.join(",")].map(Value::from);
            let is_queued =
                |(queued, at): &(_, Instant)| *queued == pins && at.elapsed() < QUEUE_TIME;
            if self.seen.borrow().pins == pins {
                // If only the answer was lost, saying it again would take back an allocation.
                is_ready |= matches!(self.seen.borrow().state.as_str(), "Allocated" | "Reserved");
                is_ready = is_ready || self.post("/ready").await;
            } else if !sent.as_ref().is_some_and(is_queued)
                && self.annotate(PINS[0], &pins[0]).await
                && self.annotate(PINS[1], &pins[1]).await
            {
                sent = Some((pins, Instant::now()));
            }
            sleep(RETRY).await;
        }
    }

    async fn count(&self, server: &Server) -> Infallible {
        let mut told = None;
        loop {
            // Agones refuses a count over the capacity, and would keep a lower one.
            let capacity = self.seen.borrow().capacity.unwrap_or(usize::MAX);
            let players = server.stats().players.min(capacity);
            if told != Some(players) {
                let body = json!({"count": players.to_string()});
                told = self.send(Method::PATCH, COUNTER, body).await.then_some(players);
            }
            sleep(SECOND).await;
        }
    }

    async fn follow(&self) -> Infallible {
        const WATCH: &str = "/watch/gameserver";
        loop {
            let outcome = self.sidecar.watch(|resource| {
                self.note(WATCH, Ok(()));
                let now = Seen::of(resource);
                if now.state != self.seen.borrow().state {
                    tracing::info!("the state in Agones is {}", now.state);
                }
                self.seen.replace(now);
            });
            self.note(WATCH, outcome.await);
            sleep(RETRY).await;
        }
    }

    async fn annotate(&self, key: &str, value: &Value) -> bool {
        self.send(Method::PUT, "/metadata/annotation", json!({"key": key, "value": value})).await
    }

    async fn post(&self, path: &'static str) -> bool {
        self.send(Method::POST, path, json!({})).await
    }

    async fn send(&self, method: Method, path: &'static str, body: Value) -> bool {
        self.note(path, self.sidecar.send(method, path, body).await)
    }

    /// Logs the start and the end of a run of failures, and returns whether this was a success.
    fn note(&self, path: &'static str, outcome: anyhow::Result<()>) -> bool {
        let mut failing = self.failing.borrow_mut();
        match &outcome {
            Ok(()) if failing.remove(path) => tracing::info!("Agones now answers at {path}"),
            Err(error) if failing.insert(path) => {
                tracing::warn!("Agones fails at {path}, on port {}: {error:#}", self.sidecar.port);
            }
            _ => {}
        }
        outcome.is_ok()
    }
}
