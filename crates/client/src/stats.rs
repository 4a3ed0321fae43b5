//! What a client counts, and the figures that follow from the counts.

use std::fmt;

use serde::Serialize;

/// Corrections, by cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Corrections {
    /// The server used a stand-in input.
    pub late_input: u64,
    /// Another player or the server's rules had a hand.
    pub outside: u64,
    /// The same state and input gave another result.
    pub desync: u64,
}

macro_rules! counts {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        /// Running totals. Subtract an earlier reading to get a span, and add up clients to get a crowd.
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[non_exhaustive]
        pub struct ClientStats {
            $($(#[$doc])* pub $name: $type,)*
        }

        impl std::ops::Add for ClientStats {
            type Output = Self;

            fn add(self, other: Self) -> Self {
                Self { $($name: self.$name + other.$name,)* }
            }
        }

        impl std::ops::Sub for ClientStats {
            type Output = Self;

            fn sub(self, earlier: Self) -> Self {
                Self { $($name: if self.$name > earlier.$name { self.$name - earlier.$name } else { Default::default() },)* }
            }
        }
    };
}

counts! {
    /// The time played, in seconds.
    seconds: f64,
    /// Ticks that the server is known to have run for the player.
    ticks: u64,
    /// Those that it ran with a stand-in input.
    late_ticks: u64,
    /// Corrections caused by a stand-in input.
    late_input_corrections: u64,
    /// Corrections caused by another player or the rules.
    outside_corrections: u64,
    /// Corrections with no cause but a bug in the game.
    desyncs: u64,
    /// Ticks that were run again after a snapshot.
    replayed_ticks: u64,
    /// Times that the clock skipped ahead, after a stall or an outage.
    resyncs: u64,
    /// Times that it got its seat back over a new connection.
    resumes: u64,
    /// Frames drawn.
    frames: u64,
    /// Those with no snapshot ahead of the drawn moment.
    starved_frames: u64,
    /// Other players' entities drawn, summed over the frames.
    seen_players: u64,
    /// Updates of other players' entities.
    player_updates: u64,
    /// Snapshots decoded.
    snapshots: u64,
    /// Bytes of datagrams received.
    bytes_received: u64,
    /// Datagrams sent.
    packets_sent: u64,
    /// Bytes of datagrams sent.
    bytes_sent: u64,
    /// Round trips measured.
    round_trips: u64,
    /// Their sum, in seconds.
    round_trip_seconds: f64,
    /// How far the player has moved horizontally, as the server confirmed, in metres.
    metres: f64,
    /// The server's time over which that was measured, in seconds.
    confirmed_seconds: f64,
}

impl std::iter::Sum for ClientStats {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), std::ops::Add::add)
    }
}

/// The figures by which play is judged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Figures {
    /// The mean round trip, in milliseconds.
    pub rtt_ms: f64,
    /// Ticks that the server had to run with a stand-in input, in percent.
    pub late_percent: f64,
    /// Frames with no snapshot ahead of the drawn moment, in percent.
    pub starved_percent: f64,
    /// Corrections, by cause.
    pub corrections: Corrections,
    /// The player's horizontal speed as the server confirmed it, in metres a second.
    pub mean_speed: f64,
    /// Other players drawn in a frame.
    pub seen_players: f64,
    /// Snapshots a second that bring one of them up to date.
    pub update_hz: f64,
    /// Bytes of snapshots a second, without QUIC's own.
    pub down_bytes_per_second: f64,
    /// Bytes of inputs a second, without QUIC's own.
    pub up_bytes_per_second: f64,
}

/// A quotient to four decimals, or zero if there is nothing to divide by.
pub fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole * 1e4).round() / 1e4 } else { 0.0 }
}

impl ClientStats {
    /// The figures of these totals, per client.
    pub fn figures(&self) -> Figures {
        let percent = |part: u64, whole: u64| ratio(100.0 * part as f64, whole as f64);
        let seen_players = ratio(self.seen_players as f64, self.frames as f64);
        Figures {
            rtt_ms: ratio(1000.0 * self.round_trip_seconds, self.round_trips as f64),
            late_percent: percent(self.late_ticks, self.ticks),
            starved_percent: percent(self.starved_frames, self.frames),
            corrections: Corrections {
                late_input: self.late_input_corrections,
                outside: self.outside_corrections,
                desync: self.desyncs,
            },
            mean_speed: ratio(self.metres, self.confirmed_seconds),
            seen_players,
            update_hz: ratio(self.player_updates as f64, seen_players * self.seconds),
            down_bytes_per_second: ratio(self.bytes_received as f64, self.seconds),
            up_bytes_per_second: ratio(self.bytes_sent as f64, self.seconds),
        }
    }
}

impl fmt::Display for Corrections {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} late input, {} outside, {} desync",
            self.late_input, self.outside, self.desync
        )
    }
}
