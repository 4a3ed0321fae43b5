//! A crowd of headless clients on one thread.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use foretick_proto::control::{Farewell, Reason};
use foretick_shared_sim::{Game, Rng};

use super::client::{Client, Connecting};
use super::settings::ConnectSettings;
use crate::{BotDriver, ClientStats, Notice};

/// The most bots that are joining at once, so that a crowd does not arrive as a flood.
const AT_ONCE: usize = 16;
/// The longest sleep, and the time that a joined bot gets to find the server's clock.
const LONGEST_SLEEP: Duration = Duration::from_millis(5);
const SYNC: Duration = Duration::from_secs(30);
/// Waking a thread costs as much as a bot's tick. So a crowd sleeps at least this long for each of
/// its bots, up to [`LONGEST_LAG`].
const LAG_EACH: Duration = Duration::from_micros(6);
const LONGEST_LAG: Duration = Duration::from_millis(2);

/// Clients that play by themselves, with the game's [`Game::bot`]. They share one copy of the level.
pub struct Bots<G: Game> {
    /// Each with the time at which it next has something to do.
    playing: Vec<(Client<G>, BotDriver<G>, Instant)>,
}

impl<G: Game> Bots<G> {
    /// Connects `count` bots, and returns when all of them are playing. `settings` gives each one's
    /// from its number. `seed` decides their choices.
    ///
    /// # Errors
    /// If one cannot join, or is lost while the others do.
    pub fn join(
        count: usize,
        seed: u64,
        mut settings: impl FnMut(usize) -> ConnectSettings,
    ) -> Result<Self, Farewell> {
        let (mut bots, mut rng) = (Self { playing: Vec::new() }, Rng::new(seed));
        let (mut joining, mut started, mut progress) =
            (VecDeque::<Connecting<G>>::new(), 0, Instant::now());
        while bots.playing.len() < count || bots.clients().any(|client| !client.is_playing()) {
            // The first fetches the level for all.
            while started < count
                && joining.len() < if bots.playing.is_empty() { 1 } else { AT_ONCE }
            {
                joining.push_back(Client::connect(settings(started)));
                started += 1;
            }
            while let Some(client) = joining.front_mut().and_then(Connecting::poll) {
                joining.pop_front();
                bots.playing.push((client?, BotDriver::new(rng.fork()), Instant::now()));
                progress = Instant::now();
            }
            if joining.is_empty() && progress.elapsed() > SYNC {
                return Err(Reason::Unreachable.because("a bot joined, but no snapshots reach it"));
            }
            bots.play(LONGEST_SLEEP, |_, _| {})?;
        }
        Ok(bots)
    }

    /// Plays for `span`, and hands each notice to `heard` with the bot's number.
    ///
    /// # Errors
    /// If a bot loses its connection.
    pub fn play(
        &mut self,
        span: Duration,
        mut heard: impl FnMut(usize, Notice<G>),
    ) -> Result<(), Farewell> {
        let start = Instant::now();
        let lag = (LAG_EACH * self.playing.len() as u32).min(LONGEST_LAG);
        while let Some(left) = span.checked_sub(start.elapsed()) {
            let (began, mut wake) = (Instant::now(), Instant::now() + left.min(LONGEST_SLEEP));
            for (number, (client, driver, due)) in self.playing.iter_mut().enumerate() {
                if *due <= began {
                    let now = client.start().elapsed();
                    if !client.is_light() && driver.take_frame(now) {
                        client.begin_frame();
                    }
                    if let Some(input) = driver.take_input(&mut client.session, now) {
                        client.update(&input)?;
                        driver.send_events(|event| client.send(event));
                        for notice in std::iter::from_fn(|| client.poll()) {
                            driver.hear(&notice);
                            heard(number, notice);
                        }
                    }
                    *due = client.start() + driver.next_due(client);
                }
                wake = wake.min(*due);
            }
            std::thread::sleep(wake.max(began + lag).saturating_duration_since(Instant::now()));
        }
        Ok(())
    }

    /// The bots' clients.
    pub fn clients(&self) -> impl ExactSizeIterator<Item = &Client<G>> {
        self.playing.iter().map(|(client, ..)| client)
    }

    /// The totals of all of them.
    pub fn stats(&self) -> ClientStats {
        self.clients().map(|client| client.stats()).sum()
    }
}
