//! The reliable stream, into each end's real core: any bytes, cut anywhere, over one connection
//! after another.

use foretick_arena::{Arena, Event};
use foretick_proto::control::{self, Hello, NewMap, PREFIX, Resume, Ticket, ToClient, ToServer};
use foretick_proto::setup::PackedSetup;
use foretick_shared_sim::Tick;

use crate::client_end::ClientEnd;
use crate::level_transfer::{handshake, small_setup};
use crate::script::{Script, blob};
use crate::server_end::ServerEnd;

/// The first byte chooses the part.
const TO_SERVER: u8 = 0;
const TO_CLIENT: u8 = 1;
const RESUMING: u8 = 2;
/// The most steps in one run.
const MOST_STEPS: usize = 200;

/// The steps: a whole message, bytes as they are, an event of the client's own, and a new connection.
const MESSAGE: u8 = 0;
const BYTES: u8 = 1;
const SEND: u8 = 2;
const REDIAL: u8 = 3;

/// Takes which part to try, and its steps. Returns whether a client got its seat and kept it.
pub fn run(bytes: &[u8]) -> bool {
    let mut script = Script(bytes);
    let part = script.byte() % 3;
    let steps = std::iter::from_fn(|| {
        let (step, bytes) = (script.step(4)?, script.blob());
        let length = (bytes.len() as u32).to_le_bytes();
        Some((step, [if step == MESSAGE { &length[..] } else { &[] }, bytes].concat()))
    });
    let steps = steps.take(MOST_STEPS);
    match part {
        TO_SERVER => to_server(steps),
        TO_CLIENT => to_client(steps),
        _ => resuming(steps),
    }
}

fn chat(text: String) -> Event {
    Event::Chat { name: String::new(), text }
}

fn to_server(steps: impl Iterator<Item = (u8, Vec<u8>)>) -> bool {
    let mut server = ServerEnd::new();
    for (step, bytes) in steps {
        match step {
            REDIAL => server.accept(),
            _ => drop(server.hear(&bytes)),
        }
    }
    server.hear(&[]);
    server.has_seated()
}

fn to_client(steps: impl Iterator<Item = (u8, Vec<u8>)>) -> bool {
    let mut client = ClientEnd::new();
    for (step, bytes) in steps {
        match step {
            SEND => drop(client.connection.send(&chat("x".repeat(bytes.len())))),
            REDIAL => client.redial(),
            _ => client.hear(&bytes),
        }
        client.update();
    }
    client.session.is_some() && client.connection.farewell().is_none()
}

/// The two real ends, whose stream is cut at will. Neither may ever refuse the other.
fn resuming(steps: impl Iterator<Item = (u8, Vec<u8>)>) -> bool {
    let (mut client, mut server, mut down) = (ClientEnd::new(), ServerEnd::new(), Vec::new());
    while client.session.is_none() {
        let answer = server.hear(&std::mem::take(&mut client.written));
        client.hear(&answer);
    }
    // Each dial takes 1.5 s of the client's grace.
    let mut dials = 0..12;
    for (step, bytes) in steps {
        let count = bytes.len().pow(2);
        match step {
            MESSAGE => {
                let sent: Vec<_> =
                    client.written.drain(..count.min(client.written.len())).collect();
                down.extend(server.hear(&sent));
            }
            BYTES => client.hear(&down.drain(..count.min(down.len())).collect::<Vec<_>>()),
            SEND => drop(client.connection.send(&chat("x".repeat(count)))),
            _ if dials.next().is_some() => {
                client.redial();
                server.accept();
                down.clear();
            }
            _ => {}
        }
        client.update();
    }
    down.extend(server.hear(&std::mem::take(&mut client.written)));
    client.hear(&down);
    assert_eq!(client.connection.farewell(), None);
    assert!(server.has_seated());
    true
}

/// A whole conversation in each direction, and a stream that is cut once.
pub fn seeds() -> Vec<Vec<u8>> {
    let step = |step, bytes: &[u8]| [vec![step], blob(bytes)].concat();
    let whole = |framed: Vec<u8>| step(MESSAGE, &framed[PREFIX..]);
    let halves = |framed: Vec<u8>| [step(BYTES, &framed[..3]), step(BYTES, &framed[3..])].concat();
    let event = control::encode_event(&chat("text".into())).expect("it is small");

    let hello = Hello::of::<Arena>("room", "name", false, Some(&"a.b.c".into()));
    let resume = Some(Resume { ticket: Ticket([7; 16]), attempt: 1, heard: 1 });
    let mut up = vec![vec![TO_SERVER], whole(hello.frame())];
    up.extend(
        [ToServer::Fetch, ToServer::Ready, ToServer::Heard(0)].map(|m| whole(control::frame(&m))),
    );
    up.extend([step(REDIAL, &[]), whole(Hello { resume, ..hello }.frame())]);
    up.extend([ToServer::FetchMap(0), ToServer::Loaded(0)].map(|m| whole(control::frame(&m))));
    up.push(halves(control::frame(&ToServer::Event(event.clone()))));

    let setup = PackedSetup::pack::<Arena>(&small_setup()).expect("it is small");
    let mut down = vec![vec![TO_CLIENT]];
    down.extend(handshake(&setup, 100).iter().map(|message| whole(control::frame(message))));
    down.extend([
        step(SEND, b"text"),
        whole(control::frame(&ToClient::Heard(1))),
        step(REDIAL, &[]),
    ]);
    down.push(whole(control::frame(&ToClient::Resumed(1))));
    let map =
        NewMap { number: 1, tick: Tick(1), hash: setup.hash(), size: setup.bytes().len() as u32 };
    down.extend(
        [ToClient::Map(map), ToClient::Chunk(setup.bytes().to_vec())]
            .map(|m| whole(control::frame(&m))),
    );
    down.push(halves(control::frame(&ToClient::Events(Tick(1), vec![event]))));

    let cut = [SEND, MESSAGE, BYTES, SEND, REDIAL, MESSAGE, BYTES].map(|kind| step(kind, &[0; 20]));
    vec![up.concat(), down.concat(), [vec![RESUMING], cut.concat()].concat()]
}
