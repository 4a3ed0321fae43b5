//! How many bytes a second one direction of a link takes. The server runs this for each client's
//! snapshots and messages, and a client for its inputs. QUIC's own congestion control is off, since
//! it answers random loss with a queue.
//!
//! The model is the delay-based controller of Google Congestion Control (draft-ietf-rmcat-gcc-02,
//! section 5.5): increase while there is no queue, cut to 85 % of what arrives when one lasts, and hold
//! while it drains. `docs/wire.md` lists where this departs from it.

mod path;
mod recent_min;

use std::time::Duration;

pub use self::path::Departure;
use self::path::{Path, Round};
pub use self::recent_min::RecentMin;

/// What QUIC, UDP and IP add to a datagram, in bytes.
pub const OVERHEAD: f64 = 64.0;
/// The least and the most bytes a second.
const RATES: (f64, f64) = (1500.0, 1.5e6);
/// A cut goes to this share of what arrives, less half of the queue in seconds, but no lower than the second.
const CUT: (f64, f64) = (0.85, 0.7);
/// The rounds that a cut has to shorten the delay.
const TRIAL: u32 = 3;
/// A sender that has been limited cuts to this share of its rate before it blames the path.
const DEEP_CUT: f64 = 0.4;
/// Each round adds this many bytes a second, and this share of the rate.
const STEP: (f64, f64) = (150.0, 0.002);
/// The n-th round after a cut adds a share of the rate too: (n / the first)⁴, up to the second. Those below the
/// last capacity count as the third.
const PROBE: (f64, f64, f64) = (26.0, 0.6, 0.4);

#[derive(Clone, Copy)]
enum State {
    Increase,
    Hold,
    /// With the rounds since, and the delay in the first of them, or until then at the cut.
    Decrease(u32, f64),
}

/// A rate, what arrived at the last cut, and the rounds since.
#[derive(Clone, Copy)]
struct Estimate {
    rate: f64,
    capacity: f64,
    rounds: f64,
}

/// The rate, and the credit that has been saved up at that rate.
pub struct RateControl {
    path: Path,
    state: State,
    estimate: Estimate,
    /// What it was before the present queue.
    unqueued: Estimate,
    /// The rate rises to this without being used, and is then no limit to datagrams.
    ample: f64,
    /// How fast it seeks a higher rate. It starts as 1, which suits snapshots.
    pub pace: f64,
    credit: f64,
    credited: f64,
}

impl RateControl {
    /// One that starts at an `ample` rate: more than its datagrams can need.
    pub fn new(ample: f64, now: Duration) -> Self {
        let estimate = Estimate { rate: ample, capacity: 0.0, rounds: f64::INFINITY };
        Self {
            path: Path::new(now.as_secs_f64()),
            state: State::Increase,
            estimate,
            unqueued: estimate,
            ample,
            pace: 1.0,
            credit: 0.0,
            credited: now.as_secs_f64(),
        }
    }

    /// Bytes a second.
    pub fn rate(&self) -> f64 {
        self.estimate.rate
    }

    /// Whether the link has lately taken less than it was sent.
    pub fn is_limited(&self) -> bool {
        self.rate() < self.ample
    }

    /// The latest round trip, in seconds.
    pub fn rtt(&self) -> f64 {
        self.path.rtt
    }

    /// Saves up `rate` bytes a second toward a datagram of `wanted` bytes. Once there is enough,
    /// returns how large it may be.
    pub fn allow(&mut self, now: Duration, rate: f64, wanted: usize) -> Option<usize> {
        let now = now.as_secs_f64();
        let earned = rate * (now - std::mem::replace(&mut self.credited, now)).max(0.0);
        let needed = wanted as f64 + OVERHEAD;
        self.credit = self.credit.min(needed) + earned;
        (self.credit >= needed).then_some((self.credit - OVERHEAD) as usize)
    }

    /// Counts a datagram that leaves `now`.
    pub fn send(&mut self, now: Duration, bytes: usize) -> Departure {
        self.credit = (self.credit - bytes as f64 - OVERHEAD).max(0.0);
        self.path.send(now.as_secs_f64(), bytes as f64 + OVERHEAD)
    }

    /// Counts bytes that are paced elsewhere.
    pub fn count(&mut self, bytes: usize) {
        self.path.count(bytes as f64);
    }

    /// Takes the news of so many datagrams, and how many have newly arrived.
    pub fn report(&mut self, reported: u32, arrived: i32) {
        self.path.report(reported.into(), arrived.into());
    }

    /// Takes the round trip of the newest of them, in seconds, without the time that the peer held its answer.
    pub fn round_trip(&mut self, now: Duration, departure: Departure, rtt: f64) {
        if let Some(round) =
            self.path.round_trip(departure, rtt, self.is_limited().then_some(self.rate()))
        {
            self.judge(&round, now.as_secs_f64());
            self.estimate.rate = self.rate().clamp(RATES.0, RATES.1);
        }
    }

    fn judge(&mut self, round: &Round, now: f64) {
        let Estimate { rate, capacity, rounds } = self.estimate;
        // At a lower rate the threshold is higher. A delay that is under it only for that reason was no queue.
        if let State::Decrease(_, first) = self.state
            && !round.is_congested
            && (first - round.delay).abs() < round.noise / 4.0
        {
            self.path.set_base(round.delay);
        }
        self.state = match self.state {
            State::Hold | State::Decrease(..) if round.is_draining && !round.is_congested => {
                State::Hold
            }
            _ if !round.is_congested => {
                let length = round.length * self.pace;
                let rounds = rounds + length * if rate < capacity { PROBE.2 } else { 1.0 };
                let step = (STEP.0 + STEP.1 * rate) * length
                    + rate * (rounds / PROBE.0).powi(4).min(PROBE.1);
                let rate = (rate + step).min(self.ample.max(2.0 * round.sent));
                self.estimate = Estimate { rate, capacity, rounds };
                self.unqueued = self.estimate;
                State::Increase
            }
            // One round can be jitter or a stall.
            State::Increase => State::Hold,
            State::Hold if round.is_draining => State::Hold,
            State::Hold => {
                let share = (CUT.0 - round.queue / 2.0).clamp(CUT.1, CUT.0);
                let capacity = round.arriving.min(rate);
                self.estimate = Estimate { rate: capacity * share, capacity, rounds: 0.0 };
                self.path.start_round(now);
                State::Decrease(0, round.delay)
            }
            State::Decrease(0, _) => State::Decrease(1, round.delay),
            State::Decrease(rounds, first) if rounds + 1 < TRIAL => {
                State::Decrease(rounds + 1, first)
            }
            State::Decrease(_, first) if self.may_be_own_queue(round, first) => State::Hold,
            // The delay is a longer path, or somebody else's queue.
            State::Decrease(..) => {
                self.path.set_base(round.delay);
                self.estimate = self.unqueued;
                State::Increase
            }
        };
    }

    /// Whether the delay may still answer to the rate, given what it was just after the cut.
    fn may_be_own_queue(&self, round: &Round, first: f64) -> bool {
        // Where cuts have worked before, another sender may be hiding this one's effect.
        let was_limited = self.unqueued.rate < self.ample;
        round.is_lossy
            || (first - round.delay).abs() > round.noise
            || (was_limited && self.rate() > (self.unqueued.rate * DEEP_CUT).max(RATES.0))
    }
}
