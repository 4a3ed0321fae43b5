//! Which snapshots a client has, and the exact sets that were in them.

use std::ops::Range;
use std::time::Duration;

use foretick_proto::input_packet::Acks;
use foretick_proto::snapshot::{ExactSet, WINDOW};
use foretick_shared_sim::{Tick, TickRing};

use super::rate_control::RateControl;

/// One snapshot that went out.
#[derive(Default)]
pub struct Sent {
    pub at: Duration,
    pub bytes: usize,
    pub set: ExactSet,
    /// Its part of the common set's stream.
    pub chunk: Range<u64>,
}

/// In the masks, bit `n` stands for the snapshot of `n` ticks before the latest tick.
pub struct Delivery {
    sent: u128,
    pub acked: u128,
    records: TickRing<Sent>,
    pub rate_control: RateControl,
}

impl Delivery {
    pub fn new(now: Duration) -> Self {
        Self {
            sent: 0,
            acked: 0,
            records: TickRing::new(WINDOW as usize),
            rate_control: RateControl::new(now),
        }
    }

    pub fn begin_tick(&mut self) {
        self.sent <<= 1;
        self.acked <<= 1;
    }

    /// Records the snapshot of the latest tick, and leaves an old record in `sent` for reuse.
    pub fn record(&mut self, tick: Tick, sent: &mut Sent) {
        self.sent |= 1;
        self.rate_control.spend(sent.at, sent.bytes);
        self.records.swap(tick, sent);
    }

    /// Takes acks that came at `now`. Those of snapshots that were never sent are ignored, and each new one is shown to `delivered`.
    pub fn ack(&mut self, tick: Tick, acks: Acks, now: Duration, mut delivered: impl FnMut(&Sent)) {
        let claimed = (u128::from(acks.earlier) << 1 | 1).checked_shl((tick - acks.newest) as u32);
        let mut fresh = claimed.unwrap_or(0) & self.sent & !self.acked;
        let newest_before = self.acked.trailing_zeros();
        self.acked |= fresh;
        let mut round_trip = None;
        while fresh != 0 {
            let age = fresh.trailing_zeros();
            fresh &= fresh - 1;
            if let Some(sent) = self.records.get(tick - age as i32) {
                self.rate_control.delivered(sent.bytes);
                delivered(sent);
                round_trip =
                    round_trip.or((age < newest_before).then(|| now.saturating_sub(sent.at)));
            }
        }
        if let Some(round_trip) = round_trip {
            self.rate_control.round_trip(
                now,
                round_trip.saturating_sub(Duration::from_millis(acks.held_ms.into())),
            );
        }
    }

    /// The newest acked set and its age.
    pub fn baseline(&self, tick: Tick) -> Option<(u32, &ExactSet)> {
        let age = (self.acked != 0).then(|| self.acked.trailing_zeros())?;
        Some((age, &self.records.get(tick - age as i32)?.set))
    }

    /// The share of recent snapshots that were lost, among those old enough to have been acked.
    pub fn loss(&self) -> f64 {
        let judged =
            self.sent & u128::MAX.checked_shl(self.acked.trailing_zeros() + 4).unwrap_or(0);
        f64::from((judged & !self.acked).count_ones()) / f64::from(judged.count_ones().max(1))
    }
}
