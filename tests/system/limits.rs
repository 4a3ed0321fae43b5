//! A silent, slow or flooding peer costs only itself.

use std::net::{Ipv4Addr, UdpSocket};
use std::sync::Arc;
use std::time::SystemTime;

use foretick::*;
use foretick_proto::control::{self, ToClient};
use foretick_proto::input_log::PackedInput;
use foretick_transport::{Keyring, Trust, client_config, explain, runtime, server_config};
use tokio::time::sleep;

use crate::hostile_packets::packet;
use crate::sockets::*;
use crate::toy::*;

#[test]
#[cfg_attr(target_os = "macos", ignore = "it has only one loopback address")]
fn one_address_full_of_handshakes_is_challenged_and_keeps_nobody_else_out() {
    let socket = UdpSocket::bind((Ipv4Addr::new(127, 0, 0, 2), 0)).unwrap();
    let server = serve_with(Switches::default(), |settings| settings.max_handshakes = 16);
    let network = runtime().unwrap();
    let _crowd = network.block_on(async {
        let tokio = Arc::new(quinn::TokioRuntime);
        let endpoint = quinn::Endpoint::new(Default::default(), None, socket, tokio).unwrap();
        let config = client_config(&Trust::Anyone).unwrap();
        let crowd: Vec<_> = (0..40)
            .map(|_| endpoint.connect_with(config.clone(), server.address(), "localhost"))
            .collect();
        while metric(&server, "handshakes_dropped_total") < 36.0 {
            sleep(seconds(0.01)).await;
        }
        crowd
    });
    assert!(metric(&server, "unseated_connections") <= 4.0);
    assert!(metric(&server, "retries_total") >= 36.0);
    join(&server, Link::PERFECT);
}

#[test]
fn a_connection_that_never_finishes_its_hello_is_closed() {
    let server = serve();
    runtime().unwrap().block_on(async {
        let silent = handshake(server.address()).await;
        let (slow, _writer, _reader) = say(server.address(), &hello().frame()[..9]).await;
        for connection in [silent, slow] {
            let farewell = explain(&connection.closed().await);
            assert!(farewell.to_string().contains("too long to say hello"), "{farewell}");
        }
    });
    until(|| metric(&server, "unseated_connections") == 0.0);
}

#[test]
fn past_the_limit_on_connections_a_client_is_refused_until_one_leaves() {
    let server = serve_with(Switches::default(), |settings| settings.max_connections = 1);
    let inside = join(&server, Link::PERFECT);
    let refusal = connect::<Toy>(&server, |to| to.room = "other".into()).err().unwrap();
    assert!(refusal.reason() == Reason::Full && refusal.to_string().contains("connections is 1"));
    drop(inside);
    until(|| server.stats().rooms == 0);
    join(&server, Link::PERFECT);
}

#[test]
fn floods_of_junk_datagrams_and_events_leave_the_others_playing() {
    let server = serve();
    let mut other = join(&server, net("cable"));
    let (network, junk, mut rng) =
        (runtime().unwrap(), UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap(), Rng::new(1));
    let mut raw = network.block_on(dial(server.address(), &hello().frame())).unwrap();
    play(&mut other, RIGHT, |other| {
        let now = other.confirmed().0;
        network.block_on(async {
            for _ in 0..40 {
                let bytes: Vec<u8> = (0..rng.between(1.0, 1400.0) as usize)
                    .map(|_| rng.between(0.0, 256.0) as u8)
                    .collect();
                junk.send_to(&bytes, server.address()).unwrap();
                raw.connection
                    .send_datagram(packet(now + 9, now, PackedInput::pack(&RIGHT)).into())
                    .unwrap();
            }
            sleep(seconds(0.001)).await;
        });
        server.stats().totals.inputs_dropped > 2000
    });
    let farewell = network.block_on(async {
        raw.writer.write_all(&event(&Word::Shove(Default::default())).repeat(3000)).await.unwrap();
        last_words(&mut raw.reader).await
    });
    assert!(farewell.reason() == Reason::Overflow && farewell.to_string().contains("faster"));
    let metres = other.stats().metres;
    play(&mut other, RIGHT, |other| {
        other.stats().metres > metres + 1.0 && server.stats().players == 1
    });
}

#[test]
fn a_room_that_hangs_fails_the_health_check_and_holds_up_no_other() {
    let (server, gate) = (serve(), GATE.lock());
    assert_eq!(server.health(), Ok(()));
    let mut stuck = connect::<Toy>(&server, |to| to.room = "stuck".into()).unwrap();
    stuck.send(&Word::Hang).unwrap();
    until(|| server.health().is_err_and(|error| error.contains(r#"room "stuck""#)));
    let refusal = connect::<Toy>(&server, |to| to.room = "stuck".into()).err().unwrap();
    assert!(refusal.to_string().contains("not responding"), "{refusal}");
    play(&mut join(&server, Link::PERFECT), RIGHT, |client| client.stats().metres > 1.0);
    drop(gate);
    play(&mut stuck, RIGHT, |client| client.stats().metres > 1.0 && server.health().is_ok());
}

#[test]
fn a_client_refuses_what_no_server_should_send() {
    let offer = |size| control::frame(&ToClient::Offer { hash: [7; 32], size });
    let cases = [
        (vec![0xFF; 64], "over the limit"),
        (vec![2, 0, 0, 0, 0xFF, 0xFF], "malformed"),
        (offer(u32::MAX), "level has 4294967295 bytes"),
        ([offer(3), control::frame(&ToClient::Chunk(vec![1, 2, 3]))].concat(), "out of turn"),
        (control::frame(&ToClient::Resumed(0)), "out of turn"),
        (
            control::frame(&ToClient::Closed(Reason::Full.because("a\x1b[2J\nb"))),
            "a\u{fffd}[2J\u{fffd}b",
        ),
    ];
    runtime().unwrap().block_on(async {
        let config = server_config(Keyring::new(None, SystemTime::now()).unwrap().into());
        let impostor = quinn::Endpoint::server(config, (Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        for (bytes, words) in cases {
            let client =
                Client::<Toy>::connect(ConnectSettings::to(impostor.local_addr().unwrap()));
            let connection = impostor.accept().await.unwrap().await.unwrap();
            let (mut writer, _reader) = connection.accept_bi().await.unwrap();
            writer.write_all(&bytes).await.unwrap();
            connection.closed().await;
            let refusal = client.wait().err().unwrap().to_string();
            assert!(refusal.contains(words), "{refusal}");
        }
    });
}
