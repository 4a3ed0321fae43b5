//! Which of a file's nodes are solid, and in which layers.

use std::collections::HashSet;

use foretick_shared_sim::movement::Layers;
use wildmatch::WildMatch;

/// Chooses among a glTF file's nodes, or an OBJ file's objects and groups. By default all are solid.
///
/// A pattern matches a whole name in any case, with `*` for any text and `?` for one character. It
/// takes in all that is below the node too, and a node also goes by the name of its mesh.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// If there are any, only what matches one is solid.
    pub only: Vec<String>,
    /// What matches one is left out.
    pub skip: Vec<String>,
    /// What matches a pattern is solid in its layers, whatever `only` and `convention` say. The nearest
    /// node's first match counts. All else is in [`Layers::LEVEL`].
    pub layers: Vec<(String, Layers)>,
    /// An engine's way of naming what is solid.
    pub convention: Option<Convention>,
}

/// An engine's way of marking collision meshes by their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Convention {
    /// Only `-col`, `-colonly`, `-convcol` and `-convcolonly` are solid, so `-navmesh` is not. Nor is
    /// anything at or below `-noimp`.
    Godot,
    /// `UCX_Name`, or `UBX_`, `UCP_` or `USP_`, is solid in place of the mesh `Name`. Others stay solid.
    Unreal,
}

/// A glTF node, or an OBJ object or group.
#[derive(Clone, Debug, Default)]
pub struct Node {
    /// Its own name, which may be empty, and any others that it goes by.
    pub names: Vec<String>,
    /// Its parent's place in the list, which is earlier.
    pub parent: Option<usize>,
    /// Its own, with every instance and any that have no area.
    pub triangles: u64,
    /// Its layers, if it is solid.
    pub layers: Option<Layers>,
}

const GODOT_SOLID: [&str; 4] = ["col", "colonly", "convcol", "convcolonly"];

/// Godot takes `-`, `_` and `$` before a suffix, in any case, and Blender's `.001` after it.
fn has_godot_suffix(node: &Node, suffixes: &[&str]) -> bool {
    node.names.iter().any(|name| {
        let stem =
            name.trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | '_' | ' '));
        let suffix = stem.rsplit_once(['-', '_', '$']).map(|(_, suffix)| suffix);
        suffix.is_some_and(|suffix| suffixes.iter().any(|known| known.eq_ignore_ascii_case(suffix)))
    })
}

/// What follows the prefix of a collision mesh for Unreal.
fn after_unreal_prefix(node: &Node) -> Option<&str> {
    let (prefix, rest) = node.names.first()?.split_once('_')?;
    ["UCX", "UBX", "UCP", "USP"].contains(&prefix).then_some(rest)
}

impl Convention {
    /// The convention that a node's name follows, if any.
    #[doc(hidden)]
    pub fn of(node: &Node) -> Option<Self> {
        if has_godot_suffix(node, &GODOT_SOLID) || has_godot_suffix(node, &["noimp", "navmesh"]) {
            return Some(Self::Godot);
        }
        after_unreal_prefix(node).map(|_| Self::Unreal)
    }
}

/// What a node hands down to those below it.
#[derive(Clone, Copy, Default)]
struct Inherited {
    is_chosen: bool,
    is_skipped: bool,
    layers: Option<Layers>,
}

impl Selection {
    /// Sets each node's layers, and returns the patterns that match none.
    pub(crate) fn apply(&self, nodes: &mut [Node]) -> Vec<String> {
        let texts = self
            .only
            .iter()
            .chain(&self.skip)
            .chain(self.layers.iter().map(|(pattern, _)| pattern));
        let mut patterns: Vec<_> =
            texts.map(|text| (text, WildMatch::new_case_insensitive(text), false)).collect();
        // A mesh can have several hulls: `UCX_Name_00`, `UCX_Name_01` and so on.
        let names: HashSet<&str> =
            nodes.iter().filter_map(|node| Some(node.names.first()?.as_str())).collect();
        let replaced: HashSet<String> = (nodes.iter().filter_map(after_unreal_prefix))
            .map(|rest| match names.contains(rest) {
                true => rest,
                false => {
                    rest.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches(['_', '.'])
                }
            })
            .map(String::from)
            .collect();
        let mut handed_down = Vec::<Inherited>::with_capacity(nodes.len());
        for node in nodes {
            let mut state = node.parent.map(|parent| handed_down[parent]).unwrap_or_default();
            for (index, (_, pattern, has_matched)) in patterns.iter_mut().enumerate().rev() {
                if node.names.iter().any(|name| pattern.matches(name)) {
                    *has_matched = true;
                    match index.checked_sub(self.only.len() + self.skip.len()) {
                        Some(index) => state.layers = Some(self.layers[index].1),
                        None if index < self.only.len() => state.is_chosen = true,
                        None => state.is_skipped = true,
                    }
                }
            }
            let is_solid = match self.convention {
                None => true,
                Some(Convention::Godot) => {
                    state.is_skipped |= has_godot_suffix(node, &["noimp"]);
                    has_godot_suffix(node, &GODOT_SOLID)
                }
                Some(Convention::Unreal) => {
                    node.names.first().is_none_or(|name| !replaced.contains(name))
                }
            };
            let plain =
                (is_solid && (state.is_chosen || self.only.is_empty())).then_some(Layers::LEVEL);
            node.layers = state.layers.or(plain).filter(|_| !state.is_skipped);
            handed_down.push(state);
        }
        patterns.into_iter().filter(|pattern| !pattern.2).map(|pattern| pattern.0.clone()).collect()
    }
}
