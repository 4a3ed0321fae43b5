//! The maps. Only the server has all of them: a client is sent the one that its room is on.

use foretick::glam::{IVec2, Vec2};
use serde::{Deserialize, Serialize};

/// Each tile is a metre across: `#` is a wall, `S` the start, `D` a door, `C` a chest and `X` the exit.
#[derive(Serialize, Deserialize)]
pub struct Map {
    pub name: String,
    /// Where the exit leads.
    pub next: String,
    rows: Vec<String>,
}

impl Map {
    pub fn named(name: &str) -> Result<Self, String> {
        let (next, rows) = match name {
            "lobby" => ("crypt", ["#######", "#.....#", "#..S..#", "#.....#", "#######"]),
            "crypt" => (
                "vault",
                [
                    "###############",
                    "#...#...#C....#",
                    "#S..D.C.D...X.#",
                    "#...#...#.....#",
                    "###############",
                ],
            ),
            "vault" => (
                "lobby",
                [
                    "#################",
                    "#..C#...........#",
                    "#S..D..###..C.X.#",
                    "#...#...........#",
                    "#################",
                ],
            ),
            _ => return Err(format!("there is no map {name:?}")),
        };
        Ok(Self { name: name.into(), next: next.into(), rows: rows.map(String::from).into() })
    }

    pub fn tile(&self, at: Vec2) -> u8 {
        let IVec2 { x, y } = at.round().as_ivec2();
        let row = self.rows.get(y as usize).map(String::as_bytes);
        row.and_then(|row| row.get(x as usize).copied()).unwrap_or(b'#')
    }

    /// The centres of the tiles of one kind.
    pub fn find(&self, kind: u8) -> impl Iterator<Item = Vec2> {
        (0..).zip(&self.rows).flat_map(move |(y, row)| {
            let columns = (0..).zip(row.bytes()).filter(move |&(_, tile)| tile == kind);
            columns.map(move |(x, _)| IVec2::new(x, y).as_vec2())
        })
    }
}
