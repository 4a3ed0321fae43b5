//! Writes a room's replay on a thread of its own, so that a slow disk never holds up a tick.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{SyncSender, TrySendError, sync_channel};
use std::thread::JoinHandle;
use std::time::SystemTime;

use foretick_proto::replay::{Head, RecordedTick, ReplayWriter};

/// The most ticks that wait for the disk, and bytes of their events, values and setups. Past either,
/// the recording stops.
const MOST_WAITING: (usize, usize) = (1024, 512 << 20);

/// Makes a write past the limit on a file's size (`ulimit -f`) fail, where it would end the process.
/// It holds for this thread, and for those that it starts from now on.
pub fn survive_file_size_limit() {
    #[cfg(unix)]
    nix::sys::signal::SigSet::from(nix::sys::signal::SIGXFSZ).thread_block().ok();
}

/// Makes the folder if need be, and checks that files can be made in it.
pub fn prepare(folder: &Path) -> io::Result<()> {
    if folder.is_file() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    fs::create_dir_all(folder)?;
    fs::remove_file(create(folder, "probe")?.0)
}

/// A new file that is named for the time and the room. It never replaces another.
fn create(folder: &Path, room: &str) -> io::Result<(PathBuf, File)> {
    let seconds = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |span| span.as_secs());
    let room: String =
        room.chars().take(40).map(|c| if c.is_alphanumeric() { c } else { '_' }).collect();
    for number in 1..1000 {
        let path = folder.join(format!("{seconds}-{room}-{number}.replay"));
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            outcome => return outcome.map(|file| (path, file)),
        }
    }
    Err(io::ErrorKind::AlreadyExists.into())
}

pub struct Recorder {
    /// `None` in the queue marks the end of the match.
    queue: SyncSender<Option<RecordedTick>>,
    waiting: Arc<AtomicUsize>,
    thread: Option<JoinHandle<()>>,
}

impl Recorder {
    /// Records to a new file in `folder`. Whatever goes wrong is logged, and stops only the recording.
    pub fn start(folder: &Path, room: &str, head: Head) -> Option<Self> {
        let (folder, room, span) = (folder.to_owned(), room.to_owned(), tracing::Span::current());
        let (queue, ticks) = sync_channel(MOST_WAITING.0);
        let waiting = Arc::<AtomicUsize>::default();
        let written = waiting.clone();
        let record = move || {
            let _span = span.entered();
            survive_file_size_limit();
            let outcome = create(&folder, &room).and_then(|(path, mut file)| {
                tracing::info!("recording to {}", path.display());
                let ticks = ticks.iter().inspect(|tick: &Option<RecordedTick>| {
                    written.fetch_sub(
                        tick.as_ref().map_or(0, RecordedTick::weight),
                        Ordering::Relaxed,
                    );
                });
                write(&head, ticks, &mut file).and_then(|()| file.sync_all())
            });
            if let Err(error) = outcome {
                tracing::error!(
                    "the recording in {} has stopped, and the match goes on: {error}",
                    folder.display()
                );
            }
        };
        let thread = std::thread::Builder::new().name("foretick-replay".into()).spawn(record);
        thread
            .inspect_err(|error| tracing::error!("cannot start to record: {error}"))
            .ok()
            .map(|thread| Self { queue, waiting, thread: Some(thread) })
    }

    /// Returns false if the recording has stopped.
    pub fn push(&mut self, tick: RecordedTick) -> bool {
        let outcome =
            match self.waiting.fetch_add(tick.weight(), Ordering::Relaxed) < MOST_WAITING.1 {
                true => self.queue.try_send(Some(tick)),
                false => Err(TrySendError::Full(None)),
            };
        if let Err(TrySendError::Full(_)) = outcome {
            tracing::error!(
                "the recording has stopped, and the match goes on: the disk is too far behind"
            );
            self.thread = None;
        }
        outcome.is_ok()
    }
}

impl Drop for Recorder {
    /// Marks the recording complete and waits until it is on the disk, unless it has stopped.
    fn drop(&mut self) {
        if let Some(thread) = self.thread.take() {
            self.queue.send(None).ok();
            thread.join().ok();
        }
    }
}

fn write(
    head: &Head,
    ticks: impl Iterator<Item = Option<RecordedTick>>,
    file: &mut impl Write,
) -> io::Result<()> {
    let (mut writer, start) = ReplayWriter::new(head);
    file.write_all(&start)?;
    for tick in ticks {
        match tick {
            Some(tick) => file.write_all(&writer.push(tick))?,
            None => return file.write_all(&writer.finish()),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use foretick_proto::control::Build;
    use foretick_proto::replay::Replay;
    use foretick_shared_sim::replicate::Schema;

    use super::*;

    #[test]
    fn a_full_disk_is_an_error_and_what_was_written_still_plays() {
        let head = Head {
            build: Build {
                game: "test".into(),
                version: 1,
                simulation: 1,
                fields: 0,
                determinism: true,
            },
            pace: crate::RoomSettings::default().check().unwrap(),
            start: Default::default(),
            seed: 0,
            room: String::new(),
            input: Schema::of::<()>(),
            state: Schema::of::<()>(),
            setup: Vec::new(),
        };
        let (queue, ticks) = sync_channel(1000);
        (0..900).for_each(|_| queue.send(Some(RecordedTick::default())).unwrap());
        let mut disk = [0; 500];
        assert_eq!(
            write(&head, ticks.iter(), &mut disk.as_mut_slice()).unwrap_err().kind(),
            io::ErrorKind::WriteZero
        );
        let replay = Replay::open(disk.to_vec()).unwrap();
        assert!((30..900).contains(&replay.ticks()) && !replay.is_complete(), "{}", replay.ticks());
    }
}
