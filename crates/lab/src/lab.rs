//! The room, its clients and the links between them, on one virtual clock.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use foretick_client::{Notice, Session};
use foretick_proto::control::{self, Farewell, Reason, ToServer};
use foretick_proto::setup::{PackedSetup, SetupHash};
use foretick_server::{Output, Room, RoomSettings, RoomStats};
use foretick_shared_sim::{Game, PlayerId, Rng, Scene, TickRing, World};

use crate::clock::Clock;
use crate::conditions::Agenda;
use crate::meter::Totals;
use crate::peer::{Machine, Peer};
use crate::report::Recorder;
use crate::summary::{Summary, hash};

/// Something that a lab cannot be set up with.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LabError(pub(crate) String);

pub(crate) fn refused(error: impl ToString) -> LabError {
    LabError(error.to_string())
}

type Edit<G> = Box<dyn FnOnce(&mut World<G>)>;

/// A real room and real clients over modelled links, in virtual time. One seed gives one run.
///
/// Methods that take a [`PlayerId`] panic if it did not come from [`Lab::add`].
pub struct Lab<G: Game> {
    room: Room<G>,
    /// The clients' own copy, so that state hidden in a game is not shared with the server.
    game: Arc<G>,
    setup: SetupHash,
    pub(crate) server: Clock,
    /// In the order of their players, those that have left too.
    pub(crate) machines: Vec<Machine<G>>,
    pub(crate) seed: u64,
    pub(crate) rng: Rng,
    pub(crate) now: Duration,
    /// When each recent tick ran.
    ran: TickRing<Duration>,
    pub(crate) dt: f64,
    edits: VecDeque<Edit<G>>,
    /// The totals that [`Lab::summary`] leaves out.
    baseline: Totals,
    pub(crate) counted_from: Duration,
    pub(crate) agenda: Agenda,
    pub(crate) recorder: Option<Box<Recorder>>,
}

impl<G: Game> Lab<G> {
    /// A lab with an empty room. The settings' seed decides every link's luck and every bot's choices.
    ///
    /// # Errors
    /// If a setting is out of range, or the game refuses its setup.
    pub fn new(setup: &G::Setup, settings: RoomSettings) -> Result<Self, LabError> {
        let setup = PackedSetup::pack::<G>(setup).map_err(refused)?;
        let build = || setup.build::<G>().map(Arc::new).map_err(refused);
        let seed = settings.seed.unwrap_or(0);
        Ok(Self {
            seed,
            rng: Rng::new(seed).fork(),
            dt: settings.check().map_err(refused)?.dt(),
            room: Room::new(build()?, settings, Duration::ZERO).map_err(refused)?,
            game: build()?,
            setup: setup.hash(),
            server: Clock::new(Duration::ZERO, Duration::ZERO),
            machines: Vec::new(),
            now: Duration::ZERO,
            ran: TickRing::new(1024),
            edits: VecDeque::new(),
            baseline: Totals::default(),
            counted_from: Duration::ZERO,
            agenda: Agenda::default(),
            recorder: None,
        })
    }

    /// Connects a client now.
    ///
    /// # Errors
    /// If its link or its settings are out of range, or the room is full.
    pub fn add(&mut self, peer: Peer<G>) -> Result<PlayerId, LabError> {
        peer.check().map_err(LabError)?;
        let (spectator, now, name) =
            (peer.spectator, self.now, format!("bot-{}", self.machines.len() + 1));
        let mut machine = Machine::new(peer, now, &mut self.rng);
        let welcome = &mut |output: Output<'_>| {
            if let Output::Message(_, message) = output {
                machine.down.post(now, message);
            }
        };
        machine.player =
            self.room.join(&name, spectator, self.server.read(now), welcome).map_err(refused)?;
        if let Some(recorder) = &mut self.recorder {
            recorder.added(now, &machine);
        }
        self.machines.push(machine);
        let player = PlayerId(self.machines.len() as u32);
        self.catch_up(player);
        Ok(player)
    }

    /// Disconnects a client.
    pub fn remove(&mut self, player: PlayerId) {
        self.disconnect(player, Reason::Left.because("the client left"));
    }

    fn disconnect(&mut self, player: PlayerId, why: Farewell) {
        let machine = &mut self.machines[index(player)];
        if machine.ended.is_none() {
            machine.ended = Some(why);
            self.room.leave(player);
            if let Some(recorder) = &mut self.recorder {
                recorder.ended(self.now, machine);
            }
        }
    }

    /// Runs for this long.
    pub fn run(&mut self, span: Duration) {
        let end = self.now + span;
        while self.advance(end) {}
    }

    /// Runs until the server has run one more tick.
    pub fn step(&mut self) {
        self.advance(Duration::MAX);
    }

    fn next_tick(&self) -> Duration {
        self.server.when(self.room.next_due()).max(self.now)
    }

    /// Runs up to the next tick, and then that, unless `end` comes first.
    fn advance(&mut self, end: Duration) -> bool {
        while let Some(at) = self.agenda.next_due().filter(|&at| at <= end.min(self.next_tick())) {
            self.run_clients(at, false);
            self.change_conditions();
        }
        let due = self.next_tick();
        self.run_clients(due.min(end), due <= end);
        if due <= end {
            self.tick();
        }
        due <= end
    }

    /// Clients meet only through ticks, so each can run the whole stretch on its own. If the server
    /// `wakes` at its end, it gets what has arrived.
    fn run_clients(&mut self, until: Duration, wakes: bool) {
        self.now = until;
        let Self { room, machines, game, setup, server, ran, dt, recorder, .. } = self;
        let mut failed = Vec::new();
        let latest = room.world().tick();
        let age = |at: Duration, session: &Session<G>| {
            let (tick, fraction) = session.drawn_moment()?;
            let beyond = (tick - latest).max(0);
            Some(
                at.as_secs_f64()
                    - ran.get(tick - beyond)?.as_secs_f64()
                    - (f64::from(beyond) + fraction) * *dt,
            )
        };
        for machine in machines.iter_mut().filter(|machine| machine.ended.is_none()) {
            let (player, mut outcome) =
                (machine.player, machine.run(until, (game, *setup), &age, recorder.as_deref_mut()));
            if wakes {
                let stamp = |at: Duration| server.read(at.max(server.frozen_until));
                outcome = outcome
                    .and_then(|()| {
                        machine.up.deliver(until, |at, bytes| {
                            room.receive_datagram(player, bytes, stamp(at))
                        })
                    })
                    .and_then(|()| {
                        machine.up.deliver_messages(until, |body| {
                            room.receive_message(player, body, stamp(until))
                        })
                    });
            }
            failed.extend(outcome.err().map(|why| (player, why)));
        }
        failed.into_iter().for_each(|(player, why)| self.disconnect(player, why));
    }

    fn tick(&mut self) {
        let Self { room, machines, edits, now, .. } = self;
        let mut overflowed = Vec::new();
        let deliver = &mut |output: Output<'_>| match output {
            Output::Datagram(player, bytes) => machines[index(player)].down.send(*now, bytes),
            Output::Message(player, bytes) => overflowed
                .extend((!machines[index(player)].down.post(*now, bytes)).then_some(player)),
        };
        room.tick(
            self.server.read(*now),
            &mut |world| edits.drain(..).for_each(|edit| edit(world)),
            deliver,
        );
        for player in overflowed {
            let why = Reason::Overflow.because("the client does not read its events fast enough");
            self.disconnect(player, why);
        }
        let Self { room, machines, now, .. } = self;
        let tick = room.world().tick();
        self.ran.insert(tick, *now);
        machines.iter_mut().for_each(|machine| machine.meter.ran(*now, tick));
        room.world()
            .shots()
            .iter()
            .for_each(|shot| machines[index(shot.player)].meter.verdict(shot, true));
        if let Some(recorder) = &mut self.recorder {
            recorder.ran(*now, room.world(), machines);
        }
    }

    pub(crate) fn machine(&mut self, player: PlayerId) -> &mut Machine<G> {
        &mut self.machines[index(player)]
    }

    /// The time since the lab began.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// The server's world after its latest tick.
    pub fn world(&self) -> &World<G> {
        self.room.world()
    }

    /// Changes the server's world at the end of its next tick, as a rule would.
    pub fn edit(&mut self, edit: impl FnOnce(&mut World<G>) + 'static) {
        self.edits.push_back(Box::new(edit));
    }

    /// What the server has counted.
    pub fn room_stats(&self) -> RoomStats {
        self.room.stats()
    }

    /// Every client that has been added.
    pub fn players(&self) -> impl Iterator<Item = PlayerId> + use<G> {
        (1..=self.machines.len() as u32).map(PlayerId)
    }

    /// A client's session, once its welcome has arrived.
    pub fn client(&self, player: PlayerId) -> Option<&Session<G>> {
        self.machines[index(player)].session.as_ref()
    }

    /// What a client's latest frame shows.
    pub fn scene(&mut self, player: PlayerId) -> Option<&Scene<G::State>> {
        self.machine(player).session.as_mut().map(Session::scene)
    }

    /// Takes a client's notices since the last call. It keeps the newest 4096.
    pub fn notices(&mut self, player: PlayerId) -> Vec<Notice<G>> {
        self.machine(player).notices.drain(..).collect()
    }

    /// Why a client's connection ended, if it has.
    pub fn farewell(&self, player: PlayerId) -> Option<&Farewell> {
        self.machines[index(player)].ended.as_ref()
    }

    /// Has a client send an event to the rules.
    ///
    /// # Errors
    /// If the event is too large.
    pub fn send(&mut self, player: PlayerId, event: &G::Event) -> Result<(), LabError> {
        let (message, now) = (
            control::frame(&ToServer::Event(control::encode_event(event).map_err(refused)?)),
            self.now,
        );
        self.machine(player).up.post(now, &message);
        Ok(())
    }

    fn totals(&self) -> Totals {
        self.machines
            .iter()
            .fold(Totals::default(), |sum, machine| sum.combine(machine.totals(), true))
    }

    /// Leaves everything so far out of [`Lab::summary`], such as the time that the buffers take to settle.
    pub fn reset_summary(&mut self) {
        (self.baseline, self.counted_from) = (self.totals(), self.now);
    }

    /// The figures since the start, or since [`Lab::reset_summary`].
    pub fn summary(&self) -> Summary {
        let connected = self.machines.iter().filter(|machine| machine.ended.is_none()).count();
        Summary::new(
            connected,
            &self.totals().combine(self.baseline, false),
            hash(self.world().entities()),
        )
    }
}

/// The room numbers its players from 1, in the order that they join.
pub(crate) fn index(player: PlayerId) -> usize {
    (player.0 as usize).wrapping_sub(1)
}
