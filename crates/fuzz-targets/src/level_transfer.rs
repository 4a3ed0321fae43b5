//! A level on its way to a client: offered, sent in chunks, expanded, decoded, built and played on.

use foretick_arena::{Mode, Setup};
use foretick_proto::control::{self, Ticket, ToClient, Welcome};
use foretick_proto::record;
use foretick_proto::setup::PackedSetup;
use foretick_server::RoomSettings;
use foretick_shared_sim::glam::{DVec3, Vec3};
use foretick_shared_sim::movement::Mesh;
use foretick_shared_sim::{PlayerId, Tick};

use crate::client_end::ClientEnd;
use crate::fixture::{Fixture, arena, busy};
use crate::script::{Script, stored};

/// How the rest of the input is taken: as an encoded setup, as a compressed one, or as either with
/// an offer that is false.
const PLAIN: u8 = 0;
const COMPRESSED: u8 = 1;
const WRONG_SIZE: u8 = 2;
const WRONG_HASH: u8 = 3;

/// What a server says from its offer to its welcome.
pub(crate) fn handshake(setup: &PackedSetup, chunk: usize) -> Vec<ToClient> {
    let pace = RoomSettings::default().check().expect("the default is in range");
    let welcome =
        Welcome { player: PlayerId(1), tick: Tick(0), pace, spectator: false, setup: setup.hash() };
    let mut messages =
        vec![ToClient::Offer { hash: setup.hash(), size: setup.bytes().len() as u32 }];
    messages.extend(setup.bytes().chunks(chunk).map(|chunk| ToClient::Chunk(chunk.to_vec())));
    messages.extend([ToClient::Ticket(Ticket([7; 16]), 30_000), ToClient::Welcome(welcome)]);
    messages
}

/// Takes a setup, and how to send it. Returns whether a client played on it.
pub fn run(bytes: &[u8]) -> bool {
    let mut script = Script(bytes);
    let (how, chunk) = (script.byte() % 4, usize::from(script.byte()) * 8 + 1);
    let setup = PackedSetup::from_bytes(if how == COMPRESSED {
        script.0.to_vec()
    } else {
        stored(script.0)
    });
    let mut messages = handshake(&setup, chunk);
    match (how, &mut messages[0]) {
        (WRONG_SIZE, ToClient::Offer { size, .. }) => *size = script.number() as u32,
        (WRONG_HASH, ToClient::Offer { hash, .. }) => hash[chunk % 32] ^= 1,
        _ => {}
    }
    let mut client = ClientEnd::new();
    messages.iter().for_each(|message| client.hear(&control::frame(message)));
    let Some(session) = &client.session else { return false };
    assert!(how != WRONG_HASH);
    // Settings that pass their checks must be safe to step with.
    let mut fixture = Fixture::new(session.game(), RoomSettings::default(), 1);
    (0..12).for_each(|tick| _ = fixture.play(busy(tick) | if tick == 6 { 4 } else { 0 }));
    assert_eq!(fixture.players[0].session.stats().desyncs, 0);
    true
}

/// A floor with one platform and one crate, which is few enough bytes for each to get attention.
pub(crate) fn small_setup() -> Setup {
    let mut setup = arena(Mode::Arena).setup().clone();
    let corners = [(-9.0, -9.0), (-9.0, 9.0), (9.0, 9.0), (9.0, -9.0)];
    let vertices = corners.map(|(x, z)| Vec3::new(x, 0.0, z)).to_vec();
    setup.mesh = Mesh { vertices, triangles: vec![[0, 1, 2], [0, 2, 3]] };
    setup.spawns = vec![DVec3::new(0.0, 0.4, 2.0)];
    setup.platforms.drain(..2);
    setup.crates.truncate(1);
    setup.crates[0].1 = DVec3::new(0.6, 0.9, 2.0);
    setup
}

/// A small level and the built-in one, each plain and compressed.
pub fn seeds() -> Vec<Vec<u8>> {
    let both = |setup: Setup| {
        let plain = record::encode_named(&setup).expect("a setup is plain data");
        [
            [&[COMPRESSED, 20], &record::compress(&plain)[..]].concat(),
            [vec![PLAIN, 20], plain].concat(),
        ]
    };
    [small_setup(), Setup::built_in(Mode::Free)].into_iter().flat_map(both).collect()
}
