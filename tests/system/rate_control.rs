//! Both directions fit a narrow link, share it, and tell a stall from a queue.

use std::sync::Arc;
use std::time::Duration;

use foretick::arena::{Arena, Mode, Setup};
use foretick::lab::{Lab, Peer};
use foretick::*;
use foretick_proto::bits::BitWriter;
use foretick_proto::input_log::{InputLayout, InputLog};
use foretick_proto::input_packet::InputHeader;
use foretick_server::Room;

use crate::rates::{crowd, watch};
use crate::toy::*;

const ME: PlayerId = PlayerId(1);

fn bots(count: usize, link: Link, change: impl FnOnce(&mut RoomSettings)) -> Lab<Arena> {
    let room = with(RoomSettings::default(), change);
    let mut lab = Lab::new(&Setup::built_in(Mode::Free), room).unwrap();
    (0..count).for_each(|_| _ = lab.add(Peer::bot(link)).unwrap());
    lab.run(seconds(10.0));
    lab
}

fn narrow(link: Link, capacity: f64) -> Link {
    with(link, |link| link.capacity = Some(capacity))
}

#[test]
fn a_narrow_uplink_recovers_from_an_outage() {
    // The last has room for under half of the packets.
    for (capacity, rate, most_late) in
        [(16_000.0, 128, 1.0), (7_000.0, 60, 1.0), (3_000.0, 128, 8.0)]
    {
        let (mut lab, cable) = (bots(1, net("cable"), |room| room.tick_rate = rate), net("cable"));
        lab.set_links(ME, narrow(cable, capacity), cable).unwrap();
        lab.run(seconds(30.0));
        let before = measure(&mut lab, 20.0);
        lab.set_links(ME, Link::CUT, cable).unwrap();
        lab.run(seconds(1.0));
        lab.set_links(ME, narrow(cable, capacity), cable).unwrap();
        lab.run(seconds(5.0));
        let after = measure(&mut lab, 20.0);
        assert!(after.input_delay_ms < 1.3 * before.input_delay_ms, "{before:?} {after:?}");
        assert!(
            after.clients.rtt_ms < 110.0 && after.clients.late_percent < most_late,
            "{after:?}"
        );
    }
}

#[test]
fn an_input_is_repeated_as_often_as_the_loss_needs_and_not_by_the_round_trip() {
    let [near, far, mobile] = [Link::with_rtt(20.0), Link::with_rtt(400.0), net("mobile")]
        .map(|link| measure(&mut bots(4, link, |_| {}), 30.0).clients.up_bytes_per_second);
    assert!(far < 1.3 * near && near < 1300.0 && mobile < 2100.0, "{near}, {far}, {mobile}");
}

#[test]
fn few_snapshots_a_second_starve_no_frames() {
    for (tick_rate, snapshot_rate) in [(20, 1), (24, 2), (60, 3)] {
        let mut lab = bots(2, net("cable"), |room| {
            (room.tick_rate, room.snapshot_rate) = (tick_rate, Some(snapshot_rate))
        });
        let got = measure(&mut lab, 60.0);
        assert!(got.clients.starved_percent < 3.0, "{got:?}");
        assert!(got.view_delay_ms < 1000.0 / f64::from(snapshot_rate) + 150.0, "{got:?}");
    }
}

#[test]
fn two_seconds_after_stalls_at_either_end_all_is_as_before() {
    let mut failures = Vec::new();
    for (whose, stall, between) in [
        (Some(ME), 0.2, 0.001),
        (Some(ME), 1.0, 0.05),
        (Some(ME), 1.0, 1.0),
        (None, 0.2, 0.001),
        (None, 1.0, 0.05),
        (None, 1.0, 1.0),
    ] {
        let mut lab = bots(2, net("cable"), |_| {});
        let before = measure(&mut lab, 10.0);
        for _ in 0..(20.0 / (stall + between)) as usize {
            lab.run(seconds(between));
            lab.freeze(whose, seconds(stall));
            lab.run(seconds(stall));
        }
        lab.run(seconds(2.0));
        let after = measure(&mut lab, 2.0);
        let rises = [
            after.input_delay_ms - before.input_delay_ms,
            after.view_delay_ms - before.view_delay_ms,
        ];
        let (hz, late) = (after.clients.update_hz, after.clients.late_percent);
        if rises[0].max(rises[1]) > 8.0 || hz < 58.0 || late > 2.0 {
            failures.push((whose, stall, between, rises, hz, late));
        }
    }
    assert!(failures.is_empty(), "{failures:?}");
}

#[test]
fn slow_frames_are_allowed_for_while_they_last() {
    for fps in [5.0, 15.0, 30.0, 60.0, 144.0] {
        let mut lab = lab();
        (0..4).for_each(|_| {
            _ = lab.add(Peer::bot(net("cable")).frame_rate(fps).frame_driven()).unwrap()
        });
        lab.run(seconds(15.0));
        let got = measure(&mut lab, 60.0);
        assert!(got.clients.late_percent < 0.7, "{fps}: {got:?}");
        assert!(got.input_delay_ms < 28.0 + 500.0 / fps, "{fps}: {got:?}");
    }
}

#[test]
fn a_client_that_sends_but_never_acks_gets_a_trickle() {
    let (game, settings) =
        (Arc::new(Toy::new(Switches::default()).unwrap()), RoomSettings::default());
    let (log, mut packet) = (InputLog::new(settings.check().unwrap()), BitWriter::default());
    let mut room = Room::new(game, settings, Duration::ZERO).unwrap();
    room.join(&Pass::new("deaf"), Duration::ZERO, &mut |_| {}).unwrap();
    let marker = Piece::Marker { at: Default::default(), value: 1 };
    let bytes: Vec<_> = (0..1200)
        .map(|beat| {
            let (header, now) =
                (InputHeader { beat, acks: None, edition: 0, wants_state: false }, room.next_due());
            header.write(&mut packet, &InputLayout::of::<Pad>(), &log, std::iter::empty());
            room.receive_datagram(ME, packet.bytes(), now).unwrap();
            room.tick(now, &mut |world| _ = world.spawn(marker), &mut |_| {});
            room.stats().bytes_sent
        })
        .collect();
    assert!(bytes[59] > 5000 && bytes[1199] - bytes[599] < 15_000, "{bytes:?}");
}

#[derive(Clone, Debug, PartialEq, Replicate)]
struct Table {
    numbers: [i32; 60],
}

/// Entities whose every record takes about 250 bytes.
struct Tables;

impl Game for Tables {
    const NAME: &'static str = "tables";
    type Setup = ();
    type Input = Pad;
    type State = Table;
    type Event = ();
    type Effect = ();
    type Secrets = ();
    type Brain = ();

    fn new((): ()) -> Result<Self, String> {
        Ok(Self)
    }

    fn step(&self, _: &mut [Entity<Table>], _: &mut Step<Self>) {}

    fn join(&self, world: &mut World<Self>, _: PlayerId) {
        (0..8).for_each(|_| _ = world.spawn(Table { numbers: [0; 60] }));
    }

    fn rules(&self, world: &mut World<Self>) {
        let mut rng = world.rng.fork();
        world
            .entities_mut()
            .for_each(|table| table.state.numbers.fill_with(|| rng.bits() as i32 >> 16));
    }
}

#[test]
fn a_record_that_is_larger_than_a_limited_snapshot_still_gets_through() {
    let mut lab = Lab::<Tables>::new(&(), RoomSettings::default()).unwrap();
    lab.add(Peer::bot(net("cable"))).unwrap();
    lab.set_links(ME, net("cable"), narrow(net("cable"), 3000.0)).unwrap();
    lab.run(seconds(30.0));
    let heard = lab.client(ME).unwrap().newest_heard();
    assert!(heard.len() == 8 && heard.iter().all(|(tick, _)| lab.world().tick() - *tick < 150));
}

#[test]
fn under_a_fixed_limit_the_rate_is_steady() {
    let (mut lab, me) = crowd(63, Link::with_rtt(60.0));
    lab.set_links(me, Link::with_rtt(60.0), narrow(Link::with_rtt(60.0), 7000.0)).unwrap();
    lab.run(seconds(8.0));
    let mut rates: Vec<_> = (0..20).map(|_| watch(&mut lab, me, 1.0).update_hz).collect();
    rates.sort_by(f64::total_cmp);
    assert!(rates[1] > 12.0 && rates[18] < 1.6 * rates[1], "{rates:?}");
}

#[test]
fn two_clients_share_a_narrow_link_evenly() {
    let (mut lab, first) = crowd(47, net("cable"));
    let join = |lab: &mut Lab<Arena>, player, link| {
        lab.set_links(player, link, narrow(link, 14_000.0)).unwrap();
        lab.run(seconds(10.0));
    };
    join(&mut lab, first, net("cable"));
    let second = lab.add(Peer::bot(net("cable"))).unwrap();
    lab.share_link(second, first);
    join(&mut lab, second, net("cable"));
    let stats =
        |lab: &Lab<Arena>| [first, second].map(|player| lab.client(player).unwrap().stats());
    let before = stats(&lab);
    lab.run(seconds(40.0));
    let [one, two] = [0, 1].map(|at| (stats(&lab)[at] - before[at]).figures());
    let ratio = one.down_bytes_per_second / two.down_bytes_per_second;
    assert!((0.75..1.33).contains(&ratio) && one.update_hz < 50.0, "{one:?} {two:?}");
    assert!(one.rtt_ms.max(two.rtt_ms) < 110.0, "{one:?} {two:?}");
}

#[test]
fn a_client_beside_a_download_still_plays() {
    let (mut lab, me) = crowd(31, net("cable"));
    let busy = with(narrow(net("cable"), 125_000.0), |link| link.download = true);
    lab.set_links(me, net("cable"), busy).unwrap();
    lab.run(seconds(10.0));
    let got = watch(&mut lab, me, 40.0);
    assert!(got.rtt_ms > 120.0 && got.update_hz > 20.0 && got.seen_players == 31.0, "{got:?}");
    assert!(got.late_percent < 1.0 && got.starved_percent < 5.0, "{got:?}");
}

#[test]
fn a_light_bot_moves_and_acks_like_any_other() {
    let mut lab = bots(1, net("wifi"), |_| {});
    let light = with(ClientSettings::default(), |settings| settings.light = true);
    let other = lab.add(Peer::bot(net("wifi")).settings(light)).unwrap();
    lab.run(seconds(10.0));
    let (full, light) = (watch(&mut lab, ME, 20.0), watch(&mut lab, other, 20.0));
    assert!(
        light.mean_speed > 2.5 && light.late_percent < 1.0 && light.seen_players == 0.0,
        "{light:?}"
    );
    assert!((0.8..1.2).contains(&(light.down_bytes_per_second / full.down_bytes_per_second)));
    assert!(lab.client(other).unwrap().is_playing() && full.seen_players == 1.0);
}
