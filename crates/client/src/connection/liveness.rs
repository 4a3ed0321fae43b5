//! For how long packets have not got through.

use std::time::Duration;

use foretick_proto::control::keep_alive;

/// The longest that a connection sleeps. Of a longer gap only twice this counts, since a process
/// that was frozen could not have heard the server.
pub const LONGEST_SLEEP: Duration = Duration::from_millis(250);
/// For how many of the server's keep-alives the last one stands. They stop once it hears the client.
const REPORT_LASTS: u32 = 3;

#[derive(Default)]
pub struct Liveness {
    /// The driver's latest time, and how much of all its time the client was awake for. Every other
    /// time in a connection is of the second kind.
    latest: Option<Duration>,
    pub awake: Duration,
    heard: Duration,
    /// For how long the server says that it has not heard the client, and when it said so.
    unheard: (Duration, Duration),
}

impl Liveness {
    /// Moves on to the driver's time, and returns the time awake.
    pub fn advance(&mut self, now: Duration) -> Duration {
        let before = self.latest.unwrap_or(now);
        self.latest = Some(before.max(now));
        self.awake += now.saturating_sub(before).min(2 * LONGEST_SLEEP);
        self.awake
    }

    /// The driver's time at which to wake, for something that is due at this time awake.
    pub fn wake_at(&self, due: Duration) -> Duration {
        let sleep = due.saturating_sub(self.awake).min(LONGEST_SLEEP);
        self.latest.map_or(Duration::ZERO, |latest| latest + sleep)
    }

    pub fn hear(&mut self) {
        self.heard = self.awake;
    }

    pub fn report_unheard(&mut self, span: Duration) {
        self.unheard = (span, self.awake);
    }

    /// Whether it is the uplink that has been dead for longer.
    pub fn is_unheard(&self) -> bool {
        self.silence() > self.awake - self.heard
    }

    /// For how long either direction has been dead.
    pub fn silence(&self) -> Duration {
        let (unheard, reported) = self.unheard;
        let stands = self.awake < reported + keep_alive::INTERVAL * REPORT_LASTS;
        (self.awake - self.heard).max(if stands { unheard } else { Duration::ZERO })
    }
}
