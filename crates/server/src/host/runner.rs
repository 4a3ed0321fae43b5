//! Drives one room in real time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use foretick_proto::control::{Farewell, Reason};
use foretick_shared_sim::{Game, PlayerId};
use tokio::sync::Notify;

use super::connection::{Guest, Line};
use super::recorder::Recorder;
use super::{Host, lock};
use crate::{Output, Room, RoomStats};

/// Datagrams are cut from blocks of this size, which are reused once quinn has sent them.
const BLOCK: usize = 64 << 10;
/// The least time between two warnings of overload.
const WARNING_GAP: Duration = Duration::from_secs(5);

type Batch = Vec<(Arc<Line>, Bytes)>;

/// A tick's datagrams cross to the network's thread together. Handing each to quinn from here
/// would wake that thread once for each, and move each connection's state between two cores.
#[derive(Default)]
struct Outbox {
    batch: Mutex<Batch>,
    filled: Notify,
}

async fn send_batches(outbox: Arc<Outbox>) {
    let mut batch = Batch::new();
    loop {
        outbox.filled.notified().await;
        std::mem::swap(&mut batch, &mut lock(&outbox.batch));
        for (line, datagram) in batch.drain(..) {
            // A connection that has failed is noticed by its own task.
            line.connection.send_datagram(datagram).ok();
        }
    }
}

pub struct Runner<'a, G: Game> {
    host: &'a Host<G>,
    start: Instant,
    /// In the order of their players.
    guests: Vec<(PlayerId, Guest)>,
    arrived: VecDeque<(Instant, Bytes)>,
    block: BytesMut,
    batch: Batch,
    outbox: Arc<Outbox>,
    sender: tokio::task::JoinHandle<()>,
    recorder: Option<Recorder>,
    /// What the server's totals already include.
    reported: (RoomStats, usize),
    /// When the load was last judged, and the counts then.
    warned: Option<(Duration, RoomStats)>,
}

impl<'a, G: Game> Runner<'a, G> {
    pub fn new(host: &'a Host<G>) -> Self {
        lock(&host.stats).rooms += 1;
        let outbox = Arc::<Outbox>::default();
        Self {
            host,
            batch: Batch::new(),
            sender: host.runtime.spawn(send_batches(outbox.clone())),
            outbox,
            start: Instant::now(),
            guests: Vec::new(),
            arrived: VecDeque::new(),
            block: BytesMut::with_capacity(BLOCK),
            recorder: None,
            reported: Default::default(),
            warned: None,
        }
    }

    /// Runs the match. Returns the reason to give its clients, or `None` if they have all left.
    pub fn run(&mut self, name: &str, door: &mpsc::Receiver<Guest>) -> Option<Farewell> {
        let room = Room::new(
            self.host.game.clone(),
            self.host.settings.room.clone(),
            self.start.elapsed(),
        );
        let mut room = room.expect("the settings were checked when the server started");
        if let Some(folder) = &self.host.settings.record {
            self.recorder = Recorder::start(folder, name, room.start_recording(&self.host.setup));
        }
        loop {
            std::thread::park_timeout(room.next_due().saturating_sub(self.start.elapsed()));
            if self.host.rooms.closing() {
                return Some(Reason::Shutdown.because("the server is shutting down"));
            }
            let began = self.start.elapsed();
            door.try_iter().for_each(|guest| self.admit(&mut room, guest));
            self.receive(&mut room);
            if self.guests.is_empty() {
                self.admit(&mut room, self.host.rooms.vacate(name, door)?);
            }
            let Self { guests, block, batch, .. } = self;
            if room
                .tick(self.start.elapsed(), &mut |_| {}, &mut |output| {
                    deliver(guests, block, batch, output)
                })
                .is_some()
            {
                self.record(&mut room);
                // Snapshots that the network's thread has not got to are stale by now.
                if !self.batch.is_empty() {
                    std::mem::swap(&mut self.batch, &mut lock(&self.outbox.batch));
                    self.batch.clear();
                    self.outbox.filled.notify_one();
                }
                self.report(&room, began);
            }
            if room.ended() {
                return Some(Reason::MatchOver.because("the match is over"));
            }
        }
    }

    pub fn finish(self, farewell: Option<&Farewell>) {
        self.sender.abort();
        for ((_, guest), farewell) in self.guests.iter().zip(farewell.into_iter().cycle()) {
            guest.end(farewell.clone());
        }
        drop(self.guests);
        self.recorder.into_iter().for_each(Recorder::finish);
        let mut stats = lock(&self.host.stats);
        stats.rooms -= 1;
        stats.players -= self.reported.1;
    }

    fn admit(&mut self, room: &mut Room<G>, guest: Guest) {
        let welcome = &mut |output: Output<'_>| {
            if let Output::Message(_, message) = output {
                guest.send(message);
            }
        };
        let address = guest.line.connection.remote_address();
        match room.join(&guest.hello.name, guest.hello.spectator, self.start.elapsed(), welcome) {
            Ok(player) => {
                tracing::info!(name = guest.hello.name, %address, "{player} joined");
                self.guests.push((player, guest));
            }
            Err(farewell) => {
                tracing::info!(%address, "refused a client: {farewell}");
                guest.end(farewell);
            }
        }
    }

    /// Hands the room what has come in, and frees the seats of connections that have ended.
    fn receive(&mut self, room: &mut Room<G>) {
        let Self { guests, arrived, start, .. } = self;
        let now = start.elapsed();
        guests.retain_mut(|(player, guest)| {
            std::mem::swap(arrived, &mut lock(&guest.line.datagrams));
            let mut datagrams = arrived.drain(..);
            let outcome = datagrams
                .try_for_each(|(at, bytes)| room.receive_datagram(*player, &bytes, at - *start));
            let mut messages =
                (0..guest.messages.len()).map_while(|_| guest.messages.try_recv().ok());
            if let Err(farewell) = outcome.and_then(|()| {
                messages.try_for_each(|body| room.receive_message(*player, &body, now))
            }) {
                guest.end(farewell);
            }
            let Some(farewell) = guest.line.farewell.get() else { return true };
            tracing::info!("{player} left: {farewell}");
            room.leave(*player);
            false
        });
    }

    fn record(&mut self, room: &mut Room<G>) {
        if let Some(tick) = room.take_recorded()
            && !self.recorder.as_ref().is_some_and(|recorder| recorder.push(tick))
        {
            self.recorder = None;
            room.stop_recording();
        }
    }

    fn report(&mut self, room: &Room<G>, began: Duration) {
        let (now, counts, players) = (self.start.elapsed(), room.stats(), room.count(false));
        let (before, players_before) = std::mem::replace(&mut self.reported, (counts, players));
        // One stall sheds a tick or two. Every tenth tick over a while is overload.
        if self.warned.is_none_or(|(at, _)| now > at + WARNING_GAP)
            && let Some((_, then)) = self.warned.replace((now, counts))
        {
            let (shed, ticks) = (counts.ticks_shed - then.ticks_shed, counts.ticks - then.ticks);
            if shed * 10 > ticks {
                tracing::warn!(
                    "overloaded: left out the snapshots of {shed} of the last {ticks} ticks"
                );
            }
        }
        let mut stats = lock(&self.host.stats);
        stats.totals.add_difference(counts, before);
        stats.players = stats.players + players - players_before;
        stats.players_peak = stats.players_peak.max(stats.players);
        stats.overruns += u64::from(now > room.next_due());
        stats.busy += now - began;
    }
}

fn deliver(
    guests: &[(PlayerId, Guest)],
    block: &mut BytesMut,
    batch: &mut Batch,
    output: Output<'_>,
) {
    let (Output::Datagram(player, bytes) | Output::Message(player, bytes)) = output;
    let Ok(at) = guests.binary_search_by_key(&player, |(player, _)| *player) else { return };
    let guest = &guests[at].1;
    if let Output::Message(..) = output {
        return guest.send(bytes);
    }
    if block.capacity() < bytes.len() {
        block.reserve(BLOCK);
    }
    block.extend_from_slice(bytes);
    batch.push((guest.line.clone(), block.split().freeze()));
}
