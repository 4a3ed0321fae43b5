//! The part of the world that never moves.

use std::fmt;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::collide::{Bounds, Convex, Gap, Item, Tree, Triangle};
use super::compound::Form;
use super::heightfield::Terrain;
use super::limits::FARTHEST;
use super::{Compound, Heightfield, Layers, Mesh, Pose, SettingError, Shape, ShapeError};

/// A shape fixed in a level, beside its mesh.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Collider {
    /// Its shape.
    pub shape: Shape,
    /// Where it is.
    pub pose: Pose,
    /// The layers that it is in.
    pub layers: Layers,
    /// Whether it only shows up in [`Level::triggers`], and blocks nothing.
    pub trigger: bool,
}

impl Collider {
    /// The most colliders that a level may have.
    pub const MAX: usize = 65_536;

    /// A collider that blocks, in [`Layers::LEVEL`].
    pub fn solid(shape: Shape, pose: Pose) -> Self {
        Self { shape, pose, layers: Layers::LEVEL, trigger: false }
    }

    /// A trigger volume, in [`Layers::LEVEL`].
    pub fn trigger(shape: Shape, pose: Pose) -> Self {
        Self { trigger: true, ..Self::solid(shape, pose) }
    }
}

/// All that a level can be made of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Geometry {
    /// Meshes, each with the layers that it is in. An error counts their triangles on from one to the next.
    pub meshes: Vec<(Mesh, Layers)>,
    /// Simple shapes, and triggers.
    pub colliders: Vec<Collider>,
    /// Hulls and compounds, each with its pose and its layers. Each part counts as a collider.
    pub compounds: Vec<(Compound, Pose, Layers)>,
    /// Terrain.
    pub heightfields: Vec<Heightfield>,
}

/// Why a mesh or a collider cannot make a level.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum LevelError {
    /// It has this many triangles, more than [`Mesh::MAX_TRIANGLES`].
    #[error("the level has {0} triangles, and the limit is {limit}", limit = Mesh::MAX_TRIANGLES)]
    TooManyTriangles(usize),
    /// It has this many colliders, more than [`Collider::MAX`].
    #[error("the level has {0} colliders, and the limit is {limit}", limit = Collider::MAX)]
    TooManyColliders(usize),
    /// The triangle with this index names a vertex that is not there.
    #[error("triangle {0} names a vertex that is not there")]
    MissingVertex(usize),
    /// The triangle with this index has a corner that is not a number, or is over 100 km out.
    #[error("triangle {0} has a corner that is not a number or is over 100 km from the origin")]
    BadVertex(usize),
    /// The collider with this index has a pose that is not a number, or is over 100 km out.
    #[error("collider {0} has a pose that is not a number or is over 100 km from the origin")]
    BadPose(usize),
    /// The collider with this index has a bad size.
    #[error("collider {0}: {1}")]
    BadShape(usize, SettingError),
    /// The compound with this index has a bad shape or pose.
    #[error("compound {0}: {1}")]
    BadCompound(usize, ShapeError),
    /// The heightfield with this index is not usable, for this reason.
    #[error("heightfield {0}: {1}")]
    BadHeightfield(usize, String),
}

/// A collider, ready for queries.
#[derive(Clone, Debug)]
pub(crate) struct Fixture {
    /// Its shape, or for a hull a box round it.
    pub convex: Convex,
    pub form: Form,
    pub pose: Pose,
    /// Its index among its compound's parts.
    pub part: usize,
    layers: Layers,
    /// Its index among the colliders, if it is a trigger.
    trigger: Option<usize>,
}

impl Fixture {
    pub fn lone(form: Form, pose: &Pose, part: usize) -> Self {
        let shape = match form {
            Form::Shape(shape) => shape,
            Form::Hull(_) => Shape::Box { half_extents: form.half_extents() },
        };
        Self {
            convex: Convex::new(&shape, pose),
            form,
            pose: *pose,
            part,
            layers: Layers::ALL,
            trigger: None,
        }
    }

    #[inline]
    pub fn gap(&self, mover: &Convex, centre: DVec3) -> Gap {
        match self.form {
            Form::Shape(_) => mover.gap(&self.convex, self.pose.position - centre),
            Form::Hull(_) => self.form.gap(&self.pose, mover, centre),
        }
    }

    fn new(index: usize, collider: &Collider) -> Result<Self, LevelError> {
        let Collider { shape, pose, layers, trigger } = *collider;
        shape.validate().map_err(|error| LevelError::BadShape(index, error))?;
        if !(in_range(pose.position) && pose.rotation.is_finite()) {
            return Err(LevelError::BadPose(index));
        }
        Ok(Self {
            layers,
            trigger: trigger.then_some(index),
            ..Self::lone(Form::Shape(shape), &pose, 0)
        })
    }

    #[inline]
    pub fn blocks(&self, mask: Layers) -> bool {
        self.trigger.is_none() && self.layers.meets(mask)
    }
}

impl Item for Fixture {
    fn bounds(&self) -> Bounds {
        Bounds::around(self.pose.position, self.convex.extent())
    }
}

/// A level, ready to collide with. It never changes, so any number of rooms and threads can share one.
#[derive(Clone)]
pub struct Level {
    pub(super) triangles: Tree<Triangle>,
    pub(super) fixtures: Tree<Fixture>,
    pub(super) terrains: Tree<Terrain>,
    /// Every layer that a triangle is in.
    pub(super) mesh_layers: Layers,
    bounds: Bounds,
}

impl Level {
    /// A level of one mesh, in [`Layers::LEVEL`]. Triangles with no area are dropped, and so are copies.
    pub fn new(mesh: &Mesh) -> Result<Self, LevelError> {
        Self::with_colliders(mesh, &[])
    }

    /// A level of a mesh, which may be empty, and further shapes.
    pub fn with_colliders(mesh: &Mesh, colliders: &[Collider]) -> Result<Self, LevelError> {
        Self::build(
            &[(mesh, Layers::LEVEL)],
            &Geometry { colliders: colliders.into(), ..Geometry::default() },
        )
    }

    /// A level of any parts.
    pub fn from_geometry(geometry: &Geometry) -> Result<Self, LevelError> {
        let meshes: Vec<_> = geometry.meshes.iter().map(|(mesh, layers)| (mesh, *layers)).collect();
        Self::build(&meshes, geometry)
    }

    /// A level of these meshes, and of all but the meshes of `rest`.
    #[doc(hidden)]
    pub fn build(meshes: &[(&Mesh, Layers)], rest: &Geometry) -> Result<Self, LevelError> {
        let Geometry { colliders, compounds, heightfields, .. } = rest;
        let count = colliders.len()
            + compounds.iter().map(|(compound, ..)| compound.parts().len()).sum::<usize>();
        if count > Collider::MAX {
            return Err(LevelError::TooManyColliders(count));
        }
        let triangles = super::mesh::triangles(meshes)?;
        let mut fixtures: Vec<_> = colliders
            .iter()
            .enumerate()
            .map(|(index, collider)| Fixture::new(index, collider))
            .collect::<Result<_, _>>()?;
        for (index, (compound, pose, layers)) in compounds.iter().enumerate() {
            let placed = Compound::new([(compound.clone(), *pose)])
                .map_err(|error| LevelError::BadCompound(index, error))?;
            let parts = placed.parts().iter().enumerate();
            fixtures.extend(parts.map(|(part, (form, pose))| Fixture {
                layers: *layers,
                ..Fixture::lone(form.clone(), pose, part)
            }));
        }
        let terrain = |(index, field)| match index {
            Heightfield::MAX => {
                Err(LevelError::BadHeightfield(index, format!("a level takes {index} at most")))
            }
            _ => Terrain::new(field).map_err(|cause| LevelError::BadHeightfield(index, cause)),
        };
        let terrains =
            heightfields.iter().enumerate().map(terrain).collect::<Result<Vec<_>, _>>()?;

        let solid =
            fixtures.iter().filter(|fixture| fixture.trigger.is_none()).map(Fixture::bounds);
        let bounds = triangles
            .iter()
            .map(Triangle::bounds)
            .chain(solid)
            .chain(terrains.iter().map(Terrain::bounds))
            .reduce(Bounds::union);
        Ok(Self {
            triangles: Tree::new(triangles),
            fixtures: Tree::new(fixtures),
            terrains: Tree::new(terrains),
            mesh_layers: meshes.iter().fold(Layers::NONE, |all, &(_, layers)| all | layers),
            bounds: bounds.unwrap_or(Bounds::between(DVec3::ZERO, DVec3::ZERO)),
        })
    }

    /// The least and the greatest corner of a box round all that blocks. Both are zero if nothing does.
    pub fn bounds(&self) -> [DVec3; 2] {
        [self.bounds.min, self.bounds.max]
    }

    /// Calls `inside` with the index, among the level's colliders, of each trigger in `mask` that
    /// the shape overlaps.
    pub fn triggers(&self, shape: &Shape, pose: Pose, mask: Layers, mut inside: impl FnMut(usize)) {
        let convex = Convex::new(shape, &pose);
        self.fixtures.overlapping(&Bounds::around(pose.position, convex.extent()), |fixture| {
            if let Some(index) = fixture.trigger
                && fixture.layers.meets(mask)
                && fixture.gap(&convex, pose.position).distance < 0.0
            {
                inside(index);
            }
            true
        });
    }
}

impl fmt::Debug for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Level")
            .field("triangles", &self.triangles.items().len())
            .field("colliders", &self.fixtures.items().len())
            .field("bounds", &self.bounds())
            .finish()
    }
}

pub(super) fn in_range(point: DVec3) -> bool {
    point.abs().cmple(DVec3::splat(FARTHEST)).all()
}
