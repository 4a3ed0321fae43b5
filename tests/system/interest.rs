//! A client gets exactly what it may see, whatever happens to snapshots and acks.

use std::collections::BTreeMap;

use foretick::glam::Vec2;
use foretick::lab::{Lab, Peer};
use foretick::*;

use crate::drawing::filmed;
use crate::toy::*;

fn markers(entities: &[Entity<Piece>]) -> Vec<(EntityId, Piece)> {
    entities
        .iter()
        .filter(|entity| matches!(entity.state, Piece::Marker { .. }))
        .map(|entity| (entity.id(), entity.state))
        .collect()
}

/// Spawns, removes, moves and relabels markers. Values come from a few, so A, B, A is common.
fn churn(world: &mut World<Toy>, rng: &mut Rng) {
    for (id, piece) in markers(world.entities()) {
        let Piece::Marker { at, value } = piece else { continue };
        let restless = id.0 % 3 > 0 || rng.chance(0.01);
        let at = at
            + Vec2::new(rng.between(-0.2, 0.3), rng.between(-0.1, 0.1))
                * if rng.chance(0.002) { 2000.0 } else { 1.0 };
        if rng.chance(0.003) {
            world.remove(id);
        } else if restless {
            world.get_mut(id).unwrap().state = Piece::Marker {
                at,
                value: if rng.chance(0.1) { rng.below(3) as i32 } else { value },
            };
        }
    }
    if rng.chance(0.15) {
        world.spawn(Piece::Marker { at: Vec2::ZERO, value: 0 });
    }
}

#[test]
fn what_is_decoded_is_what_the_server_had_under_any_loss_reordering_and_duplication() {
    for seed in 0..24 {
        let mut rng = Rng::new(seed);
        let mut link = || {
            let mut link = Link::with_rtt(rng.between(0.0, 700.0).into());
            (link.jitter_ms, link.loss_percent) =
                (rng.between(0.0, 200.0).into(), rng.between(0.0, 60.0).into());
            (link.duplicate_percent, link.burst) =
                (rng.between(0.0, 50.0).into(), rng.between(2.0, 20.0).into());
            link
        };
        let (up, down) = (link(), link());
        let mut lab = lab_with(Switches::default(), |room| {
            (room.seed, room.snapshot_rate) = (Some(seed), Some([60, 20][seed as usize % 2]))
        });
        let me = lab.add(holding(Link::PERFECT, Pad::default())).unwrap();
        lab.run(seconds(1.0));
        lab.set_links(me, up, down).unwrap();

        let (mut truth, mut compared) = (BTreeMap::new(), 0);
        for _ in 0..1200 {
            let mut luck = rng.fork();
            lab.edit(move |world| churn(world, &mut luck));
            lab.step();
            truth.insert(lab.world().tick().0, markers(lab.world().entities()));
            for (tick, entity) in lab.client(me).unwrap().newest_heard() {
                if matches!(entity.state, Piece::Marker { .. }) {
                    assert!(
                        truth[&tick.0].contains(&(entity.id(), entity.state)),
                        "seed {seed}: {entity:?} at {tick}"
                    );
                    compared += 1;
                }
            }
        }
        lab.run(seconds(15.0));
        assert!(compared > 10_000 && lab.farewell(me).is_none(), "seed {seed}: {compared}");
        let on_server = markers(lab.world().entities());
        assert_eq!(markers(lab.scene(me).unwrap().entities()), on_server, "seed {seed}");
    }
}

#[test]
fn an_entity_that_crosses_the_edge_of_view_again_and_again_returns_whole_and_once() {
    let mut lab = lab_with(Switches::default(), |room| room.view_distance = Some(20.0));
    let (_, film) = filmed(&mut lab, net("awful"), 60.0, |_| Pad::default());
    lab.edit(|world| _ = world.spawn(Piece::Marker { at: Vec2::new(30.0, 0.0), value: 7 }));
    lab.run(seconds(4.0));
    let id = markers(lab.world().entities())[0].0;
    for tick in 0..2400 {
        // It wavers by less than the hysteresis as it goes.
        let x = 10.0 + (tick % 120 - 60i32).abs() as f32 / 3.0 + (tick % 2) as f32;
        lab.edit(move |world| {
            world.get_mut(id).unwrap().state = Piece::Marker { at: Vec2::new(x, 0.0), value: 7 }
        });
        lab.step();
    }
    lab.run(seconds(2.0));
    assert!(
        lab.summary().view_delay_ms < 240.0,
        "its absences widened the buffer: {:?}",
        lab.summary()
    );
    let frames: Vec<_> = film.take().iter().map(|scene| markers(scene.entities())).collect();
    assert!(
        frames
            .iter()
            .flatten()
            .all(|marker| matches!(marker.1, Piece::Marker { at, value: 7 } if at.x < 26.0))
    );
    assert_eq!(
        frames.chunk_by(|a, b| a.len() == b.len()).filter(|run| !run[0].is_empty()).count(),
        20
    );
}

#[test]
fn not_a_byte_is_sent_of_what_is_out_of_view_or_in_the_fog() {
    let bytes = |at: Option<(Vec2, i32)>| {
        let mut lab = lab_with(Switches::default(), |room| room.view_distance = Some(20.0));
        lab.add(holding(net("wifi"), Pad::default())).unwrap();
        lab.run(seconds(2.0));
        lab.edit(move |world| _ = at.map(|(at, value)| world.spawn(Piece::Marker { at, value })));
        lab.run(seconds(1.0));
        lab.edit(|world| {
            markers(world.entities()).into_iter().for_each(|(id, _)| _ = world.remove(id))
        });
        lab.run(seconds(1.0));
        lab.room_stats().bytes_sent
    };
    let none = bytes(None);
    assert_eq!([bytes(Some((Vec2::splat(50.0), 1))), bytes(Some((Vec2::ONE, -1)))], [none; 2]);
    assert!(bytes(Some((Vec2::ONE, 1))) > none);
}

#[test]
fn what_enters_the_fog_goes_and_its_new_state_never_arrives() {
    let mut lab = lab();
    let (me, film) = filmed(&mut lab, net("mobile"), 60.0, |_| Pad::default());
    lab.edit(|world| _ = world.spawn(Piece::Marker { at: Vec2::ONE, value: 1 }));
    for value in [-1, 2] {
        lab.run(seconds(4.0));
        let id = markers(lab.world().entities())[0].0;
        lab.edit(move |world| {
            world.get_mut(id).unwrap().state = Piece::Marker { at: Vec2::ONE, value }
        });
    }
    lab.run(seconds(1.0));
    let value = |piece| if let Piece::Marker { value, .. } = piece { value } else { 0 };
    let mut seen: Vec<_> = film
        .take()
        .iter()
        .map(|scene| markers(scene.entities()).first().map(|marker| value(marker.1)))
        .collect();
    seen.dedup();
    assert!(seen == [None, Some(1), None, Some(2)] && lab.farewell(me).is_none(), "{seen:?}");
}

fn bytes_a_second(lab: &mut Lab<Toy>) -> f64 {
    measure(lab, 2.0).clients.down_bytes_per_second
}

#[test]
fn a_world_of_ten_thousand_joins_nearest_first_and_then_costs_next_to_nothing() {
    let mut lab = lab();
    let me = lab.add(Peer::bot(net("wifi"))).unwrap();
    lab.run(seconds(3.0));
    let empty = bytes_a_second(&mut lab);
    lab.edit(|world| {
        (0..10_000).rev().for_each(|n| {
            _ = world.spawn(Piece::Marker {
                at: Vec2::new((n % 100) as f32, (n / 100) as f32) * 5.0,
                value: n,
            })
        })
    });
    let joining = measure(&mut lab, 0.25);
    let first: Vec<_> =
        lab.scene(me).unwrap().entities().iter().map(|entity| place(entity).length()).collect();
    assert!(first.len() > 300 && first.iter().all(|&distance| distance < 250.0), "{}", first.len());
    assert!(joining.clients.late_percent == 0.0, "{joining:?}");

    let rest = measure(&mut lab, 6.0);
    assert!(rest.clients.starved_percent < 3.0, "{rest:?}");
    assert_eq!(markers(lab.scene(me).unwrap().entities()).len(), 10_000);
    assert!(bytes_a_second(&mut lab) < empty * 1.2);
}

#[test]
fn when_not_everything_fits_the_near_go_first_and_nothing_starves() {
    let mut lab = lab();
    let me = lab.add(holding(net("cable"), Pad::default())).unwrap();
    lab.edit(|world| {
        (0..3000).for_each(|value| _ = world.spawn(Piece::Marker { at: Vec2::ZERO, value }))
    });
    let mut rng = Rng::new(1);
    let mut ages = [const { Vec::new() }; 2];
    for tick in 0..400 {
        let mut luck = rng.fork();
        lab.edit(move |world| {
            for entity in world.entities_mut() {
                if let Piece::Marker { at, value } = &mut entity.state {
                    *at = Vec2::new(*value as f32 / 10.0, luck.between(0.0, 2.0));
                }
            }
        });
        lab.step();
        for (heard, entity) in lab
            .client(me)
            .unwrap()
            .newest_heard()
            .iter()
            .filter(|(_, entity)| tick > 200 && entity.player().is_none())
        {
            ages[usize::from(place(entity).x > 10.0)].push(lab.world().tick() - *heard);
        }
    }
    let [near, far] = ages.each_ref().map(|ages| {
        (ages.iter().sum::<i32>() as f32 / ages.len() as f32, *ages.iter().max().unwrap())
    });
    assert!(lab.room_stats().updates_deferred > 0 && ages[0].len() + ages[1].len() == 199 * 3000);
    assert!(near.0 < far.0 - 1.0 && far.1 < 30, "near {near:?}, far {far:?}");
}

#[test]
fn a_view_can_be_centred_on_other_entities() {
    let switches = Switches { grid: Some((100.0, 1)), ..Switches::default() };
    let mut lab = lab_with(switches, |room| room.view_distance = Some(20.0));
    let [ada, bob, cy] = [(); 3].map(|()| lab.add(holding(net("wifi"), Pad::default())).unwrap());
    let watcher = lab.add(foretick::lab::Peer::bot(net("wifi")).spectator()).unwrap();
    for (viewer, watched, seen) in [
        (watcher, vec![bob], vec![bob]),
        (watcher, vec![], vec![ada, bob, cy]),
        (ada, vec![bob, cy], vec![ada, bob, cy]),
        (ada, vec![cy], vec![ada, cy]),
        (ada, vec![], vec![ada]),
    ] {
        lab.edit(move |world| {
            let ids: Vec<_> =
                watched.iter().map(|&player| world.entity_of(player).unwrap().id()).collect();
            world.watch(viewer, &ids).unwrap();
        });
        lab.run(seconds(2.0));
        assert_eq!(
            lab.scene(viewer)
                .unwrap()
                .entities()
                .iter()
                .filter_map(Entity::player)
                .collect::<Vec<_>>(),
            seen
        );
    }
}
