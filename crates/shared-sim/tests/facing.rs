//! A drawn body turns toward where it is going.

use std::time::Duration;

use foretick_shared_sim::glam::Vec3;
use foretick_shared_sim::movement::{Facing, FacingSettings};

fn turned(from: f32, velocity: Vec3, frames: u32, frames_per_second: u32) -> Facing {
    let mut facing = Facing::new(FacingSettings::default(), from);
    for _ in 0..frames {
        facing.update(velocity, Duration::from_secs(1) / frames_per_second);
    }
    facing
}

#[test]
fn it_ends_facing_the_direction_of_travel() {
    for (direction, yaw) in [(Vec3::NEG_Z, 0.0), (Vec3::NEG_X, 90.0), (Vec3::X, -90.0)] {
        let facing = turned(30.0, direction * 5.0 + Vec3::Y * 7.0, 120, 60);
        assert!((facing.yaw() - yaw).abs() < 0.01, "{}", facing.yaw());
        assert!((facing.rotation() * Vec3::NEG_Z).abs_diff_eq(direction, 1e-3));
    }
}

#[test]
fn it_turns_the_same_at_any_frame_rate() {
    let after_a_tenth_of_a_second = 90.0 * (1.0 - libm::expf(-1.0));
    for rate in [10, 30, 240] {
        let yaw = turned(0.0, Vec3::NEG_X, rate / 10, rate).yaw();
        assert!((yaw - after_a_tenth_of_a_second).abs() < 1e-3, "{yaw} at {rate}");
    }
}

#[test]
fn it_takes_the_shorter_way_across_the_seam() {
    for frames in 0..60 {
        let yaw = turned(135.0 + 720.0, Vec3::new(1.0, 0.0, 1.0), frames, 60).yaw();
        assert!((134.99..=180.0).contains(&yaw.abs()), "{yaw}");
        assert!(frames < 10 || yaw < 0.0);
    }
}

#[test]
fn it_holds_still_unless_it_travels_above_the_threshold() {
    for velocity in [Vec3::ZERO, Vec3::X * 0.49, Vec3::new(0.1, -55.0, 0.0), Vec3::NAN] {
        assert_eq!(turned(30.0, velocity, 60, 60).yaw(), 30.0);
    }
    assert!(turned(30.0, Vec3::X * 0.51, 60, 60).yaw() < -89.0);
}

#[test]
fn a_long_frame_does_not_overshoot() {
    let mut facing = Facing::default();
    facing.update(Vec3::NEG_X, Duration::MAX);
    assert!((facing.yaw() - 90.0).abs() < 1e-3);
}
