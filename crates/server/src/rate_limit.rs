//! A token bucket.

use std::time::Duration;

/// Lets through a steady rate, and a burst on top of it.
pub struct RateLimit {
    per_second: f64,
    burst: f64,
    left: f64,
    at: Duration,
}

impl RateLimit {
    pub fn new(per_second: f64, burst: f64, now: Duration) -> Self {
        Self { per_second, burst, left: burst, at: now }
    }

    pub fn set_rate(&mut self, per_second: f64, burst: f64) {
        (self.per_second, self.burst) = (per_second, burst);
    }

    /// How much can be taken at `now`.
    pub fn available(&mut self, now: Duration) -> f64 {
        let gained = now.saturating_sub(self.at).as_secs_f64() * self.per_second;
        (self.left, self.at) = ((self.left + gained).min(self.burst), self.at.max(now));
        self.left
    }

    /// Takes `amount` if that much is left.
    pub fn take(&mut self, amount: f64, now: Duration) -> bool {
        let enough = self.available(now) >= amount;
        self.left -= if enough { amount } else { 0.0 };
        enough
    }
}
