//! Replicated values as JSON and as TypeScript types, from their declared fields alone.

use std::marker::PhantomData;

use foretick_shared_sim::replicate::{Lane, MAX_LANES, Role, Schema, Type, pack_into, unpack_from};
use foretick_shared_sim::{Entity, Replicate};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

/// How lanes nest. Each number is the index of a lane.
enum Node {
    Lane(usize),
    /// The lane that says whether there is a value, and the value.
    Optional(usize, Box<Node>),
    List(Vec<Node>),
    Record(Vec<(String, Node)>),
}

impl Node {
    /// The node of a type whose first lane is `at`.
    fn of(declared: &Type, at: usize) -> Self {
        let parts = declared.parts().into_iter();
        let parts = parts.map(|(name, first, part)| (name, Self::of(part, at + first)));
        match declared {
            Type::Integer { bits: 64, .. } => Self::List(vec![Self::Lane(at), Self::Lane(at + 1)]),
            Type::Bool | Type::Integer { .. } | Type::Float(_) | Type::Enum(..) => Self::Lane(at),
            Type::Optional(value) => Self::Optional(at, Box::new(Self::of(value, at + 1))),
            Type::Vector(_, axis) if matches!(**axis, Type::Float(_)) => {
                Self::Record(parts.collect())
            }
            Type::Vector(..) | Type::Array(..) => Self::List(parts.map(|(_, node)| node).collect()),
            Type::Rotation | Type::Record(..) => Self::Record(parts.collect()),
        }
    }

    fn typescript(&self, lanes: &[Lane]) -> String {
        match self {
            Self::Lane(at) => if is_bool(&lanes[*at]) { "boolean" } else { "number" }.into(),
            Self::Optional(_, value) => format!("{} | null", value.typescript(lanes)),
            Self::List(items) => {
                let items: Vec<_> = items.iter().map(|item| item.typescript(lanes)).collect();
                format!("[{}]", items.join(", "))
            }
            Self::Record(fields) => {
                let field =
                    |(name, node): &(_, Self)| format!(" {name:?}: {};", node.typescript(lanes));
                format!("{{{} }}", fields.iter().map(field).collect::<String>())
            }
        }
    }

    /// Overwrites the lanes that `value` has. An error starts with the path to what is wrong.
    fn read(&self, value: &Value, lanes: &[Lane], out: &mut [f64]) -> Result<(), String> {
        match (self, value) {
            (&Self::Lane(at), &Value::Bool(on)) if is_bool(&lanes[at]) => out[at] = on.into(),
            (&Self::Lane(at), Value::Number(number)) if !is_bool(&lanes[at]) => {
                out[at] = number.as_f64().unwrap_or_default() / lanes[at].unit;
            }
            (&Self::Optional(at, _), Value::Null) => out[at] = 0.0,
            (Self::Optional(at, inner), value) => {
                out[*at] = 1.0;
                inner.read(value, lanes, out)?;
            }
            (Self::List(items), Value::Array(values)) if items.len() == values.len() => {
                for (index, (item, value)) in items.iter().zip(values).enumerate() {
                    item.read(value, lanes, out).map_err(|error| format!("[{index}]{error}"))?;
                }
            }
            (Self::Record(fields), Value::Object(values)) => {
                for (name, value) in values {
                    let field = fields.iter().find(|(known, _)| known == name);
                    let (_, field) = field.ok_or_else(|| format!(" has no field {name:?}"))?;
                    field.read(value, lanes, out).map_err(|error| format!(".{name}{error}"))?;
                }
            }
            _ => return Err(format!(" must be {}, not {value}", self.typescript(lanes))),
        }
        Ok(())
    }
}

fn is_bool(lane: &Lane) -> bool {
    matches!(lane.role, Role::Flag | Role::Press)
}

/// A node, what its lanes mean, and their values.
struct Filled<'a>(&'a Node, &'a [Lane], &'a [i32]);

impl Serialize for Filled<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let &Self(node, lanes, values) = self;
        let fill = |node| Filled(node, lanes, values);
        match node {
            &Node::Lane(at) if is_bool(&lanes[at]) => out.serialize_bool(values[at] != 0),
            &Node::Lane(at) => out.serialize_f64(f64::from(values[at]) * lanes[at].unit),
            Node::Optional(at, value) => (values[*at] != 0).then(|| fill(value)).serialize(out),
            Node::List(items) => out.collect_seq(items.iter().map(fill)),
            Node::Record(fields) => {
                out.collect_map(fields.iter().map(|(name, node)| (name, fill(node))))
            }
        }
    }
}

/// The fields of each kind of a `T`.
pub struct Fields<T> {
    schema: Schema,
    nodes: Vec<Node>,
    of: PhantomData<T>,
}

impl<T: Replicate> Fields<T> {
    pub fn new() -> Self {
        let nodes = T::types().iter().map(|kind| Node::of(kind, 0)).collect();
        Self { nodes, schema: Schema::of::<T>(), of: PhantomData }
    }

    pub fn struct_type(&self) -> String {
        self.nodes[0].typescript(&self.schema.kinds[0].lanes)
    }

    /// A line for each kind.
    pub fn union_type(&self) -> String {
        let lines = self.schema.kinds.iter().zip(&self.nodes).map(|(kind, node)| {
            format!("  | {{ kind: {:?}; state: {} }}", kind.name, node.typescript(&kind.lanes))
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    /// A value's lanes, as the arithmetic of a [`Schema`] takes them.
    fn lanes(value: &T) -> [f64; MAX_LANES] {
        let mut lanes = [0; MAX_LANES];
        pack_into(value, &mut lanes);
        lanes.map(f64::from)
    }

    pub fn entities<'a>(&'a self, entities: &'a [Entity<T>]) -> impl Serialize + 'a {
        entities.iter().map(|entity| Drawn(self, entity)).collect::<Vec<_>>()
    }
}

impl<T: Replicate + Default> Fields<T> {
    /// An input. What the JSON leaves out has its default.
    pub fn read(&self, value: &Value) -> Result<T, String> {
        let mut lanes = Self::lanes(&T::default());
        let outcome = self.nodes[0].read(value, &self.schema.kinds[0].lanes, &mut lanes);
        outcome.map(|()| unpack_from(0, &lanes)).map_err(|error| format!("input{error}"))
    }

    /// The input with every button and stick let go. It still looks the same way.
    pub fn released(&self, input: &T) -> T {
        let (held, mut lanes) = (Self::lanes(input), Self::lanes(&T::default()));
        let angles =
            self.schema.kinds[0].lanes.iter().enumerate().filter(|(_, lane)| lane.is_angle());
        angles.for_each(|(at, _)| lanes[at] = held[at]);
        unpack_from(0, &lanes)
    }
}

struct Drawn<'a, T>(&'a Fields<T>, &'a Entity<T>);

impl<T: Replicate> Serialize for Drawn<'_, T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (&Self(fields, entity), mut values) = (self, [0; MAX_LANES]);
        let (node, kind) =
            (&fields.nodes[entity.state.kind()], &fields.schema.kinds[entity.state.kind()]);
        pack_into(&entity.state, &mut values);
        let mut map = out.serialize_map(None)?;
        map.serialize_entry("id", &entity.id())?;
        map.serialize_entry("player", &entity.player())?;
        map.serialize_entry("teleports", &entity.teleports())?;
        map.serialize_entry("kind", &kind.name)?;
        map.serialize_entry("state", &Filled(node, &kind.lanes, &values))?;
        map.end()
    }
}

#[cfg(test)]
mod tests {
    use foretick::glam::Vec2;
    use foretick::{EntityId, PlayerId};
    use serde_json::json;

    use super::*;

    #[derive(Clone, Debug, Default, PartialEq, Replicate)]
    struct Pad {
        #[net(precision = 0.25, min = -1, max = 1)]
        sticks: [Vec2; 2],
        #[net(angle, precision = 0.01)]
        aim: f32,
        #[net(press)]
        fire: bool,
        slot: Option<u8>,
    }

    #[derive(Clone, Debug, PartialEq, Replicate)]
    enum Piece {
        Held(Pad),
        Count(u8),
        Pair(u8, bool),
        Flag,
    }

    #[test]
    fn a_value_nests_as_it_was_declared() {
        let pad = Pad { sticks: [Vec2::X, Vec2::NEG_Y], aim: 90.0, fire: true, slot: Some(3) };
        let sticks = json!([{"x": 1.0, "y": 0.0}, {"x": 0.0, "y": -1.0}]);
        let text = json!({"sticks": sticks, "aim": 90.0, "fire": true, "slot": 3.0});
        assert_eq!(Fields::<Pad>::new().read(&text), Ok(pad.clone()));

        let pieces = [Piece::Held(pad), Piece::Count(7), Piece::Pair(1, false), Piece::Flag];
        let entities = pieces.map(|piece| Entity::new(EntityId(5), Some(PlayerId(2)), 1, piece));
        let drawn = json!(Fields::new().entities(&entities));
        assert_eq!(
            drawn[0],
            json!({"id": 5, "player": 2, "teleports": 1, "kind": "Held", "state": text})
        );
        let states = [1, 2, 3].map(|at| drawn[at]["state"].clone());
        assert_eq!(states, [json!(7.0), json!({"0": 1.0, "1": false}), json!({})]);
    }

    #[test]
    fn the_types_follow_the_fields() {
        let stick = r#"{ "x": number; "y": number; }"#;
        let pad = format!(
            r#"{{ "sticks": [{stick}, {stick}]; "aim": number; "fire": boolean; "slot": number | null; }}"#
        );
        assert_eq!(Fields::<Pad>::new().struct_type(), pad);
        assert!(
            Fields::<Piece>::new().union_type().contains(r#"| { kind: "Count"; state: number }"#)
        );
    }

    #[test]
    fn a_wrong_input_names_its_field() {
        let error = |value| Fields::<Pad>::new().read(&value).unwrap_err();
        assert_eq!(error(json!({"fier": true})), r#"input has no field "fier""#);
        assert_eq!(error(json!({"fire": 1})), "input.fire must be boolean, not 1");
        let not_a_number = json!({"sticks": [{}, {"y": null}]});
        assert_eq!(error(not_a_number), "input.sticks[1].y must be number, not null");
    }

    #[test]
    fn letting_go_keeps_only_the_aim() {
        let pad = Pad { sticks: [Vec2::X; 2], aim: 90.0, fire: true, slot: Some(3) };
        assert_eq!(Fields::new().released(&pad), Pad { aim: 90.0, ..Pad::default() });
    }
}
