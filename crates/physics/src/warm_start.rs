//! A first guess at the load on each contact.
//!
//! An engine starts each tick from the last one's impulses, and a stack needs that to stand. Those are
//! hidden state. So here each body's weight is handed down from the top, through the points that it rests on.

use foretick::glam::{Mat2, Vec2, Vec3, Vec3Swizzles};

use crate::broad_phase::Other;
use crate::step::{Island, Tick};

/// A point bears a load if its gap is under this many metres, and changes by under this many a second.
const RESTING: (f32, f32) = (0.004, 0.5);

/// A point on which a body rests.
struct Support {
    /// The two bodies, by their places in the island.
    upper: usize,
    lower: Option<usize>,
    /// From the island's origin.
    at: Vec2,
    up: f32,
    /// The places of its pair, its manifold and itself.
    path: [usize; 3],
}

impl Tick<'_, '_> {
    /// Sets each point's `load`, and returns the most times its own weight that a body has on it.
    pub fn guess_loads(&mut self, island: &Island) -> f32 {
        let origin = self.bodies[island.bodies[0]].state.position;
        let centres: Vec<_> =
            island.bodies.iter().map(|&body| -self.bodies[body].arm(origin)).collect();
        let mut supports = self.supports(island, &centres);
        let mut order: Vec<_> = (0..centres.len()).collect();
        order.sort_by(|&a, &b| centres[a].y.total_cmp(&centres[b].y));
        supports.sort_by_key(|support| support.upper);
        let under = |body| {
            &supports[supports.partition_point(|it| it.upper < body)
                ..supports.partition_point(|it| it.upper <= body)]
        };

        // Nothing bears on what is itself falling.
        let mut is_held = vec![false; centres.len()];
        let is_firm =
            |is_held: &[bool], support: &Support| support.lower.is_none_or(|lower| is_held[lower]);
        for &body in &order {
            is_held[body] = under(body).iter().any(|support| is_firm(&is_held, support));
        }
        // Each body's load in N, and that times where it acts.
        let kinds = island.bodies.iter().map(|&body| self.bodies[body].kind);
        let weights: Vec<_> = kinds.map(|kind| kind.mass * kind.gravity.max(0.0)).collect();
        let mut loads: Vec<_> = weights
            .iter()
            .zip(&centres)
            .map(|(&weight, centre)| (weight, centre.xz() * weight))
            .collect();
        for &body in order.iter().rev() {
            let (load, moment) = loads[body];
            let firm =
                || under(body).iter().filter(|support| load > 0.0 && is_firm(&is_held, support));
            // The pressure is taken to change evenly across the points, so as to balance the load.
            let count = firm().count() as f32;
            let middle = firm().map(|support| support.at).sum::<Vec2>() / count;
            let spread = firm()
                .map(|support| support.at - middle)
                .fold(Mat2::IDENTITY * 1e-4, |sum, arm| {
                    sum + Mat2::from_cols(arm * arm.x, arm * arm.y)
                });
            let lean = spread.inverse() * (moment / load - middle);
            let share =
                |support: &Support| (count.recip() + lean.dot(support.at - middle)).max(0.0);
            let total: f32 = firm().map(share).sum();
            for support in firm().filter(|_| total.is_finite() && total > 0.0) {
                let (force, [pair, manifold, point]) =
                    (load * share(support) / total, support.path);
                self.pairs[pair].manifolds[manifold].points[point].load = force * support.up;
                if let Some(lower) = support.lower {
                    loads[lower] = (loads[lower].0 + force, loads[lower].1 + support.at * force);
                }
            }
        }
        loads.iter().zip(weights).map(|(load, weight)| load.0 / weight - 1.0).fold(0.0, f32::max)
    }

    fn supports(&self, island: &Island, centres: &[Vec3]) -> Vec<Support> {
        let (origin, mut supports) = (self.bodies[island.bodies[0]].state.position, Vec::new());
        for (index, pair) in island.pairs.clone().zip(&self.pairs[island.pairs.clone()]) {
            let (body, place) = (
                self.place_in_island(pair.body),
                (self.bodies[pair.body].state.position - origin).as_vec3(),
            );
            let other = if let Other::Body(other) = pair.other {
                Some(self.place_in_island(other))
            } else {
                None
            };
            for (which, manifold) in pair.manifolds.iter().enumerate() {
                let (upper, lower) = match (manifold.normal.y, other) {
                    (0.7.., _) => (body, other),
                    (..-0.7, Some(other)) => (other, Some(body)),
                    _ => continue,
                };
                let resting =
                    manifold.points.iter().enumerate().filter(|(_, point)| {
                        point.gap < RESTING.0 && point.closing.abs() < RESTING.1
                    });
                let resting = resting
                    .filter(|_| lower.is_none_or(|lower| centres[lower].y < centres[upper].y));
                let up = manifold.normal.y.abs();
                supports.extend(resting.map(|(at, point)| Support {
                    upper,
                    lower,
                    at: (place + point.at).xz(),
                    up,
                    path: [index, which, at],
                }));
            }
        }
        supports
    }
}
