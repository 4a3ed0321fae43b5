//! Plays a session with the game's bot.

use std::time::Duration;

use foretick_shared_sim::game::BotEvents;
use foretick_shared_sim::{Game, Rng, SendError};

use crate::{Notice, Session};

/// The most events that wait for a bot's next choice. It makes one on every tick, so this is a whole burst.
const MOST_HEARD: usize = 1 << 16;

/// A bot's memory, and the schedule of the frames that it would draw.
pub struct BotDriver<G: Game> {
    brain: G::Brain,
    rng: Rng,
    events: BotEvents<G::Event>,
    frame: Duration,
    next_frame: Duration,
}

impl<G: Game> BotDriver<G> {
    /// A bot whose choices come from `rng`.
    pub fn new(mut rng: Rng) -> Self {
        // A real screen is not in step with the ticks, so frames meet snapshots at every phase.
        let frame = Duration::from_secs_f32(1.0 / rng.between(60.3, 61.7));
        Self {
            brain: G::Brain::default(),
            rng,
            events: BotEvents::default(),
            frame,
            next_frame: Duration::ZERO,
        }
    }

    /// Draws at this many frames a second from now on.
    pub fn set_frame_rate(&mut self, per_second: f64) {
        self.frame = Duration::from_secs_f64(1.0 / per_second.clamp(1.0, 1000.0));
    }

    /// When it next has a frame to draw.
    pub fn next_frame(&self) -> Duration {
        self.next_frame
    }

    /// When it next has a frame to draw or a tick to run.
    pub fn next_due(&self, session: &Session<G>) -> Duration {
        if session.is_light() {
            session.next_due()
        } else {
            self.next_frame.min(session.next_due())
        }
    }

    /// Whether a frame is due at `now`. If so, it counts as drawn.
    pub fn take_frame(&mut self, now: Duration) -> bool {
        let due = now >= self.next_frame;
        if due {
            self.next_frame =
                if now < self.next_frame + self.frame { self.next_frame } else { now } + self.frame;
        }
        due
    }

    /// The bot's input, if a tick is due at `now`.
    pub fn take_input(&mut self, session: &mut Session<G>, now: Duration) -> Option<G::Input> {
        self.choose(session, now).inspect(|_| session.be_punctual())
    }

    /// The same, for a driver that does not wake for each tick.
    pub fn choose(&mut self, session: &mut Session<G>, now: Duration) -> Option<G::Input> {
        (now >= session.next_due())
            .then(|| session.think(&mut self.brain, &mut self.rng, &mut self.events))
    }

    /// Shows the bot something that its session has polled.
    pub fn hear(&mut self, notice: &Notice<G>) {
        if let Notice::Event { event, .. } = notice
            && self.events.heard.len() < MOST_HEARD
        {
            self.events.heard.push(event.clone());
        }
    }

    /// Hands `send` the events that the bot has sent since the last call.
    pub fn send_events(&mut self, mut send: impl FnMut(&G::Event) -> Result<(), SendError>) {
        if let Some(error) = self
            .events
            .sent
            .drain(..)
            .filter_map(|event| send(&event).err())
            .reduce(|first, _| first)
        {
            tracing::warn!("a bot: {error}");
        }
    }
}
