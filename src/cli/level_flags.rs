//! The flags that say how a level file is read.

use std::path::Path;

use foretick_level::{Convention, LoadError, LoadOptions, Loaded, Selection, UpAxis};
use foretick_proto::setup::{MAX_SETUP_BYTES, PackedSetup};
use foretick_proto::text::plain;

use super::{WrongCall, config};
use crate::arena::{STOPS_MOVERS, STOPS_SHOTS};
use crate::movement::{Geometry, Layers};

// As a doc comment, this would become the description of a command that flattens it.
#[derive(Clone, Debug, clap::Args)]
pub(crate) struct LevelFlags {
    /// Metres per unit of the level file, such as 0.01 for centimetres
    #[arg(long, default_value = "1", value_name = "FACTOR", value_parser = parse_scale, allow_negative_numbers = true)]
    scale: f64,
    /// The axis that points up in the level file: y or z
    #[arg(long, default_value = "y", value_name = "AXIS", value_parser = parse_up_axis)]
    up_axis: UpAxis,
    /// Only nodes whose names match, such as 'Wall*', are solid; repeat it for more
    #[arg(long, value_name = "PATTERN")]
    only: Vec<String>,
    /// Leave out the nodes whose names match, such as '*bush*'; repeat it for more
    #[arg(long, value_name = "PATTERN")]
    skip: Vec<String>,
    /// The nodes that match stop only `movers`, or only `shots`; repeat it for more
    #[arg(long, value_name = "PATTERN=WHAT", value_parser = parse_layer)]
    layer: Vec<(String, Layers)>,
    /// Go by the names that an engine gives collision meshes: godot (-col) or unreal (UCX_)
    #[arg(long, value_name = "ENGINE", value_parser = parse_convention)]
    pub(super) convention: Option<Convention>,
}

impl LevelFlags {
    /// For a run on the built-in level, where they would have no effect.
    pub(super) fn refuse_if_set(&self) -> Result<(), WrongCall> {
        let flags = [
            ("scale", self.scale != 1.0),
            ("up-axis", self.up_axis != UpAxis::Y),
            ("only", !self.only.is_empty()),
            ("skip", !self.skip.is_empty()),
            ("layer", !self.layer.is_empty()),
            ("convention", self.convention.is_some()),
        ];
        let Some((flag, _)) = flags.into_iter().find(|&(_, is_set)| is_set) else { return Ok(()) };
        Err(config::refuse(flag, format!("--{flag} is for a level file, and there is no --level")))
    }

    pub(crate) fn load(&self, file: &Path) -> Result<Loaded, LoadError> {
        let (mut options, mut selection) = (LoadOptions::default(), Selection::default());
        (options.scale, options.up_axis) = (self.scale, self.up_axis);
        (selection.only, selection.skip) = (self.only.clone(), self.skip.clone());
        (selection.layers, selection.convention) = (self.layer.clone(), self.convention);
        let loaded = foretick_level::load_with_nodes(file, &options, &selection)?;
        for pattern in &loaded.unmatched {
            warn(file, format!("no name matches `{pattern}`"));
        }
        Ok(loaded)
    }
}

pub(super) fn warn(file: &Path, cause: impl std::fmt::Display) {
    eprintln!("warning: {}", plain(&format!("{}: {cause}", file.display()), 1000));
}

/// Says why a server could not send this level to its clients.
pub(super) fn check_usable(geometry: &Geometry) -> Result<(), String> {
    let meshes = || geometry.meshes.iter().map(|(mesh, _)| mesh);
    if let Some(far) =
        meshes().flat_map(|mesh| &mesh.vertices).find(|vertex| vertex.abs().max_element() > 1e5)
    {
        return Err(format!("the vertex {far} is over 100 km from the origin: check the scale"));
    }
    // A vertex or a triangle takes at most 16 bytes, so most levels need not be packed to know.
    if meshes().map(|mesh| 16 * (mesh.vertices.len() + mesh.triangles.len())).sum::<usize>()
        < MAX_SETUP_BYTES
    {
        return Ok(());
    }
    PackedSetup::pack_value(geometry)
        .map(drop)
        .map_err(|error| format!("the level is too large to send: {}", error.0))
}

fn parse_scale(text: &str) -> Result<f64, &'static str> {
    let scale = text.parse::<f64>().ok().filter(|scale| scale.is_finite() && *scale > 0.0);
    scale.ok_or("expected a number above zero")
}

fn parse_up_axis(text: &str) -> Result<UpAxis, &'static str> {
    match text {
        "y" | "Y" => Ok(UpAxis::Y),
        "z" | "Z" => Ok(UpAxis::Z),
        _ => Err("expected y or z"),
    }
}

fn parse_layer(text: &str) -> Result<(String, Layers), &'static str> {
    match text.rsplit_once('=') {
        Some((pattern, "movers")) => Ok((pattern.into(), STOPS_MOVERS)),
        Some((pattern, "shots")) => Ok((pattern.into(), STOPS_SHOTS)),
        _ => Err("expected PATTERN=movers or PATTERN=shots"),
    }
}

fn parse_convention(text: &str) -> Result<Convention, &'static str> {
    match text.to_lowercase().as_str() {
        "godot" => Ok(Convention::Godot),
        "unreal" => Ok(Convention::Unreal),
        _ => Err("expected godot or unreal"),
    }
}
