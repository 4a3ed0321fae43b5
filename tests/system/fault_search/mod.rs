//! Throws random faults at the whole system, heals them, and expects it to converge.
//!
//! `FORETICK_SEEDS=0..10000` searches more, and `FORETICK_SEEDS=17..18` repeats one.

mod faults;

use std::panic::catch_unwind;

use foretick::lab::Lab;
use foretick::*;

use self::faults::{Member, ROOMS, Search};
use crate::journal::{Call, Entry};
use crate::toy::*;

/// The seconds more that a client with a backlog gets.
const MOST_CATCHING_UP: u32 = 10;

fn run(seed: u64) {
    let mut search = Search::new(seed);
    (0..2).for_each(|_| search.join(ROOMS[0], None));
    for _ in 0..14 {
        search.lab.run(seconds(search.rng.between(0.0, 1.5).into()));
        search.talk();
        search.fault();
    }
    search.lab.run(seconds(2.0));

    search.lab.set_speed(None, 1.0);
    search.lab.freeze(None, seconds(0.0));
    search.each(|lab, &mut Member { player, .. }| {
        lab.set_speed(Some(player), 1.0);
        lab.freeze(Some(player), seconds(0.0));
        set_link(lab, player, Link::with_rtt(60.0));
    });
    // What was sent before the healing may be on its way for another two seconds.
    search.lab.run(seconds(5.0));
    let before = totals(&mut search);
    search.lab.run(seconds(2.0));
    let playing = (totals(&mut search) - before).figures();
    assert!(
        playing.late_percent < 5.0 && playing.starved_percent < 10.0,
        "control did not return: {playing:?}"
    );
    search.calm.set(true);
    search.lab.run(seconds(4.0));
    // A limited rate takes a longer path for a queue at first, so a burst can still be on its way, with a map behind it.
    for _ in 0..MOST_CATCHING_UP {
        let mut is_behind = false;
        search.each(|lab, &mut Member { player, .. }| {
            is_behind |= lab.farewell(player).is_none() && lab.world().backlog(player) > 0;
        });
        if is_behind {
            search.lab.run(seconds(1.0));
        }
    }
    search.lab.run(seconds(3.0));

    search.take_notices();
    let (entries, is_patient) = (search.journal.entries(), search.settings.grace > seconds(60.0));
    search.each(|lab, member| match lab.farewell(member.player) {
        None => {
            assert_converged(lab, member.player);
            assert_same_values(lab, member.player);
            assert_complete(member, &entries);
        }
        Some(farewell) => match farewell.reason() {
            Reason::Left | Reason::MatchOver | Reason::Replaced | Reason::Kicked => {}
            reason => assert!(
                !is_patient && [Reason::SeatLost, Reason::Unreachable].contains(&reason),
                "{farewell}"
            ),
        },
    });

    search.lab.stop();
    let entries = search.journal.entries();
    let (stats, saves) = (search.lab.server_stats(), search.saves.lock().unwrap().len());
    let leaves = entries.iter().filter(|entry| entry.call == Call::Leave).count();
    assert_eq!((stats.rooms, saves), (0, leaves + stats.rooms_opened as usize));
    search.members.iter().for_each(|member| assert_once_and_in_order(member, &entries));
}

fn totals(search: &mut Search) -> ClientStats {
    let mut sum = ClientStats::default();
    search.each(|lab, member| sum = sum + lab.client(member.player).unwrap().stats());
    sum
}

/// The echoes that a room's rules have got, and so have sent to everyone.
fn echoes<'a>(room: &str, entries: impl IntoIterator<Item = &'a Entry>) -> Vec<u32> {
    let number =
        |entry: &Entry| if let Call::Event(number) = entry.call { Some(number) } else { None };
    entries.into_iter().filter(|entry| entry.room == room).filter_map(number).collect()
}

/// A client that is still there has had all its events taken, and has heard all since it came.
fn assert_complete(member: &Member, entries: &[Entry]) {
    let came = |entry: &Entry| {
        entry.name == member.name && matches!(entry.call, Call::Join | Call::Rejoin)
    };
    let since = echoes(member.room, &entries[entries.iter().rposition(came).unwrap()..]);
    assert!(
        member.heard.ends_with(&since) && member.sent.iter().all(|sent| since.contains(sent)),
        "{}",
        member.name
    );
}

/// However its seat ended, no event came twice, out of order or after a gap, and its player left once.
fn assert_once_and_in_order(member: &Member, entries: &[Entry]) {
    let all = echoes(member.room, entries);
    let taken: Vec<_> = all.iter().copied().filter(|number| member.sent.contains(number)).collect();
    let first = all.iter().position(|number| Some(number) == member.heard.first()).unwrap_or(0);
    assert!(
        member.sent.starts_with(&taken) && all[first..].starts_with(&member.heard),
        "{}",
        member.name
    );
    let mut is_in = false;
    for Entry { call, .. } in entries.iter().filter(|entry| entry.name == member.name) {
        assert_eq!(is_in, *call != Call::Join, "{call:?} of {}", member.name);
        is_in = *call != Call::Leave;
    }
    assert!(!is_in && entries.iter().any(|entry| entry.name == member.name), "{}", member.name);
}

/// A client holds exactly the values that are for it.
fn assert_same_values(lab: &mut Lab<Toy>, player: PlayerId) {
    let drawn = lab.scene(player).unwrap().clone();
    let (world, predicted) = (lab.world(), lab.world().predicted_by(player));
    let held = lab.client(player).unwrap().shared();
    assert!(held.entries().all(|(key, entry)| {
        world.shared().entry(key).is_some_and(|truth| truth.bytes == entry.bytes)
    }));
    for (key, entry) in world.shared().entries() {
        let is_for = match &entry.to {
            Audience::Player(one) => *one == player,
            Audience::Group(players) => players.contains(&player),
            Audience::Seeing(id) => predicted.contains(id) || drawn.get(*id).is_some(),
            _ => true,
        };
        assert_eq!(held.entry(key).is_some(), is_for, "{player}: {key:?} for {:?}", entry.to);
    }
}

fn assert_converged(lab: &mut Lab<Toy>, player: PlayerId) {
    let me = on_server(lab, player);
    // A pawn at the very edge of another's reach is predicted from a rounded view of it.
    let touching = lab.world().within(Piece::Pawn(me).position().unwrap(), 1.01).count() > 1;
    let client = lab.client(player).unwrap();
    assert_eq!(
        find(if touching { client.confirmed().1 } else { client.predicted().1 }, player),
        Some(me)
    );
    let drawn = lab.scene(player).unwrap().clone();
    for entity in
        drawn.entities().iter().filter(|entity| !touching || entity.player() != Some(player))
    {
        let truth = lab
            .world()
            .get(entity.id())
            .unwrap_or_else(|| panic!("{player} draws a ghost: {entity:?}"));
        assert!(
            place(truth).distance(place(entity)) < 0.004,
            "{player} draws {entity:?} for {truth:?}"
        );
    }
    for entity in lab.world().within(Piece::Pawn(me).position().unwrap(), 3.9) {
        assert!(drawn.get(entity.id()).is_some(), "{player} at {me:?} does not draw {entity:?}");
    }
}

#[test]
fn a_burst_and_a_map_get_through_a_limited_link_whose_path_has_lengthened() {
    run(63_007);
}

#[test]
fn every_seed_converges_with_every_join_left_once_and_every_event_delivered_once() {
    let seeds = std::env::var("FORETICK_SEEDS").unwrap_or("0..300".into());
    let (first, end) = seeds.split_once("..").expect("FORETICK_SEEDS is a range, such as 0..300");
    let failed: Vec<u64> = (first.parse().unwrap()..end.parse().unwrap())
        .filter(|&seed| catch_unwind(|| run(seed)).is_err())
        .take(10)
        .collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}
