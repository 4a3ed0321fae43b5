//! Draws figures over time as SVG.

use super::format::{escape, round_step, short};
use super::marks::Marks;

const LEFT: f64 = 52.0;
const WIDTH: f64 = 1000.0;
const TOP: f64 = 8.0;
const HEIGHT: f64 = 128.0;

/// The time axis that all charts share, in seconds.
pub struct Axis<'a> {
    pub from: f64,
    pub to: f64,
    /// The time that one value stands for.
    pub width: f64,
    /// The summary leaves out what comes before.
    pub counted_from: f64,
    pub marks: &'a Marks,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Line,
    Faint,
    /// Stacked on the bars before it.
    Bars,
}

pub struct Curve {
    pub name: &'static str,
    pub colour: &'static str,
    pub style: Style,
    /// Not a number where nothing was measured.
    pub values: Vec<f64>,
}

pub struct Chart {
    pub title: &'static str,
    pub unit: &'static str,
    pub note: String,
    pub curves: Vec<Curve>,
    pub goal: Option<f64>,
    /// A square-root scale keeps small values readable beside an outage.
    pub rooted: bool,
}

impl Axis<'_> {
    fn x(&self, seconds: f64) -> f64 {
        LEFT + WIDTH * ((seconds - self.from) / (self.to - self.from).max(1e-9)).clamp(0.0, 1.0)
    }

    /// Where the value with this index begins.
    fn x_of(&self, index: f64) -> f64 {
        self.x(self.from + index * self.width)
    }

    fn backdrop(&self) -> String {
        let band = |class: &str, from: f64, to: f64| {
            let (x, width) = (self.x(from), self.x(to) - self.x(from));
            format!(
                r#"<rect class="{class}" x="{x:.1}" y="{TOP}" width="{width:.1}" height="{HEIGHT}"/>"#
            )
        };
        let mut svg = band("settling", self.from, self.counted_from);
        for mark in &self.marks.kept {
            let at = mark.at.as_secs_f64();
            svg.extend(mark.lasts.map(|lasts| band("fault", at, at + lasts.as_secs_f64())));
            svg += &format!(r#"<path class="mark" d="M{:.1} {TOP}v{HEIGHT}"/>"#, self.x(at));
        }
        let step = round_step((self.to - self.from).max(0.1) / 14.0);
        let times = (0..=15).map(|n| ((self.from / step).ceil() + f64::from(n)) * step);
        for time in times.take_while(|&time| time <= self.to) {
            let (x, y, time) = (self.x(time), TOP + HEIGHT, short(time));
            svg += &format!(r#"<path class="axis" d="M{x:.1} {y}v4"/>"#);
            svg += &format!(r#"<text class="time" x="{x:.1}" y="{}">{time} s</text>"#, y + 17.0);
        }
        svg
    }

    /// The marks' numbers, in as many rows as keep them apart, up to four, and their height.
    fn flags(&self) -> (String, f64) {
        let (mut svg, mut free_from) = (String::new(), Vec::<f64>::new());
        for (mark, number) in self.marks.kept.iter().zip(1..) {
            let (x, text) = (self.x(mark.at.as_secs_f64()), escape(&mark.text()));
            let row =
                free_from.iter().position(|&free| free <= x).unwrap_or(free_from.len().min(3));
            free_from.resize(free_from.len().max(row + 1), 0.0);
            free_from[row] = x + 20.0;
            let y = -11.0 - 20.0 * row as f64;
            svg += &format!(
                r#"<g class="flag"><title>{text}</title><path class="mark" d="M{x:.1} {y}V{TOP}"/><circle cx="{x:.1}" cy="{y}" r="9"/><text x="{x:.1}" y="{}">{number}</text></g>"#,
                y + 4.0
            );
        }
        (svg, 21.0 * free_from.len() as f64)
    }
}

impl Chart {
    /// The highest point that is drawn.
    fn peak(&self) -> f64 {
        let count = self.curves.first().map_or(0, |curve| curve.values.len());
        let bars = || self.curves.iter().filter(|curve| curve.style == Style::Bars);
        let stacks = (0..count).map(|at| bars().map(|curve| curve.values[at].max(0.0)).sum());
        let values = self.curves.iter().flat_map(|curve| curve.values.iter().copied());
        let all = values.chain(stacks).chain(self.goal.map(|goal| 2.0 * goal));
        Some(all.filter(|value| value.is_finite()).fold(0.0, f64::max))
            .filter(|&peak| peak > 0.0)
            .unwrap_or(1.0)
    }

    /// The values of the grid lines, rising.
    fn grid(&self) -> Vec<f64> {
        let peak = self.peak();
        if self.rooted {
            let top = round_step(peak);
            let mut grid = vec![
                0.0,
                round_step(top / 100.0),
                round_step(top / 20.0),
                round_step(top / 5.0),
                top,
            ];
            grid.dedup();
            return grid;
        }
        let step = round_step(peak / 5.0);
        (0..=(peak / step).ceil() as u32).map(|line| f64::from(line) * step).collect()
    }

    /// With `flagged`, the marks' numbers stand above it.
    pub fn html(&self, axis: &Axis, flagged: bool) -> String {
        let grid = self.grid();
        let top = grid[grid.len() - 1];
        let y = |value: f64| {
            let share = (value / top).clamp(0.0, 1.0);
            TOP + HEIGHT * (1.0 - if self.rooted { share.sqrt() } else { share })
        };
        let mut svg = axis.backdrop();
        for &value in &grid {
            let (y, class) = (y(value), if value == 0.0 { "axis" } else { "grid" });
            svg += &format!(r#"<path class="{class}" d="M{LEFT} {y:.1}h{WIDTH}"/>"#);
            let (x, y) = (LEFT - 7.0, y + 4.0);
            svg += &format!(r#"<text class="value" x="{x}" y="{y:.1}">{}</text>"#, short(value));
        }
        let (mut legend, mut stack) = (String::new(), Vec::new());
        for curve in &self.curves {
            svg += &curve.svg(axis, &y, &mut stack);
            legend += &curve.legend();
        }
        if let Some(goal) = self.goal {
            svg += &format!(r#"<path class="goal" d="M{LEFT} {:.1}h{WIDTH}"/>"#, y(goal));
            legend += &format!(r#"<li><i class="goal"></i>goal, {goal} {}</li>"#, self.unit);
        }
        let (flags, above) = if flagged { axis.flags() } else { Default::default() };
        let (Self { title, unit, note, .. }, Axis { from, to, width, .. }) = (self, axis);
        format!(
            r#"<figure class="chart"><figcaption><h3>{title} <small>{unit} <output class="now"></output></small></h3><ul>{legend}</ul></figcaption>
<svg role="img" aria-label="{title}" viewBox="0 {} {} {}" data-plot="[{LEFT},{WIDTH},{from},{to},{width}]">{svg}{flags}<path class="cursor" d="M0 {TOP}v{HEIGHT}"/></svg>
<p>{note}</p></figure>
"#,
            0.0 - above,
            LEFT + WIDTH + 22.0,
            above + TOP + HEIGHT + 22.0,
        )
    }
}

impl Curve {
    /// `stack` is how high the bars before it reach.
    fn svg(&self, axis: &Axis, y: &impl Fn(f64) -> f64, stack: &mut Vec<f64>) -> String {
        stack.resize(self.values.len(), 0.0);
        let (mut path, mut joined) = (String::new(), false);
        for (index, (&value, below)) in (0..).map(f64::from).zip(self.values.iter().zip(stack)) {
            if self.style == Style::Bars && value > 0.0 {
                let (left, right) = (axis.x_of(index + 0.08), axis.x_of(index + 0.92));
                let (foot, head) = (y(*below), y(*below + value));
                path += &format!("M{left:.1} {foot:.1}V{head:.1}H{right:.1}V{foot:.1}z");
                *below += value;
            } else if self.style != Style::Bars && value.is_finite() {
                let point = format!("{:.1} {:.1}", axis.x_of(index + 0.5), y(value));
                path += &if joined { format!("L{point}") } else { format!("M{point}h0") };
            }
            joined = value.is_finite();
        }
        format!(r#"<path class="{}" color="{}" d="{path}"/>"#, self.class(), self.colour)
    }

    /// Its entry in the legend, which also holds its values for the pointer's readout.
    fn legend(&self) -> String {
        let text = |value: &f64| if value.is_finite() { short(*value) } else { "null".into() };
        let values = self.values.iter().map(text).collect::<Vec<_>>().join(",");
        let (Self { name, colour, .. }, class) = (self, self.class());
        format!(
            r#"<li><i class="{class}" style="color:{colour}"></i>{name} <output data-name="{name}" data-values="[{values}]"></output></li>"#
        )
    }

    fn class(&self) -> &'static str {
        match self.style {
            Style::Line => "line",
            Style::Faint => "faint",
            Style::Bars => "bars",
        }
    }
}
