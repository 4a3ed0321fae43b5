//! A game so simple that a test knows every right answer, with switches that provoke faults.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use foretick::glam::{Vec2, Vec3};
use foretick::lab::{Lab, Peer};
use foretick::*;
use serde::{Deserialize, Serialize};

use crate::journal::{Call, Journal};

/// In metres a second.
pub const SPEED: f32 = 6.0;
pub const BOLT_SPEED: f32 = 12.0;
/// Whoever holds it can make a room hang.
pub static GATE: Mutex<()> = Mutex::new(());

#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub struct Pad {
    #[net(precision = 0.01, min = -1.0, max = 1.0)]
    pub stick: Vec2,
    #[net(angle, precision = 0.01)]
    pub aim: f32,
    #[net(press)]
    pub tap: bool,
    #[net(press)]
    pub launch: bool,
    #[net(press)]
    pub shoot: bool,
    /// Held, it shoots on every tenth tick.
    pub spray: bool,
}

pub const RIGHT: Pad =
    Pad { stick: Vec2::X, aim: 0.0, tap: false, launch: false, shoot: false, spray: false };

#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub struct Pawn {
    #[net(position, precision = 0.0002, view = 0.004)]
    pub at: Vec2,
    #[net(angle, precision = 0.01, view = 0.1)]
    pub aim: f32,
    pub taps: u16,
    /// A stunned pawn ignores its buttons.
    pub stunned: bool,
    #[net(owner)]
    pub secret: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
pub enum Piece {
    Pawn(Pawn),
    /// It flies along x for `ticks` more.
    Bolt {
        #[net(position, precision = 0.0002, view = 0.004)]
        at: Vec2,
        #[net(owner)]
        ticks: u16,
    },
    /// Only the rules change it. One with a negative value is in the fog.
    Marker {
        #[net(position, precision = 0.004)]
        at: Vec2,
        value: i32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sound {
    Tap,
    Impact,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Word {
    /// Sent back to everyone.
    Echo(u32),
    Text(String),
    Impact,
    Shove(Vec2),
    Teleport(Vec2),
    EndMatch,
    Panic,
    /// The rules wait for [`GATE`].
    Hang,
    /// From the rules, to a player that has taken its seat back afresh.
    Again,
    /// The rules only note it in the journal.
    Note(u32),
    /// The rules send everyone this many numbered events of about this many bytes, in one tick.
    Burst(u32, usize),
    Piece(u32, String),
    /// From the rules, in the tick that has spawned it.
    Spawned(EntityId),
    /// The rules change to the map of this name, and say how that went.
    Move(String),
    /// The rules make a [`Wait`], and say what came of it.
    Ask(u32),
    Kick(PlayerId),
    /// The rules set [`Tally`]s, for audiences that depend on the number.
    Share(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally(pub u32);

/// Answered with its own number, after that many milliseconds.
pub struct Wait(pub u32);

impl Request for Wait {
    type Answer = u32;
}

/// Made for each player who leaves, and with `None` when the room ends.
pub struct Save(pub Option<PlayerId>);

impl Request for Save {
    type Answer = ();
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Switches {
    /// Pawns move this many metres a second faster.
    pub haste: f32,
    /// The rules make [`Save`]s.
    pub saves: bool,
    /// The step reads a counter of its own calls.
    pub hidden_state: bool,
    /// It does so only while it is bumping.
    pub hidden_in_contact: bool,
    /// The step divides zero by zero.
    pub nan: bool,
    /// The rules remove every bolt.
    pub refuse_bolts: bool,
    /// Pawns that touch push each other apart, in the step.
    pub bumping: bool,
    /// A wall across the z axis, which stops shots.
    pub wall_at_x: Option<f32>,
    /// Players start on a square grid with this many metres between them, and so many to a row.
    pub grid: Option<(f32, u32)>,
    /// The id of the [`Journal`] that the rules write to.
    pub journal: Option<u64>,
}

pub struct Toy {
    switches: Switches,
    calls: AtomicU32,
}

impl Game for Toy {
    const NAME: &'static str = "toy";
    type Setup = Switches;
    type Input = Pad;
    type State = Piece;
    type Event = Word;
    type Effect = Sound;
    type Secrets = ();
    type Brain = Pad;

    fn new(switches: Switches) -> Result<Self, String> {
        Ok(Self { switches, calls: AtomicU32::new(0) })
    }

    fn step(&self, set: &mut [Entity<Piece>], step: &mut Step<Self>) {
        for entity in set {
            let (id, input) = (entity.id(), step.input(entity));
            match (&mut entity.state, input) {
                (Piece::Pawn(pawn), Some(input)) => self.step_pawn(id, pawn, input, step),
                (Piece::Bolt { at, ticks }, _) => {
                    (at.x, *ticks) = (at.x + BOLT_SPEED * step.dt, ticks.saturating_sub(1));
                    if *ticks == 0 {
                        step.effect(id, Sound::Impact);
                        step.remove(id);
                    }
                }
                _ => {}
            }
        }
    }

    fn join(&self, world: &mut World<Self>, player: PlayerId) {
        Journal::write(self.switches.journal, world, player, Call::Join);
        self.loaded(world, player);
    }

    fn presence(&self, world: &mut World<Self>, client: PlayerId, change: Presence) {
        Journal::write(
            self.switches.journal.filter(|_| self.switches.saves),
            world,
            client,
            Call::Presence(change),
        );
    }

    fn posted(&self, world: &mut World<Self>, message: Posted) {
        message.get().into_iter().for_each(|word| world.send(Audience::All, word));
    }

    fn end(&self, world: &mut World<Self>) {
        self.switches.saves.then(|| world.request(Save(None), |_, _, _| {}).unwrap());
    }

    fn loaded(&self, world: &mut World<Self>, player: PlayerId) {
        let ((gap, row), number) = (self.switches.grid.unwrap_or((10.0, 1)), player.0 - 1);
        let at = Vec2::new((number % row) as f32, (number / row) as f32) * gap;
        world.spawn_for(
            player,
            Piece::Pawn(Pawn { at, secret: 1000 + player.0, ..Pawn::default() }),
        );
    }

    fn rejoin(&self, world: &mut World<Self>, player: PlayerId) {
        Journal::write(self.switches.journal, world, player, Call::Rejoin);
        world.send(Audience::Player(player), Word::Again);
    }

    fn leave(&self, world: &mut World<Self>, player: PlayerId) {
        Journal::write(self.switches.journal, world, player, Call::Leave);
        self.switches.saves.then(|| world.request(Save(Some(player)), |_, _, _| {}).unwrap());
    }

    fn event(&self, world: &mut World<Self>, from: PlayerId, word: Word) {
        if let Word::Note(number) | Word::Echo(number) = word {
            Journal::write(self.switches.journal, world, from, Call::Event(number));
        }
        match word {
            Word::Note(_) => {}
            Word::Move(map) => {
                let tell = |_: &_, world: &mut World<Self>, outcome| {
                    world.send(Audience::All, Word::Text(format!("{outcome:?}")))
                };
                _ = world.change_map(&map, tell);
            }
            Word::Ask(ms) => {
                let tell = |_: &_, world: &mut World<Self>, answer| {
                    world.send(Audience::All, Word::Text(format!("{answer:?}")))
                };
                world.request(Wait(ms), tell).unwrap();
            }
            Word::Kick(player) => world.kick(player, "no cheating"),
            Word::Share(number) => share(world, from, number),
            Word::Burst(count, bytes) => {
                burst(count, bytes).for_each(|word| world.send(Audience::All, word))
            }
            Word::Shove(by) => change(world, from, |pawn| pawn.at += by),
            Word::Teleport(to) => teleport(world, from, to),
            Word::EndMatch => {
                world.send(Audience::All, Word::EndMatch);
                world.end_match();
            }
            Word::Panic => panic!("a test asked the game to panic"),
            Word::Hang => drop(GATE.lock()),
            word => world.send(Audience::All, word),
        }
    }

    fn rules(&self, world: &mut World<Self>) {
        for (id, _) in
            world.effects().to_vec().into_iter().filter(|(_, sound)| *sound == Sound::Impact)
        {
            world.send(Audience::Seeing(id), Word::Impact);
        }
        if self.switches.refuse_bolts {
            bolts(world.entities()).into_iter().for_each(|(id, _)| _ = world.remove(id));
        }
    }

    fn can_see(&self, _: &World<Self>, _: PlayerId, entity: &Entity<Piece>) -> bool {
        !matches!(entity.state, Piece::Marker { value: ..0, .. })
    }

    fn hit_entity(&self, piece: &Piece, ray: &Ray) -> Option<f32> {
        let ball = movement::Shape::Sphere { radius: 0.3 };
        Some(ball.cast(movement::Pose::at(piece.position()?), ray)?.distance)
    }

    fn hit_level(&self, ray: &Ray) -> Option<f32> {
        Some((self.switches.wall_at_x? - ray.origin.x as f32) / ray.direction.x)
            .filter(|distance| *distance > 0.0)
    }

    fn look(&self, drawn: &mut Piece, input: &Pad) {
        if let Piece::Pawn(pawn) = drawn {
            pawn.aim = input.aim;
        }
    }

    fn bot(&self, held: &mut Pad, bot: &mut Bot<Self>) -> Pad {
        if bot.rng.chance(0.05) {
            held.stick = Vec2::new(bot.rng.between(-1.0, 1.0), bot.rng.between(-1.0, 1.0));
        }
        held.aim = (held.aim + bot.rng.between(-2.0, 2.0)) % 360.0;
        let [tap, launch, shoot] = [0.02, 0.005, 0.01].map(|odds| bot.rng.chance(odds));
        Pad { tap, launch, shoot, ..*held }
    }
}

impl Toy {
    fn step_pawn(&self, id: EntityId, pawn: &mut Pawn, input: &Pad, step: &mut Step<Self>) {
        if self.switches.bumping {
            let others = step.nearby(Piece::Pawn(*pawn).position().unwrap(), 1.0, |other| {
                other.player().is_some()
            });
            pawn.at += others
                .iter()
                .map(|other| (pawn.at - place(other)).normalize_or(Vec2::X) * 0.05)
                .sum::<Vec2>();
            if self.switches.hidden_in_contact && !others.is_empty() {
                pawn.at.y += (self.calls.fetch_add(1, Ordering::Relaxed) % 3) as f32 * 0.01;
            }
        }
        (pawn.at, pawn.aim) =
            (pawn.at + input.stick * (SPEED + self.switches.haste) * step.dt, input.aim);
        if self.switches.hidden_state && self.calls.fetch_add(1, Ordering::Relaxed) % 50 == 49 {
            pawn.at.y += 0.25;
        }
        if self.switches.nan {
            pawn.at.x = f32::NAN;
        }
        if pawn.stunned {
            return;
        }
        if input.tap {
            pawn.taps = pawn.taps.wrapping_add(1);
            step.effect(id, Sound::Tap);
        }
        if input.launch {
            step.spawn(id, Piece::Bolt { at: pawn.at, ticks: 60 });
        }
        if input.shoot || (input.spray && step.tick.0.is_multiple_of(10)) {
            let way = Vec2::from_angle(pawn.aim.to_radians());
            let origin = Piece::Pawn(*pawn).position().unwrap();
            step.shoot(Ray {
                origin,
                direction: Vec3::new(way.x, 0.0, way.y),
                range: 100.0,
                radius: 0.0,
            });
        }
    }
}

fn share(world: &mut World<Toy>, from: PlayerId, number: u32) {
    let mut rng = Rng::new(number.into());
    let entity = world.entities().get(rng.below(world.entities().len())).map(Entity::id);
    let owners = [Some(Owner::Room), Some(from.into()), entity.map(Owner::from)];
    for owner in owners.into_iter().flatten() {
        let to = match rng.below(5) {
            0 => Some(Audience::All),
            1 => Some(Audience::Player(from)),
            2 => Some(Audience::Group(world.players().filter(|_| rng.chance(0.5)).collect())),
            3 => entity.map(Audience::Seeing),
            _ => None,
        };
        match to {
            Some(to) => world.share(owner, to, &Tally(number)).unwrap(),
            None => world.unshare::<Tally>(owner),
        }
    }
}

pub fn burst(count: u32, bytes: usize) -> impl Iterator<Item = Word> {
    (0..count).map(move |number| Word::Piece(number, "x".repeat(bytes.saturating_sub(7))))
}

pub fn place(entity: &Entity<Piece>) -> Vec2 {
    match entity.state {
        Piece::Pawn(Pawn { at, .. }) | Piece::Bolt { at, .. } | Piece::Marker { at, .. } => at,
    }
}

/// The pawn of `player` among these entities.
pub fn find(entities: &[Entity<Piece>], player: PlayerId) -> Option<Pawn> {
    entities.iter().find_map(|entity| match entity.state {
        Piece::Pawn(pawn) if entity.player() == Some(player) => Some(pawn),
        _ => None,
    })
}

pub fn bolts(entities: &[Entity<Piece>]) -> Vec<(EntityId, Vec2)> {
    let bolts = entities.iter().filter(|entity| matches!(entity.state, Piece::Bolt { .. }));
    bolts.map(|entity| (entity.id(), place(entity))).collect()
}

pub fn change(world: &mut World<Toy>, player: PlayerId, change: impl FnOnce(&mut Pawn)) {
    let id = world.entity_of(player).unwrap().id();
    if let Piece::Pawn(pawn) = &mut world.get_mut(id).unwrap().state {
        change(pawn);
    }
}

pub fn teleport(world: &mut World<Toy>, player: PlayerId, to: Vec2) {
    change(world, player, |pawn| pawn.at = to);
    world.get_mut(world.entity_of(player).unwrap().id()).unwrap().mark_teleported();
}

pub fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

pub fn net(name: &str) -> Link {
    Link::named(name).unwrap()
}

/// A value with some of its fields changed.
pub fn with<T>(mut value: T, change: impl FnOnce(&mut T)) -> T {
    change(&mut value);
    value
}

pub fn lab_with(switches: Switches, change: impl FnOnce(&mut RoomSettings)) -> Lab<Toy> {
    Lab::new(&switches, with(RoomSettings::default(), change)).unwrap()
}

pub fn lab() -> Lab<Toy> {
    lab_with(Switches::default(), |_| {})
}

/// A client that holds one input.
pub fn holding(link: Link, pad: Pad) -> Peer<Toy> {
    Peer::scripted(link, move |_, _| pad)
}

/// A client that holds `pad` from `start` to `end` seconds, and nothing otherwise.
pub fn pressing(link: Link, pad: Pad, start: f64, end: f64) -> Peer<Toy> {
    Peer::scripted(link, move |now, _| {
        if (start..end).contains(&now.as_secs_f64()) { pad } else { Pad::default() }
    })
}

pub fn on_server(lab: &Lab<Toy>, player: PlayerId) -> Pawn {
    find(lab.world().entities(), player).unwrap()
}

pub fn predicted(lab: &Lab<Toy>, player: PlayerId) -> Pawn {
    find(lab.client(player).unwrap().predicted().1, player).unwrap()
}

pub fn corrections<G: Game>(notices: impl IntoIterator<Item = Notice<G>>) -> Vec<Correction> {
    notices
        .into_iter()
        .filter_map(|notice| {
            if let Notice::Corrected(correction) = notice { Some(correction) } else { None }
        })
        .collect()
}

pub fn words(notices: impl IntoIterator<Item = Notice<Toy>>) -> Vec<Word> {
    notices
        .into_iter()
        .filter_map(
            |notice| if let Notice::Event { event: word, .. } = notice { Some(word) } else { None },
        )
        .collect()
}

/// The figures of the next so many seconds.
pub fn measure<G: Game>(lab: &mut Lab<G>, span: f64) -> lab::Summary {
    lab.reset_summary();
    lab.run(seconds(span));
    lab.summary()
}

pub fn set_link<G: Game>(lab: &mut Lab<G>, player: PlayerId, link: Link) {
    lab.set_links(player, link, link).unwrap();
}
