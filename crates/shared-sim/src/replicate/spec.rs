//! What a field's `#[net(...)]` attribute says, worked out at compile time.

use super::{Lane, Role};

/// With more bits, a step of 360° / 2ⁿ would no longer be exact in an `f32`.
const MOST_ANGLE_BITS: u8 = 18;

/// The declaration of one field.
#[derive(Clone, Copy, Debug)]
pub struct Spec {
    /// Steps per unit. Being a power of two, or one per turn, makes snapping twice change nothing.
    scale: f64,
    view_shift: u8,
    /// For an angle, the bits of one turn; otherwise 32.
    bits: u8,
    min: i32,
    max: i32,
    /// Marked `step`.
    pub step: bool,
    /// Marked `owner`.
    pub owner: bool,
    /// Marked `press`.
    pub press: bool,
    /// Marked `position`.
    pub position: bool,
}

impl Spec {
    /// A field with no attribute.
    pub const PLAIN: Spec = Spec {
        scale: 1.0,
        view_shift: 0,
        bits: 32,
        min: i32::MIN,
        max: i32::MAX,
        step: false,
        owner: false,
        press: false,
        position: false,
    };

    /// Sets the flags `[step, owner, press, position]`.
    pub const fn flags(self, [step, owner, press, position]: [bool; 4]) -> Spec {
        Spec { step, owner, press, position, ..self }
    }

    /// Sets the coarsest grids that are no coarser than `precision` and `view`.
    pub const fn grid(mut self, precision: f64, view: f64, angle: bool) -> Spec {
        assert!(precision >= 1e-12 && precision <= 1e6, "`precision` must be from 1e-12 to 1e6");
        assert!(view >= precision, "`view` must not be finer than `precision`");
        let mut step = if angle { 360.0 } else { (1 << 20) as f64 };
        let (mut halvings, mut shift) = (0, 0);
        while step > precision {
            shift += (step <= view) as u8;
            step /= 2.0;
            halvings += 1;
        }
        if angle {
            assert!(halvings <= MOST_ANGLE_BITS, "an angle's `precision` must be 0.0014 or more");
            assert!(halvings > shift + 1, "an angle's `precision` and `view` must be under 180");
            self.bits = halvings;
        }
        assert!(shift < 24, "`view` is too coarse for this `precision`");
        self.scale = 1.0 / step;
        self.view_shift = shift;
        self
    }

    /// Sets the range, to the steps that lie within it.
    pub const fn range(mut self, min: f64, max: f64) -> Spec {
        self.min = (min * self.scale).ceil() as i32;
        self.max = (max * self.scale).floor() as i32;
        assert!(self.min <= self.max, "no value lies between `min` and `max`");
        self
    }

    /// The nearest step. What is not a number becomes zero.
    #[inline]
    pub fn quantise(self, value: f64) -> i32 {
        let steps = value * self.scale;
        let rounded = steps + 0.5f64.copysign(steps);
        self.clamp(match self.bits {
            32 => rounded as i32,
            bits => wrap(rounded as i64 as i32, bits),
        })
    }

    /// The value of a lane.
    #[inline]
    pub fn restore(self, lane: f64) -> f64 {
        lane * self.unit()
    }

    #[inline]
    fn unit(self) -> f64 {
        match self.bits {
            32 => 1.0 / self.scale,
            bits => 360.0 / f64::from(1u32 << bits),
        }
    }

    /// The nearest lane value within the range.
    #[inline]
    pub fn clamp(self, lane: i32) -> i32 {
        lane.max(self.min).min(self.max)
    }

    /// The same, with the range narrowed to what a type can hold.
    #[inline]
    pub fn within(self, min: i32, max: i32) -> Spec {
        Spec { min: self.min.clamp(min, max), max: self.max.clamp(min, max), ..self }
    }

    /// Describes one lane of this field.
    pub fn lane(self, name: String, role: Role) -> Lane {
        let mut lane = Lane {
            name,
            role,
            unit: self.unit(),
            view_shift: self.view_shift,
            bits: self.bits,
            min: self.min,
            max: self.max,
            owner: false,
            axis: None,
        };
        self.impose(std::slice::from_mut(&mut lane));
        lane
    }

    /// Applies `owner` and `step` to the lanes of a nested value.
    pub fn impose(self, lanes: &mut [Lane]) {
        for lane in lanes {
            lane.owner |= self.owner;
            if self.step && lane.blends() {
                lane.role = Role::Step;
            }
        }
    }
}

/// Keeps the low `bits` bits, as a signed number.
#[inline]
pub(super) fn wrap(lane: i32, bits: u8) -> i32 {
    let spare = 32 - u32::from(bits);
    (lane << spare) >> spare
}
