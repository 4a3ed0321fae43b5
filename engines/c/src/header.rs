//! Writes the C header.

use foretick::engine::dynamic::Type;

use crate::declarations::{Declarations, Names, identifier};
use crate::layout::{measure, members};

/// The keywords of C and C++ that Rust allows as names, and macros of common system headers.
const KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl \
    concept const const_cast consteval constexpr constinit continue decltype default delete do double dynamic_cast \
    else enum errno explicit export extern false far float for friend goto if inline int linux long mutable \
    namespace near new noexcept not not_eq nullptr operator or or_eq private protected public register \
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch \
    template this thread_local throw true try typedef typeid typename typeof union unix unsigned using virtual void \
    volatile while xor xor_eq NULL";

/// The header, with `@BUILD@` in place of its hash.
pub fn write(all: &Declarations) -> String {
    let (game, mut text) = (&all.game, String::new());
    let size = |name: &str, size| format!("FORETICK_SIZE({game}_{name}, {size});\n\n");
    for (name, declared) in &all.types {
        match declared {
            Type::Array(..) => {}
            Type::Enum(_, variants) => {
                text += &format!("typedef uint8_t {game}_{name};\nenum {{\n");
                for variant in variants {
                    text += &format!("    {game}_{name}_{},\n", identifier(variant, "_"));
                }
                text += "};\n\n";
            }
            _ => {
                let (members, size) = (body(all, declared), size(name, measure(declared).0));
                text += &format!("typedef struct {{\n{members}}} {game}_{name};\n{size}");
            }
        }
    }
    let state = match &all.kinds[..] {
        [(_, only)] => format!("    {};\n", member(all, only, "state")),
        kinds => {
            let mut names = Names::without(KEYWORDS);
            let lines = kinds.iter().map(|(name, kind)| {
                format!("        {};\n", member(all, kind, &names.take(&identifier(name, "_"))))
            });
            format!("    union {{\n{}    }} state;\n", lines.collect::<String>())
        }
    };
    text += &format!("typedef struct {{\n{}{state}}} {game}_Entity;\n", body(all, &all.head));
    text += size("Entity", all.entity_size).trim_end();
    include_str!("templates/foretick.h")
        .replace("@INPUT@", &type_name(all, &all.input))
        .replace("@GAME@", game)
        .replace("@TYPES@", &text)
}

fn body(all: &Declarations, declared: &Type) -> String {
    let mut names = Names::without(KEYWORDS);
    let lines = members(declared).into_iter().map(|part| {
        let name = names.take(&identifier(&part.name, "_"));
        format!("    {};\n", member(all, part.declared, &name))
    });
    if declared.lanes() == 0 { "    uint8_t unused;\n".into() } else { lines.collect() }
}

fn member(all: &Declarations, declared: &Type, name: &str) -> String {
    match declared {
        Type::Array(count, item) => member(all, item, &format!("{name}[{count}]")),
        _ => format!("{} {name}", type_name(all, declared)),
    }
}

fn type_name(all: &Declarations, declared: &Type) -> String {
    match *declared {
        Type::Bool => "bool".into(),
        Type::Integer { bits, signed } => format!("{}int{bits}_t", if signed { "" } else { "u" }),
        Type::Float(32) => "float".into(),
        Type::Float(_) => "double".into(),
        _ => format!("{}_{}", all.game, all.name(declared)),
    }
}
