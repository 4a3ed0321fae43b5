//! Characters among rigid bodies.

use foretick::glam::{DVec3, Vec3};
use foretick::movement::internal::{Form, simulate_among};
use foretick::movement::{
    MoveReport, Neighbour, PlayerInput, PlayerSettings, PlayerState, Pose, Shape, Solid,
    Surroundings,
};

use crate::step::Tick;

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
            let (mut solids, mut compounds) = (around.solids.to_vec(), Vec::new());
            for (body, place) in self.bodies.iter().zip(&self.places) {
                let (shape, pose) = (&body.kind.shape, body.state.pose());
                let previous = place.map_or(pose, |place| before[place as usize]);
                let radius = f64::from(shape.bounding_radius());
                if (pose.position - state.position)
                    .abs()
                    .cmpgt(DVec3::splat(reach + radius) + (pose.position - previous.position).abs())
                    .any()
                {
                    continue;
                }
                let shape = match shape.parts() {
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
        }
        for id in woken {
            if let Some(body) =
                self.find(id).map(|body| &mut self.bodies[body]).filter(|body| !body.is_outsider)
            {
                body.state.wake();
            }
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
