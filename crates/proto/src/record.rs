//! Serde values as bytes. This is the only module that knows of bincode.

use bincode::de::read::Reader;
use bincode::error::DecodeError;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The decoded size allowed for a message or an event, in bytes.
pub const SMALL: usize = 1 << 20;
/// The decoded size allowed for a game's setup or a block of a replay, in bytes.
pub const LARGE: usize = 1 << 28;
/// The stack that decoding may use, in bytes: half of what a main thread has on Windows.
const MOST_STACK: usize = 512 << 10;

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
/// If they are not exactly one `T`, or one that is nested too deeply.
pub fn decode<T: DeserializeOwned, const LIMIT: usize>(bytes: &[u8]) -> Result<T, RecordError> {
    let mut source = Source { rest: bytes, base: stack_place() };
    let config = bincode::config::standard().with_limit::<LIMIT>();
    match bincode::serde::decode_from_reader(&mut source, config) {
        Ok(value) if source.rest.is_empty() => Ok(value),
        Ok(_) => Err(RecordError("bytes follow its end".into())),
        Err(DecodeError::Other(text)) => Err(RecordError(text.into())),
        Err(error) => Err(RecordError(error.to_string())),
    }
}

/// Bytes that cannot be read from too far down the stack.
///
/// A game's event can hold events, and each level costs a sender a byte or two. Neither serde nor
/// bincode limits the depth, and a stack overflow is no panic: it would end every room.
struct Source<'a> {
    rest: &'a [u8],
    base: usize,
}

/// The address of a local variable.
#[inline]
fn stack_place() -> usize {
    let local = 0u8;
    std::ptr::from_ref(&local).addr()
}

impl Reader for Source<'_> {
    #[inline]
    fn read(&mut self, out: &mut [u8]) -> Result<(), DecodeError> {
        if self.base.abs_diff(stack_place()) > MOST_STACK {
            return Err(DecodeError::Other("it is nested too deeply"));
        }
        let bytes = self.rest.split_off(..out.len());
        out.copy_from_slice(bytes.ok_or(DecodeError::Other("it ends too soon"))?);
        Ok(())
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

    #[test]
    fn a_value_nested_without_end_is_an_error_and_not_a_stack_overflow() {
        #[derive(Debug, serde::Deserialize)]
        enum Event {
            Ping,
            Batch(#[expect(dead_code)] Vec<Event>),
        }
        let nested = |depth| decode::<Event, SMALL>(&[[1, 1].repeat(depth), vec![0]].concat());
        assert!(nested(64).is_ok());
        let thread = std::thread::Builder::new().stack_size(1 << 20).spawn(move || nested(50_000));
        assert_eq!(thread.unwrap().join().unwrap().unwrap_err().0, "it is nested too deeply");
    }
}
