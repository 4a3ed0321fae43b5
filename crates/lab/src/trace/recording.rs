//! Measured round trips, and how they decide the fate of the lab's packets.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use foretick_link::Link;
use foretick_shared_sim::Rng;

use crate::LabError;

pub(super) const MOST_ROWS: usize = 2_000_000;
/// A row that stands for longer than this, in seconds, is one sample of many packets.
const SPARSE: f64 = 0.11;
/// The rows on each side of a sparse one that its packets also draw from.
const NEIGHBOURS: usize = 2;

/// Seconds, and the round trip in milliseconds unless the packet was lost.
pub(super) type Row = (f64, Option<f64>);

#[derive(Debug, PartialEq)]
pub struct Recording {
    /// In order, the first at 0.
    rows: Vec<Row>,
    /// The seconds after which it starts again.
    period: f64,
}

impl Recording {
    pub(super) fn new(mut rows: Vec<Row>) -> Result<Self, LabError> {
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (first, last) = match rows[..] {
            [(first, _), .., (last, _)] if last > first => (first, last),
            _ => return Err(LabError("a recording needs rows for two or more times".into())),
        };
        if rows.iter().all(|row| row.1.is_none()) {
            return Err(LabError("the recording holds no round trip: every packet is lost".into()));
        }
        rows.iter_mut().for_each(|(time, _)| *time -= first);
        let count = rows.len() as f64;
        Ok(Self { rows, period: (last - first) * count / (count - 1.0) })
    }
}

pub(super) fn check_round_trip(ms: f64) -> Result<f64, String> {
    match Link::with_rtt(ms).check() {
        Ok(()) => Ok(ms),
        Err(error) => Err(format!("{error}, not {ms}")),
    }
}

impl fmt::Display for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, period) = (self.rows.len(), self.period);
        let answered = || self.rows.iter().filter_map(|row| row.1);
        let mean = answered().sum::<f64>() / answered().count().max(1) as f64;
        let lost = 100.0 * (count - answered().count()) as f64 / count as f64;
        write!(f, "{count} round trips in {period:.1} s, {mean:.1} ms on average, {lost:.2} % lost")
    }
}

/// A recording as one direction of one link plays it.
pub struct Playback {
    pub recording: Arc<Recording>,
    pub start: Duration,
    pub rng: Rng,
}

impl Playback {
    /// The link as a packet that is sent `now` finds it. An outage that is in force stays.
    pub fn shape(&mut self, now: Duration, mut link: Link) -> Link {
        let Recording { rows, period } = &*self.recording;
        let time = now.saturating_sub(self.start).as_secs_f64() % period;
        let mut at = rows.partition_point(|row| row.0 <= time).saturating_sub(1);
        // One lost ping in a second does not mean that the whole second was lost.
        if rows.get(at + 1).map_or(*period, |next| next.0) - rows[at].0 > SPARSE {
            let choices = 2 * NEIGHBOURS + 1;
            let pick = (self.rng.between(0.0, choices as f32) as usize).min(choices - 1);
            at = (at + pick + rows.len() - NEIGHBOURS) % rows.len();
        }
        let lost = rows[at].1.is_none() || link.loss_percent >= 100.0;
        (link.rtt_ms, link.loss_percent) = (rows[at].1.unwrap_or(0.0), 100.0 * f64::from(lost));
        (link.jitter_ms, link.held_percent) = (0.0, 0.0);
        link
    }
}
