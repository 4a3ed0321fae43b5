//! Adds one room's counts to the server's, and warns of its troubles.

use std::sync::Arc;
use std::time::Duration;

use foretick_shared_sim::Game;

use super::metrics::Metrics;
use super::status::Status;
use crate::{Room, RoomStats, lock};

/// The least time between two warnings of overload.
const WARNING_GAP: Duration = Duration::from_secs(5);
/// How often each client's link is sampled.
const SAMPLE_GAP: Duration = Duration::from_secs(1);

/// The room counts as open for as long as this exists.
pub struct RoomMetrics {
    status: Arc<Status>,
    /// What the server's totals already include: the counts, and the players and spectators.
    reported: (RoomStats, [usize; 2]),
    /// When the links were last sampled, and how many clients were out of reach and on WebSockets.
    sampled: (Duration, [usize; 2]),
    /// When the load was last judged, and the counts then.
    warned: Option<(Duration, RoomStats)>,
    told_of_nan: bool,
}

impl RoomMetrics {
    pub fn new(status: Arc<Status>) -> Self {
        let mut stats = lock(&status.metrics.stats);
        (stats.rooms, stats.rooms_opened) = (stats.rooms + 1, stats.rooms_opened + 1);
        drop(stats);
        let (reported, sampled) = Default::default();
        Self { status, reported, sampled, warned: None, told_of_nan: false }
    }

    /// Counts a tick that ran from `began` to `now`. `clients` counts those out of reach, and those on WebSockets.
    pub fn ticked<G: Game>(
        &mut self,
        room: &Room<G>,
        (began, now): (Duration, Duration),
        clients: impl FnOnce() -> [usize; 2],
    ) {
        self.warn_of_overload(now, room.stats());
        let (counts, metrics) = (room.stats(), &self.status.metrics);
        let seats = [false, true].map(|spectators| room.count(spectators));
        let (before, seats_before) = std::mem::replace(&mut self.reported, (counts, seats));
        if let Some(nan) = room.world().first_nan().filter(|_| !self.told_of_nan) {
            tracing::warn!("{nan}");
            self.told_of_nan = true;
        }
        metrics.tick_seconds.observe((now - began).as_secs_f64());
        if now >= self.sampled.0 + SAMPLE_GAP {
            room.links().for_each(|(rtt, loss)| metrics.sample_link(rtt, loss));
            self.sampled = (now, replace_clients(metrics, self.sampled.1, clients()));
        }
        let mut stats = lock(&metrics.stats);
        stats.totals.add_difference(counts, before);
        stats.players = stats.players + seats[0] - seats_before[0];
        stats.spectators = stats.spectators + seats[1] - seats_before[1];
        stats.players_peak = stats.players_peak.max(stats.players);
        stats.overruns += u64::from(now > room.next_due() && seats != [0; 2]);
        stats.busy += now - began;
    }

    /// One stall sheds a tick or two. Every tenth tick over a while is overload.
    fn warn_of_overload(&mut self, now: Duration, counts: RoomStats) {
        if self.warned.is_none_or(|(at, _)| now > at + WARNING_GAP)
            && let Some((_, then)) = self.warned.replace((now, counts))
        {
            let (shed, ticks) = (counts.ticks_shed - then.ticks_shed, counts.ticks - then.ticks);
            if shed * 10 > ticks {
                tracing::warn!(
                    "overloaded: left out the snapshots of {shed} of the last {ticks} ticks"
                );
            }
        }
    }
}

/// Replaces a room's part in the gauges of clients, and returns the new one.
fn replace_clients(metrics: &Metrics, old: [usize; 2], new: [usize; 2]) -> [usize; 2] {
    metrics.away.add(new[0] as i64 - old[0] as i64);
    metrics.websockets.add(new[1] as i64 - old[1] as i64);
    new
}

impl Drop for RoomMetrics {
    fn drop(&mut self) {
        replace_clients(&self.status.metrics, self.sampled.1, [0; 2]);
        let mut stats = lock(&self.status.metrics.stats);
        stats.rooms -= 1;
        stats.players -= self.reported.1[0];
        stats.spectators -= self.reported.1[1];
    }
}
