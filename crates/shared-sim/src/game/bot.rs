//! What a bot knows when it chooses an input.

use super::{Entity, Game, PlayerId, Scene};
use crate::Rng;

/// Draws the bot's latest frame.
type Draw<'a, S> = &'a dyn Fn(&mut Scene<S>);

/// A bot's senses: no more than a person's client has.
pub struct Bot<'a, G: Game> {
    /// The bot's own id.
    pub player: PlayerId,
    /// The length of a tick, in seconds.
    pub dt: f32,
    /// The bot's own seeded random numbers.
    pub rng: &'a mut Rng,
    predicted: &'a [Entity<G::State>],
    scene: &'a mut Scene<G::State>,
    draw: Option<Draw<'a, G::State>>,
}

impl<'a, G: Game> Bot<'a, G> {
    #[doc(hidden)]
    pub fn new(
        player: PlayerId,
        dt: f32,
        rng: &'a mut Rng,
        predicted: &'a [Entity<G::State>],
        scene: &'a mut Scene<G::State>,
        draw: Draw<'a, G::State>,
    ) -> Self {
        Self { player, dt, rng, predicted, scene, draw: Some(draw) }
    }

    /// The predicted state of the first entity that the bot drives.
    pub fn me(&self) -> Option<&'a G::State> {
        let own = self.predicted.iter().find(|entity| entity.player == Some(self.player));
        own.map(|entity| &entity.state)
    }

    /// Every entity that the bot predicts.
    pub fn predicted(&self) -> &'a [Entity<G::State>] {
        self.predicted
    }

    /// The bot's latest frame. It is drawn only if asked for.
    pub fn scene(&mut self) -> &Scene<G::State> {
        if let Some(draw) = self.draw.take() {
            draw(self.scene);
        }
        self.scene
    }
}
