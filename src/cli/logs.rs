//! Logs on standard error, as text or JSON. Whatever a player or a game puts in one, it stays one
//! line of plain text.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::{self, Write};
use std::sync::OnceLock;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use foretick_proto::text::plain;
use tracing::Level;

use super::line_queue::LineQueue;

/// Only a server has one.
static QUEUE: OnceLock<(LineQueue, Format)> = OnceLock::new();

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
        QUEUE.set((LineQueue::start("standard error", io::stderr())?, self.log_format)).ok();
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
    QUEUE.get().inspect(|(queue, _)| queue.flush());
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
        Some((queue, _)) => queue.push(line),
        // With standard error closed there is nowhere left to say so.
        None => _ = io::stderr().write_all(line.as_bytes()),
    }
}
