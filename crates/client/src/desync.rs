//! A step that gave two results, and the means to run it again.

use std::fmt;

use foretick_proto::common::TickRecord;
use foretick_proto::control::{Build, Pace};
use foretick_proto::input_log::PackedInput;
use foretick_proto::record::{self, LARGE};
use foretick_proto::setup::{PackedSetup, SetupHash};
use foretick_proto::snapshot::Identity;
use foretick_shared_sim::game::{Inputs, Set, Stepper};
use foretick_shared_sim::replicate::{Schema, unpack_from};
use foretick_shared_sim::{Game, PlayerId, Replicate, Tick};
use serde::{Deserialize, Serialize};

const MAGIC: &[u8] = b"foretick desync 1\n";

/// A set as lanes, which need no game to be stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Saved {
    counts: [u32; 2],
    members: Vec<(Identity, Vec<i32>)>,
}

impl Saved {
    pub fn of<S: Replicate>(set: &Set<S>) -> Self {
        let member = |entity: &foretick_shared_sim::Entity<S>| {
            let mut lanes = Vec::new();
            entity.state.pack(&mut |lane| lanes.push(lane));
            (Identity::of(entity), lanes)
        };
        Self {
            counts: [set.spawned, set.raised],
            members: set.entities.iter().map(member).collect(),
        }
    }

    fn restore<S: Replicate>(&self) -> Set<S> {
        let entity = |(identity, lanes): &(Identity, Vec<i32>)| {
            identity.entity(unpack_from(identity.kind.into(), lanes))
        };
        Set {
            entities: self.members.iter().map(entity).collect(),
            spawned: self.counts[0],
            raised: self.counts[1],
        }
    }

    /// A line for each field in which `other` differs, with this value first.
    pub fn differences(&self, other: &Saved, schema: &Schema) -> Vec<String> {
        let mut lines = Vec::new();
        for (identity, lanes) in &self.members {
            let (id, kind) = (identity.id, schema.kinds.get(usize::from(identity.kind)));
            match (other.members.iter().find(|(theirs, _)| theirs.id == id), kind) {
                (Some((theirs, others)), Some(kind)) if theirs == identity => {
                    for ((lane, &a), &b) in
                        kind.lanes.iter().zip(lanes).zip(others).filter(|((_, a), b)| a != b)
                    {
                        let [a, b] = [a, b].map(|steps| f64::from(steps) * lane.unit);
                        lines.push(format!("{}.{} of {id}: {a} against {b}", kind.name, lane.name));
                    }
                }
                (Some(_), _) => {
                    lines.push(format!("{id}: another kind, or teleported in only one"))
                }
                (None, _) => lines.push(format!("{id}: only in the first")),
            }
        }
        let extra = other
            .members
            .iter()
            .filter(|(theirs, _)| self.members.iter().all(|(ours, _)| ours.id != theirs.id));
        lines.extend(extra.map(|(theirs, _)| format!("{}: only in the second", theirs.id)));
        for (name, (a, b)) in
            ["spawns", "effects and shots"].iter().zip(self.counts.iter().zip(other.counts))
        {
            lines.extend((*a != b).then(|| format!("the count of {name}: {a} against {b}")));
        }
        lines
    }
}

/// A line for each field in which two sets differ.
pub fn differences<S: Replicate>(first: &Set<S>, second: &Set<S>) -> Vec<String> {
    Saved::of(first).differences(&Saved::of(second), &Schema::of::<S>())
}

/// The same state and the same inputs, and two results. The game's step reads something that is not
/// in its arguments, or does arithmetic that differs between machines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Desync {
    pub(crate) build: Build,
    pub(crate) setup: SetupHash,
    pub(crate) tick_rate: u32,
    pub(crate) player: PlayerId,
    /// The last tick on which both agreed, its state, and the input of each tick since.
    pub(crate) agreed: Tick,
    pub(crate) start: Saved,
    pub(crate) inputs: Vec<[i32; foretick_proto::input_log::MAX_INPUT_LANES]>,
    /// For the common set, in place of those inputs.
    #[serde(default)]
    pub(crate) records: Vec<TickRecord>,
    pub(crate) client: Saved,
    pub(crate) server: Saved,
    pub(crate) fields: Vec<String>,
}

/// Bytes that are not a [`Desync`] of this game and setup.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the desync cannot be run again: {0}")]
pub struct DesyncError(String);

/// What came of running a [`Desync`] again. Each list has a line for each field that differs, with
/// the new result first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reproduction {
    /// How the result differs from the client's.
    pub from_client: Vec<String>,
    /// How it differs from the server's.
    pub from_server: Vec<String>,
}

impl Desync {
    /// The tick on which the results were seen to differ.
    pub fn tick(&self) -> Tick {
        self.agreed + (self.inputs.len() + self.records.len()) as i32
    }

    /// A line for each field that differs, with the client's value first.
    pub fn fields(&self) -> &[String] {
        &self.fields
    }

    /// The contents of a small file for [`Desync::reproduce`].
    pub fn to_bytes(&self) -> Vec<u8> {
        [MAGIC, &record::encode(self).expect("a desync is plain data")].concat()
    }

    /// Runs the ticks in a desync's file again, on this machine.
    ///
    /// # Errors
    /// If the bytes are not such a file, or are from another game, version or setup.
    pub fn reproduce<G: Game>(setup: &G::Setup, file: &[u8]) -> Result<Reproduction, DesyncError> {
        let body = file
            .strip_prefix(MAGIC)
            .ok_or_else(|| DesyncError("this is not a desync file".into()))?;
        let this: Self = record::decode::<_, LARGE>(body).map_err(|error| DesyncError(error.0))?;
        if let Some(difference) =
            Build::of::<G>().difference(&this.build, "this program", "the file")
        {
            return Err(DesyncError(difference));
        }
        if !(1..=Pace::MAX_TICK_RATE).contains(&this.tick_rate) {
            return Err(DesyncError(format!("it has a tick rate of {}", this.tick_rate)));
        }
        let setup =
            PackedSetup::pack::<G>(setup).map_err(|error| DesyncError(error.to_string()))?;
        if setup.hash() != this.setup {
            return Err(DesyncError(
                "it is from a match with another level or other settings".into(),
            ));
        }
        let game = setup.build::<G>().map_err(|error| DesyncError(error.to_string()))?;
        let (mut set, mut stepper) = (this.start.restore(), Stepper::new(this.tick_rate));
        for (&lanes, after) in this.inputs.iter().zip(1..) {
            let input = PackedInput { lanes, claim: None }.unpack();
            stepper.run(
                &game,
                this.agreed + after,
                &Inputs::Player(this.player, &input),
                &mut set,
                &mut (),
            );
        }
        for (record, after) in this.records.iter().zip(1..) {
            let inputs: Vec<_> = record
                .inputs
                .iter()
                .map(|(player, lanes)| (*player, unpack_from(0, lanes)))
                .collect();
            stepper.run(&game, this.agreed + after, &Inputs::Everyone(&inputs), &mut set, &mut ());
            record.patch.apply(&mut set);
        }
        let (result, schema) = (Saved::of(&set), Schema::of::<G::State>());
        Ok(Reproduction {
            from_client: result.differences(&this.client, &schema),
            from_server: result.differences(&this.server, &schema),
        })
    }
}

impl fmt::Display for Desync {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "desync at tick {}, client against server: {}",
            self.tick(),
            self.fields.join("; ")
        )
    }
}
