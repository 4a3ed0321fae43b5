//! A connection over either carrier.

use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use foretick_proto::control::Farewell;

use super::quic::QuicConnection;
use super::websocket::WebSocketConnection;
use crate::host::Transport;

#[allow(clippy::large_enum_variant, reason = "the host boxes it, and most are QUIC")]
pub enum Carrier {
    Quic(QuicConnection),
    WebSocket(WebSocketConnection),
}

macro_rules! either {
    ($carrier:ident.$($call:tt)*) => {
        match $carrier {
            Carrier::Quic(connection) => connection.$($call)*,
            Carrier::WebSocket(connection) => connection.$($call)*,
        }
    };
}

impl Transport for Carrier {
    fn address(&self) -> SocketAddr {
        either!(self.address())
    }

    fn receive(&mut self, now: Duration, each: impl FnMut(Duration, &[u8])) {
        either!(self.receive(now, each));
    }

    fn last_heard(&self) -> Duration {
        either!(self.last_heard())
    }

    fn read(&mut self, most: usize) -> Option<Bytes> {
        either!(self.read(most))
    }

    fn write(&mut self, bytes: &[u8]) -> usize {
        either!(self.write(bytes))
    }

    fn send_datagram(&mut self, bytes: &[u8]) {
        either!(self.send_datagram(bytes));
    }

    fn flush(&mut self, now: Duration) {
        either!(self.flush(now));
    }

    fn close(&mut self, now: Duration, farewell: &Farewell) {
        either!(self.close(now, farewell));
    }

    fn end(&self) -> Option<&Farewell> {
        either!(self.end())
    }

    fn is_closed(&self) -> bool {
        either!(self.is_closed())
    }

    fn is_websocket(&self) -> bool {
        matches!(self, Self::WebSocket(_))
    }
}
