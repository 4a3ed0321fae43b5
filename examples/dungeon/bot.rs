//! A bot that gets ready, greets its team, takes the chests in its way and makes for the exit.

use std::collections::VecDeque;

use foretick::Bot;
use foretick::glam::Vec2;

use crate::game::{Dungeon, Event, Profile, Stick, Thing};
use crate::map::Map;

#[derive(Default)]
pub struct Brain {
    /// Whether it has said that it is ready, and its profile does not show that yet.
    has_asked: bool,
}

impl Brain {
    pub fn think(&mut self, map: &Map, bot: &mut Bot<Dungeon>) -> Stick {
        let Some(&Thing::Hero { at }) = bot.me() else { return Stick::default() };
        let is_awaited = map.name == "lobby"
            && bot.shared().get(bot.player).is_some_and(|me: Profile| !me.ready);
        if is_awaited && !self.has_asked {
            bot.send(Event::Say { text: "Let's go.".into(), to_team: true });
            bot.send(Event::Ready);
        }
        self.has_asked = is_awaited;
        let chest = |thing: Thing| if let Thing::Chest { at } = thing { Some(at) } else { None };
        let chests = bot.scene().entities().iter().filter_map(|thing| chest(thing.state));
        let goal = chests.min_by(|a, b| a.x.total_cmp(&b.x)).or(map.find(b'X').next());
        let next = goal.and_then(|goal| next_tile(map, at.round(), goal));
        Stick { way: next.map_or(Vec2::ZERO, |next| ((next - at) * 4.0).clamp_length_max(1.0)) }
    }
}

/// Searches outward from `goal` for the tile next to `from`.
fn next_tile(map: &Map, from: Vec2, goal: Vec2) -> Option<Vec2> {
    let (mut frontier, mut seen) = (VecDeque::from([goal]), vec![goal]);
    while let Some(tile) = frontier.pop_front() {
        for next in [Vec2::X, Vec2::Y, -Vec2::X, -Vec2::Y].map(|way| tile + way) {
            if next == from || tile == from {
                return Some(tile);
            } else if map.tile(next) != b'#' && !seen.contains(&next) {
                seen.push(next);
                frontier.push_back(next);
            }
        }
    }
    None
}
