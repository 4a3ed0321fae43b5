//! What a step may not depend on, and may not do.

use foretick_shared_sim::Ray;
use foretick_shared_sim::glam::{DVec3, dvec3};
use foretick_shared_sim::movement::*;
use foretick_shared_sim::{Rng, Tick};

use crate::course::*;
use crate::reference::{any_rotation, any_shape, any_vector};

/// Solids and players, jostling round `centre`.
fn throng(rng: &mut Rng, ids: std::ops::Range<u32>, centre: DVec3) -> (Vec<Solid>, Vec<Neighbour>) {
    ids.map(|id| {
        let previous = Pose {
            position: centre + any_vector(rng, 3.0).as_dvec3(),
            rotation: any_rotation(rng),
        };
        let pose =
            Pose { position: previous.position + any_vector(rng, 0.1).as_dvec3(), ..previous };
        let solid =
            Solid { id, shape: any_shape(rng), previous, pose, layers: Layers::SOLIDS, mass: 30.0 };
        let player = PlayerState::at(centre + any_vector(rng, 0.8).as_dvec3());
        (solid, player.neighbour(id + 1000, &PlayerSettings::default()))
    })
    .unzip()
}

fn step_both(
    seed: u64,
    around: &Surroundings,
) -> ((PlayerState, MoveReport), (BodyState, MoveReport)) {
    let mut rng = Rng::new(seed);
    let (velocity, riding) = (any_vector(&mut rng, 9.0), Some(rng.below(30) as u32));
    let player =
        PlayerState { velocity, riding, grounded: true, ..PlayerState::at(DVec3::Y * 0.02) };
    let input = PlayerInput {
        crouch: rng.chance(0.3),
        jump: rng.chance(0.3),
        ..toward(rng.between(0.0, 360.0))
    };
    let body = BodyState { velocity, riding, spin: velocity * 9.0, ..BodyState::at(DVec3::Y) };
    (
        simulate(&player, &input, &PlayerSettings::default(), around, 1.0 / 30.0),
        step_body(&body, &Forces::default(), &BodySettings::default(), around, 1.0 / 30.0),
    )
}

fn kerbed_floor() -> Level {
    level(&[floor(), block([-9.0, 0.0, -9.0], [9.0, 0.3, -0.5])])
}

#[test]
fn neither_the_order_of_the_surroundings_nor_anything_far_away_changes_a_bit() {
    let level = kerbed_floor();
    for seed in 0..300 {
        let mut rng = Rng::new(seed);
        let (mut solids, mut players) = throng(&mut rng, 10..40, DVec3::Y);
        let near = step_both(
            seed,
            &Surroundings { solids: &solids, players: &players, ..Surroundings::new(&level) },
        );
        assert_ne!(near, step_both(seed, &Surroundings::new(&level)));

        let (far_solids, far_players) = throng(&mut rng, 0..10, dvec3(40.0, 0.0, 0.0));
        solids.extend(far_solids);
        players.extend(far_players);
        for index in 0..solids.len() {
            solids.swap(index, rng.below(index + 1));
            players.swap(index, rng.below(index + 1));
        }
        assert_eq!(
            near,
            step_both(
                seed,
                &Surroundings { solids: &solids, players: &players, ..Surroundings::new(&level) }
            ),
            "seed {seed}"
        );
    }
}

#[test]
fn the_tick_is_copied_and_changes_nothing_else() {
    let level = kerbed_floor();
    let step = |tick| {
        simulate(
            &PlayerState::default(),
            &PlayerInput { tick, ..toward(9.0) },
            &PlayerSettings::default(),
            &Surroundings::new(&level),
            0.02,
        )
        .0
    };
    assert_eq!(step(Tick(u32::MAX)), PlayerState { tick: Tick(u32::MAX), ..step(Tick(0)) });
}

#[test]
fn a_step_allocates_nothing() {
    let (solids, players) = throng(&mut Rng::new(0), 0..30, DVec3::Y);
    let (platform, crowded) = (Platform::default(), level(&[floor().repeat(500)]));
    for level in [kerbed_floor(), crowded] {
        let counted = allocation_counter::measure(|| {
            for seed in 0..30 {
                let around = Surroundings {
                    solids: &solids[..seed],
                    players: &players,
                    ..Surroundings::new(&level)
                };
                let (_, (body, _)) = std::hint::black_box(step_both(seed as u64, &around));
                let ray = Ray {
                    origin: body.position,
                    direction: body.velocity,
                    range: 99.0,
                    radius: 0.0,
                };
                std::hint::black_box((
                    level.cast(&ray, Layers::ALL),
                    platform.state_at(seed as u32, 0.02),
                ));
            }
        });
        assert_eq!(counted.count_total, 0);
    }
    assert_eq!(allocation_counter::measure(|| drop(std::hint::black_box(vec![0]))).count_total, 1);
}
