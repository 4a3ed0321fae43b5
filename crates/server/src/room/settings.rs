//! What a room can be told.

use std::num::NonZeroU32;
use std::time::Duration;

use foretick_proto::control::Pace;
use foretick_proto::snapshot::WINDOW;
use foretick_shared_sim::Tick;

/// The most clients in one room.
const MOST_PLAYERS: usize = 4096;

/// How a room runs. Start from the default and change what you need.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RoomSettings {
    /// Ticks a second, from 1 to 240. The default is 60.
    pub tick_rate: u32,
    /// The least snapshots a second: they go out on every n-th tick. The default is every tick.
    pub snapshot_rate: Option<u32>,
    /// The most players, from 1 to 4096. The default is 64.
    pub max_players: usize,
    /// The most spectators, on top of the players. The default is 16.
    pub max_spectators: usize,
    /// How far a player sees, in metres. The default is no limit.
    pub view_distance: Option<f32>,
    /// The furthest back that a shot is judged, and never past 126 ticks. The default is 500 ms.
    pub max_rewind: Duration,
    /// How far a shot may start from the server's place for its shooter, in metres, while a
    /// correction is on its way to that client. A cheat can use it too. The default is 2.
    pub max_muzzle_shift: f32,
    /// The seed of [`World::rng`](foretick_shared_sim::World::rng). By default a server gives each
    /// room a random one, and the lab takes 0.
    pub seed: Option<u64>,
    /// What [`World::room`](foretick_shared_sim::World::room) says in the lab. A server puts each
    /// room's own name here. The default is `main`.
    pub name: String,
    /// The tick before the first. The default is 0.
    pub start_tick: Tick,
}

impl Default for RoomSettings {
    fn default() -> Self {
        Self {
            tick_rate: 60,
            snapshot_rate: None,
            max_players: 64,
            max_spectators: 16,
            view_distance: None,
            max_rewind: Duration::from_millis(500),
            max_muzzle_shift: 2.0,
            seed: None,
            name: "main".into(),
            start_tick: Tick(0),
        }
    }
}

/// A setting that is out of range.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SettingsError(pub(crate) String);

impl RoomSettings {
    /// Checks every setting, and returns the rates.
    #[doc(hidden)]
    pub fn check(&self) -> Result<Pace, SettingsError> {
        let refuse = |text: String| Err(SettingsError(text));
        let rate = self.tick_rate;
        let Some(tick_rate) = NonZeroU32::new(rate).filter(|_| rate <= Pace::MAX_TICK_RATE) else {
            return refuse(format!(
                "the tick rate must be from 1 to {}, not {rate}",
                Pace::MAX_TICK_RATE
            ));
        };
        let (wanted, least) =
            (self.snapshot_rate.unwrap_or(rate), rate.div_ceil(Pace::MAX_INTERVAL));
        let Some(interval) =
            rate.checked_div(wanted).and_then(NonZeroU32::new).filter(|_| wanted >= least)
        else {
            return refuse(format!(
                "the snapshot rate must be from {least} to the tick rate of {rate}, not {wanted}"
            ));
        };
        for (what, most, least) in
            [("players", self.max_players, 1), ("spectators", self.max_spectators, 0)]
        {
            if !(least..=MOST_PLAYERS).contains(&most) {
                return refuse(format!(
                    "max {what} must be from {least} to {MOST_PLAYERS}, not {most}"
                ));
            }
        }
        if let Some(metres) = self.view_distance.filter(|metres| !(0.01..=1e6).contains(metres)) {
            return refuse(format!(
                "the view distance must be from 0.01 to 1000000 m, not {metres}"
            ));
        }
        Ok(Pace { tick_rate, interval })
    }

    pub(super) fn rewind_cap(&self, pace: Pace) -> Duration {
        self.max_rewind.min(Duration::from_secs(u64::from(WINDOW) - 2) / pace.tick_rate.get())
    }
}
