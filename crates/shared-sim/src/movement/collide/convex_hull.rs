//! The convex hull of some points, in whole numbers.
//!
//! Models are full of points that lie nearly in one plane, such as a barrel's rim. In `f32` parry's quickhull then leaves
//! some of them out. On a grid, the side of a plane that a point is on is exact.

use glam::{I64Vec3, Vec3};

/// Returns the corners, each moved by about a millionth of `size`, and the triangles, wound outward. `first` are four of
/// the points that span a volume, and no two points are over twice `size` apart.
pub(super) fn convex_hull(
    points: &[Vec3],
    first: [Vec3; 4],
    size: f32,
) -> Option<(Vec<Vec3>, Vec<[u32; 3]>)> {
    // A power of two, so that each place on the grid is an `f32`, and so coarse that no product overflows.
    let farthest = points.iter().map(|point| point.abs().max_element()).fold(0.0, f32::max);
    let step =
        f32::from_bits((size / 262_144.0).max(farthest / 4_194_304.0).to_bits() & 0x7F80_0000);
    let mut grid: Vec<_> =
        first.iter().chain(points).map(|&point| (point / step).round().as_i64vec3()).collect();
    let middle = grid[..4].iter().sum::<I64Vec3>() / 4;
    // The far ones first, since they hide the most.
    grid[4..].sort_by_key(|point| -point.distance_squared(middle));
    let side = |[a, b, c]: [usize; 3], point: usize| {
        (grid[b] - grid[a]).cross(grid[c] - grid[a]).dot(grid[point] - grid[a])
    };

    let (b, c) = match side([0, 1, 2], 3) {
        0 => return None,
        ..0 => (1, 2),
        1.. => (2, 1),
    };
    let mut triangles = vec![[0, b, c], [b, 0, 3], [c, b, 3], [0, c, 3]];
    for point in 4..grid.len() {
        let seen = triangles.extract_if(.., |triangle| side(*triangle, point) > 0);
        let mut edges: Vec<_> = seen.flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]]).collect();
        edges.sort_unstable();
        let horizon = edges.iter().filter(|&&[a, b]| edges.binary_search(&[b, a]).is_err());
        triangles.extend(horizon.map(|&[a, b]| [a, b, point]));
    }

    let mut used = triangles.concat();
    used.sort_unstable();
    used.dedup();
    let renumber = |triangle: [usize; 3]| {
        triangle.map(|corner| used.partition_point(|&other| other < corner) as u32)
    };
    Some((
        used.iter().map(|&corner| grid[corner].as_vec3() * step).collect(),
        triangles.into_iter().map(renumber).collect(),
    ))
}
