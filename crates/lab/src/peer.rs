//! One client's machine: its clock, its link, its session and whoever plays it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use foretick_client::{BotDriver, ClientSettings, Notice, Session};
use foretick_proto::control::{self, Farewell, ToClient, Welcome};
use foretick_proto::link::Link;
use foretick_proto::setup::SetupHash;
use foretick_shared_sim::{Game, PlayerId, Rng, Scene};

use crate::clock::Clock;
use crate::meter::{Meter, Totals};
use crate::report::Recorder;
use crate::wire::Wire;

/// The most notices kept for [`Lab::notices`](crate::Lab::notices). The oldest make way.
const MOST_NOTICES: usize = 4096;

/// Chooses the input of each frame, from the lab's time and what the frame before drew.
pub type Script<G> = Box<dyn FnMut(Duration, &Scene<<G as Game>::State>) -> <G as Game>::Input>;

/// A client to add to a [`Lab`](crate::Lab).
pub struct Peer<G: Game> {
    pub(crate) links: [Link; 2],
    pub(crate) spectator: bool,
    settings: ClientSettings,
    frame_rate: Option<f64>,
    script: Option<Script<G>>,
}

impl<G: Game> Peer<G> {
    /// A client that the game's bot plays, over this link.
    pub fn bot(link: Link) -> Self {
        Self {
            links: [link; 2],
            spectator: false,
            settings: ClientSettings::default(),
            frame_rate: None,
            script: None,
        }
    }

    /// A client that `script` plays, as a game's frame loop would. It is called for each frame with
    /// the lab's time and what the frame before drew, and returns that frame's input.
    pub fn scripted(
        link: Link,
        script: impl FnMut(Duration, &Scene<G::State>) -> G::Input + 'static,
    ) -> Self {
        Self { script: Some(Box::new(script)), ..Self::bot(link) }
    }

    /// It watches without a player.
    #[must_use]
    pub fn spectator(self) -> Self {
        Self { spectator: true, ..self }
    }

    /// It has these settings in place of the defaults.
    #[must_use]
    pub fn settings(self, settings: ClientSettings) -> Self {
        Self { settings, ..self }
    }

    /// It draws this many frames a second, from 1 to 1000, in place of about 61.
    #[must_use]
    pub fn frame_rate(self, per_second: f64) -> Self {
        Self { frame_rate: Some(per_second), ..self }
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        self.links[0].check().map_err(|error| error.to_string())?;
        self.settings.check()
    }
}

pub struct Machine<G: Game> {
    pub player: PlayerId,
    pub clock: Clock,
    /// Up and down, without the changes that are temporary.
    pub links: [Link; 2],
    pub up: Wire,
    pub down: Wire,
    /// `None` until the welcome has arrived.
    pub session: Option<Session<G>>,
    pub ended: Option<Farewell>,
    pub notices: VecDeque<Notice<G>>,
    pub meter: Meter,
    pub script: Option<Script<G>>,
    pub settings: ClientSettings,
    bot_driver: BotDriver<G>,
    scene: Scene<G::State>,
    /// How far it has run, in the lab's time.
    now: Duration,
}

impl<G: Game> Machine<G> {
    pub fn new(peer: Peer<G>, now: Duration, rng: &mut Rng) -> Self {
        let mut bot_driver = BotDriver::new(rng.fork());
        peer.frame_rate.into_iter().for_each(|rate| bot_driver.set_frame_rate(rate));
        Self {
            player: PlayerId::default(),
            clock: Clock::new(now, Duration::from_secs_f32(rng.between(0.0, 1000.0))),
            links: peer.links,
            up: Wire::new(peer.links[0], rng.fork()),
            down: Wire::new(peer.links[1], rng.fork()),
            session: None,
            ended: None,
            notices: VecDeque::new(),
            meter: Meter::new(),
            script: peer.script,
            settings: peer.settings,
            bot_driver,
            scene: Scene::default(),
            now,
        }
    }

    pub fn totals(&self) -> Totals {
        let client = self.session.as_ref().map(Session::stats).unwrap_or_default();
        Totals {
            client,
            bytes: [self.up.bytes as f64, self.down.bytes as f64],
            ..self.meter.totals
        }
    }

    /// Runs its frames and ticks up to `until`. `age` says how old a server's moment is at a time.
    pub fn run(
        &mut self,
        until: Duration,
        game: (&Arc<G>, SetupHash),
        age: &impl Fn(Duration, &Session<G>) -> Option<f64>,
        mut recorder: Option<&mut Recorder>,
    ) -> Result<(), Farewell> {
        if self.session.is_none() && until >= self.clock.frozen_until {
            self.now = until;
            self.receive(game)?;
        }
        while let Some(session) = &self.session {
            let due = if self.script.is_some() {
                self.bot_driver.next_frame()
            } else {
                self.bot_driver.next_due(session)
            };
            let due = self.clock.when(due).max(self.now);
            if due > until {
                break;
            }
            self.now = due;
            self.receive(game)?;
            self.act(age, recorder.as_deref_mut());
            if let Some(recorder) = &mut recorder {
                recorder.read(self.now, self);
            }
        }
        Ok(())
    }

    fn receive(&mut self, (game, setup): (&Arc<G>, SetupHash)) -> Result<(), Farewell> {
        let Self { down, session, clock, settings, now, .. } = self;
        down.deliver(*now, |at, datagram| match session {
            Some(session) => {
                session.receive_datagram(datagram, clock.read(at.max(clock.frozen_until)))
            }
            None => Ok(()),
        })?;
        down.deliver_messages(*now, |body| {
            match (&mut *session, control::parse(body)) {
                (None, Ok(ToClient::Welcome(welcome))) => {
                    *session = Some(Session::new(
                        game.clone(),
                        Welcome { setup, ..welcome },
                        settings.clone(),
                        clock.read(*now),
                    ))
                }
                (Some(session), _) => session.receive_message(body)?,
                (None, _) => unreachable!("a room's first message is the welcome"),
            }
            Ok(())
        })
    }

    fn act(
        &mut self,
        age: &impl Fn(Duration, &Session<G>) -> Option<f64>,
        mut recorder: Option<&mut Recorder>,
    ) {
        let Some(session) = &mut self.session else { return };
        let (now, local) = (self.now, self.clock.read(self.now));
        let frame = self.bot_driver.take_frame(local);
        let input = match &mut self.script {
            Some(script) => Some(script(now, &self.scene)),
            None => self.bot_driver.take_input(session, local),
        };
        if let Some(input) = input {
            if let Some(datagram) = session.update(local, &input) {
                self.up.send(now, datagram);
            }
            self.meter.updated(now, session);
        }
        if frame {
            session.begin_frame(local);
            self.meter.drew(age(now, session));
            if self.script.is_some() {
                self.scene.clone_from(session.scene());
            }
        }
        while let Some(notice) = session.poll() {
            self.meter.heard(&notice);
            if let Some(recorder) = &mut recorder {
                recorder.heard(self.player, &notice);
            }
            if self.notices.len() == MOST_NOTICES {
                self.notices.pop_front();
            }
            self.notices.push_back(notice);
        }
    }
}
