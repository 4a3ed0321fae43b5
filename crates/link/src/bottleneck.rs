//! The queue in front of a narrow link, and a bulk transfer that keeps it full.

use std::time::Duration;

use crate::{Link, seconds};

/// A TCP segment, in bytes.
const SEGMENT: f64 = 1460.0;
/// The transfer is advanced in steps of this length, over at most the last second.
const STEP: Duration = Duration::from_millis(2);

/// A first-in, first-out queue that drops what arrives while it is full.
#[derive(Debug, Default)]
pub struct Bottleneck {
    free_at: Duration,
    /// How far the transfer has been advanced, and its congestion window in bytes.
    advanced: Duration,
    window: f64,
}

impl Bottleneck {
    /// When a packet that comes `now` has crossed, unless it is dropped.
    pub(crate) fn cross(
        &mut self,
        link: &Link,
        capacity: f64,
        now: Duration,
        bytes: usize,
    ) -> Option<Duration> {
        if link.download {
            self.download(link, capacity, now);
        }
        if self.free_at > now + seconds(link.queue_ms / 1000.0) {
            return None;
        }
        self.free_at = self.free_at.max(now) + seconds(bytes as f64 / capacity);
        Some(self.free_at)
    }

    /// TCP Reno as a fluid. It sends a window in each round trip, which grows by a segment in that time
    /// and halves when the queue overflows.
    fn download(&mut self, link: &Link, capacity: f64, now: Duration) {
        self.advanced = self.advanced.max(now.saturating_sub(Duration::from_secs(1)));
        while self.advanced + STEP <= now {
            self.advanced += STEP;
            let queue = self.free_at.saturating_sub(self.advanced).as_secs_f64();
            let path = link.rtt_ms / 1000.0 + STEP.as_secs_f64();
            let share = STEP.as_secs_f64() / (path + queue);
            // Slow start has filled the path.
            self.window = (self.window + SEGMENT * share).max(capacity * path / 2.0);
            if queue > link.queue_ms / 1000.0 {
                self.window = self.window.min(capacity * (path + queue) / 2.0);
            } else {
                let sent = seconds(self.window * share / capacity);
                self.free_at = self.free_at.max(self.advanced) + sent;
            }
        }
    }
}
