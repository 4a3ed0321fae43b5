//! Takes readings during a run. It only ever reads, so a run is the same with it and without.

use std::time::Duration;

use foretick_client::{Notice, Session};
use foretick_link::Link;
use foretick_shared_sim::{Game, World};

use super::marks::Marks;
use super::series::{Bucket, Series};
use super::trail::{Place, Trail};
use crate::client::Client;
use crate::meter::Totals;

/// A client's totals when the recorder last read them.
#[derive(Clone, Copy)]
struct Reading {
    at: Duration,
    next: Duration,
    totals: Totals,
}

impl Reading {
    fn since<G: Game>(&self, now: Duration, client: &Client<G>) -> Bucket {
        let playing = client.session.as_ref().filter(|session| session.is_playing());
        let totals = client.totals().combine(self.totals, false);
        Bucket::of_client(totals, now.saturating_sub(self.at), playing.map(Session::buffers))
    }
}

pub struct Recorder {
    pub marks: Marks,
    /// The number of the client whose path is shown, and its links at the start.
    pub watched: u32,
    pub links: [Link; 2],
    series: Series,
    pub trail: Trail,
    /// In the order of the clients. One whose connection has ended has none.
    readings: Vec<Option<Reading>>,
}

impl Recorder {
    pub fn new<G: Game>(now: Duration, watched: &Client<G>) -> Self {
        Self {
            marks: Marks::default(),
            watched: watched.number,
            links: watched.links,
            series: Series::new(now),
            trail: Trail::new(),
            readings: Vec::new(),
        }
    }

    pub fn added<G: Game>(&mut self, now: Duration, client: &Client<G>) {
        let reading =
            Reading { at: now, next: self.series.next_reading(now), totals: client.totals() };
        self.readings.push(client.farewell().is_none().then_some(reading));
    }

    /// Both the server's ticks and the client's own frames call it, since either may be frozen.
    pub fn read<G: Game>(&mut self, now: Duration, client: &Client<G>) {
        let slot = &mut self.readings[client.number as usize - 1];
        let Some(reading) = slot else { return };
        if now >= reading.next || client.farewell().is_some() {
            self.series.add(reading.at, reading.since(now, client));
            *reading =
                Reading { at: now, next: self.series.next_reading(now), totals: client.totals() };
        }
        if let Some(farewell) = client.farewell() {
            *slot = None;
            self.marks.add(now, None, Some(client.number), format!("disconnected: {farewell}"));
        } else if let Some(session) =
            client.session.as_ref().filter(|_| client.number == self.watched)
        {
            let (tick, entities) = session.predicted();
            let own = entities.iter().find(|entity| entity.player() == Some(session.player()));
            own.and_then(Place::of).into_iter().for_each(|place| self.trail.predicted(tick, place));
        }
    }

    pub fn heard<G: Game>(&mut self, number: u32, notice: &Notice<G>) {
        if let Notice::Corrected(correction) = notice
            && number == self.watched
        {
            self.trail.corrected(correction);
        }
    }

    /// A client's room has run a tick.
    pub fn ran<G: Game>(&mut self, now: Duration, world: &World<G>, client: &Client<G>) {
        self.read(now, client);
        if let Some(session) = client.session.as_ref().filter(|_| client.number == self.watched)
            && let Some(place) = world.entity_of(session.player()).and_then(Place::of)
        {
            let error = self.trail.ran(now, world.tick(), place);
            if error > 0.0 {
                self.series.add(now, Bucket { error, ..Bucket::default() });
            }
        }
    }

    /// All that it has recorded, with what the clients have done since their last readings.
    pub fn series<G: Game>(&self, now: Duration, clients: &[Client<G>]) -> Series {
        let mut series = self.series.clone();
        for (reading, client) in self.readings.iter().zip(clients) {
            if let Some(reading) = reading.filter(|reading| reading.at < now) {
                series.add(reading.at, reading.since(now, client));
            }
        }
        series
    }
}
