//! Terrain as a grid of heights.

use std::sync::Arc;

use glam::{DVec2, DVec3, UVec2, Vec2, Vec3Swizzles};
use serde::{Deserialize, Serialize};

use super::Layers;
use super::collide::{Bounds, Item, Triangle};
use super::level::in_range;

/// The cells along each side of a tile, whose range of heights is kept.
const TILE: u32 = 16;

/// Terrain, at four bytes a sample. Each cell is two triangles, which share the diagonal from its
/// corner of greatest X and least Z.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "terrain", alias = "heightmap")]
pub struct Heightfield {
    /// Where the first sample is if its height is zero.
    pub origin: DVec3,
    /// The metres from one sample to the next, along X and along Z.
    pub spacing: Vec2,
    /// The samples in a row, which runs along X.
    pub columns: u32,
    /// Row after row, in metres. A NaN leaves a hole in the triangles round it. A level shares them.
    pub heights: Arc<Vec<f32>>,
    /// The layers that it is in.
    pub layers: Layers,
}

impl Heightfield {
    /// The most samples along a side.
    pub const MAX_SIDE: u32 = 8193;
    /// The most heightfields that a level may have.
    pub const MAX: usize = 4096;

    /// Terrain in [`Layers::LEVEL`].
    pub fn new(origin: DVec3, spacing: Vec2, columns: u32, heights: Vec<f32>) -> Self {
        Self { origin, spacing, columns, heights: heights.into(), layers: Layers::LEVEL }
    }
}

/// A heightfield, ready for queries.
#[derive(Clone, Debug)]
pub(crate) struct Terrain {
    pub field: Heightfield,
    cells: UVec2,
    /// The least and the greatest height in each tile.
    tiles: Vec<[f32; 2]>,
    bounds: Bounds,
}

impl Item for Terrain {
    fn bounds(&self) -> Bounds {
        self.bounds
    }
}

fn span(heights: impl Iterator<Item = f32>) -> [f32; 2] {
    heights.fold([f32::MAX, f32::MIN], |[low, high], height| [low.min(height), high.max(height)])
}

impl Terrain {
    pub fn new(field: &Heightfield) -> Result<Self, String> {
        let (count, columns, most) =
            (field.heights.len(), field.columns as usize, Heightfield::MAX_SIDE as usize);
        if !(2..=most).contains(&columns)
            || count % columns != 0
            || !(2..=most).contains(&(count / columns))
        {
            return Err(format!(
                "it has {count} heights in {columns} columns, but needs whole rows, and from 2 to {most} rows and columns"
            ));
        } else if !field.spacing.cmpge(Vec2::splat(0.01)).all() {
            return Err(format!("its spacing is {}, and must be at least 0.01 m", field.spacing));
        }
        let cells = UVec2::new(field.columns, (count / columns) as u32) - 1;
        let starts = |cells: u32| (0..cells as usize).step_by(TILE as usize);
        let tile = |(x, z): (usize, usize)| {
            let rows = field.heights.chunks(columns).skip(z).take(TILE as usize + 1);
            span(rows.flat_map(|row| row[x..].iter().take(TILE as usize + 1)).copied())
        };
        let tiles: Vec<_> =
            starts(cells.y).flat_map(|z| starts(cells.x).map(move |x| (x, z))).map(tile).collect();
        let [low, high] = span(tiles.iter().filter(|[low, high]| low <= high).flatten().copied());
        let size = cells.as_dvec2() * field.spacing.as_dvec2();
        let bounds = Bounds {
            min: field.origin + DVec3::Y * f64::from(low),
            max: field.origin + DVec3::new(size.x, high.into(), size.y),
        };
        if !(in_range(bounds.min) && in_range(bounds.max)) {
            return Err("it has no height, or reaches over 100 km from the origin".into());
        }
        Ok(Self { field: field.clone(), cells, tiles, bounds })
    }

    pub fn triangles(&self) -> u32 {
        2 * self.cells.element_product()
    }

    /// `None` in a hole.
    pub fn triangle(&self, index: u32) -> Option<Triangle> {
        let Heightfield { origin, spacing, columns, heights, layers } = &self.field;
        let cell = UVec2::new(index / 2 % self.cells.x, index / 2 / self.cells.x);
        let corner = |(x, z): (u32, u32)| {
            let sample = cell + UVec2::new(x, z);
            let level = sample.as_dvec2() * spacing.as_dvec2();
            (*origin
                + DVec3::new(
                    level.x,
                    heights[(sample.y * columns + sample.x) as usize].into(),
                    level.y,
                ))
            .as_vec3()
        };
        let corners = if index.is_multiple_of(2) {
            [(0, 0), (0, 1), (1, 0)]
        } else {
            [(1, 1), (1, 0), (0, 1)]
        };
        Triangle::new(corners.map(corner), *layers)
    }

    /// The first and the last cell under `bounds`, if any is. Corners are rounded to `f32`.
    fn under(&self, bounds: &Bounds) -> Option<(Bounds, UVec2, UVec2)> {
        let bounds = bounds.grown(self.bounds.min.abs().max(self.bounds.max.abs()) * 1e-7 + 1e-6);
        let cell = |point: DVec3| {
            ((point - self.field.origin).xz() / self.field.spacing.as_dvec2())
                .max(DVec2::ZERO)
                .as_uvec2()
                .min(self.cells - 1)
        };
        bounds.meets(&self.bounds).then(|| (bounds, cell(bounds.min), cell(bounds.max)))
    }

    /// Visits the triangles of the cells that reach into `bounds` for as long as `visit` returns true, and
    /// returns whether it always did.
    pub fn overlapping(&self, bounds: &Bounds, mut visit: impl FnMut(u32) -> bool) -> bool {
        let Some((bounds, first, last)) = self.under(bounds) else { return true };
        let (bottom, top) =
            (bounds.min.y - self.field.origin.y, bounds.max.y - self.field.origin.y);
        let meets = |[low, high]: [f32; 2]| f64::from(low) <= top && f64::from(high) >= bottom;
        let within = |first: UVec2, last: UVec2| {
            (first.y..=last.y).flat_map(move |z| (first.x..=last.x).map(move |x| UVec2::new(x, z)))
        };
        let tiles = within(first / TILE, last / TILE).filter(|tile| {
            meets(self.tiles[(tile.y * self.cells.x.div_ceil(TILE) + tile.x) as usize])
        });
        tiles
            .flat_map(|tile| within(first.max(tile * TILE), last.min(tile * TILE + (TILE - 1))))
            .all(|cell| {
                let (columns, at) = (self.field.columns, cell.y * self.field.columns + cell.x);
                let [a, b, c, d] = [at, at + 1, at + columns, at + columns + 1]
                    .map(|at| self.field.heights[at as usize]);
                let index = 2 * (cell.y * self.cells.x + cell.x);
                !meets(span([a, b, c, d].into_iter()))
                    || ((a + b + c).is_nan() || visit(index))
                        && ((d + b + c).is_nan() || visit(index + 1))
            })
    }

    /// Visits the triangles near the path from `from` to `from + delta`, piece by piece. `visit` gets the
    /// fraction of the path at which the piece begins, and returns the fraction that is still of interest.
    pub fn along(
        &self,
        from: DVec3,
        delta: DVec3,
        radius: f64,
        mut visit: impl FnMut(u32, f64) -> f64,
    ) {
        let near = self.bounds.grown(DVec3::splat(radius + 0.01));
        let (a, b) = ((near.min - from) / delta, (near.max - from) / delta);
        let (enter, mut until) = (a.min(b).max_element().max(0.0), a.max(b).min_element().min(1.0));
        let stride = f64::from(self.field.spacing.min_element()).max(radius) * 2.0;
        let pieces = ((delta.xz().length() * (until - enter) / stride) as u32)
            .min(Heightfield::MAX_SIDE)
            + 1;
        let step = (until - enter) / f64::from(pieces);
        for time in (0..pieces).map(|piece| enter + step * f64::from(piece)) {
            if time > until || step < 0.0 {
                break;
            }
            let piece = Bounds::between(from + delta * time, from + delta * (time + step));
            self.overlapping(&piece.grown(DVec3::splat(radius)), |triangle| {
                until = until.min(visit(triangle, time));
                until >= 0.0
            });
        }
    }
}
