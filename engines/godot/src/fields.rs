//! Declared fields by their names, as Godot's own types.

use foretick::engine::dynamic::{Type, join_lanes, split_lanes};
use godot::prelude::*;

/// Every path into a type, such as `body.position` and `body.position.x`, with its first lane. The empty path is the whole.
pub struct Fields(Vec<(String, usize, Type)>);

impl Fields {
    pub fn of(declared: &Type) -> Self {
        let mut fields = Self(Vec::new());
        fields.add(String::new(), 0, declared);
        fields
    }

    fn add(&mut self, path: String, at: usize, declared: &Type) {
        self.0.push((path.clone(), at, declared.clone()));
        if !matches!(declared, Type::Optional(_)) {
            for (name, first, part) in parts(declared) {
                self.add(
                    [&*path, &name].join(".").trim_start_matches('.').into(),
                    at + first,
                    part,
                );
            }
        }
    }

    fn find(&self, path: &str, of: &str) -> Result<(usize, &Type), String> {
        let found = self.0.iter().find(|(known, ..)| known == path);
        found.map(|(_, at, declared)| (*at, declared)).ok_or_else(|| {
            let known: Vec<_> = self.0[1..].iter().map(|(known, ..)| known.as_str()).collect();
            format!("{of} has no field {path:?}. It has: {}", known.join(", "))
        })
    }

    /// The field at `path`, in the lanes of a value that an error calls `of`.
    pub fn get(&self, path: &str, of: &str, lanes: &[f64]) -> Result<Variant, String> {
        self.find(path, of).map(|(at, declared)| read(declared, &lanes[at..]))
    }

    /// Sets a field of the input. A dictionary sets only the fields that it has.
    pub fn set(&self, path: &str, value: &Variant, lanes: &mut [f64]) -> Result<(), String> {
        let (at, declared) = self.find(path, "the input")?;
        let within = |part: &str| [path, part].join(".").trim_start_matches('.').to_owned();
        let wrong = |wanted: &str| {
            let name =
                if path.is_empty() { "the input".into() } else { format!("the input {path:?}") };
            format!("{name} takes {wanted}, not {:?} {value}", value.get_type())
        };
        match (declared, value.try_to::<VarDictionary>()) {
            (Type::Record(..), Ok(fields)) => (fields.iter_shared())
                .try_for_each(|(name, field)| self.set(&within(&name.to_string()), &field, lanes)),
            _ => write(declared, value, &mut lanes[at..]).ok_or_else(|| wrong(&describe(declared))),
        }
    }
}

fn parts(declared: &Type) -> impl Iterator<Item = (String, usize, &Type)> {
    let plain = |(name, first, part): (String, _, _)| (name.replace("r#", ""), first, part);
    declared.parts().into_iter().map(plain)
}

fn read(declared: &Type, lanes: &[f64]) -> Variant {
    let (float, whole) = (|at: usize| lanes[at] as real, |at: usize| lanes[at] as i32);
    match *declared {
        Type::Bool => (lanes[0] != 0.0).to_variant(),
        Type::Integer { bits, signed } => join_lanes(bits, signed, lanes).to_variant(),
        Type::Float(_) => lanes[0].to_variant(),
        Type::Enum(_, ref variants) => variants[lanes[0] as usize].to_variant(),
        Type::Vector(count, ref axis) => match (count, &**axis) {
            (2, Type::Float(_)) => Vector2::new(float(0), float(1)).to_variant(),
            (3, Type::Float(_)) => Vector3::new(float(0), float(1), float(2)).to_variant(),
            (2, _) => Vector2i::new(whole(0), whole(1)).to_variant(),
            (3, _) => Vector3i::new(whole(0), whole(1), whole(2)).to_variant(),
            _ => Vector4::new(float(0), float(1), float(2), float(3)).to_variant(),
        },
        Type::Rotation => Quaternion::new(float(0), float(1), float(2), float(3)).to_variant(),
        Type::Optional(ref value) if lanes[0] != 0.0 => read(value, &lanes[1..]),
        Type::Optional(_) => Variant::nil(),
        Type::Array(..) => {
            let items = parts(declared).map(|(_, at, item)| read(item, &lanes[at..]));
            items.collect::<VarArray>().to_variant()
        }
        Type::Record(..) => {
            let mut fields = VarDictionary::new();
            for (name, at, field) in parts(declared) {
                fields.set(&name.to_variant(), &read(field, &lanes[at..]));
            }
            fields.to_variant()
        }
    }
}

/// `None` if the value does not suit the type.
fn write(declared: &Type, value: &Variant, lanes: &mut [f64]) -> Option<()> {
    match *declared {
        Type::Bool => lanes[0] = value.try_to::<bool>().ok()?.into(),
        Type::Integer { bits, signed } => {
            let number = value.try_to::<i64>().ok().filter(|n| range(bits, signed).contains(n))?;
            split_lanes(bits, number, lanes);
        }
        Type::Float(_) => {
            lanes[0] = value.try_to().or_else(|_| value.try_to::<i64>().map(|n| n as f64)).ok()?;
        }
        Type::Enum(_, ref variants) => {
            let name = crate::json::text(value)?;
            lanes[0] = variants.iter().position(|variant| *variant == name)? as f64;
        }
        Type::Optional(_) if value.is_nil() => lanes[0] = 0.0,
        Type::Optional(ref inner) => {
            lanes[0] = 1.0;
            write(inner, value, &mut lanes[1..])?;
        }
        Type::Vector(count, _) | Type::Array(count, _) => {
            write_items(declared, count, value, lanes)?
        }
        Type::Rotation => write_items(declared, 4, value, lanes)?,
        Type::Record(..) => {
            for (name, field) in value.try_to::<VarDictionary>().ok()?.iter_shared() {
                let (_, at, part) =
                    parts(declared).find(|(known, ..)| *known == name.to_string())?;
                write(part, &field, &mut lanes[at..])?;
            }
        }
    }
    Some(())
}

fn write_items(declared: &Type, count: usize, value: &Variant, lanes: &mut [f64]) -> Option<()> {
    let items = crate::json::items(value).filter(|items| items.len() == count)?;
    parts(declared)
        .zip(items)
        .try_for_each(|((_, at, part), item)| write(part, &item, &mut lanes[at..]))
}

/// Godot has no unsigned 64 bits, so those cross as signed.
fn range(bits: u8, signed: bool) -> std::ops::RangeInclusive<i64> {
    let most = i64::MAX >> (64 - bits);
    if signed || bits == 64 { -most - 1..=most } else { 0..=2 * most + 1 }
}

fn describe(declared: &Type) -> String {
    match declared {
        Type::Bool => "a bool".into(),
        &Type::Integer { bits, signed } => {
            let (least, most) = range(bits, signed).into_inner();
            format!("an int from {least} to {most}")
        }
        Type::Float(_) => "a float".into(),
        Type::Enum(_, variants) => format!("one of {variants:?}"),
        Type::Vector(count, axis) if matches!(**axis, Type::Float(_)) => format!("a Vector{count}"),
        Type::Vector(count, _) => format!("a Vector{count}i"),
        Type::Rotation => "a Quaternion".into(),
        Type::Optional(value) => format!("null or {}", describe(value)),
        Type::Array(count, item) => format!("an Array of {count}, each {}", describe(item)),
        Type::Record(..) => {
            let names: Vec<_> = parts(declared).map(|(name, ..)| name).collect();
            format!("a Dictionary with keys from {names:?}")
        }
    }
}
