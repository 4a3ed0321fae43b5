//! What the adapters for Bevy, Godot, C and C# are built on. Use it for any other engine.

#[doc(hidden)]
pub mod dynamic;
#[doc(hidden)]
pub mod options;
#[doc(hidden)]
pub mod orientation;
mod source;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use foretick_proto::setup::PackedSetup;

use self::source::{Hosted, Source};
use crate::{
    Client, ConnectSettings, Farewell, Game, Notice, PlayerId, Scene, SendError, Server,
    ServerError, SharedValues,
};

/// A replay stands still while this many notices wait to be polled.
const MOST_NOTICES: usize = 4096;

/// How far a [`Match`] has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// It is connecting, fetching the level or opening the replay.
    Joining,
    /// Inputs take effect, and frames are drawn.
    Playing,
    /// It is loading the room's new map.
    Loading,
    /// It has lost the server, and is getting its seat back.
    Reconnecting,
    /// It is over, and [`Match::farewell`] says why.
    Ended,
}

/// One player's view of a match that is joined, hosted or replayed, from the loading screen to the end.
///
/// Call [`update`](Match::update) and [`poll`](Match::poll) on every frame, whatever its phase. Nothing waits for the
/// network or the disk, and neither does dropping it, which leaves.
pub struct Match<G: Game> {
    source: Source<G>,
    hosted: Option<Hosted>,
    scene: Scene<G::State>,
    /// Those that do not come from a client.
    notices: VecDeque<Notice<G>>,
    farewell: Option<Farewell>,
    /// A replay's moment in seconds, its speed, and when it was last drawn.
    seconds: f64,
    speed: f64,
    drawn: Option<Instant>,
}

impl<G: Game> Match<G> {
    /// Starts to join a server.
    pub fn join(settings: ConnectSettings) -> Self {
        Self::of(Source::Joining(Client::connect(settings)))
    }

    /// Calls `start` on another thread, and joins the server that it returns. That fills in the address and the
    /// fingerprint of `settings`. The server stops when the match is dropped.
    pub fn host(
        start: impl FnOnce() -> Result<Server, ServerError> + Send + 'static,
        settings: ConnectSettings,
    ) -> Self {
        Self::of(Source::host(start, settings))
    }

    /// Starts to play a recorded match from its beginning. It holds still at its end.
    pub fn replay(file: impl Into<PathBuf>) -> Self {
        Self::of(Source::replay(file.into()))
    }

    fn of(source: Source<G>) -> Self {
        let (scene, notices) = Default::default();
        let (seconds, speed, drawn) = (0.0, 1.0, None);
        Self { source, hosted: None, scene, notices, farewell: None, seconds, speed, drawn }
    }

    /// Takes this frame's input, runs the ticks that are due, and draws the [`scene`](Match::scene).
    pub fn update(&mut self, input: &G::Input) {
        if self.farewell.is_none() {
            self.farewell = self.advance(input).err();
        }
    }

    fn advance(&mut self, input: &G::Input) -> Result<(), Farewell> {
        if self.source.start(&mut self.hosted)? {
            self.notices.push_back(Notice::MapChanged);
        }
        match &mut self.source {
            Source::Live(client) => {
                client.update(input)?;
                let drawn = client.draw().entities();
                self.scene.rebuild(|entities| entities.extend_from_slice(drawn));
            }
            Source::Replay(playback, file) if self.notices.len() < MOST_NOTICES => {
                let now = Instant::now();
                let passed = now - self.drawn.replace(now).unwrap_or(now);
                self.seconds = (self.seconds + passed.as_secs_f64() * self.speed)
                    .clamp(0.0, playback.duration());
                let notices = playback.draw(self.seconds);
                self.notices.extend(notices.map_err(|error| source::unplayable(file, error))?);
                let drawn = playback.scene().entities();
                self.scene.rebuild(|entities| entities.extend_from_slice(drawn));
            }
            _ => {}
        }
        Ok(())
    }

    /// The next thing that has happened. Call it until it returns `None`. [`Notice::MapChanged`] comes for the first
    /// map too.
    pub fn poll(&mut self) -> Option<Notice<G>> {
        self.notices.pop_front().or_else(|| self.client_mut()?.poll())
    }

    /// What to draw. After the end it is the last frame.
    pub fn scene(&self) -> &Scene<G::State> {
        &self.scene
    }

    /// How far it has come.
    pub fn phase(&self) -> Phase {
        match &self.source {
            _ if self.farewell.is_some() => Phase::Ended,
            Source::Live(client) if client.is_reconnecting() => Phase::Reconnecting,
            Source::Live(client) if client.loading().is_some() => Phase::Loading,
            Source::Live(client) if client.is_playing() => Phase::Playing,
            Source::Replay(..) => Phase::Playing,
            _ => Phase::Joining,
        }
    }

    /// The share of the level or of the new map that has been downloaded, from 0 to 1.
    pub fn progress(&self) -> f32 {
        match &self.source {
            Source::Preparing(_) => 0.0,
            Source::Joining(connecting) => connecting.progress(),
            Source::Live(client) => client.loading().unwrap_or(1.0),
            Source::Replay(..) => 1.0,
        }
    }

    /// Why it has ended, or could not begin.
    pub fn farewell(&self) -> Option<&Farewell> {
        self.farewell.as_ref()
    }

    /// This client's id, once it has joined.
    pub fn player(&self) -> Option<PlayerId> {
        self.client().map(|client| client.player())
    }

    /// Sends an event to the server's rules, reliably and in order.
    ///
    /// # Errors
    /// If it has not joined, or as [`Client::send`].
    pub fn send(&mut self, event: &G::Event) -> Result<(), SendError> {
        let client = self.client_mut();
        client.ok_or_else(|| SendError::new("no server has been joined"))?.send(event)
    }

    /// The game on the present map, from the first [`Notice::MapChanged`].
    pub fn game(&self) -> Option<&Arc<G>> {
        match &self.source {
            Source::Live(client) => Some(client.game()),
            Source::Replay(playback, _) => Some(playback.game()),
            _ => None,
        }
    }

    /// What that game was built from. Each call unpacks it, which takes a while for a large level.
    pub fn setup(&self) -> Option<G::Setup> {
        match &self.source {
            Source::Live(client) => PackedSetup::unpack::<G>(&*client.packed_setup()?).ok(),
            Source::Replay(playback, _) => playback.replay().setup::<G>().ok(),
            _ => None,
        }
    }

    /// The shared values that it holds, from the first [`Notice::MapChanged`].
    pub fn shared(&self) -> Option<&SharedValues> {
        match &self.source {
            Source::Live(client) => Some(client.shared()),
            Source::Replay(playback, _) => Some(playback.replay().shared()),
            _ => None,
        }
    }

    /// The client, once it has joined. It has the figures and the exact states.
    pub fn client(&self) -> Option<&Client<G>> {
        if let Source::Live(client) = &self.source { Some(client) } else { None }
    }

    /// The same, to change its techniques.
    pub fn client_mut(&mut self) -> Option<&mut Client<G>> {
        if let Source::Live(client) = &mut self.source { Some(client) } else { None }
    }

    /// The server that it hosts, once that has started.
    pub fn server(&self) -> Option<&Server> {
        self.hosted.as_ref()?.0.as_ref()
    }

    /// A replay's moment and its length, in seconds, once it is open.
    pub fn replay_time(&self) -> Option<(f64, f64)> {
        let Source::Replay(playback, _) = &self.source else { return None };
        Some((self.seconds, playback.duration()))
    }

    /// Plays a replay from this moment in seconds, at this speed: 1 is as recorded, and 0 is a pause. A number that
    /// is not finite counts as 0.
    pub fn seek(&mut self, seconds: f64, speed: f64) {
        [self.seconds, self.speed] = [seconds, speed].map(|n| if n.is_finite() { n } else { 0.0 });
        self.drawn = None;
    }
}
