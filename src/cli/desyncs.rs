//! Reports desyncs, and writes the first few to files.

use std::path::Path;

use crate::{Cause, Correction, Game, Notice};

/// A game with hidden state desyncs on every tick, and the first files tell as much as the rest.
const MOST_FILES: usize = 3;

pub(super) struct Desyncs<'a> {
    folder: &'a Path,
    seen: usize,
}

impl<'a> Desyncs<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self { folder, seen: 0 }
    }

    /// Fails if there has been one.
    pub fn check(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.seen == 0,
            "desyncs: {}. The game's step is not repeatable",
            self.seen
        );
        Ok(())
    }

    pub fn note<G: Game>(&mut self, notice: &Notice<G>) {
        let Notice::Corrected(Correction { cause: Cause::Desync(desync), .. }) = notice else {
            return;
        };
        self.seen += 1;
        if self.seen == MOST_FILES + 1 {
            tracing::warn!("further desyncs are only counted");
        }
        if self.seen <= MOST_FILES {
            let path = self.folder.join(format!("tick-{}-{}.desync", desync.tick(), self.seen));
            match std::fs::create_dir_all(self.folder)
                .and_then(|()| std::fs::write(&path, desync.to_bytes()))
            {
                Ok(()) => tracing::warn!(
                    "{desync}; the `desync` command runs it again from {}",
                    path.display()
                ),
                Err(error) => tracing::warn!("{desync}; cannot write {}: {error}", path.display()),
            }
        }
    }
}
