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
fn a_client_that_sends_many_events_is_paced_and_told_when_its_queue_is_full() {
    let mut lab = lab();
    let sender = lab.add(holding(Link::PERFECT, Pad::default())).unwrap();
    let sent = (0..).take_while(|&number| lab.send(sender, &Word::Echo(number)).is_ok()).count();
    lab.run(seconds(2.0));
    let mut heard = words(lab.notices(sender));
    assert!(sent > 3000 && (1000..2100).contains(&heard.len()), "{} of {sent}", heard.len());
    lab.run(seconds(6.0));
    heard.extend(words(lab.notices(sender)));
    assert!(heard.into_iter().eq((0..sent as u32).map(Word::Echo)));
    let too_large = lab.send(sender, &Word::Text("x".repeat(9000)));
    assert!(too_large.unwrap_err().to_string().contains("limit"));
}

#[test]
fn the_frame_that_delivers_an_event_shows_the_entities_of_its_tick() {
    let narrow = with(net("cable"), |link| link.capacity = Some(6000.0));
    for (link, rate, each) in
        [(net("lan"), 20, 1), (net("wifi"), 60, 1), (net("awful"), 20, 1), (narrow, 60, 12)]
    {
        let mut lab = lab_with(Switches::default(), |room| room.snapshot_rate = Some(rate));
        let me = lab.add(holding(link, Pad::default()).frame_rate(50.0)).unwrap();
        lab.run(seconds(3.0));
        let (mut delivered, mut missing) = (0, 0);
        for tick in 0..200 * 13 + 200 {
            if tick % 13 == 0 && tick < 200 * 13 {
                lab.edit(move |world| {
                    let ids: Vec<_> = (0..each)
                        .map(|value| world.spawn(Piece::Marker { at: Vec2::ONE, value }))
                        .collect();
                    world.send(Audience::All, Word::Spawned(ids[ids.len() - 1]));
                });
            }
            lab.step();
            for word in words(lab.notices(me)) {
                let Word::Spawned(id) = word else { continue };
                delivered += 1;
                missing += usize::from(lab.scene(me).unwrap().get(id).is_none());
            }
        }
        assert_eq!((delivered, missing), (200, 0), "{link:?}");
    }
}

#[test]
fn an_event_waits_no_more_than_a_second_for_entities_that_do_not_fit() {
    let mut lab = lab();
    let me = lab
        .add(holding(with(net("cable"), |link| link.capacity = Some(8000.0)), Pad::default()))
        .unwrap();
    lab.run(seconds(3.0));
    lab.edit(|world| {
        (0..20_000).for_each(|value| _ = world.spawn(Piece::Marker { at: Vec2::ONE, value }));
        world.send(Audience::All, Word::Impact);
    });
    lab.run(seconds(0.9));
    assert_eq!(words(lab.notices(me)), []);
    lab.run(seconds(2.0));
    assert!(
        words(lab.notices(me)) == [Word::Impact]
            && lab.scene(me).unwrap().entities().len() < 20_000
    );
}
