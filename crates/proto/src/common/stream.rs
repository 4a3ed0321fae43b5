//! A reliable stream of records inside snapshots.
//!
//! Waiting a round trip for a lost input would stall every client's confirmed tick. So each byte goes out in several
//! snapshots in a row, and again for as long as the acks show a gap.

use std::collections::VecDeque;
use std::ops::Range;

use crate::bits::{BitReader, BitWriter, Malformed, number_bits};
use crate::snapshot::MAX_DATAGRAM;

/// The most bytes that may wait, and so the largest record.
pub const MAX_BACKLOG: usize = 1 << 22;
/// Nothing is sent that lies this many bytes past the first one that the client lacks.
const WINDOW: u64 = 1 << 15;
/// The low bits of a chunk's place that are sent. They reach past a window and a second of full datagrams, either way.
const PLACE_BITS: u32 = 18;
/// The most snapshots in a row that carry a byte.
const MOST_COPIES: usize = 8;
/// The order of the code for a record's length, which is then one byte for most.
const LENGTH_ORDER: u32 = 7;

/// The server's end, for one client. Places count bytes from the client's first.
#[derive(Default)]
pub struct Sender {
    /// The client has, or can do without, all before this place.
    start: u64,
    /// From there on, each with whether the client has it.
    bytes: VecDeque<(u8, bool)>,
    /// The end of the furthest chunk that the client has.
    furthest: u64,
    /// Whether the stream has begun anew, and the client may not have heard.
    is_restarting: bool,
    /// The ends of the latest chunks, newest first.
    ends: VecDeque<u64>,
    /// Where the next chunk starts while there is too much for one.
    cursor: u64,
}

impl Sender {
    /// The places of the bytes that wait.
    pub fn backlog(&self) -> Range<u64> {
        self.start..self.start + self.bytes.len() as u64
    }

    /// Adds a record.
    pub fn push(&mut self, record: &[u8]) {
        let mut length = BitWriter::default();
        length.number(record.len() as u32, LENGTH_ORDER);
        self.bytes.extend(length.bytes().iter().chain(record).map(|&byte| (byte, false)));
    }

    /// Drops all that waits, and has the client do the same.
    pub fn restart(&mut self) {
        let start = self.backlog().end;
        *self = Self { start, is_restarting: true, ..Self::default() };
    }

    /// Writes a chunk of up to `room` bytes, so that each byte is in about `copies` of them. Returns its places.
    pub fn write(&mut self, out: &mut BitWriter, room: usize, copies: usize) -> Range<u64> {
        let (room, end) = (room as u64, self.backlog().end.min(self.start + WINDOW));
        let repeated =
            self.ends.get(copies.clamp(1, MOST_COPIES) - 1).filter(|_| self.furthest <= self.start);
        let mut from = repeated.map_or(self.start, |&from| from.max(self.start));
        if end - from > room {
            from = (self.cursor.max(from)..end)
                .find(|place| !self.bytes[(place - self.start) as usize].1)
                .unwrap_or(from);
        }
        let to = end.min(from + room);
        self.cursor = if to < end { to } else { 0 };
        self.ends.push_front(to);
        self.ends.truncate(MOST_COPIES);

        if out.flag(self.is_restarting) {
            out.put(self.start & ((1 << 48) - 1), 48);
        }
        out.put(from & ((1 << PLACE_BITS) - 1), PLACE_BITS);
        out.number((to - from) as u32, 5);
        let chunk = self.bytes.range((from - self.start) as usize..(to - self.start) as usize);
        chunk.for_each(|&(byte, _)| out.put(byte.into(), 8));
        from..to
    }

    /// Notes that the client has the chunk with these places.
    pub fn ack(&mut self, chunk: &Range<u64>) {
        if chunk.end <= self.start {
            return;
        }
        let [from, to] =
            [chunk.start, chunk.end].map(|place| place.saturating_sub(self.start) as usize);
        self.bytes.range_mut(from..to).for_each(|(_, is_delivered)| *is_delivered = true);
        (self.furthest, self.is_restarting) = (self.furthest.max(chunk.end), false);
        while self.bytes.pop_front_if(|(_, is_delivered)| *is_delivered).is_some() {
            self.start += 1;
        }
    }
}

/// The part of the stream that one snapshot has.
#[derive(Clone, Debug, Default)]
pub struct Chunk {
    restart: Option<u64>,
    place: u64,
    bytes: Vec<u8>,
}

impl Chunk {
    /// The most bytes that one takes besides its contents.
    pub const OVERHEAD: usize = 11;

    /// Reads what [`Sender::write`] wrote.
    ///
    /// # Errors
    /// If it does not decode.
    pub fn read(&mut self, bits: &mut BitReader<'_>) -> Result<(), Malformed> {
        (self.restart, self.place) = (bits.flag().then(|| bits.take(48)), bits.take(PLACE_BITS));
        let length = (bits.number(5) as usize).min(MAX_DATAGRAM + 1);
        self.bytes.clear();
        self.bytes.extend((0..length).map(|_| bits.take(8) as u8));
        bits.check()
    }
}

/// The client's end.
#[derive(Default)]
pub struct Receiver {
    /// The place of the first byte that it lacks.
    start: u64,
    /// From there on.
    early: VecDeque<Option<u8>>,
    /// The bytes before it, of which the first `taken` have been handed out.
    ready: Vec<u8>,
    taken: usize,
    /// Where the stream last began anew, and the tick of the snapshot that said so. An older one may be of the stream before.
    first: u64,
    restarted: Option<i64>,
}

impl Receiver {
    /// Takes the chunk from the snapshot of `tick`.
    pub fn receive(&mut self, chunk: &Chunk, tick: i64) {
        if let Some(start) = chunk.restart.filter(|&restart| restart > self.start) {
            *self = Self { start, first: start, restarted: Some(tick), ..Self::default() };
        } else if self.restarted > Some(tick) && chunk.restart != Some(self.first) {
            return;
        }
        self.ready.drain(..std::mem::take(&mut self.taken));
        let spare = 64 - PLACE_BITS;
        let ahead = (chunk.place.wrapping_sub(self.start) << spare).cast_signed() >> spare;
        for (at, &byte) in (ahead..WINDOW as i64).zip(&chunk.bytes).filter(|&(at, _)| at >= 0) {
            self.early.resize(self.early.len().max(at as usize + 1), None);
            self.early[at as usize] = Some(byte);
        }
        while let Some(byte) = self.early.pop_front_if(|byte| byte.is_some()) {
            self.ready.extend(byte);
            self.start += 1;
        }
    }

    /// The next record, if all of it has come.
    ///
    /// # Errors
    /// If its length is not one that a record can have.
    pub fn next_record(&mut self) -> Result<Option<&[u8]>, Malformed> {
        let rest = &self.ready[self.taken..];
        let mut bits = BitReader::new(rest);
        let length = bits.number(LENGTH_ORDER);
        match bits.check() {
            Err(_) if rest.len() < 8 => return Ok(None),
            Ok(()) if length as usize <= MAX_BACKLOG => {}
            _ => return Err(Malformed("it has a record that is too long")),
        }
        let start = number_bits(length, LENGTH_ORDER).div_ceil(8) as usize;
        let record = rest.get(start..start + length as usize);
        self.taken += record.map_or(0, |record| start + record.len());
        Ok(record)
    }
}

#[cfg(test)]
mod tests {
    use foretick_shared_sim::Rng;

    use super::*;

    #[test]
    fn records_of_any_size_come_once_and_in_order_through_loss_and_reordering() {
        for seed in 0..40 {
            let (mut sender, mut receiver, mut rng) =
                (Sender::default(), Receiver::default(), Rng::new(seed));
            let (mut sent, mut got, mut down, mut up) =
                (Vec::new(), Vec::new(), Vec::new(), Vec::new());
            for tick in 0..1200u64 {
                let length =
                    if tick < 800 && rng.chance(0.005) { 50_000 } else { 1 + rng.bits() % 30 };
                sent.push((0..length).map(|_| rng.bits() as u8).collect::<Vec<_>>());
                sender.push(&sent[tick as usize]);
                let mut out = BitWriter::default();
                let places = sender.write(&mut out, 1100, 3);
                down.extend((!rng.chance(0.2)).then(|| (tick + 4 + rng.bits() % 6, out, places)));
                for (_, out, places) in down.extract_if(.., |packet| packet.0 <= tick) {
                    let mut chunk = Chunk::default();
                    chunk.read(&mut BitReader::new(out.bytes())).unwrap();
                    receiver.receive(&chunk, 0);
                    while let Some(record) = receiver.next_record().unwrap() {
                        got.push(record.to_vec());
                    }
                    up.push((tick + 6, places));
                }
                up.extract_if(.., |ack| ack.0 <= tick).for_each(|(_, places)| sender.ack(&places));
            }
            assert!(got.len() > 1160 && got == sent[..got.len()], "seed {seed}: {}", got.len());
        }
    }
}
