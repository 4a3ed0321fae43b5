//! The delay that allows for a sender's own pauses: slow frames, or a limit on its rate.
//!
//! They say nothing about the link, so they stay out of its long history, and are forgotten soon after they end.

use std::collections::VecDeque;

/// The most pauses that are remembered, and the longest that is allowed for, in seconds.
const MOST: (usize, f64) = (64, 0.4);
/// How fast the allowance may grow and shrink, in seconds a second.
const SLEW: (f64, f64) = (0.5, 0.25);

/// Times are in seconds.
#[derive(Default)]
pub struct Pauses {
    /// Each with the time at which it is forgotten.
    recent: VecDeque<(f64, f64)>,
    pub allowance: f64,
}

impl Pauses {
    /// Takes a pause that has ended `now`. It is remembered for `memory` after the next was to be expected.
    pub fn observe(&mut self, now: f64, pause: f64, memory: f64) {
        if pause > 0.0 && pause <= MOST.1 {
            self.recent.drain(..self.recent.len().saturating_sub(MOST.0 - 1));
            self.recent.push_back((now + 2.0 * pause + memory, pause));
        }
    }

    /// Moves the allowance toward the second longest pause, since one alone is no pattern. Returns by how much.
    pub fn advance(&mut self, now: f64, elapsed: f64) -> f64 {
        self.recent.retain(|&(until, _)| now < until);
        let [_, second] = self.recent.iter().fold([0.0_f64; 2], |[first, second], &(_, pause)| {
            [first.max(pause), second.max(first.min(pause))]
        });
        let change = (second - self.allowance).clamp(-SLEW.1 * elapsed, SLEW.0 * elapsed);
        self.allowance += change;
        change
    }
}
