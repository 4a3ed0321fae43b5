//! What only the server decides. The rules keep most of their state in the shared values.

use foretick::glam::Vec2;
use foretick::{Audience, Owner::Room, PlayerId, Request, World};

use crate::game::{Character, Dungeon, Event, OpenedBy, Profile, Scores, Secrets, Thing};
use crate::map::Map;

pub const MOST_ITEMS: usize = 30;
const MOST_CHAT: usize = 200;
/// The seconds from everyone's being ready to the start.
const COUNTDOWN: f32 = 2.0;
const MAKES: [&str; 5] = ["Rusty", "Elven", "Cursed", "Gilded", "Ancient"];
const KINDS: [&str; 5] = ["sword", "lantern", "helmet", "potion", "map"];

pub struct Load {
    pub name: String,
}
pub struct Save {
    pub name: String,
    pub character: Character,
}
pub struct Ban {
    pub name: String,
}

impl Request for Load {
    type Answer = Character;
}
impl Request for Save {
    type Answer = ();
}
impl Request for Ban {
    type Answer = ();
}

// `share` and `request` fail only past limits that this game stays far below, and the server logs it if
// they do. So their results are dropped.

pub fn join(world: &mut World<Dungeon>, player: PlayerId) {
    let name = world.name(player).unwrap_or_default().to_owned();
    let claimed = world.claims(player).and_then(|claims| claims.get("team"));
    let team = claimed.unwrap_or_else(|| ["red", "blue"][player.0 as usize % 2].into());
    _ = world.share(player, Audience::All, &Profile { name: name.clone(), team, ready: false });
    _ = world.request(Load { name }, move |_, world, answer| match answer {
        // The player may have left meanwhile.
        Ok(_) if world.name(player).is_none() => {}
        Ok(character) => _ = world.share(player, Audience::Player(player), &character),
        Err(error) => world.kick(player, &format!("your character cannot be loaded: {error}")),
    });
}

/// A player whose character has not been loaded has none to save, so nothing is overwritten.
pub fn save(world: &mut World<Dungeon>, player: PlayerId) {
    if let (Some(name), Some(character)) = (world.name(player), world.shared().get(player)) {
        _ = world.request(Save { name: name.into(), character }, |_, _, _| {});
    }
}

pub fn event(world: &mut World<Dungeon>, from: PlayerId, event: Event) {
    // A spectator has no profile, and no say.
    let Some(profile) = world.shared().get::<Profile>(from) else { return };
    let is_admin = world.claims(from).and_then(|claims| claims.get("admin")) == Some(true);
    match event {
        Event::Ready => _ = world.share(from, Audience::All, &Profile { ready: true, ..profile }),
        Event::Say { text, to_team } => {
            let team = |other: &PlayerId| {
                world.shared().get(*other).is_some_and(|other: Profile| other.team == profile.team)
            };
            let to = if to_team {
                Audience::Group(world.players().filter(team).collect())
            } else {
                Audience::All
            };
            world.send(
                to,
                Event::Chat { name: profile.name, text: text.chars().take(MOST_CHAT).collect() },
            );
        }
        Event::Ban(player) if is_admin => {
            let Some(name) = world.name(player).map(String::from) else { return };
            _ = world.request(Ban { name }, |_, _, _| {});
            world.kick(player, &format!("you are banned by {}", profile.name));
        }
        Event::Ban(_) | Event::Chat { .. } => {}
    }
}

pub fn tick(map: &Map, world: &mut World<Dungeon>) {
    let mut is_time_to_move = false;
    for player in world.players().collect::<Vec<_>>() {
        if let Some(Thing::Hero { at }) = world.entity_of(player).map(|hero| hero.state) {
            explore(world, player, at);
            is_time_to_move |= map.tile(at) == b'X';
        }
    }
    if map.name == "lobby" {
        let is_ready = world.shared().all().all(|(_, profile): (_, Profile)| profile.ready);
        world.secrets.all_ready = if is_ready { world.secrets.all_ready + world.dt() } else { 0.0 };
        is_time_to_move = world.secrets.all_ready >= COUNTDOWN;
    }
    if is_time_to_move && !std::mem::replace(&mut world.secrets.is_moving, true) {
        _ = world.change_map(&map.next, |_, world, outcome| match outcome {
            Ok(()) => leave_map(world),
            Err(_) => world.end_match(),
        });
    }
}

/// Characters, profiles and scores carry over, since they belong to no entity.
fn leave_map(world: &mut World<Dungeon>) {
    world.secrets = Secrets::default();
    for (player, profile) in world.shared().all::<Profile>().collect::<Vec<_>>() {
        _ = world.share(player, Audience::All, &Profile { ready: false, ..profile });
    }
    world.players().collect::<Vec<_>>().into_iter().for_each(|player| save(world, player));
}

/// A hero opens the doors and takes the chests that it comes near.
fn explore(world: &mut World<Dungeon>, player: PlayerId, hero: Vec2) {
    let is_near = |thing: &Thing| match *thing {
        Thing::Door { at, open: false } => at.distance(hero) < 1.5,
        Thing::Chest { at } => at.distance(hero) < 0.6,
        _ => false,
    };
    let Some(id) =
        world.entities().iter().find(|thing| is_near(&thing.state)).map(|thing| thing.id())
    else {
        return;
    };
    let values = world.shared();
    let (Some(Profile { name, team, .. }), Some(mut character)) =
        (values.get(player), values.get::<Character>(player))
    else {
        return;
    };
    if let Some(Thing::Door { open, .. }) = world.get_mut(id).map(|thing| &mut thing.state) {
        *open = true;
        _ = world.share(id, Audience::Seeing(id), &OpenedBy(name));
        return;
    }
    world.remove(id);
    let [make, kind] = [MAKES, KINDS].map(|words| words[world.rng.below(words.len())]);
    character.gold += 10;
    character.items.extend((character.items.len() < MOST_ITEMS).then(|| format!("{make} {kind}")));
    _ = world.share(player, Audience::Player(player), &character);
    let mut scores: Scores = world.shared().get(Room).unwrap_or_default();
    *scores.0.entry(team).or_default() += 1;
    _ = world.share(Room, Audience::All, &scores);
}
