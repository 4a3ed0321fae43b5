//! Which figures the report plots over time.

use foretick_client::{ClientSettings, ClientStats};
use foretick_shared_sim::PlayerId;

use super::chart::{Chart, Curve, Style};
use super::format::{BLUE, CAUSES, GREY, TEAL, short};
use super::series::{Bucket, Series};

/// The latest values that a running mean takes in.
const WINDOW: usize = 20;
const PALE_BLUE: &str = "#a9c3ef";
const PALE_TEAL: &str = "#9bd3cb";

type Figure<'a> = &'a dyn Fn(&Bucket) -> f64;

fn chart(title: &'static str, unit: &'static str, note: &str, curves: Vec<Curve>) -> Chart {
    Chart { title, unit, note: note.into(), curves, goal: None, rooted: false }
}

/// It is not a number when the count is zero, which leaves a gap in the line.
fn mean_ms([seconds, count]: [f64; 2]) -> f64 {
    1000.0 * seconds / count
}

impl Series {
    fn curve(&self, name: &'static str, colour: &'static str, style: Style, of: Figure) -> Curve {
        Curve { name, colour, style, values: self.buckets.iter().map(of).collect() }
    }

    /// How long a value stands for, in words.
    fn each(&self) -> String {
        format!("{} s", short(self.width.as_secs_f64()))
    }

    pub fn charts(&self, goals: &ClientSettings, watched: PlayerId) -> Vec<Chart> {
        let late = self.share(
            "Late inputs",
            "Ticks that the server ran with a stand-in input, counted when the client hears of it.",
            [BLUE, PALE_BLUE],
            |stats| [stats.late_ticks, stats.ticks],
        );
        let starved = self.share(
            "Starved frames",
            "Frames with no snapshot ahead of the drawn moment.",
            [TEAL, PALE_TEAL],
            |stats| [stats.starved_frames, stats.frames],
        );
        vec![
            self.delay(),
            self.buffers(),
            Chart { goal: Some(goals.late_percent), ..late },
            Chart { goal: Some(goals.starved_percent), ..starved },
            self.bandwidth(),
            self.corrections(),
            self.errors(watched),
        ]
    }

    fn delay(&self) -> Chart {
        let worst = |seconds: f64| if seconds > 0.0 { 1000.0 * seconds } else { f64::NAN };
        let curves = vec![
            self.curve("round trip", GREY, Style::Faint, &|b| {
                mean_ms([b.totals.client.round_trip_seconds, b.totals.client.round_trips as f64])
            }),
            self.curve("worst client’s input", PALE_BLUE, Style::Faint, &|b| worst(b.worst[0])),
            self.curve("worst client’s view", PALE_TEAL, Style::Faint, &|b| worst(b.worst[1])),
            self.curve("input delay", BLUE, Style::Line, &|b| mean_ms(b.totals.input_delay)),
            self.curve("view delay", TEAL, Style::Line, &|b| mean_ms(b.totals.view_delay)),
        ];
        let note = "Input delay runs from sampling an input to the server’s running its tick. \
                    View delay is the age of the server’s moment that a frame shows.";
        chart("Delay", "ms", note, curves).rooted_if_spiky()
    }

    fn buffers(&self) -> Chart {
        let curves = vec![
            self.curve("input", BLUE, Style::Line, &|b| mean_ms([b.buffers[0], b.buffers[2]])),
            self.curve("view", TEAL, Style::Line, &|b| mean_ms([b.buffers[1], b.buffers[2]])),
        ];
        let note = "What a client keeps in hand, beyond what the fastest packet would need.";
        chart("Buffer depth", "ms", note, curves).rooted_if_spiky()
    }

    fn share(
        &self,
        title: &'static str,
        note: &str,
        [dark, pale]: [&'static str; 2],
        counts: fn(&ClientStats) -> [u64; 2],
    ) -> Chart {
        let percent = |buckets: &[Bucket]| {
            let [part, whole] = counts(&buckets.iter().map(|bucket| bucket.totals.client).sum());
            100.0 * part as f64 / whole as f64
        };
        let up_to = |at: usize| &self.buckets[at.saturating_sub(WINDOW - 1)..=at];
        let values = (0..self.buckets.len()).map(|at| percent(up_to(at))).collect();
        let curves = vec![
            self.curve("measured", pale, Style::Bars, &|bucket| percent(&[*bucket])),
            Curve { name: "running mean", colour: dark, style: Style::Line, values },
        ];
        let window = short(self.width.as_secs_f64() * WINDOW as f64);
        let note = format!("{note} Bars are of {}, the mean of the last {window} s.", self.each());
        chart(title, "%", &note, curves).rooted()
    }

    fn bandwidth(&self) -> Chart {
        let rate = |b: &Bucket, way: usize| b.totals.bytes[way] / b.client_seconds / 1000.0;
        let curves = vec![
            self.curve("down", TEAL, Style::Line, &|bucket| rate(bucket, 1)),
            self.curve("up", BLUE, Style::Line, &|bucket| rate(bucket, 0)),
        ];
        let note = "UDP payload sent for each client, with 36 bytes a packet for QUIC.";
        chart("Bandwidth", "kB/s", note, curves)
    }

    fn corrections(&self) -> Chart {
        let counts = |Bucket { totals, .. }: &Bucket| {
            let stats = totals.client;
            [stats.late_input_corrections, stats.outside_corrections, stats.desyncs]
        };
        let curves = CAUSES.iter().enumerate().map(|(cause, &(name, colour))| {
            self.curve(name, colour, Style::Bars, &|bucket| counts(bucket)[cause] as f64)
        });
        let note = format!(
            "Of all clients, in each {}. Outside is another player or the rules. A desync is a bug \
             in the game.",
            self.each()
        );
        chart("Corrections by cause", "count", &note, curves.collect())
    }

    fn errors(&self, PlayerId(bot): PlayerId) -> Chart {
        let curves = vec![self.curve("largest", GREY, Style::Bars, &|bucket| bucket.error)];
        let note = format!(
            "How far bot {bot}’s first prediction of itself was from the server’s, teleports aside."
        );
        chart("Prediction error", "m", &note, curves).rooted()
    }
}

impl Chart {
    fn rooted(self) -> Self {
        Self { rooted: true, note: self.note + " The scale is a square root.", ..self }
    }

    /// A fault can raise a delay so far that a linear scale would flatten the rest of the run.
    fn rooted_if_spiky(self) -> Self {
        let values = self.curves.iter().flat_map(|curve| curve.values.iter().copied());
        let mut values: Vec<_> = values.filter(|value| value.is_finite()).collect();
        values.sort_by(f64::total_cmp);
        match values.last() {
            Some(&peak) if peak > 5.0 * values[values.len() * 3 / 4].max(10.0) => self.rooted(),
            _ => self,
        }
    }
}
