//! What a step tells its caller.

use arrayvec::ArrayVec;
use glam::{DVec3, Vec3};

use super::collide::Touch;

/// A contact is from the side, and so can push, if its normal is within 45° of level.
const SIDEWAYS: f64 = std::f64::consts::FRAC_1_SQRT_2;

/// A place where a mover touched something.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contact {
    /// The point that it touched.
    pub point: DVec3,
    /// The unit normal there, toward the mover.
    pub normal: Vec3,
    /// The id of what it touched, if that was a solid.
    pub solid: Option<u32>,
}

impl Contact {
    #[inline]
    pub(super) fn new(touch: &Touch) -> Self {
        Self {
            point: touch.point(),
            normal: touch.gap.normal.as_vec3(),
            solid: touch.solid().map(|solid| solid.id),
        }
    }
}

/// A mover running into a body. Hand it to [`BodyState::push`](super::BodyState::push).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Push {
    /// The id of the body.
    pub solid: u32,
    /// The part of the mover's velocity that is toward the body, in m/s.
    pub velocity: Vec3,
    /// The mover's mass, in kg.
    pub mass: f32,
}

/// What happened to a character or a body in one tick.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MoveReport {
    /// Whether it jumped.
    pub jumped: bool,
    /// If it landed, how fast it met the ground, in m/s.
    pub landed: Option<f32>,
    /// Whether a solid has left it no room.
    pub crushed: bool,
    /// What it stands on.
    pub ground: Option<Contact>,
    contacts: ArrayVec<Contact, 4>,
    pushes: ArrayVec<Push, 4>,
}

impl MoveReport {
    /// The first four things that were in its way.
    pub fn contacts(&self) -> &[Contact] {
        &self.contacts
    }

    /// The bodies that it pushed, up to four.
    pub fn pushes(&self) -> &[Push] {
        &self.pushes
    }

    /// Notes a contact, and a push if it is with a body. Returns the obstacle's speed along the
    /// normal once a pushed one has taken its share of the momentum.
    pub(super) fn meet(&mut self, touch: &Touch, velocity: DVec3, mass: f32, dt: f64) -> f64 {
        let _ = self.contacts.try_push(Contact::new(touch));
        let Some(solid) = touch.solid() else { return 0.0 };
        let normal = touch.gap.normal;
        let (ours, theirs) = (velocity.dot(normal), solid.carry(touch.point()).dot(normal) / dt);
        if !(solid.mass.is_finite()
            && solid.mass > 0.0
            && normal.y.abs() < SIDEWAYS
            && ours < theirs)
        {
            return theirs;
        }
        let toward = -normal.with_y(0.0).normalize();
        let closing = velocity.dot(toward);
        if closing > 0.0 && self.pushes.iter().all(|push| push.solid != solid.id) {
            let _ = self.pushes.try_push(Push {
                solid: solid.id,
                velocity: (toward * closing).as_vec3(),
                mass,
            });
        }
        theirs + (ours - theirs) * f64::from(mass / (mass + solid.mass))
    }
}
