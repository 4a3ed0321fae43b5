//! `demo`: a server and bots in one process, over real QUIC.

use std::net::Ipv4Addr;
use std::time::Duration;

use clap::Args;

use super::flags::{ClientFlags, LinkFlags, RoomFlags, parse_count, parse_seconds};
use super::output::{describe, log_from, say};
use crate::{ConnectSettings, Game, Server, ServerSettings};

#[derive(Args)]
pub(super) struct Demo<Flags: Args> {
    /// How many bots
    #[arg(long, value_name = "N", default_value = "8", value_parser = parse_count)]
    bots: usize,
    /// How long to play, once all have joined
    #[arg(long, value_name = "S", default_value = "15", value_parser = parse_seconds, allow_negative_numbers = true)]
    seconds: Duration,
    /// Print JSON Lines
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

impl<Flags: Args> Demo<Flags> {
    pub fn run<G: Game>(
        self,
        setup: impl FnOnce(Flags) -> anyhow::Result<G::Setup>,
    ) -> anyhow::Result<()> {
        log_from(tracing::Level::WARN);
        let (link, client) = (self.link.link_or_wifi()?, self.clients.settings()?);
        let mut hosting = ServerSettings::default();
        (hosting.listen, hosting.room) =
            ((Ipv4Addr::LOCALHOST, 0).into(), self.room.settings(self.bots, self.clients.seed)?);
        let server = Server::start::<G>(&setup(self.game)?, hosting)?;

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
        super::bots::play::<G>(&joining, self.bots, self.seconds, &self.clients, self.json)
    }
}
