//! `bots`: headless players, and the figures that they measure.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use serde::Serialize;

use super::desyncs::Desyncs;
use super::flags::{ClientFlags, LinkFlags, parse_count, parse_host, parse_seconds};
use super::output::{json_line, log_from, print_figures, say};
use crate::{Bots, Buffers, ConnectSettings, Figures, Fingerprint, Game, Rng};

const SECOND: Duration = Duration::from_secs(1);
const HEADINGS: &str = "   time     rtt  input buffer  view buffer    late  starved   corrections: late  outside  desync     down";

#[derive(Args)]
pub(super) struct Connect {
    /// The server's host and port
    #[arg(long, value_name = "ADDR", default_value_t = ConnectSettings::default().address, value_parser = parse_host)]
    connect: String,
    /// How many bots
    #[arg(long, value_name = "N", default_value = "8", value_parser = parse_count)]
    count: usize,
    /// How long to play, once all have joined
    #[arg(long, value_name = "S", default_value = "10", value_parser = parse_seconds, allow_negative_numbers = true)]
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
        if let Some(folder) = &self.cache {
            std::fs::create_dir_all(folder)
                .with_context(|| format!("cannot use {} as a folder", folder.display()))?;
        }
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
    let (interrupted, mut played, mut heard) =
        (watch_for_interrupt()?, Duration::ZERO, vec![(0, Duration::ZERO); count]);
    for second in
        (0..span.as_secs_f64().ceil() as u32).take_while(|_| !interrupted.load(Ordering::Relaxed))
    {
        let before = bots.stats();
        bots.play(SECOND.min(span - SECOND * second), |_, notice| desyncs.note(&notice))
            .context("a bot was lost")?;
        played = span.min(played + SECOND);
        for (client, heard) in bots
            .clients()
            .zip(&mut heard)
            .filter(|(client, heard)| client.stats().snapshots > heard.0)
        {
            *heard = (client.stats().snapshots, played);
        }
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
    // An outage is played through, and only QUIC's timeout ends one. A run must not end in one.
    if let Some(silence) =
        heard.iter().map(|&(_, at)| played - at).find(|&silence| silence >= 2 * SECOND)
    {
        anyhow::bail!(
            "a bot was lost: the server at {} has been silent for {} s",
            settings.address,
            silence.as_secs()
        );
    }
    let figures = (bots.stats() - start).figures();
    if json {
        return Ok(json_line("summary", Line { connected: bots.clients().len(), figures })?);
    }
    say(format_args!("\n{} played for {} s:", super::flags::bots(count), played.as_secs_f64()))?;
    Ok(print_figures(&figures)?)
}

/// Set by Ctrl-C, so that the bots finish their second, give their summary and say goodbye.
pub(super) fn watch_for_interrupt() -> std::io::Result<Arc<AtomicBool>> {
    let (flag, runtime) = (Arc::new(AtomicBool::new(false)), foretick_transport::runtime()?);
    let set = flag.clone();
    std::thread::Builder::new().spawn(move || {
        set.store(runtime.block_on(tokio::signal::ctrl_c()).is_ok(), Ordering::Relaxed)
    })?;
    Ok(flag)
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
