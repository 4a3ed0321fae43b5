//! The reliable stream: its framing, its messages at each end, and resuming it.

use std::collections::VecDeque;
use std::sync::LazyLock;
use std::time::Duration;

use foretick_arena::{Arena, Event};
use foretick_client::{Joining, Next, Session, Tether};
use foretick_proto::control::{
    self, Build, Farewell, Hello, MAX_NAME, MAX_TO_CLIENT, MAX_TO_SERVER, MAX_TOKEN, Reason,
    Ticket, ToClient, ToServer,
};
use foretick_proto::framing::Splitter;
use foretick_proto::ledger::Ledger;
use foretick_proto::setup::PackedSetup;
use foretick_shared_sim::Tick;

use crate::fixture::assert_plain;
use crate::level_transfer::{EmptyShelf, handshake, small_setup};
use crate::script::{Script, blob};

static BUILD: LazyLock<Build> = LazyLock::new(Build::of::<Arena>);
static HELLO: LazyLock<Hello> =
    LazyLock::new(|| Hello::of::<Arena>("room", "name", false, Some(&"a.b.c".into())));

/// The first byte chooses the part.
const TO_SERVER: u8 = 0;
const TO_CLIENT: u8 = 1;
const RESUMING: u8 = 2;
/// Each new stream can carry all that is unconfirmed again, so a long script would be slow.
const MOST_RESUMING: usize = 96;

/// Steps of the first two parts: a whole message, bytes as they are, an event of this end's own,
/// and a new connection.
const MESSAGE: u8 = 0;
const BYTES: u8 = 1;
const SEND: u8 = 2;
const REDIAL: u8 = 3;

/// Takes which part to try, and its steps. Returns whether an event got through.
pub fn run(bytes: &[u8]) -> bool {
    let mut script = Script(bytes);
    let result = match script.byte() % 3 {
        TO_SERVER => to_server(&mut script),
        TO_CLIENT => to_client(&mut script),
        _ => Ok(resuming(&mut script)),
    };
    result.map_err(|farewell| assert_plain(&farewell.to_string())).unwrap_or(false)
}

/// The bodies of the messages that a step completes.
fn split(
    splitter: &mut Splitter,
    limit: usize,
    step: u8,
    script: &mut Script<'_>,
) -> Result<Vec<Vec<u8>>, Farewell> {
    let bytes = script.blob();
    let length = (bytes.len() as u32).to_le_bytes();
    let mut bodies = Vec::new();
    for mut piece in [if step == MESSAGE { &length[..] } else { &[] }, bytes] {
        while let Some(body) = splitter.take(&mut piece)? {
            assert!(body.len() <= limit);
            bodies.push(body);
        }
        assert!(piece.is_empty() && (1..=limit.max(4)).contains(&splitter.wanted()));
    }
    Ok(bodies)
}

/// A client's stream, through the parts that a host reads it with.
fn to_server(script: &mut Script<'_>) -> Result<bool, Farewell> {
    let (mut splitter, mut ledger) = (Splitter::new(MAX_TO_SERVER), Ledger::new(4096));
    let mut greeted = false;
    while let Some(step) = script.step(4) {
        match step {
            SEND => _ = ledger.push(script.blob().to_vec()) && ledger.write().is_some(),
            REDIAL => (splitter, greeted) = (Splitter::new(MAX_TO_SERVER), false),
            _ => {
                for body in split(&mut splitter, MAX_TO_SERVER, step, script)? {
                    match std::mem::replace(&mut greeted, true) {
                        true => hear(&body, &mut ledger)?,
                        false => greet(&body, &mut ledger)?,
                    }
                }
            }
        }
    }
    Ok(ledger.heard() > 0)
}

fn greet(body: &[u8], ledger: &mut Ledger) -> Result<(), Farewell> {
    let hello = Hello::accept(body, &BUILD)?;
    for text in [&hello.name, &hello.room] {
        assert_plain(text);
        assert!(text.chars().count() <= MAX_NAME);
    }
    assert!(hello.token.as_ref().is_none_or(|token| token.as_str().len() <= MAX_TOKEN));
    assert_eq!(Hello::accept(&hello.frame()[4..], &BUILD).as_ref(), Ok(&hello));
    hello.resume.map_or(Ok(()), |resume| ledger.restart(resume.heard))
}

fn hear(body: &[u8], ledger: &mut Ledger) -> Result<(), Farewell> {
    let malformed = |error| Reason::Malformed.because(format!("{error}"));
    let message: ToServer = control::parse(body).map_err(malformed)?;
    assert_eq!(control::parse(&control::frame(&message)[4..]).as_ref(), Ok(&message));
    match message {
        ToServer::Event(event) => {
            control::parse::<Event>(&event).map(|_| ledger.hear(body)).map_err(malformed)
        }
        ToServer::Heard(count) => ledger.confirm(count),
        ToServer::Fetch | ToServer::Ready => Ok(()),
    }
}

/// A server's stream, through all that a client reads it with.
fn to_client(script: &mut Script<'_>) -> Result<bool, Farewell> {
    let (mut splitter, mut tether) = (Splitter::new(MAX_TO_CLIENT), Tether::new(HELLO.clone()));
    let (mut joining, mut session) = (Joining::default(), None::<Session<Arena>>);
    tether.hello();
    while let Some(step) = script.step(4) {
        match step {
            SEND => assert_eq!(!tether.is_full(), tether.send(script.blob().to_vec())),
            REDIAL => {
                splitter = Splitter::new(MAX_TO_CLIENT);
                Hello::accept(&tether.hello()[4..], &BUILD).expect("a client's hello is sound");
            }
            _ => {
                for body in split(&mut splitter, MAX_TO_CLIENT, step, script)? {
                    if !tether.receive(&body)? {
                        continue;
                    }
                    if let Some(session) = &mut session {
                        session.receive_message(&body)?;
                    } else if let Next::Play(game, welcome) =
                        joining.receive(&body, &mut EmptyShelf::default())?
                    {
                        session =
                            Some(Session::new(game, welcome, Default::default(), Duration::ZERO));
                    }
                }
            }
        }
        assert!(tether.grace() <= control::MAX_GRACE);
        while let Some(message) = tether.write() {
            control::parse::<ToServer>(&message[4..]).expect("a client's message is sound");
        }
    }
    Ok(session.is_some_and(|mut session| {
        session.update(Duration::from_secs(1), &Default::default());
        session.release_events();
        session.poll().is_some()
    }))
}

/// A real client and a host's ledger, on a stream that is cut at will. Each event holds its number.
struct Pair {
    tether: Tether,
    ledger: Ledger,
    /// Toward the server and toward the client: what is on its way, and the events sent and got.
    streams: [VecDeque<Vec<u8>>; 2],
    sent: [u32; 2],
    got: [u32; 2],
    /// Whether the next message to the server is a hello.
    dialling: bool,
}

impl Pair {
    fn take(&mut self, way: usize, event: &[u8]) {
        assert_eq!(event[..4], self.got[way].to_le_bytes(), "an event was lost or came twice");
        self.got[way] += 1;
    }

    /// Each returns whether there was anything to read.
    fn server_reads(&mut self) -> bool {
        self.streams[0].extend(std::iter::from_fn(|| self.tether.write()));
        let Some(message) = self.streams[0].pop_front() else { return false };
        if std::mem::take(&mut self.dialling) {
            let resume = Hello::accept(&message[4..], &BUILD).ok().and_then(|hello| hello.resume);
            self.ledger.restart(resume.expect("it has a ticket").heard).expect("it is honest");
            self.streams[1].push_back(control::frame(&ToClient::Resumed(self.ledger.heard())));
            return true;
        }
        match control::parse(&message[4..]) {
            Ok(ToServer::Heard(count)) => self.ledger.confirm(count).expect("it is honest"),
            Ok(ToServer::Event(event)) => {
                self.ledger.hear(&message[4..]);
                self.take(0, &event);
            }
            other => panic!("a client sent {other:?}"),
        }
        true
    }

    fn client_reads(&mut self) -> bool {
        if !self.dialling {
            let receipt = self.ledger.take_receipt().map(ToClient::Heard);
            self.streams[1].extend(receipt.as_ref().map(control::frame));
            self.streams[1].extend(std::iter::from_fn(|| self.ledger.write().map(<[u8]>::to_vec)));
        }
        let Some(message) = self.streams[1].pop_front() else { return false };
        if self.tether.receive(&message[4..]).expect("it is honest")
            && let Ok(ToClient::Event(_, event)) = control::parse(&message[4..])
        {
            self.take(1, &event);
        }
        true
    }
}

/// However the stream is cut, each event arrives once and in order, and neither end stays full.
fn resuming(script: &mut Script<'_>) -> bool {
    let mut pair = Pair {
        tether: Tether::new(HELLO.clone()),
        ledger: Ledger::new(16 << 10),
        streams: Default::default(),
        sent: [0; 2],
        got: [0; 2],
        dialling: false,
    };
    pair.tether.hello();
    pair.streams[1].push_back(control::frame(&ToClient::Ticket(Ticket([7; 16]), 30_000)));
    pair.client_reads();
    script.0 = &script.0[..script.0.len().min(MOST_RESUMING)];
    while let Some(step) = script.step(5) {
        match usize::from(step) {
            way @ (0 | 1) => {
                let mut event = pair.sent[way].to_le_bytes().to_vec();
                event.resize(4 + usize::from(script.byte()).pow(2) / 8, 0);
                pair.sent[way] += u32::from(match way {
                    0 => pair.tether.send(event),
                    _ => pair.ledger.push(control::frame(&ToClient::Event(Tick(0), event))),
                });
            }
            2 => _ = pair.server_reads(),
            3 => _ = pair.client_reads(),
            _ => {
                pair.streams = [[pair.tether.hello()].into(), VecDeque::new()];
                pair.dialling = true;
            }
        }
    }
    while pair.server_reads() | pair.client_reads() {}
    assert_eq!(pair.got, pair.sent);
    assert!(!pair.tether.is_full() && !pair.ledger.is_full(), "it waits for a receipt for ever");
    pair.got != [0; 2]
}

/// A whole conversation in each direction, and a stream that is cut once.
pub fn seeds() -> Vec<Vec<u8>> {
    let whole = |framed: Vec<u8>| [vec![MESSAGE], blob(&framed[4..])].concat();
    let halves = |framed: Vec<u8>| {
        [vec![BYTES], blob(&framed[..3]), vec![BYTES], blob(&framed[3..])].concat()
    };
    let own = [vec![SEND], blob(b"event")].concat();
    let chat = Event::Chat { name: "name".into(), text: "text".into() };
    let chat = control::encode_event(&chat).expect("it is small");
    let ticket = control::frame(&ToClient::Ticket(Ticket([7; 16]), 30_000));

    let mut tether = Tether::new(HELLO.clone());
    let mut up = vec![vec![TO_SERVER], whole(tether.hello()), own.clone()];
    up.extend(
        [ToServer::Fetch, ToServer::Ready, ToServer::Heard(0)].map(|m| whole(control::frame(&m))),
    );
    tether.receive(&ticket[4..]).expect("it is a ticket");
    up.extend([vec![REDIAL], whole(tether.hello())]);
    up.push(halves(control::frame(&ToServer::Event(chat.clone()))));

    let setup = PackedSetup::pack::<Arena>(&small_setup()).expect("it is small");
    let mut down = vec![vec![TO_CLIENT], whole(ticket)];
    down.extend(handshake(&setup, 100).iter().map(|message| whole(control::frame(message))));
    down.extend([own, whole(control::frame(&ToClient::Heard(1))), vec![REDIAL]]);
    down.push(whole(control::frame(&ToClient::Resumed(1))));
    down.push(halves(control::frame(&ToClient::Event(Tick(1), chat))));

    vec![up.concat(), down.concat(), vec![RESUMING, 0, 200, 1, 200, 2, 4, 1, 9, 3, 2, 3]]
}
