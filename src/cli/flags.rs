//! Flags that several commands share.

use std::time::Duration;

use clap::Args;
use clap::builder::PossibleValuesParser;

use super::config::{ConfigFlag, refuse};
use super::{WrongCall, wrong_call};
use crate::{ClientSettings, Link, RoomSettings};

#[derive(Args)]
#[command(next_help_heading = "Room")]
pub(super) struct RoomFlags {
    /// Ticks a second
    #[arg(long, value_name = "HZ", default_value_t = RoomSettings::default().tick_rate)]
    tick_rate: u32,
    /// The least snapshots a second: they go out on every n-th tick [default: every tick]
    #[arg(long, value_name = "HZ")]
    snapshot_rate: Option<u32>,
    /// The furthest back that a shot is judged, and never past 126 ticks
    #[arg(long, value_name = "MS", default_value_t = RoomSettings::default().max_rewind.as_millis() as u64)]
    max_rewind: u64,
    /// How far a player sees, in metres [default: no limit]
    #[arg(long, value_name = "M", allow_negative_numbers = true)]
    view_distance: Option<f32>,
    #[command(flatten)]
    _config: ConfigFlag,
}

impl RoomFlags {
    pub fn settings(
        &self,
        max_players: usize,
        seed: Option<u64>,
    ) -> Result<RoomSettings, WrongCall> {
        let mut room = RoomSettings::default();
        (room.max_rewind, room.seed) = (Duration::from_millis(self.max_rewind), seed);
        // One at a time, so that a refusal can say where its value was given.
        let check = |room: &RoomSettings, flag| room.check().map_err(|error| refuse(flag, error));
        room.tick_rate = self.tick_rate;
        check(&room, "tick-rate")?;
        room.snapshot_rate = self.snapshot_rate;
        check(&room, "snapshot-rate")?;
        room.view_distance = self.view_distance;
        check(&room, "view-distance")?;
        room.max_players = max_players;
        check(&room, "max-players").map(|_| room)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Link")]
pub(super) struct LinkFlags {
    /// A named link; the flags below change its figures
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(Link::NAMED.iter().map(|(name, _)| name)))]
    net: Option<String>,
    /// The round trip
    #[arg(long, value_name = "MS", allow_negative_numbers = true)]
    rtt: Option<f64>,
    /// How much more or less each packet may take
    #[arg(long, value_name = "MS", allow_negative_numbers = true)]
    jitter: Option<f64>,
    /// Packets lost in each direction
    #[arg(long, value_name = "PERCENT", allow_negative_numbers = true)]
    loss: Option<f64>,
    /// The mean length of a run of lost packets
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    burst: Option<f64>,
    /// Packets that arrive twice
    #[arg(long, value_name = "PERCENT", allow_negative_numbers = true)]
    duplicate: Option<f64>,
    /// What each direction can carry [default: no limit]
    #[arg(long, value_name = "BYTES_PER_S", allow_negative_numbers = true)]
    capacity: Option<f64>,
}

impl LinkFlags {
    /// The link, or `None` if no flag asks for one.
    pub fn link(&self) -> Result<Option<Link>, WrongCall> {
        let mut link = self.net.as_deref().and_then(Link::named).unwrap_or_default();
        let Link { rtt_ms, jitter_ms, loss_percent, burst, duplicate_percent, .. } = &mut link;
        let given = [self.rtt, self.jitter, self.loss, self.burst, self.duplicate];
        for (figure, flag) in
            [rtt_ms, jitter_ms, loss_percent, burst, duplicate_percent].into_iter().zip(given)
        {
            *figure = flag.unwrap_or(*figure);
        }
        link.capacity = self.capacity;
        link.check().map_err(wrong_call)?;
        Ok((self.net.is_some() || self.capacity.is_some() || given.iter().any(Option::is_some))
            .then_some(link))
    }

    /// The link, or wifi if no flag asks for one.
    pub fn link_or_wifi(&self) -> Result<Link, WrongCall> {
        Ok(self.link()?.or(Link::named("wifi")).unwrap_or_default())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Clients")]
pub(super) struct ClientFlags {
    /// The inputs that may be late
    #[arg(long, value_name = "PERCENT", default_value_t = ClientSettings::default().late_percent)]
    late_goal: f64,
    /// The frames that may have no snapshot ahead
    #[arg(long, value_name = "PERCENT", default_value_t = ClientSettings::default().starved_percent)]
    starved_goal: f64,
    /// Ticks between making an input and predicting it, up to one round trip
    #[arg(long, value_name = "TICKS", default_value_t = ClientSettings::default().input_delay)]
    input_delay: u8,
    /// Decides the bots' choices and the link's luck
    #[arg(long, value_name = "K", default_value_t = 1)]
    pub seed: u64,
    /// Where to write the file of a desync, should there be one
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub desync_dir: std::path::PathBuf,
}

impl ClientFlags {
    pub fn settings(&self) -> Result<ClientSettings, WrongCall> {
        let mut client = ClientSettings::default();
        (client.late_percent, client.starved_percent, client.input_delay) =
            (self.late_goal, self.starved_goal, self.input_delay);
        client.check().map_err(wrong_call).map(|()| client)
    }
}

/// A span of time in seconds, with decimals.
pub(super) fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds, from 0")
}

/// A number of bots.
pub(super) fn parse_count(text: &str) -> Result<usize, &'static str> {
    text.parse()
        .ok()
        .filter(|count| (1..=4096).contains(count))
        .ok_or("expected a whole number from 1 to 4096")
}

/// A host and a port, which is looked up only when it is used.
pub(super) fn parse_host(text: &str) -> Result<String, &'static str> {
    let port = text.rsplit_once(':').and_then(|(_, port)| port.parse::<u16>().ok());
    port.map(|_| text.to_owned()).ok_or("expected a host and a port, such as 127.0.0.1:4000")
}

/// "1 bot" or "2 bots".
pub(super) fn bots(count: usize) -> String {
    format!("{count} bot{}", if count == 1 { "" } else { "s" })
}
