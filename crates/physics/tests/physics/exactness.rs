//! The same bits after a restart, in any company and on any machine.

use foretick_physics::*;
use foretick_shared_sim::Replicate;
use foretick_shared_sim::replicate::{pack_into, unpack_from};

use crate::yard::*;

#[cfg(feature = "determinism")]
#[test]
fn the_scenario_gives_the_pinned_hash() {
    let hash = crate::rigid::hash();
    assert!(hash == crate::rigid::PINNED, "the hash is {hash:#018x}: see docs/determinism.md");
}

/// A stack that a ball knocks over, a chain, a car and a character.
fn busy(seed: u64) -> Yard {
    let mut yard = Yard::new(&floor(), 60);
    yard.stack(&mut Rng::new(seed));
    yard.add(changed!(ball(0.5), mass = 100.0), [-12.0, 4.0, 0.2]).velocity = vec3(15.0, 8.0, 0.0);
    yard.add(crate::rigid::car(), [0.5, 1.0, 9.0]);
    for (id, shape) in (12..).zip(shapes()) {
        yard.add(RigidBody::new(shape, 9.0), [f64::from(id) - 10.0, 3.0, 0.0]);
        yard.joints.push(Joint::between(id, Vec3::NEG_X * 0.5, id + 1, Vec3::X * -1.5));
    }
    yard.drive.throttle = 0.2;
    yard.walker = Some((
        PlayerState::at(DVec3::Z * -6.0),
        PlayerInput { movement: Vec2::NEG_Y * 0.5, ..PlayerInput::default() },
    ));
    yard
}

#[test]
fn a_restart_from_the_wire_form_at_any_tick_gives_every_later_bit() {
    let over_the_wire = |state: &RigidState| {
        let mut lanes = [0; 64];
        let count = pack_into(state, &mut lanes);
        unpack_from::<RigidState>(0, &lanes[..count])
    };
    let mut yard = busy(1);
    yard.drive.throttle = 0.0;
    let history: Vec<_> = (0..420)
        .map(|tick| {
            yard.drive.throttle = if tick < 150 { 0.3 } else { 0.0 };
            (yard.clone(), yard.tick()).0
        })
        .collect();
    // Each tick is run again from the wire form, the last first, so that nothing can be left over from the one before.
    for pair in history[1..].windows(2).rev() {
        let mut again = pair[0].clone();
        again.bodies.iter_mut().for_each(|body| body.1 = over_the_wire(&body.1));
        again.tick();
        assert!(
            format!("{:?}", again.states()) == format!("{:?}", pair[1].states())
                && again.walker == pair[1].walker
        );
        assert!(again.states().iter().all(|state| *state == state.snapped()));
    }
    assert!(yard.state(9).position.y < 3.0);
}

#[test]
fn a_group_gets_the_same_bits_whatever_else_is_there_and_in_any_order() {
    let mut alone = busy(2);
    let mut crowded = alone.clone();
    alone.joints.pop();
    crowded.joints.pop();
    crowded.scatter(&mut Rng::new(3), dvec3(-22.0, 0.0, -22.0), 6.0);
    for _ in 0..180 {
        let (settings, drive) = (PlayerSettings::default(), alone.drive);
        let mut reversed: Vec<_> = alone
            .bodies
            .iter()
            .enumerate()
            .rev()
            .map(|(id, (kind, state))| changed!(Body::new(id as u32, kind, *state), drive))
            .collect();
        let (state, input) = alone.walker.unwrap();
        let joints: Vec<_> = alone.joints.iter().rev().copied().collect();
        step(
            &mut reversed,
            &mut [Character::new(9000, &settings, state, input)],
            &joints,
            &Surroundings::new(&alone.level),
            1.0 / 60.0,
        )
        .unwrap();
        let reversed: Vec<_> = reversed.iter().rev().map(|body| body.state).collect();
        alone.tick();
        crowded.tick();
        assert!(crowded.states().starts_with(&alone.states()) && reversed == alone.states());
    }
}
