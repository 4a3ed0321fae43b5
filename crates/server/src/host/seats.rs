//! A room's clients: who gets a seat, who gets one back, and who loses it.

use std::sync::Arc;
use std::time::Duration;

use foretick_proto::control::{Farewell, Reason, Resume, Ticket};
use foretick_proto::reliable::Message;
use foretick_shared_sim::game::Command;
use foretick_shared_sim::{Game, PlayerId};

use super::channel::{Arrival, Claim, Newcomer, Report, RoomChannel, room_failed};
use super::client::{Client, superseded};
use super::connection::{Connection, FIRST_RATE, Transport};
use super::maps::Map;
use super::shared::Host;
use crate::{Output, Pass, Room};

/// Dropping it disconnects the clients that are left, with the channel's farewell.
pub struct Seats<G, T> {
    pub host: Arc<Host<G>>,
    pub channel: RoomChannel<G, T>,
    /// What the room plays now.
    pub map: Arc<Map<G>>,
    /// In the order of their players.
    pub clients: Vec<Client<G, T>>,
}

impl<G: Game, T: Transport> Seats<G, T> {
    /// Takes the clients that admission has sent. Returns whether there were any.
    pub fn admit(&mut self, room: &mut Room<G>, now: Duration) -> bool {
        let mut any = false;
        while let Ok(Arrival { connection, claim, .. }) = self.channel.arrivals.try_recv() {
            any = true;
            match claim {
                Claim::New(newcomer) => self.seat(room, connection, *newcomer, now),
                Claim::Resume(resume) => self.resume(connection, resume),
            }
        }
        any
    }

    fn seat(
        &mut self,
        room: &mut Room<G>,
        connection: Box<Connection<T>>,
        newcomer: Newcomer<G>,
        now: Duration,
    ) {
        let (Newcomer { pass, place, loaded, .. }, mut welcome) = (newcomer, Vec::new());
        let (player, ticket) = match self.find_seat(room, &pass, now, &mut welcome) {
            Ok(seat) => seat,
            Err(farewell) => return self.channel.report(Report::Refused(connection, farewell)),
        };
        let (address, websocket) =
            (connection.transport.address(), connection.transport.is_websocket());
        tracing::info!(name = pass.player, %address, websocket, "{player} joined");
        let mut client =
            Client::new((player, ticket, self.host.settings.grace), (pass, place), connection, now);
        welcome.iter().for_each(|message| client.send(message));
        // The room may have moved while the client was loading.
        match loaded == self.map.setup.hash() {
            true => room.set_loaded(player, true),
            false => client.load(self.map.clone(), room, now),
        }
        self.clients.insert(self.clients.partition_point(|other| other.player < player), client);
    }

    /// Moves the room to another map in its next tick, and has every client load it.
    pub fn change_map(&mut self, room: &mut Room<G>, map: Arc<Map<G>>, now: Duration) {
        room.change_map(map.game.clone(), &map.setup);
        self.clients.iter_mut().for_each(|client| client.load(map.clone(), room, now));
        self.channel.plan.set_map(Some(map.clone()));
        self.map = map;
    }

    fn find_seat(
        &mut self,
        room: &mut Room<G>,
        pass: &Pass,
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
        let is_same = |client: &Client<G, T>| {
            (&client.name, client.spectator) == (&pass.player, pass.spectator)
        };
        let same =
            self.host.settings.tokens.as_ref().and_then(|_| self.clients.iter().position(is_same));
        let Some(at) = same else {
            self.host.status.check_open()?;
            return Ok((room.join(pass, now, out)?, ticket));
        };
        self.clients[at].pass_events(room, None);
        let earlier = self.clients.remove(at);
        let player = earlier.player;
        if earlier.is_away {
            room.command(Command::Away(player, false));
        }
        tracing::info!("{player} starts afresh on another connection");
        self.disconnect(
            earlier,
            Reason::Replaced.because("the same player has joined from somewhere else"),
        );
        room.rejoin(player, pass.claims.clone(), now, out);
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
        let (address, websocket) =
            (connection.transport.address(), connection.transport.is_websocket());
        tracing::info!(%address, websocket, "{} resumes on another connection", client.player);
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
            client.check_presence(room, now, self.host.settings.grace);
            let written =
                client.connection.as_mut().map_or(0, |connection| connection.take_written());
            let bytes = [written, client.outgoing.backlog()];
            let rate = room.note_backlog(client.player, bytes, client.is_fetching());
            if let (Some(connection), Some(rate)) = (&mut client.connection, rate) {
                connection.set_rate(rate);
            }
        }
        self.remove_ended(room);
    }

    /// Has a seat end, at the next removal.
    pub fn dismiss(&mut self, player: PlayerId, farewell: Farewell) {
        if let Ok(at) = self.clients.binary_search_by_key(&player, |client| client.player) {
            self.clients[at].farewell.get_or_insert(farewell);
        }
    }

    pub fn remove_ended(&mut self, room: &mut Room<G>) {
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
    fn end_seat(&self, mut client: Client<G, T>, room: Option<&Farewell>) {
        let farewell = client.farewell.take().or(room.cloned()).unwrap_or_else(room_failed);
        tracing::info!("{} left: {farewell}", client.player);
        self.host.status.metrics.depart(&farewell);
        self.disconnect(client, farewell);
    }

    /// Tells a client why it has its seat no longer: now, or else when it comes back.
    fn disconnect(&self, client: Client<G, T>, farewell: Farewell) {
        self.channel.report(Report::SeatEnded(client.ticket, farewell.clone()));
        if let Some(mut connection) = client.connection {
            connection.set_rate(FIRST_RATE);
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
