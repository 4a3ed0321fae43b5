//! A connection's last moments.

use std::time::{Duration, Instant};

use foretick_proto::control::{self, Farewell, Reason, ToClient};
use foretick_proto::ledger::Ledger;

use super::line::{Desk, Line};

/// How long a client gets to read its farewell.
const PATIENCE: Duration = Duration::from_secs(3);
/// How long a closed connection stays, to say so again if asked. It counts against its address
/// meanwhile, which limits how fast one address can make new ones.
const AFTERLIFE: Duration = Duration::from_secs(1);

/// On the stream the reason comes after the last events, and is sent again if it is lost.
pub struct Parting {
    pub farewell: Farewell,
    /// The events still to write. Once they are, so is the farewell, and this is gone.
    ledger: Option<Ledger>,
    /// When to close the connection, and once it is closed, when to forget it.
    deadline: Instant,
    closed: bool,
}

impl Parting {
    pub fn new(farewell: Farewell, ledger: Option<Ledger>, now: Instant) -> Self {
        // One that does not read, or is not there, is not waited for.
        let deaf = ledger.as_ref().is_some_and(Ledger::is_full);
        let hurry = deaf || farewell.reason() == Reason::Unreachable;
        let deadline = if hurry { now } else { now + PATIENCE };
        Self { farewell, ledger: ledger.or(Some(Ledger::new(0))), deadline, closed: false }
    }

    /// Returns false once the line can be dropped.
    pub fn carry_on(&mut self, line: &mut Line, now: Instant, desk: &mut Desk) -> bool {
        if let Some(ledger) = &mut self.ledger {
            while line.can_write()
                && let Some(message) = ledger.write()
            {
                line.write(message);
            }
            if line.can_write() {
                line.write(&control::frame(&ToClient::Closed(self.farewell.clone())));
                self.ledger = None;
            }
        }
        if !self.closed && (line.is_closed() || now >= self.deadline) {
            line.flush(now, desk);
            line.close(now, &self.farewell);
            (self.closed, self.deadline) = (true, now + AFTERLIFE);
        }
        !self.closed || now < self.deadline
    }
}
