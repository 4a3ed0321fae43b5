//! A room of the arena and its clients, with the packets between them in the open.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use foretick_arena::{Arena, Brain, Mode, Setup, Thing};
use foretick_client::{ClientSettings, Session};
use foretick_proto::control::{self, MAX_TO_CLIENT, Reason, ToClient, Welcome};
use foretick_proto::input_log::MAX_AHEAD;
use foretick_proto::snapshot::MAX_DATAGRAM;
use foretick_server::{Output, Pass, Room, RoomSettings};
use foretick_shared_sim::glam::DVec3;
use foretick_shared_sim::{Game, PlayerId, Replicate, Rng, Tick};

use crate::script::Script;

/// The built-in level, with everyone starting close together, among the props.
pub fn arena(mode: Mode) -> Arc<Arena> {
    static GAMES: LazyLock<[Arc<Arena>; 2]> = LazyLock::new(|| {
        [Mode::Arena, Mode::Free].map(|mode| {
            let spawns = (0..16).map(|n| DVec3::new(f64::from(n) * 1.5 - 6.0, 0.5, 5.5)).collect();
            let setup = Setup::new(mode, None, spawns, Default::default());
            Arc::new(setup.and_then(Arena::new).expect("the built-in level is sound"))
        })
    });
    GAMES[usize::from(mode == Mode::Free)].clone()
}

/// Settings from one end of their range to the other.
pub fn room_settings(script: &mut Script<'_>) -> RoomSettings {
    let mut settings = RoomSettings::default();
    (settings.tick_rate, settings.snapshot_rate) =
        script.pick(&[(60, None), (60, Some(20)), (30, None), (240, Some(10)), (1, None)]);
    settings.start_tick = Tick(script.pick(&[0, u32::MAX - 20, i32::MAX as u32 - 20, 65_520]));
    settings.view_distance = script.pick(&[None, Some(4.0)]);
    settings
}

/// Something that a room has sent.
#[derive(Clone)]
pub enum Sent {
    Datagram(Vec<u8>),
    /// A message's body.
    Message(Vec<u8>),
}

/// Runs the room's next tick, and returns what it sent to whom.
pub fn tick(room: &mut Room<Arena>, now: Duration) -> Vec<(PlayerId, Sent)> {
    let mut sent = Vec::new();
    room.tick(now, &mut |_| {}, &mut |output| sent.push(keep(output)));
    sent
}

fn keep(output: Output<'_>) -> (PlayerId, Sent) {
    match output {
        Output::Datagram(to, bytes) => {
            assert!(bytes.len() <= MAX_DATAGRAM, "a snapshot of {} bytes", bytes.len());
            (to, Sent::Datagram(bytes.to_vec()))
        }
        Output::Message(to, bytes) => {
            assert!(bytes.len() <= MAX_TO_CLIENT, "a message of {} bytes", bytes.len());
            (to, Sent::Message(bytes.body().to_vec()))
        }
    }
}

/// A session that the arena's bot plays.
pub struct Player {
    pub session: Session<Arena>,
    pub welcome: Welcome,
    /// What came with the welcome.
    pub greeting: Vec<Sent>,
    brain: Brain,
    rng: Rng,
}

impl Player {
    pub fn new(
        game: Arc<Arena>,
        welcome: Welcome,
        settings: ClientSettings,
        now: Duration,
    ) -> Self {
        let session = Session::new(game, welcome, settings, now);
        let (brain, rng) = (Brain::default(), Rng::new(welcome.player.0.into()));
        Self { session, welcome, greeting: Vec::new(), brain, rng }
    }

    pub fn join(
        room: &mut Room<Arena>,
        game: &Arc<Arena>,
        spectator: bool,
        settings: ClientSettings,
        now: Duration,
    ) -> Self {
        let mut sent = Vec::new();
        let mut pass = Pass::new("bot");
        pass.spectator = spectator;
        room.join(&pass, now, &mut |output| sent.push(keep(output).1)).expect("there is a seat");
        let Sent::Message(first) = &sent[0] else { panic!("a snapshot before the welcome") };
        let Ok(ToClient::Welcome(welcome)) = control::parse(first) else { panic!("no welcome") };
        let mut player = Self::new(game.clone(), welcome, settings, now);
        sent[1..].iter().for_each(|sent| player.trust(sent, now));
        player.greeting = sent.split_off(1);
        player
    }

    /// Takes something from the server, and returns whether the session would go on.
    pub fn receive(&mut self, sent: &Sent, now: Duration) -> bool {
        let result = match sent {
            Sent::Datagram(bytes) => self.session.receive_datagram(bytes, now),
            Sent::Message(body) => match control::parse(body) {
                Ok(message) => self.session.receive_message(message),
                Err(error) => Err(Reason::Malformed.because(error.0)),
            },
        };
        result.map_err(|farewell| assert_plain(&farewell.to_string())).is_ok()
    }

    /// Takes something that a real room has sent.
    pub fn trust(&mut self, sent: &Sent, now: Duration) {
        assert!(self.receive(sent, now), "a client refused what a real room sent");
    }

    /// Runs a frame as a driver would, and returns the packet that it sends. `fight` holds the
    /// buttons to press besides the bot's own: fire, throw and drone, from the lowest bit up.
    pub fn frame(&mut self, now: Duration, fight: u8) -> Option<Vec<u8>> {
        let replayed = self.session.stats().replayed_ticks;
        let mut input = self.session.think(&mut self.brain, &mut self.rng, &mut Default::default());
        input.fire |= fight & 1 != 0;
        input.throw |= fight & 2 != 0;
        input.drone |= fight & 4 != 0;
        let mut packet = self.session.update(now, &input).map(<[u8]>::to_vec);
        // Steering can bring one more tick due.
        if self.session.next_due() <= now {
            packet = self.session.update(now, &input).map(<[u8]>::to_vec).or(packet);
        }
        assert!(packet.as_ref().is_none_or(|packet| packet.len() <= MAX_DATAGRAM));
        assert!(self.session.next_due() > now, "a driver would spin");
        self.session.begin_frame(now);
        self.session.scene().entities().iter().for_each(|entity| assert_drawable(&entity.state));
        let replayed = self.session.stats().replayed_ticks - replayed;
        assert!(replayed <= MAX_AHEAD as u64, "a frame replayed {replayed} ticks");
        while self.session.poll().is_some() {}
        packet
    }
}

/// A server can put a thing anywhere, but cannot hand a renderer a NaN.
pub fn assert_drawable(thing: &Thing) {
    assert!(thing.position().is_some_and(DVec3::is_finite), "{thing:?}");
    let rotation = match thing {
        Thing::Fighter(fighter) => return assert!(fighter.body.look().is_finite(), "{thing:?}"),
        Thing::Platform { state, .. } => state.rotation,
        Thing::Drone(body) | Thing::Crate { body, .. } | Thing::Grenade { body, .. } => {
            body.rotation
        }
        _ => unreachable!("the arena has no other things"),
    };
    assert!(rotation.is_finite(), "{thing:?}");
}

/// It can go to a terminal or a log as it is.
pub fn assert_plain(text: &str) {
    assert!(!text.contains(char::is_control) && text.chars().count() <= 2000, "{text:?}");
}

/// A room whose clients are all honest, on a perfect link.
pub struct Fixture {
    pub room: Room<Arena>,
    pub players: Vec<Player>,
}

impl Fixture {
    pub fn new(game: &Arc<Arena>, settings: RoomSettings, players: usize) -> Self {
        let mut room =
            Room::new(game.clone(), settings, Duration::ZERO).expect("settings in range");
        let join = |_| Player::join(&mut room, game, false, Default::default(), Duration::ZERO);
        Self { players: (0..players).map(join).collect(), room }
    }

    /// Plays a tick. Returns the first player's packet, and all that the room sent.
    pub fn play(&mut self, fight: u8) -> (Option<Vec<u8>>, Vec<(PlayerId, Sent)>) {
        let (now, mut first) = (self.room.next_due(), None);
        for player in self.players.iter_mut().rev() {
            first = player.frame(now, fight);
            if let Some(packet) = &first {
                self.room
                    .receive_datagram(player.welcome.player, packet, now)
                    .expect("it is honest");
            }
        }
        let sent = tick(&mut self.room, now);
        for player in &mut self.players {
            let id = player.welcome.player;
            sent.iter().filter(|(to, _)| *to == id).for_each(|(_, sent)| player.trust(sent, now));
        }
        (first, sent)
    }
}

/// The buttons that make a short match show everything: shots, a grenade and a drone.
pub fn busy(tick: usize) -> u8 {
    match tick {
        8 => 3,
        28 => 4,
        _ => 0,
    }
}
