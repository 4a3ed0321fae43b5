//! What each lane means, and the arithmetic that follows from it.

use glam::{DQuat, DVec4};
use serde::{Deserialize, Serialize};

use super::spec::wrap;
use super::{MAX_LANES, Replicate};

/// How a lane behaves between ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Blended in a straight line, or the short way round if it wraps.
    Smooth,
    /// One of the four lanes of a quaternion, which are blended together.
    Rotation,
    /// Held until it changes.
    Step,
    /// A `bool`.
    Flag,
    /// A `bool` that acts once.
    Press,
}

/// One whole number of a replicated value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    /// The path of its field, such as `body.position.x`.
    pub name: String,
    /// How it behaves between ticks.
    pub role: Role,
    /// The size of one step.
    pub unit: f64,
    /// The low bits that onlookers do without.
    pub view_shift: u8,
    /// It wraps at this many bits.
    pub bits: u8,
    /// Its least value.
    pub min: i32,
    /// Its greatest value.
    pub max: i32,
    /// Whether onlookers never get it.
    pub owner: bool,
    /// The axis of the entity's position that it holds.
    pub axis: Option<u8>,
}

impl Lane {
    /// Whether it is drawn between its values.
    #[inline]
    pub fn blends(&self) -> bool {
        matches!(self.role, Role::Smooth | Role::Rotation)
    }

    /// Whether it is an angle.
    #[inline]
    pub fn is_angle(&self) -> bool {
        self.bits < 32
    }

    /// The nearest value that a packed field could have.
    #[inline]
    pub fn clamp(&self, value: i32) -> i32 {
        wrap(value, self.bits).max(self.min).min(self.max)
    }

    /// The bits at which an onlooker's value wraps.
    #[inline]
    pub fn view_bits(&self) -> u8 {
        if self.is_angle() { self.bits - self.view_shift } else { 32 }
    }

    /// An exact value on the onlookers' grid.
    #[inline]
    pub fn coarsen(&self, value: i32) -> i32 {
        let half = (1i64 << self.view_shift) >> 1;
        wrap(((i64::from(value) + half) >> self.view_shift) as i32, self.view_bits())
    }

    /// An onlooker's value in exact steps.
    #[inline]
    pub fn refine(&self, value: i32) -> f64 {
        (i64::from(value) << self.view_shift) as f64
    }

    /// Brings a blended angle, or the difference of two, within half a turn of zero.
    #[inline]
    pub fn shortest(&self, value: f64) -> f64 {
        if !self.is_angle() {
            return value;
        }
        let turn = (1u64 << self.bits) as f64;
        value - turn * ((value / turn + 0.5f64.copysign(value)) as i64) as f64
    }
}

/// The lanes of a struct, or of one variant of an enum.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kind {
    /// The struct's or the variant's name.
    pub name: String,
    /// Its lanes, in the order of the fields.
    pub lanes: Vec<Lane>,
}

impl Kind {
    /// The lanes that onlookers get, with their indices.
    #[inline]
    pub fn public(&self) -> impl Iterator<Item = (usize, &Lane)> {
        self.lanes.iter().enumerate().filter(|(_, lane)| !lane.owner)
    }

    /// Spreads an onlooker's lanes over all the lanes of `out`, in exact steps.
    #[inline]
    pub fn refine(&self, view: &[i32], out: &mut [f64]) {
        let mut view = view.iter();
        for (lane, out) in self.lanes.iter().zip(out) {
            *out = if lane.owner { 0.0 } else { view.next().map_or(0.0, |&v| lane.refine(v)) };
        }
    }

    /// Turns `to` into the way there from `from`: the shortest, and zero where lanes do not blend.
    #[inline]
    pub fn subtract(&self, to: &mut [f64], from: &[f64]) {
        self.each_rotation(
            to,
            |at, q| if q.dot(DVec4::from_slice(&from[at..])) < 0.0 { -q } else { q },
        );
        for ((lane, to), from) in self.lanes.iter().zip(to).zip(from) {
            *to = if lane.blends() { lane.shortest(*to - from) } else { 0.0 };
        }
    }

    /// Moves `value` by `share` of `way`, which came from [`Kind::subtract`].
    #[inline]
    pub fn advance(&self, value: &mut [f64], way: &[f64], share: f64) {
        for ((lane, value), way) in self.lanes.iter().zip(value.iter_mut()).zip(way) {
            *value = lane.shortest(*value + way * share);
        }
        self.each_rotation(value, |at, q| q.normalize_or(DVec4::W) / self.lanes[at].unit);
    }

    /// Turns `to` into its offset from `from`, which [`Kind::add_offset`] can add to another value too. That of a
    /// rotation is the turn between them, since the sign of a quaternion flips as it passes half a turn.
    pub fn offset(&self, to: &mut [f64], from: &[f64]) {
        let mut turns = [0.0; MAX_LANES];
        let turns = &mut turns[..self.lanes.len()];
        self.each_rotation(turns, |at, _| {
            let turn = DVec4::from(rotation(&to[at..]) * rotation(&from[at..]).conjugate());
            (turn * turn.w.signum() - DVec4::W) / self.lanes[at].unit
        });
        self.subtract(to, from);
        self.each_rotation(to, |at, _| DVec4::from_slice(&turns[at..]));
    }

    /// Adds `share` of an offset to `value`.
    pub fn add_offset(&self, value: &mut [f64], offset: &[f64], share: f64) {
        for ((lane, value), offset) in self.lanes.iter().zip(value.iter_mut()).zip(offset) {
            if lane.role != Role::Rotation {
                *value = lane.shortest(*value + offset * share);
            }
        }
        self.each_rotation(value, |at, q| {
            let unit = self.lanes[at].unit;
            let turn = DVec4::W + DVec4::from_slice(&offset[at..]) * (unit * share);
            DVec4::from(rotation(&turn.to_array()) * rotation(&q.to_array())) / unit
        });
    }

    #[inline]
    fn each_rotation(&self, value: &mut [f64], change: impl Fn(usize, DVec4) -> DVec4) {
        let mut at = 0;
        while at + 4 <= self.lanes.len() {
            if self.lanes[at].role == Role::Rotation {
                change(at, DVec4::from_slice(&value[at..])).write_to_slice(&mut value[at..]);
                at += 3;
            }
            at += 1;
        }
    }
}

/// The rotation that the first four lanes hold.
fn rotation(lanes: &[f64]) -> DQuat {
    DQuat::from_vec4(DVec4::from_slice(lanes).normalize_or(DVec4::W))
}

/// Every kind of a replicated type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// One for a struct; one for each variant of an enum.
    pub kinds: Vec<Kind>,
}

impl Schema {
    /// The schema that `T` declares.
    pub fn of<T: Replicate>() -> Self {
        let kind = |(name, lanes): (&str, _)| Kind { name: name.to_owned(), lanes };
        Self { kinds: T::describe().into_iter().map(kind).collect() }
    }
}
