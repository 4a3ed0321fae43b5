//! One open match, and the memory that it lends to C. The header says what each field means.

use std::ffi::c_char;

use foretick::Owner;
use foretick::engine::Phase;
use foretick::engine::dynamic::{AnyMatch, AnyNotice, MAX_LANES, Value, explain};

use crate::declarations;
use crate::library::Library;

#[repr(C)]
pub struct Frame {
    replay_seconds: f64,
    replay_duration: f64,
    phase: u32,
    progress: f32,
    player: u32,
    entity_count: u32,
    entities: *const u8,
    reason: *const c_char,
    message: *const c_char,
}

#[repr(C)]
#[derive(Default)]
pub struct Notice {
    id: u64,
    entity: u64,
    from: [f64; 3],
    to: [f64; 3],
    distance: f64,
    kind: u32,
    tick: u32,
    age: u32,
    player: u32,
    owner: u32,
    has_entity: u32,
    name_length: u32,
    json_length: u32,
    name: *const c_char,
    json: *const c_char,
}

/// Text that C reads until it is next set.
#[derive(Default)]
pub struct Lent(String);

impl Lent {
    pub fn set(&mut self, text: impl std::fmt::Display) -> *const c_char {
        use std::fmt::Write;
        self.0.clear();
        write!(self.0, "{text}\0").ok();
        self.get()
    }

    pub fn get(&self) -> *const c_char {
        if self.0.is_empty() { c"".as_ptr() } else { self.0.as_ptr().cast() }
    }

    fn length(&self) -> u32 {
        self.0.len().saturating_sub(1) as u32
    }
}

pub struct Instance {
    pub played: Box<dyn AnyMatch>,
    /// The entities, and up to 7 bytes before them that align them.
    entities: Vec<u8>,
    farewell: [Lent; 2],
    notice: [Lent; 2],
    pub shared: Lent,
    pub setup: Lent,
}

impl Instance {
    pub fn new(played: Box<dyn AnyMatch>) -> Self {
        let (entities, farewell, notice, shared, setup) = Default::default();
        Self { played, entities, farewell, notice, shared, setup }
    }

    pub fn update(&mut self, library: &Library, input: &[f64; MAX_LANES]) -> Frame {
        self.played.update(input);
        let (status, size) = (self.played.status(), library.declarations.entity_size);
        self.entities.clear();
        self.entities.resize(status.entities * size + 7, 0);
        let start = self.entities.as_ptr().align_offset(8);
        let mut places = self.entities[start..].chunks_exact_mut(size);
        self.played.entities(&mut |entity| {
            let Some(bytes) = places.next() else { return };
            let head = declarations::head(entity);
            library.head.iter().for_each(|scalar| scalar.write(&head, bytes));
            library.kinds[entity.kind]
                .iter()
                .for_each(|scalar| scalar.write(&entity.numbers, bytes));
        });
        let [reason, message] = &mut self.farewell;
        let (reason, message) = match status.farewell {
            Some(why) => (reason.set(format_args!("{:?}", why.reason())), message.set(why)),
            None => (c"".as_ptr(), c"".as_ptr()),
        };
        let (replay_seconds, replay_duration) = status.replay_time.unwrap_or_default();
        Frame {
            replay_seconds,
            replay_duration,
            phase: match status.phase {
                Phase::Playing => 1,
                Phase::Loading => 2,
                Phase::Reconnecting => 3,
                Phase::Ended => 4,
                _ => 0,
            },
            progress: status.progress,
            player: status.player.map_or(0, |player| player.0),
            entity_count: status.entities as u32,
            entities: self.entities[start..].as_ptr(),
            reason,
            message,
        }
    }

    pub fn poll(&mut self) -> Notice {
        let (mut out, mut name, mut json) = (Notice::default(), "", Value::Null);
        let notice = self.played.poll();
        let mut entity = None;
        match &notice {
            None => {}
            Some(AnyNotice::MapChanged) => out.kind = 1,
            Some(AnyNotice::Event { tick, event }) => {
                (out.kind, out.tick, json) = (2, tick.0, event.clone());
            }
            Some(AnyNotice::Effect { id, tick, by, effect, age }) => {
                (out.kind, out.id, out.tick, out.age) = (3, *id, tick.0, *age);
                (entity, json) = (Some(*by), effect.clone());
            }
            Some(AnyNotice::Cancelled(id)) => (out.kind, out.id) = (4, *id),
            Some(AnyNotice::Shared(key)) => {
                (out.kind, name, json) = (5, key.name(), self.played.shared(key.owner, key.name()));
                match key.owner {
                    Owner::Player(player) => (out.owner, out.player) = (1, player.0),
                    Owner::Entity(id) => (out.owner, entity) = (2, Some(id)),
                    _ => {}
                }
            }
            Some(AnyNotice::Shot(shot)) => {
                let distance = shot.hit.map_or(shot.ray.range, |hit| hit.distance);
                (out.kind, out.tick, out.distance) = (6, shot.tick.0, distance.into());
                (out.from, out.to) = (shot.ray.origin.into(), shot.ray.at(distance).into());
                entity = shot.victim();
            }
            Some(AnyNotice::Corrected(correction)) => {
                let (cause, player, fields) = explain(&correction.cause);
                (out.kind, out.tick, out.distance) = (7, correction.tick.0, correction.distance);
                (name, json) = (cause, fields.into());
                out.player = player.map_or(0, |player| player.0);
            }
        }
        (out.has_entity, out.entity) = entity.map_or((0, 0), |id| (1, id.0));
        let [lent_name, lent_json] = &mut self.notice;
        (out.name, out.json) = (lent_name.set(name), lent_json.set(json));
        (out.name_length, out.json_length) = (lent_name.length(), lent_json.length());
        out
    }
}
