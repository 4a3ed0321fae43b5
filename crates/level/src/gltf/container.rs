//! GLB: a header, a chunk of JSON and, usually, a chunk of binary data.

use crate::error::{Problem, refuse};

pub(crate) const GLB_MAGIC: &[u8] = b"glTF";
const HEADER_BYTES: usize = 12;

pub(super) struct Container<'a> {
    pub json: &'a [u8],
    pub binary: Option<&'a [u8]>,
}

impl<'a> Container<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Problem> {
        let version = word(bytes, 4)?;
        if version != 2 {
            refuse!("byte 4: GLB version {version} cannot be read: export version 2");
        }
        let length = word(bytes, 8)? as usize;
        let Some(bytes) = bytes.get(..length) else {
            refuse!("byte {}: the file is cut short of the {length} bytes it states", bytes.len())
        };

        let (kind, json) = chunk(bytes, HEADER_BYTES)?;
        if kind != *b"JSON" {
            refuse!("byte {HEADER_BYTES}: the first chunk is not JSON");
        }
        let next = HEADER_BYTES + 8 + json.len();
        let second = if next < length { Some(chunk(bytes, next)?) } else { None };
        let binary = second.filter(|(kind, _)| kind == b"BIN\0").map(|(_, data)| data);
        Ok(Self { json, binary })
    }
}

fn chunk(bytes: &[u8], at: usize) -> Result<([u8; 4], &[u8]), Problem> {
    let length = word(bytes, at)? as usize;
    let kind = word(bytes, at + 4)?.to_le_bytes();
    match bytes[at + 8..].get(..length) {
        Some(data) => Ok((kind, data)),
        None => refuse!("byte {at}: a chunk of {length} bytes runs past the end of the file"),
    }
}

fn word(bytes: &[u8], at: usize) -> Result<u32, Problem> {
    match bytes.get(at..).and_then(<[u8]>::first_chunk) {
        Some(&word) => Ok(u32::from_le_bytes(word)),
        None => refuse!("byte {}: the file is cut short inside a header", bytes.len()),
    }
}
