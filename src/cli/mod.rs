//! The `foretick` command.

mod level;
mod point;
mod script;
mod walk;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Fast multiplayer games over QUIC.
#[derive(Parser)]
#[command(name = "foretick", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Level(level::Args),
    Walk(walk::Args),
}

/// Runs the command line. The exit code is 0 for success, 1 for a failure and 2 for a wrong call.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Level(args) => level::run(args),
        Command::Walk(args) => walk::run(args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wants, as with `| head`.
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let message = format!("{error:#}").replace(char::is_control, " ");
            // If standard error is closed too, only the exit code is left to say it.
            let _ = writeln!(io::stderr(), "error: {message}");
            ExitCode::FAILURE
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
