//! Time as a tick number.

use std::fmt;
use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

/// The number of a simulation step.
///
/// It wraps, so it has no order of its own: subtract two ticks, or use [`Tick::is_after`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tick(pub u32);

impl Tick {
    /// Whether this tick comes later than `other`, given that they are under 2³¹ ticks apart.
    #[inline]
    pub fn is_after(self, other: Tick) -> bool {
        self - other > 0
    }

    /// The tick nearest to this one whose low 16 bits are `low`.
    #[doc(hidden)]
    #[inline]
    pub fn nearest(self, low: u16) -> Tick {
        self + i32::from(low.wrapping_sub(self.0 as u16) as i16)
    }
}

impl Add<i32> for Tick {
    type Output = Tick;

    #[inline]
    fn add(self, ticks: i32) -> Tick {
        Tick(self.0.wrapping_add_signed(ticks))
    }
}

impl Sub<i32> for Tick {
    type Output = Tick;

    #[inline]
    fn sub(self, ticks: i32) -> Tick {
        Tick(self.0.wrapping_sub(ticks as u32))
    }
}

impl Sub for Tick {
    type Output = i32;

    #[inline]
    fn sub(self, other: Tick) -> i32 {
        self.0.wrapping_sub(other.0) as i32
    }
}

impl fmt::Display for Tick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_and_distance_hold_across_the_wrap() {
        let before = Tick(u32::MAX - 1);
        let after = before + 5;
        assert_eq!((after, after - before, after - 5), (Tick(3), 5, before));
        assert!(after.is_after(before) && !before.is_after(after) && !after.is_after(after));
    }

    #[test]
    fn a_short_tick_expands_to_the_nearest() {
        assert_eq!(Tick(0x2_FFFE).nearest(1), Tick(0x3_0001));
        assert_eq!(Tick(2).nearest(0xFFFF), Tick(u32::MAX));
    }
}
