//! A set of entity slots.

/// One bit for each slot. It grows as needed, and reads zeros past its end.
#[derive(Clone, Debug, Default)]
pub struct Slots(Vec<u64>);

impl Slots {
    #[inline]
    pub fn word(&self, index: usize) -> u64 {
        self.0.get(index).copied().unwrap_or(0)
    }

    #[inline]
    pub fn word_mut(&mut self, index: usize) -> &mut u64 {
        if index >= self.0.len() {
            self.0.resize(index + 1, 0);
        }
        &mut self.0[index]
    }

    #[inline]
    pub fn has(&self, slot: u32) -> bool {
        self.word(slot as usize / 64) >> (slot % 64) & 1 == 1
    }

    #[inline]
    pub fn set(&mut self, slot: u32, on: bool) {
        if !on && slot as usize / 64 >= self.0.len() {
            return;
        }
        let word = self.word_mut(slot as usize / 64);
        *word = *word & !(1 << (slot % 64)) | u64::from(on) << (slot % 64);
    }

    /// The words that may hold a slot. A set that has never held one has none.
    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.0
    }

    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().enumerate().flat_map(|(index, &word)| in_word(index, word))
    }
}

/// The slots whose bits are set in the word at `index`.
#[inline]
pub fn in_word(index: usize, mut word: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros())?;
        word &= word - 1;
        Some(index as u32 * 64 + bit)
    })
}
