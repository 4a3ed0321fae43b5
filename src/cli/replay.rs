//! `replay`: what a recording holds, and whether it simulates again to the same result.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use foretick_proto::text::plain;
use serde_json::{Map, json};

use super::output::{json_line, say};
use crate::{Fields, Game, Replay, verify_replay};

#[derive(Args)]
pub(super) struct Inspect {
    /// A file that a server wrote with --record
    file: PathBuf,
    /// Simulate it again, and fail at the first tick that differs
    #[arg(long)]
    verify: bool,
    /// Also print every entity and shared value at the end of this tick, counted from 1
    #[arg(long, value_name = "TICK")]
    at: Option<u64>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run<G: Game>(self) -> anyhow::Result<()> {
        let named = || self.file.display().to_string();
        let mut replay =
            Replay::open(std::fs::read(&self.file).with_context(named)?).with_context(named)?;
        match self.verify {
            true => verify_replay::<G>(&mut replay),
            false => (1..=replay.ticks()).try_for_each(|tick| replay.seek(tick)),
        }
        .with_context(named)?;
        if let Some(tick) = self.at {
            replay.seek(tick).with_context(named)?;
            print_entities(&replay, self.json)?;
            print_values(&replay, self.json)?;
        }
        let (ticks, complete, rate) = (replay.ticks(), replay.is_complete(), replay.tick_rate());
        if self.json {
            return Ok(say(json!({"ticks": ticks, "complete": complete}))?);
        }
        let (seconds, end) =
            (ticks as f64 / f64::from(rate), if complete { "complete" } else { "cut short" });
        say(format_args!("{}: {ticks} ticks, {seconds:.1} s at {rate} Hz, {end}", replay.game()))?;
        if self.verify {
            say("Simulated again, every tick is the same.")?;
        }
        Ok(())
    }
}

fn print_entities(replay: &Replay, json: bool) -> std::io::Result<()> {
    for entity in replay.fields() {
        let Fields { kind, values: fields, .. } = &entity.state;
        if json {
            let fields: Map<_, _> =
                fields.iter().map(|&(name, value)| (name.to_owned(), value.into())).collect();
            json_line(
                "entity",
                json!({"id": entity.id(), "player": entity.player(), "kind": kind, "fields": fields}),
            )?;
        } else {
            let fields: Vec<_> =
                fields.iter().map(|(name, value)| format!("{name} {value:.3}")).collect();
            say(plain(&format!("{}, {kind}: {}", entity.id(), fields.join(", ")), usize::MAX))?;
        }
    }
    Ok(())
}

fn print_values(replay: &Replay, json: bool) -> std::io::Result<()> {
    replay.shared().entries().try_for_each(|(key, entry)| {
        let (owner, name, value) =
            (key.owner, key.name(), foretick_web::hidden::to_json(&entry.bytes));
        match json {
            true => json_line("shared", json!({"owner": owner, "name": name, "value": value})),
            false => say(plain(&format!("{name} of {owner}: {value}"), usize::MAX)),
        }
    })
}
