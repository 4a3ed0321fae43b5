//! What `#[derive(Replicate)]` makes of each kind of field.

extern crate foretick_shared_sim as foretick;

use foretick::Replicate;
use foretick::glam::{DVec3, Quat, Vec2};
use foretick::replicate::{Schema, pack_into, unpack_from};
use proptest::prelude::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
enum Team {
    #[default]
    Red,
    Blue,
}

#[derive(Clone, Debug, Default, PartialEq, Replicate)]
struct Pose {
    #[net(position, precision = 0.000062, view = 0.004)]
    place: DVec3,
    #[net(angle, precision = 0.006, view = 0.1)]
    yaw: f32,
    #[net(precision = 0.0001)]
    rotation: Quat,
}

#[derive(Clone, Debug, Default, PartialEq, Replicate)]
struct Unit {
    pose: Pose,
    #[net(precision = 0.01, min = -1.0, max = 1.0)]
    stick: Vec2,
    #[net(precision = 0.003, owner)]
    charge: f32,
    #[net(max = 100)]
    health: u8,
    team: Team,
    target: Option<u64>,
    #[net(skip)]
    label: String,
}

#[derive(Clone, Debug, PartialEq, Replicate)]
enum Thing {
    Unit(Unit),
    Flag { held: [bool; 2] },
}

fn lanes(pose: &Pose) -> [f64; 8] {
    let mut lanes = [0; 8];
    pack_into(pose, &mut lanes);
    lanes.map(f64::from)
}

fn halfway(from: &Pose, to: &Pose) -> Pose {
    let (kind, mut value, mut way) = (&Schema::of::<Pose>().kinds[0], lanes(from), lanes(to));
    kind.subtract(&mut way, &value);
    kind.advance(&mut value, &way, 0.5);
    unpack_from(0, &value)
}

#[test]
fn lanes_are_named_by_their_fields_and_grids_are_no_coarser_than_asked() {
    let schema = Schema::of::<Thing>();
    let lane = |name| schema.kinds[0].lanes.iter().find(|lane| lane.name == name).unwrap();
    let (x, yaw) = (lane("pose.place.x"), lane("pose.yaw"));
    assert_eq!((x.unit, x.unit * x.refine(1)), (1.0 / 16384.0, 1.0 / 256.0));
    assert_eq!((yaw.bits, yaw.view_bits()), (16, 12));
    assert!(lane("charge").owner && !lane("health").owner);
    assert_eq!(schema.kinds[1].lanes[1].name, "held[1]");
}

#[test]
fn snapping_clamps_wraps_and_clears() {
    let unit = Unit {
        pose: Pose { place: DVec3::new(f64::NAN, 1e30, 7000.25), yaw: 450.0, ..Pose::default() },
        stick: Vec2::new(-9.0, 0.5),
        charge: -0.0,
        health: 200,
        team: Team::Blue,
        target: Some(u64::MAX - 5),
        label: "gone".into(),
    };
    let Thing::Unit(got) = Thing::Unit(unit).snapped() else { panic!("the kind changed") };
    assert_eq!(
        (got.pose.place.x, got.pose.place.y.round(), got.pose.place.z),
        (0.0, 131_072.0, 7000.25)
    );
    assert_eq!((got.pose.yaw, got.stick, got.charge.to_bits()), (90.0, Vec2::new(-1.0, 0.5), 0));
    assert_eq!((got.health, got.team, got.target), (100, Team::Blue, Some(u64::MAX - 5)));
    assert_eq!((got.label.as_str(), got.position()), ("", Some(got.pose.place)));
}

#[test]
fn angles_and_rotations_blend_the_short_way() {
    let from = Pose { yaw: 170.0, ..Pose::default() };
    let quarter = Quat::from_rotation_y(std::f32::consts::FRAC_PI_2);
    let got = halfway(&from, &Pose { yaw: -150.0, rotation: -quarter, ..Pose::default() });
    assert!((got.yaw + 170.0).abs() < 0.01, "{}", got.yaw);
    assert!(got.rotation.abs_diff_eq(Quat::from_rotation_y(std::f32::consts::FRAC_PI_4), 1e-3));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn snapping_twice_changes_nothing(x in any::<f64>(), yaw in -1e4f32..1e4, charge in -1e7f32..1e7) {
        let pose = Pose { place: DVec3::splat(x), yaw, ..Pose::default() };
        let once = Unit { pose, charge, ..Unit::default() }.snapped();
        prop_assert_eq!(once.snapped(), once);
    }
}
