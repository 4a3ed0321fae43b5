//! Each client holds the latest of the values that are for it, and gets no byte of the others.

use std::cell::RefCell;
use std::rc::Rc;

use foretick::glam::Vec2;
use foretick::lab::{Lab, Peer};
use foretick::*;
use serde::{Deserialize, Serialize};

use crate::toy::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Page(u32, String);

fn page(number: u32, bytes: usize) -> Page {
    Page(number, "x".repeat(bytes))
}

fn held<T: serde::de::DeserializeOwned>(lab: &Lab<Toy>, player: PlayerId) -> Vec<(Owner, T)> {
    lab.client(player).unwrap().shared().all().collect()
}

fn changes(lab: &mut Lab<Toy>, player: PlayerId) -> Vec<SharedKey> {
    let key = |notice| if let Notice::Shared(key) = notice { Some(key) } else { None };
    lab.notices(player).into_iter().filter_map(key).collect()
}

#[test]
fn a_value_follows_its_audience_and_goes_with_its_owner() {
    let mut lab = lab();
    let [ada, bob] = [(); 2].map(|()| lab.add(holding(net("mobile"), Pad::default())).unwrap());
    let watcher = lab.add(Peer::bot(net("wifi")).spectator()).unwrap();
    for (to, holders) in [
        (Audience::All, [true; 3]),
        (Audience::Player(bob), [false, true, false]),
        (Audience::Group(vec![watcher, ada]), [true, false, true]),
    ] {
        lab.edit(move |world| world.share(ada, to, &Tally(1)).unwrap());
        lab.run(seconds(2.0));
        assert_eq!(
            [ada, bob, watcher].map(|player| held(&lab, player) == [(ada.into(), Tally(1))]),
            holders
        );
    }
    let told = changes(&mut lab, watcher);
    assert!(
        told.len() == 3 && told.iter().all(|key| key.is::<Tally>() && key.owner == ada.into()),
        "{told:?}"
    );
    lab.remove(ada);
    lab.run(seconds(2.0));
    assert_eq!((held::<Tally>(&lab, watcher), changes(&mut lab, watcher).len()), (vec![], 1));
}

#[test]
fn a_value_changes_in_the_frame_that_shows_its_tick() {
    let mut lab = lab();
    let me = lab.add(holding(net("lan"), Pad::default())).unwrap();
    lab.run(seconds(2.0));
    lab.edit(|world| _ = world.spawn(Piece::Marker { at: Vec2::ONE, value: 0 }));
    for value in 0..200 {
        lab.edit(move |world| {
            let marker = world.entities_mut().find(|entity| entity.player().is_none()).unwrap();
            marker.state = Piece::Marker { at: Vec2::ONE, value };
            let id = marker.id();
            world.share(id, Audience::Seeing(id), &Tally(value as u32)).unwrap();
        });
        lab.step();
        let drawn =
            lab.scene(me).unwrap().entities().iter().find_map(|entity| match entity.state {
                Piece::Marker { value, .. } => Some((entity.id().into(), Tally(value as u32))),
                _ => None,
            });
        assert!(
            held(&lab, me) == Vec::from_iter(drawn) && (value < 10 || drawn.is_some()),
            "{value}: {drawn:?}"
        );
    }
}

#[test]
fn a_value_on_an_entity_is_held_only_while_the_entity_is_seen() {
    let mut lab = lab_with(Switches::default(), |room| room.view_distance = Some(20.0));
    let me = lab.add(holding(net("wifi"), Pad::default())).unwrap();
    lab.edit(|world| {
        for (x, value) in [(5.0, 1), (100.0, 2), (5.0, -3)] {
            let id = world.spawn(Piece::Marker { at: Vec2::X * x, value });
            world.share(id, Audience::Seeing(id), &Tally(value.unsigned_abs())).unwrap();
        }
    });
    for (x, seen) in [(0.0, 1), (95.0, 2), (0.0, 1)] {
        lab.edit(move |world| teleport(world, me, Vec2::X * x));
        lab.run(seconds(2.0));
        assert!(matches!(held(&lab, me)[..], [(_, Tally(number))] if number == seen));
    }
}

#[test]
fn a_value_that_is_set_every_tick_builds_no_backlog_and_keeps_no_other_waiting() {
    let mut lab = lab();
    let me =
        lab.add(holding(with(net("wifi"), |link| link.capacity = Some(200_000.0)), RIGHT)).unwrap();
    for number in 0..1800 {
        lab.edit(move |world| {
            world.share(Owner::Room, Audience::All, &page(number, 65_000)).unwrap();
            world.share(me, Audience::All, &Tally(number)).unwrap();
        });
        lab.step();
        assert!(lab.world().backlog(me) < 200 << 10);
    }
    assert!(held::<Page>(&lab, me)[0].1.0 > 1500 && held::<Tally>(&lab, me)[0].1.0 > 1500);
    lab.run(seconds(5.0));
    assert_eq!(held(&lab, me), [(Owner::Room, page(1799, 65_000))]);
}

#[test]
fn a_value_that_is_for_another_client_sends_no_byte() {
    // On a link this narrow, one page would hold up the event for half a minute.
    let mut lab = lab();
    let [ada, bob] = [net("lan"), with(net("lan"), |link| link.capacity = Some(5000.0))]
        .map(|link| lab.add(holding(link, RIGHT)).unwrap());
    for number in 0..120 {
        lab.edit(move |world| {
            world.share(ada, Audience::Player(ada), &page(number, 65_000)).unwrap()
        });
        lab.step();
        assert_eq!(lab.world().backlog(bob), 0);
    }
    lab.edit(|world| world.send(Audience::All, Word::Impact));
    lab.run(seconds(1.0));
    assert!(
        matches!(lab.notices(bob)[..], [Notice::Event { .. }])
            && !held::<Page>(&lab, ada).is_empty()
    );
}

#[test]
fn past_each_limit_the_rules_get_an_error_and_the_match_goes_on() {
    mod other {
        #[derive(serde::Serialize)]
        pub struct Page;
    }
    let mut lab = lab();
    let me = lab.add(holding(net("lan"), RIGHT)).unwrap();
    let errors = Rc::new(RefCell::new(Vec::new()));
    let noted = errors.clone();
    lab.edit(move |world| {
        let mut fill = (0..).map(|value| {
            let id = world.spawn(Piece::Marker { at: Vec2::ZERO, value });
            world.share(id, Audience::All, &page(0, 65_000))
        });
        let outcomes = [
            fill.find(Result::is_err).unwrap(),
            world.share(me, Audience::All, &page(0, 66_000)),
            world.share(PlayerId(9), Audience::All, &Tally(0)),
            world.share(me, Audience::All, &other::Page),
            world.watch(me, &[EntityId(0); 9]),
            world.change_map("a", |_, _, _| {}).and(world.change_map("b", |_, _, _| {})),
            (0..20_000)
                .try_for_each(|_| world.request(Wait(0), |_, _, answer| assert!(answer.is_err()))),
        ];
        noted.replace(outcomes.map(|outcome| outcome.unwrap_err().to_string()).into());
    });
    lab.run(seconds(30.0));
    let causes = [
        "16 MiB",
        "limit of 65536",
        "does not exist",
        "same name",
        "watch 8",
        "another change",
        "16384",
    ];
    assert!(
        errors.borrow().len() == 7
            && errors.borrow().iter().zip(causes).all(|(error, cause)| error.contains(cause)),
        "{errors:?}"
    );
    assert!(held::<Page>(&lab, me).len() > 250 && lab.farewell(me).is_none());
}
