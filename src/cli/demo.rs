//! `demo`: a server and bots in one process, over real QUIC.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;

use super::bots::{self, Style};
use super::flags::{ClientFlags, LinkFlags, RoomFlags, parse_count, parse_seconds};
use super::output::{describe, log_from, say};
use super::web::WebFlags;
use crate::{ConnectSettings, Game, Hooks, Server, ServerSettings};

const SPAN: Duration = Duration::from_secs(15);
/// With `--web`: the seats beside the bots', and a span that only Ctrl-C ends.
const BROWSER_SEATS: usize = 16;
const ENDLESS: Duration = Duration::from_secs(1_000_000_000);

#[derive(Args)]
pub(super) struct Demo<Flags: Args> {
    /// How many bots
    #[arg(long, value_name = "N", default_value = "8", value_parser = parse_count)]
    bots: usize,
    /// How long to play, once all have joined [default: 15, or with --web until Ctrl-C]
    #[arg(long, value_name = "S", value_parser = parse_seconds, allow_negative_numbers = true)]
    seconds: Option<Duration>,
    /// Write the match to this folder as a replay
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    web: WebFlags,
    #[command(flatten, next_help_heading = "Game")]
    game: Flags,
    #[command(flatten)]
    room: RoomFlags,
    #[command(flatten)]
    link: LinkFlags,
    #[command(flatten)]
    clients: ClientFlags,
}

impl<Flags: Args> Demo<Flags> {
    pub fn run<G: Game>(
        self,
        setup: impl FnOnce(Flags) -> anyhow::Result<(G::Setup, Hooks<G>)>,
    ) -> anyhow::Result<()> {
        log_from(tracing::Level::WARN);
        let (link, client) = (self.link.link_or_wifi()?, self.clients.settings()?);
        let page = self.web.page::<G>()?;
        let seats = self.bots + page.as_ref().map_or(0, |_| BROWSER_SEATS);
        let mut hosting = ServerSettings::default();
        (hosting.listen, hosting.room, hosting.record) = (
            (Ipv4Addr::LOCALHOST, 0).into(),
            self.room.settings(seats, Some(self.clients.seed))?,
            self.record,
        );
        let (setup, hooks) = setup(self.game)?;
        let server = Arc::new(Server::start_with_hooks(&setup, hosting, hooks)?);

        let mut joining = ConnectSettings::to(server.address());
        (joining.fingerprint, joining.link, joining.client) =
            (Some(server.fingerprint()), Some(link), client);
        if !self.json {
            say(format_args!(
                "{}, with {} over QUIC. Each link has\n{}.\n",
                G::NAME,
                super::flags::bots(self.bots),
                describe(&link)
            ))?;
        }
        let site = page.map(|page| page.serve(&server, link, self.json)).transpose()?;
        let span = self.seconds.unwrap_or(if site.is_some() { ENDLESS } else { SPAN });
        // The page has the figures, and a table would scroll its address away.
        let style =
            if site.is_some() && !self.json { Style::Nothing } else { Style::of(self.json) };
        bots::play::<G>(&joining, self.bots, span, &self.clients, style)
    }
}
