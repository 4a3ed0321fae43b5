//! A server, its clients and the links between them, on one virtual clock.

mod conditions;
mod connections;
mod reporting;

use std::time::Duration;

use foretick_client::{Notice, Session};
use foretick_proto::control::{self, Farewell};
use foretick_server::{Hooks, Room, RoomSettings, RoomStats, ServerSettings, ServerStats};
use foretick_shared_sim::{Game, PlayerId, Rng, Scene, World};

use crate::accuracy::{Accuracy, MEASURED_AT_ONCE};
use crate::client::Client;
use crate::error::{LabError, refused};
use crate::meter::Totals;
use crate::report::Recorder;
use crate::server::{NamedRoom, Server};
use crate::summary::Summary;
use crate::trace::progress::Progress;

/// A real server and real clients over modelled links, in virtual time. One seed gives one run.
///
/// Its methods are about one room at a time, which [`Lab::set_room`] changes. Those that take a
/// [`PlayerId`] mean the latest client to have had that seat there, and panic if none has.
pub struct Lab<G: Game> {
    server: Server<G>,
    /// The index of the room that the methods are about.
    room: usize,
    /// In the order that they were added, those that have left too.
    clients: Vec<Client<G>>,
    seed: u64,
    rng: Rng,
    now: Duration,
    /// The totals that [`Lab::summary`] leaves out, and when they were taken.
    baseline: (Totals, Duration),
    accuracy: Accuracy,
    trace: Progress,
    recorder: Option<Box<Recorder>>,
}

impl<G: Game> Lab<G> {
    /// A lab with one room, which stays open while it is empty. The settings' seed decides every
    /// link's luck and every bot's choices.
    ///
    /// # Errors
    /// If a setting is out of range, or the game refuses its setup.
    pub fn new(setup: &G::Setup, settings: RoomSettings) -> Result<Self, LabError> {
        let mut server = ServerSettings::default();
        server.room = settings;
        let mut lab = Self::with_server(setup, server, Hooks::default())?;
        lab.server.keep_open(lab.room)?;
        Ok(lab)
    }

    /// A lab whose server has these tokens, grace, limits and hooks. As on a real one, a room opens for
    /// its first client and closes after its last. It has no certificate and records nothing.
    ///
    /// # Errors
    /// As for [`Lab::new`].
    pub fn with_server(
        setup: &G::Setup,
        mut settings: ServerSettings,
        hooks: Hooks<G>,
    ) -> Result<Self, LabError> {
        let (seed, name) = (*settings.room.seed.get_or_insert(0), settings.room.name.clone());
        let mut server = Server::new(setup, settings, hooks, seed)?;
        Ok(Self {
            room: server.room(&name),
            server,
            clients: Vec::new(),
            seed,
            rng: Rng::new(seed).fork(),
            now: Duration::ZERO,
            baseline: Default::default(),
            accuracy: Accuracy::default(),
            trace: Progress::default(),
            recorder: None,
        })
    }

    /// Makes the other methods be about the room with this name. It starts as the settings' `name`.
    pub fn set_room(&mut self, name: &str) {
        self.room = self.server.room(name);
    }

    /// Runs for this long.
    pub fn run(&mut self, span: Duration) {
        let end = self.now + span;
        while self.advance(end) {}
    }

    /// Runs until the room has run one more tick, or if it is not open, for as long as one takes.
    pub fn step(&mut self) {
        let ticks = self.room().ticks;
        if self.room().open.is_none() {
            self.run(Duration::from_secs(1) / self.tick_rate());
        }
        while self.room().open.is_some() && self.room().ticks == ticks {
            self.advance(Duration::MAX);
        }
    }

    /// Runs up to the server's next wake, and then that, unless `end` comes first.
    fn advance(&mut self, end: Duration) -> bool {
        let next_wake = |lab: &Self| lab.server.next_due().max(lab.now);
        while let Some(at) = self.trace.next_due().filter(|&at| at <= end.min(next_wake(self))) {
            self.run_clients(at);
            self.change_conditions();
        }
        let due = next_wake(self);
        self.run_clients(due.min(end));
        if due <= end {
            self.run_server();
        }
        due <= end
    }

    /// Clients meet only through the server, so each can run the whole stretch on its own.
    fn run_clients(&mut self, until: Duration) {
        let Self { server, clients, recorder, accuracy, now: start, .. } = self;
        let turns = clients.len().div_ceil(MEASURED_AT_ONCE) as u64;
        for client in clients {
            while let Some(now) =
                client.next_due().map(|due| due.max(*start)).filter(|&due| due <= until)
            {
                let number = client.number;
                client.run(now, server, turns, |notice| {
                    accuracy.heard(notice);
                    recorder.iter_mut().for_each(|recorder| recorder.heard(number, notice));
                });
                recorder.iter_mut().for_each(|recorder| recorder.read(now, client));
            }
        }
        self.now = until;
    }

    fn run_server(&mut self) {
        let Self { server, clients, recorder, accuracy, now, .. } = self;
        server.run(*now, |index, room, world| {
            for client in clients.iter_mut().filter(|client| client.room == index) {
                client.meter.ran(*now, world.tick());
                client.frames.compare(&room.truth, accuracy);
                recorder.iter_mut().for_each(|recorder| recorder.ran(*now, world, client));
            }
            for shot in world.shots().iter().filter(|shot| shot.receipt.is_some()) {
                room.clients
                    .get(&shot.player)
                    .into_iter()
                    .for_each(|&at| clients[at].meter.verdict(shot, true));
            }
        });
    }

    fn room(&self) -> &NamedRoom<G> {
        &self.server.rooms[self.room]
    }

    fn latest(&self) -> &Room<G> {
        self.room()
            .latest()
            .unwrap_or_else(|| panic!("no client has opened the room {:?}", self.room().name))
    }

    fn tick_rate(&self) -> u32 {
        self.room()
            .latest()
            .map_or(self.server.host.settings.room.tick_rate, |room| room.pace().tick_rate.get())
    }

    /// The index of a player's client.
    fn index(&self, player: PlayerId) -> usize {
        *self
            .room()
            .clients
            .get(&player)
            .unwrap_or_else(|| panic!("{player} has not been in this room"))
    }

    fn client_mut(&mut self, player: PlayerId) -> &mut Client<G> {
        let index = self.index(player);
        &mut self.clients[index]
    }

    /// The time since the lab began.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// The room's world after its latest tick, even if it has closed since. It panics if the room has
    /// never been open.
    pub fn world(&self) -> &World<G> {
        self.latest().world()
    }

    /// Changes the room's world at the end of its next tick, as a rule would.
    pub fn edit(&mut self, edit: impl FnOnce(&mut World<G>) + 'static) {
        self.server.rooms[self.room].edits.push_back(Box::new(edit));
    }

    /// What the room has counted.
    pub fn room_stats(&self) -> RoomStats {
        self.latest().stats()
    }

    /// What the server is doing, over all its rooms.
    pub fn server_stats(&self) -> ServerStats {
        self.server.host.status.stats()
    }

    /// Every client that has had a seat in the room.
    pub fn players(&self) -> impl Iterator<Item = PlayerId> + use<G> {
        self.room().clients.keys().copied().collect::<Vec<_>>().into_iter()
    }

    /// A client's session.
    pub fn client(&self, player: PlayerId) -> Option<&Session<G>> {
        self.clients[self.index(player)].session.as_ref()
    }

    /// What a client's latest frame shows.
    pub fn scene(&mut self, player: PlayerId) -> Option<&Scene<G::State>> {
        self.client_mut(player).session.as_mut().map(Session::scene)
    }

    /// Takes a client's notices since the last call. It keeps the newest 65,536.
    pub fn notices(&mut self, player: PlayerId) -> Vec<Notice<G>> {
        self.client_mut(player).notices.drain(..).collect()
    }

    /// Why a client's connection ended, if it has.
    pub fn farewell(&self, player: PlayerId) -> Option<&Farewell> {
        self.clients[self.index(player)].farewell()
    }

    /// Has a client send an event to the rules. One whose connection has ended sends nothing.
    ///
    /// # Errors
    /// If the event is too large, or 256 KiB are waiting to go out.
    pub fn send(&mut self, player: PlayerId, event: &G::Event) -> Result<(), LabError> {
        let connection = &mut self.client_mut(player).connection;
        match connection.farewell() {
            Some(_) => control::encode_event(event).map(drop).map_err(refused),
            None => connection.send(event).map_err(refused),
        }
    }

    fn totals(&self) -> Totals {
        self.clients
            .iter()
            .fold(Totals::default(), |sum, client| sum.combine(client.totals(), true))
    }

    /// Leaves everything so far out of [`Lab::summary`], such as the time that the buffers take to settle.
    pub fn reset_summary(&mut self) {
        (self.baseline, self.accuracy) = ((self.totals(), self.now), Accuracy::default());
    }

    /// The figures of every room's clients since the start, or since [`Lab::reset_summary`].
    pub fn summary(&self) -> Summary {
        let connected = self.clients.iter().filter(|client| client.farewell().is_none()).count();
        Summary::new(
            connected,
            &self.totals().combine(self.baseline.0, false),
            &self.accuracy,
            self.room().hash(),
        )
    }
}
