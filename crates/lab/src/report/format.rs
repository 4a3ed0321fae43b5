//! The words, numbers and colours that all parts of the report share.

use foretick_link::Link;

/// Links in the words of a schedule, so that one vocabulary serves the whole report.
pub fn describe_links([up, down]: [Link; 2]) -> String {
    let words = |link: Link, key: &str, ms: f64| {
        if link.loss_percent >= 100.0 {
            return "outage".to_owned();
        }
        let faults = [
            ("jitter", link.jitter_ms, 0.0, "ms"),
            ("loss", link.loss_percent, 0.0, "%"),
            ("burst", link.burst, 1.0, ""),
            ("duplicate", link.duplicate_percent, 0.0, "%"),
            ("held", link.held_percent, 0.0, "%"),
            ("capacity", link.capacity.unwrap_or(0.0), 0.0, ""),
        ];
        let present = faults.into_iter().filter(|(_, value, none, _)| value != none);
        present.fold(format!("{key}={ms}ms"), |text, (key, value, _, unit)| {
            format!("{text} {key}={value}{unit}")
        })
    };
    if up == down {
        return words(up, "rtt", up.rtt_ms);
    }
    let [up, down] = [up, down].map(|link| words(link, "delay", link.rtt_ms / 2.0));
    format!("up {up}, down {down}")
}

/// Text that is safe in an element or a quoted attribute.
pub fn escape(text: &str) -> String {
    let entities = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("'", "&#39;")];
    entities.into_iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
}

/// The least of 1, 2 and 5 times a power of ten, from 0.001, that is `at_least` or more.
pub fn round_step(at_least: f64) -> f64 {
    let powers = (0..16).map(|power| 10u64.pow(power));
    let mut steps = powers.flat_map(|power| [1, 2, 5].map(|digit| (digit * power) as f64 / 1000.0));
    steps.find(|&step| step >= at_least).unwrap_or(at_least)
}

/// A number with up to three decimals and no trailing zero.
pub fn short(value: f64) -> String {
    ((value * 1000.0).round() / 1000.0 + 0.0).to_string()
}

pub const CAUSES: [(&str, &str); 3] = [("late input", ORANGE), ("outside", BLUE), ("desync", RED)];
pub const BLUE: &str = "#2563c9";
pub const ORANGE: &str = "#e07b00";
pub const TEAL: &str = "#0b8f7f";
pub const RED: &str = "#d1242f";
pub const GREY: &str = "#7b8594";
