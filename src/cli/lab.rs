//! `lab`: a room and bots over modelled links, in virtual time.

use std::time::{Duration, Instant};

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::desyncs::Desyncs;
use super::flags::{ClientFlags, LinkFlags, RoomFlags, parse_count, parse_seconds};
use super::output::{describe, json_line, log_from, print_figures, say};
use crate::Game;
use crate::lab::{Lab, Peer, Summary};

/// The start of a run, in which the buffers settle, is left out of its figures.
const SETTLING: Duration = Duration::from_secs(10);
const SECOND: Duration = Duration::from_secs(1);

#[derive(Args)]
pub(super) struct Experiment<Flags: Args> {
    /// How many bots
    #[arg(long, value_name = "N", default_value = "8", value_parser = parse_count)]
    bots: usize,
    /// How long to play, in virtual time; the figures leave out the first 10 s
    #[arg(long, value_name = "S", default_value = "70", value_parser = parse_seconds)]
    seconds: Duration,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    game: Flags,
    #[command(flatten)]
    room: RoomFlags,
    #[command(flatten)]
    link: LinkFlags,
    #[command(flatten)]
    clients: ClientFlags,
}

impl<Flags: Args> Experiment<Flags> {
    pub fn run<G: Game>(
        self,
        setup: impl FnOnce(Flags) -> anyhow::Result<G::Setup>,
    ) -> anyhow::Result<()> {
        log_from(tracing::Level::WARN);
        let (link, client) = (self.link.link_or_wifi()?, self.clients.settings()?);
        let room = self.room.settings(self.bots, self.clients.seed)?;
        let mut lab = Lab::<G>::new(&setup(self.game)?, room)?;
        for _ in 0..self.bots {
            lab.add(Peer::bot(link).settings(client.clone()))?;
        }
        if self.seconds <= SETTLING {
            tracing::warn!(
                "a run of 10 s or less has no settled part, so its figures are of the whole run"
            );
        }

        // The bar draws itself only on a terminal.
        let bar = ProgressBar::new(self.seconds.as_secs());
        bar.set_style(ProgressStyle::with_template("{wide_bar} {pos} of {len} s, {eta} left")?);
        let (started, mut desyncs) = (Instant::now(), Desyncs::new(&self.clients.desync_dir));
        while lab.now() < self.seconds {
            if lab.now() == SETTLING {
                lab.reset_summary();
            }
            lab.run(SECOND.min(self.seconds - lab.now()));
            lab.players()
                .flat_map(|player| lab.notices(player))
                .for_each(|notice| desyncs.note(&notice));
            bar.inc(1);
        }
        bar.finish_and_clear();

        if self.json {
            return Ok(json_line("summary", lab.summary())?);
        }
        let (seconds, took) = (self.seconds.as_secs_f64(), started.elapsed().as_secs_f64());
        say(format_args!(
            "{} bots played {} for {seconds} s, at {:.0} times real time,",
            self.bots,
            G::NAME,
            seconds / took
        ))?;
        say(format_args!("over a link with {}:", describe(&link)))?;
        Ok(print(&lab.summary())?)
    }
}

fn print(summary: &Summary) -> std::io::Result<()> {
    let Summary { shots, hits, confirmed_percent, agreed_percent, .. } = summary;
    say(format_args!("  input delay     {:.1} ms", summary.input_delay_ms))?;
    say(format_args!("  view delay      {:.1} ms", summary.view_delay_ms))?;
    print_figures(&summary.clients)?;
    if *shots > 0 {
        say(format_args!(
            "  shots           {shots}, and the server agreed on {agreed_percent:.2} %"
        ))?;
        say(format_args!(
            "  hits            {hits}, and the server confirmed {confirmed_percent:.2} %"
        ))?;
    }
    say(format_args!("  world hash      {}", summary.hash))
}
