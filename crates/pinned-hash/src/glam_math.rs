//! The glam functions that a game's own step may call, folded into one hash.
//!
//! The scenario hardly uses them, so it alone would not notice if the `determinism` feature
//! stopped working.

use foretick_shared_sim::Rng;
use foretick_shared_sim::glam::{EulerRot, Mat4, Quat, Vec3};

/// What [`hash`] returns on every target.
pub const PINNED: u64 = 0x43cb_e24b_f9ad_a22a;

pub fn hash() -> u64 {
    let mut rng = Rng::new(1);
    let mut hash = 0_u64;
    let mut turn = Quat::IDENTITY;
    for _ in 0..10_000 {
        let v = Vec3::from_array([(); 3].map(|()| rng.between(-3.0, 3.0)));
        turn = (turn * Quat::from_euler(EulerRot::YXZ, v.x, v.y, v.z)).normalize();
        let results = [
            turn * v,
            turn.slerp(Quat::from_scaled_axis(v), 0.3).to_euler(EulerRot::YXZ).into(),
            Mat4::from_rotation_translation(turn, v).inverse().transform_point3(Vec3::ONE),
            v.exp() + v.abs().powf(0.7),
            v.normalize() * v.angle_between(Vec3::Y),
        ];
        for value in results.iter().flat_map(Vec3::to_array) {
            hash =
                (hash.rotate_left(23) ^ u64::from(value.to_bits())).wrapping_mul(0x100_0000_01b3);
        }
    }
    hash
}
