//! A lab with rooms and clients, and the faults that are thrown at it.

use std::cell::Cell;
use std::rc::Rc;

use foretick::glam::Vec2;
use foretick::lab::{Lab, Peer};
use foretick::*;

use crate::backend::{Saves, hooks};
use crate::journal::Journal;
use crate::sockets::{SECRET, token_for};
use crate::toy::*;

pub const ROOMS: [&str; 2] = ["main", "other"];

/// One run of a client's program.
pub struct Member {
    pub room: &'static str,
    pub player: PlayerId,
    pub name: String,
    /// The numbers of the echoes that it has sent and heard.
    pub sent: Vec<u32>,
    pub heard: Vec<u32>,
    /// Whether the lab's id for it now means a later client.
    pub superseded: bool,
}

pub struct Search {
    pub lab: Lab<Toy>,
    pub journal: Journal,
    pub saves: Saves,
    pub members: Vec<Member>,
    pub settings: ServerSettings,
    /// Once it is set, everyone stands still.
    pub calm: Rc<Cell<bool>>,
    pub rng: Rng,
    echoes: u32,
    draining: bool,
}

fn pick<T: Copy>(rng: &mut Rng, from: &[T]) -> T {
    from[rng.below(from.len())]
}

fn bad_link(rng: &mut Rng) -> Link {
    let mut link = Link::with_rtt(pick(rng, &[0.0, 30.0, 200.0, 900.0, 3000.0]));
    (link.jitter_ms, link.loss_percent) =
        (pick(rng, &[0.0, 20.0, 300.0]), pick(rng, &[0.0, 10.0, 60.0, 100.0]));
    (link.burst, link.duplicate_percent) = (pick(rng, &[1.0, 3.0, 30.0]), pick(rng, &[0.0, 50.0]));
    (link.held_percent, link.capacity) =
        (pick(rng, &[0.0, 20.0]), pick(rng, &[None, None, Some(2000.0)]));
    link
}

fn peer(rng: &mut Rng, calm: &Rc<Cell<bool>>) -> Peer<Toy> {
    let (mut luck, calm, mut held) = (rng.fork(), calm.clone(), Pad::default());
    let script = move |_, _: &_| {
        if luck.chance(0.1) {
            (held.stick, held.spray) =
                (Vec2::new(luck.between(-1.0, 1.0), luck.between(-1.0, 1.0)), luck.chance(0.1));
        }
        let [tap, launch, shoot] = [0.05, 0.02, 0.02].map(|odds| luck.chance(odds));
        if calm.get() {
            Pad::default()
        } else {
            Pad { tap, launch, shoot, aim: luck.between(0.0, 360.0), ..held }
        }
    };
    let settings = with(ClientSettings::default(), |settings| {
        settings.input_delay = pick(rng, &[0, 0, 0, 3, 30])
    });
    Peer::scripted(net("wifi"), script)
        .frame_rate(pick(rng, &[24.0, 60.0, 144.0]))
        .settings(settings)
}

impl Search {
    pub fn new(seed: u64) -> Self {
        let (mut rng, journal, mut settings) =
            (Rng::new(seed), Journal::new(), ServerSettings::default());
        let room = &mut settings.room;
        (room.seed, room.tick_rate) = (Some(seed), pick(&mut rng, &[20, 60, 60, 128]));
        room.snapshot_rate = pick(&mut rng, &[None, None, Some(10)]);
        room.start_tick = Tick(pick(&mut rng, &[0, u32::MAX - 300]));
        room.view_distance = pick(&mut rng, &[None, Some(4.0)]);
        settings.grace = seconds(pick(&mut rng, &[4.0, 120.0]));
        settings.tokens = TokenKey::secret(SECRET).ok().filter(|_| rng.chance(0.5));
        let switches = Switches {
            bumping: true,
            saves: true,
            grid: Some((1.5, 3)),
            journal: Some(journal.0),
            ..Switches::default()
        };
        let (hooks, saves) = hooks(switches);
        let lab =
            Lab::with_server(&switches, settings.clone(), hooks.timeout(seconds(3.0))).unwrap();
        Self {
            lab,
            journal,
            saves,
            members: Vec::new(),
            settings,
            calm: Rc::default(),
            rng,
            echoes: 0,
            draining: false,
        }
    }

    /// Calls `visit` for each client that the lab still has an id for, with its room selected.
    pub fn each(&mut self, mut visit: impl FnMut(&mut Lab<Toy>, &mut Member)) {
        for member in self.members.iter_mut().filter(|member| !member.superseded) {
            self.lab.set_room(member.room);
            visit(&mut self.lab, member);
        }
    }

    pub fn take_notices(&mut self) {
        self.each(|lab, member| {
            for notice in lab.notices(member.player) {
                match notice {
                    Notice::Event { event: Word::Echo(number), .. } => member.heard.push(number),
                    Notice::Corrected(Correction { cause: Cause::Desync(desync), .. }) => {
                        panic!("{desync}")
                    }
                    _ => {}
                }
            }
        });
    }

    /// Starts a client, under a new name or as the same player again.
    pub fn join(&mut self, room: &'static str, name: Option<String>) {
        self.take_notices();
        let name = name.unwrap_or(format!("player-{}", self.members.len()));
        let token = self.settings.tokens.as_ref().and_then(|_| token_for(room, &name, false));
        let peer = token.into_iter().fold(peer(&mut self.rng, &self.calm).name(&name), Peer::token);
        self.lab.set_room(room);
        let joined = match self.rng.chance(0.5) {
            true => self.lab.add(peer).map_err(|error| error.to_string()),
            false => self.lab.connect(peer).map_err(|error| error.to_string()),
        };
        match joined {
            Ok(player) => {
                for member in &mut self.members {
                    member.superseded |= (member.room, member.player) == (room, player);
                }
                self.members.push(Member {
                    room,
                    player,
                    name,
                    sent: Vec::new(),
                    heard: Vec::new(),
                    superseded: false,
                });
            }
            Err(error) => assert!(self.draining || error.contains("match is over"), "{error}"),
        }
    }

    /// Has some clients send echoes, and set shared values.
    pub fn talk(&mut self) {
        let (mut rng, mut next) = (self.rng.fork(), self.echoes);
        self.each(|lab, member| {
            for _ in 0..pick(&mut rng, &[0, 1, 3, 40]) {
                lab.send(member.player, &Word::Echo(next)).unwrap();
                member.sent.push(next);
                next += 1;
            }
            lab.send(member.player, &Word::Share(rng.bits() as u32)).unwrap();
        });
        self.echoes = next;
    }

    pub fn fault(&mut self) {
        let Self { lab, rng, members, .. } = self;
        let current: Vec<_> = members.iter().filter(|member| !member.superseded).collect();
        let Member { room, player, ref name, .. } = *pick(rng, &current);
        let (name, whose) = (name.clone(), Some(player).filter(|_| rng.chance(0.7)));
        let far = Vec2::new(rng.between(-4.0, 4.0), rng.between(-4.0, 4.0));
        lab.set_room(room);
        let when_there = |lab: &mut Lab<Toy>, edit: fn(&mut World<Toy>, PlayerId, Vec2)| {
            lab.edit(move |world| {
                _ = world.entity_of(player).is_some().then(|| edit(world, player, far))
            });
        };
        match rng.below(22) {
            0..=2 => lab.set_links(player, bad_link(rng), bad_link(rng)).unwrap(),
            3 => lab.freeze(whose, seconds(pick(rng, &[0.05, 0.3, 1.0, 4.0]))),
            4 => lab.set_speed(whose, pick(rng, &[0.5, 0.8, 0.999, 1.2, 2.0])),
            5 => when_there(lab, teleport),
            6 => when_there(lab, |world, player, by| {
                change(world, player, |pawn| (pawn.at, pawn.stunned) = (pawn.at + by, by.x > 2.0))
            }),
            7 => when_there(lab, |world, player, by| {
                let id =
                    world.entities()[(by.x.abs() * 100.0) as usize % world.entities().len()].id();
                if by.y > 0.0 {
                    _ = world.predict(player, id)
                } else {
                    world.stop_predicting(player, id)
                }
            }),
            8 if rng.chance(0.5) => lab.remove(player),
            8 => lab.disconnect(player),
            9 | 10 => lab.break_connection(player),
            11 => lab.crash(player),
            12 if self.settings.tokens.is_some() => {
                rng.chance(0.5).then(|| lab.crash(player));
                self.join(room, Some(name));
            }
            13 => {
                lab.send(player, &Word::Burst(pick(rng, &[3, 50]), pick(rng, &[8, 4000]))).unwrap()
            }
            15 | 16 => {
                let map = format!("{} {}", pick(rng, &[0, 2, 4]), pick(rng, &[0, 0, 500, 4000]));
                lab.send(player, &Word::Move(map)).unwrap();
            }
            17 => lab.send(player, &Word::Ask(pick(rng, &[0, 13, 2000, 60_000]))).unwrap(),
            18 => lab.edit(move |world| world.kick(player, "no cheating")),
            14 if rng.chance(0.4) => lab.send(player, &Word::EndMatch).unwrap(),
            14 if rng.chance(0.4) => {
                lab.drain();
                self.draining = true;
            }
            _ => {
                let room = pick(rng, &[ROOMS[0], ROOMS[0], ROOMS[1]]);
                self.join(room, None);
            }
        }
    }
}
