//! The least delay that meets a goal, found from when packets have really arrived.
//!
//! A packet's *transit* is its arrival on one clock less its sending on another. It is split into a
//! floor, which follows clock drift and changes of route within a fraction of a second, and the
//! excess over that floor, of which a long history is kept. Transits do not depend on how the
//! client steers, so there is no feedback loop to settle.

use std::collections::VecDeque;

/// The packets over which the floor is the least transit.
const FLOOR_PACKETS: usize = 64;
/// This many packets in a row, all slower than usual, mean that the floor has risen.
const SHIFT_PACKETS: usize = 12;
/// A wait this long, in seconds, is an outage. No buffer should grow to cover it.
const OUTAGE: f64 = 0.4;
/// The width of one bin of excess, in seconds.
const BIN: f64 = 0.000_25;
const BINS: usize = 4096;
/// The history is kept in blocks of this many seconds, and this many of them.
const BLOCK: f64 = 0.5;
const BLOCKS: usize = 120;
/// Odds below which a calm spell is taken for a healed link, and not for luck.
const UNLIKELY: f64 = 1e-5;
/// A block counts as worse than another from this many bins more.
const WORSE: u16 = 8;
/// Late packets come in clumps, so a percentile of the past is passed a little more often than it says.
const CAUTION: f64 = 0.85;

/// A packet that brought news, and the ticks that had waited for it.
#[derive(Clone, Copy)]
struct Arrival {
    transit: f64,
    ticks: u32,
    floor: f64,
}

pub struct Lateness {
    dt: f64,
    goal: f64,
    /// Whether every moment within a tick waits, as frames do, or only its start, as inputs do.
    continuous: bool,
    phase: f64,
    /// The latest arrivals. The last [`SHIFT_PACKETS`] are not in the history yet.
    recent: VecDeque<Arrival>,
    floor: f64,
    /// How far over the floor three packets in five stay.
    usual: f64,
    /// The excess of each tick, in bins, oldest first; how many are in each bin; each block's worst.
    history: VecDeque<u16>,
    counts: Box<[u16; BINS]>,
    worst: VecDeque<u16>,
    margin: f64,
    seen: usize,
}

impl Lateness {
    /// For ticks of `dt` seconds, of which a share `goal` may be late.
    pub fn new(dt: f64, goal: f64, continuous: bool) -> Self {
        Self {
            dt,
            goal,
            continuous,
            phase: 0.0,
            recent: VecDeque::new(),
            floor: 0.0,
            usual: 0.05,
            history: VecDeque::new(),
            counts: Box::new([0; BINS]),
            worst: VecDeque::new(),
            margin: 0.0,
            seen: 0,
        }
    }

    /// The transit to allow for, once a few packets have come.
    pub fn target(&self) -> Option<f64> {
        (self.seen >= 3).then_some(self.floor + self.margin)
    }

    /// The part of the target that is there for jitter and loss.
    pub fn margin(&self) -> f64 {
        self.margin
    }

    /// Takes a packet that ended the wait of `ticks` ticks, the newest of them its own.
    pub fn observe(&mut self, transit: f64, ticks: u32) {
        self.seen += 1;
        if self.recent.len() == FLOOR_PACKETS {
            self.recent.pop_front();
        }
        let least = |arrivals: &mut dyn Iterator<Item = &Arrival>| {
            arrivals.fold(transit, |least, a| a.transit.min(least))
        };
        let (floor, lately) = (
            least(&mut self.recent.iter()),
            least(&mut self.recent.iter().rev().take(SHIFT_PACKETS - 1)),
        );
        // A queue that drains all at once is no sample of the link either.
        let ticks = if transit < self.floor - self.dt / 2.0 { 0 } else { ticks };
        self.recent.push_back(Arrival { transit, ticks, floor });
        self.floor = floor;
        if let Some(settled) = self.recent.len().checked_sub(SHIFT_PACKETS + 1) {
            self.record(self.recent[settled]);
        }
        if lately > floor + self.usual {
            self.recent.drain(..self.recent.len().saturating_sub(SHIFT_PACKETS));
            self.floor = lately;
            // One step is no reason for a wider margin, so its packets stay out of the history.
            // A steady climb is one: the floor trails it.
            if lately - floor > self.dt {
                self.recent.iter_mut().for_each(|arrival| arrival.ticks = 0);
            }
        }
        if self.history.len() < self.block() {
            self.judge();
        }
    }

    fn block(&self) -> usize {
        (BLOCK / self.dt).max(8.0) as usize
    }

    fn record(&mut self, Arrival { transit, ticks, floor }: Arrival) {
        if transit - floor > OUTAGE || f64::from(ticks) * self.dt > OUTAGE.max(25.0 * self.dt) {
            return;
        }
        let (block, mut due) = (self.block(), false);
        for waited in 0..ticks {
            // The golden ratio spreads the moments evenly, with no random numbers.
            self.phase =
                (self.phase + if self.continuous { 0.618_033_988_749_895 } else { 0.0 }).fract();
            let excess = transit - floor + (f64::from(waited) + self.phase) * self.dt;
            let bin = ((excess / BIN).ceil() as usize).min(BINS - 1) as u16;
            if self.history.len().is_multiple_of(block) {
                self.forget(self.healed().max(usize::from(self.worst.len() == BLOCKS)));
                self.worst.push_back(0);
                due = true;
            }
            self.history.push_back(bin);
            self.counts[usize::from(bin)] += 1;
            self.worst.back_mut().into_iter().for_each(|worst| *worst = bin.max(*worst));
            due |= excess > self.margin;
        }
        if due {
            self.judge();
        }
    }

    fn forget(&mut self, blocks: usize) {
        self.worst.drain(..blocks);
        for bin in self.history.drain(..blocks * self.block()) {
            self.counts[usize::from(bin)] -= 1;
        }
    }

    /// The blocks from before the link healed, if it has: that is, if so many of the blocks before
    /// a calm spell were worse than all of it that no shuffle of them would likely look the same.
    fn healed(&self) -> usize {
        let mut level = 0;
        for calm in 1..self.worst.len().min(48) {
            let start = self.worst.len() - calm;
            level = self.worst[start].max(level);
            let before = || self.worst.range(..start).rev();
            for span in [6, 24].map(|span| start.min(span)) {
                let worse = before().take(span).filter(|&&worst| worst > level + WORSE).count();
                let odds: f64 = (0..worse)
                    .map(|drawn| (span - drawn) as f64 / (span + calm - drawn) as f64)
                    .product();
                if odds < UNLIKELY {
                    return start;
                }
            }
        }
        0
    }

    fn judge(&mut self) {
        if self.recent.len() == FLOOR_PACKETS {
            let mut over: [f64; FLOOR_PACKETS] =
                std::array::from_fn(|at| self.recent[at].transit - self.recent[at].floor);
            self.usual =
                over.select_nth_unstable_by(FLOOR_PACKETS * 3 / 5, f64::total_cmp).1.max(BIN);
        }
        let allowed = self.goal * CAUTION * self.history.len() as f64;
        let (mut bin, mut later) =
            (self.worst.iter().max().map_or(0, |&worst| usize::from(worst)), 0.0);
        while bin > 0 && later + f64::from(self.counts[bin]) + 1.0 <= allowed {
            later += f64::from(self.counts[bin]);
            bin -= 1;
        }
        self.margin = bin as f64 * BIN;
        // Too short a history has not seen the worst yet, so it errs on the safe side.
        if self.history.len() < self.block() {
            let longest =
                self.recent.iter().map(|a| a.transit - self.floor + f64::from(a.ticks) * self.dt);
            self.margin = longest.fold(self.margin, f64::max).min(OUTAGE);
        }
        self.margin += (1.0 - allowed).max(0.0) * (self.margin / 2.0 + self.dt);
    }
}

#[cfg(test)]
mod tests {
    use foretick_shared_sim::Rng;

    use super::*;

    const DT: f64 = 1.0 / 60.0;

    /// Feeds `seconds` of transits from `low` to `high`, and returns the share that was late.
    fn feed(lateness: &mut Lateness, seconds: usize, low: f32, high: f32) -> f64 {
        let mut rng = Rng::new(seconds as u64);
        let mut late = |_: &usize| {
            let (transit, target) = (f64::from(rng.between(low, high)), lateness.target());
            lateness.observe(transit, 1);
            target.is_some_and(|target| transit > target)
        };
        (0..seconds * 60).filter(&mut late).count() as f64 / (seconds * 60) as f64
    }

    #[test]
    fn the_share_that_is_late_follows_the_goal() {
        for goal in [0.005, 0.05] {
            let share = feed(&mut Lateness::new(DT, goal, false), 600, 0.05, 0.1);
            assert!((0.4 * goal..goal).contains(&share), "{share} for {goal}");
        }
    }

    #[test]
    fn a_step_moves_the_floor_and_leaves_the_margin() {
        let mut lateness = Lateness::new(DT, 0.005, false);
        feed(&mut lateness, 20, 0.015, 0.019);
        feed(&mut lateness, 1, 0.1, 0.104);
        assert!((0.103..0.106).contains(&lateness.target().unwrap()), "{:?}", lateness.target());
        feed(&mut lateness, 1, 0.015, 0.019);
        assert!(lateness.target().unwrap() < 0.021);
    }

    #[test]
    fn an_outage_is_not_buffered_for() {
        let mut lateness = Lateness::new(DT, 0.005, false);
        feed(&mut lateness, 20, 0.015, 0.019);
        lateness.observe(0.016, 300);
        (0..180).rev().for_each(|queued| lateness.observe(0.016 + f64::from(queued) * DT, 1));
        feed(&mut lateness, 1, 0.015, 0.019);
        assert!(lateness.target().unwrap() < 0.021, "{:?}", lateness.target());
    }
}
