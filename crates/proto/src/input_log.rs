//! One player's inputs by tick, and the rule for which of them a tick runs with.
//!
//! The server and the client share this, so a replay makes the same choices as the server did.

use foretick_shared_sim::replicate::{Lane, Role, Schema, pack_into, unpack_from};
use foretick_shared_sim::{Replicate, Tick, TickRing};

use crate::bits::{BitReader, BitWriter};
use crate::control::Pace;

/// The most lanes in an input.
pub const MAX_INPUT_LANES: usize = 24;
/// The most ticks that a client runs ahead of the newest snapshot, and so the longest replay.
pub const MAX_AHEAD: i32 = 192;
/// The most inputs in one packet, and the most ticks that a press may be late and still act.
pub const REPEATED: i32 = 32;
/// The most inputs in a log.
const MOST_KEPT: i32 = MAX_AHEAD + 2 * REPEATED;
/// A missing input repeats the last one for this long, and then lets go.
const HOLD_MS: u32 = 150;

/// What a client had drawn when it made an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Claim {
    /// The drawn moment, rounded down.
    pub tick: Tick,
    /// The rest of it, in 256ths of a tick.
    pub fraction: u8,
    /// The two snapshots that it was drawn from. The client had none between them.
    pub between: [Tick; 2],
    /// The newest snapshot that the client had.
    pub newest: Tick,
    /// Where the input's first shot began, in [`Claim::STEPS`] of a metre.
    pub muzzle: Option<[i32; 3]>,
}

impl Claim {
    /// The steps in one metre.
    pub const STEPS: f64 = 4096.0;
}

/// An input's lanes, then zeros.
pub type InputLanes = [i32; MAX_INPUT_LANES];

/// An input on its exact grid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PackedInput {
    /// Its values.
    pub lanes: InputLanes,
    /// What was drawn, if the input may need it.
    pub claim: Option<Claim>,
}

impl PackedInput {
    /// Quantises an input.
    #[inline]
    pub fn pack<I: Replicate>(input: &I) -> Self {
        const {
            assert!(I::MOST_LANES <= MAX_INPUT_LANES, "a game's Input may hold at most 24 numbers");
        }
        let mut packed = Self::default();
        pack_into(input, &mut packed.lanes);
        packed
    }

    /// The input that a step sees.
    #[inline]
    pub fn unpack<I: Replicate>(&self) -> I {
        unpack_from(0, &self.lanes)
    }
}

/// The lanes of a game's input.
#[derive(Clone, Debug)]
pub struct InputLayout {
    /// The lanes.
    pub lanes: Vec<Lane>,
    neutral: PackedInput,
}

impl InputLayout {
    /// That of `I`.
    pub fn of<I: Replicate + Default>() -> Self {
        Self {
            lanes: Schema::of::<I>().kinds.swap_remove(0).lanes,
            neutral: PackedInput::pack(&I::default()),
        }
    }

    /// The lanes that have this role.
    #[inline]
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = usize> {
        (0..self.lanes.len()).filter(move |&at| self.lanes[at].role == role)
    }

    /// Whether an input has a press in it.
    #[inline]
    pub fn presses(&self, input: &PackedInput) -> bool {
        self.with_role(Role::Press).any(|at| input.lanes[at] != 0)
    }

    /// Writes how an input differs from another that the reader has.
    #[inline]
    pub fn write_change(&self, out: &mut BitWriter, input: &InputLanes, known: &InputLanes) {
        if out.flag(input != known) {
            for ((lane, &value), &known) in self.lanes.iter().zip(input).zip(known) {
                if out.flag(value != known) && !is_toggle(lane) {
                    out.signed(value.wrapping_sub(known), order(lane));
                }
            }
        }
    }

    /// Reads such a change, and makes it to `input`.
    #[inline]
    pub fn read_change(&self, bits: &mut BitReader<'_>, input: &mut InputLanes) {
        if bits.flag() {
            for (lane, value) in self.lanes.iter().zip(input) {
                if bits.flag() {
                    *value = if is_toggle(lane) {
                        *value ^ 1
                    } else {
                        value.wrapping_add(bits.signed(order(lane)))
                    };
                }
            }
        }
    }
}

#[inline]
pub(crate) fn is_toggle(lane: &Lane) -> bool {
    (lane.min, lane.max) == (0, 1)
}

/// A code that is short for a change of about the square root of the lane's range.
fn order(lane: &Lane) -> u32 {
    ((lane.max.abs_diff(lane.min) | 1).ilog2() / 2).min(6)
}

/// What one tick runs with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resolved {
    /// The input.
    pub input: PackedInput,
    /// The tick for which it was made.
    pub made_for: Tick,
    /// Whether the tick's own input was missing.
    pub stand_in: bool,
}

/// How far a player's inputs have been used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Used {
    /// Ticks from the newest input that has been used to the latest tick run. It stops counting
    /// once that input is too old to matter.
    pub behind: u8,
}

impl Used {
    /// Before any input.
    pub const NONE: Used = Used { behind: u8::MAX };
}

/// The recent inputs of one player.
#[derive(Clone, Debug)]
pub struct InputLog {
    ring: TickRing<PackedInput>,
    /// The newest input that has been used, whose look direction outlasts any gap.
    last: Option<PackedInput>,
    hold: i32,
}

impl InputLog {
    /// An empty log.
    pub fn new(pace: Pace) -> Self {
        Self { ring: TickRing::new(4), last: None, hold: pace.ticks(HOLD_MS) }
    }

    /// The input made for a tick.
    #[inline]
    pub fn get(&self, tick: Tick) -> Option<&PackedInput> {
        self.ring.get(tick)
    }

    /// Stores the input made for a tick, and keeps the recent ones.
    #[inline]
    pub fn insert(&mut self, tick: Tick, input: PackedInput) {
        self.insert_keeping(tick, input, tick - MOST_KEPT);
    }

    /// Stores the input made for a tick. Those from before `oldest` may make way for it.
    #[inline]
    pub fn insert_keeping(&mut self, tick: Tick, input: PackedInput, oldest: Tick) {
        self.ring.make_room(tick, oldest, MOST_KEPT as usize);
        self.ring.insert(tick, input);
    }

    /// Chooses the input for `tick`, and moves `used` on by one tick.
    ///
    /// That is the tick's own input if it is here. A press that came late acts now, once, with the
    /// aim that it was made with, and a second of the same button waits for the next tick. With nothing new,
    /// the last input is held briefly and then let go.
    pub fn resolve(&mut self, layout: &InputLayout, tick: Tick, used: &mut Used) -> Resolved {
        let unused = (0..=i32::from(used.behind).min(REPEATED - 1)).rev().map(|age| tick - age);
        let unused = unused.filter_map(|tick| Some((tick, self.ring.get(tick)?)));
        let mut chosen: Option<(Tick, PackedInput)> = None;
        used.behind = used.behind.saturating_add(1);
        for (count, (made_for, input)) in unused.enumerate() {
            match chosen.filter(|(_, older)| layout.presses(older)) {
                None => chosen = Some((made_for, *input)),
                Some((_, older)) if layout.presses(input) => {
                    // Each tick uses at least two, so that a player who never stops pressing still catches up.
                    if count > 1
                        && layout
                            .with_role(Role::Press)
                            .any(|at| older.lanes[at] & input.lanes[at] != 0)
                    {
                        break;
                    }
                    let mut both = *input;
                    layout.with_role(Role::Press).for_each(|at| both.lanes[at] |= older.lanes[at]);
                    chosen = Some((made_for, both));
                }
                Some(_) => {}
            }
            (used.behind, self.last) = ((tick - made_for) as u8, Some(*input));
        }
        let (made_for, input) =
            chosen.unwrap_or_else(|| (tick, self.stand_in(layout, tick, *used)));
        Resolved { input, made_for, stand_in: used.behind > 0 }
    }

    fn stand_in(&self, layout: &InputLayout, tick: Tick, used: Used) -> PackedInput {
        let behind = i32::from(used.behind);
        let mut input = layout.neutral;
        if let Some(last) = self.ring.get(tick - behind).or(self.last.as_ref()) {
            for (at, lane) in layout.lanes.iter().enumerate() {
                if lane.is_angle() || (behind <= self.hold && lane.role != Role::Press) {
                    input.lanes[at] = last.lanes[at];
                }
            }
        }
        input
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    #[derive(Clone, Debug, Default, PartialEq, Replicate)]
    pub struct Pad {
        #[net(precision = 0.01, min = -1.0, max = 1.0)]
        pub push: f32,
        #[net(angle, precision = 0.01)]
        pub yaw: f32,
        #[net(press)]
        pub fire: bool,
    }

    pub fn log() -> (InputLog, InputLayout) {
        let pace = Pace { tick_rate: 60.try_into().unwrap(), interval: 1.try_into().unwrap() };
        (InputLog::new(pace), InputLayout::of::<Pad>())
    }

    fn pad(yaw: f32, fire: bool) -> PackedInput {
        PackedInput::pack(&Pad { push: 1.0, yaw, fire })
    }

    #[test]
    fn a_missing_input_is_held_briefly_and_then_only_its_aim_is_kept() {
        let ((mut log, layout), mut used) = (log(), Used::NONE);
        log.insert(Tick(0), pad(90.0, true));
        let ticks: Vec<_> =
            (0..600).map(|tick| log.resolve(&layout, Tick(tick), &mut used)).collect();
        assert_eq!((ticks[0].input, ticks[0].stand_in), (pad(90.0, true), false));
        assert!(ticks[1..=9].iter().all(|tick| tick.stand_in && tick.input == pad(90.0, false)));
        let idle = Pad { yaw: 90.0, ..Pad::default() };
        assert!(ticks[10..].iter().all(|tick| tick.stand_in && tick.input.unpack::<Pad>() == idle));
    }

    #[test]
    fn a_late_press_acts_once_with_its_own_aim() {
        let ((mut log, layout), mut used) = (log(), Used::NONE);
        log.insert(Tick(0), pad(0.0, false));
        let mut ticks: Vec<_> =
            (0..3).map(|tick| log.resolve(&layout, Tick(tick), &mut used)).collect();
        (1..6).for_each(|tick| log.insert(Tick(tick), pad(tick as f32 * 22.5, tick == 1)));
        ticks.extend((3..6).map(|tick| log.resolve(&layout, Tick(tick), &mut used)));
        let fired: Vec<_> = (0..6).filter(|&tick| layout.presses(&ticks[tick].input)).collect();
        assert_eq!(fired, [3]);
        assert_eq!(
            ticks[3],
            Resolved { input: pad(22.5, true), made_for: Tick(1), stand_in: false }
        );
    }

    #[test]
    fn three_late_taps_act_three_times_and_endless_pressing_catches_up() {
        let run = |is_tap: fn(u32) -> bool| {
            let ((mut log, layout), mut used) = (log(), Used::NONE);
            log.insert(Tick(0), pad(0.0, false));
            let mut ticks: Vec<_> =
                (0..25).map(|tick| log.resolve(&layout, Tick(tick), &mut used)).collect();
            (1..60).for_each(|tick| log.insert(Tick(tick), pad(0.0, is_tap(tick))));
            ticks.extend((25..60).map(|tick| log.resolve(&layout, Tick(tick), &mut used)));
            assert!(!ticks[59].stand_in);
            ticks
                .iter()
                .filter(|tick| layout.presses(&tick.input))
                .map(|tick| tick.made_for.0)
                .collect::<Vec<_>>()
        };
        assert_eq!(run(|tick| [3, 10, 17].contains(&tick)), [3, 10, 17]);
        assert_eq!(run(|_| true).len(), 35);
    }
}
