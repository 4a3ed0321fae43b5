//! Notices when transits climb steadily, as those of snapshots do when the server runs slow.
//!
//! A steady fall is left to the floor. Trailing it costs only delay, while a wrong guess at one
//! would make everything late.

/// The packets in one block, of which the least transit is kept.
const BLOCK: usize = 12;
/// A slope below this, in seconds a second, is left to the floor, which follows it closely enough.
const LEAST_SLOPE: f64 = 0.04;
const MOST_SLOPE: f64 = 0.75;

/// A straight line through local time, which bends when the transits say so. Times are in seconds.
#[derive(Default)]
pub struct Trend {
    slope: f64,
    /// A time, and the line's value then.
    anchor: (f64, f64),
    /// The end of each recent block and its least transit off the line, newest first.
    blocks: [Option<(f64, f64)>; 4],
    least: f64,
    count: usize,
}

impl Trend {
    pub fn at(&self, now: f64) -> f64 {
        self.anchor.1 + self.slope * (now - self.anchor.0)
    }

    /// Takes a transit less the line. A change under `noise` is none. Returns whether the line bent.
    pub fn observe(&mut self, now: f64, off: f64, noise: f64) -> bool {
        self.least = if self.count == 0 { off } else { self.least.min(off) };
        self.count = (self.count + 1) % BLOCK;
        if self.count > 0 {
            return false;
        }
        self.blocks.rotate_right(1);
        self.blocks[0] = Some((now, self.least));
        let slopes = [0, 1, 2].map(|at| match (self.blocks[at], self.blocks[at + 1]) {
            (Some((end, new)), Some((start, old)))
                if end - start > 0.04 && (new - old).abs() > noise =>
            {
                (new - old) / (end - start)
            }
            _ => 0.0,
        });
        let all = |count: usize, sign: f64| {
            slopes[..count].iter().all(|slope| slope * sign > LEAST_SLOPE)
        };
        // A step shows in one pair of blocks only. Going back to normal takes less proof than leaving it.
        let slope = if self.slope > 0.0 && all(2, -1.0) {
            0.0
        } else if all(3, 1.0) {
            let mut sorted = slopes;
            sorted.sort_by(f64::total_cmp);
            (self.slope + sorted[1]).min(MOST_SLOPE)
        } else {
            return false;
        };
        *self = Self { slope, anchor: (now, self.at(now)), ..Self::default() };
        true
    }
}
