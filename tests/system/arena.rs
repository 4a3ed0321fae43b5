//! The bundled game, played through the lab.

use foretick::arena::*;
use foretick::glam::{DVec3, Vec2};
use foretick::lab::{Lab, Peer, check_determinism};
use foretick::movement::{PlayerInput, PlayerSettings};
use foretick::*;

use crate::toy::{corrections, measure, net, seconds, with};

/// The built-in level, with the players starting at these places.
fn yard(spawns: &[[f64; 3]]) -> Lab<Arena> {
    let spawns = spawns.iter().copied().map(DVec3::from_array).collect();
    Lab::new(
        &Setup::new(Mode::Arena, None, spawns, PlayerSettings::default()).unwrap(),
        RoomSettings::default(),
    )
    .unwrap()
}

fn walking(yaw: f32) -> Input {
    Input {
        walk: PlayerInput { movement: Vec2::Y, yaw, ..PlayerInput::default() },
        ..Input::default()
    }
}

/// A client that does nothing for three seconds, and then what `script` makes of the seconds since.
fn acting(script: impl Fn(f64) -> Input + 'static) -> Peer<Arena> {
    Peer::scripted(Link::with_rtt(150.0), move |now, _| {
        now.checked_sub(seconds(3.0)).map(|since| script(since.as_secs_f64())).unwrap_or_default()
    })
}

fn fighter(lab: &Lab<Arena>, player: PlayerId) -> Fighter {
    let Thing::Fighter(fighter) = lab.world().entity_of(player).unwrap().state else {
        panic!("no fighter")
    };
    fighter
}

fn events(lab: &mut Lab<Arena>, player: PlayerId) -> Vec<Event> {
    lab.notices(player)
        .into_iter()
        .filter_map(
            |notice| if let Notice::Event { event, .. } = notice { Some(event) } else { None },
        )
        .collect()
}

#[test]
fn it_has_no_hidden_state() {
    check_determinism::<Arena>(&Setup::built_in(Mode::Arena), 8, 1500, 1).unwrap();
}

#[test]
fn its_bots_play_all_of_it_and_their_shots_are_judged_as_they_saw_them() {
    let mut lab = yard(&[]);
    (0..12).for_each(|_| _ = lab.add(Peer::bot(net("mobile"))).unwrap());
    let mut kinds = [false; 5];
    for _ in 0..600 {
        lab.run(seconds(0.1));
        lab.world().entities().iter().for_each(|entity| kinds[entity.state.kind()] = true);
    }
    let got = lab.summary();
    assert!(
        kinds == [true; 5] && lab.players().any(|player| fighter(&lab, player).score > 0),
        "{kinds:?}"
    );
    assert!(
        got.hits > 100
            && got.agreed_percent >= 99.0
            && got.confirmed_percent >= 99.0
            && got.clients.corrections.desync == 0,
        "{got:?}"
    );
}

#[test]
fn standing_on_a_floor_or_a_slope_and_walking_into_a_wall_are_never_corrected() {
    let mut lab = yard(&[[20.0, 0.0, -15.0], [-16.0, 1.8, -19.5], [25.0, 0.0, 25.0]]);
    lab.add(acting(|_| Input::default())).unwrap();
    let on_slope = lab.add(acting(|_| Input::default())).unwrap();
    let at_wall = lab.add(acting(|_| walking(-100.0))).unwrap();
    lab.run(seconds(15.0));
    assert!(
        fighter(&lab, on_slope).body.position.y > 1.0
            && fighter(&lab, at_wall).body.position.x > 29.5
    );
    assert_eq!(lab.summary().clients.corrections, Corrections::default());
}

#[test]
fn a_pushed_crate_is_predicted_with_its_pusher() {
    let mut lab = yard(&[[2.0, 0.0, 27.0]]);
    let me =
        lab.add(acting(|since| if since < 2.0 { walking(0.0) } else { Input::default() })).unwrap();
    lab.run(seconds(7.0));
    let crate_of = |entities: &[Entity<Thing>]| {
        entities
            .iter()
            .find(|entity| matches!(entity.state, Thing::Crate { index: 3, .. }))
            .unwrap()
            .state
    };
    let pushed = crate_of(lab.world().entities());
    assert!(
        pushed.position().unwrap().z < 18.5
            && crate_of(lab.client(me).unwrap().predicted().1) == pushed,
        "{pushed:?}"
    );
    assert_eq!(corrections(lab.notices(me)), []);
}

#[test]
fn riders_of_the_lift_and_the_turntable_are_never_corrected() {
    let mut lab = yard(&[[11.0, 0.3, -26.0], [13.2, 0.3, -26.0], [2.0, 0.4, 2.0]]);
    let riders = [(); 3].map(|()| lab.add(acting(|_| Input::default())).unwrap());
    lab.run(seconds(4.0));
    let [lifted, _, turned] = riders.map(|rider| fighter(&lab, rider).body.position);
    assert!(lifted.y > 2.9 && turned.x < -1.0, "{lifted} {turned}");
    assert_eq!(measure(&mut lab, 20.0).clients.corrections, Corrections::default());
}

#[test]
fn a_drone_flies_where_its_pilot_looks_and_is_predicted() {
    let mut lab = yard(&[[20.0, 0.0, -15.0]]);
    let me = lab
        .add(acting(|since| Input {
            drone: true,
            ..with(walking(90.0), |input| input.walk.movement *= f32::from(since > 2.0))
        }))
        .unwrap();
    lab.run(seconds(3.5));
    assert_eq!(measure(&mut lab, 3.5).clients.corrections, Corrections::default());
    let drone = lab
        .client(me)
        .unwrap()
        .predicted()
        .1
        .iter()
        .find(|entity| matches!(entity.state, Thing::Drone(_)))
        .unwrap();
    assert!(
        drone.state.position().unwrap().x < 5.0 && fighter(&lab, me).body.position.x == 20.0,
        "{drone:?}"
    );
}

#[test]
fn a_drone_is_upright_and_rises_whichever_way_its_pilot_faces_or_turns() {
    for (first, then) in [(180.0, 180.0), (0.0, 180.0), (179.0, 0.0), (-90.0, 90.0)] {
        let mut lab = yard(&[[20.0, 0.0, -15.0]]);
        let walk = move |since| PlayerInput {
            yaw: if since < 1.0 { first } else { then },
            pitch: -8.0,
            run: true,
            ..PlayerInput::default()
        };
        lab.add(acting(move |since| Input { drone: true, walk: walk(since), ..Input::default() }))
            .unwrap();
        lab.run(seconds(3.0));
        for tenths in 1..=20 {
            lab.run(seconds(0.1));
            let drones = lab.world().entities().iter().map(|entity| entity.state);
            let Some(Thing::Drone(drone)) = drones.rev().find(|it| matches!(it, Thing::Drone(_)))
            else {
                panic!("no drone was launched")
            };
            let up = drone.rotation * glam::Vec3::Y;
            let rises = drone.velocity.y > 0.0 || tenths == 1;
            assert!(up.y > 0.9 && rises, "{first} to {then}: {drone:?}");
        }
    }
}

#[test]
fn five_hits_kill_and_score_and_the_victim_respawns() {
    let mut lab = yard(&[[20.0, 0.0, -10.0], [20.0, 0.0, -18.0]]);
    let killer = lab
        .add(acting(|since| Input { fire: since < 1.9 && since % 0.4 < 0.1, ..Input::default() }))
        .unwrap();
    let victim = lab.add(acting(|_| Input::default())).unwrap();
    lab.run(seconds(5.2));
    assert_eq!((fighter(&lab, victim).health, fighter(&lab, killer).score), (0, 1));
    assert_eq!(events(&mut lab, victim), [Event::Killed { victim, by: Some(killer) }]);
    lab.run(seconds(1.5));
    assert_eq!(
        (fighter(&lab, victim).health, lab.world().entity_of(victim).unwrap().teleports()),
        (100, 1)
    );
}

#[test]
fn a_grenade_hurts_and_throws_whoever_is_near() {
    let mut lab = yard(&[[20.0, 0.0, -28.5]]);
    let down = PlayerInput { pitch: -60.0, ..PlayerInput::default() };
    let me =
        lab.add(acting(move |_| Input { throw: true, walk: down, ..Input::default() })).unwrap();
    lab.run(seconds(6.0));
    let hurt = fighter(&lab, me);
    assert!(hurt.health < 90 && (hurt.body.position.z + 28.5).abs() > 0.2, "{hurt:?}");
    assert!(matches!(events(&mut lab, me)[..], [Event::Explosion { by, .. }] if by == Some(me)));
}

#[test]
fn chat_carries_the_true_name_as_plain_text_and_is_paced() {
    let mut lab = yard(&[[20.0, 0.0, -10.0]]);
    let me = lab.add(acting(|_| Input::default())).unwrap();
    for text in ["hi\x1b[2J 世界"; 6] {
        lab.send(me, &Event::Chat { name: "someone else".into(), text: text.into() }).unwrap();
    }
    lab.run(seconds(3.0));
    let line = |name: &str, text: &str| Event::Chat { name: name.into(), text: text.into() };
    let refusal = line("", "That line was not sent: wait a moment.");
    assert_eq!(
        events(&mut lab, me),
        [vec![line("bot-1", "hi[2J 世界"); 5], vec![refusal]].concat()
    );
}

#[test]
fn in_free_mode_a_fall_out_of_the_level_is_predicted_too() {
    let setup =
        Setup::new(Mode::Free, None, vec![DVec3::new(50.0, 0.0, 0.0)], PlayerSettings::default())
            .unwrap();
    let mut lab = Lab::<Arena>::new(&setup, RoomSettings::default()).unwrap();
    let me = lab.add(acting(|_| walking(-90.0))).unwrap();
    lab.run(seconds(10.0));
    assert!(lab.world().entity_of(me).unwrap().teleports() > 5);
    assert_eq!(lab.summary().clients.corrections, Corrections::default());
}

#[test]
fn a_follower_gets_every_name_and_shot_and_the_others_get_none() {
    let setup = Setup::built_in(Mode::Arena);
    let mut lab = Lab::<Arena>::new(&setup, RoomSettings::default()).unwrap();
    let [me, other] = [(); 2].map(|()| lab.add(Peer::bot(net("wifi"))).unwrap());
    lab.run(seconds(2.0));
    (0..2).for_each(|_| lab.send(me, &Event::Follow).unwrap());
    lab.run(seconds(1.0));
    let late = [(); 4].map(|()| lab.add(Peer::bot(net("wifi"))).unwrap());
    lab.run(seconds(30.0));

    let (mut named, mut fired, mut hits) = (Vec::new(), 0, 0);
    for event in events(&mut lab, me) {
        match event {
            Event::Named { player, .. } => named.push(player),
            Event::Fired { by, .. } => fired += usize::from(by != me),
            Event::Judged { path, rewound, target: Some(target), .. } if target.hit => {
                hits += 1;
                assert!(rewound > 0.06 && path[1].distance(target.rewound.position) < 0.91);
            }
            _ => {}
        }
    }
    assert_eq!(named, [&[me, other][..], &late].concat());
    assert!(fired > 10 && hits > 0, "{fired} and {hits}");
    let common = |event: &Event| matches!(event, Event::Killed { .. } | Event::Explosion { .. });
    assert!(events(&mut lab, other).iter().all(common));
}

#[test]
fn a_late_spectator_holds_every_name_and_score() {
    let mut lab =
        Lab::<Arena>::new(&Setup::built_in(Mode::Arena), RoomSettings::default()).unwrap();
    (0..4).for_each(|_| _ = lab.add(Peer::bot(net("wifi"))).unwrap());
    lab.run(seconds(60.0));
    lab.players().for_each(|player| lab.freeze(Some(player), seconds(10.0)));
    let watcher = lab.add(Peer::bot(net("wifi")).spectator()).unwrap();
    lab.run(seconds(6.0));
    let values = lab.client(watcher).unwrap().shared();
    for player in lab.world().players() {
        let arena::Thing::Fighter(fighter) = lab.world().entity_of(player).unwrap().state else {
            panic!()
        };
        assert_eq!(
            values.get(player).map(|name: arena::Name| name.0),
            Some(format!("bot-{}", player.0))
        );
        assert_eq!(values.get(player).map(|score: arena::Score| score.0), Some(fighter.score));
    }
    assert!(values.all().any(|(_, score): (_, arena::Score)| score.0 != 0));
}
