//! A lab's report.

use std::time::Duration;

use foretick_shared_sim::{Game, PlayerId};

use super::Lab;
use crate::report::{self, Recorder, Run};

impl<G: Game> Lab<G> {
    /// Starts to record for [`Lab::report`], which shows the path and the goals of `watched`.
    ///
    /// It does not change the run, and the memory that it takes does not grow with time.
    pub fn start_report(&mut self, watched: PlayerId) {
        let mut recorder = Recorder::new(self.now, &self.clients[self.index(watched)]);
        self.clients.iter().for_each(|client| recorder.added(self.now, client));
        self.recorder = Some(Box::new(recorder));
    }

    /// The run since [`Lab::start_report`] as one HTML page that loads nothing from elsewhere, or
    /// `None` if that has not been called.
    pub fn report(&self) -> Option<String> {
        let run = Run {
            clients: &self.clients,
            summary: self.summary(),
            counted_from: self.baseline.1,
            now: self.now,
            tick_rate: self.tick_rate(),
            seed: self.seed,
            trace: &self.trace,
        };
        Some(report::write(&run, self.recorder.as_ref()?))
    }

    /// Notes a change of the client of this index, or with `None` of the server.
    pub(super) fn mark(
        &mut self,
        whose: Option<usize>,
        lasts: Option<Duration>,
        what: impl FnOnce() -> String,
    ) {
        if let Some(recorder) = &mut self.recorder {
            let what = if whose.is_some() { what() } else { format!("server: {}", what()) };
            recorder.marks.add(
                self.now,
                lasts,
                whose.map(|index| self.clients[index].number),
                what,
            );
        }
    }
}
