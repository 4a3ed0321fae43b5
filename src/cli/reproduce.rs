//! `desync`: runs the ticks in a desync's file again, and says where to look for the bug.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use foretick_proto::text::plain;
use serde_json::json;

use super::config::ConfigFlag;
use super::output::{json_line, say};
use crate::{Desync, Game, Hooks, Reproduction};

/// With a static in the step, one run can agree with an end by chance.
const RUNS: usize = 100;

#[derive(Args)]
pub(super) struct Rerun<Flags: Args> {
    /// A file from --desync-dir. The game's flags must be those of its match
    file: PathBuf,
    /// The map that the match had changed to, if it had
    #[arg(long, value_name = "NAME")]
    on_map: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    _config: ConfigFlag,
    #[command(flatten, next_help_heading = "Game")]
    game: Flags,
}

impl<Flags: Args> Rerun<Flags> {
    pub fn run<G: Game>(
        self,
        setup: impl FnOnce(Flags) -> anyhow::Result<(G::Setup, Hooks<G>)>,
    ) -> anyhow::Result<()> {
        let named = || self.file.display().to_string();
        let file = std::fs::read(&self.file).with_context(named)?;
        let (mut setup, hooks) = setup(self.game)?;
        if let Some(name) = self.on_map {
            setup = foretick_transport::runtime()?
                .block_on(hooks.map(name))
                .map_err(anyhow::Error::msg)?;
        }
        let run = || Desync::reproduce::<G>(&setup, &file).with_context(named);
        let first = run()?;
        let steady = (1..RUNS).all(|_| run().is_ok_and(|again| again == first));
        let Reproduction { from_client, from_server, .. } = first;
        if self.json {
            let result =
                json!({"from_client": from_client, "from_server": from_server, "steady": steady});
            return Ok(json_line("summary", result)?);
        }
        Ok(say(describe(&from_client, &from_server, steady))?)
    }
}

fn describe(from_client: &[String], from_server: &[String], steady: bool) -> String {
    let against = |end: &str, lines: &[String]| {
        if lines.is_empty() {
            return format!("This run gives the {end}'s result.\n");
        }
        let lines = lines.iter().map(|line| format!("  {}\n", plain(line, usize::MAX)));
        format!("This run against the {end}:\n{}", lines.collect::<String>())
    };
    let advice = match (from_client, from_server) {
        ([], _) if steady => {
            "Look for what the server's step reads, or computes, that a fresh one here does not."
        }
        (_, []) if steady => {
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
        describe(&[], &field, true).contains(
            "the server:\n  Dot.at.x of entity 0: 1 against 2\nLook for what the server's"
        )
    );
    assert!(describe(&field, &[], true).contains("Look for what the client's"));
    assert!(describe(&field, &field, true).contains("what ran before it"));
    assert!(describe(&[], &field, false).contains("what ran before it"));
}
