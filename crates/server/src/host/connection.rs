//! A client's transport connection, with framed and paced messages on its stream.

use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use foretick_proto::control::{Farewell, MAX_TO_SERVER};
use foretick_proto::framing::Splitter;

use crate::rate_limit::RateLimit;

/// The stream saves up for this many seconds, which covers a room's longest sleep, and for no fewer
/// bytes than this.
const BURST: (f64, f64) = (0.025, 4096.0);
/// The bytes a second that it has before and after a seat, when no snapshots measure the link.
pub const FIRST_RATE: f64 = 128e3;

/// One connection from a client: datagrams, and a reliable stream each way. No call waits.
///
/// Its owner calls [`Transport::receive`], then reads and writes, and then [`Transport::flush`].
pub trait Transport {
    /// Where the client is.
    fn address(&self) -> SocketAddr;

    /// Takes in what has arrived, and hands each datagram to `each` with the time that it did.
    fn receive(&mut self, now: Duration, each: impl FnMut(Duration, &[u8]));

    /// When the client's last genuine packet arrived.
    fn last_heard(&self) -> Duration;

    /// Up to `most` of the stream's next bytes, if any have come.
    fn read(&mut self, most: usize) -> Option<Bytes>;

    /// Writes what the stream has room for, and returns how many bytes that was.
    fn write(&mut self, bytes: &[u8]) -> usize;

    /// Queues a datagram for the next flush.
    fn send_datagram(&mut self, bytes: &[u8]);

    /// Sends whatever is ready.
    fn flush(&mut self, now: Duration);

    /// Closes it at once, whatever is still on its way. The next flush tells the client.
    fn close(&mut self, now: Duration, farewell: &Farewell);

    /// Why nothing more will come, if so. After `Unreachable` the client may come back.
    fn end(&self) -> Option<&Farewell>;

    /// Whether either end has closed it.
    fn is_closed(&self) -> bool;

    /// Whether it is a WebSocket, for the metrics.
    fn is_websocket(&self) -> bool {
        false
    }
}

pub struct Connection<T> {
    pub transport: T,
    splitter: Splitter,
    /// Why its stream cannot be cut into messages any more.
    broken: Option<Farewell>,
    /// What the stream has had no room for, or was not to take yet.
    unwritten: Vec<u8>,
    pacer: RateLimit,
    written: usize,
}

impl<T> Connection<T> {
    /// Sets the stream's pace, in bytes a second. QUIC's congestion control is off.
    pub fn set_rate(&mut self, rate: f64) {
        self.pacer.set_rate(rate, (rate * BURST.0).max(BURST.1));
    }
}

impl<T: Transport> Connection<T> {
    pub fn new(transport: T, now: Duration) -> Box<Self> {
        let (splitter, pacer) =
            (Splitter::new(MAX_TO_SERVER), RateLimit::new(FIRST_RATE, BURST.1, now));
        Box::new(Self {
            transport,
            splitter,
            broken: None,
            unwritten: Vec::new(),
            pacer,
            written: 0,
        })
    }

    /// The body of the next message, if a whole one has come.
    pub fn read(&mut self) -> Option<Vec<u8>> {
        while self.broken.is_none() {
            let bytes = self.transport.read(self.splitter.wanted())?;
            match self.splitter.take(&mut &bytes[..]) {
                Ok(None) => {}
                Ok(body) => return body,
                Err(farewell) => self.broken = Some(farewell),
            }
        }
        None
    }

    /// Why it has ended, if it has. Messages from before that may be left to read.
    pub fn end(&self) -> Option<&Farewell> {
        self.broken.as_ref().or(self.transport.end())
    }

    /// The bytes that the stream has taken since the last call.
    pub fn take_written(&mut self) -> usize {
        std::mem::take(&mut self.written)
    }

    /// Queues a framed message. Queue more than a few only while [`Connection::wants_more`].
    pub fn write(&mut self, message: &[u8]) {
        self.unwritten.extend_from_slice(message);
    }

    /// Gives the stream what it takes, and returns whether that was all.
    pub fn wants_more(&mut self, now: Duration) -> bool {
        if !self.unwritten.is_empty() {
            let allowed = self.unwritten.len().min(self.pacer.available(now) as usize);
            let written = self.transport.write(&self.unwritten[..allowed]);
            self.pacer.take(written as f64, now);
            self.written += written;
            self.unwritten = self.unwritten.split_off(written);
        }
        self.unwritten.is_empty()
    }

    pub fn flush(&mut self, now: Duration) {
        self.wants_more(now);
        self.transport.flush(now);
    }
}
