//! Distances and sweeps.
//!
//! Everything rests on one fact: the gap between two convex things is a convex function of where
//! one of them is. So the plane at any contact is a safe bound on the gap everywhere else. Sweeps
//! step from bound to bound, and a move that keeps to a contact's plane cannot meet it again.
//!
//! The arithmetic is `f64` and relative to whatever moves.

mod bounds;
mod candidate;
mod convex;
mod convex_hull;
mod cuboid;
mod cylinder;
mod general;
mod hull;
mod nearby;
mod obstacle;
mod planes;
mod release;
mod tree;
mod triangle;

pub(super) use bounds::Bounds;
pub(super) use convex::{Convex, Gap};
pub use hull::Hull;
pub(super) use nearby::Nearby;
pub(super) use obstacle::{Obstacle, Reach, Touch};
pub(super) use planes::{Plane, Planes};
pub(super) use release::Release;
pub(super) use tree::{Item, Tree};
pub(super) use triangle::Triangle;

/// The most triangles that one query looks at. A place with more counts as solid, so that no mesh
/// can make a tick take long.
pub(super) const MOST_VISITS: usize = 65_536;

/// Just over the most that snapping a position can add to an overlap, in metres.
pub(super) const GRAIN: f64 = 1e-4;

/// How deep an edge may be grazed without being hit, in metres. It hides the seams in a surface.
pub(super) const GRAZE: f64 = 2.5e-4;

/// A length that is only rounding error, in metres.
pub(super) const TINY: f64 = 1e-9;
