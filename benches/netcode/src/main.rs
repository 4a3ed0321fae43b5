//! The server's tick in lightyear, bevy_replicon and Foretick, on the same movement, in memory.
//!
//! The arguments are the counts of players. `docs/benchmarks.md` has the method and the figures.

// The derive names its items through `::foretick`, whose package would bring in QUIC.
extern crate foretick_shared_sim as foretick;

mod contender;
mod ecs;
mod movement;
mod trial;
mod with_foretick;
mod with_lightyear;
mod with_replicon;

use anyhow::{Context, ensure};

use crate::contender::Contender;
use crate::ecs::Encoding::{Diffs, Floats, Packed};
use crate::trial::Trial;
use crate::with_foretick::Foretick;
use crate::with_lightyear::Lightyear;
use crate::with_replicon::Replicon;

const COUNTS: [usize; 3] = [16, 64, 256];
const ROUNDS: usize = 3;
/// A peer's set-up takes most of a minute to try with more players than this, so only the packed
/// ones go on. No other is faster in smaller rooms, beyond the noise.
const CROWD: usize = 128;

struct Row<'a> {
    trial: Trial<'a>,
    /// Each round's milliseconds a tick, in ascending order.
    millis: Vec<f64>,
}

impl Row<'_> {
    fn median(&self) -> f64 {
        self.millis[self.millis.len() / 2]
    }
}

fn describe(contender: &dyn Contender) -> String {
    format!("{}, {}", contender.library(), contender.set_up())
}

/// The rounds are interleaved, so that a busy spell on the machine hits every contender.
fn measure<'a>(field: &[&'a dyn Contender], players: usize) -> anyhow::Result<Vec<Row<'a>>> {
    let mut rows = Vec::new();
    for &contender in field {
        let trial = Trial::record(contender, players).with_context(|| describe(contender))?;
        rows.push(Row { trial, millis: Vec::new() });
    }
    for _ in 0..ROUNDS {
        for Row { trial, millis } in &mut rows {
            let cpu = trial.replay().with_context(|| describe(trial.contender))?;
            millis.push(cpu.as_secs_f64() * 1e3);
        }
    }
    rows.iter_mut().for_each(|row| row.millis.sort_by(f64::total_cmp));
    Ok(rows)
}

fn print(rows: &[Row], players: usize) {
    let lightyear = rows.iter().filter(|row| row.trial.contender.library() == "lightyear");
    let lightyear = lightyear.map(Row::median).fold(f64::INFINITY, f64::min);
    println!(
        "\n{:<28} ms a tick (least to most)  B an update  deferred  lightyear's best / this",
        format!("{players} players")
    );
    for row in rows {
        println!(
            "{:<28} {:>7.3} ({:>6.3} to {:>6.3}) {:>12.2} {:>7.1} % {:>24.1}",
            describe(row.trial.contender),
            row.median(),
            row.millis[0],
            row.millis[ROUNDS - 1],
            row.trial.bytes_per_update(),
            row.trial.deferred * 100.0,
            lightyear / row.median(),
        );
    }
}

fn main() -> anyhow::Result<()> {
    let counts: Result<Vec<usize>, _> = std::env::args().skip(1).map(|text| text.parse()).collect();
    let counts = counts.context("the arguments are counts of players")?;
    ensure!(counts.iter().all(|count| (2..=1024).contains(count)), "a count is from 2 to 1024");
    let finalists: [&dyn Contender; _] = [
        &Lightyear { encoding: Packed, lz4: false },
        &Replicon(Packed),
        &Foretick::Settled,
        &Foretick::MixedAcks,
        &Foretick::Training,
    ];
    let others: [&dyn Contender; _] = [
        &Lightyear { encoding: Floats, lz4: false },
        &Lightyear { encoding: Packed, lz4: true },
        &Lightyear { encoding: Diffs, lz4: false },
        &Lightyear { encoding: Diffs, lz4: true },
        &Replicon(Floats),
        &Replicon(Diffs),
    ];
    let all = [&finalists[..], &others].concat();
    for &players in if counts.is_empty() { &COUNTS[..] } else { &counts } {
        print(&measure(if players > CROWD { &finalists } else { &all }, players)?, players);
    }
    Ok(())
}
