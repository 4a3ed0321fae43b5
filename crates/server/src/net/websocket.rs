//! One WebSocket as a host's transport. A task on the listener's thread carries its bytes.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use foretick_proto::control::{Farewell, Reason};
use foretick_transport::websocket::{Framer, Io, WebSocket};

use crate::host::{Status, Transport};
use crate::rate_limit::RateLimit;

/// The bytes a second that are read from a client without a seat, and from one with a seat. Each is
/// also its burst. A client that sends more holds up only itself.
const READ_RATES: (f64, f64) = (16e3, 400e3);
/// What each read counts for besides its bytes.
const READ_COST: f64 = 200.0;

pub struct WebSocketConnection {
    socket: Arc<WebSocket>,
    /// Set by the first datagram, which only a room sends.
    is_seated: Arc<AtomicBool>,
    address: SocketAddr,
    status: Arc<Status>,
    /// The latest time that it was told, and what it knew at the last `receive`.
    now: Duration,
    heard: Duration,
    end: Option<Farewell>,
}

impl WebSocketConnection {
    /// Starts its task on this runtime. The host's times count from `start`.
    pub fn spawn(
        (framer, io): (Framer, Box<dyn Io>),
        address: SocketAddr,
        (status, start): (Arc<Status>, Instant),
    ) -> Self {
        let (socket, is_seated) = (Arc::new(WebSocket::new(framer)), Arc::<AtomicBool>::default());
        let (running, seated, now) = (socket.clone(), is_seated.clone(), start.elapsed());
        let mut limit = RateLimit::new(READ_RATES.0, READ_RATES.0, now);
        let pause = move |bytes: usize| {
            let rate = if seated.load(Ordering::Relaxed) { READ_RATES.1 } else { READ_RATES.0 };
            let (cost, now) = (bytes as f64 + READ_COST, start.elapsed());
            limit.set_rate(rate, rate);
            let pause = Duration::from_secs_f64((cost - limit.available(now)).max(0.0) / rate);
            let available = limit.available(now + pause);
            limit.take(cost.min(available), now + pause);
            pause
        };
        tokio::spawn(async move { running.run(io, start, pause).await });
        Self { socket, is_seated, address, status, now, heard: now, end: None }
    }
}

impl Transport for WebSocketConnection {
    fn address(&self) -> SocketAddr {
        self.address
    }

    fn receive(&mut self, now: Duration, mut each: impl FnMut(Duration, &[u8])) {
        let mut framer = self.socket.lock();
        (self.now, self.heard) = (now, self.heard.max(framer.last_heard()));
        self.end = framer.end().cloned();
        std::iter::from_fn(|| framer.next_datagram()).for_each(|(at, bytes)| each(at, &bytes));
    }

    fn last_heard(&self) -> Duration {
        self.heard
    }

    fn read(&mut self, most: usize) -> Option<Bytes> {
        self.socket.lock().read(most)
    }

    fn write(&mut self, bytes: &[u8]) -> usize {
        let mut framer = self.socket.lock();
        let taken = if framer.is_backed_up(self.now) { &[] } else { bytes };
        framer.write(taken);
        taken.len()
    }

    fn send_datagram(&mut self, bytes: &[u8]) {
        self.is_seated.store(true, Ordering::Relaxed);
        if !self.socket.lock().send_datagram(bytes, self.now) {
            self.status.metrics.websocket_skips.inc();
        }
    }

    fn flush(&mut self, now: Duration) {
        self.now = now;
        self.socket.lock().ping(now);
        self.socket.flush();
    }

    fn close(&mut self, _: Duration, farewell: &Farewell) {
        self.socket.lock().close(farewell, false);
        self.end.get_or_insert_with(|| farewell.clone());
    }

    fn end(&self) -> Option<&Farewell> {
        self.end.as_ref()
    }

    fn is_closed(&self) -> bool {
        self.end.is_some()
    }
}

impl Drop for WebSocketConnection {
    fn drop(&mut self) {
        self.close(self.now, &Reason::Unreachable.because("the server dropped the connection"));
        self.socket.flush();
    }
}
