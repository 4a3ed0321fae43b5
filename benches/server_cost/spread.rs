//! Sums up repeated measurements.

use std::fmt;

/// Shown as the median, and then the least and the most.
pub struct Spread(Vec<f64>);

impl Spread {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        Self(values)
    }

    pub fn median(&self) -> f64 {
        (self.0[(self.0.len() - 1) / 2] + self.0[self.0.len() / 2]) / 2.0
    }

    /// Says whether the median is within a target.
    pub fn against(&self, most: f64) -> String {
        format!("target {most}: {}", if self.median() <= most { "met" } else { "MISSED" })
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (least, most, digits) =
            (self.0[0], self.0[self.0.len() - 1], f.precision().unwrap_or(1));
        write!(f, "{:.digits$} ({least:.digits$} to {most:.digits$})", self.median())
    }
}
