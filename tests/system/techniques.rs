//! Each technique can be turned off, and what it was hiding then shows.

use foretick::glam::Vec2;
use foretick::lab::{Lab, Peer};
use foretick::*;

use crate::toy::*;

const ME: PlayerId = PlayerId(1);
const OTHER: PlayerId = PlayerId(2);
const LINK: Link = Link::with_rtt(200.0);

fn lab_of(peer: Peer<Toy>, change: impl FnOnce(&mut Techniques)) -> Lab<Toy> {
    let mut lab = lab_with(Switches::default(), |room| room.snapshot_rate = Some(20));
    let settings = with(ClientSettings::default(), |settings| change(&mut settings.techniques));
    lab.add(peer.settings(settings)).unwrap();
    lab.add(holding(Link::PERFECT, RIGHT)).unwrap();
    lab.run(seconds(5.0));
    lab
}

/// Where `player` is drawn along x, after each of the next 60 ticks.
fn trail(lab: &mut Lab<Toy>, player: PlayerId) -> Vec<f32> {
    let place = |_| {
        lab.step();
        find(lab.scene(ME).unwrap().entities(), player).unwrap().at.x
    };
    (0..60).map(place).collect()
}

fn longest_stride(trail: &[f32]) -> f32 {
    trail.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(0.0, f32::max)
}

#[test]
fn without_prediction_a_move_and_its_effect_wait_for_the_server() {
    let delays = [true, false].map(|on| {
        let peer = pressing(LINK, Pad { tap: true, ..RIGHT }, 5.1, 9.0);
        let (mut lab, mut moved, mut heard) = (lab_of(peer, |t| t.prediction = on), None, None);
        for _ in 0..60 {
            lab.step();
            let since = lab.now().as_secs_f64() - 5.1;
            let drawn = find(lab.scene(ME).unwrap().entities(), ME).unwrap();
            moved = moved.or((drawn.at.x > 0.0).then_some(since));
            let tapped =
                lab.notices(ME).iter().any(|notice| matches!(notice, Notice::Effect { .. }));
            heard = heard.or(tapped.then_some(since));
        }
        assert!(longest_stride(&trail(&mut lab, ME)) < 0.25);
        [moved.unwrap(), heard.unwrap()]
    });
    assert!(delays[0].iter().all(|&delay| delay < 0.07), "{delays:?}");
    assert!(delays[1].iter().all(|delay| (0.2..0.4).contains(delay)), "{delays:?}");
}

#[test]
fn without_reconciliation_a_shove_goes_unseen_until_the_next_teleport() {
    let mut lab = lab_of(holding(LINK, RIGHT), |techniques| techniques.reconciliation = false);
    lab.edit(|world| change(world, ME, |pawn| pawn.at.y += 3.0));
    lab.run(seconds(3.0));
    assert_eq!((on_server(&lab, ME).at.y, predicted(&lab, ME).at.y), (3.0, 0.0));
    lab.edit(|world| teleport(world, ME, Vec2::new(0.0, 8.0)));
    lab.run(seconds(3.0));
    assert_eq!(predicted(&lab, ME).at.y, 8.0);
    assert_eq!(corrections(lab.notices(ME)), []);
}

#[test]
fn without_smoothing_a_correction_is_one_jump() {
    let [smooth, sudden] = [true, false].map(|on| {
        let mut lab = lab_of(holding(LINK, Pad::default()), |techniques| techniques.smoothing = on);
        lab.edit(|world| change(world, ME, |pawn| pawn.at.x += 3.0));
        longest_stride(&trail(&mut lab, ME))
    });
    assert!(smooth < 1.1 && sudden == 3.0, "{smooth} and {sudden}");
}

#[test]
fn without_interpolation_others_move_only_when_a_snapshot_comes() {
    let [smooth, stepped] = [true, false].map(|on| {
        let mut lab = lab_of(holding(LINK, Pad::default()), |t| t.interpolation = on);
        trail(&mut lab, OTHER).windows(2).filter(|pair| pair[0] != pair[1]).count()
    });
    assert!(smooth >= 58 && (19..=20).contains(&stepped), "{smooth} and {stepped}");
}

#[test]
fn without_lag_compensation_a_shot_must_lead_its_target() {
    // The target runs along x, 10 m off. The shooter aims this many seconds of its run ahead of it.
    let hits = |on, lead: f32| {
        let mut frame = 0;
        let shooter = move |now, scene: &Scene<Piece>| {
            frame += 1;
            let target = find(scene.entities(), OTHER).map_or(Vec2::X, |pawn| pawn.at);
            let aim = (target + Vec2::X * SPEED * lead).to_angle().to_degrees();
            Pad { aim, shoot: now > seconds(5.0) && frame % 10 == 0, ..Pad::default() }
        };
        let peer = Peer::scripted(LINK, shooter).frame_rate(144.0);
        let mut lab = lab_of(peer, |techniques| techniques.lag_compensation = on);
        lab.edit(|world| teleport(world, OTHER, Vec2::new(-6.0, 10.0)));
        lab.run(seconds(0.7));
        let mut shots = Vec::new();
        for _ in 0..60 {
            lab.step();
            shots.extend_from_slice(lab.world().shots());
        }
        let rewound = shots[0].receipt.unwrap().rewound().as_secs_f32();
        (100 * shots.iter().filter(|shot| shot.victim().is_some()).count() / shots.len(), rewound)
    };
    let (percent, delay) = hits(true, 0.0);
    assert!(percent == 100 && delay > 0.2, "{percent} % with {delay} s");
    let (percent, tick) = hits(false, 0.0);
    assert!(percent == 0 && tick < 0.02, "{percent} % with {tick} s");
    assert_eq!(hits(false, delay - tick).0, 100);
}
