//! Composes a frame: predicted entities between their last two ticks, the others between two
//! snapshots, and on top of both the fading offsets that hide each jump.

use std::collections::VecDeque;

use foretick_proto::snapshot::{Identity, WINDOW};
use foretick_shared_sim::game::{MAX_SET_ENTITIES, Set};
use foretick_shared_sim::replicate::{Kind, MAX_LANES, pack_into};
use foretick_shared_sim::{Entity, EntityId, Replicate};

use super::tracks::{Moment, Tracks};

/// Seconds over which an entity passes between predicted and interpolated. The two are a round
/// trip apart, so a fade as short as a correction's would look like a jump.
const HANDOVER: f64 = 0.5;
const MOST_FADES: usize = 4 * MAX_SET_ENTITIES;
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

/// What a frame is drawn from.
pub struct Sources<'a, S> {
    /// The predicted set at the last two ticks, and how far the frame is from one to the other.
    pub sets: [Option<&'a Set<S>>; 2],
    pub share: f64,
    /// The set as the server last confirmed it.
    pub confirmed: Option<&'a Set<S>>,
    pub tracks: &'a Tracks,
    pub moment: Option<Moment>,
    pub now: f64,
}

#[derive(Default)]
pub struct Display {
    fades: Vec<Fade>,
    /// Entities that ended while predicted, each with the tick. The snapshots still hold their past,
    /// which is not drawn again.
    retired: VecDeque<(EntityId, i64)>,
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
        [self.sets[1], self.confirmed].iter().flatten().any(|set| set.get(id).is_some())
    }
}

impl Display {
    /// Calls `visit` with each entity that is `wanted`, its lanes, and whether it is predicted.
    pub fn compose<S: Replicate>(
        &self,
        from: &Sources<'_, S>,
        wanted: impl Fn(EntityId) -> bool,
        mut visit: impl FnMut(Identity, &[f64], bool),
    ) {
        let mut finish = |identity: Identity, lanes: &mut [f64], predicted| {
            if let Some(fade) = self
                .fades
                .iter()
                .find(|fade| fade.offset.identity == identity && fade.end > from.now)
            {
                let left = ((fade.end - from.now) / (fade.end - fade.start)).min(1.0);
                from.kind(identity).advance(lanes, &fade.offset.lanes, left);
            }
            visit(identity, lanes, predicted);
        };
        for entity in
            from.sets[1].iter().flat_map(|set| &set.entities).filter(|entity| wanted(entity.id()))
        {
            let (identity, mut lanes) = (Identity::of(entity), exact(entity));
            let earlier = from.sets[0].and_then(|set| set.get(entity.id()));
            if let Some(earlier) = earlier.filter(|earlier| Identity::of(earlier) == identity) {
                let mut way = exact(earlier);
                from.kind(identity).subtract(&mut way, &lanes);
                from.kind(identity).advance(&mut lanes, &way, 1.0 - from.share);
            }
            finish(identity, &mut lanes, true);
        }
        if let Some(moment) = from.moment {
            let watched = |id| {
                wanted(id)
                    && !from.is_predicted(id)
                    && self.retired.iter().all(|&(ended, at)| ended != id || moment.at >= at as f64)
            };
            from.tracks.draw(moment, watched, |identity, lanes| finish(identity, lanes, false));
        }
    }

    fn poses<S: Replicate>(
        &self,
        from: &Sources<'_, S>,
        wanted: impl Fn(EntityId) -> bool,
        poses: &mut Vec<Pose>,
    ) {
        self.compose(from, wanted, |identity, drawn, predicted| {
            let mut lanes = [0.0; MAX_LANES];
            lanes[..drawn.len()].copy_from_slice(drawn);
            poses.push(Pose { identity, predicted, lanes });
        });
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

    /// Before a rewind to `truth`: notes where everything that it may move is drawn.
    pub fn before_rewind<S: Replicate>(&mut self, from: &Sources<'_, S>, truth: &Set<S>) {
        let mut before = std::mem::take(&mut self.before);
        before.clear();
        let joins = truth.entities.iter().any(|entity| !from.is_predicted(entity.id()));
        let from = Sources { moment: from.moment.filter(|_| joins), ..*from };
        self.poses(&from, |id| from.is_predicted(id) || truth.get(id).is_some(), &mut before);
        self.before = before;
    }

    /// After it: starts fades from there, of `smoothing` seconds. A teleport gets none.
    pub fn after_rewind<S: Replicate>(&mut self, from: &Sources<'_, S>, smoothing: f64) {
        let (mut poses, now) = (std::mem::take(&mut self.before), from.now);
        let count = poses.len();
        let mut ends = [now; 2 * MAX_SET_ENTITIES];
        self.fades.retain(|fade| {
            let moved = poses
                .iter()
                .zip(&mut ends)
                .find(|(pose, _)| pose.identity.id == fade.offset.identity.id);
            moved.map(|(_, end)| *end = fade.end).is_none() && fade.end > now
        });
        let ids: [_; 2 * MAX_SET_ENTITIES] =
            std::array::from_fn(|at| poses.get(at).map(|pose| pose.identity.id));
        let leaves = ids.iter().flatten().any(|&id| !from.is_predicted(id));
        self.poses(
            &Sources { moment: from.moment.filter(|_| leaves), ..*from },
            |id| ids.contains(&Some(id)),
            &mut poses,
        );

        let (before, after) = poses.split_at(count);
        for (old, end) in before.iter().zip(ends) {
            let Some(new) = after.iter().find(|new| new.identity == old.identity) else { continue };
            let (kind, mut lanes, handover) =
                (from.kind(old.identity), old.lanes, old.predicted != new.predicted);
            kind.subtract(&mut lanes, &new.lanes);
            kind.lanes
                .iter()
                .zip(&mut lanes)
                .filter(|(lane, _)| handover && lane.owner)
                .for_each(|(_, way)| *way = 0.0);
            let end = end.max(now + if handover { HANDOVER } else { smoothing });
            if end > now
                && self.fades.len() < MOST_FADES
                && lanes[..kind.lanes.len()].iter().any(|way| way.abs() > 0.5)
            {
                self.fades.push(Fade { offset: Pose { lanes, ..*new }, start: now, end });
            }
        }
        self.before = poses;
    }
}
