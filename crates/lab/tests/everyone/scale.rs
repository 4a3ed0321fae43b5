//! Sets that outgrow a datagram.

use foretick_lab::Peer;

use crate::duel::*;

#[test]
fn ten_players_and_two_hundred_bodies_get_through_a_fifth_of_packets_lost() {
    let mut lab = lab(Switches { props: 200, ..Switches::default() }, 1);
    let mut players: Vec<_> = (0..9).map(|_| lab.add(Peer::bot(net("awful"))).unwrap()).collect();
    lab.run(seconds(4.0));
    players.extend(
        [Peer::bot(net("awful")), Peer::bot(net("awful")).spectator()]
            .map(|peer| lab.add(peer).unwrap()),
    );
    lab.run(seconds(2.0));
    assert_in_step(&mut lab, &players);
    assert!(players.iter().all(|&player| lab.scene(player).unwrap().entities().len() > 220));

    // The rules move every body at once, and later on every tick, which no link can carry.
    for ticks in [1, 300] {
        for _ in 0..ticks {
            lab.edit(|world| {
                for id in
                    world.entities()[1..=200].iter().map(|entity| entity.id()).collect::<Vec<_>>()
                {
                    world.get_mut(id).unwrap().state = random_prop(world);
                }
            });
            lab.step();
        }
        lab.run(seconds(6.0));
        assert_in_step(&mut lab, &players);
    }
    lab.reset_summary();
    lab.run(seconds(5.0));
    assert!(lab.summary().clients.down_bytes_per_second < 6000.0, "{:?}", lab.summary());
}

#[test]
fn a_client_with_few_frames_runs_no_more_steps_in_each_than_its_lag_and_the_ticks_that_passed() {
    let mut lab = lab(Switches { props: 200, ..Switches::default() }, 1);
    let slow =
        lab.add(Peer::scripted(net("mobile"), |_, _| Stick::default()).frame_rate(5.0)).unwrap();
    lab.add(Peer::bot(net("mobile"))).unwrap();
    lab.run(seconds(5.0));
    let before = lab.client(slow).unwrap().stats();
    assert_in_step(&mut lab, &[slow]);
    lab.run(seconds(8.0));
    let stats = lab.client(slow).unwrap().stats() - before;
    assert!(stats.replayed_ticks > 0 && stats.replayed_ticks < stats.frames * 30, "{stats:?}");

    // After a long stall it takes the whole set, and does not run all that it missed.
    lab.freeze(Some(slow), seconds(10.0));
    lab.run(seconds(13.0));
    assert_in_step(&mut lab, &[slow]);
}
