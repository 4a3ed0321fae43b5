//! A machine's own clock, which may drift or freeze.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

/// A machine and its connections all read it.
pub type SharedClock = Rc<RefCell<Clock>>;

pub struct Clock {
    /// A moment in the lab's time, and what this clock read then.
    anchor: (Duration, Duration),
    rate: f64,
    /// The rate that it returns to when a temporary change ends.
    pub lasting_rate: f64,
    /// The machine does nothing before this moment, though its clock runs on.
    pub frozen_until: Duration,
    /// How far the machine has run, in the lab's time.
    pub now: Duration,
}

impl Clock {
    pub fn shared(now: Duration, reading: Duration) -> SharedClock {
        let (anchor, frozen_until) = ((now, reading), Duration::ZERO);
        Rc::new(RefCell::new(Self { anchor, rate: 1.0, lasting_rate: 1.0, frozen_until, now }))
    }

    /// Moves the machine on to `now`, and returns what the clock reads.
    #[inline]
    pub fn run_to(&mut self, now: Duration) -> Duration {
        self.now = now;
        self.read(now)
    }

    /// What it read when the machine could first see something that arrived `at`.
    #[inline]
    pub fn stamp(&self, at: Duration) -> Duration {
        self.read(at.max(self.frozen_until).min(self.now))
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
        at.max(self.frozen_until).max(self.now)
    }
}

#[inline]
fn scale(span: Duration, by: f64) -> Duration {
    if by == 1.0 { span } else { Duration::from_nanos((span.as_nanos() as u64 as f64 * by) as u64) }
}
