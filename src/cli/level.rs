//! `foretick level`: what a level file holds, as the simulation sees it.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use foretick_level::{LoadError, LoadOptions, UpAxis};
use foretick_shared_sim::glam::Vec3;
use foretick_shared_sim::movement::Mesh;
use serde::Serialize;

use super::{WrongCall, config};

/// Measure the collision mesh of a level file, or export it
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A glTF, GLB or OBJ file
    file: PathBuf,
    #[command(flatten)]
    options: LevelOptions,
    /// Write the collision mesh to this OBJ file
    #[arg(long, value_name = "OUT.obj")]
    export: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

// How a level file's coordinates become metres with Y up. As a doc comment, this would become the
// description of a command that flattens it.
#[derive(Clone, Copy, Debug, clap::Args)]
pub(crate) struct LevelOptions {
    /// Metres per unit of the level file, such as 0.01 for centimetres
    #[arg(long, default_value = "1", value_name = "FACTOR", value_parser = parse_scale, allow_negative_numbers = true)]
    scale: f64,
    /// The axis that points up in the level file: y or z
    #[arg(long, default_value = "y", value_name = "AXIS", value_parser = parse_up_axis)]
    up_axis: UpAxis,
}

impl LevelOptions {
    /// For a run on the built-in level, where they would have no effect.
    pub(super) fn refuse_if_set(self) -> Result<(), WrongCall> {
        let flag = match self {
            Self { scale: 1.0, up_axis: UpAxis::Y } => return Ok(()),
            Self { scale: 1.0, .. } => "up-axis",
            _ => "scale",
        };
        Err(config::refuse(flag, format!("--{flag} is for a level file, and there is no --level")))
    }

    pub(crate) fn load(self, file: &Path) -> Result<Mesh, LoadError> {
        let mut options = LoadOptions::default();
        (options.scale, options.up_axis) = (self.scale, self.up_axis);
        foretick_level::load(file, &options)
    }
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

#[derive(Serialize)]
struct Summary {
    triangles: usize,
    bounds: [Vec3; 2],
    area: f64,
}

impl Summary {
    fn of(mesh: &Mesh) -> Self {
        let bounds = mesh.vertices.iter().fold([Vec3::MAX, Vec3::MIN], |[low, high], &vertex| {
            [low.min(vertex), high.max(vertex)]
        });
        let areas = mesh.triangles.iter().map(|triangle| {
            let [a, b, c] = triangle.map(|index| mesh.vertices[index as usize].as_dvec3());
            (b - a).cross(c - a).length() / 2.0
        });
        Self { triangles: mesh.triangles.len(), bounds, area: areas.sum() }
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let mesh = args.options.load(&args.file)?;
    if let Some(path) = &args.export {
        export(&mesh, &args.file, path)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let summary = Summary::of(&mesh);
    let mut out = io::stdout().lock();
    if args.json {
        writeln!(out, "{}", serde_json::to_string(&summary)?)?;
    } else {
        let [low, high] = summary.bounds;
        let size = high - low;
        writeln!(out, "triangles  {}", summary.triangles)?;
        writeln!(out, "bounds     {low:.3} to {high:.3}")?;
        writeln!(out, "size       {:.3} x {:.3} x {:.3} m", size.x, size.y, size.z)?;
        writeln!(out, "area       {:.3} m²", summary.area)?;
    }
    Ok(())
}

fn export(mesh: &Mesh, source: &Path, path: &Path) -> anyhow::Result<()> {
    let is_source = path.canonicalize().is_ok_and(|path| source.canonicalize().ok() == Some(path));
    ensure!(!is_source, "it is the level itself, which would lose all but its triangles");
    Ok(foretick_level::write_obj(mesh, File::create(path)?)?)
}
