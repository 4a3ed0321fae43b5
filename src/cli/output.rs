//! What the commands print: JSON Lines for scripts, or tables for people.

use std::io::{self, Write};
use std::sync::OnceLock;

use serde::Serialize;

use super::line_queue::LineQueue;
pub(super) use super::logs::log_from;
use crate::{Figures, Link};

static QUEUE: OnceLock<LineQueue> = OnceLock::new();

/// From now on, printing neither waits nor fails. A launcher may read a server's first line and no more.
pub(super) fn never_wait() -> io::Result<()> {
    LineQueue::start("standard output", io::stdout()).map(|queue| _ = QUEUE.set(queue))
}

/// Waits a little for the lines that are queued.
pub(super) fn flush() {
    QUEUE.get().inspect(|queue| queue.flush());
}

/// Prints one JSON line: the event's name, and then the fields of `body`.
pub(super) fn json_line(event: &str, body: impl Serialize) -> io::Result<()> {
    #[derive(Serialize)]
    struct JsonLine<'a, T> {
        event: &'a str,
        #[serde(flatten)]
        body: T,
    }
    say(serde_json::to_string(&JsonLine { event, body })?)
}

/// Prints a line. Unlike `println!`, it does not panic on a closed pipe.
pub(super) fn say(line: impl std::fmt::Display) -> io::Result<()> {
    match QUEUE.get() {
        Some(queue) => queue.push(format!("{line}\n")),
        None => writeln!(io::stdout(), "{line}")?,
    }
    Ok(())
}

pub(super) fn describe(link: &Link) -> String {
    let mut text = format!(
        "{} ms round trip, ±{} ms jitter, {} % loss",
        link.rtt_ms, link.jitter_ms, link.loss_percent
    );
    text.extend((link.burst > 1.0).then(|| format!(" in bursts of {}", link.burst)));
    text.extend(
        (link.duplicate_percent > 0.0)
            .then(|| format!(", {} % duplicated", link.duplicate_percent)),
    );
    text.extend(link.capacity.map(|bytes| format!(", {bytes} B/s")));
    text
}

/// The clients' part of a summary, for people.
pub(super) fn print_figures(figures: &Figures) -> io::Result<()> {
    let figures = figures.measured();
    say(format_args!("  round trip      {:.0} ms", figures.rtt_ms))?;
    say(format_args!("  late inputs     {:.2} %", figures.late_percent))?;
    say(format_args!("  starved frames  {:.2} %", figures.starved_percent))?;
    say(format_args!("  corrections     {}", figures.corrections))?;
    if let Some(percent) = figures.websocket_percent.0.filter(|&percent| percent > 0.0) {
        say(format_args!("  over WebSocket  {percent:.0} % of the time"))?;
    }
    say(format_args!("  mean speed      {:.1} m/s", figures.mean_speed))?;
    say(format_args!(
        "  other players   {:.1} drawn, each updated {:.0} times a second",
        figures.seen_players, figures.update_hz
    ))?;
    say(format_args!(
        "  each client     {:.0} B/s down, {:.0} B/s up, before QUIC's overhead",
        figures.down_bytes_per_second, figures.up_bytes_per_second
    ))
}
