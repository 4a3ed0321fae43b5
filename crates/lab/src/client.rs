//! One client in the lab: it drives a real connection and session over a modelled network.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::net::Ipv4Addr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use foretick_client::{
    Action, BotDriver, ClientSettings, Connection, DialId, DialSettings, Notice, Session,
};
use foretick_link::Link;
use foretick_proto::control::{Farewell, Hello, Reason};
use foretick_proto::setup::SetupHash;
use foretick_server::host::Transport;
use foretick_shared_sim::{Game, Rng, Scene};

use crate::accuracy::DrawnFrames;
use crate::clock::{Clock, SharedClock};
use crate::meter::{Meter, Totals};
use crate::network::{HANDSHAKE, Network, Socket};
use crate::peer::{Peer, Script};
use crate::server::Server;

/// The most notices kept for [`Lab::notices`](crate::Lab::notices). The oldest make way.
const MOST_NOTICES: usize = 1 << 16;
/// The most levels that it keeps.
const MOST_CACHED: usize = 8;
/// How often it reads its sockets while it has no frames to do so.
const POLL: Duration = Duration::from_millis(4);

struct Dialled {
    id: DialId,
    socket: Socket,
    is_open: bool,
    unwritten: Vec<u8>,
}

pub struct Client<G: Game> {
    /// Its place among all the lab's clients, from 1. Traces and reports call it by this.
    pub number: u32,
    /// The index of its room.
    pub room: usize,
    pub clock: SharedClock,
    /// Up and down, without the changes that are temporary.
    pub links: [Link; 2],
    pub network: Rc<RefCell<Network>>,
    pub connection: Connection<G>,
    sockets: Vec<Dialled>,
    /// Whether it has whatever level it is first offered, and the games that it has had, the latest last.
    pub has_level: bool,
    cache: VecDeque<(SetupHash, Arc<G>)>,
    /// `None` until the welcome has arrived.
    pub session: Option<Session<G>>,
    pub notices: VecDeque<Notice<G>>,
    pub meter: Meter,
    pub frames: DrawnFrames,
    pub settings: ClientSettings,
    script: Option<Script<G>>,
    bot: BotDriver<G>,
    /// The bot's latest input, if it gives that only on frames.
    held: Option<G::Input>,
    scene: Scene<G::State>,
}

impl<G: Game> Client<G> {
    pub fn new(
        peer: Peer<G>,
        number: u32,
        (room, room_name): (usize, &str),
        now: Duration,
        rng: &mut Rng,
    ) -> Self {
        let mut bot = BotDriver::new(rng.fork());
        // No screen keeps in step with the server's ticks.
        let drift = if peer.is_frame_driven { rng.between(0.998, 1.002).into() } else { 1.0 };
        peer.frame_rate.into_iter().for_each(|rate| bot.set_frame_rate(rate * drift));
        let name = peer.name.unwrap_or_else(|| format!("bot-{number}"));
        let hello = Hello::of::<G>(room_name, &name, peer.spectator, peer.token.as_ref());
        Self {
            number,
            room,
            clock: Clock::shared(now, Duration::from_secs_f32(rng.between(0.0, 1000.0))),
            links: peer.links,
            network: Network::new(peer.links, (Ipv4Addr::from_bits(number), 0).into(), rng),
            connection: Connection::new(hello, DialSettings::default()),
            sockets: Vec::new(),
            has_level: false,
            cache: VecDeque::new(),
            session: None,
            notices: VecDeque::new(),
            meter: Meter::new(),
            frames: DrawnFrames::default(),
            settings: peer.settings,
            script: peer.script,
            bot,
            held: peer.is_frame_driven.then(G::Input::default),
            scene: Scene::default(),
        }
    }

    /// Why its connection has ended, if it has.
    pub fn farewell(&self) -> Option<&Farewell> {
        self.connection.farewell()
    }

    pub fn totals(&self) -> Totals {
        let client = self.session.as_ref().map(Session::stats).unwrap_or_default();
        let bytes = self.network.borrow().directions.each_ref().map(|way| way.bytes as f64);
        Totals { client, bytes, ..self.meter.totals }
    }

    pub fn sever(&mut self) {
        self.sockets.iter().for_each(|dialled| dialled.socket.sever());
    }

    /// Stops without a word to the server.
    pub fn crash(&mut self) {
        self.sockets.clear();
        self.connection.end(Reason::Left.because("the client crashed"));
    }

    /// When it next has something to do, in the lab's time.
    pub fn next_due(&self) -> Option<Duration> {
        if self.connection.is_finished() && self.sockets.is_empty() {
            return None;
        }
        let (clock, due) = (self.clock.borrow(), self.connection.next_due());
        let own = match self.session.as_ref().filter(|_| self.farewell().is_none()) {
            None => clock.read(clock.now) + POLL,
            Some(_) if self.script.is_some() || self.held.is_some() => self.bot.next_frame(),
            Some(session) => self.bot.next_due(session),
        };
        Some(clock.when(due.min(own)))
    }

    /// Does what is due at `now`, and shows each notice to `heard`. It is measured for one second in `turns`.
    pub fn run(
        &mut self,
        now: Duration,
        server: &mut Server<G>,
        turns: u64,
        mut heard: impl FnMut(&Notice<G>),
    ) {
        let local = self.exchange(now, server);
        let Some(session) = &mut self.session else { return };
        if self.connection.farewell().is_none() {
            let frame = self.bot.take_frame(local);
            let input = match (&mut self.script, &mut self.held) {
                (Some(script), _) => frame.then(|| script(now, &self.scene)),
                (None, Some(held)) => frame.then(|| {
                    *held = self.bot.choose(session, local).unwrap_or(held.clone());
                    held.clone()
                }),
                (None, None) => self.bot.take_input(session, local),
            };
            if let Some(input) = input {
                let current = self.connection.current();
                let dialled = self.sockets.iter_mut().find(|dialled| Some(dialled.id) == current);
                if let (Some(datagram), Some(dialled)) = (session.update(local, &input), dialled) {
                    dialled.socket.send_datagram(datagram);
                }
                self.bot.send_events(|event| self.connection.send(event));
                self.meter.updated(now, session);
            }
            if frame {
                session.begin_frame(local);
                let age = session
                    .drawn_moment()
                    .and_then(|drawn| server.rooms[self.room].age(drawn, now));
                self.meter
                    .drew(age.map(|age| age + session.drawn_shortfall() * session.tick_seconds()));
                self.frames
                    .drew(session, (now.as_secs() + u64::from(self.number)).is_multiple_of(turns));
                if self.script.is_some() {
                    self.scene.clone_from(session.scene());
                }
            }
        }
        while let Some(notice) = session.poll() {
            self.meter.heard(&notice);
            heard(&notice);
            if self.script.is_none() {
                self.bot.hear(&notice);
            }
            if self.notices.len() == MOST_NOTICES {
                self.notices.pop_front();
            }
            self.notices.push_back(notice);
        }
    }

    /// Carries bytes between its connection and its sockets at `now`. Returns what its clock reads.
    pub fn exchange(&mut self, now: Duration, server: &mut Server<G>) -> Duration {
        let (local, connection) = (self.clock.borrow_mut().run_to(now), &mut self.connection);
        for Dialled { id, socket, is_open, .. } in &mut self.sockets {
            socket.receive(local, |at, datagram| connection.receive_datagram(*id, datagram, at));
            if !*is_open && socket.read(HANDSHAKE.len()).is_some() {
                *is_open = true;
                connection.opened(*id, local);
            }
            while let Some(bytes) = socket.read(usize::MAX) {
                connection.receive_stream(*id, &bytes, local);
            }
            socket.end().into_iter().for_each(|why| connection.closed(*id, why.clone(), local));
        }
        if self.session.is_none() {
            self.session = connection.start_session(&self.settings, local);
        }
        self.connection.update(local);
        while let Some(action) = self.connection.next_action() {
            self.act(action, local, server);
        }
        self.session.iter_mut().for_each(|session| self.connection.feed(session));
        for Dialled { socket, unwritten, .. } in &mut self.sockets {
            if !unwritten.is_empty() {
                let written = socket.write(unwritten);
                unwritten.drain(..written);
            }
            socket.flush(local);
        }
        local
    }

    fn act(&mut self, action: Action, local: Duration, server: &mut Server<G>) {
        let (hash, game) = match action {
            Action::Dial(id, _) => {
                let [socket, other] = Socket::pair(&self.network, [&self.clock, &server.clock]);
                server.dial(other);
                return self.sockets.push(Dialled {
                    id,
                    socket,
                    is_open: false,
                    unwritten: HANDSHAKE.into(),
                });
            }
            Action::Write(id, bytes) => {
                let dialled = self.sockets.iter_mut().find(|dialled| dialled.id == id);
                return dialled.into_iter().for_each(|dialled| dialled.unwritten.extend(&bytes));
            }
            Action::Close(id, why) => {
                let closed = self.sockets.extract_if(.., |dialled| dialled.id == id);
                return closed.for_each(|mut dialled| dialled.socket.close(local, &why));
            }
            Action::Find(hash) => {
                let held =
                    server.host.find_map(hash).filter(|_| std::mem::take(&mut self.has_level));
                let cached = || {
                    self.cache
                        .iter()
                        .find(|(known, _)| *known == hash)
                        .map(|(_, game)| Ok(game.clone()))
                };
                (hash, held.map(|map| server.client_game(&map.setup)).or_else(cached).transpose())
            }
            Action::Build(setup) => (setup.hash(), server.client_game(&setup).map(Some)),
        };
        if let Ok(Some(game)) = &game {
            self.cache.retain(|(known, _)| *known != hash);
            self.cache.drain(..self.cache.len().saturating_sub(MOST_CACHED - 1));
            self.cache.push_back((hash, game.clone()));
        }
        self.connection.loaded(hash, game.map_err(Into::into), local);
        self.connection.update(local);
    }
}
