//! Throws random faults at the whole system, heals them, and expects it to converge.
//!
//! `FORETICK_SEEDS=0..10000` searches more, and `FORETICK_SEEDS=17..18` repeats one.

use std::cell::Cell;
use std::panic::catch_unwind;
use std::rc::Rc;

use foretick::glam::Vec2;
use foretick::lab::{Lab, Peer};
use foretick::*;

use crate::toy::*;

fn pick<T: Copy>(rng: &mut Rng, from: &[T]) -> T {
    from[rng.below(from.len())]
}

fn bad_link(rng: &mut Rng) -> Link {
    let mut link = Link::with_rtt(pick(rng, &[0.0, 30.0, 200.0, 900.0, 3000.0]));
    (link.jitter_ms, link.loss_percent) =
        (pick(rng, &[0.0, 20.0, 300.0]), pick(rng, &[0.0, 10.0, 60.0, 100.0]));
    (link.burst, link.duplicate_percent) = (pick(rng, &[1.0, 3.0, 30.0]), pick(rng, &[0.0, 50.0]));
    (link.held_percent, link.capacity) =
        (pick(rng, &[0.0, 20.0]), pick(rng, &[None, None, Some(2000.0)]));
    link
}

fn add(lab: &mut Lab<Toy>, rng: &mut Rng, calm: &Rc<Cell<bool>>) {
    let (mut luck, calm, mut held) = (rng.fork(), calm.clone(), Pad::default());
    let script = move |_, _: &_| {
        if luck.chance(0.1) {
            (held.stick, held.spray) =
                (Vec2::new(luck.between(-1.0, 1.0), luck.between(-1.0, 1.0)), luck.chance(0.1));
        }
        let [tap, launch, shoot] = [0.05, 0.02, 0.02].map(|odds| luck.chance(odds));
        if calm.get() {
            Pad::default()
        } else {
            Pad { tap, launch, shoot, aim: luck.between(0.0, 360.0), ..held }
        }
    };
    let settings = with(ClientSettings::default(), |settings| {
        settings.input_delay = pick(rng, &[0, 0, 0, 3, 30])
    });
    lab.add(
        Peer::scripted(net("wifi"), script)
            .frame_rate(pick(rng, &[24.0, 60.0, 144.0]))
            .settings(settings),
    )
    .unwrap();
}

fn fault(lab: &mut Lab<Toy>, rng: &mut Rng, calm: &Rc<Cell<bool>>) {
    let player = pick(rng, &lab.players().collect::<Vec<_>>());
    let (whose, far) = (
        Some(player).filter(|_| rng.chance(0.7)),
        Vec2::new(rng.between(-4.0, 4.0), rng.between(-4.0, 4.0)),
    );
    let when_there = |lab: &mut Lab<Toy>, edit: fn(&mut World<Toy>, PlayerId, Vec2)| {
        lab.edit(move |world| {
            _ = world.entity_of(player).is_some().then(|| edit(world, player, far))
        });
    };
    match rng.below(10) {
        0..=2 => lab.set_links(player, bad_link(rng), bad_link(rng)).unwrap(),
        3 => lab.freeze(whose, seconds(pick(rng, &[0.05, 0.3, 1.0, 4.0]))),
        4 => lab.set_speed(whose, pick(rng, &[0.5, 0.8, 0.999, 1.2, 2.0])),
        5 => when_there(lab, teleport),
        6 => when_there(lab, |world, player, by| {
            change(world, player, |pawn| (pawn.at, pawn.stunned) = (pawn.at + by, by.x > 2.0))
        }),
        7 => when_there(lab, |world, player, by| {
            let id = world.entities()[(by.x.abs() * 100.0) as usize % world.entities().len()].id();
            if by.y > 0.0 {
                _ = world.predict(player, id)
            } else {
                world.stop_predicting(player, id)
            }
        }),
        8 if player.0 > 1 => lab.remove(player),
        _ => add(lab, rng, calm),
    }
}

fn run(seed: u64) {
    let (mut rng, calm) = (Rng::new(seed), Rc::new(Cell::new(false)));
    let mut lab =
        lab_with(Switches { bumping: true, grid: Some((1.5, 3)), ..Switches::default() }, |room| {
            (room.seed, room.tick_rate) = (Some(seed), pick(&mut rng, &[20, 60, 60, 128]));
            room.snapshot_rate = pick(&mut rng, &[None, None, Some(10)]);
            (room.start_tick, room.view_distance) =
                (Tick(pick(&mut rng, &[0, u32::MAX - 300])), pick(&mut rng, &[None, Some(4.0)]));
        });
    (0..2).for_each(|_| add(&mut lab, &mut rng, &calm));
    for _ in 0..12 {
        lab.run(seconds(rng.between(0.0, 1.5).into()));
        fault(&mut lab, &mut rng, &calm);
    }
    lab.run(seconds(2.0));

    let healed = Link::with_rtt(60.0);
    for whose in lab.players().map(Some).chain([None]) {
        lab.set_speed(whose, 1.0);
        lab.freeze(whose, seconds(0.0));
        whose.into_iter().for_each(|player| set_link(&mut lab, player, healed));
    }
    // What was sent before the healing may be on its way for another two seconds.
    lab.run(seconds(5.0));
    let playing = measure(&mut lab, 2.0);
    assert!(
        playing.clients.late_percent < 5.0 && playing.clients.starved_percent < 10.0,
        "control did not return: {playing:?}"
    );
    calm.set(true);
    lab.run(seconds(7.0));

    let present: Vec<_> = lab.world().players().collect();
    for player in lab.players() {
        assert_eq!(
            lab.client(player).map_or(0, |client| client.stats().desyncs),
            0,
            "{:?}",
            corrections(lab.notices(player)).iter().find(|c| matches!(c.cause, Cause::Desync(_)))
        );
        assert_eq!(
            lab.farewell(player).map(Farewell::reason),
            (!present.contains(&player)).then_some(Reason::Left)
        );
    }
    for &player in &present {
        let me = on_server(&lab, player);
        // A pawn at the very edge of another's reach is predicted from a rounded view of it.
        let touching = lab.world().within(Piece::Pawn(me).position().unwrap(), 1.01).count() > 1;
        let client = lab.client(player).unwrap();
        assert_eq!(
            find(if touching { client.confirmed().1 } else { client.predicted().1 }, player),
            Some(me)
        );
        let drawn = lab.scene(player).unwrap().clone();
        for entity in
            drawn.entities().iter().filter(|entity| !touching || entity.player() != Some(player))
        {
            let truth = lab
                .world()
                .get(entity.id())
                .unwrap_or_else(|| panic!("{player} draws a ghost: {entity:?}"));
            assert!(
                place(truth).distance(place(entity)) < 0.004,
                "{player} draws {entity:?} for {truth:?}"
            );
        }
        assert!(
            lab.world()
                .within(Piece::Pawn(me).position().unwrap(), 3.9)
                .all(|entity| drawn.get(entity.id()).is_some())
        );
    }
}

#[test]
fn every_seed_converges_with_no_desync() {
    let seeds = std::env::var("FORETICK_SEEDS").unwrap_or("0..300".into());
    let (first, end) = seeds.split_once("..").expect("FORETICK_SEEDS is a range, such as 0..300");
    let failed: Vec<u64> = (first.parse().unwrap()..end.parse().unwrap())
        .filter(|&seed| catch_unwind(|| run(seed)).is_err())
        .take(10)
        .collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}
