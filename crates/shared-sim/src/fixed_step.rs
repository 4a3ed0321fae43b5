//! Turns the time that has passed into whole ticks.

use std::num::NonZeroU32;
use std::time::Duration;

const NANOS: u128 = 1_000_000_000;

/// A fixed-step accumulator. It counts in whole numbers, so it never drifts.
///
/// When more ticks are owed than it may catch up on, the time of the rest is dropped: the game
/// runs slower instead of falling ever further behind.
#[derive(Clone, Debug)]
pub struct FixedStep {
    rate: u128,
    catch_up: u128,
    start: Duration,
    /// Periods since `start` that have been run or dropped.
    periods: u128,
}

impl FixedStep {
    /// Ticks `rate` times a second from `now`, with at most `catch_up` ticks owed at once.
    pub fn new(rate: NonZeroU32, catch_up: u32, now: Duration) -> Self {
        Self { rate: rate.get().into(), catch_up: catch_up.max(1).into(), start: now, periods: 0 }
    }

    /// When the next tick is due.
    pub fn next_due(&self) -> Duration {
        self.start + Duration::from_nanos(((self.periods + 1) * NANOS).div_ceil(self.rate) as u64)
    }

    /// Takes one tick if one is owed at `now`, and returns when it was due.
    pub fn take(&mut self, now: Duration) -> Option<Duration> {
        let elapsed = now.saturating_sub(self.start).as_nanos() * self.rate / NANOS;
        if elapsed <= self.periods {
            return None;
        }
        if elapsed - self.periods > self.catch_up {
            self.periods = elapsed - 1;
        }
        let due = self.next_due();
        self.periods += 1;
        Some(due)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sixty() -> FixedStep {
        FixedStep::new(NonZeroU32::new(60).unwrap(), 8, Duration::ZERO)
    }

    fn owed(step: &mut FixedStep, ms: u64) -> usize {
        std::iter::from_fn(|| step.take(Duration::from_millis(ms))).count()
    }

    #[test]
    fn an_hour_of_uneven_frames_gives_exactly_an_hour_of_ticks() {
        let mut step = sixty();
        let frames = (0..3_600_000).step_by(37).chain([3_600_000]);
        assert_eq!(frames.map(|ms| owed(&mut step, ms)).sum::<usize>(), 216_000);
    }

    #[test]
    fn a_short_stall_is_caught_up_and_a_long_one_is_dropped() {
        let mut step = sixty();
        assert_eq!(owed(&mut step, 100), 6);
        assert_eq!(owed(&mut step, 5000), 1);
        assert_eq!(owed(&mut step, 5050), 3);
    }

    #[test]
    fn a_tick_is_owed_exactly_when_it_is_due() {
        let mut step = sixty();
        let due = step.next_due();
        assert_eq!(step.take(due - Duration::from_nanos(1)), None);
        assert_eq!(step.take(due), Some(due));
    }
}
