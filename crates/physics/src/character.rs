//! Characters among rigid bodies.

use foretick::glam::{DVec3, Vec3};
use foretick::movement::internal::{Form, simulate_among};
use foretick::movement::{
    MoveReport, Neighbour, PlayerInput, PlayerSettings, PlayerState, Pose, Shape, Solid,
    Surroundings,
};

use crate::step::Tick;
use crate::{Body, Collision};

/// A kicked body leaves this many times as fast as the character met it, if it is light.
const KICK: f32 = 1.3;

/// A character in one [`step`](crate::step). It pushes bodies, stands and rides on them, and is blocked by them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Character<'a> {
    /// Names it, as a body's id does.
    pub id: u32,
    /// How it moves.
    pub settings: &'a PlayerSettings,
    /// The step replaces it.
    pub state: PlayerState,
    /// What its player asks for.
    pub input: PlayerInput,
    /// What happened to it. The step has already handed the pushes to its bodies.
    pub report: MoveReport,
}

impl<'a> Character<'a> {
    /// A character that has yet to take its tick.
    pub fn new(
        id: u32,
        settings: &'a PlayerSettings,
        state: PlayerState,
        input: PlayerInput,
    ) -> Self {
        Self { id, settings, state, input, report: MoveReport::default() }
    }

    pub(crate) fn neighbour(&self) -> Neighbour {
        self.state.neighbour(self.id, self.settings)
    }
}

/// The level direction of a push along this unit normal, if it is within 45° of level.
pub(crate) fn sideways(normal: Vec3) -> Option<Vec3> {
    (normal.y.abs() < std::f32::consts::FRAC_1_SQRT_2).then(|| normal.with_y(0.0).normalize())
}

/// Gives each character the momentum that bodies have lost to it. The characters are in the order of their ids.
pub(crate) fn knock_back(characters: &mut [&mut Character], collisions: &[Collision]) {
    for collision in collisions {
        let hit = collision
            .other
            .and_then(|id| characters.binary_search_by_key(&id, |character| character.id).ok());
        if let Some((at, away)) = hit.zip(sideways(-collision.normal)) {
            characters[at].state.velocity +=
                away * (collision.impulse / characters[at].settings.mass);
        }
    }
}

/// Whether a body is too small and light to stand on, so that a character kicks it along.
fn is_kicked(body: &Body, settings: &PlayerSettings) -> bool {
    body.kind.shape.bounding_radius() <= settings.radius
        && body.kind.mass <= settings.mass
        && !body.is_outsider
}

impl Tick<'_, '_> {
    /// Puts each character's weight on the body that it rides, if that is awake.
    pub fn carry(&mut self, characters: &[&mut Character]) {
        for Character { settings, state, .. } in characters.iter().map(|character| &**character) {
            if let Some(body) = state.riding.and_then(|id| self.find(id))
                && state.position.is_finite()
            {
                self.add_limited_load(
                    body,
                    Vec3::NEG_Y * (settings.mass * settings.gravity),
                    state.position,
                );
            }
        }
    }

    /// Moves the characters, once the bodies have moved from the poses in `before`.
    pub fn walk(
        &mut self,
        characters: &mut [&mut Character],
        before: &[Pose],
        around: &Surroundings,
    ) {
        let players: Vec<_> = characters
            .iter()
            .map(|character| character.neighbour())
            .chain(around.players.iter().copied())
            .collect();
        let mut woken = Vec::new();
        for character in characters {
            let Character { id, settings, state, input, .. } = **character;
            let reach = f64::from(
                settings.height + 1.0 + (state.velocity.length() + settings.run_speed) * self.dt,
            );
            let (mut solids, mut compounds, mut kicked) =
                (around.solids.to_vec(), Vec::new(), Vec::new());
            for (index, (body, place)) in self.bodies.iter().zip(&self.places).enumerate() {
                let (shape, pose) = (&body.kind.shape, body.state.pose());
                let mut previous = place.map_or(pose, |place| before[place as usize]);
                let radius = f64::from(shape.bounding_radius());
                if (pose.position - state.position)
                    .abs()
                    .cmpgt(DVec3::splat(reach + radius) + (pose.position - previous.position).abs())
                    .any()
                {
                    continue;
                } else if is_kicked(body, settings) {
                    kicked.push(index);
                    continue;
                }
                let shape = match shape.parts() {
                    // A ball that rolls under a character does not throw it.
                    [(Form::Shape(ball @ Shape::Sphere { .. }), inner)]
                        if *inner == Pose::default() =>
                    {
                        previous.rotation = pose.rotation;
                        *ball
                    }
                    [(Form::Shape(shape), inner)] if *inner == Pose::default() => *shape,
                    _ => {
                        compounds.push((body.id, shape));
                        Shape::Sphere { radius: radius as f32 }
                    }
                };
                solids.push(Solid {
                    id: body.id,
                    shape,
                    previous,
                    pose,
                    layers: body.kind.layers,
                    mass: body.kind.mass,
                });
            }
            let around =
                Surroundings { level: self.level, solids: &solids, players: &players, own_id: id };
            (character.state, character.report) =
                simulate_among(&state, &input, settings, &around, &compounds, self.dt);
            // Its weight has moved.
            if character.state.riding != state.riding || character.state.velocity != Vec3::ZERO {
                woken.extend([state.riding, character.state.riding].into_iter().flatten());
            }
            self.push(&character.report);
            kicked.into_iter().for_each(|body| self.kick(character, body));
        }
        for id in woken {
            if let Some(body) =
                self.find(id).map(|body| &mut self.bodies[body]).filter(|body| !body.is_outsider)
            {
                body.state.wake();
            }
        }
    }

    /// Sends a small body on, if a character has reached it. The push is level, or its round foot would tread it down.
    fn kick(&mut self, Character { settings, state, .. }: &Character, index: usize) {
        let body = &mut self.bodies[index];
        let (apart, radius) =
            ((body.state.position - state.position).as_vec3(), body.kind.shape.bounding_radius());
        let (away, distance) = apart.with_y(0.0).normalize_and_length();
        let closing =
            (state.velocity - body.state.velocity).dot(away).min(state.velocity.dot(away));
        let is_level = (-radius / 2.0..settings.height).contains(&apart.y);
        let meets = settings.mask.meets(body.kind.layers);
        if meets && is_level && distance < settings.radius + settings.skin + radius && closing > 0.0
        {
            body.state.velocity +=
                away * (closing * KICK * settings.mass / (settings.mass + body.kind.mass));
            body.state = foretick::Replicate::snapped(&body.state);
        }
    }

    /// Has each body that a character has run into take its share of the momentum, where it was touched.
    fn push(&mut self, report: &MoveReport) {
        for push in report.pushes() {
            let contact =
                report.contacts().iter().find(|contact| contact.solid == Some(push.solid));
            let Some((contact, index)) = contact.zip(self.find(push.solid)) else { continue };
            let (body, toward) = (&mut self.bodies[index], push.velocity.normalize_or_zero());
            let closing = (push.velocity - body.velocity_at(contact.point)).dot(toward);
            if closing > 0.0 && !body.is_outsider {
                let mass =
                    (push.mass.recip() + body.mass_at(toward, contact.point).recip()).recip();
                body.add_impulse_at(toward * (closing * mass), contact.point);
                body.state = foretick::Replicate::snapped(&body.state);
            }
        }
    }
}
