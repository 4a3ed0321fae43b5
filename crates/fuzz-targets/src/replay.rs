//! A replay file: opened, played in any order, and simulated again.
//!
//! The input is the blocks' contents. This compresses and checksums them, as a forger would.

use std::sync::{Arc, LazyLock};

use foretick_arena::{Arena, Event, Thing};
use foretick_proto::control;
use foretick_proto::record::{self, LARGE};
use foretick_proto::replay::{Replay, ReplayWriter};
use foretick_proto::setup::PackedSetup;
use foretick_server::{RoomSettings, verify_replay};
use foretick_shared_sim::PlayerId;

use crate::fixture::{Fixture, assert_drawable, assert_plain, busy};
use crate::level_transfer::small_setup;
use crate::script::{Script, blob, stored};

/// The magic and the version, and the header of a block.
const START: usize = 18;
const HEADER: usize = 20;

/// Steps: a block, the head of a real file, and damage to the file so far.
const BLOCK: u8 = 0;
const REAL_HEAD: u8 = 1;

/// A file of two players, one of whom chats and leaves, and of a change of map.
fn record(ticks: usize, tick_rate: u32) -> Vec<u8> {
    let setup = PackedSetup::pack::<Arena>(&small_setup()).expect("it is small");
    let (game, mut settings) =
        (Arc::new(setup.build().expect("it is sound")), RoomSettings::default());
    settings.tick_rate = tick_rate;
    let mut fixture = Fixture::new(&game, settings, 2);
    let (mut writer, mut file) = ReplayWriter::new(&fixture.room.start_recording(&setup));
    let chat = Event::Chat { name: String::new(), text: "hi".into() };
    let chat = control::encode_event(&chat).expect("it is small");
    for tick in 0..ticks {
        match tick {
            2 => _ = fixture.room.receive_event(PlayerId(2), &chat),
            10 => fixture.room.leave(PlayerId(2)),
            14 => fixture.room.change_map(game.clone(), &setup),
            _ => {}
        }
        fixture.play(busy(tick));
        file.extend(writer.push(fixture.room.take_recorded().expect("it is recording")));
    }
    [file, writer.finish()].concat()
}

/// Each block's kind, count of ticks and expanded payload.
fn blocks(file: &[u8]) -> Vec<(u8, u8, Vec<u8>)> {
    let mut rest = &file[START..];
    let next = || {
        let header = rest.split_off(..HEADER)?;
        let payload = rest.split_off(..u32::from_le_bytes(*header.first_chunk()?) as usize)?;
        Some((header[4], header[8], record::expand(payload, LARGE).ok()?))
    };
    std::iter::from_fn(next).collect()
}

fn append(file: &mut Vec<u8>, number: u32, kind: u8, ticks: u32, contents: &[u8]) {
    let payload = stored(contents);
    let fields = [payload.len() as u32, kind.into(), ticks, crc32fast::hash(&payload), number];
    let fields = fields.map(u32::to_le_bytes);
    file.extend(fields[..4].as_flattened());
    file.extend(crc32fast::hash(fields.as_flattened()).to_le_bytes());
    file.extend(payload);
}

fn assemble(script: &mut Script<'_>) -> Vec<u8> {
    static REAL: LazyLock<(Vec<u8>, Vec<u8>)> = LazyLock::new(|| {
        let file = record(0, 60);
        (file[..START].to_vec(), blocks(&file).swap_remove(0).2)
    });
    let (mut file, mut number) = (REAL.0.clone(), 0);
    while let Some(step) = script.step(3) {
        match step {
            BLOCK => {
                let (kind, ticks) = (script.byte(), script.number() as u32);
                append(&mut file, number, kind, ticks, script.blob());
            }
            REAL_HEAD => append(&mut file, number, 0, 0, &REAL.1),
            _ => file = script.damage(&file),
        }
        number += 1;
    }
    file
}

/// All that can be asked of a tick. Bits are compared, since a forged unit can make a NaN.
fn look(replay: &Replay) -> Vec<(u64, Vec<u64>)> {
    replay.scene::<Thing>().entities().iter().for_each(|entity| assert_drawable(&entity.state));
    replay.events::<Event>().for_each(drop);
    let bits = |fields: &[(&str, f64)]| fields.iter().map(|field| field.1.to_bits()).collect();
    replay.fields().map(|entity| (entity.id().0, bits(&entity.state.values))).collect()
}

/// Takes the blocks of a file. Returns whether it was simulated again with the same result.
pub fn run(bytes: &[u8]) -> bool {
    let refused = |error: foretick_proto::replay::ReplayError| assert_plain(&error.to_string());
    let Ok(mut replay) = Replay::open(assemble(&mut Script(bytes))).map_err(refused) else {
        return false;
    };
    assert_plain(&replay.game());
    let ticks = replay.ticks();
    let mut seen = Vec::new();
    for tick in [1, ticks / 2, ticks, 0, ticks + 1, ticks / 2, 1, ticks] {
        if replay.seek(tick).map_err(refused).is_ok() {
            let world = look(&replay);
            let first = seen.iter().find(|(at, _)| *at == tick).map_or(&world, |(_, first)| first);
            assert!(world == *first, "tick {tick} depends on the way to it");
            seen.push((tick, world));
        }
    }
    verify_replay::<Arena>(&mut replay).map_err(refused).is_ok()
}

/// Short matches with a real head, and two with their own, of which one has several key blocks.
pub fn seeds() -> Vec<Vec<u8>> {
    let seed = |(ticks, tick_rate, real_head)| {
        let step = |(kind, ticks, contents): (u8, u8, Vec<u8>)| match kind {
            0 if real_head => vec![REAL_HEAD],
            _ => [vec![BLOCK, kind, 64 + ticks], blob(&contents)].concat(),
        };
        blocks(&record(ticks, tick_rate)).into_iter().flat_map(step).collect()
    };
    [(2, 60, true), (12, 60, true), (34, 60, true), (1, 60, false), (13, 2, false)]
        .map(seed)
        .to_vec()
}
