//! The standard command line, for any game: `demo`, `server`, `bots`, `lab`, `replay`,
//! `desync`, `token` and `key`.
//!
//! With `--json`, standard output is JSON Lines and the last line is the summary. Logs go to
//! standard error. The exit code is 0 for success, 1 for a failure and 2 for a wrong call.

mod bots;
#[doc(hidden)]
pub mod bundled;
mod config;
mod crowd;
mod demo;
mod desyncs;
mod flags;
mod http;
mod key;
mod lab;
mod level;
mod level_flags;
mod line_queue;
mod logs;
mod movement;
mod output;
mod point;
mod replay;
mod reproduce;
mod script;
mod server;
mod signals;
mod token;
mod walk;
mod web;
mod yielding;

use std::io;
use std::process::ExitCode;

pub use clap;
use clap::builder::Resettable;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, Subcommand};

use crate::{Game, Hooks};

/// Runs the command line of a game whose setup is `setup`. Return its result from `main`.
pub fn run<G: Game>(setup: G::Setup) -> ExitCode {
    run_with::<G, NoFlags>(|_| Ok(setup))
}

/// The same, for a game with flags of its own, from which `setup` makes the setup. They are added
/// to the commands that host a match: clients get the setup from the server. Each is also a
/// `FORETICK_` variable and a key of the `--config` file.
pub fn run_with<G: Game, Flags: Args>(
    setup: impl FnOnce(Flags) -> Result<G::Setup, String>,
) -> ExitCode {
    run_with_hooks::<G, Flags>(|flags| Ok((setup(flags)?, Hooks::default())))
}

/// The same, for a game whose server has [`Hooks`]. The commands `server`, `demo` and `lab` use them.
pub fn run_with_hooks<G: Game, Flags: Args>(
    setup: impl FnOnce(Flags) -> Result<(G::Setup, Hooks<G>), String>,
) -> ExitCode {
    let setup = |flags| setup(flags).map_err(anyhow::Error::msg);
    let command = check_names::<Flags>()
        .and_then(|()| parse_any(Command::new(G::NAME), Commands::<Flags>::Demo));
    finish(command.and_then(|command| command.run::<G>(setup)))
}

#[derive(Args)]
struct NoFlags {}

/// With two flags of one name, clap would panic in a debug build and mix them up in another.
fn check_names<Flags: Args>() -> anyhow::Result<()> {
    let (game, standard) = (
        Flags::augment_args(Command::new("")),
        Commands::<NoFlags>::augment_subcommands(Command::new("")),
    );
    let hosts = ["demo", "server", "lab", "desync"]
        .into_iter()
        .filter_map(|name| standard.find_subcommand(name));
    let yields = |ours: &&Arg| ours.get_id().as_str().starts_with(yielding::PREFIX);
    for ours in hosts.flat_map(Command::get_arguments).filter(|ours| !yields(ours)) {
        let clashes = |theirs: &&Arg| {
            theirs.get_id() == ours.get_id()
                || (theirs.get_long().is_some() && theirs.get_long() == ours.get_long())
        };
        if let Some(theirs) = game.get_arguments().find(clashes) {
            anyhow::bail!(
                "the game's flag `{}` has the name of one of Foretick's own: rename it",
                theirs.get_id()
            );
        }
    }
    Ok(())
}

#[derive(Subcommand)]
enum Commands<Flags: Args> {
    /// Run a server and bots over QUIC through a damaged link, and show what the netcode does
    Demo(demo::Demo<Flags>),
    /// Run a dedicated server
    Server(server::Serve<Flags>),
    /// Connect headless players to a server
    Bots(bots::Connect),
    /// Run a room and bots over modelled links in virtual time
    Lab(lab::Experiment<Flags>),
    /// Read a recorded match, or simulate it again
    Replay(replay::Inspect),
    /// Run the ticks in a desync's file again, and say which end this machine agrees with
    Desync(reproduce::Rerun<Flags>),
    /// Make a join token
    Token(token::Issue),
    /// Make a secret or a key pair for join tokens
    Key(key::Generate),
}

impl<Flags: Args> Commands<Flags> {
    fn run<G: Game>(
        self,
        setup: impl FnOnce(Flags) -> anyhow::Result<(G::Setup, Hooks<G>)>,
    ) -> anyhow::Result<()> {
        match self {
            Self::Demo(demo) => demo.run::<G>(setup),
            Self::Server(server) => server.run::<G>(setup),
            Self::Replay(replay) => replay.run::<G>(),
            Self::Bots(bots) => bots.run::<G>(),
            Self::Lab(lab) => lab.run::<G>(setup),
            Self::Desync(desync) => desync.run::<G>(setup),
            Self::Token(token) => token.run(),
            Self::Key(key) => key.run(),
        }
    }
}

/// Reads the process's arguments and settings, or ends it with the help or with exit code 2.
fn parse<T>(
    command: Command,
    read: impl FnOnce(&ArgMatches) -> Result<T, clap::Error>,
) -> anyhow::Result<T> {
    let server = command.find_subcommand("server").unwrap_or(&command).clone();
    Ok(read(&config::matches(command, &server)?).unwrap_or_else(|error| error.exit()))
}

/// The same, for a program with several commands, which runs the demo if none is named.
fn parse_any<Flags: Args, Any: Subcommand>(
    program: Command,
    demo: fn(demo::Demo<Flags>) -> Any,
) -> anyhow::Result<Any> {
    let about = program.get_about().cloned();
    let program = Any::augment_subcommands(demo::Demo::<Flags>::augment_args(program));
    let program = program.about(Resettable::from(about)).args_conflicts_with_subcommands(true);
    parse(program, |matches| match matches.subcommand() {
        Some(_) => Any::from_arg_matches(matches),
        None => FromArgMatches::from_arg_matches(matches).map(demo),
    })
}

fn finish(outcome: anyhow::Result<()>) -> ExitCode {
    let code = match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wants, as with `| head`.
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            logs::last_words(&format!("{error:#}").replace(char::is_control, " "));
            if error.is::<WrongCall>() { ExitCode::from(2) } else { ExitCode::FAILURE }
        }
    };
    output::flush();
    logs::flush();
    code
}

/// Flags that parse, but are out of range or do not go together.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct WrongCall(String);

fn wrong_call(error: impl ToString) -> WrongCall {
    WrongCall(error.to_string())
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

#[test]
fn a_games_flag_cannot_take_a_standard_name() {
    #[derive(Args)]
    struct Clashing {
        #[arg(long = "seed")]
        luck: u8,
    }
    #[derive(Args)]
    struct Free {
        #[arg(long)]
        luck: u8,
    }
    assert!(check_names::<Clashing>().unwrap_err().to_string().contains("`luck`"));
    assert!(check_names::<Free>().is_ok());
}

#[test]
fn a_newer_flag_yields_to_a_games() {
    #[derive(Args)]
    struct Own {
        #[arg(long)]
        fps: String,
    }
    let program = Commands::<Own>::augment_subcommands(Command::new("game"));
    let matches = program.try_get_matches_from(["game", "lab", "--fps", "many"]).unwrap();
    assert!(check_names::<Own>().is_ok() && Commands::<Own>::from_arg_matches(&matches).is_ok());
}
