//! The obstacles round one mover, gathered once and swept many times.

use arrayvec::ArrayVec;
use glam::DVec3;

use super::{Bounds, Convex, GRAIN, GRAZE, Obstacle, Reach, TINY, Touch};
use crate::movement::{Layers, Surroundings};

/// Where there are more obstacles than this, each query goes to the level's index instead.
const MOST: usize = 192;

/// An obstacle, with a plane that the mover's centre must cross to touch it.
struct Candidate<'a> {
    obstacle: Obstacle<'a>,
    normal: DVec3,
    least: f64,
}

impl<'a> Candidate<'a> {
    #[inline]
    fn new(obstacle: Obstacle<'a>, mover: &Convex, centre: DVec3) -> Self {
        let bound =
            |normal: DVec3, gap: f64| Self { obstacle, normal, least: normal.dot(centre) - gap };
        if let Obstacle::Triangle(triangle) = obstacle {
            let (normal, height) = triangle.side(centre);
            let gap = height - mover.reach(normal);
            if gap >= -GRAIN {
                return bound(normal, gap);
            }
        }
        let gap = obstacle.gap(mover, centre);
        bound(gap.normal, gap.distance)
    }

    /// The fraction of a move before which it cannot block, unless it cannot block at all.
    #[inline]
    fn earliest(&self, from: DVec3, delta: DVec3) -> Option<f64> {
        let gap = self.normal.dot(from) - self.least;
        let closing = -self.normal.dot(delta);
        if gap >= -GRAZE && closing <= gap.max(0.0) + TINY {
            return None;
        }
        Some(if gap > 0.0 { gap / closing } else { 0.0 })
    }
}

pub(crate) struct Nearby<'a> {
    pub around: &'a Surroundings<'a>,
    pub mask: Layers,
    mover: Convex,
    reach: Reach,
    /// Where the mover's centre can go and meet nothing but `candidates`.
    covered: Bounds,
    candidates: ArrayVec<Candidate<'a>, MOST>,
    overflowed: bool,
}

impl<'a> Nearby<'a> {
    #[inline]
    pub fn new(around: &'a Surroundings<'a>, mover: Convex, mask: Layers, reach: Reach) -> Self {
        Self {
            around,
            mask,
            mover,
            reach,
            covered: Bounds::EMPTY,
            candidates: ArrayVec::new(),
            overflowed: false,
        }
    }

    #[inline]
    pub fn mover(&self) -> &Convex {
        &self.mover
    }

    pub fn reshape(&mut self, mover: Convex) {
        self.mover = mover;
        self.covered = Bounds::EMPTY;
    }

    /// Gathers what the mover could meet with its centre in `region`, which saves doing so for
    /// each query there.
    pub fn gather(&mut self, centre: DVec3, region: Bounds) {
        self.covered = region.grown(DVec3::splat(8.0 * GRAZE));
        self.candidates.clear();
        self.overflowed = false;
        let bounds = self.covered.grown(self.mover.extent());
        self.around.obstacles(&bounds, self.mask, self.reach, |obstacle| {
            if self.candidates.is_full() {
                self.overflowed = true;
            } else {
                self.candidates.push(Candidate::new(obstacle, &self.mover, centre));
            }
        });
    }

    #[inline]
    fn cover(&mut self, centre: DVec3, region: Bounds) {
        if !self.covered.contains(&region) {
            self.gather(centre, region);
        }
    }

    #[inline]
    fn visit(&self, centre: DVec3, region: Bounds, mut visit: impl FnMut(&Candidate<'a>)) {
        if self.overflowed {
            self.around.obstacles(
                &region.grown(self.mover.extent()),
                self.mask,
                self.reach,
                |obstacle| {
                    visit(&Candidate::new(obstacle, &self.mover, centre));
                },
            );
        } else {
            self.candidates.iter().for_each(visit);
        }
    }

    /// The first thing that blocks a move.
    pub fn sweep(&mut self, from: DVec3, delta: DVec3, reach: Reach) -> Option<Touch<'a>> {
        let region = Bounds::between(from, from + delta);
        self.cover(from, region);
        let mut first: Option<Touch> = None;
        let mut until = 1.0;

        // Most hits are on the inside of a face. They are cheap, and rule out most edges.
        let mut edges = false;
        self.visit(from, region, |candidate| {
            let Some(time) = candidate.earliest(from, delta).filter(|&time| time < until) else {
                return;
            };
            let at = from + delta * time;
            let gap = match candidate.obstacle {
                Obstacle::Triangle(triangle) => triangle.face_gap(&self.mover, at),
                _ => None,
            };
            match gap.filter(|gap| gap.distance <= TINY && gap.normal.dot(delta) < -TINY) {
                Some(gap) => {
                    (first, until) =
                        (Some(Touch { obstacle: candidate.obstacle, time, at, gap }), time - TINY)
                }
                None => edges = true,
            }
        });
        if !edges || until < 0.0 {
            return first;
        }

        self.visit(from, region, |candidate| {
            if candidate.obstacle.counts(reach)
                && candidate.earliest(from, delta).is_some_and(|time| time <= until)
                && let Some(touch) = candidate.obstacle.block(&self.mover, from, delta, until)
                && first.is_none_or(|first| {
                    touch.time < first.time || touch.gap.distance < first.gap.distance - TINY
                })
            {
                (first, until) = (Some(touch), touch.time);
            }
        });
        first
    }

    /// The deepest overlap of the mover at `centre`.
    pub fn deepest(&mut self, centre: DVec3, reach: Reach) -> Option<Touch<'a>> {
        let region = Bounds::between(centre, centre);
        self.cover(centre, region);
        let mut deepest = None;
        let mut depth = -GRAIN;
        self.visit(centre, region, |candidate| {
            if candidate.normal.dot(centre) - candidate.least < depth
                && candidate.obstacle.counts(reach)
            {
                let gap = candidate.obstacle.gap(&self.mover, centre);
                if gap.distance < depth && gap.overlaps() {
                    depth = gap.distance;
                    deepest =
                        Some(Touch { obstacle: candidate.obstacle, time: 0.0, at: centre, gap });
                }
            }
        });
        deepest
    }
}
