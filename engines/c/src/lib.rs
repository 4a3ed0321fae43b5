//! Exports a Foretick game as a C library. `foretick-bindings` then writes its header and its C# wrapper.
//!
//! docs/c.md and docs/csharp.md are the manual.

#[cfg(panic = "abort")]
compile_error!("foretick-c turns a panic into an error, which needs `panic = \"unwind\"`");

#[allow(unsafe_code, reason = "this is the C boundary")]
mod boundary;
mod csharp;
mod declarations;
mod header;
mod instance;
mod layout;
mod library;

/// Exports a `Game`. Write it once, in a library whose `crate-type` is `cdylib`.
#[macro_export]
macro_rules! export {
    ($game:ty) => {
        #[allow(unsafe_code, reason = "this is the C boundary")]
        const _: () = {
            use ::std::ffi::c_char;

            fn game() -> $crate::hidden::AnyGame {
                $crate::hidden::any_game!($game)
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn foretick_join(
                build: u64,
                options: *const $crate::hidden::RawOptions,
                out: *mut u64,
            ) -> i32 {
                unsafe { $crate::hidden::join(game, build, options, out) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn foretick_replay(
                build: u64,
                file: *const c_char,
                out: *mut u64,
            ) -> i32 {
                unsafe { $crate::hidden::replay(game, build, file, out) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn foretick_bindings(
                extension: *const c_char,
                name: *const c_char,
                out: *mut *const c_char,
            ) -> i32 {
                unsafe { $crate::hidden::bindings(game, extension, name, out) }
            }
        };
    };
}

/// What [`export!`] refers to.
#[doc(hidden)]
pub mod hidden {
    pub use foretick::any_game;
    pub use foretick::engine::dynamic::AnyGame;

    pub use crate::boundary::{RawOptions, bindings, join, replay};
}
