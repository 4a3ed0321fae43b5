//! A room moves to another setup, and its clients follow.

use std::sync::Arc;

use foretick::lab::{Lab, Peer};
use foretick::*;
use serde::{Deserialize, Serialize};

use crate::backend::hooks;
use crate::sockets::{connect, play, until};
use crate::toy::*;

/// A game whose setup is as large as a test likes, and does not compress.
struct Bulky(Vec<u64>);

#[derive(Clone, Debug, Default, PartialEq, Replicate)]
struct Flag {
    on: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Go(String);

impl Game for Bulky {
    const NAME: &'static str = "bulky";
    type Setup = Vec<u64>;
    type Input = Flag;
    type State = Flag;
    type Event = Go;
    type Effect = ();
    type Secrets = ();
    type Brain = ();

    fn new(setup: Vec<u64>) -> Result<Self, String> {
        if setup.len() == 7 { Err("seven will not do".into()) } else { Ok(Self(setup)) }
    }

    fn step(&self, _: &mut [Entity<Flag>], _: &mut Step<Self>) {}

    fn join(&self, world: &mut World<Self>, player: PlayerId) {
        self.loaded(world, player);
    }

    fn loaded(&self, world: &mut World<Self>, player: PlayerId) {
        world.spawn_for(player, Flag::default());
    }

    fn event(&self, world: &mut World<Self>, _: PlayerId, Go(map): Go) {
        _ = world.change_map(&map, |_, world, outcome| {
            outcome
                .err()
                .into_iter()
                .for_each(|error| world.send(Audience::All, Go(error.to_string())));
        });
    }
}

/// A map's name is its count of numbers.
fn bulky() -> Lab<Bulky> {
    let hooks = Hooks::default().load_map(|name: String| async move {
        let mut rng = Rng::new(1);
        name.parse().map(|count| (0..count).map(|_: u32| rng.bits()).collect())
    });
    Lab::with_server(&Vec::new(), ServerSettings::default(), hooks).unwrap()
}

fn size(lab: &Lab<Bulky>, player: PlayerId) -> usize {
    lab.client(player).unwrap().game().0.len()
}

#[test]
fn a_slow_loader_shows_progress_holds_up_nobody_and_loads_a_map_once() {
    let mut lab = bulky();
    let narrow = with(net("wifi"), |link| link.capacity = Some(60_000.0));
    let [fast, slow] = [net("cable"), narrow].map(|link| lab.add(Peer::bot(link)).unwrap());
    lab.send(fast, &Go("60000".into())).unwrap();
    lab.run(seconds(4.0));
    assert!(size(&lab, fast) == 60_000 && lab.world().entity_of(fast).is_some());
    assert!(lab.client(slow).unwrap().loading().is_some_and(|share| (0.01..0.9).contains(&share)));
    assert!(
        lab.scene(slow).unwrap().entities().is_empty() && lab.world().entity_of(slow).is_none()
    );
    lab.break_connection(slow);
    lab.run(seconds(40.0));
    assert_eq!((size(&lab, slow), lab.scene(slow).unwrap().entities().len()), (60_000, 2));
    assert_eq!(
        lab.notices(slow).iter().filter(|notice| matches!(notice, Notice::MapChanged)).count(),
        1
    );
    for map in [0, 60_000] {
        lab.send(fast, &Go(map.to_string())).unwrap();
        lab.run(seconds(1.0));
        assert_eq!(size(&lab, slow), map);
    }
}

#[test]
fn a_client_that_was_loading_one_map_when_the_room_moved_gets_the_next_and_one_entity() {
    let mut lab = bulky();
    let first = lab.add(Peer::bot(net("lan"))).unwrap();
    lab.send(first, &Go("60000".into())).unwrap();
    lab.run(seconds(3.0));
    lab.set_links(first, Link::with_rtt(2000.0), net("lan")).unwrap();
    lab.send(first, &Go("9".into())).unwrap();
    let late =
        lab.connect(Peer::bot(with(net("wifi"), |link| link.capacity = Some(200_000.0)))).unwrap();
    assert_eq!(size(&lab, late), 60_000);
    lab.run(seconds(5.0));
    assert_eq!((size(&lab, late), lab.world().entities().len()), (9, 2));
}

#[test]
fn a_setup_that_the_game_refuses_leaves_the_room_where_it_was() {
    let mut lab = bulky();
    let me = lab.add(Peer::bot(net("lan"))).unwrap();
    lab.send(me, &Go("7".into())).unwrap();
    lab.run(seconds(2.0));
    assert!(
        matches!(&lab.notices(me)[..], [Notice::Event { event: Go(why), .. }] if why.contains("seven"))
    );
    assert!(lab.world().entity_of(me).is_some());
}

#[test]
fn rooms_on_equal_setups_share_one_game() {
    struct Counted;
    static BUILT: std::sync::Mutex<Vec<u8>> = std::sync::Mutex::new(Vec::new());
    impl Game for Counted {
        const NAME: &'static str = "counted";
        type Setup = u8;
        type Input = Flag;
        type State = Flag;
        type Event = ();
        type Effect = ();
        type Secrets = ();
        type Brain = ();

        fn new(setup: u8) -> Result<Self, String> {
            BUILT.lock().unwrap().push(setup);
            Ok(Self)
        }

        fn step(&self, _: &mut [Entity<Flag>], _: &mut Step<Self>) {}

        fn join(&self, _: &mut World<Self>, _: PlayerId) {}
    }
    let hooks = Hooks::default()
        .open(|first, settings| async move { Ok::<_, String>((first.room.len() as u8, settings)) });
    let mut lab = Lab::<Counted>::with_server(&0, ServerSettings::default(), hooks).unwrap();
    let games = ["a", "b", "cc"].map(|room| {
        lab.set_room(room);
        let player = lab.add(Peer::bot(Link::PERFECT)).unwrap();
        lab.client(player).unwrap().game().clone()
    });
    // Once for the server, and once for the lab's clients.
    assert!(*BUILT.lock().unwrap() == [0, 1, 1, 2, 2] && Arc::ptr_eq(&games[0], &games[1]));
}

#[test]
fn a_recording_covers_every_map_and_has_the_values_and_the_setup_after_any_seek() {
    let (folder, switches) =
        (tempfile::tempdir().unwrap(), Switches { saves: true, ..Switches::default() });
    let settings = with(ServerSettings::default(), |settings| {
        settings.listen.set_port(0);
        settings.record = Some(folder.path().into());
    });
    let (hooks, saves) = hooks(switches);
    let server = Server::start_with_hooks(&switches, settings, hooks).unwrap();
    let mut client = connect::<Toy>(&server, |_| {}).unwrap();
    for (map, number) in [("2 0", 1), ("4 0", 2)] {
        for word in [Word::Share(number), Word::Ask(14), Word::Ask(30), Word::Move(map.into())] {
            client.send(&word).unwrap();
        }
        let start = client.confirmed().0;
        play(&mut client, RIGHT, |client| {
            client.confirmed().0 - start > 330 && !client.confirmed().1.is_empty()
        });
    }
    drop(client);
    until(|| server.stats().rooms == 0);
    server.stop();
    let file = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    let mut replay = Replay::open(std::fs::read(file).unwrap()).unwrap();
    verify_replay::<Toy>(&mut replay).unwrap();
    assert_eq!(saves.lock().unwrap().len(), 2);
    let ticks = replay.ticks();
    let mut at = |tick| {
        replay
            .seek(tick)
            .map(|()| (replay.setup::<Toy>().unwrap().haste, replay.shared().clone()))
            .unwrap()
    };
    let in_order: Vec<_> = (1..=ticks).map(&mut at).collect();
    assert!(
        [ticks - 1, 320, 1, 610, 301, 2]
            .into_iter()
            .all(|tick| at(tick) == in_order[tick as usize - 1])
    );
    assert_eq!(
        with(Vec::from_iter(in_order.iter().map(|(haste, _)| *haste)), Vec::dedup),
        [0.0, 2.0, 4.0]
    );
    assert!(in_order[610].1.all::<Tally>().count() > 0);
}
