//! A carried stack sways like a chain of springs, and stays bounded.

#[macro_use]
#[path = "../../pinned-hash/src/changed.rs"]
mod changed;

use std::time::Duration;

use foretick_shared_sim::glam::{Vec2, Vec3, Vec3Swizzles};
use foretick_shared_sim::movement::{SpringSettings, SpringStack};

fn stack(blocks: usize) -> SpringStack {
    SpringStack::new(SpringSettings::default(), blocks)
}

fn carry(stack: &mut SpringStack, velocity: Vec3, frames: u32, frames_per_second: u32) {
    for _ in 0..frames {
        stack.update(velocity, Duration::from_secs(1) / frames_per_second);
    }
}

/// The largest distance between a block and the one below it.
fn widest_link(stack: &SpringStack) -> f32 {
    assert!(stack.offsets().all(Vec3::is_finite));
    let below = [Vec2::ZERO].into_iter().chain(stack.offsets().map(Vec3::xz));
    stack.offsets().zip(below).map(|(block, below)| block.xz().distance(below)).fold(0.0, f32::max)
}

#[test]
fn at_a_steady_speed_each_block_trails_the_one_below_and_keeps_its_height() {
    let mut stack = stack(5);
    carry(&mut stack, Vec3::new(6.0, -30.0, -3.0), 1200, 60);
    for (index, offset) in stack.offsets().enumerate() {
        let trail = Vec3::new(-6.0, 0.0, 3.0) * 0.5 / 60.0 * (index + 1) as f32;
        assert!(offset.abs_diff_eq(trail + Vec3::Y * 0.25 * index as f32, 1e-3), "{offset}");
    }
    carry(&mut stack, Vec3::ZERO, 1200, 60);
    assert!(widest_link(&stack) < 1e-4);
}

#[test]
fn one_block_follows_the_closed_form() {
    let mut stack = stack(1);
    for frame in 1..=300 {
        carry(&mut stack, Vec3::X * 6.0, 1, 60);
        // x'' = 5 (-0.05 - x) - 2 x' decays at 1 per second and swings at 2 radians a second.
        let t = frame as f32 / 60.0;
        let swing = libm::expf(-t) * (libm::cosf(2.0 * t) + libm::sinf(2.0 * t) / 2.0);
        let found = stack.offsets().next().unwrap().x;
        assert!((found + 0.05 * (1.0 - swing)).abs() < 4e-4, "{found} at {t} s");
    }
}

#[test]
fn it_looks_the_same_at_30_and_240_frames_a_second() {
    let (mut slow, mut fast) = (stack(100), stack(100));
    for frame in 0..3000 {
        let velocity = [Vec3::X, Vec3::NEG_Z, Vec3::ZERO, Vec3::NEG_X][frame / 23 % 4] * 8.0;
        carry(&mut slow, velocity, 1, 30);
        carry(&mut fast, velocity, 8, 240);
        for (slow, fast) in slow.offsets().zip(fast.offsets()) {
            assert!(slow.distance(fast) < 0.005, "{slow} and {fast} at frame {frame}");
        }
    }
    assert!(widest_link(&slow) > 0.1);
}

#[test]
fn a_hundred_blocks_shaken_at_resonance_stay_within_the_limit_and_settle() {
    let shaken = |settings| {
        let mut stack = SpringStack::new(settings, 100);
        let mut widest = 0.0_f32;
        for frame in 0..3600 {
            carry(&mut stack, Vec3::X * 8.0 * libm::sinf(1.73 * frame as f32 / 60.0), 1, 60);
            widest = widest.max(widest_link(&stack));
        }
        (stack, widest)
    };
    let (_, unlimited) = shaken(changed!(SpringSettings::default(), max_offset = 1e9));
    assert!(unlimited > 100.0, "{unlimited}");

    let (mut stack, widest) = shaken(SpringSettings::default());
    assert!((0.149..0.1501).contains(&widest), "{widest}");
    carry(&mut stack, Vec3::ZERO, 2000, 10);
    assert!(widest_link(&stack) < 1e-3);
}

#[test]
fn a_long_frame_counts_as_a_quarter_of_a_second() {
    let (mut stalled, mut steady) = (stack(100), stack(100));
    stalled.update(Vec3::X * 8.0, Duration::MAX);
    carry(&mut steady, Vec3::X * 8.0, 25, 100);
    assert!(stalled.offsets().zip(steady.offsets()).all(|(a, b)| a.distance(b) < 1e-6));
}

#[test]
fn the_velocity_spike_of_a_teleport_barely_shows() {
    for spike in [3e5, f32::MAX, f32::INFINITY, f32::NAN] {
        let mut stack = stack(10);
        carry(&mut stack, Vec3::splat(spike), 1, 60);
        for _ in 0..300 {
            carry(&mut stack, Vec3::ZERO, 1, 60);
            assert!(widest_link(&stack) < 0.01);
        }
    }
}

#[test]
fn a_very_stiff_undamped_chain_is_stable() {
    let settings = changed!(SpringSettings::default(), stiffness = 1e9, damping = 0.0);
    let mut stack = SpringStack::new(settings, 10);
    carry(&mut stack, Vec3::X * 6.0, 60, 60);
    assert!((widest_link(&stack) - 0.05).abs() < 1e-4);
}

#[test]
fn a_new_block_starts_on_the_one_below() {
    let mut stack = stack(2);
    carry(&mut stack, Vec3::X * 6.0, 60, 60);
    stack.resize(3);
    let offsets: Vec<_> = stack.offsets().collect();
    assert_eq!(offsets[2], offsets[1] + Vec3::Y * 0.25);
    stack.resize(1);
    assert_eq!(stack.offsets().collect::<Vec<_>>(), offsets[..1]);
}
