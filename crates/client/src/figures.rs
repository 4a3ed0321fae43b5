//! The figures that follow from a client's counts.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::stats::ClientStats;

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
    /// Another player's input was not the one guessed.
    pub wrong_guess: u64,
}

impl fmt::Display for Corrections {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.wrong_guess > 0 {
            write!(f, "{} wrong guess, ", self.wrong_guess)?;
        }
        write!(
            f,
            "{} late input, {} outside, {} desync",
            self.late_input, self.outside, self.desync
        )
    }
}

/// The figures by which play is judged. One with no samples is 0 here, and null when serialised.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
#[doc(alias = "metrics")]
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
    /// Snapshots a second that bring one of them up to date in time to be drawn.
    pub update_hz: f64,
    /// Bytes of snapshots a second, without QUIC's own.
    pub down_bytes_per_second: f64,
    /// Bytes of inputs a second, without QUIC's own.
    pub up_bytes_per_second: f64,
    /// The time played over a WebSocket and not over QUIC, in percent.
    pub websocket_percent: f64,
    sampled: Sampled,
}

/// Which of the counts that the figures divide by are above zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Sampled {
    round_trips: bool,
    ticks: bool,
    frames: bool,
    confirmed_seconds: bool,
    seen_players: bool,
    seconds: bool,
}

/// A figure that may have no samples. It is then null in JSON, and a dash in text.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Figure(pub Option<f64>);

impl Figure {
    /// This value, if it has samples.
    pub fn of(value: f64, sampled: bool) -> Self {
        Self(sampled.then_some(value))
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(value) => value.fmt(f),
            None => write!(f, "{:>1$}", "–", f.width().unwrap_or(0)),
        }
    }
}

/// [`Figures`] as they are printed.
#[derive(Serialize)]
#[allow(missing_docs, reason = "each is its namesake in `Figures`")]
pub struct Measured {
    pub rtt_ms: Figure,
    pub late_percent: Figure,
    pub starved_percent: Figure,
    pub corrections: Corrections,
    pub mean_speed: Figure,
    pub seen_players: Figure,
    pub update_hz: Figure,
    pub down_bytes_per_second: Figure,
    pub up_bytes_per_second: Figure,
    pub websocket_percent: Figure,
}

impl Figures {
    /// The same, without those that have no samples.
    #[doc(hidden)]
    pub fn measured(&self) -> Measured {
        let sampled = self.sampled;
        Measured {
            rtt_ms: Figure::of(self.rtt_ms, sampled.round_trips),
            late_percent: Figure::of(self.late_percent, sampled.ticks),
            starved_percent: Figure::of(self.starved_percent, sampled.frames),
            corrections: self.corrections,
            mean_speed: Figure::of(self.mean_speed, sampled.confirmed_seconds),
            seen_players: Figure::of(self.seen_players, sampled.frames),
            update_hz: Figure::of(self.update_hz, sampled.seen_players),
            down_bytes_per_second: Figure::of(self.down_bytes_per_second, sampled.seconds),
            up_bytes_per_second: Figure::of(self.up_bytes_per_second, sampled.seconds),
            websocket_percent: Figure::of(self.websocket_percent, sampled.seconds),
        }
    }
}

impl Serialize for Figures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.measured().serialize(serializer)
    }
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
                wrong_guess: self.wrong_guesses,
            },
            mean_speed: ratio(self.metres, self.confirmed_seconds),
            seen_players,
            update_hz: ratio(self.player_updates as f64, seen_players * self.seconds),
            down_bytes_per_second: ratio(self.bytes_received as f64, self.seconds),
            up_bytes_per_second: ratio(self.bytes_sent as f64, self.seconds),
            websocket_percent: ratio(100.0 * self.websocket_seconds, self.seconds),
            sampled: Sampled {
                round_trips: self.round_trips > 0,
                ticks: self.ticks > 0,
                frames: self.frames > 0,
                confirmed_seconds: self.confirmed_seconds > 0.0,
                seen_players: self.seen_players > 0,
                seconds: self.seconds > 0.0,
            },
        }
    }
}
