//! A client's own set, and what the server did with its inputs, to the last bit.

use foretick_shared_sim::Replicate;
use foretick_shared_sim::game::{MAX_SET_ENTITIES, Set};
use foretick_shared_sim::replicate::{Schema, unpack_from};

use super::Identity;
use crate::bits::{BitReader, BitWriter, Malformed};
use crate::input_log::Used;

/// What the server has done with a client's inputs and its set.
///
/// The ages are in ticks and stop at 255, which is more than a client can be ahead. Every snapshot
/// repeats them, so a lost one loses no cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// Since a tick last ran with anything but exactly its own input.
    pub stand_in_age: u8,
    /// Since something outside the set last had a hand in it.
    pub outside_age: u8,
    /// How far the inputs have been used.
    pub used: Used,
    /// Ticks from the snapshot's to the newest input received.
    pub received: i16,
    /// Ticks run with a stand-in since the first input came. It wraps.
    pub stand_ins: u32,
    /// Ticks run since the first input came, less the snapshot's tick. It wraps.
    pub played: u32,
    /// The client's packets, up to the newest here, that have not come. It wraps.
    pub missed: u16,
}

impl Default for Status {
    fn default() -> Self {
        Self {
            stand_in_age: u8::MAX,
            outside_age: u8::MAX,
            used: Used::NONE,
            received: i16::MIN,
            stand_ins: 0,
            played: 0,
            missed: 0,
        }
    }
}

/// A set in its wire form.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExactSet {
    /// What the server did.
    pub status: Status,
    spawned: u32,
    raised: u32,
    members: Vec<Identity>,
    lanes: Vec<i32>,
}

impl ExactSet {
    /// Takes the contents of `set`.
    pub fn pack<S: Replicate>(&mut self, status: Status, set: &Set<S>) {
        (self.status, self.spawned, self.raised) = (status, set.spawned, set.raised);
        self.members.clear();
        self.lanes.clear();
        for entity in &set.entities {
            self.members.push(Identity::of(entity));
            entity.state.pack(&mut |lane| self.lanes.push(lane));
        }
    }

    /// Reads the start of each of its lists, to bring them into the cache, and returns nothing of use.
    #[inline]
    pub fn touch(&self) -> u64 {
        self.members.first().map_or(0, |first| first.id.0)
            ^ self.lanes.first().map_or(0, |lane| *lane as u64)
    }

    /// Replaces the contents of `set`.
    pub fn unpack<S: Replicate>(&self, schema: &Schema, set: &mut Set<S>) {
        (set.spawned, set.raised) = (self.spawned, self.raised);
        set.entities.clear();
        let members = self.members(schema);
        set.entities
            .extend(members.map(|(identity, lanes)| {
                identity.entity(unpack_from(identity.kind.into(), lanes))
            }));
    }

    /// Each member, with its lanes.
    pub fn members(&self, schema: &Schema) -> impl Iterator<Item = (Identity, &[i32])> {
        let mut rest = self.lanes.as_slice();
        self.members.iter().map_while(move |&identity| {
            Some((
                identity,
                rest.split_off(..schema.kinds.get(usize::from(identity.kind))?.lanes.len())?,
            ))
        })
    }

    fn lanes_of(&self, schema: &Schema, wanted: Identity) -> impl Iterator<Item = i32> {
        let found = self
            .members(schema)
            .find(|(member, _)| (member.id, member.kind) == (wanted.id, wanted.kind));
        found.map_or(&[][..], |(_, lanes)| lanes).iter().copied().chain(std::iter::repeat(0))
    }

    fn counters(&self) -> [i32; 9] {
        let Status { stand_in_age, outside_age, used, received, stand_ins, played, missed } =
            self.status;
        [
            stand_in_age.into(),
            outside_age.into(),
            used.behind.into(),
            received.into(),
            stand_ins as i32,
            played as i32,
            missed.into(),
            self.spawned as i32,
            self.raised as i32,
        ]
    }

    /// Writes the difference from `baseline`.
    pub fn write(&self, out: &mut BitWriter, schema: &Schema, baseline: &ExactSet) {
        for (now, before) in self.counters().into_iter().zip(baseline.counters()) {
            out.signed(now.wrapping_sub(before), 0);
        }
        if out.flag(self.members != baseline.members) {
            out.number(self.members.len() as u32, 1);
            self.members.iter().for_each(|member| member.write(out));
        }
        for (identity, lanes) in self.members(schema) {
            for (now, before) in lanes.iter().zip(baseline.lanes_of(schema, identity)) {
                out.sized(now.wrapping_sub(before));
            }
        }
    }

    /// Reads what [`ExactSet::write`] wrote.
    ///
    /// # Errors
    /// If it does not decode.
    pub fn read(
        &mut self,
        bits: &mut BitReader<'_>,
        schema: &Schema,
        baseline: &ExactSet,
    ) -> Result<(), Malformed> {
        let [stand_in, outside, behind, received, stand_ins, played, missed, spawned, raised] =
            baseline.counters().map(|before| before.wrapping_add(bits.signed(0)));
        (self.spawned, self.raised) = (spawned as u32, raised as u32);
        self.status = Status {
            stand_in_age: stand_in as u8,
            outside_age: outside as u8,
            used: Used { behind: behind as u8 },
            received: received as i16,
            stand_ins: stand_ins as u32,
            played: played as u32,
            missed: missed as u16,
        };
        self.members.clear();
        if bits.flag() {
            let count = bits.number(1) as usize;
            if count > MAX_SET_ENTITIES {
                return Err(Malformed("its set is too large"));
            }
            for _ in 0..count {
                self.members.push(Identity::read(bits, schema.kinds.len())?);
            }
            if !self.members.is_sorted_by(|a, b| a.id < b.id) {
                return Err(Malformed("its set is out of order"));
            }
        } else {
            self.members.extend_from_slice(&baseline.members);
        }
        self.lanes.clear();
        for &identity in &self.members {
            let before = baseline
                .lanes_of(schema, identity)
                .take(schema.kinds[usize::from(identity.kind)].lanes.len());
            self.lanes.extend(before.map(|before| before.wrapping_add(bits.sized())));
        }
        bits.check()
    }
}
