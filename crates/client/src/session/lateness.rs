//! The least delay that meets a goal, found from when packets have really arrived.
//!
//! A packet's *transit* is its arrival on one clock less its sending on another. It is split into a
//! trend, which is flat unless one end runs slow; a floor, which follows drift and changes of route
//! within a fraction of a second; and the excess over that floor, of which a long history is kept.
//! Transits do not depend on how the client steers, so there is no feedback loop to settle.

use std::collections::VecDeque;

use super::excess::{BIN, Excess};
use super::trend::Trend;

/// The most packets over which the floor is the least transit.
const FLOOR_PACKETS: usize = 64;
/// This many packets in a row, all slower than usual, mean that the floor has risen.
const SHIFT_PACKETS: usize = 12;
/// A wait this long, in seconds, is an outage. No buffer should grow to cover it.
const OUTAGE: f64 = 0.4;

/// The ticks that have waited for a packet, the newest of them its own.
#[derive(Clone, Copy)]
pub struct Waiting {
    pub ticks: u32,
    /// Each waited for some of this span besides, in seconds: a frame can fall anywhere in a tick.
    pub spread: f64,
    /// And for no less than this.
    pub least: f64,
}

/// A packet that brought news.
#[derive(Clone, Copy)]
struct Arrival {
    transit: f64,
    floor: f64,
    waiting: Waiting,
}

pub struct Lateness {
    dt: f64,
    /// The packets over which the floor is the least transit.
    window: usize,
    pub trend: Trend,
    /// The latest arrivals. The last [`SHIFT_PACKETS`] are not in the history yet.
    recent: VecDeque<Arrival>,
    floor: f64,
    /// How far over the floor three packets in five stay.
    usual: f64,
    /// The arrivals that were taken for a step up, until it has lasted.
    doubted: Vec<Arrival>,
    excess: Excess,
    phase: f64,
    margin: f64,
    /// The ticks in a row that have been over the margin, and the mean of such runs.
    streak: u32,
    clump: f64,
    seen: usize,
}

impl Lateness {
    /// For ticks of `dt` seconds, of which a share `goal` may be late, with a packet
    /// every `interval` ticks.
    pub fn new(dt: f64, interval: u32, goal: f64) -> Self {
        let (trend, recent, excess) = (Trend::default(), VecDeque::new(), Excess::new(dt, goal));
        Self {
            dt,
            window: (FLOOR_PACKETS / interval as usize).max(SHIFT_PACKETS + 4),
            trend,
            recent,
            floor: 0.0,
            usual: 0.05,
            doubted: Vec::new(),
            excess,
            phase: 0.0,
            margin: 0.0,
            streak: 0,
            clump: 1.0,
            seen: 0,
        }
    }

    /// The transit to allow for on top of the trend, once a few packets have come.
    pub fn target(&self) -> Option<f64> {
        (self.seen >= 3).then_some(self.floor + self.margin)
    }

    /// The part of the target that is there for jitter and loss.
    pub fn margin(&self) -> f64 {
        self.margin
    }

    /// Takes the transit of a packet, whose end on this machine was at `now`.
    pub fn observe(&mut self, now: f64, transit: f64, mut waiting: Waiting) {
        let transit = transit - self.trend.at(now);
        self.seen += 1;
        if self.recent.len() == self.window {
            self.recent.pop_front();
        }
        let least = |count| {
            self.recent
                .iter()
                .rev()
                .take(count - 1)
                .fold(transit, |least, arrival| arrival.transit.min(least))
        };
        let (floor, lately) = (least(FLOOR_PACKETS), least(SHIFT_PACKETS));
        // A queue that drains all at once is no sample of the link.
        if transit < self.floor - self.dt / 2.0 {
            waiting.ticks = 0;
        }
        self.recent.push_back(Arrival { transit, floor, waiting });
        self.floor = floor;
        let settled = self.recent.len().checked_sub(SHIFT_PACKETS + 1).map(|at| self.recent[at]);
        let mut due = settled.is_some_and(|arrival| self.record(arrival));
        if self.recent.len() > self.window / 2 {
            self.doubted.clear();
        } else if self.doubted.first().is_some_and(|first| floor < first.floor + self.dt / 2.0) {
            // The floor is back already, so that was a long clump and no step.
            while let Some(arrival) = self.doubted.pop() {
                due |= self.record(arrival);
            }
        }
        if lately > floor + self.usual {
            self.restart(SHIFT_PACKETS, lately);
        }
        if self.trend.observe(now, transit, self.usual / 2.0) {
            // What looked like excess while the trend was wrong was the trend.
            self.excess.retract(3);
            self.restart(1, transit);
            self.doubted.clear();
            due = true;
        }
        if due || self.excess.is_new() {
            self.judge();
        }
    }

    /// Starts the floor afresh from the newest `packets`. A step is no reason for a wider margin,
    /// so its packets stay out of the history.
    fn restart(&mut self, packets: usize, floor: f64) {
        self.recent.drain(..self.recent.len().saturating_sub(packets));
        if floor - std::mem::replace(&mut self.floor, floor) > self.dt {
            self.doubted.clear();
            self.doubted.extend(&self.recent);
            self.recent.iter_mut().for_each(|arrival| arrival.waiting.ticks = 0);
        }
    }

    /// Adds an arrival to the history, and returns whether the margin may have to change.
    fn record(&mut self, Arrival { transit, floor, waiting }: Arrival) -> bool {
        if transit - floor > OUTAGE
            || f64::from(waiting.ticks) * self.dt > OUTAGE.max(25.0 * self.dt)
        {
            return false;
        }
        (0..waiting.ticks).fold(false, |due, waited| {
            // The golden ratio spreads the moments evenly, with no random numbers.
            self.phase = (self.phase + 0.618_033_988_749_895).fract();
            let excess = transit - floor
                + f64::from(waited) * self.dt
                + (self.phase * waiting.spread).max(waiting.least);
            if excess > self.margin {
                self.streak += 1;
            } else if self.streak > 0 {
                self.clump +=
                    (f64::from(std::mem::take(&mut self.streak).min(8)) - self.clump) / 3.0;
            }
            self.excess.push(excess) | (self.streak > 0) | due
        })
    }

    fn judge(&mut self) {
        if self.recent.len() == self.window {
            let over = &mut [0.0; FLOOR_PACKETS][..self.window];
            over.iter_mut()
                .zip(&self.recent)
                .for_each(|(over, arrival)| *over = arrival.transit - arrival.floor);
            self.usual =
                over.select_nth_unstable_by(self.window * 3 / 5, f64::total_cmp).1.max(BIN);
        }
        let pending = self.recent.iter().filter(|_| self.excess.is_new());
        let waits = pending.map(|arrival| {
            arrival.transit - self.floor + f64::from(arrival.waiting.ticks) * self.dt
        });
        self.margin = self.excess.margin(waits.fold(0.0, f64::max).min(OUTAGE), self.clump);
    }
}

#[cfg(test)]
mod tests {
    use foretick_shared_sim::Rng;

    use super::*;

    const DT: f64 = 1.0 / 60.0;

    fn observe(lateness: &mut Lateness, transit: f64, ticks: u32) {
        lateness.observe(
            lateness.seen as f64 * DT,
            transit,
            Waiting { ticks, spread: 0.0, least: 0.0 },
        );
    }

    /// Feeds `seconds` of transits from `low` to `high`, and returns the share that was late.
    fn feed(lateness: &mut Lateness, seconds: usize, low: f32, high: f32) -> f64 {
        let mut rng = Rng::new(seconds as u64);
        let mut late = |_: &usize| {
            let (transit, target) = (f64::from(rng.between(low, high)), lateness.target());
            observe(lateness, transit, 1);
            target.is_some_and(|target| transit > target)
        };
        (0..seconds * 60).filter(&mut late).count() as f64 / (seconds * 60) as f64
    }

    #[test]
    fn the_share_that_is_late_follows_the_goal() {
        for goal in [0.005, 0.05] {
            let share = feed(&mut Lateness::new(DT, 1, goal), 600, 0.05, 0.1);
            assert!((0.4 * goal..1.1 * goal).contains(&share), "{share} for {goal}");
        }
    }

    #[test]
    fn a_step_moves_the_floor_and_leaves_the_margin() {
        let mut lateness = Lateness::new(DT, 1, 0.005);
        feed(&mut lateness, 20, 0.015, 0.019);
        feed(&mut lateness, 1, 0.1, 0.104);
        assert!((0.103..0.106).contains(&lateness.target().unwrap()), "{:?}", lateness.target());
        feed(&mut lateness, 1, 0.015, 0.019);
        assert!(lateness.target().unwrap() < 0.021);
    }

    #[test]
    fn an_outage_is_not_buffered_for() {
        let mut lateness = Lateness::new(DT, 1, 0.005);
        feed(&mut lateness, 20, 0.015, 0.019);
        observe(&mut lateness, 0.016, 300);
        let (now, waiting) =
            (lateness.seen as f64 * DT, Waiting { ticks: 1, spread: 0.0, least: 0.0 });
        (0..180)
            .rev()
            .for_each(|queued| lateness.observe(now, 0.016 + f64::from(queued) * DT, waiting));
        feed(&mut lateness, 1, 0.015, 0.019);
        assert!(lateness.target().unwrap() < 0.021, "{:?}", lateness.target());
    }
}
