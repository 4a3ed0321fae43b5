//! Writes a server's lines on a thread of its own, so that a stalled pipe or console holds up
//! neither a tick nor a signal.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

/// Lines that wait. Past that they are dropped, and counted in a warning.
const MOST_WAITING: usize = 4096;
/// How long a process that is ending waits for them.
const LAST_WAIT: Duration = Duration::from_millis(500);

enum Entry {
    Text(String),
    /// Dropped once all before it is written.
    Flush(SyncSender<()>),
}

pub(super) struct LineQueue {
    entries: SyncSender<Entry>,
    dropped: Arc<AtomicU64>,
}

impl LineQueue {
    /// One that writes to `out`, which warnings call `name`. A reader that goes away is no error.
    pub fn start(name: &'static str, mut out: impl Write + Send + 'static) -> io::Result<Self> {
        let ((entries, queued), dropped) =
            (mpsc::sync_channel(MOST_WAITING), Arc::<AtomicU64>::default());
        let (count, mut failed) = (dropped.clone(), false);
        std::thread::Builder::new().name(name.into()).spawn(move || {
            while let Ok(first) = queued.recv() {
                for entry in [first].into_iter().chain(queued.try_iter().take(MOST_WAITING)) {
                    match entry {
                        Entry::Text(line) => match out.write_all(line.as_bytes()) {
                            Err(error) if !failed => {
                                failed = true;
                                tracing::warn!("nothing more goes to {name}: {error}");
                            }
                            _ => {}
                        },
                        Entry::Flush(waiter) => drop(waiter),
                    }
                }
                if let dropped @ 1.. = count.swap(0, Ordering::Relaxed) {
                    tracing::warn!("{dropped} lines were dropped: {name} is not read fast enough");
                }
            }
        })?;
        Ok(Self { entries, dropped })
    }

    /// Queues a line that has its line ending.
    pub fn push(&self, line: String) {
        if self.entries.try_send(Entry::Text(line)).is_err() {
            self.dropped.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// Waits a little for the lines that are queued.
    pub fn flush(&self) {
        let (waiter, reached) = mpsc::sync_channel(0);
        if self.entries.try_send(Entry::Flush(waiter)).is_ok() {
            reached.recv_timeout(LAST_WAIT).ok();
        }
    }
}
