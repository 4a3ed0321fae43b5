//! Headless players of the bundled game.

fn main() -> std::process::ExitCode {
    foretick::cli::bundled::bots()
}
