//! One tick of bodies, joints and characters.

use std::ops::Range;

use foretick::glam::{DVec3, Vec3};
use foretick::movement::internal::within;
use foretick::movement::{Level, Pose, SettingError, ShapeError, Surroundings};
use foretick::{Ray, Replicate};

use crate::broad_phase::{MOST_PAIRS, Obstacle, Other, Outline, Pair};
use crate::manifold::Scratch;
use crate::{Body, Character, Joint};

/// The most bodies, and the most joints, in one step.
pub const MAX_BODIES: usize = 65_536;
/// The most of them that are awake.
pub const MAX_AWAKE: usize = 4096;

/// The most speed, in m/s, and the most spin, in degrees a second.
const FASTEST: (f32, f32) = (400.0, 20_000.0);
/// The most that a rider or a wheel accelerates the body under it, in m/s². More would shake a light one.
const MOST_LOAD: f32 = 100.0;

/// Why a step was not taken. It has then changed nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum PhysicsError {
    /// There are this many bodies or joints, more than [`MAX_BODIES`].
    #[error("a step takes {MAX_BODIES} bodies and as many joints, not {0}")]
    TooMany(usize),
    /// This many are awake, more than [`MAX_AWAKE`].
    #[error("{0} bodies are awake, and the limit is {MAX_AWAKE}")]
    TooManyAwake(usize),
    /// Too many of them touch each other.
    #[error("over {MOST_PAIRS} pairs of parts are close enough to touch")]
    TooManyContacts,
    /// Two bodies, solids or characters have this id.
    #[error("two bodies, solids or characters have the id {0}")]
    SameId(u32),
    /// What has this id has a bad shape or setting, or a state or a force that is not a number.
    #[error("what has the id {0}: {1}")]
    BadBody(u32, ShapeError),
    /// The joint at this index has a bad setting.
    #[error("joint {0}: {1}")]
    BadJoint(usize, SettingError),
    /// The tick is not from 0.1 ms to 1 s long.
    #[error(transparent)]
    BadTick(SettingError),
}

/// A place where a body pressed on something in a tick. It comes on every tick until the body sleeps, so
/// go by `speed` for a sound or for damage.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Collision {
    /// The body's id. Of two bodies it is the lesser.
    pub body: u32,
    /// Which part of its shape it was.
    pub part: usize,
    /// The id of the other body, solid or character, or `None` for the level.
    pub other: Option<u32>,
    /// The middle of the pressure.
    pub point: DVec3,
    /// The unit normal there, toward the body.
    pub normal: Vec3,
    /// How fast they were closing, in m/s.
    pub speed: f32,
    /// The impulse along the normal, in N·s.
    pub impulse: f32,
}

/// Runs one tick, of `dt` seconds: first the bodies, and then the characters. Returns what the bodies pressed on.
///
/// `around` has the level, the platforms, already stepped, and any characters of other sets. The results
/// are on their wire grids. Bodies that touch are stepped as a group, which gets the same bits whatever
/// else is there, and in whatever order.
///
/// # Errors
/// If something is out of its range, or there is too much. Bodies that sleep on are not checked.
pub fn step(
    bodies: &mut [Body],
    characters: &mut [Character],
    joints: &[Joint],
    around: &Surroundings,
    dt: f32,
) -> Result<Vec<Collision>, PhysicsError> {
    let mut characters: Vec<_> = characters.iter_mut().collect();
    characters.sort_by_key(|character| character.id);
    let mut tick = Tick::new(bodies, &characters, joints, around, dt)?;
    tick.wake_disturbed();
    let vehicles = tick.find_all_that_touches()?;

    let before: Vec<_> = tick.awake.iter().map(|&body| tick.bodies[body].state.pose()).collect();
    tick.loads = tick
        .awake
        .iter()
        .map(|&body| [tick.bodies[body].force, tick.bodies[body].torque])
        .collect();
    vehicles.iter().for_each(|(body, grounded)| tick.drive(*body, grounded));
    tick.carry(&characters);
    let mut collisions = Vec::new();
    for island in tick.islands() {
        island.bodies.iter().for_each(|&body| tick.limit_speed(body));
        tick.solve(&island);
        tick.finish(&island, &before, &mut collisions);
    }
    crate::character::knock_back(&mut characters, &collisions);
    tick.walk(&mut characters, &before, around);
    Ok(collisions)
}

/// Bodies that are awake and touch or are joined, in the order of their ids.
pub(crate) struct Island {
    pub bodies: Vec<usize>,
    pub pairs: Range<usize>,
    pub joints: Vec<Joint>,
}

/// A step under way. Bodies go by their places in the slice.
pub(crate) struct Tick<'s, 'a> {
    pub bodies: &'s mut [Body<'a>],
    pub joints: &'s [Joint],
    pub level: &'s Level,
    pub dt: f32,
    /// In the order of their ids.
    pub obstacles: Vec<Obstacle<'a>>,
    /// The bodies in the order of their ids, unless the slice is.
    order: Vec<u32>,
    /// The ids that each joint holds together, both ways round and in order.
    pub joined: Vec<[u32; 2]>,
    pub awake: Vec<usize>,
    /// Each body's place in `awake`.
    pub places: Vec<Option<u32>>,
    /// For each that is awake: its force and torque, and its place in its island.
    pub loads: Vec<[Vec3; 2]>,
    island_places: Vec<usize>,
    pub pairs: Vec<Pair>,
    pub pairs_left: usize,
    pub scratch: Scratch,
    /// Each vehicle with what its wheels are on.
    pub wheel_links: Vec<(usize, Other)>,
}

/// Checks a pose, and some vectors that each have a name.
fn check_motion(pose: &Pose, vectors: &[(&'static str, Vec3)]) -> Result<(), ShapeError> {
    let size = |vector: Vec3| vector.abs().element_sum();
    within("its distance from the origin", size(pose.position.as_vec3()), 0.0, 6e5)?;
    within("the length of its rotation", pose.rotation.length(), 0.0, 1e9)?;
    Ok(vectors.iter().try_for_each(|&(name, vector)| within(name, size(vector), 0.0, 1e15))?)
}

impl<'s, 'a> Tick<'s, 'a> {
    fn new(
        bodies: &'s mut [Body<'a>],
        characters: &[&mut Character],
        joints: &'s [Joint],
        around: &Surroundings<'s>,
        dt: f32,
    ) -> Result<Self, PhysicsError> {
        within("dt", dt, 1e-4, 1.0).map_err(PhysicsError::BadTick)?;
        if bodies.len().max(joints.len()) > MAX_BODIES {
            return Err(PhysicsError::TooMany(bodies.len().max(joints.len())));
        }
        (joints.iter().enumerate()).try_for_each(|(index, joint)| {
            joint.validate().map_err(|error| PhysicsError::BadJoint(index, error))
        })?;
        let mut order = Vec::new();
        if !bodies.is_sorted_by(|a, b| a.id < b.id) {
            order.extend(0..bodies.len() as u32);
            order.sort_unstable_by_key(|&body| bodies[body as usize].id);
            if let Some(pair) = order
                .windows(2)
                .find(|pair| bodies[pair[0] as usize].id == bodies[pair[1] as usize].id)
            {
                return Err(PhysicsError::SameId(bodies[pair[0] as usize].id));
            }
        }
        let mut joined: Vec<_> = joints
            .iter()
            .filter_map(|joint| Some([[joint.body, joint.other?], [joint.other?, joint.body]]))
            .flatten()
            .collect();
        joined.sort_unstable();
        let (places, pairs_left) = (vec![None; bodies.len()], MOST_PAIRS);
        let (obstacles, awake, loads, island_places, pairs, wheel_links) = Default::default();
        let mut tick = Self {
            bodies,
            joints,
            level: around.level,
            dt,
            obstacles,
            order,
            joined,
            awake,
            places,
            loads,
            island_places,
            pairs,
            pairs_left,
            scratch: Scratch::default(),
            wheel_links,
        };

        for Character { id, state, .. } in characters.iter().map(|character| &**character) {
            check_motion(&Pose::at(state.position), &[])
                .map_err(|error| PhysicsError::BadBody(*id, error))?;
        }
        let own = characters.iter().map(|character| Obstacle {
            walker: Some((character.settings.mass, character.state.velocity)),
            ..Obstacle::character(&character.neighbour(), character.state.riding)
        });
        let others = around.players.iter().map(|player| Obstacle::character(player, None));
        tick.obstacles.extend(
            around.solids.iter().map(|solid| Obstacle::solid(solid, dt)).chain(own).chain(others),
        );
        for obstacle in &tick.obstacles {
            let shape = if let Outline::Shape(shape) = obstacle.outline {
                shape.validate()
            } else {
                Ok(())
            };
            let checked = shape.map_err(ShapeError::from).and_then(|()| {
                check_motion(
                    &obstacle.pose,
                    &[
                        ("its speed", obstacle.walker.map_or(obstacle.velocity, |walker| walker.1)),
                        ("its spin", obstacle.angular),
                    ],
                )
            });
            checked.map_err(|error| PhysicsError::BadBody(obstacle.id, error))?;
            tick.find(obstacle.id).map_or(Ok(()), |_| Err(PhysicsError::SameId(obstacle.id)))?;
        }
        for outsider in (0..tick.bodies.len()).filter(|&body| tick.bodies[body].is_outsider) {
            tick.check(outsider)?;
            tick.obstacles.push(Obstacle::body(&tick.bodies[outsider]));
        }
        tick.obstacles.sort_by_key(|obstacle| obstacle.id);
        match tick.obstacles.windows(2).find(|pair| pair[0].id == pair[1].id) {
            Some(pair) => Err(PhysicsError::SameId(pair[0].id)),
            None => Ok(tick),
        }
    }

    pub fn check(&self, body: usize) -> Result<(), PhysicsError> {
        let Body { id, kind, state, force, torque, drive, .. } = &self.bodies[body];
        let vectors = [
            ("its speed", state.velocity),
            ("its spin", state.spin),
            ("its force", *force),
            ("its torque", *torque),
            (
                "its throttle, steering or brake",
                Vec3::new(drive.throttle, drive.steer, drive.brake),
            ),
        ];
        kind.validate()
            .and_then(|()| check_motion(&state.pose(), &vectors))
            .map_err(|error| PhysicsError::BadBody(*id, error))
    }

    pub fn find(&self, id: u32) -> Option<usize> {
        match self.order.is_empty() {
            true => self.bodies.binary_search_by_key(&id, |body| body.id).ok(),
            false => self
                .order
                .binary_search_by_key(&id, |&body| self.bodies[body as usize].id)
                .ok()
                .map(|at| self.order[at] as usize),
        }
    }

    pub fn find_obstacle(&self, id: u32) -> Option<&Obstacle<'a>> {
        self.obstacles
            .binary_search_by_key(&id, |obstacle| obstacle.id)
            .ok()
            .map(|at| &self.obstacles[at])
    }

    pub fn are_joined(&self, a: u32, b: u32) -> bool {
        self.joined.binary_search(&[a, b]).is_ok()
    }

    /// What a joint holds together, if both are there and it has two ends.
    pub fn ends(&self, joint: &Joint) -> Option<[Other; 2]> {
        let end = |id| match self.obstacles.binary_search_by_key(&id, |obstacle| obstacle.id) {
            Ok(obstacle) => Some(Other::Obstacle(obstacle)),
            Err(_) => self.find(id).map(Other::Body),
        };
        Some([end(joint.body)?, joint.other.map_or(Some(Other::Level), end)?])
            .filter(|ends| ends[0] != ends[1])
    }

    pub fn place_in_island(&self, body: usize) -> usize {
        self.places[body].map_or(0, |place| self.island_places[place as usize])
    }

    pub fn add_load(&mut self, body: usize, force: Vec3, point: DVec3) {
        if let Some(place) = self.places[body].filter(|_| force.is_finite()) {
            self.loads[place as usize][0] += force;
            self.loads[place as usize][1] += self.bodies[body].arm(point).cross(force);
        }
    }

    pub fn add_limited_load(&mut self, body: usize, force: Vec3, point: DVec3) {
        self.add_load(
            body,
            force.clamp_length_max(MOST_LOAD * self.bodies[body].kind.mass.abs()),
            point,
        );
    }

    fn limit_speed(&mut self, body: usize) {
        let state = &mut self.bodies[body].state;
        (state.velocity, state.spin) =
            (state.velocity.clamp_length_max(FASTEST.0), state.spin.clamp_length_max(FASTEST.1));
    }

    /// Sorts the bodies that are awake into islands, and `pairs` by island.
    fn islands(&mut self) -> Vec<Island> {
        let mut roots: Vec<_> = (0..self.awake.len()).collect();
        let root = |roots: &mut [usize], mut place: usize| {
            while roots[place] != place {
                (roots[place], place) = (roots[roots[place]], roots[place]);
            }
            place
        };
        let place = |other| {
            if let Other::Body(body) = other {
                self.places[body].map(|place| place as usize)
            } else {
                None
            }
        };
        let joints: Vec<_> =
            self.joints.iter().filter_map(|joint| Some((self.ends(joint)?, *joint))).collect();
        let touching = self
            .pairs
            .iter()
            .map(|pair| (pair.body, pair.other))
            .chain(self.wheel_links.iter().copied());
        for [a, b] in touching
            .map(|(body, other)| [Other::Body(body), other])
            .chain(joints.iter().map(|joint| joint.0))
        {
            if let (Some(a), Some(b)) = (place(a), place(b)) {
                let a = root(&mut roots, a);
                roots[a] = root(&mut roots, b);
            }
        }
        let mut by_id = self.awake.clone();
        by_id.sort_unstable_by_key(|&body| self.bodies[body].id);
        let (mut islands, mut numbers) = (Vec::<Island>::new(), vec![None; by_id.len()]);
        let (mut island_of, mut island_places) = (vec![0; by_id.len()], vec![0; by_id.len()]);
        for (body, place) in
            by_id.into_iter().filter_map(|body| Some((body, place(Other::Body(body))?)))
        {
            let number = *numbers[root(&mut roots, place)].get_or_insert(islands.len());
            if number == islands.len() {
                islands.push(Island { bodies: Vec::new(), pairs: 0..0, joints: Vec::new() });
            }
            (island_of[place], island_places[place]) = (number, islands[number].bodies.len());
            islands[number].bodies.push(body);
        }
        for ([a, b], joint) in joints {
            place(a)
                .or(place(b))
                .into_iter()
                .for_each(|place| islands[island_of[place]].joints.push(joint));
        }
        let number =
            |pair: &Pair| self.places[pair.body].map_or(0, |place| island_of[place as usize]);
        self.pairs.sort_by_key(number);
        for (at, island) in islands.iter_mut().enumerate() {
            island.pairs = self.pairs.partition_point(|pair| number(pair) < at)
                ..self.pairs.partition_point(|pair| number(pair) <= at);
            island.joints.sort_by_key(|joint| (joint.body, joint.other));
        }
        self.island_places = island_places;
        islands
    }

    /// All that follows the solver: damping, the report, sleep, and the wire's grid.
    fn finish(&mut self, island: &Island, before: &[Pose], collisions: &mut Vec<Collision>) {
        let start =
            |tick: &Self, body: usize| before[tick.places[body].map_or(0, |place| place as usize)];
        for index in island.pairs.clone() {
            for at in 0..self.pairs[index].manifolds.len() {
                let Pair { body, other, ref manifolds } = self.pairs[index];
                let manifold = &manifolds[at];
                let impulse: f32 = manifold.points.iter().map(|point| point.load).sum();
                if impulse <= 0.0 {
                    continue;
                }
                let middle =
                    manifold.points.iter().map(|point| point.at * point.load).sum::<Vec3>()
                        / impulse;
                let speed = manifold
                    .points
                    .iter()
                    .filter(|point| point.load > 0.0)
                    .map(|point| point.closing)
                    .fold(0.0, f32::max);
                let (point, normal, part) = (
                    start(self, body).position + middle.as_dvec3(),
                    manifold.normal,
                    manifold.part,
                );
                let id = match other {
                    Other::Level => None,
                    Other::Obstacle(obstacle) => Some(self.obstacles[obstacle].id),
                    Other::Body(other) => Some(self.bodies[other].id),
                };
                collisions.push(Collision {
                    body: self.bodies[body].id,
                    part,
                    other: id,
                    point,
                    normal,
                    speed,
                    impulse,
                });
            }
        }
        for &body in &island.bodies {
            self.keep_inside(body, start(self, body));
            let Body { kind, state, .. } = &mut self.bodies[body];
            let left =
                |damping: f32| if damping > 0.0 { libm::powf(1.0 - damping, self.dt) } else { 1.0 };
            (state.velocity, state.spin) =
                (state.velocity * left(kind.damping), state.spin * left(kind.spin_damping));
        }
        self.settle(island, before);
        island
            .bodies
            .iter()
            .for_each(|&body| self.bodies[body].state = self.bodies[body].state.snapped());
    }

    /// Stops a body whose centre has crossed the level or a solid: one that was too fast for its contacts, or
    /// that a heavier one has driven through. It keeps its velocity, for the next tick's contact.
    fn keep_inside(&mut self, index: usize, before: Pose) {
        let Body { kind, state, .. } = &mut self.bodies[index];
        // The middle of a compound may be hollow, so its first part stands for it.
        let inside = if let [(_, first), _, ..] = kind.shape.parts() {
            first.position
        } else {
            kind.inertia().local_com.as_dvec3()
        };
        let centre = |pose: Pose| pose.position + pose.turn() * inside;
        let (origin, shift) = (centre(before), centre(state.pose()) - centre(before));
        let (direction, range) = shift.as_vec3().normalize_and_length();
        let thinnest = kind.shape.parts()[0].0.half_extents().min_element();
        if !(state.position.is_finite() && state.rotation.is_finite()) {
            (state.position, state.rotation) = (before.position, before.rotation);
        } else if range > thinnest / 8.0 {
            let ray = Ray { origin, direction, range, radius: thinnest / 4.0 };
            let solids = self.obstacles.iter().filter(|it| {
                it.character.is_none() && !it.is_moving() && it.layers.meets(kind.mask)
            });
            let solids = solids.filter_map(|it| {
                if let Outline::Shape(shape) = it.outline {
                    shape.cast(it.pose, &ray).filter(|hit| hit.distance > 0.0)
                } else {
                    None
                }
            });
            let free = self
                .level
                .cast(&ray, kind.mask)
                .into_iter()
                .chain(solids)
                .filter(|hit| hit.normal.dot(direction) < 0.0)
                .map(|hit| hit.distance)
                .fold(range, f32::min);
            state.position -= shift * f64::from(1.0 - free / range);
        }
    }
}
