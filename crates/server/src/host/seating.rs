//! A room's guests: who gets a seat, who gets one back, and who loses it.

use std::time::Instant;

use foretick_proto::control::{Farewell, Hello, Reason, Resume, Ticket};
use foretick_shared_sim::{Game, PlayerId};

use super::courier::Courier;
use super::gate::Place;
use super::guest::Guest;
use super::line::{Desk, Line};
use super::rooms::{Arrival, Claim};
use super::{Host, random};
use crate::{Output, Room};

/// With more guests than this, a second thread for sending is worth waking.
const LARGE: usize = 96;

pub struct Seating<'a, G: Game> {
    host: &'a Host<G>,
    /// The room's times count from here.
    pub start: Instant,
    /// In the order of their players.
    guests: Vec<Guest>,
    desk: Desk,
    courier: Option<Courier>,
}

impl<'a, G: Game> Seating<'a, G> {
    pub fn new(host: &'a Host<G>) -> Self {
        Self {
            host,
            start: Instant::now(),
            guests: Vec::new(),
            desk: Desk::default(),
            courier: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.guests.is_empty()
    }

    /// The seats that are being kept for clients that are out of reach.
    pub fn count_away(&self, now: Instant) -> usize {
        self.guests.iter().filter(|guest| guest.is_away(now)).count()
    }

    pub fn admit(&mut self, room: &mut Room<G>, Arrival { line, hello, claim }: Arrival) {
        match claim {
            Claim::New(place) => self.seat(room, line, hello, place),
            Claim::Resume(resume) => self.resume(line, resume),
        }
    }

    fn seat(&mut self, room: &mut Room<G>, line: Box<Line>, hello: Hello, place: Place) {
        let mut welcome = Vec::new();
        let (player, ticket) = match self.find_seat(room, &hello, &mut welcome) {
            Ok(seat) => seat,
            Err(farewell) => return self.host.refuse(line, farewell),
        };
        tracing::info!(name = hello.name, address = %line.address(), "{player} joined");
        let mut guest = Guest::new(player, (ticket, self.host.settings.grace), hello, line, place);
        welcome.iter().for_each(|message| guest.send(message));
        self.guests.insert(self.guests.partition_point(|other| other.player < player), guest);
    }

    fn find_seat(
        &mut self,
        room: &mut Room<G>,
        hello: &Hello,
        welcome: &mut Vec<Vec<u8>>,
    ) -> Result<(PlayerId, Ticket), Farewell> {
        let (ticket, now) = (Ticket(random()?), self.start.elapsed());
        let out = &mut |output: Output<'_>| {
            if let Output::Message(_, message) = output {
                welcome.push(message.to_vec());
            }
        };
        // Only a token makes a name its bearer's own.
        let is_same =
            |guest: &Guest| (&guest.name, guest.spectator) == (&hello.name, hello.spectator);
        let same = self.host.settings.tokens.as_ref().and(self.guests.iter().position(is_same));
        let Some(earlier) = same.map(|at| self.guests.remove(at)) else {
            self.host.rooms.check_open()?;
            return Ok((room.join(&hello.name, hello.spectator, now, out)?, ticket));
        };
        let player = earlier.player;
        let replaced = Reason::Replaced.because("the same player has joined from somewhere else");
        tracing::info!("{player} starts afresh on another connection");
        tell(self.host, earlier, replaced);
        room.rejoin(player, now, out);
        Ok((player, ticket))
    }

    fn resume(&mut self, line: Box<Line>, resume: Resume) {
        let Some(guest) = self.guests.iter_mut().find(|guest| guest.ticket == resume.ticket) else {
            return self.host.refuse(line, self.host.rooms.recall(resume.ticket));
        };
        if let Err(farewell) = guest.accept(resume) {
            return self.host.refuse(line, farewell);
        }
        tracing::info!(address = %line.address(), "{} is back", guest.player);
        self.host.metrics.resumes.inc();
        if let Some(old) = guest.move_to(line) {
            self.host.part(
                old,
                Reason::Unreachable.because("a later connection has the seat"),
                None,
            );
        }
    }

    /// Hands the room what has come in, and frees the seats that have ended.
    pub fn receive(&mut self, room: &mut Room<G>) {
        let Self { host, start, guests, desk, .. } = self;
        let now = Instant::now();
        let ended = guests.extract_if(.., |guest| {
            if let Some(line) = guest.receive(room, (*start, now), desk)
                && let Some(cause) = line.end().cloned()
            {
                tracing::info!("{} is out of reach, and its seat is kept", guest.player);
                host.part(line, cause, None);
            }
            guest.check_presence(now, host.settings.grace);
            guest.farewell.is_some()
        });
        let mut left = Vec::new();
        for mut guest in ended {
            left.push(guest.player);
            if let Some(farewell) = guest.farewell.take() {
                see_off(host, guest, farewell);
            }
        }
        left.into_iter().for_each(|player| room.leave(player));
    }

    pub fn deliver(&mut self, output: Output<'_>) {
        let (Output::Datagram(player, bytes) | Output::Message(player, bytes)) = output;
        let Ok(at) = self.guests.binary_search_by_key(&player, |guest| guest.player) else {
            return;
        };
        match (output, &mut self.guests[at]) {
            (Output::Message(..), guest) => guest.send(bytes),
            (_, Guest { line: Some(line), .. }) => line.send_datagram(bytes, &mut self.desk),
            _ => {}
        }
    }

    pub fn flush(&mut self) {
        if self.courier.is_none() && self.guests.len() > LARGE {
            self.courier = Courier::start(self.host.exchange.clone());
        }
        self.desk.batch = self.courier.as_ref().and_then(Courier::batch);
        self.guests.iter_mut().for_each(|guest| guest.flush(Instant::now(), &mut self.desk));
        if let Some((courier, batch)) = self.courier.as_ref().zip(self.desk.batch.take()) {
            courier.send(batch);
        }
    }

    pub fn dismiss_all(&mut self, farewell: &Farewell) {
        self.guests.drain(..).for_each(|guest| see_off(self.host, guest, farewell.clone()));
    }
}

fn see_off<G: Game>(host: &Host<G>, guest: Guest, farewell: Farewell) {
    tracing::info!("{} left: {farewell}", guest.player);
    host.metrics.depart(&farewell);
    tell(host, guest, farewell);
}

/// Tells a client why it has its seat no longer: now, or else when it comes back.
fn tell<G: Game>(host: &Host<G>, guest: Guest, farewell: Farewell) {
    host.rooms.remember(guest.ticket, farewell.clone());
    if let Some(line) = guest.line {
        host.part(line, farewell, Some(guest.ledger));
    }
}
