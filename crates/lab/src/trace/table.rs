//! A recording as a CSV table: a row for each packet, with its time and its round trip.

use super::recording::{MOST_ROWS, Recording, Row, check_round_trip};
use super::{TraceLine, number, quoted};
use crate::LabError;

const SEPARATORS: [char; 3] = ['\t', ';', ','];

/// Where a table keeps the two figures.
pub(super) struct Columns {
    separator: char,
    /// The first line that can be a row.
    from: usize,
    count: usize,
    /// Each one's column, and the milliseconds in its unit.
    time: (usize, f64),
    rtt: (usize, f64),
}

impl Columns {
    /// Finds the header, or else a first row. `None` means that the text is no table.
    pub fn find<'a>(lines: impl Iterator<Item = TraceLine<'a>>) -> Result<Option<Self>, LabError> {
        for (index, line) in lines.enumerate() {
            let is_data =
                line.text.trim_start_matches([' ', '\t', '"']).starts_with(char::is_numeric);
            for separator in SEPARATORS {
                let cells = cells(line.text, separator);
                let (from, count) = (line.number, cells.len());
                if let (Some(time), Some(rtt)) =
                    (column(line, &cells, "time", 1000.0)?, column(line, &cells, "rtt", 1.0)?)
                {
                    return Ok(Some(Self { separator, from: from + 1, count, time, rtt }));
                }
                let bare = Self { separator, from, count: 2, time: (0, 1000.0), rtt: (1, 1.0) };
                if index == 0 && count == 2 && bare.row(line.text).is_ok() && !cells[1].is_empty() {
                    return Ok(Some(bare));
                }
            }
            if is_data {
                break;
            }
        }
        Ok(None)
    }

    pub fn parse<'a>(
        &self,
        lines: impl Iterator<Item = TraceLine<'a>>,
    ) -> Result<Recording, LabError> {
        let mut rows = Vec::new();
        for line in lines.skip_while(|line| line.number < self.from) {
            if rows.len() == MOST_ROWS {
                return Err(line.refuse(format!("a recording holds at most {MOST_ROWS} rows")));
            }
            rows.push(self.row(line.text).map_err(|why| line.refuse(why))?);
        }
        Recording::new(rows)
    }

    fn row(&self, text: &str) -> Result<Row, String> {
        let cells = cells(text, self.separator);
        // Decimal commas between commas would otherwise read as whole numbers.
        if cells.iter().skip(self.count).any(|cell| !cell.is_empty()) {
            return Err(format!("expected {} cells, not {}", self.count, cells.len()));
        }
        let (Some(time), Some(rtt)) = (cells.get(self.time.0), cells.get(self.rtt.0)) else {
            return Err(format!("expected {} cells, not {}", self.count, cells.len()));
        };
        let ms = |cell: &str, unit_ms: f64| {
            let unit = if unit_ms == 1.0 { "ms" } else { "s" };
            // Where commas separate cells, one inside a number may as well group its thousands.
            let point = if self.separator == ',' { "," } else { "." };
            number(&cell.replace(',', point), unit).map(|value| value * unit_ms)
        };
        let Some(time) = ms(time, self.time.1).filter(|ms| ms.abs() < 1e15) else {
            return Err(format!("expected a time as a plain number, not {}", quoted(time)));
        };
        let rtt = match ms(rtt, self.rtt.1) {
            Some(ms) => Some(check_round_trip(ms)?),
            None if rtt.is_empty() || rtt.eq_ignore_ascii_case("lost") => None,
            None => return Err(format!("expected a round trip or `lost`, not {}", quoted(rtt))),
        };
        Ok((time / 1000.0, rtt))
    }
}

/// The column that is headed `name`, perhaps with a unit, and the milliseconds in that unit.
fn column(
    line: TraceLine,
    cells: &[&str],
    name: &str,
    usual: f64,
) -> Result<Option<(usize, f64)>, LabError> {
    let mut found = cells.iter().enumerate().filter_map(|(at, cell)| {
        let letters = cell.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        match letters.strip_prefix(name)? {
            "" => Some((at, usual)),
            "s" => Some((at, 1000.0)),
            "ms" => Some((at, 1.0)),
            _ => None,
        }
    });
    match (found.next(), found.next()) {
        (_, Some(_)) => Err(line.refuse(format!("two columns are headed `{name}`"))),
        (only, None) => Ok(only),
    }
}

fn cells(text: &str, separator: char) -> Vec<&str> {
    let mut in_quotes = false;
    let cells = text.split(|c| {
        in_quotes ^= c == '"';
        c == separator && !in_quotes
    });
    cells.map(|cell| cell.trim().trim_matches('"').trim()).collect()
}
