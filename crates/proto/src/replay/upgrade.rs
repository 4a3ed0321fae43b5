//! Turns what an older format holds into today's types.

use foretick_shared_sim::game::Command;
use foretick_shared_sim::replicate::{Kind, Lane, Role, Schema};
use foretick_shared_sim::{Audience, Claims, EntityId, PlayerId, Tick};

use super::{Chunk, Head, Outcome, RecordedTick, RecordedTurn, Start, format1};
use crate::control::{Build, Pace};
use crate::snapshot::Identity;

fn each<A, B>(old: Vec<A>, upgrade: impl Fn(A) -> B) -> Vec<B> {
    old.into_iter().map(upgrade).collect()
}

impl From<format1::Head> for Head {
    fn from(old: format1::Head) -> Self {
        let format1::Head { game, version, simulation, fields, determinism, .. } = old;
        Self {
            build: Build { game, version, simulation, fields, determinism },
            pace: Pace { tick_rate: old.tick_rate, interval: old.interval },
            start: Tick(old.start),
            seed: old.seed,
            room: old.room,
            input: schema(old.input),
            state: schema(old.state),
            setup: old.setup,
        }
    }
}

fn schema(kinds: Vec<format1::Kind>) -> Schema {
    Schema { kinds: each(kinds, |kind| Kind { name: kind.name, lanes: each(kind.lanes, lane) }) }
}

fn lane(old: format1::Lane) -> Lane {
    let format1::Lane { name, role, unit, view_shift, bits, min, max, owner, axis } = old;
    let role = match role {
        format1::Role::Smooth => Role::Smooth,
        format1::Role::Rotation => Role::Rotation,
        format1::Role::Step => Role::Step,
        format1::Role::Flag => Role::Flag,
        format1::Role::Press => Role::Press,
    };
    Lane { name, role, unit, view_shift, bits, min, max, owner, axis }
}

impl From<format1::Chunk> for Chunk {
    fn from(old: format1::Chunk) -> Self {
        let start = |world| Start { world: each(world, entity), ..Start::default() };
        Self { start: old.world.map(start), ticks: each(old.ticks, tick) }
    }
}

fn entity(old: format1::Entity) -> (Identity, Vec<i32>) {
    let format1::Entity { id, player, kind, life, lanes } = old;
    (Identity { id: EntityId(id), player: player.map(PlayerId), kind, life }, lanes)
}

fn tick(old: format1::Tick) -> RecordedTick {
    let turn = |format1::Turn { player, lanes, late }| RecordedTurn {
        player: PlayerId(player),
        lanes,
        late,
    };
    RecordedTick {
        turns: each(old.turns, turn),
        commands: each(old.arrivals, command),
        setup: None,
        closing: false,
        rewinds: old.rewinds,
        outcome: Outcome {
            changed: each(old.changed, entity),
            removed: each(old.removed, EntityId),
            events: each(old.events, |(to, event)| (audience(to), event)),
            shared: Vec::new(),
        },
    }
}

fn command(old: format1::Arrival) -> Command<Vec<u8>> {
    match old {
        format1::Arrival::Join(id, name, spectator) => {
            Command::Join { player: PlayerId(id), name, spectator, claims: Claims::default() }
        }
        format1::Arrival::Leave(id) => Command::Leave(PlayerId(id)),
        format1::Arrival::Event(id, event) => Command::Event(PlayerId(id), event),
        format1::Arrival::Rejoin(id) => Command::Rejoin(PlayerId(id), Claims::default()),
    }
}

fn audience(old: format1::Audience) -> Audience {
    match old {
        format1::Audience::All => Audience::All,
        format1::Audience::Player(id) => Audience::Player(PlayerId(id)),
        format1::Audience::Seeing(id) => Audience::Seeing(EntityId(id)),
    }
}

#[test]
fn every_variant_of_format_1_keeps_its_meaning() {
    #[rustfmt::skip]
    let bytes = [
        0, 1, // No world, and one tick.
        1, 7, 1, 5, 2, // A turn.
        4, 0, 7, 1, b'a', 1, 1, 7, 2, 7, 1, 9, 3, 7, // The four arrivals.
        1, 1, 4, // A rewind.
        1, 8, 1, 7, 2, 3, 1, 6, 1, 9, // An entity that changed, and one that was removed.
        3, 0, 0, 1, 7, 0, 2, 8, 1, 5, // An event to each audience.
    ];
    let chunk: Chunk = crate::control::parse::<format1::Chunk>(&bytes).unwrap().into();
    let (player, id) = (PlayerId(7), EntityId(8));
    let expected = RecordedTick {
        turns: vec![RecordedTurn { player, lanes: vec![-3], late: 2 }],
        commands: vec![
            Command::Join { player, name: "a".into(), spectator: true, claims: Claims::default() },
            Command::Leave(player),
            Command::Event(player, vec![9]),
            Command::Rejoin(player, Claims::default()),
        ],
        setup: None,
        closing: false,
        rewinds: vec![vec![4]],
        outcome: Outcome {
            changed: vec![(Identity { id, player: Some(player), kind: 2, life: 3 }, vec![3])],
            removed: vec![EntityId(9)],
            events: vec![
                (Audience::All, vec![]),
                (Audience::Player(player), vec![]),
                (Audience::Seeing(id), vec![5]),
            ],
            shared: Vec::new(),
        },
    };
    assert_eq!(chunk.ticks, [expected]);
}
