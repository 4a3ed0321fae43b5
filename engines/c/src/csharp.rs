//! Writes the C# wrapper.

use foretick::engine::dynamic::Type;
use heck::ToUpperCamelCase;

use crate::declarations::{Declarations, Names, identifier};
use crate::layout::{measure, members};

/// What every struct inherits.
const INHERITED: &str = "Equals GetHashCode GetType ToString";

/// The wrapper, with `@BUILD@` in place of its hash and `@LIBRARY@` in place of the library's name.
pub fn write(all: &Declarations) -> String {
    let mut text = String::new();
    for (name, declared) in &all.types {
        text += &match declared {
            Type::Enum(_, variants) => {
                let mut names = Names::without("");
                let variants: Vec<_> = variants.iter().map(|it| names.take(&pascal(it))).collect();
                format!("    public enum {name} : byte {{ {} }}\n\n", variants.join(", "))
            }
            _ => {
                let members = fields(all, name, declared) + &helpers(all, name, declared);
                structure(name, measure(declared).0, &members)
            }
        };
    }
    let mut entity = fields(all, "Entity", &all.head);
    let at = all.state_offset;
    if let [(_, only)] = &all.kinds[..] {
        entity += &format!("        [FieldOffset({at})] public {} State;\n", type_name(all, only));
    } else {
        let mut names = Names::without("");
        for (name, kind) in &all.kinds {
            let (name, of) = (names.take(&pascal(name)), type_name(all, kind));
            entity += &format!(
                "        [FieldOffset({at})] private readonly {of} as{name};
        public readonly {of} As{name} => Kind == Kind.{name} ? as{name} : throw Native.WrongKind(Kind, Kind.{name});\n"
            );
        }
    }
    text += structure("Entity", all.entity_size, &entity).trim_end();
    include_str!("templates/Foretick.cs")
        .replace("@INPUT@", &type_name(all, &all.input))
        .replace("@ENTITY_SIZE@", &all.entity_size.to_string())
        .replace("@GAME@", &pascal(&all.game))
        .replace("@TYPES@", &text)
}

fn pascal(name: &str) -> String {
    identifier(&identifier(name, "item").to_upper_camel_case(), "Item")
}

fn structure(name: &str, size: usize, members: &str) -> String {
    format!(
        "    [StructLayout(LayoutKind.Explicit, Size = {size})]
    public struct {name}\n    {{\n{members}    }}\n\n"
    )
}

fn fields(all: &Declarations, name: &str, declared: &Type) -> String {
    let mut names = Names::without(&format!("{name} {INHERITED}"));
    let line = |part: crate::layout::Member| {
        let (of, name) = (type_name(all, part.declared), names.take(&pascal(&part.name)));
        format!("        [FieldOffset({})] public {of} {name};\n", part.offset)
    };
    members(declared).into_iter().map(line).collect()
}

/// A vector's constructor, an option's conversion from its value, and an array's indexer.
fn helpers(all: &Declarations, name: &str, declared: &Type) -> String {
    match declared {
        Type::Vector(..) | Type::Rotation => {
            let parts = declared.parts();
            let takes = parts.iter().map(|(axis, _, of)| format!("{} {axis}", type_name(all, of)));
            let sets = parts.iter().map(|(axis, ..)| format!(" {} = {axis};", pascal(axis)));
            let (takes, sets) = (takes.collect::<Vec<_>>().join(", "), sets.collect::<String>());
            format!("        public {name}({takes}) {{{sets} }}\n")
        }
        Type::Optional(value) => format!(
            "        public static implicit operator {name}({} value) => new {name} {{ IsSome = true, Value = value }};\n",
            type_name(all, value)
        ),
        Type::Array(count, item) => {
            let each = |case: fn(usize) -> String| (0..*count).map(case).collect::<String>();
            let (of, beyond) = (type_name(all, item), "throw new IndexOutOfRangeException()");
            let gets = each(|at| format!("{at} => Item{at}, "));
            let sets = each(|at| format!("case {at}: Item{at} = value; break; "));
            format!(
                "        public const int Length = {count};
        public {of} this[int index]
        {{
            readonly get => index switch {{ {gets}_ => {beyond} }};
            set {{ switch (index) {{ {sets}default: {beyond}; }} }}
        }}\n"
            )
        }
        _ => String::new(),
    }
}

fn type_name(all: &Declarations, declared: &Type) -> String {
    let number = match *declared {
        Type::Bool => "bool",
        Type::Float(32) => "float",
        Type::Float(_) => "double",
        Type::Integer { bits, signed } => {
            let names =
                [["byte", "sbyte"], ["ushort", "short"], ["uint", "int"], ["ulong", "long"]];
            names[bits.ilog2() as usize - 3][usize::from(signed)]
        }
        _ => return all.name(declared),
    };
    number.into()
}
