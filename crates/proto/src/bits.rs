//! Packing whole numbers into bits, lowest first.

/// A datagram that does not decode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed packet: {0}")]
pub struct Malformed(pub &'static str);

/// The most bits that one call moves.
pub const CHUNK: u32 = 56;

/// Writes bits into a buffer that it keeps between uses.
#[derive(Clone, Debug, Default)]
pub struct BitWriter {
    /// Always reaches 8 bytes past the last whole one, so that every write is one store.
    bytes: Vec<u8>,
    pending: u64,
    length: usize,
}

impl BitWriter {
    /// Starts again.
    pub fn clear(&mut self) {
        (self.pending, self.length) = (0, 0);
    }

    /// The bits written so far.
    #[inline]
    pub fn bits(&self) -> usize {
        self.length
    }

    /// Takes back everything after the first `bits` bits.
    pub fn truncate(&mut self, bits: usize) {
        if bits < self.length {
            self.length = bits;
            self.bytes[bits / 8] &= (1 << (bits % 8)) - 1;
            self.pending = self.bytes[bits / 8].into();
        }
    }

    /// What has been written, padded with zeros to a whole byte.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length.div_ceil(8)]
    }

    /// The first `count` bits, at most [`CHUNK`].
    #[inline]
    pub fn first(&self, count: u32) -> u64 {
        BitReader::new(&self.bytes).take(count)
    }

    /// Writes `count` bits, at most [`CHUNK`]. `value` must have no others set.
    #[inline]
    pub fn put(&mut self, value: u64, count: u32) {
        debug_assert!(count <= CHUNK && value >> count == 0);
        let (at, used) = (self.length / 8, self.length as u32 % 8);
        if self.bytes.len() < at + 8 {
            self.bytes.resize(2 * at + 64, 0);
        }
        self.pending |= value << used;
        self.bytes[at..at + 8].copy_from_slice(&self.pending.to_le_bytes());
        self.pending >>= (used + count) & !7;
        self.length += count as usize;
    }

    /// Writes one bit, and returns it.
    #[inline]
    pub fn flag(&mut self, bit: bool) -> bool {
        self.put(bit.into(), 1);
        bit
    }

    /// An Exp-Golomb code: `order + 1` bits for small values, and two more for each doubling.
    #[inline]
    pub fn number(&mut self, value: u32, order: u32) {
        let shifted = u64::from(value) + (1 << order);
        let width = shifted.ilog2();
        let (prefix, rest) = (width - order + 1, shifted - (1 << width));
        if prefix + width <= CHUNK {
            self.put(rest << prefix | 1 << (prefix - 1), prefix + width);
        } else {
            self.put(1 << (prefix - 1), prefix);
            self.put(rest, width);
        }
    }

    /// The same for a signed value.
    #[inline]
    pub fn signed(&mut self, value: i32, order: u32) {
        self.number(zigzag(value), order);
    }

    /// One bit for zero; otherwise the value's width and then its bits, 37 at most.
    #[inline]
    pub fn sized(&mut self, value: i32) {
        let value = zigzag(value);
        if self.flag(value != 0) {
            let width = value.ilog2();
            self.put(u64::from(value - (1 << width)) << 5 | u64::from(width), width + 5);
        }
    }

    /// Copies `count` bits from a reader.
    #[inline]
    pub fn copy(&mut self, mut from: BitReader<'_>, mut count: u32) {
        while count > 0 {
            let chunk = count.min(CHUNK);
            self.put(from.take(chunk), chunk);
            count -= chunk;
        }
    }
}

/// The length in bits of [`BitWriter::number`].
#[inline]
pub fn number_bits(value: u32, order: u32) -> u32 {
    2 * (u64::from(value) + (1 << order)).ilog2() - order + 1
}

#[inline]
fn zigzag(value: i32) -> u32 {
    ((value << 1) ^ (value >> 31)) as u32
}

#[inline]
fn unzigzag(value: u32) -> i32 {
    (value >> 1) as i32 ^ -((value & 1) as i32)
}

#[cold]
fn last_word(bytes: &[u8], at: usize) -> u64 {
    bytes.iter().skip(at).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// Reads what a [`BitWriter`] wrote. Past the end it reads zeros, and [`BitReader::check`] fails.
#[derive(Clone, Copy, Debug)]
pub struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
    broken: bool,
}

impl<'a> BitReader<'a> {
    /// Reads from the first bit of `bytes`.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0, broken: false }
    }

    /// The next [`CHUNK`] bits or more, without moving on.
    #[inline]
    pub fn peek(&self) -> u64 {
        let at = self.position / 8;
        let word = match self.bytes.get(at..at + 8).and_then(<[u8]>::first_chunk) {
            Some(&word) => u64::from_le_bytes(word),
            None => last_word(self.bytes, at),
        };
        word >> (self.position % 8)
    }

    /// Moves on.
    #[inline]
    pub fn skip(&mut self, count: u32) {
        self.position += count as usize;
    }

    /// Reads `count` bits, at most [`CHUNK`].
    #[inline]
    pub fn take(&mut self, count: u32) -> u64 {
        let value = self.peek() & ((1 << count) - 1);
        self.skip(count);
        value
    }

    /// Reads one bit.
    #[inline]
    pub fn flag(&mut self) -> bool {
        self.take(1) == 1
    }

    /// Reads a [`BitWriter::number`].
    #[inline]
    pub fn number(&mut self, order: u32) -> u32 {
        let zeros = self.peek().trailing_zeros();
        if zeros + order > 32 {
            self.broken = true;
            return 0;
        }
        self.skip(zeros + 1);
        (self.take(zeros + order) + (1 << (zeros + order)) - (1 << order)) as u32
    }

    /// Reads a [`BitWriter::signed`].
    #[inline]
    pub fn signed(&mut self, order: u32) -> i32 {
        unzigzag(self.number(order))
    }

    /// Reads a [`BitWriter::sized`].
    #[inline]
    pub fn sized(&mut self) -> i32 {
        if !self.flag() {
            return 0;
        }
        let width = self.take(5) as u32;
        unzigzag(self.take(width) as u32 + (1 << width))
    }

    /// Fails if anything read so far was not really there.
    #[inline]
    pub fn check(&self) -> Result<(), Malformed> {
        match self.broken || self.position > self.bytes.len() * 8 {
            true => Err(Malformed("it ends too soon")),
            false => Ok(()),
        }
    }

    /// Fails unless exactly all the bytes have been read.
    pub fn finish(&self) -> Result<(), Malformed> {
        self.check()?;
        match self.position.div_ceil(8) == self.bytes.len() {
            true => Ok(()),
            false => Err(Malformed("bytes follow its end")),
        }
    }
}

#[cfg(test)]
mod tests {
    use foretick_shared_sim::Rng;

    use super::*;

    #[test]
    fn every_code_reads_back() {
        let mut rng = Rng::new(1);
        let mut values = vec![(0, 0), (i32::MIN, 0), (i32::MAX, 7), (-1, 0)];
        values.extend((0..2000).map(|_| (rng.bits() as i32 >> rng.below(32), rng.below(8) as u32)));
        let mut writer = BitWriter::default();
        for &(value, order) in &values {
            let before = writer.bits();
            writer.number(value as u32, order);
            assert_eq!(writer.bits() - before, number_bits(value as u32, order) as usize);
            let kept = writer.bits();
            writer.put(0x7FFF, 15);
            writer.truncate(kept);
            writer.signed(value, order);
            writer.sized(value);
        }
        let mut reader = BitReader::new(writer.bytes());
        for &(value, order) in &values {
            assert_eq!(
                (reader.number(order) as i32, reader.signed(order), reader.sized()),
                (value, value, value)
            );
        }
        assert_eq!(reader.finish(), Ok(()));
    }

    #[test]
    fn reading_past_the_end_is_an_error() {
        let mut reader = BitReader::new(&[0xFF]);
        assert_eq!((reader.take(8), reader.check()), (255, Ok(())));
        reader.flag();
        assert!(reader.check().is_err());
        let mut zeros = BitReader::new(&[0; 16]);
        zeros.number(0);
        assert!(zeros.check().is_err());
    }
}
