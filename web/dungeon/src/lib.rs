//! The dungeon example for the browser.

// `cargo package` builds it for the host, from a copy that lacks the example.
#![cfg(target_family = "wasm")]
#![allow(dead_code, reason = "only the server's program reads a request or names a map")]

#[path = "../../../examples/dungeon/bot.rs"]
mod bot;
#[path = "../../../examples/dungeon/game.rs"]
mod game;
#[path = "../../../examples/dungeon/map.rs"]
mod map;
#[path = "../../../examples/dungeon/rules.rs"]
mod rules;

foretick::web::export!(game::Dungeon);
