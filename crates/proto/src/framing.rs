//! Cuts the bytes of a stream into the messages that [`frame`](crate::control::frame) made.

use crate::control::{Farewell, PREFIX, Reason};

/// Holds at most one message, and never more of it than has come.
#[derive(Debug)]
pub struct Splitter {
    partial: Vec<u8>,
    limit: usize,
}

impl Splitter {
    /// One for messages of up to `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { partial: Vec::new(), limit }
    }

    /// How many bytes it can take without going past the end of a message. It is never zero.
    pub fn wanted(&self) -> usize {
        (PREFIX + self.length().unwrap_or(0).min(self.limit) - self.partial.len()).max(1)
    }

    fn length(&self) -> Option<usize> {
        self.partial.first_chunk().map(|prefix| u32::from_le_bytes(*prefix) as usize)
    }

    /// Takes from the front of `bytes` up to the end of a message, and returns its body.
    ///
    /// # Errors
    /// If the message is over the limit. The stream is of no more use then.
    pub fn take(&mut self, bytes: &mut &[u8]) -> Result<Option<Vec<u8>>, Farewell> {
        loop {
            match self.length() {
                Some(length) if length > self.limit => {
                    return Err(Reason::Malformed.because(format!(
                        "a message of {length} bytes is over the limit of {}",
                        self.limit
                    )));
                }
                Some(length) if self.partial.len() == PREFIX + length => {
                    return Ok(Some(std::mem::take(&mut self.partial).split_off(PREFIX)));
                }
                _ if bytes.is_empty() => return Ok(None),
                _ => {
                    let (front, rest) = bytes.split_at(self.wanted().min(bytes.len()));
                    self.partial.extend_from_slice(front);
                    *bytes = rest;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_come_whole_wherever_the_stream_is_cut() {
        let stream = b"\x02\0\0\0ab\0\0\0\0\x05\0\0\0hello";
        for size in 1..=stream.len() {
            let (mut splitter, mut bodies) = (Splitter::new(5), Vec::new());
            for mut piece in stream.chunks(size) {
                bodies.extend(std::iter::from_fn(|| splitter.take(&mut piece).unwrap()));
            }
            assert_eq!(bodies, [&b"ab"[..], b"", b"hello"]);
        }
        assert!(Splitter::new(4).take(&mut &stream[10..]).is_err());
    }
}
