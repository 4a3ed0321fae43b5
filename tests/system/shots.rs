//! Shots are judged in the world as the shooter drew it, within limits.

use foretick::glam::Vec2;
use foretick::lab::{Lab, Peer};
use foretick::*;

use crate::toy::*;

const SHOOTER: PlayerId = PlayerId(1);
const TARGET: PlayerId = PlayerId(2);

/// A shooter at the origin aims at what it draws of a target that runs to and fro, 10 m off.
fn range(
    link: Link,
    switches: Switches,
    spray: bool,
    room: impl FnOnce(&mut RoomSettings),
) -> Lab<Toy> {
    let (mut lab, mut frame) = (lab_with(Switches { grid: Some((10.0, 2)), ..switches }, room), 0);
    let shooter = move |now, scene: &Scene<Piece>| {
        frame += 1;
        let way = find(scene.entities(), TARGET)
            .zip(find(scene.entities(), SHOOTER))
            .map_or(Vec2::X, |(target, me)| target.at - me.at);
        let armed = now > seconds(5.0);
        Pad {
            aim: way.to_angle().to_degrees(),
            shoot: armed && !spray && frame % 29 == 0,
            spray: armed && spray,
            ..Pad::default()
        }
    };
    lab.add(Peer::scripted(link, shooter).frame_rate(144.0)).unwrap();
    let runner = |now: std::time::Duration, _: &_| Pad {
        stick: Vec2::Y * if now.as_millis() % 1400 < 700 { 1.0 } else { -1.0 },
        ..Pad::default()
    };
    lab.add(Peer::scripted(Link::PERFECT, runner)).unwrap();
    lab
}

fn shots(lab: &mut Lab<Toy>, ticks: usize) -> Vec<Shot> {
    let mut shots = Vec::new();
    for _ in 0..ticks {
        lab.step();
        shots.extend_from_slice(lab.world().shots());
    }
    shots
}

#[test]
fn every_drawn_hit_lands_at_the_very_distance_that_the_shooter_saw() {
    for (name, rate, spray) in
        [("lan", 60, false), ("mobile", 20, false), ("awful", 60, false), ("wifi", 60, true)]
    {
        let mut lab =
            range(net(name), Switches::default(), spray, |room| room.snapshot_rate = Some(rate));
        let judged = shots(&mut lab, 3000);
        let drawn: Vec<_> = lab
            .notices(SHOOTER)
            .into_iter()
            .filter_map(|n| if let Notice::Shot(shot) = n { Some(shot) } else { None })
            .collect();
        let same = judged
            .iter()
            .filter(|shot| {
                shot.victim().is_some()
                    && drawn.iter().any(|ours| (ours.tick, ours.hit) == (shot.tick, shot.hit))
            })
            .count();
        assert!(
            judged.len() > 200 && same * 100 >= judged.len() * 99,
            "{same} of {} on {name}",
            judged.len()
        );
    }
}

#[test]
fn a_claim_past_the_cap_is_clamped_and_the_receipt_says_so() {
    let mut lab = range(Link::with_rtt(300.0), Switches::default(), false, |room| {
        room.max_rewind = seconds(0.1)
    });
    let all = shots(&mut lab, 900);
    for receipt in all.iter().map(|shot| shot.receipt.unwrap()) {
        assert!(
            receipt.clamped()
                && receipt.rewound() == seconds(0.1)
                && receipt.claimed > seconds(0.3),
            "{receipt:?}"
        );
    }
    assert!(
        all.len() > 40 && all.iter().filter(|shot| shot.victim().is_some()).count() < all.len() / 4
    );
}

#[test]
fn the_level_blocks_a_rewound_shot() {
    let mut lab =
        range(net("wifi"), Switches { wall_at_x: Some(5.0), ..Switches::default() }, false, |_| {});
    let all = shots(&mut lab, 600);
    assert!(
        all.len() > 15
            && all
                .iter()
                .all(|shot| shot.hit.is_some_and(|hit| hit.entity.is_none() && hit.distance < 6.0))
    );
}

#[test]
fn a_shot_between_the_two_places_of_a_respawn_misses() {
    let mut lab = lab_with(Switches::default(), |room| room.snapshot_rate = Some(20));
    let mut frame = 0;
    let script = move |_, _: &_| {
        frame += 1;
        Pad { shoot: frame % 2 == 0, ..Pad::default() }
    };
    lab.add(Peer::scripted(net("wifi"), script).frame_rate(113.0)).unwrap();
    lab.add(holding(Link::PERFECT, Pad::default())).unwrap();
    for side in [1.0, -1.0].repeat(40) {
        lab.edit(move |world| teleport(world, TARGET, Vec2::new(10.0, 0.5 * side)));
        lab.run(seconds(0.21));
    }
    assert!(
        lab.summary().shots > 700
            && lab.summary().hits == 0
            && lab.summary().agreed_percent == 100.0,
        "{:?}",
        lab.summary()
    );
}

#[test]
fn a_shooter_who_has_not_heard_of_a_shove_fires_from_where_it_stood_within_the_limit() {
    for (most, hits) in [(2.0, true), (0.5, false)] {
        let mut lab = lab_with(Switches { grid: Some((10.0, 2)), ..Switches::default() }, |room| {
            room.max_muzzle_shift = most
        });
        lab.add(pressing(Link::with_rtt(200.0), Pad { shoot: true, ..Pad::default() }, 3.0, 3.1))
            .unwrap();
        lab.add(holding(Link::PERFECT, Pad::default())).unwrap();
        lab.run(seconds(3.0));
        lab.edit(|world| change(world, SHOOTER, |pawn| pawn.at.y = 1.0));
        let [shot] = shots(&mut lab, 60)[..] else { panic!("not one shot") };
        assert_eq!(
            (shot.victim().is_some(), shot.receipt.unwrap().shifted),
            (hits, f32::from(hits))
        );
    }
}

#[test]
fn the_rules_can_cast_into_what_a_player_drew_when_it_pressed() {
    let mut lab = range(Link::with_rtt(200.0), Switches::default(), false, |_| {});
    lab.run(seconds(6.0));
    while lab.world().shots().is_empty() {
        assert!(lab.world().seen_by(SHOOTER).is_none());
        lab.step();
    }
    let (game, shot) = (Toy::new(Switches::default()).unwrap(), lab.world().shots()[0]);
    let (scene, receipt) = lab.world().seen_by(SHOOTER).unwrap();
    assert_eq!(scene.cast(&game, &shot.ray, |entity| entity.player() == Some(TARGET)), shot.hit);
    assert!(
        (0.2..0.26).contains(&receipt.rewound().as_secs_f64()) && !receipt.clamped(),
        "{receipt:?}"
    );
}
