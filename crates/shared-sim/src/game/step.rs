//! One step of one set of entities: the code that server and client both run.

use glam::DVec3;

use super::entity::search;
use super::{Entity, EntityId, Game, MAX_COMMON_ENTITIES, PlayerId, Ray};
use crate::{Replicate, Tick};

/// The most entities that one client predicts.
pub const MAX_SET_ENTITIES: usize = 16;
/// The most lanes in one client's set, so that it fits one datagram whatever the values are.
pub const MAX_SET_LANES: usize = 176;
/// The most effects, shots or spawns from one step.
const MAX_RAISED: usize = 4096;

/// Entities that are stepped together, in the order of their ids.
#[derive(Debug, PartialEq)]
pub struct Set<S> {
    /// The members.
    pub entities: Vec<Entity<S>>,
    /// How many entities this set's steps have spawned, which numbers the next.
    pub spawned: u32,
    /// How many effects and shots they have raised, which tells a client whether its own happened.
    pub raised: u32,
}

impl<S> Default for Set<S> {
    fn default() -> Self {
        Self { entities: Vec::new(), spawned: 0, raised: 0 }
    }
}

impl<S: Clone> Clone for Set<S> {
    fn clone(&self) -> Self {
        Self { entities: self.entities.clone(), ..*self }
    }

    fn clone_from(&mut self, source: &Self) {
        self.entities.clone_from(&source.entities);
        (self.spawned, self.raised) = (source.spawned, source.raised);
    }
}

impl<S> Set<S> {
    /// One member.
    pub fn get(&self, id: EntityId) -> Option<&Entity<S>> {
        search(&self.entities, id).ok().map(|at| &self.entities[at])
    }
}

fn lanes_in<S: Replicate>(state: &S) -> usize {
    let mut count = 0;
    state.pack(&mut |_| count += 1);
    count
}

#[expect(clippy::eq_op, reason = "only a NaN differs from itself")]
pub(super) fn has_nan<S: Replicate>(state: &S) -> bool {
    state != state
}

/// Whether one client can predict all of these.
pub(super) fn fits<'a, S: Replicate>(states: impl Iterator<Item = &'a S>) -> bool {
    let (count, lanes) =
        states.fold((0, 0), |(count, lanes), state| (count + 1, lanes + lanes_in(state)));
    count <= MAX_SET_ENTITIES && lanes <= MAX_SET_LANES
}

/// The rest of the world: the true one on the server, the newest one heard of on a client.
pub trait Outsiders<S> {
    /// Appends the entities within `radius` of `centre`.
    fn near(&mut self, centre: DVec3, radius: f64, found: &mut Vec<Entity<S>>);
}

/// A world with nothing else in it.
impl<S> Outsiders<S> for () {
    fn near(&mut self, _: DVec3, _: f64, _: &mut Vec<Entity<S>>) {}
}

/// Whose set a step is of, and their inputs.
pub enum Inputs<'a, I> {
    /// The entities that no client predicts.
    Nobody,
    /// A player's own set.
    Player(PlayerId, &'a I),
    /// The common set. They are in the order of the players.
    Everyone(&'a [(PlayerId, I)]),
}

/// What [`Game::step`] may read and do besides changing its entities.
pub struct Step<'a, G: Game> {
    /// The tick being run. It wraps, so keep phases and timers in entities.
    pub tick: Tick,
    /// The length of a tick, in seconds.
    pub dt: f32,
    inputs: &'a Inputs<'a, G::Input>,
    outsiders: &'a mut dyn Outsiders<G::State>,
    stepper: &'a mut Stepper<G>,
}

impl<'a, G: Game> Step<'a, G> {
    /// The player whose set this is, or `None` for the common set and for the entities that nobody predicts.
    pub fn player(&self) -> Option<PlayerId> {
        if let Inputs::Player(player, _) = *self.inputs { Some(player) } else { None }
    }

    /// This tick's input for `entity`, if this set's player drives it. In the common set, if any player does.
    pub fn input(&self, entity: &Entity<G::State>) -> Option<&'a G::Input> {
        match *self.inputs {
            Inputs::Nobody => None,
            Inputs::Player(player, input) => (entity.player == Some(player)).then_some(input),
            Inputs::Everyone(inputs) => {
                let at =
                    inputs.binary_search_by_key(&entity.player?, |&(player, _)| player).ok()?;
                Some(&inputs[at].1)
            }
        }
    }

    /// The entities outside this set whose position is within `radius` of `centre` and that
    /// `matters` picks, as they were when the tick began, in the order of their ids.
    ///
    /// A client has only an older, coarser view of them. So once this finds anything, a wrong
    /// prediction of this tick has the cause "outside": pick only what can touch. The common set finds nothing.
    pub fn nearby(
        &mut self,
        centre: DVec3,
        radius: f32,
        matters: impl Fn(&Entity<G::State>) -> bool,
    ) -> &[Entity<G::State>] {
        let Stepper { nearby, before, consulted, .. } = &mut *self.stepper;
        nearby.clear();
        self.outsiders.near(centre, radius.into(), nearby);
        nearby.retain(|entity| search(before, entity.id).is_err() && matters(entity));
        nearby.sort_unstable_by_key(|entity| entity.id);
        *consulted |= !nearby.is_empty();
        nearby
    }

    /// Has the member `by` spawn an entity, which joins this set after the step if there is room.
    pub fn spawn(&mut self, by: EntityId, state: G::State) -> EntityId {
        let is_common = matches!(self.inputs, Inputs::Everyone(_));
        let maker = if is_common { Some(PlayerId::EVERYONE) } else { self.player() };
        let id = EntityId::new(maker, self.stepper.count);
        self.stepper.count = self.stepper.count.wrapping_add(1);
        raise(&mut self.stepper.spawns, (by, Entity::new(id, None, 0, state.snapped())));
        id
    }

    /// Removes a member after the step.
    pub fn remove(&mut self, id: EntityId) {
        self.stepper.removals.push(id);
    }

    /// Has the member `by` raise an effect. The client that predicts it shows it once, however
    /// often the tick is replayed, and the rules find it in [`World::effects`](super::World::effects).
    pub fn effect(&mut self, by: EntityId, effect: G::Effect) {
        raise(&mut self.stepper.effects, (by, effect));
    }

    /// Fires a shot into the world as this set's player drew it. The client learns at once what it
    /// hit there, and the rules find the server's verdict in [`World::shots`](super::World::shots).
    ///
    /// The common set, and the entities that nobody predicts, fire into the server's present, and no client is told. There, use [`Step::shoot_from`].
    pub fn shoot(&mut self, ray: Ray) {
        raise(&mut self.stepper.rays, (None, ray));
    }

    /// The same for a shot that the member `by` fires, such as a turret. It counts once however many players predict
    /// that member. From the common set, or an entity that nobody predicts, it passes through `by`, and is its driver's if it has one.
    pub fn shoot_from(&mut self, by: EntityId, ray: Ray) {
        raise(&mut self.stepper.rays, (Some(by), ray));
    }
}

fn raise<T>(list: &mut Vec<T>, item: T) {
    if list.len() < MAX_RAISED {
        list.push(item);
    }
}

/// Runs steps, and holds what the latest one raised.
pub struct Stepper<G: Game> {
    /// Each effect, with the entity that raised it.
    pub effects: Vec<(EntityId, G::Effect)>,
    /// Each shot, with the entity that fired it if the step said.
    pub rays: Vec<(Option<EntityId>, Ray)>,
    /// Whether the step saw an entity outside its set.
    pub consulted: bool,
    /// A state that had a NaN before it was snapped, until someone takes it.
    pub(super) not_a_number: Option<(EntityId, G::State)>,
    pub(super) spawns: Vec<(EntityId, Entity<G::State>)>,
    pub(super) before: Vec<Entity<G::State>>,
    removals: Vec<EntityId>,
    nearby: Vec<Entity<G::State>>,
    count: u32,
    dt: f32,
}

impl<G: Game> Stepper<G> {
    /// A stepper for this many ticks a second.
    pub fn new(tick_rate: u32) -> Self {
        Self {
            effects: Vec::new(),
            rays: Vec::new(),
            consulted: false,
            not_a_number: None,
            spawns: Vec::new(),
            before: Vec::new(),
            removals: Vec::new(),
            nearby: Vec::new(),
            count: 0,
            dt: 1.0 / tick_rate as f32,
        }
    }

    /// Advances `set` by one tick and snaps it to its exact grid.
    pub fn run(
        &mut self,
        game: &G,
        tick: Tick,
        inputs: &Inputs<'_, G::Input>,
        set: &mut Set<G::State>,
        outsiders: &mut dyn Outsiders<G::State>,
    ) {
        self.effects.clear();
        self.rays.clear();
        self.spawns.clear();
        self.removals.clear();
        self.consulted = false;
        self.count = set.spawned;
        self.before.clone_from(&set.entities);

        game.step(
            &mut set.entities,
            &mut Step { tick, dt: self.dt, inputs, outsiders, stepper: self },
        );

        // The game may have sorted or swapped the slice for its own ends.
        set.entities.sort_unstable_by_key(|entity| entity.id);
        for (entity, before) in set.entities.iter_mut().zip(&self.before) {
            // `==` takes -0.0 for 0.0, so even an equal state is replaced by the snapped one.
            entity.state = if entity.state == before.state {
                before.state.clone()
            } else {
                if has_nan(&entity.state) {
                    self.not_a_number.get_or_insert_with(|| (entity.id, entity.state.clone()));
                }
                entity.state.snapped()
            };
        }
        set.spawned = self.count;
        set.raised = set.raised.wrapping_add((self.effects.len() + self.rays.len()) as u32);
        if !self.removals.is_empty() {
            self.removals.sort_unstable();
            set.entities.retain(|entity| self.removals.binary_search(&entity.id).is_err());
        }
        for (_, spawn) in &self.spawns {
            let joins = match inputs {
                Inputs::Nobody => false,
                Inputs::Player(..) => {
                    fits(set.entities.iter().chain([spawn]).map(|entity| &entity.state))
                }
                Inputs::Everyone(_) => {
                    G::is_common(&spawn.state) && set.entities.len() < MAX_COMMON_ENTITIES
                }
            };
            if joins && let Err(at) = search(&set.entities, spawn.id) {
                set.entities.insert(at, spawn.clone());
            }
        }
    }
}
