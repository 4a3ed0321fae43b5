//! The server's world, as a game's rules see it.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use glam::DVec3;

use super::entity::search;
use super::requests::Requests;
use super::sharing::Sharing;
use super::step::{fits, has_nan};
use super::{
    Audience, Claims, Entity, EntityId, Game, InputDelay, Outbox, Owner, PlayerId, Receipt, Scene,
    SendError, Shot, encode_event,
};
use crate::{Replicate, Rng, Tick};

/// The most entities in one world.
pub const MAX_ENTITIES: usize = 1 << 16;
/// An event is refused if everyone who could get it already has this many bytes waiting.
const MOST_BACKLOG: usize = 16 << 20;

/// The most entities that one client's view is centred on.
pub const MAX_WATCHED: usize = 8;
/// The longest reason for a kick, in characters.
const MOST_REASON: usize = 400;

/// What has become of a client, for [`Game::presence`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Presence {
    /// A spectator has joined.
    SpectatorJoined,
    /// A spectator is about to leave.
    SpectatorLeft,
    /// A player or a spectator has been out of reach for 2 s. It keeps its seat for the grace period.
    Away,
    /// It is within reach again.
    Back,
}

/// Something that the rules asked for and did not get. The server logs it too.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct WorldError(String);

pub(super) struct Seat<G: Game> {
    pub name: String,
    pub spectator: bool,
    /// The entities that it predicts, in order.
    pub members: Vec<EntityId>,
    /// What it drew when it made this tick's input, if the input says so.
    pub receipt: Option<Receipt>,
    pub scene: Scene<G::State>,
    pub backlog: usize,
    pub claims: Claims,
    /// The entities that its view is centred on, if not its own.
    pub watched: Vec<EntityId>,
    /// Whether the map has changed under it, and it has yet to load the new one.
    pub is_loading: bool,
}

/// Every entity and player in a room. Only the server has it.
pub struct World<G: Game> {
    /// What no client sees.
    pub secrets: G::Secrets,
    /// Random numbers that a replay repeats.
    pub rng: Rng,
    pub(super) tick: Tick,
    pub(super) dt: f32,
    pub(super) entities: Vec<Entity<G::State>>,
    pub(super) seats: BTreeMap<PlayerId, Seat<G>>,
    /// For each predicted entity, the player whose step of it counts.
    pub(super) keepers: BTreeMap<EntityId, PlayerId>,
    /// Entities that the rules may have moved off their grid; `None` stands for all of them.
    pub(super) unsnapped: Option<Vec<EntityId>>,
    pub(super) effects: Vec<(EntityId, G::Effect)>,
    pub(super) shots: Vec<Shot>,
    pub(super) outbox: Outbox,
    events: PhantomData<G::Event>,
    pub(super) sharing: Sharing,
    pub(super) requests: Requests<G>,
    pub(super) kicks: BTreeMap<PlayerId, String>,
    /// The latest thing that this tick has been refused.
    pub(super) refusal: Option<WorldError>,
    pub(super) spawned: u32,
    pub(super) ended: bool,
    pub(super) input_delay: InputDelay,
    room: String,
    first_nan: Option<String>,
}

impl<G: Game> World<G> {
    pub(super) fn new(tick: Tick, tick_rate: u32, seed: u64, room: &str) -> Self {
        Self {
            secrets: G::Secrets::default(),
            rng: Rng::new(seed),
            tick,
            dt: 1.0 / tick_rate as f32,
            entities: Vec::new(),
            seats: BTreeMap::new(),
            keepers: BTreeMap::new(),
            unsnapped: Some(Vec::new()),
            effects: Vec::new(),
            shots: Vec::new(),
            outbox: Outbox::default(),
            events: PhantomData,
            sharing: Sharing::default(),
            requests: Requests::new(),
            kicks: BTreeMap::new(),
            refusal: None,
            spawned: 0,
            ended: false,
            input_delay: InputDelay::default(),
            room: room.into(),
            first_nan: None,
        }
    }

    /// The tick being run.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The length of a tick, in seconds.
    pub fn dt(&self) -> f32 {
        self.dt
    }

    /// The room's name, by which a game can choose its mode or its map. A client chose it, unless
    /// a join token did.
    pub fn room(&self) -> &str {
        &self.room
    }

    /// The players, without the spectators, in the order that they joined.
    pub fn players(&self) -> impl Iterator<Item = PlayerId> {
        self.seats.iter().filter(|(_, seat)| !seat.spectator).map(|(&player, _)| player)
    }

    /// The name of a player or a spectator. It is the user's own text.
    pub fn name(&self, player: PlayerId) -> Option<&str> {
        self.seats.get(&player).map(|seat| seat.name.as_str())
    }

    /// The spectators, in the order that they joined.
    pub fn spectators(&self) -> impl Iterator<Item = PlayerId> {
        self.seats.iter().filter(|(_, seat)| seat.spectator).map(|(&client, _)| client)
    }

    /// What the join token of a player or a spectator says besides its name and its room.
    pub fn claims(&self, player: PlayerId) -> Option<&Claims> {
        self.seats.get(&player).map(|seat| &seat.claims)
    }

    /// Removes a player or a spectator after this tick. Its client reads `reason`, and cannot resume.
    pub fn kick(&mut self, player: PlayerId, reason: &str) {
        if self.seats.contains_key(&player) {
            self.kicks.entry(player).or_insert_with(|| crate::text::plain(reason, MOST_REASON));
        }
    }

    /// Centres a client's view distance on these entities, or with none on its own again. Where one
    /// has been removed, the view stays.
    ///
    /// # Errors
    /// If there are more than 8.
    #[doc(alias = "follow", alias = "interest")]
    pub fn watch(&mut self, client: PlayerId, entities: &[EntityId]) -> Result<(), WorldError> {
        if entities.len() > MAX_WATCHED {
            return Err(self.refuse(format!(
                "{client} can watch {MAX_WATCHED} entities, not {}",
                entities.len()
            )));
        }
        self.seats.entry(client).and_modify(|seat| entities.clone_into(&mut seat.watched));
        Ok(())
    }

    #[doc(hidden)]
    pub fn watched_by(&self, client: PlayerId) -> &[EntityId] {
        self.seats.get(&client).map_or(&[], |seat| &seat.watched)
    }

    pub(super) fn refuse(&mut self, why: String) -> WorldError {
        self.refusal.insert(WorldError(why)).clone()
    }

    /// Every entity, in the order of their ids.
    pub fn entities(&self) -> &[Entity<G::State>] {
        &self.entities
    }

    /// Every entity, to change. In a large world [`World::get_mut`] costs less.
    pub fn entities_mut(&mut self) -> impl Iterator<Item = &mut Entity<G::State>> {
        self.unsnapped = None;
        self.entities.iter_mut()
    }

    /// One entity.
    pub fn get(&self, id: EntityId) -> Option<&Entity<G::State>> {
        search(&self.entities, id).ok().map(|at| &self.entities[at])
    }

    /// One entity, to change.
    pub fn get_mut(&mut self, id: EntityId) -> Option<&mut Entity<G::State>> {
        let at = search(&self.entities, id).ok()?;
        match &mut self.unsnapped {
            Some(ids) if ids.len() < self.entities.len() => ids.push(id),
            all => *all = None,
        }
        Some(&mut self.entities[at])
    }

    /// The first entity that `player` drives.
    pub fn entity_of(&self, player: PlayerId) -> Option<&Entity<G::State>> {
        self.driven_by(player).next()
    }

    pub(super) fn driven_by(&self, player: PlayerId) -> impl Iterator<Item = &Entity<G::State>> {
        let (all, own) = if G::PREDICT_EVERYONE {
            (&self.entities[..], &[][..])
        } else {
            (&[][..], self.predicted_by(player))
        };
        all.iter()
            .chain(own.iter().filter_map(|&id| self.get(id)))
            .filter(move |entity| entity.player == Some(player))
    }

    /// The entities whose position is within `radius` of `centre`. It looks at every entity.
    pub fn within(&self, centre: DVec3, radius: f32) -> impl Iterator<Item = &Entity<G::State>> {
        let reach = f64::from(radius * radius);
        (self.entities.iter()).filter(move |e| {
            e.state.position().is_some_and(|at| at.distance_squared(centre) <= reach)
        })
    }

    /// Adds an entity. In a full world, of 65,536 entities, the id names nothing.
    pub fn spawn(&mut self, state: G::State) -> EntityId {
        let id = EntityId::new(None, self.spawned);
        if has_nan(&state) {
            self.note_not_a_number(id, &state);
        }
        self.spawned = self.spawned.wrapping_add(1);
        self.insert(Entity::new(id, None, 0, state.snapped()));
        id
    }

    /// Adds an entity that `player` drives and predicts.
    ///
    /// In a full set it takes the place of members that the player does not drive. If there is still no room, nobody
    /// drives it, and the server logs that.
    pub fn spawn_for(&mut self, player: PlayerId, state: G::State) -> EntityId {
        let id = self.spawn(state);
        while !self.predict(player, id) {
            let is_spare = |&member: &EntityId| {
                self.get(member).is_some_and(|entity| entity.player != Some(player))
            };
            let Some(spare) = self.predicted_by(player).iter().copied().rfind(is_spare) else {
                self.refuse(format!(
                    "nobody drives {id}: {player} is not playing, or drives all that a set holds"
                ));
                return id;
            };
            self.release(player, spare);
        }
        self.get_mut(id).into_iter().for_each(|entity| entity.player = Some(player));
        id
    }

    pub(super) fn insert(&mut self, entity: Entity<G::State>) {
        if self.entities.len() < MAX_ENTITIES
            && let Err(at) = search(&self.entities, entity.id)
        {
            self.entities.insert(at, entity);
        }
    }

    /// Removes an entity and returns its last state.
    pub fn remove(&mut self, id: EntityId) -> Option<G::State> {
        let entity = self.entities.remove(search(&self.entities, id).ok()?);
        if self.keepers.remove(&id).is_some() {
            self.seats.values_mut().for_each(|seat| seat.members.retain(|&member| member != id));
        }
        self.sharing.remove_all(Owner::Entity(id));
        Some(entity.state)
    }

    /// Removes every entity, for another map.
    pub(super) fn clear(&mut self) {
        self.entities
            .drain(..)
            .for_each(|entity| self.sharing.remove_all(Owner::Entity(entity.id)));
        self.keepers.clear();
        self.effects.clear();
        self.shots.clear();
        for seat in self.seats.values_mut() {
            (seat.members, seat.watched, seat.receipt) = Default::default();
            seat.is_loading = !seat.spectator;
        }
    }

    /// The entities that `player` predicts, besides any common set.
    pub fn predicted_by(&self, player: PlayerId) -> &[EntityId] {
        self.seats.get(&player).map_or(&[], |seat| &seat.members)
    }

    /// Has `player` predict an entity, with its `owner` fields, from the next tick on.
    ///
    /// Several players can predict one entity. Each steps a copy, and the step that counts is that
    /// of the player who drives it, or else of the one named last here. Returns false if either
    /// does not exist, or if the player's set is full: 16 entities, or 176 numbers.
    pub fn predict(&mut self, player: PlayerId, id: EntityId) -> bool {
        let (Some(entity), Some(seat)) = (self.get(id), self.seats.get(&player)) else {
            return false;
        };
        if G::PREDICT_EVERYONE && G::is_common(&entity.state) {
            return !seat.spectator;
        }
        let keeper = entity.player.unwrap_or(player);
        if let Err(at) = seat.members.binary_search(&id) {
            let members = seat.members.iter().filter_map(|&member| self.get(member));
            if seat.spectator || !fits(members.chain([entity]).map(|entity| &entity.state)) {
                return false;
            }
            self.seats.entry(player).and_modify(|seat| seat.members.insert(at, id));
        }
        self.keepers.insert(id, keeper);
        true
    }

    /// Has `player` interpolate an entity again, unless it drives it.
    pub fn stop_predicting(&mut self, player: PlayerId, id: EntityId) {
        if self.get(id).is_some_and(|entity| entity.player != Some(player)) {
            self.release(player, id);
        }
    }

    pub(super) fn release(&mut self, player: PlayerId, id: EntityId) {
        self.seats.entry(player).and_modify(|seat| seat.members.retain(|&member| member != id));
        if self.keepers.get(&id) == Some(&player) {
            match self.seats.iter().find(|(_, seat)| seat.members.contains(&id)) {
                Some((&next, _)) => self.keepers.insert(id, next),
                None => self.keepers.remove(&id),
            };
        }
    }

    /// The effects that this tick's steps raised, each with the entity that raised it.
    pub fn effects(&self) -> &[(EntityId, G::Effect)] {
        &self.effects
    }

    /// The shots that this tick's steps fired, each judged as its shooter drew the world.
    pub fn shots(&self) -> &[Shot] {
        &self.shots
    }

    /// The world as `player` drew it when it made this tick's input, for casts of your own.
    ///
    /// It is there when the input has a `press` in it, or its step shoots.
    pub fn seen_by(&self, player: PlayerId) -> Option<(&Scene<G::State>, Receipt)> {
        let seat = self.seats.get(&player)?;
        Some((&seat.scene, seat.receipt?))
    }

    /// Sends an event, reliably and in order, stamped with this tick. If [`World::try_send`] would
    /// refuse it, the server logs why and counts it.
    pub fn send(&mut self, to: Audience, event: G::Event) {
        if let Err(error) = self.try_send(to, &event) {
            let before = self.outbox.dropped.take().map_or(0, |(count, _)| count);
            self.outbox.dropped = Some((before + 1, error));
        }
    }

    /// Sends an event, or says why not. A burst is paced to each client's link.
    ///
    /// # Errors
    /// If the event is over 8 KiB, if this tick would send a client over 4 MiB, or if everyone who
    /// could get it has a [backlog](World::backlog) of 16 MiB.
    pub fn try_send(&mut self, to: Audience, event: &G::Event) -> Result<(), SendError> {
        let is_behind = |seat: &Seat<G>| seat.backlog >= MOST_BACKLOG;
        let all_behind = match to {
            Audience::Player(player) => self.seats.get(&player).is_some_and(is_behind),
            _ => !self.seats.is_empty() && self.seats.values().all(is_behind),
        };
        if all_behind {
            return Err(SendError::new("16 MiB of events are already waiting"));
        }
        self.outbox.push(to, encode_event(event)?)
    }

    /// The bytes of events from earlier ticks that a client has yet to take, rounded down to 16 KiB.
    /// Past 32 MiB it loses its seat.
    pub fn backlog(&self, player: PlayerId) -> usize {
        self.seats.get(&player).map_or(0, |seat| seat.backlog)
    }

    /// Ends the match after this tick. Every player then leaves, and the clients are told.
    pub fn end_match(&mut self) {
        self.ended = true;
    }

    #[doc(hidden)]
    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// Describes the first state that had a NaN in it.
    #[doc(hidden)]
    pub fn first_nan(&self) -> Option<&str> {
        self.first_nan.as_deref()
    }

    pub(super) fn note_not_a_number(&mut self, id: EntityId, state: &G::State) {
        let tick = self.tick;
        self.first_nan.get_or_insert_with(|| {
            format!("at tick {tick}, {id} had a NaN, which became zero: {state:?}")
        });
    }

    /// Puts what the rules changed back on its exact grid.
    pub(super) fn snap(&mut self) {
        let mut spoilt = None;
        let mut snap = |entity: &mut Entity<G::State>| {
            if has_nan(&entity.state) {
                spoilt.get_or_insert_with(|| entity.clone());
            }
            entity.state = entity.state.snapped();
        };
        match &mut self.unsnapped {
            Some(ids) => {
                for id in ids.drain(..) {
                    search(&self.entities, id)
                        .into_iter()
                        .for_each(|at| snap(&mut self.entities[at]));
                }
            }
            None => {
                self.entities.iter_mut().for_each(snap);
                self.unsnapped = Some(Vec::new());
            }
        }
        if let Some(entity) = spoilt {
            self.note_not_a_number(entity.id, &entity.state);
        }
    }
}
