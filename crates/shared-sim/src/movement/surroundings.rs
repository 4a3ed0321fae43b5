//! What a character or a body can meet in one tick.

use glam::{DVec3, Vec3};

use super::collide::{Bounds, Convex, Obstacle, Reach};
use super::{Compound, Layers, Level, Pose, Shape};

/// A platform or a body, as others meet it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Solid {
    /// Names it from tick to tick, the same on the server and on every client.
    pub id: u32,
    /// Its shape.
    pub shape: Shape,
    /// Where it was a tick ago.
    pub previous: Pose,
    /// Where it is.
    pub pose: Pose,
    /// The layers that it is in.
    pub layers: Layers,
    /// In kg. Infinite if it cannot be pushed.
    pub mass: f32,
}

impl Solid {
    /// How far this tick's change of pose moves a point that is fixed to it.
    #[inline]
    pub(super) fn carry(&self, point: DVec3) -> DVec3 {
        let shift = self.pose.position - self.previous.position;
        if self.pose.rotation == self.previous.rotation {
            return shift;
        }
        let arm = point - self.previous.position;
        shift + self.pose.turn() * (self.previous.turn().conjugate() * arm) - arm
    }

    /// Holds it over the whole tick.
    #[inline]
    fn bounds(&self) -> Bounds {
        Bounds::between(self.previous.position, self.pose.position)
            .grown(DVec3::splat(self.shape.bounding_radius().into()))
    }
}

/// A character at the start of the tick, as others meet it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    /// Names it, the same on the server and on every client.
    pub id: u32,
    /// Its lowest point.
    pub position: DVec3,
    /// In metres.
    pub radius: f32,
    /// In metres, as it stands or crouches.
    pub height: f32,
    /// The layers that it is in.
    pub layers: Layers,
}

impl Neighbour {
    #[inline]
    pub(super) fn centre(&self) -> DVec3 {
        self.position + DVec3::Y * (f64::from(self.height) / 2.0)
    }

    #[inline]
    pub(super) fn convex(&self) -> Convex {
        Convex::upright(self.radius.into(), self.height.into())
    }

    #[inline]
    fn bounds(&self) -> Bounds {
        Bounds::around(
            self.centre(),
            Vec3::new(self.radius, self.height / 2.0, self.radius).as_dvec3(),
        )
    }
}

/// Everything that a step may depend on, besides the mover's own state, input and settings.
///
/// The order of the slices changes no result, and nor does anything in them that is out of reach.
#[derive(Clone, Copy, Debug)]
pub struct Surroundings<'a> {
    /// What never moves.
    pub level: &'a Level,
    /// Platforms and bodies, already stepped for this tick.
    pub solids: &'a [Solid],
    /// Characters, not yet stepped for this tick.
    pub players: &'a [Neighbour],
    /// The mover's id. A solid or a player with it is passed over, so that one pair of slices serves all.
    pub own_id: u32,
}

impl<'a> Surroundings<'a> {
    /// A level with nothing else in it. `own_id` is `u32::MAX`.
    pub fn new(level: &'a Level) -> Self {
        Self { level, solids: &[], players: &[], own_id: u32::MAX }
    }

    /// The solid with this id, unless it is out of `mask` or was not within `bounds` in this tick.
    pub(super) fn solid(&self, id: u32, bounds: &Bounds, mask: Layers) -> Option<&'a Solid> {
        self.solids.iter().find(|solid| {
            solid.id == id && solid.layers.meets(mask) && solid.bounds().meets(bounds)
        })
    }

    #[inline]
    pub(super) fn solids_near(&self, bounds: &Bounds, mask: Layers, visit: impl FnMut(&'a Solid)) {
        let near = |solid: &Solid| {
            solid.layers.meets(mask) && solid.id != self.own_id && solid.bounds().meets(bounds)
        };
        in_order(self.solids, |solid| near(solid).then_some(solid.id), visit);
    }

    #[inline]
    pub(super) fn players_near(
        &self,
        bounds: &Bounds,
        mask: Layers,
        visit: impl FnMut(&'a Neighbour),
    ) {
        let near = |other: &Neighbour| {
            other.layers.meets(mask) && other.id != self.own_id && other.bounds().meets(bounds)
        };
        in_order(self.players, |other| near(other).then_some(other.id), visit);
    }

    /// Visits the obstacles near `bounds` for as long as `visit` returns true.
    #[inline]
    pub(super) fn obstacles(
        &self,
        bounds: &Bounds,
        mask: Layers,
        reach: Reach,
        compounds: &[(u32, &'a Compound)],
        mut visit: impl FnMut(Obstacle<'a>) -> bool,
    ) {
        let Level { triangles, fixtures, terrains, .. } = self.level;
        let mut more = !self.level.mesh_layers.meets(mask)
            || triangles.overlapping(bounds, |triangle| {
                !triangle.layers.meets(mask) || visit(Obstacle::Triangle(triangle))
            });
        more = more
            && fixtures.overlapping(bounds, |fixture| {
                !fixture.blocks(mask) || visit(Obstacle::Fixture(fixture))
            });
        more = more
            && terrains.overlapping(bounds, |terrain| {
                !terrain.field.layers.meets(mask)
                    || terrain.overlapping(bounds, |index| visit(Obstacle::Terrain(terrain, index)))
            });
        if reach >= Reach::Solids {
            self.solids_near(bounds, mask, |solid| {
                more = more && Obstacle::parts_of(solid, compounds).all(&mut visit)
            });
        }
        if reach >= Reach::Players {
            self.players_near(bounds, mask, |player| {
                more = more && visit(Obstacle::Player(player))
            });
        }
    }
}

/// Visits the items that have a key, in the order of their keys, without allocating.
#[inline]
fn in_order<'a, T>(items: &'a [T], key: impl Fn(&T) -> Option<u32>, mut visit: impl FnMut(&'a T)) {
    const BATCH: usize = 16;
    let mut done = None;
    for _ in 0..items.len().div_ceil(BATCH) {
        let mut batch = arrayvec::ArrayVec::<(u32, usize), BATCH>::new();
        for entry in items.iter().enumerate().filter_map(|(index, item)| Some((key(item)?, index)))
        {
            let place = batch.partition_point(|other| *other < entry);
            if Some(entry) > done && place < BATCH {
                batch.truncate(BATCH - 1);
                batch.insert(place, entry);
            }
        }
        batch.iter().for_each(|&(_, index)| visit(&items[index]));
        if !batch.is_full() {
            return;
        }
        done = batch.last().copied();
    }
}
