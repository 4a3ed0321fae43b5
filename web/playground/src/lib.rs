//! The bundled game for the browser, and the Rust that its page draws with.
//! `page/arena.ts` declares what crosses here.

use std::collections::BTreeMap;
use std::time::Duration;

use foretick::arena::{Arena, Effect, Thing};
use foretick::glam::{DVec3, Vec3};
use foretick::movement::{Contact, Facing, FacingSettings, SpringSettings, SpringStack};
use foretick::web::{Extension, View};
use foretick::{Entity, EntityId, PlayerId, Ray};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

foretick::web::export!(Arena, Presentation);

/// The most blocks in a stack.
const MOST_BLOCKS: usize = 32;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Question {
    /// How each fighter faces and its stack sways, this many seconds after the last frame.
    Animate { seconds: f32, blocks: usize },
    /// How far a ball gets through the level, and with a shooter through all that is not theirs.
    Cast { from: DVec3, direction: Vec3, range: f32, radius: f32, shooter: Option<PlayerId> },
    /// What the player stands on and runs into.
    Feel,
}

/// What is drawn of a fighter and never replicated.
struct Animation {
    life: u8,
    position: DVec3,
    facing: Facing,
    stack: SpringStack,
}

#[derive(Default)]
struct Presentation {
    fighters: BTreeMap<EntityId, Animation>,
}

impl Presentation {
    fn animate(&mut self, view: &View<'_, Arena>, frame: Duration, blocks: usize) -> Value {
        self.fighters
            .retain(|&id, old| view.scene.get(id).is_some_and(|new| new.teleports() == old.life));
        let poses = view.scene.entities().iter().filter_map(|entity| {
            let Thing::Fighter(fighter) = entity.state else { return None };
            let mut springs = SpringSettings::default();
            (springs.stiffness, springs.damping) = (220.0, 13.0);
            (springs.inertia, springs.block_height) = (0.4, 0.17);
            let animation = self.fighters.entry(entity.id()).or_insert_with(|| Animation {
                life: entity.teleports(),
                position: fighter.body.position,
                facing: Facing::new(FacingSettings::default(), fighter.body.yaw),
                stack: SpringStack::new(springs, 0),
            });
            // An onlooker is not sent velocities.
            let moved = fighter.body.position - animation.position;
            let velocity = moved.as_vec3() / frame.as_secs_f32().max(1e-3);
            animation.position = fighter.body.position;
            animation.facing.update(velocity, frame);
            animation.stack.resize(blocks.min(MOST_BLOCKS));
            // In the world's axes, so that the stack sways when its carrier turns too.
            animation.stack.update(velocity, frame);
            Some(json!({
                "id": entity.id(),
                "facing": animation.facing.yaw(),
                "speed": velocity.with_y(0.0).length(),
                "stack": animation.stack.offsets().collect::<Vec<_>>(),
            }))
        });
        poses.collect()
    }
}

impl Extension<Arena> for Presentation {
    type Question = Question;

    fn answer(&mut self, question: Question, view: View<'_, Arena>) -> impl Serialize {
        match question {
            Question::Animate { seconds, blocks } => {
                let frame = Duration::try_from_secs_f32(seconds).unwrap_or_default();
                self.animate(&view, frame, blocks)
            }
            Question::Cast { from, direction, range, radius, shooter } => {
                let ray = Ray { origin: from, direction, range, radius };
                let blocks =
                    |entity: &Entity<Thing>| shooter.is_some() && entity.player() != shooter;
                json!(view.scene.cast(view.game, &ray, blocks).map_or(range, |hit| hit.distance))
            }
            Question::Feel => {
                let touch =
                    |contact: &Contact| json!({"point": contact.point, "normal": contact.normal});
                let report = (view.player)
                    .and_then(|(player, input)| {
                        view.game.feel(view.scene, player, &input.walk, view.dt)
                    })
                    .unwrap_or_default();
                json!({
                    "ground": report.ground.as_ref().map(touch),
                    "contacts": report.contacts().iter().map(touch).collect::<Value>(),
                })
            }
        }
    }

    fn effect(&self, effect: &Effect) -> impl Serialize {
        match effect {
            Effect::Explosion(at) => json!({"explosion": at}),
            Effect::Land(speed) => json!({"land": speed}),
            _ => json!({}),
        }
    }
}
