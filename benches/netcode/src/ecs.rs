//! What the two bevy libraries share: the app, and the ways to put a body on the wire.

use std::array;

use bevy::ecs::entity::MapEntities;
use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy::time::TimeUpdateStrategy;
use bevy_replicon::prelude::{Diffable, EntityCommandsDiffExt};
use serde::{Deserialize, Serialize};

use crate::movement::{Body, Steer, TICK};

#[derive(Clone, Copy, Debug, PartialEq, Resource)]
pub enum Encoding {
    /// The component as it is: eight floats.
    Floats,
    /// Eight 16-bit numbers.
    Packed,
    /// Each number's change since the tick before, as a variable-length integer.
    Diffs,
}

impl Encoding {
    pub fn name(self) -> &'static str {
        match self {
            Self::Floats => "floats",
            Self::Packed => "packed",
            Self::Diffs => "diffs",
        }
    }

    /// Runs a server's step. A diff has to go through a command to be recorded.
    pub fn advance(
        self,
        commands: &mut Commands,
        entity: Entity,
        mut body: Mut<Body>,
        steer: Steer,
    ) {
        let next = body.advanced(steer);
        if self == Self::Diffs {
            let (from, to) = (body.steps(), next.steps());
            commands.entity(entity).apply_diff::<Body>(array::from_fn(|at| to[at] - from[at]));
        } else {
            *body = next;
        }
    }
}

/// A player's number, which is sent once.
#[derive(Clone, Copy, Debug, PartialEq, Component, Serialize, Deserialize)]
pub struct Number(pub usize);

#[derive(Serialize, Deserialize)]
pub struct Packed([[u8; 2]; 8]);

impl From<Body> for Packed {
    fn from(body: Body) -> Self {
        Self(body.steps().map(i16::to_le_bytes))
    }
}

impl From<Packed> for Body {
    fn from(packed: Packed) -> Self {
        Self::from_steps(packed.0.map(i16::from_le_bytes))
    }
}

impl Diffable for Body {
    type Diff = [i16; 8];

    fn apply_diff(&mut self, diff: &[i16; 8]) -> Result<()> {
        let steps = self.steps();
        *self = Self::from_steps(array::from_fn(|at| steps[at] + diff[at]));
        Ok(())
    }
}

impl MapEntities for Steer {
    fn map_entities<M: EntityMapper>(&mut self, _: &mut M) {}
}

/// An app in which each update is exactly one tick.
pub fn app(encoding: Encoding) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, StatesPlugin))
        .insert_resource(TimeUpdateStrategy::ManualDuration(TICK))
        .insert_resource(Time::<Fixed>::from_duration(TICK))
        .insert_resource(encoding);
    app
}

pub fn finish(app: &mut App) {
    app.finish();
    app.cleanup();
}

pub fn bodies(app: &mut App) -> Vec<Body> {
    let world = app.world_mut();
    let mut found: Vec<_> = world.query::<(&Number, &Body)>().iter(world).collect();
    found.sort_by_key(|(number, _)| number.0);
    found.into_iter().map(|(_, body)| *body).collect()
}
