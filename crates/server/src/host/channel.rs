//! How admission and a room hand connections to each other.

use std::sync::{Arc, mpsc};

use foretick_proto::control::{Farewell, Hello, Reason, Resume, Ticket};
use foretick_proto::reliable::Outgoing;

use super::connection::Connection;
use super::gate::Place;
use super::status::Heartbeat;

/// A client on its way to a room.
pub struct Arrival<T> {
    pub connection: Box<Connection<T>>,
    pub hello: Hello,
    pub claim: Claim,
}

pub enum Claim {
    /// It has built the game, and wants a seat.
    New(Place),
    /// It wants the seat that it had.
    Resume(Resume),
}

/// What a room tells admission. Each connection was counted on its way in, which bounds these.
pub enum Report<T> {
    /// A connection is to be closed, after any messages that are left for it.
    Disconnect(Box<Connection<T>>, Farewell, Option<Outgoing>),
    /// An arrival gets no seat.
    Refused(Box<Connection<T>>, Farewell),
    /// An arrival's ticket fits no seat.
    UnknownTicket(Box<Connection<T>>, Ticket),
    /// The seat with this ticket has ended.
    SeatEnded(Ticket, Farewell),
    /// The room of this name has closed, with these arrivals unread. It has no farewell if it was empty.
    Closed(String, mpsc::Receiver<Arrival<T>>, Option<Farewell>),
}

/// A room's end of its channel to admission. Dropping it says that the room has closed.
pub struct RoomChannel<T> {
    pub(super) name: String,
    pub(super) heartbeat: Arc<Heartbeat>,
    pub(super) arrivals: mpsc::Receiver<Arrival<T>>,
    pub(super) reports: mpsc::Sender<Report<T>>,
    /// Why the room closes. Until it says otherwise, it has failed.
    pub(super) farewell: Option<Farewell>,
}

pub fn room_failed() -> Farewell {
    Reason::RoomFailed.because("the game's code failed in this room")
}

impl<T> RoomChannel<T> {
    /// The room's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Gives up a room that cannot be run, and tells the clients that wait for it why.
    pub fn refuse(mut self, farewell: Farewell) {
        self.farewell = Some(farewell);
    }

    pub(super) fn report(&self, report: Report<T>) {
        // Admission is gone only once the server has stopped waiting for this room.
        self.reports.send(report).ok();
    }
}

impl<T> Drop for RoomChannel<T> {
    fn drop(&mut self) {
        let arrivals = std::mem::replace(&mut self.arrivals, mpsc::channel().1);
        self.report(Report::Closed(self.name.clone(), arrivals, self.farewell.clone()));
    }
}
