//! For each context of each lane, which guess to make and which code to use.
//!
//! The server learns a codebook from the motion in its room and sends it on the reliable stream.
//! It uses an edition only once the client has acked it.

use super::ViewLayout;
use super::codes::{CODES, SCALES};
use super::motion::{CONTEXTS, GUESSES, SHAPE};
use crate::record::{self, RecordError};

/// The bits that name an edition.
pub const EDITION_BITS: u32 = 3;
/// The editions that can be told apart. Number 0 is the built-in one; the others come round again.
pub const EDITIONS: usize = 1 << EDITION_BITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Choice {
    pub guess: u8,
    pub code: u8,
}

impl Choice {
    /// Carry the velocity forward, and expect more error with age, bend and surprise.
    fn built_in(context: usize) -> Self {
        let within = context % CONTEXTS;
        let (before, bend, age) =
            (within % SHAPE[3], within / SHAPE[3] % SHAPE[2], within / (CONTEXTS / SHAPE[0]));
        Self { guess: 0, code: (SCALES + (1 + age * 3 / 2 + bend + before).min(SCALES - 1)) as u8 }
    }
}

/// A choice for every context.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Codebook {
    pub(super) choices: Vec<Choice>,
}

impl Codebook {
    /// The edition that needs no sending.
    pub fn built_in(layout: &ViewLayout) -> Self {
        Self { choices: (0..layout.contexts).map(Choice::built_in).collect() }
    }

    #[inline]
    pub(super) fn choice(&self, context: usize) -> Choice {
        self.choices[context]
    }

    /// Its compressed form: the guesses, then the codes, with 0 where the built-in one stands.
    pub fn pack(&self) -> Vec<u8> {
        let code = |(context, choice): (usize, &Choice)| {
            if choice.code == Choice::built_in(context).code { 0 } else { choice.code + 1 }
        };
        let guesses = self.choices.iter().map(|choice| choice.guess);
        record::compress(
            &guesses.chain(self.choices.iter().enumerate().map(code)).collect::<Vec<_>>(),
        )
    }

    /// Undoes [`Codebook::pack`].
    ///
    /// # Errors
    /// If the bytes are not a codebook for this layout.
    pub fn unpack(bytes: &[u8], layout: &ViewLayout) -> Result<Self, RecordError> {
        let bytes = record::expand(bytes, 2 * layout.contexts)?;
        let (guesses, codes) = bytes.split_at(bytes.len() / 2);
        let choice = |(context, (&guess, &code)): (usize, (&u8, &u8))| {
            let code = code.checked_sub(1).unwrap_or(Choice::built_in(context).code);
            (usize::from(guess) < GUESSES.len() && usize::from(code) < CODES)
                .then_some(Choice { guess, code })
        };
        let choices: Option<Vec<_>> = guesses.iter().zip(codes).enumerate().map(choice).collect();
        match choices {
            Some(choices) if choices.len() == layout.contexts => Ok(Self { choices }),
            _ => Err(RecordError("it does not fit the game's fields".into())),
        }
    }
}
