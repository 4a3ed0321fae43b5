//! What feedback says about a path: its queue, its loss and what gets through. Times are in seconds.

use super::RecentMin;

/// A round covers at least this long a time of sending, and this many round trips.
const ROUND: (f64, u32) = (0.2, 3);
/// A delay over the base is a queue from this much, plus this many times the jitter, plus this share of the time that
/// a datagram takes at a limited rate.
const THRESHOLD: (f64, f64, f64) = (0.02, 2.4, 0.6);
/// The time over which the base of an unlimited sender follows the delay up.
const MEMORY: f64 = 10.0;
/// A delay that has been the least for 10 s or more becomes the base, if it is no more than this over it.
const LONGER: f64 = 0.1;
/// From this share of loss no delay is put down to the path, and from the second the loss counts as a queue.
const LOSS: (f64, f64) = (0.1, 0.55);

/// When a packet left, and the bytes sent up to its end.
#[derive(Clone, Copy, Debug, Default)]
pub struct Departure {
    /// In seconds.
    pub at: f64,
    total: f64,
}

/// The feedback on the packets that have left since `start`.
#[derive(Default)]
struct Tally {
    start: Departure,
    samples: u32,
    least_rtt: f64,
    /// The packets whose fate is known, and those of them that arrived.
    reported: f64,
    arrived: f64,
}

/// What one round has shown.
pub struct Round {
    /// Its least round trip, the part of that which is over the threshold, and how far jitter may have moved it.
    pub delay: f64,
    pub queue: f64,
    pub noise: f64,
    /// Its length, in usual rounds. It is longer where packets are few.
    pub length: f64,
    /// Bytes a second that left, and that got through in this round and the one before.
    pub sent: f64,
    pub arriving: f64,
    pub is_congested: bool,
    pub is_draining: bool,
    pub is_lossy: bool,
}

#[derive(Default)]
pub struct Path {
    pub rtt: f64,
    tally: Tally,
    /// The bytes sent in all, and the size of a datagram, smoothed.
    total: f64,
    size: f64,
    /// The round trip with no queue of ours.
    base: f64,
    least: RecentMin,
    /// The mean change from one round trip to the next, and the share of packets lost, smoothed.
    jitter: f64,
    loss: f64,
    /// The last round's delay, the bytes of it that arrived, and the time over which they did.
    last: [f64; 3],
}

impl Path {
    pub fn new(now: f64) -> Self {
        let mut path = Self { base: 1e3, jitter: 0.03, ..Self::default() };
        path.start_round(now);
        path
    }

    /// Leaves out of the next round what has been sent so far.
    pub fn start_round(&mut self, now: f64) {
        self.tally = Tally { start: Departure { at: now, total: self.total }, ..Tally::default() };
    }

    pub fn set_base(&mut self, delay: f64) {
        self.base = delay;
    }

    pub fn send(&mut self, now: f64, bytes: f64) -> Departure {
        self.count(bytes);
        self.size += (bytes - self.size) * 0.2;
        Departure { at: now, total: self.total }
    }

    pub fn count(&mut self, bytes: f64) {
        self.total += bytes;
    }

    pub fn report(&mut self, reported: f64, arrived: f64) {
        self.tally.reported += reported;
        self.tally.arrived += arrived;
    }

    /// Returns the round that this ends, if any. `limit` is the sender's rate, if that holds it back.
    pub fn round_trip(
        &mut self,
        departure: Departure,
        rtt: f64,
        limit: Option<f64>,
    ) -> Option<Round> {
        let change = (rtt - std::mem::replace(&mut self.rtt, rtt)).abs();
        self.jitter += (change.min(0.1) - self.jitter) * 0.05;
        let (span, tally) = (departure.at - self.tally.start.at, &mut self.tally);
        if span < 0.0 {
            *tally = Tally { start: tally.start, ..Tally::default() };
            return None;
        }
        tally.least_rtt = if tally.samples == 0 { rtt } else { tally.least_rtt.min(rtt) };
        tally.samples += 1;
        if span < ROUND.0 || tally.samples < ROUND.1 {
            return None;
        }
        let Tally { start, least_rtt: delay, reported, arrived, .. } =
            std::mem::replace(tally, Tally { start: departure, ..Tally::default() });

        let (bytes, share) = (departure.total - start.total, arrived / reported.max(1.0));
        self.loss += (1.0 - share - self.loss) * 0.2;
        let least = self.least.observe(departure.at, delay);
        // On a link that takes everything, the luckiest round ever is no measure of the others.
        let forgotten = if limit.is_some() { 0.0 } else { (span / MEMORY).min(1.0) };
        self.base = delay.min(self.base + (delay - self.base) * forgotten);
        if self.loss > LOSS.0 || (0.0..LONGER).contains(&(least - self.base)) {
            self.base = least;
        }
        let growth = delay - self.last[0];
        let this = [delay, bytes * share.clamp(0.0, 1.0), span + growth.max(0.0)];
        let last = std::mem::replace(&mut self.last, this);
        let noise = THRESHOLD.0 + THRESHOLD.1 * self.jitter;
        let crossing = limit.filter(|_| self.loss <= LOSS.0).map_or(0.0, |rate| self.size / rate);
        let queue = delay - self.base - noise - THRESHOLD.2 * crossing;
        Some(Round {
            delay,
            queue,
            noise: noise * 0.7,
            length: (span / ROUND.0).min(5.0),
            sent: bytes / span,
            arriving: (this[1] + last[1]) / (this[2] + last[2]),
            is_congested: queue > 0.0 || self.loss.min(1.0 - share) > LOSS.1,
            is_draining: growth < -THRESHOLD.0 / 4.0,
            is_lossy: self.loss > LOSS.0,
        })
    }
}
