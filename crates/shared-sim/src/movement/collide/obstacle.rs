//! One thing in the way, and when a move meets it.

use std::ops::RangeInclusive;

use glam::DVec3;

use super::convex::Core;
use super::{Convex, GRAIN, GRAZE, Gap, Plane, TINY, Triangle};
use crate::movement::compound::Part;
use crate::movement::heightfield::Terrain;
use crate::movement::level::Fixture;
use crate::movement::{Compound, Neighbour, Solid};

/// A sweep that has not settled after this many steps stops where it is.
const ROUNDS: usize = 24;

/// How far past an edge a move is followed to tell a graze from a hit, at the least, in metres.
const LOOK_AHEAD: f64 = 0.02;

/// A gap that counts as closed, in metres.
const CLOSED: f64 = 1e-7;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Obstacle<'a> {
    Triangle(&'a Triangle),
    /// One triangle of a heightfield.
    Terrain(&'a Terrain, u32),
    Fixture(&'a Fixture),
    Solid(&'a Solid),
    /// One part of a solid whose shape is a compound.
    Part(&'a Solid, &'a Part),
    Player(&'a Neighbour),
}

/// Which obstacles count. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Reach {
    Level,
    Solids,
    Players,
}

/// A mover against an obstacle.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Touch<'a> {
    pub obstacle: Obstacle<'a>,
    /// The fraction of the move that was made.
    pub time: f64,
    /// The mover's centre.
    pub at: DVec3,
    pub gap: Gap,
}

impl<'a> Touch<'a> {
    /// The obstacle's point, in the world.
    #[inline]
    pub fn point(&self) -> DVec3 {
        self.at + self.gap.point
    }

    /// The bound on the mover's centre.
    #[inline]
    pub fn plane(&self) -> Plane {
        Plane::new(self.gap.normal, self.gap.normal.dot(self.at) - self.gap.distance)
    }

    #[inline]
    pub fn solid(&self) -> Option<&'a Solid> {
        match self.obstacle {
            Obstacle::Solid(solid) | Obstacle::Part(solid, _) => Some(solid),
            _ => None,
        }
    }
}

impl Gap {
    /// A closed gap that faces a move head on.
    pub fn against(delta: DVec3) -> Self {
        Self {
            distance: 0.0,
            normal: -delta.normalize_or(DVec3::NEG_Y),
            point: DVec3::ZERO,
            face: true,
        }
    }

    /// Whether the overlap is more than sweeping and snapping leave behind.
    #[inline]
    pub fn overlaps(&self) -> bool {
        self.distance < if self.face { -GRAIN } else { -GRAZE - GRAIN }
    }
}

impl<'a> Obstacle<'a> {
    /// A solid, or its parts if it is among `compounds`.
    #[inline]
    pub fn parts_of(
        solid: &'a Solid,
        compounds: &[(u32, &'a Compound)],
    ) -> impl Iterator<Item = Self> + use<'a> {
        let compound =
            compounds.iter().find(|(id, _)| *id == solid.id).map(|&(_, compound)| compound);
        let parts = compound
            .map_or(&[][..], Compound::parts)
            .iter()
            .map(move |part| Self::Part(solid, part));
        parts.chain(compound.is_none().then_some(Self::Solid(solid)))
    }

    #[inline]
    pub fn counts(&self, reach: Reach) -> bool {
        match self {
            Self::Triangle(_) | Self::Terrain(..) | Self::Fixture(_) => true,
            Self::Solid(_) | Self::Part(..) => reach >= Reach::Solids,
            Self::Player(_) => reach >= Reach::Players,
        }
    }

    #[inline]
    pub fn gap(&self, mover: &Convex, centre: DVec3) -> Gap {
        match self {
            Self::Triangle(triangle) => triangle.gap(mover, centre),
            Self::Terrain(terrain, index) => {
                let nothing = Gap { distance: f64::MAX, ..Gap::against(DVec3::ZERO) };
                terrain.triangle(*index).map_or(nothing, |triangle| triangle.gap(mover, centre))
            }
            Self::Fixture(fixture) => fixture.gap(mover, centre),
            Self::Part(solid, (form, inner)) => form.gap(&solid.pose.then(inner), mover, centre),
            Self::Solid(solid) => {
                mover.gap(&Convex::new(&solid.shape, &solid.pose), solid.pose.position - centre)
            }
            Self::Player(player) => mover.gap(&player.convex(), player.centre() - centre),
        }
    }

    /// The first place on a move at which the gap is closed and still narrowing, between two
    /// fractions of the move.
    #[inline]
    pub fn meet(
        self,
        mover: &Convex,
        from: DVec3,
        delta: DVec3,
        times: RangeInclusive<f64>,
    ) -> Option<Touch<'a>> {
        let (time, until) = times.into_inner();
        let at = from + delta * time;
        Touch { obstacle: self, time, at, gap: self.gap(mover, at) }
            .advance(mover, delta, 0.0, until, 1.0)
    }

    /// Like [`Self::meet`], but it lets a move graze an edge.
    pub fn block(
        self,
        mover: &Convex,
        from: DVec3,
        delta: DVec3,
        times: RangeInclusive<f64>,
    ) -> Option<Touch<'a>> {
        let until = *times.end();
        let touch = self.meet(mover, from, delta, times)?;
        if touch.gap.face || touch.surely_sinks(mover, delta) {
            return Some(touch);
        }
        // Judged by a short move alone, a mover would sink in a little each tick, and be pushed back.
        let end = (touch.time + LOOK_AHEAD / delta.length()).max(1.0);
        let deeper = touch.advance(mover, delta, -GRAZE, end, end)?;
        // A box's gap has creases, and the side of one that is met first may not be what blocks.
        let creased = deeper.gap.normal.dot(touch.gap.normal) < 0.99;
        Some(if creased { deeper } else { touch }).filter(|touch| touch.time <= until)
    }
}

impl Touch<'_> {
    /// Whether the rest of the move takes the point of contact itself too deep into a round mover.
    #[inline]
    fn surely_sinks(&self, mover: &Convex, delta: DVec3) -> bool {
        let apart = self.gap.normal * (self.gap.distance + mover.radius);
        let nearest =
            apart + delta * (-apart.dot(delta) / delta.length_squared()).min(1.0 - self.time);
        matches!(mover.core, Core::Segment(_)) && nearest.length() < mover.radius - GRAZE
    }

    /// Newton's method, which on a convex gap never steps past the answer. It finds where the gap
    /// falls to `gap`, if that is by `until` and it falls further before `end`.
    #[inline]
    fn advance(
        mut self,
        mover: &Convex,
        delta: DVec3,
        gap: f64,
        until: f64,
        end: f64,
    ) -> Option<Self> {
        for _ in 0..ROUNDS {
            let closing = -self.gap.normal.dot(delta);
            let left = self.gap.distance - gap;
            let clear = closing <= TINY || left > closing * (end - self.time) - TINY;
            if clear || left > closing * (until - self.time) + TINY {
                return None;
            }
            if left <= CLOSED {
                break;
            }
            let step = left / closing;
            self.time += step;
            self.at += delta * step;
            self.gap = self.obstacle.gap(mover, self.at);
        }
        Some(self)
    }
}
