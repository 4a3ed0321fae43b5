//! A client with a seat, which outlasts any one of its connections.

use std::time::{Duration, Instant};

use foretick_proto::control::{
    self, Farewell, Hello, MAX_GRACE, Reason, Resume, Ticket, ToClient, ToServer,
};
use foretick_proto::ledger::Ledger;
use foretick_shared_sim::{Game, PlayerId};

use super::gate::Place;
use super::line::{Desk, Line};
use crate::Room;

/// The most bytes of messages that the client has given no receipt for.
const MOST_UNCONFIRMED: usize = 256 << 10;
/// The most messages that are read from a client at a time.
const MOST_READ: usize = 64;

pub struct Guest {
    pub player: PlayerId,
    pub name: String,
    pub spectator: bool,
    pub ticket: Ticket,
    /// The latest try with which it got its seat back.
    attempt: u32,
    pub line: Option<Box<Line>>,
    pub ledger: Ledger,
    /// When its last packet arrived, and its last datagram.
    heard: Instant,
    played: Instant,
    /// Why its seat is to end. The first reason stands.
    pub farewell: Option<Farewell>,
    _place: Place,
}

/// A secret for a new seat.
impl Guest {
    /// Gives the client its ticket. The room's welcome is to follow.
    pub fn new(
        player: PlayerId,
        (ticket, grace): (Ticket, Duration),
        hello: Hello,
        mut line: Box<Line>,
        place: Place,
    ) -> Self {
        line.write(&control::frame(&ToClient::Ticket(ticket, grace.as_millis() as u32)));
        Self {
            player,
            name: hello.name,
            spectator: hello.spectator,
            ticket,
            attempt: 0,
            heard: line.heard(),
            played: Instant::now(),
            line: Some(line),
            ledger: Ledger::new(MOST_UNCONFIRMED),
            farewell: None,
            _place: place,
        }
    }

    /// Checks a claim that has this seat's ticket, and goes back to where the client has got to.
    pub fn accept(&mut self, resume: Resume) -> Result<(), Farewell> {
        if resume.attempt <= self.attempt {
            return Err(Reason::Unreachable.because("a later connection has the seat"));
        }
        self.ledger.restart(resume.heard).map(|()| self.attempt = resume.attempt)
    }

    /// Carries on over `line`, after an accepted claim. Returns the line that it had.
    pub fn move_to(&mut self, mut line: Box<Line>) -> Option<Box<Line>> {
        line.write(&control::frame(&ToClient::Resumed(self.ledger.heard())));
        self.heard = line.heard();
        self.line.replace(line)
    }

    /// Hands the room what has come, with times counted from `start`. Returns the line if it is lost.
    pub fn receive<G: Game>(
        &mut self,
        room: &mut Room<G>,
        (start, now): (Instant, Instant),
        desk: &mut Desk,
    ) -> Option<Box<Line>> {
        let Self { player, ledger, played, farewell, .. } = self;
        let line = self.line.as_mut()?;
        line.receive(now, desk, |at, bytes| {
            *played = at;
            if farewell.is_none() {
                *farewell = room.receive_datagram(*player, bytes, at - start).err();
            }
        });
        self.heard = line.heard();
        for _ in 0..MOST_READ {
            let Some(body) = farewell.is_none().then(|| line.read()).flatten() else {
                // Only once all that it said has been read.
                return match line.end() {
                    Some(end) if end.reason() == Reason::Unreachable => self.line.take(),
                    end => {
                        *farewell = farewell.take().or(end.cloned());
                        None
                    }
                };
            };
            *farewell = match control::parse(&body) {
                Ok(ToServer::Heard(count)) => ledger.confirm(count).err(),
                _ => {
                    ledger.hear(&body);
                    room.receive_message(*player, &body, now - start).err()
                }
            };
        }
        None
    }

    /// Ends the seat if the client has been gone for too long.
    pub fn check_presence(&mut self, now: Instant, grace: Duration) {
        let lapse = if now - self.heard > grace {
            format!("the client was out of reach for over {} s", grace.as_secs_f32())
        } else if now - self.played > MAX_GRACE {
            format!("the client ran no frame for over {} s", MAX_GRACE.as_secs())
        } else {
            return;
        };
        self.farewell.get_or_insert(Reason::SeatLost.because(lapse));
    }

    /// Whether it has no connection, or a silent one.
    pub fn is_away(&self, now: Instant) -> bool {
        self.line.is_none() || now - self.heard > Duration::from_secs(2)
    }

    /// Queues a framed message. A client that lets too many pile up loses its seat.
    pub fn send(&mut self, message: &[u8]) {
        if !self.ledger.push(message.to_vec()) {
            let text = match self.is_away(Instant::now()) {
                true => "more events were sent while the client was out of reach than are kept",
                false => "the client does not read its events fast enough",
            };
            self.farewell.get_or_insert_with(|| Reason::Overflow.because(text));
        }
    }

    /// Sends whatever is ready.
    pub fn flush(&mut self, now: Instant, desk: &mut Desk) {
        let Some(line) = &mut self.line else { return };
        if line.can_write()
            && let Some(count) = self.ledger.take_receipt()
        {
            line.write(&control::frame(&ToClient::Heard(count)));
        }
        while line.can_write()
            && let Some(message) = self.ledger.write()
        {
            line.write(message);
        }
        line.flush(now, desk);
    }
}
