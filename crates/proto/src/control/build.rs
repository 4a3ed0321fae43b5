//! What a program was built from.

use foretick_shared_sim::Game;
use foretick_shared_sim::replicate::Schema;
use serde::{Deserialize, Serialize};

use super::MAX_NAME;
use crate::record;
use crate::text::plain;

/// What must be equal at both ends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    /// [`Game::NAME`].
    pub game: String,
    /// [`Game::VERSION`].
    pub version: u32,
    /// [`SIMULATION_VERSION`](foretick_shared_sim::SIMULATION_VERSION).
    pub simulation: u32,
    /// A checksum of the declared fields, and of [`Game::PREDICT_EVERYONE`].
    pub fields: u32,
    /// Whether the `determinism` feature is on.
    pub determinism: bool,
}

impl Build {
    /// That of this program.
    pub fn of<G: Game>() -> Self {
        let schemas = record::encode(&(Schema::of::<G::Input>(), Schema::of::<G::State>()));
        Self {
            game: G::NAME.to_owned(),
            version: G::VERSION,
            simulation: foretick_shared_sim::SIMULATION_VERSION,
            fields: crc32fast::hash(&schemas.expect("a schema is plain data"))
                ^ u32::from(G::PREDICT_EVERYONE),
            determinism: foretick_shared_sim::DETERMINISM,
        }
    }

    /// How `other` differs, in words that call the two `ours` and `theirs`.
    pub fn difference(&self, other: &Build, ours: &str, theirs: &str) -> Option<String> {
        let (game, on) = (&self.game, |on| if on { "on" } else { "off" });
        Some(if *game != other.game {
            format!(
                "another game: {ours} has {game:?} and {theirs} has {:?}",
                plain(&other.game, MAX_NAME)
            )
        } else if self.version != other.version {
            format!(
                "another version of {game:?}: {ours} has {} and {theirs} has {}",
                self.version, other.version
            )
        } else if self.simulation != other.simulation {
            format!(
                "another version of Foretick's simulation: {ours} has {} and {theirs} has {}",
                self.simulation, other.simulation
            )
        } else if self.fields != other.fields {
            format!(
                "another version of {game:?}: {ours} and {theirs} declare different replicated fields"
            )
        } else if self.determinism != other.determinism {
            format!(
                "the `determinism` feature is {} in {ours} and {} in {theirs}",
                on(self.determinism),
                on(other.determinism)
            )
        } else {
            return None;
        })
    }
}
