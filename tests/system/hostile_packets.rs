//! A room and a session, fed packets that no honest peer would send.

use std::sync::Arc;
use std::time::Duration;

use foretick::*;
use foretick_proto::bits::BitWriter;
use foretick_proto::control::{self, ToClient};
use foretick_proto::input_log::{Claim, InputLayout, InputLog, PackedInput};
use foretick_proto::input_packet::{Acks, InputHeader};
use foretick_server::{Output, Room};

use crate::toy::*;

/// A packet that says `input` for each of the 8 ticks up to `newest`.
pub fn packet(newest: Tick, acked: Tick, input: PackedInput) -> Vec<u8> {
    let (mut log, mut out) =
        (InputLog::new(RoomSettings::default().check().unwrap()), BitWriter::default());
    let ticks = (0..8).map(|age| newest - age);
    ticks.clone().for_each(|tick| log.insert(tick, input));
    let header = InputHeader {
        wants_state: false,
        beat: newest.0 as u16,
        acks: Some(Acks { newest: acked, earlier: u32::MAX, held_ms: 0 }),
        edition: 0,
    };
    header.write(&mut out, &InputLayout::of::<Pad>(), &log, ticks);
    out.bytes().to_vec()
}

fn room() -> (Room<Toy>, Session<Toy>) {
    let game = Arc::new(Toy::new(Switches::default()).unwrap());
    let (mut room, mut session) =
        (Room::new(game.clone(), RoomSettings::default(), Duration::ZERO).unwrap(), None);
    let welcome = &mut |output: Output<'_>| {
        let Output::Message(_, message) = output else { return };
        let Ok(ToClient::Welcome(welcome)) = control::parse(&message[4..]) else { return };
        session =
            Some(Session::new(game.clone(), welcome, ClientSettings::default(), Duration::ZERO));
    };
    room.join(&Pass::new("test"), Duration::ZERO, welcome).unwrap();
    (room, session.unwrap())
}

/// Runs a second in which the player sends what `packets` makes of the latest tick. Returns how far
/// it went and the room.
fn second(mut packets: impl FnMut(Tick) -> Vec<Vec<u8>>) -> (f32, Room<Toy>) {
    let ((mut room, _), me) = (room(), PlayerId(1));
    for _ in 0..61 {
        let now = room.next_due();
        packets(room.world().tick())
            .iter()
            .for_each(|packet| room.receive_datagram(me, packet, now).unwrap());
        room.tick(now, &mut |_| {}, &mut |_| {});
    }
    (find(room.world().entities(), me).unwrap().at.x, room)
}

#[test]
fn inputs_that_are_far_off_too_many_or_out_of_range_give_no_extra_speed_and_are_counted() {
    let right = PackedInput::pack(&RIGHT);
    let (honest, _) = second(|tick| vec![packet(tick + 2, tick, right)]);
    assert!((honest - SPEED).abs() < 0.01);

    let (twice, _) =
        second(|tick| (0..2).map(|n| packet(Tick(2 * tick.0 + n + 2), tick, right)).collect());
    let (flood, flooded) = second(|tick| vec![packet(tick + 2, tick, right); 100]);
    assert!(twice == honest && flood == honest && flooded.stats().inputs_dropped > 5000);

    let (wide, room) =
        second(|tick| vec![packet(tick + 2, tick, with(right, |input| input.lanes[0] = 1 << 20))]);
    assert!(wide == honest && room.stats().inputs_clamped >= 60);

    for off in [30_000, -30_000] {
        let (far, room) = second(|tick| vec![packet(tick + off, tick, right)]);
        assert_eq!((far, room.stats().inputs_dropped), (0.0, 61));
    }
}

#[test]
fn a_claim_older_than_the_measured_delay_allows_is_clamped() {
    let (_, room) = second(|tick| {
        let claim = Claim {
            tick: tick - 28,
            fraction: 0,
            between: [tick - 28, tick - 27],
            newest: tick,
            muzzle: Some([4096; 3]),
        };
        vec![packet(
            tick + 1,
            tick,
            PackedInput { claim: Some(claim), ..PackedInput::pack(&Pad { shoot: true, ..RIGHT }) },
        )]
    });
    let receipt = room.world().shots()[0].receipt.unwrap();
    assert!(
        receipt.clamped() && receipt.rewound() < seconds(0.21) && receipt.shifted == 0.0,
        "{receipt:?}"
    );
}

#[test]
fn a_client_does_not_queue_an_event_that_is_larger_than_a_server_may_send() {
    let (_, mut session) = room();
    let mut receive = |length| {
        let event = foretick_proto::record::encode(&Word::Text("x".repeat(length))).unwrap();
        session.receive_message(ToClient::Events(Tick(0), vec![event]))
    };
    assert_eq!(receive(control::MAX_EVENT_BYTES - 4), Ok(()));
    assert_eq!(receive(control::MAX_EVENT_BYTES - 3).unwrap_err().reason(), Reason::Malformed);
}

fn damaged(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    match rng.below(4) {
        0 => bytes.truncate(rng.below(bytes.len())),
        1 => bytes.extend((0..rng.below(40)).map(|_| rng.bits() as u8)),
        _ => (0..=rng.below(3))
            .map(|_| rng.below(bytes.len() * 8))
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|bit| bytes[bit / 8] ^= 1 << (bit % 8)),
    }
    bytes
}

#[test]
fn damaged_packets_in_a_live_match_are_errors_and_never_panics() {
    let mut errors = [0; 2];
    for seed in 0..150 {
        let ((mut room, mut session), mut rng, mut held) = (room(), Rng::new(seed), Pad::default());
        for tick in 0..240 {
            let (now, input) =
                (room.next_due(), session.think(&mut held, &mut rng, &mut Default::default()));
            if let Some(packet) = session.update(now, &input).map(<[u8]>::to_vec) {
                errors[0] += u32::from(
                    tick > 60
                        && room
                            .receive_datagram(PlayerId(1), &damaged(&packet, &mut rng), now)
                            .is_err(),
                );
                room.receive_datagram(PlayerId(1), &packet, now).unwrap();
                room.receive_event(PlayerId(1), &damaged(&[1, 1, b'a'], &mut rng)).ok();
            }
            room.tick(now, &mut |_| {}, &mut |output| match output {
                Output::Datagram(_, bytes) => {
                    errors[1] += u32::from(
                        tick > 60
                            && seed % 2 == 0
                            && session.receive_datagram(&damaged(bytes, &mut rng), now).is_err(),
                    );
                    session.receive_datagram(bytes, now).ok();
                }
                Output::Message(_, bytes) => {
                    _ = control::parse(&damaged(bytes.body(), &mut rng))
                        .map(|message| session.receive_message(message))
                }
            });
            session.begin_frame(now);
            session.scene();
            while session.poll().is_some() {}
        }
    }
    assert!(errors.iter().all(|&count| count > 1000), "{errors:?}");
}
