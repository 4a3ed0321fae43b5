//! Exports a Foretick game as a GDExtension, which has the node `ForetickMatch`. docs/godot.md is the manual.

mod fields;
mod instances;
mod json;
mod node;

/// Exports a `Game`. Write it once, in a library whose `crate-type` is `cdylib`.
#[macro_export]
macro_rules! export {
    ($game:ty) => {
        #[allow(unsafe_code, reason = "it only names a symbol")]
        const _: () = {
            #[unsafe(no_mangle)]
            fn foretick_godot_game() -> $crate::hidden::AnyGame {
                $crate::hidden::any_game!($game)
            }
        };
    };
}

/// What [`export!`] refers to.
#[doc(hidden)]
pub mod hidden {
    pub use foretick::any_game;
    pub use foretick::engine::dynamic::AnyGame;
}

#[allow(unsafe_code, reason = "this is the boundary with Godot's C interface")]
mod entry {
    use godot::init::{ExtensionLibrary, gdextension};

    unsafe extern "Rust" {
        /// `export!` defines it, with this signature.
        pub safe fn foretick_godot_game() -> super::hidden::AnyGame;
    }

    struct Extension;

    #[gdextension(entry_symbol = foretick_init)]
    unsafe impl ExtensionLibrary for Extension {}
}
