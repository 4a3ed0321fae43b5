//! `server`: a dedicated server.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use clap::Args;
use foretick_client::ratio;
use serde_json::json;
use tokio::time::{Instant, MissedTickBehavior};

use super::flags::{RoomFlags, parse_host, parse_seconds};
use super::output::{json_line, log_from, say};
use crate::{Game, RoomSettings, Server, ServerSettings, ServerStats};

const SECOND: Duration = Duration::from_secs(1);

#[derive(Args)]
pub(super) struct Serve<Flags: Args> {
    /// The UDP address to listen at; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value_t = ServerSettings::default().listen, value_parser = parse_listen)]
    listen: SocketAddr,
    /// Stop after this long [default: when interrupted]
    #[arg(long, value_name = "S", value_parser = parse_seconds, allow_negative_numbers = true)]
    seconds: Option<Duration>,
    /// The most players in one room
    #[arg(long, value_name = "N", default_value_t = RoomSettings::default().max_players)]
    max_players: usize,
    /// Write a replay of each match to this folder
    #[arg(long, value_name = "DIR")]
    record: Option<std::path::PathBuf>,
    /// The seed of the game's random numbers
    #[arg(long, value_name = "K", default_value_t = 1)]
    seed: u64,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    game: Flags,
    #[command(flatten)]
    room: RoomFlags,
}

impl<Flags: Args> Serve<Flags> {
    pub fn run<G: Game>(
        self,
        setup: impl FnOnce(Flags) -> anyhow::Result<G::Setup>,
    ) -> anyhow::Result<()> {
        log_from(tracing::Level::INFO);
        let mut settings = ServerSettings::default();
        (settings.listen, settings.room) =
            (self.listen, self.room.settings(self.max_players, self.seed)?);
        settings.record = self.record;
        let server = Server::start::<G>(&setup(self.game)?, settings)?;
        foretick_transport::runtime()?.block_on(async {
            tokio::select! {
                // First, so that the handler is in place before anyone is told that the server is up.
                biased;
                interrupted = tokio::signal::ctrl_c() => interrupted,
                outcome = watch(&server, self.seconds, self.json) => outcome,
            }
        })?;

        let stats = server.stop();
        let (ticks, overrun, peak) = (
            stats.totals.ticks,
            overrun_percent(&stats, &ServerStats::default()),
            stats.players_peak,
        );
        Ok(match self.json {
            true => json_line(
                "summary",
                json!({"ticks": ticks, "overrun_percent": overrun, "players_peak": peak}),
            ),
            false => say(format_args!(
                "Ran {ticks} ticks, {overrun:.1} % of them overrun, for up to {peak} players."
            )),
        }?)
    }
}

fn parse_listen(text: &str) -> Result<SocketAddr, String> {
    let found = parse_host(text)?.to_socket_addrs().map_err(|error| error.to_string())?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "the name has no address".into())
}

fn overrun_percent(now: &ServerStats, before: &ServerStats) -> f64 {
    ratio(
        100.0 * (now.overruns - before.overruns) as f64,
        (now.totals.ticks - before.totals.ticks) as f64,
    )
}

/// Says that the server is up, and reports on each second until `span` is over.
async fn watch(server: &Server, span: Option<Duration>, json: bool) -> std::io::Result<()> {
    let (address, fingerprint) = (server.address(), server.fingerprint().to_string());
    match json {
        true => json_line("ready", json!({"address": address, "fingerprint": fingerprint}))?,
        false => say(format_args!(
            "Listening on {address}. The certificate's fingerprint is\n{fingerprint}"
        ))?,
    }
    let report = async {
        let (mut seconds, mut before) =
            (tokio::time::interval_at(Instant::now() + SECOND, SECOND), server.stats());
        seconds.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            seconds.tick().await;
            let now = server.stats();
            if json {
                json_line(
                    "second",
                    json!({"overrun_percent": overrun_percent(&now, &before), "players": now.players}),
                )?;
            }
            before = now;
        }
    };
    tokio::time::timeout(span.unwrap_or(Duration::MAX), report).await.unwrap_or(Ok(()))
}
