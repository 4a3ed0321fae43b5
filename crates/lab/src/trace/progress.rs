//! How far a lab has got with a trace.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::recording::Recording;
use super::schedule::Change;

/// The trace that a lab follows, and how far it has got.
#[derive(Default)]
pub struct Progress {
    pub start: Duration,
    pub changes: Vec<Change>,
    /// How many of them have begun.
    pub begun: usize,
    /// The temporary ones that are in force.
    pub passing: BTreeSet<usize>,
    /// When each of those ends.
    pub ends: BTreeSet<(Duration, usize)>,
    pub recording: Option<Arc<Recording>>,
    /// The trace in a few words.
    pub about: Option<String>,
}

impl Progress {
    /// When a change next begins or ends.
    #[inline]
    pub fn next_due(&self) -> Option<Duration> {
        let begins = self.changes.get(self.begun).map(|change| self.start + change.at);
        begins.into_iter().chain(self.ends.first().map(|&(at, _)| at)).min()
    }
}
