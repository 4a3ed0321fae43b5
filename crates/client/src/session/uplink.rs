//! When an input packet may leave, and what has become of each.

use std::time::Duration;

use foretick_proto::rate_control::{Departure, RateControl, RecentMin};
use foretick_shared_sim::{Tick, TickRing};

use super::clock::Unsent;

/// The packets that are remembered.
const MOST_BEATS: usize = 1024;
/// More than inputs can need, in bytes a second.
const AMPLE: f64 = 32e3;
/// Inputs gain little from a few more packets and lose much to a queue, so they seek the limit slowly.
const PACE: f64 = 0.125;

/// One packet.
#[derive(Clone, Copy, Default)]
pub struct Beat {
    pub departure: Departure,
    pub unsent: Unsent,
    /// The ticks that it and all before it were the first to carry.
    ticks: u32,
}

pub struct Uplink {
    control: RateControl,
    /// The latest packet's number, and its size.
    beat: Tick,
    size: usize,
    beats: TickRing<Beat>,
    /// The newest packet that the server has echoed, and its count of those missed then.
    echoed: Option<(Tick, u16)>,
    /// The least round trip and the least time one way.
    least: [RecentMin; 2],
    /// Whether the next packet has had to wait for the rate.
    is_held: bool,
}

impl Uplink {
    pub fn new(now: Duration) -> Self {
        let mut control = RateControl::new(AMPLE, now);
        control.pace = PACE;
        Self {
            control,
            // Just short of the wrap, so that every run crosses it.
            beat: Tick((u16::MAX - 100).into()),
            size: 0,
            beats: TickRing::new(16),
            echoed: None,
            least: Default::default(),
            is_held: false,
        }
    }

    /// The number of the next packet, if the link has room for one.
    pub fn next_beat(&mut self, now: Duration) -> Option<u16> {
        let control = &mut self.control;
        let has_room =
            !control.is_limited() || control.allow(now, control.rate(), self.size).is_some();
        self.is_held |= !has_room;
        has_room.then_some((self.beat + 1).0 as u16)
    }

    /// Whether that packet has had to wait for the rate.
    pub fn is_held(&self) -> bool {
        self.is_held
    }

    /// Notes that packet.
    pub fn send(&mut self, now: Duration, bytes: usize, unsent: Unsent) {
        let ticks =
            self.beats.get(self.beat).map_or(0, |last| last.ticks).wrapping_add(unsent.ticks);
        (self.beat, self.size, self.is_held) = (self.beat + 1, bytes, false);
        let oldest = self.echoed.map_or(self.beat - MOST_BEATS as i32, |(beat, _)| beat - 8);
        self.beats.make_room(self.beat, oldest, MOST_BEATS);
        self.beats
            .insert(self.beat, Beat { departure: self.control.send(now, bytes), unsent, ticks });
    }

    /// A packet, and the ticks that waited for it because it overtook so many others. Those are 0 if they are not known.
    pub fn find(&self, beat: u16, overtaken: u16) -> Option<(Beat, u32)> {
        let number = self.beat.nearest(beat);
        let (beat, first) =
            (*self.beats.get(number)?, self.beats.get(number - i32::from(overtaken)));
        Some((
            beat,
            first.map_or(0, |first| beat.ticks.wrapping_sub(first.ticks) + first.unsent.ticks),
        ))
    }

    /// Takes a packet's round trip and its transit one way, from a snapshot that gave this count of `missed` ones.
    pub fn echo(&mut self, now: Duration, beat: u16, missed: u16, times: [f64; 2]) {
        let number = self.beat.nearest(beat);
        let (before, missed_before) = self.echoed.unwrap_or((number - 1, missed));
        if let Some(beat) = self.beats.get(number).filter(|_| number - before > 0) {
            let lost = i32::from(missed.wrapping_sub(missed_before) as i16);
            self.echoed = Some((number, missed));
            self.control.report((number - before) as u32, number - before - lost);
            // A queue on the way up shows in both. One on the way down, or a clock that slips, shows in only one.
            let over = |at: usize| times[at] - self.least[at].observe(now.as_secs_f64(), times[at]);
            let [round_trip, one_way] = [0, 1].map(over);
            self.control.round_trip(now, beat.departure, round_trip.min(one_way));
        }
    }
}
