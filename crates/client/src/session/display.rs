//! Composes a frame: predicted entities between their last two ticks, the others between two
//! snapshots, and on top of both the fading offsets that hide each jump.

use std::collections::{BTreeMap, VecDeque};

use foretick_proto::snapshot::{Identity, WINDOW};
use foretick_shared_sim::game::{MAX_COMMON_ENTITIES, MAX_SET_ENTITIES, Set};
use foretick_shared_sim::replicate::{Kind, MAX_LANES, pack_into};
use foretick_shared_sim::{Entity, EntityId, Replicate};

use super::tracks::{Moment, Tracks};

/// Seconds over which an entity passes between predicted and interpolated. The two are a round
/// trip apart, so a fade as short as a correction's would look like a jump.
const HANDOVER: f64 = 0.5;
const MOST_FADES: usize = MAX_COMMON_ENTITIES + 4 * MAX_SET_ENTITIES;
const MOST_RETIRED: usize = 128;

type Lanes = [f64; MAX_LANES];

/// Where an entity is drawn, or by how much it is drawn out of place.
struct Pose {
    identity: Identity,
    predicted: bool,
    lanes: Lanes,
}

struct Fade {
    offset: Pose,
    /// Local times, in seconds.
    start: f64,
    end: f64,
}

/// A predicted set at `tick` and the tick before, and how far the frame is from one to the other.
pub struct Blend<'a, S> {
    pub sets: [Option<&'a Set<S>>; 2],
    pub tick: i64,
    pub share: f64,
}

/// What a frame is drawn from.
pub struct Sources<'a, S> {
    pub own: Blend<'a, S>,
    pub common: Blend<'a, S>,
    /// The player's own set as the server last confirmed it.
    pub confirmed: Option<&'a Set<S>>,
    pub tracks: &'a Tracks,
    pub moment: Option<Moment>,
    pub now: f64,
}

#[derive(Default)]
pub struct Display {
    fades: BTreeMap<EntityId, Fade>,
    /// Entities that ended while predicted, each with the tick. The snapshots still hold their past,
    /// which is not drawn again.
    retired: VecDeque<(EntityId, i64)>,
    /// The entities that a rewind may move, and where they were drawn before it.
    moved: Vec<EntityId>,
    before: Vec<Pose>,
}

fn exact<S: Replicate>(entity: &Entity<S>) -> Lanes {
    let mut lanes = [0; MAX_LANES];
    pack_into(&entity.state, &mut lanes);
    lanes.map(f64::from)
}

impl<S> Sources<'_, S> {
    fn kind(&self, identity: Identity) -> &Kind {
        &self.tracks.frames.layout.schema.kinds[usize::from(identity.kind)]
    }

    fn is_predicted(&self, id: EntityId) -> bool {
        [self.own.sets[1], self.common.sets[1], self.confirmed]
            .iter()
            .flatten()
            .any(|set| set.get(id).is_some())
    }
}

impl Display {
    /// Calls `visit` with each entity that is `wanted`, its lanes, and the moment that it shows if it is predicted.
    pub fn compose<S: Replicate>(
        &self,
        from: &Sources<'_, S>,
        wanted: impl Fn(EntityId) -> bool,
        visit: impl FnMut(Identity, &[f64], Option<f64>),
    ) {
        self.compose_at(from, from.moment, wanted, visit);
    }

    fn compose_at<S: Replicate>(
        &self,
        from: &Sources<'_, S>,
        moment: Option<Moment>,
        wanted: impl Fn(EntityId) -> bool,
        mut visit: impl FnMut(Identity, &[f64], Option<f64>),
    ) {
        let mut finish = |identity: Identity, lanes: &mut [f64], predicted| {
            let fade = self.fades.get(&identity.id);
            if let Some(fade) =
                fade.filter(|fade| fade.offset.identity == identity && fade.end > from.now)
            {
                let left = ((fade.end - from.now) / (fade.end - fade.start)).min(1.0);
                from.kind(identity).add_offset(lanes, &fade.offset.lanes, left);
            }
            visit(identity, lanes, predicted);
        };
        for (&Blend { sets, tick, share }, first) in
            [(&from.common, None), (&from.own, from.common.sets[1])]
        {
            let is_new = |entity: &&Entity<S>| {
                wanted(entity.id()) && first.is_none_or(|set| set.get(entity.id()).is_none())
            };
            for entity in sets[1].iter().flat_map(|set| &set.entities).filter(is_new) {
                let (identity, mut lanes) = (Identity::of(entity), exact(entity));
                let earlier = sets[0].and_then(|set| set.get(entity.id()));
                if let Some(earlier) = earlier
                    .filter(|&earlier| Identity::of(earlier) == identity && earlier != entity)
                {
                    let mut way = exact(earlier);
                    from.kind(identity).subtract(&mut way, &lanes);
                    from.kind(identity).advance(&mut lanes, &way, 1.0 - share);
                }
                finish(identity, &mut lanes, Some((tick - 1) as f64 + share));
            }
        }
        if let Some(moment) = moment {
            let watched = |id| {
                wanted(id)
                    && !from.is_predicted(id)
                    && self.retired.iter().all(|&(ended, at)| ended != id || moment.at >= at as f64)
            };
            from.tracks.draw(moment, watched, |identity, lanes| finish(identity, lanes, None));
        }
    }

    /// Appends where the entities with these ids, which are in order, are drawn.
    fn poses<S: Replicate>(&self, from: &Sources<'_, S>, ids: &[EntityId], poses: &mut Vec<Pose>) {
        let moment = from.moment.filter(|_| ids.iter().any(|&id| !from.is_predicted(id)));
        self.compose_at(
            from,
            moment,
            |id| ids.binary_search(&id).is_ok(),
            |identity, drawn, predicted| {
                let mut lanes = [0.0; MAX_LANES];
                lanes[..drawn.len()].copy_from_slice(drawn);
                poses.push(Pose { identity, predicted: predicted.is_some(), lanes });
            },
        );
    }

    /// Notes that the server's set has gone from `old` to `new`.
    pub fn retire<S>(&mut self, old: &Set<S>, new: &Set<S>, tracks: &Tracks) {
        self.retired.retain(|&(_, at)| tracks.newest - at < WINDOW.into());
        for entity in old
            .entities
            .iter()
            .filter(|entity| new.get(entity.id()).is_none() && !tracks.lives(entity.id()))
        {
            if self.retired.len() == MOST_RETIRED {
                self.retired.pop_front();
            }
            self.retired.push_back((entity.id(), tracks.newest));
        }
    }

    /// Before a rewind: notes where the entities that it may move are drawn.
    pub fn before_rewind<S: Replicate>(
        &mut self,
        from: &Sources<'_, S>,
        moved: impl Iterator<Item = EntityId>,
    ) {
        let mut before = std::mem::take(&mut self.before);
        self.moved.clear();
        self.moved.extend(moved);
        self.moved.sort_unstable();
        before.clear();
        self.poses(from, &self.moved, &mut before);
        before.sort_unstable_by_key(|pose| pose.identity.id);
        self.before = before;
    }

    /// After it: starts fades from there, of `smoothing` seconds. A teleport gets none.
    pub fn after_rewind<S: Replicate>(&mut self, from: &Sources<'_, S>, smoothing: f64) {
        let (mut poses, now) = (std::mem::take(&mut self.before), from.now);
        let ends: Vec<_> = poses
            .iter()
            .map(|pose| self.fades.remove(&pose.identity.id).map_or(now, |fade| fade.end))
            .collect();
        self.fades.retain(|_, fade| fade.end > now);
        self.poses(from, &self.moved, &mut poses);

        let (before, after) = poses.split_at(ends.len());
        for new in after {
            let at = before.binary_search_by_key(&new.identity.id, |old| old.identity.id);
            let Some(at) = at.ok().filter(|&at| before[at].identity == new.identity) else {
                continue;
            };
            let (kind, mut lanes, handover) =
                (from.kind(new.identity), before[at].lanes, before[at].predicted != new.predicted);
            kind.offset(&mut lanes, &new.lanes);
            kind.lanes
                .iter()
                .zip(&mut lanes)
                .filter(|(lane, _)| handover && lane.owner)
                .for_each(|(_, way)| *way = 0.0);
            let end = ends[at].max(now + if handover { HANDOVER } else { smoothing });
            if end > now
                && self.fades.len() < MOST_FADES
                && lanes[..kind.lanes.len()].iter().any(|way| way.abs() > 0.5)
            {
                self.fades.insert(
                    new.identity.id,
                    Fade { offset: Pose { lanes, ..*new }, start: now, end },
                );
            }
        }
        self.before = poses;
    }
}
