//! The open rooms by name, and why recent seats have ended.

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::{self, TrySendError};
use std::sync::{Arc, Weak};
use std::time::Duration;

use foretick_proto::control::{Farewell, Reason, Ticket};
use foretick_shared_sim::Game;

use super::backend::Call;
use super::channel::{Arrival, Claim, Report, RoomChannel, room_failed};
use super::connection::Connection;
use super::plan::Plan;
use super::shared::Host;
use super::status::Heartbeat;
use crate::{Applicant, lock};

/// The most clients that wait for one room's next update.
const MOST_WAITING: usize = 1024;
/// The most ends of seats that are remembered, for clients that come back too late.
const MOST_REMEMBERED: usize = 4096;

struct Entry<G, T> {
    arrivals: mpsc::SyncSender<Arrival<G, T>>,
    heartbeat: Arc<Heartbeat>,
    plan: Arc<Plan<G>>,
}

pub struct Directory<G, T> {
    host: Arc<Host<G>>,
    open: BTreeMap<String, Entry<G, T>>,
    /// The rooms that are not open yet, and that clients are loading for.
    planned: BTreeMap<String, Weak<Plan<G>>>,
    reports: mpsc::Sender<Report<G, T>>,
    /// The rooms that the driver has yet to start.
    pub opened: VecDeque<RoomChannel<G, T>>,
    ended: VecDeque<(Ticket, Farewell)>,
}

impl<G: Game, T> Directory<G, T> {
    pub fn new(host: Arc<Host<G>>, reports: mpsc::Sender<Report<G, T>>) -> Self {
        let (open, planned, opened, ended) = Default::default();
        Self { host, open, planned, reports, opened, ended }
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// The server's own setup and settings.
    pub fn default_plan(&self) -> Arc<Plan<G>> {
        Arc::new(Plan::new(Call::ready(Ok((
            self.host.map.clone(),
            self.host.settings.room.clone(),
        )))))
    }

    /// What a client's room plays. If nobody has asked for that room yet, the program decides now.
    pub fn plan(&mut self, client: &Applicant, now: Duration) -> Result<Arc<Plan<G>>, Farewell> {
        let open = self.open.get(&client.room).map(|room| room.plan.clone());
        if let Some(plan) = open.or_else(|| self.planned.get(&client.room)?.upgrade()) {
            return Ok(plan);
        }
        self.planned.retain(|_, plan| plan.strong_count() > 0);
        self.check_room_for(self.planned.len())?;
        let Some(call) = self.host.backend.open(client, &self.host.settings.room, now) else {
            return Ok(self.default_plan());
        };
        let plan = Arc::new(Plan::new(call));
        self.planned.insert(client.room.clone(), Arc::downgrade(&plan));
        Ok(plan)
    }

    /// Fails if no room can be opened, after those that are open and so many `others`.
    fn check_room_for(&self, others: usize) -> Result<(), Farewell> {
        let most = self.host.settings.max_rooms;
        self.host.status.check_open()?;
        match self.open.len() + others < most {
            true => Ok(()),
            false => {
                Err(Reason::Full
                    .because(format!("the server is full: its limit on rooms is {most}")))
            }
        }
    }

    /// Opens a room, unless it is open.
    pub fn open(&mut self, name: &str, plan: &Arc<Plan<G>>, now: Duration) -> Result<(), Farewell> {
        if self.open.contains_key(name) {
            return Ok(());
        }
        self.check_room_for(0)?;
        self.planned.remove(name);
        let ((sender, arrivals), heartbeat) =
            (mpsc::sync_channel(MOST_WAITING), Arc::<Heartbeat>::default());
        heartbeat.beat(now);
        lock(&self.host.status.rooms).insert(name.into(), heartbeat.clone());
        self.open.insert(
            name.into(),
            Entry { arrivals: sender, heartbeat: heartbeat.clone(), plan: plan.clone() },
        );
        let (plan, posted) = (plan.clone(), self.host.backend.hooks.poster.open(name));
        let (name, reports, farewell) = (name.into(), self.reports.clone(), Some(room_failed()));
        self.opened.push_back(RoomChannel {
            name,
            plan,
            posted,
            heartbeat,
            arrivals,
            reports,
            farewell,
        });
        Ok(())
    }

    pub fn close(&mut self, name: &str) {
        self.open.remove(name);
        self.host.backend.hooks.poster.close(name);
        lock(&self.host.status.rooms).remove(name);
    }

    /// Hands a client to the room that it asked for, or else returns it with the reason.
    pub fn enter(
        &mut self,
        arrival: Arrival<G, T>,
        now: Duration,
    ) -> Result<(), (Box<Connection<T>>, Farewell)> {
        let name = &arrival.room;
        let opened = match &arrival.claim {
            Claim::Resume(_) if self.open.contains_key(name) => Ok(()),
            Claim::Resume(resume) => Err(self.recall(resume.ticket)),
            Claim::New(newcomer) => self.open(name, &newcomer.plan, now),
        };
        let room = match opened {
            Ok(()) => &self.open[name],
            Err(farewell) => return Err((arrival.connection, farewell)),
        };
        // By admission's previous update, since a whole process that was frozen has no stuck room.
        let sent = match room.heartbeat.stuck_for(self.host.status.admission.last()) {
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
