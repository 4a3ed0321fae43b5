//! Which two samples an entity is drawn from. The client draws by this choice and the server rewinds
//! by it.
//!
//! In a mask of ages, bit `n` stands for the snapshot `n` ticks before the newest.

use foretick_shared_sim::Tick;

use super::WINDOW;
use crate::input_log::Claim;

/// The mask of the ages from `from` up.
#[inline]
pub fn aged(from: i64) -> u128 {
    if from >= WINDOW.into() { 0 } else { u128::MAX << from.max(0) }
}

/// The least age in a mask.
#[inline]
pub fn youngest(mask: u128) -> Option<u32> {
    (mask != 0).then(|| mask.trailing_zeros())
}

/// The snapshots that a frame is drawn from.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    /// The ages that the client had when it drew.
    pub had: u128,
    /// The ages that are not after the drawn moment.
    pub past: u128,
}

impl Choice {
    /// That of a claim, given the `age` of each tick. It leaves out the snapshots that came since.
    pub fn of(claim: Claim, age: impl Fn(Tick) -> i64) -> Self {
        let [from, to] = claim.between.map(&age);
        Self {
            had: aged(age(claim.newest)) & (aged(from) | !aged(to + 1)),
            past: aged(age(claim.tick)),
        }
    }

    /// Of an entity's `samples`, the age of the latest by the drawn moment, and of the one to blend
    /// it with: the next, or else the one before.
    #[inline]
    pub fn pick(self, samples: u128) -> (Option<u32>, Option<u32>) {
        let samples = samples & self.had;
        let latest = youngest(samples & self.past);
        let earlier = || youngest(samples & aged(i64::from(latest?) + 1));
        (latest, (samples & !self.past).checked_ilog2().or_else(earlier))
    }
}
