//! Records a run, and writes it up as one HTML page.

mod chart;
mod map;
mod marks;
mod page;
mod plots;
mod series;
mod trail;

use std::time::Duration;

use foretick_client::{Notice, Session};
use foretick_proto::link::Link;
use foretick_shared_sim::{Game, PlayerId, World};

use self::marks::Marks;
use self::series::{Bucket, Series};
use self::trail::{Place, Trail};
use crate::Lab;
use crate::lab::index;
use crate::meter::Totals;
use crate::peer::Machine;

/// A client's totals when the recorder last read them.
#[derive(Clone, Copy)]
struct Reading {
    at: Duration,
    next: Duration,
    totals: Totals,
}

impl Reading {
    fn since<G: Game>(&self, now: Duration, machine: &Machine<G>) -> Bucket {
        let playing = machine.session.as_ref().filter(|session| session.is_playing());
        let totals = machine.totals().combine(self.totals, false);
        Bucket::of_client(totals, now.saturating_sub(self.at), playing.map(Session::buffers))
    }
}

/// It only ever reads the machines, so a run is the same with it and without.
pub struct Recorder {
    pub marks: Marks,
    watched: PlayerId,
    /// The watched client's links at the start.
    links: [Link; 2],
    series: Series,
    trail: Trail,
    /// In the order of the machines.
    readings: Vec<Reading>,
}

impl Recorder {
    pub fn added<G: Game>(&mut self, now: Duration, machine: &Machine<G>) {
        let next = self.series.next_reading(now);
        self.readings.push(Reading { at: now, next, totals: machine.totals() });
    }

    /// Both the server's ticks and the client's own frames call it, since either may be frozen.
    pub fn read<G: Game>(&mut self, now: Duration, machine: &Machine<G>) {
        let reading = &mut self.readings[index(machine.player)];
        if now >= reading.next {
            self.series.add(reading.at, reading.since(now, machine));
            let next = self.series.next_reading(now);
            *reading = Reading { at: now, next, totals: machine.totals() };
        }
        if let Some(session) = machine.session.as_ref().filter(|_| machine.player == self.watched) {
            let (tick, entities) = session.predicted();
            let own = entities.iter().find(|entity| entity.player() == Some(self.watched));
            own.and_then(Place::of).into_iter().for_each(|place| self.trail.predicted(tick, place));
        }
    }

    pub fn heard<G: Game>(&mut self, player: PlayerId, notice: &Notice<G>) {
        if let Notice::Corrected(correction) = notice
            && player == self.watched
        {
            self.trail.corrected(correction);
        }
    }

    pub fn ran<G: Game>(&mut self, now: Duration, world: &World<G>, machines: &[Machine<G>]) {
        machines.iter().filter(|m| m.ended.is_none()).for_each(|machine| self.read(now, machine));
        if let Some(place) = world.entity_of(self.watched).and_then(Place::of) {
            let error = self.trail.ran(now, world.tick(), place);
            if error > 0.0 {
                self.series.add(now, Bucket { error, ..Bucket::default() });
            }
        }
    }

    /// Counts what a client did between its last reading and the end of its connection.
    pub fn ended<G: Game>(&mut self, now: Duration, machine: &Machine<G>) {
        let reading = self.readings[index(machine.player)];
        self.series.add(reading.at, reading.since(now, machine));
        if let Some(farewell) = &machine.ended {
            self.marks.add(now, None, Some(machine.player), format!("disconnected: {farewell}"));
        }
    }
}

impl<G: Game> Lab<G> {
    /// Starts to record for [`Lab::report`], which shows the path and the goals of `watched`.
    ///
    /// It does not change the run, and the memory that it takes does not grow with time.
    pub fn start_report(&mut self, watched: PlayerId) {
        let mut recorder = Recorder {
            marks: Marks::default(),
            watched,
            links: self.machine(watched).links,
            series: Series::new(self.now),
            trail: Trail::new(),
            readings: Vec::new(),
        };
        self.machines.iter().for_each(|machine| recorder.added(self.now, machine));
        self.recorder = Some(Box::new(recorder));
    }

    /// The run since [`Lab::start_report`] as one HTML page that loads nothing from elsewhere, or
    /// `None` if that has not been called.
    pub fn report(&self) -> Option<String> {
        let recorder = self.recorder.as_ref()?;
        let mut series = recorder.series.clone();
        for (reading, machine) in recorder.readings.iter().zip(&self.machines) {
            if machine.ended.is_none() && reading.at < self.now {
                series.add(reading.at, reading.since(self.now, machine));
            }
        }
        Some(page::write(self, recorder, &series))
    }

    /// Notes a change of a client, or with `None` of the server.
    pub(crate) fn mark(
        &mut self,
        whose: Option<PlayerId>,
        lasts: Option<Duration>,
        what: impl FnOnce() -> String,
    ) {
        if let Some(recorder) = &mut self.recorder {
            let what = if whose.is_some() { what() } else { format!("server: {}", what()) };
            recorder.marks.add(self.now, lasts, whose, what);
        }
    }
}

/// Links in the words of a schedule, so that one vocabulary serves the whole report.
pub fn describe_links([up, down]: [Link; 2]) -> String {
    let words = |link: Link, key: &str, ms: f64| {
        if link.loss_percent >= 100.0 {
            return "outage".to_owned();
        }
        let faults = [
            ("jitter", link.jitter_ms, 0.0, "ms"),
            ("loss", link.loss_percent, 0.0, "%"),
            ("burst", link.burst, 1.0, ""),
            ("duplicate", link.duplicate_percent, 0.0, "%"),
            ("held", link.held_percent, 0.0, "%"),
            ("capacity", link.capacity.unwrap_or(0.0), 0.0, ""),
        ];
        let present = faults.into_iter().filter(|(_, value, none, _)| value != none);
        present.fold(format!("{key}={ms}ms"), |text, (key, value, _, unit)| {
            format!("{text} {key}={value}{unit}")
        })
    };
    if up == down {
        return words(up, "rtt", up.rtt_ms);
    }
    let [up, down] = [up, down].map(|link| words(link, "delay", link.rtt_ms / 2.0));
    format!("up {up}, down {down}")
}

/// Text that is safe in an element or a quoted attribute.
fn escape(text: &str) -> String {
    let entities = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("'", "&#39;")];
    entities.into_iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
}

/// The least of 1, 2 and 5 times a power of ten, from 0.001, that is `at_least` or more.
fn round_step(at_least: f64) -> f64 {
    let powers = (0..16).map(|power| 10u64.pow(power));
    let mut steps = powers.flat_map(|power| [1, 2, 5].map(|digit| (digit * power) as f64 / 1000.0));
    steps.find(|&step| step >= at_least).unwrap_or(at_least)
}

/// A number with up to three decimals and no trailing zero.
fn short(value: f64) -> String {
    ((value * 1000.0).round() / 1000.0 + 0.0).to_string()
}

const CAUSES: [(&str, &str); 3] = [("late input", ORANGE), ("outside", BLUE), ("desync", RED)];
const BLUE: &str = "#2563c9";
const ORANGE: &str = "#e07b00";
const TEAL: &str = "#0b8f7f";
const RED: &str = "#d1242f";
const GREY: &str = "#7b8594";
