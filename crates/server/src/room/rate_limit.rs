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

    /// Takes `amount` if that much is left.
    pub fn take(&mut self, amount: f64, now: Duration) -> bool {
        self.left = (self.left + now.saturating_sub(self.at).as_secs_f64() * self.per_second)
            .min(self.burst);
        self.at = self.at.max(now);
        let enough = self.left >= amount;
        self.left -= if enough { amount } else { 0.0 };
        enough
    }
}
