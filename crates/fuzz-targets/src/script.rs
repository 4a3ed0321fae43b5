//! A fuzzer's input, read as a series of choices.
//!
//! Any bytes are a script, and past their end every choice is zero. What each byte means must not
//! change, or the kept findings would stop leading where they did.

/// The choices that are still to be made.
pub struct Script<'a>(pub &'a [u8]);

impl<'a> Script<'a> {
    /// The kind of each step, out of `kinds`, until the bytes run out.
    pub fn step(&mut self, kinds: u8) -> Option<u8> {
        self.0.split_off_first().map(|byte| byte % kinds)
    }

    pub fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub fn short(&mut self) -> u16 {
        u16::from_le_bytes([self.byte(), self.byte()])
    }

    /// A small number, or one beside a power of two, or any.
    pub fn number(&mut self) -> i32 {
        match self.byte() {
            small @ ..128 => i32::from(small) - 64,
            power @ ..192 => {
                let edge = (1i32 << (power % 32)).wrapping_sub((self.byte() % 3).into());
                if power < 160 { edge } else { edge.wrapping_neg() }
            }
            _ => i32::from_le_bytes([(); 4].map(|()| self.byte())),
        }
    }

    /// One of `options`.
    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[usize::from(self.byte()) % options.len()]
    }

    /// Bytes with their length in front, as [`blob`] writes them.
    pub fn blob(&mut self) -> &'a [u8] {
        let length = usize::from(self.short()).min(self.0.len());
        self.0.split_off(..length).unwrap_or_default()
    }

    /// Replaces a few of `lanes`, or shifts them.
    pub fn tamper(&mut self, lanes: &mut [i32]) {
        for _ in 0..self.byte() % 8 {
            let (at, number) = (usize::from(self.byte()), self.number());
            if let Some(lane) = lanes.get_mut(at / 2 % lanes.len().max(1)) {
                *lane = if at % 2 == 0 { number } else { lane.wrapping_add(number) };
            }
        }
    }

    /// A copy of `bytes` with a few bits flipped, or a piece cut out or put in.
    pub fn damage(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        for _ in 0..=self.byte() % 4 {
            let (how, at) = (self.byte(), usize::from(self.short()) % (bytes.len() + 1));
            match (how % 12, bytes.get_mut(at)) {
                (bit @ ..8, Some(byte)) => *byte ^= 1 << bit,
                (8, Some(byte)) => *byte = self.byte(),
                (9, Some(_)) => _ = bytes.remove(at),
                (10, _) => bytes.truncate(at),
                _ => bytes.insert(at, self.byte()),
            }
        }
        bytes
    }
}

/// What [`Script::blob`] reads.
pub fn blob(bytes: &[u8]) -> Vec<u8> {
    let length = u16::try_from(bytes.len()).expect("a seed's parts are small");
    [&length.to_le_bytes(), bytes].concat()
}

/// Bytes as a Deflate stream that stores them, so that a fuzzer can reach what is compressed.
pub fn stored(bytes: &[u8]) -> Vec<u8> {
    let block = |last: u8, bytes: &[u8]| {
        let length = bytes.len() as u16;
        [&[last][..], &length.to_le_bytes(), &(!length).to_le_bytes(), bytes].concat()
    };
    bytes.chunks(u16::MAX.into()).flat_map(|chunk| block(0, chunk)).chain(block(1, &[])).collect()
}
