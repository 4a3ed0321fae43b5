//! A history indexed by tick.

use crate::Tick;

/// A ring shrinks to no fewer slots than this.
const LEAST: usize = 4;

/// Holds a value for each of the latest ticks. A slot remembers its tick, so a lookup never gets
/// the value of another lap.
#[derive(Clone, Debug)]
pub struct TickRing<T> {
    slots: Box<[(Option<Tick>, T)]>,
}

impl<T: Default> TickRing<T> {
    /// A ring of at least `capacity` ticks.
    pub fn new(capacity: usize) -> Self {
        // A power of two divides 2³², so slots stay in sequence when the tick wraps.
        Self { slots: (0..capacity.next_power_of_two()).map(|_| (None, T::default())).collect() }
    }

    /// Grows, up to `most` ticks, until storing `tick` would displace no tick from `oldest` on.
    ///
    /// At the start of a lap, it halves if those ticks fill a quarter of it at most. So one stall does not
    /// cost memory and cache for the rest of a match.
    #[inline]
    pub fn make_room(&mut self, tick: Tick, oldest: Tick, most: usize) {
        let is_near = |held: Tick| held - oldest < self.slots.len() as i32 / 4;
        if self.index(tick) < LEAST
            && self.slots.len() > LEAST
            && is_near(tick)
            && self.slots.iter().filter_map(|slot| slot.0).all(is_near)
        {
            self.resize(self.slots.len() / 2, |held| held - oldest >= 0);
        }
        while self.slots.len() < most
            && self.slots[self.index(tick)].0.is_some_and(|held| held != tick && held - oldest >= 0)
        {
            self.resize(2 * self.slots.len(), |_| true);
        }
    }

    #[cold]
    fn resize(&mut self, capacity: usize, keeps: impl Fn(Tick) -> bool) {
        for (held, value) in std::mem::replace(self, Self::new(capacity)).slots {
            if let Some(held) = held.filter(|&held| keeps(held)) {
                self.insert(held, value);
            }
        }
    }
}

impl<T> TickRing<T> {
    fn index(&self, tick: Tick) -> usize {
        tick.0 as usize & (self.slots.len() - 1)
    }

    /// The value stored for exactly this tick.
    pub fn get(&self, tick: Tick) -> Option<&T> {
        let (held, value) = &self.slots[self.index(tick)];
        (*held == Some(tick)).then_some(value)
    }

    /// The same, to change.
    pub fn get_mut(&mut self, tick: Tick) -> Option<&mut T> {
        let (held, value) = &mut self.slots[self.index(tick)];
        (*held == Some(tick)).then_some(value)
    }

    /// Stores a value, in place of the one a lap away.
    pub fn insert(&mut self, tick: Tick, value: T) {
        self.swap(tick, &mut { value });
    }

    /// Stores `value` and leaves the displaced one in its place, so that its memory can be reused.
    pub fn swap(&mut self, tick: Tick, value: &mut T) {
        let slot = &mut self.slots[self.index(tick)];
        slot.0 = Some(tick);
        std::mem::swap(&mut slot.1, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_of_another_lap_is_not_handed_back() {
        let mut ring = TickRing::new(8);
        assert_eq!(ring.get(Tick(0)), None);
        ring.insert(Tick(3), 'a');
        assert_eq!((ring.get(Tick(3)), ring.get(Tick(11))), (Some(&'a'), None));
        ring.insert(Tick(11), 'b');
        assert_eq!((ring.get(Tick(3)), ring.get(Tick(11))), (None, Some(&'b')));
    }

    #[test]
    fn it_grows_only_for_ticks_that_are_still_needed() {
        let mut ring = TickRing::new(2);
        for (tick, kept) in (0..100).map(|tick| (tick, if tick < 50 { 5 } else { 40 })) {
            ring.make_room(Tick(tick), Tick(tick) - kept, 16);
            ring.insert(Tick(tick), tick);
            assert!((0..=tick.min(5)).all(|age| ring.get(Tick(tick - age)) == Some(&(tick - age))));
            assert!(ring.slots.len() <= if tick < 50 { 8 } else { 16 });
        }
    }

    #[test]
    fn it_shrinks_after_a_stall_and_keeps_what_is_needed_ahead_and_behind() {
        let (mut ring, start) = (TickRing::new(4), Tick(u32::MAX - 200));
        ring.insert(start + 40, 40);
        for count in 0..1000 {
            let oldest = if count < 100 { 0 } else { count - 3 };
            ring.make_room(start + count, start + oldest, 128);
            ring.insert(start + count, count);
            let mut needed = (oldest..=count).chain((count < 40).then_some(40));
            assert!(needed.all(|at| ring.get(start + at) == Some(&at)), "{count}");
            assert!(count != 99 || ring.slots.len() == 128);
        }
        assert_eq!(ring.slots.len(), 8);
    }

    #[test]
    fn it_holds_its_capacity_across_the_wrap() {
        let (mut ring, start) = (TickRing::new(6), Tick(u32::MAX - 2));
        (0..6).for_each(|i| ring.insert(start + i, i));
        assert!((0..6).all(|i| ring.get(start + i) == Some(&i)));
    }
}
