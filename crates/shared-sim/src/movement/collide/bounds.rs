//! Boxes along the world's axes.

use glam::{DMat3, DVec3};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bounds {
    pub min: DVec3,
    pub max: DVec3,
}

impl Bounds {
    pub const EMPTY: Self = Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY };

    #[inline]
    pub fn around(centre: DVec3, extent: DVec3) -> Self {
        Self { min: centre - extent, max: centre + extent }
    }

    #[inline]
    pub fn between(a: DVec3, b: DVec3) -> Self {
        Self { min: a.min(b), max: a.max(b) }
    }

    #[inline]
    pub fn grown(self, by: DVec3) -> Self {
        Self { min: self.min - by, max: self.max + by }
    }

    /// A box that holds this one after a turn.
    #[inline]
    pub fn turned(&self, turn: &DMat3) -> Self {
        Self::around(
            *turn * self.min.midpoint(self.max),
            turn.abs() * ((self.max - self.min) / 2.0),
        )
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    #[inline]
    pub fn contains(&self, other: &Self) -> bool {
        self.min.cmple(other.min).all() && self.max.cmpge(other.max).all()
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        self.min.cmple(other.max).all() && self.max.cmpge(other.min).all()
    }
}
