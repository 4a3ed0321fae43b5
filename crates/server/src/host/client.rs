//! A client with a seat, which outlasts any one of its connections.

use std::sync::Arc;
use std::time::Duration;

use foretick_proto::control::{
    self, Farewell, MAX_GRACE, NewMap, Reason, Resume, Ticket, ToClient, ToServer, keep_alive,
};
use foretick_proto::reliable::{Incoming, Message, Outgoing};
use foretick_shared_sim::game::Command;
use foretick_shared_sim::{Game, PlayerId};

use super::connection::{Connection, Transport};
use super::gate::Place;
use super::map_transfer::MapTransfer;
use super::maps::Map;
use crate::{Pass, Room};

/// The most bytes of messages that wait for a client.
const MOST_BACKLOG: usize = 32 << 20;
/// The most messages that are read from a client at a time. Its window holds fewer.
const MOST_READ: usize = 1024;

pub struct Client<G, T> {
    pub player: PlayerId,
    pub name: String,
    pub spectator: bool,
    pub ticket: Ticket,
    /// The latest try with which it got its seat back.
    attempt: u32,
    pub connection: Option<Box<Connection<T>>>,
    pub outgoing: Outgoing,
    incoming: Incoming<ToServer>,
    /// How many maps it has been told to load, and the last while it has not.
    maps: u32,
    loading: Option<MapTransfer<G>>,
    /// When its last packet arrived, when its last datagram did, and when it last kept up with its events.
    heard: Duration,
    played: Duration,
    kept_up: Duration,
    /// When a keep-alive is next considered, and whether a snapshot has gone out since the last time.
    keep_alive: (Duration, bool),
    /// Whether it has no connection or a silent one, as the rules were last told.
    pub is_away: bool,
    /// Why its seat is to end. The first reason stands.
    pub farewell: Option<Farewell>,
    _place: Place,
}

impl<G: Game, T: Transport> Client<G, T> {
    /// Gives the client its ticket. The room's welcome is to follow.
    pub fn new(
        (player, ticket, grace): (PlayerId, Ticket, Duration),
        (pass, place): (Pass, Place),
        mut connection: Box<Connection<T>>,
        now: Duration,
    ) -> Self {
        connection.write(&control::frame(&ToClient::Ticket(ticket, grace.as_millis() as u32)));
        Self {
            player,
            name: pass.player,
            spectator: pass.spectator,
            ticket,
            attempt: 0,
            heard: connection.transport.last_heard(),
            played: now,
            kept_up: now,
            keep_alive: (now + keep_alive::INTERVAL, false),
            connection: Some(connection),
            outgoing: Outgoing::to_client(),
            incoming: Incoming::from_client(),
            maps: 0,
            loading: None,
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
        self.heard = connection.transport.last_heard();
        self.connection.replace(connection)
    }

    /// Hands the room what has come. Returns the connection and the cause if it is lost.
    pub fn receive(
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
    fn read(&mut self, room: &mut Room<G>, now: Duration) -> Option<Farewell> {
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
                    Ok(ToServer::Heard(count)) => outgoing.confirm(count).map(|progress| {
                        self.kept_up = if progress { now } else { self.kept_up };
                    }),
                    Ok(ToServer::Fetch | ToServer::Ready) => Err(Reason::Malformed
                        .because("the client sent a handshake message after joining")),
                    Ok(message) => incoming.push(message, body.len()),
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
    pub fn pass_events(&mut self, room: &mut Room<G>, now: Option<Duration>) {
        let player = self.player;
        while let Some(message) = self.incoming.pop_if(|message| match (message, now) {
            (ToServer::Event(event), Some(now)) => room.admits_event(player, event.len(), now),
            _ => true,
        }) {
            let outcome = match message {
                ToServer::Event(event) => room.receive_event(player, &event),
                ToServer::Leave => Err(Reason::Left.because("the client left")),
                ToServer::FetchMap(number) if number == self.maps => {
                    self.loading.iter_mut().for_each(|transfer| _ = transfer.start());
                    Ok(())
                }
                ToServer::Loaded(number) if number == self.maps && self.loading.is_some() => {
                    self.loading = None;
                    room.set_loaded(player, true);
                    Ok(())
                }
                // It is about a map that the room has left since.
                _ => Ok(()),
            };
            if let Err(farewell) = outcome {
                self.farewell.get_or_insert(farewell);
                self.incoming = Incoming::from_client();
            }
        }
    }

    /// Tells it to load a map, on which the room's next tick may be.
    pub fn load(&mut self, map: Arc<Map<G>>, room: &mut Room<G>, now: Duration) {
        self.maps = self.maps.wrapping_add(1);
        let (transfer, tick) =
            (self.loading.insert(MapTransfer::new(map, now)), room.world().tick() + 1);
        let message = ToClient::Map(NewMap {
            number: self.maps,
            tick,
            hash: transfer.hash(),
            size: transfer.size(),
        });
        self.send(&Message::new(&message));
        room.set_loaded(self.player, false);
    }

    pub fn has_websocket(&self) -> bool {
        self.connection.as_ref().is_some_and(|connection| connection.transport.is_websocket())
    }

    /// Whether it has a download that is not over.
    pub fn is_fetching(&self) -> bool {
        self.loading.as_ref().is_some_and(MapTransfer::is_sending)
    }

    /// Notes whether it is within reach, and ends its seat if it has been gone or behind for too long.
    pub fn check_presence(&mut self, room: &mut Room<G>, now: Duration, grace: Duration) {
        let since = |then: Duration| now.saturating_sub(then);
        let is_away = self.connection.is_none() || since(self.heard) > keep_alive::SILENCE;
        if std::mem::replace(&mut self.is_away, is_away) != is_away {
            let change = if is_away { "is out of reach, and its seat is kept" } else { "is back" };
            tracing::info!("{} {change}", self.player);
            room.command(Command::Away(self.player, is_away));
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
        } else if let Some(Err(why)) = self.loading.as_ref().map(|transfer| transfer.check(now)) {
            Reason::SeatLost.because(why)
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
        while connection.wants_more(now) {
            // A download is queued a piece at a time, so that no event waits behind it.
            if let Some(transfer) = self.loading.as_mut().filter(|_| self.outgoing.is_written())
                && let Some(chunk) = transfer.next_chunk()
            {
                self.outgoing.push(Message::new(&chunk));
            }
            let Some(message) = self.outgoing.write() else { break };
            connection.write(message);
        }
        connection.flush(now);
    }
}

pub fn superseded() -> Farewell {
    Reason::Unreachable.because("a later connection has the seat")
}
