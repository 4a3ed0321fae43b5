//! How a client comes by the game that the server offers.

use std::sync::Arc;

use foretick_proto::control::{Farewell, Reason};
use foretick_proto::setup::{MAX_SETUP_BYTES, PackedSetup, SetupHash};

use super::action::Action;

pub enum Download<G> {
    /// The server has made no offer yet.
    Waiting,
    /// The driver is looking in its cache for a setup of this size.
    Finding(SetupHash, usize),
    /// The setup is coming in.
    Fetching(SetupHash, usize, Vec<u8>),
    /// The driver is building the game.
    Building(SetupHash),
    Ready(SetupHash, Arc<G>),
}

pub fn out_of_turn() -> Farewell {
    Reason::Malformed.because("the server sent a message out of turn")
}

impl<G> Download<G> {
    /// Whether it waits for the driver, and not for the server.
    pub fn is_loading(&self) -> bool {
        matches!(self, Self::Finding(..) | Self::Building(_))
    }

    pub fn awaits(&self, about: SetupHash) -> bool {
        matches!(self, Self::Finding(hash, _) | Self::Building(hash) if *hash == about)
    }

    pub fn offer(&mut self, hash: SetupHash, size: usize) -> Result<Action, Farewell> {
        match (&self, size) {
            (Self::Waiting, 1..=MAX_SETUP_BYTES) => *self = Self::Finding(hash, size),
            (Self::Waiting, _) => {
                let text = format!("the server's level has {size} bytes, over the limit");
                return Err(Reason::Setup.because(text));
            }
            _ => return Err(out_of_turn()),
        }
        Ok(Action::Find(hash))
    }

    pub fn chunk(&mut self, chunk: &[u8]) -> Result<Option<Action>, Farewell> {
        let (Self::Fetching(hash, size, bytes), [_, ..]) = (&mut *self, chunk) else {
            return Err(out_of_turn());
        };
        bytes.extend_from_slice(chunk);
        if bytes.len() < *size {
            return Ok(None);
        }
        let setup = PackedSetup::from_bytes(std::mem::take(bytes));
        if setup.hash() != *hash {
            let text = "the server sent a level that does not match its hash";
            return Err(Reason::Malformed.because(text));
        }
        *self = Self::Building(*hash);
        Ok(Some(Action::Build(setup)))
    }

    /// Takes the driver's answer about a setup. Returns whether it is the one that was awaited.
    pub fn loaded(&mut self, about: SetupHash, game: Option<Arc<G>>) -> bool {
        *self = match (&*self, game) {
            (&(Self::Finding(hash, _) | Self::Building(hash)), Some(game)) if hash == about => {
                Self::Ready(hash, game)
            }
            (&Self::Finding(hash, size), None) if hash == about => {
                Self::Fetching(hash, size, Vec::new())
            }
            _ => return false,
        };
        true
    }

    /// The share of the setup that has come.
    pub fn progress(&self) -> f32 {
        match self {
            Self::Waiting | Self::Finding(..) => 0.0,
            Self::Fetching(_, size, bytes) => bytes.len() as f32 / *size as f32,
            Self::Building(_) | Self::Ready(..) => 1.0,
        }
    }
}
