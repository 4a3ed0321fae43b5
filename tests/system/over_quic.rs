//! A server and clients in one process, over real QUIC with latency and loss.

use std::time::{Duration, Instant};

use foretick::glam::Vec2;
use foretick::*;
use foretick_proto::input_log::PackedInput;
use foretick_transport::{explain, runtime};

use crate::hostile_packets::packet;
use crate::sockets::*;
use crate::toy::*;

/// The player's pawn as predicted, and as the server has confirmed it.
fn mine(client: &Client<Toy>) -> [Pawn; 2] {
    [client.predicted().1, client.confirmed().1]
        .map(|entities| find(entities, client.player()).unwrap())
}

#[test]
fn input_takes_effect_at_once() {
    let server = serve();
    let mut client = join(&server, net("mobile"));
    let before = client.input_tick();
    play(&mut client, RIGHT, |client| client.input_tick() != before);
    let [predicted, confirmed] = mine(&client);
    assert!(predicted.at.x > 0.09 && confirmed.at.x == 0.0, "{predicted:?} {confirmed:?}");
}

#[test]
fn after_inputs_stop_every_client_has_the_servers_bits() {
    let server = serve();
    let (mut clients, mut rng) =
        (["wifi", "mobile", "mobile"].map(|name| join(&server, net(name))), Rng::new(1));
    clients.iter_mut().for_each(|client| client.send(&Word::Shove(Vec2::ONE)).unwrap());
    let start = server.stats().totals.ticks;
    until(|| {
        clients.iter_mut().for_each(|client| {
            client.update(&Pad { stick: Vec2::from_angle(rng.between(0.0, 6.3)), ..RIGHT }).unwrap()
        });
        server.stats().totals.ticks > start + 120
    });
    let stopped = clients.each_ref().map(|client| client.input_tick().unwrap());
    until(|| {
        clients.iter_mut().for_each(|client| client.update(&Pad::default()).unwrap());
        clients.iter().zip(stopped).all(|(client, stopped)| {
            client.confirmed().0 - stopped > 60
                && client.stats().replayed_ticks > 0
                && client.predicted().1 == client.confirmed().1
        })
    });
    let total: ClientStats = clients.iter().map(|client| client.stats()).sum();
    assert!(total.desyncs == 0 && total.metres > 1.0, "{total:?}");
}

#[test]
fn a_shove_and_a_teleport_are_reconciled_by_a_replay() {
    let server = serve();
    let mut client = join(&server, net("mobile"));
    for (word, y) in
        [(Word::Shove(Vec2::Y * 3.0), 3.0), (Word::Teleport(Vec2::new(0.0, -40.0)), -40.0)]
    {
        // Until the newest inputs are ones that move it.
        play(&mut client, RIGHT, |client| client.stats().metres > 3.0);
        notices(&mut client);
        client.send(&word).unwrap();
        play(&mut client, RIGHT, |client| mine(client)[1].at.y == y);
        assert_eq!(mine(&client)[0].at.y, y);
        play(&mut client, RIGHT, |client| mine(client)[0].at.x > mine(client)[1].at.x + 0.5);
        assert!(
            corrections(notices(&mut client))
                .iter()
                .all(|correction| !matches!(correction.cause, Cause::Desync(_)))
        );
    }
    assert!(client.stats().replayed_ticks > 0);
}

#[test]
fn with_inputs_on_time_and_nothing_interfering_there_is_no_correction() {
    let server = serve();
    let (mut client, mut rng) = (join(&server, net("wifi")), Rng::new(1));
    let (mut calm_since, mut last) = (client.stats(), client.stats());
    until(|| {
        client
            .update(&Pad {
                stick: Vec2::from_angle(rng.between(0.0, 3.0)),
                tap: rng.chance(0.1),
                ..RIGHT
            })
            .unwrap();
        let now = client.stats();
        // A late input is reported with its correction, and a late press can cause one more.
        if now.late_ticks > last.late_ticks || (now - calm_since).ticks < 3 {
            calm_since = with(now, |since| {
                since.ticks =
                    if now.late_ticks > last.late_ticks { now.ticks } else { calm_since.ticks }
            });
        }
        last = now;
        assert_eq!((now - calm_since).figures().corrections, Corrections::default());
        (now - calm_since).ticks > 90
    });
    assert!(last.metres > 3.0 && last.desyncs + last.outside_corrections == 0, "{last:?}");
}

#[test]
fn drawn_motion_is_even() {
    let server = serve();
    let [mut me, mut other] = [(); 2].map(|()| join(&server, net("wifi")));
    let (mut frames, players) = (Vec::new(), [me.player(), other.player()]);
    until(|| {
        [&mut me, &mut other].into_iter().for_each(|client| client.update(&RIGHT).unwrap());
        let (at, scene) = (Instant::now(), me.draw());
        let places =
            players.map(|player| find(scene.entities(), player).map_or(0.0, |pawn| pawn.at.x));
        frames.extend((places[1] > 3.0).then_some((at, places)));
        frames.len() > 500
    });
    // Drawn only on ticks, most of these frames would stand still. The median ignores a busy machine.
    for who in 0..2 {
        let mut speeds: Vec<_> = frames
            .windows(2)
            .map(|pair| (pair[1].1[who] - pair[0].1[who]) / (pair[1].0 - pair[0].0).as_secs_f32())
            .collect();
        speeds.sort_by(f32::total_cmp);
        assert!((speeds[speeds.len() / 2] / SPEED - 1.0).abs() < 0.3, "{speeds:?}");
    }
}

#[test]
fn a_client_that_sends_faster_moves_no_faster() {
    let server = serve();
    let mut watcher = join(&server, net("cable"));
    let network = runtime().unwrap();
    let raw = network.block_on(dial(server.address(), &hello().frame())).unwrap();
    let (start, mut sent, mut moved) = (raw.welcome.tick, 0, 0.0);
    play(&mut watcher, Pad::default(), |watcher| {
        // Inputs for ever later ticks, at several times the tick rate.
        let now = watcher.confirmed().0;
        sent += 1;
        let newest =
            if sent < now - start + 150 { start + sent.max(now - start + 20) } else { now + 150 };
        raw.connection
            .send_datagram(packet(newest, now, PackedInput::pack(&RIGHT)).into())
            .unwrap();
        network.block_on(async { tokio::time::sleep(Duration::from_millis(1)).await });
        for (tick, entity) in watcher
            .newest_heard()
            .iter()
            .filter(|(_, entity)| entity.player() == Some(raw.welcome.player))
        {
            moved = place(entity).x;
            assert!(
                moved <= (*tick - start) as f32 * SPEED / 60.0 + 0.01,
                "{moved} m by tick {tick} from {start}"
            );
        }
        moved > 2.0 * SPEED
    });
}

#[test]
fn a_room_large_enough_to_send_on_a_second_thread_reaches_every_client() {
    let server = serve_with(Switches::default(), |settings| settings.room.max_players = 100);
    let mut bots = Bots::<Toy>::join(100, 1, |_| ConnectSettings::to(server.address())).unwrap();
    until(|| {
        bots.play(seconds(0.05), |_, _| {}).unwrap();
        bots.clients().all(|bot| {
            bot.newest_heard().iter().filter(|(_, entity)| entity.player().is_some()).count() >= 99
        })
    });
    assert_eq!(bots.stats().desyncs, 0);
}

#[test]
fn a_malformed_packet_costs_only_its_senders_connection() {
    let server = serve();
    let mut other = join(&server, net("cable"));
    runtime().unwrap().block_on(async {
        let raw = dial(server.address(), &hello().frame()).await.unwrap();
        while raw.connection.send_datagram(vec![0xFF; 3].into()).is_ok() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        assert_eq!(explain(&raw.connection.closed().await).reason(), Reason::Malformed);
        for bad in [&[9, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9][..], &[0xFF; 8]] {
            assert_eq!(
                dial(server.address(), bad).await.err().unwrap().reason(),
                Reason::Malformed
            );
        }
    });
    play(&mut other, RIGHT, |client| client.stats().metres > 1.0 && server.stats().players == 1);
}

#[test]
fn a_burst_of_events_reaches_every_client() {
    let server = serve();
    let mut clients = [Link::PERFECT, net("wifi")].map(|link| join(&server, link));
    for (count, bytes) in [(40, 8000), (4000, 8), (500, 8000)] {
        clients[0].send(&Word::Burst(count, bytes)).unwrap();
        let mut heard = [Vec::new(), Vec::new()];
        until(|| {
            for (client, heard) in clients.iter_mut().zip(&mut heard) {
                client.update(&RIGHT).unwrap();
                client.draw();
                heard.extend(words(notices(client)));
            }
            heard.iter().all(|heard| heard.len() >= count as usize)
        });
        assert!(heard.into_iter().all(|heard| heard.into_iter().eq(burst(count, bytes))));
    }
}

#[test]
fn a_client_that_draws_nothing_plays_on_and_gets_its_events() {
    let server = serve();
    let (mut client, mut heard) = (join(&server, net("cable")), 0);
    for _ in 0..5 {
        client.send(&Word::Burst(1000, 8)).unwrap();
        let goal = heard + 1000;
        until(|| {
            client.update(&RIGHT).unwrap();
            heard += words(notices(&mut client)).len();
            heard == goal
        });
    }
    assert!(client.stats().metres > 1.0);
}

#[test]
fn a_client_that_runs_no_frames_while_events_flow_is_told_so() {
    let server = serve_with(Switches::default(), |settings| settings.grace = seconds(5.0));
    let [mut idle, mut talker] = [(); 2].map(|()| join(&server, Link::PERFECT));
    let (mut said, mut dropped) = (talker.confirmed().0, None);
    play(&mut talker, Pad::default(), |talker| {
        if talker.confirmed().0 != said {
            said = talker.confirmed().0;
            talker.send(&Word::Burst(10, 200)).unwrap();
        }
        notices(talker);
        // Until it has been without its seat for longer than it would try to get it back.
        let lost = server.stats().players == 1 && said.0 > 60;
        lost && said - *dropped.get_or_insert(said) > 600
    });
    let end = farewell(&mut idle);
    assert!(end.reason() == Reason::Overflow && end.to_string().contains("polled"), "{end}");
}

#[test]
fn each_refusal_names_its_cause() {
    let server = serve_with(Switches::default(), |settings| {
        (settings.room.max_players, settings.max_rooms) = (1, 1)
    });
    let _inside = join(&server, Link::PERFECT);
    let refusal = |change: fn(&mut ConnectSettings)| connect::<Toy>(&server, change).err().unwrap();
    let cases = [
        (refusal(|_| {}), Reason::Full, "room is full"),
        (refusal(|to| to.room = "other".into()), Reason::Full, "server is full"),
        (refusal(|to| to.room = "a\nb".into()), Reason::Malformed, "room's name"),
        (
            refusal(|to| to.fingerprint = "00".repeat(32).parse().ok()),
            Reason::Certificate,
            "fingerprint",
        ),
        (
            connect::<arena::Arena>(&server, |_| {}).err().unwrap(),
            Reason::Mismatch,
            r#"the server has "toy" and the client has "arena""#,
        ),
    ];
    for (farewell, reason, words) in cases {
        assert!(
            farewell.reason() == reason && farewell.to_string().contains(words),
            "{farewell:?}"
        );
    }
}

#[test]
fn a_panic_or_the_end_of_a_match_closes_that_room_and_no_other() {
    let server = serve();
    let mut bystander = join(&server, Link::PERFECT);
    for (word, reason) in [(Word::Panic, Reason::RoomFailed), (Word::EndMatch, Reason::MatchOver)] {
        let mut client = connect::<Toy>(&server, |to| to.room = "second".into()).unwrap();
        client.send(&word).unwrap();
        assert_eq!(farewell(&mut client).reason(), reason);
        assert_eq!(words(notices(&mut client)).len(), usize::from(word == Word::EndMatch));
    }
    play(&mut bystander, RIGHT, |client| client.stats().metres > 1.0 && server.stats().rooms == 1);
    server.stop();
    assert_eq!(farewell(&mut bystander).reason(), Reason::Shutdown);
}

#[test]
fn a_level_is_shared_within_a_process_and_kept_in_a_folder_by_its_hash() {
    let (server, folder) = (
        serve_with(Switches { wall_at_x: Some(1234.5), ..Switches::default() }, |_| {}),
        tempfile::tempdir().unwrap(),
    );
    let cached = || connect::<Toy>(&server, |to| to.cache = Some(folder.path().into())).unwrap();
    let [first, second] = [cached(), cached()];
    assert!(std::sync::Arc::ptr_eq(first.game(), second.game()));
    let game = std::sync::Arc::downgrade(first.game());
    drop((first, second));
    // The network's thread holds it until it has said goodbye.
    while game.strong_count() > 0 {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    let file = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    let whole = std::fs::read(&file).unwrap();
    std::fs::write(&file, b"damaged").unwrap();
    drop(cached());
    assert_eq!(std::fs::read(&file).unwrap(), whole);
}
