//! What all parts of a server share.

use std::sync::Arc;

use foretick_proto::control::{Build, Farewell, Reason};
use foretick_proto::setup::{PackedSetup, SetupError};
use foretick_shared_sim::Game;

use super::settings::{ServerError, ServerSettings};
use super::status::Status;

/// Fills bytes with random ones, for tickets and seeds. Returns false if it cannot.
pub type Random = Box<dyn Fn(&mut [u8]) -> bool + Send + Sync>;

/// A server's settings and its game.
pub struct Host<G> {
    /// How it runs.
    pub settings: ServerSettings,
    /// What clients fetch.
    pub setup: PackedSetup,
    /// What it is doing.
    pub status: Arc<Status>,
    pub(super) build: Build,
    pub(super) game: Arc<G>,
    random: Random,
}

impl<G: Game> Host<G> {
    /// Builds the game.
    ///
    /// # Errors
    /// If the settings or the setup are refused.
    pub fn new(
        setup: &G::Setup,
        settings: ServerSettings,
        random: Random,
    ) -> Result<Self, ServerError> {
        settings.check()?;
        let refused = |error: SetupError| ServerError::Settings(error.to_string());
        let setup = PackedSetup::pack::<G>(setup).map_err(refused)?;
        let game = Arc::new(setup.build::<G>().map_err(refused)?);
        Ok(Self { settings, setup, status: Arc::default(), build: Build::of::<G>(), game, random })
    }

    pub(super) fn random<const N: usize>(&self) -> Result<[u8; N], Farewell> {
        let mut bytes = [0; N];
        match (self.random)(&mut bytes) {
            true => Ok(bytes),
            false => Err(Reason::RoomFailed.because("the server's system gives no random numbers")),
        }
    }
}
