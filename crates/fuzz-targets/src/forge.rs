//! Snapshots and codebooks that decode, and that no room would send.

use std::sync::LazyLock;

use foretick_arena::{Arena, Thing};
use foretick_client::Session;
use foretick_proto::bits::{BitReader, BitWriter};
use foretick_proto::control::{self, ToClient};
use foretick_proto::input_log::Used;
use foretick_proto::record::{self, LARGE};
use foretick_proto::snapshot::{
    Ages, Codebook, Echo, ExactSet, Header, Identity, MAX_ECHOES, Op, Segments, Status, ViewLayout,
};
use foretick_shared_sim::game::Set;
use foretick_shared_sim::replicate::{MAX_LANES, Schema, pack_into, unpack_from};
use foretick_shared_sim::{Entity, EntityId, PlayerId, Tick};

use crate::fixture::Sent;
use crate::script::{Script, stored};

pub static LAYOUT: LazyLock<ViewLayout> = LazyLock::new(|| ViewLayout::new(Schema::of::<Thing>()));

/// One of `known`, or a blank, with some of its identity and its lanes changed.
fn entity(script: &mut Script<'_>, known: &[Entity<Thing>]) -> (Identity, [i32; MAX_LANES]) {
    let (mut identity, mut lanes) = (Identity::default(), [0; MAX_LANES]);
    if let Some(entity) = known.get(usize::from(script.byte()) % (known.len() + 1)) {
        identity = Identity::of(entity);
        pack_into(&entity.state, &mut lanes);
    }
    match script.byte() % 8 {
        1 => identity.id = EntityId(i64::from(script.number()) as u64),
        2 => identity.player = Some(PlayerId(script.number() as u32)).filter(|id| id.0 != 0),
        3 => identity.kind = script.byte() % LAYOUT.schema.kinds.len() as u8,
        4 => identity.life = script.byte(),
        _ => {}
    }
    script.tamper(&mut lanes[..LAYOUT.schema.kinds[usize::from(identity.kind)].lanes.len()]);
    (identity, lanes)
}

fn header(script: &mut Script<'_>, near: Tick, beat: u16) -> Header {
    let mut header =
        Header { tick: near + script.number(), pause: script.byte(), ..Header::default() };
    for echo in &mut header.echoes[..usize::from(script.byte()) % (MAX_ECHOES + 1)] {
        let (beat, overtaken) = (beat.wrapping_sub(script.byte().into()), script.number() as u16);
        *echo = Some(Echo { beat, overtaken, before: script.number() });
    }
    header
}

fn own_set(script: &mut Script<'_>, known: &[Entity<Thing>]) -> ExactSet {
    let mut counts = [255, 255, 0, 1, 0, 0, 0, 0];
    script.tamper(&mut counts);
    let [stand_in_age, outside_age, behind, received, stand_ins, played, spawned, raised] = counts;
    let status = Status {
        stand_in_age: stand_in_age as u8,
        outside_age: outside_age as u8,
        used: Used { behind: behind as u8 },
        received: received as i16,
        stand_ins: stand_ins as u32,
        played: played as u32,
        missed: (played ^ stand_ins) as u16,
    };
    let mut set = Set { entities: Vec::new(), spawned: spawned as u32, raised: raised as u32 };
    for _ in 0..script.byte() % 18 {
        let (identity, lanes) = entity(script, known);
        set.entities.push(identity.entity(unpack_from::<Thing>(identity.kind.into(), &lanes)));
    }
    set.entities.sort_by_key(Entity::id);
    set.entities.dedup_by_key(|entity| entity.id());
    let mut exact = ExactSet::default();
    exact.pack(status, &set);
    exact
}

fn watched(script: &mut Script<'_>, known: &[Entity<Thing>], out: &mut BitWriter) {
    let (mut items, mut slot) = (Vec::new(), 0);
    for _ in 0..script.byte() % 12 {
        let step = script.byte();
        let age = script.byte() % 64 + 1;
        let op = [Op::Full, Op::Gone, Op::Delta(Ages([age, 0, 0]))][usize::from(step % 3)];
        slot += u32::from(step / 3).pow(2);
        items.push((slot..slot + 1, op));
        slot += 1;
    }
    Segments::write(out, &items, Clone::clone, |out, (_, op)| match op {
        Op::Gone => {}
        Op::Full => {
            let (identity, lanes) = entity(script, known);
            let kind = &LAYOUT.schema.kinds[usize::from(identity.kind)];
            let view: Vec<_> = kind.public().map(|(at, lane)| lane.coarsen(lanes[at])).collect();
            LAYOUT.write_full(out, identity, script.byte() % 2 == 1, &view);
        }
        // At rest and unchanged, which needs no knowledge of the baseline.
        Op::Delta(_) => out.put(0b111, 3),
    });
}

/// A snapshot made from what `session` knows. `beat` is that of its latest packet.
pub fn snapshot(script: &mut Script<'_>, session: &Session<Arena>, beat: u16) -> Sent {
    let (near, own) = session.confirmed();
    let mut known = own.to_vec();
    known.extend(session.newest_heard().into_iter().map(|(_, entity)| entity));
    let mut out = BitWriter::default();
    header(script, near, beat).write(&mut out);
    own_set(script, &known).write(&mut out, &LAYOUT.schema, &ExactSet::default());
    watched(script, &known, &mut out);
    out.flag(known.len() % 2 == 1);
    Sent::Datagram(out.bytes().to_vec())
}

/// A real snapshot whose header tells of other times.
pub fn retimed(script: &mut Script<'_>, bytes: &[u8]) -> Option<Sent> {
    let (mut bits, mut out) = (BitReader::new(bytes), BitWriter::default());
    let mut header = Header::read(&mut bits, Tick(0)).ok()?;
    header.write(&mut out);
    let rest = bytes.len() * 8 - out.bits();
    let [overtaken, before] = [(); 2].map(|()| script.number());
    for echo in header.echoes.iter_mut().flatten() {
        (echo.overtaken, echo.before) = (overtaken as u16, echo.before.wrapping_add(before));
    }
    header.write(&mut out);
    out.copy(bits, rest as u32);
    // The old padding may have spilled into a byte of its own.
    let mut bytes = out.bytes().to_vec();
    bytes.pop_if(|last| *last == 0 && script.byte() % 2 == 1);
    Some(Sent::Datagram(bytes))
}

/// A codebook of the right size, with a short pattern of guesses and another of codes.
pub fn codebook(script: &mut Script<'_>) -> Sent {
    static CONTEXTS: LazyLock<usize> = LazyLock::new(|| {
        record::expand(&Codebook::built_in(&LAYOUT).pack(), LARGE).expect("it is ours").len() / 2
    });
    let edition = script.byte() % 9;
    let mut half =
        || [(); 3].map(|()| script.byte()).repeat(*CONTEXTS / 3 + 1)[..*CONTEXTS].to_vec();
    let codebook = stored(&[half(), half()].concat());
    Sent::Message(control::frame(&ToClient::Codebook(edition, codebook)).split_off(4))
}
