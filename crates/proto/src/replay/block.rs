//! The checksummed blocks that a replay is made of.

/// The payload's length, the block's kind, its count of ticks, the payload's CRC-32, and the CRC-32
/// of those four and the block's number. Each is 32 bits, little-endian.
const HEADER: usize = 20;

pub const HEAD: u32 = 0;
/// Ticks, with the whole world before them, and without.
pub const KEY: u32 = 1;
pub const TICKS: u32 = 2;
pub const END: u32 = 3;

pub struct Block<'a> {
    pub kind: u32,
    pub ticks: u32,
    pub payload: &'a [u8],
}

/// What is at some place in a file.
pub enum Found<'a> {
    Block(Block<'a>),
    /// The file stops before a whole block, as it does when its writer is killed.
    CutShort,
    Damaged,
}

/// The header has its own checksum, so that a damaged length is not taken for a file cut short. The
/// number in it shows a block that is missing or out of place.
fn seal(fields: &[u8], number: u32) -> u32 {
    crc32fast::hash(&[fields, &number.to_le_bytes()].concat())
}

impl<'a> Block<'a> {
    pub fn write(&self, number: u32, out: &mut Vec<u8>) {
        let fields =
            [self.payload.len() as u32, self.kind, self.ticks, crc32fast::hash(self.payload)]
                .map(u32::to_le_bytes);
        out.extend_from_slice(fields.as_flattened());
        out.extend_from_slice(&seal(fields.as_flattened(), number).to_le_bytes());
        out.extend_from_slice(self.payload);
    }

    pub fn read(bytes: &'a [u8], number: u32) -> Found<'a> {
        let Some((header, rest)) = bytes.split_first_chunk::<HEADER>() else {
            return Found::CutShort;
        };
        let [length, kind, ticks, sum, sealed] =
            std::array::from_fn(|at| u32::from_le_bytes(header.as_chunks().0[at]));
        if sealed != seal(&header[..HEADER - 4], number) {
            // After a power cut, a file can end in zeros where its last writes should be.
            return if bytes.iter().all(|&byte| byte == 0) {
                Found::CutShort
            } else {
                Found::Damaged
            };
        }
        match rest.get(..length as usize) {
            Some(payload) if crc32fast::hash(payload) == sum => {
                Found::Block(Block { kind, ticks, payload })
            }
            Some(_) => Found::Damaged,
            None => Found::CutShort,
        }
    }

    /// Its size in a file.
    pub fn size(&self) -> usize {
        HEADER + self.payload.len()
    }
}
