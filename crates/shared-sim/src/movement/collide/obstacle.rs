//! One thing in the way, and when a move meets it.

use glam::DVec3;

use super::{Convex, GRAIN, GRAZE, Gap, Plane, TINY, Triangle};
use crate::movement::level::Fixture;
use crate::movement::{Neighbour, Solid};

/// A sweep that has not settled after this many steps stops where it is.
const ROUNDS: usize = 24;

/// A gap that counts as closed, in metres.
const CLOSED: f64 = 1e-7;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Obstacle<'a> {
    Triangle(&'a Triangle),
    Fixture(&'a Fixture),
    Solid(&'a Solid),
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
            Obstacle::Solid(solid) => Some(solid),
            _ => None,
        }
    }
}

impl Gap {
    /// Whether the overlap is more than sweeping and snapping leave behind.
    #[inline]
    pub fn overlaps(&self) -> bool {
        self.distance < if self.face { -GRAIN } else { -GRAZE - GRAIN }
    }
}

impl<'a> Obstacle<'a> {
    #[inline]
    pub fn counts(&self, reach: Reach) -> bool {
        match self {
            Self::Triangle(_) | Self::Fixture(_) => true,
            Self::Solid(_) => reach >= Reach::Solids,
            Self::Player(_) => reach >= Reach::Players,
        }
    }

    #[inline]
    pub fn gap(&self, mover: &Convex, centre: DVec3) -> Gap {
        match self {
            Self::Triangle(triangle) => triangle.gap(mover, centre),
            Self::Fixture(fixture) => mover.gap(&fixture.convex, fixture.centre - centre),
            Self::Solid(solid) => {
                mover.gap(&Convex::new(&solid.shape, &solid.pose), solid.pose.position - centre)
            }
            Self::Player(player) => mover.gap(&player.convex(), player.centre() - centre),
        }
    }

    /// The first place on a move at which the gap is closed and still narrowing, if it comes no
    /// later than the fraction `until`.
    pub fn meet(self, mover: &Convex, from: DVec3, delta: DVec3, until: f64) -> Option<Touch<'a>> {
        let start = Touch { obstacle: self, time: 0.0, at: from, gap: self.gap(mover, from) };
        start.advance(mover, delta, 0.0, until)
    }

    /// Like [`Self::meet`], but it lets a move graze an edge.
    pub fn block(self, mover: &Convex, from: DVec3, delta: DVec3, until: f64) -> Option<Touch<'a>> {
        let touch = self.meet(mover, from, delta, until)?;
        if touch.gap.face {
            return Some(touch);
        }
        let deeper = touch.advance(mover, delta, -GRAZE, 1.0)?;
        // A box's gap has creases, and the side of one that is met first may not be what blocks.
        let creased = deeper.gap.normal.dot(touch.gap.normal) < 0.99;
        Some(if creased { deeper } else { touch }).filter(|touch| touch.time <= until)
    }
}

impl Touch<'_> {
    /// Newton's method, which on a convex gap never steps past the answer.
    #[inline]
    fn advance(mut self, mover: &Convex, delta: DVec3, gap: f64, until: f64) -> Option<Self> {
        for _ in 0..ROUNDS {
            let closing = -self.gap.normal.dot(delta);
            let left = self.gap.distance - gap;
            let clear = closing <= TINY || left > closing * (1.0 - self.time) - TINY;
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
