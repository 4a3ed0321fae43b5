//! One dial, and the connection that comes of it, until it is closed.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foretick_link::Link;
use foretick_proto::control::{Farewell, Reason};
use foretick_shared_sim::Game;
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use super::carrier::Carrier;
use super::quic::{Turn, attend};
use super::route::Route;
use super::settings::ConnectSettings;
use super::shared::Shared;
use super::websocket::WebSocketRoute;
use crate::{DialId, DialSettings};

/// A game that has read its connection within this time is left to go on doing so.
const RUNNING: Duration = Duration::from_millis(50);

/// Gives the reason once the core has closed a dial.
type Closed = oneshot::Receiver<Farewell>;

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
        closed: Closed,
    ) {
        let outcome =
            match (&self.quic, &self.websocket, address.checked_sub(self.dials().addresses)) {
                (Some(route), _, None) => over_quic(&shared, route, (id, address), closed).await,
                (_, Some(route), Some(address)) => {
                    over_websocket(&shared, route, (id, address), closed).await
                }
                _ => unreachable!("a connection dials only the addresses that it was told of"),
            };
        if let Err(why) = outcome {
            // The game may well go on over the other carrier, and hide a wrong setting.
            if why.reason() == Reason::Certificate
                && self.quic.is_some()
                && self.websocket.is_some()
            {
                tracing::warn!("one carrier is of no use: {why}");
            }
            shared.change(|state| state.connection.closed(id, why, shared.now()));
        }
    }
}

fn open<G: Game>(shared: &Shared<G>, id: DialId, carrier: Carrier) {
    shared.change(|state| {
        state.carriers.insert(id, carrier);
        state.connection.opened(id, shared.now());
    });
    // The hello is waiting.
    shared.wake.notify_one();
}

/// Fails if the dial does.
async fn over_quic<G: Game>(
    shared: &Shared<G>,
    route: &Route,
    (id, address): (DialId, usize),
    mut closed: Closed,
) -> Result<(), Farewell> {
    let mut relay = JoinSet::new();
    let quic = tokio::select! {
        _ = &mut closed => return Ok(()),
        quic = route.dial((address, id.0), &mut relay) => quic?,
    };
    let socket = quic.socket.clone();
    open(shared, id, Carrier::Quic(quic));
    let poll = || {
        shared.change(|state| {
            state.deliver(id, shared.start);
            let is_running = state.polled.is_some_and(|at| shared.now() < at + RUNNING);
            let is_left_alone = is_running && state.connection.current() == Some(id);
            let Some(Carrier::Quic(quic)) = state.carriers.get_mut(&id) else { return Turn::Later };
            let turn = quic.next_turn();
            if is_left_alone { Turn::Later } else { turn }
        })
    };
    let why = tokio::select! { why = closed => why.ok(), () = attend(&socket, poll) => None };
    let carrier = shared.lock().carriers.remove(&id);
    if let (Some(Carrier::Quic(quic)), Some(why)) = (carrier, why) {
        quic.close(&why).await;
    }
    Ok(())
}

/// Fails if the dial does.
async fn over_websocket<G: Game>(
    shared: &Shared<G>,
    route: &WebSocketRoute,
    (id, address): (DialId, usize),
    mut closed: Closed,
) -> Result<(), Farewell> {
    let (socket, io) = tokio::select! {
        _ = &mut closed => return Ok(()),
        opened = route.dial(address) => opened?,
    };
    let (socket, deliver) =
        (Arc::new(socket), || shared.change(|state| state.deliver(id, shared.start)));
    open(shared, id, Carrier::WebSocket(socket.clone()));
    let mut running = pin!(socket.run(io, shared.start, |_| {
        deliver();
        Duration::ZERO
    }));
    let why = tokio::select! { why = closed => why.ok(), () = &mut running => None };
    deliver();
    shared.lock().carriers.remove(&id);
    if let Some(why) = why {
        socket.lock().close(&why, why.reason() != Reason::Unreachable);
        socket.flush();
        running.await;
    }
    Ok(())
}
