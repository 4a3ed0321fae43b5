//! Logs on standard error, as text or JSON. Whatever a player or a game puts in one, it stays one
//! line of plain text.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use foretick_proto::text::plain;
use tracing::Level;

/// Lines that wait for standard error. Past that they are dropped, and counted in a later line.
const MOST_WAITING: usize = 4096;
/// How long a process that is ending waits for them.
const LAST_WAIT: Duration = Duration::from_millis(500);

/// A server's lines go through a queue, so that a stalled pipe or console holds up no tick.
static QUEUE: OnceLock<(SyncSender<Entry>, Format)> = OnceLock::new();
static DROPPED: AtomicU64 = AtomicU64::new(0);

enum Entry {
    Line(String),
    /// Dropped once all before it is written.
    Mark(SyncSender<()>),
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Logs")]
pub(super) struct LogFlags {
    /// How logs are written
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "text")]
    log_format: Format,
    /// The least that is logged
    #[arg(long, value_name = "LEVEL", default_value = "info", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["error", "warn", "info", "debug", "trace"]).try_map(|name| name.parse::<Level>()))]
    log_level: Level,
}

impl LogFlags {
    /// Starts a server's logs, unless the program has set up its own. Panics go there too.
    pub fn start(&self) -> io::Result<()> {
        if !subscribe(self.log_level, self.log_format) {
            return Ok(());
        }
        let (queue, entries) = mpsc::sync_channel(MOST_WAITING);
        std::thread::Builder::new().name("logs".into()).spawn(move || write_out(entries))?;
        QUEUE.set((queue, self.log_format)).ok();
        std::panic::set_hook(Box::new(|panic| {
            let place = panic.location().map(ToString::to_string).unwrap_or_default();
            tracing::error!("panicked at {place}: {}", panic.payload_as_str().unwrap_or_default());
            let trace = Backtrace::capture();
            if trace.status() == BacktraceStatus::Captured {
                trace.to_string().lines().for_each(|line| tracing::error!("{line}"));
            }
            flush();
        }));
        Ok(())
    }
}

/// Sends logs of this level and above to standard error, unless the program has set up its own.
pub(super) fn log_from(level: Level) {
    subscribe(level, Format::Text);
}

/// Says why the program fails, in the form that its logs have.
pub(super) fn last_words(message: &str) {
    match QUEUE.get() {
        Some((_, Format::Json)) => tracing::error!("{message}"),
        _ => send(&format!("error: {message}")),
    }
}

/// Waits a little for the lines that are queued.
pub(super) fn flush() {
    let (mark, reached) = mpsc::sync_channel(0);
    if QUEUE.get().is_some_and(|(queue, _)| queue.try_send(Entry::Mark(mark)).is_ok()) {
        reached.recv_timeout(LAST_WAIT).ok();
    }
}

fn subscribe(level: Level, format: Format) -> bool {
    let logs = tracing_subscriber::fmt().with_max_level(level).with_target(false).with_ansi(false);
    let logs = logs.with_writer(|| Event(Vec::new()));
    match format {
        Format::Text => logs.try_init().is_ok(),
        Format::Json => logs.json().flatten_event(true).with_span_list(false).try_init().is_ok(),
    }
}

/// The subscriber makes one of these for each event.
struct Event(Vec<u8>);

impl Write for Event {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        send(String::from_utf8_lossy(&self.0).trim_end());
    }
}

fn send(text: &str) {
    let line = plain(text, usize::MAX) + "\n";
    match QUEUE.get() {
        Some((queue, _)) => {
            if queue.try_send(Entry::Line(line)).is_err() {
                DROPPED.fetch_add(1, Ordering::Relaxed);
            }
        }
        None => write_now(&line),
    }
}

fn write_now(line: &str) {
    // With standard error closed there is nowhere left to say so.
    io::stderr().write_all(line.as_bytes()).ok();
}

fn write_out(entries: Receiver<Entry>) {
    while let Ok(first) = entries.recv() {
        for entry in [first].into_iter().chain(entries.try_iter().take(MOST_WAITING)) {
            match entry {
                Entry::Line(line) => write_now(&line),
                Entry::Mark(mark) => drop(mark),
            }
        }
        if let dropped @ 1.. = DROPPED.swap(0, Ordering::Relaxed) {
            tracing::warn!("{dropped} lines were dropped: standard error is not read fast enough");
        }
    }
}
