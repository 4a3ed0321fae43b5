//! A client's life from its first dial to its farewell, over as many transport connections as that
//! takes. The native client, the browser and the lab all run this.
//!
//! It reads no clock and owns no socket. Its driver tells it what has happened, calls
//! [`Connection::update`] after that and at [`Connection::next_due`], and carries out each
//! [`Connection::next_action`]. Times are spans since any fixed moment.
//!
//! The [`Session`] is kept apart, so that a game's frame loop can own it while another thread runs
//! the connection. [`Connection::feed`] joins the two.

mod action;
mod dialer;
mod download;
mod liveness;
mod receive;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use foretick_link::DelayQueue;
use foretick_proto::control::{
    self, Farewell, Hello, MAX_TO_CLIENT, NewMap, Reason, Resume, Ticket, ToClient, ToServer,
    Welcome, keep_alive,
};
use foretick_proto::framing::Splitter;
use foretick_proto::reliable::{Incoming, Message, Outgoing};
use foretick_proto::setup::SetupHash;
use foretick_shared_sim::{Game, SendError};

pub use self::action::{Action, DialId};
pub use self::dialer::DialSettings;
use self::dialer::{Dial, Dialer, given_up};
use self::download::Download;
use self::liveness::Liveness;
use crate::{ClientSettings, Session};

/// The longest wait for each answer while joining.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
/// The time to join in. Each 10 kB of the level add a second.
const JOIN_TIMEOUT: Duration = Duration::from_secs(60);
/// The longest wait for the answer to a hello that asks for the seat back, before another hello.
const RESUME_TIMEOUT: Duration = Duration::from_secs(8);
/// A second connection over QUIC that falls silent this young is taken to have been cut by a firewall.
const CUT_WITHIN: Duration = Duration::from_secs(10);
/// How long a client that leaves waits for each receipt for its last events.
const LEAVE_TIMEOUT: Duration = Duration::from_secs(5);
/// The most bytes of events that wait to go out.
const MOST_BACKLOG: usize = 256 << 10;
/// The most snapshots that wait for the session.
const MOST_DATAGRAMS: usize = 256;

/// The transport connection that is in use.
struct Stream {
    dial: Dial,
    splitter: Splitter,
    unwritten: Vec<u8>,
    /// If its hello asks for the seat back and has no answer yet, when that was sent.
    resuming: Option<Duration>,
}

/// The server's promise to keep a seat.
struct Seat {
    ticket: Ticket,
    grace: Duration,
    /// The times that the client has asked for it back, and has got it.
    attempts: u32,
    resumes: u64,
}

/// The client's side of the connection to a server.
pub struct Connection<G> {
    hello: Hello,
    dialer: Dialer,
    liveness: Liveness,
    actions: VecDeque<Action>,
    stream: Option<Stream>,
    /// Earlier connections. They stay open until the server has moved the seat, since it may take a
    /// close for leaving: Firefox sends no code. There is one for each two seconds of grace at most.
    superseded: Vec<DialId>,
    download: Download<G>,
    /// The map that the room has moved to, until the session is on it.
    new_map: Option<NewMap>,
    join_deadline: Duration,
    seat: Option<Seat>,
    welcome: Option<Welcome>,
    outgoing: Outgoing,
    incoming: Incoming<ToClient>,
    datagrams: DelayQueue,
    farewell: Option<Farewell>,
    /// While the client's last events are on their way, when to give up on them.
    leave_deadline: Option<Duration>,
}

impl<G: Game> Connection<G> {
    /// One that is about to dial, and to join with `hello`.
    pub fn new(hello: Hello, dials: DialSettings) -> Self {
        Self {
            hello,
            dialer: Dialer::new(dials),
            liveness: Liveness::default(),
            actions: VecDeque::new(),
            stream: None,
            superseded: Vec::new(),
            download: Download::Waiting,
            new_map: None,
            join_deadline: JOIN_TIMEOUT,
            seat: None,
            welcome: None,
            outgoing: Outgoing::to_server(),
            incoming: Incoming::from_server(),
            datagrams: DelayQueue::new(MOST_DATAGRAMS),
            farewell: None,
            leave_deadline: None,
        }
    }

    /// Says how many addresses the server has, for a driver that looks them up. Call it before the
    /// first update.
    pub fn set_dials(&mut self, dials: DialSettings) {
        self.dialer = Dialer::new(dials);
    }

    /// Why it has ended, if it has.
    pub fn farewell(&self) -> Option<&Farewell> {
        self.farewell.as_ref()
    }

    /// Whether it has ended and has nothing more to send. Only actions that close are left.
    pub fn is_finished(&self) -> bool {
        self.farewell.is_some() && self.leave_deadline.is_none()
    }

    /// Whether the server has welcomed the client, so that [`Connection::start_session`] gives one.
    pub fn is_welcomed(&self) -> bool {
        self.welcome.is_some()
    }

    /// Whether it has lost the server and is trying to get its seat back.
    pub fn is_reconnecting(&self) -> bool {
        self.farewell.is_none() && self.seat.is_some() && (self.is_resuming() || self.wants_dial())
    }

    fn is_resuming(&self) -> bool {
        self.stream.as_ref().is_some_and(|stream| stream.resuming.is_some())
    }

    fn wants_dial(&self) -> bool {
        match &self.stream {
            None => true,
            Some(Stream { resuming: Some(sent), .. }) => {
                self.liveness.awake >= *sent + keep_alive::SILENCE
            }
            Some(_) if self.liveness.silence() < keep_alive::SILENCE => false,
            Some(_) => self.seat.is_some() || (self.is_cut() && !self.download.is_loading()),
        }
    }

    /// Whether a silent connection suggests that QUIC gets through only at first, where there is a WebSocket to try.
    fn is_cut(&self) -> bool {
        self.stream.as_ref().is_some_and(|Stream { dial, .. }| {
            let is_young = self.liveness.awake < dial.started + CUT_WITHIN;
            self.dialer.has_fallback(dial.address)
                && self.seat.as_ref().is_none_or(|seat| seat.attempts > 0 && is_young)
        })
    }

    /// The connection on which the session's datagrams go.
    pub fn current(&self) -> Option<DialId> {
        self.stream.as_ref().map(|stream| stream.dial.id)
    }

    /// Does what is due at `now`.
    pub fn update(&mut self, now: Duration) {
        let now = self.liveness.advance(now);
        if let Some(farewell) = self.timed_out(now) {
            self.end(farewell);
        }
        if self.is_finished() {
            return;
        }
        self.dialer.doubts_quic = self.is_cut();
        match self.wants_dial() {
            true => self.dialer.dial(now, &mut self.actions),
            false => self.dialer.cancel(&mut self.actions),
        }
        let Some(Stream { dial, unwritten, resuming, .. }) = &mut self.stream else { return };
        if resuming.is_none() {
            let receipt = self.incoming.take_receipt(now).map(ToServer::Heard);
            unwritten.extend(receipt.iter().flat_map(control::frame));
            while let Some(message) = self.outgoing.write() {
                unwritten.extend_from_slice(message);
            }
        }
        if !unwritten.is_empty() {
            self.actions.push_back(Action::Write(dial.id, std::mem::take(unwritten)));
        }
    }

    fn timed_out(&self, now: Duration) -> Option<Farewell> {
        let silence = self.liveness.silence();
        let text = match &self.seat {
            _ if self.leave_deadline.is_some_and(|deadline| now >= deadline) => return Some(left()),
            Some(Seat { grace, .. }) if silence > *grace => format!(
                "the server {}, and could not be reached again within {} s",
                if self.liveness.is_unheard() { "did not hear this client" } else { "fell silent" },
                grace.as_secs_f32()
            ),
            Some(_) => return None,
            None if self.download.is_loading() => return None,
            None if silence >= ANSWER_TIMEOUT => {
                format!("the server did not answer within {} s", ANSWER_TIMEOUT.as_secs())
            }
            None if now >= self.join_deadline => "the server sends the level too slowly".into(),
            None => return None,
        };
        Some(self.dialer.with_websocket(Reason::Unreachable.because(text)))
    }

    /// When to call [`Connection::update`], if nothing happens before.
    pub fn next_due(&self) -> Duration {
        let (dial, stream) = (self.wants_dial(), self.stream.as_ref());
        let write = match stream.filter(|stream| stream.resuming.is_none()) {
            _ if !self.actions.is_empty() => Some(Duration::ZERO),
            _ if self.is_finished() => return Duration::MAX,
            Some(_) if self.outgoing.can_write() => Some(Duration::ZERO),
            Some(_) => self.incoming.receipt_due(),
            None => None,
        };
        let due = write.into_iter().chain(dial.then(|| self.dialer.next_due())).min();
        self.liveness.wake_at(due.unwrap_or(Duration::MAX))
    }

    /// The next thing for the driver to do.
    pub fn next_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// A dial has succeeded.
    pub fn opened(&mut self, id: DialId, now: Duration) {
        let now = self.liveness.advance(now);
        let Some(dial) = self.dialer.finish(id, now) else { return };
        // The answer to a hello takes a round trip, and this dial has measured the link as it is now.
        let patience = RESUME_TIMEOUT.min(2 * (now - dial.started));
        let sent = self.stream.as_ref().and_then(|stream| stream.resuming);
        // A join starts again only once, and only over a WebSocket.
        let rejoins = self.current().filter(|_| self.seat.is_none());
        if !self.wants_dial()
            || sent.is_some_and(|sent| now < sent + patience)
            || (rejoins.is_some() && !self.dialer.is_websocket(dial.address))
        {
            return self.actions.push_back(given_up(id));
        }
        self.dialer.cancel(&mut self.actions);
        if let Some(old) = rejoins {
            self.actions.push_back(Action::Close(old, left()));
            (self.download, self.join_deadline) = (Download::Waiting, now + JOIN_TIMEOUT);
        } else {
            self.superseded.extend(self.current());
        }
        self.hello.resume = self.seat.as_mut().map(|seat| {
            seat.attempts = seat.attempts.saturating_add(1);
            Resume { ticket: seat.ticket, attempt: seat.attempts, heard: self.incoming.restart() }
        });
        if self.seat.is_none() {
            self.liveness.hear();
        }
        self.stream = Some(Stream {
            dial,
            splitter: Splitter::new(MAX_TO_CLIENT),
            unwritten: self.hello.frame(),
            resuming: self.hello.resume.map(|_| now),
        });
    }

    /// A dial has failed, or a connection has ended. With `Unreachable`, neither end meant it to.
    pub fn closed(&mut self, id: DialId, why: Farewell, now: Duration) {
        let now = self.liveness.advance(now);
        let (address, dialling) = match self.dialer.finish(id, now) {
            Some(dial) => (dial.address, true),
            None => match &self.stream {
                Some(stream) if stream.dial.id == id => (stream.dial.address, false),
                _ => return,
            },
        };
        // Another address of the same name may be another server, which knows nothing of the seat.
        let elsewhere = address != self.dialer.preferred
            && matches!(why.reason(), Reason::SeatLost | Reason::Certificate | Reason::Mismatch);
        let farewell = match self.seat {
            None if dialling => self.dialer.refuse(address, why),
            Some(_) if elsewhere => self.dialer.refuse(address, why),
            Some(_) if why.reason() == Reason::Unreachable => None,
            Some(_) if dialling => Some(why.reason().because(format!("cannot reconnect: {why}"))),
            _ => Some(why),
        };
        match farewell {
            Some(farewell) => self.end(farewell),
            None if !dialling => self.stream = None,
            None => {}
        }
        if !self.is_finished() || dialling {
            self.actions.push_back(given_up(id));
        }
    }

    /// Takes the answer to [`Action::Find`] or [`Action::Build`], about the setup with this hash.
    pub fn loaded(
        &mut self,
        hash: SetupHash,
        outcome: Result<Option<Arc<G>>, Farewell>,
        now: Duration,
    ) {
        self.liveness.advance(now);
        let game = match outcome {
            Ok(game) => game,
            Err(farewell) if self.download.awaits(hash) => return self.end(farewell),
            Err(_) => return,
        };
        let is_ready = game.is_some();
        match (self.download.loaded(hash, game), self.new_map, &mut self.stream) {
            (true, Some(map), _) if !is_ready => {
                self.outgoing.push(Message::new(&ToServer::FetchMap(map.number)))
            }
            (true, None, Some(stream)) => {
                self.liveness.hear();
                stream.unwritten.extend(control::frame(if is_ready {
                    &ToServer::Ready
                } else {
                    &ToServer::Fetch
                }));
            }
            _ => {}
        }
    }

    /// The share of the level that has been downloaded, from 0 to 1.
    pub fn progress(&self) -> f32 {
        self.download.progress()
    }

    /// The session, once the server has welcomed the client. Take only one.
    pub fn start_session(&self, settings: &ClientSettings, now: Duration) -> Option<Session<G>> {
        let Download::Ready(setup, game) = &self.download else { return None };
        let welcome = Welcome { setup: *setup, ..self.welcome? };
        Some(Session::new(game.clone(), welcome, settings.clone(), now))
    }

    /// Queues an event for the rules.
    ///
    /// # Errors
    /// If it is over 8 KiB, 256 KiB are waiting to go out, or the client has no seat.
    pub fn send(&mut self, event: &G::Event) -> Result<(), SendError> {
        let event = control::encode_event(event)?;
        Err(SendError::new(match self.farewell {
            Some(_) => "the connection has ended",
            None if self.seat.is_none() => "the client has not joined yet",
            None if self.outgoing.backlog() >= MOST_BACKLOG => "too many are waiting to go out",
            None => {
                self.outgoing.push(Message::new(&ToServer::Event(event)));
                return Ok(());
            }
        }))
    }

    /// Gives up the seat, after the events that are on their way.
    pub fn leave(&mut self) {
        if self.seat.is_none() {
            self.end(left());
        } else if self.farewell.is_none() {
            self.outgoing.push(Message::new(&ToServer::Leave));
            self.farewell = Some(left());
            self.leave_deadline = Some(self.liveness.awake + LEAVE_TIMEOUT);
        }
    }

    /// Ends it at once.
    pub fn end(&mut self, farewell: Farewell) {
        self.dialer.cancel(&mut self.actions);
        let current = self.stream.take().map(|stream| stream.dial.id);
        let open = self.superseded.drain(..).chain(current);
        self.actions.extend(open.map(|id| Action::Close(id, farewell.clone())));
        self.farewell.get_or_insert(farewell);
        self.leave_deadline = None;
    }
}

fn left() -> Farewell {
    Reason::Left.because("the client left")
}
