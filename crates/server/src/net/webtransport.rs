//! The little of HTTP/3 that turns a browser's connection into one WebTransport session.
//!
//! The browser's first stream asks for the session, and later says how it ends. Its second is the
//! game's. Its one-way streams are never read: our settings allow no dynamic table of headers, so
//! they hold nothing that we need.

use foretick_proto::control::{Farewell, Reason};
use foretick_transport::read_bytes;
use quinn_proto::{Connection, Dir, StreamId};
use web_transport_proto::{
    Capsule, ConnectError, ConnectRequest, ConnectResponse, Frame, Settings, VarInt,
};

/// HTTP/3's code for a close without a fault.
pub const NO_ERROR: u32 = 0x100;
/// The code with which a page closes a session that it means to replace.
const COMING_BACK: u32 = 1;
/// The most bytes on the session's own stream, in all.
const MOST_BYTES: usize = 8 << 10;

pub struct Session {
    /// The stream that asks for it.
    request: Option<StreamId>,
    granted: bool,
    /// What has come on that stream and is not yet whole, and how much more may come.
    partial: Vec<u8>,
    bytes_left: usize,
    /// The contents of its data frames that are not yet a whole capsule.
    capsules: Vec<u8>,
    /// The game's stream, and how much of its heading has come.
    game: Option<(StreamId, usize)>,
}

/// A client's first stream has the id 0, so every session is session 0. The game's stream starts
/// with its type, 0x41, and that number, and each datagram starts with a quarter of the number.
const STREAM_HEADING: &[u8] = &[0x40, 0x41, 0];
const DATAGRAM_PREFIX: &[u8] = &[0];

impl Session {
    /// Tells the browser that WebTransport is on offer.
    pub fn open(connection: &mut Connection) -> Self {
        let (mut settings, mut bytes) = (Settings::default(), Vec::new());
        settings.enable_webtransport(1);
        settings.encode(&mut bytes);
        // A peer that has left no room for these few bytes runs out of time to say hello.
        if let Some(stream) = connection.streams().open(Dir::Uni) {
            connection.send_stream(stream).write(&bytes).ok();
        }
        Self {
            request: None,
            granted: false,
            partial: Vec::new(),
            bytes_left: MOST_BYTES,
            capsules: Vec::new(),
            game: None,
        }
    }

    pub fn datagram_prefix(&self) -> &'static [u8] {
        DATAGRAM_PREFIX
    }

    /// Takes the handshake as far as it goes. Returns the game's stream once its messages begin.
    pub fn game_stream(
        &mut self,
        connection: &mut Connection,
    ) -> Result<Option<StreamId>, Farewell> {
        if !self.granted {
            self.grant(connection)?;
        }
        if self.granted && self.game.is_none() {
            self.game = connection.streams().accept(Dir::Bi).map(|stream| (stream, 0));
        }
        let Some((stream, read)) = &mut self.game else { return Ok(None) };
        while *read < STREAM_HEADING.len() {
            let Some(bytes) = read_bytes(connection, *stream, STREAM_HEADING.len() - *read)? else {
                return Ok(None);
            };
            if !STREAM_HEADING[*read..].starts_with(&bytes) {
                return Err(malformed("a stream that is not of its session"));
            }
            *read += bytes.len();
        }
        Ok(Some(*stream))
    }

    fn grant(&mut self, connection: &mut Connection) -> Result<(), Farewell> {
        self.request = self.request.or_else(|| connection.streams().accept(Dir::Bi));
        let Some(stream) = self.request else { return Ok(()) };
        self.gather(connection)?;
        let mut rest = self.partial.as_slice();
        match ConnectRequest::decode(&mut rest) {
            Ok(_) => drop(self.partial.drain(..self.partial.len() - rest.len())),
            Err(ConnectError::UnexpectedEnd) => return Ok(()),
            Err(_) => return Err(malformed("a request that is not for a WebTransport session")),
        }
        let mut bytes = Vec::new();
        ConnectResponse::OK.encode(&mut bytes).expect("a plain 200 encodes");
        connection.send_stream(stream).write(&bytes).ok();
        self.granted = true;
        Ok(())
    }

    /// Reads what has come on the session's own stream.
    fn gather(&mut self, connection: &mut Connection) -> Result<(), Farewell> {
        let Some(stream) = self.request else { return Ok(()) };
        while let Some(bytes) = read_bytes(connection, stream, self.bytes_left + 1)? {
            let left = self.bytes_left.checked_sub(bytes.len());
            self.bytes_left = left.ok_or_else(|| malformed("too much on its session's stream"))?;
            self.partial.extend_from_slice(&bytes);
        }
        Ok(())
    }

    /// Fails if the browser has ended the session.
    pub fn check(&mut self, connection: &mut Connection) -> Result<(), Farewell> {
        if !self.granted {
            return Ok(());
        }
        let outcome = self.gather(connection);
        while let Some((frame, contents, rest)) = split_frame(&self.partial) {
            if frame == Frame::DATA {
                self.capsules.extend_from_slice(contents);
            }
            self.partial = rest.to_vec();
        }
        let mut rest = self.capsules.as_slice();
        while let Ok(capsule) = Capsule::decode(&mut rest) {
            if let Capsule::CloseWebTransportSession { code, .. } = capsule {
                return Err(match code {
                    COMING_BACK => Reason::Unreachable.because("the client is coming back"),
                    _ => Reason::Left.because("the client left"),
                });
            }
        }
        outcome
    }
}

/// The type and contents of the first frame, if it is whole, and what follows it.
fn split_frame(mut bytes: &[u8]) -> Option<(Frame, &[u8], &[u8])> {
    let (frame, length) = (Frame::decode(&mut bytes).ok()?, VarInt::decode(&mut bytes).ok()?);
    let (contents, rest) = bytes.split_at_checked(length.into_inner().try_into().ok()?)?;
    Some((frame, contents, rest))
}

fn malformed(what: &str) -> Farewell {
    Reason::Malformed.because(format!("the browser sent {what}"))
}
