//! The types that a replicated field can have.

use glam::{DVec2, DVec3, IVec2, IVec3, Quat, Vec2, Vec3, Vec4};

use super::{Lane, Role, Spec, Type};
use crate::Tick;

/// A type that takes a fixed number of lanes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a replicated field",
    label = "not a replicated type",
    note = "use a float, a whole number of 8 to 64 bits, a bool, Vec2, Vec3, Vec4, DVec2, DVec3, \
            IVec2, IVec3 or Quat, an array or Option of those, or a struct or fieldless enum that \
            derives Replicate",
    note = "for an enum with fields, keep a fieldless one and put its values beside it",
    note = "send text and lists as events, or leave the field out with #[net(skip)]"
)]
pub trait Field: Sized {
    /// How many lanes it takes.
    const LANES: usize;
    /// Whether it is made of floats, and so needs a `precision`.
    const FLOAT: bool = false;
    /// Whether it can be marked `position`.
    const VECTOR: bool = false;
    /// Whether it can be marked `press`.
    const BUTTON: bool = false;

    /// Appends its lanes.
    fn describe(name: &str, spec: Spec, lanes: &mut Vec<Lane>);

    /// Writes its lanes.
    fn pack(&self, spec: Spec, out: &mut impl FnMut(i32));

    /// What it was declared as.
    fn declared() -> Type;

    /// Writes its lanes, but a float as it is.
    #[inline]
    fn numbers(&self, spec: Spec, out: &mut impl FnMut(f64)) {
        self.pack(spec, &mut |lane| out(lane.into()));
    }

    /// Reads its lanes.
    fn unpack(spec: Spec, next: &mut impl FnMut() -> f64) -> Self;

    /// The place that it marks, if any.
    #[inline]
    fn place(&self, _: Spec) -> Option<DVec3> {
        None
    }
}

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Field for $float {
            const LANES: usize = 1;
            const FLOAT: bool = true;

            fn describe(name: &str, spec: Spec, lanes: &mut Vec<Lane>) {
                lanes.push(spec.lane(name.to_owned(), Role::Smooth));
            }

            #[inline]
            fn pack(&self, spec: Spec, out: &mut impl FnMut(i32)) {
                out(spec.quantise(f64::from(*self)));
            }

            fn declared() -> Type {
                Type::Float(8 * size_of::<Self>() as u8)
            }

            #[inline]
            fn numbers(&self, _: Spec, out: &mut impl FnMut(f64)) {
                out(f64::from(*self));
            }

            #[inline]
            fn unpack(spec: Spec, next: &mut impl FnMut() -> f64) -> Self {
                spec.restore(next()) as $float
            }
        }
    )*};
}
floats!(f32, f64);

macro_rules! vectors {
    ($($vector:ty, $role:ident, $placed:literal, [$($part:ident: $axis:literal),*];)*) => {$(
        impl Field for $vector {
            const LANES: usize = [$($axis),*].len();
            const FLOAT: bool = true;
            const VECTOR: bool = $placed;

            fn describe(name: &str, spec: Spec, lanes: &mut Vec<Lane>) {
                $(lanes.push(Lane {
                    axis: spec.position.then_some($axis),
                    ..spec.lane(format!("{name}.{}", stringify!($part)), Role::$role)
                });)*
            }

            #[inline]
            fn pack(&self, spec: Spec, out: &mut impl FnMut(i32)) {
                $(self.$part.pack(spec, out);)*
            }

            fn declared() -> Type {
                let axis = Type::Float((8 * size_of::<Self>() / Self::LANES) as u8);
                match Role::$role {
                    Role::Rotation => Type::Rotation,
                    _ => Type::Vector(Self::LANES, axis.into()),
                }
            }

            #[inline]
            fn numbers(&self, _: Spec, out: &mut impl FnMut(f64)) {
                $(out(f64::from(self.$part));)*
            }

            #[inline]
            fn unpack(spec: Spec, next: &mut impl FnMut() -> f64) -> Self {
                Self::from_array([$($axis),*].map(|_| Field::unpack(spec, next)))
            }

            #[inline]
            fn place(&self, spec: Spec) -> Option<DVec3> {
                let mut place = [0.0; 4];
                $(place[$axis] = f64::from(self.$part);)*
                spec.position.then(|| DVec3::from_slice(&place))
            }
        }
    )*};
}
vectors! {
    Vec2, Smooth, true, [x: 0, y: 2];
    DVec2, Smooth, true, [x: 0, y: 2];
    Vec3, Smooth, true, [x: 0, y: 1, z: 2];
    DVec3, Smooth, true, [x: 0, y: 1, z: 2];
    Vec4, Smooth, false, [x: 0, y: 1, z: 2, w: 3];
    Quat, Rotation, false, [x: 0, y: 1, z: 2, w: 3];
}

macro_rules! integers {
    ($($integer:ty: $min:expr, $max:expr;)*) => {$(
        impl Field for $integer {
            const LANES: usize = 1;

            fn describe(name: &str, spec: Spec, lanes: &mut Vec<Lane>) {
                lanes.push(spec.within($min, $max).lane(name.to_owned(), Role::Step));
            }

            #[inline]
            fn pack(&self, spec: Spec, out: &mut impl FnMut(i32)) {
                out(spec.within($min, $max).clamp(i32::from(*self)));
            }

            fn declared() -> Type {
                Type::Integer { bits: Self::BITS as u8, signed: Self::MIN != 0 }
            }

            #[inline]
            fn unpack(_: Spec, next: &mut impl FnMut() -> f64) -> Self {
                next() as $integer
            }
        }
    )*};
}
integers! {
    u8: 0, 255;
    i8: -128, 127;
    u16: 0, 65_535;
    i16: -32_768, 32_767;
    i32: i32::MIN, i32::MAX;
}

/// A type that travels as another, without loss.
macro_rules! carried_as {
    ($($outer:ty => $inner:ty, $declared:expr, $to:expr, $from:expr;)*) => {$(
        impl $crate::replicate::Field for $outer {
            const LANES: usize = <$inner as $crate::replicate::Field>::LANES;

            fn describe(name: &str, spec: $crate::replicate::Spec, lanes: &mut Vec<$crate::replicate::Lane>) {
                <$inner as $crate::replicate::Field>::describe(name, spec, lanes);
            }

            #[inline]
            fn pack(&self, spec: $crate::replicate::Spec, out: &mut impl FnMut(i32)) {
                $crate::replicate::Field::pack(&$to(*self), spec, out);
            }

            fn declared() -> $crate::replicate::Type {
                $declared
            }

            #[inline]
            fn unpack(spec: $crate::replicate::Spec, next: &mut impl FnMut() -> f64) -> Self {
                $from(<$inner as $crate::replicate::Field>::unpack(spec, next))
            }
        }
    )*};
}
pub(crate) use carried_as;

carried_as! {
    u32 => i32, Type::Integer { bits: 32, signed: false }, u32::cast_signed, i32::cast_unsigned;
    u64 => [u32; 2], Type::Integer { bits: 64, signed: false },
        |n| [n as u32, (n >> 32) as u32], |[low, high]: [u32; 2]| u64::from(high) << 32 | u64::from(low);
    i64 => u64, Type::Integer { bits: 64, signed: true }, i64::cast_unsigned, u64::cast_signed;
    IVec2 => [i32; 2], Type::Vector(2, i32::declared().into()), <[i32; 2]>::from, IVec2::from_array;
    IVec3 => [i32; 3], Type::Vector(3, i32::declared().into()), <[i32; 3]>::from, IVec3::from_array;
    Tick => u32, u32::declared(), |tick: Tick| tick.0, Tick;
}

impl Field for bool {
    const LANES: usize = 1;
    const BUTTON: bool = true;

    fn describe(name: &str, spec: Spec, lanes: &mut Vec<Lane>) {
        let role = if spec.press { Role::Press } else { Role::Flag };
        lanes.push(spec.within(0, 1).lane(name.to_owned(), role));
    }

    #[inline]
    fn pack(&self, _: Spec, out: &mut impl FnMut(i32)) {
        out(i32::from(*self));
    }

    fn declared() -> Type {
        Type::Bool
    }

    #[inline]
    fn unpack(_: Spec, next: &mut impl FnMut() -> f64) -> Self {
        next() != 0.0
    }
}

impl<T: Field, const N: usize> Field for [T; N] {
    const LANES: usize = N * T::LANES;
    const FLOAT: bool = T::FLOAT;
    const BUTTON: bool = T::BUTTON;

    fn describe(name: &str, spec: Spec, lanes: &mut Vec<Lane>) {
        (0..N).for_each(|i| T::describe(&format!("{name}[{i}]"), spec, lanes));
    }

    #[inline]
    fn pack(&self, spec: Spec, out: &mut impl FnMut(i32)) {
        self.iter().for_each(|item| item.pack(spec, out));
    }

    fn declared() -> Type {
        Type::Array(N, T::declared().into())
    }

    #[inline]
    fn numbers(&self, spec: Spec, out: &mut impl FnMut(f64)) {
        self.iter().for_each(|item| item.numbers(spec, out));
    }

    #[inline]
    fn unpack(spec: Spec, next: &mut impl FnMut() -> f64) -> Self {
        std::array::from_fn(|_| T::unpack(spec, next))
    }
}

impl<T: Field> Field for Option<T> {
    const LANES: usize = 1 + T::LANES;
    const FLOAT: bool = T::FLOAT;

    fn describe(name: &str, mut spec: Spec, lanes: &mut Vec<Lane>) {
        let mut flag = Spec::PLAIN;
        flag.owner = spec.owner;
        u8::describe(&format!("{name}.is_some"), flag.within(0, 1), lanes);
        // Blending would draw it on its way from the zeros that stand for `None`.
        spec.step = true;
        let first = lanes.len();
        T::describe(name, spec, lanes);
        for lane in &mut lanes[first..] {
            lane.axis = None;
        }
    }

    #[inline]
    fn pack(&self, spec: Spec, out: &mut impl FnMut(i32)) {
        out(i32::from(self.is_some()));
        match self {
            Some(value) => value.pack(spec, out),
            None => (0..T::LANES).for_each(|_| out(spec.clamp(0))),
        }
    }

    fn declared() -> Type {
        Type::Optional(T::declared().into())
    }

    #[inline]
    fn numbers(&self, spec: Spec, out: &mut impl FnMut(f64)) {
        out(self.is_some().into());
        match self {
            Some(value) => value.numbers(spec, out),
            None => (0..T::LANES).for_each(|_| out(0.0)),
        }
    }

    #[inline]
    fn unpack(spec: Spec, next: &mut impl FnMut() -> f64) -> Self {
        let present = next() != 0.0;
        let value = T::unpack(spec, next);
        present.then_some(value)
    }
}
