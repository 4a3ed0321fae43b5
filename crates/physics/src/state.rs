//! All that a rigid body carries from one tick to the next.

use foretick::Replicate;
use foretick::glam::{DVec3, Quat, Vec3, Vec4};
use foretick::movement::Pose;

/// What `rest` is while a body sleeps.
pub(crate) const ASLEEP: u8 = u8::MAX;

/// A rigid body's state: 16 numbers.
///
/// A sleeping body does not notice being moved. After changing its position or rotation, call
/// [`RigidState::wake`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
#[non_exhaustive]
pub struct RigidState {
    /// The origin of its shape.
    #[net(position, precision = 0.000062, view = 0.004)]
    pub position: DVec3,
    /// How it is turned. On a coarser grid, stacks would creep.
    #[net(precision = 0.000001, view = 0.001)]
    pub rotation: Quat,
    /// Of its centre of mass, in m/s.
    #[net(owner, precision = 0.00025)]
    pub velocity: Vec3,
    /// The world axis that it turns about, times its rate in degrees a second.
    #[net(owner, precision = 0.008)]
    pub spin: Vec3,
    /// The ticks for which it has been slow, or [`ASLEEP`].
    pub(crate) rest: u8,
    /// Asleep: the next in the ring of those that fell asleep with it.
    #[net(owner)]
    pub(crate) next: u32,
    /// Asleep: a solid or an outsider that it touches, or else its own id.
    #[net(owner)]
    pub(crate) support: u32,
}

impl RigidState {
    /// A body that is awake, at rest and not turned.
    pub fn at(position: DVec3) -> Self {
        Self::posed(Pose::at(position))
    }

    /// A body that is awake and at rest.
    pub fn posed(Pose { position, rotation }: Pose) -> Self {
        Self { position, rotation, ..Self::default() }.snapped()
    }

    /// Its position and rotation.
    pub fn pose(&self) -> Pose {
        Pose { position: self.position, rotation: self.rotation }
    }

    /// Whether it sleeps, so that its state does not change. Giving it a velocity or a spin wakes it.
    pub fn is_asleep(&self) -> bool {
        self.rest == ASLEEP && self.velocity == Vec3::ZERO && self.spin == Vec3::ZERO
    }

    /// Wakes it. The next step wakes all that fell asleep with it.
    pub fn wake(&mut self) {
        (self.rest, self.next, self.support) = (0, 0, 0);
    }

    /// Its rotation at unit length.
    pub(crate) fn turn(&self) -> Quat {
        unit(self.rotation)
    }

    /// Its spin in radians a second.
    pub(crate) fn angular(&self) -> Vec3 {
        self.spin * 1f32.to_radians()
    }
}

/// A rotation at unit length, which a snapped one is not.
pub(crate) fn unit(rotation: Quat) -> Quat {
    Vec4::from(rotation).try_normalize().map_or(Quat::IDENTITY, Quat::from_vec4)
}
