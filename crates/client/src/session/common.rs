//! Steps the common set with the inputs that have come and guesses for the rest, and replays from a wrong guess.

use std::collections::{BTreeMap, VecDeque};

use foretick_proto::bits::Malformed;
use foretick_proto::common::{Chunk, Codec, Forwarded, Receiver, Record, StateRecord, TickRecord};
use foretick_proto::control::{Build, Pace};
use foretick_proto::input_log::{InputLanes, MAX_AHEAD, PackedInput};
use foretick_shared_sim::game::{Inputs, Set, Stepper};
use foretick_shared_sim::replicate::{Role, Schema, unpack_from};
use foretick_shared_sim::{EntityId, Game, PlayerId, TickRing};

use super::effects::{Effects, GRACE_MS};
use super::prediction::{Prediction, short};
use crate::desync::Saved;
use crate::{Cause, Desync, Notice};

/// A client that is this many milliseconds of ticks behind does not run them, but asks for the whole set.
const BEHIND_MS: u32 = 1000;
/// The most records that wait for a frame.
const MOST_RECORDS: usize = 1024;
/// The most inputs that are kept ahead of the stream.
const MOST_RELAYED: usize = 4096;
/// Its effects' ids start here, past those of the player's own set and within what JavaScript counts exactly.
const FIRST_EFFECT: u64 = 1 << 48;
/// The weight of each tick in the measured lag of the others' inputs.
const LAG_GAIN: f64 = 0.02;
/// The share by which the drawn time may run fast or slow while the input delay changes.
const DELAY_RATE: f64 = 0.1;

/// The end of one tick.
struct Stepped<G: Game> {
    set: Set<G::State>,
    inputs: Vec<(PlayerId, InputLanes)>,
    /// Its effects that wait until it is confirmed.
    held: Vec<(EntityId, G::Effect)>,
}

impl<G: Game> Default for Stepped<G> {
    fn default() -> Self {
        Self { set: Set::default(), inputs: Vec::new(), held: Vec::new() }
    }
}

/// What [`Common::reconcile`] has taken back.
pub struct Rollback {
    /// The first tick that was wrong, and why.
    pub tick: i64,
    pub cause: Cause,
    pub replayed: u32,
}

pub struct Common<G: Game> {
    receiver: Receiver,
    codec: Codec,
    /// Those that have yet to be taken in.
    records: VecDeque<Record>,
    /// The inputs that have come ahead of the stream, by player and tick, and whether one is new.
    relayed: BTreeMap<(PlayerId, i64), InputLanes>,
    has_heard: bool,
    /// Whether it has a set that the records follow from, and whether it has ever had one.
    has_state: bool,
    pub has_started: bool,
    /// No state from before this tick is of the present map.
    map_from: i64,
    /// The latest tick that has been stepped, and the latest that is as the server had it.
    pub tick: i64,
    pub confirmed: i64,
    ring: TickRing<Stepped<G>>,
    spare: Stepped<G>,
    stepper: Stepper<G>,
    inputs: Vec<(PlayerId, G::Input)>,
    pub effects: Effects<G>,
    /// The records since the last checksum that agreed, and whether one since has not.
    unchecked: Vec<TickRecord>,
    disagrees: bool,
    /// The tick that is being drawn, and the newest that has been stepped before a replay.
    drawn: i64,
    resume: i64,
    rollback: Option<Rollback>,
    /// The set at the drawn tick and the one before, as it was before the latest rollback.
    pub overruled: [Option<Set<G::State>>; 2],
    /// Ticks from making an input to having the others' for its tick, and from making it to showing it.
    lag: f64,
    pub delay: f64,
}

impl<G: Game> Common<G> {
    pub fn new(pace: Pace, tick: i64) -> Self {
        Self {
            receiver: Receiver::default(),
            codec: Codec::new::<G>(),
            records: VecDeque::new(),
            relayed: BTreeMap::new(),
            has_heard: false,
            has_state: false,
            has_started: false,
            map_from: i64::MIN,
            tick,
            confirmed: tick,
            ring: TickRing::new(if G::PREDICT_EVERYONE { MAX_AHEAD as usize * 2 } else { 1 }),
            spare: Stepped::default(),
            stepper: Stepper::new(pace.tick_rate.get()),
            inputs: Vec::new(),
            effects: Effects::new(FIRST_EFFECT, pace.ticks(GRACE_MS) as u64),
            unchecked: Vec::new(),
            disagrees: false,
            drawn: tick,
            resume: tick,
            rollback: None,
            overruled: [None, None],
            lag: 0.0,
            delay: 0.0,
        }
    }

    /// The set at the end of a recent tick.
    pub fn set(&self, tick: i64) -> Option<&Set<G::State>> {
        self.ring
            .get(short(tick))
            .filter(|_| (self.map_from..=self.tick).contains(&tick))
            .map(|stepped| &stepped.set)
    }

    /// Drops the set, which is of a map that the room left at `tick`.
    pub fn leave_map(&mut self, tick: i64) {
        if G::PREDICT_EVERYONE && (self.has_state || tick > self.map_from) {
            (self.has_state, self.map_from, self.ring) =
                (false, tick.max(self.map_from), TickRing::new(MAX_AHEAD as usize * 2));
        }
    }

    /// Whether to ask the server for the whole set.
    pub fn wants_state(&self) -> bool {
        let is_coming = self.records.iter().any(|record| matches!(record, Record::State(_)));
        G::PREDICT_EVERYONE && (self.disagrees || !self.has_state) && !is_coming
    }

    /// Whether anything has come since the last [`Common::reconcile`].
    pub fn has_news(&self) -> bool {
        self.has_heard || !self.records.is_empty()
    }

    /// Takes an input that has been passed on between two snapshots.
    pub fn hear(&mut self, player: PlayerId, tick: i64, lanes: InputLanes) {
        if tick > self.confirmed && self.relayed.len() < MOST_RELAYED {
            self.relayed.insert((player, tick), lanes);
            self.has_heard = true;
        }
    }

    /// Takes the chunk from the snapshot of `tick`.
    pub fn receive(&mut self, chunk: &Chunk, tick: i64) -> Result<(), Malformed> {
        self.receiver.receive(chunk, tick);
        while let Some(record) = self.receiver.next_record()? {
            if self.records.len() == MOST_RECORDS {
                self.records.clear();
                self.has_state = false;
            }
            self.records.push_back(self.codec.read(record)?);
        }
        Ok(())
    }

    /// Takes in the records that have come, up to about the tick `newest`, and replays from the first tick that they or
    /// the newer inputs show to be wrong. `drawn` is the tick that the frame shows.
    pub fn reconcile(&mut self, own: &Prediction<G>, newest: i64, drawn: i64) -> Option<Rollback> {
        (self.drawn, self.resume) = (drawn, self.tick);
        let reach = (self.tick - self.confirmed) as usize + own.pace.ticks(BEHIND_MS) as usize;
        if self.records.len() > reach {
            let is_recent_state = |at: &usize| matches!(self.records[*at], Record::State(_));
            let recent = (self.records.len() - reach..self.records.len()).rfind(is_recent_state);
            self.records.drain(..recent.unwrap_or(self.records.len()));
            self.has_state = false;
        }
        while let Some(record) = self.records.pop_front() {
            match record {
                Record::Tick(record) if self.has_state => self.confirm(own, record),
                Record::Tick(_) => {}
                Record::State(state) => {
                    self.restart(own, newest + i64::from(state.tick - short(newest)), &state)
                }
            }
        }
        self.has_heard = false;
        self.relayed.retain(|&(_, tick), _| tick > self.confirmed);
        let mut expected = Vec::new();
        for tick in self.confirmed + 1..=self.tick {
            self.expect(own, tick, &mut expected);
            if !self.has_state || !self.stands(own, tick, &expected) {
                break;
            }
        }
        self.run_to(own, self.resume);
        self.effects.confirm(self.confirmed, 0);
        self.effects.expire(self.confirmed);
        self.rollback.take()
    }

    /// Steps up to `tick`.
    pub fn run_to(&mut self, own: &Prediction<G>, tick: i64) {
        while self.has_state && self.tick < tick.min(self.confirmed + i64::from(MAX_AHEAD)) {
            let mut inputs = std::mem::take(&mut self.spare.inputs);
            self.expect(own, self.tick + 1, &mut inputs);
            self.spare.inputs = inputs;
            self.step(own);
        }
    }

    /// Moves the input delay on by one tick, in which the input for `made` was made.
    pub fn steer(&mut self, me: PlayerId, made: i64, least: u8) {
        let others = self.codec.players.iter().filter(|known| known.player != me);
        let known = others.map(|known| self.confirmed + known.inputs.len() as i64 - 1).min();
        self.lag += (known.map_or(0, |known| made - known) as f64 - self.lag) * LAG_GAIN;
        let wanted = self.codec.delay.for_lag(self.lag);
        self.delay =
            (self.delay + (wanted - self.delay).clamp(-DELAY_RATE, DELAY_RATE)).max(least.into());
    }

    /// The best word on each player's input for a tick after the confirmed one.
    fn expect(&self, own: &Prediction<G>, tick: i64, expected: &mut Vec<(PlayerId, InputLanes)>) {
        let ahead = (tick - self.confirmed) as usize;
        let lanes = |Forwarded { player, inputs }: &Forwarded| {
            if let Some(&known) = inputs.get(ahead) {
                return known;
            } else if let Some(made) = own.input(tick).filter(|_| *player == own.player) {
                return PackedInput::pack(&G::public_input(made.unpack())).lanes;
            }
            let known = self.confirmed + inputs.len() as i64 - 1;
            let relayed = self.relayed.range((*player, known + 1)..=(*player, tick)).next_back();
            let (known, mut last) = relayed
                .map_or((known, inputs[inputs.len() - 1]), |(&(_, tick), &lanes)| (tick, lanes));
            if known == tick {
                return last;
            }
            own.layout.with_role(Role::Press).for_each(|at| last[at] = 0);
            PackedInput::pack(&own.game.guess(unpack_from(0, &last), (tick - known) as u32)).lanes
        };
        expected.clear();
        expected.extend(self.codec.players.iter().map(|known| (known.player, lanes(known))));
    }

    /// Whether `tick` has been stepped with these inputs. If it was with others, goes back to before it.
    fn stands(
        &mut self,
        own: &Prediction<G>,
        tick: i64,
        inputs: &[(PlayerId, InputLanes)],
    ) -> bool {
        let Some(Stepped { inputs: used, .. }) =
            self.ring.get(short(tick)).filter(|_| tick <= self.tick)
        else {
            return false;
        };
        if used == inputs {
            return true;
        }
        let differs = inputs
            .iter()
            .find(|input| !used.contains(input))
            .or(used.iter().find(|input| !inputs.contains(input)));
        let cause = match differs {
            Some(&(player, _)) if player != own.player => {
                Cause::WrongGuess { player, tick: short(tick) }
            }
            _ => Cause::LateInput(short(tick)),
        };
        self.rewind(own, tick - 1, (tick, cause));
        false
    }

    /// Drops the ticks after `tick`, because of what was found in a tick.
    fn rewind(&mut self, own: &Prediction<G>, tick: i64, (wrong, cause): (i64, Cause)) {
        if self.rollback.is_none() {
            self.overruled = [self.drawn - 1, self.drawn].map(|tick| self.set(tick).cloned());
            self.rollback =
                Some(Rollback { tick: wrong, cause, replayed: (self.resume - tick).max(0) as u32 });
        }
        let grace = i64::from(own.pace.ticks(GRACE_MS));
        self.effects.doubt(|raised| (raised > tick).then_some(raised + grace));
        self.tick = tick;
    }

    /// Runs the next tick with the inputs in `spare`.
    fn step(&mut self, own: &Prediction<G>) {
        let Self { ring, spare, stepper, inputs, effects, .. } = self;
        spare.set.clone_from(
            &ring.get(short(self.tick)).expect("a set that records follow from is kept").set,
        );
        self.tick += 1;
        let tick = short(self.tick);
        inputs.clear();
        inputs.extend(spare.inputs.iter().map(|(player, lanes)| (*player, unpack_from(0, lanes))));
        stepper.run(&own.game, tick, &Inputs::Everyone(inputs), &mut spare.set, &mut ());
        spare.held.clear();
        for (by, effect) in stepper.effects.drain(..) {
            if G::waits_for_server(&effect) {
                spare.held.push((by, effect));
            } else {
                let key = Some((by, std::mem::discriminant(&effect)));
                effects.raise(key, self.tick, |id| Notice::Effect { id, tick, by, effect, age: 0 });
            }
        }
        ring.swap(tick, spare);
    }

    /// Makes the tick after the confirmed one as the server had it.
    fn confirm(&mut self, own: &Prediction<G>, record: TickRecord) {
        let tick = self.confirmed + 1;
        if !self.stands(own, tick, &record.inputs) {
            self.spare.inputs.clone_from(&record.inputs);
            self.step(own);
        }
        if !record.patch.is_empty() && tick <= self.resume {
            self.rewind(own, tick, (tick, Cause::Outside(short(tick))));
        }
        let stepped = self.ring.get_mut(short(tick)).expect("it has been stepped");
        record.patch.apply(&mut stepped.set);
        for (by, effect) in stepped.held.drain(..) {
            let id = self.effects.next_id();
            self.effects.notify(tick, Notice::Effect { id, tick: short(tick), by, effect, age: 0 });
        }
        self.confirmed = tick;
        let agrees = record.agrees(&stepped.set).filter(|_| !self.disagrees);
        self.unchecked.push(record);
        match agrees {
            Some(true) => self.unchecked.clear(),
            Some(false) => self.disagrees = true,
            // The tick that last agreed must stay in the ring.
            None => self.has_state = self.unchecked.len() < MAX_AHEAD as usize,
        }
    }

    /// Takes the whole set after `tick`.
    fn restart(&mut self, own: &Prediction<G>, tick: i64, state: &StateRecord) {
        if tick < self.map_from {
            self.has_state = false;
            return;
        }
        let set = state.set();
        let ours = self.set(tick).filter(|_| self.has_state && tick == self.confirmed);
        let stands = ours == Some(&set);
        let desync = ours
            .filter(|_| self.disagrees || !stands)
            .and_then(|ours| self.describe(own, ours, &set));
        if !stands || desync.is_some() {
            self.rewind(own, tick.min(self.confirmed), (tick, Cause::Outside(short(tick))));
            self.effects.forget(tick);
            self.spare.set = set;
            self.ring.swap(short(tick), &mut self.spare);
            self.tick = tick;
        }
        if let (Some(desync), Some(rollback)) = (desync, &mut self.rollback) {
            (rollback.tick, rollback.cause) = (tick, Cause::Desync(Box::new(desync)));
        }
        if !self.has_started {
            self.delay = self.delay.max(self.codec.delay.for_lag(0.0));
        }
        self.unchecked.clear();
        (self.confirmed, self.has_state, self.has_started, self.disagrees) =
            (tick, true, true, false);
    }

    fn describe(
        &self,
        own: &Prediction<G>,
        ours: &Set<G::State>,
        theirs: &Set<G::State>,
    ) -> Option<Desync> {
        let (agreed, client, server) =
            (self.confirmed - self.unchecked.len() as i64, Saved::of(ours), Saved::of(theirs));
        let mut fields = client.differences(&server, &Schema::of::<G::State>());
        fields.extend(
            fields
                .is_empty()
                .then(|| "the checksum of an earlier tick, though no field differs now".into()),
        );
        Some(Desync {
            build: Build::of::<G>(),
            setup: own.setup,
            tick_rate: own.pace.tick_rate.get(),
            player: own.player,
            agreed: short(agreed),
            start: Saved::of(self.set(agreed)?),
            inputs: Vec::new(),
            records: self.unchecked.clone(),
            client,
            server,
            fields,
        })
    }
}
