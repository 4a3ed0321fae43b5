//! Serde values as bytes. This is the only module that knows of bincode and MessagePack.

mod bounded;

use bincode::error::DecodeError;
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::bounded::Bounded;

/// The decoded size allowed for a message or an event, in bytes.
pub const SMALL: usize = 1 << 20;
/// The decoded size allowed for a game's setup or a block of a replay, in bytes.
pub const LARGE: usize = 1 << 28;
/// The length to which an error's text is cut.
const MOST_ERROR: usize = 400;
const TOO_SOON: &str = "it ends too soon";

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
    let config = bincode::config::standard().with_limit::<LIMIT>();
    match bincode::serde::decode_from_slice(bytes, config) {
        Ok((Bounded::<T, LIMIT>(value), read)) => whole(value, &bytes[read..]),
        Err(DecodeError::UnexpectedEnd { .. }) => Err(RecordError(TOO_SOON.into())),
        Err(DecodeError::OtherString(text)) => Err(refused(&text)),
        Err(error) => Err(refused(&error.to_string())),
    }
}

/// Encodes a value with the names of its fields and variants, so that it still decodes after its
/// type has gained some.
///
/// # Errors
/// If its `Serialize` fails.
pub fn encode_named<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>, RecordError> {
    rmp_serde::to_vec_named(value).map_err(|error| RecordError(error.to_string()))
}

/// Undoes [`encode_named`], claiming no more than `LIMIT` bytes of memory.
///
/// # Errors
/// If the bytes are not exactly one `T`, or one that is nested too deeply.
pub fn decode_named<T: DeserializeOwned, const LIMIT: usize>(
    mut bytes: &[u8],
) -> Result<T, RecordError> {
    use rmp_serde::decode::Error::{InvalidDataRead, InvalidMarkerRead};
    match rmp_serde::from_read(&mut bytes) {
        Ok(Bounded::<T, LIMIT>(value)) => whole(value, bytes),
        Err(InvalidMarkerRead(_) | InvalidDataRead(_)) => Err(RecordError(TOO_SOON.into())),
        Err(error) => Err(refused(&error.to_string())),
    }
}

fn whole<T>(value: T, rest: &[u8]) -> Result<T, RecordError> {
    if rest.is_empty() { Ok(value) } else { Err(RecordError("bytes follow its end".into())) }
}

/// A decoder's error can quote a name from the bytes.
fn refused(text: &str) -> RecordError {
    RecordError(crate::text::plain(text, MOST_ERROR))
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

    #[test]
    fn a_named_value_is_held_to_the_same_limits() {
        #[derive(Debug, serde::Deserialize)]
        enum Chain {
            E,
            L(#[expect(dead_code)] Box<Chain>),
        }
        let nested = |depth| {
            decode_named::<Chain, SMALL>(&[&b"\x81\xa1L".repeat(depth)[..], b"\xa1E"].concat())
        };
        assert!(nested(64).is_ok());
        let thread = std::thread::Builder::new().stack_size(1 << 20).spawn(move || nested(50_000));
        assert_eq!(thread.unwrap().join().unwrap().unwrap_err().0, "it is nested too deeply");

        assert!(decode_named::<Vec<()>, SMALL>(b"\xdd\xff\xff\xff\xff").is_err());
        assert!(decode_named::<String, SMALL>(b"\xdb\xff\xff\xff\xff").is_err());
        assert!(decode_named::<u8, SMALL>(&[1, 2]).is_err());
        assert!(!decode_named::<Chain, SMALL>(b"\xa2\x1bc").unwrap_err().0.contains('\x1b'));
    }

    #[test]
    fn a_few_bytes_cannot_stand_for_a_huge_value_or_an_endless_one() {
        type Wide = Vec<Option<[u64; 32]>>;
        let (few, many) = (vec![None::<u8>; 4000], vec![None::<u8>; 9000]);
        let too_much = Err(RecordError("it takes too much memory".into()));
        assert!(decode::<Wide, SMALL>(&encode(&few).unwrap()).is_ok());
        assert_eq!(decode::<Wide, SMALL>(&encode(&many).unwrap()), too_much);
        assert!(decode_named::<Wide, SMALL>(&encode_named(&few).unwrap()).is_ok());
        assert_eq!(decode_named::<Wide, SMALL>(&encode_named(&many).unwrap()), too_much);
        assert!(decode::<Vec<()>, SMALL>(&encode(&u64::MAX).unwrap()).is_err());
    }

    #[test]
    fn a_named_value_outlives_new_fields_and_variants() {
        #[derive(Serialize)]
        enum Old {
            Yard { size: u8 },
        }
        #[derive(Debug, PartialEq, serde::Deserialize)]
        enum New {
            Cave,
            Yard {
                #[serde(default)]
                rain: bool,
                size: u32,
            },
        }
        let bytes = encode_named(&Old::Yard { size: 9 }).unwrap();
        assert_eq!(decode_named::<_, SMALL>(&bytes), Ok(New::Yard { rain: false, size: 9 }));
    }
}
