//! What all parts of a server share.

use std::sync::Arc;
use std::time::Duration;

use foretick_proto::control::{Build, Farewell, Reason};
use foretick_proto::setup::{PackedSetup, SetupError, SetupHash};
use foretick_shared_sim::Game;
use tokio::runtime::Handle;

use super::backend::Backend;
use super::maps::Map;
use super::settings::{ServerError, ServerSettings};
use super::status::Status;
use crate::Hooks;

/// Fills bytes with random ones, for tickets and seeds. Returns false if it cannot.
pub type Random = Box<dyn Fn(&mut [u8]) -> bool + Send + Sync>;

/// A server's settings and its game.
pub struct Host<G> {
    /// How it runs.
    pub settings: ServerSettings,
    /// What a room plays, unless a hook says otherwise.
    pub map: Arc<Map<G>>,
    /// What it is doing.
    pub status: Arc<Status>,
    pub(super) build: Build,
    pub(super) backend: Backend<G>,
    random: Random,
}

impl<G: Game> Host<G> {
    /// Builds the game. Any hooks run on `runtime`.
    ///
    /// # Errors
    /// If the settings or the setup are refused.
    pub fn new(
        setup: &G::Setup,
        settings: ServerSettings,
        (hooks, runtime): (Hooks<G>, Option<Handle>),
        random: Random,
    ) -> Result<Self, ServerError> {
        settings.check()?;
        let refused = |error: SetupError| ServerError::Settings(error.to_string());
        let backend = Backend::new(hooks, runtime);
        let map = PackedSetup::pack::<G>(setup)
            .and_then(|setup| backend.maps.build(setup))
            .map_err(refused)?;
        Ok(Self { settings, map, status: Arc::default(), build: Build::of::<G>(), backend, random })
    }

    /// A map that is in use.
    pub fn find_map(&self, hash: SetupHash) -> Option<Arc<Map<G>>> {
        self.backend.maps.find(hash)
    }

    /// The longest that the calls of its hooks that are running may still take, if there are any.
    pub fn calls_running(&self) -> Option<Duration> {
        (self.backend.running() > 0).then_some(self.backend.hooks.timeout)
    }

    pub(super) fn random<const N: usize>(&self) -> Result<[u8; N], Farewell> {
        let mut bytes = [0; N];
        match (self.random)(&mut bytes) {
            true => Ok(bytes),
            false => Err(Reason::RoomFailed.because("the server's system gives no random numbers")),
        }
    }
}
