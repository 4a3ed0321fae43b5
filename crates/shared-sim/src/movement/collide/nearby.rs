//! The obstacles round one mover, gathered once and swept many times.

use arrayvec::ArrayVec;
use glam::DVec3;

use super::candidate::Candidate;
use super::{Bounds, Convex, GRAIN, GRAZE, Gap, MOST_VISITS, Obstacle, Reach, TINY, Touch};
use crate::movement::{Compound, Layers, Surroundings};

/// Where there are more obstacles than this, each query goes to the level's index instead.
const MOST: usize = 192;

const MOST_PIECES: u32 = 64;

pub(crate) struct Nearby<'a> {
    pub around: &'a Surroundings<'a>,
    /// The true shapes of some of its solids, by their ids.
    pub compounds: &'a [(u32, &'a Compound)],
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
            compounds: &[],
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
        let mut visits_left = 8 * MOST;
        self.around.obstacles(&bounds, self.mask, self.reach, self.compounds, |obstacle| {
            let candidate = Candidate::new(obstacle, &self.mover, centre);
            visits_left -= 1;
            self.overflowed = visits_left == 0
                || candidate.reaches(&self.covered) && self.candidates.try_push(candidate).is_err();
            !self.overflowed
        });
    }

    /// Gathers again if `region` is not covered.
    #[inline]
    pub fn cover(&mut self, centre: DVec3, region: Bounds) {
        if !self.covered.contains(&region) {
            self.gather(centre, region);
        }
    }

    /// Returns an obstacle that it left out, if there are more than it may visit.
    #[cold]
    fn visit_index(
        &self,
        centre: DVec3,
        region: Bounds,
        visit: &mut dyn FnMut(&Candidate<'a>),
    ) -> Option<Obstacle<'a>> {
        let (mut visits_left, mut left_out) = (MOST_VISITS, None);
        self.around.obstacles(
            &region.grown(self.mover.extent()),
            self.mask,
            self.reach,
            self.compounds,
            |obstacle| {
                match visits_left.checked_sub(1) {
                    Some(less) => {
                        visits_left = less;
                        visit(&Candidate::new(obstacle, &self.mover, centre));
                    }
                    None => left_out = Some(obstacle),
                }
                left_out.is_none()
            },
        );
        left_out
    }

    /// Sweeps piece by piece, since the box round a long move holds far more than the move meets.
    #[cold]
    fn sweep_index(&self, mut sweep: Sweep<'_, 'a>) -> Option<Touch<'a>> {
        let Sweep { from, delta, .. } = sweep;
        let pieces = (delta.length() as u32).clamp(1, MOST_PIECES);
        for piece in 0..pieces {
            let [time, end] = [piece, piece + 1].map(|piece| f64::from(piece) / f64::from(pieces));
            if sweep.until < time {
                break;
            }
            let at = from + delta * time;
            let left_out =
                self.visit_index(at, Bounds::between(at, from + delta * end), &mut |candidate| {
                    if let Some(time) = sweep.try_face(candidate) {
                        sweep.try_whole(candidate, time);
                    }
                });
            if let Some(obstacle) = left_out {
                return Some(Touch { obstacle, time, at, gap: Gap::against(delta) });
            }
        }
        sweep.first
    }

    /// The first thing that blocks a move.
    pub fn sweep(&mut self, from: DVec3, delta: DVec3, reach: Reach) -> Option<Touch<'a>> {
        let region = Bounds::between(from, from + delta);
        self.cover(from, region);
        let mut sweep = Sweep { mover: &self.mover, from, delta, reach, first: None, until: 1.0 };
        if self.overflowed {
            return self.sweep_index(sweep);
        }
        // Most hits are on the inside of a face. They are cheap, and rule out most edges.
        let mut undecided = ArrayVec::<_, MOST>::new();
        for candidate in &self.candidates {
            if let Some(time) = sweep.try_face(candidate) {
                undecided.push((candidate, time));
            }
        }
        for &(candidate, time) in &undecided {
            sweep.try_whole(candidate, time);
        }
        sweep.first
    }

    /// The deepest overlap of the mover at `centre`.
    pub fn deepest(&mut self, centre: DVec3, reach: Reach) -> Option<Touch<'a>> {
        let region = Bounds::between(centre, centre);
        self.cover(centre, region);
        let mut deepest: Option<Touch> = None;
        let mut measure = |candidate: &Candidate<'a>| {
            let depth = deepest.map_or(-GRAIN, |touch| touch.gap.distance);
            if candidate.least_gap(centre) < depth && candidate.obstacle.counts(reach) {
                let gap = candidate.obstacle.gap(&self.mover, centre);
                if gap.distance < depth && gap.overlaps() {
                    deepest =
                        Some(Touch { obstacle: candidate.obstacle, time: 0.0, at: centre, gap });
                }
            }
        };
        if self.overflowed {
            self.visit_index(centre, region, &mut measure);
        } else {
            self.candidates
                .iter()
                .filter(|candidate| candidate.least_gap(centre) < -GRAIN)
                .for_each(measure);
        }
        deepest
    }
}

/// A move, and the first thing found to block it so far.
struct Sweep<'s, 'a> {
    mover: &'s Convex,
    from: DVec3,
    delta: DVec3,
    reach: Reach,
    first: Option<Touch<'a>>,
    /// The latest time that could still come first.
    until: f64,
}

impl<'a> Sweep<'_, 'a> {
    /// Returns the earliest time at which the candidate could block, if that is still open.
    #[inline(always)]
    fn try_face(&mut self, candidate: &Candidate<'a>) -> Option<f64> {
        let time = candidate.earliest(self.from, self.delta).filter(|&time| time <= self.until)?;
        let Some(touch) = candidate.face_hit(self.mover, self.from, self.delta, time) else {
            return Some(time);
        };
        // A face wins a tie, since an edge at the same place may be only a seam.
        (self.first, self.until) = (Some(touch), time - TINY);
        None
    }

    #[inline]
    fn try_whole(&mut self, candidate: &Candidate<'a>, earliest: f64) {
        if earliest <= self.until
            && candidate.obstacle.counts(self.reach)
            && let Some(touch) =
                candidate.obstacle.block(self.mover, self.from, self.delta, earliest..=self.until)
            && self.first.is_none_or(|first| {
                touch.time < first.time || touch.gap.distance < first.gap.distance - TINY
            })
        {
            (self.first, self.until) = (Some(touch), touch.time);
        }
    }
}
