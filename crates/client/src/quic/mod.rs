//! Drives a session over QUIC, from a game's own frame loop.

mod bots;
mod carrier;
mod entry;
mod network;
mod redial;
mod route;
mod shelf;

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Instant;

use bytes::Bytes;
use foretick_proto::control::{self, Farewell, Reason, Token};
use foretick_proto::link::Link;
use foretick_shared_sim::{Game, Scene};
use foretick_transport::{DEFAULT_ADDRESS, Fingerprint};

pub use self::bots::Bots;
use self::carrier::Line;
use self::entry::Joined;
use self::network::Network;
use crate::{ClientSettings, Notice, Session};

/// Where and how to join. Start from the default and change what you need.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ConnectSettings {
    /// The server's host and port. The default is 127.0.0.1:4000.
    pub address: String,
    /// The one certificate to accept. Without it, off loopback, the certificate must be for the
    /// host in `address` and signed by an authority that the system trusts.
    pub fingerprint: Option<Fingerprint>,
    /// A PEM file of authorities to trust instead of the system's. The default is none.
    pub authority: Option<PathBuf>,
    /// The join token, for a server that asks for one. It then decides the name. The default is none.
    pub token: Option<Token>,
    /// The room to join, which is opened if need be. The default is `main`.
    pub room: String,
    /// The player's name, cut to 64 characters. The default is `player`.
    pub name: String,
    /// Whether to watch without a player. The default is false.
    pub spectator: bool,
    /// A folder in which to keep downloaded levels, by their hash. The default is none.
    pub cache: Option<PathBuf>,
    /// Damage to do to this client's packets, for testing. The default is none.
    pub link: Option<Link>,
    /// The seed of that damage. The default is 0.
    pub seed: u64,
    /// How to play.
    pub client: ClientSettings,
}

impl Default for ConnectSettings {
    fn default() -> Self {
        Self::to(DEFAULT_ADDRESS)
    }
}

impl ConnectSettings {
    /// The defaults, with this address.
    pub fn to(address: impl ToString) -> Self {
        Self {
            address: address.to_string(),
            fingerprint: None,
            authority: None,
            token: None,
            room: "main".into(),
            name: "player".into(),
            spectator: false,
            cache: None,
            link: None,
            seed: 0,
            client: ClientSettings::default(),
        }
    }
}

/// A client on its way into a room. If it is dropped, the client leaves as soon as it is in.
pub struct Connecting<G: Game> {
    /// The lock is never contended. It lets an engine keep this where only `Sync` values may be.
    outcome: Mutex<mpsc::Receiver<Result<Joined<G>, Farewell>>>,
    settings: ClientSettings,
    network: Option<Arc<Network>>,
}

impl<G: Game> Connecting<G> {
    /// The client or the reason that there is none, once either is known. It does not block.
    pub fn poll(&mut self) -> Option<Result<Client<G>, Farewell>> {
        match self.outcome().try_recv() {
            Err(mpsc::TryRecvError::Empty) => None,
            outcome => Some(self.finish(outcome.ok())),
        }
    }

    /// Blocks until the client has joined.
    ///
    /// # Errors
    /// If the server cannot be reached or refuses it.
    pub fn wait(mut self) -> Result<Client<G>, Farewell> {
        let outcome = self.outcome().recv().ok();
        self.finish(outcome)
    }

    fn outcome(&mut self) -> &mpsc::Receiver<Result<Joined<G>, Farewell>> {
        self.outcome.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    fn finish(
        &mut self,
        outcome: Option<Result<Joined<G>, Farewell>>,
    ) -> Result<Client<G>, Farewell> {
        let over = || Reason::Left.because("this attempt to connect is over");
        let Joined { game, welcome, line, at } = outcome.ok_or_else(over)??;
        let session = Session::new(game, welcome, self.settings.clone(), at.elapsed());
        Ok(Client { session, line, start: at, ended: None, _network: self.network.take() })
    }
}

/// A player or a spectator in a room on a server. It needs no async code: call
/// [`update`](Client::update), [`poll`](Client::poll) and [`draw`](Client::draw) on every frame.
///
/// It dereferences to its [`Session`], which has the figures and the exact states. Dropping it leaves.
pub struct Client<G: Game> {
    session: Session<G>,
    line: Line,
    start: Instant,
    ended: Option<Farewell>,
    /// Last, so that the thread outlives the line's farewell.
    _network: Option<Arc<Network>>,
}

impl<G: Game> Client<G> {
    /// Starts to connect, to fetch the level and to join, on a thread that all clients share.
    pub fn connect(settings: ConnectSettings) -> Connecting<G> {
        let ((report, outcome), client) = (mpsc::channel(), settings.client.clone());
        let network = Network::shared().map_err(|error| {
            report
                .send(Err(Reason::Unreachable
                    .because(format!("cannot start the network thread: {error}"))))
                .ok();
        });
        if let Ok(network) = &network {
            network.spawn(entry::run(settings, report));
        }
        Connecting { outcome: outcome.into(), settings: client, network: network.ok() }
    }

    /// Takes this frame's input, runs the ticks that are due, and sends them.
    ///
    /// # Errors
    /// Once the connection has ended, with the reason. Events from before that can still be polled.
    pub fn update(&mut self, input: &G::Input) -> Result<(), Farewell> {
        if let Some(datagram) = self.step(input)? {
            self.line.send_datagram(datagram);
        }
        Ok(())
    }

    /// What to draw now. Call it once a frame: the next shot is aimed at what it returned.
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
    /// If the event is over 8 KiB, 256 are waiting to go out, or the connection has ended.
    pub fn send(&mut self, event: &G::Event) -> Result<(), SendError> {
        let event = control::encode_event(event).map_err(|error| SendError(error.0))?;
        self.line.outbox.try_send(event).map_err(|error| match error {
            tokio::sync::mpsc::error::TrySendError::Full(_) => {
                SendError("too many are waiting to go out".into())
            }
            tokio::sync::mpsc::error::TrySendError::Closed(_) => {
                SendError("the connection has ended".into())
            }
        })
    }

    /// Changes the damage done to its packets, if it was connected with a [`ConnectSettings::link`].
    pub fn set_link(&self, link: Link) {
        self.line.set_link(link);
    }

    /// Turns techniques on or off, from the next frame.
    pub fn set_techniques(&mut self, techniques: crate::Techniques) {
        self.session.set_techniques(techniques);
    }

    /// Whether it has lost the server and is trying to get its seat back. It does so by itself, and
    /// [`update`](Client::update) fails only once that is no longer possible.
    pub fn is_reconnecting(&self) -> bool {
        self.ended.is_none() && self.line.is_reconnecting()
    }

    /// Runs the ticks that are due, and returns what to send.
    fn step(&mut self, input: &G::Input) -> Result<Option<Bytes>, Farewell> {
        self.receive()?;
        Ok(self.session.update(self.start.elapsed(), input).map(Bytes::copy_from_slice))
    }

    fn begin_frame(&mut self) {
        self.receive().ok();
        self.session.begin_frame(self.start.elapsed());
    }

    fn receive(&mut self) -> Result<(), Farewell> {
        let Self { session, line, start, ended, .. } = self;
        if ended.is_none() {
            let mut datagrams =
                (0..line.datagrams.len()).map_while(|_| line.datagrams.try_recv().ok());
            let mut messages =
                (0..line.messages.len()).map_while(|_| line.messages.try_recv().ok());
            let outcome =
                datagrams.try_for_each(|(at, bytes)| session.receive_datagram(&bytes, at - *start));
            *ended = outcome
                .and_then(|()| messages.try_for_each(|body| session.receive_message(&body?)))
                .err();
            if let Some(farewell) = ended {
                line.break_off(farewell);
                session.release_events();
            }
        }
        ended.clone().map_or(Ok(()), Err)
    }
}

impl<G: Game> Deref for Client<G> {
    type Target = Session<G>;

    fn deref(&self) -> &Session<G> {
        &self.session
    }
}

/// An event that was not sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the event was not sent: {0}")]
pub struct SendError(String);
