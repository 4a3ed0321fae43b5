//! A spatial index of points, cheap enough to rebuild on every tick.

use glam::DVec3;

#[derive(Clone, Copy, Default)]
struct Point {
    item: usize,
    at: DVec3,
    cell: (i32, i32),
}

/// Points sorted into hashed columns on the ground plane.
#[derive(Default)]
pub struct Grid {
    cells_per_metre: f64,
    /// Where each bucket ends in `points`.
    ends: Vec<u32>,
    points: Vec<Point>,
    unsorted: Vec<Point>,
}

impl Grid {
    /// Replaces the contents with numbered points, in cells `cell` metres wide.
    pub fn rebuild(&mut self, cell: f64, items: impl Iterator<Item = (usize, DVec3)>) {
        self.cells_per_metre = 1.0 / cell;
        let mut unsorted = std::mem::take(&mut self.unsorted);
        unsorted.clear();
        unsorted.extend(items.map(|(item, at)| Point { item, at, cell: self.cell(at) }));
        self.ends.clear();
        self.ends.resize(unsorted.len().next_power_of_two(), 0);
        for point in &unsorted {
            let bucket = self.bucket(point.cell);
            self.ends[bucket] += 1;
        }
        let mut total = 0;
        for end in &mut self.ends {
            total += std::mem::replace(end, total);
        }
        self.points.resize(unsorted.len(), Point::default());
        for point in &unsorted {
            let bucket = self.bucket(point.cell);
            self.points[self.ends[bucket] as usize] = *point;
            self.ends[bucket] += 1;
        }
        self.unsorted = unsorted;
    }

    fn cell(&self, at: DVec3) -> (i32, i32) {
        // Shifted to be positive, so that the cast rounds down.
        let index = |metres: f64| (metres * self.cells_per_metre + f64::from(1 << 30)) as i32;
        (index(at.x), index(at.z))
    }

    fn bucket(&self, (x, z): (i32, i32)) -> usize {
        let mixed = (x as u32).wrapping_mul(0x9E37_79B1) ^ (z as u32).wrapping_mul(0x85EB_CA77);
        (mixed >> 12) as usize & (self.ends.len() - 1)
    }

    /// Visits each point within `radius` of `centre` once, with its squared distance.
    pub fn within(&self, centre: DVec3, radius: f64, mut visit: impl FnMut(usize, f64)) {
        let mut test = |point: &Point| {
            let squared = point.at.distance_squared(centre);
            if squared <= radius * radius {
                visit(point.item, squared);
            }
        };
        let (low, high) = (self.cell(centre - radius), self.cell(centre + radius));
        let span = |low: i32, high: i32| f64::from(high) - f64::from(low) + 1.0;
        if span(low.0, high.0).max(1.0) * span(low.1, high.1).max(1.0) >= self.points.len() as f64 {
            return self.points.iter().for_each(test);
        }
        for cell in (low.0..=high.0).flat_map(|x| (low.1..=high.1).map(move |z| (x, z))) {
            let bucket = self.bucket(cell);
            let start = bucket.checked_sub(1).map_or(0, |before| self.ends[before]);
            let points = &self.points[start as usize..self.ends[bucket] as usize];
            points.iter().filter(|point| point.cell == cell).for_each(&mut test);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rng;

    #[test]
    fn it_finds_what_a_scan_finds() {
        let mut rng = Rng::new(1);
        let mut point =
            || DVec3::from_array([50.0, 3.0, 50.0].map(|half| rng.between(-half, half).into()));
        let points: Vec<_> = (0..500).map(|_| point()).collect();
        let mut grid = Grid::default();
        grid.rebuild(4.0, points.iter().copied().enumerate());
        for radius in [0.0, 3.0, 11.0, 1e30, f64::NAN].repeat(40) {
            let (centre, mut found) = (point(), Vec::new());
            grid.within(centre, radius, |item, _| found.push(item));
            found.sort_unstable();
            let scan = (0..500).filter(|&item| points[item].distance(centre) <= radius);
            assert_eq!(found, scan.collect::<Vec<_>>());
        }
    }
}
