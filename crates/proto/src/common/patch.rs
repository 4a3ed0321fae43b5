//! What turns one set into another.

use foretick_shared_sim::game::{MAX_COMMON_ENTITIES, Set};
use foretick_shared_sim::replicate::{MAX_LANES, Schema, pack_into, unpack_from};
use foretick_shared_sim::{Entity, EntityId, Replicate};
use serde::{Deserialize, Serialize};

use crate::bits::{BitReader, BitWriter, Malformed};
use crate::snapshot::Identity;

/// The entities to remove from a set, and those to change or add. Each list is in the order of ids.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Patch {
    removed: Vec<EntityId>,
    /// With each lane's new value, if it has one. Those of a new entity or kind start from zero.
    changed: Vec<(Identity, Vec<Option<i32>>)>,
}

/// The lanes from which an entity of this identity is changed.
fn lanes_in<S: Replicate>(set: &Set<S>, identity: Identity) -> [i32; MAX_LANES] {
    let mut lanes = [0; MAX_LANES];
    if let Some(entity) =
        set.get(identity.id).filter(|entity| entity.state.kind() == usize::from(identity.kind))
    {
        pack_into(&entity.state, &mut lanes);
    }
    lanes
}

impl Patch {
    /// The one that turns `from` into `to`.
    pub fn between<S: Replicate>(from: &Set<S>, to: &Set<S>) -> Self {
        let mut patch = Self::default();
        if from.entities == to.entities {
            return patch;
        }
        patch
            .removed
            .extend(from.entities.iter().map(Entity::id).filter(|&id| to.get(id).is_none()));
        for entity in to.entities.iter().filter(|&entity| from.get(entity.id()) != Some(entity)) {
            let (identity, mut lanes) = (Identity::of(entity), Vec::new());
            let mut before = lanes_in(from, identity).into_iter();
            entity
                .state
                .pack(&mut |lane| lanes.push((before.next() != Some(lane)).then_some(lane)));
            patch.changed.push((identity, lanes));
        }
        patch
    }

    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.changed.is_empty()
    }

    /// Makes its changes.
    pub fn apply<S: Replicate>(&self, set: &mut Set<S>) {
        set.entities.retain(|entity| self.removed.binary_search(&entity.id()).is_err());
        for (identity, changes) in &self.changed {
            let mut lanes = lanes_in(set, *identity);
            lanes
                .iter_mut()
                .zip(changes)
                .for_each(|(lane, change)| *lane = change.unwrap_or(*lane));
            let entity = identity.entity(unpack_from(identity.kind.into(), &lanes));
            match set.entities.binary_search_by_key(&identity.id, Entity::id) {
                Ok(at) => set.entities[at] = entity,
                Err(at) if set.entities.len() < MAX_COMMON_ENTITIES => {
                    set.entities.insert(at, entity)
                }
                Err(_) => {}
            }
        }
    }

    pub(super) fn write(&self, out: &mut BitWriter) {
        out.number(self.removed.len() as u32, 0);
        self.removed
            .iter()
            .flat_map(|id| [id.0 >> 32, id.0])
            .for_each(|half| out.sized(half as i32));
        out.number(self.changed.len() as u32, 0);
        for (identity, lanes) in &self.changed {
            identity.write(out);
            for lane in lanes {
                out.flag(lane.is_some());
                lane.iter().for_each(|&value| out.sized(value));
            }
        }
    }

    pub(super) fn read(bits: &mut BitReader<'_>, schema: &Schema) -> Result<Self, Malformed> {
        let count = |bits: &mut BitReader<'_>| {
            let count = bits.number(0) as usize;
            (count <= MAX_COMMON_ENTITIES)
                .then_some(count)
                .ok_or(Malformed("its common set is too large"))
        };
        let mut patch = Self::default();
        for _ in 0..count(bits)? {
            let [high, low] = [(); 2].map(|()| u64::from(bits.sized() as u32));
            patch.removed.push(EntityId(high << 32 | low));
            bits.check()?;
        }
        for _ in 0..count(bits)? {
            let identity = Identity::read(bits, schema.kinds.len())?;
            let lanes = schema.kinds[usize::from(identity.kind)].lanes.iter();
            patch
                .changed
                .push((identity, lanes.map(|_| bits.flag().then(|| bits.sized())).collect()));
            bits.check()?;
        }
        Ok(patch)
    }
}

/// FNV-1a over ids, kinds and lanes.
pub fn hash<S: Replicate>(entities: &[Entity<S>]) -> u64 {
    let mut hash = 0xCBF2_9CE4_8422_2325u64;
    let mut mix = |value: u64| hash = (hash ^ value).wrapping_mul(0x0100_0000_01B3);
    for entity in entities {
        mix(entity.id().0);
        mix(entity.state.kind() as u64);
        entity.state.pack(&mut |lane| mix(lane.cast_unsigned().into()));
    }
    hash
}
