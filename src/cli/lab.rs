//! `lab`: a room and bots over modelled links, in virtual time.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Context;
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::desyncs::Desyncs;
use super::flags::{ClientFlags, LinkFlags, RoomFlags, parse_count, parse_seconds};
use super::output::{describe, json_line, log_from, print_figures, say};
use super::wrong_call;
use super::yielding::Yielding;
use crate::lab::{Lab, Peer, Summary, Trace};
use crate::{Game, Hooks, PlayerId, Reason, ServerSettings, Session};

/// The start of a run, in which the buffers settle, is left out of its figures.
const SETTLING: Duration = Duration::from_secs(10);
const SECOND: Duration = Duration::from_secs(1);

#[derive(Args)]
pub(super) struct Experiment<Flags: Args> {
    /// How many bots
    #[arg(long, value_name = "N", default_value = "8", value_parser = parse_count)]
    bots: usize,
    /// How long to play, in virtual time; the figures leave out the first 10 s
    #[arg(long, value_name = "S", default_value = "70", value_parser = parse_seconds, allow_negative_numbers = true)]
    seconds: Duration,
    #[command(flatten)]
    frames: Yielding<FrameFlag, Flags>,
    /// Change the links during the run: a schedule, a CSV of round trips, or the output of ping
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Write a page with plots of the run
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// The bot whose path the report shows
    #[arg(long, value_name = "N", default_value = "1", value_parser = parse_count, requires = "report")]
    watch: usize,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "Game")]
    game: Flags,
    #[command(flatten)]
    room: RoomFlags,
    #[command(flatten)]
    link: LinkFlags,
    #[command(flatten)]
    clients: ClientFlags,
}

#[derive(Args)]
struct FrameFlag {
    /// Have the bots give input only on so many frames a second, as a game does [default: on each tick]
    #[arg(id = "yielding:fps", long = "fps", value_name = "N", value_parser = parse_frame_rate)]
    fps: Option<f64>,
}

impl<Flags: Args> Experiment<Flags> {
    pub fn run<G: Game>(
        self,
        setup: impl FnOnce(Flags) -> anyhow::Result<(G::Setup, Hooks<G>)>,
    ) -> anyhow::Result<()> {
        log_from(tracing::Level::WARN);
        let (link, client) = (self.link.link_or_wifi()?, self.clients.settings()?);
        let room = self.room.settings(self.bots, Some(self.clients.seed))?;
        if self.watch > self.bots {
            return Err(wrong_call(format!(
                "there is no bot {} to watch, of {}",
                self.watch, self.bots
            ))
            .into());
        }
        let ((setup, hooks), mut server) = (setup(self.game)?, ServerSettings::default());
        server.room = room;
        let mut lab = Lab::with_server(&setup, server, hooks)?;
        for _ in 0..self.bots {
            let peer = Peer::bot(link).settings(client.clone());
            lab.add(match self.frames.0.as_ref().and_then(|flag| flag.fps) {
                Some(fps) => peer.frame_rate(fps).frame_driven(),
                None => peer,
            })?;
        }
        let trace = self.trace.as_deref().map(|path| follow(&mut lab, path)).transpose()?;
        if let Some(line) = trace.as_ref().and_then(|trace| trace.line_after(self.seconds)) {
            tracing::warn!("the run ends before line {line} of the trace: raise --seconds");
        }
        let report = self
            .report
            .as_deref()
            .map(|path| ReportFile::open(path, self.trace.as_deref()))
            .transpose()?;
        if report.is_some() {
            lab.start_report(PlayerId(self.watch as u32));
        }

        // The bar draws itself only on a terminal.
        let bar = ProgressBar::new(self.seconds.as_secs());
        bar.set_style(ProgressStyle::with_template("{wide_bar} {pos} of {len} s, {eta} left")?);
        let (started, mut desyncs) = (Instant::now(), Desyncs::new(&self.clients.desync_dir));
        let mut settled = false;
        while lab.now() < self.seconds && !is_over(&lab) {
            if lab.now() >= SETTLING && !std::mem::replace(&mut settled, true) {
                lab.reset_summary();
            }
            lab.run(SECOND.min(self.seconds - lab.now()));
            lab.players()
                .flat_map(|player| lab.notices(player))
                .for_each(|notice| desyncs.note(&notice));
            bar.inc(1);
        }
        bar.finish_and_clear();
        if !settled {
            tracing::warn!(
                "a run of 10 s or less has no settled part, so its figures are of the whole run"
            );
        }
        if let Some((file, page)) = report.zip(lab.report()) {
            file.write(&page)?;
        }

        let verdict = check(&lab).and(desyncs.check());
        let (summary, seconds) = (lab.summary(), lab.now().as_secs_f64());
        lab.stop();
        if self.json {
            json_line("summary", summary)?;
            return verdict;
        }
        let took = started.elapsed().as_secs_f64();
        say(format_args!(
            "{} played {} for {seconds} s, at {:.0} times real time,",
            super::flags::bots(self.bots),
            G::NAME,
            seconds / took
        ))?;
        match trace {
            Some(trace) => say(format_args!("over links that follow {trace}:"))?,
            None => say(format_args!("over a link with {}:", describe(&link)))?,
        }
        print(&summary)?;
        if let Some(path) = &self.report {
            say(format_args!("  report          {}", path.display()))?;
        }
        verdict
    }
}

fn parse_frame_rate(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|rate| (1.0..=1000.0).contains(rate))
        .ok_or("expected a number from 1 to 1000")
}

/// Whether the rules have ended the match, and every bot has heard.
fn is_over<G: Game>(lab: &Lab<G>) -> bool {
    lab.players()
        .all(|player| lab.farewell(player).is_some_and(|why| why.reason() == Reason::MatchOver))
}

/// Fails if the figures are not those of a whole run of every bot.
fn check<G: Game>(lab: &Lab<G>) -> anyhow::Result<()> {
    let any_played = lab.players().filter_map(|player| lab.client(player)).any(Session::is_playing);
    let has_ended = lab.world().has_ended();
    anyhow::ensure!(
        any_played || !has_ended,
        "no bot got to play: the rules ended the match at once"
    );
    anyhow::ensure!(any_played, "no bot got to play: too little gets through its link");
    lab.players().try_for_each(|player| check_bot(lab, player))
}

fn check_bot<G: Game>(lab: &Lab<G>, player: PlayerId) -> anyhow::Result<()> {
    let (bot, has_seat) = (player.0, lab.world().name(player).is_some());
    let has_played = lab.client(player).is_some_and(Session::is_playing);
    anyhow::ensure!(has_played, "bot {bot} never played: too little got through its link");
    match lab.farewell(player) {
        Some(why) if why.reason() == Reason::MatchOver => Ok(()),
        Some(why) => anyhow::bail!("bot {bot} was lost: {why}"),
        None if lab.is_reconnecting(player) => {
            anyhow::bail!("bot {bot} was lost: the server is out of its reach")
        }
        None if !has_seat && !lab.world().has_ended() => {
            anyhow::bail!("bot {bot} was lost: the server gave up its seat")
        }
        None => Ok(()),
    }
}

fn follow<G: Game>(lab: &mut Lab<G>, path: &Path) -> anyhow::Result<Trace> {
    let mut read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(Trace::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        let trace = Trace::parse(bytes)?;
        lab.follow(&trace)?;
        anyhow::Ok(trace)
    };
    read().with_context(|| format!("cannot follow {}", path.display()))
}

/// Opened before the run, so that a wrong path wastes none, and emptied only after it, so that an
/// interrupted run leaves an earlier report as it was.
struct ReportFile<'a> {
    path: &'a Path,
    file: File,
}

impl<'a> ReportFile<'a> {
    fn open(path: &'a Path, trace: Option<&Path>) -> anyhow::Result<Self> {
        let real = |path: &Path| path.canonicalize().ok();
        if real(path).is_some_and(|report| trace.and_then(real) == Some(report)) {
            return Err(wrong_call("the report would overwrite the trace").into());
        }
        let file = File::options().write(true).create(true).truncate(false).open(path);
        Ok(Self { path, file: file.with_context(|| format!("cannot write {}", path.display()))? })
    }

    fn write(mut self, page: &str) -> anyhow::Result<()> {
        // A pipe or a device has no length to set.
        let emptied = if self.path.is_file() { self.file.set_len(0) } else { Ok(()) };
        emptied
            .and_then(|()| self.file.write_all(page.as_bytes()))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}

fn print(summary: &Summary) -> std::io::Result<()> {
    let (Summary { shots, hits, .. }, measured) = (summary, summary.measured());
    let (confirmed_percent, agreed_percent) = (measured.confirmed_percent, measured.agreed_percent);
    say(format_args!("  input delay     {:.1} ms", measured.input_delay_ms))?;
    say(format_args!("  view delay      {:.1} ms", measured.view_delay_ms))?;
    print_figures(&summary.clients)?;
    for (name, spread, decimals, unit) in [
        ("drawn error", summary.drawn_error_m, 3, "m"),
        ("jump in a frame", summary.jump_m, 3, "m"),
        ("rollback", summary.rollback_ticks, 0, "ticks"),
    ] {
        let [median, p95, max] = spread.measured();
        say(format_args!(
            "  {name:15} median {median:.decimals$}, 95 % within {p95:.decimals$}, at most {max:.decimals$} {unit}"
        ))?;
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_report_stays_until_the_run_is_over() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.html");
        std::fs::write(&path, "a longer, earlier page").unwrap();
        let file = ReportFile::open(&path, None).unwrap();
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "a longer, earlier page");
        file.write("new").unwrap();
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "new");
    }

    #[test]
    fn a_path_that_cannot_or_must_not_be_written_is_refused_at_once() {
        let folder = tempfile::tempdir().unwrap();
        let trace = folder.path().join("trace.txt");
        std::fs::write(&trace, "1 rtt=5").unwrap();
        for (name, why) in [
            ("missing/run.html", "cannot write"),
            (".", "cannot write"),
            ("./trace.txt", "would overwrite the trace"),
        ] {
            let error = ReportFile::open(&folder.path().join(name), Some(&trace)).err().unwrap();
            assert!(error.to_string().contains(why), "{name}: {error}");
        }
    }
}
