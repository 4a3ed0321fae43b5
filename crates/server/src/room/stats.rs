//! What a room counts.

macro_rules! counts {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Counts since a room opened.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct RoomStats {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl RoomStats {
            /// Adds what a room has counted between two readings.
            #[doc(hidden)]
            pub fn add_difference(&mut self, now: Self, before: Self) {
                $(self.$name += now.$name - before.$name;)*
            }
        }
    };
}

counts! {
    /// Ticks run.
    ticks,
    /// Ticks whose snapshots were left out because the room was behind.
    ticks_shed,
    /// Ticks run for players, from each one's first input on, and not while it is out of reach.
    player_ticks,
    /// Those of them that ran with a stand-in input.
    stand_ins,
    /// Packets dropped for coming too fast, or with inputs for ticks far from now.
    inputs_dropped,
    /// Inputs that had a value out of range.
    inputs_clamped,
    /// Events that the rules sent and nobody got, since they were over a limit or did not serialise.
    events_dropped,
    /// Snapshots sent.
    snapshots,
    /// Updates of entities that did not fit their snapshot and waited for a later one.
    updates_deferred,
    /// Bytes of datagrams sent.
    bytes_sent,
    /// Bytes of datagrams received.
    bytes_received,
}
