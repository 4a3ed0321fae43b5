//! `bots`: headless players, and the figures that they measure.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::available_parallelism;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use clap::Args;
use clap::builder::ArgPredicate;
use foretick_client::Measured;
use foretick_proto::control::Token;
use foretick_proto::text::hex;
use foretick_transport::websocket::Url;
use serde::Serialize;

use super::crowd::{Crowd, Totals, threads_for};
use super::desyncs::Desyncs;
use super::flags::{ClientFlags, LinkFlags, parse_count, parse_host, parse_seconds};
use super::output::{json_line, log_from, print_figures, say};
use super::signals::Signals;
use super::token::{ClaimFlags, SignerFlags};
use super::{key, wrong_call};
use crate::{ConnectSettings, Figures, Fingerprint, Game, Notice, Reason, Rng};

const SECOND: Duration = Duration::from_secs(1);
/// How long the tokens that bots make outlast their run, to cover joining and a server's fast clock.
const TOKEN_MARGIN: Duration = Duration::from_secs(3600);
const HEADINGS: &str = "   time     rtt  input buffer  view buffer    late  starved   corrections: late  outside  desync     down";

#[derive(Args)]
pub(super) struct Connect {
    /// The server's host and port, or the URL of its WebSocket to use that alone
    #[arg(long, value_name = "ADDR", default_value_t = ConnectSettings::default().address, value_parser = parse_server)]
    connect: String,
    /// Fall back on the WebSocket at this URL when QUIC does not answer
    #[arg(long, value_name = "URL", value_parser = parse_url)]
    websocket: Option<String>,
    /// How many bots; with --token, one
    #[arg(long, value_name = "N", default_value = "8", value_parser = parse_count)]
    #[arg(default_value_if("token", ArgPredicate::IsPresent, "1"))]
    count: usize,
    /// Send inputs and acks, but predict and draw nothing: for load tests
    #[arg(long)]
    light: bool,
    /// How long to play, once all have joined
    #[arg(long, value_name = "S", default_value = "10", value_parser = parse_seconds, allow_negative_numbers = true)]
    seconds: Duration,
    /// The room to join
    #[arg(long, value_name = "NAME", default_value_t = ConnectSettings::default().room)]
    room: String,
    /// Call the bots NAME-1, NAME-2 and so on [default: bot, with a random part if they sign tokens]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// A join token, for one bot
    #[arg(
        long,
        value_name = "JWT",
        env = "FORETICK_TOKEN",
        hide_env_values = true,
        conflicts_with = "signer"
    )]
    token: Option<String>,
    #[command(flatten)]
    key: SignerFlags,
    #[command(flatten)]
    claims: ClaimFlags,
    /// The SHA-256 of the server's certificate, to trust it and no other
    #[arg(long, value_name = "HEX")]
    fingerprint: Option<Fingerprint>,
    /// Trust the certificate authority in this PEM file [default off loopback: the system's]
    #[arg(long, value_name = "FILE")]
    authority: Option<PathBuf>,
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

fn parse_server(text: &str) -> Result<String, &'static str> {
    if text.contains("://") { parse_url(text) } else { parse_host(text) }
}

fn parse_url(text: &str) -> Result<String, &'static str> {
    text.parse::<Url>().map(|_| text.to_owned())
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
        (settings.authority, settings.client.light) = (self.authority, self.light);
        settings.websocket = self.websocket;
        if settings.address.contains("://") {
            let unused = match (&settings.websocket, &settings.link) {
                (Some(_), _) => Some("--websocket has nothing to fall back from"),
                (_, Some(_)) => Some("a modelled link has no UDP to damage"),
                _ => None,
            };
            if let Some(unused) = unused {
                let text = format!("--connect with a URL uses that WebSocket alone, so {unused}");
                return Err(wrong_call(text).into());
            }
        }
        if settings.fingerprint.is_some()
            && settings.authority.is_some()
            && settings.websocket.is_none()
        {
            return Err(wrong_call(
                "--authority cannot be used with --fingerprint, unless it is for --websocket",
            )
            .into());
        }
        if self.token.is_some() && self.count > 1 {
            let hint = "--token-secret-file or --token-private-key-file gives each bot its own";
            return Err(wrong_call(format!("a token admits one bot; {hint}")).into());
        }
        settings.token = self.token.map(Token::from);

        let signer = self.key.signer()?;
        let name = match self.name {
            Some(name) => name,
            // A token with the name of another process's bot would take over that bot's seat.
            None if signer.is_some() => format!("bot-{}", hex(&key::random::<4>()?)),
            None => "bot".into(),
        };
        let mut crowd = each_bot(&settings, self.count, &name, self.clients.seed);
        if let Some(signer) = signer {
            let expires = SystemTime::now() + self.seconds + TOKEN_MARGIN;
            for bot in &mut crowd {
                let pass = self.claims.pass(&bot.name);
                bot.token =
                    Some(signer.sign(&pass, &bot.room, expires).map_err(wrong_call)?.into());
            }
        }
        play_as::<G>(&crowd, self.seconds, &self.clients, Style::of(self.json))
    }
}

/// What is printed for each second.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    Json,
    Table,
    Nothing,
}

impl Style {
    pub fn of(json: bool) -> Self {
        if json { Self::Json } else { Self::Table }
    }
}

#[derive(Serialize)]
struct Report {
    connected: usize,
    #[serde(flatten)]
    figures: Figures,
}

impl Report {
    fn between(before: &Totals, after: &Totals) -> Self {
        Self { connected: after.connected, figures: (after.stats - before.stats).figures() }
    }
}

/// Joins, prints a line for each second, and then the summary.
pub(super) fn play<G: Game>(
    settings: &ConnectSettings,
    count: usize,
    span: Duration,
    flags: &ClientFlags,
    style: Style,
) -> anyhow::Result<()> {
    play_as::<G>(&each_bot(settings, count, "bot", flags.seed), span, flags, style)
}

/// The settings of each bot, with a name and luck of its own.
fn each_bot(
    settings: &ConnectSettings,
    count: usize,
    name: &str,
    seed: u64,
) -> Vec<ConnectSettings> {
    let mut luck = Rng::new(seed).fork();
    let bot = |number| {
        let mut settings = settings.clone();
        (settings.name, settings.seed) = (format!("{name}-{number}"), luck.bits());
        settings
    };
    (1..=count).map(bot).collect()
}

fn play_as<G: Game>(
    settings: &[ConnectSettings],
    span: Duration,
    flags: &ClientFlags,
    style: Style,
) -> anyhow::Result<()> {
    let desyncs = Mutex::new(Desyncs::new(&flags.desync_dir));
    let note =
        |notice: Notice<G>| desyncs.lock().unwrap_or_else(PoisonError::into_inner).note(&notice);
    let threads = threads_for(
        settings.len(),
        settings[0].client.light,
        available_parallelism().map_or(1, usize::from),
    );
    std::thread::scope(|scope| {
        let crowd = Crowd::join(scope, settings, threads, flags.seed, &note);
        if style == Style::Json && crowd.is_err() {
            json_line("summary", Report { connected: 0, figures: Figures::default() })?;
        }
        report(&crowd?, settings, span, style)
    })?;
    desyncs.into_inner().unwrap_or_else(PoisonError::into_inner).check()
}

/// Lets them play for `span`, and fails if one is lost.
fn report(
    crowd: &Crowd,
    settings: &[ConnectSettings],
    span: Duration,
    style: Style,
) -> anyhow::Result<()> {
    let (count, json, stopped) = (settings.len(), style == Style::Json, watch_for_signals()?);
    let start = crowd.play(Duration::ZERO)?;
    let (mut played, mut latest) = (Duration::ZERO, start.clone());
    for second in 0..span.as_secs_f64().ceil() as u32 {
        let before = std::mem::replace(&mut latest, crowd.play(SECOND.min(span - played))?);
        if latest.lost.is_some() {
            break;
        }
        played = span.min(played + SECOND);
        let report = Report::between(&before, &latest);
        if json {
            json_line("second", report)?;
        } else if style == Style::Table {
            if second % 30 == 0 {
                say(HEADINGS)?;
            }
            say(row(second + 1, &report.figures, &latest, count))?;
        }
        if stopped.load(Ordering::Relaxed) {
            break;
        }
    }
    let summary = Report::between(&start, &latest);
    if json {
        json_line("summary", &summary)?;
    } else {
        say(format_args!(
            "\n{} played for {} s:",
            super::flags::bots(count),
            played.as_secs_f64()
        ))?;
        print_figures(&summary.figures)?;
        if settings[0].client.light {
            say("Light bots predict and draw nothing, so they cannot starve or find a desync.")?;
        }
    }
    match latest.lost {
        Some(why) if why.reason() == Reason::MatchOver => return Ok(()),
        Some(why) => return Err(why).context("a bot was lost"),
        None => {}
    }
    // An outage is played through, but a run must not end in one.
    let address = &settings[0].address;
    anyhow::ensure!(
        summary.connected == count,
        "a bot was lost: the server at {address} is silent, or does not hear it"
    );
    Ok(())
}

/// Set by Ctrl-C or SIGTERM, so that the bots finish their second, give their summary and say goodbye.
fn watch_for_signals() -> std::io::Result<Arc<AtomicBool>> {
    let (flag, runtime) = (Arc::new(AtomicBool::new(false)), foretick_transport::runtime()?);
    let (set, mut signals) = (flag.clone(), runtime.block_on(async { Signals::watch(false) })?);
    std::thread::Builder::new().spawn(move || {
        runtime.block_on(signals.next());
        set.store(true, Ordering::Relaxed);
    })?;
    Ok(flag)
}

fn row(second: u32, figures: &Figures, totals: &Totals, count: usize) -> String {
    let mean_ms = |total: Duration| total.as_secs_f64() * 1000.0 / count as f64;
    let Measured { rtt_ms, late_percent, starved_percent, corrections, .. } = figures.measured();
    format!(
        "{second:>5} s {rtt_ms:>4.0} ms {:>10.0} ms {:>9.0} ms {late_percent:>5.1} % {starved_percent:>6.1} % {:>19} {:>8} {:>7} {:>4.0} B/s",
        mean_ms(totals.input_buffers),
        mean_ms(totals.view_buffers),
        corrections.late_input,
        corrections.outside,
        corrections.desync,
        figures.down_bytes_per_second,
    )
}
