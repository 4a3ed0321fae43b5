//! The client finds the least delay that meets its goals, and comes back from every fault of time.

use foretick::lab::{Lab, Peer};
use foretick::*;

use crate::toy::*;

const TICK_MS: f64 = 1000.0 / 60.0;

fn settled(link: Link, bots: usize) -> Lab<Toy> {
    let mut lab = lab();
    (0..bots).for_each(|_| _ = lab.add(Peer::bot(link)).unwrap());
    lab.run(seconds(10.0));
    lab
}

/// One second after a fault's end, the next seconds are as good as any.
fn assert_recovers(lab: &mut Lab<Toy>) {
    lab.run(seconds(1.0));
    let after = measure(lab, 2.0);
    assert!(after.clients.late_percent < 2.0 && after.clients.starved_percent < 3.0, "{after:?}");
    assert!(after.input_delay_ms < 120.0 && after.view_delay_ms < 130.0, "{after:?}");
    assert!(
        lab.players().all(|player| lab.farewell(player).is_none()
            && lab.client(player).unwrap().stats().desyncs == 0)
    );
}

#[test]
fn with_jitter_alone_the_delays_are_within_half_a_tick_of_the_slowest_packet() {
    for (rtt, jitter) in [(20.0, 0.0), (90.0, 6.0), (400.0, 3.0)] {
        let got = measure(
            &mut settled(with(Link::with_rtt(rtt), |link| link.jitter_ms = jitter), 4),
            30.0,
        );
        let slowest = rtt / 2.0 + jitter;
        assert!((got.input_delay_ms - slowest).abs() < TICK_MS / 2.0, "{got:?}");
        assert!((got.view_delay_ms - slowest - TICK_MS).abs() < TICK_MS / 2.0, "{got:?}");
        assert!(got.clients.late_percent <= 0.5 && got.clients.starved_percent <= 1.0, "{got:?}");
    }
}

#[test]
fn a_looser_goal_is_used_up_for_less_delay() {
    let run = |percent| {
        let mut lab = lab();
        let settings = with(ClientSettings::default(), |s| {
            (s.late_percent, s.starved_percent) = (percent, percent)
        });
        (0..8)
            .for_each(|_| _ = lab.add(Peer::bot(net("awful")).settings(settings.clone())).unwrap());
        lab.run(seconds(10.0));
        let got = measure(&mut lab, 90.0);
        assert!(
            [got.clients.late_percent, got.clients.starved_percent]
                .iter()
                .all(|got| (0.5 * percent..1.1 * percent).contains(got)),
            "{got:?}"
        );
        got.input_delay_ms
    };
    assert!(run(10.0) < run(1.0) - TICK_MS);
}

#[test]
fn each_direction_of_an_uneven_link_gets_its_own_delay() {
    let mut lab = settled(Link::with_rtt(20.0), 1);
    lab.set_links(PlayerId(1), Link::with_rtt(300.0), Link::with_rtt(20.0)).unwrap();
    lab.run(seconds(5.0));
    let got = measure(&mut lab, 10.0);
    assert!(
        (150.0..158.0).contains(&got.input_delay_ms)
            && got.view_delay_ms < 35.0
            && got.clients.late_percent == 0.0,
        "{got:?}"
    );
}

#[test]
fn with_no_delay_at_all_no_input_is_late_at_any_phase_or_rate() {
    for rate in [30, 60, 128] {
        let mut lab = lab_with(Switches::default(), |room| room.tick_rate = rate);
        for _ in 0..16 {
            lab.add(Peer::bot(Link::PERFECT)).unwrap();
            lab.run(seconds(1.0 / f64::from(16 * rate)));
        }
        lab.run(seconds(15.0));
        let stats = lab.room_stats();
        assert!(
            stats.player_ticks > u64::from(16 * 14 * rate) && stats.stand_ins == 0,
            "{stats:?} at {rate} Hz"
        );
    }
}

#[test]
fn nothing_is_interrupted_when_the_tick_wraps() {
    for start in [u32::MAX - 700, u32::MAX / 2 - 700, 0xFFFF - 700] {
        let mut lab = lab_with(Switches::default(), |room| room.start_tick = Tick(start));
        let players = [(); 3].map(|()| lab.add(Peer::bot(Link::with_rtt(100.0))).unwrap());
        lab.edit(|world| _ = world.spawn(Piece::Marker { at: Default::default(), value: 1 }));
        lab.run(seconds(10.0));
        let got = measure(&mut lab, 5.0).clients;
        assert_eq!(
            (got.late_percent, got.starved_percent, got.corrections),
            (0.0, 0.0, Corrections::default())
        );
        assert!(
            got.seen_players == 2.0
                && lab.scene(players[0]).unwrap().entities().iter().any(|e| e.player().is_none())
        );
    }
}

#[test]
fn an_entity_that_was_idle_for_half_the_range_of_a_short_tick_still_changes() {
    let mut lab = lab_with(Switches::default(), |room| room.tick_rate = 240);
    let me = lab.add(Peer::bot(Link::with_rtt(20.0)).spectator()).unwrap();
    lab.edit(|world| _ = world.spawn(Piece::Marker { at: Default::default(), value: 1 }));
    for value in [2, 3] {
        lab.run(seconds(32_768.0 / 240.0));
        let marker = Piece::Marker { at: Default::default(), value };
        lab.edit(move |world| world.entities_mut().for_each(|entity| entity.state = marker));
        lab.run(seconds(0.1));
        assert_eq!(lab.scene(me).unwrap().entities()[0].state, marker);
    }
}

#[test]
fn a_frozen_client_resyncs_once_with_bounded_work() {
    for span in [0.5, 5.0, 20.0] {
        let (mut lab, me) = (settled(net("wifi"), 2), PlayerId(1));
        let before = lab.client(me).unwrap().stats();
        lab.freeze(Some(me), seconds(span));
        lab.run(seconds(span));
        assert_recovers(&mut lab);
        let work = lab.client(me).unwrap().stats() - before;
        assert!(
            work.resyncs == 1 && work.replayed_ticks < 200 && work.packets_sent < 200,
            "{work:?} after {span} s"
        );
    }
}

#[test]
fn control_returns_within_a_second_of_an_outage_in_either_direction() {
    let wifi = net("wifi");
    for (span, (up, down)) in [0.3, 2.0, 20.0].into_iter().flat_map(|span| {
        [(span, (Link::CUT, wifi)), (span, (wifi, Link::CUT)), (span, (Link::CUT, Link::CUT))]
    }) {
        let mut lab = settled(wifi, 4);
        lab.players().for_each(|player| lab.set_links(player, up, down).unwrap());
        lab.run(seconds(span));
        lab.players().for_each(|player| set_link(&mut lab, player, wifi));
        assert_recovers(&mut lab);
    }
}

#[test]
fn control_returns_within_a_second_of_a_frozen_server() {
    for span in [0.1, 0.4, 3.0, 20.0] {
        let mut lab = settled(net("wifi"), 4);
        lab.freeze(None, seconds(span));
        lab.run(seconds(span));
        assert_recovers(&mut lab);
    }
}

#[test]
fn clients_follow_a_slow_server_and_the_lead_stays_bounded() {
    let mut lab = settled(net("wifi"), 4);
    lab.set_speed(None, 0.8);
    for _ in 0..10 {
        let during = measure(&mut lab, 1.0);
        assert!(during.input_delay_ms < 250.0 && during.clients.late_percent < 2.0, "{during:?}");
    }
    assert!(measure(&mut lab, 2.0).clients.starved_percent < 10.0, "{:?}", lab.summary());
    lab.set_speed(None, 1.0);
    lab.run(seconds(1.0));
    assert!(measure(&mut lab, 2.0).clients.late_percent < 2.0);
    lab.run(seconds(12.0));
    assert_recovers(&mut lab);
}

#[test]
fn a_drifting_clock_costs_next_to_nothing() {
    for speed in [0.999, 1.001] {
        let mut lab = settled(net("cable"), 12);
        lab.players().for_each(|player| lab.set_speed(Some(player), speed));
        let got = measure(&mut lab, 200.0);
        assert!(got.input_delay_ms < 23.0 && got.view_delay_ms < 38.0, "{got:?}");
        assert!(got.clients.late_percent < 0.6 && got.clients.starved_percent < 1.2, "{got:?}");
    }
}

#[test]
fn buffers_grow_when_the_link_worsens_and_shrink_when_it_heals() {
    let good = net("cable");
    for (bad, least) in [
        (with(good, |link| link.held_percent = 10.0), 60.0),
        (with(good, |link| link.rtt_ms = 200.0), 100.0),
    ] {
        let mut lab = settled(good, 8);
        let before = measure(&mut lab, 20.0);
        lab.players().for_each(|player| set_link(&mut lab, player, bad));
        lab.run(seconds(5.0));
        let soon = measure(&mut lab, 5.0);
        assert!(soon.input_delay_ms > least && soon.view_delay_ms > least, "{soon:?}");
        // The rare long clumps take a while to be seen.
        lab.run(seconds(30.0));
        let during = measure(&mut lab, 120.0);
        assert!(
            during.clients.late_percent < 0.7 && during.clients.starved_percent < 1.3,
            "{during:?}"
        );
        lab.players().for_each(|player| set_link(&mut lab, player, good));
        lab.run(seconds(20.0));
        let after = measure(&mut lab, 5.0);
        assert!(
            after.input_delay_ms < before.input_delay_ms + TICK_MS
                && after.view_delay_ms < before.view_delay_ms + TICK_MS,
            "{after:?}"
        );
    }
}

#[test]
fn a_round_trip_too_long_to_play_on_shows_as_late_inputs() {
    assert_eq!(measure(&mut settled(Link::with_rtt(4000.0), 1), 5.0).clients.late_percent, 100.0);
}

#[test]
fn the_packet_rate_does_not_depend_on_the_round_trip() {
    for rtt in [20.0, 300.0] {
        let mut lab = settled(Link::with_rtt(rtt), 1);
        let before = lab.client(PlayerId(1)).unwrap().stats();
        lab.run(seconds(10.0));
        let span = lab.client(PlayerId(1)).unwrap().stats() - before;
        assert!(
            span.packets_sent.abs_diff(600) <= 1 && span.snapshots.abs_diff(600) <= 1,
            "{span:?}"
        );
    }
}
