//! What a client counts.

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
    /// The part of that which was over a WebSocket.
    websocket_seconds: f64,
    /// Ticks that the server is known to have run for the player.
    ticks: u64,
    /// Those that it ran with a stand-in input.
    late_ticks: u64,
    /// Corrections caused by a stand-in input.
    late_input_corrections: u64,
    /// Corrections caused by another player or the rules.
    outside_corrections: u64,
    /// Corrections caused by a wrong guess at another player's input.
    wrong_guesses: u64,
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
    /// Updates of other players' entities that came in time to be drawn.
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
