use foretick::*;

use super::site::Site;
use crate::middlebox::{Blocked, Middlebox};
use crate::sockets::{connect, notices, until};
use crate::toy::*;

pub struct OverSockets<const WEBSOCKET: bool> {
    clients: Vec<(Option<Client<Toy>>, Middlebox)>,
    /// The server, or its last counts.
    server: Result<Server, ServerStats>,
}

impl<const WEBSOCKET: bool> OverSockets<WEBSOCKET> {
    fn client(&mut self, client: usize) -> &mut Client<Toy> {
        self.clients[client].0.as_mut().unwrap()
    }
}

impl<const WEBSOCKET: bool> Site for OverSockets<WEBSOCKET> {
    fn start(switches: Switches, mut settings: ServerSettings, hooks: Hooks<Toy>) -> Self {
        settings.listen.set_port(0);
        settings.websocket = WEBSOCKET.then_some(settings.listen);
        Self {
            clients: Vec::new(),
            server: Ok(Server::start_with_hooks(&switches, settings, hooks).unwrap()),
        }
    }

    fn join(&mut self, room: &str, name: &str, token: Option<Token>) -> Result<usize, Reason> {
        let server = self.server.as_ref().unwrap();
        let router = server
            .websocket_address()
            .map_or_else(|| Middlebox::to(server.address()), Middlebox::to_tcp);
        let scheme = if WEBSOCKET { "wss://" } else { "" };
        let client = connect(server, |to| {
            (to.address, to.link) = (format!("{scheme}{}", router.address), Some(net("cable")));
            (to.room, to.name, to.token) = (room.into(), name.into(), token);
        });
        self.clients.push((Some(client.map_err(|farewell| farewell.reason())?), router));
        Ok(self.clients.len() - 1)
    }

    fn until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        until(|| {
            for client in self.clients.iter_mut().filter_map(|(client, _)| client.as_mut()) {
                client.update(&RIGHT).ok();
                client.draw();
            }
            done(self)
        });
    }

    fn session(&mut self, client: usize) -> &Session<Toy> {
        self.client(client)
    }

    fn send(&mut self, client: usize, word: Word) {
        self.client(client).send(&word).unwrap();
    }

    fn heard(&mut self, client: usize) -> Vec<Word> {
        words(notices(self.client(client)))
    }

    fn farewell(&mut self, client: usize) -> Option<Reason> {
        self.client(client).update(&RIGHT).err().map(|farewell| farewell.reason())
    }

    fn leave(&mut self, client: usize) {
        self.clients[client].0 = None;
    }

    fn break_connection(&mut self, client: usize) {
        self.clients[client].1.block(Blocked::Both, Blocked::Nothing);
    }

    fn crash(&mut self, client: usize) {
        self.clients[client].1.block(Blocked::Both, Blocked::Both);
        self.leave(client);
    }

    fn drain(&mut self) {
        self.server.as_ref().unwrap().drain();
    }

    fn stop(&mut self) {
        let running = std::mem::replace(&mut self.server, Err(ServerStats::default()));
        self.server = Err(running.unwrap().stop());
    }

    fn stats(&self) -> ServerStats {
        self.server.as_ref().map_or_else(|last| *last, Server::stats)
    }
}
