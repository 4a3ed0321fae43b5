//! Gathers input on every frame and hands it out once a tick.

use std::collections::VecDeque;

use foretick_proto::input_log::{Claim, InputLayout, PackedInput};
use foretick_shared_sim::replicate::Role;

/// The most taps of one button that wait for their tick.
const MOST_TAPS: usize = 3;

#[derive(Default)]
pub struct Sampler {
    /// The newest frame.
    pub latest: PackedInput,
    /// Frames in which a `press` went down, each with its own aim and what was drawn.
    taps: VecDeque<PackedInput>,
    /// A bit for each other button that has gone down since the last tick.
    risen: u32,
}

impl Sampler {
    /// Takes one frame's input.
    pub fn frame(
        &mut self,
        layout: &InputLayout,
        input: PackedInput,
        drawn: impl Fn() -> Option<Claim>,
    ) {
        let before = std::mem::replace(&mut self.latest, input);
        let rose = |&at: &usize| input.lanes[at] > before.lanes[at];
        self.risen |= layout.with_role(Role::Flag).filter(rose).fold(0, |bits, at| bits | 1 << at);
        if !layout.with_role(Role::Press).any(|at| rose(&at)) {
            return;
        }
        let mut tap = PackedInput { claim: drawn(), ..input };
        layout.with_role(Role::Press).for_each(|at| tap.lanes[at] = rose(&at).into());
        // Different buttons share a tick. The same button twice takes two.
        let apart = |other: &mut PackedInput| {
            layout.with_role(Role::Press).all(|at| tap.lanes[at] & other.lanes[at] == 0)
        };
        if let Some(other) = self.taps.pop_back_if(apart) {
            layout.with_role(Role::Press).for_each(|at| tap.lanes[at] |= other.lanes[at]);
        }
        if self.taps.len() < MOST_TAPS {
            self.taps.push_back(tap);
        }
    }

    /// The input for one tick.
    pub fn tick(&mut self, layout: &InputLayout) -> PackedInput {
        let mut input = self.taps.pop_front().unwrap_or_else(|| {
            let mut input = self.latest;
            layout.with_role(Role::Press).for_each(|at| input.lanes[at] = 0);
            input
        });
        let risen = std::mem::take(&mut self.risen);
        layout.with_role(Role::Flag).for_each(|at| input.lanes[at] |= (risen >> at & 1) as i32);
        input
    }
}
