//! Where C puts each number of a declared type.

use foretick::engine::dynamic::{Type, join_lanes, split_lanes};

/// The size of a type, and its alignment.
pub fn measure(declared: &Type) -> (usize, usize) {
    match *declared {
        Type::Bool | Type::Enum(..) => (1, 1),
        Type::Integer { bits, .. } | Type::Float(bits) => {
            (usize::from(bits / 8), usize::from(bits / 8))
        }
        _ => {
            let members = members(declared);
            let align = members.iter().map(|member| measure(member.declared).1).max().unwrap_or(1);
            // C has no empty struct.
            let end = members.last().map_or(1, |last| last.offset + measure(last.declared).0);
            (end.next_multiple_of(align), align)
        }
    }
}

pub struct Member<'a> {
    pub name: String,
    pub declared: &'a Type,
    pub offset: usize,
    lane: usize,
}

pub fn members(declared: &Type) -> Vec<Member<'_>> {
    let mut end = 0_usize;
    let place = |(name, lane, declared)| {
        let (size, align) = measure(declared);
        let offset = end.next_multiple_of(align);
        end = offset + size;
        Member { name, declared, offset, lane }
    };
    declared.parts().into_iter().map(place).collect()
}

/// One number of a type.
pub struct Scalar {
    pub offset: usize,
    pub size: usize,
    lane: usize,
    declared: Type,
}

/// Every number of a type that starts at this offset and this lane.
pub fn scalars(declared: &Type, offset: usize, lane: usize) -> Vec<Scalar> {
    match declared {
        Type::Bool | Type::Enum(..) | Type::Integer { .. } | Type::Float(_) => {
            vec![Scalar { offset, size: measure(declared).0, lane, declared: declared.clone() }]
        }
        _ => (members(declared).iter())
            .flat_map(|part| scalars(part.declared, offset + part.offset, lane + part.lane))
            .collect(),
    }
}

const _: () = assert!(cfg!(target_endian = "little"), "numbers are written low byte first");

impl Scalar {
    /// Copies it from a value's lanes to that value's bytes.
    #[inline]
    pub fn write(&self, lanes: &[f64], bytes: &mut [u8]) {
        let (lanes, bytes) = (&lanes[self.lane..], &mut bytes[self.offset..]);
        match self.declared {
            Type::Float(32) => bytes[..4].copy_from_slice(&(lanes[0] as f32).to_le_bytes()),
            Type::Float(_) => bytes[..8].copy_from_slice(&lanes[0].to_le_bytes()),
            Type::Integer { bits, signed } => bytes[..self.size]
                .copy_from_slice(&join_lanes(bits, signed, lanes).to_le_bytes()[..self.size]),
            _ => bytes[0] = lanes[0] as u8,
        }
    }

    /// Copies it to a value's lanes, from its own bytes and the zeros after them.
    ///
    /// # Errors
    /// If it is an enum with no such variant.
    pub fn read(&self, bytes: [u8; 8], lanes: &mut [f64]) -> Result<(), String> {
        let (word, lanes) = (u64::from_le_bytes(bytes), &mut lanes[self.lane..]);
        match self.declared {
            Type::Float(32) => lanes[0] = f32::from_bits(word as u32).into(),
            Type::Float(_) => lanes[0] = f64::from_bits(word),
            Type::Integer { bits, signed } => {
                let spare = if signed { 64 - bits } else { 0 };
                split_lanes(bits, word.cast_signed() << spare >> spare, lanes);
            }
            Type::Enum(name, ref variants) if word >= variants.len() as u64 => {
                return Err(format!("the input has {word} for a {name}, which is no variant"));
            }
            _ => lanes[0] = word as f64,
        }
        Ok(())
    }
}
