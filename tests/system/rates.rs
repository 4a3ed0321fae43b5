//! What a room spends: bytes on links that are narrow or lossy, memory, and time.

use std::sync::Arc;
use std::time::Duration;

use foretick::arena::{Arena, Mode, Setup};
use foretick::lab::{Lab, Peer};
use foretick::*;
use foretick_proto::control::{self, ToClient};
use foretick_server::{Output, Room};

use crate::toy::*;

#[test]
fn a_client_keeps_only_the_snapshots_that_it_can_still_use() {
    let mut lab = Lab::<Arena>::new(&Setup::built_in(Mode::Free), RoomSettings::default()).unwrap();
    (0..48).for_each(|_| _ = lab.add(Peer::bot(net("lan"))).unwrap());
    lab.run(seconds(0.75));
    let grown = allocation_counter::measure(|| lab.run(seconds(2.0))).bytes_current;
    // The rest of the window is 80 snapshots, and an entity takes 60 bytes in each.
    assert!(grown < 48 * 48 * 80 * 60, "{grown}");
}

/// A room of people-like bots, and one client on `link` who is the only one measured.
pub fn crowd(others: usize, link: Link) -> (Lab<Arena>, PlayerId) {
    let mut lab = Lab::<Arena>::new(
        &Setup::built_in(Mode::Free),
        with(RoomSettings::default(), |room| room.max_players = 256),
    )
    .unwrap();
    let me = lab.add(Peer::bot(link)).unwrap();
    (0..others).for_each(|_| _ = lab.add(Peer::bot(net("lan"))).unwrap());
    lab.run(seconds(6.0));
    (lab, me)
}

pub fn watch(lab: &mut Lab<Arena>, me: PlayerId, span: f64) -> Figures {
    let before = lab.client(me).unwrap().stats();
    lab.run(seconds(span));
    (lab.client(me).unwrap().stats() - before).figures()
}

#[test]
fn a_moving_player_costs_under_three_bytes_an_update() {
    let [few, many] = [1, 47].map(|others| {
        let (mut lab, me) = crowd(others, net("wifi"));
        watch(&mut lab, me, 5.0)
    });
    let each = (many.down_bytes_per_second - few.down_bytes_per_second) / 46.0 / many.update_hz;
    assert!(each < 3.0 && many.update_hz > 57.0, "{each} B at {} Hz", many.update_hz);
}

#[test]
fn a_full_room_settles_into_whole_snapshots() {
    let (mut lab, me) = crowd(255, net("awful"));
    let deferred = lab.room_stats().updates_deferred;
    assert!(
        watch(&mut lab, me, 0.5).seen_players == 255.0
            && lab.room_stats().updates_deferred == deferred
    );
}

#[test]
fn on_a_link_that_narrows_snapshots_shrink_and_stay_fresh_and_then_grow_back() {
    let wide = with(Link::with_rtt(60.0), |link| link.jitter_ms = 3.0);
    let (mut lab, me) = crowd(47, wide);
    let needed = watch(&mut lab, me, 2.0).down_bytes_per_second + 36.0 * 60.0;
    for (share, least_hz) in [(0.5, 12.0), (0.25, 1.5)] {
        let deferred = lab.room_stats().updates_deferred;
        lab.set_links(me, wide, with(wide, |link| link.capacity = Some(needed * share))).unwrap();
        lab.run(seconds(2.5));
        let during = watch(&mut lab, me, 2.5);
        assert!(
            during.rtt_ms < 140.0 && during.update_hz > least_hz && during.seen_players == 47.0,
            "{during:?}"
        );
        assert!(share == 0.5 || lab.room_stats().updates_deferred > deferred + 1000);
        set_link(&mut lab, me, wide);
        lab.run(seconds(7.0));
        assert!(watch(&mut lab, me, 2.0).update_hz > 58.0);
    }
}

#[test]
fn random_loss_alone_does_not_throttle_and_a_longer_path_hardly_does() {
    let lossy = with(net("cable"), |link| link.loss_percent = 35.0);
    let longer = with(net("cable"), |link| link.rtt_ms = 250.0);
    for (first, then, most_skipped) in [
        (net("awful"), net("awful"), 0),
        (net("mobile"), net("mobile"), 0),
        (lossy, lossy, 0),
        (net("cable"), longer, 288),
    ] {
        let mut lab = lab();
        (0..8).for_each(|_| _ = lab.add(Peer::bot(first)).unwrap());
        lab.run(seconds(5.0));
        let joined = lab.room_stats();
        lab.run(seconds(25.0));
        lab.players().for_each(|player| set_link(&mut lab, player, then));
        lab.run(seconds(30.0));
        let stats = lab.room_stats();
        assert!(
            (stats.ticks - joined.ticks) * 8 - (stats.snapshots - joined.snapshots) <= most_skipped
                && stats.updates_deferred <= most_skipped,
            "{stats:?} on {then:?}"
        );
    }
}

#[test]
fn acks_that_wait_for_a_slow_tick_are_not_taken_for_a_queue() {
    let mut lab = lab_with(Switches::default(), |room| room.tick_rate = 20);
    let me = lab.add(holding(Link::with_rtt(60.0), RIGHT).frame_rate(20.2)).unwrap();
    lab.set_speed(Some(me), 1.001);
    lab.run(seconds(60.0));
    assert_eq!(lab.room_stats().snapshots, lab.room_stats().ticks);
}

#[test]
fn a_room_that_is_behind_sheds_snapshots_and_no_input() {
    let mut lab = lab();
    let me = lab.add(holding(Link::with_rtt(100.0), RIGHT)).unwrap();
    lab.run(seconds(3.0));
    let before = lab.room_stats();
    lab.freeze(None, seconds(0.1));
    lab.run(seconds(1.0));
    let after = lab.room_stats();
    assert_eq!((after.ticks - before.ticks, after.stand_ins, after.ticks_shed), (60, 0, 5));
    assert_eq!(lab.client(me).unwrap().stats().late_input_corrections, 0);
}

#[test]
fn a_room_in_its_steady_state_allocates_nothing() {
    let game = Arc::new(Arena::new(Setup::built_in(Mode::Free)).unwrap());
    let settings = with(RoomSettings::default(), |room| room.view_distance = Some(200.0));
    let mut room = Room::new(game.clone(), settings, Duration::ZERO).unwrap();
    let mut clients = Vec::new();
    for seed in 0..16 {
        room.join(&Pass::new("bot"), Duration::ZERO, &mut |output| {
            if let Output::Message(_, message) = output
                && let Ok(ToClient::Welcome(welcome)) = control::parse(&message[4..])
            {
                let session =
                    Session::new(game.clone(), welcome, ClientSettings::default(), Duration::ZERO);
                clients.push((
                    session,
                    Default::default(),
                    Rng::new(seed),
                    Vec::with_capacity(2000),
                ));
            }
        })
        .unwrap();
    }
    let mut allocating = Vec::new();
    for tick in 0..3600 {
        let now = room.next_due();
        let mut packets = Vec::new();
        for (session, brain, rng, snapshot) in &mut clients {
            if !snapshot.is_empty() {
                session.receive_datagram(snapshot, now).unwrap();
            }
            let (input, player) =
                (session.think(brain, rng, &mut Default::default()), session.player());
            packets.extend(session.update(now, &input).map(|packet| (player, packet.to_vec())));
        }
        let mut published = false;
        let counted = allocation_counter::measure(|| {
            packets
                .iter()
                .for_each(|(player, packet)| room.receive_datagram(*player, packet, now).unwrap());
            room.tick(now, &mut |_| {}, &mut |output| match output {
                Output::Datagram(player, bytes) => {
                    bytes.clone_into(&mut clients[player.0 as usize - 1].3)
                }
                Output::Message(..) => published = true,
            });
        });
        allocating.extend((tick > 2400 && counted.count_total > 0 && !published).then_some(tick));
    }
    assert!(room.stats().player_ticks > 16 * 3500 && allocating.is_empty(), "{allocating:?}");
}
