//! The decoders of snapshots and codebooks, given a series that can build on each other.

use std::time::Duration;

use foretick_arena::Mode;
use foretick_proto::bits::{BitReader, BitWriter};
use foretick_proto::control::{self, ToClient, Welcome};
use foretick_proto::snapshot::{ExactSet, Header};
use foretick_server::RoomSettings;
use foretick_shared_sim::{PlayerId, Tick};

use crate::fixture::{Fixture, Player, Sent, arena, assert_drawable, busy};
use crate::forge::{self, LAYOUT};
use crate::script::{Script, blob};

const DATAGRAM: u8 = 0;
const CODEBOOK: u8 = 1;
const FORGED_CODEBOOK: u8 = 2;
const KINDS: u8 = 4;

/// Takes a series of datagrams and codebooks. Returns whether a client decoded them all.
pub fn run(bytes: &[u8]) -> bool {
    let mut script = Script(bytes);
    let pace = RoomSettings::default().check().expect("the default is in range");
    let tick = Tick(script.short().into());
    let welcome =
        Welcome { player: PlayerId(1), tick, pace, spectator: false, setup: Default::default() };
    let mut player = Player::new(arena(Mode::Arena), welcome, Default::default(), Duration::ZERO);
    let (mut now, mut datagrams, mut all) = (Duration::ZERO, 0, true);
    while let Some(step) = script.step(KINDS) {
        let sent = match step {
            DATAGRAM => Sent::Datagram(script.blob().to_vec()),
            CODEBOOK => {
                let book = ToClient::Codebook(script.byte(), script.blob().to_vec());
                Sent::Message(control::frame(&book).split_off(4))
            }
            FORGED_CODEBOOK => forge::codebook(&mut script),
            _ => forge::snapshot(&mut script, &player.session, 0),
        };
        if let Sent::Datagram(bytes) = &sent {
            assert_reads_back(bytes);
            (now, datagrams) = (now + Duration::from_millis(17), datagrams + 1);
        }
        let before = (player.session.newest_heard(), player.session.stats().snapshots);
        all &= player.receive(&sent, now);
        let heard = player.session.newest_heard();
        if player.session.stats().snapshots == before.1 {
            assert!(heard == before.0, "a snapshot that was not taken has changed what is known");
        }
        heard.iter().for_each(|(_, entity)| assert_drawable(&entity.state));
        player.session.begin_frame(now);
        player.session.scene().entities().iter().for_each(|entity| assert_drawable(&entity.state));
    }
    all && player.session.stats().snapshots == datagrams
}

/// A header and an own set that decode mean the same when they are written again.
fn assert_reads_back(bytes: &[u8]) {
    let read = |bytes| {
        let (mut bits, mut set) = (BitReader::new(bytes), ExactSet::default());
        let header = Header::read(&mut bits, Tick(0)).ok()?;
        set.read(&mut bits, &LAYOUT.schema, &ExactSet::default()).ok().map(|()| (header, set))
    };
    let mut out = BitWriter::default();
    if let Some((header, set)) = read(bytes) {
        header.write(&mut out);
        set.write(&mut out, &LAYOUT.schema, &ExactSet::default());
        assert_eq!(read(out.bytes()), Some((header, set)));
    }
}

/// What a client is sent from when it joins.
fn traffic(fixture: &mut Fixture, ticks: usize) -> Vec<u8> {
    let (now, mut seed) = (fixture.room.next_due(), Vec::new());
    let first = fixture.room.world().tick();
    let player =
        Player::join(&mut fixture.room, &arena(Mode::Arena), false, Default::default(), now);
    seed.extend((first.0 as u16).to_le_bytes());
    let (me, greeting) = (player.welcome.player, player.greeting.clone());
    fixture.players.push(player);
    let played = (0..ticks).flat_map(|tick| fixture.play(busy(tick)).1);
    for sent in greeting.into_iter().chain(played.filter(|sent| sent.0 == me).map(|sent| sent.1)) {
        match sent {
            Sent::Datagram(bytes) => seed.extend([vec![DATAGRAM], blob(&bytes)].concat()),
            Sent::Message(body) => {
                if let Ok(ToClient::Codebook(edition, book)) = control::parse(&body) {
                    seed.extend([vec![CODEBOOK, edition], blob(&book)].concat());
                }
            }
        }
    }
    seed
}

/// The start of small matches, and a late join to one that has learnt a codebook.
pub fn seeds() -> Vec<Vec<u8>> {
    let fixture = |players| Fixture::new(&arena(Mode::Arena), RoomSettings::default(), players);
    let mut seeds = [1, 3, 12, 40, 140].map(|ticks| traffic(&mut fixture(1), ticks)).to_vec();
    let mut crowded = fixture(14);
    let learnt = |(_, sent): &(_, Sent)| match sent {
        Sent::Message(body) => matches!(control::parse(body), Ok(ToClient::Codebook(..))),
        Sent::Datagram(_) => false,
    };
    assert!((0..3000).any(|_| crowded.play(0).1.iter().any(learnt)), "no codebook was learnt");
    seeds.push(traffic(&mut crowded, 8));
    seeds
}
