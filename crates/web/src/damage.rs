//! Datagrams on their way over a modelled link. A page cannot reach the packets beneath QUIC.

use std::collections::VecDeque;
use std::time::Duration;

use foretick_proto::link::{Link, Path};
use foretick_shared_sim::Rng;

/// The most datagrams on their way, as in a socket's buffer.
const MOST_DATAGRAMS: usize = 2048;

/// One direction.
pub struct Damage {
    pub path: Path,
    /// In the order that they arrive.
    queue: VecDeque<(Duration, Vec<u8>)>,
}

impl Damage {
    pub fn new(rng: Rng) -> Self {
        Self { path: Path::new(Link::PERFECT, rng), queue: VecDeque::new() }
    }

    pub fn send(&mut self, now: Duration, datagram: &[u8]) {
        for arrives in self.path.send(now, datagram.len()).into_iter().flatten() {
            if self.queue.len() < MOST_DATAGRAMS {
                let place = self.queue.partition_point(|(at, _)| *at <= arrives);
                self.queue.insert(place, (arrives, datagram.to_vec()));
            }
        }
    }

    pub fn next_due_after(&self, now: Duration) -> Option<Duration> {
        self.queue.iter().map(|(at, _)| *at).find(|&at| at > now)
    }

    /// The next datagram to have arrived by `now`, with the time that it did.
    pub fn take(&mut self, now: Duration) -> Option<(Duration, Vec<u8>)> {
        self.queue.pop_front_if(|(at, _)| *at <= now)
    }
}
