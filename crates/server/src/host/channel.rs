//! How admission and a room hand connections to each other.

use std::sync::{Arc, mpsc};

use foretick_proto::control::{Farewell, Reason, Resume, Ticket};
use foretick_proto::reliable::Outgoing;
use foretick_proto::setup::SetupHash;
use foretick_shared_sim::Posted;

use super::connection::Connection;
use super::gate::Place;
use super::plan::Plan;
use super::status::Heartbeat;
use crate::Pass;

/// A client on its way to a room.
pub struct Arrival<G, T> {
    pub connection: Box<Connection<T>>,
    pub room: String,
    pub claim: Claim<G>,
}

pub enum Claim<G> {
    /// It has built the game, and wants a seat.
    New(Box<Newcomer<G>>),
    /// It wants the seat that it had.
    Resume(Resume),
}

pub struct Newcomer<G> {
    pub pass: Pass,
    pub place: Place,
    /// What its room is to play if it has to be opened, and the map that it has loaded.
    pub plan: Arc<Plan<G>>,
    pub loaded: SetupHash,
}

/// What a room tells admission. Each connection was counted on its way in, which bounds these.
pub enum Report<G, T> {
    /// A connection is to be closed, after any messages that are left for it.
    Disconnect(Box<Connection<T>>, Farewell, Option<Outgoing>),
    /// An arrival gets no seat.
    Refused(Box<Connection<T>>, Farewell),
    /// An arrival's ticket fits no seat.
    UnknownTicket(Box<Connection<T>>, Ticket),
    /// The seat with this ticket has ended.
    SeatEnded(Ticket, Farewell),
    /// The room of this name has closed, with these arrivals unread. It has no farewell if it was empty.
    Closed(String, mpsc::Receiver<Arrival<G, T>>, Option<Farewell>),
}

/// A room's end of its channel to admission. Dropping it says that the room has closed.
pub struct RoomChannel<G, T> {
    pub(super) name: String,
    pub(super) plan: Arc<Plan<G>>,
    pub(super) posted: mpsc::Receiver<Posted>,
    pub(super) heartbeat: Arc<Heartbeat>,
    pub(super) arrivals: mpsc::Receiver<Arrival<G, T>>,
    pub(super) reports: mpsc::Sender<Report<G, T>>,
    /// Why the room closes. Until it says otherwise, it has failed.
    pub(super) farewell: Option<Farewell>,
}

pub fn room_failed() -> Farewell {
    Reason::RoomFailed.because("the game's code failed in this room")
}

impl<G, T> RoomChannel<G, T> {
    /// The room's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Gives up a room that cannot be run, and tells the clients that wait for it why.
    pub fn refuse(mut self, farewell: Farewell) {
        self.farewell = Some(farewell);
    }

    pub(super) fn report(&self, report: Report<G, T>) {
        // Admission is gone only once the server has stopped waiting for this room.
        self.reports.send(report).ok();
    }
}

impl<G, T> Drop for RoomChannel<G, T> {
    fn drop(&mut self) {
        self.plan.set_map(None);
        let arrivals = std::mem::replace(&mut self.arrivals, mpsc::channel().1);
        self.report(Report::Closed(self.name.clone(), arrivals, self.farewell.clone()));
    }
}
