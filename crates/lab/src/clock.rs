//! A machine's own clock, which may drift or freeze.

use std::time::Duration;

pub struct Clock {
    /// A moment in the lab's time, and what this clock read then.
    anchor: (Duration, Duration),
    rate: f64,
    /// The rate that it returns to when a temporary change ends.
    pub lasting_rate: f64,
    /// The machine does nothing before this moment, though its clock runs on.
    pub frozen_until: Duration,
}

impl Clock {
    pub fn new(now: Duration, reading: Duration) -> Self {
        Self { anchor: (now, reading), rate: 1.0, lasting_rate: 1.0, frozen_until: Duration::ZERO }
    }

    pub fn set_rate(&mut self, now: Duration, rate: f64) {
        let rate = rate.clamp(0.01, 100.0);
        if rate != self.rate {
            (self.anchor, self.rate) = ((now, self.read(now)), rate);
        }
    }

    #[inline]
    pub fn read(&self, at: Duration) -> Duration {
        self.anchor.1 + scale(at.saturating_sub(self.anchor.0), self.rate)
    }

    /// The first moment at which the machine is awake and its clock reads `reading` or more.
    #[inline]
    pub fn when(&self, reading: Duration) -> Duration {
        let rounding = Duration::from_nanos(if self.rate == 1.0 { 0 } else { 200 });
        let at = self.anchor.0
            + scale(reading.saturating_sub(self.anchor.1), 1.0 / self.rate)
            + rounding;
        at.max(self.frozen_until)
    }
}

#[inline]
fn scale(span: Duration, by: f64) -> Duration {
    if by == 1.0 { span } else { Duration::from_nanos((span.as_nanos() as u64 as f64 * by) as u64) }
}
