//! Building the spatial index.
//!
//! Its shape, and so the order of its answers, follows from the items alone. It uses no sort or
//! selection from the standard library, since those may change from one compiler to the next.

use std::ops::Range;

use arrayvec::ArrayVec;
use glam::{DMat3, Vec3};
use wide::f32x8;

use super::{Bounds, CAREFUL_DEPTH, ITEM, Item, Node, Tree, WIDTH};

/// The places along an axis at which a split is weighed.
const BINS: usize = 16;

/// The items by which other axes are weighed for a group.
const SAMPLES: usize = 16;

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

impl<T: Item> Tree<T> {
    pub fn new(items: Vec<T>) -> Self {
        let mut entries: Vec<_> =
            (0..).zip(&items).map(|(index, item)| (Span::new(&item.bounds()), index)).collect();
        let mut tree = Self { nodes: Vec::new(), axes: vec![DMat3::IDENTITY], items };
        if !entries.is_empty() {
            tree.build(&mut entries, 0, 0);
        }
        tree
    }

    /// Adds the node for `entries`, whose boxes lie along `axes`, and those below it. Returns its index.
    fn build(&mut self, entries: &mut [Entry], depth: usize, mut axes: u32) -> u32 {
        if let Some(better) = self.better_axes(entries) {
            for (span, item) in entries.iter_mut() {
                *span = Span::new(&self.items[*item as usize].bounds_in(&better));
            }
            axes = self.axes.len() as u32;
            self.axes.push(better);
        }
        let groups = groups(entries, depth);
        let (index, zero) = (self.nodes.len(), [f32x8::ZERO; 3]);
        self.nodes.push(Node {
            min: zero,
            max: zero,
            children: [0; WIDTH],
            used: (1 << groups.len()) - 1,
            axes,
        });
        for (lane, group) in groups.into_iter().enumerate() {
            let group = &mut entries[group];
            let span = group.iter().fold(Span::EMPTY, |span, entry| span.union(entry.0));
            let child = if let [(_, item)] = group {
                *item | ITEM
            } else {
                self.build(group, depth + 1, axes)
            };
            let node = &mut self.nodes[index];
            node.children[lane] = child;
            for axis in 0..3 {
                node.min[axis].as_mut_array()[lane] = span.min[axis];
                node.max[axis].as_mut_array()[lane] = span.max[axis];
            }
        }
        index as u32
    }

    /// The axes of an item, if a group's boxes would be met under half as often along them.
    fn better_axes(&self, entries: &[Entry]) -> Option<DMat3> {
        let samples = || entries.iter().step_by(entries.len().div_ceil(SAMPLES));
        let largest = samples().max_by(|a, b| a.0.exposure().total_cmp(&b.0.exposure()))?;
        if entries.len() <= WIDTH || largest.0.exposure() < 8.0 {
            return None;
        }
        // The middle one of a fan fits the others best.
        let exposure = |axes: &DMat3| {
            samples()
                .map(|entry| Span::new(&self.items[entry.1 as usize].bounds_in(axes)).exposure())
                .sum::<f32>()
        };
        let choices =
            samples().step_by(4).chain([largest]).map(|entry| self.items[entry.1 as usize].axes());
        let (after, axes) =
            choices.map(|axes| (exposure(&axes), axes)).min_by(|a, b| a.0.total_cmp(&b.0))?;
        (2.0 * after < samples().map(|entry| entry.0.exposure()).sum()).then_some(axes)
    }
}

/// Sorts the entries into a group for each child of a node.
fn groups(entries: &mut [Entry], depth: usize) -> ArrayVec<Range<usize>, WIDTH> {
    if entries.len() <= WIDTH {
        return (0..entries.len()).map(|index| index..index + 1).collect();
    }
    let mut groups = ArrayVec::new();
    groups.push(0..entries.len());
    while !groups.is_full()
        && let Some(largest) =
            groups.iter_mut().max_by_key(|group| group.len()).filter(|group| group.len() > WIDTH)
    {
        let group = &mut entries[largest.clone()];
        let split =
            if depth < CAREFUL_DEPTH { split(group) } else { None }.unwrap_or(group.len() / 2);
        let rest = largest.start + split..largest.end;
        largest.end = rest.start;
        groups.push(rest);
    }
    groups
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
