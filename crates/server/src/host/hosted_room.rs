//! One room with its clients: it reads their packets just before each tick, and sends theirs just after.

use std::sync::Arc;
use std::time::Duration;

use foretick_proto::control::{Farewell, Reason};
use foretick_proto::replay::{Head, RecordedTick};
use foretick_shared_sim::game::Command;
use foretick_shared_sim::{Game, PlayerId, World};

use super::channel::RoomChannel;
use super::client::Client;
use super::connection::Transport;
use super::requests::Requests;
use super::room_metrics::RoomMetrics;
use super::seats::Seats;
use super::shared::Host;
use crate::Room;
use crate::hooks::MOST_POSTED;

/// The longest sleep. At a low tick rate, a transport's acks and timers cannot wait for the next tick.
const LONGEST_SLEEP: Duration = Duration::from_millis(25);

/// Takes each tick of a recording, and returns false once it has failed. Dropping it ends the recording.
pub type Record = Box<dyn FnMut(RecordedTick) -> bool>;

/// The part of a server that runs one room. A driver calls [`HostedRoom::tick`] at
/// [`HostedRoom::next_due`], then [`HostedRoom::flush`], and drops it once it has closed. If it is
/// dropped before, as by a panic in the game, its clients are told that it has failed.
pub struct HostedRoom<G: Game, T> {
    room: Room<G>,
    /// These are dropped in order, so a room that no longer counts as open has its recording complete.
    seats: Seats<G, T>,
    requests: Requests<G>,
    record: Option<Record>,
    metrics: RoomMetrics,
    updated: Duration,
    /// Whether the latest update ran a tick, whether any client has come, and whether it has closed.
    ticked: bool,
    visited: bool,
    closed: bool,
    /// Whether it stays open when its last client has left.
    pub stays_open: bool,
}

impl<G: Game, T: Transport> HostedRoom<G, T> {
    /// Starts the room that admission has opened. Returns `None` if it has turned its clients away.
    pub fn open(host: Arc<Host<G>>, channel: RoomChannel<G, T>, now: Duration) -> Option<Self> {
        let planned = channel.plan.start(now).ok().flatten().cloned();
        let (map, mut settings) = planned.expect("a room opens only once its plan is decided");
        match settings.seed.map_or_else(|| host.random().map(u64::from_le_bytes), Ok) {
            Ok(seed) => (settings.seed, settings.name) = (Some(seed), channel.name.clone()),
            Err(farewell) => {
                channel.refuse(farewell);
                return None;
            }
        }
        tracing::info!("opened");
        let (metrics, game) = (RoomMetrics::new(host.status.clone()), map.game.clone());
        let seats = Seats { host, channel, map, clients: Vec::new() };
        let room = Room::new(game, settings, now).expect("the host has checked the settings");
        let (ticked, visited, closed, stays_open) = Default::default();
        Some(Self {
            room,
            seats,
            requests: Requests::new(),
            record: None,
            metrics,
            updated: now,
            ticked,
            visited,
            closed,
            stays_open,
        })
    }

    /// Records the match with what `start` makes of its head. Call it before the first tick.
    pub fn record(&mut self, start: impl FnOnce(Head) -> Option<Record>) {
        self.record = start(self.room.start_recording(&self.seats.map.setup));
    }

    /// The match.
    pub fn room(&self) -> &Room<G> {
        &self.room
    }

    /// Disconnects its clients, and keeps only the match.
    pub fn into_room(self) -> Room<G> {
        self.room
    }

    /// How many clients have a seat.
    pub fn clients(&self) -> usize {
        self.seats.clients.len()
    }

    /// Whether every player has left and the match is over.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// When to call [`HostedRoom::tick`].
    pub fn next_due(&self) -> Duration {
        match self.room.ended() {
            true => self.updated,
            false => self
                .room
                .next_relay()
                .into_iter()
                .fold(self.room.next_due().min(self.updated + LONGEST_SLEEP), Duration::min),
        }
    }

    /// Ends a seat at the next update.
    pub fn remove(&mut self, player: PlayerId, farewell: Farewell) {
        self.seats.dismiss(player, farewell);
    }

    /// Seats the clients that have come, and takes in everyone's packets, without running a tick.
    pub fn receive(&mut self, now: Duration) {
        self.seats.channel.heartbeat.beat(now);
        self.visited |= self.seats.admit(&mut self.room, now);
        self.seats.receive(&mut self.room, now);
    }

    /// Receives, and then runs a tick if one is due, or the last one if the match is over. Returns
    /// whether it ran one. `extra` acts as one more rule.
    pub fn tick(&mut self, now: Duration, extra: &mut dyn FnMut(&mut World<G>)) -> bool {
        self.updated = now;
        self.receive(now);
        let Self { room, seats, requests, .. } = self;
        let over = room.ended().then(|| Reason::MatchOver.because("the match is over"));
        let farewell = over.or_else(|| seats.host.status.stopping());
        self.closed =
            farewell.is_some() || (seats.clients.is_empty() && self.visited && !self.stays_open);
        if self.closed || room.next_due() <= now {
            seats
                .channel
                .posted
                .try_iter()
                .take(MOST_POSTED)
                .for_each(|message| room.command(Command::Post(message)));
        }
        if !self.closed
            && room.next_due() <= now
            && let Some(map) = requests.finish(room, now)
        {
            seats.change_map(room, map, now);
        }
        if self.closed {
            seats.clients.iter_mut().for_each(|client| client.pass_events(room, None));
            room.close(&mut |output| seats.deliver(output));
            seats.channel.farewell = farewell;
        }
        self.ticked =
            self.closed || room.tick(now, extra, &mut |output| seats.deliver(output)).is_some();
        room.relay(now, &mut |output| seats.deliver(output));
        if self.ticked
            && let Some(tick) = room.take_recorded()
            && !self.record.as_mut().is_some_and(|record| record(tick))
        {
            self.record = None;
            seats.host.status.metrics.recording_failures.inc();
            room.stop_recording();
        }
        if self.ticked {
            requests.start(room, &seats.host.backend, !self.closed, now);
            let kicks = std::mem::take(&mut room.output().kicks);
            if !kicks.is_empty() {
                kicks
                    .into_iter()
                    .for_each(|(player, why)| seats.dismiss(player, Reason::Kicked.because(why)));
                seats.remove_ended(room);
            }
        }
        self.ticked
    }

    /// Sends whatever is ready. It asks for the time again for each client, since a large room takes a while.
    pub fn flush(&mut self, now: impl Fn() -> Duration) {
        self.seats.clients.iter_mut().for_each(|client| client.flush(now()));
        if std::mem::take(&mut self.ticked) {
            let count =
                |is: fn(&&Client<G, T>) -> bool| self.seats.clients.iter().filter(is).count();
            let clients =
                || [count(|client| client.is_away), count(|client| client.has_websocket())];
            self.metrics.ticked(&self.room, (self.updated, now()), clients);
        }
    }
}
