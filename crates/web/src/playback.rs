//! A replay as the page sees it.

use std::time::Duration;

use foretick_client::Notice;
use foretick_shared_sim::{Game, Owner};
use serde::Deserialize;

use crate::fields::Fields;
use crate::module::{Core, parse, reply};
use crate::{Extension, View, values};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Request<Question> {
    Head,
    /// At this many seconds from the first tick.
    Draw(f64),
    Shared(String, Option<Owner>),
    Ask(Question),
}

pub struct Playback<G: Game, E> {
    playback: foretick_client::Playback<G>,
    extension: E,
    state: Fields<G::State>,
}

impl<G: Game, E: Extension<G>> Playback<G, E> {
    pub fn open(bytes: Vec<u8>) -> Result<Self, String> {
        let playback = foretick_client::Playback::open(bytes).map_err(|error| error.to_string())?;
        Ok(Self { playback, extension: E::default(), state: Fields::new() })
    }

    fn draw(&mut self, seconds: f64) -> Result<String, String> {
        let (mut events, mut is_new_map) = (Vec::new(), false);
        for notice in self.playback.draw(seconds).map_err(|error| error.to_string())? {
            match notice {
                Notice::Event { event, .. } => events.push(event),
                Notice::MapChanged => is_new_map = true,
                _ => {}
            }
        }
        reply((self.state.entities(self.playback.scene().entities()), events, is_new_map))
    }
}

impl<G: Game, E: Extension<G>> Core for Playback<G, E> {
    fn call(&mut self, request: &str, _: Duration) -> Result<String, String> {
        let replay = self.playback.replay();
        let dt = 1.0 / f64::from(replay.tick_rate());
        match parse::<Request<E::Question>>(request)? {
            Request::Head => {
                let setup = replay.setup::<G>().map_err(|error| error.to_string())?;
                reply((self.playback.duration(), dt, replay.is_complete(), setup))
            }
            Request::Draw(seconds) => self.draw(seconds),
            Request::Shared(name, owner) => reply(values::find(replay.shared(), &name, owner)),
            Request::Ask(question) => {
                let (game, scene) = (&**self.playback.game(), self.playback.scene());
                let view = View { game, scene, player: None, dt: dt as f32 };
                reply(self.extension.answer(question, view))
            }
        }
    }
}
