//! Sleep, as replicated state.
//!
//! The bodies that fall asleep together name each other in a ring. So each needs only look at the next to
//! know that none of them has been woken or removed, and no search is made for one that is far from
//! everything that moves.

use foretick::glam::Vec3;
use foretick::movement::Pose;

use crate::broad_phase::Other;
use crate::state::ASLEEP;
use crate::step::{Island, Tick};

/// A body is slow while no point of it is faster than this, in m/s.
const SLOW: f32 = 0.05;
/// The seconds for which all of an island must be slow.
const PATIENCE: f32 = 0.5;

impl Tick<'_, '_> {
    pub fn is_sleeper(&self, body: usize) -> bool {
        self.places[body].is_none() && !self.bodies[body].is_outsider
    }

    /// Has a body stepped, and all that fell asleep with it.
    pub fn wake(&mut self, body: usize) {
        let mut next = Some(body);
        while let Some(body) = next.filter(|&body| self.is_sleeper(body)) {
            self.places[body] = Some(self.awake.len() as u32);
            self.awake.push(body);
            let state = &self.bodies[body].state;
            next = (state.rest == ASLEEP).then(|| self.find(state.next)).flatten();
        }
    }

    /// Wakes those that are not asleep, that something acts on, or whose support has gone.
    pub fn wake_disturbed(&mut self) {
        let mut broken = Vec::new();
        for (index, body) in self.bodies.iter().enumerate().filter(|(_, body)| !body.is_outsider) {
            let is_still =
                |id| self.find_obstacle(id).is_some_and(|obstacle| !obstacle.is_restless);
            let is_asleep = |id| match self.find(id).map(|index| &self.bodies[index]) {
                Some(other) => other.state.is_asleep(),
                None => is_still(id),
            };
            let is_driven =
                body.force != Vec3::ZERO || body.torque != Vec3::ZERO || body.drive.throttle != 0.0;
            if !body.state.is_asleep()
                || is_driven
                || [body.state.next, body.state.support]
                    .into_iter()
                    .any(|id| id != body.id && !is_asleep(id))
            {
                broken.push(index);
            }
        }
        let motors =
            self.joints.iter().filter(|joint| joint.motor.is_some_and(|[speed, _]| speed != 0.0));
        broken.extend(motors.filter_map(|joint| self.find(joint.body)));
        broken.into_iter().for_each(|body| self.wake(body));
        // A ring that has lost a member is a chain, which is followed back from the gap.
        if self.awake.iter().any(|&body| self.bodies[body].state.rest == ASLEEP) {
            let linked = (0..self.bodies.len()).filter(|&body| {
                self.is_sleeper(body) && self.bodies[body].state.next != self.bodies[body].id
            });
            let mut before: Vec<_> =
                linked.map(|body| (self.bodies[body].state.next, body)).collect();
            before.sort_unstable();
            let mut done = 0;
            while let Some(&body) = self.awake.get(done) {
                if let Ok(at) = before.binary_search_by_key(&self.bodies[body].id, |link| link.0) {
                    self.wake(before[at].1);
                }
                done += 1;
            }
        }
    }

    /// Counts each body's slow ticks, and puts the island to sleep once all have had enough.
    pub fn settle(&mut self, island: &Island, before: &[Pose]) {
        let enough = ((PATIENCE / self.dt) as u8).clamp(1, ASLEEP - 1);
        let mut supports: Vec<_> = island.bodies.iter().map(|&body| self.bodies[body].id).collect();
        let mut is_restless =
            island.joints.iter().any(|joint| joint.motor.is_some_and(|[speed, _]| speed != 0.0));
        let pairs = self.pairs[island.pairs.clone()].iter().filter(|pair| {
            pair.manifolds
                .iter()
                .flat_map(|manifold| &manifold.points)
                .any(|point| point.load > 0.0)
        });
        let wheels =
            self.wheel_links.iter().copied().filter(|(body, _)| island.bodies.contains(body));
        for (body, other) in pairs.map(|pair| (pair.body, pair.other)).chain(wheels) {
            if let (Other::Obstacle(index), Some(at)) =
                (other, island.bodies.iter().position(|&member| member == body))
            {
                is_restless |=
                    self.obstacles[index].is_restless || self.obstacles[index].character.is_some();
                supports[at] = self.obstacles[index].id;
            }
        }
        for &index in &island.bodies {
            let (body, before) = (
                &mut self.bodies[index],
                before[self.places[index].map_or(0, |place| place as usize)],
            );
            // In a pile, the solver can leave a body with a little speed that never takes it anywhere.
            let (radius, turned) = (
                body.kind.shape.bounding_radius(),
                (body.state.rotation * before.rotation.conjugate()).xyz(),
            );
            let moved = body.state.position.distance(before.position) as f32
                + 2.0 * turned.length() * radius;
            let speed = (moved / self.dt)
                .max((body.state.velocity.length() + body.state.angular().length() * radius) / 4.0);
            let is_driven =
                body.force != Vec3::ZERO || body.torque != Vec3::ZERO || body.drive.throttle != 0.0;
            // One that has just been woken may be about to fall.
            let rest = if body.state.rest == ASLEEP { enough / 2 } else { body.state.rest };
            body.state.wake();
            body.state.rest = if speed < SLOW && !is_driven && !is_restless {
                rest.min(enough - 1) + 1
            } else {
                0
            };
        }
        if island.bodies.iter().all(|&body| self.bodies[body].state.rest == enough) {
            for (at, &index) in island.bodies.iter().enumerate() {
                let next = self.bodies[island.bodies[(at + 1) % island.bodies.len()]].id;
                let state = &mut self.bodies[index].state;
                (state.velocity, state.spin) = (Vec3::ZERO, Vec3::ZERO);
                (state.rest, state.next, state.support) = (ASLEEP, next, supports[at]);
            }
        }
    }
}
