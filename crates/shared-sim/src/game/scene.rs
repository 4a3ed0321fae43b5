//! The world as one player drew it, and shots into it.

use std::time::Duration;

use glam::{DVec3, Vec3};
use serde::{Deserialize, Serialize};

use super::entity::search;
use super::{Entity, EntityId, Game, PlayerId};
use crate::Tick;

/// A ray, or with a radius a swept sphere.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ray {
    /// Where it starts.
    pub origin: DVec3,
    /// Its direction, of length 1.
    pub direction: Vec3,
    /// How far it reaches, in metres. It may be infinite.
    pub range: f32,
    /// The sphere's radius in metres, or 0.
    pub radius: f32,
}

impl Ray {
    /// The point `distance` metres along it.
    pub fn at(&self, distance: f32) -> DVec3 {
        self.origin + (self.direction * distance).as_dvec3()
    }
}

/// The first thing in a ray's way.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The entity, or `None` for the level.
    pub entity: Option<EntityId>,
    /// How far along the ray, in metres.
    pub distance: f32,
    /// The part of the entity, as [`Game::hit_part`] numbers them.
    pub part: usize,
}

/// How far back the server looked for a shot. Each span is counted from the tick that ran it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "LagCompensation", alias = "rewind")]
pub struct Receipt {
    /// The age of the moment that the shooter says it drew.
    pub claimed: Duration,
    /// The most that the shooter's measured delay, and the room's cap, allowed.
    pub allowed: Duration,
    /// How far the shot's start was moved, in metres, to where the shooter had predicted it. That is
    /// done only within a round trip of a cause for a correction, up to the room's
    /// `max_muzzle_shift`, and not through a wall.
    pub shifted: f32,
}

impl Receipt {
    #[doc(hidden)]
    pub fn new(claimed: Duration, allowed: Duration) -> Self {
        Self { claimed, allowed, shifted: 0.0 }
    }
    /// The age of the moment that the shot was judged in.
    pub fn rewound(&self) -> Duration {
        self.claimed.min(self.allowed)
    }

    /// Whether the claim was cut short.
    pub fn clamped(&self) -> bool {
        self.claimed > self.allowed
    }
}

/// A shot that a step fired with [`Step::shoot`](super::Step::shoot), and what it hit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Shot {
    /// Who fired it, or `PlayerId(0)` if no player did.
    pub player: PlayerId,
    /// The tick of the input that fired it.
    pub tick: Tick,
    /// Its path.
    pub ray: Ray,
    /// What it hit. An entity may have died since the moment that the shooter drew.
    pub hit: Option<Hit>,
    /// On the server, how far it rewound.
    pub receipt: Option<Receipt>,
}

impl Shot {
    /// A shot into `scene` that passes through the shooter's own entities.
    #[doc(hidden)]
    pub fn judge<G: Game>(
        game: &G,
        scene: &Scene<G::State>,
        player: PlayerId,
        tick: Tick,
        ray: Ray,
    ) -> Self {
        let hit = scene.cast(game, &ray, |entity| entity.player != Some(player));
        Self { player, tick, ray, hit, receipt: None }
    }

    /// The entity that it hit.
    pub fn victim(&self) -> Option<EntityId> {
        self.hit?.entity
    }
}

/// The entities that one player draws in one frame, in the order of their ids.
///
/// Those that it predicts are whole. The others are as onlookers get them.
#[derive(Clone, Debug, PartialEq)]
#[doc(alias = "interpolated", alias = "RenderState")]
pub struct Scene<S> {
    entities: Vec<Entity<S>>,
}

impl<S> Default for Scene<S> {
    fn default() -> Self {
        Self { entities: Vec::new() }
    }
}

impl<S> Scene<S> {
    /// Replaces the contents. `fill` may push entities in any order.
    #[doc(hidden)]
    pub fn rebuild(&mut self, fill: impl FnOnce(&mut Vec<Entity<S>>)) {
        self.entities.clear();
        fill(&mut self.entities);
        self.entities.sort_unstable_by_key(|entity| entity.id);
    }

    /// Every entity.
    pub fn entities(&self) -> &[Entity<S>] {
        &self.entities
    }

    /// One entity.
    pub fn get(&self, id: EntityId) -> Option<&Entity<S>> {
        search(&self.entities, id).ok().map(|at| &self.entities[at])
    }

    /// The first entity that `player` drives.
    pub fn entity_of(&self, player: PlayerId) -> Option<&Entity<S>> {
        self.entities.iter().find(|entity| entity.player == Some(player))
    }

    /// The first thing in the ray's way: the level, or an entity that `counts`.
    pub fn cast<G: Game<State = S>>(
        &self,
        game: &G,
        ray: &Ray,
        counts: impl Fn(&Entity<S>) -> bool,
    ) -> Option<Hit> {
        let level = game.hit_level(ray).map(|distance| Hit { entity: None, distance, part: 0 });
        let entities = self.entities.iter().filter(|entity| counts(entity)).filter_map(|entity| {
            let (distance, part) = game.hit_part(&entity.state, ray)?;
            Some(Hit { entity: Some(entity.id), distance, part })
        });
        (level.into_iter().chain(entities))
            .filter(|hit| hit.distance <= ray.range)
            .min_by(|a, b| a.distance.total_cmp(&b.distance))
    }
}
