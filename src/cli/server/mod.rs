//! `server`: a dedicated server, from its start to its end.

mod agones;
mod flags;
mod monitor;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use foretick_client::ratio;
use serde_json::{Value, json};
use tokio::time::{Instant, MissedTickBehavior, sleep, timeout};

use self::agones::{Agones, FleetFlags};
use self::flags::{HostFlags, ProviderFlags, WebSocketFlags, parse_listen};
use super::config;
use super::flags::{RoomFlags, parse_seconds};
use super::logs::LogFlags;
use super::output::{self, json_line, say};
use super::signals::{Signal, Signals};
use super::yielding::Yielding;
use crate::{Game, Hooks, Server, ServerStats};

const SECOND: Duration = Duration::from_secs(1);
/// How often the counts are looked at while something waits for them to change.
const GLANCE: Duration = Duration::from_millis(100);

#[derive(Args)]
pub(super) struct Serve<Flags: Args> {
    /// Stop after this long [default: when interrupted]
    #[arg(long, value_name = "S", value_parser = parse_seconds, allow_negative_numbers = true)]
    seconds: Option<Duration>,
    /// How long matches get to finish after SIGTERM, or Ctrl-Break on Windows
    #[arg(long, value_name = "S", default_value = "25", value_parser = parse_seconds, allow_negative_numbers = true)]
    drain: Duration,
    /// Serve /metrics and /health over HTTP at this TCP address
    #[arg(long, value_name = "ADDR", value_parser = parse_listen)]
    metrics: Option<SocketAddr>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    host: HostFlags,
    #[command(flatten)]
    provider: Yielding<ProviderFlags, Flags>,
    #[command(flatten)]
    websocket: Yielding<WebSocketFlags, Flags>,
    #[command(flatten, next_help_heading = "Game")]
    game: Flags,
    #[command(flatten)]
    room: RoomFlags,
    #[command(flatten)]
    logs: LogFlags,
    #[command(flatten)]
    fleet: FleetFlags,
}

impl<Flags: Args> Serve<Flags> {
    pub fn run<G: Game>(
        self,
        setup: impl FnOnce(Flags) -> anyhow::Result<(G::Setup, Hooks<G>)>,
    ) -> anyhow::Result<()> {
        foretick_server::survive_file_size_limit();
        self.logs.start()?;
        let (mut settings, agones) = (self.host.settings(&self.room)?, self.fleet.agones()?);
        self.provider.0.map(|flags| flags.apply(&mut settings)).transpose()?;
        self.websocket.0.map(|flags| flags.apply(&mut settings)).transpose()?;
        let (setup, hooks) = setup(self.game)?;
        let server = Server::start_with_hooks(&setup, settings, hooks).map_err(flags::explain)?;
        let server = Arc::new(server);
        let monitor = self.metrics.map(|address| {
            let failure = || config::blame("metrics", format!("cannot serve metrics on {address}"));
            monitor::start(address, server.clone()).with_context(failure)
        });
        let monitor = monitor.transpose()?;
        if let names @ [_, ..] = config::stray_variables() {
            tracing::warn!("these variables name no setting: {}", names.join(", "));
        }

        let runtime = foretick_transport::runtime()?;
        // The handlers are in place before anyone is told that the server is up.
        let mut signals = runtime.block_on(async { Signals::watch(true) })?;
        let outcome = runtime.block_on(async {
            let metrics = monitor.as_ref().map(|monitor| monitor.address());
            announce(&server, metrics, self.json)?;
            output::never_wait()?;
            tokio::select! {
                () = live(&server, &mut signals, agones.as_ref(), self.drain, self.json) => Ok(()),
                () = sleep(self.seconds.unwrap_or(Duration::MAX)) => Ok(()),
                Err(error) = report(&server, self.json) => Err(error),
                Some(never) = async { Some(agones.as_ref()?.attend(&server).await) } => match never {},
            }
        });

        drop(monitor);
        let stats = Arc::into_inner(server).expect("only the monitor shared the server").stop();
        // Only now, with the recordings closed, may the pod be deleted.
        if let Some(agones) = &agones {
            runtime.block_on(agones.leave(&mut signals));
        }
        Ok(outcome.and_then(|()| summarise(&stats, self.json))?)
    }
}

/// Returns when the server is to stop.
async fn live(
    server: &Server,
    signals: &mut Signals,
    agones: Option<&Agones>,
    drain: Duration,
    json: bool,
) {
    tokio::select! {
        signal = signals.next() => if signal == Signal::Stop { return },
        Some(why) = async { Some(agones?.dismissal(server).await) } => tracing::info!("{why}"),
    }
    server.drain();
    let players = server.stats().players;
    tracing::info!(players, "draining: matches have {} s to finish", drain.as_secs_f64());
    if json {
        json_line("draining", json!({"players": players})).ok();
    }
    let emptied = async {
        while server.stats().players > 0 {
            sleep(GLANCE).await;
        }
    };
    tokio::select! {
        _ = timeout(drain, emptied) => {}
        () = async { while signals.next().await != Signal::Stop {} } => {}
    }
}

/// The certificate in use, and any that will replace it.
fn certificates(server: &Server) -> Value {
    let all: Vec<_> = server.fingerprints().iter().map(ToString::to_string).collect();
    json!({"fingerprint": all.first(), "fingerprints": all})
}

fn announce(server: &Server, metrics: Option<SocketAddr>, json: bool) -> io::Result<()> {
    let (address, fingerprint) = (server.address(), server.fingerprint());
    if json {
        let mut line = certificates(server);
        line["address"] = json!(address);
        for (key, address) in [("metrics", metrics), ("websocket", server.websocket_address())] {
            address.into_iter().for_each(|address| line[key] = json!(address));
        }
        return json_line("ready", line);
    }
    say(format_args!("Listening on {address}. The certificate's fingerprint is\n{fingerprint}"))?;
    server
        .websocket_address()
        .map_or(Ok(()), |at| say(format_args!("WebSockets are taken at {at}")))?;
    metrics.map_or(Ok(()), |at| say(format_args!("Metrics are at http://{at}/metrics")))
}

/// Reports on each second, and on each change of certificate.
async fn report(server: &Server, json: bool) -> io::Result<Infallible> {
    let mut seconds = tokio::time::interval_at(Instant::now() + SECOND, SECOND);
    seconds.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut before, mut pinned) = (server.stats(), server.fingerprint());
    loop {
        seconds.tick().await;
        let (now, fingerprint) = (server.stats(), server.fingerprint());
        match json {
            _ if fingerprint == pinned => {}
            true => json_line("certificate", certificates(server))?,
            false => say(format_args!("The certificate's fingerprint is now\n{fingerprint}"))?,
        }
        if json {
            let overrun = overrun_percent(&now, &before);
            json_line("second", json!({"overrun_percent": overrun, "players": now.players}))?;
        }
        (before, pinned) = (now, fingerprint);
    }
}

fn summarise(stats: &ServerStats, json: bool) -> io::Result<()> {
    let (ticks, peak) = (stats.totals.ticks, stats.players_peak);
    let overrun = overrun_percent(stats, &ServerStats::default());
    match json {
        true => json_line(
            "summary",
            json!({"ticks": ticks, "overrun_percent": overrun, "players_peak": peak}),
        ),
        false => say(format_args!(
            "Ran {ticks} ticks, {overrun:.1} % of them overrun, for up to {peak} players."
        )),
    }
}

fn overrun_percent(now: &ServerStats, before: &ServerStats) -> f64 {
    ratio(
        100.0 * (now.overruns - before.overruns) as f64,
        (now.totals.ticks - before.totals.ticks) as f64,
    )
}
