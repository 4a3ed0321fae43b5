//! How a connection is closed: its last events, then the reason on the stream, where it is sent again
//! if it is lost, and then the transport's own close.

use std::time::Duration;

use foretick_proto::control::{self, Farewell, Reason, ToClient, ToServer};
use foretick_proto::reliable::Outgoing;

use super::connection::{Connection, Transport};

/// How long a client gets for each receipt for its last events, and then to read the reason.
const TIMEOUT: Duration = Duration::from_secs(3);
/// The longest that its last events are given in all.
const MOST_FLUSHING: Duration = Duration::from_secs(60);
/// How long a closed connection stays, to say so again if asked. It counts against its address
/// meanwhile, which limits how fast one address can make new ones.
const LINGER: Duration = Duration::from_secs(1);
/// The most receipts that are read at a time.
const MOST_READ: usize = 64;

pub struct Disconnect {
    pub farewell: Farewell,
    stage: Stage,
    deadline: Duration,
}

enum Stage {
    /// With the messages that are left, and when this began.
    Flushing(Option<Outgoing>, Duration),
    Told,
    Closed,
}

impl Disconnect {
    pub fn new(farewell: Farewell, outgoing: Option<Outgoing>, now: Duration) -> Self {
        // One that has left, does not read or is not there has no use for more events.
        let listens =
            !matches!(farewell.reason(), Reason::Left | Reason::Overflow | Reason::Unreachable);
        Self {
            farewell,
            stage: Stage::Flushing(outgoing.filter(|_| listens), now),
            deadline: now + TIMEOUT,
        }
    }

    pub fn is_flushing(&self) -> bool {
        matches!(self.stage, Stage::Flushing(..))
    }

    /// Returns false once the connection can be dropped.
    pub fn update<T: Transport>(&mut self, connection: &mut Connection<T>, now: Duration) -> bool {
        if let Stage::Flushing(Some(outgoing), began) = &mut self.stage {
            for body in std::iter::from_fn(|| connection.read()).take(MOST_READ) {
                if let Ok(ToServer::Heard(count)) = control::parse(&body)
                    && outgoing.confirm(count) == Ok(true)
                {
                    self.deadline = (now + TIMEOUT).min(*began + MOST_FLUSHING);
                }
            }
            while connection.wants_more(now)
                && let Some(message) = outgoing.write()
            {
                connection.write(message);
            }
        }
        if let Stage::Flushing(outgoing, _) = &self.stage
            && (outgoing.as_ref().is_none_or(Outgoing::is_written) || now >= self.deadline)
        {
            connection.write(&control::frame(&ToClient::Closed(self.farewell.clone())));
            let is_gone = self.farewell.reason() == Reason::Unreachable;
            (self.stage, self.deadline) = (Stage::Told, if is_gone { now } else { now + TIMEOUT });
        }
        let is_over = connection.transport.is_closed() || now >= self.deadline;
        match self.stage {
            Stage::Closed => return now < self.deadline,
            _ if is_over => {
                connection.flush(now);
                connection.transport.close(now, &self.farewell);
                (self.stage, self.deadline) = (Stage::Closed, now + LINGER);
            }
            _ => {}
        }
        true
    }
}
