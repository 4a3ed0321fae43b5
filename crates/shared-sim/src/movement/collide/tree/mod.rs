//! The spatial index: a tree of boxes, eight to a node, which are tested together.
//!
//! A node's boxes lie along the world's axes, or along a long thin item that those would fit badly.

use arrayvec::ArrayVec;
use glam::{DMat3, DVec3};
use wide::f32x8;

use super::Bounds;

mod build;

const WIDTH: usize = 8;

/// Marks a child that is an item rather than a node.
const ITEM: u32 = 1 << 31;

/// Below this depth groups are simply halved, so that no mesh can make the tree deep or slow to build.
const CAREFUL_DEPTH: usize = 12;

/// Room for the children that wait at every depth, with up to 2²⁴ items.
const STACK: usize = WIDTH * (CAREFUL_DEPTH + 9);

/// Covers the rounding of a change of axes, in metres.
const ROUNDING: f64 = 1e-6;

/// Something that a tree can hold.
pub(crate) trait Item {
    fn bounds(&self) -> Bounds;

    /// Its bounds after this turn.
    fn bounds_in(&self, axes: &DMat3) -> Bounds {
        self.bounds().turned(axes)
    }

    /// The turn after which its bounds are tightest.
    fn axes(&self) -> DMat3 {
        DMat3::IDENTITY
    }
}

#[derive(Clone, Debug)]
struct Node {
    min: [f32x8; 3],
    max: [f32x8; 3],
    children: [u32; WIDTH],
    /// A bit for each child that is there.
    used: u32,
    /// Which of the tree's axes its boxes lie along.
    axes: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Tree<T> {
    nodes: Vec<Node>,
    /// Turns from the world's axes. The first is none.
    axes: Vec<DMat3>,
    items: Vec<T>,
}

impl<T> Tree<T> {
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// Visits the items whose boxes meet `bounds` for as long as `visit` returns true, and returns
    /// whether it always did.
    #[inline]
    pub fn overlapping<'a>(
        &'a self,
        bounds: &Bounds,
        mut visit: impl FnMut(&'a T) -> bool,
    ) -> bool {
        let Some(mut node) = self.nodes.first() else { return true };
        // Rounding keeps the order of two numbers, so it never parts boxes that meet.
        let (mut axes, mut min, mut max) = (0, splat(bounds.min), splat(bounds.max));
        let mut stack = ArrayVec::<u32, STACK>::new();
        loop {
            if node.axes != axes {
                let turned =
                    bounds.turned(&self.axes[node.axes as usize]).grown(DVec3::splat(ROUNDING));
                (axes, min, max) = (node.axes, splat(turned.min), splat(turned.max));
            }
            let meets =
                |axis: usize| node.min[axis].simd_le(max[axis]) & min[axis].simd_le(node.max[axis]);
            for lane in lanes((meets(0) & meets(1) & meets(2)).to_bitmask() & node.used) {
                match node.children[lane] {
                    child if child & ITEM == 0 => stack.push(child),
                    child if visit(&self.items[(child ^ ITEM) as usize]) => (),
                    _ => return false,
                }
            }
            let Some(next) = stack.pop() else { return true };
            node = &self.nodes[next as usize];
        }
    }

    /// Visits the items within `radius` of the path from `from` to `from + delta`, the nearer ones
    /// first. `visit` gets the fraction of the path at which the item's box begins, and returns the
    /// fraction that is still of interest.
    pub fn along(
        &self,
        from: DVec3,
        delta: DVec3,
        radius: f64,
        mut visit: impl FnMut(&T, f64) -> f64,
    ) {
        // The margin covers doing this in `f32`.
        let radius = radius + 2e-6 * (from.abs() + delta.abs()).max_element();
        let path = |from: DVec3, delta: DVec3| {
            [from + radius, from - radius, delta.recip().map(|part| part.clamp(-1e30, 1e30))]
                .map(splat)
        };
        let (mut axes, [mut ahead, mut behind, mut inverse]) = (0, path(from, delta));
        let mut until = 1.0;
        let mut stack = ArrayVec::<(f32, u32), STACK>::new();
        stack.extend(self.nodes.first().map(|_| (0.0, 0)));
        while let Some((time, child)) = stack.pop() {
            if time > until {
                continue;
            }
            if child & ITEM != 0 {
                until = visit(&self.items[(child ^ ITEM) as usize], time.into()) as f32;
                continue;
            }
            let node = &self.nodes[child as usize];
            if node.axes != axes {
                let turn = self.axes[node.axes as usize];
                (axes, [ahead, behind, inverse]) = (node.axes, path(turn * from, turn * delta));
            }
            let (mut enter, mut leave) = (f32x8::ZERO, f32x8::splat(until));
            for axis in 0..3 {
                let a = (node.min[axis] - ahead[axis]) * inverse[axis];
                let b = (node.max[axis] - behind[axis]) * inverse[axis];
                (enter, leave) = (enter.fast_max(a.fast_min(b)), leave.fast_min(a.fast_max(b)));
            }
            let siblings = stack.len();
            for lane in lanes(enter.simd_le(leave).to_bitmask() & node.used) {
                let time = enter.as_array()[lane];
                let farther = stack[siblings..].iter().take_while(|other| other.0 > time).count();
                stack.insert(siblings + farther, (time, node.children[lane]));
            }
        }
    }
}

#[inline(always)]
fn splat(vector: DVec3) -> [f32x8; 3] {
    [f32x8::splat(vector.x as f32), f32x8::splat(vector.y as f32), f32x8::splat(vector.z as f32)]
}

#[inline]
fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % WIDTH);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
