//! The declared types of a replicated value, from which every binding is made.

/// The type of a field. Its lanes come in the order of its parts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// A `bool`.
    Bool,
    /// A whole number. One of 64 bits takes two lanes, the low half first.
    Integer {
        /// Its size.
        bits: u8,
        /// Whether it can be negative.
        signed: bool,
    },
    /// An `f32` or an `f64`, by its bits.
    Float(u8),
    /// An enum without fields: its name, and those of its variants.
    Enum(&'static str, Vec<&'static str>),
    /// So many axes, `x` first.
    Vector(usize, Box<Type>),
    /// A quaternion: `x`, `y`, `z` and `w`.
    Rotation,
    /// A lane that says whether there is a value, and the value.
    Optional(Box<Type>),
    /// So many items.
    Array(usize, Box<Type>),
    /// A struct or a variant: its name, and its fields.
    Record(&'static str, Vec<(&'static str, Type)>),
}

impl Type {
    /// The names of a vector's axes.
    pub const AXES: [&'static str; 4] = ["x", "y", "z", "w"];

    /// A struct or a variant, without the fields that hold nothing.
    pub fn record(name: &'static str, mut fields: Vec<(&'static str, Type)>) -> Self {
        fields.retain(|(_, field)| field.lanes() > 0);
        Self::Record(name, fields)
    }

    /// How many lanes it takes.
    pub fn lanes(&self) -> usize {
        match self {
            Self::Integer { bits: 64, .. } => 2,
            Self::Bool | Self::Integer { .. } | Self::Float(_) | Self::Enum(..) => 1,
            Self::Vector(count, item) | Self::Array(count, item) => count * item.lanes(),
            Self::Rotation => 4,
            Self::Optional(value) => 1 + value.lanes(),
            Self::Record(_, fields) => fields.iter().map(|(_, field)| field.lanes()).sum(),
        }
    }

    /// The types directly within it, each with its name or index, and its first lane.
    pub fn parts(&self) -> Vec<(String, usize, &Type)> {
        let named: Vec<(String, _)> = match self {
            Self::Vector(count, axis) => {
                Self::AXES[..*count].iter().map(|&name| (name.into(), &**axis)).collect()
            }
            Self::Rotation => Self::AXES.map(|name| (name.into(), &Self::Float(32))).into(),
            Self::Optional(value) => vec![("is_some".into(), &Self::Bool), ("value".into(), value)],
            Self::Array(count, item) => (0..*count).map(|at| (at.to_string(), &**item)).collect(),
            Self::Record(_, fields) => {
                fields.iter().map(|(name, of)| ((*name).into(), of)).collect()
            }
            _ => Vec::new(),
        };
        let mut next = 0;
        let place = |(name, part): (_, _)| {
            let first = next;
            next += Type::lanes(part);
            (name, first, part)
        };
        named.into_iter().map(place).collect()
    }
}

#[cfg(test)]
mod tests {
    use glam::{IVec2, Vec2};

    use super::*;
    use crate::Replicate;

    #[derive(Clone, Debug, PartialEq, Replicate)]
    enum Gear {
        Low,
        High,
    }

    #[derive(Clone, Debug, PartialEq, Replicate)]
    struct Marker;

    #[derive(Clone, Debug, PartialEq, Replicate)]
    struct Fuel(#[net(precision = 1)] f64);

    #[derive(Clone, Debug, PartialEq, Replicate)]
    struct Car {
        #[net(precision = 1)]
        wheels: [Vec2; 2],
        marker: Marker,
        r#type: Gear,
        spare: Option<Fuel>,
        cell: IVec2,
        serial: u64,
    }

    #[test]
    fn a_value_has_the_types_that_were_declared_and_numbers_that_are_not_on_its_grid() {
        let fields = vec![
            ("wheels", Type::Array(2, Type::Vector(2, Type::Float(32).into()).into())),
            ("r#type", Type::Enum("Gear", vec!["Low", "High"])),
            ("spare", Type::Optional(Type::Float(64).into())),
            ("cell", Type::Vector(2, Type::Integer { bits: 32, signed: true }.into())),
            ("serial", Type::Integer { bits: 64, signed: false }),
        ];
        assert_eq!(Car::types(), [Type::Record("Car", fields)]);
        assert_eq!(Car::types()[0].lanes(), Car::MOST_LANES);

        let car = Car {
            wheels: [Vec2::new(0.25, 1.5), Vec2::Y],
            marker: Marker,
            r#type: Gear::High,
            spare: Some(Fuel(0.125)),
            cell: IVec2::new(-3, 4),
            serial: 5 << 32 | 6,
        };
        let mut numbers = Vec::new();
        car.numbers(&mut |number| numbers.push(number));
        assert_eq!(numbers, [0.25, 1.5, 0.0, 1.0, 1.0, 1.0, 0.125, -3.0, 4.0, 6.0, 5.0]);
    }
}
