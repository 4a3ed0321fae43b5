//! The exported game, and the matches of it that are open.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foretick::engine::dynamic::{AnyGame, Start};
use sha2::{Digest, Sha256};

use crate::declarations::Declarations;
use crate::instance::Instance;
use crate::layout::{Scalar, scalars};
use crate::{csharp, header};

/// The most matches that are open at once.
const MOST_MATCHES: usize = 4096;

/// Why a call has failed, by the header's numbers.
#[derive(Clone, Copy)]
pub enum Code {
    Argument = 1,
    Build,
    Refused,
    Panic,
}

pub type Outcome<T = ()> = Result<T, (Code, String)>;

pub struct Library {
    game: AnyGame,
    pub declarations: Declarations,
    /// The hash of the header.
    build: u64,
    pub input: Vec<Scalar>,
    /// Within an entity: its head, and the state of each kind.
    pub head: Vec<Scalar>,
    pub kinds: Vec<Vec<Scalar>>,
    open: Mutex<Open>,
}

/// A handle is never used twice, so a stale one is an error and not another match.
#[derive(Default)]
struct Open {
    last: u64,
    matches: BTreeMap<u64, Arc<Mutex<Instance>>>,
}

impl Library {
    pub fn new(game: AnyGame) -> Self {
        let all = Declarations::of(&game);
        let hash = Sha256::digest(header::write(&all));
        Self {
            build: hash.iter().take(8).fold(0, |build, &byte| build << 8 | u64::from(byte)),
            input: scalars(&all.input, 0, 0),
            head: scalars(&all.head, 0, 0),
            kinds: all.kinds.iter().map(|(_, kind)| scalars(kind, all.state_offset, 0)).collect(),
            open: Mutex::default(),
            declarations: all,
            game,
        }
    }

    /// The header or the wrapper, by the extension of its file.
    pub fn bindings(&self, extension: &str, library: &str) -> Outcome<String> {
        let text = match extension {
            "h" => header::write(&self.declarations),
            "cs" => csharp::write(&self.declarations),
            _ => return Err((Code::Argument, format!("there are no bindings in .{extension}"))),
        };
        let build = format!("{:#018x}", self.build);
        Ok(text.replace("@BUILD@", &build).replace("@LIBRARY@", &library.replace('"', "\"\"")))
    }

    fn lock(&self) -> MutexGuard<'_, Open> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn check_build(&self, build: u64) -> Outcome {
        let text = "the header or the wrapper is from another build of the game: write it again with foretick-bindings";
        if build == self.build { Ok(()) } else { Err((Code::Build, text.into())) }
    }

    pub fn start(&self, start: Start) -> Outcome<u64> {
        let mut open = self.lock();
        if open.matches.len() >= MOST_MATCHES {
            return Err((Code::Refused, format!("{MOST_MATCHES} matches are open: close some")));
        }
        foretick_keep_loaded::keep_loaded();
        open.last += 1;
        let (handle, instance) = (open.last, Instance::new((self.game.start)(start)));
        open.matches.insert(handle, Arc::new(instance.into()));
        Ok(handle)
    }

    pub fn with<T>(
        &self,
        handle: u64,
        call: impl FnOnce(&mut Instance) -> Outcome<T>,
    ) -> Outcome<T> {
        let instance = self.lock().matches.get(&handle).cloned().ok_or_else(|| unknown(handle))?;
        let poisoned = |_| (Code::Panic, "this match has panicked before: close it".into());
        call(&mut *instance.lock().map_err(poisoned)?)
    }

    pub fn close(&self, handle: u64) -> Outcome {
        let instance = self.lock().matches.remove(&handle);
        instance.map(drop).ok_or_else(|| unknown(handle))
    }
}

pub fn unknown(handle: u64) -> (Code, String) {
    (Code::Argument, format!("no match with the handle {handle} is open"))
}
