//! A snapshot that is too large for one datagram goes in two, and is lost if either is.
//!
//! A fragment starts with a set bit, a bit for its half, and 14 bits of the snapshot's tick.

use std::collections::VecDeque;

use foretick_shared_sim::Tick;

use super::{MAX_DATAGRAM, WINDOW};

const PREFIX: usize = 2;
/// The most bytes in a snapshot.
pub const MAX_SNAPSHOT: usize = 2 * (MAX_DATAGRAM - PREFIX);
/// The most halves that wait for the other.
const MOST_WAITING: usize = 32;

/// Hands `send` the datagrams of the snapshot of `tick`.
#[inline]
pub fn fragment(tick: Tick, snapshot: &[u8], mut send: impl FnMut(&[u8])) {
    if snapshot.len() <= MAX_DATAGRAM {
        return send(snapshot);
    }
    let mut datagram = [0; MAX_DATAGRAM];
    for (half, bytes) in (0..).zip(snapshot.chunks(snapshot.len().div_ceil(2))) {
        datagram[..PREFIX].copy_from_slice(&((tick.0 as u16) << 2 | half << 1 | 1).to_le_bytes());
        datagram[PREFIX..][..bytes.len()].copy_from_slice(bytes);
        send(&datagram[..PREFIX + bytes.len()]);
    }
}

/// Joins fragments.
#[derive(Default)]
pub struct Reassembler {
    waiting: VecDeque<(u16, Vec<u8>)>,
    whole: Vec<u8>,
}

impl Reassembler {
    /// The snapshot that this datagram is or completes.
    pub fn take<'a>(&'a mut self, datagram: &'a [u8]) -> Option<&'a [u8]> {
        let (prefix, bytes) = match datagram.split_first_chunk() {
            Some((&prefix, bytes)) if prefix[0] & 1 == 1 => (u16::from_le_bytes(prefix), bytes),
            _ => {
                // The tick is in the next 16 bits.
                let start = datagram.first_chunk().map_or(0, |&start| u16::from_le_bytes(start));
                self.forget_far_from(start << 1);
                return Some(datagram);
            }
        };
        self.forget_far_from(prefix);
        let Some(at) = self.waiting.iter().position(|(other, _)| *other == prefix ^ 2) else {
            self.waiting.drain(..self.waiting.len().saturating_sub(MOST_WAITING - 1));
            self.waiting.push_back((prefix, bytes.to_vec()));
            return None;
        };
        let (_, other) = self.waiting.remove(at)?;
        let halves = if prefix & 2 == 0 { [bytes, &other] } else { [&other[..], bytes] };
        self.whole = halves.concat();
        Some(&self.whole)
    }

    /// A half must not wait until its tick comes round again.
    fn forget_far_from(&mut self, prefix: u16) {
        let ticks_to = |other: u16| (prefix.wrapping_sub(other) as i16).unsigned_abs() >> 2;
        self.waiting.retain(|&(other, _)| u32::from(ticks_to(other)) < WINDOW);
    }
}

#[test]
fn halves_are_joined_in_any_order_and_never_across_snapshots() {
    let snapshot =
        |tick: u32| -> Vec<u8> { (0..1151 + tick * 500).map(|at| (2 * at * tick) as u8).collect() };
    let mut datagrams = Vec::new();
    (0..3).for_each(|tick| {
        fragment(Tick(tick), &snapshot(tick), |bytes| datagrams.push(bytes.to_vec()))
    });
    assert!(datagrams.iter().all(|datagram| datagram.len() <= MAX_DATAGRAM));
    let mut reassembler = Reassembler::default();
    let got = [0, 3, 4, 4, 2, 5].map(|at| reassembler.take(&datagrams[at]).map(<[u8]>::to_vec));
    assert_eq!(got, [None, None, None, None, Some(snapshot(1)), Some(snapshot(2))]);
    assert_eq!(reassembler.take(&[2, 7]), Some(&[2, 7][..]));
}
