//! What a server counts, for its own program and for Prometheus. No label holds a client's text.

use std::net::SocketAddr;
use std::sync::Mutex;
use std::time::Duration;

use foretick_proto::control::{Farewell, Reason};
use prometheus::core::Collector;
use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, Opts, Registry, TextEncoder,
};

use crate::{RoomStats, lock};

const VALID: &str = "each metric has a valid name of its own";

/// What a server is doing, and its counts since it started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerStats {
    /// Rooms open now.
    pub rooms: usize,
    /// Rooms that have been opened.
    pub rooms_opened: u64,
    /// Players with a seat now, whether connected or expected back.
    pub players: usize,
    /// The most players that there have been at once.
    pub players_peak: usize,
    /// Spectators with a seat now.
    pub spectators: usize,
    /// Ticks that ended after the next was due.
    pub overruns: u64,
    /// The time spent running ticks, with receiving and sending their packets.
    pub busy: Duration,
    /// The counts of all rooms, added up.
    pub totals: RoomStats,
}

pub struct Metrics {
    pub stats: Mutex<ServerStats>,
    registry: Registry,
    pub tick_seconds: Histogram,
    rtt_seconds: Histogram,
    loss_ratio: Histogram,
    pub unseated: IntGauge,
    pub away: IntGauge,
    pub websockets: IntGauge,
    pub websocket_skips: IntCounter,
    pub challenges: IntCounter,
    pub handshakes_dropped: IntCounter,
    pub resumes: IntCounter,
    pub room_failures: IntCounter,
    pub recording_failures: IntCounter,
    pub stale_keys: IntGauge,
    refusals: IntCounterVec,
    departures: IntCounterVec,
}

fn registry() -> Registry {
    Registry::new_custom(Some("foretick".into()), None).expect(VALID)
}

fn add<M: Collector + Clone + 'static>(registry: &Registry, metric: prometheus::Result<M>) -> M {
    let metric = metric.expect(VALID);
    registry.register(Box::new(metric.clone())).expect(VALID);
    metric
}

/// The label of each reason. They are all there from the start, so that a rate can be taken.
const REASONS: [(Reason, &str); 14] = [
    (Reason::Mismatch, "mismatch"),
    (Reason::Malformed, "malformed"),
    (Reason::Full, "full"),
    (Reason::Overflow, "overflow"),
    (Reason::MatchOver, "match_over"),
    (Reason::Shutdown, "shutdown"),
    (Reason::RoomFailed, "room_failed"),
    (Reason::Unreachable, "unreachable"),
    (Reason::Certificate, "certificate"),
    (Reason::Left, "left"),
    (Reason::Token, "token"),
    (Reason::SeatLost, "seat_lost"),
    (Reason::Kicked, "kicked"),
    (Reason::Refused, "refused"),
];

fn count(counters: &IntCounterVec, farewell: &Farewell) {
    let known = REASONS.iter().find(|(reason, _)| *reason == farewell.reason());
    counters.with_label_values(&[known.map_or("other", |(_, label)| label)]).inc();
}

impl Default for Metrics {
    fn default() -> Self {
        let registry = registry();
        let histogram = |name, help, buckets: &[f64]| {
            add(
                &registry,
                Histogram::with_opts(HistogramOpts::new(name, help).buckets(buckets.into())),
            )
        };
        let gauge = |name, help| add(&registry, IntGauge::new(name, help));
        let counter = |name, help| add(&registry, IntCounter::new(name, help));
        let by_reason = |name, help| {
            let counters = add(&registry, IntCounterVec::new(Opts::new(name, help), &["reason"]));
            REASONS.iter().for_each(|(_, label)| drop(counters.with_label_values(&[label])));
            counters
        };
        Self {
            stats: Mutex::default(),
            tick_seconds: histogram(
                "tick_seconds",
                "The time of a room's tick, with receiving and sending.",
                &[0.00025, 0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.033, 0.066, 0.25],
            ),
            rtt_seconds: histogram(
                "rtt_seconds",
                "Each client's round trip, sampled every second.",
                &[0.01, 0.02, 0.04, 0.06, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0],
            ),
            loss_ratio: histogram(
                "loss_ratio",
                "The share of each client's snapshots lately lost, sampled every second.",
                &[0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5],
            ),
            unseated: gauge("unseated_connections", "Connections that are joining or leaving."),
            away: gauge("away_clients", "Seats kept for clients that are out of reach."),
            websockets: gauge("websocket_clients", "Seats that are played over WebSocket."),
            websocket_skips: counter(
                "websocket_skips_total",
                "Datagrams left out because their WebSocket was backed up.",
            ),
            challenges: counter("retries_total", "First packets answered with a QUIC Retry."),
            handshakes_dropped: counter("handshakes_dropped_total", "Handshakes over the limit."),
            resumes: counter("resumes_total", "Seats taken back over a new connection."),
            room_failures: counter("room_failures_total", "Rooms ended by a panic in the game."),
            recording_failures: counter(
                "recording_failures_total",
                "Recordings that stopped early.",
            ),
            stale_keys: gauge(
                "stale_keys",
                "Of the certificate and the keys for tokens, how many cannot be renewed now.",
            ),
            refusals: by_reason("refusals_total", "Connections that ended without a seat."),
            departures: by_reason("departures_total", "Seats that have ended."),
            registry,
        }
    }
}

impl Metrics {
    pub fn sample_link(&self, rtt: f64, loss: f64) {
        // A client has no round trip until its first ack.
        if rtt > 0.0 {
            self.rtt_seconds.observe(rtt);
            self.loss_ratio.observe(loss);
        }
    }

    pub fn refuse(&self, address: SocketAddr, farewell: &Farewell) {
        tracing::info!(%address, "a client did not get in: {farewell}");
        count(&self.refusals, farewell);
    }

    pub fn depart(&self, farewell: &Farewell) {
        count(&self.departures, farewell);
    }

    /// All of them, in Prometheus' text format.
    pub fn render(&self, draining: bool) -> String {
        let (stats, now) = (*lock(&self.stats), registry());
        let totals = stats.totals;
        for (name, help, value) in [
            ("rooms", "Rooms open.", stats.rooms),
            ("players", "Players with a seat.", stats.players),
            ("spectators", "Spectators with a seat.", stats.spectators),
            ("draining", "1 once the server takes no new players.", draining.into()),
        ] {
            add(&now, IntGauge::new(name, help)).set(value as i64);
        }
        for (name, help, value) in [
            ("rooms_opened", "Rooms opened.", stats.rooms_opened),
            ("ticks", "Ticks run.", totals.ticks),
            ("overruns", "Ticks that ended after the next was due.", stats.overruns),
            ("ticks_shed", "Ticks that sent no snapshots, to catch up.", totals.ticks_shed),
            ("player_ticks", "Ticks run for players.", totals.player_ticks),
            ("late_inputs", "Player ticks that ran with a stand-in input.", totals.stand_ins),
            (
                "inputs_dropped",
                "Input packets too fast or too far from now.",
                totals.inputs_dropped,
            ),
            (
                "events_dropped",
                "Events from the rules that were over a limit.",
                totals.events_dropped,
            ),
            ("snapshots", "Snapshots sent.", totals.snapshots),
            ("updates_deferred", "Updates that did not fit a snapshot.", totals.updates_deferred),
            ("sent_bytes", "Bytes of snapshots, without headers.", totals.bytes_sent),
            ("received_bytes", "Bytes of input packets, without headers.", totals.bytes_received),
        ] {
            add(&now, IntCounter::new(format!("{name}_total"), help)).inc_by(value);
        }
        let families = [now.gather(), self.registry.gather()].concat();
        TextEncoder::new().encode_to_string(&families).expect(VALID)
    }
}
