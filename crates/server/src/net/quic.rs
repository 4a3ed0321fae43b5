//! One QUIC connection as a host's transport. It is native, or a browser's.

use std::cell::RefCell;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use foretick_proto::control::{Farewell, Reason};
use foretick_transport::{WEB_ALPN, close_reason, explain, read_bytes};
use quinn_proto::crypto::rustls::HandshakeData;
use quinn_proto::{
    Connection, ConnectionHandle, Dir, EndpointEvent, Event, Incoming, StreamId, WriteError,
};

use super::endpoint::{Endpoint, Inbox, Packets};
use super::send_thread::Batch;
use super::webtransport::{self, Session};
use crate::host::Transport;
use crate::lock;

/// Datagrams are cut from blocks of this size, which are reused once they have been sent.
const BLOCK: usize = 64 << 10;
/// The most packets that a connection sends at a time: a little over a stream's window.
const MOST_PACKETS: usize = 64;

thread_local! {
    /// The memory that a thread reuses for all its connections.
    static RECEIVED: RefCell<Packets> = RefCell::default();
    static PACKET: RefCell<Vec<u8>> = RefCell::default();
    static DATAGRAMS: RefCell<BytesMut> = RefCell::default();
    /// Where this thread's packets go instead of to the socket.
    pub static BATCH: RefCell<Option<Batch>> = RefCell::default();
}

pub struct QuicConnection {
    endpoint: Arc<Endpoint>,
    /// Until the endpoint has forgotten the connection.
    handle: Option<ConnectionHandle>,
    connection: Connection,
    inbox: Inbox,
    web: Option<Box<Session>>,
    stream: Option<StreamId>,
    /// Whether something has happened on a stream since the last read that found nothing.
    readable: bool,
    /// When the peer last proved that it is there, and a count of such proofs.
    heard: (Instant, u64),
    end: Option<Farewell>,
}

impl QuicConnection {
    pub fn accept(endpoint: &Arc<Endpoint>, incoming: Incoming) -> Option<Self> {
        let (handle, connection, inbox) = endpoint.accept(incoming)?;
        Some(Self {
            endpoint: endpoint.clone(),
            handle: Some(handle),
            connection,
            inbox,
            web: None,
            stream: None,
            readable: false,
            heard: (Instant::now(), 0),
            end: None,
        })
    }

    fn has_new_frames(&mut self) -> bool {
        let frames = self.connection.stats().frame_rx;
        let count = frames.acks + frames.ping + frames.stream;
        std::mem::replace(&mut self.heard.1, count) != count
    }

    fn take_events(&mut self) {
        while let Some(event) = self.connection.poll_endpoint_events() {
            let Some(handle) = self.handle else { continue };
            self.handle = self.handle.filter(|_| !event.is_drained());
            if let Some(answer) = self.endpoint.tell(handle, event) {
                self.connection.handle_event(answer);
            }
        }
        while let Some(event) = self.connection.poll() {
            match event {
                Event::Connected if self.asked_for_web() => {
                    self.web = Some(Box::new(Session::open(&mut self.connection)))
                }
                Event::Stream(_) => self.readable = true,
                Event::ConnectionLost { reason } => {
                    self.end.get_or_insert_with(|| explain(&reason));
                }
                _ => {}
            }
        }
    }

    fn asked_for_web(&self) -> bool {
        let data = self.connection.crypto_session().handshake_data();
        let data = data.and_then(|data| data.downcast::<HandshakeData>().ok());
        data.is_some_and(|data| data.protocol.as_deref() == Some(WEB_ALPN))
    }

    fn read_stream(&mut self, most: usize) -> Result<Option<Bytes>, Farewell> {
        let connection = &mut self.connection;
        self.stream = match &mut self.web {
            Some(web) => web.game_stream(connection)?,
            None => self.stream.or_else(|| connection.streams().accept(Dir::Bi)),
        };
        let outcome = self.stream.map_or(Ok(None), |stream| read_bytes(connection, stream, most));
        // A browser resets its streams when it closes a session, and only the session says why.
        match (&mut self.web, outcome) {
            (Some(web), Err(farewell)) if farewell.reason() == Reason::Unreachable => {
                web.check(connection).map(|()| None)
            }
            (Some(web), Ok(None)) => web.check(connection).map(|()| None),
            (_, outcome) => outcome,
        }
    }
}

impl Transport for QuicConnection {
    fn address(&self) -> SocketAddr {
        self.connection.remote_address()
    }

    fn receive(&mut self, now: Duration, mut each: impl FnMut(Duration, &[u8])) {
        let (start, mut packets) = (self.endpoint.start, RECEIVED.take());
        packets.append(&mut lock(&self.inbox));
        for (at, event) in packets.drain(..) {
            self.connection.handle_event(event);
            let mut proved = false;
            while let Some(datagram) = self.connection.datagrams().recv() {
                let payload = match &self.web {
                    Some(web) => datagram.strip_prefix(web.datagram_prefix()),
                    None => Some(&datagram[..]),
                };
                payload.into_iter().for_each(|payload| each(at - start, payload));
                proved = true;
            }
            // Anyone who has seen a packet can have junk sorted here, but none of it has frames.
            if proved || self.has_new_frames() {
                self.heard.0 = at;
            }
        }
        RECEIVED.set(packets);
        if self.connection.poll_timeout().is_some_and(|due| due <= start + now) {
            self.connection.handle_timeout(start + now);
        }
        self.take_events();
    }

    fn last_heard(&self) -> Duration {
        self.heard.0 - self.endpoint.start
    }

    fn read(&mut self, most: usize) -> Option<Bytes> {
        if !self.readable {
            return None;
        }
        let bytes = self.read_stream(most).unwrap_or_else(|farewell| {
            self.end.get_or_insert(farewell);
            None
        });
        self.readable = bytes.is_some();
        bytes
    }

    fn write(&mut self, bytes: &[u8]) -> usize {
        match self.stream.map(|stream| self.connection.send_stream(stream).write(bytes)) {
            Some(Ok(count)) => count,
            None | Some(Err(WriteError::Blocked)) => 0,
            // Nobody reads the stream any more.
            Some(Err(_)) => bytes.len(),
        }
    }

    fn send_datagram(&mut self, bytes: &[u8]) {
        let prefix = self.web.as_ref().map_or(&[][..], |web| web.datagram_prefix());
        let datagram = DATAGRAMS.with_borrow_mut(|block| {
            if block.capacity() < prefix.len() + bytes.len() {
                block.reserve(BLOCK);
            }
            block.extend_from_slice(prefix);
            block.extend_from_slice(bytes);
            block.split().freeze()
        });
        // Only a peer that has asked for no datagrams goes without.
        self.connection.datagrams().send(datagram, true).ok();
    }

    fn flush(&mut self, now: Duration) {
        let now = self.endpoint.start + now;
        PACKET.with_borrow_mut(|packet| {
            for _ in 0..MOST_PACKETS {
                packet.clear();
                let Some(transmit) = self.connection.poll_transmit(now, 1, packet) else { break };
                BATCH.with_borrow_mut(|batch| match batch {
                    Some(batch) => batch.push(transmit, packet),
                    None => self.endpoint.socket.send(&transmit, packet),
                });
            }
        });
    }

    fn close(&mut self, now: Duration, farewell: &Farewell) {
        let (code, reason) = match self.web {
            Some(_) => (webtransport::NO_ERROR, Bytes::from(farewell.to_string())),
            None => (0, close_reason(farewell)),
        };
        self.connection.close(self.endpoint.start + now, code.into(), reason);
        self.end.get_or_insert_with(|| farewell.clone());
    }

    fn end(&self) -> Option<&Farewell> {
        self.end.as_ref()
    }

    fn is_closed(&self) -> bool {
        self.connection.is_closed()
    }
}

impl Drop for QuicConnection {
    fn drop(&mut self) {
        if let Some(handle) = self.handle {
            self.endpoint.tell(handle, EndpointEvent::drained());
        }
    }
}
