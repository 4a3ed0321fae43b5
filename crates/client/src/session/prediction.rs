//! Steps the player's own set ahead of the server, and puts it right when the server disagrees.

use std::sync::Arc;

use foretick_proto::control::{Build, Pace, Welcome};
use foretick_proto::input_log::{Claim, InputLayout, InputLog, MAX_AHEAD, PackedInput, Used};
use foretick_proto::setup::SetupHash;
use foretick_proto::snapshot::Status;
use foretick_shared_sim::game::{Inputs, Set, Stepper};
use foretick_shared_sim::glam::DVec3;
use foretick_shared_sim::replicate::{Schema, unpack_from};
use foretick_shared_sim::{Game, PlayerId, Replicate, Scene, Shot, Tick, TickRing};

use super::effects::{Effects, GRACE_MS};
use super::tracks::Tracks;
use crate::desync::Saved;
use crate::{Cause, Correction, Desync, Notice};

/// The end of one tick.
struct Record<S> {
    set: Set<S>,
    used: Used,
    input: PackedInput,
    /// Whether its step saw an entity outside the set.
    consulted: bool,
}

impl<S> Default for Record<S> {
    fn default() -> Self {
        Self {
            set: Set::default(),
            used: Used::NONE,
            input: PackedInput::default(),
            consulted: false,
        }
    }
}

pub struct Prediction<G: Game> {
    pub game: Arc<G>,
    pub player: PlayerId,
    pub pace: Pace,
    pub setup: SetupHash,
    pub layout: InputLayout,
    pub log: InputLog,
    pub effects: Effects<G>,
    ring: TickRing<Record<G::State>>,
    spare: Record<G::State>,
    stepper: Stepper<G>,
    aim: Scene<G::State>,
    /// The latest tick that has been stepped, and the latest that the server has confirmed.
    pub tick: i64,
    pub confirmed: i64,
    /// Why the confirmed set is not the server's, if a correction has been ignored.
    strayed: Option<Cause>,
}

pub fn short(tick: i64) -> Tick {
    Tick(tick as u32)
}

impl<G: Game> Prediction<G> {
    pub fn new(game: Arc<G>, Welcome { player, pace, setup, .. }: Welcome, tick: i64) -> Self {
        Self {
            game,
            player,
            pace,
            setup,
            layout: InputLayout::of::<G::Input>(),
            log: InputLog::new(pace),
            effects: Effects::new(0, u64::MAX),
            ring: TickRing::new(MAX_AHEAD as usize + 64),
            spare: Record::default(),
            stepper: Stepper::new(pace.tick_rate.get()),
            aim: Scene::default(),
            tick,
            confirmed: tick,
            strayed: None,
        }
    }

    /// The set at the end of a recent tick.
    pub fn set(&self, tick: i64) -> Option<&Set<G::State>> {
        self.ring.get(short(tick)).map(|record| &record.set)
    }

    /// The input that a recent tick was stepped with.
    pub fn input(&self, tick: i64) -> Option<&PackedInput> {
        self.ring.get(short(tick)).filter(|_| tick <= self.tick).map(|record| &record.input)
    }

    /// Steps up to `tick`. A shot whose input does not say what was drawn is aimed at `drawn`.
    /// Returns where the last step's first shot began.
    pub fn run_to(
        &mut self,
        tick: i64,
        tracks: &mut Tracks,
        drawn: Option<Claim>,
    ) -> Option<DVec3> {
        let mut shot = None;
        while self.tick < tick
            && let Some(before) = self.ring.get(short(self.tick))
        {
            let Self { game, stepper, spare: record, effects, aim, player, .. } = self;
            self.tick += 1;
            record.set.clone_from(&before.set);
            record.used = before.used;
            let resolved = self.log.resolve(&self.layout, short(self.tick), &mut record.used);
            stepper.run(
                game,
                short(self.tick),
                &Inputs::Player(*player, &resolved.input.unpack()),
                &mut record.set,
                tracks,
            );
            (record.input, record.consulted, shot) = (
                resolved.input,
                stepper.consulted,
                stepper.rays.first().map(|(_, ray)| ray.origin),
            );

            for (by, effect) in stepper.effects.drain(..) {
                effects.raise(Some((by, std::mem::discriminant(&effect))), self.tick, |id| {
                    Notice::Effect { id, tick: short(self.tick), by, effect, age: 0 }
                });
            }
            for &(_, ray) in &stepper.rays {
                effects.raise(None, self.tick, |_| {
                    aim.rebuild(|entities| {
                        entities.extend_from_slice(&record.set.entities);
                        let seen = |claim: &Claim| claim.between[0] != claim.between[1];
                        if let Some(claim) = resolved.input.claim.filter(seen).or(drawn) {
                            let watched =
                                |id| before.set.get(id).is_none() && record.set.get(id).is_none();
                            tracks.draw(tracks.moment(claim), watched, |identity, lanes| {
                                entities.push(
                                    identity.entity(unpack_from(identity.kind.into(), lanes)),
                                );
                            });
                        }
                    });
                    Notice::Shot(Shot::judge(&**game, aim, *player, resolved.made_for, ray))
                });
            }
            self.ring.swap(short(self.tick), record);
        }
        shot
    }

    /// Whether the prediction of `tick` stands as it is. If so, it is confirmed.
    pub fn confirm(&mut self, tick: i64, truth: &Set<G::State>, status: Status) -> bool {
        let predicted = self.ring.get(short(tick)).filter(|_| tick <= self.tick);
        let stands =
            predicted.is_some_and(|record| record.set == *truth && record.used == status.used);
        if stands {
            (self.confirmed, self.strayed) = (tick, None);
            self.effects.confirm(tick, 0);
        }
        stands
    }

    /// Takes the server's state for `tick` and replays the inputs since. Returns the correction,
    /// unless only bookkeeping differed, such as an entity joining the set.
    pub fn rewind(
        &mut self,
        tick: i64,
        truth: &Set<G::State>,
        status: Status,
        tracks: &mut Tracks,
        drawn: Option<Claim>,
    ) -> Option<Correction> {
        let predicted = self.set(tick).filter(|_| tick <= self.tick);
        let surplus = predicted.map_or(0, |set| truth.raised.wrapping_sub(set.raised) as i32);
        // A player who has waited out an outage is corrected from where it stopped.
        let shown = predicted.or(self.set(self.tick).filter(|_| self.tick > self.confirmed));
        let correction = shown.and_then(|set| self.explain(tick, set, truth, status, tracks));
        let resume = self.tick.max(tick);
        self.effects.confirm(tick, surplus.min(0).unsigned_abs() as usize);
        self.effects.doubt(|_| Some(resume + i64::from(self.pace.ticks(GRACE_MS))));

        self.spare.set.clone_from(truth);
        (self.spare.used, self.spare.input) =
            (status.used, self.input(tick).copied().unwrap_or_default());
        self.ring.swap(short(tick), &mut self.spare);
        (self.tick, self.confirmed, self.strayed) = (tick, tick, None);
        self.run_to(resume, tracks, drawn);
        self.effects.credit(surplus.max(0) as usize);
        correction
    }

    /// Rewinds, but keeps each predicted entity as it is. From the server it takes only which
    /// entities there are, and those that have been teleported. So it returns no correction.
    pub fn stray(
        &mut self,
        tick: i64,
        truth: &Set<G::State>,
        status: Status,
        tracks: &mut Tracks,
        drawn: Option<Claim>,
    ) -> Option<Correction> {
        let (mut kept, mut cause) = (truth.clone(), None);
        if let Some(predicted) = self.set(tick.min(self.tick)) {
            for entity in &mut kept.entities {
                if let Some(ours) =
                    predicted.get(entity.id()).filter(|e| e.teleports() == entity.teleports())
                {
                    entity.clone_from(ours);
                }
            }
            cause = self.explain(tick, predicted, truth, status, tracks).map(|why| why.cause);
        }
        self.rewind(tick, &kept, status, tracks, drawn);
        // With no other cause, the client had fallen behind and made no input for these ticks.
        self.strayed = (kept != *truth).then(|| cause.unwrap_or(Cause::LateInput(short(tick))));
        None
    }

    fn explain(
        &self,
        tick: i64,
        predicted: &Set<G::State>,
        truth: &Set<G::State>,
        status: Status,
        tracks: &Tracks,
    ) -> Option<Correction> {
        // Everything up to the confirmed tick is the server's own, so the cause lies after it.
        let since = |age: u8| {
            Some(tick - i64::from(age))
                .filter(|&at| age < u8::MAX && at > self.confirmed)
                .map(short)
        };
        let ticks = || {
            (self.confirmed + 1..=tick)
                .filter_map(|at| Some((short(at), self.ring.get(short(at))?)))
        };
        let consulted = ticks().rfind(|(_, record)| record.consulted).map(|(at, _)| at);
        let cause = (since(status.stand_in_age).map(Cause::LateInput))
            .or(since(status.outside_age).or(consulted).map(Cause::Outside))
            .or_else(|| self.strayed.clone());

        let pairs = || predicted.entities.iter().map(|ours| (ours, truth.get(ours.id())));
        let wrong = pairs().any(|(ours, theirs)| {
            theirs.map_or_else(|| !tracks.lives(ours.id()), |theirs| theirs != ours)
        });
        let cause = match cause {
            Some(cause)
                if wrong
                    || (predicted.spawned, predicted.raised) != (truth.spawned, truth.raised) =>
            {
                cause
            }
            None if predicted != truth && tick <= self.tick => {
                let (client, server) = (Saved::of(predicted), Saved::of(truth));
                Cause::Desync(Box::new(Desync {
                    build: Build::of::<G>(),
                    setup: self.setup,
                    tick_rate: self.pace.tick_rate.get(),
                    player: self.player,
                    agreed: short(self.confirmed),
                    start: Saved::of(self.set(self.confirmed)?),
                    inputs: ticks().map(|(_, record)| record.input.lanes).collect(),
                    records: Vec::new(),
                    fields: client.differences(&server, &Schema::of::<G::State>()),
                    client,
                    server,
                }))
            }
            _ => return None,
        };
        Some(Correction {
            tick: short(tick),
            cause,
            distance: furthest_apart(predicted, truth),
            replayed: (self.tick - tick).max(0) as u32,
        })
    }
}

/// The furthest that an entity in one set is from itself in the other, unless it has been teleported.
pub fn furthest_apart<S: Replicate>(first: &Set<S>, second: &Set<S>) -> f64 {
    let apart = first.entities.iter().filter_map(|ours| {
        let theirs =
            second.get(ours.id()).filter(|theirs| theirs.teleports() == ours.teleports())?;
        Some(ours.state.position()?.distance(theirs.state.position()?))
    });
    apart.fold(0.0, f64::max)
}
