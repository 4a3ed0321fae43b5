//! Taps, effects and projectiles happen once, whatever is lost, late or replayed.

use foretick::glam::Vec2;
use foretick::lab::Peer;
use foretick::*;

use crate::drawing::filmed;
use crate::toy::*;

const TAP: Pad = Pad { tap: true, ..RIGHT };
const LAUNCH: Pad = Pad { launch: true, stick: Vec2::ZERO, ..RIGHT };

/// How many effects were shown, and how many of them were cancelled.
fn shown(notices: &[Notice<Toy>], sound: Sound) -> (usize, usize) {
    let ids: Vec<_> = notices
        .iter()
        .filter_map(|notice| match notice {
            Notice::Effect { id, effect, .. } if *effect == sound => Some(*id),
            _ => None,
        })
        .collect();
    (
        ids.len(),
        notices
            .iter()
            .filter(|notice| matches!(notice, Notice::Cancelled(id) if ids.contains(id)))
            .count(),
    )
}

#[test]
fn every_tap_acts_once_and_sounds_once_on_an_awful_link_with_constant_replays() {
    // Shorter than a tick, and far longer.
    for frames_down in [1, 20] {
        let (mut lab, mut frame) = (lab(), 0);
        let loose = with(ClientSettings::default(), |settings| settings.late_percent = 20.0);
        let script = move |_, _: &_| {
            frame += 1;
            if (1000..=1000 + 99 * 61 + 60).contains(&frame) && (frame - 1000) % 61 < frames_down {
                TAP
            } else {
                RIGHT
            }
        };
        let me = lab
            .add(Peer::scripted(net("awful"), script).frame_rate(240.0).settings(loose))
            .unwrap();
        let mut notices = Vec::new();
        for _ in 0..700 {
            lab.edit(move |world| change(world, me, |pawn| pawn.at.y += 0.01));
            lab.run(seconds(0.05));
            notices.extend(lab.notices(me));
        }
        assert!(lab.summary().clients.late_percent > 5.0);
        assert_eq!((on_server(&lab, me).taps, shown(&notices, Sound::Tap)), (100, (100, 0)));
    }
}

#[test]
fn two_taps_within_one_tick_both_act() {
    let (mut lab, mut frame) = (lab(), 0);
    let script = move |_, _: &_| {
        frame += 1;
        if [3000, 3002].contains(&frame) { TAP } else { RIGHT }
    };
    let me = lab.add(Peer::scripted(net("cable"), script).frame_rate(1000.0)).unwrap();
    lab.run(seconds(4.0));
    assert_eq!(on_server(&lab, me).taps, 2);
}

#[test]
fn an_effect_that_did_not_happen_is_cancelled() {
    let mut lab = lab();
    let me = lab.add(pressing(Link::with_rtt(200.0), TAP, 3.0, 3.1)).unwrap();
    lab.run(seconds(3.0));
    lab.edit(move |world| change(world, me, |pawn| pawn.stunned = true));
    lab.run(seconds(1.0));
    assert_eq!((on_server(&lab, me).taps, shown(&lab.notices(me), Sound::Tap)), (0, (1, 1)));
}

#[test]
fn a_projectile_appears_at_once_and_keeps_one_path_through_a_correction() {
    let mut lab = lab();
    let (me, film) = filmed(&mut lab, Link::with_rtt(200.0), 120.0, |now| {
        if now >= 3.0 { LAUNCH } else { Pad::default() }
    });
    lab.run(seconds(3.0));
    film.take();
    lab.edit(move |world| change(world, me, |pawn| pawn.at.x += 0.2));
    lab.run(seconds(0.5));
    let on_server = bolts(lab.world().entities());
    lab.run(seconds(2.0));

    let frames: Vec<_> = film.take().iter().map(|scene| bolts(scene.entities())).collect();
    let first = frames.iter().position(|bolts| !bolts.is_empty()).unwrap();
    let flight: Vec<_> = frames[first..].iter().map_while(|bolts| bolts.first()).collect();
    assert!(
        first <= 4 && (118..=124).contains(&flight.len()),
        "from frame {first} for {}",
        flight.len()
    );
    assert_eq!(
        frames.iter().flatten().count(),
        flight.len(),
        "a second one, or a ghost, was drawn"
    );
    assert!(flight.iter().all(|bolt| bolt.0 == on_server[0].0));
    assert!(
        flight.windows(2).all(|pair| (0.0..0.13).contains(&(pair[1].1.x - pair[0].1.x))),
        "{flight:?}"
    );
    assert_eq!(shown(&lab.notices(me), Sound::Impact), (1, 0));
}

#[test]
fn a_projectile_that_the_server_refuses_is_withdrawn() {
    let mut lab = lab_with(Switches { refuse_bolts: true, ..Switches::default() }, |_| {});
    let me = lab.add(pressing(Link::with_rtt(200.0), LAUNCH, 3.0, 3.1)).unwrap();
    lab.run(seconds(3.1));
    assert_eq!(bolts(lab.scene(me).unwrap().entities()).len(), 1);
    lab.run(seconds(0.25));
    assert_eq!(bolts(lab.scene(me).unwrap().entities()), []);
    assert!(matches!(
        corrections(lab.notices(me))[..],
        [Correction { cause: Cause::Outside(_), .. }]
    ));
}

#[test]
fn an_entity_that_lives_between_two_snapshots_leaves_one_impact_and_no_ghost() {
    let mut lab = lab_with(Switches::default(), |room| room.snapshot_rate = Some(10));
    let (me, film) = filmed(&mut lab, net("mobile"), 60.0, |_| Pad::default());
    lab.run(seconds(4.0));
    for _ in 0..12 {
        lab.edit(|world| _ = world.spawn(Piece::Bolt { at: Vec2::ONE, ticks: 2 }));
        lab.run(seconds(61.0 / 60.0));
    }
    lab.run(seconds(2.0));
    assert_eq!(words(lab.notices(me)), vec![Word::Impact; 12]);
    let frames = film.take();
    assert!(
        frames.chunk_by(|a, b| a.entities().len() == b.entities().len()).all(|run| bolts(
            run[0].entities()
        )
        .is_empty()
            || run.len() < 30)
    );
    assert_eq!(bolts(frames.last().unwrap().entities()), []);
}

#[test]
fn an_entity_passes_between_interpolated_and_predicted_without_a_jump() {
    let mut lab = lab();
    let (me, film) = filmed(&mut lab, Link::with_rtt(200.0), 120.0, |_| Pad::default());
    lab.edit(|world| _ = world.spawn(Piece::Bolt { at: Vec2::ZERO, ticks: 5000 }));
    lab.run(seconds(6.0));
    let id = bolts(lab.world().entities())[0].0;
    let ahead = |lab: &mut lab::Lab<Toy>| {
        place(lab.scene(me).unwrap().get(id).unwrap()).x - place(lab.world().get(id).unwrap()).x
    };
    film.take();
    lab.edit(move |world| assert!(world.predict(me, id)));
    lab.run(seconds(1.5));
    assert!(ahead(&mut lab) > 0.8);
    lab.edit(move |world| world.stop_predicting(me, id));
    lab.run(seconds(1.5));
    assert!(ahead(&mut lab) < -0.8);

    let path: Vec<_> = film.take().iter().map(|scene| place(scene.get(id).unwrap()).x).collect();
    let even = BOLT_SPEED / 120.0;
    assert!(
        path.windows(2).all(|pair| (0.4 * even..1.6 * even).contains(&(pair[1] - pair[0]))),
        "{path:?}"
    );
    assert_eq!(corrections(lab.notices(me)), []);
}

#[test]
fn an_entity_that_leaves_the_set_out_of_view_is_drawn_again_when_it_returns() {
    let mut lab = lab_with(Switches::default(), |room| room.view_distance = Some(5.0));
    let [me, other] = [(); 2].map(|()| lab.add(holding(net("cable"), Pad::default())).unwrap());
    lab.run(seconds(2.0));
    let id = lab.world().entity_of(other).unwrap().id();
    lab.edit(move |world| assert!(world.predict(me, id)));
    lab.run(seconds(0.5));
    lab.edit(move |world| world.stop_predicting(me, id));
    lab.run(seconds(0.5));
    lab.edit(move |world| teleport(world, other, Vec2::ONE));
    lab.run(seconds(0.5));
    assert!(lab.scene(me).unwrap().get(id).is_some());
}

#[test]
fn a_set_is_bounded_and_what_does_not_fit_still_exists() {
    let (mut lab, mut frame) = (lab(), 0);
    let script = move |_, _: &_| {
        frame += 1;
        if frame % 2 == 0 { LAUNCH } else { Pad::default() }
    };
    let me = lab.add(Peer::scripted(net("wifi"), script)).unwrap();
    lab.run(seconds(5.0));
    assert!(lab.world().predicted_by(me).len() <= 16 && bolts(lab.world().entities()).len() > 25);
    assert_eq!(lab.summary().clients.corrections.desync, 0);
}
