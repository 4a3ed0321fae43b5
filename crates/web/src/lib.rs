//! Makes a game's client a WebAssembly module, for the TypeScript wrapper in `web/client`.
//!
//! The module holds the same connection and session as a native client. The wrapper only moves bytes
//! and tells the time. docs/browser.md is the manual.

#[cfg(test)]
extern crate foretick_shared_sim as foretick;

#[cfg(target_family = "wasm")]
mod bindings;
mod driver;
mod fields;
mod live;
mod module;
mod playback;
mod values;

use foretick_shared_sim::{Game, PlayerId, Scene};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Exports a [`Game`] to the page, and with a second argument an [`Extension`] of it.
///
/// Write it once, in the library that is built for wasm32. On other targets it only checks the types.
#[macro_export]
macro_rules! export {
    ($game:ty) => {
        $crate::export!($game, ());
    };
    ($game:ty, $extension:ty) => {
        #[cfg(target_family = "wasm")]
        const _: () = {
            use $crate::hidden::wasm_bindgen as bindgen;

            #[bindgen::prelude::wasm_bindgen(wasm_bindgen = bindgen, js_name = exportedGame)]
            pub fn exported_game() -> $crate::hidden::ExportedGame {
                $crate::hidden::Module::of::<$game, $extension>().into()
            }
        };

        const _: fn() -> $crate::hidden::Module = $crate::hidden::Module::of::<$game, $extension>;
    };
}

/// What [`export!`] refers to.
#[doc(hidden)]
pub mod hidden {
    #[cfg(target_family = "wasm")]
    pub use {crate::bindings::ExportedGame, wasm_bindgen};

    pub use crate::module::{Channel, Core, Module};
    pub use crate::values::to_json;
}

/// Rust of your own that the page can call, such as a cast into the level for its camera.
///
/// Each client and each replay has one. Values cross as JSON.
pub trait Extension<G: Game>: Default + 'static {
    /// What the page may `ask`.
    type Question: DeserializeOwned;

    /// Answers it.
    fn answer(&mut self, question: Self::Question, view: View<'_, G>) -> impl Serialize;

    /// What the page gets for an effect. The default is its `Debug` text.
    fn effect(&self, effect: &G::Effect) -> impl Serialize {
        format!("{effect:?}")
    }
}

impl<G: Game> Extension<G> for () {
    type Question = ();

    fn answer(&mut self, (): (), _: View<'_, G>) -> impl Serialize {}
}

/// What an [`Extension`] answers from.
#[non_exhaustive]
pub struct View<'a, G: Game> {
    /// The game, built from the setup.
    pub game: &'a G,
    /// What the latest frame showed.
    pub scene: &'a Scene<G::State>,
    /// This client's player and its newest input. A replay has neither.
    pub player: Option<(PlayerId, &'a G::Input)>,
    /// The length of a tick, in seconds.
    pub dt: f32,
}
