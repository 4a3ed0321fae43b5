//! Files that say how links change during a run.

mod ping;
pub(crate) mod progress;
pub(crate) mod recording;
pub(crate) mod schedule;
mod table;

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use self::recording::Recording;
use self::schedule::Change;
use crate::LabError;

/// How links change during a run, for [`Lab::follow`](crate::Lab::follow): a schedule that a person
/// wrote, or round trips that were measured.
///
/// ```
/// # use foretick_lab::Trace;
/// let schedule = Trace::parse("10 rtt=200 jitter=20 \n 20 bot=1 outage for=2")?;
/// let measured = Trace::parse("time_s,rtt_ms \n 0,31.5 \n 0.02,lost \n 0.04,33")?;
/// # Ok::<(), foretick_lab::LabError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Trace(pub(crate) Kind);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Schedule(Vec<Change>),
    Recording(Arc<Recording>),
}

impl Trace {
    /// The largest file that is read, in bytes.
    pub const MAX_BYTES: usize = 128 << 20;

    /// Reads a schedule, a CSV table of round trips or the output of `ping`, and tells which from
    /// the text. It may be UTF-8 or UTF-16, and `#` starts a comment.
    ///
    /// # Errors
    /// Names the first line that cannot be read, and why.
    pub fn parse(file: impl AsRef<[u8]>) -> Result<Self, LabError> {
        if file.as_ref().len() > Self::MAX_BYTES {
            return Err(LabError("a trace may take at most 128 MiB".into()));
        }
        let text = foretick_shared_sim::text::decode(file.as_ref());
        let recorded = |recording| Kind::Recording(Arc::new(recording));
        Ok(Self(if lines(&text).take(PREAMBLE).any(|line| ping::recognises(line.text)) {
            recorded(ping::parse(lines(&text))?)
        } else if let Some(columns) = table::Columns::find(lines(&text).take(PREAMBLE))? {
            recorded(columns.parse(lines(&text))?)
        } else {
            Kind::Schedule(schedule::parse(lines(&text))?)
        }))
    }

    /// The first line of a schedule that a run of this length does not reach.
    #[doc(hidden)]
    pub fn line_after(&self, end: Duration) -> Option<usize> {
        let Kind::Schedule(changes) = &self.0 else { return None };
        changes.iter().find(|change| change.at >= end).map(|change| change.line)
    }
}

/// Says in a few words what it holds.
impl Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Schedule(changes) if changes.len() == 1 => f.write_str("a schedule of 1 change"),
            Kind::Schedule(changes) => write!(f, "a schedule of {} changes", changes.len()),
            Kind::Recording(recording) => write!(f, "a recording of {recording}"),
        }
    }
}

/// The lines among which a file must show its format, since a title may come first.
const PREAMBLE: usize = 20;

/// A line that says something, without its comment.
#[derive(Clone, Copy)]
struct TraceLine<'a> {
    number: usize,
    text: &'a str,
}

impl TraceLine<'_> {
    fn refuse(&self, why: impl Display) -> LabError {
        LabError(format!("line {}: {why}", self.number))
    }
}

fn lines(text: &str) -> impl Iterator<Item = TraceLine<'_>> {
    let all = text.split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r'));
    // A spreadsheet saves an empty row as its separators alone.
    let blank = |c: char| c.is_whitespace() || ",;\"\u{1a}".contains(c);
    (1..).zip(all).filter_map(move |(number, line)| {
        let comment = line.find('#').filter(|&at| !is_spreadsheet_error(&line[at + 1..]));
        let text = &line[..comment.unwrap_or(line.len())];
        (!text.chars().all(blank)).then_some(TraceLine { number, text })
    })
}

/// Taken for a comment, a cell such as `#N/A` would drop its row or read as a lost packet.
fn is_spreadsheet_error(after_hash: &str) -> bool {
    let names = ["N/A", "DIV/0!", "VALUE!", "REF!", "NUM!", "NAME?", "NULL!"];
    names.iter().any(|name| after_hash.starts_with(name))
}

/// A finite number, which may be followed by its unit.
fn number(text: &str, unit: &str) -> Option<f64> {
    let digits = text.strip_suffix(unit).unwrap_or(text).trim();
    digits.parse().ok().filter(|value: &f64| value.is_finite())
}

/// A user's text, short enough for a message.
fn quoted(text: &str) -> String {
    let start: String = text.chars().take(40).filter(|c| !c.is_control()).collect();
    format!("`{start}{}`", if text.chars().nth(40).is_some() { "…" } else { "" })
}
