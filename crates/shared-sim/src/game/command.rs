//! Everything other than an input that reaches a world from outside. A replay records each one.

use super::world::Seat;
use super::{Claims, Game, Owner, PlayerId, Posted, Presence, Reply, Scene, World};

/// One of them. `E` is the game's event, or in a replay its bytes.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Command<E> {
    /// A client takes a seat.
    Join {
        /// Its new id.
        player: PlayerId,
        /// Its name.
        name: String,
        /// Whether it only watches.
        spectator: bool,
        /// What its token says.
        claims: Claims,
    },
    /// A client gives up its seat.
    Leave(PlayerId),
    /// A client has sent an event.
    Event(PlayerId, E),
    /// A client that has started afresh takes over its player's seat, with a token that says this.
    Rejoin(PlayerId, Claims),
    /// This many bytes of events now wait for a client.
    Backlog(PlayerId, usize),
    /// A client has gone out of reach, or with false has come back.
    Away(PlayerId, bool),
    /// The request with this id has its answer.
    Answer(u64, Reply),
    /// The server's program has posted a message.
    Post(Posted),
    /// The room moves to its next game.
    ChangeMap,
    /// A client has the room's present map.
    Loaded(PlayerId),
}

impl<E> Command<E> {
    /// The same with its event in another form, unless that fails.
    pub fn map_event<F>(self, convert: impl FnOnce(E) -> Option<F>) -> Option<Command<F>> {
        Some(match self {
            Self::Join { player, name, spectator, claims } => {
                Command::Join { player, name, spectator, claims }
            }
            Self::Leave(player) => Command::Leave(player),
            Self::Event(player, event) => Command::Event(player, convert(event)?),
            Self::Rejoin(player, claims) => Command::Rejoin(player, claims),
            Self::Backlog(player, bytes) => Command::Backlog(player, bytes),
            Self::Away(player, is_away) => Command::Away(player, is_away),
            Self::Answer(id, reply) => Command::Answer(id, reply),
            Self::Post(message) => Command::Post(message),
            Self::ChangeMap => Command::ChangeMap,
            Self::Loaded(player) => Command::Loaded(player),
        })
    }

    /// Carries it out. One that names no client or request does nothing, since a file may hold anything.
    pub(super) fn apply<G: Game<Event = E>>(self, game: &G, world: &mut World<G>) {
        let seat = |world: &World<G>, player| world.seats.get(&player).map(|seat| seat.spectator);
        match self {
            Self::Join { player, name, spectator, claims } if seat(world, player).is_none() => {
                let (members, receipt, backlog, watched, is_loading) = Default::default();
                let scene = Scene::default();
                let seat = Seat {
                    name,
                    spectator,
                    members,
                    receipt,
                    scene,
                    backlog,
                    claims,
                    watched,
                    is_loading,
                };
                world.seats.insert(player, seat);
                match spectator {
                    true => game.presence(world, player, Presence::SpectatorJoined),
                    false => game.join(world, player),
                }
            }
            Self::Leave(player) => {
                match seat(world, player) {
                    Some(true) => game.presence(world, player, Presence::SpectatorLeft),
                    Some(false) => game.leave(world, player),
                    None => return,
                }
                for id in world.driven_by(player).map(|entity| entity.id).collect::<Vec<_>>() {
                    world.remove(id);
                }
                for id in world.predicted_by(player).to_vec() {
                    world.release(player, id);
                }
                world.seats.remove(&player);
                world.sharing.remove_all(Owner::Player(player));
            }
            Self::Event(player, event) if seat(world, player).is_some() => {
                world.outbox.cause = Some(player);
                game.event(world, player, event);
                world.outbox.cause = None;
            }
            Self::Rejoin(player, claims) => {
                world.seats.entry(player).and_modify(|seat| seat.claims = claims);
                if seat(world, player) == Some(false) {
                    game.rejoin(world, player);
                }
            }
            Self::Backlog(player, bytes) => {
                _ = world.seats.entry(player).and_modify(|seat| seat.backlog = bytes)
            }
            Self::Away(player, is_away) if seat(world, player).is_some() => {
                game.presence(world, player, if is_away { Presence::Away } else { Presence::Back });
            }
            Self::Answer(id, reply) => {
                if let Some(then) = world.requests.take(id) {
                    then(game, world, reply);
                }
            }
            Self::Post(message) => game.posted(world, message),
            Self::Loaded(player) => {
                if world
                    .seats
                    .get_mut(&player)
                    .is_some_and(|seat| std::mem::take(&mut seat.is_loading))
                {
                    game.loaded(world, player);
                }
            }
            Self::Join { .. } | Self::Event(..) | Self::Away(..) | Self::ChangeMap => {}
        }
    }
}
