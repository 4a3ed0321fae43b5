//! Many events are paced and arrive. Only a client that stays behind is dropped.

use std::cell::RefCell;
use std::rc::Rc;

use foretick::lab::Lab;
use foretick::*;

use crate::toy::*;

fn playing<const N: usize>(links: [Link; N]) -> (Lab<Toy>, [PlayerId; N]) {
    let mut lab = lab();
    let players = links.map(|link| lab.add(holding(link, RIGHT)).unwrap());
    lab.run(seconds(3.0));
    (lab, players)
}

/// Runs until a player has had this many events, and returns them with the time that took.
fn collect(lab: &mut Lab<Toy>, player: PlayerId, count: usize) -> (Vec<Word>, f64) {
    let (start, mut heard) = (lab.now(), Vec::new());
    while heard.len() < count {
        assert!(
            lab.farewell(player).is_none() && lab.now() < start + seconds(300.0),
            "{:?}",
            lab.farewell(player)
        );
        lab.run(seconds(0.02));
        heard.extend(words(lab.notices(player)));
    }
    (heard, (lab.now() - start).as_secs_f64())
}

#[test]
fn a_burst_of_up_to_4_mib_arrives_whole_and_play_goes_on() {
    for (count, bytes, most_seconds) in
        [(40, 8000, 2.0), (4000, 8, 1.0), (520, 8000, 15.0), (400_000, 8, 15.0)]
    {
        let (mut lab, [player]) = playing([net("wifi")]);
        lab.reset_summary();
        lab.send(player, &Word::Burst(count, bytes)).unwrap();
        let (heard, took) = collect(&mut lab, player, count as usize);
        assert!(
            heard.into_iter().eq(burst(count, bytes)) && took < most_seconds,
            "{count}: {took} s"
        );
        assert!(
            lab.summary().clients.starved_percent < 5.0 && lab.room_stats().events_dropped == 0
        );
    }
}

#[test]
fn on_a_narrow_link_a_burst_leaves_room_for_the_snapshots() {
    let (mut lab, [player]) = playing([with(net("cable"), |link| link.capacity = Some(30_000.0))]);
    lab.send(player, &Word::Burst(100, 8000)).unwrap();
    lab.run(seconds(10.0));
    let during = measure(&mut lab, 10.0).clients;
    assert!(during.rtt_ms < 150.0 && during.starved_percent < 10.0, "{during:?}");
    assert!(collect(&mut lab, player, 100).1 < 60.0);
}

#[test]
fn a_burst_is_stored_once_for_all_its_recipients() {
    let (mut lab, _) = playing([Link::with_rtt(500.0); 16]);
    lab.edit(|world| burst(500, 8000).for_each(|word| world.send(Audience::All, word)));
    let kept = allocation_counter::measure(|| lab.step()).bytes_current;
    // Once in the queues, and once in the world until the next tick.
    assert!((4_000_000..10_000_000).contains(&kept), "{kept}");
}

#[test]
fn the_rules_are_told_past_4_mib_and_can_read_a_backlog() {
    let (mut lab, [slow, other]) = playing([net("cable"); 2]);
    let refusals = Rc::new(RefCell::new(Vec::new()));
    let noted = refusals.clone();
    lab.edit(move |world| {
        for word in burst(530, 8000) {
            noted.borrow_mut().extend(world.try_send(Audience::Player(slow), &word).err());
        }
        world.try_send(Audience::Player(other), &Word::Text("x".repeat(8000))).unwrap();
        world.send(Audience::All, Word::Text("x".repeat(8000)));
    });
    lab.run(seconds(0.1));
    assert!(
        refusals.borrow().len() == 6 && refusals.borrow()[0].to_string().contains("4 MiB"),
        "{refusals:?}"
    );
    assert_eq!((lab.room_stats().events_dropped, lab.world().backlog(other)), (1, 0));
    assert!(lab.world().backlog(slow) > 4_000_000);
    collect(&mut lab, slow, 524);
    lab.run(seconds(1.0));
    assert_eq!(lab.world().backlog(slow), 0);
}

#[test]
fn only_the_client_that_stays_behind_is_dropped() {
    let (mut lab, [slow, fast]) =
        playing([with(net("lan"), |link| link.capacity = Some(20_000.0)), net("lan")]);
    let mut heard = 0;
    while lab.world().entity_of(slow).is_some() {
        assert!(lab.now() < seconds(60.0));
        lab.edit(|world| burst(10, 8000).for_each(|word| world.send(Audience::All, word)));
        lab.run(seconds(0.1));
        heard += words(lab.notices(fast)).len();
    }
    lab.run(seconds(20.0));
    assert!(heard > 4000 && lab.farewell(fast).is_none(), "{heard}");
    assert_eq!(lab.farewell(slow).map(Farewell::reason), Some(Reason::Overflow));
}

#[test]
fn clients_that_send_all_they_can_slow_themselves_and_get_nobody_dropped() {
    let narrow = with(net("cable"), |link| link.capacity = Some(30_000.0));
    let (mut lab, [slow, flooders @ ..]) =
        playing([narrow, net("lan"), net("lan"), net("lan"), net("lan"), net("lan")]);
    // Unchecked, these would bring each client over 50 MiB.
    for _ in 0..90 {
        for flooder in flooders {
            while lab.send(flooder, &Word::Text("x".repeat(8000))).is_ok() {}
            lab.notices(flooder);
        }
        lab.run(seconds(1.0));
        assert!(lab.world().backlog(slow) < 5 << 20);
    }
    assert_eq!(lab.summary().connected, 6);
    lab.send(slow, &Word::Echo(1)).unwrap();
    lab.run(seconds(2.0));
    assert!(words(lab.notices(flooders[0])).contains(&Word::Echo(1)));
}
