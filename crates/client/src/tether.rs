//! What ties a client to its seat, from one connection to the next.

use std::time::Duration;

use foretick_proto::control::{self, Farewell, Hello, Reason, Resume, Ticket, ToClient, ToServer};
use foretick_proto::ledger::Ledger;

/// The most bytes of events that the server has given no receipt for. All of them may reach it at
/// once, so this is well within the burst that it allows.
const MOST_UNCONFIRMED: usize = 32 << 10;

/// It stands between the reliable stream and the rest of a client, and reads no clock.
///
/// A driver opens each stream with [`Tether::hello`], shows it every message before anything else,
/// and writes whatever [`Tether::write`] returns. When the server has been silent for
/// [`Tether::SILENCE`], it dials again until [`Tether::grace`] is over. Once it has sent the hello
/// of a new stream it reads no more from the old one.
pub struct Tether {
    hello: Hello,
    ticket: Option<Ticket>,
    grace: Duration,
    /// The hellos that it has made.
    attempts: u32,
    resuming: bool,
    ledger: Ledger,
}

impl Tether {
    /// After this long without a packet, a client dials again. The old connection may yet recover.
    pub const SILENCE: Duration = Duration::from_secs(2);

    /// That of a client that will join with `hello`.
    pub fn new(hello: Hello) -> Self {
        let ledger = Ledger::new(MOST_UNCONFIRMED);
        Self { hello, ticket: None, grace: Duration::ZERO, attempts: 0, resuming: false, ledger }
    }

    /// The first message on a new stream. Once it has a seat, this asks for it back.
    pub fn hello(&mut self) -> Vec<u8> {
        self.attempts = self.attempts.saturating_add(1);
        let (attempt, heard) = (self.attempts, self.ledger.heard());
        self.hello.resume = self.ticket.map(|ticket| Resume { ticket, attempt, heard });
        self.resuming = self.ticket.is_some();
        self.hello.frame()
    }

    /// Whether it has asked for its seat back and has no answer yet.
    pub fn is_resuming(&self) -> bool {
        self.resuming
    }

    /// How long the server keeps the seat of a silent client.
    pub fn grace(&self) -> Duration {
        self.grace
    }

    /// What to tell the game when that time is over.
    pub fn expired(&self) -> Farewell {
        Reason::Unreachable.because(format!(
            "the server fell silent, and could not be reached again within {} s",
            self.grace.as_secs_f32()
        ))
    }

    /// Takes the body of a message. Returns whether to pass it on, to the
    /// [`Joining`](crate::Joining) or the [`Session`](crate::Session).
    ///
    /// # Errors
    /// If it is the server's farewell, or breaks the protocol. There is no coming back from either.
    pub fn receive(&mut self, body: &[u8]) -> Result<bool, Farewell> {
        let message = control::parse(body).map_err(|error| {
            Reason::Malformed.because(format!("the server sent a malformed message: {error}"))
        })?;
        match (message, self.resuming) {
            (ToClient::Closed(farewell), _) => Err(farewell),
            (ToClient::Resumed(count), true) => {
                self.resuming = false;
                self.ledger.restart(count).map(|()| true)
            }
            (ToClient::Resumed(_), false) | (_, true) => {
                Err(Reason::Malformed.because("the server sent a message out of turn"))
            }
            (ToClient::Ticket(ticket, grace_ms), _) => {
                self.ticket = Some(ticket);
                self.grace = Duration::from_millis(grace_ms.into()).min(control::MAX_GRACE);
                // The ticket is enough from here on.
                self.hello.token = None;
                Ok(false)
            }
            (ToClient::Heard(count), _) => self.ledger.confirm(count).map(|()| false),
            (ToClient::Welcome(_) | ToClient::Event(..) | ToClient::Codebook(..), _) => {
                self.ledger.hear(body);
                Ok(true)
            }
            (ToClient::Offer { .. } | ToClient::Chunk(_), _) => Ok(true),
        }
    }

    /// Whether [`Tether::send`] would drop an event now.
    pub fn is_full(&self) -> bool {
        self.ledger.is_full()
    }

    /// Queues an encoded event. Returns false, and drops it, if too many wait for a receipt.
    pub fn send(&mut self, event: Vec<u8>) -> bool {
        self.ledger.push(control::frame(&ToServer::Event(event)))
    }

    /// The next framed message to write to the stream.
    pub fn write(&mut self) -> Option<Vec<u8>> {
        if self.resuming {
            return None;
        }
        let receipt =
            self.ledger.take_receipt().map(|count| control::frame(&ToServer::Heard(count)));
        receipt.or_else(|| self.ledger.write().map(<[u8]>::to_vec))
    }
}
