//! Trains the room's codebook, and publishes a new edition when that pays for its own bytes.

use foretick_proto::control::{Pace, ToClient};
use foretick_proto::reliable::Message;
use foretick_proto::snapshot::{Ages, Baselines, Codebook, EDITIONS, Trainer};
use foretick_shared_sim::{Replicate, Rng};

use super::history::History;

/// Examples taken in a tick: many at first, to learn fast, and then a few, to keep up.
const EXAMPLES: [usize; 2] = [128, 4];
/// The ticks after which learning slows down.
const LEARNED: u64 = 720;
/// Contexts fitted in a tick, in the same two phases.
const FITTED: [usize; 2] = [12, 1];
/// The ages to learn, one or two from each class of age.
const AGES: [u8; 10] = [1, 1, 2, 3, 4, 5, 6, 8, 13, 22];
/// A rough size of a record, in bytes, to weigh a gain against the size of a codebook.
const RECORD_BYTES: f64 = 3.0;
/// Rooms with fewer moving entities do not train at all.
const LEAST_USEFUL: usize = 12;

pub struct Codebooks {
    trainer: Trainer,
    built_in: Codebook,
    /// The latest edition and the one before it, for clients that have not got the latest yet.
    editions: [Option<(u8, Codebook)>; 2],
    /// The message that carries the latest edition.
    pub message: Option<Message>,
    /// Ticks of training in all, and at the latest edition.
    trained: u64,
    published_at: u64,
    moving: Vec<u32>,
    rng: Rng,
}

impl Codebooks {
    pub fn new<S>(history: &History<S>) -> Self {
        Self {
            trainer: Trainer::new(&history.layout),
            built_in: Codebook::built_in(&history.layout),
            editions: [None, None],
            message: None,
            trained: 0,
            published_at: 0,
            moving: Vec::new(),
            rng: Rng::new(0),
        }
    }

    /// The codebook to use for a client that has acked `edition`.
    #[inline]
    pub fn for_client(&self, edition: u8) -> (u8, &Codebook) {
        let held = self.editions.iter().flatten().find(|(number, _)| *number == edition);
        held.map_or((0, &self.built_in), |(number, codebook)| (*number, codebook))
    }

    /// Learns from the latest frame. Returns whether there is a new edition to send.
    pub fn train<S: Replicate>(&mut self, history: &History<S>, pace: Pace) -> bool {
        self.moving.clear();
        self.moving.extend(history.changed.iter());
        if self.moving.len() < LEAST_USEFUL {
            return false;
        }
        self.trained += 1;
        let phase = usize::from(self.trained > LEARNED);
        let interval = pace.interval.get() as u8;
        for _ in 0..EXAMPLES[phase].min(2 * self.moving.len()) {
            let track = &history.tracks[self.moving[self.rng.below(self.moving.len())] as usize];
            let (age, gap) =
                (AGES[self.rng.below(AGES.len())].next_multiple_of(interval), interval.max(2));
            let baselines = Baselines::new(Ages([age, age + gap, age + 2 * gap]));
            if track.alive() && history.frame - track.born >= baselines.lookups()[2] {
                let past = baselines.lookups().map(|age| track.lanes(history.frame - age));
                let kind = track.entity.state.kind() as u8;
                self.trainer.observe(
                    &history.layout,
                    &baselines,
                    kind,
                    past,
                    track.lanes(history.frame),
                );
            }
        }
        let (number, latest) = self.editions[0]
            .as_ref()
            .map_or((0, &self.built_in), |(number, codebook)| (*number, codebook));
        let Some(gain) = self.trainer.fit(latest, FITTED[phase]) else { return false };

        // Editions come at doubling intervals, and each should pay for itself well within its time.
        let waited = self.trained - self.published_at;
        let due =
            waited >= self.published_at.clamp(pace.ticks(1000) as u64, pace.ticks(120_000) as u64);
        let saved = gain
            * RECORD_BYTES
            * (self.moving.len() as u64 * 2 * self.trained / u64::from(interval)) as f64;
        if !due
            || gain < 0.02
            || saved < self.message.as_ref().map_or(1000, |last| last.len()) as f64
        {
            return false;
        }
        let (number, codebook) = (number % (EDITIONS as u8 - 1) + 1, self.trainer.draft().clone());
        self.message = Some(Message::new(&ToClient::Codebook(number, codebook.pack())));
        self.editions.swap(0, 1);
        self.editions[0] = Some((number, codebook));
        self.published_at = self.trained;
        true
    }
}
