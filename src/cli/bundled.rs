//! The three binaries: the standard commands for the bundled game, and the tools for levels.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::anyhow;
use clap::{Args, Command, Subcommand, ValueEnum};

use super::level_flags::{LevelFlags, check_usable};
use super::movement::MovementFlags;
use super::point::parse_point;
use super::{Commands, config, finish, level, parse, parse_any, walk};
use crate::Hooks;
use crate::arena::{self, Arena, Setup};
use crate::glam::DVec3;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    /// The whole game
    Arena,
    /// Movement alone: nothing unpredictable touches a player
    Free,
}

#[derive(Args)]
struct ArenaFlags {
    /// A glTF, GLB or OBJ file [default: the built-in level]
    #[arg(long, value_name = "FILE")]
    level: Option<PathBuf>,
    #[command(flatten)]
    options: LevelFlags,
    /// Where players start; repeat it for more [default: spread over walkable ground]
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_point, allow_hyphen_values = true)]
    spawn: Vec<DVec3>,
    /// Which game to play
    #[arg(long, value_enum, default_value = "arena")]
    mode: Mode,
    #[command(flatten)]
    movement: MovementFlags,
}

fn setup(flags: ArenaFlags) -> anyhow::Result<(Setup, Hooks<Arena>)> {
    let player = flags.movement.settings()?;
    if flags.level.is_none() {
        flags.options.refuse_if_set()?;
    }
    let load = |file: PathBuf| {
        let geometry = flags.options.load(&file).map_err(|error| error.to_string())?.geometry;
        check_usable(&geometry).map_err(|cause| format!("{}: {cause}", file.display()))?;
        Ok(geometry.meshes)
    };
    let meshes = flags
        .level
        .map(load)
        .transpose()
        .map_err(|error: String| anyhow!(config::blame("level", error)))?;
    let mode = match flags.mode {
        Mode::Arena => arena::Mode::Arena,
        Mode::Free => arena::Mode::Free,
    };
    Ok((
        Setup::with_layers(mode, meshes, flags.spawn, player).map_err(anyhow::Error::msg)?,
        Hooks::default(),
    ))
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one, for as long as it takes to read it")]
enum Tools {
    #[command(flatten)]
    Standard(Commands<ArenaFlags>),
    Level(level::Args),
    Walk(walk::Args),
}

/// `foretick`.
pub fn tools() -> ExitCode {
    let about = "Fast multiplayer games over QUIC. With no command, it runs the demo";
    let program = Command::new("foretick").version(VERSION).about(about);
    let command = parse_any(program, |demo| Tools::Standard(Commands::Demo(demo)));
    finish(command.and_then(|command| match command {
        Tools::Standard(command) => command.run::<Arena>(setup),
        Tools::Level(args) => level::run(args),
        Tools::Walk(args) => walk::run(args),
    }))
}

/// Runs one of the standard commands as a program of its own.
fn alone<T: Args>(
    name: &'static str,
    about: &'static str,
    command: fn(T) -> Commands<ArenaFlags>,
) -> ExitCode {
    let flags = parse(
        T::augment_args(Command::new(name)).version(VERSION).about(about),
        T::from_arg_matches,
    );
    finish(flags.and_then(|flags| command(flags).run::<Arena>(setup)))
}

/// `foretick-server`.
pub fn server() -> ExitCode {
    alone("foretick-server", "Run a dedicated server of Foretick's bundled game", Commands::Server)
}

/// `foretick-bots`.
pub fn bots() -> ExitCode {
    let about = "Connect headless players to a server of Foretick's bundled game";
    alone("foretick-bots", about, Commands::Bots)
}
