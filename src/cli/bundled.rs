//! The three binaries: the standard commands for the bundled game, and the tools for levels.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Command, CommandFactory, Subcommand, ValueEnum};

use super::level::LevelOptions;
use super::point::parse_point;
use super::{Cli, Commands, finish, level, parse, walk};
use crate::arena::{self, Arena, Setup};
use crate::glam::DVec3;
use crate::movement::PlayerSettings;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    /// The whole game
    Arena,
    /// Movement alone: nothing unpredictable touches a player
    Free,
}

#[derive(Args)]
#[command(next_help_heading = "Game")]
struct ArenaFlags {
    /// A glTF, GLB or OBJ file [default: the built-in level]
    #[arg(long, value_name = "FILE")]
    level: Option<PathBuf>,
    #[command(flatten)]
    options: LevelOptions,
    /// Where players start; repeat it for more [default: spread over walkable ground]
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_point, allow_hyphen_values = true)]
    spawn: Vec<DVec3>,
    /// Which game to play
    #[arg(long, value_enum, default_value = "arena")]
    mode: Mode,
}

fn setup(flags: ArenaFlags) -> Result<Setup, String> {
    let mesh = flags
        .level
        .map(|file| flags.options.load(&file))
        .transpose()
        .map_err(|error| error.to_string())?;
    let mode = match flags.mode {
        Mode::Arena => arena::Mode::Arena,
        Mode::Free => arena::Mode::Free,
    };
    Setup::new(mode, mesh, flags.spawn, PlayerSettings::default())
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
    let Cli { command, demo } =
        parse(Cli::<ArenaFlags, Tools>::command().name("foretick").version(VERSION));
    finish(match command.unwrap_or(Tools::Standard(Commands::Demo(demo))) {
        Tools::Standard(command) => command.run::<Arena>(setup),
        Tools::Level(args) => level::run(args),
        Tools::Walk(args) => walk::run(args),
    })
}

fn alone<T: Args>(name: &'static str, about: &'static str) -> T {
    parse(T::augment_args(Command::new(name)).version(VERSION).about(about))
}

/// `foretick-server`.
pub fn server() -> ExitCode {
    finish(
        Commands::Server(alone(
            "foretick-server",
            "Run a dedicated server of Foretick's bundled game",
        ))
        .run::<Arena>(setup),
    )
}

/// `foretick-bots`.
pub fn bots() -> ExitCode {
    finish(
        Commands::Bots(alone(
            "foretick-bots",
            "Connect headless players to a server of Foretick's bundled game",
        ))
        .run::<Arena>(setup),
    )
}
