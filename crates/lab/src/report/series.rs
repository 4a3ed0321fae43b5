//! What a run measured, stretch by stretch, in a fixed amount of memory.

use std::time::Duration;

use foretick_client::Buffers;

use crate::meter::Totals;

const FIRST_WIDTH: Duration = Duration::from_millis(250);
/// When a run outgrows this many, each pair becomes one.
const MOST_BUCKETS: usize = 480;

/// One stretch of time, over all clients.
#[derive(Clone, Copy, Default)]
pub struct Bucket {
    pub totals: Totals,
    /// The time that clients were connected, summed over them, in seconds.
    pub client_seconds: f64,
    /// The input buffer and the view buffer in seconds, summed over the readings, and their count.
    pub buffers: [f64; 3],
    /// The highest input delay and view delay of any one client, in seconds.
    pub worst: [f64; 2],
    /// The furthest that the watched client's prediction was off, in metres.
    pub error: f64,
}

impl Bucket {
    /// What one client did in one stretch.
    pub fn of_client(totals: Totals, span: Duration, buffers: Option<Buffers>) -> Self {
        let mean = |[sum, count]: [f64; 2]| sum / count.max(1.0);
        Self {
            totals,
            client_seconds: span.as_secs_f64(),
            buffers: buffers
                .map_or([0.0; 3], |b| [b.input.as_secs_f64(), b.view.as_secs_f64(), 1.0]),
            worst: [totals.input_delay, totals.view_delay].map(mean),
            error: 0.0,
        }
    }

    pub fn merged(self, other: Self) -> Self {
        Self {
            totals: self.totals.combine(other.totals, true),
            client_seconds: self.client_seconds + other.client_seconds,
            buffers: std::array::from_fn(|at| self.buffers[at] + other.buffers[at]),
            worst: std::array::from_fn(|at| self.worst[at].max(other.worst[at])),
            error: self.error.max(other.error),
        }
    }
}

#[derive(Clone)]
pub struct Series {
    pub start: Duration,
    pub width: Duration,
    pub buckets: Vec<Bucket>,
}

impl Series {
    pub fn new(start: Duration) -> Self {
        Self { start, width: FIRST_WIDTH, buckets: Vec::new() }
    }

    fn index(&self, at: Duration, width: Duration) -> u128 {
        at.saturating_sub(self.start).as_nanos() / width.as_nanos()
    }

    /// When a client that was read `at` is next read. The pace stays as buckets widen, so that
    /// `worst` means the same from end to end.
    pub fn next_reading(&self, at: Duration) -> Duration {
        let nanos = (self.index(at, FIRST_WIDTH) + 1) * FIRST_WIDTH.as_nanos();
        self.start + Duration::from_nanos_u128(nanos)
    }

    pub fn add(&mut self, at: Duration, more: Bucket) {
        while self.index(at, self.width) >= MOST_BUCKETS as u128 {
            let pairs = self.buckets.chunks(2);
            self.buckets = pairs.filter_map(|p| p.iter().copied().reduce(Bucket::merged)).collect();
            self.width *= 2;
        }
        let index = self.index(at, self.width) as usize;
        self.buckets.resize(self.buckets.len().max(index + 1), Bucket::default());
        self.buckets[index] = self.buckets[index].merged(more);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_week_fits_the_same_buckets_and_loses_nothing() {
        let (mut series, minute) = (Series::new(Duration::from_secs(7)), Duration::from_secs(60));
        for at in 0..7 * 24 * 60 {
            series.add(
                series.start + minute * at,
                Bucket::of_client(Totals::default(), minute, None),
            );
            assert!(series.buckets.len() <= MOST_BUCKETS);
        }
        let seconds: f64 = series.buckets.iter().map(|bucket| bucket.client_seconds).sum();
        assert_eq!(seconds, 7.0 * 86_400.0);
        assert!(series.buckets.len() > MOST_BUCKETS / 2);
    }
}
