//! Shapes of several parts, and convex hulls.

use std::sync::{Arc, OnceLock};

use glam::{DVec3, Vec3};
use parry3d::mass_properties::MassProperties;
use serde::{Deserialize, Serialize};

use super::collide::{Convex, Gap, Hull};
use super::level::{Fixture, in_range};
use super::{Impact, Pose, SettingError, Shape};
use crate::Ray;

/// Why a [`Compound`] cannot be made.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ShapeError {
    /// A hull has this many points, and not 4 to 256.
    #[error("a hull needs 4 to {most} points, and this one has {0}", most = Compound::MAX_POINTS)]
    Points(usize),
    /// A hull's points lie in one plane, or nearly.
    #[error(
        "a hull's points must enclose a volume at least 1 mm thick, and a thousandth of its size"
    )]
    Flat,
    /// A compound has this many parts, and not 1 to 64.
    #[error("a compound needs 1 to {most} parts, and this one has {0}", most = Compound::MAX_PARTS)]
    Parts(usize),
    /// A point or a pose is not a number, or is over 100 km out.
    #[error("a shape has a point or a pose that is not a number or is over 100 km from its origin")]
    Place,
    /// A part has a bad size.
    #[error(transparent)]
    Size(#[from] SettingError),
}

/// One convex thing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub enum Form {
    /// A simple shape.
    Shape(Shape),
    /// A hull.
    Hull(Arc<Hull>),
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stored {
    Shape(Shape),
    Hull(Vec<Vec3>),
}

impl From<Form> for Stored {
    fn from(form: Form) -> Self {
        match form {
            Form::Shape(shape) => Self::Shape(shape),
            Form::Hull(hull) => Self::Hull(hull.points.clone()),
        }
    }
}

impl TryFrom<Stored> for Form {
    type Error = ShapeError;

    fn try_from(stored: Stored) -> Result<Self, ShapeError> {
        match stored {
            Stored::Shape(shape) => Ok(Self::Shape(shape)),
            Stored::Hull(points) if !(4..=Compound::MAX_POINTS).contains(&points.len()) => {
                Err(ShapeError::Points(points.len()))
            }
            Stored::Hull(points) if !points.iter().all(|point| in_range(point.as_dvec3())) => {
                Err(ShapeError::Place)
            }
            Stored::Hull(points) => {
                Ok(Self::Hull(Hull::new(&points).ok_or(ShapeError::Flat)?.into()))
            }
        }
    }
}

impl PartialEq for Form {
    fn eq(&self, other: &Self) -> bool {
        Stored::from(self.clone()) == Stored::from(other.clone())
    }
}

impl Form {
    /// Half the size of the box about its origin that holds it.
    pub fn half_extents(&self) -> Vec3 {
        match *self {
            Self::Shape(Shape::Sphere { radius }) => Vec3::splat(radius),
            Self::Shape(Shape::Capsule { radius, height } | Shape::Cylinder { radius, height }) => {
                Vec3::new(radius, height / 2.0, radius)
            }
            Self::Shape(Shape::Box { half_extents }) => half_extents,
            Self::Hull(ref hull) => {
                hull.corners.iter().fold(Vec3::ZERO, |half, corner| half.max(corner.abs()))
            }
        }
    }

    /// The radius of the ball about its origin that holds it.
    pub fn bounding_radius(&self) -> f32 {
        match self {
            Self::Shape(shape) => shape.bounding_radius(),
            Self::Hull(hull) => {
                hull.corners.iter().map(|corner| corner.length()).fold(0.0, f32::max)
            }
        }
    }

    /// The gap to it at `pose`, from a mover at `centre`.
    pub(super) fn gap(&self, pose: &Pose, mover: &Convex, centre: DVec3) -> Gap {
        match self {
            Self::Shape(shape) => mover.gap(&Convex::new(shape, pose), pose.position - centre),
            Self::Hull(hull) => hull.gap(mover, pose.position - centre, pose.turn()),
        }
    }
}

/// One part of a compound, and its pose within that.
pub type Part = (Form, Pose);

/// One or more convex parts, each a [`Shape`] or a convex hull: a hit box, a collider or a rigid body's
/// shape. A clone shares the parts.
///
/// ```
/// use foretick_shared_sim::glam::{DVec3, Vec3};
/// use foretick_shared_sim::{Ray, movement::*};
///
/// let torso = Shape::Capsule { radius: 0.3, height: 1.5 };
/// let head = Shape::Sphere { radius: 0.15 };
/// let soldier = Compound::new([(torso, Pose::at(DVec3::Y * 0.75)), (head, Pose::at(DVec3::Y * 1.65))])?;
///
/// let shot = Ray { origin: DVec3::new(0.0, 1.7, 9.0), direction: Vec3::NEG_Z, range: 50.0, radius: 0.0 };
/// assert_eq!(soldier.cast(Pose::default(), &shot).unwrap().part, 1);
/// # Ok::<(), ShapeError>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Vec<Part>", into = "Vec<Part>")]
#[doc(alias = "ConvexHull", alias = "hitbox")]
pub struct Compound(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    parts: Vec<Part>,
    radius: f32,
    /// For a mass of 1 kg.
    inertia: OnceLock<MassProperties>,
}

impl PartialEq for Compound {
    fn eq(&self, other: &Self) -> bool {
        self.parts() == other.parts()
    }
}

/// The shape is checked when it is used.
impl From<Shape> for Compound {
    fn from(shape: Shape) -> Self {
        Self::unchecked(vec![(Form::Shape(shape), Pose::default())])
    }
}

#[doc(hidden)]
impl From<Compound> for Vec<Part> {
    fn from(compound: Compound) -> Self {
        compound.parts().into()
    }
}

#[doc(hidden)]
impl TryFrom<Vec<Part>> for Compound {
    type Error = ShapeError;

    fn try_from(parts: Vec<Part>) -> Result<Self, ShapeError> {
        let compound = Self::unchecked(parts);
        compound.validate().map(|()| compound)
    }
}

impl Compound {
    /// The most parts.
    pub const MAX_PARTS: usize = 64;
    /// The most points from which a hull is made.
    pub const MAX_POINTS: usize = 256;

    fn unchecked(parts: Vec<Part>) -> Self {
        let radius = parts
            .iter()
            .map(|(form, pose)| pose.position.length() as f32 + form.bounding_radius())
            .fold(0.0, f32::max);
        Self(Arc::new(Parts { parts, radius, inertia: OnceLock::new() }))
    }

    /// The convex hull of these points, as one part.
    pub fn hull(points: &[Vec3]) -> Result<Self, ShapeError> {
        Ok(Self::unchecked(vec![(Stored::Hull(points.into()).try_into()?, Pose::default())]))
    }

    /// Shapes, hulls or other compounds, each at its pose. The parts are numbered from 0, in this order.
    pub fn new(
        parts: impl IntoIterator<Item = (impl Into<Self>, Pose)>,
    ) -> Result<Self, ShapeError> {
        let mut all = Vec::new();
        for (part, pose) in parts {
            if !(in_range(pose.position) && pose.rotation.is_finite()) {
                return Err(ShapeError::Place);
            }
            all.extend(
                part.into().parts().iter().map(|(form, inner)| (form.clone(), pose.then(inner))),
            );
        }
        all.try_into()
    }

    /// The radius of a ball that holds it, however it is turned.
    pub fn bounding_radius(&self) -> f32 {
        self.0.radius
    }

    /// Where `ray` first hits it, and which part. One that starts inside hits at distance zero.
    pub fn cast(&self, pose: Pose, ray: &Ray) -> Option<Impact> {
        let fixtures = (self.parts().iter().enumerate())
            .map(|(part, (form, inner))| Fixture::lone(form.clone(), &pose.then(inner), part));
        super::cast::against(ray, pose.position, self.0.radius, fixtures)
    }

    /// Whether any part overlaps `other`.
    pub fn overlaps(&self, pose: Pose, other: &Shape, other_pose: Pose) -> bool {
        let mover = Convex::new(other, &other_pose);
        self.parts().iter().any(|(form, inner)| {
            form.gap(&pose.then(inner), &mover, other_pose.position).distance < 0.0
        })
    }

    #[doc(hidden)]
    pub fn validate(&self) -> Result<(), ShapeError> {
        if !(1..=Self::MAX_PARTS).contains(&self.parts().len()) {
            return Err(ShapeError::Parts(self.parts().len()));
        }
        self.parts().iter().try_for_each(|(form, pose)| match form {
            _ if !(in_range(pose.position) && pose.rotation.is_finite()) => Err(ShapeError::Place),
            Form::Shape(shape) => Ok(shape.validate()?),
            Form::Hull(_) => Ok(()),
        })
    }

    #[doc(hidden)]
    pub fn parts(&self) -> &[Part] {
        &self.0.parts
    }

    #[doc(hidden)]
    pub fn inertia(&self) -> &OnceLock<MassProperties> {
        &self.0.inertia
    }
}
