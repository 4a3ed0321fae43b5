//! A room's clients: who gets a seat, who gets one back, and who loses it.

use std::sync::Arc;
use std::time::Duration;

use foretick_proto::control::{Farewell, Hello, Reason, Resume, Ticket};
use foretick_proto::reliable::Message;
use foretick_shared_sim::{Game, PlayerId};

use super::channel::{Arrival, Claim, Report, RoomChannel, room_failed};
use super::client::{Client, superseded};
use super::connection::{Connection, Transport};
use super::shared::Host;
use crate::{Output, Room};

/// Dropping it disconnects the clients that are left, with the channel's farewell.
pub struct Seats<G, T> {
    pub host: Arc<Host<G>>,
    pub channel: RoomChannel<T>,
    /// In the order of their players.
    pub clients: Vec<Client<T>>,
}

impl<G: Game, T: Transport> Seats<G, T> {
    /// Takes the clients that admission has sent. Returns whether there were any.
    pub fn admit(&mut self, room: &mut Room<G>, now: Duration) -> bool {
        let mut any = false;
        while let Ok(Arrival { connection, hello, claim }) = self.channel.arrivals.try_recv() {
            any = true;
            let place = match claim {
                Claim::New(place) => place,
                Claim::Resume(resume) => {
                    self.resume(connection, resume);
                    continue;
                }
            };
            let mut welcome = Vec::new();
            match self.find_seat(room, &hello, now, &mut welcome) {
                Ok((player, ticket)) => {
                    let address = connection.transport.address();
                    tracing::info!(name = hello.name, %address, "{player} joined");
                    let seat = (player, ticket, self.host.settings.grace);
                    let mut client = Client::new(seat, (hello, place), connection, now);
                    welcome.iter().for_each(|message| client.send(message));
                    let at = self.clients.partition_point(|other| other.player < player);
                    self.clients.insert(at, client);
                }
                Err(farewell) => self.channel.report(Report::Refused(connection, farewell)),
            }
        }
        any
    }

    fn find_seat(
        &mut self,
        room: &mut Room<G>,
        hello: &Hello,
        now: Duration,
        welcome: &mut Vec<Message>,
    ) -> Result<(PlayerId, Ticket), Farewell> {
        let ticket = Ticket(self.host.random()?);
        let out = &mut |output: Output<'_>| {
            if let Output::Message(_, message) = output {
                welcome.push(message.clone());
            }
        };
        // Only a token makes a name its bearer's own.
        let is_same =
            |client: &Client<T>| (&client.name, client.spectator) == (&hello.name, hello.spectator);
        let same =
            self.host.settings.tokens.as_ref().and_then(|_| self.clients.iter().position(is_same));
        let Some(at) = same else {
            self.host.status.check_open()?;
            return Ok((room.join(&hello.name, hello.spectator, now, out)?, ticket));
        };
        self.clients[at].pass_events(room, None);
        let earlier = self.clients.remove(at);
        let player = earlier.player;
        tracing::info!("{player} starts afresh on another connection");
        self.disconnect(
            earlier,
            Reason::Replaced.because("the same player has joined from somewhere else"),
        );
        room.rejoin(player, now, out);
        Ok((player, ticket))
    }

    fn resume(&mut self, connection: Box<Connection<T>>, resume: Resume) {
        let Some(client) = self.clients.iter_mut().find(|client| client.ticket == resume.ticket)
        else {
            return self.channel.report(Report::UnknownTicket(connection, resume.ticket));
        };
        if let Err(farewell) = client.accept(resume) {
            return self.channel.report(Report::Refused(connection, farewell));
        }
        tracing::info!(address = %connection.transport.address(), "{} is back", client.player);
        self.host.status.metrics.resumes.inc();
        if let Some(old) = client.move_to(connection) {
            self.channel.report(Report::Disconnect(old, superseded(), None));
        }
    }

    /// Hands the room what has come in, and frees the seats that have ended.
    pub fn receive(&mut self, room: &mut Room<G>, now: Duration) {
        for client in &mut self.clients {
            if let Some((connection, cause)) = client.receive(room, now) {
                self.channel.report(Report::Disconnect(connection, cause, None));
            }
            client.check_presence(now, self.host.settings.grace);
            let rate = room.note_backlog(client.player, client.outgoing.backlog());
            if let (Some(connection), Some(rate)) = (&mut client.connection, rate) {
                connection.set_rate(rate);
            }
        }
        let ended: Vec<_> =
            self.clients.extract_if(.., |client| client.farewell.is_some()).collect();
        for mut client in ended {
            client.pass_events(room, None);
            room.leave(client.player);
            self.end_seat(client, None);
        }
    }

    pub fn deliver(&mut self, output: Output<'_>) {
        let (Output::Datagram(player, _) | Output::Message(player, _)) = output;
        match (self.clients.binary_search_by_key(&player, |client| client.player), output) {
            (Ok(at), Output::Datagram(_, bytes)) => self.clients[at].send_snapshot(bytes),
            (Ok(at), Output::Message(_, message)) => self.clients[at].send(message),
            (Err(_), _) => {}
        }
    }
}

impl<G, T> Seats<G, T> {
    /// Ends a seat for its own reason, or else for the room's.
    fn end_seat(&self, mut client: Client<T>, room: Option<&Farewell>) {
        let farewell = client.farewell.take().or(room.cloned()).unwrap_or_else(room_failed);
        tracing::info!("{} left: {farewell}", client.player);
        self.host.status.metrics.depart(&farewell);
        self.disconnect(client, farewell);
    }

    /// Tells a client why it has its seat no longer: now, or else when it comes back.
    fn disconnect(&self, client: Client<T>, farewell: Farewell) {
        self.channel.report(Report::SeatEnded(client.ticket, farewell.clone()));
        if let Some(connection) = client.connection {
            self.channel.report(Report::Disconnect(connection, farewell, Some(client.outgoing)));
        }
    }
}

impl<G, T> Drop for Seats<G, T> {
    fn drop(&mut self) {
        for client in std::mem::take(&mut self.clients) {
            self.end_seat(client, self.channel.farewell.as_ref());
        }
        match &self.channel.farewell {
            Some(farewell) => tracing::info!("closed: {farewell}"),
            None => tracing::info!("closed: it is empty"),
        }
        if self.channel.farewell == Some(room_failed()) {
            self.host.status.metrics.room_failures.inc();
        }
    }
}
