//! The game's end of a native connection.

use std::ops::Deref;
use std::sync::{Arc, PoisonError};
use std::time::Instant;

use foretick_link::Link;
use foretick_proto::control::{Farewell, Reason};
use foretick_proto::setup::PackedSetup;
use foretick_proto::text::plain;
use foretick_shared_sim::{Game, Scene, SendError};

use super::driver;
use super::network::Network;
use super::settings::ConnectSettings;
use super::shared::Shared;
use crate::{ClientSettings, Notice, Session};

/// Dropping it leaves the room.
struct Handle<G: Game> {
    shared: Arc<Shared<G>>,
    _network: Option<Arc<Network>>,
}

impl<G: Game> Drop for Handle<G> {
    fn drop(&mut self) {
        self.shared.change(|state| state.connection.leave());
    }
}

/// A client on its way into a room. Dropping it gives up.
pub struct Connecting<G: Game> {
    handle: Option<Handle<G>>,
    address: String,
    settings: ClientSettings,
}

impl<G: Game> Connecting<G> {
    /// The client or the reason that there is none, once either is known. It does not block.
    pub fn poll(&mut self) -> Option<Result<Client<G>, Farewell>> {
        let Some(Handle { shared, .. }) = &self.handle else {
            return Some(Err(Reason::Left.because("this attempt to connect is over")));
        };
        let state = shared.lock();
        let session = state.connection.start_session(&self.settings, shared.now());
        let outcome = session.map(Ok).or_else(|| state.connection.farewell().cloned().map(Err))?;
        drop(state);
        let handle = self.handle.take()?;
        Some(outcome.map(|session| Client { session, handle }).map_err(|why| {
            why.reason().because(format!("cannot join {}: {why}", plain(&self.address, 256)))
        }))
    }

    /// The share of the level that has been downloaded, from 0 to 1.
    pub fn progress(&self) -> f32 {
        self.handle.as_ref().map_or(1.0, |handle| handle.shared.lock().connection.progress())
    }

    /// Blocks until the client has joined.
    ///
    /// # Errors
    /// If the server cannot be reached or refuses it.
    pub fn wait(mut self) -> Result<Client<G>, Farewell> {
        loop {
            if let Some(outcome) = self.poll() {
                return outcome;
            }
            if let Some(Handle { shared, .. }) = &self.handle {
                let joining = shared.joined.wait_while(shared.lock(), |state| state.is_joining());
                drop(joining.unwrap_or_else(PoisonError::into_inner));
            }
        }
    }
}

/// A player or a spectator in a room on a server. It needs no async code: call
/// [`update`](Client::update), [`poll`](Client::poll) and [`draw`](Client::draw) on every frame.
///
/// It dereferences to its [`Session`], which has the figures and the exact states. Dropping it leaves,
/// without waiting. If the process then ends, it stays for up to 500 ms so that the server hears.
pub struct Client<G: Game> {
    pub(super) session: Session<G>,
    handle: Handle<G>,
}

impl<G: Game> Client<G> {
    /// Starts to connect, to fetch the level and to join, on a thread that all clients share.
    pub fn connect(settings: ConnectSettings) -> Connecting<G> {
        let shared = Arc::new(Shared::new(&settings));
        let (address, client) = (settings.address.clone(), settings.client.clone());
        let network = Network::shared();
        match &network {
            Ok(network) => network.spawn(driver::run(shared.clone(), settings)),
            Err(error) => {
                let text = format!("cannot start the network thread: {error}");
                shared.lock().connection.end(Reason::Unreachable.because(text));
            }
        }
        let handle = Some(Handle { shared, _network: network.ok() });
        Connecting { handle, address, settings: client }
    }

    /// Takes this frame's input, runs the ticks that are due, and sends them.
    ///
    /// # Errors
    /// Once the connection has ended, with the reason. Events from before that can still be polled.
    pub fn update(&mut self, input: &G::Input) -> Result<(), Farewell> {
        self.receive()?;
        let now = self.start().elapsed();
        match (self.session.update(now, input), self.handle.shared.lock().current()) {
            (Some(datagram), Some(carrier)) => carrier.send_datagram(datagram, now),
            (None, Some(carrier)) => carrier.flush(),
            (_, None) => {}
        }
        Ok(())
    }

    /// What to draw now. Call it once a frame: the next shot is aimed at what it returned. A game
    /// that has nothing to show, as in a minimised window, can leave it out.
    pub fn draw(&mut self) -> &Scene<G::State> {
        self.begin_frame();
        self.session.scene()
    }

    /// The next thing that has happened. Call it until it returns `None`.
    pub fn poll(&mut self) -> Option<Notice<G>> {
        self.session.poll()
    }

    /// Sends an event to the server's rules, reliably and in order.
    ///
    /// # Errors
    /// If the event is over 8 KiB, 256 KiB are waiting to go out, or the connection has ended.
    pub fn send(&mut self, event: &G::Event) -> Result<(), SendError> {
        self.handle.shared.change(|state| state.connection.send(event))
    }

    /// Changes the damage done to its packets, if it was connected with a [`ConnectSettings::link`].
    pub fn set_link(&self, link: Link) {
        if let Some(shared) = &self.handle.shared.link {
            *shared.lock().unwrap_or_else(PoisonError::into_inner) = link;
        }
    }

    /// Turns techniques on or off, from the next frame.
    pub fn set_techniques(&mut self, techniques: crate::Techniques) {
        self.session.set_techniques(techniques);
    }

    /// Whether it has lost the server and is trying to get its seat back. It does so by itself, and
    /// [`update`](Client::update) fails only once that is no longer possible.
    pub fn is_reconnecting(&self) -> bool {
        self.handle.shared.lock().connection.is_reconnecting()
    }

    /// Whether it has its seat and can reach the server.
    #[doc(hidden)]
    pub fn is_connected(&self) -> bool {
        let connection = &self.handle.shared.lock().connection;
        connection.farewell().is_none() && !connection.is_reconnecting()
    }

    /// What [`Session::game`] was built from.
    #[doc(hidden)]
    pub fn packed_setup(&self) -> Option<Arc<PackedSetup>> {
        let (state, game) = (self.handle.shared.lock(), Arc::as_ptr(self.session.game()));
        state.setups.iter().find(|(of, _)| of.as_ptr() == game).map(|(_, setup)| setup.clone())
    }

    /// The moment from which its session's times count.
    pub(super) fn start(&self) -> Instant {
        self.handle.shared.start
    }

    pub(super) fn begin_frame(&mut self) {
        self.receive().ok();
        self.session.begin_frame(self.start().elapsed());
    }

    fn receive(&mut self) -> Result<(), Farewell> {
        let shared = &self.handle.shared;
        shared.change(|state| {
            state.poll(shared.start);
            state.connection.feed(&mut self.session);
            state.connection.farewell().cloned().map_or(Ok(()), Err)
        })
    }
}

impl<G: Game> Deref for Client<G> {
    type Target = Session<G>;

    fn deref(&self) -> &Session<G> {
        &self.session
    }
}
