//! Bots on several threads. A thread that is too busy sends its inputs late, which looks like the server's fault.

use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::thread::{Builder, Scope};
use std::time::{Duration, Instant};

use anyhow::Context;

use crate::{Bots, ClientStats, ConnectSettings, Farewell, Game, Notice};

/// The full bots and the light bots that one thread plays, while there are cores to spare. Each is most of a core's work.
const PER_THREAD: (usize, usize) = (128, 1024);
/// How long a thread plays before it looks again for a request.
const BETWEEN_REQUESTS: Duration = Duration::from_millis(5);
/// As large as a main thread's, for a game's bot that searches deeply.
const STACK: usize = 8 << 20;
const PANICKED: &str = "a thread of bots panicked";

pub(super) fn threads_for(count: usize, light: bool, cores: usize) -> usize {
    count.div_ceil(if light { PER_THREAD.1 } else { PER_THREAD.0 }).min(cores)
}

/// Sums over the bots, at one moment.
#[derive(Clone, Default)]
pub(super) struct Totals {
    pub stats: ClientStats,
    pub connected: usize,
    pub input_buffers: Duration,
    pub view_buffers: Duration,
    /// Why a bot was lost, if one was. Those on its thread have stopped playing.
    pub lost: Option<Farewell>,
}

impl Totals {
    fn of<G: Game>(bots: &Bots<G>, lost: Option<Farewell>) -> Self {
        Self {
            stats: bots.stats(),
            connected: bots.clients().filter(|client| client.is_connected()).count(),
            input_buffers: bots.clients().map(|client| client.buffers().input).sum(),
            view_buffers: bots.clients().map(|client| client.buffers().view).sum(),
            lost,
        }
    }

    fn add(&mut self, other: Self) {
        self.stats = self.stats + other.stats;
        self.connected += other.connected;
        self.input_buffers += other.input_buffers;
        self.view_buffers += other.view_buffers;
        self.lost = self.lost.take().or(other.lost);
    }
}

/// The bots play from when they join until it is dropped.
pub(super) struct Crowd {
    /// Each thread is asked for its totals at a time, and has at most one request waiting.
    threads: Vec<(Sender<Instant>, Receiver<Totals>)>,
}

impl Crowd {
    /// Returns when all are playing. One thread's bots join at a time, so the level is fetched once.
    pub fn join<'scope, G: Game>(
        scope: &'scope Scope<'scope, '_>,
        settings: &'scope [ConnectSettings],
        threads: usize,
        seed: u64,
        heard: &'scope (impl Fn(Notice<G>) + Sync),
    ) -> anyhow::Result<Self> {
        let mut crowd = Self { threads: Vec::new() };
        for share in settings.chunks(settings.len().div_ceil(threads)) {
            let seed = seed.wrapping_add((crowd.threads.len() as u64) << 32);
            let ((ask, requests), (answers, totals)) = (channel(), channel());
            let (report_join, joined) = channel();
            // A game's `Brain` need not be `Send`, so bots are made on the thread that plays them.
            let play = move || match Bots::join(share.len(), seed, |number| share[number].clone()) {
                Ok(bots) => {
                    report_join.send(Ok(())).ok();
                    answer(bots, &requests, &answers, heard);
                }
                Err(why) => _ = report_join.send(Err(why)),
            };
            Builder::new()
                .name("foretick-bots".into())
                .stack_size(STACK)
                .spawn_scoped(scope, play)?;
            joined.recv().context(PANICKED)??;
            crowd.threads.push((ask, totals));
        }
        Ok(crowd)
    }

    /// The totals after `span`. A thread that loses a bot gives its own at once.
    pub fn play(&self, span: Duration) -> anyhow::Result<Totals> {
        let (end, mut sum) = (Instant::now() + span, Totals::default());
        for (ask, _) in &self.threads {
            ask.send(end).context(PANICKED)?;
        }
        for (_, totals) in &self.threads {
            sum.add(totals.recv().context(PANICKED)?);
        }
        Ok(sum)
    }
}

/// Plays, and answers each request when its time has come, until no more can come.
fn answer<G: Game>(
    mut bots: Bots<G>,
    requests: &Receiver<Instant>,
    answers: &Sender<Totals>,
    heard: impl Fn(Notice<G>),
) {
    let lost = loop {
        let end = match requests.try_recv() {
            Ok(end) => Some(end),
            Err(TryRecvError::Empty) => None,
            Err(TryRecvError::Disconnected) => return,
        };
        let span =
            end.map_or(BETWEEN_REQUESTS, |end| end.saturating_duration_since(Instant::now()));
        let lost = bots.play(span, |_, notice| heard(notice)).err();
        if end.is_some() {
            answers.send(Totals::of(&bots, lost.clone())).ok();
        }
        if lost.is_some() {
            break lost;
        }
    };
    for _ in requests {
        answers.send(Totals::of(&bots, lost.clone())).ok();
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;
    use crate::arena::{Arena, Mode, Setup};
    use crate::{Server, ServerSettings};

    #[test]
    fn a_large_crowd_takes_more_threads_but_no_more_than_the_cores() {
        let full = [1, 128, 129, 256, 1000].map(|count| threads_for(count, false, 4));
        let light = [1000, 2000].map(|count| threads_for(count, true, 4));
        assert_eq!((full, light), ([1, 1, 2, 2, 4], [1, 2]));
    }

    #[test]
    fn totals_cover_every_thread_and_outlast_a_loss() {
        let mut hosting = ServerSettings::default();
        hosting.listen = (Ipv4Addr::LOCALHOST, 0).into();
        let server = Server::start::<Arena>(&Setup::built_in(Mode::Free), hosting).unwrap();
        let settings = vec![ConnectSettings::to(server.address()); 5];
        std::thread::scope(|scope| {
            let crowd = Crowd::join::<Arena>(scope, &settings, 3, 1, &|_| {}).unwrap();
            let playing = crowd.play(Duration::from_millis(100)).unwrap();
            assert_eq!((crowd.threads.len(), playing.connected, playing.lost), (3, 5, None));
            assert_eq!(server.stop().players_peak, 5);
            let ended = crowd.play(Duration::from_secs(60)).unwrap();
            assert!(ended.lost.is_some() && ended.stats.snapshots >= playing.stats.snapshots);
            assert_eq!(crowd.play(Duration::ZERO).unwrap().stats, ended.stats);
        });
    }
}
