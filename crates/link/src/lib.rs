//! A seeded model of a damaged link.

mod bottleneck;
mod queue;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use foretick_shared_sim::Rng;

pub use self::bottleneck::Bottleneck;
pub use self::queue::DelayQueue;

/// The faults of a link. Each direction draws its own.
///
/// ```
/// # use foretick_link::Link;
/// let mut link = Link::named("wifi").unwrap();
/// link.loss_percent = 10.0;
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[doc(alias = "LinkConditioner", alias = "NetworkConditions")]
pub struct Link {
    /// The round trip, in milliseconds. A packet takes half of it.
    pub rtt_ms: f64,
    /// Each packet takes up to this much more or less, in milliseconds, so packets get reordered.
    pub jitter_ms: f64,
    /// The packets that are lost in the long run, in percent.
    pub loss_percent: f64,
    /// The mean length of a run of lost packets. With 1, the default, losses are independent.
    pub burst: f64,
    /// The delivered packets that arrive twice, in percent.
    pub duplicate_percent: f64,
    /// The packets that are held back for 50 to 150 ms, in clumps of about 5, in percent.
    pub held_percent: f64,
    /// Bytes a second. The default is no limit.
    pub capacity: Option<f64>,
    /// How long a packet may wait for that capacity before it is dropped, in milliseconds. The default is 300.
    pub queue_ms: f64,
    /// Whether a bulk TCP transfer competes for that capacity.
    pub download: bool,
}

/// A [`Link`] that cannot exist.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a link's {0}")]
pub struct LinkError(&'static str);

impl Default for Link {
    fn default() -> Self {
        Self::PERFECT
    }
}

impl Link {
    /// No delay and no faults.
    pub const PERFECT: Link = Link::of(0.0, 0.0, 0.0, 1.0, 0.0);
    /// Nothing gets through.
    pub const CUT: Link = Link::of(0.0, 0.0, 100.0, 1.0, 0.0);
    /// The named links, from best to worst.
    pub const NAMED: &[(&str, Link)] = &[
        ("lan", Link::of(1.0, 0.0, 0.0, 1.0, 0.0)),
        ("cable", Link::of(30.0, 2.0, 0.1, 1.0, 0.0)),
        ("wifi", Link::of(60.0, 15.0, 2.0, 1.0, 0.0)),
        ("mobile", Link::of(120.0, 25.0, 5.0, 2.0, 0.0)),
        ("awful", Link::of(300.0, 50.0, 20.0, 1.0, 5.0)),
    ];

    const fn of(
        rtt_ms: f64,
        jitter_ms: f64,
        loss_percent: f64,
        burst: f64,
        duplicate_percent: f64,
    ) -> Self {
        Self {
            rtt_ms,
            jitter_ms,
            loss_percent,
            burst,
            duplicate_percent,
            held_percent: 0.0,
            capacity: None,
            queue_ms: 300.0,
            download: false,
        }
    }

    /// One of [`Link::NAMED`].
    pub fn named(name: &str) -> Option<Self> {
        Self::NAMED.iter().find(|(known, _)| *known == name).map(|&(_, link)| link)
    }

    /// A link with this round trip and no other fault.
    pub const fn with_rtt(rtt_ms: f64) -> Self {
        Self { rtt_ms, ..Self::PERFECT }
    }

    /// Checks that every figure is in range.
    ///
    /// # Errors
    /// Names the one that is not.
    pub fn check(&self) -> Result<(), LinkError> {
        let ranges = [
            (self.rtt_ms, 0.0..=10_000.0, "rtt must be from 0 to 10000 ms"),
            (self.jitter_ms, 0.0..=5000.0, "jitter must be from 0 to 5000 ms"),
            (self.loss_percent, 0.0..=100.0, "loss must be from 0 to 100 percent"),
            (self.burst, 1.0..=1000.0, "burst must be from 1 to 1000 packets"),
            (self.duplicate_percent, 0.0..=100.0, "duplicate must be from 0 to 100 percent"),
            (self.held_percent, 0.0..=80.0, "held must be from 0 to 80 percent"),
            (
                self.capacity.unwrap_or(1e3),
                100.0..=f64::MAX,
                "capacity must be at least 100 bytes a second",
            ),
            (self.queue_ms, 1.0..=10_000.0, "queue must be from 1 to 10000 ms"),
            (
                self.loss_percent % 100.0,
                0.0..=most_loss(self.burst),
                "loss is too high for bursts so short: raise burst",
            ),
        ];
        ranges
            .into_iter()
            .find(|(value, range, _)| !range.contains(value))
            .map_or(Ok(()), |(.., text)| Err(LinkError(text)))
    }
}

/// Between two bursts at least one packet gets through.
fn most_loss(burst: f64) -> f64 {
    if burst > 1.0 { 100.0 * burst / (burst + 1.0) } else { 100.0 }
}

/// One direction of a link.
#[derive(Debug)]
pub struct Path {
    /// Its faults, which may change at any time.
    pub link: Link,
    rng: Rng,
    lost: bool,
    held: Option<f64>,
    /// Its narrowest point, which other paths may share.
    pub bottleneck: Arc<Mutex<Bottleneck>>,
}

impl Path {
    /// A path whose luck comes from `rng`.
    pub fn new(link: Link, rng: Rng) -> Self {
        Self { link, rng, lost: false, held: None, bottleneck: Arc::default() }
    }

    /// The next state of a chain that is on for `percent` of packets, in runs of `run`.
    fn chain(&mut self, on: bool, percent: f64, run: f64) -> bool {
        let share = percent / 100.0;
        let stay = if run > 1.0 { 1.0 - 1.0 / run } else { share };
        let odds = if on { stay } else { share * (1.0 - stay) / (1.0 - share) };
        share >= 1.0 || (share > 0.0 && self.rng.chance(odds as f32))
    }

    /// When each copy of a packet that is sent `now` arrives.
    pub fn send(&mut self, now: Duration, bytes: usize) -> [Option<Duration>; 2] {
        let link = self.link;
        let mut leaves = now;
        if let Some(capacity) = link.capacity {
            let mut bottleneck = self.bottleneck.lock().unwrap_or_else(PoisonError::into_inner);
            let Some(crossed) = bottleneck.cross(&link, capacity, now, bytes) else {
                return [None; 2];
            };
            leaves = crossed;
        }
        self.lost = self.chain(self.lost, link.loss_percent, link.burst);
        if self.lost {
            return [None; 2];
        }
        let held = self.chain(self.held.is_some(), link.held_percent, 5.0);
        self.held = held.then(|| self.held.unwrap_or_else(|| self.rng.between(50.0, 150.0).into()));
        let twice = link.duplicate_percent > 0.0
            && self.rng.chance((link.duplicate_percent / 100.0) as f32);
        [true, twice].map(|sent| {
            let jitter = link.jitter_ms * f64::from(self.rng.between(-1.0, 1.0));
            sent.then(|| {
                leaves + seconds((link.rtt_ms / 2.0 + jitter + self.held.unwrap_or(0.0)) / 1000.0)
            })
        })
    }
}

fn seconds(seconds: f64) -> Duration {
    Duration::from_nanos((seconds * 1e9) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fates(link: Link, seed: u64) -> Vec<[Option<Duration>; 2]> {
        let mut path = Path::new(link, Rng::new(seed));
        (0..200_000).map(|_| path.send(Duration::ZERO, 100)).collect()
    }

    #[test]
    fn loss_bursts_duplicates_and_delays_are_as_stated() {
        let link = Link { duplicate_percent: 10.0, ..Link::named("mobile").unwrap() };
        let all = fates(link, 1);
        let lost = all.iter().filter(|fate| fate[0].is_none()).count() as f64;
        let bursts =
            all.windows(2).filter(|pair| pair[0][0].is_some() && pair[1][0].is_none()).count()
                as f64;
        let twice = all.iter().filter(|fate| fate[1].is_some()).count() as f64;
        assert!(
            (lost / 2000.0 - 5.0).abs() < 0.3 && (lost / bursts - 2.0).abs() < 0.1,
            "{lost} in {bursts}"
        );
        assert!((twice / (200_000.0 - lost) - 0.1).abs() < 0.005);
        let delays = || all.iter().flatten().flatten().map(Duration::as_millis);
        assert_eq!((delays().min(), delays().max()), (Some(35), Some(84)));
        assert!(all == fates(link, 1) && all != fates(link, 2));
    }

    #[test]
    fn a_narrow_link_queues_and_then_drops() {
        let arrived: Vec<_> = fates(Link { capacity: Some(1000.0), ..Link::PERFECT }, 1)
            .into_iter()
            .filter_map(|f| f[0])
            .collect();
        assert_eq!(arrived, [100, 200, 300, 400].map(Duration::from_millis));
    }

    #[test]
    fn impossible_figures_are_named() {
        assert!(
            Link::NAMED.iter().all(|(_, link)| link.check().is_ok()) && Link::CUT.check().is_ok()
        );
        assert!(Link::with_rtt(f64::NAN).check().unwrap_err().to_string().contains("rtt"));
        assert!(
            Link { loss_percent: 80.0, burst: 2.0, ..Link::PERFECT }
                .check()
                .unwrap_err()
                .to_string()
                .contains("burst")
        );
    }
}
