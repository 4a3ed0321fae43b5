//! The ball example for the browser.

// `cargo package` builds it for the host, from a copy that lacks the example.
#![cfg(target_family = "wasm")]

#[path = "../../../examples/ball/game.rs"]
mod game;

foretick::web::export!(game::Ball);
