//! Replicated values: declared once, then carried as lanes of whole numbers.
//!
//! Quantising, delta coding, blending and diffs all work on lanes, guided by the [`Schema`].

mod field;
mod schema;
mod spec;
mod types;

use std::fmt::Debug;

use glam::DVec3;

pub use field::Field;
pub(crate) use field::carried_as;
pub use schema::{Kind, Lane, Role, Schema};
pub use spec::Spec;
pub use types::Type;

/// The most lanes in one kind of value. A vector takes one for each axis.
pub const MAX_LANES: usize = 64;

/// A value that travels between the server and its clients. Derive it.
///
/// ```
/// # extern crate foretick_shared_sim as foretick;
/// use foretick::{Replicate, glam::Vec2};
///
/// #[derive(Clone, Debug, Default, PartialEq, Replicate)]
/// struct Car {
///     #[net(position, precision = 0.001, view = 0.01)]
///     place: Vec2,
///     #[net(angle, precision = 0.01)]
///     heading: f32,
///     #[net(owner)]
///     fuel: u16,
/// }
///
/// let car = Car { place: Vec2::new(0.50001, 2.0), heading: 270.0, fuel: 9 }.snapped();
/// assert_eq!(car, Car { place: Vec2::new(0.5, 2.0), heading: -90.0, fuel: 9 });
/// ```
///
/// | in `#[net(...)]` | meaning |
/// |---|---|
/// | `precision = P` | The exact grid, which every float needs. It is rounded down to a power of two, and a value saturates at 2³¹ steps. |
/// | `view = V` | A coarser grid for those who only watch. |
/// | `min = A`, `max = B` | The value is clamped. |
/// | `angle` | Degrees that wrap to -180..180 and blend the short way round. |
/// | `position` | Where the entity is, for interest and [`Step::nearby`](crate::Step::nearby). A 2D vector is `x` and `z`. |
/// | `owner` | Sent only to clients that predict the entity. Others read zero. |
/// | `step` | Not blended. Whole numbers, `bool`s, enums and options never are. |
/// | `press` | A `bool` in an input that acts once, on the tick that it goes down, even if that input is late. |
/// | `skip` | Not replicated, and reset to its default after every step. |
///
/// A field can be a float, a whole number of 8 to 64 bits, a `bool`, glam's `Vec2`, `Vec3`, `Vec4`,
/// `DVec2`, `DVec3`, `IVec2`, `IVec3` or `Quat`, a [`Tick`](crate::Tick) or an id, an array or
/// `Option` of those, or a struct or fieldless enum that derives `Replicate`. The variants of an
/// enum with fields are the kinds of entity in a game.
pub trait Replicate: Clone + Debug + PartialEq + Send + Sync + 'static {
    #[doc(hidden)]
    const KINDS: usize;

    /// The lanes of the largest kind.
    #[doc(hidden)]
    const MOST_LANES: usize;

    #[doc(hidden)]
    fn describe() -> Vec<(&'static str, Vec<Lane>)>;

    /// The type of each kind. A lone unnamed field stands for its struct or variant.
    #[doc(hidden)]
    fn types() -> Vec<Type>;

    #[doc(hidden)]
    fn kind(&self) -> usize;

    /// As `pack`, but a float comes as it is, in its own units.
    #[doc(hidden)]
    fn numbers(&self, out: &mut impl FnMut(f64));

    #[doc(hidden)]
    fn pack(&self, out: &mut impl FnMut(i32));

    /// Lanes come as floats so that a blended value is built by the same code as an exact one.
    #[doc(hidden)]
    fn unpack(kind: usize, next: &mut impl FnMut() -> f64) -> Self;

    /// The field marked `position`, if there is one.
    fn position(&self) -> Option<DVec3>;

    /// This value on its exact grid, as a client that predicts it receives it.
    #[must_use]
    #[inline]
    fn snapped(&self) -> Self {
        let mut lanes = [0; MAX_LANES];
        let count = pack_into(self, &mut lanes);
        unpack_from(self.kind(), &lanes[..count])
    }
}

/// What `#[derive(Replicate)]` adds to a struct, and not to an enum.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a game's Input must be a struct that derives Replicate, and `{Self}` is not one",
    note = "an enum without fields can be a field of that struct"
)]
pub trait Struct {}

impl Struct for () {}

/// Writes as many of the value's lanes as fit, and returns how many that was.
#[inline]
pub fn pack_into<T: Replicate>(value: &T, lanes: &mut [i32]) -> usize {
    let mut count = 0;
    value.pack(&mut |lane| {
        if let Some(slot) = lanes.get_mut(count) {
            *slot = lane;
            count += 1;
        }
    });
    count
}

/// Builds a value from exact or blended lanes. Missing ones read as zero.
#[inline]
pub fn unpack_from<T: Replicate>(kind: usize, lanes: &[impl Copy + Into<f64>]) -> T {
    let mut lanes = lanes.iter();
    T::unpack(kind, &mut || lanes.next().map_or(0.0, |&lane| lane.into()))
}

impl Replicate for () {
    const KINDS: usize = 1;
    const MOST_LANES: usize = 0;

    fn describe() -> Vec<(&'static str, Vec<Lane>)> {
        vec![("()", Vec::new())]
    }

    fn kind(&self) -> usize {
        0
    }

    fn types() -> Vec<Type> {
        vec![Type::Record("Nothing", Vec::new())]
    }

    fn numbers(&self, _: &mut impl FnMut(f64)) {}

    fn pack(&self, _: &mut impl FnMut(i32)) {}

    fn unpack(_: usize, _: &mut impl FnMut() -> f64) {}

    fn position(&self) -> Option<DVec3> {
        None
    }
}
