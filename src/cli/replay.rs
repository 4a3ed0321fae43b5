//! `replay`: what a recording holds, and whether it simulates again to the same result.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use foretick_proto::text::plain;
use foretick_shared_sim::replicate::{Lane, Schema, Type};
use serde_json::{Map, json};

use super::output::{json_line, say};
use crate::{Fields, Game, Replay, Replicate, verify_replay};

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
            print_entities::<G>(&replay, self.json)?;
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

/// The names of the variants of each fieldless enum in the game's state, by its kind and its field.
fn variants<S: Replicate>() -> BTreeMap<(String, String), Vec<&'static str>> {
    fn add(of: &Type, lanes: &[Lane], found: &mut impl FnMut(&Lane, &[&'static str])) {
        if let Type::Enum(_, names) = of {
            found(&lanes[0], names);
        }
        of.parts().into_iter().for_each(|(_, first, part)| add(part, &lanes[first..], found));
    }
    let mut all = BTreeMap::new();
    for (kind, of) in Schema::of::<S>().kinds.iter().zip(S::types()) {
        add(&of, &kind.lanes, &mut |lane, names| {
            all.insert((kind.name.clone(), lane.name.clone()), names.to_vec());
        });
    }
    all
}

fn print_entities<G: Game>(replay: &Replay, json: bool) -> std::io::Result<()> {
    let variants = if replay.game() == G::NAME { variants::<G::State>() } else { BTreeMap::new() };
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
            let describe = |&(name, value): &(&str, f64)| {
                let names = variants.get(&(kind.to_string(), name.into()));
                match names.and_then(|names| names.get(value as usize)) {
                    Some(variant) => format!("{name} {variant}"),
                    None => format!("{name} {value:.3}"),
                }
            };
            let fields: Vec<_> = fields.iter().map(describe).collect();
            let mut line = format!("{}, {kind}: {}", entity.id(), fields.join(", "));
            line.extend(entity.player().map(|player| format!("; driven by {player}")));
            say(plain(&line, usize::MAX))?;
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

#[test]
fn an_enums_variants_are_found_by_its_field() {
    #[derive(Clone, Debug, PartialEq, Replicate)]
    enum Gear {
        Low,
        High,
    }
    #[derive(Clone, Debug, PartialEq, Replicate)]
    struct Car {
        serial: u64,
        gears: [Gear; 2],
    }
    let found = variants::<Car>();
    let lane = &Schema::of::<Car>().kinds[0].lanes[3].name;
    assert_eq!((found.len(), &found[&("Car".into(), lane.clone())]), (2, &vec!["Low", "High"]));
}
