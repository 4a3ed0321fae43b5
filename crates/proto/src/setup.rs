//! A game's setup, packed once for all the clients that fetch it.

use foretick_shared_sim::Game;
use sha2::{Digest, Sha256};

use crate::control::{Farewell, Reason};
use crate::record::{self, LARGE};

/// The largest compressed setup, in bytes.
pub const MAX_SETUP_BYTES: usize = 1 << 27;

/// The SHA-256 of a packed setup, by which clients cache it.
pub type SetupHash = [u8; 32];

/// A setup that cannot be packed, unpacked or played.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the game's setup is not usable: {0}")]
pub struct SetupError(pub String);

impl From<SetupError> for Farewell {
    fn from(error: SetupError) -> Self {
        Reason::Setup.because(error.to_string())
    }
}

/// A compressed [`Game::Setup`]. It holds the names of fields, since replays keep it and settings grow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackedSetup {
    bytes: Vec<u8>,
    hash: SetupHash,
}

impl PackedSetup {
    /// Packs a setup.
    ///
    /// # Errors
    /// If it does not serialise or is too large.
    pub fn pack<G: Game>(setup: &G::Setup) -> Result<Self, SetupError> {
        Self::pack_value(setup)
    }

    /// The same for any value, to tell whether a level would fit.
    ///
    /// # Errors
    /// As [`PackedSetup::pack`].
    pub fn pack_value(setup: &impl serde::Serialize) -> Result<Self, SetupError> {
        let too_large = |size: usize, form, limit: usize| {
            SetupError(format!(
                "it takes {} MiB{form}, and the limit is {} MiB",
                size.div_ceil(1 << 20),
                limit >> 20
            ))
        };
        let encoded = record::encode_named(setup).map_err(|error| SetupError(error.0))?;
        if encoded.len() > LARGE {
            return Err(too_large(encoded.len(), "", LARGE));
        }
        let bytes = record::compress(&encoded);
        if bytes.len() > MAX_SETUP_BYTES {
            return Err(too_large(bytes.len(), " compressed", MAX_SETUP_BYTES));
        }
        Ok(Self::from_bytes(bytes))
    }

    /// Wraps bytes that came from [`PackedSetup::bytes`].
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { hash: Sha256::digest(&bytes).into(), bytes }
    }

    /// The compressed bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Their hash.
    pub fn hash(&self) -> SetupHash {
        self.hash
    }

    /// The setup itself.
    ///
    /// # Errors
    /// If the bytes are not a setup of this game.
    pub fn unpack<G: Game>(&self) -> Result<G::Setup, SetupError> {
        let setup = record::expand(&self.bytes, LARGE)
            .and_then(|encoded| record::decode_named::<_, LARGE>(&encoded));
        setup.map_err(|error| SetupError(error.0))
    }

    /// Builds the game. The server does it this way too, so that whatever serde leaves out is
    /// missing at both ends.
    ///
    /// # Errors
    /// If the bytes are not a setup of this game, or the game refuses it.
    pub fn build<G: Game>(&self) -> Result<G, SetupError> {
        G::new(self.unpack::<G>()?).map_err(SetupError)
    }
}
