//! The types that the header and the wrapper declare for a game, each under a name of its own.

use std::collections::BTreeSet;

use foretick::Figures;
use foretick::engine::dynamic::{AnyEntity, AnyGame, Type, split_lanes};
use heck::ToUpperCamelCase;

use crate::layout::measure;

/// The wrapper's own types, and those of .NET that it uses.
const TAKEN: &str = "Entity Match Native Notice NoticeType Options Owner OwnerType Phase ForetickException \
    Array Encoding Exception IntPtr Marshal MemoryMarshal Math Span System";

/// Gives out names, and adds `_` to one that is taken.
pub struct Names(BTreeSet<String>);

impl Names {
    pub fn without(taken: &str) -> Self {
        Self(taken.split_whitespace().map(Into::into).collect())
    }

    pub fn take(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while !self.0.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}

/// A Rust identifier without its `r#`, and with `prefix` if it is a number.
pub fn identifier(name: &str, prefix: &str) -> String {
    let name = name.trim_start_matches("r#");
    match name.starts_with(|first: char| first.is_alphabetic() || first == '_') {
        true => name.to_owned(),
        false => format!("{prefix}{name}"),
    }
}

pub struct Declarations {
    /// The game's name, as an identifier.
    pub game: String,
    /// Every type but the numbers, each after those that it holds.
    pub types: Vec<(String, Type)>,
    pub input: Type,
    pub kinds: Vec<(String, Type)>,
    /// What an entity has before its state.
    pub head: Type,
    pub figures: Type,
    pub state_offset: usize,
    pub entity_size: usize,
}

impl Declarations {
    pub fn of(game: &AnyGame) -> Self {
        let unsigned = |bits| Type::Integer { bits, signed: false };
        // The kinds are named for as long as the library is loaded, which `Type` asks for.
        let kinds = game.kinds.iter().map(|(name, _)| &*name.clone().leak()).collect();
        let head = vec![
            ("id", unsigned(64)),
            ("player", unsigned(32)),
            ("kind", Type::Enum("Kind", kinds)),
            ("teleports", unsigned(8)),
            ("has_position", Type::Bool),
            ("has_rotation", Type::Bool),
            ("position", Type::Vector(3, Type::Float(64).into())),
            ("rotation", Type::Rotation),
        ];
        let figures = figures(&Figures::default()).map(|(name, _)| (name, Type::Float(64)));
        let head = Type::Record("Entity", head);
        let state_size = game.kinds.iter().map(|(_, kind)| measure(kind).0).max().unwrap_or(0);
        let name = game.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let mut all = Self {
            game: identifier(name.trim_matches('_'), "game"),
            types: Vec::new(),
            input: game.input.clone(),
            kinds: game.kinds.clone(),
            figures: Type::Record("Figures", figures.into()),
            state_offset: measure(&head).0,
            entity_size: (measure(&head).0 + state_size).next_multiple_of(8),
            head: head.clone(),
        };
        let (mut names, figures) = (Names::without(TAKEN), all.figures.clone());
        let fixed = head.parts().into_iter().map(|(.., part)| part).chain([&figures, &game.input]);
        for declared in fixed.chain(game.kinds.iter().map(|(_, kind)| kind)) {
            all.add(declared, &mut names);
        }
        all
    }

    fn add(&mut self, declared: &Type, names: &mut Names) {
        if self.types.iter().any(|(_, known)| known == declared) {
            return;
        }
        declared.parts().into_iter().for_each(|(.., part)| self.add(part, names));
        let wanted = match declared {
            Type::Bool | Type::Integer { .. } | Type::Float(_) => return,
            Type::Enum(name, _) | Type::Record(name, _) => name.to_upper_camel_case(),
            Type::Vector(count, axis) => match **axis {
                Type::Float(32) => format!("Vec{count}"),
                Type::Float(_) => format!("DVec{count}"),
                _ => format!("IVec{count}"),
            },
            Type::Rotation => "Quat".into(),
            Type::Optional(value) => format!("Optional{}", self.name(value)),
            Type::Array(count, item) => format!("{}Array{count}", self.name(item)),
        };
        self.types.push((names.take(&wanted), declared.clone()));
    }

    /// The name of one of its types. A number has its Rust name, with a capital.
    pub fn name(&self, declared: &Type) -> String {
        match *declared {
            Type::Bool => "Bool".into(),
            Type::Integer { bits, signed } => format!("{}{bits}", if signed { 'I' } else { 'U' }),
            Type::Float(bits) => format!("F{bits}"),
            _ => {
                let known = self.types.iter().find(|(_, known)| known == declared);
                known.expect("a type is added before it is named").0.clone()
            }
        }
    }
}

/// The lanes of [`Declarations::head`].
#[inline]
pub fn head(entity: &AnyEntity) -> [f64; 14] {
    let mut lanes = [0.0; 14];
    split_lanes(64, entity.id.0.cast_signed(), &mut lanes);
    split_lanes(32, entity.player.map_or(0, |player| player.0.into()), &mut lanes[2..]);
    (lanes[3], lanes[4]) = (entity.kind as f64, entity.teleports.into());
    (lanes[5], lanes[6]) = (entity.position.is_some().into(), entity.rotation.is_some().into());
    entity.position.unwrap_or_default().write_to_slice(&mut lanes[7..]);
    entity.rotation.unwrap_or_default().as_dquat().write_to_slice(&mut lanes[10..]);
    lanes
}

/// The fields of [`Declarations::figures`].
pub fn figures(figures: &Figures) -> [(&'static str, f64); 13] {
    let corrections = figures.corrections;
    [
        ("rtt_ms", figures.rtt_ms),
        ("late_percent", figures.late_percent),
        ("starved_percent", figures.starved_percent),
        ("mean_speed", figures.mean_speed),
        ("seen_players", figures.seen_players),
        ("update_hz", figures.update_hz),
        ("down_bytes_per_second", figures.down_bytes_per_second),
        ("up_bytes_per_second", figures.up_bytes_per_second),
        ("websocket_percent", figures.websocket_percent),
        ("late_input_corrections", corrections.late_input as f64),
        ("outside_corrections", corrections.outside as f64),
        ("wrong_guesses", corrections.wrong_guess as f64),
        ("desyncs", corrections.desync as f64),
    ]
}
