//! Wavefront OBJ, of which only vertices, faces and their groups matter.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, BufWriter, Write};

use foretick_shared_sim::glam::DVec3;
use foretick_shared_sim::movement::Mesh;

use crate::Node;
use crate::builder::MeshBuilder;
use crate::error::{Problem, excerpt, refuse};
use crate::polygon::{MAX_CORNERS, Triangulator};

const MAX_VERTICES: usize = 3 * Mesh::MAX_TRIANGLES;
const MAX_GROUPS: usize = 1 << 22;

/// Writes a mesh as `v x y z` and `f a b c` lines, with the digits that read back exactly.
///
/// # Errors
///
/// If `out` cannot be written to.
pub fn write_obj(mesh: &Mesh, out: impl Write) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    for vertex in &mesh.vertices {
        // Far from the origin, the shortest digits of an f32 are off by a fraction of a millimetre
        // for a program that reads them as f64.
        let vertex = vertex.as_dvec3();
        writeln!(out, "v {} {} {}", vertex.x, vertex.y, vertex.z)?;
    }
    for triangle in &mesh.triangles {
        let [a, b, c] = triangle.map(|index| u64::from(index) + 1);
        writeln!(out, "f {a} {b} {c}")?;
    }
    out.flush()
}

pub(crate) fn read(text: &str, builder: &mut MeshBuilder) -> Result<(), Problem> {
    let mut groups = Groups::new();
    count(text, &mut groups)?;
    let layers = builder.choose(std::mem::take(&mut groups.nodes))?;
    // A face may come before its vertices, so those are all read first.
    let mut vertices = Vec::new();
    for_each_statement(text, |kind, fields| {
        if kind == Kind::Vertex {
            vertices.push(vertex(fields)?);
        }
        Ok(())
    })?;

    let mut triangulator = Triangulator::default();
    let mut corners = Vec::new();
    let (mut vertices_above, mut group, mut switches) = (0, 0, groups.switches.into_iter());
    for_each_statement(text, |kind, fields| {
        match (kind, layers[group]) {
            (Kind::Vertex, _) => vertices_above += 1,
            (Kind::Object | Kind::Group, _) => group = switches.next().unwrap_or(group),
            (Kind::Face, None) => {}
            (Kind::Face, Some(layers)) => {
                corners.clear();
                for field in fields.split_whitespace() {
                    corners.push(corner(field, &vertices, vertices_above)?);
                }
                triangulator
                    .cut(&corners)
                    .try_for_each(|triangle| builder.add(triangle, layers))?;
            }
        }
        Ok(())
    })
}

/// A file's objects, each with its groups below it. The first is for faces that come before any.
struct Groups {
    nodes: Vec<Node>,
    by_name: HashMap<(Option<usize>, String), usize>,
    object: Option<usize>,
    /// The node that each `o` and `g` statement switches to.
    switches: Vec<usize>,
}

impl Groups {
    fn new() -> Self {
        Self {
            nodes: vec![Node::default()],
            by_name: HashMap::new(),
            object: None,
            switches: Vec::new(),
        }
    }

    fn switch(&mut self, kind: Kind, name: &str) -> Result<(), Problem> {
        if self.switches.len() == MAX_GROUPS {
            refuse!("more than the limit of {MAX_GROUPS} objects and groups");
        }
        let parent = self.object.filter(|_| kind == Kind::Group);
        let node = *self.by_name.entry((parent, name.into())).or_insert_with(|| {
            // Several words may be one name, or the names of several groups.
            let words = name.split_whitespace().filter(|word| kind == Kind::Group && *word != name);
            let names = [name].into_iter().chain(words).take(16).map(String::from).collect();
            self.nodes.push(Node { names, parent, ..Node::default() });
            self.nodes.len() - 1
        });
        self.object = parent.or((kind == Kind::Object).then_some(node));
        self.switches.push(node);
        Ok(())
    }
}

/// Finds the groups and counts their triangles.
fn count(text: &str, groups: &mut Groups) -> Result<(), Problem> {
    let (mut vertices, mut triangles) = (0, 0);
    let counted = for_each_statement(text, |kind, fields| {
        match kind {
            Kind::Vertex if vertices == MAX_VERTICES => {
                refuse!("more than the limit of {MAX_VERTICES} vertices, three for each triangle")
            }
            Kind::Vertex => vertices += 1,
            Kind::Object | Kind::Group => groups.switch(kind, fields.trim())?,
            Kind::Face => {
                let corners = fields.split_whitespace().count();
                if !(3..=MAX_CORNERS).contains(&corners) {
                    refuse!("a face needs 3 to {MAX_CORNERS} corners, and this one has {corners}");
                }
                triangles += corners as u64 - 2;
                groups.nodes[groups.switches.last().map_or(0, |&node| node)].triangles +=
                    corners as u64 - 2;
            }
        }
        Ok(())
    });
    match counted {
        Ok(()) if vertices == 0 && triangles == 0 => {
            refuse!("no triangles: the file is neither glTF nor GLB, and has no OBJ vertices")
        }
        Err(problem) if vertices == 0 => Err(problem.at("not a valid glTF, GLB or OBJ file")),
        counted => counted,
    }
}

fn vertex(fields: &str) -> Result<DVec3, Problem> {
    // A weight or a colour may follow the three coordinates.
    let mut fields = fields.split_whitespace();
    let mut coordinate = || {
        let Some(field) = fields.next() else { refuse!("a vertex needs three coordinates") };
        match field.parse::<f64>() {
            Ok(value) if value.is_finite() => Ok(value),
            _ if field.contains(',') => refuse!(
                "`{}` is not a number: write a decimal point, and spaces between numbers",
                excerpt(field)
            ),
            _ => refuse!("`{}` is not a finite number", excerpt(field)),
        }
    };
    Ok(DVec3::new(coordinate()?, coordinate()?, coordinate()?))
}

/// Looks up `v`, `v/vt`, `v//vn` or `v/vt/vn`. A negative `v` counts back from the face's line.
fn corner(field: &str, vertices: &[DVec3], vertices_above: usize) -> Result<DVec3, Problem> {
    let number = field.split_once('/').map_or(field, |(number, _)| number);
    let Ok(number) = number.parse::<isize>() else {
        refuse!("`{}` is not a vertex number", excerpt(field))
    };
    let index = match number {
        0 => refuse!("there is no vertex 0: vertices count from 1"),
        1.. => Some(number.unsigned_abs() - 1),
        _ => vertices_above.checked_sub(number.unsigned_abs()),
    };
    match index.and_then(|index| vertices.get(index)) {
        Some(&vertex) => Ok(vertex),
        None if number < 0 => refuse!("there is no vertex {number}: {vertices_above} come before"),
        None => refuse!("there is no vertex {number}: the file has {}", vertices.len()),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Vertex,
    Face,
    Object,
    Group,
}

/// Hands each statement that matters to `visit`, without its keyword, and adds the line to any problem.
fn for_each_statement(
    text: &str,
    mut visit: impl FnMut(Kind, &str) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let mut lines = lines(text).zip(1_u64..);
    let mut may_continue = false;
    while let Some((line, number)) = lines.next() {
        let (keyword, fields) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let visited = match keyword {
            "v" | "V" => visit(Kind::Vertex, &continued(fields, &mut lines)),
            "f" | "F" | "fo" => visit(Kind::Face, &continued(fields, &mut lines)),
            "o" => visit(Kind::Object, fields),
            "g" => visit(Kind::Group, fields),
            _ if may_continue => Ok(()),
            _ => check_skippable(keyword),
        };
        visited.map_err(|problem| problem.at(format_args!("line {number}")))?;
        // A name can end in a backslash too, as a Windows path or half of a Shift JIS character,
        // so the line after it is never swallowed: it only need not be a statement.
        may_continue = line.ends_with('\\');
    }
    Ok(())
}

/// Exporters add statements of their own, so any plain word may start one.
fn check_skippable(keyword: &str) -> Result<(), Problem> {
    if keyword == "surf" {
        refuse!("free-form surfaces cannot be read: export the level as polygons");
    }
    let is_word = keyword.starts_with(|c: char| c.is_ascii_alphabetic())
        && keyword.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !(is_word || keyword.is_empty()) {
        refuse!("`{}` does not start an OBJ statement", excerpt(keyword));
    }
    Ok(())
}

/// Joins to `first` the lines that backslashes tie to it.
fn continued<'a>(first: &'a str, lines: &mut impl Iterator<Item = (&'a str, u64)>) -> Cow<'a, str> {
    let mut joined = Cow::Borrowed(first);
    while joined.ends_with('\\') {
        let text = joined.to_mut();
        text.pop();
        text.push(' ');
        text.push_str(lines.next().map_or("", |(line, _)| line));
    }
    joined
}

/// Lines ended by LF, CRLF or CR, without their comments and the space around them.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    // Files joined end to end have byte-order marks inside, and DOS tools end a file with Ctrl-Z.
    let is_padding = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{1a}');
    text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r')).map(move |line| {
        line.split_once('#').map_or(line, |(code, _)| code).trim_matches(is_padding)
    })
}
