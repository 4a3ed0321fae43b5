//! A schedule: on each line a time, whom it concerns, and what changes.

use std::time::Duration;

use foretick_link::Link;

use super::{TraceLine, number, quoted};
use crate::LabError;

const MOST_CHANGES: usize = 10_000;
const WORDS: &str = "net=, rtt=, delay=, jitter=, loss=, burst=, duplicate=, held=, capacity=, \
                     queue=, download, speed=, outage, freeze, for=, bot=, server, up or down";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Whose {
    Clients,
    /// By its number, from 1.
    Client(u32),
    Server,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Figure {
    Rtt(f64),
    Jitter(f64),
    Loss(f64),
    Burst(f64),
    Duplicate(f64),
    Held(f64),
    Capacity(Option<f64>),
    Queue(f64),
    Download,
}

impl Figure {
    /// Its place among a direction's [`FIGURES`]. The first is for a named link.
    fn place(self) -> u8 {
        match self {
            Self::Rtt(_) => 1,
            Self::Jitter(_) => 2,
            Self::Loss(_) => 3,
            Self::Burst(_) => 4,
            Self::Duplicate(_) => 5,
            Self::Held(_) => 6,
            Self::Capacity(_) => 7,
            Self::Queue(_) => 8,
            Self::Download => 9,
        }
    }
}

const FIGURES: u8 = 10;

/// One line of a schedule.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub line: usize,
    /// The line after its time, for the report.
    pub text: String,
    pub at: Duration,
    /// `None` for a change that stays.
    pub lasts: Option<Duration>,
    pub whose: Whose,
    pub speed: Option<f64>,
    pub freeze: bool,
    /// 0 for up and 1 for down, or `None` for both.
    direction: Option<usize>,
    named: Option<Link>,
    figures: Vec<Figure>,
}

impl Change {
    /// Whether it concerns the client of this index, or with `None` the server.
    pub fn concerns(&self, whose: Option<usize>) -> bool {
        match self.whose {
            Whose::Clients => whose.is_some(),
            Whose::Client(number) => whose == Some(number as usize - 1),
            Whose::Server => whose.is_none(),
        }
    }

    /// A number for each thing that it sets. It hides the earlier changes of the same.
    pub fn settings(&self) -> impl Iterator<Item = u8> {
        let figures = self
            .named
            .map(|_| 0)
            .into_iter()
            .chain(self.figures.iter().map(|figure| figure.place()));
        let links =
            figures.flat_map(|place| self.directions().map(move |way| way as u8 * FIGURES + place));
        links.chain(self.speed.map(|_| 2 * FIGURES))
    }

    fn directions(&self) -> std::ops::Range<usize> {
        self.direction.map_or(0..2, |only| only..only + 1)
    }

    /// Changes a client's links, up and down.
    pub fn apply(&self, links: &mut [Link; 2]) {
        for direction in self.directions() {
            let link = &mut links[direction];
            *link = self.changed(*link);
            // Bursts that were set elsewhere may be too short to lose so much.
            if link.check().is_err() {
                link.burst = 1.0;
            }
        }
    }

    fn changed(&self, link: Link) -> Link {
        let mut link = self.named.unwrap_or(link);
        for &figure in &self.figures {
            match figure {
                Figure::Rtt(ms) => link.rtt_ms = ms,
                Figure::Jitter(ms) => link.jitter_ms = ms,
                Figure::Loss(percent) => link.loss_percent = percent,
                Figure::Burst(packets) => link.burst = packets,
                Figure::Duplicate(percent) => link.duplicate_percent = percent,
                Figure::Held(percent) => link.held_percent = percent,
                Figure::Capacity(bytes) => link.capacity = bytes,
                Figure::Queue(ms) => link.queue_ms = ms,
                Figure::Download => link.download = true,
            }
        }
        link
    }

    fn parse(line: TraceLine) -> Result<Self, String> {
        let text = line.text.to_lowercase().split('=').map(str::trim).collect::<Vec<_>>().join("=");
        let mut words = text.split_whitespace();
        let time = words.next().unwrap_or_default();
        let at = span(time).ok_or_else(|| {
            format!(
                "expected a time in seconds, as in `10 rtt=200`, or the header `time_s,rtt_ms`, \
                 not {}",
                quoted(time)
            )
        })?;
        let mut change = Self {
            line: line.number,
            text: words.clone().collect::<Vec<_>>().join(" "),
            at,
            lasts: None,
            whose: Whose::Clients,
            speed: None,
            freeze: false,
            direction: None,
            named: None,
            figures: Vec::new(),
        };
        let mut keys = Vec::new();
        for word in words {
            let key = word.split_once('=').map_or(word, |(key, _)| key);
            change.read(word)?;
            if keys.contains(&key) {
                return Err(format!("`{key}` is given twice"));
            }
            keys.push(key);
        }
        change.check(&keys).map(|()| change)
    }

    fn read(&mut self, word: &str) -> Result<(), String> {
        let (key, value) = word.split_once('=').map_or((word, None), |(k, v)| (k, Some(v)));
        let takes = |what: &str| format!("`{key}` takes {what}, not {}", quoted(word));
        let of = |unit: &str, what| value.and_then(|v| number(v, unit)).ok_or_else(|| takes(what));
        let (ms, percent) = (|| of("ms", "milliseconds"), || of("%", "a percentage"));
        let figures = &mut self.figures;
        match (key, value) {
            ("server", None) => self.whose = Whose::Server,
            ("up", None) => self.direction = Some(0),
            ("down", None) => self.direction = Some(1),
            ("freeze", None) => self.freeze = true,
            ("outage", None) => figures.push(Figure::Loss(100.0)),
            ("freeze" | "outage", _) => return Err(format!("write `{key} for=SECONDS`")),
            ("download", None) => figures.push(Figure::Download),
            ("server" | "up" | "down" | "download", _) => return Err(takes("no value")),
            ("bot", _) => {
                let bot = value.and_then(|value| value.parse().ok()).filter(|&bot| bot > 0);
                self.whose = Whose::Client(bot.ok_or_else(|| takes("a number from 1"))?);
            }
            ("for", _) => {
                let lasts = value.and_then(span).filter(|lasts| !lasts.is_zero());
                self.lasts = Some(lasts.ok_or_else(|| takes("seconds, above 0"))?);
            }
            ("net", _) => {
                let names = || Link::NAMED.iter().map(|(name, _)| *name).collect::<Vec<_>>();
                let unknown = || takes(&format!("one of {}", names().join(", ")));
                self.named = Some(value.and_then(Link::named).ok_or_else(unknown)?);
            }
            ("speed", _) => {
                let speed = of("x", "").ok().filter(|speed| (0.1..=10.0).contains(speed));
                self.speed = Some(speed.ok_or_else(|| takes("a multiple from 0.1 to 10"))?);
            }
            ("rtt", _) => figures.push(Figure::Rtt(ms()?)),
            ("delay", _) => figures.push(Figure::Rtt(2.0 * ms()?)),
            ("jitter", _) => figures.push(Figure::Jitter(ms()?)),
            ("loss", _) => figures.push(Figure::Loss(percent()?)),
            ("burst", _) => figures.push(Figure::Burst(of("", "a number of packets")?)),
            ("duplicate", _) => figures.push(Figure::Duplicate(percent()?)),
            ("held", _) => figures.push(Figure::Held(percent()?)),
            ("queue", _) => figures.push(Figure::Queue(ms()?)),
            ("capacity", Some("none")) => figures.push(Figure::Capacity(None)),
            ("capacity", _) => {
                figures.push(Figure::Capacity(Some(of("", "bytes a second, or `none`")?)));
            }
            _ => return Err(format!("unknown word {}: expected {WORDS}", quoted(key))),
        }
        Ok(())
    }

    fn check(&self, keys: &[&str]) -> Result<(), String> {
        let has = |key| keys.contains(&key);
        let rivals = [["up", "down"], ["bot", "server"], ["rtt", "delay"], ["outage", "loss"]];
        if let Some([one, other]) = rivals.into_iter().find(|pair| pair.iter().all(|key| has(key)))
        {
            return Err(format!("`{one}` and `{other}` do not go on one line"));
        }
        let links = self.named.is_some() || !self.figures.is_empty();
        let faults = [
            (
                !links && !self.freeze && self.speed.is_none(),
                "nothing changes: add, say, `rtt=200`",
            ),
            (links && has("server"), "the server has no link: it takes `freeze` and `speed`"),
            (!links && self.direction.is_some(), "`up` and `down` go with a change of the link"),
            (has("rtt") && self.direction.is_some(), "one direction takes `delay`, not `rtt`"),
            ((self.freeze || has("outage")) && !has("for"), "say how long it lasts: add `for=2`"),
        ];
        match faults.into_iter().find(|(wrong, _)| *wrong) {
            Some((_, why)) => Err(why.into()),
            None => self.changed(Link::PERFECT).check().map_err(|error| error.to_string()),
        }
    }
}

fn span(text: &str) -> Option<Duration> {
    let seconds = number(text, "s").or_else(|| Some(number(text, "ms")? / 1000.0))?;
    (0.0..=1e9).contains(&seconds).then(|| Duration::from_secs_f64(seconds.abs()))
}

/// The changes, in the order of their times.
pub(super) fn parse<'a>(
    lines: impl Iterator<Item = TraceLine<'a>>,
) -> Result<Vec<Change>, LabError> {
    let mut changes = Vec::new();
    for line in lines {
        if changes.len() == MOST_CHANGES {
            return Err(line.refuse(format!("a schedule holds at most {MOST_CHANGES} changes")));
        }
        changes.push(Change::parse(line).map_err(|why| line.refuse(why))?);
    }
    if changes.is_empty() {
        return Err(LabError("the trace is empty".into()));
    }
    changes.sort_by_key(|change| change.at);
    Ok(changes)
}
