//! A client's real connection, with its stream in the open.

use std::sync::Arc;
use std::time::Duration;

use foretick_arena::Arena;
use foretick_client::{Action, Connection, DialSettings, Session};
use foretick_proto::control::{Hello, Reason};

use crate::fixture::assert_plain;

pub struct ClientEnd {
    pub connection: Connection<Arena>,
    pub session: Option<Session<Arena>>,
    /// What it has written and nobody has taken.
    pub written: Vec<u8>,
    now: Duration,
}

impl ClientEnd {
    /// One that has dialled and said hello.
    pub fn new() -> Self {
        let hello = Hello::of::<Arena>("room", "name", false, None);
        let connection = Connection::new(hello, DialSettings::default());
        let mut end = Self { connection, session: None, written: Vec::new(), now: Duration::ZERO };
        end.update();
        end
    }

    pub fn hear(&mut self, bytes: &[u8]) {
        if let Some(id) = self.connection.current() {
            self.connection.receive_stream(id, bytes, self.now);
        }
        self.update();
    }

    /// Breaks its connection, and waits until it has dialled again or given up.
    pub fn redial(&mut self) {
        if let Some(id) = self.connection.current() {
            self.connection.closed(id, Reason::Unreachable.because("broken"), self.now);
        }
        self.written.clear();
        while self.connection.current().is_none() && !self.connection.is_finished() {
            self.now = self.now.max(self.connection.next_due());
            self.update();
        }
    }

    pub fn update(&mut self) {
        let Self { connection, session, written, now } = self;
        *now += Duration::from_millis(1);
        connection.update(*now);
        while let Some(action) = connection.next_action() {
            match action {
                Action::Dial(id, _) => connection.opened(id, *now),
                Action::Write(_, bytes) => written.extend(bytes),
                Action::Close(_, why) => assert_plain(&why.to_string()),
                Action::Find(hash) => connection.loaded(hash, Ok(None), *now),
                Action::Build(setup) => {
                    let game = setup.build().map(|game| Some(Arc::new(game)));
                    connection.loaded(setup.hash(), game.map_err(Into::into), *now);
                }
            }
            connection.update(*now);
        }
        if session.is_none() {
            *session = connection.start_session(&Default::default(), *now);
        }
        session.iter_mut().for_each(|session| connection.feed(session));
    }
}
