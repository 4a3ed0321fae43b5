//! Drives one room in real time, with its clients' connections: it reads their packets just before
//! each tick, and sends theirs just after.

use std::time::{Duration, Instant};

use foretick_proto::control::{Farewell, Reason};
use foretick_shared_sim::Game;

use super::pulse::Pulse;
use super::recorder::Recorder;
use super::rooms::Door;
use super::seating::Seating;
use super::{Host, lock, random, shutting_down};
use crate::{Room, RoomStats};

/// The longest sleep. At a low tick rate, QUIC's acks and timers cannot wait for the next tick.
const LONGEST_SLEEP: Duration = Duration::from_millis(25);
/// The least time between two warnings of overload.
const WARNING_GAP: Duration = Duration::from_secs(5);
/// How often each client's link is sampled for the metrics.
const SAMPLE_GAP: Duration = Duration::from_secs(1);

pub struct Runner<'a, G: Game> {
    host: &'a Host<G>,
    seating: Seating<'a, G>,
    recorder: Option<Recorder>,
    /// What the server's totals already include: the counts, and the players and spectators.
    reported: (RoomStats, [usize; 2]),
    /// When the links were last sampled, and how many clients were out of reach.
    sampled: (Duration, usize),
    /// When the load was last judged, and the counts then.
    warned: Option<(Duration, RoomStats)>,
    told_of_nan: bool,
}

impl<'a, G: Game> Runner<'a, G> {
    pub fn new(host: &'a Host<G>) -> Self {
        let mut stats = lock(&host.metrics.stats);
        stats.rooms += 1;
        stats.rooms_opened += 1;
        Self {
            host,
            seating: Seating::new(host),
            recorder: None,
            reported: Default::default(),
            sampled: Default::default(),
            warned: None,
            told_of_nan: false,
        }
    }

    /// Runs the match. Returns the reason to give its clients, or `None` if they have all left.
    pub fn run(&mut self, name: &str, door: &Door, pulse: &Pulse) -> Option<Farewell> {
        let (host, start) = (self.host, self.seating.start);
        let mut settings = host.settings.room.clone();
        let seed = match settings.seed.map_or_else(|| random().map(u64::from_le_bytes), Ok) {
            Ok(seed) => seed,
            Err(farewell) => return Some(farewell),
        };
        (settings.seed, settings.name) = (Some(seed), name.into());
        let room = Room::new(host.game.clone(), settings, start.elapsed());
        let mut room = room.expect("the settings were checked when the server started");
        if let Some(folder) = &host.settings.record {
            self.recorder = Recorder::start(folder, name, room.start_recording(&host.setup));
        }
        loop {
            std::thread::sleep(room.next_due().saturating_sub(start.elapsed()).min(LONGEST_SLEEP));
            pulse.beat();
            if host.rooms.is_closing() {
                return Some(shutting_down());
            }
            let began = start.elapsed();
            host.exchange.sort();
            door.try_iter().for_each(|arrival| self.seating.admit(&mut room, *arrival));
            self.seating.receive(&mut room);
            if self.seating.is_empty() {
                self.seating.admit(&mut room, *host.rooms.vacate(name, door)?);
            }
            let deliver = &mut |output: crate::Output<'_>| self.seating.deliver(output);
            let ticked = room.tick(start.elapsed(), &mut |_| {}, deliver).is_some();
            self.seating.flush();
            if ticked {
                self.record(&mut room);
                self.report(&room, began);
            }
            if room.ended() {
                return Some(Reason::MatchOver.because("the match is over"));
            }
        }
    }

    pub fn dismiss_all(&mut self, farewell: &Farewell) {
        self.seating.dismiss_all(farewell);
    }

    pub fn finish(self) {
        self.recorder.into_iter().for_each(Recorder::finish);
        self.host.metrics.away.sub(self.sampled.1 as i64);
        let mut stats = lock(&self.host.metrics.stats);
        stats.rooms -= 1;
        stats.players -= self.reported.1[0];
        stats.spectators -= self.reported.1[1];
    }

    fn record(&mut self, room: &mut Room<G>) {
        if let Some(tick) = room.take_recorded()
            && !self.recorder.as_ref().is_some_and(|recorder| recorder.push(tick))
        {
            self.recorder = None;
            self.host.metrics.recording_failures.inc();
            room.stop_recording();
        }
    }

    fn report(&mut self, room: &Room<G>, began: Duration) {
        let (now, counts, metrics) =
            (self.seating.start.elapsed(), room.stats(), &self.host.metrics);
        let seats = [false, true].map(|spectators| room.count(spectators));
        let (before, seats_before) = std::mem::replace(&mut self.reported, (counts, seats));
        self.warn_of_overload(now, counts);
        if let Some(nan) = room.world().first_nan().filter(|_| !self.told_of_nan) {
            tracing::warn!("{nan}");
            self.told_of_nan = true;
        }
        metrics.tick_seconds.observe((now - began).as_secs_f64());
        if now >= self.sampled.0 + SAMPLE_GAP {
            room.links().for_each(|(rtt, loss)| metrics.sample_link(rtt, loss));
            let away = self.seating.count_away(Instant::now());
            metrics.away.add(away as i64 - self.sampled.1 as i64);
            self.sampled = (now, away);
        }
        let mut stats = lock(&metrics.stats);
        stats.totals.add_difference(counts, before);
        stats.players = stats.players + seats[0] - seats_before[0];
        stats.spectators = stats.spectators + seats[1] - seats_before[1];
        stats.players_peak = stats.players_peak.max(stats.players);
        stats.overruns += u64::from(now > room.next_due());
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
