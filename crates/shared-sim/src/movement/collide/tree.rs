//! The spatial index.

use glam::DVec3;
use parry3d::bounding_volume::Aabb;
use parry3d::partitioning::{Bvh, BvhBuildStrategy};

use super::Bounds;

#[derive(Clone, Debug)]
pub(crate) struct Tree<T>(Bvh, Vec<T>);

impl<T> Tree<T> {
    pub fn items(&self) -> &[T] {
        &self.1
    }

    pub fn new(items: Vec<T>, bounds: impl Fn(&T) -> Bounds) -> Self {
        let leaves =
            items.iter().map(bounds).map(|item| Aabb::new(item.min.as_vec3(), item.max.as_vec3()));
        Self(Bvh::from_iter(BvhBuildStrategy::Binned, leaves.enumerate()), items)
    }

    /// Visits every item whose box meets `bounds`.
    #[inline]
    pub fn overlapping<'a>(&'a self, bounds: &Bounds, mut visit: impl FnMut(&'a T)) {
        let (min, max) = (bounds.min.as_vec3(), bounds.max.as_vec3());
        for item in
            self.0.leaves(|node| node.mins().cmple(max).all() && node.maxs().cmpge(min).all())
        {
            visit(&self.1[item as usize]);
        }
    }

    /// Visits the items near the path from `from` to `from + delta`. `visit` returns the fraction
    /// of the path that is still of interest.
    pub fn along(&self, from: DVec3, delta: DVec3, radius: f64, mut visit: impl FnMut(&T) -> f64) {
        let inverse = delta.map(|part| if part.abs() < 1e-30 { 1e30 } else { 1.0 / part });
        let limit = std::cell::Cell::new(1.0);
        for item in self.0.leaves(|node| {
            let a = (node.mins().as_dvec3() - radius - from) * inverse;
            let b = (node.maxs().as_dvec3() + radius - from) * inverse;
            a.min(b).max_element().max(0.0) <= a.max(b).min_element().min(limit.get())
        }) {
            limit.set(visit(&self.1[item as usize]));
        }
    }
}
