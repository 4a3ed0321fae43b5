//! Finding what each body that is awake touches, and waking what it does.

use foretick::glam::{DVec3, Vec3};
use foretick::movement::{Compound, Layers, Neighbour, Pose, Shape, Solid};

use crate::level_contacts::LevelContacts;
use crate::manifold::{Convex, FARTHEST, MARGIN, Manifold, Motion, Placed, contact, relative};
use crate::step::Tick;
use crate::vehicle::Footing;
use crate::{Body, MAX_AWAKE, PhysicsError};

/// The most pairs of parts that one step looks at closely.
pub(crate) const MOST_PAIRS: usize = 1 << 18;

/// What a body can touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Other {
    Level,
    /// By its place among the obstacles.
    Obstacle(usize),
    /// By its place among the bodies.
    Body(usize),
}

/// A body and one thing that it touches.
pub(crate) struct Pair {
    pub body: usize,
    pub other: Other,
    pub manifolds: Vec<Manifold>,
}

#[derive(Clone, Copy)]
pub(crate) enum Outline<'a> {
    Shape(Shape),
    Compound(&'a Compound),
}

/// Something that bodies meet and cannot move, or for this search a body. Its pose is that at the start
/// of the tick.
#[derive(Clone, Copy)]
pub(crate) struct Obstacle<'a> {
    pub id: u32,
    pub outline: Outline<'a>,
    pub pose: Pose,
    /// Of its origin.
    pub velocity: Vec3,
    /// In radians a second.
    pub angular: Vec3,
    pub layers: Layers,
    /// Whether it may be moving, so that nothing sleeps on it.
    pub is_restless: bool,
    /// For a character: what it rides.
    pub character: Option<Option<u32>>,
    /// For a character of this step: its mass and its own velocity.
    pub walker: Option<(f32, Vec3)>,
}

impl<'a> Obstacle<'a> {
    pub fn solid(solid: &Solid, dt: f32) -> Self {
        let turn = solid.pose.turn() * solid.previous.turn().conjugate();
        // For the small turn of one tick, this is its angle.
        let angular = turn.xyz() * 2f64.copysign(turn.w);
        Self {
            id: solid.id,
            outline: Outline::Shape(solid.shape),
            pose: solid.previous,
            velocity: (solid.pose.position - solid.previous.position).as_vec3() / dt,
            angular: if solid.pose.rotation == solid.previous.rotation {
                Vec3::ZERO
            } else {
                angular.as_vec3() / dt
            },
            layers: solid.layers,
            is_restless: solid.pose != solid.previous,
            character: None,
            walker: None,
        }
    }

    pub fn character(
        &Neighbour { id, position, radius, height, layers }: &Neighbour,
        riding: Option<u32>,
    ) -> Self {
        let (outline, pose) = (
            Outline::Shape(Shape::Capsule { radius, height }),
            Pose::at(position + DVec3::Y * f64::from(height / 2.0)),
        );
        Self {
            id,
            outline,
            pose,
            velocity: Vec3::ZERO,
            angular: Vec3::ZERO,
            layers,
            is_restless: false,
            character: Some(riding),
            walker: None,
        }
    }

    pub fn body(body: &Body<'a>) -> Self {
        Self {
            id: body.id,
            outline: Outline::Compound(&body.kind.shape),
            pose: body.state.pose(),
            velocity: body.velocity_at(body.state.position),
            angular: body.state.angular(),
            layers: body.kind.layers,
            is_restless: !body.state.is_asleep(),
            character: None,
            walker: None,
        }
    }

    pub fn radius(&self) -> f32 {
        match self.outline {
            Outline::Shape(shape) => shape.bounding_radius(),
            Outline::Compound(compound) => compound.bounding_radius(),
        }
    }

    pub fn is_moving(&self) -> bool {
        self.velocity != Vec3::ZERO || self.angular != Vec3::ZERO
    }

    pub fn velocity_at(&self, point: DVec3) -> Vec3 {
        self.velocity + self.angular.cross((point - self.pose.position).as_vec3())
    }

    /// Its parts, relative to `origin`, each with the radius that holds it.
    fn parts(&self, origin: DVec3) -> impl Iterator<Item = (Placed<'a>, f32)> + use<'a> {
        let pose = relative(&self.pose, origin);
        let (single, parts) = match self.outline {
            Outline::Shape(shape) => (
                Some((Placed { convex: Convex::simple(shape), pose }, shape.bounding_radius())),
                &[][..],
            ),
            Outline::Compound(compound) => (None, compound.parts()),
        };
        let radius = self.radius();
        single.into_iter().chain(parts.iter().map(move |(form, inner)| {
            let pose =
                if *inner == Pose::default() { pose } else { pose * relative(inner, DVec3::ZERO) };
            (
                Placed { convex: Convex::new(form), pose },
                if parts.len() == 1 { radius } else { form.bounding_radius() },
            )
        }))
    }

    /// How far its surface can move in a tick by turning. A ball's does not.
    fn swing(&self, dt: f32) -> f32 {
        let is_ball = matches!(self.outline, Outline::Compound(compound) if matches!(compound.parts(), [(form, pose)] if pose.position == DVec3::ZERO && matches!(Convex::new(form), Convex::Ball(_))));
        if is_ball {
            0.0
        } else {
            ((self.angular.length() * dt).min(0.5) * self.radius()).min(FARTHEST)
        }
    }

    /// A box round all that it can reach in this tick.
    fn swept(&self, dt: f32) -> [DVec3; 2] {
        let (shift, half) = (
            (self.velocity * dt).clamp_length_max(FARTHEST).as_dvec3(),
            f64::from(self.radius() + MARGIN),
        );
        [
            self.pose.position + shift.min(DVec3::ZERO) - half,
            self.pose.position + shift.max(DVec3::ZERO) + half,
        ]
    }
}

/// Boxes in the order of their least X, so that those near another are found by a search.
struct Sweep {
    boxes: Vec<([DVec3; 2], usize)>,
    all: [DVec3; 2],
    widest: f64,
}

fn meet(a: &[DVec3; 2], b: &[DVec3; 2]) -> bool {
    a[0].cmple(b[1]).all() && b[0].cmple(a[1]).all()
}

impl Sweep {
    fn new(mut boxes: Vec<([DVec3; 2], usize)>) -> Self {
        boxes.sort_by(|a, b| a.0[0].x.total_cmp(&b.0[0].x));
        let all = boxes.iter().fold([DVec3::MAX, DVec3::MIN], |all, ([min, max], _)| {
            [all[0].min(*min), all[1].max(*max)]
        });
        Self {
            widest: boxes.iter().map(|([min, max], _)| max.x - min.x).fold(0.0, f64::max),
            boxes,
            all,
        }
    }

    fn near(&self, bounds: [DVec3; 2]) -> impl Iterator<Item = usize> {
        let first = match meet(&self.all, &bounds) {
            true => self.boxes.partition_point(|(other, _)| other[0].x < bounds[0].x - self.widest),
            false => self.boxes.len(),
        };
        let window =
            self.boxes[first..].iter().take_while(move |(other, _)| other[0].x <= bounds[1].x);
        window.filter(move |(other, _)| meet(other, &bounds)).map(|&(_, index)| index)
    }
}

/// The box round a body that sleeps.
fn at_rest(body: &Body) -> [DVec3; 2] {
    let half = f64::from(body.kind.shape.bounding_radius() + MARGIN);
    [body.state.position - half, body.state.position + half]
}

impl Tick<'_, '_> {
    /// Wakes all that is touched by or joined to what moves, and fills `pairs`. Returns the vehicles with what
    /// their wheels are on. Both are in the order of ids.
    pub fn find_all_that_touches(&mut self) -> Result<Vec<(usize, Vec<Footing>)>, PhysicsError> {
        let moving = self.obstacles.iter().enumerate().filter(|(_, obstacle)| obstacle.is_moving());
        let moving =
            Sweep::new(moving.map(|(index, obstacle)| (obstacle.swept(self.dt), index)).collect());
        for body in (0..self.bodies.len()).filter(|_| !moving.boxes.is_empty()) {
            for obstacle in moving.near(at_rest(&self.bodies[body])) {
                if self.is_sleeper(body) && self.against_obstacle(body, obstacle)?.is_some() {
                    self.wake(body);
                }
            }
        }
        // Those that one round wakes are searched from in the next.
        let (mut searched, mut vehicles) = (0, Vec::new());
        while searched < self.awake.len() {
            if self.awake.len() > MAX_AWAKE {
                return Err(PhysicsError::TooManyAwake(self.awake.len()));
            }
            let round = searched..self.awake.len();
            self.awake[round.clone()].iter().try_for_each(|&body| self.check(body))?;
            searched = round.end;
            for place in round.clone() {
                let (body, id) = (self.awake[place], self.bodies[self.awake[place]].id);
                if !self.bodies[body].kind.wheels.is_empty() {
                    vehicles.push((body, self.find_ground(body)));
                }
                let partners = self.joined[self.joined.partition_point(|ids| ids[0] < id)..]
                    .iter()
                    .take_while(|ids| ids[0] == id);
                partners
                    .filter_map(|ids| self.find(ids[1]))
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|partner| self.wake(partner));
            }
            self.search_from(round)?;
        }
        self.find_level_pairs();
        let id = |other| match other {
            Other::Level => (0, 0),
            Other::Obstacle(index) => (1, self.obstacles[index].id),
            Other::Body(index) => (2, self.bodies[index].id),
        };
        self.pairs.sort_by_key(|pair| (self.bodies[pair.body].id, id(pair.other)));
        vehicles.sort_by_key(|&(body, _)| self.bodies[body].id);
        Ok(vehicles)
    }

    fn search_from(&mut self, round: std::ops::Range<usize>) -> Result<(), PhysicsError> {
        let swept: Vec<_> = self.awake[round.clone()]
            .iter()
            .map(|&body| Obstacle::body(&self.bodies[body]).swept(self.dt))
            .collect();
        let sweep = Sweep::new(
            swept.iter().copied().zip(self.awake[round.clone()].iter().copied()).collect(),
        );
        for other in 0..self.bodies.len() {
            let place =
                self.places[other].map(|place| place as usize).filter(|&place| place < round.end);
            if self.bodies[other].is_outsider || place.is_some_and(|place| place < round.start) {
                continue;
            }
            for body in
                sweep.near(place.map_or_else(
                    || at_rest(&self.bodies[other]),
                    |place| swept[place - round.start],
                ))
            {
                if (place.is_none() || body < other)
                    && let Some(pair) = self.between_bodies(body, other)?
                {
                    self.pairs.push(pair);
                    self.wake(other);
                }
            }
        }
        for obstacle in 0..self.obstacles.len() {
            for body in sweep.near(self.obstacles[obstacle].swept(self.dt)) {
                let pair = self.against_obstacle(body, obstacle)?;
                self.pairs.extend(pair);
            }
        }
        Ok(())
    }

    fn between_bodies(&mut self, a: usize, b: usize) -> Result<Option<Pair>, PhysicsError> {
        let (body, other) = if self.bodies[a].id < self.bodies[b].id { (a, b) } else { (b, a) };
        let [first, second] = [body, other].map(|index| &self.bodies[index]);
        if !(first.kind.mask.meets(second.kind.layers) && second.kind.mask.meets(first.kind.layers))
            || self.are_joined(first.id, second.id)
        {
            return Ok(None);
        }
        self.places[b].map_or_else(|| self.check(b), |_| Ok(()))?;
        let manifolds = self.manifolds(body, &Obstacle::body(second))?;
        Ok((!manifolds.is_empty()).then_some(Pair { body, other: Other::Body(other), manifolds }))
    }

    fn against_obstacle(
        &mut self,
        body: usize,
        index: usize,
    ) -> Result<Option<Pair>, PhysicsError> {
        let (obstacle, Body { id, kind, .. }) = (self.obstacles[index], self.bodies[body].clone());
        if !kind.mask.meets(obstacle.layers)
            || obstacle.character == Some(Some(id))
            || self.are_joined(id, obstacle.id)
        {
            return Ok(None);
        }
        self.check(body)?;
        let mut manifolds = self.manifolds(body, &obstacle)?;
        // A character does not hold down what is under its feet.
        manifolds.retain(|manifold| obstacle.character.is_none() || manifold.normal.y > -0.5);
        Ok((!manifolds.is_empty()).then_some(Pair {
            body,
            other: Other::Obstacle(index),
            manifolds,
        }))
    }

    fn manifolds(&mut self, body: usize, other: &Obstacle) -> Result<Vec<Manifold>, PhysicsError> {
        let body = Obstacle::body(&self.bodies[body]);
        let shift = ((body.velocity - other.velocity) * self.dt).clamp_length_max(FARTHEST);
        let motion = Motion { shift, margin: MARGIN + body.swing(self.dt) + other.swing(self.dt) };
        let mut manifolds = Vec::new();
        for (part, (placed, radius)) in body.parts(body.pose.position).enumerate() {
            for (theirs, their_radius) in other.parts(body.pose.position) {
                let apart = theirs.pose.translation - placed.pose.translation;
                if apart.length() > radius + their_radius + motion.reach(-apart.normalize_or_zero())
                {
                    continue;
                }
                self.pairs_left =
                    self.pairs_left.checked_sub(1).ok_or(PhysicsError::TooManyContacts)?;
                manifolds.extend(
                    contact(&placed, &theirs, motion, &mut self.scratch)
                        .map(|manifold| Manifold { part, ..manifold }),
                );
            }
        }
        self.note_closing(&body, Some(other), &mut manifolds);
        Ok(manifolds)
    }

    fn note_closing(&self, body: &Obstacle, other: Option<&Obstacle>, manifolds: &mut [Manifold]) {
        for Manifold { normal, points, .. } in manifolds {
            for point in points {
                let at = body.pose.position + point.at.as_dvec3();
                point.closing = normal.dot(
                    other.map_or(Vec3::ZERO, |other| other.velocity_at(at)) - body.velocity_at(at),
                );
            }
        }
    }

    fn find_level_pairs(&mut self) {
        // One that is struck can be thrown at a wall within the same tick.
        let mut struck = vec![0f32; self.awake.len()];
        for pair in &self.pairs {
            let fastest = pair
                .manifolds
                .iter()
                .flat_map(|manifold| &manifold.points)
                .map(|point| point.closing)
                .fold(0.0, f32::max);
            let other = if let Other::Body(other) = pair.other { other } else { pair.body };
            for place in [pair.body, other].into_iter().filter_map(|body| self.places[body]) {
                struck[place as usize] = struck[place as usize].max(fastest * self.dt);
            }
        }
        let mut contacts = LevelContacts::default();
        for (&index, struck) in self.awake.iter().zip(struck) {
            let (kind, body) = (self.bodies[index].kind, Obstacle::body(&self.bodies[index]));
            let shift = (body.velocity - Vec3::Y * (kind.gravity * self.dt / 2.0)) * self.dt;
            let motion = Motion {
                shift: shift.clamp_length_max(FARTHEST),
                margin: MARGIN + body.swing(self.dt) + struck.min(body.radius()),
            };
            let mut manifolds = Vec::new();
            for (part, (placed, _)) in body.parts(body.pose.position).enumerate() {
                let found =
                    contacts.find(self.level, kind.mask, &placed, body.pose.position, motion);
                manifolds.extend(found.into_iter().map(|manifold| Manifold { part, ..manifold }));
            }
            self.note_closing(&body, None, &mut manifolds);
            // It gains speed until it lands, and would otherwise lose that from each bounce.
            for Manifold { normal, points, .. } in &mut manifolds {
                for point in points.iter_mut().filter(|point| point.closing > 1.0) {
                    let gained = 2.0 * kind.gravity * normal.y * point.gap;
                    point.closing = (point.closing * point.closing + gained).max(0.0).sqrt();
                }
            }
            self.pairs.extend((!manifolds.is_empty()).then_some(Pair {
                body: index,
                other: Other::Level,
                manifolds,
            }));
        }
    }
}
