//! The bytes of a TCP connection to the WebSocket's listener: the upgrade, and then its frames.

use std::time::Duration;

use foretick_proto::control::Reason;
use foretick_transport::websocket::{self, Framer};
use tokio::io::AsyncWriteExt;

use crate::fixture::assert_plain;
use crate::script::{Script, blob};

/// Takes a request, and then frames in pieces. Returns whether a datagram and some of the stream came of them.
pub fn run(bytes: &[u8]) -> bool {
    let mut script = Script(bytes);
    let (request, (mut near, mut far)) = (script.blob(), tokio::io::duplex(1 << 17));
    let runtime = tokio::runtime::Builder::new_current_thread().build().expect("it needs nothing");
    let accepted = runtime.block_on(async {
        near.write_all(request).await.and(near.shutdown().await)?;
        websocket::accept(&mut far).await
    });
    // Without an upgrade, the frames go to a client.
    let [client, _] = Framer::pair();
    let mut framer = accepted.map_or(client, |(server, _)| server);
    let (mut now, mut came) = (Duration::ZERO, [false; 2]);
    while let Some(wait) = script.step(u8::MAX) {
        now += Duration::from_millis(wait.into()) * 4;
        framer.ping(now);
        framer.receive(script.blob(), now);
        framer.send_datagram(b"snapshot", now);
        came[0] |= framer.read(usize::from(wait) + 1).is_some();
        came[1] |= framer.next_datagram().is_some_and(|(at, _)| at <= now);
        assert!(framer.take_output().len() < 1 << 17, "it answers with more than it was sent");
    }
    framer.end().into_iter().for_each(|why| assert_plain(&why.to_string()));
    came == [true; 2]
}

/// A client that sends one of each kind of frame.
pub fn seeds() -> Vec<Vec<u8>> {
    let request = "GET / HTTP/1.1\r\nhost: a\r\nconnection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\n\
                   sec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==\r\nx-forwarded-for: 10.0.0.1, [::1]:80\r\n\r\n";
    let ([mut client, _], now) = (Framer::pair(), Duration::from_secs(1));
    client.write(&[7; 200]);
    client.send_datagram(b"input", now);
    client.ping(now);
    client.close(&Reason::Left.because("the client left"), true);
    let frames = client.take_output();
    let steps = frames.chunks(90).flat_map(|piece| [vec![20], blob(piece)]);
    vec![[blob(request.as_bytes())].into_iter().chain(steps).flatten().collect()]
}
