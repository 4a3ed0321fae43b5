//! The open rooms by name, and why recent seats have ended.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{self, TrySendError};
use std::time::Duration;

use foretick_proto::control::{Farewell, Reason, Ticket};

use super::channel::{Arrival, Claim, Report, RoomChannel, room_failed};
use super::connection::Connection;
use super::status::{Heartbeat, Status};
use crate::lock;

/// The most clients that wait for one room's next update.
const MOST_WAITING: usize = 1024;
/// The most ends of seats that are remembered, for clients that come back too late.
const MOST_REMEMBERED: usize = 4096;

struct Entry<T> {
    arrivals: mpsc::SyncSender<Arrival<T>>,
    heartbeat: Arc<Heartbeat>,
}

pub struct Directory<T> {
    status: Arc<Status>,
    most: usize,
    open: BTreeMap<String, Entry<T>>,
    reports: mpsc::Sender<Report<T>>,
    /// The rooms that the driver has yet to start.
    pub opened: VecDeque<RoomChannel<T>>,
    ended: VecDeque<(Ticket, Farewell)>,
}

impl<T> Directory<T> {
    pub fn new(status: Arc<Status>, most: usize, reports: mpsc::Sender<Report<T>>) -> Self {
        Self {
            status,
            most,
            open: BTreeMap::new(),
            reports,
            opened: VecDeque::new(),
            ended: VecDeque::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Opens a room, unless it is open.
    pub fn open(&mut self, name: &str, now: Duration) -> Result<(), Farewell> {
        if self.open.contains_key(name) {
            return Ok(());
        }
        self.status.check_open()?;
        if self.open.len() >= self.most {
            let text = format!("the server is full: its limit on rooms is {}", self.most);
            return Err(Reason::Full.because(text));
        }
        let ((sender, arrivals), heartbeat) =
            (mpsc::sync_channel(MOST_WAITING), Arc::<Heartbeat>::default());
        heartbeat.beat(now);
        lock(&self.status.rooms).insert(name.into(), heartbeat.clone());
        self.open.insert(name.into(), Entry { arrivals: sender, heartbeat: heartbeat.clone() });
        let (name, reports, farewell) = (name.into(), self.reports.clone(), Some(room_failed()));
        self.opened.push_back(RoomChannel { name, heartbeat, arrivals, reports, farewell });
        Ok(())
    }

    pub fn close(&mut self, name: &str) {
        self.open.remove(name);
        lock(&self.status.rooms).remove(name);
    }

    /// Hands a client to the room that it asked for, or else returns it with the reason.
    pub fn enter(
        &mut self,
        arrival: Arrival<T>,
        now: Duration,
    ) -> Result<(), (Box<Connection<T>>, Farewell)> {
        let name = &arrival.hello.room;
        let opened = match &arrival.claim {
            Claim::Resume(resume) if !self.open.contains_key(name) => {
                Err(self.recall(resume.ticket))
            }
            _ => self.open(name, now),
        };
        let room = match opened {
            Ok(()) => &self.open[name],
            Err(farewell) => return Err((arrival.connection, farewell)),
        };
        // By admission's previous update, since a whole process that was frozen has no stuck room.
        let sent = match room.heartbeat.stuck_for(self.status.admission.last()) {
            Some(_) => Err(TrySendError::Full(arrival)),
            None => room.arrivals.try_send(arrival),
        };
        sent.map_err(|(TrySendError::Full(arrival) | TrySendError::Disconnected(arrival))| {
            (arrival.connection, Reason::Unreachable.because("the room is not responding"))
        })
    }

    /// Notes why a seat has ended.
    pub fn remember(&mut self, ticket: Ticket, farewell: Farewell) {
        self.ended.truncate(MOST_REMEMBERED - 1);
        self.ended.push_front((ticket, farewell));
    }

    /// What to tell a client whose ticket fits no seat.
    pub fn recall(&self, ticket: Ticket) -> Farewell {
        match self.ended.iter().find(|(ended, _)| *ended == ticket) {
            Some((_, farewell)) => farewell.clone(),
            None => Reason::SeatLost.because("the server has no seat for this client any more"),
        }
    }
}
