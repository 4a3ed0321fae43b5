//! A stream and datagrams as WebSocket messages, with no I/O. `web/client/websocket.ts` is the
//! browser's side of it, and docs/wire.md has the format.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use foretick_proto::control::{Farewell, Reason};
use foretick_proto::text::plain;
use tungstenite::protocol::frame::coding::CloseCode;
use tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tungstenite::{Error, Message};

/// The first byte of a message says what the rest is.
const STREAM: u8 = 0;
const DATAGRAM: u8 = 1;
/// The most bytes after it.
const MOST_PAYLOAD: usize = 16 << 10;
/// The code that closes a connection and keeps the seat. Only the normal code gives it up.
const COMING_BACK: u16 = 4000;
/// The most bytes of a close's reason, by RFC 6455.
const MOST_REASON: usize = 123;
/// The most datagrams that wait to be taken, of which the oldest gives way, and the largest.
const MOST_DATAGRAMS: (usize, usize) = (64, 1500);
/// With this many bytes waiting to go out it is backed up. With the second, either way, it ends.
const MOST_WAITING: (usize, usize) = (64 << 10, 1 << 20);
/// The time between pings, and how much longer than the last one a ping may take.
const PING: (Duration, Duration) = (Duration::from_millis(50), Duration::from_millis(200));

/// What tungstenite reads and writes in place of a socket.
#[derive(Debug, Default)]
pub(super) struct Buffers {
    pub input: VecDeque<u8>,
    pub output: Vec<u8>,
}

impl Read for Buffers {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.input.is_empty() {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        self.input.read(bytes)
    }
}

impl Write for Buffers {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.output.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn config() -> Option<WebSocketConfig> {
    let (config, most) = (WebSocketConfig::default(), Some(1 + MOST_PAYLOAD));
    Some(
        config
            .read_buffer_size(4096)
            .write_buffer_size(0)
            .max_message_size(most)
            .max_frame_size(most),
    )
}

/// One end of a WebSocket. Times are spans since any fixed moment.
pub struct Framer {
    socket: tungstenite::WebSocket<Buffers>,
    datagrams: VecDeque<(Duration, Bytes)>,
    stream: BytesMut,
    heard: Duration,
    /// When the last ping was sent, whether it is unanswered, and how long the last answer took.
    pinged: Duration,
    awaits_pong: bool,
    round_trip: Duration,
    end: Option<Farewell>,
}

impl Framer {
    pub(super) fn new(socket: tungstenite::WebSocket<Buffers>) -> Self {
        let (datagrams, stream, heard, pinged, awaits_pong, round_trip, end) = Default::default();
        Self { socket, datagrams, stream, heard, pinged, awaits_pong, round_trip, end }
    }

    /// A client's end and a server's, as after a handshake, for tests.
    pub fn pair() -> [Self; 2] {
        let open =
            |role| tungstenite::WebSocket::from_raw_socket(Buffers::default(), role, config());
        [Role::Client, Role::Server].map(open).map(Self::new)
    }

    /// Takes the socket's next bytes, which arrived at `now`.
    pub fn receive(&mut self, bytes: &[u8], now: Duration) {
        if self.end.is_none() {
            self.socket.get_mut().input.extend(bytes);
        }
        while self.end.is_none() {
            match self.socket.read() {
                Ok(message) => self.take(message, now),
                Err(Error::Io(_)) => break,
                Err(error) => self.refuse(&error.to_string()),
            }
        }
        self.check_backlog();
    }

    fn take(&mut self, message: Message, now: Duration) {
        self.heard = now;
        match message {
            Message::Binary(bytes) => match *bytes {
                [STREAM, ref rest @ ..] => self.stream.extend_from_slice(rest),
                [DATAGRAM, ref rest @ ..] if rest.len() <= MOST_DATAGRAMS.1 => {
                    self.datagrams
                        .drain(..self.datagrams.len().saturating_sub(MOST_DATAGRAMS.0 - 1));
                    self.datagrams.push_back((now, bytes.slice(1..)));
                }
                _ => self.refuse("a message that is neither of the stream nor a datagram"),
            },
            Message::Pong(_) if self.awaits_pong => {
                (self.awaits_pong, self.round_trip) = (false, now.saturating_sub(self.pinged));
            }
            Message::Close(frame) => {
                // This sends the answer.
                self.socket.flush().ok();
                self.fail(match frame {
                    Some(frame) if frame.code == CloseCode::Normal => {
                        Reason::Left.because("the other end closed the connection")
                    }
                    Some(frame) if !frame.reason.is_empty() => {
                        Reason::Unreachable.because(plain(&frame.reason, MOST_REASON))
                    }
                    _ => Reason::Unreachable.because("the WebSocket was closed"),
                });
            }
            Message::Text(_) => self.refuse("text"),
            _ => {}
        }
    }

    fn refuse(&mut self, what: &str) {
        self.close(&Reason::Malformed.because(format!("a malformed WebSocket: {what}")), false);
    }

    fn check_backlog(&mut self) {
        if self.stream.len().max(self.socket.get_ref().output.len()) > MOST_WAITING.1 {
            self.fail(Reason::Unreachable.because("over 1 MiB waits unread on the WebSocket"));
        }
    }

    /// The next datagram, with the time that it arrived.
    pub fn next_datagram(&mut self) -> Option<(Duration, Bytes)> {
        self.datagrams.pop_front()
    }

    /// Up to `most` of the stream's next bytes, if any have come.
    pub fn read(&mut self, most: usize) -> Option<Bytes> {
        let count = most.min(self.stream.len());
        (count > 0).then(|| self.stream.split_to(count).freeze())
    }

    /// When the last message arrived.
    pub fn last_heard(&self) -> Duration {
        self.heard
    }

    /// Writes to the stream.
    pub fn write(&mut self, bytes: &[u8]) {
        bytes.chunks(MOST_PAYLOAD).for_each(|part| self.send(STREAM, part));
    }

    /// Sends a datagram unless the connection is backed up, where it would only grow stale. Returns whether it did.
    pub fn send_datagram(&mut self, bytes: &[u8], now: Duration) -> bool {
        let has_room = !self.is_backed_up(now);
        has_room.then(|| self.send(DATAGRAM, bytes)).is_some()
    }

    fn send(&mut self, kind: u8, bytes: &[u8]) {
        if self.end.is_none() {
            self.socket.send(Message::binary([&[kind], bytes].concat())).ok();
            self.check_backlog();
        }
    }

    /// Sends a ping if one is due. Browsers answer by themselves.
    pub fn ping(&mut self, now: Duration) {
        if self.end.is_none() && !self.awaits_pong && now >= self.pinged + PING.0 {
            (self.pinged, self.awaits_pong) = (now, true);
            self.socket.send(Message::Ping(Bytes::new())).ok();
        }
    }

    /// Whether what it sends is not getting through. The socket would say so only once the system's
    /// buffers and a proxy's were full, so a ping that is overdue says it first.
    pub fn is_backed_up(&self, now: Duration) -> bool {
        self.socket.get_ref().output.len() >= MOST_WAITING.0
            || (self.awaits_pong && now > self.pinged + self.round_trip + PING.1)
    }

    /// Closes it. A client that `leaves` gives up its seat.
    pub fn close(&mut self, farewell: &Farewell, leaves: bool) {
        if self.end.is_none() {
            let text = farewell.to_string();
            let code = if leaves { CloseCode::Normal } else { COMING_BACK.into() };
            let reason = text[..text.floor_char_boundary(MOST_REASON)].into();
            self.socket.close(Some(CloseFrame { code, reason })).ok();
            self.fail(farewell.clone());
        }
    }

    pub(super) fn fail(&mut self, farewell: Farewell) {
        self.end.get_or_insert(farewell);
    }

    /// Why nothing more will come, if so. After `Unreachable` the client may come back.
    pub fn end(&self) -> Option<&Farewell> {
        self.end.as_ref()
    }

    pub(super) fn has_output(&self) -> bool {
        !self.socket.get_ref().output.is_empty()
    }

    /// The bytes for the socket.
    pub fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.socket.get_mut().output)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: Duration = Duration::from_millis(10);

    fn reason(framer: &Framer) -> Option<Reason> {
        framer.end().map(Farewell::reason)
    }

    #[test]
    fn a_stalled_connection_queues_a_quarter_second_of_snapshots_and_goes_on_once_it_clears() {
        let [mut client, mut server] = Framer::pair();
        let (mut in_network, mut sent) = (Vec::new(), Vec::new());
        for tick in 0..1200 {
            server.ping(TICK * tick);
            sent.push(server.send_datagram(&[7; 300], TICK * tick));
            in_network.extend(server.take_output());
            if !(100..1100).contains(&tick) {
                client.receive(&std::mem::take(&mut in_network), TICK * tick);
                server.receive(&client.take_output(), TICK * tick);
            }
        }
        assert_eq!(sent.iter().position(|sent| !sent), Some(121));
        assert!(!sent[121..=1100].contains(&true) && !sent[1101..].contains(&false));
    }

    #[test]
    fn the_stream_and_datagrams_arrive_however_the_bytes_are_cut() {
        let ([mut client, mut server], long) = (Framer::pair(), vec![3; 3 * MOST_PAYLOAD + 1]);
        client.write(&long);
        client.send_datagram(b"input", TICK);
        client.take_output().chunks(999).for_each(|part| server.receive(part, TICK));
        assert_eq!(server.next_datagram(), Some((TICK, "input".into())));
        assert_eq!((server.read(usize::MAX), reason(&server)), (Some(long.into()), None));
    }

    #[test]
    fn only_a_normal_close_gives_up_the_seat() {
        for (leaves, expected) in [(true, Reason::Left), (false, Reason::Unreachable)] {
            let [mut client, mut server] = Framer::pair();
            client.close(&Reason::Setup.because("é".repeat(200)), leaves);
            server.receive(&client.take_output(), TICK);
            assert_eq!((reason(&server), server.has_output()), (Some(expected), true));
        }
    }

    #[test]
    fn what_nobody_reads_is_bounded() {
        let [mut client, mut server] = Framer::pair();
        for _ in 0..=MOST_WAITING.1 / MOST_PAYLOAD {
            assert_eq!(reason(&server), None);
            client.write(&[0; MOST_PAYLOAD]);
            (0..9).for_each(|_| _ = client.send_datagram(b"input", TICK));
            server.receive(&client.take_output(), TICK);
        }
        assert_eq!((reason(&server), server.datagrams.len()), (Some(Reason::Unreachable), 64));
    }
}
