//! The fallback for networks without UDP. `seats` runs its scenarios over a WebSocket too.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use foretick::*;

use crate::middlebox::{Blocked, Middlebox};
use crate::sockets::*;
use crate::toy::*;

fn settings(proxy: bool) -> impl FnOnce(&mut ServerSettings) {
    move |settings| {
        (settings.websocket, settings.websocket_proxy) =
            (Some((Ipv4Addr::LOCALHOST, 0).into()), proxy);
        (settings.open, settings.grace) = (proxy, seconds(120.0));
    }
}

fn url(scheme: &str, server: &Server) -> String {
    format!("{scheme}://{}/any/path", server.websocket_address().unwrap())
}

/// Plays until the server has had this many more of its inputs in time.
fn play_on(client: &mut Client<Toy>, ticks: u64) {
    let on_time = |client: &Client<Toy>| client.stats().ticks - client.stats().late_ticks;
    let goal = on_time(client) + ticks;
    play(client, RIGHT, |client| on_time(client) > goal);
}

#[test]
fn a_client_falls_back_when_udp_is_dropped_and_its_seat_moves_between_the_carriers() {
    let server = serve_with(Switches::default(), settings(false));
    let (udp, tcp) =
        (Middlebox::to(server.address()), Middlebox::to_tcp(server.websocket_address().unwrap()));
    udp.block(Blocked::Both, Blocked::Both);
    let mut client = connect::<Toy>(&server, |to| {
        (to.address, to.websocket) =
            (udp.address.to_string(), Some(format!("wss://{}", tcp.address)));
    })
    .unwrap();
    play_on(&mut client, 30);
    assert!(client.uses_websocket() && udp.flows() > 0);
    assert_eq!(client.stats().figures().websocket_percent, 100.0);

    let (player, mut heard) = (client.player(), Vec::new());
    for (number, (dead, alive, is_websocket)) in
        (0..).zip([(&tcp, &udp, false), (&udp, &tcp, true)])
    {
        dead.block(Blocked::Both, Blocked::Both);
        alive.block(Blocked::Both, Blocked::Nothing);
        client.send(&Word::Echo(number)).unwrap();
        play(&mut client, RIGHT, |client| {
            heard.extend(words(notices(client)));
            heard.len() > number as usize
                && metric(&server, "websocket_clients") == f64::from(u8::from(is_websocket))
        });
        play_on(&mut client, 30);
        assert_eq!((client.uses_websocket(), client.player()), (is_websocket, player));
    }
    assert_eq!((heard, server.stats().players_peak), (vec![Word::Echo(0), Word::Echo(1)], 1));
    assert!(client.stats().figures().websocket_percent < 100.0 && client.stats().desyncs == 0);
}

#[test]
fn a_stalled_client_is_not_queued_snapshots_and_holds_up_nobody() {
    let server = serve_with(Switches::default(), settings(false));
    let tcp = Middlebox::to_tcp(server.websocket_address().unwrap());
    let [mut stalled, mut other] = [format!("wss://{}", tcp.address), url("wss", &server)]
        .map(|url| connect::<Toy>(&server, |to| to.address = url).unwrap());
    play_on(&mut stalled, 30);
    tcp.block(Blocked::Both, Blocked::Both);
    let skipped = metric(&server, "websocket_skips_total");
    play(&mut other, RIGHT, |_| metric(&server, "websocket_skips_total") > skipped + 30.0);
    play_on(&mut other, 30);
    tcp.block(Blocked::Nothing, Blocked::Nothing);
    play_on(&mut stalled, 30);
}

#[test]
fn each_failure_names_its_cause() {
    let server = serve_with(Switches::default(), settings(false));
    let plain = serve_with(Switches::default(), settings(true));
    for (address, reason, cause) in [
        (url("wss", &server), Reason::Certificate, "given fingerprint"),
        (url("ws", &server), Reason::Unreachable, "needs wss://"),
        (url("wss", &plain), Reason::Unreachable, "not speak TLS"),
        (url("https", &server), Reason::Setup, "wss://"),
        ("ws://192.0.2.1".into(), Reason::Setup, "off loopback"),
    ] {
        let why = connect::<Toy>(&plain, |to| to.address = address).err().unwrap();
        assert!(why.reason() == reason && why.to_string().contains(cause), "{why}");
    }
    let unguarded = with(with(ServerSettings::default(), settings(true)), |it| it.open = false);
    assert!(matches!(
        Server::start::<Toy>(&Switches::default(), unguarded),
        Err(ServerError::NotOpen(_))
    ));
}

/// A WebSocket that is open, as a proxy would make it for a client at `from`.
fn forwarded(server: &Server, from: &str) -> TcpStream {
    let mut tcp = TcpStream::connect(server.websocket_address().unwrap()).unwrap();
    let request = format!(
        "GET / HTTP/1.1\r\nhost: a\r\nconnection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\n\
         sec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==\r\nx-forwarded-for: 10.0.0.1, {from}\r\n\r\n"
    );
    tcp.write_all(request.as_bytes()).unwrap();
    let (mut answer, mut byte) = (Vec::new(), [0]);
    while !answer.ends_with(b"\r\n\r\n") {
        tcp.read_exact(&mut byte).unwrap();
        answer.extend(byte);
    }
    assert!(answer.starts_with(b"HTTP/1.1 101"));
    tcp
}

#[test]
fn behind_a_proxy_the_hooks_see_the_address_that_it_has_seen() {
    let seen = Arc::new(Mutex::new(None::<SocketAddr>));
    let note = seen.clone();
    let hooks = Hooks::<Toy>::default().admit(move |who: Applicant| {
        *note.lock().unwrap() = Some(who.address);
        async { Ok::<_, String>(()) }
    });
    let settings =
        with(with(ServerSettings::default(), settings(true)), |it| it.listen.set_port(0));
    let server = Server::start_with_hooks(&Switches::default(), settings, hooks).unwrap();
    let (mut tcp, [mut framer, _]) =
        (forwarded(&server, "2001:db8::7"), foretick_transport::websocket::Framer::pair());
    framer.write(&hello().frame());
    tcp.write_all(&framer.take_output()).unwrap();
    until(|| seen.lock().unwrap().is_some());
    assert_eq!(seen.lock().unwrap().unwrap().ip().to_string(), "2001:db8::7");
}

#[test]
fn silent_and_slow_clients_crowd_out_nobody_and_are_dropped() {
    let server = serve_with(Switches::default(), |it| {
        settings(true)(it);
        it.max_handshakes = 16;
    });
    let mut slow = TcpStream::connect(server.websocket_address().unwrap()).unwrap();
    slow.write_all(b"GET / HT").unwrap();
    let _silent: Vec<_> = (0..40).map(|_| forwarded(&server, "192.0.2.1")).collect();
    until(|| metric(&server, "handshakes_dropped_total") > 0.0);
    assert!(metric(&server, "unseated_connections") <= 4.0);
    let mut honest = connect::<Toy>(&server, |to| to.address = url("ws", &server)).unwrap();
    play_on(&mut honest, 30);
    slow.set_nonblocking(true).unwrap();
    play(&mut honest, RIGHT, |_| slow.read(&mut [0]).is_ok_and(|count| count == 0));
    play(&mut honest, RIGHT, |_| metric(&server, "unseated_connections") == 0.0);
}

#[test]
fn a_flood_is_read_no_faster_than_its_limit() {
    const PING: [u8; 6] = [0x89, 0x80, 0, 0, 0, 0];
    let (server, began) = (serve_with(Switches::default(), settings(true)), Instant::now());
    let mut flood = forwarded(&server, "192.0.2.1");
    let mut writer = flood.try_clone().unwrap();
    let flooding =
        std::thread::spawn(move || while writer.write_all(&PING.repeat(1000)).is_ok() {});
    let mut honest = connect::<Toy>(&server, |to| to.address = url("ws", &server)).unwrap();
    play_on(&mut honest, 60);
    // Each ping that has been read has an answer of two bytes.
    let mut answers = vec![0; 4 << 20];
    let read = flood.read(&mut answers).unwrap() / 2 * PING.len();
    assert!(read > 0 && (read as f64) < 21e3 + 16.5e3 * began.elapsed().as_secs_f64(), "{read}");
    flood.shutdown(std::net::Shutdown::Both).ok();
    flooding.join().unwrap();
}
