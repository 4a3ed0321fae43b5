//! The sampler's command line. Its first map has 256 entities, with one player.

use foretick::cli::clap::{self, Args};
use foretick_test_games::sampler::{Sampler, hooks};

#[derive(Args)]
struct NoFlags {}

fn main() -> std::process::ExitCode {
    foretick::cli::run_with_hooks::<Sampler, NoFlags>(|_| Ok((254, hooks())))
}
