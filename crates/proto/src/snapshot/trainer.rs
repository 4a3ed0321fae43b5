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
    tallies: Vec<Tally>,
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
            // Only as far as the lanes that have moved: a tally for every lane would be megabytes.
            if context >= self.tallies.len() {
                let length = (context + 1).next_multiple_of(CONTEXTS);
                self.tallies.reserve_exact(length - self.tallies.len());
                self.tallies.resize_with(length, Tally::default);
            }
            let tally = &mut self.tallies[context];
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
        let pending = self.tallies.iter().enumerate().skip(self.next);
        self.next = self.tallies.len();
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
