//! A client in a live match, whose server mixes real packets with damaged, forged and random ones.
//!
//! A driver would leave at the first error. This one carries on, which can only reach further.

use std::collections::VecDeque;
use std::time::Duration;

use foretick_arena::{Arena, Event, Mode};
use foretick_client::ClientSettings;
use foretick_proto::control::{self, ToClient};
use foretick_server::Room;

use crate::fixture::{self, Fixture, Player, Sent, arena, room_settings};
use crate::script::Script;
use crate::{forge, inputs};

/// The most ticks in one run, which is enough for every history to come round.
const MOST_TICKS: usize = 400;

/// Steps that a bad link or a bad clock could take.
const PLAY: u8 = 0;
const HOLD: u8 = 1;
const LOSE: u8 = 2;
const SWAP: u8 = 3;
const REPEAT: u8 = 4;
const STALL: u8 = 5;
const DRIFT: u8 = 6;
/// Steps that only a liar could.
const DAMAGE: u8 = 7;
const RETIME: u8 = 8;
const FORGE: u8 = 9;
const CODEBOOK: u8 = 10;
const EVENT: u8 = 11;
const DATAGRAM: u8 = 12;
const KINDS: u8 = 14;

struct Match {
    room: Room<Arena>,
    player: Player,
    other: Player,
    /// The snapshots that are on their way to the player.
    flying: VecDeque<Vec<u8>>,
    /// The player's clock, the beat of its latest packet, and the ticks that are left to run.
    now: Duration,
    beat: u16,
    ticks: usize,
    /// How fast the player's clock runs against the room's.
    rate: f64,
    /// Whether all that it has been sent so far is true.
    honest: bool,
}

impl Match {
    fn new(script: &mut Script<'_>) -> Self {
        let game = arena(script.pick(&[Mode::Arena, Mode::Free]));
        let Fixture { mut room, mut players } = Fixture::new(&game, room_settings(script), 1);
        let mut settings = ClientSettings::default();
        let spectator;
        (settings.input_delay, settings.smoothing, spectator) = script.pick(&[
            (0, settings.smoothing, false),
            (3, Duration::ZERO, false),
            (30, settings.smoothing, false),
            (0, settings.smoothing, true),
        ]);
        let player = Player::join(&mut room, &game, spectator, settings, Duration::ZERO);
        let (other, flying, now) = (players.remove(0), VecDeque::new(), Duration::ZERO);
        Self {
            room,
            player,
            other,
            flying,
            now,
            beat: 0,
            ticks: MOST_TICKS,
            rate: 1.0,
            honest: true,
        }
    }

    /// Runs a tick at both ends, and leaves its snapshot on the way.
    fn tick(&mut self, fight: u8) {
        let due = self.room.next_due();
        self.now += Duration::from_secs_f64(self.player.session.tick_seconds() * self.rate);
        if let Some(packet) = self.player.frame(self.now, fight) {
            let (header, _) = inputs::decode(&packet, self.room.world().tick())
                .expect("a client's packet decodes, whatever it has been told");
            self.beat = header.beat;
            self.room.receive_datagram(self.player.welcome.player, &packet, due).expect("as above");
        }
        if let Some(packet) = self.other.frame(due, fight >> 3) {
            self.room
                .receive_datagram(self.other.welcome.player, &packet, due)
                .expect("it is honest");
        }
        for (to, sent) in fixture::tick(&mut self.room, due) {
            match sent {
                sent if to == self.other.welcome.player => self.other.trust(&sent, due),
                Sent::Datagram(bytes) => self.flying.push_back(bytes),
                message => self.deliver(&message),
            }
        }
    }

    fn deliver(&mut self, sent: &Sent) {
        assert!(self.player.receive(sent, self.now) || !self.honest, "it refused a real packet");
    }

    fn lie(&mut self, sent: &Sent) {
        self.honest = false;
        self.deliver(sent);
    }

    /// Runs ticks, and calls `arrive` with each snapshot.
    fn play(&mut self, script: &mut Script<'_>, mut arrive: impl FnMut(&mut Self, Vec<u8>)) {
        let (ticks, fight) = (self.ticks.min(usize::from(script.byte() % 64) + 1), script.byte());
        self.ticks -= ticks;
        for tick in 0..ticks {
            self.tick(if tick == 0 { fight } else { 0 });
            std::mem::take(&mut self.flying).into_iter().for_each(|bytes| arrive(self, bytes));
        }
    }

    fn step(&mut self, step: u8, script: &mut Script<'_>) {
        match step {
            PLAY => self.play(script, |this, bytes| this.deliver(&Sent::Datagram(bytes))),
            HOLD => self.play(script, |this, bytes| this.flying.push_back(bytes)),
            LOSE => self.flying.clear(),
            SWAP => self.flying.make_contiguous().reverse(),
            REPEAT => self.flying.extend(self.flying.front().cloned()),
            STALL => self.now += Duration::from_millis(script.short().into()),
            DRIFT => self.rate = f64::from(script.byte()) / 64.0,
            DAMAGE => {
                let bytes = self.flying.pop_front().unwrap_or_default();
                self.lie(&Sent::Datagram(script.damage(&bytes)));
            }
            RETIME => {
                let lie = script.blob();
                self.play(script, |this, bytes| {
                    forge::retimed(&mut Script(lie), &bytes).inspect(|sent| this.lie(sent));
                });
            }
            FORGE => self.lie(&forge::snapshot(script, &self.player.session, self.beat)),
            CODEBOOK => self.lie(&forge::codebook(script)),
            EVENT => {
                let tick = self.room.world().tick() + script.number();
                let event = Event::Chat { name: "name".into(), text: "text".into() };
                let event = script.damage(&control::encode_event(&event).expect("it is small"));
                self.lie(&Sent::Message(
                    control::frame(&ToClient::Events(tick, vec![event])).split_off(4),
                ));
            }
            DATAGRAM => self.lie(&Sent::Datagram(script.blob().to_vec())),
            _ => self.lie(&Sent::Message(script.blob().to_vec())),
        }
    }
}

/// Takes a match's settings and its steps. Returns whether the client got to play.
pub fn run(bytes: &[u8]) -> bool {
    let mut script = Script(bytes);
    let mut live = Match::new(&mut script);
    while let Some(step) = script.step(KINDS) {
        live.step(step, &mut script);
    }
    // What the last step left behind is acted on too.
    (0..3).for_each(|_| live.tick(0));
    assert!(!live.honest || live.player.session.stats().desyncs == 0, "a bad link made a desync");
    assert_eq!(live.other.session.stats().desyncs, 0);
    live.player.session.is_playing()
}

/// A short match, with one of each kind of step in it.
pub fn seeds() -> Vec<Vec<u8>> {
    let own_set = [FORGE, 65, 0, 0, 2, 0, 0, 1, 1, 70, 1, 0, 0, 1, 0, 0, 2, 0, 0, 0];
    let steps: [&[u8]; 10] = [
        &[DRIFT, 96, PLAY, 63, 0, DRIFT, 64, PLAY, 40, 0],
        &[PLAY, 1, 4, PLAY, 3, 0],
        &[HOLD, 5, 1, SWAP, REPEAT],
        &[HOLD, 40, 2, LOSE, STALL, 200, 0],
        &[HOLD, 0, 0, DAMAGE, 0, 3, 20, 0],
        &[RETIME, 2, 0, 66, 100, 8, 0],
        &own_set,
        &[CODEBOOK, 1, 0, 1, 2, 3, 4, 5],
        &[EVENT, 64, 0, 1, 3, 0],
        &[DATAGRAM, 2, 0, 1, 2, DATAGRAM + 1, 3, 0, 0, 4, 0],
    ];
    let around = |step| [&[0; 5], &[PLAY, 9, 0, PLAY, 2, 0o33][..], step, &[PLAY, 3, 0]].concat();
    steps.map(around).to_vec()
}
