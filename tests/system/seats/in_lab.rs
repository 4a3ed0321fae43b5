use foretick::lab::{Lab, Peer};
use foretick::*;

use super::site::Site;
use crate::toy::*;

pub struct InLab {
    lab: Lab<Toy>,
    clients: Vec<(String, PlayerId)>,
}

impl InLab {
    fn select(&mut self, client: usize) -> (&mut Lab<Toy>, PlayerId) {
        let (room, player) = &self.clients[client];
        self.lab.set_room(room);
        (&mut self.lab, *player)
    }
}

impl Site for InLab {
    fn start(switches: Switches, settings: ServerSettings, hooks: Hooks<Toy>) -> Self {
        Self { lab: Lab::with_server(&switches, settings, hooks).unwrap(), clients: Vec::new() }
    }

    fn join(&mut self, room: &str, name: &str, token: Option<Token>) -> Result<usize, Reason> {
        self.lab.set_room(room);
        let peer = token.into_iter().fold(holding(net("cable"), RIGHT).name(name), Peer::token);
        let player = self.lab.connect(peer).map_err(|farewell| farewell.reason())?;
        self.clients.push((room.into(), player));
        Ok(self.clients.len() - 1)
    }

    fn until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        while !done(self) {
            assert!(self.lab.now() < seconds(90.0), "it never happened");
            self.lab.run(seconds(0.01));
        }
    }

    fn session(&mut self, client: usize) -> &Session<Toy> {
        let (lab, player) = self.select(client);
        lab.client(player).unwrap()
    }

    fn send(&mut self, client: usize, word: Word) {
        let (lab, player) = self.select(client);
        lab.send(player, &word).unwrap();
    }

    fn heard(&mut self, client: usize) -> Vec<Word> {
        let (lab, player) = self.select(client);
        words(lab.notices(player))
    }

    fn farewell(&mut self, client: usize) -> Option<Reason> {
        let (lab, player) = self.select(client);
        lab.farewell(player).map(Farewell::reason)
    }

    fn leave(&mut self, client: usize) {
        let (lab, player) = self.select(client);
        lab.disconnect(player);
    }

    fn break_connection(&mut self, client: usize) {
        let (lab, player) = self.select(client);
        lab.break_connection(player);
    }

    fn crash(&mut self, client: usize) {
        let (lab, player) = self.select(client);
        lab.crash(player);
    }

    fn drain(&mut self) {
        self.lab.drain();
    }

    fn stop(&mut self) {
        self.lab.stop();
    }

    fn stats(&self) -> ServerStats {
        self.lab.server_stats()
    }
}
