//! One dial, and the connection that comes of it, until it is closed.

use std::future::pending;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foretick_link::Link;
use foretick_proto::control::{Farewell, Reason};
use foretick_shared_sim::Game;
use foretick_transport::explain;
use foretick_transport::websocket::{Io, WebSocket};
use quinn::ReadError;
use tokio::sync::{mpsc, oneshot};

use super::route::{Route, Socket};
use super::settings::ConnectSettings;
use super::shared::{Carrier, Shared};
use super::websocket::WebSocketRoute;
use crate::{DialId, DialSettings};

/// The ways to a server, of which there is at least one.
pub struct Routes {
    quic: Option<Route>,
    websocket: Option<WebSocketRoute>,
}

impl Routes {
    pub async fn find(
        settings: &ConnectSettings,
        link: Option<Arc<Mutex<Link>>>,
    ) -> Result<Self, Farewell> {
        let link_is_sound =
            settings.link.map_or(Ok(()), |link| link.check().map_err(|error| error.to_string()));
        settings.client.check().and(link_is_sound).map_err(|text| Reason::Setup.because(text))?;
        if settings.address.contains("://") {
            let websocket = Some(WebSocketRoute::find(&settings.address, settings).await?);
            return Ok(Self { quic: None, websocket });
        }
        let websocket =
            async { Some(WebSocketRoute::find(settings.websocket.as_ref()?, settings).await) };
        // One name that is not found leaves the other.
        let is_missing = |why: &Farewell| why.reason() == Reason::Unreachable;
        match tokio::join!(Route::find(settings, link), websocket) {
            (_, Some(Err(why))) if !is_missing(&why) => Err(why),
            (Err(why), Some(Ok(found))) if is_missing(&why) => {
                Ok(Self { quic: None, websocket: Some(found) })
            }
            (quic, websocket) => {
                Ok(Self { quic: Some(quic?), websocket: websocket.and_then(Result::ok) })
            }
        }
    }

    pub fn dials(&self) -> DialSettings {
        DialSettings {
            addresses: self.quic.as_ref().map_or(0, |route| route.addresses.len()),
            websockets: self.websocket.as_ref().map_or(0, |route| route.addresses.len()),
            ..DialSettings::default()
        }
    }

    pub async fn dial<G: Game>(
        self: Arc<Self>,
        shared: Arc<Shared<G>>,
        (id, address): (DialId, usize),
        writes: mpsc::Receiver<Vec<u8>>,
        mut closed: oneshot::Receiver<Farewell>,
    ) {
        let failed = |why| shared.report(|state, now| state.connection.closed(id, why, now));
        match (&self.quic, &self.websocket, address.checked_sub(self.dials().addresses)) {
            (Some(route), _, None) => {
                let mut socket = None;
                let work = async {
                    failed(match route.dial(address, id.0).await {
                        Ok(opened) => carry_quic(&shared, id, socket.insert(opened), writes).await,
                        Err(why) => why,
                    });
                    pending().await
                };
                let why = tokio::select! { why = closed => why, never = work => never };
                if let (Some(socket), Ok(why)) = (socket, why) {
                    socket.close(&why).await;
                }
            }
            (_, Some(route), Some(address)) => {
                let opened = tokio::select! { _ = &mut closed => return, opened = route.dial(address) => opened };
                match opened {
                    Ok((socket, io)) => {
                        carry_websocket(&shared, id, (socket.into(), io), writes, closed).await;
                    }
                    Err(why) => failed(why),
                }
            }
            _ => unreachable!("a connection dials only the addresses that it was told of"),
        }
    }
}

/// Carries bytes both ways until the connection fails.
async fn carry_quic<G: Game>(
    shared: &Shared<G>,
    id: DialId,
    Socket { quic, writer, reader, .. }: &mut Socket,
    mut writes: mpsc::Receiver<Vec<u8>>,
) -> Farewell {
    shared.opened(id, Carrier::Quic(quic.clone()));
    // When either of these fails, so does the read, which has the server's reason.
    let write = async {
        while let Some(bytes) = writes.recv().await {
            writer.write_all(&bytes).await.ok();
        }
    };
    let datagrams = async {
        while let Ok(datagram) = quic.read_datagram().await {
            let now = shared.now();
            shared.lock().connection.receive_datagram(id, &datagram, now);
        }
    };
    let read = async {
        loop {
            match reader.read_chunk(usize::MAX, true).await {
                Ok(Some(chunk)) => {
                    shared.report(|state, now| {
                        state.connection.receive_stream(id, &chunk.bytes, now)
                    });
                }
                Err(ReadError::ConnectionLost(error)) => return explain(&error),
                _ => {
                    return Reason::Malformed
                        .because("the server ended its stream without a reason");
                }
            }
        }
    };
    let others = async {
        tokio::join!(write, datagrams);
        pending().await
    };
    tokio::select! { why = read => why, never = others => never }
}

/// Carries bytes both ways until the connection fails or is `closed`.
async fn carry_websocket<G: Game>(
    shared: &Shared<G>,
    id: DialId,
    (socket, io): (Arc<WebSocket>, Box<dyn Io>),
    mut writes: mpsc::Receiver<Vec<u8>>,
    mut closed: oneshot::Receiver<Farewell>,
) {
    shared.opened(id, Carrier::WebSocket(socket.clone()));
    let deliver = || {
        // The connection's lock comes first, as when a datagram is sent.
        let (mut state, now) = (shared.lock(), shared.now());
        let (connection, mut framer) = (&mut state.connection, socket.lock());
        if let Some(bytes) = framer.read(usize::MAX) {
            connection.receive_stream(id, &bytes, now);
            shared.wake.notify_one();
        }
        while let Some((at, datagram)) = framer.next_datagram() {
            connection.receive_datagram(id, &datagram, at);
        }
        // A server that means to end a seat says so on the stream.
        if let Some(why) = framer.end() {
            let is_faulty = why.reason() == Reason::Malformed;
            let reason = if is_faulty { Reason::Malformed } else { Reason::Unreachable };
            connection.closed(id, reason.because(why.to_string()), now);
            shared.wake.notify_one();
        }
    };
    let mut running = pin!(socket.run(io, shared.start, |_| {
        deliver();
        Duration::ZERO
    }));
    let why = loop {
        tokio::select! {
            biased;
            Some(bytes) = writes.recv() => socket.lock().write(&bytes),
            why = &mut closed => break why,
            () = &mut running => {
                deliver();
                return;
            }
        }
        socket.flush();
    };
    if let Ok(why) = why {
        socket.lock().close(&why, why.reason() != Reason::Unreachable);
        socket.flush();
        running.await;
    }
}
