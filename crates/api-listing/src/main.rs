//! Prints every item that rustdoc documents for the `foretick` package, given the folder of its pages.
//!
//! It reads the pages, since rustdoc's JSON leaves out what a package re-exports from other crates.

use std::collections::BTreeSet;
use std::error::Error;
use std::fs;
use std::path::Path;

/// The traits that every type gets or lacks by its fields, and whose loss would break a program.
const AUTOMATIC: [&str; 2] = ["Send for", "Sync for"];

fn main() -> Result<(), Box<dyn Error>> {
    let folder =
        std::env::args_os().nth(1).ok_or("give the folder, such as target/doc/foretick")?;
    let read = |page: &str| {
        let path = Path::new(&folder).join(page);
        fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))
    };
    let index = read("all.html")?;
    let pages: BTreeSet<_> = parts(&index, "<ul class=\"all-items\">", "</ul>")
        .flat_map(|list| parts(list, "<a href=\"", "</a>"))
        .filter_map(|link| link.split_once("\">"))
        .map(|(page, name)| (name, page))
        .collect();
    if pages.is_empty() {
        return Err("the index lists no items: rustdoc's pages have changed".into());
    }
    for (name, page) in pages {
        println!("foretick::{name}");
        let lines = describe(&read(page)?).ok_or_else(|| format!("{page} declares nothing"))?;
        lines.iter().for_each(|line| println!("    {line}"));
    }
    let prelude = read("prelude/index.html")?;
    println!("foretick::prelude");
    // A trait and its derive share a name, and rustdoc numbers the second.
    let names: BTreeSet<_> =
        parts(&prelude, "id=\"reexport.", "\"").filter(|name| !name.contains('-')).collect();
    names.iter().for_each(|name| println!("    {name}"));
    Ok(())
}

/// An item's declaration, its own methods and the traits that it has.
fn describe(page: &str) -> Option<Vec<String>> {
    let declaration = text(parts(page, "item-decl\"><code>", "</code></pre>").next()?);
    let mut lines: Vec<_> =
        declaration.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect();
    let headers = |section: &str, tags: &[&str]| -> Vec<String> {
        let start = format!("<h2 id=\"{section}");
        let body = page.split_once(&start).map_or("", |(_, rest)| rest);
        let body = body.split("<h2 id=").next().unwrap_or_default();
        let pieces = body.split("<h").filter(|piece| tags.iter().any(|tag| piece.starts_with(tag)));
        let headers =
            pieces.filter_map(|piece| parts(piece, "class=\"code-header\">", "</h").next());
        headers
            .map(|header| text(header).split_whitespace().collect::<Vec<_>>().join(" "))
            .collect()
    };
    lines.extend(headers("implementations\"", &["3", "4"]));
    let automatic = headers("synthetic-implementations\"", &["3"]).into_iter();
    let traits: BTreeSet<_> = automatic
        .filter(|header| AUTOMATIC.iter().any(|name| header.contains(name)))
        .chain(headers("trait-implementations\"", &["3"]))
        .chain(headers("foreign-impls\"", &["3"]))
        .filter(|header| !header.contains("StructuralPartialEq"))
        .collect();
    lines.extend(traits);
    Some(lines)
}

/// Each stretch of `html` between `start` and the next `end`.
fn parts<'a>(html: &'a str, start: &'a str, end: &'a str) -> impl Iterator<Item = &'a str> {
    html.split(start).skip(1).filter_map(move |rest| Some(rest.split_once(end)?.0))
}

/// What a reader sees of a declaration, without the labels of its buttons.
fn text(html: &str) -> String {
    let html = html.replace("<div class=\"where\">", " ").replace("</div>", "\n");
    let mut shown = String::new();
    for (at, piece) in html.split('<').enumerate() {
        let (tag, rest) = piece.split_once('>').filter(|_| at > 0).unwrap_or(("", piece));
        if !(tag == "span" && rest.starts_with("Show ") || rest == "ⓘ") {
            shown.push_str(rest);
        }
    }
    [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&#39;", "'"),
        ("&quot;", "\""),
        ("&nbsp;", " "),
        ("&amp;", "&"),
    ]
    .iter()
    .fold(shown, |text, (entity, character)| text.replace(entity, character))
}
