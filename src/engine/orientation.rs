//! Which way an entity is turned, as far as its declared fields say.

use foretick_shared_sim::replicate::{MAX_LANES, Type};

use crate::Replicate;
use crate::glam::Quat;

/// The lane at which a state's rotation starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Orientation {
    /// A quaternion.
    Rotation(usize),
    /// Degrees to the left of -Z.
    Yaw(usize),
}

impl Orientation {
    /// A kind's first quaternion, or else its first float called `yaw`. Those in arrays and options do not count.
    pub fn of(kind: &Type) -> Option<Self> {
        Self::find("", 0, kind)
    }

    fn find(name: &str, at: usize, declared: &Type) -> Option<Self> {
        match declared {
            Type::Rotation => Some(Self::Rotation(at)),
            Type::Float(_) if name == "yaw" => Some(Self::Yaw(at)),
            Type::Record(..) => (declared.parts().into_iter())
                .filter_map(|(name, first, part)| Self::find(&name, at + first, part))
                .min(),
            _ => None,
        }
    }

    /// The rotation in a state's [`numbers`], of length 1 even where onlookers get zeros.
    pub fn read(self, numbers: &[f64; MAX_LANES]) -> Quat {
        match self {
            Self::Rotation(at) => {
                let parts = crate::glam::DVec4::from_slice(&numbers[at..]).as_vec4();
                parts.try_normalize().map_or(Quat::IDENTITY, Quat::from_vec4)
            }
            Self::Yaw(at) => Quat::from_rotation_y(numbers[at].to_radians() as f32),
        }
    }
}

/// One number for each of a value's lanes: a float as it is, and anything else as it travels.
#[inline]
pub fn numbers(value: &impl Replicate) -> [f64; MAX_LANES] {
    let mut numbers = [0.0; MAX_LANES];
    let mut slots = numbers.iter_mut();
    value.numbers(&mut |number| _ = slots.next().map(|slot| *slot = number));
    numbers
}

#[test]
fn a_quaternion_comes_before_a_yaw_and_a_yaw_turns_left() {
    use crate::arena::{Fighter, Thing};
    use crate::glam::Vec3;

    let turn = |thing: Thing| {
        Orientation::of(&Thing::types()[thing.kind()]).unwrap().read(&numbers(&thing)) * Vec3::NEG_Z
    };
    let mut fighter = Fighter::default();
    fighter.body.yaw = 90.0;
    assert!(turn(Thing::Fighter(fighter)).abs_diff_eq(Vec3::NEG_X, 1e-6));

    let rotation = Quat::from_rotation_x(std::f32::consts::FRAC_PI_2);
    let body = crate::movement::BodyState { rotation, ..Default::default() };
    assert!(turn(Thing::Crate { index: 3, body }).abs_diff_eq(Vec3::Y, 1e-6));

    let both = Type::record("Both", vec![("yaw", Type::Float(32)), ("turn", Type::Rotation)]);
    assert_eq!(Orientation::of(&both), Some(Orientation::Rotation(1)));
}
