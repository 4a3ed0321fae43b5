//! What a page adds to a connection: it ticks by itself, and can damage its own datagrams.

use std::sync::Arc;
use std::time::Duration;

use foretick_client::{
    Action, ClientSettings, Connection, DialId, DialSettings, Session, Techniques,
};
use foretick_link::{DelayQueue, Link, Path};
use foretick_proto::control::Hello;
use foretick_proto::setup::PackedSetup;
use foretick_shared_sim::{Game, Rng};

/// Chromium delays a dial for each that has failed or is pending, and Firefox never ends a dead one.
pub const DIALS: DialSettings = DialSettings {
    addresses: 1,
    websockets: 0,
    longest_pause: Duration::from_secs(8),
    timeout: Duration::from_secs(5),
};
/// A page builds its scene when it gets its seat, and hears nothing meanwhile. The clocks would
/// take that for jitter, so they start after this many wakes, at least [`WAKE`] apart.
const SETTLING: u32 = 10;
const WAKE: Duration = Duration::from_millis(10);
/// The most bytes of earlier setups that are kept.
const MOST_CACHED: usize = 64 << 20;
/// The most datagrams on their way over a modelled link, as in a socket's buffer.
const MOST_DELAYED: usize = 2048;

pub struct Driver<G: Game> {
    pub connection: Connection<G>,
    settings: ClientSettings,
    /// The setups that it has fetched. The page draws the level from the last.
    pub setups: Vec<PackedSetup>,
    pub session: Option<Session<G>>,
    pub input: G::Input,
    /// The modelled link, up and down. A page cannot reach the packets beneath QUIC.
    paths: [(Path, DelayQueue); 2],
    /// The wakes still to wait for, and when the next counts.
    settling: (u32, Duration),
}

impl<G: Game> Driver<G> {
    pub fn new(hello: Hello, settings: ClientSettings, seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        Self {
            connection: Connection::new(hello, DIALS),
            settings,
            setups: Vec::new(),
            session: None,
            input: G::Input::default(),
            paths: [(); 2]
                .map(|()| (Path::new(Link::PERFECT, rng.fork()), DelayQueue::new(MOST_DELAYED))),
            settling: (SETTLING, Duration::ZERO),
        }
    }

    pub fn set_link(&mut self, link: Link) {
        self.paths.iter_mut().for_each(|(path, _)| path.link = link);
    }

    pub fn set_techniques(&mut self, techniques: Techniques) {
        self.settings.techniques = techniques;
        self.session.iter_mut().for_each(|session| session.set_techniques(techniques));
    }

    pub fn receive_datagram(&mut self, id: DialId, bytes: &[u8], now: Duration) {
        if self.settling.0 == 0 && self.connection.current() == Some(id) {
            let (path, delayed) = &mut self.paths[1];
            delayed.push(path.send(now, bytes.len()), bytes);
        }
    }

    fn deliver(&mut self, now: Duration) {
        while let Some((at, datagram)) = self.paths[1].1.pop(now) {
            if let Some(id) = self.connection.current() {
                self.connection.receive_datagram(id, datagram, at);
            }
        }
        if self.session.is_none() {
            self.session = self.connection.start_session(&self.settings, now);
        }
        self.session.iter_mut().for_each(|session| self.connection.feed(session));
    }

    /// Runs the ticks that are due. Returns when to call it next, and what the page is to do with
    /// its connections.
    pub fn update(&mut self, now: Duration) -> (Duration, Vec<Action>) {
        self.deliver(now);
        let (tick_due, mut actions) = (self.tick(now), Vec::new());
        self.connection.update(now);
        while let Some(action) = self.connection.next_action() {
            let (hash, setup) = match action {
                Action::Find(hash) => {
                    (hash, self.setups.extract_if(.., |setup| setup.hash() == hash).next())
                }
                Action::Build(setup) => (setup.hash(), Some(setup)),
                action => {
                    actions.push(action);
                    continue;
                }
            };
            let game = setup.as_ref().map(|setup| setup.build().map(Arc::new)).transpose();
            while self.setups.iter().map(|setup| setup.bytes().len()).sum::<usize>() > MOST_CACHED {
                self.setups.remove(0);
            }
            self.setups.extend(setup);
            self.connection.loaded(hash, game.map_err(Into::into), now);
            self.connection.update(now);
        }
        (tick_due.into_iter().fold(self.connection.next_due(), Duration::min), actions)
    }

    fn tick(&mut self, now: Duration) -> Option<Duration> {
        let session = self.session.as_mut().filter(|_| self.connection.farewell().is_none())?;
        if let (wakes @ 1.., due) = self.settling {
            if now >= due {
                self.settling = (wakes - 1, now + WAKE);
            }
            return Some(self.settling.1);
        }
        let (path, delayed) = &mut self.paths[0];
        session.be_punctual();
        if let Some(datagram) = session.update(now, &self.input) {
            delayed.push(path.send(now, datagram.len()), datagram);
        }
        // What is due to leave already is about to be taken.
        delayed.arrivals().find(|&at| at > now).into_iter().chain([session.next_due()]).min()
    }

    pub fn begin_frame(&mut self, now: Duration) {
        self.deliver(now);
        self.session.iter_mut().for_each(|session| session.begin_frame(now));
    }

    pub fn next_datagram(&mut self, now: Duration) -> Option<Vec<u8>> {
        self.paths[0].1.pop(now).map(|(_, datagram)| datagram.to_vec())
    }
}

#[cfg(test)]
mod tests {
    use foretick::{PlayerId, Tick};
    use foretick_arena::{Arena, Mode, Setup};
    use foretick_proto::control::{self, Pace, Ticket, ToClient, Welcome};

    use super::*;

    #[test]
    fn it_sends_once_the_page_has_settled_and_a_modelled_link_holds_that_back() {
        let hello = Hello::of::<Arena>("main", "me", false, None);
        let mut driver = Driver::<Arena>::new(hello, ClientSettings::default(), 0);
        driver.set_link(Link::with_rtt(10.0));
        let (mut due, actions) = driver.update(Duration::ZERO);
        assert_eq!(actions, [Action::Dial(DialId(0), 0)]);
        driver.connection.opened(DialId(0), Duration::ZERO);
        let setup = PackedSetup::pack::<Arena>(&Setup::built_in(Mode::Free)).unwrap();
        let pace = Pace { tick_rate: 60.try_into().unwrap(), interval: 1.try_into().unwrap() };
        let (player, tick) = (PlayerId(1), Tick(0));
        for message in [
            ToClient::Offer { hash: setup.hash(), size: setup.bytes().len() as u32 },
            ToClient::Chunk(setup.bytes().to_vec()),
            ToClient::Ticket(Ticket([7; 16]), 30_000),
            ToClient::Welcome(Welcome {
                setup: setup.hash(),
                player,
                tick,
                pace,
                spectator: false,
            }),
        ] {
            driver.connection.receive_stream(DialId(0), &control::frame(&message), Duration::ZERO);
            (due, _) = driver.update(Duration::ZERO);
        }
        // However long the page is blocked at first, it counts as one wake.
        let now = (1..SETTLING).fold(due + Duration::from_secs(1), |due, _| driver.update(due).0);
        assert_eq!(driver.session.as_ref().unwrap().stats().packets_sent, 0);
        let due = now + Duration::from_millis(5);
        assert!(driver.update(now).0 <= due && driver.next_datagram(now).is_none());
        assert!(driver.next_datagram(due).is_some());
    }
}
