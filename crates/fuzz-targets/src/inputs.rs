//! The decoder of input packets, and the choice of a tick's input from what it gave.

use std::sync::LazyLock;

use foretick_arena::{Input, Mode};
use foretick_proto::bits::BitWriter;
use foretick_proto::input_log::{InputLayout, InputLog, PackedInput, REPEATED, Used};
use foretick_proto::input_packet::InputHeader;
use foretick_server::RoomSettings;
use foretick_shared_sim::Tick;

use crate::fixture::{Fixture, arena, busy};

pub(crate) static LAYOUT: LazyLock<InputLayout> = LazyLock::new(InputLayout::of::<Input>);

/// A packet's header, and its inputs, newest first.
pub(crate) type Packet = (InputHeader, Vec<(Tick, PackedInput)>);

pub(crate) fn decode(bytes: &[u8], now: Tick) -> Option<Packet> {
    let mut inputs = Vec::new();
    let header = InputHeader::read(bytes, &LAYOUT, now, |tick, input| {
        inputs.push((tick, *input));
        true
    });
    Some((header.ok()?, inputs))
}

fn log_of(inputs: &[(Tick, PackedInput)]) -> InputLog {
    let mut log = InputLog::new(RoomSettings::default().check().expect("the default is in range"));
    inputs.iter().for_each(|&(tick, input)| log.insert(tick, input));
    log
}

pub(crate) fn encode((header, inputs): &Packet) -> Vec<u8> {
    let mut out = BitWriter::default();
    header.write(&mut out, &LAYOUT, &log_of(inputs), inputs.iter().map(|&(tick, _)| tick));
    out.bytes().to_vec()
}

/// Takes one packet. Returns whether it decoded.
pub fn run(bytes: &[u8]) -> bool {
    let now = Tick(u32::MAX - 5);
    let Some(mut packet) = decode(bytes, now) else { return false };
    assert!(packet.1.len() <= REPEATED as usize);
    assert!(packet.1.windows(2).all(|pair| pair[0].0 - pair[1].0 == 1));

    // The writer leaves out the oldest inputs of a packet that is full.
    let (header, inputs) = decode(&encode(&packet), now).expect("what is written reads back");
    assert!(header == packet.0 && packet.1.starts_with(&inputs));
    assert_eq!(inputs.is_empty(), packet.1.is_empty());

    for (_, input) in &mut packet.1 {
        LAYOUT.lanes.iter().zip(&mut input.lanes).for_each(|(lane, at)| *at = lane.clamp(*at));
        let Input { walk, .. } = input.unpack();
        assert!(walk.movement.abs().max_element() <= 1.0 && walk.pitch.abs() <= 90.0, "{walk:?}");
        assert!(walk.yaw.abs() <= 360.0, "{walk:?}");
    }
    if let Some(&(newest, _)) = packet.1.first() {
        let (mut log, mut used) = (log_of(&packet.1), Used::NONE);
        let pressed = packet.1.iter().filter(|(_, input)| LAYOUT.presses(input)).count();
        // Late presses of one button act on separate ticks.
        let acted: Vec<_> = (0..=REPEATED)
            .map(|later| LAYOUT.presses(&log.resolve(&LAYOUT, newest + later, &mut used).input))
            .collect();
        let count = acted.iter().take_while(|&&acts| acts).count();
        assert!((pressed.min(1)..=pressed).contains(&count), "{pressed} presses: {acted:?}");
        assert!(!acted[count..].contains(&true), "a press waited for nothing: {acted:?}");
    }
    true
}

/// The packets of a bot, and one from a bot that has heard nothing for a while.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut fixture = Fixture::new(&arena(Mode::Arena), RoomSettings::default(), 2);
    let mut seeds: Vec<_> = (0..40).filter_map(|tick| fixture.play(busy(tick)).0).collect();
    let (now, dt) = (fixture.room.next_due(), std::time::Duration::from_millis(17));
    seeds.extend((0..30).filter_map(|tick| fixture.players[0].frame(now + dt * tick, 1)).last());
    seeds
}
