//! The common set: the entities that every client predicts, in a game that predicts everyone.

use std::ops::RangeInclusive;

use super::{Game, PlayerId, Set, World, WorldError};

/// The most entities in the common set.
pub const MAX_COMMON_ENTITIES: usize = 4096;

/// How a client trades input delay against rollback, in ticks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InputDelay {
    /// The least delay.
    pub least: u8,
    /// The most.
    pub most: u8,
    /// The ticks that are guessed before the delay grows past the least.
    pub rollback: u8,
}

impl InputDelay {
    /// The most delay that can be asked for.
    pub const MAX: u8 = 30;

    /// The delay for a client that gets the others' inputs this many ticks after it makes its own.
    pub fn for_lag(self, lag: f64) -> f64 {
        (lag - f64::from(self.rollback))
            .min(self.most.min(Self::MAX).into())
            .max(self.least.min(Self::MAX).into())
    }
}

/// The common set in the latest tick. It is empty in a game that does not predict everyone.
pub struct Common<G: Game> {
    /// What its step was given, in the order of the players.
    pub inputs: Vec<(PlayerId, G::Input)>,
    /// What the step made of it.
    pub stepped: Set<G::State>,
    /// As the rules left it.
    pub set: Set<G::State>,
}

impl<G: Game> Common<G> {
    pub(super) fn new() -> Self {
        Self { inputs: Vec::new(), stepped: Set::default(), set: Set::default() }
    }

    /// Takes the members from the world at the end of a tick. Each leaves any player's own set, and a driven entity
    /// that is no member goes to its driver's.
    pub(super) fn gather(&mut self, world: &mut World<G>) {
        let mut members = world.entities.iter().filter(|entity| G::is_common(&entity.state));
        self.set.entities.clear();
        self.set.entities.extend(members.by_ref().take(MAX_COMMON_ENTITIES).cloned());
        (self.set.spawned, self.set.raised) = (self.stepped.spawned, self.stepped.raised);
        if members.next().is_some() {
            world.refuse(format!(
                "the common set takes {MAX_COMMON_ENTITIES} entities, so the rest are not predicted"
            ));
        }
        world.keepers.retain(|&id, _| self.set.get(id).is_none());
        world
            .seats
            .values_mut()
            .for_each(|seat| seat.members.retain(|&id| self.set.get(id).is_none()));
        let loose = world.entities.iter().filter_map(|entity| {
            let player = entity.player?;
            (!G::is_common(&entity.state) && !world.keepers.contains_key(&entity.id))
                .then_some((player, entity.id))
        });
        for (player, id) in loose.collect::<Vec<_>>() {
            world.predict(player, id);
        }
    }
}

impl<G: Game> World<G> {
    /// With [`Game::PREDICT_EVERYONE`], has each client delay its own input by a number of `ticks` that suits its
    /// link: the least, unless it would then have to guess more than `rollback` ticks. The default is no delay.
    ///
    /// # Errors
    /// If the range is empty, or goes past 30.
    pub fn set_input_delay(
        &mut self,
        ticks: RangeInclusive<u8>,
        rollback: u8,
    ) -> Result<(), WorldError> {
        let (least, most) = ticks.into_inner();
        if least > most || most > InputDelay::MAX {
            let limit = InputDelay::MAX;
            return Err(self.refuse(format!(
                "the input delay must be a range from low to high, from 0 to {limit} ticks, not {least}..={most}"
            )));
        }
        self.input_delay = InputDelay { least, most, rollback };
        Ok(())
    }

    #[doc(hidden)]
    pub fn input_delay(&self) -> InputDelay {
        self.input_delay
    }
}
