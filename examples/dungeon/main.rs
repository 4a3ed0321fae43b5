//! A co-op dungeon, from its lobby to its last save. docs/whole-games.md explains what it uses.
//!
//!     cargo run --release --example dungeon -- demo --database heroes.sqlite

mod bot;
mod database;
mod game;
mod map;
mod rules;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::process::ExitCode;

use foretick::cli::clap::{self, Args};
use foretick::{Applicant, Hooks};

use crate::database::Database;
use crate::game::Dungeon;
use crate::map::Map;
use crate::rules::{Ban, Load, Save};

#[derive(Args)]
struct Flags {
    /// The SQLite file that keeps characters and bans [default: one in memory]
    #[arg(long, value_name = "FILE")]
    database: Option<PathBuf>,
}

fn hooks(database: Database) -> Hooks<Dungeon> {
    let [bans, loads, saves] = [(); 3].map(|()| database.clone());
    Hooks::default()
        .admit(move |who: Applicant| bans.clone().check_ban(who.pass.player))
        .answer(move |load: Load| loads.clone().load(load))
        .answer(move |save: Save| saves.clone().save(save))
        .answer(move |ban: Ban| database.clone().ban(ban))
        .load_map(|name| async move {
            eprintln!("The party moves to the {name}.");
            Map::named(&name)
        })
}

fn main() -> ExitCode {
    foretick::cli::run_with_hooks(|flags: Flags| {
        let database = Database::open(&flags.database.unwrap_or(":memory:".into()))?;
        Ok((Map::named("lobby")?, hooks(database)))
    })
}
