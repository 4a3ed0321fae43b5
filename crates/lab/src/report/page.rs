//! Lays out the report.

use std::time::Duration;

use foretick_client::{ClientSettings, Figure};
use foretick_shared_sim::{Game, PlayerId};

use super::chart::Axis;
use super::format::{describe_links, escape, short};
use super::map;
use super::marks::Marks;
use super::recorder::Recorder;
use crate::client::Client;
use crate::summary::Summary;
use crate::trace::progress::Progress;

/// What the report says of a lab, besides what the recorder has.
pub struct Run<'a, G: Game> {
    pub clients: &'a [Client<G>],
    pub summary: Summary,
    pub counted_from: Duration,
    pub now: Duration,
    pub tick_rate: u32,
    pub seed: u64,
    pub trace: &'a Progress,
}

pub fn write<G: Game>(run: &Run<'_, G>, recorder: &Recorder) -> String {
    let (summary, watched) = (&run.summary, PlayerId(recorder.watched));
    let goals = &run.clients[recorder.watched as usize - 1].settings;
    let series = recorder.series(run.now, run.clients);
    let axis = Axis {
        from: series.start.as_secs_f64(),
        to: run.now.as_secs_f64(),
        width: series.width.as_secs_f64(),
        counted_from: run.counted_from.as_secs_f64(),
        marks: &recorder.marks,
    };
    let charts = series.charts(goals, watched).into_iter().enumerate();
    let charts: String = charts.map(|(at, chart)| chart.html(&axis, at == 0)).collect();

    let (name, bot, clients) = (escape(G::NAME), watched.0, run.clients.len());
    let (from, to, rate) = (short(axis.counted_from), short(axis.to), run.tick_rate);
    let mut facts = vec![format!(
        "{} of {clients} clients connected at the end · {to} s at {rate} Hz · seed {} · \
         world hash <code>{}</code>",
        summary.connected, run.seed, summary.hash
    )];
    if run.trace.recording.is_none() {
        let links = describe_links(recorder.links);
        facts.push(format!("Bot {bot}’s link before any change: <code>{links}</code>"));
    }
    facts.extend(run.trace.about.iter().map(|about| format!("Links follow {about}")));
    let shaded =
        if axis.counted_from > axis.from { "; the grey part of each plot is left out" } else { "" };
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{name}: Foretick lab report</title>
<link rel="icon" href="data:,">
<style>
{style}</style>
</head>
<body>
<header><h1>{name} <small>Foretick lab report</small></h1><p>{facts}</p></header>
<h2>Summary <small>from {from} s to {to} s{shaded}</small></h2>
<dl>{tiles}</dl>
{marks}<h2>Over time <small>means over all clients</small></h2>
{charts}<h2>Predicted path over the server’s <small>bot {bot}, with its corrections</small></h2>
{map}<script>
{script}</script>
</body>
</html>
"#,
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        facts = facts.join("<br>"),
        tiles = tiles(summary, goals),
        marks = marks(&recorder.marks),
        map = map::html(&recorder.trail.stretch()),
    )
}

fn tiles(summary: &Summary, goals: &ClientSettings) -> String {
    let tile = |name: &str, value: String, unit: &str, class: &str, note: String| {
        format!(
            r#"<div><dt>{name}</dt><dd><b>{value}</b> {unit}</dd><dd class="{class}">{note}</dd></div>"#
        )
    };
    let against = |name, percent: Figure, goal: f64| {
        let (class, note) = match percent.0 {
            None => ("bad", "nothing was measured".into()),
            Some(percent) if percent <= goal => ("good", format!("within the goal of {goal} %")),
            Some(_) => ("bad", format!("over the goal of {goal} %")),
        };
        tile(name, format!("{percent:.2}"), "%", class, note)
    };
    let (lab, clients, shots) = (summary.measured(), summary.clients.measured(), summary.shots);
    let (input_delay_ms, view_delay_ms) = (lab.input_delay_ms, lab.view_delay_ms);
    let (corrections, rtt_ms, update_hz) = (clients.corrections, clients.rtt_ms, clients.update_hz);
    let [down, up] = [clients.down_bytes_per_second, clients.up_bytes_per_second];
    let verdict = match (corrections.desync, clients.late_percent.0) {
        (0, None) => ("", "nothing was played"),
        (0, _) => ("good", "every replay matched"),
        _ => ("bad", "the game’s step is not repeatable"),
    };
    let [error, jump, rollback] = [summary.drawn_error_m, summary.jump_m, summary.rollback_ticks]
        .map(|spread| spread.measured());
    let guesses = Some(corrections.wrong_guess)
        .filter(|&count| count > 0)
        .map(|count| format!(", {count} wrong guess"))
        .unwrap_or_default();
    let mut tiles = vec![
        tile(
            "Input delay",
            format!("{input_delay_ms:.1}"),
            "ms",
            "",
            format!("round trip {rtt_ms:.0} ms"),
        ),
        tile(
            "View delay",
            format!("{view_delay_ms:.1}"),
            "ms",
            "",
            format!("{update_hz:.0} updates a second"),
        ),
        against("Late inputs", clients.late_percent, goals.late_percent),
        against("Starved frames", clients.starved_percent, goals.starved_percent),
        tile(
            "Corrections",
            (corrections.late_input
                + corrections.outside
                + corrections.wrong_guess
                + corrections.desync)
                .to_string(),
            "",
            "",
            format!(
                "{} late input, {} outside{guesses}",
                corrections.late_input, corrections.outside
            ),
        ),
        tile(
            "Drawn out of place, at most",
            format!("{:.2}", error[2]),
            "m",
            "",
            format!("median {:.3} m, 95 % within {:.3} m", error[0], error[1]),
        ),
        tile(
            "Largest jump in a frame",
            format!("{:.2}", jump[2]),
            "m",
            "",
            format!("95 % within {:.3} m", jump[1]),
        ),
        tile(
            "Deepest rollback",
            format!("{:.0}", rollback[2]),
            "ticks",
            "",
            format!("median {:.0}", rollback[0]),
        ),
        tile("Desyncs", corrections.desync.to_string(), "", verdict.0, verdict.1.into()),
        tile(
            "Down, without QUIC’s overhead",
            format!("{down:.0}"),
            "B/s",
            "",
            format!("{up:.0} B/s up, for each client"),
        ),
    ];
    tiles.push(match shots {
        0 => tile(
            "Mean speed",
            format!("{:.1}", clients.mean_speed),
            "m/s",
            "",
            "as the server confirmed".into(),
        ),
        _ => tile(
            "Shots judged as drawn",
            format!("{:.2}", lab.agreed_percent),
            "%",
            "",
            format!("{shots} shots; {:.1} % of hits stood", lab.confirmed_percent),
        ),
    });
    tiles.concat()
}

fn marks(Marks { kept, left_out }: &Marks) -> String {
    if kept.is_empty() {
        return String::new();
    }
    let items = kept.iter().zip(1..).map(|(mark, number)| {
        let from = short(mark.at.as_secs_f64());
        let until = mark.lasts.map(|lasts| format!("–{}", short((mark.at + lasts).as_secs_f64())));
        let (until, text) = (until.unwrap_or_default(), escape(&mark.text()));
        format!("<li><b>{number}</b><span>{from}{until} s</span><code>{text}</code></li>")
    });
    let more =
        if *left_out > 0 { format!("{left_out} later ones are not shown") } else { String::new() };
    format!(
        "<h2>Faults and changes <small>{more}</small></h2>\n<ol>{}</ol>\n",
        items.collect::<String>()
    )
}
