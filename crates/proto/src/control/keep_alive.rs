//! The one-byte datagram that shows a client that its connection works when snapshots do not.
//!
//! A server sends it when it has sent no snapshot lately, and when it has not heard the client
//! lately. The byte says for how long it has not, which is how a client learns that only its uplink
//! is dead. A browser cannot see QUIC's own acks.

use std::time::Duration;

/// The least time between two.
pub const INTERVAL: Duration = Duration::from_millis(250);
/// What one step of the byte stands for.
pub const UNIT: Duration = Duration::from_millis(500);
/// After this long without a packet, either end takes the other to be out of reach.
pub const SILENCE: Duration = Duration::from_secs(2);

/// The datagram of a server that has not heard the client for this long.
pub fn encode(unheard: Duration) -> [u8; 1] {
    [unheard.div_duration_f32(UNIT) as u8]
}

/// Undoes [`encode`]. Returns `None` for a snapshot, which is always longer.
pub fn decode(datagram: &[u8]) -> Option<Duration> {
    match datagram {
        &[steps] => Some(UNIT * steps.into()),
        _ => None,
    }
}
