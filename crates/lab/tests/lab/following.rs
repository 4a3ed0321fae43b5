//! A trace changes what the clients and the server measure.

use foretick_lab::{Lab, Peer, Trace};
use foretick_link::Link;

use crate::dots::*;

#[track_caller]
fn assert_near(value: f64, expected: f64, within: f64) {
    assert!((value - expected).abs() <= within, "{value} is not {expected} ± {within}");
}

fn rtt(lab: &mut Lab<Dots>, from: f64, to: f64) -> f64 {
    between(lab, from, to).clients.rtt_ms
}

#[test]
fn a_temporary_change_lies_over_the_lasting_ones() {
    let mut lab = following("4 rtt=200 for=6\n6 rtt=100");
    assert_near(rtt(&mut lab, 2.0, 4.0), 40.0, 5.0);
    assert_near(rtt(&mut lab, 7.0, 10.0), 200.0, 5.0);
    assert_near(rtt(&mut lab, 11.0, 13.0), 100.0, 5.0);
}

#[test]
fn a_schedule_gives_the_same_run_as_the_calls() {
    let mut scheduled =
        following("2.005 bot=2 net=mobile\n3.01 server freeze for=0.4\n4.002 bot=1 speed=1.01");
    scheduled.run(seconds(8.0));

    let (mut called, mobile) = (pair(), Link::named("mobile").unwrap());
    called.run(seconds(2.005));
    called.set_links(TWO, mobile, mobile).unwrap();
    called.run(seconds(3.01) - called.now());
    called.freeze(None, seconds(0.4));
    called.run(seconds(4.002) - called.now());
    called.set_speed(Some(ONE), 1.01);
    called.run(seconds(8.0) - called.now());
    assert_eq!(scheduled.summary(), called.summary());
    assert_ne!(scheduled.summary(), between(&mut pair(), 0.0, 8.0));
}

#[test]
fn each_direction_changes_alone() {
    let up = between(&mut following("0 up delay=150"), 10.0, 14.0);
    let down = between(&mut following("0 down delay=150"), 10.0, 14.0);
    assert!(up.input_delay_ms > 150.0 && up.view_delay_ms < 70.0, "{up:?}");
    assert!(down.view_delay_ms > 150.0 && down.input_delay_ms < 70.0, "{down:?}");
}

#[test]
fn an_outage_cuts_one_bot_and_ends() {
    let mut lab = following("3 bot=2 outage for=1\n3.5 bot=2 outage for=1");
    let [one, two] = each_between(&mut lab, 3.1, 4.5);
    assert!(one.snapshots > 80 && two.snapshots == 0, "{one:?} {two:?}");
    assert!(each_between(&mut lab, 6.0, 7.0)[1].snapshots > 55);
}

#[test]
fn a_frozen_client_draws_nothing() {
    let mut lab = following("3 bot=1 freeze for=2\n3.5 bot=1 freeze for=0.1");
    let [one, two] = each_between(&mut lab, 3.01, 4.99);
    assert!(one.frames == 0 && two.frames > 110, "{one:?} {two:?}");
    assert!(each_between(&mut lab, 6.0, 7.0)[0].frames > 55);
}

#[test]
fn a_slow_server_runs_fewer_ticks_and_then_as_many_as_before() {
    let mut lab = following("0 server speed=0.8 for=5");
    for expected in [240.0, 540.0] {
        lab.run(seconds(5.0));
        assert_near(lab.room_stats().ticks as f64, expected, 2.0);
    }
}

#[test]
fn capacity_bounds_what_arrives_until_it_is_lifted() {
    let mut lab = following("2 down capacity=500\n6 capacity=none");
    let [narrow, _] = each_between(&mut lab, 3.0, 6.0);
    // The first packet may have begun to cross before.
    assert!(
        (1..=1500 + 70).contains(&(narrow.bytes_received + 36 * narrow.snapshots)),
        "{narrow:?}"
    );
    assert!(each_between(&mut lab, 12.0, 13.0)[0].snapshots > 55);
}

#[test]
fn heavy_loss_over_a_link_with_short_bursts_is_still_as_stated() {
    let [one, _] = each_between(&mut following("0 net=mobile\n3 down loss=85"), 4.0, 24.0);
    assert!((1..260).contains(&one.snapshots), "{} of 1200", one.snapshots);
}

#[test]
fn a_client_that_joins_later_finds_the_changes_so_far() {
    let mut lab = following("1 rtt=100\n1 up delay=100 for=60");
    lab.run(seconds(2.0));
    let late = lab.add(Peer::bot(Link::PERFECT)).unwrap();
    lab.run(seconds(4.0));
    assert_near(lab.client(late).unwrap().stats().figures().rtt_ms, 150.0, 8.0);
}

#[test]
fn times_count_from_the_call_and_a_new_trace_ends_the_old() {
    let mut lab = following("0 rtt=300 for=100");
    lab.run(seconds(3.0));
    lab.follow(&Trace::parse("4 rtt=120").unwrap()).unwrap();
    assert_near(rtt(&mut lab, 5.0, 7.0), 40.0, 5.0);
    assert_near(rtt(&mut lab, 8.0, 10.0), 120.0, 5.0);
}

#[test]
fn a_bot_that_is_not_there_is_refused() {
    let error = pair().follow(&Trace::parse("1 rtt=5\n\n2 bot=3 rtt=9").unwrap()).unwrap_err();
    assert_eq!(error.to_string(), "line 3: there is no bot 3, of 2");
}

fn table(rows: u32, gap: f64, cell: impl Fn(u32) -> &'static str) -> String {
    (0..rows).map(|row| format!("{},{}\n", 1000.0 + f64::from(row) * gap, cell(row))).collect()
}

#[test]
fn a_recording_is_played_packet_by_packet_and_then_again() {
    let mut lab = following(&table(400, 0.02, |row| match row {
        0..200 => "60",
        200..225 => "lost",
        _ => "180",
    }));
    for lap in [0.0, 8.0] {
        assert_near(rtt(&mut lab, lap + 2.0, lap + 4.0), 60.0, 5.0);
        assert_eq!(each_between(&mut lab, lap + 4.1, lap + 4.5)[0].snapshots, 0);
        assert_near(rtt(&mut lab, lap + 6.0, lap + 8.0), 180.0, 5.0);
    }
}

#[test]
fn one_lost_ping_in_a_slow_recording_is_loss_and_many_are_an_outage() {
    let mut lab = following(&table(40, 1.0, |row| match row {
        5 | 20..27 => "lost",
        _ => "50",
    }));
    assert_near(each_between(&mut lab, 3.0, 8.0)[0].snapshots as f64, 240.0, 25.0);
    assert_eq!(each_between(&mut lab, 22.1, 25.0)[0].snapshots, 0);
}

#[test]
fn a_link_can_be_cut_under_a_recording() {
    let mut lab = following("0,50\n0.05,50");
    lab.run(seconds(2.0));
    lab.set_links(ONE, Link::CUT, Link::CUT).unwrap();
    let [one, two] = each_between(&mut lab, 2.1, 3.0);
    assert!(one.snapshots == 0 && two.snapshots > 50);
}

#[test]
fn of_thousands_of_overlapping_changes_the_latest_holds_until_it_ends() {
    let line = |at: u32| {
        format!(
            "{} rtt={} for={}\n",
            f64::from(at) / 1e4,
            100 + at / 50,
            12.0 - f64::from(at) / 1e3
        )
    };
    let mut lab = following(&(0..10_000).map(line).collect::<String>());
    assert_near(rtt(&mut lab, 2.0, 3.0), 299.0, 5.0);
    assert_near(rtt(&mut lab, 7.0, 8.0), 205.0, 10.0);
    assert_near(rtt(&mut lab, 13.0, 14.0), 40.0, 5.0);
}
