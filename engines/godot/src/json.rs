//! Serde values as Godot's variants, in the shape that JSON gives them.

use foretick::engine::dynamic::Value;
use godot::prelude::*;

/// The deepest that an event nests. It stops a dictionary that holds itself.
const MOST_DEPTH: usize = 64;
/// The most values in an event. One of 8 KiB has far fewer.
const MOST_VALUES: usize = 1 << 16;

pub fn to_variant(value: &Value) -> Variant {
    match value {
        Value::Null => Variant::nil(),
        Value::Bool(on) => on.to_variant(),
        Value::Number(number) => match number.as_i64().or(number.as_u64().map(u64::cast_signed)) {
            Some(whole) => whole.to_variant(),
            None => number.as_f64().unwrap_or_default().to_variant(),
        },
        Value::String(text) => text.as_str().to_variant(),
        Value::Array(items) => items.iter().map(to_variant).collect::<VarArray>().to_variant(),
        Value::Object(fields) => {
            let mut all = VarDictionary::new();
            fields.iter().for_each(|(name, field)| all.set(&name.to_variant(), &to_variant(field)));
            all.to_variant()
        }
    }
}

pub fn from_variant(value: &Variant) -> Result<Value, String> {
    convert(value, 0, &mut 0)
}

fn convert(value: &Variant, depth: usize, count: &mut usize) -> Result<Value, String> {
    *count += 1;
    if depth > MOST_DEPTH || *count > MOST_VALUES {
        return Err(format!("an event is at most {MOST_DEPTH} deep, with {MOST_VALUES} values"));
    }
    let mut inner = |value: Variant| convert(&value, depth + 1, count);
    Ok(match value.get_type() {
        VariantType::NIL => Value::Null,
        VariantType::BOOL => value.to::<bool>().into(),
        VariantType::INT => value.to::<i64>().into(),
        VariantType::FLOAT => value.to::<f64>().into(),
        VariantType::DICTIONARY => (value.to::<AnyDictionary>().iter_shared())
            .map(|(name, field)| Ok((name.to_string(), inner(field)?)))
            .collect::<Result<_, String>>()?,
        other => match (text(value), items(value)) {
            (Some(text), _) => text.into(),
            (_, Some(items)) => items.into_iter().map(inner).collect::<Result<_, _>>()?,
            _ => return Err(format!("an event cannot hold a value of type {other:?}")),
        },
    })
}

pub fn text(value: &Variant) -> Option<String> {
    [VariantType::STRING, VariantType::STRING_NAME]
        .contains(&value.get_type())
        .then(|| value.to_string())
}

/// The items of an array of any sort, or the axes of a vector.
pub fn items(value: &Variant) -> Option<Vec<Variant>> {
    fn all<T: ToGodot>(items: impl IntoIterator<Item = T>) -> Option<Vec<Variant>> {
        Some(items.into_iter().map(|item| item.to_variant()).collect())
    }
    match value.get_type() {
        VariantType::VECTOR2 => all(value.to::<Vector2>().to_array()),
        VariantType::VECTOR3 => all(value.to::<Vector3>().to_array()),
        VariantType::VECTOR4 => all(value.to::<Vector4>().to_array()),
        VariantType::VECTOR2I => all(value.to::<Vector2i>().to_array()),
        VariantType::VECTOR3I => all(value.to::<Vector3i>().to_array()),
        VariantType::QUATERNION => {
            let Quaternion { x, y, z, w } = value.to();
            all([x, y, z, w])
        }
        _ => Some(value.try_to_relaxed::<AnyArray>().ok()?.iter_shared().collect()),
    }
}
