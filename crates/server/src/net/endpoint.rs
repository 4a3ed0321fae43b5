//! Sorts the socket's datagrams into an inbox for each connection.
//!
//! Whichever thread wants its packets does the sorting for all. A room does so just before its tick,
//! so no packet wakes a thread.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use foretick_transport::{Arrivals, Keyring, ReadBuffer, Socket, server_config, server_socket};
use quinn_proto::{
    Connection, ConnectionEvent, ConnectionHandle, DatagramEvent, EndpointEvent, Incoming, Transmit,
};

use crate::lock;

/// The most datagrams that wait for a connection. The oldest gives way.
const MOST_WAITING: usize = 64;
/// The most first packets that wait for an answer.
const MOST_FIRST_PACKETS: usize = 512;
/// No peer has been told that it may send a larger datagram.
const LARGEST: usize = 1500;
/// The most datagrams that one thread sorts at a time.
const MOST_SORTED: usize = 8192;

/// A connection's datagrams, each with the time that it arrived.
pub type Packets = VecDeque<(Instant, ConnectionEvent)>;
pub type Inbox = Arc<Mutex<Packets>>;

pub struct Endpoint {
    pub socket: Socket,
    /// The host's times count from here.
    pub start: Instant,
    inner: Mutex<Inner>,
}

struct Inner {
    endpoint: quinn_proto::Endpoint,
    buffer: ReadBuffer,
    arrivals: Arrivals,
    /// By the number of each connection's handle.
    inboxes: Vec<Option<Inbox>>,
    first_packets: VecDeque<Incoming>,
    reply: Vec<u8>,
    datagrams: u64,
}

impl Endpoint {
    pub fn bind(address: SocketAddr, keyring: Arc<Keyring>) -> io::Result<Self> {
        let config = Some(server_config(keyring).into());
        let inner = Inner {
            endpoint: quinn_proto::Endpoint::new(Arc::default(), config, false, None),
            buffer: ReadBuffer::default(),
            arrivals: Arrivals::default(),
            inboxes: Vec::new(),
            first_packets: VecDeque::new(),
            reply: Vec::new(),
            datagrams: 0,
        };
        Ok(Self {
            socket: Socket::new(server_socket(address)?)?,
            start: Instant::now(),
            inner: Mutex::new(inner),
        })
    }

    /// Sorts what has arrived, but stops after about `most` datagrams. Returns whether it stopped.
    pub fn sort_up_to(&self, most: usize) -> bool {
        // The lock is given up between batches.
        (0..most.div_ceil(Socket::BATCH)).all(|_| self.sort_batch())
    }

    /// Sorts what has arrived.
    pub fn sort(&self) {
        self.sort_up_to(MOST_SORTED);
    }

    fn sort_batch(&self) -> bool {
        let Inner { endpoint, buffer, arrivals, inboxes, first_packets, reply, datagrams } =
            &mut *lock(&self.inner);
        self.socket.receive(buffer, arrivals, |at, meta, bytes| {
            *datagrams += 1;
            if bytes.len() > LARGEST {
                return;
            }
            reply.clear();
            // Each gets memory of its own, or a stream that holds one byte would hold a whole block.
            match endpoint.handle(at, meta.addr, meta.dst_ip, None, bytes.into(), reply) {
                Some(DatagramEvent::ConnectionEvent(handle, event)) => {
                    if let Some(Some(inbox)) = inboxes.get(handle.0) {
                        let mut packets = lock(inbox);
                        if packets.len() == MOST_WAITING {
                            packets.pop_front();
                        }
                        packets.push_back((at, event));
                    }
                }
                Some(DatagramEvent::NewConnection(incoming))
                    if first_packets.len() < MOST_FIRST_PACKETS =>
                {
                    first_packets.push_back(incoming)
                }
                Some(DatagramEvent::NewConnection(incoming)) => endpoint.ignore(incoming),
                Some(DatagramEvent::Response(transmit)) => self.socket.send(&transmit, reply),
                None => {}
            }
        })
    }

    /// The datagrams sorted so far, and whether the system said when the last one arrived.
    pub fn traffic(&self) -> (u64, bool) {
        let inner = lock(&self.inner);
        (inner.datagrams, inner.arrivals.stamped)
    }

    /// The first packet of a new connection. It must be accepted, challenged or ignored.
    pub fn next_first_packet(&self) -> Option<Incoming> {
        lock(&self.inner).first_packets.pop_front()
    }

    /// Starts the handshake.
    pub fn accept(&self, incoming: Incoming) -> Option<(ConnectionHandle, Connection, Inbox)> {
        let mut accepted = None;
        self.answer(|Inner { endpoint, inboxes, reply, .. }| {
            match endpoint.accept(incoming, Instant::now(), reply, None) {
                Ok((handle, connection)) => {
                    inboxes.resize(inboxes.len().max(handle.0 + 1), None);
                    let inbox = inboxes[handle.0].insert(Inbox::default()).clone();
                    accepted = Some((handle, connection, inbox));
                    None
                }
                Err(error) => error.response,
            }
        });
        accepted
    }

    /// Sends a QUIC Retry, which has the sender prove its address and costs no memory.
    pub fn challenge(&self, incoming: Incoming) {
        self.answer(|Inner { endpoint, reply, .. }| {
            endpoint
                .retry(incoming, reply)
                .map_err(|error| endpoint.ignore(error.into_incoming()))
                .ok()
        });
    }

    /// A real client will send it again.
    pub fn ignore(&self, incoming: Incoming) {
        lock(&self.inner).endpoint.ignore(incoming);
    }

    fn answer(&self, decide: impl FnOnce(&mut Inner) -> Option<Transmit>) {
        let mut inner = lock(&self.inner);
        inner.reply.clear();
        if let Some(transmit) = decide(&mut inner) {
            self.socket.send(&transmit, &inner.reply);
        }
    }

    /// Passes on what a connection has to tell the endpoint, and returns the answer.
    pub fn tell(&self, handle: ConnectionHandle, event: EndpointEvent) -> Option<ConnectionEvent> {
        let mut inner = lock(&self.inner);
        if event.is_drained() {
            inner.inboxes[handle.0] = None;
        }
        inner.endpoint.handle_event(handle, event)
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        while let Some(incoming) = self.next_first_packet() {
            self.ignore(incoming);
        }
    }
}
