//! Which snapshots a client has, and the exact sets that were in them.

use std::ops::Range;
use std::time::Duration;

use foretick_proto::control::Pace;
use foretick_proto::input_packet::Acks;
use foretick_proto::rate_control::Departure;
use foretick_proto::snapshot::{ExactSet, WINDOW, aged, youngest};
use foretick_shared_sim::{Tick, TickRing};

use super::budget::Budget;

/// The ticks before the newest ack for which a record is kept, since their acks may come out of order.
const REORDERED: u32 = 2;

/// One snapshot that went out.
#[derive(Default)]
pub struct Sent {
    departure: Departure,
    pub set: ExactSet,
    /// Its part of the common set's stream.
    pub chunk: Range<u64>,
}

/// In the masks, bit `n` stands for the snapshot of `n` ticks before the latest tick.
pub struct Delivery {
    sent: u128,
    pub acked: u128,
    records: TickRing<Sent>,
    pub budget: Budget,
}

impl Delivery {
    pub fn new(pace: Pace, now: Duration) -> Self {
        Self { sent: 0, acked: 0, records: TickRing::new(4), budget: Budget::new(pace, now) }
    }

    pub fn begin_tick(&mut self) {
        self.sent <<= 1;
        self.acked <<= 1;
    }

    /// Records the snapshot of the latest tick, and leaves an old record in `sent` for reuse.
    pub fn record(&mut self, tick: Tick, now: Duration, bytes: usize, sent: &mut Sent) {
        self.sent |= 1;
        sent.departure = self.budget.spend(now, bytes);
        let oldest = tick - (self.acked.trailing_zeros() + REORDERED) as i32;
        self.records.make_room(tick, oldest, WINDOW as usize);
        self.records.swap(tick, sent);
    }

    /// The ticks since the last snapshot.
    pub fn gap(&self) -> Option<u32> {
        youngest(self.sent)
    }

    /// Takes acks that came at `now`, if that is known. Those of snapshots that were never sent are ignored, and each new one is shown to `delivered`.
    pub fn ack(
        &mut self,
        tick: Tick,
        acks: Acks,
        now: Option<Duration>,
        mut delivered: impl FnMut(&Sent),
    ) {
        let shift =
            |mask: u128| mask.checked_shl((tick - acks.newest) as u32).unwrap_or(0) & self.sent;
        let (covered, claimed) = (shift((1 << 33) - 1), shift(u128::from(acks.earlier) << 1 | 1));
        let (mut fresh, newer) = (claimed & !self.acked, !aged(self.acked.trailing_zeros().into()));
        self.acked |= fresh;
        let newest = youngest(fresh & newer);
        // Acks reach back 33 ticks. What a stalled client has left unmentioned is not thereby lost.
        let reported = newest.map_or(0, |age| (covered & newer & aged(age.into())).count_ones());
        self.budget.control.report(reported, fresh.count_ones() as i32);
        if let Some(sent) = newest.and_then(|age| self.records.get(tick - age as i32)) {
            self.budget.acked(now, sent.departure, Duration::from_millis(acks.held_ms.into()));
        }
        while let Some(age) = youngest(fresh) {
            fresh &= fresh - 1;
            self.records.get(tick - age as i32).into_iter().for_each(&mut delivered);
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
