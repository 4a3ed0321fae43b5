//! One QUIC connection and its stream, on a UDP socket of their own.
//!
//! Any thread can poll it. A game that is running does so on its frames, so that no packet wakes a thread or
//! crosses to another. The network's thread [attends](attend) to it the rest of the time.

use std::cell::RefCell;
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes, BytesMut};
use foretick_proto::control::{Farewell, Reason};
use foretick_transport::{
    Arrivals, ReadBuffer, Socket, close_reason, explain, local_for, read_bytes,
};
use quinn_proto::{
    ClientConfig, Connection, ConnectionHandle, DatagramEvent, Dir, Endpoint, Event, StreamId,
};
use tokio::io::Interest;
use tokio::time::{sleep, timeout_at};

/// The datagrams that are read at a time, and the most reads in one poll.
const BATCH: usize = 4;
const MOST_READS: usize = 128;
/// The most bytes that wait for the stream: far more than its window of events.
const MOST_UNWRITTEN: usize = 1 << 20;
/// The longest that the network's thread waits for a packet, and how long it leaves a running game to itself.
const WAITS: (Duration, Duration) = (Duration::from_millis(25), Duration::from_millis(100));

thread_local! {
    /// The memory that a thread reads all its sockets into.
    static BUFFER: RefCell<ReadBuffer<BATCH>> = RefCell::default();
}

pub struct Quic {
    pub socket: Arc<Socket>,
    pub arrivals: Arrivals,
    endpoint: Endpoint,
    handle: ConnectionHandle,
    connection: Connection,
    /// It opens once the handshake is over.
    stream: Option<StreamId>,
    /// Whether something has happened on it since the last read that found nothing.
    readable: bool,
    unwritten: BytesMut,
    packet: Vec<u8>,
    /// Why it has ended. Bytes from before that may be left to read.
    pub end: Option<Farewell>,
}

impl Quic {
    pub fn connect(config: ClientConfig, server: SocketAddr, name: &str) -> io::Result<Self> {
        let socket = Arc::new(Socket::new(UdpSocket::bind(local_for(server))?)?);
        let mut endpoint = Endpoint::new(Arc::default(), None, false, None);
        let (handle, connection) =
            endpoint.connect(Instant::now(), config, server, name).map_err(io::Error::other)?;
        let (arrivals, stream, readable, unwritten, packet, end) = Default::default();
        Ok(Self {
            socket,
            arrivals,
            endpoint,
            handle,
            connection,
            stream,
            readable,
            unwritten,
            packet,
            end,
        })
    }

    pub fn is_open(&self) -> bool {
        self.stream.is_some()
    }

    /// Takes in what has arrived, hands each datagram to `each` with the time that it did, and answers.
    pub fn poll(&mut self, mut each: impl FnMut(Instant, &[u8])) {
        let Self { socket, arrivals, endpoint, connection, packet, .. } = self;
        let mut take = |at, from, bytes: &[u8]| {
            let event = endpoint.handle(at, from, None, None, bytes.into(), packet);
            packet.clear();
            if let Some(DatagramEvent::ConnectionEvent(_, event)) = event {
                connection.handle_event(event);
            }
            while let Some(datagram) = connection.datagrams().recv() {
                each(at, &datagram);
            }
        };
        BUFFER.with_borrow_mut(|buffer| {
            (0..MOST_READS).all(|_| {
                socket.receive(buffer, arrivals, |at, meta, bytes| take(at, meta.addr, bytes))
            })
        });
        let now = Instant::now();
        if connection.poll_timeout().is_some_and(|due| due <= now) {
            connection.handle_timeout(now);
        }
        while let Some(event) = connection.poll_endpoint_events() {
            endpoint
                .handle_event(self.handle, event)
                .into_iter()
                .for_each(|it| connection.handle_event(it));
        }
        while let Some(event) = connection.poll() {
            match event {
                Event::Connected => self.stream = connection.streams().open(Dir::Bi),
                Event::Stream(_) => self.readable = true,
                Event::ConnectionLost { reason } => _ = self.end.get_or_insert(explain(&reason)),
                _ => {}
            }
        }
    }

    /// The stream's next bytes, if any have come.
    pub fn read(&mut self) -> Option<Bytes> {
        let stream = self.stream.filter(|_| self.readable)?;
        let bytes = read_bytes(&mut self.connection, stream, usize::MAX).unwrap_or_else(|_| {
            let why = "the server ended its stream without a reason";
            self.end.get_or_insert(Reason::Malformed.because(why));
            None
        });
        self.readable = bytes.is_some();
        bytes
    }

    pub fn write(&mut self, bytes: &[u8]) {
        if self.unwritten.len() < MOST_UNWRITTEN {
            self.unwritten.extend_from_slice(bytes);
        } else {
            self.end.get_or_insert(Reason::Unreachable.because("the server does not read"));
        }
    }

    pub fn send_datagram(&mut self, bytes: &[u8]) {
        self.connection.datagrams().send(Bytes::copy_from_slice(bytes), true).ok();
    }

    /// Sends whatever is ready. The stream's window bounds that.
    pub fn flush(&mut self) {
        if let Some(stream) = self.stream.filter(|_| !self.unwritten.is_empty()) {
            let written = self.connection.send_stream(stream).write(&self.unwritten);
            self.unwritten.advance(written.unwrap_or(0));
        }
        let now = Instant::now();
        while let Some(transmit) = self.connection.poll_transmit(now, 1, &mut self.packet) {
            self.socket.send(&transmit, &self.packet);
            self.packet.clear();
        }
    }

    /// Flushes it, and says when to poll it next if no packet comes first.
    pub fn next_turn(&mut self) -> Turn {
        self.flush();
        let latest = Instant::now() + WAITS.0;
        Turn::At(self.connection.poll_timeout().map_or(latest, |due| due.min(latest)))
    }

    /// Tells the server why, and returns once that has had time to get there.
    pub async fn close(mut self: Box<Self>, farewell: &Farewell) {
        self.connection.close(Instant::now(), 0u8.into(), close_reason(farewell));
        attend(&self.socket.clone(), || {
            self.poll(|_, _| {});
            if self.connection.is_drained() { Turn::Never } else { self.next_turn() }
        })
        .await;
    }
}

/// When the network's thread is to poll a connection again.
pub enum Turn {
    /// When a packet comes, or else at this time.
    At(Instant),
    /// In a while, since the game is polling it.
    Later,
    Never,
}

/// Calls `poll` whenever it asks.
pub async fn attend(socket: &Socket, mut poll: impl FnMut() -> Turn) {
    let mut watched = None;
    loop {
        match poll() {
            Turn::Never => return,
            Turn::Later => {
                watched = None;
                sleep(WAITS.1).await;
            }
            Turn::At(due) => {
                watched = watched.or_else(|| socket.watch().ok());
                let Some(handle) = &watched else {
                    sleep(Duration::from_millis(1)).await;
                    continue;
                };
                timeout_at(due.into(), handle.readable()).await.ok();
                // The poll that follows reads all that there is.
                let emptied = || Err::<(), _>(io::ErrorKind::WouldBlock.into());
                handle.try_io(Interest::READABLE, emptied).ok();
                tokio::task::yield_now().await;
            }
        }
    }
}
