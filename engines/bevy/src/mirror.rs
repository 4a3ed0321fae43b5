//! Keeps one Bevy entity for each entity of the scene.

use std::collections::HashMap;
use std::marker::PhantomData;

use bevy_ecs::prelude::*;
use bevy_math::{Quat, Vec3};
use bevy_transform::components::Transform;
use foretick::engine::orientation::{Orientation, numbers};
use foretick::{EntityId, Game, Replicate};

use crate::{CurrentMatch, Drawn, Networked};

/// Finds the Bevy entity for an id in a notice or in a field.
#[derive(Resource)]
pub struct EntityMap<G: Game> {
    /// Each entity, and its kind.
    entities: HashMap<EntityId, (Entity, usize)>,
    orientations: Vec<Option<Orientation>>,
    of: PhantomData<G>,
}

impl<G: Game> EntityMap<G> {
    pub(crate) fn new() -> Self {
        let orientations = G::State::types().iter().map(Orientation::of).collect();
        Self { entities: HashMap::new(), orientations, of: PhantomData }
    }

    /// The entity with this id, while it is in the scene.
    pub fn get(&self, id: EntityId) -> Option<Entity> {
        self.entities.get(&id).map(|&(entity, _)| entity)
    }

    /// Sets what the state says of a transform, and leaves the rest.
    fn place(&self, state: &G::State, mut transform: Transform) -> Transform {
        // Through arrays, since Bevy's glam may be another version.
        if let Some(position) = state.position() {
            transform.translation = Vec3::from_array(position.as_vec3().to_array());
        }
        if let Some(orientation) = self.orientations[state.kind()] {
            transform.rotation = Quat::from_array(orientation.read(&numbers(state)).to_array());
        }
        transform
    }
}

pub fn mirror<G: Game<Event: Sync, Effect: Sync>>(
    current: Option<Res<CurrentMatch<G>>>,
    mut map: ResMut<EntityMap<G>>,
    mut mirrored: Query<(&mut Drawn<G>, &mut Networked, &mut Transform)>,
    mut commands: Commands,
) {
    let scene = current.as_ref().map(|current| current.scene());
    // One that has changed its kind is spawned afresh, so that it is given the new kind's looks.
    map.entities.retain(|&id, &mut (entity, kind)| {
        let stays =
            scene.and_then(|scene| scene.get(id)).is_some_and(|new| new.state.kind() == kind);
        if !stays {
            commands.entity(entity).try_despawn();
        }
        stays
    });
    let me = current.as_ref().and_then(|current| current.player());
    for new in scene.iter().flat_map(|scene| scene.entities()) {
        let (id, player, teleports) = (new.id(), new.player(), new.teleports());
        let identity = Networked { id, player, is_local: me.is_some() && player == me, teleports };
        let Some(entity) = map.get(id) else {
            let transform = map.place(&new.state, Transform::IDENTITY);
            let entity = commands.spawn((identity, Drawn::<G>(new.state.clone()), transform)).id();
            map.entities.insert(id, (entity, new.state.kind()));
            continue;
        };
        // One that the app has despawned stays away.
        let Ok((mut drawn, mut networked, mut transform)) = mirrored.get_mut(entity) else {
            continue;
        };
        networked.set_if_neq(identity);
        if drawn.0 != new.state {
            drawn.0.clone_from(&new.state);
            transform.set_if_neq(map.place(&new.state, *transform));
        }
    }
}
