//! Sorts the socket's datagrams into a mailbox for each connection.
//!
//! Whichever thread wants its mail does the sorting for all. A room does so just before its tick,
//! so no packet wakes a thread.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use foretick_transport::{Keyring, server_config};
use quinn_proto::{
    Connection, ConnectionEvent, ConnectionHandle, DatagramEvent, Endpoint, EndpointEvent,
    Incoming, Transmit,
};

use super::lock;
use super::socket::{Socket, Tray};

/// The most datagrams that wait for a connection. The oldest gives way.
const MOST_MAIL: usize = 64;
/// The most first packets that wait for an answer.
const MOST_KNOCKING: usize = 512;
/// No peer has been told that it may send a larger datagram.
const LARGEST: usize = 1500;
/// The most datagrams that one thread sorts at a time.
const MOST_SORTED: usize = 8192;

/// A connection's datagrams, each with the time that it arrived.
pub type Mail = VecDeque<(Instant, ConnectionEvent)>;
pub type Mailbox = Arc<Mutex<Mail>>;

pub struct Exchange {
    pub socket: Socket,
    board: Mutex<Board>,
}

struct Board {
    endpoint: Endpoint,
    tray: Tray,
    /// By the number of each connection's handle.
    mailboxes: Vec<Option<Mailbox>>,
    knocking: VecDeque<Incoming>,
    reply: Vec<u8>,
    datagrams: u64,
}

impl Exchange {
    pub fn bind(address: SocketAddr, keyring: Arc<Keyring>) -> io::Result<Self> {
        let config = Some(server_config(keyring).into());
        let board = Board {
            endpoint: Endpoint::new(Arc::default(), config, false, None),
            tray: Tray::new(),
            mailboxes: Vec::new(),
            knocking: VecDeque::new(),
            reply: Vec::new(),
            datagrams: 0,
        };
        Ok(Self { socket: Socket::bind(address)?, board: Mutex::new(board) })
    }

    /// Sorts what has arrived, but stops after about `most` datagrams. Returns whether it stopped.
    pub fn sort_up_to(&self, most: usize) -> bool {
        // The lock is given up between batches.
        (0..most.div_ceil(quinn_udp::BATCH_SIZE)).all(|_| self.sort_batch())
    }

    /// Sorts what has arrived.
    pub fn sort(&self) {
        self.sort_up_to(MOST_SORTED);
    }

    fn sort_batch(&self) -> bool {
        let Board { endpoint, tray, mailboxes, knocking, reply, datagrams } =
            &mut *lock(&self.board);
        self.socket.receive(tray, |at, meta, bytes| {
            *datagrams += 1;
            if bytes.len() > LARGEST {
                return;
            }
            reply.clear();
            // Each gets memory of its own, or a stream that holds one byte would hold a whole block.
            match endpoint.handle(at, meta.addr, meta.dst_ip, None, bytes.into(), reply) {
                Some(DatagramEvent::ConnectionEvent(handle, event)) => {
                    if let Some(Some(mailbox)) = mailboxes.get(handle.0) {
                        let mut mail = lock(mailbox);
                        if mail.len() == MOST_MAIL {
                            mail.pop_front();
                        }
                        mail.push_back((at, event));
                    }
                }
                Some(DatagramEvent::NewConnection(knock)) if knocking.len() < MOST_KNOCKING => {
                    knocking.push_back(knock)
                }
                Some(DatagramEvent::NewConnection(knock)) => endpoint.ignore(knock),
                Some(DatagramEvent::Response(transmit)) => self.socket.send(&transmit, reply),
                None => {}
            }
        })
    }

    /// The datagrams sorted so far, and whether the system said when the last one arrived.
    pub fn traffic(&self) -> (u64, bool) {
        let board = lock(&self.board);
        (board.datagrams, board.tray.stamped)
    }

    /// The first packet of a new connection. It must be accepted, challenged or ignored.
    pub fn next_knock(&self) -> Option<Incoming> {
        lock(&self.board).knocking.pop_front()
    }

    /// Starts the handshake.
    pub fn accept(&self, knock: Incoming) -> Option<(ConnectionHandle, Connection, Mailbox)> {
        let mut accepted = None;
        self.answer(|Board { endpoint, mailboxes, reply, .. }| {
            match endpoint.accept(knock, Instant::now(), reply, None) {
                Ok((handle, connection)) => {
                    mailboxes.resize(mailboxes.len().max(handle.0 + 1), None);
                    let mailbox = mailboxes[handle.0].insert(Mailbox::default()).clone();
                    accepted = Some((handle, connection, mailbox));
                    None
                }
                Err(error) => error.response,
            }
        });
        accepted
    }

    /// Sends a QUIC Retry, which has the sender prove its address and costs no memory.
    pub fn challenge(&self, knock: Incoming) {
        self.answer(|Board { endpoint, reply, .. }| {
            endpoint
                .retry(knock, reply)
                .map_err(|error| endpoint.ignore(error.into_incoming()))
                .ok()
        });
    }

    /// A real client will knock again.
    pub fn ignore(&self, knock: Incoming) {
        lock(&self.board).endpoint.ignore(knock);
    }

    fn answer(&self, decide: impl FnOnce(&mut Board) -> Option<Transmit>) {
        let mut board = lock(&self.board);
        board.reply.clear();
        if let Some(transmit) = decide(&mut board) {
            self.socket.send(&transmit, &board.reply);
        }
    }

    /// Passes on what a connection has to tell the endpoint, and returns the answer.
    pub fn tell(&self, handle: ConnectionHandle, event: EndpointEvent) -> Option<ConnectionEvent> {
        let mut board = lock(&self.board);
        if event.is_drained() {
            board.mailboxes[handle.0] = None;
        }
        board.endpoint.handle_event(handle, event)
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        while let Some(knock) = self.next_knock() {
            self.ignore(knock);
        }
    }
}
