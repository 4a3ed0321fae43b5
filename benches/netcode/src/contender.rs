//! What the benchmark needs from a library.

use std::time::Duration;

use bytes::Bytes;

use crate::movement::Body;

/// A datagram or a message, to or from one client.
#[derive(Clone)]
pub struct Packet {
    pub client: usize,
    pub channel: usize,
    /// When it arrives. Only Foretick asks.
    pub at: Duration,
    pub bytes: Bytes,
}

/// A server or a client. Only [`End::tick`] is ever timed.
pub trait End {
    /// Queues a packet for the next tick.
    fn deliver(&mut self, packet: Packet);

    /// Reads the queued packets, simulates one tick, and writes packets.
    fn tick(&mut self);

    /// Takes the packets that have been written.
    fn collect(&mut self, packets: &mut Vec<Packet>);

    /// The players as this end holds them, in the order of their numbers.
    fn bodies(&mut self) -> Vec<Body>;

    /// The number of the tick that it simulated last.
    fn latest_tick(&self) -> u32;

    /// Has a client that loses packets stop doing so.
    fn heal(&mut self) {}

    /// The updates that a server has put off for lack of room. The peers send more packets instead.
    fn deferred_updates(&self) -> u64 {
        0
    }
}

/// One library, set up in one way.
pub trait Contender {
    fn library(&self) -> &'static str;

    fn set_up(&self) -> String;

    /// The ticks that pass before any is measured.
    fn warm_up(&self, _players: usize) -> usize {
        60
    }

    fn server(&self, players: usize) -> Box<dyn End>;

    fn client(&self, number: usize) -> Box<dyn End>;
}
