//! Learns a codebook from examples of how a room's entities move.

use super::codebook::{Choice, Codebook};
use super::codes::{CLASSES, FAMILY, class_of, plain_bits};
use super::motion::{CONTEXTS, GUESSES};
use super::{Baselines, ViewLayout};

/// A context with fewer examples keeps its choice.
const ENOUGH: u32 = 12;
/// At this many examples a context halves its counts, so that it follows a changing game.
const PLENTY: u32 = 4096;

/// How often each guess was off by each class.
#[derive(Clone, Default)]
struct Tally {
    examples: u32,
    counts: [[u16; CLASSES]; GUESSES.len()],
}

impl Tally {
    fn cost(&self, choice: Choice) -> u32 {
        let (counts, lengths) =
            (&self.counts[usize::from(choice.guess)], &FAMILY[usize::from(choice.code)].lengths);
        (0..CLASSES)
            .map(|class| u32::from(counts[class]) * (u32::from(lengths[class]) + plain_bits(class)))
            .sum()
    }

    /// Alternates between the best guess for a code and the best code for a guess.
    fn improve(&self, mut best: Choice) -> Choice {
        let cheapest = |best: Choice, others: &mut dyn Iterator<Item = Choice>| {
            std::iter::once(best)
                .chain(others)
                .min_by_key(|&choice| self.cost(choice))
                .unwrap_or(best)
        };
        for _ in 0..2 {
            best =
                cheapest(best, &mut (0..GUESSES.len() as u8).map(|guess| Choice { guess, ..best }));
            best = cheapest(best, &mut (0..FAMILY.len() as u8).map(|code| Choice { code, ..best }));
        }
        best
    }
}

/// Gathers examples, and fits a draft to them a few contexts at a time.
pub struct Trainer {
    /// Of each lane, by context, and empty until the lane has moved. As one block they would be
    /// megabytes, which a server's allocator could seldom reuse for the next room.
    tallies: Vec<Vec<Tally>>,
    draft: Codebook,
    next: usize,
    /// What the examples cost in this pass, in bits: in the published book, and in the draft.
    costs: [u64; 2],
}

impl Trainer {
    /// A trainer with no examples.
    pub fn new(layout: &ViewLayout) -> Self {
        Self { tallies: Vec::new(), draft: Codebook::built_in(layout), next: 0, costs: [0; 2] }
    }

    /// Takes one entity's record as an example.
    pub fn observe(
        &mut self,
        layout: &ViewLayout,
        baselines: &Baselines,
        kind: u8,
        past: [&[i32]; 3],
        lanes: &[i32],
    ) {
        layout.each_coded((&self.draft, baselines), kind, past, lanes, |context, motion, value| {
            let lane = context / CONTEXTS;
            self.tallies.resize(self.tallies.len().max(lane + 1), Vec::new());
            self.tallies[lane].resize_with(CONTEXTS, Tally::default);
            let tally = &mut self.tallies[lane][context % CONTEXTS];
            for (guess, counts) in tally.counts.iter_mut().enumerate() {
                counts[class_of(motion.residual(guess as u8, value))] += 1;
            }
            tally.examples += 1;
            if tally.examples == PLENTY {
                tally.examples /= 2;
                tally.counts.as_flattened_mut().iter_mut().for_each(|count| *count /= 2);
            }
        });
    }

    /// Fits up to `contexts` more. At the end of a pass, returns the share of bits that the draft
    /// would save over `published`.
    pub fn fit(&mut self, published: &Codebook, contexts: usize) -> Option<f64> {
        let pending = (self.next..self.tallies.len() * CONTEXTS).filter_map(|context| {
            Some((context, self.tallies[context / CONTEXTS].get(context % CONTEXTS)?))
        });
        for (done, (context, tally)) in
            pending.filter(|(_, tally)| tally.examples >= ENOUGH).enumerate()
        {
            if done == contexts {
                self.next = context;
                return None;
            }
            let choice = &mut self.draft.choices[context];
            *choice = tally.improve(*choice);
            self.costs[0] += u64::from(tally.cost(published.choice(context)));
            self.costs[1] += u64::from(tally.cost(*choice));
        }
        let [before, after] = std::mem::take(&mut self.costs);
        self.next = 0;
        Some((before as f64 - after as f64) / before.max(1) as f64)
    }

    /// The best book so far.
    pub fn draft(&self) -> &Codebook {
        &self.draft
    }
}

#[cfg(test)]
mod tests {
    use foretick_shared_sim::replicate::Schema;

    use super::*;
    use crate::input_log::tests::Pad;
    use crate::snapshot::Ages;

    #[test]
    fn only_a_lane_that_has_moved_takes_memory_and_it_is_fitted() {
        let layout = ViewLayout::new(Schema::of::<Pad>());
        let (mut trainer, baselines) = (Trainer::new(&layout), Baselines::new(Ages([1, 3, 5])));
        for _ in 0..ENOUGH {
            let past: [&[i32]; 3] = [&[7, 500, 0], &[7, 300, 0], &[7, 100, 0]];
            trainer.observe(&layout, &baselines, 0, past, &[7, 9000, 0]);
        }
        assert_eq!(trainer.tallies.iter().map(Vec::capacity).collect::<Vec<_>>(), [0, CONTEXTS]);
        let gain = trainer.fit(&Codebook::built_in(&layout), 2);
        assert!(gain > Some(0.0), "{gain:?}");
    }
}
