//! A server and its clients, wherever they run.

use foretick::*;

use crate::toy::*;

/// Clients go by the order in which they joined.
pub trait Site {
    fn start(switches: Switches, settings: ServerSettings, hooks: Hooks<Toy>) -> Self;
    fn join(&mut self, room: &str, name: &str, token: Option<Token>) -> Result<usize, Reason>;
    /// Runs every client's frames until `done`.
    fn until(&mut self, done: impl FnMut(&mut Self) -> bool);
    fn session(&mut self, client: usize) -> &Session<Toy>;
    fn send(&mut self, client: usize, word: Word);
    /// The events that it has got since the last call.
    fn heard(&mut self, client: usize) -> Vec<Word>;
    fn farewell(&mut self, client: usize) -> Option<Reason>;
    fn leave(&mut self, client: usize);
    fn break_connection(&mut self, client: usize);
    fn crash(&mut self, client: usize);
    fn drain(&mut self);
    fn stop(&mut self);
    fn stats(&self) -> ServerStats;

    /// Waits for this many events.
    fn hear(&mut self, client: usize, count: usize) -> Vec<Word> {
        let mut heard = Vec::new();
        self.until(|site| {
            heard.extend(site.heard(client));
            heard.len() >= count
        });
        heard
    }

    fn ending(&mut self, client: usize) -> Reason {
        self.until(|site| site.farewell(client).is_some());
        self.farewell(client).unwrap()
    }
}
