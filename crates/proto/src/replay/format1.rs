//! The types of replay format 1, as released. Files hold their fields and variants by position, so
//! this module is never edited, and uses no type from elsewhere.
//!
//! Players are `u32`, entities `u64`, and ticks `u32`.

use std::num::NonZeroU32;

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Head {
    pub game: String,
    pub version: u32,
    pub simulation: u32,
    pub fields: u32,
    pub determinism: bool,
    pub tick_rate: NonZeroU32,
    pub interval: NonZeroU32,
    pub start: u32,
    pub seed: u64,
    pub room: String,
    pub input: Vec<Kind>,
    pub state: Vec<Kind>,
    pub setup: Vec<u8>,
}

#[derive(Deserialize)]
pub struct Kind {
    pub name: String,
    pub lanes: Vec<Lane>,
}

#[derive(Deserialize)]
pub struct Lane {
    pub name: String,
    pub role: Role,
    pub unit: f64,
    pub view_shift: u8,
    pub bits: u8,
    pub min: i32,
    pub max: i32,
    pub owner: bool,
    pub axis: Option<u8>,
}

#[derive(Deserialize)]
pub enum Role {
    Smooth,
    Rotation,
    Step,
    Flag,
    Press,
}

#[derive(Deserialize)]
pub struct Chunk {
    pub world: Option<Vec<Entity>>,
    pub ticks: Vec<Tick>,
}

#[derive(Deserialize)]
pub struct Entity {
    pub id: u64,
    pub player: Option<u32>,
    pub kind: u8,
    pub life: u8,
    pub lanes: Vec<i32>,
}

#[derive(Deserialize)]
pub struct Tick {
    pub turns: Vec<Turn>,
    pub arrivals: Vec<Arrival>,
    pub rewinds: Vec<Vec<u8>>,
    pub changed: Vec<Entity>,
    pub removed: Vec<u64>,
    pub events: Vec<(Audience, Vec<u8>)>,
}

#[derive(Deserialize)]
pub struct Turn {
    pub player: u32,
    pub lanes: Vec<i32>,
    pub late: u8,
}

#[derive(Deserialize)]
pub enum Arrival {
    Join(u32, String, bool),
    Leave(u32),
    Event(u32, Vec<u8>),
    Rejoin(u32),
}

#[derive(Deserialize)]
pub enum Audience {
    All,
    Player(u32),
    Seeing(u64),
}
