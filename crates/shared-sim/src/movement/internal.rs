//! What `foretick-physics` needs of this module, and no game does.

use glam::{DVec3, Vec3};

pub use super::character::simulate_among;
pub use super::collide::Hull;
use super::collide::{Bounds, Obstacle, Reach};
pub use super::compound::{Form, Part};
pub use super::limits::within;
use super::{Layers, Level, Pose, Surroundings};

/// Something in a level.
pub enum Fixed<'a> {
    /// A triangle, and its normal.
    Triangle([Vec3; 3], DVec3),
    /// A collider.
    Convex(&'a Form, &'a Pose),
}

/// Visits what is near the box from `min` to `max`, for as long as `visit` returns true.
pub fn fixed_near<'a>(
    level: &'a Level,
    [min, max]: [DVec3; 2],
    mask: Layers,
    mut visit: impl FnMut(Fixed<'a>) -> bool,
) {
    Surroundings::new(level).obstacles(&Bounds { min, max }, mask, Reach::Level, &[], |obstacle| {
        match obstacle {
            Obstacle::Triangle(triangle) => {
                visit(Fixed::Triangle(triangle.corners, triangle.normal))
            }
            Obstacle::Terrain(terrain, index) => terrain
                .triangle(index)
                .is_none_or(|triangle| visit(Fixed::Triangle(triangle.corners, triangle.normal))),
            Obstacle::Fixture(fixture) => visit(Fixed::Convex(&fixture.form, &fixture.pose)),
            _ => true,
        }
    });
}
