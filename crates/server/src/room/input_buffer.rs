//! One client's inputs: checked as they come, and used one a tick.

use std::time::Duration;

use foretick_proto::bits::Malformed;
use foretick_proto::control::{Pace, keep_alive};
use foretick_proto::input_log::{
    InputLayout, InputLog, MAX_AHEAD, PackedInput, REPEATED, Resolved,
};
use foretick_proto::input_packet::InputHeader;
use foretick_proto::snapshot::{Echo, MAX_ECHOES, Status};
use foretick_shared_sim::Tick;

use super::RoomStats;

/// The weight of each packet in the measured round trip.
const LAG_GAIN: f64 = 0.1;

#[derive(Clone, Copy)]
struct Arrival {
    beat: u16,
    overtaken: u16,
    at: Duration,
}

pub struct InputBuffer {
    log: InputLog,
    status: Status,
    /// The packets still to come before ticks count as late, unless an input is used first. A client
    /// needs a round trip to find the clock, and one that never does should not look perfect.
    grace: u32,
    /// The stand-ins since the last packet, and when that came. They count as late inputs when the
    /// next comes, unless the client was out of reach.
    uncounted: (u64, Duration),
    beat: Option<u16>,
    arrivals: [Option<Arrival>; MAX_ECHOES],
    /// Ticks from the newest snapshot that a packet acks to its newest input, smoothed.
    pub lag: Option<f64>,
}

impl InputBuffer {
    pub fn new(pace: Pace) -> Self {
        Self {
            log: InputLog::new(pace),
            status: Status::default(),
            grace: pace.ticks(2000) as u32,
            uncounted: Default::default(),
            beat: None,
            arrivals: [None; MAX_ECHOES],
            lag: None,
        }
    }

    /// Takes a packet that came at `now`, when the latest tick run was `tick`.
    pub fn receive(
        &mut self,
        bytes: &[u8],
        layout: &InputLayout,
        tick: Tick,
        now: Duration,
        stats: &mut RoomStats,
    ) -> Result<InputHeader, Malformed> {
        let (mut newest, used) =
            (None, tick - i32::from(self.status.used.behind).min(REPEATED + 1));
        let header = InputHeader::read(bytes, layout, tick, |made_for, input| {
            let ahead = made_for - tick;
            if !(-REPEATED..=MAX_AHEAD).contains(&ahead) {
                stats.inputs_dropped += u64::from(newest.is_none());
                return false;
            }
            newest.get_or_insert(made_for);
            self.status.received = self.status.received.max(ahead as i16);
            // The first word on a tick stands, and the packet that brought it had the ones before.
            let fresh = made_for - used > 0 && self.log.get(made_for).is_none();
            if fresh {
                let checked = clamp(layout, input);
                stats.inputs_clamped += u64::from(checked != *input);
                self.log.insert_keeping(made_for, checked, used);
            }
            fresh
        })?;
        if let (Some(newest), Some(acks)) = (newest, header.acks) {
            let lag = f64::from(newest - acks.newest);
            self.lag = Some(self.lag.map_or(lag, |old| old + (lag - old) * LAG_GAIN));
        }
        self.note_arrival(header.beat, now);
        let (stand_ins, since) = std::mem::replace(&mut self.uncounted, (0, now));
        if now < since + keep_alive::SILENCE {
            stats.player_ticks += stand_ins;
            stats.stand_ins += stand_ins;
        }
        Ok(header)
    }

    fn note_arrival(&mut self, beat: u16, at: Duration) {
        let advance = self.beat.map_or(1, |last| beat.wrapping_sub(last) as i16);
        // One that was overtaken has been counted as missed.
        let missed = if advance > 0 { advance - 1 } else { advance.signum() };
        self.status.missed = self.status.missed.wrapping_add_signed(missed);
        if advance <= 0 {
            return;
        }
        (self.beat, self.grace) = (Some(beat), self.grace.saturating_sub(1));
        if self.arrivals[MAX_ECHOES - 1].is_some() {
            self.arrivals[0] = None;
            self.arrivals.rotate_left(1);
        }
        if let Some(free) = self.arrivals.iter_mut().find(|arrival| arrival.is_none()) {
            *free = Some(Arrival { beat, overtaken: advance as u16 - 1, at });
        }
    }

    /// The input for the next tick.
    pub fn take(&mut self, layout: &InputLayout, tick: Tick, stats: &mut RoomStats) -> Resolved {
        let status = &mut self.status;
        // After a gap a late press may act, and the client cannot know which presses got here.
        let after_gap = status.used.behind > 0;
        let resolved = self.log.resolve(layout, tick, &mut status.used);
        status.stand_in_age =
            if resolved.stand_in || after_gap { 0 } else { status.stand_in_age.saturating_add(1) };
        if status.used.behind < REPEATED as u8 {
            self.grace = 0;
        }
        if self.grace == 0 {
            status.played = status.played.wrapping_add(1);
            status.stand_ins = status.stand_ins.wrapping_add(resolved.stand_in.into());
            stats.player_ticks += u64::from(!resolved.stand_in);
            self.uncounted.0 += u64::from(resolved.stand_in);
        }
        resolved
    }

    /// The input that a later tick will run with, if nothing can change that once the ticks before it have theirs.
    pub fn settled(&self, tick: Tick) -> Option<PackedInput> {
        self.log.get(tick).copied().filter(|_| self.status.used.behind == 0)
    }

    /// Ends a tick, in which something outside the set may have `touched` it.
    pub fn end_tick(&mut self, touched: bool) {
        self.status.outside_age =
            if touched { 0 } else { self.status.outside_age.saturating_add(1) };
        self.status.received = self.status.received.saturating_sub(1);
    }

    /// What the snapshot of `tick` says of the inputs.
    pub fn status(&self, tick: Tick) -> Status {
        Status { played: self.status.played.wrapping_sub(tick.0), ..self.status }
    }

    /// The arrivals since the last call, for the snapshot of a tick that was `due` then.
    pub fn echoes(&mut self, pace: Pace, due: Duration) -> [Option<Echo>; MAX_ECHOES] {
        std::mem::take(&mut self.arrivals).map(|arrival| {
            let Arrival { beat, overtaken, at } = arrival?;
            // Rounded toward later, so that the client never thinks it has more time than it had.
            let before = ((due.as_secs_f64() - at.as_secs_f64()) / pace.dt() * Echo::STEPS).floor();
            Some(Echo { beat, overtaken, before: before as i32 })
        })
    }
}

fn clamp(layout: &InputLayout, input: &PackedInput) -> PackedInput {
    let mut checked = *input;
    layout
        .lanes
        .iter()
        .zip(&mut checked.lanes)
        .for_each(|(lane, value)| *value = lane.clamp(*value));
    checked
}
