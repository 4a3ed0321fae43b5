//! Keeps games by the hash of their setup: in memory while any client plays one, and in a folder.

use std::any::Any;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use foretick_proto::setup::{MAX_SETUP_BYTES, PackedSetup, SetupHash};
use foretick_proto::text::hex;
use foretick_shared_sim::Game;

use crate::Shelf;

type Playing = Vec<(SetupHash, Weak<dyn Any + Send + Sync>)>;

fn playing() -> MutexGuard<'static, Playing> {
    static PLAYING: Mutex<Playing> = Mutex::new(Vec::new());
    PLAYING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The folder only saves a download, so whatever goes wrong with it is a miss and no error.
pub struct Cache(pub Option<PathBuf>);

impl Cache {
    fn path(&self, hash: SetupHash) -> Option<PathBuf> {
        self.0.as_ref().map(|folder| folder.join(format!("{}.setup", hex(&hash))))
    }
}

fn share<G: Game>(hash: SetupHash, game: &Arc<G>) {
    let mut playing = playing();
    playing.retain(|(_, game)| game.strong_count() > 0);
    playing.push((hash, Arc::downgrade(game) as _));
}

impl<G: Game> Shelf<G> for Cache {
    fn find(&mut self, hash: SetupHash) -> Option<Arc<G>> {
        let shared = playing()
            .iter()
            .filter(|(held, _)| *held == hash)
            .find_map(|(_, game)| game.upgrade()?.downcast().ok());
        shared.or_else(|| {
            let path = self.path(hash).filter(|path| {
                fs::metadata(path).is_ok_and(|file| file.len() <= MAX_SETUP_BYTES as u64)
            })?;
            let setup = Some(PackedSetup::from_bytes(fs::read(path).ok()?))
                .filter(|setup| setup.hash() == hash)?;
            Some(Arc::new(setup.build().ok()?)).inspect(|game| share(hash, game))
        })
    }

    fn keep(&mut self, setup: &PackedSetup, game: &Arc<G>) {
        share(setup.hash(), game);
        if let (Some(folder), Some(path)) = (&self.0, self.path(setup.hash())) {
            fs::create_dir_all(folder).and_then(|()| fs::write(path, setup.bytes())).ok();
        }
    }
}
