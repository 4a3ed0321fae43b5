//! The server's connection core, under several clients that join, resume, stall, vanish and misbehave in any order.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use foretick_arena::{Arena, Event};
use foretick_proto::control::{
    self, Hello, MAX_TO_CLIENT, Reason, Resume, Ticket, ToClient, ToServer,
};
use foretick_proto::framing::Splitter;
use foretick_server::{Pass, ServerSettings, TokenKey, TokenSigner};

use crate::script::Script;
use crate::server_end::{ServerEnd, Wire};

const SECRET: &str = "a secret for fuzzing, and no other use";
const MOST_STEPS: usize = 100;
const TICK: Duration = Duration::from_millis(17);

/// The steps. Each has a byte that chooses the connection, and one for itself.
const JOIN: u8 = 0;
const RESUME: u8 = 1;
const SAY: u8 = 2;
const WAIT: u8 = 3;
const CLOSE: u8 = 4;
const SILENCE: u8 = 5;
const BYTES: u8 = 6;
const DRAIN: u8 = 7;

/// Takes the settings and the steps. Returns whether a client got its seat back.
pub fn run(bytes: &[u8]) -> bool {
    let (mut script, mut settings, count) =
        (Script(bytes), ServerSettings::default(), AtomicU8::new(0));
    (settings.max_rooms, settings.max_connections, settings.room.max_players) = (2, 5, 3);
    settings.grace = Duration::from_secs(3);
    settings.tokens = TokenKey::secret(SECRET).ok().filter(|_| script.byte() % 2 == 1);
    let mut server = ServerEnd::with(settings, move || count.fetch_add(1, Ordering::Relaxed));
    let mut clients = vec![Client::new(&server, "a")];
    for _ in 0..MOST_STEPS {
        let Some(step) = script.step(8) else { break };
        let (client, byte) = (&clients[usize::from(script.byte()) % clients.len()], script.byte());
        match step {
            JOIN | RESUME => {
                let (room, name) =
                    (["a", "b", "c"][usize::from(byte % 3)], format!("p{}", byte >> 6));
                let ticket = client.ticket.filter(|_| step == RESUME);
                let room = if ticket.is_some() { client.room } else { room };
                let signer = TokenSigner::secret(SECRET).expect("it is long enough");
                let token = signer.sign(&Pass::new(&name), room, UNIX_EPOCH).ok().map(Into::into);
                let mut hello = Hello::of::<Arena>(room, &name, byte & 8 > 0, token.as_ref());
                let (attempt, heard) = (u32::from(byte >> 2), u64::from(byte & 3));
                hello.resume = ticket.map(|ticket| Resume { ticket, attempt, heard });
                server.accept();
                let new = Client { ticket, ..Client::new(&server, room) };
                new.write(&hello.frame());
                ticket.is_none().then(|| new.write(&control::frame(&ToServer::Ready)));
                clients.push(new);
            }
            SAY => client.write(&control::frame(&match byte % 6 {
                0 => ToServer::Leave,
                1 => ToServer::Heard((byte / 6).into()),
                2 => ToServer::Loaded((byte / 6).into()),
                3 => ToServer::FetchMap((byte / 6).into()),
                _ => ToServer::Event(control::encode_event(&Event::Follow).expect("it is small")),
            })),
            WAIT => server.update(TICK * byte.into()),
            CLOSE => {
                let reason = if byte % 2 == 0 { Reason::Unreachable } else { Reason::Left };
                client.wire.borrow_mut().end = Some(reason.because("closed"));
            }
            SILENCE => client.wire.borrow_mut().is_silent = byte % 2 == 0,
            BYTES => client.write(script.blob()),
            DRAIN if byte == 0 => server.host.status.drain(),
            _ => {}
        }
        server.update(TICK);
        clients.iter_mut().for_each(Client::read);
        let seats: usize = server.rooms.iter().map(|room| room.clients()).sum();
        assert!(server.rooms.len() <= 2 && seats <= 5, "a limit was passed");
    }
    server.host.status.stop();
    (0..80).for_each(|_| server.update(Duration::from_secs(1)));
    let stats = server.host.status.stats();
    assert_eq!((stats.rooms, stats.players, stats.spectators), (0, 0, 0));
    assert!(
        clients.iter().all(|client| Rc::strong_count(&client.wire)
            <= 1 + usize::from(Rc::ptr_eq(&client.wire, &server.wire))),
        "a connection was kept"
    );
    assert_eq!(server.admission.connections(), 0);
    clients.iter().any(|client| client.has_resumed)
}

struct Client {
    wire: Rc<RefCell<Wire>>,
    splitter: Splitter,
    room: &'static str,
    ticket: Option<Ticket>,
    has_resumed: bool,
    is_told: bool,
}

impl Client {
    fn new(server: &ServerEnd, room: &'static str) -> Self {
        let (wire, splitter) = (server.wire.clone(), Splitter::new(MAX_TO_CLIENT));
        Self { wire, splitter, room, ticket: None, has_resumed: false, is_told: false }
    }

    fn write(&self, bytes: &[u8]) {
        self.wire.borrow_mut().streams[0].extend(bytes);
    }

    /// Every message is sound, and none follows a farewell.
    fn read(&mut self) {
        let bytes = std::mem::take(&mut self.wire.borrow_mut().streams[1]);
        let mut rest = bytes.as_slice();
        while let Some(body) = self.splitter.take(&mut rest).expect("a sound length") {
            assert!(!self.is_told, "a message followed the farewell");
            match control::parse(&body).expect("a sound message") {
                ToClient::Ticket(ticket, _) => self.ticket = Some(ticket),
                ToClient::Resumed(_) => self.has_resumed = true,
                ToClient::Closed(_) => self.is_told = true,
                _ => {}
            }
        }
    }
}

/// Two players, of whom one is cut off and comes back, without tokens and with them.
pub fn seeds() -> Vec<Vec<u8>> {
    let steps = [
        [JOIN, 0, 0],
        [JOIN, 0, 66],
        [WAIT, 0, 1],
        [WAIT, 0, 1],
        [SAY, 1, 4],
        [CLOSE, 1, 0],
        [RESUME, 1, 4],
        [WAIT, 0, 1],
        [SILENCE, 2, 0],
        [DRAIN, 0, 0],
        [WAIT, 0, 255],
    ];
    [0, 1].map(|tokens| [&[tokens], steps.as_flattened()].concat()).into()
}
