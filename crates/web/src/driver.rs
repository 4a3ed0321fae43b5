//! A client's life from its first hello to its farewell, over as many connections as that takes.

use std::sync::Arc;
use std::time::Duration;

use foretick_client::{ClientSettings, Joining, Next, Session, Shelf, Techniques, Tether};
use foretick_proto::control::{self, Farewell, Hello, MAX_TO_CLIENT, Reason};
use foretick_proto::framing::Splitter;
use foretick_proto::link::Link;
use foretick_proto::setup::{PackedSetup, SetupHash};
use foretick_shared_sim::{Game, Rng};

use crate::damage::Damage;

/// The longest wait for each answer while joining.
const PATIENCE: Duration = Duration::from_secs(20);
/// The wait for the answer to a hello that asks for the seat back, before another dial.
const RESUMING: Duration = Duration::from_secs(5);
/// The longest sleep. Of a longer gap only twice this counts as the server's silence, since a page
/// that was frozen could not have heard it.
const NAP: Duration = Duration::from_millis(250);
/// A page builds its scene when it gets its seat, and hears nothing meanwhile. The clocks would
/// take that for jitter, so they start after this many wakes, at least [`WAKE`] apart.
const SETTLING: u32 = 10;
const WAKE: Duration = Duration::from_millis(10);

/// The setup, which the page draws the level from. It fetches one for each client.
#[derive(Default)]
pub struct Fetched(pub Option<PackedSetup>);

impl<G> Shelf<G> for Fetched {
    fn find(&mut self, _: SetupHash) -> Option<Arc<G>> {
        None
    }

    fn keep(&mut self, setup: &PackedSetup, _: &Arc<G>) {
        self.0 = Some(setup.clone());
    }
}

pub struct Driver<G: Game> {
    settings: ClientSettings,
    tether: Tether,
    joining: Joining<G>,
    pub setup: Fetched,
    pub session: Option<Session<G>>,
    pub input: G::Input,
    pub farewell: Option<Farewell>,
    /// The reading end of the connection's stream, while there is a connection.
    splitter: Option<Splitter>,
    /// The handshake's bytes for that stream.
    unwritten: Vec<u8>,
    up: Damage,
    down: Damage,
    /// The times of the latest update and the latest frame.
    updated: Duration,
    framed: Duration,
    /// How long it is since the server was last heard, and what that was at the latest hello.
    silence: Duration,
    silence_at_hello: Option<Duration>,
    /// The wakes still to wait for, and when the next counts.
    settling: (u32, Duration),
}

impl<G: Game> Driver<G> {
    pub fn new(hello: Hello, settings: ClientSettings, seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        Self {
            settings,
            tether: Tether::new(hello),
            joining: Joining::default(),
            setup: Fetched::default(),
            session: None,
            input: G::Input::default(),
            farewell: None,
            splitter: None,
            unwritten: Vec::new(),
            up: Damage::new(rng.fork()),
            down: Damage::new(rng.fork()),
            updated: Duration::ZERO,
            framed: Duration::ZERO,
            silence: Duration::ZERO,
            silence_at_hello: None,
            settling: (SETTLING, Duration::ZERO),
        }
    }

    pub fn set_link(&mut self, link: Link) {
        (self.up.path.link, self.down.path.link) = (link, link);
    }

    pub fn set_techniques(&mut self, techniques: Techniques) {
        self.settings.techniques = techniques;
        self.session.iter_mut().for_each(|session| session.set_techniques(techniques));
    }

    /// Whether the page should be making a new connection.
    pub fn wants_dial(&self) -> bool {
        let limit = self.silence_at_hello.map_or(Tether::SILENCE, |then| then + RESUMING);
        let silent = self.session.is_some() && self.silence >= limit;
        self.farewell.is_none() && (self.splitter.is_none() || silent)
    }

    pub fn is_reconnecting(&self) -> bool {
        self.session.is_some() && (self.wants_dial() || self.tether.is_resuming())
    }

    /// A new connection has taken the place of any other.
    pub fn opened(&mut self) {
        (self.splitter, self.unwritten) = (Some(Splitter::new(MAX_TO_CLIENT)), self.tether.hello());
        if self.session.is_none() {
            self.silence = Duration::ZERO;
        }
        self.silence_at_hello = Some(self.silence);
    }

    /// The connection has broken, or could not be made.
    pub fn closed(&mut self, why: &str) {
        self.splitter = None;
        if self.session.is_none() {
            self.end(Reason::Unreachable.because(why));
        }
    }

    pub fn end(&mut self, farewell: Farewell) {
        self.farewell.get_or_insert(farewell);
        self.session.iter_mut().for_each(Session::release_events);
    }

    pub fn receive_datagram(&mut self, bytes: &[u8], now: Duration) {
        if self.settling.0 == 0 {
            self.down.send(now, bytes);
        }
    }

    pub fn receive_stream(&mut self, mut bytes: &[u8], now: Duration) {
        while let (None, Some(splitter)) = (&self.farewell, &mut self.splitter) {
            let Some(body) = splitter.take(&mut bytes).transpose() else { break };
            match body.and_then(|body| self.receive_message(&body, now)) {
                Ok(()) => (self.silence, self.silence_at_hello) = (Duration::ZERO, None),
                // The server has given up on this connection, and not yet on the seat.
                Err(why) if why.reason() == Reason::Unreachable => self.closed(&why.to_string()),
                Err(farewell) => self.end(farewell),
            }
        }
    }

    fn receive_message(&mut self, body: &[u8], now: Duration) -> Result<(), Farewell> {
        if !self.tether.receive(body)? {
            return Ok(());
        }
        if let Some(session) = &mut self.session {
            return session.receive_message(body);
        }
        match self.joining.receive(body, &mut self.setup)? {
            Next::Wait => {}
            Next::Send(message) => self.unwritten.extend(message),
            Next::Play(game, welcome) => {
                self.session = Some(Session::new(game, welcome, self.settings.clone(), now));
            }
        }
        Ok(())
    }

    fn deliver(&mut self, now: Duration) {
        while let (None, Some(session)) = (&self.farewell, &mut self.session)
            && let Some((at, datagram)) = self.down.take(now)
        {
            if !self.tether.is_resuming() {
                (self.silence, self.silence_at_hello) = (Duration::ZERO, None);
            }
            if let Err(farewell) = session.receive_datagram(&datagram, at) {
                self.end(farewell);
            }
        }
    }

    /// Runs the ticks that are due, and returns when to call it next.
    pub fn update(&mut self, now: Duration) -> Duration {
        self.silence += now.saturating_sub(std::mem::replace(&mut self.updated, now)).min(2 * NAP);
        self.deliver(now);
        if self.session.is_none() && self.silence >= PATIENCE {
            let text = format!("the server did not answer within {} s", PATIENCE.as_secs());
            self.end(Reason::Unreachable.because(text));
        } else if self.is_reconnecting() && self.silence >= self.tether.grace() {
            self.end(self.tether.expired());
        }
        // A hidden page draws nothing, and events wait for the drawn moment.
        if now >= self.framed + NAP {
            self.begin_frame(now);
        }
        let (None, Some(session)) = (&self.farewell, &mut self.session) else { return now + NAP };
        if let (wakes @ 1.., due) = self.settling {
            if now >= due {
                self.settling = (wakes - 1, now + WAKE);
            }
            return self.settling.1;
        }
        session.be_punctual();
        if let Some(datagram) = session.update(now, &self.input) {
            self.up.send(now, datagram);
        }
        // What is due to leave already is about to be taken.
        let leaving = self.up.next_due_after(now);
        leaving.into_iter().fold(session.next_due().min(now + NAP), Duration::min)
    }

    pub fn begin_frame(&mut self, now: Duration) {
        self.deliver(now);
        self.framed = now;
        self.session.iter_mut().for_each(|session| session.begin_frame(now));
    }

    pub fn send(&mut self, event: &G::Event) -> Result<(), String> {
        let event = control::encode_event(event).map_err(|error| error.0)?;
        match (&self.farewell, &self.session) {
            (Some(_), _) => Err("the connection has ended".into()),
            (None, None) => Err("the client has not joined yet".into()),
            _ if self.tether.send(event) => Ok(()),
            _ => Err("too many are waiting to go out".into()),
        }
    }

    pub fn write_stream(&mut self) -> Option<Vec<u8>> {
        self.splitter.as_ref()?;
        let handshake = std::mem::take(&mut self.unwritten);
        if handshake.is_empty() { self.tether.write() } else { Some(handshake) }
    }

    pub fn write_datagram(&mut self, now: Duration) -> Option<Vec<u8>> {
        self.up.take(now).map(|(_, datagram)| datagram)
    }
}

#[cfg(test)]
mod tests {
    use foretick::{PlayerId, Tick};
    use foretick_arena::{Arena, Event, Mode, Setup};
    use foretick_proto::control::{Build, Pace, Ticket, ToClient, ToServer, Welcome};

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn greeted() -> Driver<Arena> {
        let hello = Hello::of::<Arena>("main", "me", false, None);
        let mut driver = Driver::new(hello, ClientSettings::default(), 0);
        assert!(driver.wants_dial());
        driver.opened();
        driver
    }

    fn hear(driver: &mut Driver<Arena>, message: ToClient) {
        for piece in control::frame(&message).chunks(7) {
            driver.receive_stream(piece, driver.updated);
        }
    }

    /// A client with a seat that is kept for 30 s.
    fn seated() -> Driver<Arena> {
        let mut driver = greeted();
        let setup = PackedSetup::pack::<Arena>(&Setup::built_in(Mode::Free)).unwrap();
        let pace = Pace { tick_rate: 60.try_into().unwrap(), interval: 1.try_into().unwrap() };
        for message in [
            ToClient::Offer { hash: setup.hash(), size: setup.bytes().len() as u32 },
            ToClient::Chunk(setup.bytes().to_vec()),
            ToClient::Ticket(Ticket([7; 16]), 30_000),
            ToClient::Welcome(Welcome {
                setup: setup.hash(),
                player: PlayerId(1),
                tick: Tick(0),
                pace,
                spectator: false,
            }),
        ] {
            hear(&mut driver, message);
        }
        assert!(driver.write_stream().is_some() && driver.session.is_some());
        driver
    }

    /// Wakes it whenever it asks, until `done`. Returns the time then, in whole seconds.
    fn wait(driver: &mut Driver<Arena>, done: impl Fn(&Driver<Arena>) -> bool) -> u64 {
        let mut due = driver.updated;
        while !done(driver) && due < 60 * SECOND {
            due = driver.update(due).max(due + SECOND / 1000);
        }
        driver.updated.as_secs()
    }

    fn reason(driver: &Driver<Arena>) -> Option<Reason> {
        driver.farewell.as_ref().map(Farewell::reason)
    }

    #[test]
    fn a_silent_server_is_dialled_again_until_the_grace_is_over() {
        let mut driver = seated();
        assert_eq!(wait(&mut driver, Driver::wants_dial), 2);
        driver.opened();
        assert_eq!(wait(&mut driver, Driver::wants_dial), 7);
        assert_eq!(wait(&mut driver, |driver| driver.farewell.is_some()), 30);
        assert_eq!((reason(&driver), driver.wants_dial()), (Some(Reason::Unreachable), false));
    }

    #[test]
    fn a_new_connection_asks_for_the_seat_and_repeats_what_the_server_lacks() {
        let mut driver = seated();
        driver.send(&Event::Follow).unwrap();
        let event = driver.write_stream().unwrap();
        assert!(matches!(control::parse(&event[4..]), Ok(ToServer::Event(_))));
        hear(&mut driver, ToClient::Closed(Reason::Unreachable.because("timed out")));
        assert!(driver.wants_dial() && driver.farewell.is_none());

        driver.opened();
        let hello = Hello::accept(&driver.write_stream().unwrap()[4..], &Build::of::<Arena>());
        assert_eq!(hello.unwrap().resume.unwrap().ticket, Ticket([7; 16]));
        assert_eq!((driver.write_stream(), driver.is_reconnecting()), (None, true));
        hear(&mut driver, ToClient::Resumed(0));
        assert_eq!((driver.write_stream(), driver.is_reconnecting()), (Some(event), false));
    }

    #[test]
    fn time_spent_frozen_is_not_the_servers_silence() {
        let mut driver = seated();
        driver.update(3600 * SECOND);
        assert_eq!((reason(&driver), driver.wants_dial()), (None, false));
    }

    #[test]
    fn joining_ends_with_silence_a_broken_connection_or_junk() {
        let mut drivers = [(); 3].map(|()| greeted());
        assert_eq!(wait(&mut drivers[0], |driver| driver.farewell.is_some()), 20);
        drivers[1].closed("refused");
        drivers[2].receive_stream(&[0xff; 9], Duration::ZERO);
        let expected = [Reason::Unreachable, Reason::Unreachable, Reason::Malformed];
        assert_eq!(drivers.each_ref().map(reason), expected.map(Some));
    }

    #[test]
    fn it_sends_once_the_page_has_settled_and_a_modelled_link_holds_that_back() {
        let mut driver = seated();
        driver.set_link(Link::with_rtt(10.0));
        // However long the page is blocked at first, it counts as one wake.
        let start = driver.update(Duration::ZERO) + SECOND;
        let now = (1..SETTLING).fold(start, |due, _| driver.update(due));
        assert_eq!(driver.session.as_ref().unwrap().stats().packets_sent, 0);
        let due = now + 5 * SECOND / 1000;
        assert!(driver.update(now) <= due && driver.write_datagram(now).is_none());
        assert!(driver.write_datagram(due).is_some());
    }
}
