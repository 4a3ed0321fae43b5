//! The least value of the last 10 to 20 seconds.

/// The length of each of its two windows, in seconds.
const WINDOW: f64 = 10.0;

/// A minimum that forgets.
pub struct RecentMin {
    /// That of the present window and of the one before, and when the present one began.
    least: [f64; 2],
    since: f64,
}

impl Default for RecentMin {
    fn default() -> Self {
        Self { least: [f64::INFINITY; 2], since: f64::NEG_INFINITY }
    }
}

impl RecentMin {
    /// Takes a value at `now`, in seconds, and returns the least of late.
    pub fn observe(&mut self, now: f64, value: f64) -> f64 {
        if now > self.since + WINDOW {
            (self.least, self.since) = ([value, self.least[0]], now);
        }
        self.least[0] = self.least[0].min(value);
        self.least[0].min(self.least[1])
    }
}
