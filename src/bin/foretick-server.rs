//! The dedicated server of the bundled game.

fn main() -> std::process::ExitCode {
    foretick::cli::bundled::server()
}
