//! Keeps games by the hash of their setup: in memory while any client plays one, and in a folder.

use std::any::Any;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use foretick_proto::control::Farewell;
use foretick_proto::setup::{MAX_SETUP_BYTES, PackedSetup, SetupHash};
use foretick_proto::text::hex;
use foretick_shared_sim::Game;

/// The most bytes of setups in a folder. The oldest make room.
const MOST_KEPT: u64 = 1 << 30;

/// A game, and the setup that it was built from.
pub type Loaded<G> = (Arc<G>, Arc<PackedSetup>);

type Playing = Vec<(Weak<dyn Any + Send + Sync>, Weak<PackedSetup>)>;

fn playing() -> MutexGuard<'static, Playing> {
    static PLAYING: Mutex<Playing> = Mutex::new(Vec::new());
    PLAYING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The folder only saves a download, so whatever goes wrong with it is a miss and no error.
#[derive(Clone)]
pub struct LevelCache(pub Option<PathBuf>);

impl LevelCache {
    fn path(&self, hash: SetupHash) -> Option<PathBuf> {
        self.0.as_ref().map(|folder| folder.join(format!("{}.setup", hex(&hash))))
    }

    pub fn find<G: Game>(&self, hash: SetupHash) -> Option<Loaded<G>> {
        let shared = playing().iter().find_map(|(game, setup)| {
            let setup = setup.upgrade().filter(|setup| setup.hash() == hash)?;
            Some((game.upgrade()?.downcast().ok()?, setup))
        });
        shared.or_else(|| {
            let path = self.path(hash).filter(|path| {
                fs::metadata(path).is_ok_and(|file| file.len() <= MAX_SETUP_BYTES as u64)
            })?;
            let setup = Some(PackedSetup::from_bytes(fs::read(path).ok()?))
                .filter(|setup| setup.hash() == hash)?;
            share(setup).ok()
        })
    }

    /// Builds the game from a setup that has been fetched, and keeps both.
    pub fn build<G: Game>(&self, setup: PackedSetup) -> Result<Loaded<G>, Farewell> {
        let (game, setup) = share(setup)?;
        if let (Some(folder), Some(path)) = (&self.0, self.path(setup.hash())) {
            fs::create_dir_all(folder).and_then(|()| fs::write(path, setup.bytes())).ok();
            trim(folder, MOST_KEPT);
        }
        Ok((game, setup))
    }
}

fn share<G: Game>(setup: PackedSetup) -> Result<Loaded<G>, Farewell> {
    let (game, setup) = (Arc::new(setup.build::<G>()?), Arc::new(setup));
    let mut playing = playing();
    playing.retain(|(game, _)| game.strong_count() > 0);
    playing.push((Arc::downgrade(&game) as _, Arc::downgrade(&setup)));
    Ok((game, setup))
}

/// Removes the oldest setups that are over `most` bytes in all, and no other file.
fn trim(folder: &Path, most: u64) {
    let kept = fs::read_dir(folder).into_iter().flatten().filter_map(|entry| {
        let (name, file) =
            entry.and_then(|entry| Ok((entry.file_name(), entry.metadata()?))).ok()?;
        let hash = name.to_str()?.strip_suffix(".setup")?;
        let is_ours = hash.len() == 64 && hash.bytes().all(|digit| digit.is_ascii_hexdigit());
        is_ours.then_some((file.modified().ok()?, file.len(), folder.join(name)))
    });
    let (mut kept, mut total) = (kept.collect::<Vec<_>>(), 0);
    kept.sort();
    for (_, bytes, path) in kept.into_iter().rev() {
        total += bytes;
        if total > most {
            fs::remove_file(path).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn a_full_folder_loses_its_oldest_setups_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let names = ["mine".to_owned(), hex(&[3; 32]), hex(&[1; 32]), hex(&[2; 32])];
        let paths = names.map(|name| folder.path().join(name + ".setup"));
        for (day, path) in (10_000..).zip(&paths) {
            let file = fs::File::create(path).unwrap();
            file.set_len(100).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_hours(24 * day)).unwrap();
        }
        trim(folder.path(), 250);
        assert_eq!(paths.map(|path| path.exists()), [true, false, true, true]);
    }
}
