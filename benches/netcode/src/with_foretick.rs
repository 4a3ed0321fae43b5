//! Foretick's room and sessions, with no transport between them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use foretick::{Entity, Game, PlayerId, Rng, Step, World};
use foretick_client::{ClientSettings, Session};
use foretick_proto::control::{self, ToClient};
use foretick_server::{Output, Pass, Room, RoomSettings};

use crate::contender::{Contender, End, Packet};
use crate::movement::{Body, Steer, TICK};

const DATAGRAM: usize = 0;
const STREAM: usize = 1;
/// The length that comes before each message on the stream.
const PREFIX: usize = 4;
/// With mixed acks, clients lag by each whole number of ticks under this, and lose this share of
/// their snapshots.
const LAGS: usize = 12;
const LOSS: f32 = 0.02;

#[derive(Clone, Copy, PartialEq)]
pub enum Foretick {
    /// The room has trained its codebook, and every ack is one tick old, as with the peers.
    Settled,
    /// The room's first seconds, when it trains hardest.
    Training,
    /// Settled, but clients differ in their baselines, so that fewer share each encoded record.
    MixedAcks,
}

struct Flat;

impl Game for Flat {
    const NAME: &'static str = "flat";
    type Setup = ();
    type Input = Steer;
    type State = Body;
    type Event = ();
    type Effect = ();
    type Secrets = ();
    type Brain = ();

    fn new((): ()) -> Result<Self, String> {
        Ok(Self)
    }

    fn step(&self, set: &mut [Entity<Body>], step: &mut Step<Self>) {
        for entity in set {
            if let Some(steer) = step.input(entity) {
                entity.state = entity.state.advanced(*steer);
            }
        }
    }

    fn join(&self, world: &mut World<Self>, player: PlayerId) {
        world.spawn_for(player, Body::spawn(player.0 as usize - 1));
    }
}

impl Contender for Foretick {
    fn library(&self) -> &'static str {
        "Foretick"
    }

    fn set_up(&self) -> String {
        match self {
            Self::Settled => "settled",
            Self::Training => "training",
            Self::MixedAcks => "mixed acks",
        }
        .into()
    }

    fn warm_up(&self, players: usize) -> usize {
        match self {
            Self::Training => 120,
            // A small room takes longer to gather its examples.
            Self::Settled | Self::MixedAcks => (60_000 / players).max(900),
        }
    }

    fn server(&self, players: usize) -> Box<dyn End> {
        let mut settings = RoomSettings::default();
        settings.max_players = players;
        let (now, mut outbox) = (Duration::ZERO, Vec::new());
        let mut room = Room::new(Arc::new(Flat), settings, now).expect("the count is in range");
        for _ in 0..players {
            room.join(&Pass::new("player"), now, &mut |output| outbox.push(copy(output, now)))
                .expect("the room has a seat for each");
        }
        Box::new(Server { room, now, inbox: Vec::new(), outbox })
    }

    fn client(&self, number: usize) -> Box<dyn End> {
        let mixed = *self == Self::MixedAcks;
        Box::new(Client {
            number,
            session: None,
            now: Duration::ZERO,
            lag: if mixed { TICK * (number % LAGS) as u32 } else { Duration::ZERO },
            loss: if mixed { LOSS } else { 0.0 },
            rng: Rng::new(number as u64),
            outbox: VecDeque::new(),
        })
    }
}

/// Gives a packet a buffer of its own, as the peers do.
fn copy(output: Output<'_>, at: Duration) -> Packet {
    let (channel, player, bytes) = match output {
        Output::Datagram(player, bytes) => (DATAGRAM, player, bytes),
        Output::Message(player, bytes) => (STREAM, player, &bytes[..]),
    };
    Packet { client: player.0 as usize - 1, channel, at, bytes: Bytes::copy_from_slice(bytes) }
}

fn in_order(entities: &[Entity<Body>]) -> Vec<Body> {
    let mut entities: Vec<_> = entities.iter().collect();
    entities.sort_by_key(|entity| entity.player());
    entities.into_iter().map(|entity| entity.state).collect()
}

struct Server {
    room: Room<Flat>,
    now: Duration,
    inbox: Vec<Packet>,
    outbox: Vec<Packet>,
}

impl End for Server {
    fn deliver(&mut self, packet: Packet) {
        self.inbox.push(packet);
    }

    fn tick(&mut self) {
        let Self { room, now, inbox, outbox } = self;
        *now += TICK;
        for Packet { client, at, bytes, .. } in inbox.drain(..) {
            room.receive_datagram(PlayerId(client as u32 + 1), &bytes, at).expect("a sound input");
        }
        room.tick(*now, &mut |_| {}, &mut |output| outbox.push(copy(output, *now)));
    }

    fn collect(&mut self, packets: &mut Vec<Packet>) {
        packets.append(&mut self.outbox);
    }

    fn bodies(&mut self) -> Vec<Body> {
        in_order(self.room.world().entities())
    }

    fn latest_tick(&self) -> u32 {
        self.room.world().tick().0
    }

    fn deferred_updates(&self) -> u64 {
        self.room.stats().updates_deferred
    }
}

struct Client {
    number: usize,
    session: Option<Session<Flat>>,
    now: Duration,
    /// How long its packets take to reach the server.
    lag: Duration,
    loss: f32,
    rng: Rng,
    outbox: VecDeque<Packet>,
}

impl End for Client {
    fn deliver(&mut self, Packet { channel, at, bytes, .. }: Packet) {
        let Some(session) = &mut self.session else {
            let Ok(ToClient::Welcome(welcome)) = control::parse(&bytes[PREFIX..]) else {
                panic!("a room's first message is the welcome");
            };
            let settings = ClientSettings::default();
            self.session = Some(Session::new(Arc::new(Flat), welcome, settings, self.now));
            return;
        };
        if channel == STREAM {
            let message = control::parse(&bytes[PREFIX..]).expect("a sound message");
            session.receive_message(message).expect("a sound message");
        } else if !self.rng.chance(self.loss) {
            session.receive_datagram(&bytes, at).expect("a sound snapshot");
        }
    }

    fn tick(&mut self) {
        let start = self.now;
        self.now += TICK;
        let Some(session) = &mut self.session else { return };
        while let due = session.next_due().max(start)
            && due <= self.now
        {
            let tick = session.input_tick().map_or(0, |tick| tick.0 + 1);
            if let Some(bytes) = session.update(due, &Steer::scripted(self.number, tick)) {
                let (at, bytes) = (due + self.lag, Bytes::copy_from_slice(bytes));
                self.outbox.push_back(Packet { client: self.number, channel: DATAGRAM, at, bytes });
            }
        }
        session.begin_frame(self.now);
    }

    fn collect(&mut self, packets: &mut Vec<Packet>) {
        let arrived = self.outbox.partition_point(|packet| packet.at <= self.now);
        packets.extend(self.outbox.drain(..arrived));
    }

    fn bodies(&mut self) -> Vec<Body> {
        self.session.as_mut().map_or_else(Vec::new, |session| in_order(session.scene().entities()))
    }

    fn latest_tick(&self) -> u32 {
        self.session.as_ref().map_or(0, |session| session.predicted().0.0)
    }

    fn heal(&mut self) {
        self.loss = 0.0;
    }
}
