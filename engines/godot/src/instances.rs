//! Keeps one instance of a scene for each entity, and moves it.

use std::collections::BTreeMap;

use foretick::EntityId;
use foretick::engine::dynamic::{AnyEntity, AnyMatch};
use godot::classes::{Node2D, Node3D};
use godot::prelude::*;

/// An instance, by what can be done with it.
enum Placed {
    Space(Gd<Node3D>),
    Plane(Gd<Node2D>),
    Still(Gd<Node>),
}

struct Instance {
    kind: usize,
    teleports: u8,
    /// The frame that last had it.
    seen: u64,
    node: Option<Placed>,
}

/// What the node has to signal.
pub enum Change {
    /// With its kind, and its instance, which is not in the tree yet.
    Spawned(EntityId, usize, Option<Gd<Node>>),
    Teleported(EntityId),
    Despawned(EntityId, Option<Gd<Node>>),
}

#[derive(Default)]
pub struct Instances {
    all: BTreeMap<EntityId, Instance>,
    frame: u64,
}

impl Instances {
    /// Follows the scene, or with no match empties it. `instantiate` takes a kind.
    pub fn follow(
        &mut self,
        played: Option<&dyn AnyMatch>,
        pixels_per_metre: f64,
        instantiate: impl Fn(usize) -> Option<Gd<Node>>,
    ) -> Vec<Change> {
        let mut changes = Vec::new();
        self.frame += 1;
        let mut follow = |entity: &AnyEntity| {
            let (id, kind, teleports) = (entity.id, entity.kind, entity.teleports);
            if let Some(old) = self.all.get_mut(&id).filter(|old| old.kind == kind) {
                if std::mem::replace(&mut old.teleports, teleports) != teleports {
                    changes.push(Change::Teleported(id));
                }
                old.seen = self.frame;
                return old.place(entity, pixels_per_metre);
            }
            let node = instantiate(kind).map(|node| match node.try_cast() {
                Ok(node) => Placed::Space(node),
                Err(node) => node.try_cast().map_or_else(Placed::Still, Placed::Plane),
            });
            let mut new = Instance { kind, teleports, seen: self.frame, node };
            new.place(entity, pixels_per_metre);
            let spawned = Change::Spawned(id, kind, new.node());
            changes.extend(self.all.insert(id, new).map(|old| Change::Despawned(id, old.node())));
            changes.push(spawned);
        };
        played.inspect(|played| played.entities(&mut follow));
        let gone = self.all.extract_if(.., |_, instance| instance.seen != self.frame);
        changes.extend(gone.map(|(id, old)| Change::Despawned(id, old.node())));
        changes
    }

    pub fn node(&self, id: EntityId) -> Option<Gd<Node>> {
        self.all.get(&id)?.node()
    }
}

impl Instance {
    /// `None` too if a script has freed it.
    fn node(&self) -> Option<Gd<Node>> {
        match self.node.as_ref()? {
            Placed::Space(node) => node.is_instance_valid().then(|| node.clone().upcast()),
            Placed::Plane(node) => node.is_instance_valid().then(|| node.clone().upcast()),
            Placed::Still(node) => node.is_instance_valid().then(|| node.clone()),
        }
    }

    fn place(&mut self, entity: &AnyEntity, pixels_per_metre: f64) {
        match &mut self.node {
            Some(Placed::Space(node)) if node.is_instance_valid() => {
                if let Some(at) = entity.position {
                    node.set_position(Vector3::from_array(at.to_array().map(|axis| axis as real)));
                }
                if let Some(turn) = entity.rotation {
                    let [x, y, z, w] = turn.to_array().map(|part| part as real);
                    node.set_quaternion(Quaternion::new(x, y, z, w));
                }
            }
            Some(Placed::Plane(node)) if node.is_instance_valid() => {
                if let Some(at) = entity.position.map(|at| at * pixels_per_metre) {
                    node.set_position(Vector2::new(at.x as real, at.z as real));
                }
            }
            _ => {}
        }
    }
}
