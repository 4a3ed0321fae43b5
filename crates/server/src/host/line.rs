//! One QUIC connection, as datagrams and framed messages. It is native, or a browser's.
//!
//! One thread at a time owns it and drives it: [`Line::receive`], then any reads and writes, then
//! [`Line::flush`].

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use bytes::{Bytes, BytesMut};
use foretick_proto::control::{self, Farewell, MAX_TO_SERVER, Reason};
use foretick_proto::framing::Splitter;
use foretick_transport::{WEB_ALPN, explain};
use quinn_proto::crypto::rustls::HandshakeData;
use quinn_proto::{
    Connection, ConnectionHandle, Dir, EndpointEvent, Event, Incoming, StreamId, WriteError,
};

use super::courier::Batch;
use super::exchange::{Exchange, Mail, Mailbox};
use super::lock;
use super::stream::read_bytes;
use super::web::{self, Session};

/// Datagrams are cut from blocks of this size, which are reused once they have been sent.
const BLOCK: usize = 64 << 10;
/// The most packets that a connection sends at a time: a little over a stream's window.
const MOST_PACKETS: usize = 64;

/// The memory that a thread reuses for all its lines.
#[derive(Default)]
pub struct Desk {
    mail: Mail,
    packet: Vec<u8>,
    block: BytesMut,
    /// Where packets go instead of to the socket.
    pub batch: Option<Batch>,
}

pub struct Line {
    exchange: Arc<Exchange>,
    /// Until the endpoint has forgotten the connection.
    handle: Option<ConnectionHandle>,
    connection: Connection,
    mailbox: Mailbox,
    web: Option<Box<Session>>,
    stream: Option<StreamId>,
    splitter: Splitter,
    /// Whether something has happened on a stream since the last read that found nothing.
    stirred: bool,
    /// What the stream's window had no room for.
    unwritten: Vec<u8>,
    /// When the peer last proved that it is there, and a count of such proofs.
    heard: (Instant, u64),
    end: Option<Farewell>,
}

impl Line {
    pub fn accept(exchange: &Arc<Exchange>, knock: Incoming) -> Option<Box<Self>> {
        let (handle, connection, mailbox) = exchange.accept(knock)?;
        Some(Box::new(Self {
            exchange: exchange.clone(),
            handle: Some(handle),
            connection,
            mailbox,
            web: None,
            stream: None,
            splitter: Splitter::new(MAX_TO_SERVER),
            stirred: false,
            unwritten: Vec::new(),
            heard: (Instant::now(), 0),
            end: None,
        }))
    }

    pub fn address(&self) -> SocketAddr {
        self.connection.remote_address()
    }

    /// When the peer's last genuine packet arrived.
    pub fn heard(&self) -> Instant {
        self.heard.0
    }

    /// Why the connection has ended, if it has. With [`Reason::Unreachable`] the peer may come back.
    pub fn end(&self) -> Option<&Farewell> {
        self.end.as_ref()
    }

    /// Whether it has been closed, by either end, and has nothing left to say.
    pub fn is_closed(&self) -> bool {
        self.connection.is_closed()
    }

    /// Takes in its mail, and hands each datagram to `each` with the time that it arrived.
    pub fn receive(&mut self, now: Instant, desk: &mut Desk, mut each: impl FnMut(Instant, &[u8])) {
        desk.mail.append(&mut lock(&self.mailbox));
        for (at, event) in desk.mail.drain(..) {
            self.connection.handle_event(event);
            let mut proved = false;
            while let Some(datagram) = self.connection.datagrams().recv() {
                let payload = match &self.web {
                    Some(web) => datagram.strip_prefix(web.datagram_prefix()),
                    None => Some(&datagram[..]),
                };
                payload.into_iter().for_each(|payload| each(at, payload));
                proved = true;
            }
            // Anyone who has seen a packet can have junk sorted here, but none of it has frames.
            if proved || self.has_new_frames() {
                self.heard.0 = at;
            }
        }
        if self.connection.poll_timeout().is_some_and(|due| due <= now) {
            self.connection.handle_timeout(now);
        }
        self.take_events();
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
            if let Some(answer) = self.exchange.tell(handle, event) {
                self.connection.handle_event(answer);
            }
        }
        while let Some(event) = self.connection.poll() {
            match event {
                Event::Connected if self.asked_for_web() => {
                    self.web = Some(Box::new(Session::open(&mut self.connection)))
                }
                Event::Stream(_) => self.stirred = true,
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

    /// The body of the next message, if a whole one has come. A broken stream sets [`Line::end`].
    pub fn read(&mut self) -> Option<Vec<u8>> {
        if !self.stirred {
            return None;
        }
        let body = self.read_stream().unwrap_or_else(|farewell| {
            self.end.get_or_insert(farewell);
            None
        });
        self.stirred = body.is_some();
        body
    }

    fn read_stream(&mut self) -> Result<Option<Vec<u8>>, Farewell> {
        let connection = &mut self.connection;
        self.stream = match &mut self.web {
            Some(web) => web.game_stream(connection)?,
            None => self.stream.or_else(|| connection.streams().accept(Dir::Bi)),
        };
        let outcome = loop {
            let Some(stream) = self.stream else { break Ok(None) };
            match read_bytes(connection, stream, self.splitter.wanted()) {
                Ok(Some(bytes)) => match self.splitter.take(&mut &bytes[..])? {
                    Some(body) => return Ok(Some(body)),
                    None => continue,
                },
                Ok(None) => break Ok(None),
                Err(farewell) => break Err(farewell),
            }
        };
        // A browser resets its streams when it closes a session, and only the session says why.
        match (&mut self.web, outcome) {
            (Some(web), Err(farewell)) if farewell.reason() == Reason::Unreachable => {
                web.check(connection).map(|()| None)
            }
            (Some(web), Ok(None)) => web.check(connection).map(|()| None),
            (_, outcome) => outcome,
        }
    }

    /// Whether all that was written has gone into the stream.
    pub fn can_write(&self) -> bool {
        self.unwritten.is_empty()
    }

    /// Writes a framed message. Write more than a few only while [`Line::can_write`].
    pub fn write(&mut self, message: &[u8]) {
        self.unwritten.extend_from_slice(message);
        self.write_on();
    }

    fn write_on(&mut self) {
        let Some(stream) = self.stream.filter(|_| !self.unwritten.is_empty()) else { return };
        match self.connection.send_stream(stream).write(&self.unwritten) {
            Ok(count) if count < self.unwritten.len() => drop(self.unwritten.drain(..count)),
            Err(WriteError::Blocked) => {}
            Ok(_) | Err(_) => self.unwritten = Vec::new(),
        }
    }

    /// Queues a datagram for the next flush.
    pub fn send_datagram(&mut self, bytes: &[u8], desk: &mut Desk) {
        let prefix = self.web.as_ref().map_or(&[][..], |web| web.datagram_prefix());
        if desk.block.capacity() < prefix.len() + bytes.len() {
            desk.block.reserve(BLOCK);
        }
        desk.block.extend_from_slice(prefix);
        desk.block.extend_from_slice(bytes);
        // Only a peer that has asked for no datagrams goes without.
        self.connection.datagrams().send(desk.block.split().freeze(), true).ok();
    }

    /// Sends whatever is ready.
    pub fn flush(&mut self, now: Instant, desk: &mut Desk) {
        self.write_on();
        for _ in 0..MOST_PACKETS {
            desk.packet.clear();
            let Some(transmit) = self.connection.poll_transmit(now, 1, &mut desk.packet) else {
                break;
            };
            match &mut desk.batch {
                Some(batch) => batch.push(transmit, &desk.packet),
                None => self.exchange.socket.send(&transmit, &desk.packet),
            }
        }
    }

    /// Closes it at once, whatever is still on its way. The next flush tells the peer.
    pub fn close(&mut self, now: Instant, farewell: &Farewell) {
        let (code, reason) = match self.web {
            Some(_) => (web::NO_ERROR, Bytes::from(farewell.to_string())),
            None => (0, Bytes::from(control::frame(farewell)).split_off(4)),
        };
        self.connection.close(now, code.into(), reason);
        self.end.get_or_insert_with(|| farewell.clone());
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        if let Some(handle) = self.handle {
            self.exchange.tell(handle, EndpointEvent::drained());
        }
    }
}
