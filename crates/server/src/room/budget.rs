//! Shares the rate of a client's link between its snapshots and its messages.

use std::time::Duration;

use foretick_proto::control::Pace;
use foretick_proto::rate_control::{Departure, OVERHEAD, RateControl};
use foretick_proto::snapshot::{MAX_DATAGRAM, MAX_SNAPSHOT};

/// A whole snapshot brings an entity up to date for fewer bytes than a partial one. So snapshots
/// first get fewer, down to this many a second, and only then smaller.
const SLOWEST: f64 = 14.0;
/// The share of the rate that waiting messages get at least, and the bytes a second.
const STREAM: (f64, f64) = (0.25, 1000.0);
/// Waiting messages are worth a longer queue, so the rate then rises this many times as fast.
const STREAM_PACE: f64 = 2.0;
/// The least bytes a second that a link is first taken to have.
const FIRST_RATE: f64 = 128e3;
/// A client that has acked nothing for this long gets a snapshot only at this interval.
const SILENCE: (Duration, Duration) = (Duration::from_secs(1), Duration::from_millis(100));
/// Its bytes a second are then this over the seconds of silence, down to the second figure.
const TRICKLE: (f64, f64) = (12e3, 1500.0);

pub struct Budget {
    pub control: RateControl,
    /// Whether the stream has more to send than its rate allows.
    pub stream_waits: bool,
    /// Snapshots a second, and their size on the wire, smoothed.
    per_second: f64,
    size: f64,
    /// When the last snapshot left, and the first since the last new ack.
    sent: Duration,
    unanswered: Option<Duration>,
}

impl Budget {
    pub fn new(pace: Pace, now: Duration) -> Self {
        let per_second = f64::from(pace.tick_rate.get()) / f64::from(pace.interval.get());
        let ample = FIRST_RATE.max(per_second * (MAX_SNAPSHOT as f64 + 2.0 * OVERHEAD));
        Self {
            control: RateControl::new(ample, now),
            stream_waits: false,
            per_second,
            size: 0.0,
            sent: now,
            unanswered: None,
        }
    }

    fn silence(&self, now: Duration) -> Option<Duration> {
        Some(now.saturating_sub(self.unanswered?)).filter(|&span| span > SILENCE.0)
    }

    /// Whether the link has taken all that it was sent, and the client is there.
    pub fn has_room(&self, now: Duration) -> bool {
        !self.control.is_limited() && self.silence(now).is_none()
    }

    /// Bytes a second for the reliable stream.
    pub fn stream_rate(&self) -> f64 {
        let rate = self.control.rate();
        (rate - self.size * self.per_second).max(rate * STREAM.0).max(STREAM.1)
    }

    /// The size that a snapshot may have `now`, or `None` if it is better to wait. `least` is the
    /// size that is worth sending, and `whole` the size with everything in it.
    pub fn offer(&mut self, now: Duration, least: usize, whole: usize) -> Option<usize> {
        let share = if self.stream_waits { 1.0 - STREAM.0 } else { 1.0 };
        let (mut rate, mut per_second) = (self.control.rate() * share, SLOWEST);
        match self.silence(now) {
            None if !self.control.is_limited() => return Some(MAX_SNAPSHOT),
            None => {}
            Some(_) if now.saturating_sub(self.sent) < SILENCE.1 => return None,
            Some(silence) => {
                rate = rate.min((TRICKLE.0 / silence.as_secs_f64()).max(TRICKLE.1));
                per_second = 1.0 / SILENCE.1.as_secs_f64();
            }
        }
        let wanted =
            whole.min((rate / per_second - OVERHEAD) as usize).max(least).min(MAX_SNAPSHOT);
        Some(self.control.allow(now, rate, wanted)?.min(MAX_SNAPSHOT))
    }

    /// Counts a snapshot that leaves `now`.
    pub fn spend(&mut self, now: Duration, bytes: usize) -> Departure {
        let bytes = if bytes > MAX_DATAGRAM { bytes + OVERHEAD as usize } else { bytes };
        self.size += (bytes as f64 + OVERHEAD - self.size) * 0.2;
        (self.sent, self.unanswered) = (now, self.unanswered.or(Some(now)));
        self.control.send(now, bytes)
    }

    /// Takes the round trip of a snapshot that is newer than any acked before.
    pub fn acked(&mut self, now: Option<Duration>, departure: Departure, held: Duration) {
        self.unanswered = None;
        if let Some(now) = now {
            let rtt = now.saturating_sub(held).as_secs_f64() - departure.at;
            self.control.pace = if self.stream_waits { STREAM_PACE } else { 1.0 };
            self.control.round_trip(now, departure, rtt.max(0.0));
        }
    }
}
