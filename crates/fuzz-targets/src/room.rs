//! A live room with an honest player, and a cheat who mixes real packets with damaged, forged and
//! random ones.
//!
//! A driver would drop the cheat at its first error. This one lets it stay, which can only reach
//! further.

use std::collections::VecDeque;
use std::sync::Arc;

use foretick_arena::{Arena, Event, Mode, Thing};
use foretick_proto::control::{self, ToServer};
use foretick_proto::input_log::{Claim, PackedInput};
use foretick_proto::input_packet::Acks;
use foretick_proto::record;
use foretick_proto::replay::{Replay, ReplayWriter};
use foretick_proto::setup::PackedSetup;
use foretick_server::{Room, RoomSettings, verify_replay};
use foretick_shared_sim::{Entity, Tick};

use crate::fixture::{self, Fixture, Player, arena, assert_plain, room_settings};
use crate::inputs::{self, Packet};
use crate::script::{Script, stored};

/// The most ticks in one run, which is enough for every history to come round.
const MOST_TICKS: usize = 400;

const PLAY: u8 = 0;
const SILENCE: u8 = 1;
const LIE: u8 = 2;
const DAMAGE: u8 = 3;
const FLOOD: u8 = 4;
const CHAT: u8 = 5;
const REJOIN: u8 = 6;
const LAG: u8 = 7;
const DATAGRAM: u8 = 8;
const KINDS: u8 = 10;

struct Match {
    game: Arc<Arena>,
    settings: RoomSettings,
    room: Room<Arena>,
    honest: Player,
    cheat: Player,
    /// The latest packet that the cheat's own session has made.
    packet: Vec<u8>,
    /// Its packets that are on their way, and how many of them the way will come to hold.
    uplink: VecDeque<Vec<u8>>,
    lag: usize,
    recording: Option<(ReplayWriter, Vec<u8>)>,
    ticks: usize,
}

/// Changes what a packet says of itself, its inputs and what was drawn.
fn forge(script: &mut Script<'_>, (mut header, mut inputs): Packet, now: Tick) -> Vec<u8> {
    let acks = header.acks.unwrap_or(Acks { newest: now, earlier: 0, held_ms: 0 });
    let (newest, mut input) = inputs.first().copied().unwrap_or((now + 1, PackedInput::default()));
    let mut fields = [
        header.beat.into(),
        header.edition.into(),
        acks.newest - now,
        acks.earlier as i32,
        acks.held_ms.into(),
        newest - now,
        inputs.len() as i32,
    ];
    script.tamper(&mut fields);
    let [beat, edition, acked, earlier, held_ms, ahead, count] = fields;
    (header.beat, header.edition) = (beat as u16, edition as u8 % 8);
    header.acks =
        Some(Acks { newest: now + acked, earlier: earlier as u32, held_ms: held_ms as u16 });
    script.tamper(&mut input.lanes[..inputs::LAYOUT.lanes.len()]);
    // A flag is sent as a toggle, so it has no value out of range.
    for (lane, value) in inputs::LAYOUT.lanes.iter().zip(&mut input.lanes) {
        *value &= if (lane.min, lane.max) == (0, 1) { 1 } else { -1 };
    }
    if script.byte() % 2 == 1 {
        let [x, y, z] = input.claim.and_then(|claim| claim.muzzle).unwrap_or_default();
        let mut fields = [-2, 0, -2, -1, 0, x, y, z];
        script.tamper(&mut fields);
        let [drawn, fraction, from, to, newest, muzzle @ ..] = fields;
        let (tick, between, newest) = (now + drawn, [now + from, now + to], now + newest);
        let (fraction, muzzle) = (fraction as u8, Some(muzzle));
        input.claim = Some(Claim { tick, fraction, between, newest, muzzle });
    }
    inputs = (0..count.clamp(0, 32)).map(|age| (now + ahead - age, input)).collect();
    inputs::encode(&(header, inputs))
}

impl Match {
    fn new(script: &mut Script<'_>) -> Self {
        let (game, settings) =
            (arena(script.pick(&[Mode::Arena, Mode::Free])), room_settings(script));
        let Fixture { mut room, mut players } = Fixture::new(&game, settings.clone(), 2);
        let (honest, cheat) = (players.remove(0), players.remove(0));
        let recording = script.pick(&[false, false, false, true]).then(|| {
            let setup = stored(&record::encode_named(game.setup()).expect("a setup is plain data"));
            ReplayWriter::new(&room.start_recording(&PackedSetup::from_bytes(setup)))
        });
        let (packet, uplink, lag) = Default::default();
        Self {
            game,
            settings,
            room,
            honest,
            cheat,
            packet,
            uplink,
            lag,
            recording,
            ticks: MOST_TICKS,
        }
    }

    fn send(&mut self, datagram: &[u8]) {
        let (cheat, now) = (self.cheat.welcome.player, self.room.next_due());
        let result = self.room.receive_datagram(cheat, datagram, now);
        result.unwrap_or_else(|farewell| assert_plain(&farewell.to_string()));
    }

    fn say(&mut self, body: &[u8]) {
        let (cheat, now) = (self.cheat.welcome.player, self.room.next_due());
        if let Ok(ToServer::Event(event)) = control::parse(body)
            && self.room.admits_event(cheat, event.len(), now)
        {
            let result = self.room.receive_event(cheat, &event);
            result.unwrap_or_else(|farewell| assert_plain(&farewell.to_string()));
        }
    }

    /// Runs ticks, in each of which the cheat sends what `instead` makes of its real packet.
    fn play(&mut self, script: &mut Script<'_>, instead: impl Fn(&[u8], Tick) -> Option<Vec<u8>>) {
        let (ticks, fight) = (self.ticks.min(usize::from(script.byte() % 64) + 1), script.byte());
        self.ticks -= ticks;
        for fight in std::iter::once(fight).chain([0; 63]).take(ticks) {
            if let Some(packet) = self.cheat.frame(self.room.next_due(), fight) {
                self.uplink.extend(instead(&packet, self.room.world().tick()));
                self.packet = packet;
            }
            // A delay that grows is what the room takes for a queue, and cuts its rate for.
            let waiting = self.uplink.len();
            let least = usize::from(!self.room.stats().ticks.is_multiple_of(4)).min(waiting);
            for _ in 0..waiting.saturating_sub(self.lag).max(least) {
                self.uplink.pop_front().inspect(|packet| self.send(packet));
            }
            self.tick(fight >> 3);
        }
    }

    fn tick(&mut self, fight: u8) {
        let (now, honest) = (self.room.next_due(), self.honest.welcome.player);
        if let Some(packet) = self.honest.frame(now, fight) {
            self.room.receive_datagram(honest, &packet, now).expect("it is honest");
        }
        let before = self.room.world().entity_of(self.cheat.welcome.player).cloned();
        for (to, sent) in fixture::tick(&mut self.room, now) {
            // Whatever it has claimed, the cheat is sent nothing malformed either.
            let player = if to == honest { &mut self.honest } else { &mut self.cheat };
            player.trust(&sent, now);
        }
        if let (Some((writer, file)), Some(tick)) = (&mut self.recording, self.room.take_recorded())
        {
            file.extend(writer.push(tick));
        }
        before.inspect(|before| self.assert_no_faster(before));
        for shot in self.room.world().shots() {
            let receipt = shot.receipt.expect("the server's shots have receipts");
            assert!(receipt.rewound() <= self.settings.max_rewind, "{receipt:?}");
            assert!(receipt.shifted <= self.settings.max_muzzle_shift * 1.001, "{receipt:?}");
        }
    }

    /// Where nothing else can throw a fighter, no input moves it faster than a run.
    fn assert_no_faster(&self, before: &Entity<Thing>) {
        let now =
            self.room.world().get(before.id()).filter(|now| now.teleports() == before.teleports());
        if let (Mode::Free, Thing::Fighter(before), Some(Thing::Fighter(now))) =
            (self.game.setup().mode, before.state, now.map(|now| now.state))
        {
            let stride = (now.body.position - before.body.position).with_y(0.0).length();
            let speed = stride as f32 / self.room.world().dt();
            assert!(speed <= 2.0 * self.game.setup().player.run_speed, "it went at {speed} m/s");
        }
    }

    fn step(&mut self, step: u8, script: &mut Script<'_>) {
        match step {
            PLAY => self.play(script, |packet, _| Some(packet.to_vec())),
            SILENCE => self.play(script, |_, _| None),
            LIE => {
                let lie = script.blob();
                self.play(script, |packet, now| {
                    Some(forge(&mut Script(lie), inputs::decode(packet, now)?, now))
                });
            }
            DAMAGE => self.send(&script.damage(&self.packet)),
            FLOOD => (0..script.short() % 1024).for_each(|_| self.send(&self.packet.clone())),
            CHAT => {
                let text = String::from_utf8_lossy(script.blob()).into();
                let event = control::encode_event(&Event::Chat { name: String::new(), text });
                self.say(&control::frame(&ToServer::Event(event.unwrap_or_default()))[4..]);
            }
            REJOIN => {
                let (spectator, now) = (script.byte() % 2 == 1, self.room.next_due());
                self.room.leave(self.cheat.welcome.player);
                self.cheat =
                    Player::join(&mut self.room, &self.game, spectator, Default::default(), now);
            }
            LAG => self.lag = script.byte().into(),
            DATAGRAM => self.send(script.blob()),
            _ => self.say(script.blob()),
        }
    }
}

/// Takes a match's settings and the cheat's steps. Returns whether the honest player got to play.
pub fn run(bytes: &[u8]) -> bool {
    let mut script = Script(bytes);
    let mut live = Match::new(&mut script);
    while let Some(step) = script.step(KINDS) {
        live.step(step, &mut script);
    }
    // What the last step left behind is acted on too.
    (0..3).for_each(|_| live.tick(0));

    let (stats, ticks) = (live.honest.session.stats(), live.room.stats().ticks);
    let interval = live.honest.welcome.pace.interval.get();
    assert_eq!(stats.snapshots, ticks / u64::from(interval), "the honest player lost snapshots");
    assert_eq!(stats.desyncs, 0);
    if live.game.setup().mode == Mode::Free {
        assert_eq!(stats.outside_corrections, 0, "the cheat has touched a player out of its reach");
    }
    if let Some((writer, file)) = live.recording {
        let replay = Replay::open([file, writer.finish()].concat());
        assert_eq!(replay.and_then(|mut replay| verify_replay::<Arena>(&mut replay)), Ok(()));
    }
    live.honest.session.is_playing()
}

/// A short match, with one of each kind of step in it.
pub fn seeds() -> Vec<Vec<u8>> {
    let steps: [&[u8]; 9] = [
        &[LAG, 60, PLAY, 63, 0, PLAY, 63, 0, PLAY, 63, 0],
        &[PLAY, 1, 4, PLAY, 3, 0],
        &[SILENCE, 40, 1],
        &[LIE, 10, 0, 1, 5, 60, 1, 1, 127, 1, 1, 0, 40, 16, 1],
        &[DAMAGE, 0, 3, 5, 0],
        &[FLOOD, 0, 3],
        &[CHAT, 2, 0, b'h', b'i'],
        &[REJOIN, 0, PLAY, 2, 0, REJOIN, 1],
        &[DATAGRAM, 3, 0, 1, 2, 0, DATAGRAM + 1, 5, 0, 2, 3, 1, 1, 0],
    ];
    let around = |(recorded, step)| {
        [&[0, 0, 0, 0, recorded, PLAY, 9, 0, PLAY, 2, 0o33][..], step, &[PLAY, 3, 0]].concat()
    };
    (0..).zip(steps).map(around).collect()
}
