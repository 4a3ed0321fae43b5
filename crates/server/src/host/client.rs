//! A client with a seat, which outlasts any one of its connections.

use std::time::Duration;

use foretick_proto::control::{
    self, Farewell, Hello, MAX_GRACE, Reason, Resume, Ticket, ToClient, ToServer, keep_alive,
};
use foretick_proto::reliable::{Incoming, Message, Outgoing};
use foretick_shared_sim::{Game, PlayerId};

use super::connection::{Connection, Transport};
use super::gate::Place;
use crate::Room;

/// The most bytes of messages that wait for a client.
const MOST_BACKLOG: usize = 32 << 20;
/// The most messages that are read from a client at a time. Its window holds fewer.
const MOST_READ: usize = 1024;

pub struct Client<T> {
    pub player: PlayerId,
    pub name: String,
    pub spectator: bool,
    pub ticket: Ticket,
    /// The latest try with which it got its seat back.
    attempt: u32,
    pub connection: Option<Box<Connection<T>>>,
    pub outgoing: Outgoing,
    /// Its events, and `None` for its leaving.
    incoming: Incoming<Option<Vec<u8>>>,
    /// When its last packet arrived, when its last datagram did, and when it last kept up with its events.
    heard: Duration,
    played: Duration,
    kept_up: Duration,
    /// When a keep-alive is next considered, and whether a snapshot has gone out since the last time.
    keep_alive: (Duration, bool),
    /// Whether it has no connection, or a silent one.
    pub is_away: bool,
    /// Why its seat is to end. The first reason stands.
    pub farewell: Option<Farewell>,
    _place: Place,
}

impl<T: Transport> Client<T> {
    /// Gives the client its ticket. The room's welcome is to follow.
    pub fn new(
        (player, ticket, grace): (PlayerId, Ticket, Duration),
        (hello, place): (Hello, Place),
        mut connection: Box<Connection<T>>,
        now: Duration,
    ) -> Self {
        connection.write(&control::frame(&ToClient::Ticket(ticket, grace.as_millis() as u32)));
        Self {
            player,
            name: hello.name,
            spectator: hello.spectator,
            ticket,
            attempt: 0,
            heard: connection.transport.last_heard(),
            played: now,
            kept_up: now,
            keep_alive: (now + keep_alive::INTERVAL, false),
            connection: Some(connection),
            outgoing: Outgoing::to_client(),
            incoming: Incoming::from_client(),
            is_away: false,
            farewell: None,
            _place: place,
        }
    }

    /// Checks a claim that has this seat's ticket, and goes back to where the client has got to.
    pub fn accept(&mut self, resume: Resume) -> Result<(), Farewell> {
        if resume.attempt <= self.attempt {
            return Err(superseded());
        }
        self.outgoing.restart(resume.heard).map(|()| self.attempt = resume.attempt)
    }

    /// Carries on over `connection`, after an accepted claim. Returns the one that it had.
    pub fn move_to(&mut self, mut connection: Box<Connection<T>>) -> Option<Box<Connection<T>>> {
        connection.write(&control::frame(&ToClient::Resumed(self.incoming.restart())));
        (self.heard, self.is_away) = (connection.transport.last_heard(), false);
        self.connection.replace(connection)
    }

    /// Hands the room what has come. Returns the connection and the cause if it is lost.
    pub fn receive<G: Game>(
        &mut self,
        room: &mut Room<G>,
        now: Duration,
    ) -> Option<(Box<Connection<T>>, Farewell)> {
        let end = self.read(room, now);
        self.pass_events(room, Some(now));
        match end? {
            end if end.reason() == Reason::Unreachable => Some((self.connection.take()?, end)),
            end => {
                self.farewell.get_or_insert(end);
                None
            }
        }
    }

    /// Returns why the connection has ended, once all that came over it has been read.
    fn read<G: Game>(&mut self, room: &mut Room<G>, now: Duration) -> Option<Farewell> {
        let Self { player, connection, outgoing, incoming, played, farewell, .. } = self;
        let connection = connection.as_mut()?;
        connection.transport.receive(now, |at, bytes| {
            *played = at;
            if farewell.is_none() {
                *farewell = room.receive_datagram(*player, bytes, at).err();
            }
        });
        self.heard = connection.transport.last_heard();
        for _ in 0..MOST_READ {
            let Some(body) = connection.read() else { return connection.end().cloned() };
            let outcome =
                match control::parse(&body) {
                    Ok(ToServer::Event(event)) => incoming.push(Some(event), body.len()),
                    Ok(ToServer::Leave) => incoming.push(None, body.len()),
                    Ok(ToServer::Heard(count)) => outgoing.confirm(count).map(|progress| {
                        self.kept_up = if progress { now } else { self.kept_up };
                    }),
                    Ok(_) => Err(Reason::Malformed
                        .because("the client sent a handshake message after joining")),
                    Err(error) => Err(Reason::Malformed
                        .because(format!("the client sent a malformed message: {error}"))),
                };
            if outcome.is_err() {
                return outcome.err();
            }
        }
        None
    }

    /// Hands the room the events that it admits at `now`, or with `None` all that are left.
    pub fn pass_events<G: Game>(&mut self, room: &mut Room<G>, now: Option<Duration>) {
        let player = self.player;
        while let Some(message) = self.incoming.pop_if(|message| match (message, now) {
            (Some(event), Some(now)) => room.admits_event(player, event.len(), now),
            _ => true,
        }) {
            let outcome = match message {
                Some(event) => room.receive_event(player, &event),
                None => Err(Reason::Left.because("the client left")),
            };
            if let Err(farewell) = outcome {
                self.farewell.get_or_insert(farewell);
                self.incoming = Incoming::from_client();
            }
        }
    }

    /// Notes whether it is within reach, and ends its seat if it has been gone or behind for too long.
    pub fn check_presence(&mut self, now: Duration, grace: Duration) {
        let since = |then: Duration| now.saturating_sub(then);
        let is_away = self.connection.is_none() || since(self.heard) > keep_alive::SILENCE;
        match (std::mem::replace(&mut self.is_away, is_away), is_away) {
            (false, true) => {
                tracing::info!("{} is out of reach, and its seat is kept", self.player)
            }
            (true, false) => tracing::info!("{} is back", self.player),
            _ => {}
        }
        if is_away || self.outgoing.is_written() || self.outgoing.can_write() {
            self.kept_up = now;
        }
        let seconds = grace.as_secs_f32();
        let farewell = if since(self.heard) > grace {
            Reason::SeatLost.because(format!("the client was out of reach for over {seconds} s"))
        } else if since(self.played) > MAX_GRACE {
            Reason::SeatLost
                .because(format!("the client ran no frame for over {} s", MAX_GRACE.as_secs()))
        } else if since(self.kept_up) > grace {
            Reason::Overflow
                .because(format!("the client polled none of its events for over {seconds} s"))
        } else {
            return;
        };
        self.farewell.get_or_insert(farewell);
    }

    /// Queues a message. A client that lets too many pile up loses its seat.
    pub fn send(&mut self, message: &Message) {
        if self.outgoing.backlog() < MOST_BACKLOG {
            return self.outgoing.push(message.clone());
        }
        let text = match self.is_away {
            true => "over 32 MiB of events were sent while the client was out of reach",
            false => "the client fell over 32 MiB behind with its events",
        };
        self.farewell.get_or_insert_with(|| Reason::Overflow.because(text));
    }

    pub fn send_snapshot(&mut self, bytes: &[u8]) {
        if let Some(connection) = &mut self.connection {
            connection.transport.send_datagram(bytes);
            self.keep_alive.1 = true;
        }
    }

    /// Sends whatever is ready.
    pub fn flush(&mut self, now: Duration) {
        let Some(connection) = &mut self.connection else { return };
        if now >= self.keep_alive.0 {
            let unheard = now.saturating_sub(self.heard);
            if !self.keep_alive.1 || unheard >= keep_alive::UNIT {
                connection.transport.send_datagram(&keep_alive::encode(unheard));
            }
            self.keep_alive = (now + keep_alive::INTERVAL, false);
        }
        if connection.wants_more(now)
            && let Some(count) = self.incoming.take_receipt(now)
        {
            connection.write(&control::frame(&ToClient::Heard(count)));
        }
        while connection.wants_more(now)
            && let Some(message) = self.outgoing.write()
        {
            connection.write(message);
        }
        connection.flush(now);
    }
}

pub fn superseded() -> Farewell {
    Reason::Unreachable.because("a later connection has the seat")
}
