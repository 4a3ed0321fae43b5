//! An open connection over either carrier, and how its bytes reach the core.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foretick_proto::control::Reason;
use foretick_shared_sim::Game;
use foretick_transport::websocket::WebSocket;

use super::quic::Quic;
use crate::{Connection, DialId};

pub enum Carrier {
    Quic(Box<Quic>),
    WebSocket(Arc<WebSocket>),
}

impl Carrier {
    /// Hands the core what has come, and the end if that has. Its times count from `start`.
    pub fn deliver<G: Game>(&mut self, id: DialId, core: &mut Connection<G>, start: Instant) {
        let end = match self {
            Self::Quic(quic) => {
                quic.poll(|at, datagram| core.receive_datagram(id, datagram, at - start));
                while let Some(bytes) = quic.read() {
                    core.receive_stream(id, &bytes, start.elapsed());
                }
                quic.end.clone()
            }
            Self::WebSocket(socket) => {
                let mut framer = socket.lock();
                if let Some(bytes) = framer.read(usize::MAX) {
                    core.receive_stream(id, &bytes, start.elapsed());
                }
                while let Some((at, datagram)) = framer.next_datagram() {
                    core.receive_datagram(id, &datagram, at);
                }
                // A server that means to end a seat says so on the stream.
                framer.end().map(|why| match why.reason() {
                    Reason::Malformed => why.clone(),
                    _ => Reason::Unreachable.because(why.to_string()),
                })
            }
        };
        end.into_iter().for_each(|why| core.closed(id, why, start.elapsed()));
    }

    /// Writes to the stream.
    pub fn write(&mut self, bytes: &[u8]) {
        match self {
            Self::Quic(quic) => quic.write(bytes),
            Self::WebSocket(socket) => socket.lock().write(bytes),
        }
        self.flush();
    }

    pub fn send_datagram(&mut self, bytes: &[u8], now: Duration) {
        match self {
            Self::Quic(quic) => quic.send_datagram(bytes),
            Self::WebSocket(socket) => _ = socket.lock().send_datagram(bytes, now),
        }
        self.flush();
    }

    pub fn flush(&mut self) {
        match self {
            Self::Quic(quic) => quic.flush(),
            Self::WebSocket(socket) => socket.flush(),
        }
    }
}
