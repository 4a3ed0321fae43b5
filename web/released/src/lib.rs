//! The tutorial's game for the browser.

// `cargo package` builds it for the host, from a copy that lacks the game.
#![cfg(target_family = "wasm")]

#[allow(dead_code, reason = "it has a `main` of its own")]
#[path = "../../../released/src/cars.rs"]
mod cars;

foretick::web::export!(cars::Race);
