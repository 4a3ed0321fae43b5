//! A recording as `ping` prints it on Linux, macOS and Windows, in English.

use super::recording::{MOST_ROWS, Recording, check_round_trip};
use super::{TraceLine, number, quoted};
use crate::LabError;

pub(super) fn recognises(line: &str) -> bool {
    let line = line.trim_start();
    ["PING ", "Pinging ", "Reply from "].iter().any(|start| line.starts_with(start))
        || line.contains(" bytes from ")
}

/// The pings in the order that they were sent.
#[derive(Default)]
struct Pings {
    round_trips: Vec<Option<f64>>,
    /// The sequence number of the first.
    first: Option<u16>,
    /// With `ping -D`, the first and the latest answered ping, and when each was sent.
    stamped: Option<[(usize, f64); 2]>,
    /// The seconds between pings, by the closing statistics.
    interval: Option<f64>,
}

impl Pings {
    fn read(&mut self, text: &str) -> Result<(), String> {
        if let Some((sent, rest)) = text.split_once(" packets transmitted") {
            self.close(sent, rest);
            return Ok(());
        }
        let round_trip = match after(text, "time=").or_else(|| after(text, "time<")) {
            Some(word) => {
                let ms = number(&word.replace(',', "."), "ms");
                let unread = || format!("expected a round trip, not {}", quoted(word));
                Some(check_round_trip(ms.ok_or_else(unread)?)?)
            }
            None => None,
        };
        let unanswered = ["timed out", "unreachable", "failure"];
        let at = match after(text, "seq=").or_else(|| after(text, "icmp_seq ")) {
            Some(word) => self.place(word)?,
            None if round_trip.is_some() || unanswered.iter().any(|word| text.contains(word)) => {
                self.round_trips.len()
            }
            None => return Ok(()),
        };
        if at >= MOST_ROWS {
            return Err(format!("a recording holds at most {MOST_ROWS} pings"));
        }
        self.round_trips.resize(self.round_trips.len().max(at + 1), None);
        // A duplicate does not count, and a late answer overrules the timeout before it.
        self.round_trips[at] = self.round_trips[at].or(round_trip);
        let stamp = text.strip_prefix('[').and_then(|rest| number(rest.split_once(']')?.0, ""));
        if let (Some(stamp), Some(ms)) = (stamp, round_trip) {
            let sent = (at, stamp - ms / 1000.0);
            self.stamped.get_or_insert([sent; 2])[1] = sent;
        }
        Ok(())
    }

    /// Where a sequence number belongs. They wrap, and answers can overtake each other.
    fn place(&mut self, word: &str) -> Result<usize, String> {
        let unread = |_| format!("expected a sequence number, not {}", quoted(word));
        let sequence = word.parse::<u32>().map_err(unread)? as u16;
        let first = *self.first.get_or_insert(sequence);
        let newest = self.round_trips.len().saturating_sub(1);
        let ahead = sequence.wrapping_sub(first).wrapping_sub(newest as u16).cast_signed();
        Ok(newest.saturating_add_signed(ahead.into()))
    }

    fn close(&mut self, sent: &str, rest: &str) {
        let Some(sent) = sent.trim().parse().ok().filter(|sent| (2..=MOST_ROWS).contains(sent))
        else {
            return;
        };
        // Linux prints nothing for a lost ping, so only this count tells of those at the ends.
        self.round_trips.resize(self.round_trips.len().max(sent), None);
        let took = after(rest, "time ").and_then(|word| number(word, "ms"));
        self.interval = took.map(|ms| ms / 1000.0 / (sent - 1) as f64);
    }
}

/// The word that follows `key`.
fn after<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.split_once(key).map(|(_, rest)| rest.split_whitespace().next().unwrap_or_default())
}

pub(super) fn parse<'a>(lines: impl Iterator<Item = TraceLine<'a>>) -> Result<Recording, LabError> {
    let mut pings = Pings::default();
    for line in lines {
        let text = line.text.trim();
        // Its sequence numbers would start again, and be taken for duplicates.
        if text.starts_with("PING ") && !pings.round_trips.is_empty() {
            return Err(line.refuse("a second run of ping starts here: keep one to a file"));
        }
        pings.read(text).map_err(|why| line.refuse(why))?;
    }
    let stamped = pings.stamped.map(|[(a, from), (b, to)]| (to - from) / (b as f64 - a as f64));
    let interval =
        [stamped, pings.interval].into_iter().flatten().find(|s| (1e-4..1e6).contains(s));
    let times = (0u32..).map(|at| f64::from(at) * interval.unwrap_or(1.0));
    Recording::new(times.zip(pings.round_trips).collect())
}
