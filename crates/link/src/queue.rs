//! Packets on their way.

use std::collections::VecDeque;
use std::time::Duration;

/// Holds packets until they arrive. Like a socket's buffer, it drops those that do not fit.
pub struct DelayQueue {
    /// In the order that they arrive.
    packets: VecDeque<(Duration, Vec<u8>)>,
    most: usize,
    /// The memory of packets that have been taken, the latest last.
    spare: Vec<Vec<u8>>,
}

impl DelayQueue {
    /// One that holds up to `most` packets.
    pub fn new(most: usize) -> Self {
        Self { packets: VecDeque::new(), most, spare: Vec::new() }
    }

    /// Adds a copy of a packet for each of its times of arrival, as [`Path::send`](crate::Path::send)
    /// gives them.
    pub fn push(&mut self, arrivals: [Option<Duration>; 2], packet: &[u8]) {
        for arrives in arrivals.into_iter().flatten() {
            if self.packets.len() < self.most {
                let mut copy = self.spare.pop().unwrap_or_default();
                copy.clear();
                copy.extend_from_slice(packet);
                let later = self.packets.iter().rev().take_while(|(at, _)| *at > arrives).count();
                self.packets.insert(self.packets.len() - later, (arrives, copy));
            }
        }
    }

    /// The times at which its packets arrive, in order.
    pub fn arrivals(&self) -> impl Iterator<Item = Duration> {
        self.packets.iter().map(|(at, _)| *at)
    }

    /// Takes the next packet that has arrived by `now`, with the time that it did.
    #[inline]
    pub fn pop(&mut self, now: Duration) -> Option<(Duration, &[u8])> {
        let (at, packet) = self.packets.pop_front_if(|(at, _)| *at <= now)?;
        self.spare.push(packet);
        Some((at, self.spare.last()?))
    }
}

#[test]
fn packets_come_in_order_of_arrival_and_a_full_queue_drops_the_newest() {
    let (mut queue, at) = (DelayQueue::new(3), |ms| Some(Duration::from_millis(ms)));
    queue.push([at(30), at(10)], b"a");
    queue.push([at(20), at(5)], b"b");
    let mut take = |ms| queue.pop(Duration::from_millis(ms)).map(|(_, packet)| packet[0]);
    assert_eq!(
        [9, 25, 25, 25, 30].map(&mut take),
        [None, Some(b'a'), Some(b'b'), None, Some(b'a')]
    );
}
