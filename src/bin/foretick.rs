//! The demo, the lab and the tools for levels and replays.

fn main() -> std::process::ExitCode {
    foretick::cli::bundled::tools()
}
