//! What only the server decides: damage, death, score, chat, and who predicts what.

use std::collections::BTreeMap;

use foretick::glam::{DVec3, Vec3};
use foretick::movement::BodyState;
use foretick::{Audience, EntityId, Game, PlayerId, Ray, Replicate, Tick, World};

use crate::step::upright;
use crate::{Arena, Effect, Event, Fighter, Score, Thing, ticks};

const SHOT_DAMAGE: u8 = 20;
/// What a shot gives a crate, in N·s.
const SHOT_IMPULSE: f32 = 30.0;
/// An explosion's reach in metres; and at its centre its damage, the speed that it gives a fighter
/// in m/s, and what it gives a crate in N·s.
const BLAST_RADIUS: f32 = 5.0;
const BLAST_DAMAGE: f32 = 60.0;
const BLAST_SPEED: f32 = 12.0;
const BLAST_IMPULSE: f32 = 160.0;
/// Seconds from death to the next life, and between two lines of chat from one player after a burst.
const RESPAWN: f32 = 1.5;
const CHAT_GAP: f32 = 0.5;
const CHAT_BURST: i32 = 5;
const CHAT_LENGTH: usize = 200;
/// A player predicts a prop from this many metres off, which it cannot cross in a round trip, until
/// it is this far again.
const PREDICT: [f32; 2] = [3.0, 4.5];

/// What the rules keep to themselves.
#[derive(Debug, Default)]
pub struct Secrets {
    /// When each player who has lately spoken will have a whole burst again.
    chat_rested: BTreeMap<PlayerId, Tick>,
    pub(crate) followers: Vec<PlayerId>,
    props: Vec<EntityId>,
    fighters: Vec<(PlayerId, EntityId, DVec3)>,
}

pub fn chat(world: &mut World<Arena>, from: PlayerId, text: &str) {
    let (now, gap) = (world.tick(), i32::from(ticks(CHAT_GAP, world.dt())));
    world.secrets.chat_rested.retain(|_, rested| *rested - now > 0);
    let rested = world.secrets.chat_rested.entry(from).or_insert(now);
    if *rested + gap - now > CHAT_BURST * gap {
        let text = "That line was not sent: wait a moment.".into();
        return world.send(Audience::Player(from), Event::Chat { name: String::new(), text });
    }
    *rested = *rested + gap;
    let text = text.chars().filter(|c| !c.is_control()).take(CHAT_LENGTH).collect();
    let name = world.name(from).unwrap_or_default().to_owned();
    world.send(Audience::All, Event::Chat { name, text });
}

fn fighter(world: &mut World<Arena>, id: EntityId) -> Option<&mut Fighter> {
    match &mut world.get_mut(id)?.state {
        Thing::Fighter(fighter) => Some(fighter),
        _ => None,
    }
}

/// Takes health from a fighter, and scores its death.
fn hurt(world: &mut World<Arena>, id: EntityId, damage: u8, by: Option<PlayerId>) {
    let Some(hurt) = fighter(world, id).filter(|fighter| fighter.health > 0) else { return };
    hurt.health = hurt.health.saturating_sub(damage);
    if hurt.health == 0
        && let Some(victim) = world.get(id).and_then(|entity| entity.player())
    {
        world.send(Audience::All, Event::Killed { victim, by });
        let killer = by.and_then(|by| world.entity_of(by)).map(|entity| entity.id());
        if let Some(killer) = killer.and_then(|id| fighter(world, id)) {
            killer.score = killer.score.saturating_add(if by == Some(victim) { -1 } else { 1 });
            let score = Score(killer.score);
            by.and_then(|by| world.share(by, Audience::All, &score).ok());
        }
    }
}

impl Arena {
    pub(crate) fn furnish(&self, world: &mut World<Self>) {
        let platforms = (0..)
            .zip(&self.setup.platforms)
            .map(|(index, platform)| (index, platform.state_at(0, world.dt())));
        let mut props: Vec<_> =
            platforms.map(|(index, state)| Thing::Platform { index, state }).collect();
        props.extend(
            (0..)
                .zip(&self.setup.crates)
                .map(|(index, &(_, centre))| Thing::Crate { index, body: BodyState::at(centre) }),
        );
        world.secrets.props = props.into_iter().map(|prop| world.spawn(prop)).collect();
    }

    pub(crate) fn judge(&self, world: &mut World<Self>) {
        let mut fighters = std::mem::take(&mut world.secrets.fighters);
        fighters.clear();
        fighters.extend(world.entities().iter().filter_map(|entity| match entity.state {
            Thing::Fighter(fighter) => Some((entity.player()?, entity.id(), fighter.body.position)),
            _ => None,
        }));
        for at in 0..world.shots().len() {
            let shot = world.shots()[at];
            let Some(id) = shot.victim() else { continue };
            match world.get_mut(id).map(|entity| &mut entity.state) {
                Some(Thing::Drone(_)) => _ = world.remove(id),
                Some(Thing::Crate { index, body }) => body.add_impulse(
                    &self.setup.crates[usize::from(*index)].0,
                    shot.ray.direction * SHOT_IMPULSE,
                ),
                _ => hurt(world, id, SHOT_DAMAGE, Some(shot.player)),
            }
        }
        for at in 0..world.effects().len() {
            match world.effects()[at] {
                (grenade, Effect::Explosion(centre)) => {
                    self.explode(world, grenade, centre, &fighters)
                }
                (id, Effect::DroneSwitch) => self.switch_drone(world, id),
                (id, Effect::Crushed) => hurt(world, id, u8::MAX, None),
                _ => {}
            }
        }
        fighters.iter().for_each(|&(player, id, _)| self.respawn(world, player, id));
        (0..world.secrets.props.len())
            .for_each(|at| self.share(world, world.secrets.props[at], &fighters));
        world.secrets.fighters = fighters;
    }

    fn explode(
        &self,
        world: &mut World<Self>,
        grenade: EntityId,
        centre: DVec3,
        fighters: &[(PlayerId, EntityId, DVec3)],
    ) {
        let by = grenade.spawned_by();
        world.send(Audience::Seeing(grenade), Event::Explosion { at: centre, by });
        for &(_, id, feet) in fighters {
            let away = (feet - centre).as_vec3() + Vec3::Y * self.setup.player.crouch_height;
            let (strength, direction) =
                (1.0 - away.length() / BLAST_RADIUS, away.normalize_or(Vec3::Y));
            let open = || {
                self.hit_level(&Ray {
                    origin: centre,
                    direction,
                    range: away.length(),
                    radius: 0.0,
                })
                .is_none()
            };
            if strength > 0.0
                && open()
                && let Some(fighter) = fighter(world, id)
            {
                fighter.body.velocity += direction * BLAST_SPEED * strength;
                hurt(world, id, (BLAST_DAMAGE * strength) as u8, by);
            }
        }
        for at in 0..world.secrets.props.len() {
            if let Some(Thing::Crate { index, body }) =
                world.get_mut(world.secrets.props[at]).map(|entity| &mut entity.state)
            {
                body.blast(
                    &self.setup.crates[usize::from(*index)].0,
                    centre,
                    BLAST_RADIUS,
                    BLAST_IMPULSE,
                );
            }
        }
    }

    fn drone_of(world: &World<Self>, player: PlayerId) -> Option<EntityId> {
        let is_drone = |id: &EntityId| {
            world.get(*id).is_some_and(|entity| matches!(entity.state, Thing::Drone(_)))
        };
        world.predicted_by(player).iter().copied().find(is_drone)
    }

    fn switch_drone(&self, world: &mut World<Self>, id: EntityId) {
        let Some((Some(player), Thing::Fighter(fighter))) =
            world.get(id).map(|entity| (entity.player(), entity.state))
        else {
            return;
        };
        if let Some(drone) = Self::drone_of(world, player) {
            world.remove(drone);
            return;
        }
        let above = fighter.eye(&self.setup.player) + DVec3::Y * 0.6;
        let body = BodyState { rotation: upright(fighter.body.yaw, 0.0), ..BodyState::at(above) };
        let drone = world.spawn_for(player, Thing::Drone(body));
        // With its set full, the player could not fly it.
        if Self::drone_of(world, player).is_none() {
            world.remove(drone);
        }
    }

    fn respawn(&self, world: &mut World<Self>, player: PlayerId, id: EntityId) {
        let Some(&Thing::Fighter(Fighter { down, score, .. })) =
            world.get(id).map(|entity| &entity.state)
        else {
            return;
        };
        if down < ticks(RESPAWN, world.dt()) {
            return;
        }
        Self::drone_of(world, player).and_then(|drone| world.remove(drone));
        let feet = self.spawn(world.rng.below(self.setup.spawns.len()));
        if let Some(entity) = world.get_mut(id) {
            entity.state = Thing::Fighter(Fighter { score, ..Fighter::at(feet) });
            entity.mark_teleported();
        }
    }

    /// Has the players near a platform or a crate predict it. The nearest one's step counts, since
    /// that is who may be pushing it.
    fn share(
        &self,
        world: &mut World<Self>,
        prop: EntityId,
        fighters: &[(PlayerId, EntityId, DVec3)],
    ) {
        let Some((Some(centre), extent)) =
            world.get(prop).map(|entity| (entity.state.position(), self.extent(&entity.state)))
        else {
            return;
        };
        let mut nearest = None;
        for &(player, _, feet) in fighters {
            let gap = feet.distance(centre) as f32 - extent;
            if gap < PREDICT[0] && world.predict(player, prop) {
                nearest = nearest.filter(|&(least, _)| least <= gap).or(Some((gap, player)));
            } else if gap > PREDICT[1] && world.predicted_by(player).contains(&prop) {
                world.stop_predicting(player, prop);
            }
        }
        if let Some((_, player)) = nearest {
            world.predict(player, prop);
        }
    }
}
