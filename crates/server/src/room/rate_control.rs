//! How many bytes a client's link can take, judged from the delay and the loss of its snapshots.
//!
//! QUIC's own congestion control is switched off, since it answers random loss with a queue. This
//! backs off when the round trip shows a queue, or when most of what is sent is lost.

use std::time::Duration;

use foretick_proto::snapshot::MAX_DATAGRAM;

/// What QUIC, UDP and IP add to a datagram, in bytes.
const OVERHEAD: f64 = 64.0;
/// The span over which one judgement is made, in seconds.
const PERIOD: f64 = 0.2;
/// A round trip this far over the least, beyond what jitter explains, is a queue. In seconds.
const QUEUE: f64 = 0.02;
/// Bytes a second that any client gets.
const FLOOR: f64 = 1500.0;
/// A whole snapshot brings an entity up to date for fewer bytes than a partial one. So snapshots
/// first get fewer, down to this many a second, and only then smaller.
const SLOWEST: f64 = 20.0;
/// Periods after which a delay that backing off has not drained is put down to a longer path.
const MOST_QUEUED_PERIODS: u32 = 8;
/// A client that has been silent for this long gets only a trickle.
const SILENCE: Duration = Duration::from_secs(1);
const SILENT_INTERVAL: Duration = Duration::from_millis(100);
/// Bytes a second of reliable messages: the least, at first, and the most.
const STREAM: [f64; 3] = [2e3, 128e3, 1.4e6];

/// What has been seen in the period so far.
#[derive(Default)]
struct Period {
    start: f64,
    least_rtt: Option<f64>,
    sent: f64,
    delivered: f64,
}

#[derive(Default)]
pub struct RateControl {
    /// Bytes a second, or `None` while the link has taken everything.
    rate: Option<f64>,
    credit: f64,
    /// What got through when the link was last full, in bytes a second.
    capacity: f64,
    /// The size of a snapshot on the wire, smoothed.
    size: f64,
    period: Period,
    /// The round trip with no queue, and those of the periods before, newest first, in seconds.
    base: Option<f64>,
    previous: [f64; 5],
    /// Whether the present delay began with a step, on a link that had taken everything.
    stepped: bool,
    /// The mean change from one round trip to the next, in seconds.
    jitter: f64,
    pub rtt: f64,
    /// The share of bytes that arrives when there is no queue.
    usual_share: f64,
    /// Periods in a row with a queue, and with most bytes lost.
    queued: u32,
    starved: u32,
    heard: Duration,
    /// Bytes a second for the reliable stream, whether it has more to send than that, and the rate
    /// at which it last filled the link.
    pub stream_rate: f64,
    pub stream_waits: bool,
    stream_filled: f64,
    offered: Duration,
    sent: Duration,
}

impl RateControl {
    pub fn new(now: Duration) -> Self {
        Self {
            heard: now,
            offered: now,
            usual_share: 1.0,
            stream_rate: STREAM[1],
            ..Self::default()
        }
    }

    /// Whether the link has taken all that it was sent, and the client is there.
    pub fn has_room(&self, now: Duration) -> bool {
        self.rate.is_none() && now.saturating_sub(self.heard) <= SILENCE
    }

    pub fn heard(&mut self, now: Duration) {
        self.heard = now;
    }

    /// The size that a snapshot may have `now`, or `None` if it is better to wait. `least` is the
    /// size that is worth sending, and `whole` the size with everything in it.
    pub fn offer(&mut self, now: Duration, least: usize, whole: usize) -> Option<usize> {
        let elapsed = now.saturating_sub(std::mem::replace(&mut self.offered, now)).as_secs_f64();
        if now.saturating_sub(self.heard) > SILENCE
            && now.saturating_sub(self.sent) < SILENT_INTERVAL
        {
            return None;
        }
        let Some(rate) = self.rate else { return Some(MAX_DATAGRAM) };
        let needed = (whole.min((rate / SLOWEST - OVERHEAD) as usize).max(least).min(MAX_DATAGRAM))
            as f64
            + OVERHEAD;
        self.credit = (self.credit + rate * elapsed).min(needed + rate * elapsed);
        (self.credit >= needed).then(|| ((self.credit - OVERHEAD) as usize).min(MAX_DATAGRAM))
    }

    pub fn spend(&mut self, now: Duration, bytes: usize) {
        self.sent = now;
        self.size += (bytes as f64 + OVERHEAD - self.size) * 0.2;
        self.period.sent += bytes as f64 + OVERHEAD;
        self.credit = (self.credit - bytes as f64 - OVERHEAD).max(-OVERHEAD);
    }

    pub fn delivered(&mut self, bytes: usize) {
        self.period.delivered += bytes as f64 + OVERHEAD;
    }

    /// Takes the time from sending a snapshot to its ack.
    pub fn round_trip(&mut self, now: Duration, rtt: Duration) {
        let (now, rtt) = (now.as_secs_f64(), rtt.as_secs_f64());
        self.jitter += ((rtt - self.rtt).abs().min(0.1) - self.jitter) * 0.05;
        self.rtt = rtt;
        let least = self.period.least_rtt.map_or(rtt, |least| least.min(rtt));
        self.period.least_rtt = Some(least);
        let span = now - self.period.start;
        if span >= PERIOD {
            let period =
                std::mem::replace(&mut self.period, Period { start: now, ..Period::default() });
            // A period that spans an outage says nothing about the link as it is now.
            if span < 5.0 * PERIOD {
                self.judge(least, period.sent / span, period.delivered / span);
            }
        }
    }

    fn judge(&mut self, rtt: f64, sent: f64, delivered: f64) {
        // Clocks and tick phases drift, so the base creeps up unless it is confirmed.
        let base = self.base.map_or(rtt, |base| rtt.min(base + 0.001 * PERIOD));
        // A queue starts by growing. A delay that has been level for a second is the path's own.
        let level = self.rate.is_none()
            && self.previous.iter().all(|before| (rtt - before).abs() < QUEUE / 2.0);
        let base = if level && self.queued == 0 { rtt } else { base };
        // On a narrow link a packet takes a while to get onto the wire, with nothing ahead of it.
        // Allowing for only part of that gives up some of the capacity for a shorter queue.
        let crossing = self.rate.map_or(0.0, |_| 0.4 * self.size / self.capacity.max(FLOOR));
        let (queue, limit) = (rtt - base - crossing, QUEUE + 2.0 * self.jitter);
        self.previous.rotate_right(1);
        self.previous[0] = rtt;
        let rise = rtt - self.previous[1];
        if self.queued == 0 {
            self.stepped = rise > limit && self.rate.is_none();
        }
        let share = delivered / sent.max(1.0);
        self.base = Some(base);
        self.queued = if queue > limit { self.queued + 1 } else { 0 };
        self.starved = if share < 0.45 { self.starved + 1 } else { 0 };

        self.judge_stream();

        // A queue grows, overflows or drains. A longer path just stays longer.
        let steady = rise.abs() < limit / 3.0 && (0.85..1.15).contains(&(share / self.usual_share));
        if self.stepped && self.queued > 1 && steady {
            (self.base, self.queued, self.rate) = (Some(rtt), 0, None);
        } else if self.queued > MOST_QUEUED_PERIODS {
            (self.base, self.queued) = (Some(rtt), 0);
        } else if self.queued > u32::from(self.rate.is_none()) || self.starved > 4 {
            // While the queue drains, what arrives is the capacity, so this does not compound.
            let arriving = (delivered / self.usual_share.max(0.75))
                .min(self.rate.map_or(f64::MAX, |_| self.capacity * 1.2));
            self.capacity =
                if self.queued > 2 { arriving.max(self.capacity * 0.8) } else { arriving };
            self.rate = Some((self.capacity * (0.85 - queue).max(0.6)).max(FLOOR));
            self.starved = 0;
        } else if self.queued == 0 {
            self.usual_share += (share.min(1.2) - self.usual_share) * 0.1;
            self.rate = self.rate.and_then(|rate| {
                // Quickly back to near the capacity, slowly through it, and then ever faster.
                let raised = rate
                    * match rate / self.capacity {
                        ..0.8 => 1.08,
                        ..1.05 => 1.015,
                        ..1.15 => 1.04,
                        _ => 1.15,
                    };
                self.capacity = self.capacity.max(raised / 1.2);
                (raised < 3.0 * sent).then_some(raised)
            });
        }
    }

    /// A burst of events speeds up until it fills the link, and then gives way to the snapshots.
    fn judge_stream(&mut self) {
        let factor = match (self.queued, self.starved) {
            _ if !self.stream_waits => return,
            (2.., _) | (_, 2..) => {
                if self.queued.max(self.starved) == 2 {
                    self.stream_filled = self.stream_rate;
                }
                0.6
            }
            // One period can be jitter.
            (1, _) => 1.0,
            _ if self.stream_rate < 1.25 * self.stream_filled => 1.1,
            _ => 1.7,
        };
        self.stream_rate = (self.stream_rate * factor).clamp(STREAM[0], STREAM[2]);
    }
}
