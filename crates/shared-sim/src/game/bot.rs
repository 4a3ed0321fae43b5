//! What a bot knows when it chooses an input.

use super::{Entity, Game, PlayerId, Scene, SharedValues};
use crate::Rng;

/// Draws the bot's latest frame.
type Draw<'a, S> = &'a dyn Fn(&mut Scene<S>);

/// A bot's events since it last chose an input.
pub struct BotEvents<E> {
    /// Those from the rules.
    pub heard: Vec<E>,
    /// Those for the rules, which the driver takes.
    pub sent: Vec<E>,
}

impl<E> Default for BotEvents<E> {
    fn default() -> Self {
        Self { heard: Vec::new(), sent: Vec::new() }
    }
}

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
    shared: &'a SharedValues,
    heard: &'a [G::Event],
    sent: &'a mut Vec<G::Event>,
}

impl<'a, G: Game> Bot<'a, G> {
    #[doc(hidden)]
    pub fn new(
        player: PlayerId,
        dt: f32,
        rng: &'a mut Rng,
        predicted: &'a [Entity<G::State>],
        (scene, draw): (&'a mut Scene<G::State>, Draw<'a, G::State>),
        shared: &'a SharedValues,
        BotEvents { heard, sent }: &'a mut BotEvents<G::Event>,
    ) -> Self {
        Self { player, dt, rng, predicted, scene, draw: Some(draw), shared, heard, sent }
    }

    /// The shared values that its client holds.
    pub fn shared(&self) -> &'a SharedValues {
        self.shared
    }

    /// The events that have come since it last chose an input.
    pub fn events(&self) -> &'a [G::Event] {
        self.heard
    }

    /// Sends an event to the rules. One that a client could not send is dropped, with a warning.
    pub fn send(&mut self, event: G::Event) {
        self.sent.push(event);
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
