//! Serde values as bytes. This is the only module that knows of bincode.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The decoded size allowed for a message or an event, in bytes.
pub const SMALL: usize = 1 << 20;
/// The decoded size allowed for a game's setup or a block of a replay, in bytes.
pub const LARGE: usize = 1 << 28;

/// A value that does not encode, or bytes that do not decode.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RecordError(pub String);

/// Encodes a value.
///
/// # Errors
/// If its `Serialize` fails or needs a self-describing format, as `#[serde(flatten)]` does.
pub fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>, RecordError> {
    bincode::serde::encode_to_vec(value, bincode::config::standard())
        .map_err(|error| RecordError(error.to_string()))
}

/// Decodes all of `bytes`, claiming no more than `LIMIT` bytes of memory.
///
/// # Errors
/// If they are not exactly one `T`.
pub fn decode<T: DeserializeOwned, const LIMIT: usize>(bytes: &[u8]) -> Result<T, RecordError> {
    match bincode::serde::decode_from_slice(
        bytes,
        bincode::config::standard().with_limit::<LIMIT>(),
    ) {
        Ok((value, used)) if used == bytes.len() => Ok(value),
        Ok(_) => Err(RecordError("bytes follow its end".into())),
        Err(error) => Err(RecordError(error.to_string())),
    }
}

/// Compresses bytes with Deflate.
pub fn compress(bytes: &[u8]) -> Vec<u8> {
    miniz_oxide::deflate::compress_to_vec(bytes, 4)
}

/// Undoes [`compress`].
///
/// # Errors
/// If the bytes are damaged, or expand past `limit`.
pub fn expand(bytes: &[u8], limit: usize) -> Result<Vec<u8>, RecordError> {
    miniz_oxide::inflate::decompress_to_vec_with_limit(bytes, limit)
        .map_err(|error| RecordError(error.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_length_and_trailing_bytes_are_errors() {
        let huge = [[253].as_slice(), &(1u64 << 60).to_le_bytes()].concat();
        assert!(decode::<String, SMALL>(&huge).is_err());
        assert!(decode::<Vec<u64>, SMALL>(&huge).is_err());
        assert!(decode::<u8, SMALL>(&[1, 2]).is_err());
        assert!(expand(&compress(&[0; 5000]), 4999).is_err());
    }
}
