//! Events arrive once and in order, at those who should get them.

use foretick::glam::Vec2;
use foretick::lab::Peer;
use foretick::*;

use crate::toy::*;

#[test]
fn events_go_both_ways_in_order_and_one_who_joins_mid_match_misses_none_after_that() {
    let mut lab = lab();
    let sender = lab.add(Peer::bot(net("awful"))).unwrap();
    lab.edit(|world| {
        (0..50).for_each(|value| _ = world.spawn(Piece::Marker { at: Vec2::ZERO, value }))
    });
    (0..200).for_each(|number| lab.send(sender, &Word::Echo(number)).unwrap());
    lab.run(seconds(10.0));
    let late = lab.add(Peer::bot(net("awful"))).unwrap();
    for number in 200..400 {
        lab.edit(move |world| world.send(Audience::All, Word::Echo(number)));
        lab.step();
    }
    lab.run(seconds(10.0));
    let mut echoes = |player| {
        words(lab.notices(player))
            .into_iter()
            .filter(|word| *word != Word::Impact)
            .collect::<Vec<_>>()
    };
    assert_eq!(echoes(sender), (0..400).map(Word::Echo).collect::<Vec<_>>());
    assert_eq!(echoes(late), (200..400).map(Word::Echo).collect::<Vec<_>>());
    let markers = lab
        .scene(late)
        .unwrap()
        .entities()
        .iter()
        .filter(|entity| matches!(entity.state, Piece::Marker { .. }));
    assert_eq!(markers.count(), 50);
}

#[test]
fn an_event_reaches_its_audience_and_nobody_else() {
    let mut lab = lab_with(Switches { grid: Some((100.0, 1)), ..Switches::default() }, |room| {
        room.view_distance = Some(20.0)
    });
    let [near, far] = [(); 2].map(|()| lab.add(holding(net("cable"), Pad::default())).unwrap());
    let watcher = lab.add(Peer::bot(net("cable")).spectator()).unwrap();
    lab.run(seconds(2.0));
    lab.edit(move |world| {
        let [seen, fogged] =
            [1, -1].map(|value| world.spawn(Piece::Marker { at: Vec2::ONE, value }));
        for (to, number) in
            [Audience::All, Audience::Player(far), Audience::Seeing(seen), Audience::Seeing(fogged)]
                .into_iter()
                .zip(0..)
        {
            world.send(to, Word::Echo(number));
        }
    });
    lab.run(seconds(1.0));
    let heard = [near, far, watcher].map(|player| words(lab.notices(player)));
    assert_eq!(heard, [[0, 2], [0, 1], [0, 2]].map(|numbers| numbers.map(Word::Echo).to_vec()));
}

#[test]
fn an_event_waits_for_the_drawn_moment_to_reach_its_tick() {
    for hold in [true, false] {
        let mut lab = lab_with(Switches::default(), |room| room.snapshot_rate = Some(10));
        let settings = with(ClientSettings::default(), |settings| settings.hold_events = hold);
        let me = lab.add(holding(Link::with_rtt(50.0), Pad::default()).settings(settings)).unwrap();
        lab.run(seconds(5.0));
        lab.edit(|world| world.send(Audience::All, Word::Impact));
        lab.step();
        let sent = lab.world().tick();
        let stamp = (0..60).find_map(|_| {
            lab.step();
            lab.notices(me).into_iter().find_map(|notice| {
                if let Notice::Event { tick, .. } = notice { Some(tick) } else { None }
            })
        });
        let early = sent - lab.client(me).unwrap().drawn_moment().unwrap().0;
        assert!(
            stamp == Some(sent) && if hold { (-1..=0).contains(&early) } else { early > 3 },
            "{early} ticks early"
        );
    }
}

#[test]
fn a_spectator_has_no_entity_and_takes_no_players_seat() {
    let mut lab = lab_with(Switches::default(), |room| room.max_players = 1);
    let watcher = lab.add(Peer::bot(net("wifi")).spectator()).unwrap();
    let player = lab.add(holding(net("wifi"), RIGHT)).unwrap();
    assert!(lab.add(Peer::bot(Link::PERFECT)).unwrap_err().to_string().contains("full"));
    lab.run(seconds(3.0));
    assert_eq!(lab.world().players().collect::<Vec<_>>(), [player]);
    assert!(lab.client(watcher).unwrap().is_playing());
    assert!(matches!(lab.scene(watcher).unwrap().entities(), [only] if place(only).x > 10.0));
}

#[test]
fn a_client_that_sends_too_many_events_is_cut_off_alone() {
    let mut lab = lab();
    let [flooder, other] = [(); 2].map(|()| lab.add(Peer::bot(Link::PERFECT)).unwrap());
    lab.run(seconds(1.0));
    (0..2000).for_each(|_| lab.send(flooder, &Word::Shove(Vec2::ZERO)).unwrap());
    lab.run(seconds(1.0));
    assert_eq!(
        [flooder, other].map(|player| lab.farewell(player).map(Farewell::reason)),
        [Some(Reason::Overflow), None]
    );
    assert!(lab.world().entity_of(flooder).is_none());
    assert!(
        lab.send(other, &Word::Text("x".repeat(9000))).unwrap_err().to_string().contains("limit")
    );
}
