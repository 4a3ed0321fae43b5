//! Prediction is exact, and every correction names its true cause.

use foretick::glam::Vec2;
use foretick::lab::{Peer, check_determinism};
use foretick::*;

use crate::toy::*;

#[test]
fn an_input_moves_the_player_on_its_own_tick_long_before_the_server_hears_of_it() {
    let mut lab = lab();
    let me = lab.add(pressing(Link::with_rtt(300.0), RIGHT, 3.0, 9.0)).unwrap();
    lab.run(seconds(3.0));
    assert_eq!(predicted(&lab, me).at.x, 0.0);
    lab.run(seconds(0.035));
    let client = lab.client(me).unwrap();
    assert_eq!(client.input_tick(), Some(client.predicted().0));
    assert!(predicted(&lab, me).at.x > 0.09 && on_server(&lab, me).at.x == 0.0);
}

#[test]
fn with_inputs_on_time_nothing_is_corrected_or_replayed() {
    let mut lab = lab();
    (0..4).for_each(|_| _ = lab.add(Peer::bot(Link::with_rtt(200.0))).unwrap());
    lab.run(seconds(60.0));
    assert_eq!(lab.summary().clients.corrections, Corrections::default());
    assert!(lab.players().all(|player| lab.client(player).unwrap().stats().replayed_ticks < 30));
    assert!(lab.summary().clients.mean_speed > 2.0);
}

#[test]
fn after_inputs_stop_every_client_has_the_servers_bits() {
    let mut lab =
        lab_with(Switches { bumping: true, grid: Some((0.5, 2)), ..Switches::default() }, |_| {});
    for seed in 0..4 {
        let mut rng = Rng::new(seed);
        let mut shake = move || Pad {
            stick: Vec2::new(rng.between(-1.0, 1.0), rng.between(-1.0, 1.0)),
            ..Pad::default()
        };
        lab.add(Peer::scripted(net("awful"), move |now, _| {
            if now < seconds(20.0) { shake() } else { Pad::default() }
        }))
        .unwrap();
    }
    lab.run(seconds(24.0));
    assert!(lab.players().all(|player| predicted(&lab, player) == on_server(&lab, player)));
    let wrong = lab.summary().clients.corrections;
    assert!(wrong.late_input > 0 && wrong.outside > 0 && wrong.desync == 0, "{wrong}");
}

#[test]
fn a_shove_is_replayed_over_and_blamed_on_the_outside() {
    let mut lab = lab();
    let me = lab.add(holding(Link::with_rtt(200.0), RIGHT)).unwrap();
    lab.run(seconds(3.0));
    lab.edit(move |world| change(world, me, |pawn| pawn.at.y += 2.0));
    lab.step();
    let (tick, before) = (lab.world().tick(), predicted(&lab, me).at.x);
    lab.run(seconds(0.15));
    let [correction] = &corrections(lab.notices(me))[..] else { panic!("not one correction") };
    assert_eq!((&correction.cause, correction.distance), (&Cause::Outside(tick), 2.0));
    assert!(correction.replayed >= 12, "{correction:?}");
    let now = predicted(&lab, me).at;
    assert!(
        now.y == 2.0 && (now.x - before - 0.9).abs() < 0.25,
        "the later inputs were not replayed: {now}"
    );
    assert_eq!(measure(&mut lab, 2.0).clients.corrections, Corrections::default());
}

#[test]
fn a_cause_outlives_the_loss_of_its_snapshot() {
    let (mut lab, link) = (lab(), Link::with_rtt(60.0));
    let me = lab.add(holding(link, RIGHT)).unwrap();
    lab.run(seconds(3.0));
    lab.set_links(me, link, Link::CUT).unwrap();
    lab.edit(move |world| change(world, me, |pawn| pawn.at.y += 1.0));
    lab.step();
    let tick = lab.world().tick();
    lab.run(seconds(0.3));
    set_link(&mut lab, me, link);
    lab.run(seconds(1.0));
    let causes: Vec<_> =
        corrections(lab.notices(me)).into_iter().map(|correction| correction.cause).collect();
    assert_eq!(causes, [Cause::Outside(tick)]);
}

#[test]
fn a_stand_in_input_is_blamed_on_the_late_input() {
    let (mut lab, link) = (lab(), Link::with_rtt(60.0));
    let me = lab.add(pressing(link, RIGHT, 3.05, 9.0)).unwrap();
    lab.run(seconds(3.0));
    lab.set_links(me, Link::CUT, link).unwrap();
    lab.run(seconds(0.1));
    set_link(&mut lab, me, link);
    let wrong = measure(&mut lab, 1.0).clients.corrections;
    assert!(wrong.late_input > 0 && (wrong.outside, wrong.desync) == (0, 0), "{wrong}");
}

#[test]
fn a_player_who_ran_on_into_an_outage_is_corrected_with_the_cause() {
    let (mut lab, link) = (lab(), Link::with_rtt(60.0));
    let me = lab.add(holding(link, RIGHT)).unwrap();
    lab.run(seconds(3.0));
    set_link(&mut lab, me, Link::CUT);
    lab.run(seconds(6.0));
    set_link(&mut lab, me, link);
    lab.run(seconds(1.0));
    let all = corrections(lab.notices(me));
    assert!(
        all[0].distance > 1.0
            && all.iter().all(|correction| matches!(correction.cause, Cause::LateInput(_))),
        "{all:?}"
    );
}

#[test]
fn a_shove_while_inputs_are_late_happens_once_and_stays() {
    let (mut lab, link) = (lab(), Link::with_rtt(100.0));
    let me = lab.add(holding(link, RIGHT)).unwrap();
    let other = lab.add(holding(link, Pad::default())).unwrap();
    lab.run(seconds(3.0));
    lab.set_links(me, Link::CUT, link).unwrap();
    lab.run(seconds(0.1));
    lab.edit(move |world| {
        change(world, other, |pawn| pawn.taps += 1);
        change(world, me, |pawn| pawn.at.y += 1.5);
    });
    lab.run(seconds(0.1));
    set_link(&mut lab, me, link);
    for _ in 0..120 {
        lab.step();
        assert_eq!((on_server(&lab, me).at.y, predicted(&lab, me).at.y), (1.5, 1.5));
    }
}

#[test]
fn hidden_state_is_a_desync_that_names_its_field_and_reproduces_from_its_file() {
    let switches = Switches { hidden_state: true, ..Switches::default() };
    let mut lab = lab_with(switches, |_| {});
    let me = lab.add(holding(Link::with_rtt(100.0), RIGHT)).unwrap();
    lab.run(seconds(5.0));
    let all = corrections(lab.notices(me));
    let Some(Correction { cause: Cause::Desync(desync), tick, .. }) = all.last() else {
        panic!("{all:?}")
    };
    assert_eq!(desync.tick(), *tick);
    assert!(
        matches!(desync.fields(), [field] if field.starts_with("Pawn.at.y of entity 0")),
        "{desync}"
    );

    let file = desync.to_bytes();
    let again = Desync::reproduce::<Toy>(&switches, &file).unwrap();
    assert!(
        file.len() < 400 && again.from_client.len() + again.from_server.len() == 1,
        "{again:?}"
    );
    assert!(Desync::reproduce::<Toy>(&switches, &file[..file.len() - 1]).is_err());
    let error = Desync::reproduce::<Toy>(&Switches::default(), &file).unwrap_err();
    assert!(error.to_string().contains("other settings"), "{error}");
    let other = arena::Setup::built_in(arena::Mode::Free);
    let error = Desync::reproduce::<arena::Arena>(&other, &file).unwrap_err();
    assert!(error.to_string().contains("another game"), "{error}");
}

#[test]
fn the_test_helper_finds_hidden_state_and_passes_a_sound_game() {
    check_determinism::<Toy>(
        &Switches { bumping: true, grid: Some((1.0, 2)), ..Switches::default() },
        4,
        600,
        1,
    )
    .unwrap();
    let error = check_determinism::<Toy>(
        &Switches { hidden_state: true, ..Switches::default() },
        4,
        600,
        1,
    )
    .unwrap_err();
    assert!(error.to_string().contains("Pawn.at.y"), "{error}");
    assert!(check_determinism::<Toy>(&Switches::default(), 0, 600, 1).is_err());

    let touchy = Switches {
        bumping: true,
        hidden_in_contact: true,
        grid: Some((0.5, 2)),
        ..Switches::default()
    };
    let error = check_determinism::<Toy>(&touchy, 4, 600, 1).unwrap_err();
    assert!(error.to_string().contains("Pawn.at.y"), "{error}");
}

#[test]
fn a_nan_is_reported_with_its_entity_whether_the_step_or_the_rules_made_it() {
    let spoilt = Switches { nan: true, ..Switches::default() };
    let error = check_determinism::<Toy>(&spoilt, 1, 60, 1).unwrap_err().to_string();
    assert!(error.contains("entity 0 had a NaN") && error.contains("at: Vec2(NaN"), "{error}");

    let mut lab = lab_with(Switches::default(), |_| {});
    lab.add(holding(Link::PERFECT, RIGHT)).unwrap();
    lab.run(seconds(1.0));
    assert_eq!(lab.world().first_nan(), None);
    lab.edit(|world| {
        world.entities_mut().for_each(|entity| {
            if let Piece::Pawn(pawn) = &mut entity.state {
                pawn.aim = f32::NAN;
            }
        })
    });
    lab.run(seconds(0.1));
    assert!(lab.world().first_nan().unwrap().contains("aim: NaN"));
}

#[test]
fn a_client_that_has_fallen_behind_takes_the_next_snapshot() {
    let mut lab = lab();
    let me = lab.add(holding(Link::with_rtt(40.0), Pad::default())).unwrap();
    lab.run(seconds(3.0));
    lab.freeze(Some(me), seconds(0.2));
    lab.run(seconds(0.15));
    lab.edit(move |world| teleport(world, me, Vec2::splat(50.0)));
    lab.run(seconds(0.08));
    assert_eq!(predicted(&lab, me).at, Vec2::splat(50.0));
}

#[test]
fn input_delay_shortens_replays_and_loses_no_effect() {
    let run = |input_delay| {
        let mut lab = lab();
        let settings =
            with(ClientSettings::default(), |settings| settings.input_delay = input_delay);
        let me = lab
            .add(
                pressing(Link::with_rtt(150.0), Pad { tap: true, ..RIGHT }, 2.0, 9.0)
                    .settings(settings),
            )
            .unwrap();
        lab.run(seconds(4.0));
        lab.edit(move |world| change(world, me, |pawn| pawn.at.y += 1.0));
        lab.run(seconds(1.0));
        let notices = lab.notices(me);
        assert_eq!(
            notices.iter().filter(|notice| matches!(notice, Notice::Effect { .. })).count(),
            1
        );
        assert_eq!(lab.summary().clients.corrections.desync, 0);
        corrections(notices).last().unwrap().replayed
    };
    let [none, some, all] = [0, 6, 30].map(run);
    assert!(none >= 9 && some + 5 <= none && all == 0, "{none}, {some}, {all}");
}
