//! The records in the stream.

use std::collections::VecDeque;

use foretick_shared_sim::game::{InputDelay, Set};
use foretick_shared_sim::replicate::Schema;
use foretick_shared_sim::{Game, PlayerId, Replicate, Tick};
use serde::{Deserialize, Serialize};

use super::{Patch, hash};
use crate::bits::{BitReader, BitWriter, Malformed};
use crate::input_log::{InputLanes, InputLayout};

/// The most inputs of one player that are passed on before their ticks.
const MOST_AHEAD: usize = 64;
/// The most players in a room.
const MOST_PLAYERS: usize = 4096;
/// One tick in this many has a checksum.
const CHECKED: u32 = 8;

/// One player's inputs: that of the latest tick, and those that the server already has for the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Forwarded {
    /// Whose they are.
    pub player: PlayerId,
    /// There is at least one.
    pub inputs: VecDeque<InputLanes>,
}

/// All that a client needs to run a tick as the server did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TickRecord {
    /// What the step was given.
    pub inputs: Vec<(PlayerId, InputLanes)>,
    /// What the rules then changed.
    pub patch: Patch,
    checksum: Option<u16>,
}

impl TickRecord {
    /// Whether this is the set that the server ended the tick with, if the record can tell.
    pub fn agrees<S: Replicate>(&self, set: &Set<S>) -> Option<bool> {
        self.checksum.map(|theirs| theirs == checksum(set))
    }
}

fn checksum<S: Replicate>(set: &Set<S>) -> u16 {
    let teleports =
        set.entities.iter().fold(0u8, |sum, entity| sum.wrapping_add(entity.teleports()));
    let all = [hash(&set.entities), set.spawned.into(), set.raised.into(), teleports.into()];
    crc32fast::hash(all.map(u64::to_le_bytes).as_flattened()) as u16
}

/// The whole set at the end of a tick.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateRecord {
    /// That tick.
    pub tick: Tick,
    counts: [u32; 2],
    entities: Patch,
}

impl StateRecord {
    /// The set.
    pub fn set<S: Replicate>(&self) -> Set<S> {
        let mut set = Set { entities: Vec::new(), spawned: self.counts[0], raised: self.counts[1] };
        self.entities.apply(&mut set);
        set
    }
}

/// One record. A stream starts with a state, and each tick follows the record before it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is its type")]
pub enum Record {
    State(StateRecord),
    Tick(TickRecord),
}

/// Writes or reads records, each against those before.
#[derive(Clone, Debug)]
pub struct Codec {
    layout: InputLayout,
    schema: Schema,
    /// In the order of the players.
    pub players: Vec<Forwarded>,
    /// What the rules have set.
    pub delay: InputDelay,
}

impl Codec {
    /// One for a game, before any record.
    pub fn new<G: Game>() -> Self {
        let (layout, schema) = (InputLayout::of::<G::Input>(), Schema::of::<G::State>());
        Self { layout, schema, players: Vec::new(), delay: InputDelay::default() }
    }

    /// Moves to these players, each of whom starts again from an input of zeros.
    fn seat(&mut self, players: impl Iterator<Item = PlayerId>) {
        self.players = players
            .map(|player| Forwarded { player, inputs: [InputLanes::default()].into() })
            .collect();
    }

    fn write_roster(&self, out: &mut BitWriter) {
        let InputDelay { least, most, rollback } = self.delay;
        [least, most, rollback].into_iter().for_each(|ticks| out.number(ticks.into(), 2));
        out.number(self.players.len() as u32, 2);
        self.players.iter().for_each(|known| out.sized(known.player.0 as i32));
    }

    fn read_roster(&mut self, bits: &mut BitReader<'_>) -> Result<(), Malformed> {
        let [least, most, rollback] = [(); 3].map(|()| bits.number(2) as u8);
        self.delay = InputDelay { least, most, rollback };
        let count = (bits.number(2) as usize).min(MOST_PLAYERS + 1);
        let players: Vec<_> = (0..count)
            .map_while(|_| bits.check().ok().map(|()| PlayerId(bits.sized() as u32)))
            .collect();
        if count > MOST_PLAYERS || !players.is_sorted_by(|a, b| a < b) {
            return Err(Malformed("its players are too many, or out of order"));
        }
        self.seat(players.into_iter());
        Ok(())
    }

    /// Writes the record of `tick`, whose step made `stepped` of the inputs `used`, and whose rules made `set` of that.
    /// `ahead` gives a player's input for a later tick, if that is settled.
    pub fn write_tick<S: Replicate>(
        &mut self,
        out: &mut BitWriter,
        (tick, delay): (Tick, InputDelay),
        used: &[(PlayerId, InputLanes)],
        ahead: impl Fn(PlayerId, Tick) -> Option<InputLanes>,
        [stepped, set]: [&Set<S>; 2],
    ) {
        out.clear();
        let patch = Patch::between(stepped, set);
        // A client that takes over a seat does not use the inputs that the one before had sent.
        let stands = |(known, used): (&Forwarded, &(PlayerId, InputLanes))| {
            known.player == used.0 && known.inputs.get(1).is_none_or(|&next| next == used.1)
        };
        let is_new_roster = delay != self.delay
            || used.len() != self.players.len()
            || !self.players.iter().zip(used).all(stands);
        // Most records are inputs alone.
        if out.flag(is_new_roster || !patch.is_empty() || tick.0.is_multiple_of(CHECKED)) {
            out.flag(false);
            if out.flag(is_new_roster) {
                self.delay = delay;
                self.seat(used.iter().map(|&(player, _)| player));
                self.write_roster(out);
            }
            patch.write(out);
            if out.flag(tick.0.is_multiple_of(CHECKED)) {
                out.put(checksum(set).into(), 16);
            }
        }
        for (Forwarded { player, inputs }, &(_, used)) in self.players.iter_mut().zip(used) {
            let sent = inputs.len();
            inputs.extend((sent == 1).then_some(used));
            while inputs.len() <= MOST_AHEAD
                && let Some(next) = ahead(*player, tick + (inputs.len() as i32 - 1))
            {
                inputs.push_back(next);
            }
            out.signed((inputs.len() - sent) as i32 - 1, 0);
            (sent..inputs.len())
                .for_each(|at| self.layout.write_change(out, &inputs[at], &inputs[at - 1]));
            inputs.pop_front();
        }
    }

    /// Writes the whole of `set` after `tick`, and all that the next record builds on.
    pub fn write_state<S: Replicate>(&self, out: &mut BitWriter, tick: Tick, set: &Set<S>) {
        out.clear();
        out.put(0b11, 2);
        [tick.0, set.spawned, set.raised].into_iter().for_each(|count| out.sized(count as i32));
        self.write_roster(out);
        Patch::between(&Set::default(), set).write(out);
        for Forwarded { inputs, .. } in &self.players {
            out.signed(inputs.len() as i32 - 1, 0);
            let earlier =
                [&InputLanes::default()].into_iter().chain(inputs).copied().collect::<Vec<_>>();
            inputs
                .iter()
                .zip(&earlier)
                .for_each(|(input, earlier)| self.layout.write_change(out, input, earlier));
        }
    }

    /// Reads the next record.
    ///
    /// # Errors
    /// If it does not decode.
    pub fn read(&mut self, bytes: &[u8]) -> Result<Record, Malformed> {
        let bits = &mut BitReader::new(bytes);
        let has_more = bits.flag();
        if has_more && bits.flag() {
            let [tick, spawned, raised] = [(); 3].map(|()| bits.sized() as u32);
            self.read_roster(bits)?;
            let entities = Patch::read(bits, &self.schema)?;
            self.read_inputs(bits)?;
            return Ok(Record::State(StateRecord {
                tick: Tick(tick),
                counts: [spawned, raised],
                entities,
            }));
        }
        let (mut patch, mut checksum) = (Patch::default(), None);
        if has_more {
            if bits.flag() {
                self.read_roster(bits)?;
            }
            patch = Patch::read(bits, &self.schema)?;
            checksum = bits.flag().then(|| bits.take(16) as u16);
        }
        self.read_inputs(bits)?;
        let inputs = self.players.iter().map(|known| (known.player, known.inputs[0])).collect();
        Ok(Record::Tick(TickRecord { inputs, patch, checksum }))
    }

    /// Reads the end of a record: each player's new inputs. The oldest of each then makes way.
    fn read_inputs(&mut self, bits: &mut BitReader<'_>) -> Result<(), Malformed> {
        for Forwarded { inputs, .. } in &mut self.players {
            let count = usize::try_from(bits.signed(0).saturating_add(1)).ok();
            let count = count.filter(|count| {
                (2..=MOST_AHEAD + 1).contains(&inputs.len().saturating_add(*count))
            });
            for _ in 0..count.ok_or(Malformed("it has too many inputs, or too few"))? {
                let mut input = inputs[inputs.len() - 1];
                self.layout.read_change(bits, &mut input);
                inputs.push_back(input);
            }
            inputs.pop_front();
        }
        bits.finish()
    }
}
