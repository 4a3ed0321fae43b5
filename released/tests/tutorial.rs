//! Tests of the cars, as a game's author would write them.

#[allow(dead_code, reason = "it has a `main` of its own")]
#[path = "../src/cars.rs"]
mod cars;

use std::time::Duration;

use cars::{Controls, Race, TRACK};
use foretick::lab::{Lab, Peer, Trace, check_determinism};
use foretick::{Link, Notice, PlayerId, RoomSettings};

#[test]
fn the_step_keeps_no_hidden_state() {
    let (bots, ticks, seed) = (4, 2000, 1);
    check_determinism::<Race>(&TRACK.to_vec(), bots, ticks, seed).unwrap();
}

fn race(bots: usize, link: &str) -> Lab<Race> {
    let mut lab = Lab::new(&TRACK.to_vec(), RoomSettings::default()).unwrap();
    for _ in 0..bots {
        lab.add(Peer::bot(Link::named(link).unwrap())).unwrap();
    }
    lab
}

#[test]
fn every_bot_laps_through_an_outage_with_no_desync() {
    let mut lab = race(6, "mobile");
    lab.follow(&Trace::parse("10 outage for=2").unwrap()).unwrap();
    lab.run(Duration::from_secs(40));

    assert_eq!(lab.summary().clients.corrections.desync, 0);
    let heard = lab.notices(PlayerId(1));
    for bot in lab.players() {
        let lapped =
            |n: &Notice<Race>| matches!(n, Notice::Event { event, .. } if event.player == bot);
        assert!(heard.iter().any(lapped));
    }
}

#[test]
fn only_the_owner_knows_its_boosts() {
    let mut lab = race(1, "wifi");
    let parked = lab.add(Peer::scripted(Link::PERFECT, |_, _| Controls::default())).unwrap();
    lab.run(Duration::from_secs(2));

    let mut boosts_seen_by = |viewer| {
        let car = lab.scene(viewer).unwrap().entity_of(parked).unwrap();
        car.state.boosts
    };
    assert_eq!(boosts_seen_by(parked), 1);
    assert_eq!(boosts_seen_by(PlayerId(1)), 0);
}

#[test]
fn a_car_that_rams_another_hears_the_bump_and_moves_it() {
    let mut lab = race(0, "lan");
    let holding = |throttle| {
        Peer::scripted(Link::with_rtt(30.0), move |_, _| Controls {
            throttle,
            ..Controls::default()
        })
    };
    // The third car starts 6 m behind the first.
    let [rammed, _, rammer] = [0.0, 0.0, 1.0].map(|throttle| lab.add(holding(throttle)).unwrap());
    lab.run(Duration::from_secs(2));

    let heard = lab.notices(rammer);
    assert!(
        heard.iter().any(|n| matches!(n, Notice::Effect { effect: bump, .. } if bump.speed > 5.0))
    );
    assert!(lab.world().entity_of(rammed).unwrap().state.place.x > 0.0);
}

#[test]
fn the_report_draws_the_path_of_a_car() {
    let mut lab = race(4, "wifi");
    lab.start_report(PlayerId(1));
    lab.run(Duration::from_secs(20));
    let page = lab.report().unwrap();
    assert!(page.contains("<title>cars") && page.contains("Its largest error"));
}
