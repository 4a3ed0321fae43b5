//! `foretick level`: what a level file holds, as the simulation sees it.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use foretick_level::{Convention, Loaded, Node};
use foretick_proto::text::plain;
use serde::Serialize;

use super::level_flags::{LevelFlags, check_usable, warn};
use crate::arena::{STOPS_MOVERS, STOPS_SHOTS};
use crate::glam::Vec3;
use crate::movement::Mesh;

/// The nodes that are listed, unless all are asked for.
const FEW_NODES: usize = 30;

/// Measure the collision mesh of a level file, or export it
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A glTF, GLB or OBJ file
    file: PathBuf,
    #[command(flatten)]
    options: LevelFlags,
    /// List every node, and not only the first 30; with --json, as `nodes`
    #[arg(long)]
    nodes: bool,
    /// Write the collision mesh to this OBJ file
    #[arg(long, value_name = "OUT.obj")]
    export: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Summary {
    triangles: usize,
    bounds: [Vec3; 2],
    area: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes: Option<Vec<Row>>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    depth: usize,
    triangles: u64,
    stops: &'static str,
}

/// The nodes that have triangles, and those above them.
fn rows(nodes: &[Node]) -> Vec<Row> {
    let mut is_listed: Vec<_> = nodes.iter().map(|node| node.triangles > 0).collect();
    for (index, node) in nodes.iter().enumerate().rev() {
        node.parent.into_iter().for_each(|parent| is_listed[parent] |= is_listed[index]);
    }
    let mut depths = Vec::<usize>::new();
    nodes.iter().for_each(|node| depths.push(node.parent.map_or(0, |parent| depths[parent] + 1)));
    let row = |((node, depth), _): ((&Node, usize), bool)| Row {
        name: node.names.iter().find(|name| !name.is_empty()).cloned().unwrap_or_default(),
        depth,
        triangles: node.triangles,
        stops: match node.layers {
            None => "nothing",
            Some(STOPS_MOVERS) => "movers",
            Some(STOPS_SHOTS) => "shots",
            Some(_) => "all",
        },
    };
    nodes.iter().zip(depths).zip(is_listed).filter(|listed| listed.1).map(row).collect()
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
        Self { triangles: mesh.triangles.len(), bounds, area: areas.sum(), nodes: None }
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let Loaded { geometry, nodes, .. } = args.options.load(&args.file)?;
    if let Err(cause) = check_usable(&geometry) {
        warn(&args.file, format!("a server would refuse it: {cause}"));
    }
    let mut mesh = Mesh::default();
    for (part, _) in geometry.meshes {
        let first = mesh.vertices.len() as u32;
        mesh.triangles
            .extend(part.triangles.iter().map(|corners| corners.map(|corner| first + corner)));
        mesh.vertices.extend(part.vertices);
    }
    if let Some(path) = &args.export {
        export(&mesh, &args.file, path)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let (mut summary, rows) = (Summary::of(&mesh), rows(&nodes));
    let mut out = io::stdout().lock();
    if args.json {
        summary.nodes = args.nodes.then_some(rows);
        writeln!(out, "{}", serde_json::to_string(&summary)?)?;
    } else {
        let [low, high] = summary.bounds;
        let size = high - low;
        writeln!(out, "triangles  {}", summary.triangles)?;
        writeln!(out, "bounds     {low:.3} to {high:.3}")?;
        writeln!(out, "size       {:.3} x {:.3} x {:.3} m", size.x, size.y, size.z)?;
        writeln!(out, "area       {:.3} m²", summary.area)?;
        list(&mut out, &rows, if args.nodes { rows.len() } else { FEW_NODES })?;
        let named = nodes
            .iter()
            .find_map(|node| Some((Convention::of(node)?, plain(node.names.first()?, 80))));
        if let (Some((convention, name)), None) = (named, args.options.convention) {
            let flag = format!("{convention:?}").to_lowercase();
            writeln!(
                out,
                "\nNames such as `{name}` follow {convention:?}'s convention. To go by it, add --convention {flag}"
            )?;
        }
    }
    Ok(())
}

fn list(out: &mut impl Write, rows: &[Row], most: usize) -> io::Result<()> {
    if rows.iter().all(|row| row.name.is_empty()) {
        return Ok(());
    }
    writeln!(out, "\ntriangles  stops    node")?;
    for Row { name, depth, triangles, stops } in rows.iter().take(most) {
        let (indent, stops) =
            ("  ".repeat(*depth.min(&20)), if *triangles > 0 { stops } else { "" });
        let name = if name.is_empty() { "(no name)".into() } else { plain(name, 200) };
        writeln!(out, "{triangles:9}  {stops:7}  {indent}{name}")?;
    }
    match rows.len().saturating_sub(most) {
        0 => Ok(()),
        more => writeln!(out, "and {more} more, which --nodes lists"),
    }
}

fn export(mesh: &Mesh, source: &Path, path: &Path) -> anyhow::Result<()> {
    let is_source = path.canonicalize().is_ok_and(|path| source.canonicalize().ok() == Some(path));
    ensure!(!is_source, "it is the level itself, which would lose all but its triangles");
    Ok(foretick_level::write_obj(mesh, File::create(path)?)?)
}
