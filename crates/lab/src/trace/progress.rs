//! How far a lab has got with a trace.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::recording::Recording;
use super::schedule::{Change, Whose};

/// The trace that a lab follows, and how far it has got.
#[derive(Default)]
pub struct Progress {
    pub start: Duration,
    pub changes: Vec<Change>,
    /// How many of them have begun.
    pub begun: usize,
    /// The temporary ones that are in force, under whom they concern and each of their [`Change::settings`].
    passing: BTreeMap<(Whose, u8), BTreeSet<usize>>,
    /// When each of those ends.
    ends: BTreeSet<(Duration, usize)>,
    pub recording: Option<Arc<Recording>>,
    /// The trace in a few words.
    pub about: Option<String>,
}

impl Progress {
    /// Ends the temporary changes that are due.
    pub fn end_due(&mut self, now: Duration) {
        while let Some(&(_, at)) = self.ends.first().filter(|(ends, _)| *ends <= now) {
            self.ends.pop_first();
            let change = &self.changes[at];
            for setting in change.settings() {
                self.passing.entry((change.whose, setting)).or_default().remove(&at);
            }
        }
    }

    /// Begins the next change if it is due, and returns its index.
    pub fn begin_due(&mut self, now: Duration) -> Option<usize> {
        let at = self.begun;
        let change = self.changes.get(at).filter(|change| self.start + change.at <= now)?;
        self.begun += 1;
        if let Some(lasts) = change.lasts {
            self.ends.insert((now + lasts, at));
            for setting in change.settings() {
                self.passing.entry((change.whose, setting)).or_default().insert(at);
            }
        }
        Some(at)
    }

    /// The temporary changes to the client of this index, or with `None` the server, that no later ones hide. They are in order.
    pub fn in_force(&self, whose: Option<usize>) -> impl Iterator<Item = &Change> {
        let concerned = match whose {
            Some(index) => [Whose::Clients, Whose::Client(index as u32 + 1)],
            None => [Whose::Server; 2],
        };
        let stacks = concerned
            .into_iter()
            .flat_map(|whose| self.passing.range((whose, 0)..=(whose, u8::MAX)));
        let latest: BTreeSet<_> = stacks.filter_map(|(_, stack)| stack.last()).collect();
        latest.into_iter().map(|&at| &self.changes[at])
    }

    /// When a change next begins or ends.
    #[inline]
    pub fn next_due(&self) -> Option<Duration> {
        let begins = self.changes.get(self.begun).map(|change| self.start + change.at);
        begins.into_iter().chain(self.ends.first().map(|&(at, _)| at)).min()
    }
}
