//! Recordings play, seek and verify, and say where they are damaged.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use foretick::arena::{Arena, Thing};
use foretick::glam::Vec2;
use foretick::*;
use foretick_proto::replay::{Head, RecordedTick, ReplayWriter};
use foretick_proto::snapshot::Identity;

use crate::sockets::{connect, join, metric, play, serve_with, until};
use crate::toy::*;

/// Recorded with format versions 1 and 2. Every later release must open them, so never replace them.
const FIXTURE: &[u8] = include_bytes!("../fixtures/arena-1.replay");
const FIXTURE_2: &[u8] = include_bytes!("../fixtures/arena-2.replay");

fn only_file(folder: &Path) -> Vec<u8> {
    let [file] = &folder.read_dir().unwrap().collect::<Vec<_>>()[..] else {
        panic!("not one file")
    };
    std::fs::read(file.as_ref().unwrap().path()).unwrap()
}

/// Records a short match, and returns the file with the pawn's last confirmed state.
fn record(switches: Switches) -> (Vec<u8>, Tick, Pawn) {
    let folder = tempfile::tempdir().unwrap();
    let server = serve_with(switches, |settings| settings.record = Some(folder.path().into()));
    let mut client = join(&server, net("mobile"));
    client.send(&Word::Echo(7)).unwrap();
    client.send(&Word::Shove(Vec2::Y)).unwrap();
    client.send(&Word::Burst(5, 8000)).unwrap();
    let pawn = |client: &Client<Toy>| find(client.confirmed().1, client.player()).unwrap();
    play(&mut client, Pad { launch: true, spray: true, ..RIGHT }, |client| {
        pawn(client).at.x > 8.0 && pawn(client).at.y >= 1.0
    });
    server.stop();
    (only_file(folder.path()), client.confirmed().0, pawn(&client))
}

#[test]
fn a_recording_holds_the_exact_states_and_the_events_and_simulates_again() {
    let (file, tick, pawn) = record(Switches::default());
    let mut replay = Replay::open(file).unwrap();
    assert!(replay.is_complete() && replay.game() == "toy");
    replay.seek(tick.0.into()).unwrap();
    assert_eq!(find(replay.scene::<Piece>().entities(), PlayerId(1)), Some(pawn));
    let mut said = Vec::new();
    for tick in 1..=replay.ticks() {
        replay.seek(tick).unwrap();
        said.extend(replay.events::<Word>());
    }
    assert!(said.contains(&(Audience::All, Word::Echo(7))), "{said:?}");
    assert_eq!(
        replay.fields().filter(|entity| entity.player().is_some()).count(),
        0,
        "the player has left"
    );
    verify_replay::<Toy>(&mut replay).unwrap();
    assert!(verify_replay::<Arena>(&mut replay).unwrap_err().to_string().contains("another game"));
}

#[test]
fn verifying_names_the_first_tick_and_the_field_that_differ() {
    /// The same game to the handshake, with pawns that never move.
    struct Changed(Toy);
    impl Game for Changed {
        const NAME: &'static str = Toy::NAME;
        type Setup = Switches;
        type Input = Pad;
        type State = Piece;
        type Event = Word;
        type Effect = ();
        type Secrets = ();
        type Brain = ();

        fn new(switches: Switches) -> Result<Self, String> {
            Toy::new(switches).map(Self)
        }

        fn step(&self, _: &mut [Entity<Piece>], _: &mut Step<Self>) {}

        fn join(&self, world: &mut World<Self>, player: PlayerId) {
            world.spawn_for(player, Piece::Pawn(Pawn { secret: 5, ..Pawn::default() }));
        }

        fn hit_level(&self, ray: &Ray) -> Option<f32> {
            self.0.hit_level(ray)
        }
    }
    let error = verify_replay::<Changed>(&mut Replay::open(record(Switches::default()).0).unwrap())
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "tick 1 differs from the recording: Pawn.secret of entity 0 is 5, not 1001"
    );
}

#[test]
fn a_recording_that_fails_does_not_stop_the_match() {
    let folder = tempfile::tempdir().unwrap();
    let server =
        serve_with(Switches::default(), |settings| settings.record = Some(folder.path().into()));
    folder.close().unwrap();
    let mut client = join(&server, Link::PERFECT);
    play(&mut client, RIGHT, |_| metric(&server, "recording_failures_total") == 1.0);
    let metres = client.stats().metres;
    play(&mut client, RIGHT, |client| client.stats().metres > metres + 3.0);
    drop(client);
    until(|| server.stats().rooms == 0);
}

#[test]
fn each_room_has_its_name_and_luck_of_its_own_unless_a_seed_is_given() {
    let heads = |seed| {
        let folder = tempfile::tempdir().unwrap();
        let server = serve_with(Switches::default(), |settings| {
            (settings.record, settings.room.seed) = (Some(folder.path().into()), seed)
        });
        for room in ["a", "b"] {
            let mut client = connect::<Toy>(&server, |to| to.room = room.into()).unwrap();
            play(&mut client, RIGHT, |client| client.stats().metres > 0.1);
        }
        server.stop();
        let head = |file: std::fs::DirEntry| {
            let head =
                Replay::open(std::fs::read(file.path()).unwrap()).unwrap().recorded().0.clone();
            (head.room, head.seed)
        };
        folder.path().read_dir().unwrap().flatten().map(head).collect::<BTreeMap<_, _>>()
    };
    let (free, fixed) = (heads(None), heads(Some(7)));
    assert!(free["a"] != free["b"] && (fixed["a"], fixed["b"]) == (7, 7));
    assert_eq!(
        lab_with(Switches::default(), |room| room.name = "duel".into()).world().room(),
        "duel"
    );
}

#[test]
fn the_first_format_opens_whole_and_seeks_to_the_same_worlds_in_any_order() {
    let mut replay = Replay::open(FIXTURE.to_vec()).unwrap();
    assert!(replay.is_complete() && replay.ticks() > 320 && replay.tick_rate() == 60);
    assert_eq!(replay.setup::<Arena>().unwrap().platforms.len(), 3);
    let mut at = |tick| replay.seek(tick).map(|()| replay.scene::<Thing>()).unwrap();
    let in_order: Vec<_> = (1..=320).map(&mut at).collect();
    assert!(
        [320, 1, 301, 300, 31, 30, 305, 2]
            .into_iter()
            .all(|tick| at(tick) == in_order[tick as usize - 1])
    );
    let fighters = |scene: &Scene<Thing>| {
        scene
            .entities()
            .iter()
            .filter(|entity| entity.player().is_some())
            .cloned()
            .collect::<Vec<_>>()
    };
    assert!(
        fighters(&in_order[319]).len() >= 2 && fighters(&in_order[319]) != fighters(&in_order[200])
    );
    assert!(replay.seek(0).is_err() && replay.seek(replay.ticks() + 1).is_err());
}

#[test]
fn the_second_format_opens_whole_and_ends_with_its_players_leaving() {
    let mut replay = Replay::open(FIXTURE_2.to_vec()).unwrap();
    let ticks = replay.ticks();
    let mut players =
        |tick| replay.seek(tick).map(|()| replay.fields().filter(|e| e.player().is_some()).count());
    assert_eq!([100, ticks].map(&mut players), [Ok(2), Ok(0)]);
    assert!(FIXTURE_2[16] == 2 && replay.is_complete());
}

/// If this fails, the step has changed: raise `SIMULATION_VERSION` or the arena's `VERSION`.
#[test]
fn the_fixture_simulates_again_unless_a_version_says_that_it_cannot() {
    for file in [FIXTURE, FIXTURE_2] {
        let outcome = verify_replay::<Arena>(&mut Replay::open(file.to_vec()).unwrap());
        assert!(matches!(outcome, Ok(()) | Err(ReplayError::Unsuited(_))), "{outcome:?}");
    }
}

#[test]
fn a_file_cut_anywhere_plays_up_to_there_and_damage_anywhere_is_placed() {
    let whole = Replay::open(FIXTURE.to_vec()).unwrap().ticks();
    let mut last = 0;
    for at in (18..FIXTURE.len()).step_by(97) {
        match Replay::open(FIXTURE[..at].to_vec()) {
            Ok(cut) => {
                assert!(
                    !cut.is_complete() && (last..=(last + 30).min(whole)).contains(&cut.ticks())
                );
                last = cut.ticks();
            }
            Err(error) => assert!(error == ReplayError::NotAReplay && last == 0),
        }
        let Err(ReplayError::Damaged { byte, ticks }) =
            Replay::open(with(FIXTURE.to_vec(), |file| file[at] ^= 0x10))
        else {
            panic!("byte {at}")
        };
        assert!(byte <= at && ticks == last, "byte {at} was placed at {byte}");
    }
    assert!(last + 30 >= whole);
    assert_eq!(
        Replay::open(with(FIXTURE.to_vec(), |file| file[16] = 9)).err(),
        Some(ReplayError::Newer(9))
    );
}

/// A file with sound checksums and the fixture's head, in which each tick brings the entities with
/// these ids, and this many numbers in each.
fn forged(change: fn(&mut Head), ticks: &[(Range<u64>, usize)]) -> Result<Replay, ReplayError> {
    let head = with(Replay::open(FIXTURE.to_vec()).unwrap().recorded().0.clone(), change);
    let (mut writer, mut file) = ReplayWriter::new(&head);
    for (ids, lanes) in ticks.iter().cloned() {
        let entity = |id| (Identity { id: EntityId(id), ..Identity::default() }, vec![1; lanes]);
        let mut tick = RecordedTick::default();
        tick.outcome.changed.extend(ids.map(entity));
        file.extend(writer.push(tick));
    }
    Replay::open([file, writer.finish()].concat())
}

#[test]
fn a_file_that_no_room_could_have_written_is_damaged() {
    let damaged = |result| matches!(result, Err(ReplayError::Damaged { .. }));
    assert!(damaged(forged(|head| head.state.kinds[0].lanes[0].unit = f64::NAN, &[]).map(drop)));
    let play = |ticks: &[_]| forged(|_| {}, ticks).unwrap().seek(ticks.len() as u64);
    assert!(play(&[(0..1, 64)]).is_ok() && damaged(play(&[(0..1, 65)])));
    assert!(
        play(&[(0..65_536, 0)]).is_ok() && damaged(play(&[(0..65_536, 0), (65_536..65_537, 0)]))
    );
}

#[test]
fn the_ticks_before_a_key_block_that_does_not_decode_still_play() {
    let ticks: Vec<_> = (0..301).map(|id| (id..id + 1, if id < 300 { 1 } else { 65 })).collect();
    let mut replay = forged(|_| {}, &ticks).unwrap();
    assert!(matches!(replay.seek(301), Err(ReplayError::Damaged { ticks: 300, .. })));
    replay.seek(300).unwrap();
    assert_eq!(replay.fields().count(), 300);
}
