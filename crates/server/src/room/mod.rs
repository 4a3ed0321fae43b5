//! One match: the only authority on what happens in it.
//!
//! A room reads no clock and owns no socket. Its driver hands it each datagram and event as it
//! arrives, calls [`Room::tick`] when [`Room::next_due`] has come, and delivers each [`Output`].
//! Times are spans since any fixed moment.

mod budget;
mod codebooks;
mod delivery;
mod events;
mod feed;
mod history;
mod input_buffer;
mod interest;
mod packer;
mod recording;
mod records;
mod rewind;
mod seat;
mod settings;
mod sharing;
mod slots;
mod stats;
mod view;

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use foretick_proto::common::write_relay;
use foretick_proto::control::{Farewell, Pace, Reason, ToClient, Welcome};
use foretick_proto::input_log::{InputLayout, Resolved};
use foretick_proto::reliable::{Account, Message};
use foretick_proto::replay::{Head, RecordedTick};
use foretick_proto::setup::PackedSetup;
use foretick_proto::snapshot::fragment;
use foretick_shared_sim::game::{Command, Simulation, TickOutput, Turn};
use foretick_shared_sim::{Claims, FixedStep, Game, PlayerId, World};

use self::codebooks::Codebooks;
use self::history::History;
use self::interest::Interest;
use self::recording::Recording;
pub use self::recording::verify_replay;
use self::rewind::Plan;
use self::seat::{Seat, SnapshotBuffers, Source};
pub use self::settings::{RoomSettings, SettingsError};
use self::sharing::Visibility;
pub use self::stats::RoomStats;
use crate::Pass;

/// A stall up to this long is caught up on. The time of a longer one is dropped.
const CATCH_UP_MS: u32 = 250;
/// A tick that runs this many milliseconds late has met a stall. Less is jitter like any other.
const STALL_MS: u8 = 4;
/// A stall that is long enough to look like a queue.
const LONG_STALL: Duration = Duration::from_millis(20);
/// The most snapshots in a row that an overloaded room leaves out.
const MOST_SHED: u32 = 5;
/// How often inputs are passed on between ticks, in a game that predicts everyone.
const RELAY_INTERVAL: Duration = Duration::from_micros(4200);
/// The clients whose memory is fetched at once, before their snapshots are built.
const FETCHED_TOGETHER: usize = 8;

/// Something for the driver to do.
#[derive(Clone, Copy, Debug)]
pub enum Output<'a> {
    /// Send a datagram.
    Datagram(PlayerId, &'a [u8]),
    /// Send a reliable message.
    Message(PlayerId, &'a Message),
}

/// A match and its clients.
pub struct Room<G: Game> {
    settings: RoomSettings,
    pace: Pace,
    clock: FixedStep,
    layout: InputLayout,
    simulation: Simulation<G>,
    history: History<G::State>,
    interest: Interest,
    visibility: Visibility,
    codebooks: Codebooks,
    records: feed::Records,
    buffers: SnapshotBuffers,
    /// In the order of their players.
    seats: Vec<Seat>,
    joined: u32,
    commands: Vec<Command<G::Event>>,
    /// The bytes of clients' events among them.
    taken: usize,
    /// The rules' answers to all clients' events, until their recipients have them.
    answers: Account,
    turns: Vec<Turn<G::Input>>,
    plan: Plan,
    recording: Option<Recording<G::State>>,
    since_snapshot: u32,
    /// Snapshots before this may overtake those that it caught up with, so they count as stalled too.
    stalled_until: Duration,
    /// When inputs were last passed on.
    relayed: Duration,
    stats: RoomStats,
}

impl<G: Game> Room<G> {
    /// Opens a room whose first tick is due one tick after `now`.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn new(game: Arc<G>, settings: RoomSettings, now: Duration) -> Result<Self, SettingsError> {
        let (pace, history) = (settings.check()?, History::new());
        Ok(Self {
            pace,
            clock: FixedStep::new(pace.tick_rate, pace.ticks(CATCH_UP_MS) as u32, now),
            layout: InputLayout::of::<G::Input>(),
            simulation: Simulation::new(
                game,
                settings.start_tick,
                settings.tick_rate,
                settings.seed.unwrap_or(0),
                &settings.name,
            ),
            interest: Interest::new(settings.view_distance),
            visibility: Visibility::default(),
            codebooks: Codebooks::new(&history),
            history,
            records: feed::Records::new::<G>(),
            buffers: SnapshotBuffers::new(),
            seats: Vec::new(),
            joined: 0,
            commands: Vec::new(),
            taken: 0,
            answers: Account::default(),
            turns: Vec::new(),
            plan: Plan::default(),
            recording: None,
            since_snapshot: 0,
            stalled_until: now,
            relayed: now,
            stats: RoomStats::default(),
            settings,
        })
    }

    /// The world after the latest tick.
    pub fn world(&self) -> &World<G> {
        self.simulation.world()
    }

    /// Its rates.
    pub fn pace(&self) -> Pace {
        self.pace
    }

    /// Whether the game's rules have ended the match.
    pub fn ended(&self) -> bool {
        self.simulation.ended()
    }

    /// Counts since it opened.
    pub fn stats(&self) -> RoomStats {
        self.stats
    }

    /// The seats taken by spectators, or else by players.
    pub fn count(&self, spectators: bool) -> usize {
        self.seats.iter().filter(|seat| seat.spectator == spectators).count()
    }

    /// Each client's latest round trip in seconds, and the share of its snapshots lately lost.
    pub fn links(&self) -> impl Iterator<Item = (f64, f64)> {
        self.seats.iter().map(|seat| (seat.delivery.budget.control.rtt(), seat.delivery.loss()))
    }

    /// Starts to note each tick for a replay, and returns its head. Call it before the first tick.
    pub fn start_recording(&mut self, setup: &PackedSetup) -> Head {
        self.recording = Some(Recording::new());
        recording::head::<G>(&self.settings, self.pace, setup)
    }

    /// The latest tick, if the room is recording. Call it once after each.
    pub fn take_recorded(&mut self) -> Option<RecordedTick> {
        self.recording.as_mut().map(|recording| std::mem::take(&mut recording.tick))
    }

    /// Stops noting ticks.
    pub fn stop_recording(&mut self) {
        self.recording = None;
    }

    /// When the next tick is due.
    pub fn next_due(&self) -> Duration {
        self.clock.next_due()
    }

    /// Seats a client and welcomes it. It enters the world on the next tick.
    ///
    /// # Errors
    /// If the room is full.
    pub fn join(
        &mut self,
        pass: &Pass,
        now: Duration,
        out: &mut dyn FnMut(Output<'_>),
    ) -> Result<PlayerId, Farewell> {
        let Pass { player: ref name, spectator, ref claims } = *pass;
        let (most, what) = match spectator {
            true => (self.settings.max_spectators, "spectators"),
            false => (self.settings.max_players, "players"),
        };
        let step = if self.joined == PlayerId::EVERYONE.0 - 1 { 2 } else { 1 };
        let Some(number) = self.joined.checked_add(step).filter(|_| self.count(spectator) < most)
        else {
            return Err(Reason::Full.because(format!("the room is full: it takes {most} {what}")));
        };
        self.joined = number;
        let player = PlayerId(number);
        self.seats.push(Seat::new(player, spectator, self.pace, now));
        self.commands.push(Command::Join {
            player,
            name: name.clone(),
            spectator,
            claims: claims.clone(),
        });
        self.welcome(player, spectator, out);
        Ok(player)
    }

    /// Gives a seat to a client that has started afresh, and welcomes it. The player stays in the
    /// world. A client that has only changed its connection needs nothing from the room.
    pub fn rejoin(
        &mut self,
        player: PlayerId,
        claims: Claims,
        now: Duration,
        out: &mut dyn FnMut(Output<'_>),
    ) {
        if let Some(at) = find(&self.seats, player) {
            let spectator = self.seats[at].spectator;
            self.seats[at] = Seat::new(player, spectator, self.pace, now);
            self.commands.extend([Command::Backlog(player, 0), Command::Rejoin(player, claims)]);
            self.welcome(player, spectator, out);
        }
    }

    fn welcome(&self, player: PlayerId, spectator: bool, out: &mut dyn FnMut(Output<'_>)) {
        let welcome = Welcome {
            player,
            tick: self.world().tick(),
            pace: self.pace,
            spectator,
            setup: Default::default(),
        };
        out(Output::Message(player, &Message::new(&ToClient::Welcome(welcome))));
        if let Some(codebook) = &self.codebooks.message {
            out(Output::Message(player, codebook));
        }
    }

    /// Frees a client's seat.
    pub fn leave(&mut self, player: PlayerId) {
        if let Some(at) = find(&self.seats, player) {
            self.seats.remove(at);
            self.commands.push(Command::Leave(player));
        }
    }

    /// Queues a command that concerns no seat's snapshots, for the next tick.
    pub fn command(&mut self, command: Command<G::Event>) {
        self.commands.push(command);
    }

    /// Moves to another game in the next tick. Every client then lacks the map.
    pub fn change_map(&mut self, game: Arc<G>, setup: &PackedSetup) {
        self.recording
            .iter_mut()
            .for_each(|recording| recording.next_setup = Some(setup.bytes().to_vec()));
        self.simulation.next_games.push_back(game);
        self.commands.push(Command::ChangeMap);
        self.seats.iter_mut().for_each(|seat| seat.is_loading = true);
    }

    /// Says whether a client has the room's map.
    pub fn set_loaded(&mut self, player: PlayerId, is_loaded: bool) {
        if let Some(at) = find(&self.seats, player) {
            self.seats[at].is_loading = !is_loaded;
            self.commands.extend(is_loaded.then_some(Command::Loaded(player)));
        }
    }

    /// What the latest tick has asked of its driver.
    pub fn output(&mut self) -> &mut TickOutput {
        &mut self.simulation.output
    }

    /// Takes a datagram that arrived at `now`.
    ///
    /// # Errors
    /// If it is malformed. The driver should then end that client's connection.
    pub fn receive_datagram(
        &mut self,
        player: PlayerId,
        bytes: &[u8],
        now: Duration,
    ) -> Result<(), Farewell> {
        let tick = self.world().tick();
        let Some(seat) = find(&self.seats, player).map(|at| &mut self.seats[at]) else {
            return Ok(());
        };
        self.stats.bytes_received += bytes.len() as u64;
        if !seat.datagrams.take(1.0, now) {
            self.stats.inputs_dropped += 1;
            return Ok(());
        }
        let header = seat.input_buffer.receive(bytes, &self.layout, tick, now, &mut self.stats);
        let header = header
            .map_err(|error| Reason::Malformed.because(format!("the client sent a {error}")))?;
        (seat.edition, seat.feed.wants_state) = (header.edition, header.wants_state);
        if let Some(acks) = header.acks {
            // What a stalled room reads may have waited in its socket, and not on the path.
            let at = Some(now).filter(|&now| now < self.clock.next_due() + LONG_STALL);
            seat.delivery.ack(tick, acks, at, |sent| seat.feed.sender.ack(&sent.chunk));
        }
        Ok(())
    }

    /// Runs one tick if one is due, and returns when it was. `extra` acts as one more rule.
    pub fn tick(
        &mut self,
        now: Duration,
        extra: &mut dyn FnMut(&mut World<G>),
        out: &mut dyn FnMut(Output<'_>),
    ) -> Option<Duration> {
        let due = self.clock.take(now)?;
        self.stats.ticks += 1;
        self.take_turns();
        let tick = self.world().tick();
        let Self { simulation, history, seats, interest, plan, recording, pace, .. } = self;
        recording
            .iter_mut()
            .for_each(|recording| recording.begin::<G>(tick + 1, &self.turns, &self.commands));
        let mut rewind = |player, drawn: &mut _| {
            let at = find(seats, player).expect("every turn is from a seat");
            let receipt = plan.make(history, tick, *pace, &self.settings, &mut seats[at]);
            plan.draw(history, *pace, drawn);
            recording.iter_mut().for_each(|recording| recording.rewound(receipt, plan));
            (receipt, plan.muzzle())
        };
        simulation.advance(&self.turns, self.commands.drain(..), &mut rewind, extra);
        history.record(simulation.world().entities());
        recording.iter_mut().for_each(|recording| recording.end(simulation));
        interest.index(history);
        seats.iter_mut().for_each(|seat| seat.follow(simulation, history, interest));
        if G::PREDICT_EVERYONE {
            self.relayed = now;
            self.records.write(simulation, |player, tick| {
                seats[find(seats, player)?].input_buffer.settled(tick)
            });
            seats.iter_mut().for_each(|seat| {
                seat.feed.follow(&self.records, simulation, *pace, seat.is_loading)
            });
        }
        self.send_messages(out);

        // A room that is a whole tick behind catches up on inputs first.
        self.since_snapshot += 1;
        if let Some(overdue) = self.since_snapshot.checked_sub(self.pace.interval.get()) {
            if self.clock.next_due() <= now && overdue < MOST_SHED {
                self.stats.ticks_shed += 1;
            } else {
                self.send_snapshots(due, now, out);
            }
        }
        if self.codebooks.train(&self.history, self.pace)
            && let Some(codebook) = &self.codebooks.message
        {
            self.seats.iter().for_each(|seat| out(Output::Message(seat.player, codebook)));
        }
        Some(due)
    }

    /// When to call [`Room::relay`], if the game predicts everyone.
    pub fn next_relay(&self) -> Option<Duration> {
        G::PREDICT_EVERYONE.then(|| self.relayed + RELAY_INTERVAL)
    }

    /// Passes on the inputs that have come since the last tick or the last call, if that is due.
    pub fn relay(&mut self, now: Duration, out: &mut dyn FnMut(Output<'_>)) {
        if self.next_relay().is_none_or(|due| due > now) {
            return;
        }
        let (tick, seats, datagram) =
            (self.simulation.world().tick(), &self.seats, &mut self.buffers.out);
        let new = self.records.take_new::<G>(tick, |player, tick| {
            seats[find(seats, player)?].input_buffer.settled(tick)
        });
        self.relayed = now;
        for seat in seats.iter().filter(|seat| {
            !seat.spectator && !seat.is_loading && seat.delivery.budget.has_room(now)
        }) {
            let mut others = new.iter().filter(|(player, ..)| *player != seat.player).peekable();
            if others.peek().is_some() {
                write_relay(datagram, &self.layout, tick, others);
                self.stats.bytes_sent += datagram.bytes().len() as u64;
                out(Output::Datagram(seat.player, datagram.bytes()));
            }
        }
    }

    /// Runs the last tick, in which the rules get the events that are left and every player leaves.
    /// Clients that still have a seat are sent its events.
    pub fn close(&mut self, out: &mut dyn FnMut(Output<'_>)) {
        self.stats.ticks += 1;
        if let Some(recording) = &mut self.recording {
            recording.begin::<G>(self.simulation.world().tick() + 1, &[], &self.commands);
            recording.tick.closing = true;
        }
        self.simulation.close(self.commands.drain(..));
        self.recording.iter_mut().for_each(|recording| recording.end(&self.simulation));
        self.send_messages(out);
        self.seats.clear();
    }

    /// Takes exactly one input from each player, however many it has sent.
    fn take_turns(&mut self) {
        let tick = self.world().tick() + 1;
        self.turns.clear();
        for seat in self.seats.iter_mut().filter(|seat| !seat.spectator) {
            let Resolved { input, made_for, .. } =
                seat.input_buffer.take(&self.layout, tick, &mut self.stats);
            seat.view_claim.claim = input.claim;
            seat.view_claim.delay =
                seat.input_buffer.lag.unwrap_or(0.0) + f64::from(tick - made_for);
            let pressed = self.layout.presses(&input);
            self.turns.push(Turn { player: seat.player, input: input.unpack(), made_for, pressed });
        }
    }

    fn send_snapshots(&mut self, due: Duration, now: Duration, out: &mut dyn FnMut(Output<'_>)) {
        let Self { simulation, history, codebooks, buffers, stats, .. } = self;
        if std::mem::take(&mut self.since_snapshot) > self.pace.interval.get() {
            self.stalled_until = now + LONG_STALL;
        }
        let late_ms = now.saturating_sub(due).as_millis().min(255) as u8;
        let late_ms = if late_ms < STALL_MS { (now < self.stalled_until).into() } else { late_ms };
        buffers.packer.records.begin_frame(history.tracks.len());
        let source = Source { simulation, history, codebooks, pace: self.pace, due, now, late_ms };
        for seats in self.seats.chunks_mut(FETCHED_TOGETHER) {
            // A large room does not fit the cache. Misses that are not waited for one by one overlap.
            black_box(
                seats.iter().fold(0, |sum, seat| sum ^ seat.touch(simulation.world().tick())),
            );
            for seat in seats {
                if let Some(waiting) = seat.snapshot(&source, buffers) {
                    stats.snapshots += 1;
                    stats.updates_deferred += waiting as u64;
                    stats.bytes_sent += buffers.out.bytes().len() as u64;
                    let send = |bytes: &[u8]| out(Output::Datagram(seat.player, bytes));
                    fragment(simulation.world().tick(), buffers.out.bytes(), send);
                }
            }
        }
    }
}

fn find(seats: &[Seat], player: PlayerId) -> Option<usize> {
    // Ids rise by one, so a seat is no further in than its id says, and is there if nobody has left.
    let furthest = (player.0.checked_sub(seats.first()?.player.0)? as usize).min(seats.len() - 1);
    match seats[furthest].player == player {
        true => Some(furthest),
        false => seats[..furthest].binary_search_by_key(&player, |seat| seat.player).ok(),
    }
}
