//! One tick of a whole world: every set's step, then the rules.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use glam::DVec3;

use super::entity::search;
use super::step::fits;
use super::{
    Asked, Audience, Command, Common, Entity, EntityId, Game, Inputs, Outbox, Outsiders, PlayerId,
    Ray, Receipt, Scene, Set, SharedKey, Shot, Stepper, World, WorldError,
};
use crate::grid::Grid;
use crate::{Replicate, Tick};

/// Cells about as wide as the neighbourhoods that steps ask for, in metres.
const CELL: f64 = 4.0;
/// A shot's claimed start that is off by less than this many metres has only been rounded.
const LEAST_SHIFT: f32 = 0.001;

/// A player's input for one tick.
#[derive(Clone, Debug, PartialEq)]
pub struct Turn<I> {
    /// Whose it is.
    pub player: PlayerId,
    /// The input, on its exact grid.
    pub input: I,
    /// The tick for which the client made it, which is earlier if it came late.
    pub made_for: Tick,
    /// Whether it has a press in it, for which the rules may want to know what the player drew.
    pub pressed: bool,
}

/// Appends the entities that a player drew when it made this tick's input. With the receipt it
/// returns where the player says its first shot began, if it has had reason to be wrong about that.
pub type Rewind<'a, S> =
    &'a mut dyn FnMut(PlayerId, &mut Vec<Entity<S>>) -> (Receipt, Option<Muzzle>);

/// Where a player says that its shot began, and how many metres off it may be.
pub type Muzzle = (DVec3, f32);

/// A player's set, as its own step left it and as the tick ended.
struct Prediction<S> {
    set: Set<S>,
    touched: bool,
}

/// The start-of-tick world, indexed only if a step asks what is nearby.
struct Neighbours<'a, S> {
    entities: &'a [Entity<S>],
    grid: &'a mut Grid,
    indexed: bool,
}

impl<S: Replicate> Outsiders<S> for Neighbours<'_, S> {
    fn near(&mut self, centre: DVec3, radius: f64, found: &mut Vec<Entity<S>>) {
        if !std::mem::replace(&mut self.indexed, true) {
            let placed = self.entities.iter().enumerate();
            self.grid.rebuild(
                CELL,
                placed.filter_map(|(at, entity)| Some((at, entity.state.position()?))),
            );
        }
        self.grid.within(centre, radius, |at, _| found.push(self.entities[at].clone()));
    }
}

/// What the steps that count have done, kept apart until all have seen the start of the tick.
struct Changes<S> {
    changed: Vec<Entity<S>>,
    removed: Vec<EntityId>,
    /// With the player who predicts it.
    spawned: Vec<(Entity<S>, Option<PlayerId>)>,
    /// The shots of the sets that are no player's own.
    rays: Vec<(Option<EntityId>, Ray)>,
}

/// What a tick has done besides to its entities and its outbox. The first has what [`Game::start`] did too.
#[derive(Default)]
pub struct TickOutput {
    /// The shared values that it changed, each with its audience before.
    pub changed: BTreeMap<SharedKey, Option<Audience>>,
    /// Its requests, each with its id.
    pub asked: Vec<(u64, Asked)>,
    /// The clients that it removed, and why.
    pub kicks: BTreeMap<PlayerId, String>,
    /// The latest thing that it was refused.
    pub refusal: Option<WorldError>,
}

/// A world and the means to advance it. The same commands and turns always give the same world.
pub struct Simulation<G: Game> {
    game: Arc<G>,
    /// The games that the next [`Command::ChangeMap`]s change to.
    pub next_games: VecDeque<Arc<G>>,
    /// The latest tick's.
    pub output: TickOutput,
    world: World<G>,
    stepper: Stepper<G>,
    predictions: BTreeMap<PlayerId, Prediction<G::State>>,
    common: Common<G>,
    unpredicted: Set<G::State>,
    changes: Changes<G::State>,
    grid: Grid,
    /// The memory of the scenes that earlier ticks rewound to.
    scenes: Vec<Scene<G::State>>,
}

impl<G: Game> Simulation<G> {
    /// A world that has been through [`Game::start`] and is at `tick`.
    pub fn new(game: Arc<G>, tick: Tick, tick_rate: u32, seed: u64, room: &str) -> Self {
        let mut world = World::new(tick, tick_rate, seed, room);
        game.start(&mut world);
        world.snap();
        let mut common = Common::new();
        if G::PREDICT_EVERYONE {
            common.gather(&mut world);
        }
        Self {
            game,
            next_games: VecDeque::new(),
            output: TickOutput::default(),
            world,
            stepper: Stepper::new(tick_rate),
            predictions: BTreeMap::new(),
            common,
            unpredicted: Set::default(),
            changes: Changes {
                changed: Vec::new(),
                removed: Vec::new(),
                spawned: Vec::new(),
                rays: Vec::new(),
            },
            grid: Grid::default(),
            scenes: Vec::new(),
        }
    }

    /// The game.
    pub fn game(&self) -> &Arc<G> {
        &self.game
    }

    /// The world after the latest tick.
    pub fn world(&self) -> &World<G> {
        &self.world
    }

    /// A player's set after the latest tick, and whether anything but its own step had a hand in it.
    pub fn set_of(&self, player: PlayerId) -> Option<(&Set<G::State>, bool)> {
        self.predictions.get(&player).map(|prediction| (&prediction.set, prediction.touched))
    }

    /// The set that every client predicts.
    pub fn common(&self) -> &Common<G> {
        &self.common
    }

    /// The events that the latest tick sent.
    pub fn outbox(&self) -> &Outbox {
        &self.world.outbox
    }

    /// Whether the rules have ended the match.
    pub fn ended(&self) -> bool {
        self.world.ended
    }

    /// Runs one tick, with a turn for each player. `extra` runs after the game's rules, as one more.
    pub fn advance(
        &mut self,
        turns: &[Turn<G::Input>],
        commands: impl Iterator<Item = Command<G::Event>>,
        rewind: Rewind<'_, G::State>,
        extra: &mut dyn FnMut(&mut World<G>),
    ) {
        self.begin_tick();
        self.step_sets(turns, rewind);
        if let Some((id, state)) = self.stepper.not_a_number.take() {
            self.world.note_not_a_number(id, &state);
        }
        self.apply_changes();
        self.judge_in_the_present();
        commands.for_each(|command| self.obey(command));
        self.game.rules(&mut self.world);
        extra(&mut self.world);
        self.end_tick();
        self.note_interference();
    }

    /// Runs a room's last tick, which has no steps and no rules: the commands that are left,
    /// every player's leaving, and [`Game::end`].
    pub fn close(&mut self, commands: impl Iterator<Item = Command<G::Event>>) {
        self.begin_tick();
        commands.for_each(|command| self.obey(command));
        while let Some(&player) = self.world.seats.keys().next() {
            self.obey(Command::Leave(player));
        }
        self.game.end(&mut self.world);
        self.end_tick();
    }

    fn begin_tick(&mut self) {
        self.world.tick = self.world.tick + 1;
        self.world.effects.clear();
        self.world.shots.clear();
        self.world.outbox.clear();
    }

    fn step_sets(&mut self, turns: &[Turn<G::Input>], rewind: Rewind<'_, G::State>) {
        let Self { game, stepper, changes, common, unpredicted, grid, scenes, .. } = self;
        let World { tick, entities, seats, keepers, effects, shots, spawned, .. } = &mut self.world;
        let mut neighbours = Neighbours { entities, grid, indexed: false };
        self.predictions.values_mut().for_each(|prediction| prediction.touched = false);
        for seat in seats.values_mut() {
            scenes.extend(seat.receipt.take().map(|_| std::mem::take(&mut seat.scene)));
        }

        let mut shared_rays = Vec::new();
        for Turn { player, input, made_for, pressed } in turns {
            let (Some(seat), Some(Prediction { set, touched })) =
                (seats.get_mut(player), self.predictions.get_mut(player))
            else {
                continue;
            };
            stepper.run(game, *tick, &Inputs::Player(*player, input), set, &mut neighbours);
            *touched = stepper.consulted;
            let counts = |id| keepers.get(&id) == Some(player);
            changes.collect(stepper, set, Some(*player), counts, effects);

            if *pressed || !stepper.rays.is_empty() {
                let mut verdict = Default::default();
                seat.scene = scenes.pop().unwrap_or_default();
                seat.scene.rebuild(|drawn| {
                    verdict = rewind(*player, drawn);
                    drawn.retain(|entity| search(&stepper.before, entity.id).is_err());
                    drawn.extend(set.entities.iter().chain(&common.set.entities).cloned());
                });
                let first = stepper.rays.first().map(|&(_, ray)| ray);
                drop_copies(stepper, counts, &mut shared_rays);
                let shift = muzzle_shift(&**game, first.as_ref(), verdict.1);
                seat.receipt = Some(Receipt { shifted: shift.length() as f32, ..verdict.0 });
                stepper.rays.iter_mut().for_each(|(_, ray)| ray.origin += shift);
                let judge = |&(_, ray)| Shot {
                    receipt: seat.receipt,
                    ..Shot::judge(&**game, &seat.scene, *player, *made_for, ray)
                };
                shots.extend(stepper.rays.iter().map(judge));
            }
        }

        if G::PREDICT_EVERYONE {
            let public = |turn: &Turn<G::Input>| {
                (turn.player, G::public_input(turn.input.clone()).snapped())
            };
            common.inputs.clear();
            common.inputs.extend(turns.iter().map(public));
            common.stepped.clone_from(&common.set);
            stepper.run(
                game,
                *tick,
                &Inputs::Everyone(&common.inputs),
                &mut common.stepped,
                &mut (),
            );
            changes.collect(stepper, &common.stepped, None, |_| true, effects);
        }

        // Both lists are in the order of ids, and every kept entity exists.
        let mut kept = keepers.keys().peekable();
        unpredicted.entities.clear();
        unpredicted.entities.extend(
            neighbours
                .entities
                .iter()
                .filter(|e| kept.next_if_eq(&&e.id).is_none() && common.set.get(e.id).is_none())
                .cloned(),
        );
        unpredicted.spawned = *spawned;
        stepper.run(game, *tick, &Inputs::Nobody, unpredicted, &mut neighbours);
        *spawned = unpredicted.spawned;
        changes.collect(stepper, unpredicted, None, |_| true, effects);
    }

    fn apply_changes(&mut self) {
        let world = &mut self.world;
        for entity in self.changes.changed.drain(..) {
            if let Ok(at) = search(&world.entities, entity.id) {
                world.entities[at] = entity;
            }
        }
        for id in self.changes.removed.drain(..) {
            world.remove(id);
        }
        for (entity, player) in self.changes.spawned.drain(..) {
            let id = entity.id;
            world.insert(entity);
            if let Some(player) = player {
                world.predict(player, id);
            }
        }
    }

    /// Judges the shots that no player aimed at a drawn world, against the world as the steps left it.
    fn judge_in_the_present(&mut self) {
        if self.changes.rays.is_empty() {
            return;
        }
        let (world, mut scene) = (&mut self.world, Scene::default());
        scene.rebuild(|entities| entities.extend_from_slice(&world.entities));
        for (by, ray) in self.changes.rays.drain(..) {
            let player = by.and_then(|by| scene.get(by)?.player).unwrap_or(PlayerId::NOBODY);
            let hit = scene.cast(&*self.game, &ray, |entity| {
                Some(entity.id) != by && entity.player != Some(player)
            });
            world.shots.push(Shot { player, tick: world.tick, ray, hit, receipt: None });
        }
    }

    fn obey(&mut self, command: Command<G::Event>) {
        match command {
            Command::Join { player, .. } => {
                self.predictions
                    .entry(player)
                    .or_insert(Prediction { set: Set::default(), touched: false });
            }
            Command::Leave(player) => _ = self.predictions.remove(&player),
            Command::ChangeMap => {
                let Some(game) = self.next_games.pop_front() else { return };
                self.world.clear();
                self.game = game;
                return self.game.start(&mut self.world);
            }
            _ => {}
        }
        command.apply(&*self.game, &mut self.world);
    }

    fn end_tick(&mut self) {
        let world = &mut self.world;
        world.snap();
        if G::PREDICT_EVERYONE {
            self.common.gather(world);
        }
        self.output = TickOutput {
            changed: std::mem::take(&mut world.sharing.changed),
            asked: std::mem::take(&mut world.requests.asked),
            kicks: std::mem::take(&mut world.kicks),
            refusal: world.refusal.take(),
        };
    }

    /// Compares each set with what its own step made of it. A client can predict no more than
    /// that, so this is how it comes to know, and need not guess, that something else interfered.
    fn note_interference(&mut self) {
        let world = &mut self.world;
        for (&player, Prediction { set, touched }) in &mut self.predictions {
            let members = || world.predicted_by(player).iter().filter_map(|&id| world.get(id));
            *touched |= !members().eq(&set.entities);
            if *touched {
                set.entities.clear();
                set.entities.extend(members().cloned());
            }
            // A member that has turned into a larger kind can overfill the set.
            while !fits(set.entities.iter().map(|entity| &entity.state)) {
                let spare = set.entities.iter().rposition(|entity| entity.player != Some(player));
                let dropped = set.entities.remove(spare.unwrap_or(set.entities.len() - 1));
                world.release(player, dropped.id);
                *touched = true;
            }
        }
    }
}

/// Drops the shots of a player's step that are copies, because other players predict the entity that fired them. One that
/// names no entity is a copy if it is the same as one in `shared`, from an earlier set with a member of this one.
fn drop_copies<G: Game>(
    stepper: &mut Stepper<G>,
    counts: impl Fn(EntityId) -> bool,
    shared: &mut Vec<(Vec<EntityId>, Ray)>,
) {
    let Stepper { rays, before, .. } = stepper;
    let earlier = shared.len();
    rays.retain(|&(by, ray)| match by {
        Some(by) => counts(by),
        None => {
            let overlaps =
                |members: &Vec<EntityId>| members.iter().any(|&id| search(before, id).is_ok());
            let is_copy =
                shared[..earlier].iter().any(|(members, other)| *other == ray && overlaps(members));
            let members = before.iter().map(|entity| entity.id);
            shared.extend((!is_copy).then(|| (members.collect(), ray)));
            !is_copy
        }
    });
}

/// The way from where the server fires a shot to where its shooter did, if that is near and no wall
/// is between. A shooter who was shoved a moment ago has not heard of it yet.
fn muzzle_shift<G: Game>(game: &G, ray: Option<&Ray>, claimed: Option<Muzzle>) -> DVec3 {
    let shift = ray.zip(claimed).and_then(|(ray, (claimed, most))| {
        let (direction, range) = (claimed - ray.origin).as_vec3().normalize_and_length();
        let open = || {
            game.hit_level(&Ray { origin: ray.origin, direction, range, radius: 0.0 })
                .is_none_or(|wall| wall > range)
        };
        ((LEAST_SHIFT..=most).contains(&range) && open()).then(|| claimed - ray.origin)
    });
    shift.unwrap_or_default()
}

impl<S: Replicate> Changes<S> {
    /// Takes over what a step did to, and through, the entities for which it `counts`.
    fn collect<G: Game<State = S>>(
        &mut self,
        stepper: &mut Stepper<G>,
        set: &Set<S>,
        player: Option<PlayerId>,
        counts: impl Fn(EntityId) -> bool,
        effects: &mut Vec<(EntityId, G::Effect)>,
    ) {
        let mut after = set.entities.iter().peekable();
        for before in stepper.before.iter().filter(|before| counts(before.id)) {
            while after.next_if(|entity| entity.id < before.id).is_some() {}
            match after.next_if(|entity| entity.id == before.id) {
                Some(entity) if entity == before => {}
                Some(entity) => self.changed.push(entity.clone()),
                None => self.removed.push(before.id),
            }
        }
        for (_, entity) in stepper.spawns.drain(..).filter(|(by, _)| counts(*by)) {
            let predictor = player.filter(|_| set.get(entity.id).is_some());
            self.spawned.push((entity, predictor));
        }
        effects.extend(stepper.effects.drain(..).filter(|(by, _)| counts(*by)));
        if player.is_none() {
            self.rays.append(&mut stepper.rays);
        }
    }
}
