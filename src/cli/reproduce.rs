//! `desync`: runs the ticks in a desync's file again, and says where to look for the bug.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use foretick_proto::text::plain;
use serde_json::json;

use super::config::ConfigFlag;
use super::output::{json_line, say};
use crate::{Desync, Game, Reproduction};

#[derive(Args)]
pub(super) struct Rerun<Flags: Args> {
    /// A file from --desync-dir. The game's flags must be those of its match
    file: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    _config: ConfigFlag,
    #[command(flatten)]
    game: Flags,
}

impl<Flags: Args> Rerun<Flags> {
    pub fn run<G: Game>(
        self,
        setup: impl FnOnce(Flags) -> anyhow::Result<G::Setup>,
    ) -> anyhow::Result<()> {
        let named = || self.file.display().to_string();
        let file = std::fs::read(&self.file).with_context(named)?;
        let Reproduction { from_client, from_server, .. } =
            Desync::reproduce::<G>(&setup(self.game)?, &file).with_context(named)?;
        if self.json {
            let result = json!({"from_client": from_client, "from_server": from_server});
            return Ok(json_line("summary", result)?);
        }
        Ok(say(describe(&from_client, &from_server))?)
    }
}

fn describe(from_client: &[String], from_server: &[String]) -> String {
    let against = |end: &str, lines: &[String]| {
        if lines.is_empty() {
            return format!("This run gives the {end}'s result.\n");
        }
        let lines = lines.iter().map(|line| format!("  {}\n", plain(line, usize::MAX)));
        format!("This run against the {end}:\n{}", lines.collect::<String>())
    };
    let advice = match (from_client, from_server) {
        ([], _) => {
            "Look for what the server's step reads, or computes, that a fresh one here does not."
        }
        (_, []) => {
            "Look for what the client's step reads, or computes, that a fresh one here does not."
        }
        _ => {
            "The step depends on what ran before it: look for a static, a Cell, a clock or a HashMap."
        }
    };
    against("client", from_client) + &against("server", from_server) + advice
}

#[test]
fn the_advice_points_at_the_end_that_differs() {
    let field = ["Dot.at.x of entity 0: 1 against 2".to_owned()];
    assert!(
        describe(&[], &field).contains(
            "the server:\n  Dot.at.x of entity 0: 1 against 2\nLook for what the server's"
        )
    );
    assert!(describe(&field, &[]).contains("Look for what the client's"));
    assert!(describe(&field, &field).contains("what ran before it"));
}
