//! One client's side of a match.
//!
//! A session reads no clock and owns no socket. Its driver hands it each datagram and message with
//! the time that it arrived, calls [`Session::update`] on every frame or at [`Session::next_due`],
//! and sends what that returns. Times are spans since any fixed moment.

mod clock;
mod common;
mod display;
mod drawing;
mod effects;
mod excess;
mod frame;
mod frames;
mod lateness;
mod pauses;
mod prediction;
mod receive;
mod sampler;
mod sharing;
mod tracks;
mod trend;
mod uplink;
mod view_clock;

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use foretick_proto::bits::BitWriter;
use foretick_proto::control::Welcome;
use foretick_proto::input_log::{Claim, MAX_AHEAD, PackedInput, REPEATED};
use foretick_proto::input_packet::{Acks, InputHeader};
use foretick_proto::setup::SetupHash;
use foretick_proto::snapshot::{Reassembler, Status, ViewLayout};
use foretick_shared_sim::game::{BotEvents, Set};
use foretick_shared_sim::replicate::Schema;
use foretick_shared_sim::{Bot, Entity, Game, PlayerId, Rng, Scene, SharedValues, Tick};

use self::clock::Clock;
use self::common::Common;
use self::display::Display;
use self::frames::Frames;
use self::prediction::Prediction;
use self::sampler::Sampler;
use self::sharing::Sharing;
use self::tracks::Tracks;
use self::uplink::Uplink;
use self::view_clock::ViewClock;
use crate::{ClientSettings, ClientStats, Notice, Techniques};

/// With no word from the server, the player keeps moving for this many seconds and then waits.
const BLIND: f64 = 0.5;
/// The most seconds that it runs ahead of the server's word. An input that has been sent stands, so
/// this is also the longest that it can have to wait for the server to catch up.
const FURTHEST: f64 = 2.0;
/// After this many seconds without a frame, as in a minimised window, the drawn moment moves on by
/// itself, so that events still come.
const UNDRAWN: f64 = 0.5;
/// The longest that an event waits for the new entities of its tick, in milliseconds of drawn time.
const ENTITY_WAIT_MS: u32 = 1000;

/// What a client keeps in hand against the link's faults.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
#[doc(alias = "JitterBuffer")]
pub struct Buffers {
    /// The usual round trip.
    pub round_trip: Duration,
    /// How much earlier inputs are sent than the fastest packet would need.
    pub input: Duration,
    /// How much older the drawn moment is than the fastest snapshot would allow.
    pub view: Duration,
    /// How long the player's own input waits before it shows, so that less has to be guessed.
    pub input_delay: Duration,
}

/// What a client in a room knows: its exact states, its buffers and its counts.
pub struct Session<G: Game> {
    settings: ClientSettings,
    welcome: Welcome,
    clock: Clock,
    view_clock: ViewClock,
    uplink: Uplink,
    reassembler: Reassembler,
    sampler: Sampler,
    prediction: Prediction<G>,
    common: Common<G>,
    tracks: Tracks,
    display: Display,
    /// The newest tick that has an input, the newest that has been sent, and the newest that the server has.
    made: Option<i64>,
    sent: i64,
    acked: i64,
    /// The server's newest word on the set, and on the inputs.
    truth: Set<G::State>,
    status: Option<(i64, Status)>,
    spare: Set<G::State>,
    /// What the latest frame showed, and its time in seconds.
    drawn: Option<Claim>,
    drawn_at: f64,
    /// When the game last asked for a frame, in seconds.
    framed_at: f64,
    /// The latest tick whose events the latest frame is ready for.
    shown: i64,
    scene: Scene<G::State>,
    events: VecDeque<(Tick, G::Event)>,
    sharing: Sharing,
    /// How much of a new map has been fetched, while one loads, and whether one has since the last poll.
    pub(crate) loading: Option<f32>,
    map_changed: bool,
    is_websocket: bool,
    packet: BitWriter,
    /// Whether the next update is from a driver that wakes for each tick, and not only on frames.
    punctual: bool,
    started: Duration,
    stats: ClientStats,
}

impl<G: Game> Session<G> {
    /// The session of a client that has just been welcomed.
    #[doc(hidden)]
    pub fn new(game: Arc<G>, welcome: Welcome, settings: ClientSettings, now: Duration) -> Self {
        let (Welcome { player, pace, .. }, tick) = (welcome, i64::from(welcome.tick.0));
        Self {
            clock: Clock::new(pace, settings.late_percent / 100.0, tick, now.as_secs_f64()),
            view_clock: ViewClock::new(pace, settings.starved_percent / 100.0),
            uplink: Uplink::new(now),
            reassembler: Reassembler::default(),
            sampler: Sampler::default(),
            prediction: Prediction::new(game, welcome, tick),
            common: Common::new(pace, tick),
            tracks: Tracks::new(
                Frames::new(
                    ViewLayout::new(Schema::of::<G::State>()),
                    G::PREDICT_EVERYONE,
                    settings.light,
                ),
                pace,
                player,
                tick,
            ),
            display: Display::default(),
            made: None,
            sent: tick,
            acked: tick,
            truth: Set::default(),
            status: None,
            spare: Set::default(),
            drawn: None,
            drawn_at: now.as_secs_f64(),
            framed_at: now.as_secs_f64(),
            shown: i64::MIN,
            scene: Scene::default(),
            events: VecDeque::new(),
            sharing: Sharing::default(),
            loading: None,
            map_changed: false,
            is_websocket: false,
            packet: BitWriter::default(),
            punctual: false,
            started: now,
            stats: ClientStats::default(),
            settings,
            welcome,
        }
    }

    /// The game, built from the room's setup. It is another after [`Notice::MapChanged`].
    pub fn game(&self) -> &Arc<G> {
        &self.prediction.game
    }

    /// The shared values that it holds, as they were at the tick that the latest frame showed.
    pub fn shared(&self) -> &SharedValues {
        &self.sharing.values
    }

    /// While it loads the room's new map, the share of the download that has come, from 0 to 1.
    /// Meanwhile it gets events and shared values, and its frames show no entity.
    pub fn loading(&self) -> Option<f32> {
        self.loading
    }

    /// Moves to a map that the room is on from `tick`. Returns false, and does nothing, while
    /// something of the old map may still be predicted or drawn.
    pub(crate) fn change_map(&mut self, tick: Tick, setup: SetupHash, game: &Arc<G>) -> bool {
        let is_past = self.tracks.unwrap(tick) <= self.shown.min(self.prediction.confirmed);
        if is_past {
            (self.prediction.game, self.prediction.setup, self.map_changed) =
                (game.clone(), setup, true);
            self.common.leave_map(self.tracks.unwrap(tick));
        }
        is_past
    }

    pub(crate) fn is_light(&self) -> bool {
        self.settings.light
    }

    /// This client's id.
    pub fn player(&self) -> PlayerId {
        self.welcome.player
    }

    /// The length of a tick, in seconds.
    pub fn dt(&self) -> f32 {
        self.tick_seconds() as f32
    }

    /// The same, for clocks.
    #[doc(hidden)]
    pub fn tick_seconds(&self) -> f64 {
        self.welcome.pace.dt()
    }

    /// Whether it has found the server's clock, so that inputs take effect and frames are drawn.
    pub fn is_playing(&self) -> bool {
        self.drawn.is_some()
            && (self.made.is_some() || self.welcome.spectator)
            && (self.common.has_started || !G::PREDICT_EVERYONE || self.settings.light)
    }

    /// Whether it has fallen back on a WebSocket, since QUIC did not get through.
    pub fn uses_websocket(&self) -> bool {
        self.is_websocket
    }

    /// The newest tick that has an input.
    pub fn input_tick(&self) -> Option<Tick> {
        self.made.map(|tick| Tick(tick as u32))
    }

    /// The newest predicted tick, and the predicted entities after it, exactly. In a game that predicts
    /// everyone, they are the common set.
    pub fn predicted(&self) -> (Tick, &[Entity<G::State>]) {
        let (tick, set) = match G::PREDICT_EVERYONE {
            _ if self.settings.light => return self.confirmed(),
            true => (self.common.tick, self.common.set(self.common.tick)),
            false => (self.prediction.tick, self.prediction.set(self.prediction.tick)),
        };
        (Tick(tick as u32), set.map_or(&[], |set| &set.entities))
    }

    /// The newest tick that the server has confirmed, and the same entities after it, exactly.
    pub fn confirmed(&self) -> (Tick, &[Entity<G::State>]) {
        let (tick, set) = match G::PREDICT_EVERYONE {
            true => (self.common.confirmed, self.common.set(self.common.confirmed)),
            false => (self.prediction.confirmed, Some(&self.truth)),
        };
        (Tick(tick as u32), set.map_or(&[], |set| &set.entities))
    }

    /// The newest word on each entity as onlookers get it, with its tick: for a debug overlay.
    pub fn newest_heard(&self) -> Vec<(Tick, Entity<G::State>)> {
        self.tracks.newest_heard()
    }

    /// The server's tick at which the latest frame showed the interpolated entities, and the fraction of the next.
    pub fn drawn_moment(&self) -> Option<(Tick, f64)> {
        self.drawn.map(|claim| (claim.tick, f64::from(claim.fraction) / 256.0))
    }

    /// By how many ticks that frame's moving entities had nothing from the server for its moment, on average.
    #[doc(hidden)]
    pub fn drawn_shortfall(&self) -> f64 {
        self.drawn.map_or(0.0, |claim| self.tracks.shortfall(self.tracks.moment(claim).at))
    }

    /// Totals since it joined.
    pub fn stats(&self) -> ClientStats {
        self.stats
    }

    /// The buffers as they are now.
    pub fn buffers(&self) -> Buffers {
        let [round_trip, input, view] =
            [self.clock.round_trip(), self.clock.margin(), self.view_clock.margin()].map(span);
        let input_delay =
            span(self.common.delay.max(self.settings.input_delay.into()) * self.tick_seconds());
        Buffers { round_trip, input, view, input_delay }
    }

    /// Turns techniques on or off, from the next frame.
    #[doc(hidden)]
    pub fn set_techniques(&mut self, techniques: Techniques) {
        self.settings.techniques = techniques;
    }

    /// Says that the next update is from a driver that wakes at [`Session::next_due`], so that no
    /// input has to wait for a frame.
    #[doc(hidden)]
    pub fn be_punctual(&mut self) {
        self.punctual = true;
    }

    /// When the next tick is due.
    #[doc(hidden)]
    pub fn next_due(&self) -> Duration {
        span(self.clock.next_due())
    }

    /// Takes the input of the frame at `now` and runs the ticks that are due. Returns a datagram
    /// to send, if there is one.
    #[doc(hidden)]
    pub fn update(&mut self, now: Duration, input: &G::Input) -> Option<&[u8]> {
        let seconds = now.as_secs_f64();
        let played = now.saturating_sub(self.started).as_secs_f64();
        let elapsed = played - std::mem::replace(&mut self.stats.seconds, played);
        self.stats.websocket_seconds += if self.is_websocket { elapsed } else { 0.0 };
        self.sampler.frame(&self.prediction.layout, PackedInput::pack(input), || self.drawn);
        self.reconcile(seconds);
        let due = self.clock.advance(seconds, std::mem::take(&mut self.punctual));
        if !due.is_empty() && !self.welcome.spectator && self.status.is_some() {
            let usual = (self.clock.round_trip() + self.clock.margin() + BLIND).min(FURTHEST)
                / self.tick_seconds();
            let ahead =
                (usual as i64 + i64::from(self.welcome.pace.interval.get())).min(MAX_AHEAD.into());
            let last = self.prediction.confirmed + ahead;
            due.filter(|&tick| tick <= last).for_each(|tick| self.run(tick));
        }
        self.prediction.effects.expire(self.prediction.tick);
        if seconds - self.framed_at > UNDRAWN {
            self.advance_view(seconds);
        }
        let beat = self.clock.has_unsent().then(|| self.uplink.next_beat(now))??;
        Some(self.write_packet(beat, now))
    }

    fn run(&mut self, tick: i64) {
        // After the clock has jumped back, the inputs already made stand.
        if self.made.is_some_and(|made| tick <= made) || tick <= self.prediction.confirmed {
            return;
        }
        self.stats.resyncs +=
            u64::from(self.made.replace(tick).is_some_and(|made| made + 1 < tick));
        let (mut input, delay) =
            (self.sampler.tick(&self.prediction.layout), i64::from(self.settings.input_delay));
        let made_for = Tick(tick as u32);
        let present = (!self.settings.techniques.lag_compensation).then(|| present(made_for - 1));
        input.claim = input.claim.map(|claim| present.unwrap_or(claim));
        let claim = input.claim.or(present).or(self.drawn);
        // A delayed input is sent before its step shows whether it shoots.
        if delay > 0 {
            input.claim = claim;
        }
        if self.settings.light {
            return self.prediction.log.insert_keeping(made_for, input, Tick(self.acked as u32));
        }
        self.prediction.log.insert(made_for, input);
        let shot = self.prediction.run_to(tick - delay, &mut self.tracks, self.drawn);
        if let Some(origin) = shot.filter(|_| delay == 0) {
            let muzzle = Some((origin * Claim::STEPS).round().as_ivec3().to_array());
            input.claim = claim.map(|claim| Claim { muzzle, ..claim });
            self.prediction.log.insert(made_for, input);
        }
        if G::PREDICT_EVERYONE {
            self.common.steer(self.player(), tick, self.settings.input_delay);
            self.common.run_to(&self.prediction, tick - self.common.delay as i64);
        }
    }

    /// The inputs for the next packet: the new ones, those that can still come in time, and any since a press that the server lacks.
    fn unacked(&mut self) -> RangeInclusive<i64> {
        let (made, Prediction { log, layout, .. }) =
            (self.made.unwrap_or(self.acked), &self.prediction);
        let new = std::mem::replace(&mut self.sent, made) + 1;
        // On a link that is full, more than a second copy would only make the packets fewer.
        let most = if self.uplink.is_held() { made - new + 1 } else { i64::MAX };
        let useful = new.min(made) - self.clock.useful_repeats().min(most).max(1);
        let oldest = (self.acked + 1).max(made - i64::from(REPEATED));
        let has_press =
            |&tick: &i64| log.get(Tick(tick as u32)).is_some_and(|input| layout.presses(input));
        (oldest..useful).find(has_press).unwrap_or(useful.max(oldest))..=made
    }

    fn write_packet(&mut self, beat: u16, time: Duration) -> &[u8] {
        let (now, unacked) =
            (time.as_secs_f64(), self.unacked().rev().map(|tick| Tick(tick as u32)));
        let Tracks { newest, received, frames, .. } = &self.tracks;
        let acks = (*received != 0).then_some(Acks {
            newest: Tick(*newest as u32),
            earlier: (received >> 1) as u32,
            held_ms: ((now - self.view_clock.arrived) * 1000.0) as u16,
        });
        let header = InputHeader {
            beat,
            acks,
            edition: frames.edition(),
            wants_state: self.common.wants_state() && !self.settings.light,
        };
        header.write(&mut self.packet, &self.prediction.layout, &self.prediction.log, unacked);
        self.uplink.send(
            time,
            self.packet.bytes().len(),
            self.clock.take_unsent(now, self.uplink.is_held()),
        );
        self.stats.packets_sent += 1;
        self.stats.bytes_sent += self.packet.bytes().len() as u64;
        self.packet.bytes()
    }

    /// Begins the frame at `now`: chooses the moment to draw, and counts it.
    #[doc(hidden)]
    pub fn begin_frame(&mut self, now: Duration) {
        self.framed_at = now.as_secs_f64();
        self.reconcile(self.framed_at);
        if let Some((claim, starved)) = self.advance_view(self.framed_at) {
            self.stats.frames += 1;
            self.stats.starved_frames +=
                u64::from(starved || !self.settings.techniques.interpolation);
            self.stats.seen_players +=
                self.tracks.players(self.tracks.moment(claim)) as u64 + self.others_in_common();
        }
    }

    /// Moves the drawn moment on. Returns it, and whether no snapshot is ahead of it.
    fn advance_view(&mut self, now: f64) -> Option<(Claim, bool)> {
        self.drawn_at = now;
        let starved = self.view_clock.advance(now, self.tracks.newest)?;
        let claim = *self.drawn.insert(self.claim(self.view_clock.moment));
        let (drawn, pace) = (self.tracks.unwrap(claim.tick), self.welcome.pace);
        let overdue =
            drawn - i64::from(pace.ticks(ENTITY_WAIT_MS)) - i64::from(pace.interval.get());
        self.shown = self.shown.max(overdue).max(self.tracks.fully_shown(drawn).unwrap_or(overdue));
        self.sharing.advance(self.shown);
        Some((claim, starved))
    }

    fn claim(&self, moment: f64) -> Claim {
        let interpolating = self.settings.techniques.interpolation;
        self.tracks.claim(if interpolating { moment } else { self.tracks.newest as f64 })
    }

    /// Has the game's bot choose an input, from what this client knows.
    #[doc(hidden)]
    pub fn think(
        &mut self,
        brain: &mut G::Brain,
        rng: &mut Rng,
        events: &mut BotEvents<G::Event>,
    ) -> G::Input {
        let (mut scene, dt) = (std::mem::take(&mut self.scene), self.dt());
        let (draw, predicted) = (|scene: &mut _| self.compose(scene), self.predicted().1);
        let mut bot =
            Bot::new(self.player(), dt, rng, predicted, (&mut scene, &draw), self.shared(), events);
        let input = self.game().bot(brain, &mut bot);
        events.heard.clear();
        self.scene = scene;
        input
    }

    /// Lets every event be polled, since the connection has ended and nothing more will be drawn.
    pub(crate) fn release_events(&mut self) {
        self.settings.hold_events = false;
        self.sharing.advance(i64::MAX);
    }

    /// The next thing that has happened.
    #[doc(hidden)]
    pub fn poll(&mut self) -> Option<Notice<G>> {
        if std::mem::take(&mut self.map_changed) {
            return Some(Notice::MapChanged);
        } else if let Some(key) = self.sharing.changed.pop_first() {
            return Some(Notice::Shared(key));
        }
        let reached = |(tick, _): &mut (Tick, _)| {
            !self.settings.hold_events || self.tracks.unwrap(*tick) <= self.shown
        };
        let past = self.drawn.filter(|_| !self.predicts()).map(|at| self.tracks.unwrap(at.tick));
        // Under a long input delay the common set is confirmed before it is shown.
        let delayed = past
            .or(self.made.map(|made| made - self.common.delay as i64))
            .unwrap_or(self.common.tick);
        let own = self
            .prediction
            .effects
            .take(past.unwrap_or(i64::MAX), past.unwrap_or(self.prediction.tick));
        let predicted = own.or_else(|| self.common.effects.take(delayed, delayed));
        predicted.or_else(|| {
            self.events.pop_front_if(reached).map(|(tick, event)| Notice::Event { tick, event })
        })
    }
}

/// The claim to have drawn the server's own `tick`. It names no two snapshots to draw from.
fn present(tick: Tick) -> Claim {
    Claim { tick, fraction: 0, between: [tick; 2], newest: tick, muzzle: None }
}

fn span(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}
