//! How far over the floor each recent tick's packet was, and the margin that this calls for.

use std::collections::VecDeque;

/// The width of one bin, in seconds.
pub const BIN: f64 = 0.000_25;
const BINS: usize = 4096;
/// The history is kept in blocks of this many seconds, and this many of them.
const BLOCK: f64 = 0.5;
const BLOCKS: usize = 240;
/// Odds below which a run of blocks is taken for a changed link, and not for luck.
const UNLIKELY: f64 = 1e-5;
/// A block counts as worse than another from this many bins more.
const WORSE: u16 = 8;

pub struct Excess {
    dt: f64,
    goal: f64,
    /// The ticks in a block.
    block: usize,
    /// The bin of each tick, oldest first; how many are in each bin; each block's worst.
    ticks: VecDeque<u16>,
    counts: Box<[u16; BINS]>,
    worst: VecDeque<u16>,
}

/// The odds that a shuffle puts the `worst` of all blocks among `these`, and none among the `others`.
fn odds(worst: usize, these: usize, others: usize) -> f64 {
    (0..worst).map(|drawn| (these - drawn) as f64 / (these + others - drawn) as f64).product()
}

impl Excess {
    /// For ticks of `dt` seconds, of which a share `goal` may be late.
    pub fn new(dt: f64, goal: f64) -> Self {
        let block = (BLOCK / dt).max(8.0) as usize;
        Self {
            dt,
            goal,
            block,
            ticks: VecDeque::new(),
            counts: Box::new([0; BINS]),
            worst: VecDeque::new(),
        }
    }

    /// Whether it has less than one block.
    pub fn is_new(&self) -> bool {
        self.ticks.len() < self.block
    }

    /// Adds a tick. Returns whether that began a block.
    pub fn push(&mut self, seconds: f64) -> bool {
        let begins = self.ticks.len().is_multiple_of(self.block);
        if begins {
            let outdated =
                self.healed().max(self.worsened()).max(usize::from(self.worst.len() == BLOCKS));
            self.worst.drain(..outdated);
            self.ticks
                .drain(..outdated * self.block)
                .for_each(|bin| self.counts[usize::from(bin)] -= 1);
            self.worst.push_back(0);
        }
        let bin = ((seconds / BIN).ceil() as usize).min(BINS - 1) as u16;
        self.ticks.push_back(bin);
        self.counts[usize::from(bin)] += 1;
        self.worst.back_mut().into_iter().for_each(|worst| *worst = bin.max(*worst));
        begins
    }

    /// Takes back the newest `blocks`.
    pub fn retract(&mut self, blocks: usize) {
        self.worst.truncate(self.worst.len().saturating_sub(blocks));
        let kept = self.ticks.len().min(self.worst.len() * self.block);
        self.ticks.drain(kept..).for_each(|bin| self.counts[usize::from(bin)] -= 1);
    }

    /// The blocks from before a calm spell that is too long to be luck.
    fn healed(&self) -> usize {
        let is_healed = |&start: &usize| {
            let level = self.worst.range(start..).max().map_or(0, |level| level + WORSE);
            [6, 24, 96].map(|span| start.min(span)).into_iter().any(|span| {
                let worse =
                    self.worst.range(start - span..start).filter(|&&worst| worst > level).count();
                odds(worse, span, self.worst.len() - start) < UNLIKELY
            })
        };
        let spells = [4, 6, 9, 13, 18, 26, 40, 64, 100].into_iter();
        spells.filter_map(|calm| self.worst.len().checked_sub(calm)).find(is_healed).unwrap_or(0)
    }

    /// The blocks from before a bad spell that is too long to be one hiccup.
    fn worsened(&self) -> usize {
        let is_worse = |&start: &usize| {
            let level = self
                .worst
                .range(start.saturating_sub(48)..start)
                .max()
                .map_or(0, |level| level + WORSE);
            let worse = self.worst.range(start..).filter(|&&worst| worst > level).count();
            worse >= 5 && odds(worse, self.worst.len() - start, start.min(48)) < UNLIKELY
        };
        [6, 12]
            .into_iter()
            .filter_map(|span| self.worst.len().checked_sub(span))
            .find(is_worse)
            .unwrap_or(0)
    }

    /// The margin that meets the goal, in seconds, and no less than `least`. Late ticks come in
    /// clumps of `clump`, and the worst clump so far is as likely to be outdone as one lone tick.
    pub fn margin(&self, least: f64, clump: f64) -> f64 {
        let mut top = [0; 3];
        for &worst in &self.worst {
            top[0] = top[0].max(worst);
            top.sort_unstable();
        }
        let allowed = (self.goal * self.ticks.len() as f64 - (clump - 1.0)).max(0.0);
        let (mut bin, mut later) = (usize::from(top[2]), 0.0);
        while bin > 0 && later + f64::from(self.counts[bin]) + 1.0 <= allowed {
            later += f64::from(self.counts[bin]);
            bin -= 1;
        }
        // One hiccup, which can fall in two blocks, is no pattern to buffer for.
        let pattern =
            if self.worst.len() > 6 { 1.5 * f64::from(top[0]) * BIN + self.dt } else { f64::MAX };
        let margin = (bin as f64 * BIN).min(pattern).max(least);
        // Too short a history has not seen the worst yet, so it errs on the safe side.
        margin + (1.0 - allowed).max(0.0) * (margin / 2.0 + self.dt).min(0.05)
    }
}
