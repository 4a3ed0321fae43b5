//! `bots`: headless players, and the figures that they measure.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use serde::Serialize;

use super::desyncs::Desyncs;
use super::flags::{ClientFlags, LinkFlags, parse_count, parse_seconds};
use super::output::{json_line, log_from, print_figures, say};
use crate::{Bots, Buffers, ConnectSettings, Figures, Fingerprint, Game, Rng};

const SECOND: Duration = Duration::from_secs(1);
const HEADINGS: &str = "   time     rtt  input buffer  view buffer    late  starved   corrections: late  outside  desync     down";

#[derive(Args)]
pub(super) struct Connect {
    /// The server's host and port
    #[arg(long, value_name = "ADDR", default_value_t = ConnectSettings::default().address)]
    connect: String,
    /// How many bots
    #[arg(long, value_name = "N", default_value = "8", value_parser = parse_count)]
    count: usize,
    /// How long to play, once all have joined
    #[arg(long, value_name = "S", default_value = "10", value_parser = parse_seconds)]
    seconds: Duration,
    /// The room to join
    #[arg(long, value_name = "NAME", default_value_t = ConnectSettings::default().room)]
    room: String,
    /// The SHA-256 of the server's certificate, which is needed off loopback
    #[arg(long, value_name = "HEX")]
    fingerprint: Option<Fingerprint>,
    /// Keep downloaded levels in this folder
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    link: LinkFlags,
    #[command(flatten)]
    clients: ClientFlags,
}

impl Connect {
    pub fn run<G: Game>(self) -> anyhow::Result<()> {
        log_from(tracing::Level::WARN);
        let mut settings = ConnectSettings::to(self.connect);
        (settings.room, settings.fingerprint, settings.cache) =
            (self.room, self.fingerprint, self.cache);
        (settings.link, settings.client) = (self.link.link()?, self.clients.settings()?);
        play::<G>(&settings, self.count, self.seconds, &self.clients, self.json)
    }
}

#[derive(Serialize)]
struct Line {
    connected: usize,
    #[serde(flatten)]
    figures: Figures,
}

/// Joins, prints a line for each second, and then the summary.
pub(super) fn play<G: Game>(
    settings: &ConnectSettings,
    count: usize,
    span: Duration,
    flags: &ClientFlags,
    json: bool,
) -> anyhow::Result<()> {
    let mut luck = Rng::new(flags.seed).fork();
    let mut bots = Bots::<G>::join(count, flags.seed, |number| {
        let mut settings = settings.clone();
        (settings.name, settings.seed) = (format!("bot-{}", number + 1), luck.bits());
        settings
    })?;
    let (start, mut desyncs) = (bots.stats(), Desyncs::new(&flags.desync_dir));
    for second in 0..span.as_secs_f64().ceil() as u32 {
        let before = bots.stats();
        bots.play(SECOND.min(span - SECOND * second), |_, notice| desyncs.note(&notice))
            .context("a bot was lost")?;
        let figures = (bots.stats() - before).figures();
        if json {
            json_line("second", Line { connected: bots.clients().len(), figures })?;
            continue;
        }
        if second % 30 == 0 {
            say(HEADINGS)?;
        }
        say(row(second + 1, &figures, &bots))?;
    }
    let figures = (bots.stats() - start).figures();
    if json {
        return Ok(json_line("summary", Line { connected: bots.clients().len(), figures })?);
    }
    say(format_args!("\n{count} bots played for {} s:", span.as_secs_f64()))?;
    Ok(print_figures(&figures)?)
}

fn row<G: Game>(second: u32, figures: &Figures, bots: &Bots<G>) -> String {
    let mean_ms = |part: fn(Buffers) -> Duration| {
        bots.clients().map(|client| part(client.buffers()).as_secs_f64()).sum::<f64>() * 1000.0
            / bots.clients().len() as f64
    };
    let Figures { rtt_ms, late_percent, starved_percent, corrections, .. } = figures;
    format!(
        "{second:>5} s {rtt_ms:>4.0} ms {:>10.0} ms {:>9.0} ms {late_percent:>5.1} % {starved_percent:>6.1} % {:>19} {:>8} {:>7} {:>4.0} B/s",
        mean_ms(|buffers| buffers.input),
        mean_ms(|buffers| buffers.view),
        corrections.late_input,
        corrections.outside,
        corrections.desync,
        figures.down_bytes_per_second,
    )
}
