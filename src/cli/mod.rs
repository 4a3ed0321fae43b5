//! The standard command line, for any game: `demo`, `server`, `bots`, `lab` and `replay`.
//!
//! With `--json`, standard output is JSON Lines and the last line is the summary. Logs go to
//! standard error. The exit code is 0 for success, 1 for a failure and 2 for a wrong call.

mod bots;
#[doc(hidden)]
pub mod bundled;
mod demo;
mod desyncs;
mod flags;
#[allow(dead_code, reason = "its users are on their way")]
mod http;
mod lab;
mod level;
mod output;
mod point;
mod replay;
mod script;
mod server;
mod walk;

use std::io::{self, Write};
use std::process::ExitCode;

pub use clap;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::Game;

/// Runs the command line of a game whose setup is `setup`. Return its result from `main`.
pub fn run<G: Game>(setup: G::Setup) -> ExitCode {
    run_with::<G, NoFlags>(|_| Ok(setup))
}

/// The same, for a game with flags of its own, from which `setup` makes the setup. They are added
/// to the commands that host a match: clients get the setup from the server.
pub fn run_with<G: Game, Flags: Args>(
    setup: impl FnOnce(Flags) -> Result<G::Setup, String>,
) -> ExitCode {
    let command = Cli::<Flags, Commands<Flags>>::command().name(G::NAME).about(None);
    let Cli::<Flags, Commands<Flags>> { command, demo } = parse(command);
    finish(command.unwrap_or(Commands::Demo(demo)).run::<G>(setup))
}

#[derive(Args)]
struct NoFlags {}

/// Fast multiplayer games over QUIC. With no command, it runs the demo
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Cli<Flags: Args, More: Subcommand> {
    #[command(subcommand)]
    command: Option<More>,
    #[command(flatten)]
    demo: demo::Demo<Flags>,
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
}

impl<Flags: Args> Commands<Flags> {
    fn run<G: Game>(
        self,
        setup: impl FnOnce(Flags) -> Result<G::Setup, String>,
    ) -> anyhow::Result<()> {
        let setup = |flags| setup(flags).map_err(anyhow::Error::msg);
        match self {
            Self::Demo(demo) => demo.run::<G>(setup),
            Self::Server(server) => server.run::<G>(setup),
            Self::Replay(replay) => replay.run::<G>(),
            Self::Bots(bots) => bots.run::<G>(),
            Self::Lab(lab) => lab.run::<G>(setup),
        }
    }
}

/// Reads the process's arguments, or ends it with the help or with exit code 2.
fn parse<T: FromArgMatches>(command: clap::Command) -> T {
    T::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
}

fn finish(outcome: anyhow::Result<()>) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wants, as with `| head`.
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let message = format!("{error:#}").replace(char::is_control, " ");
            // If standard error is closed too, only the exit code is left to say it.
            let _ = writeln!(io::stderr(), "error: {message}");
            if error.is::<WrongCall>() { ExitCode::from(2) } else { ExitCode::FAILURE }
        }
    }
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
