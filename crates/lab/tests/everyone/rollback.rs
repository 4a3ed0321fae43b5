//! Guesses, their corrections, effects and the input delay.

use std::collections::BTreeMap;

use foretick::PlayerId;
use foretick_client::{Cause, Desync, Notice};
use foretick_lab::{Peer, check_determinism};

use crate::duel::*;

#[test]
fn hits_landed_are_hits_taken_and_every_real_punch_shows_once() {
    for name in ["lan", "wifi", "mobile", "awful"] {
        let mut lab = lab(Switches::default(), 1);
        // They stand still for the first and the last seconds, so that no effect is cut off.
        let players = [1, 2].map(|seed| {
            let (mut rng, mut walk) = (foretick::Rng::new(seed), 0.0);
            let script = move |now: std::time::Duration, _: &_| {
                walk = if rng.chance(0.05) { rng.between(-1.0, 1.0) } else { walk };
                Stick {
                    walk,
                    punch: (5..120).contains(&now.as_secs()) && rng.chance(0.03),
                    card: 0,
                }
            };
            lab.add(Peer::scripted(net(name), script)).unwrap()
        });
        lab.run(seconds(123.0));
        let [(_, a), (_, b)] = fighters(lab.world().entities())[..] else { panic!() };
        assert!(a.landed > 20 && (a.landed, b.landed) == (b.taken, a.taken), "{a:?} {b:?}");

        let mut real = lab.world().secrets.clone();
        real.sort();
        for player in players {
            let (mut shown, mut cancelled, mut oldest) = (BTreeMap::new(), Vec::new(), 0);
            for notice in lab.notices(player) {
                match notice {
                    Notice::Effect { id, by, effect, age, .. } => {
                        assert!(shown.insert(id, (by, effect)).is_none());
                        oldest = oldest.max(age);
                    }
                    Notice::Cancelled(id) => cancelled.push(shown.remove(&id).unwrap().1),
                    _ => {}
                }
            }
            let mut shown: Vec<_> = shown.into_values().collect();
            shown.sort();
            assert_eq!(shown, real, "{name}");
            assert!(
                !cancelled.contains(&Sound::Knockout) && cancelled.len() * 50 < real.len(),
                "{name}: {cancelled:?}"
            );
            assert!(name == "lan" || oldest > 2, "{name}");
        }
    }
}

#[test]
fn a_wrong_guess_names_its_player_and_its_tick_and_a_right_one_replays_nothing() {
    let mut lab = lab(Switches::default(), 1);
    let link = foretick_link::Link::with_rtt(100.0);
    let me = lab.add(holding(link, Stick::default())).unwrap();
    let other = lab
        .add(Peer::scripted(link, |now, _| Stick {
            walk: if now.as_secs() < 6 { 0.0 } else { -0.1 },
            ..Stick::default()
        }))
        .unwrap();
    lab.run(seconds(4.0));
    lab.notices(me);
    let (start, replayed) =
        (fighters(lab.world().entities()), lab.client(me).unwrap().stats().replayed_ticks);
    while fighters(lab.world().entities()) == start {
        lab.step();
    }
    let first = lab.world().tick();
    lab.run(seconds(3.0));
    let all = corrections(&mut lab, me);
    let [only] = &all[..] else { panic!("{all:?}") };
    assert!(
        matches!(only.cause, Cause::WrongGuess { player, tick, .. } if (player, tick) == (other, first)),
        "{only:?}"
    );
    assert_eq!(lab.client(me).unwrap().stats().replayed_ticks - replayed, u64::from(only.replayed));

    lab.edit(move |world| _ = world.remove(world.entity_of(other).unwrap().id()));
    lab.step();
    let tick = lab.world().tick();
    lab.run(seconds(1.0));
    assert_eq!(
        corrections(&mut lab, me).into_iter().map(|it| it.cause).collect::<Vec<_>>(),
        [Cause::Outside(tick)]
    );
}

#[test]
fn an_input_is_passed_on_before_its_tick_and_a_game_can_guess_for_itself() {
    let wrong_guesses = |other_rtt: f64, guesses_rest: bool| {
        let mut lab = lab(Switches { guesses_rest, ..Switches::default() }, 1);
        let me = lab.add(holding(net("lan"), Stick::default())).unwrap();
        // Jitter makes the other send early, so that most of its inputs wait on the server.
        let mut link = foretick_link::Link::with_rtt(other_rtt);
        link.jitter_ms = other_rtt / 2.5;
        lab.add(Peer::scripted(link, |now, _| Stick {
            walk: if now.as_secs() % 2 == 0 { 0.5 } else { -0.5 },
            ..Stick::default()
        }))
        .unwrap();
        lab.run(seconds(10.0));
        lab.notices(me);
        lab.run(seconds(20.0));
        corrections(&mut lab, me).len()
    };
    let (early, late, resting) =
        (wrong_guesses(200.0, false), wrong_guesses(1.0, false), wrong_guesses(1.0, true));
    assert!(early < 4 && late >= 10 && resting > 500, "{early} {late} {resting}");
}

#[test]
fn a_planted_desync_is_reported_within_a_second_with_its_fields_and_its_file() {
    let switches = Switches { bug_from: Some(300), ..Switches::default() };
    for name in ["lan", "wifi", "mobile"] {
        let mut lab = lab(switches, 1);
        let [me, _] = [(); 2].map(|()| lab.add(Peer::bot(net(name))).unwrap());
        let desync = loop {
            lab.step();
            assert!(lab.world().tick().0 < 360, "{name}");
            if let Some(Cause::Desync(desync)) = corrections(&mut lab, me)
                .into_iter()
                .map(|it| it.cause)
                .find(|it| matches!(it, Cause::Desync(_)))
            {
                break desync;
            }
        };
        assert!(
            desync.tick().0 >= 300 && desync.fields().iter().all(|field| field.contains("at.y")),
            "{desync}"
        );
        let again = Desync::reproduce::<Duel>(&switches, &desync.to_bytes()).unwrap();
        let fields = [again.from_client, again.from_server].concat();
        assert!(
            !fields.is_empty() && fields.iter().all(|field| field.contains("at.y")),
            "{fields:?}"
        );
    }
    let error = check_determinism::<Duel>(&switches, 2, 400, 1).unwrap_err().to_string();
    assert!(error.contains("tick 300 of the common set"), "{error}");
    check_determinism::<Duel>(&Switches::default(), 2, 400, 1).unwrap();
}

#[test]
fn the_input_delay_suits_each_link_within_bounds_that_change_in_play() {
    let mut lab = lab(Switches::default(), 1);
    let players = [1.0, 100.0, 300.0]
        .map(|rtt| lab.add(Peer::bot(foretick_link::Link::with_rtt(rtt))).unwrap());
    let mut delays = |ticks: std::ops::RangeInclusive<u8>, rollback| {
        lab.edit(move |world| world.set_input_delay(ticks, rollback).unwrap());
        lab.run(seconds(5.0));
        lab.reset_summary();
        lab.run(seconds(10.0));
        let delay = |player: PlayerId| {
            (lab.client(player).unwrap().buffers().input_delay.as_secs_f64() * 60.0).round()
        };
        (players.map(delay), lab.summary().rollback_ticks.max)
    };
    let (none, deep) = delays(0..=0, 0);
    assert!(none == [0.0; 3] && deep >= 18.0, "{none:?} {deep}");
    let ([lan, middle, far], _) = delays(1..=8, 4);
    assert!(lan == 1.0 && (2.0..=4.0).contains(&middle) && far == 8.0, "{lan} {middle} {far}");
    let (_, shallow) = delays(0..=30, 2);
    assert!(shallow <= 4.0, "{shallow}");
    lab.edit(|world| {
        assert!(world.set_input_delay(0..=31, 0).unwrap_err().to_string().contains("from 0 to 30"))
    });
    assert_in_step(&mut lab, &players);
}

#[test]
fn the_lab_measures_how_far_what_is_drawn_is_from_the_truth() {
    let measure = |rtt: f64| {
        let mut lab = lab(Switches::default(), 1);
        let walker = |now: std::time::Duration, _: &_| Stick {
            walk: if now.as_millis() % 1000 < 500 { 1.0 } else { -1.0 },
            ..Stick::default()
        };
        (0..2).for_each(|_| {
            _ = lab.add(Peer::scripted(foretick_link::Link::with_rtt(rtt), walker)).unwrap()
        });
        lab.run(seconds(4.0));
        lab.reset_summary();
        lab.run(seconds(10.0));
        lab.summary()
    };
    // A fighter that turns round is wrong by 8 m/s for as long as the news takes.
    let (near, far) = (measure(1.0), measure(200.0));
    assert!(
        near.drawn_error_m.max < 0.3 && (1.4..2.0).contains(&far.drawn_error_m.max),
        "{near:?} {far:?}"
    );
    assert!(
        far.drawn_error_m.median < 0.01
            && (0.13..0.4).contains(&far.jump_m.max)
            && (11.0..15.0).contains(&far.rollback_ticks.median),
        "{far:?}"
    );
}

#[test]
fn effects_after_a_stall_come_with_their_age_and_none_that_happened_is_cancelled() {
    for stall in [0.9, 3.0] {
        let mut lab = lab(Switches::default(), 1);
        let me = lab.add(holding(net("wifi"), Stick::default())).unwrap();
        lab.add(Peer::scripted(net("wifi"), |now, _| Stick {
            punch: now.as_millis() % 250 < 100,
            ..Stick::default()
        }))
        .unwrap();
        lab.run(seconds(5.03));
        lab.freeze(Some(me), seconds(stall));
        let mut oldest = 0;
        for _ in 0..300 {
            lab.notices(me);
            lab.step();
            let now = lab.client(me).unwrap().input_tick().unwrap();
            for notice in lab.notices(me) {
                assert!(!matches!(notice, Notice::Cancelled(_)));
                if let Notice::Effect { tick, age, .. } = notice {
                    assert!((now - tick - age as i32).abs() <= 2, "{now} {tick} {age}");
                    oldest = oldest.max(age);
                }
            }
        }
        assert!(stall > 1.0 || oldest > 30, "{oldest}");
    }
}
