//! Lays out the report.

use foretick_client::{ClientSettings, Figures};
use foretick_shared_sim::Game;

use super::chart::Axis;
use super::marks::Marks;
use super::series::Series;
use super::{Recorder, describe_links, escape, map, short};
use crate::lab::index;
use crate::{Lab, Summary};

pub fn write<G: Game>(lab: &Lab<G>, recorder: &Recorder, series: &Series) -> String {
    let (summary, watched) = (lab.summary(), recorder.watched);
    let goals = &lab.machines[index(watched)].settings;
    let axis = Axis {
        from: series.start.as_secs_f64(),
        to: lab.now.as_secs_f64(),
        width: series.width.as_secs_f64(),
        counted_from: lab.counted_from.as_secs_f64(),
        marks: &recorder.marks,
    };
    let charts = series.charts(goals, watched).into_iter().enumerate();
    let charts: String = charts.map(|(at, chart)| chart.html(&axis, at == 0)).collect();

    let (name, bot, clients) = (escape(G::NAME), watched.0, lab.machines.len());
    let (from, to, rate) = (short(axis.counted_from), short(axis.to), short(1.0 / lab.dt));
    let mut facts = vec![format!(
        "{} of {clients} clients connected at the end · {to} s at {rate} Hz · seed {} · \
         world hash <code>{}</code>",
        summary.connected, lab.seed, summary.hash
    )];
    if lab.agenda.recording.is_none() {
        let links = describe_links(recorder.links);
        facts.push(format!("Bot {bot}’s link before any change: <code>{links}</code>"));
    }
    facts.extend(lab.agenda.about.iter().map(|about| format!("Links follow {about}")));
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
{marks}<h2>Over time <small>means over all clients <output id="time"></output></small></h2>
{charts}<h2>Predicted path over the server’s <small>bot {bot}, with its corrections</small></h2>
{map}<script>
{script}</script>
</body>
</html>
"#,
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        facts = facts.join("<br>"),
        tiles = tiles(&summary, goals),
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
    let against = |name, percent: f64, goal: f64| {
        let (class, word) = if percent <= goal { ("good", "within") } else { ("bad", "over") };
        tile(name, format!("{percent:.2}"), "%", class, format!("{word} the goal of {goal} %"))
    };
    let Summary { input_delay_ms, view_delay_ms, shots, .. } = summary;
    let Figures { corrections, rtt_ms, update_hz, .. } = summary.clients;
    let [down, up] = [summary.clients.down_bytes_per_second, summary.clients.up_bytes_per_second];
    let verdict = match corrections.desync {
        0 => ("good", "every replay matched"),
        _ => ("bad", "the game’s step is not repeatable"),
    };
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
        against("Late inputs", summary.clients.late_percent, goals.late_percent),
        against("Starved frames", summary.clients.starved_percent, goals.starved_percent),
        tile(
            "Corrections",
            (corrections.late_input + corrections.outside + corrections.desync).to_string(),
            "",
            "",
            format!("{} late input, {} outside", corrections.late_input, corrections.outside),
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
            format!("{:.1}", summary.clients.mean_speed),
            "m/s",
            "",
            "as the server confirmed".into(),
        ),
        _ => tile(
            "Shots judged as drawn",
            format!("{:.2}", summary.agreed_percent),
            "%",
            "",
            format!("{shots} shots; {:.1} % of hits stood", summary.confirmed_percent),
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
