//! A fixed family of prefix codes for residuals, from sharp to wide and from light-tailed to heavy.
//!
//! A residual is its class (its width in bits), coded, and then its sign and its low bits, plain.
//! Prefix codes, unlike an arithmetic coder, end on a bit, so one entity's record can be coded once
//! and copied into the snapshot of every client that has the same baselines.

use std::sync::LazyLock;

use crate::bits::{BitReader, BitWriter};

/// The classes. The last is for anything of 15 bits or more, which then follows in full.
pub const CLASSES: usize = 16;
const ESCAPE: usize = CLASSES - 1;
const LONGEST: u8 = 8;
/// Scales, half a bit apart.
pub const SCALES: usize = 24;
/// The second hump that each scale comes with: its share in 16ths, and how many scales wider it is.
const SHAPES: [(u64, usize); 5] = [(1, 3), (5, 5), (2, 9), (6, 9), (10, 7)];
/// The codes in the family.
pub const CODES: usize = SCALES * SHAPES.len();

/// One prefix code.
pub struct Code {
    /// The length of each class's word.
    pub lengths: [u8; CLASSES],
    words: [u8; CLASSES],
    /// For the next 8 bits, the class times 16 plus the length.
    table: [u8; 1 << LONGEST],
}

/// The family. Code number `n` below [`SCALES`] suits residuals of about 2^(n/2 - 2).
pub static FAMILY: LazyLock<Vec<Code>> = LazyLock::new(|| {
    let mixed = |&(share, wider): &(u64, usize)| {
        (0..SCALES).map(move |scale| {
            let (narrow, wide) = (hump(scale), hump(scale + wider));
            Code::new(std::array::from_fn(|class| {
                (16 - share) * narrow[class] + share * wide[class]
            }))
        })
    };
    SHAPES.iter().flat_map(mixed).collect()
});

/// The weight of each class under a bell of this scale, out of 2¹⁶. Whole numbers, so that every
/// platform builds the same codes.
fn hump(scale: usize) -> [u64; CLASSES] {
    // The share beyond x is 1 / (1 + x / 2s + (x / s)³), with x and s in 64ths.
    let s = [16u128, 23][scale % 2] << (scale / 2);
    let beyond = |class: usize| {
        let x = (64u128 << class) - 32;
        (((2 * s * s * s) << 16) / (2 * s * s * s + x * s * s + 2 * x * x * x)) as u64
    };
    std::array::from_fn(|class| class.checked_sub(1).map_or(1 << 16, beyond) - beyond(class) + 1)
}

impl Code {
    /// The best code with no word over 8 bits, by package-merge.
    fn new(weights: [u64; CLASSES]) -> Self {
        let leaf =
            |class: usize| (weights[class], std::array::from_fn(|other| u8::from(other == class)));
        let join =
            |a: [u8; CLASSES], b: [u8; CLASSES]| std::array::from_fn(|class| a[class] + b[class]);
        let mut row: Vec<(u64, [u8; CLASSES])> = Vec::new();
        for _ in 0..LONGEST {
            let packages =
                row.chunks_exact(2).map(|pair| (pair[0].0 + pair[1].0, join(pair[0].1, pair[1].1)));
            row = (0..CLASSES).map(leaf).chain(packages).collect();
            row.sort_unstable();
        }
        let lengths =
            row[..2 * CLASSES - 2].iter().fold([0; CLASSES], |sum, item| join(sum, item.1));

        let mut code = Self { lengths, words: [0; CLASSES], table: [0; 1 << LONGEST] };
        let mut classes: [usize; CLASSES] = std::array::from_fn(|class| class);
        classes.sort_by_key(|&class| lengths[class]);
        let mut next = 0usize;
        for class in classes {
            let word = (next as u8).reverse_bits();
            code.words[class] = word;
            for bits in (usize::from(word)..1 << LONGEST).step_by(1 << lengths[class]) {
                code.table[bits] = (class as u8) << 4 | lengths[class];
            }
            next += 1 << (LONGEST - lengths[class]);
        }
        code
    }

    /// Writes a residual.
    #[inline]
    pub fn write(&self, out: &mut BitWriter, residual: i32) {
        let class = class_of(residual);
        // The sign takes the place of the leading one, which the class implies.
        let rest = match class {
            ESCAPE => residual as u32,
            _ => (residual.unsigned_abs() << 1 | u32::from(residual < 0)) & ((1 << class) - 1),
        };
        let length = u32::from(self.lengths[class]);
        out.put(
            u64::from(rest) << length | u64::from(self.words[class]),
            length + plain_bits(class),
        );
    }

    /// Reads a residual, and gives its class too.
    #[inline]
    pub fn read(&self, bits: &mut BitReader<'_>) -> (i32, usize) {
        let next = bits.peek();
        let entry = self.table[usize::from(next as u8)];
        let (class, length) = (usize::from(entry >> 4), u32::from(entry & 15));
        bits.skip(length + plain_bits(class));
        let rest = (next >> length) as u32;
        if class == ESCAPE {
            return (rest as i32, class);
        }
        let signed = rest & ((1 << class) - 1) | 1 << class;
        let negative = -((signed & 1) as i32);
        (((signed >> 1) as i32 ^ negative) - negative, class)
    }
}

/// The class of a residual.
#[inline]
pub fn class_of(residual: i32) -> usize {
    (32 - residual.unsigned_abs().leading_zeros() as usize).min(ESCAPE)
}

/// The bits that follow the word of a class.
#[inline]
pub fn plain_bits(class: usize) -> u32 {
    if class == ESCAPE { 32 } else { class as u32 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_is_complete_and_reads_back() {
        let residuals = || (-70..70).chain([16_383, -16_383, 16_384, -16_384, i32::MAX, i32::MIN]);
        for code in FAMILY.iter() {
            assert_eq!(code.lengths.iter().map(|length| 1 << (LONGEST - length)).sum::<u32>(), 256);
            let mut out = BitWriter::default();
            residuals().for_each(|residual| code.write(&mut out, residual));
            let mut bits = BitReader::new(out.bytes());
            assert!(
                residuals().all(|residual| code.read(&mut bits) == (residual, class_of(residual)))
            );
            assert_eq!(bits.finish(), Ok(()));
        }
    }
}
