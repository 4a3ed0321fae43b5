//! What a client in the lab is to be like.

use std::time::Duration;

use foretick_client::ClientSettings;
use foretick_link::Link;
use foretick_proto::control::Token;
use foretick_shared_sim::{Game, Scene};

/// Chooses the input of each frame, from the lab's time and what the frame before drew.
pub type Script<G> = Box<dyn FnMut(Duration, &Scene<<G as Game>::State>) -> <G as Game>::Input>;

/// A client to add to a [`Lab`](crate::Lab).
#[doc(alias = "client")]
pub struct Peer<G: Game> {
    pub(crate) links: [Link; 2],
    pub(crate) spectator: bool,
    pub(crate) name: Option<String>,
    pub(crate) token: Option<Token>,
    pub(crate) settings: ClientSettings,
    pub(crate) frame_rate: Option<f64>,
    pub(crate) is_frame_driven: bool,
    pub(crate) script: Option<Script<G>>,
}

impl<G: Game> Peer<G> {
    /// A client that the game's bot plays, over this link.
    pub fn bot(link: Link) -> Self {
        Self {
            links: [link; 2],
            spectator: false,
            name: None,
            token: None,
            settings: ClientSettings::default(),
            frame_rate: None,
            is_frame_driven: false,
            script: None,
        }
    }

    /// A client that `script` plays, as a game's frame loop would. It is called for each frame with
    /// the lab's time and what the frame before drew, and returns that frame's input.
    pub fn scripted(
        link: Link,
        script: impl FnMut(Duration, &Scene<G::State>) -> G::Input + 'static,
    ) -> Self {
        Self { script: Some(Box::new(script)), ..Self::bot(link) }
    }

    /// It watches without a player.
    #[must_use]
    pub fn spectator(self) -> Self {
        Self { spectator: true, ..self }
    }

    /// It has this name, in place of `bot-1`, `bot-2` and so on.
    #[must_use]
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// It joins with this token, which then decides its name. The lab's calendar starts at
    /// [`UNIX_EPOCH`](std::time::UNIX_EPOCH).
    #[must_use]
    pub fn token(self, token: impl Into<Token>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// It has these settings in place of the defaults.
    #[must_use]
    pub fn settings(self, settings: ClientSettings) -> Self {
        Self { settings, ..self }
    }

    /// It draws this many frames a second, from 1 to 1000, in place of about 61.
    #[must_use]
    pub fn frame_rate(self, per_second: f64) -> Self {
        Self { frame_rate: Some(per_second), ..self }
    }

    /// Its bot gives input only on frames, as a game's loop and a script do, and does not wake for each tick.
    #[must_use]
    pub fn frame_driven(self) -> Self {
        Self { is_frame_driven: true, ..self }
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        self.links[0].check().map_err(|error| error.to_string())?;
        self.settings.check()
    }
}
