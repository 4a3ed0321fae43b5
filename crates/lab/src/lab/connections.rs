//! How clients come and go, and how the server ends.

use std::time::Duration;

use foretick_proto::control::{Farewell, Reason};
use foretick_shared_sim::{Game, PlayerId};

use super::Lab;
use crate::client::Client;
use crate::error::{LabError, refused};
use crate::peer::Peer;

/// More round trips than a join takes, or than a client's last events take to be handed over.
const ROUND_TRIPS: usize = 20;

impl<G: Game> Lab<G> {
    /// Connects a client now: it has the level already, and its handshake takes no time, unless a
    /// hook does.
    ///
    /// # Errors
    /// If its link or its settings are out of range, or the server refuses it.
    pub fn add(&mut self, peer: Peer<G>) -> Result<PlayerId, LabError> {
        let mut client = self.new_client(peer).map_err(refused)?;
        client.has_level = true;
        self.at_once(&mut client, |client| client.session.is_some());
        if let Some(Err(farewell)) = outcome(&client) {
            return Err(refused(farewell));
        }
        self.join(client).map_err(refused)
    }

    /// Connects a client as a real one does, over its link and with a download of the level. The lab
    /// runs until it has joined.
    ///
    /// # Errors
    /// If the server cannot be reached or refuses it.
    pub fn connect(&mut self, peer: Peer<G>) -> Result<PlayerId, Farewell> {
        let client = self.new_client(peer)?;
        self.join(client)
    }

    fn join(&mut self, client: Client<G>) -> Result<PlayerId, Farewell> {
        let index = self.enlist(client);
        let player = loop {
            match outcome(&self.clients[index]) {
                Some(outcome) => break outcome?,
                None => self.advance(Duration::MAX),
            };
        };
        self.server.rooms[self.room].clients.insert(player, index);
        Ok(player)
    }

    /// Has a client leave now, whatever its link.
    pub fn remove(&mut self, player: PlayerId) {
        let index = self.index(player);
        if self.clients[index].farewell().is_none() {
            let mut client = self.clients.remove(index);
            client.connection.leave();
            self.at_once(&mut client, |client| client.connection.is_finished());
            if let (Some(room), Some(farewell)) =
                (&mut self.server.rooms[self.room].open, client.farewell())
                && !client.connection.is_finished()
            {
                room.remove(player, farewell.clone());
            }
            self.clients.insert(index, client);
        }
    }

    /// Has a client leave as a real one does: over its link, after its last events.
    pub fn disconnect(&mut self, player: PlayerId) {
        self.client_mut(player).connection.leave();
    }

    /// Loses every packet of a client's present connection, as a change of network does. It dials
    /// again by itself.
    pub fn break_connection(&mut self, player: PlayerId) {
        self.client_mut(player).sever();
        self.mark(Some(self.index(player)), None, || "connection broken".into());
    }

    /// Whether a client has lost the server and is trying to get its seat back.
    pub fn is_reconnecting(&self, player: PlayerId) -> bool {
        self.clients[self.index(player)].connection.is_reconnecting()
    }

    /// Stops a client without a word to the server, which keeps its seat for the grace period.
    pub fn crash(&mut self, player: PlayerId) {
        self.client_mut(player).crash();
    }

    /// Has the server take no new players, as `Server::drain` does.
    pub fn drain(&mut self) {
        self.server.host.status.drain();
    }

    /// Ends every match as `Server::stop` does, and runs until the server has finished.
    pub fn stop(&mut self) {
        self.server.host.status.stop();
        while !self.server.is_idle() {
            self.advance(Duration::MAX);
        }
        let since = self.now;
        while !self.server.finish(since) {
            self.advance(Duration::MAX);
        }
    }

    fn new_client(&mut self, peer: Peer<G>) -> Result<Client<G>, Farewell> {
        peer.check().map_err(|text| Reason::Setup.because(text))?;
        let (number, room) = (self.clients.len() as u32 + 1, &self.server.rooms[self.room].name);
        Ok(Client::new(peer, number, (self.room, room), self.now, &mut self.rng))
    }

    /// Returns its index.
    fn enlist(&mut self, client: Client<G>) -> usize {
        self.recorder.iter_mut().for_each(|recorder| recorder.added(self.now, &client));
        self.clients.push(client);
        self.catch_up(self.clients.len() - 1);
        self.clients.len() - 1
    }

    /// Has a client and the server answer each other with no delay, until it is `done` or has failed.
    fn at_once(&mut self, client: &mut Client<G>, done: impl Fn(&Client<G>) -> bool) {
        client.network.borrow_mut().instant = true;
        for _ in 0..ROUND_TRIPS {
            client.exchange(self.now, &mut self.server);
            if done(client) || client.connection.is_finished() {
                break;
            }
            self.server.exchange(client.room, self.now);
        }
        client.network.borrow_mut().instant = false;
    }
}

/// A client's id or the reason that it has none, once either is known.
fn outcome<G: Game>(client: &Client<G>) -> Option<Result<PlayerId, Farewell>> {
    let player = client.session.as_ref().map(|session| Ok(session.player()));
    player.or_else(|| client.farewell().cloned().map(Err))
}
