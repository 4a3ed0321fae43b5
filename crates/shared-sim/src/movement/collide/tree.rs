//! The spatial index: a tree of boxes, eight to a node, which are tested together.
//!
//! Its shape, and so the order of its answers, follows from the items alone. It uses no sort or
//! selection from the standard library, since those may change from one compiler to the next.

use std::ops::Range;

use arrayvec::ArrayVec;
use glam::{DVec3, Vec3};
use wide::f32x8;

use super::Bounds;

const WIDTH: usize = 8;

/// Marks a child that is an item rather than a node.
const ITEM: u32 = 1 << 31;

/// The places along an axis at which a split is weighed.
const BINS: usize = 16;

/// Below this depth groups are simply halved, so that no mesh can make the tree deep or slow to build.
const CAREFUL_DEPTH: usize = 12;

/// Room for the children that wait at every depth, with up to 2²⁴ items.
const STACK: usize = WIDTH * (CAREFUL_DEPTH + 9);

#[derive(Clone, Debug)]
struct Node {
    min: [f32x8; 3],
    max: [f32x8; 3],
    children: [u32; WIDTH],
    /// A bit for each child that is there.
    used: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Tree<T> {
    nodes: Vec<Node>,
    items: Vec<T>,
}

impl<T> Tree<T> {
    pub fn new(items: Vec<T>, bounds: impl Fn(&T) -> Bounds) -> Self {
        let mut entries: Vec<_> =
            (0..).zip(&items).map(|(index, item)| (Span::new(&bounds(item)), index)).collect();
        let mut nodes = Vec::new();
        if !items.is_empty() {
            build(&mut nodes, &mut entries, 0);
        }
        Self { nodes, items }
    }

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
        let (min, max) = (splat(bounds.min), splat(bounds.max));
        let mut stack = ArrayVec::<u32, STACK>::new();
        loop {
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
        let radius = radius + 1e-6 * (from.abs() + delta.abs()).max_element();
        let [ahead, behind, inverse] =
            [from + radius, from - radius, delta.recip().map(|part| part.clamp(-1e30, 1e30))]
                .map(splat);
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

#[derive(Clone, Copy)]
struct Span {
    min: Vec3,
    max: Vec3,
}

impl Span {
    const EMPTY: Self = Self { min: Vec3::INFINITY, max: Vec3::NEG_INFINITY };

    fn new(bounds: &Bounds) -> Self {
        Self { min: bounds.min.as_vec3(), max: bounds.max.as_vec3() }
    }

    fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    fn middle(&self) -> Vec3 {
        (self.min + self.max) / 2.0
    }

    /// In proportion to the chance that a query about a metre across meets it.
    fn exposure(&self) -> f32 {
        (self.max - self.min + 1.0).element_product()
    }
}

/// An item's box and its index.
type Entry = (Span, u32);

/// Adds the node for `entries` and those below it, and returns its index.
fn build(nodes: &mut Vec<Node>, entries: &mut [Entry], depth: usize) -> u32 {
    let mut groups = ArrayVec::<Range<usize>, WIDTH>::new();
    if entries.len() <= WIDTH {
        groups.extend((0..entries.len()).map(|index| index..index + 1));
    } else {
        groups.push(0..entries.len());
        while !groups.is_full()
            && let Some(largest) = groups
                .iter_mut()
                .max_by_key(|group| group.len())
                .filter(|group| group.len() > WIDTH)
        {
            let group = &mut entries[largest.clone()];
            let split =
                if depth < CAREFUL_DEPTH { split(group) } else { None }.unwrap_or(group.len() / 2);
            let rest = largest.start + split..largest.end;
            largest.end = rest.start;
            groups.push(rest);
        }
    }

    let index = nodes.len();
    nodes.push(Node {
        min: [f32x8::ZERO; 3],
        max: [f32x8::ZERO; 3],
        children: [0; WIDTH],
        used: (1 << groups.len()) - 1,
    });
    for (lane, group) in groups.into_iter().enumerate() {
        let group = &mut entries[group];
        let span = group.iter().fold(Span::EMPTY, |span, entry| span.union(entry.0));
        let child =
            if let [(_, item)] = group { *item | ITEM } else { build(nodes, group, depth + 1) };
        let node = &mut nodes[index];
        node.children[lane] = child;
        for axis in 0..3 {
            node.min[axis].as_mut_array()[lane] = span.min[axis];
            node.max[axis].as_mut_array()[lane] = span.max[axis];
        }
    }
    index as u32
}

/// Parts the entries across their longest axis, where the two sides are cheapest to search, and
/// returns how many come first. `None` if they all have one middle.
fn split(entries: &mut [Entry]) -> Option<usize> {
    let middles = entries.iter().map(|entry| entry.0.middle());
    let all = middles.fold(Span::EMPTY, |all, middle| all.union(Span { min: middle, max: middle }));
    let axis = (all.max - all.min).max_position();
    let scale = BINS as f32 / (all.max - all.min)[axis];
    let bin =
        |entry: &Entry| (((entry.0.middle()[axis] - all.min[axis]) * scale) as usize).min(BINS - 1);

    let merge = |a: (Span, usize), b: (Span, usize)| (a.0.union(b.0), a.1 + b.1);
    let mut bins = [(Span::EMPTY, 0); BINS];
    for entry in entries.iter() {
        bins[bin(entry)] = merge(bins[bin(entry)], (entry.0, 1));
    }
    let (mut before, mut after) = (bins, bins);
    for index in 1..BINS {
        before[index] = merge(before[index], before[index - 1]);
        after[BINS - 1 - index] = merge(after[BINS - 1 - index], after[BINS - index]);
    }
    let cost = |cut: &usize| {
        [before[cut - 1], after[*cut]]
            .map(|(span, count)| span.exposure() * count as f32)
            .iter()
            .sum::<f32>()
    };
    let cut = (1..BINS)
        .filter(|&cut| before[cut - 1].1 > 0 && after[cut].1 > 0)
        .min_by(|a, b| cost(a).total_cmp(&cost(b)))?;

    let mut first = 0;
    for index in 0..entries.len() {
        if bin(&entries[index]) < cut {
            entries.swap(first, index);
            first += 1;
        }
    }
    Some(first)
}
