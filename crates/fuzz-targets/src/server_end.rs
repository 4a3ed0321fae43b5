//! A real host, with the streams of its connections in the open.

use std::cell::RefCell;
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use foretick_arena::Arena;
use foretick_proto::control::Farewell;
use foretick_server::ServerSettings;
use foretick_server::host::{Admission, Bytes, Host, HostedRoom, Transport, Verdict};

use crate::fixture::assert_plain;
use crate::level_transfer::small_setup;

/// The client's side of a connection.
#[derive(Default)]
pub struct Wire {
    /// The bytes on their way to the server, and from it.
    pub streams: [Vec<u8>; 2],
    pub is_silent: bool,
    /// Why the client has closed it.
    pub end: Option<Farewell>,
}

pub struct Pipe {
    wire: Rc<RefCell<Wire>>,
    now: Duration,
    end: Option<Farewell>,
}

impl Transport for Pipe {
    fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, 1).into()
    }

    fn receive(&mut self, now: Duration, _: impl FnMut(Duration, &[u8])) {
        let wire = self.wire.borrow();
        self.now = if wire.is_silent { self.now } else { now };
        self.end = self.end.take().or(wire.end.clone());
    }

    fn last_heard(&self) -> Duration {
        self.now
    }

    fn read(&mut self, most: usize) -> Option<Bytes> {
        let stream = &mut self.wire.borrow_mut().streams[0];
        (!stream.is_empty()).then(|| stream.drain(..most.min(stream.len())).collect())
    }

    fn write(&mut self, bytes: &[u8]) -> usize {
        self.wire.borrow_mut().streams[1].extend(bytes);
        bytes.len()
    }

    fn send_datagram(&mut self, _: &[u8]) {}

    fn flush(&mut self, _: Duration) {}

    fn close(&mut self, _: Duration, farewell: &Farewell) {
        assert_plain(&farewell.to_string());
        self.end = Some(farewell.clone());
    }

    fn end(&self) -> Option<&Farewell> {
        self.end.as_ref()
    }

    fn is_closed(&self) -> bool {
        self.end.is_some()
    }
}

pub struct ServerEnd {
    pub host: Arc<Host<Arena>>,
    pub admission: Admission<Arena, Pipe>,
    pub rooms: Vec<HostedRoom<Arena, Pipe>>,
    /// That of the latest connection.
    pub wire: Rc<RefCell<Wire>>,
    now: Duration,
}

impl ServerEnd {
    /// One with a new connection. Every ticket that it gives is the same.
    pub fn new() -> Self {
        Self::with(ServerSettings::default(), || 7)
    }

    /// One whose tickets are filled with the bytes that `random` gives.
    pub fn with(settings: ServerSettings, random: impl Fn() -> u8 + Send + Sync + 'static) -> Self {
        let random = Box::new(move |bytes: &mut [u8]| {
            bytes.fill(random());
            true
        });
        let host = Host::new(&small_setup(), settings, Default::default(), random);
        let host = Arc::new(host.expect("the level is sound"));
        let (admission, (rooms, wire, now)) = (Admission::new(host.clone()), Default::default());
        let mut end = Self { host, admission, rooms, wire, now };
        end.accept();
        end
    }

    /// Takes another connection.
    pub fn accept(&mut self) {
        self.wire = Rc::default();
        let pipe = Pipe { wire: self.wire.clone(), now: self.now, end: None };
        self.admission.accept(pipe, Verdict::Accept, self.now);
    }

    /// Takes bytes over the latest connection and runs for a tick. Returns what it has written there.
    pub fn hear(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.wire.borrow_mut().streams[0].extend(bytes);
        self.update(Duration::from_millis(17));
        std::mem::take(&mut self.wire.borrow_mut().streams[1])
    }

    /// Updates each part once, after this long.
    pub fn update(&mut self, span: Duration) {
        self.now += span;
        self.admission.update(self.now, UNIX_EPOCH);
        while let Some(channel) = self.admission.next_room() {
            assert_plain(channel.name());
            self.rooms.extend(HostedRoom::open(self.host.clone(), channel, self.now));
        }
        for room in &mut self.rooms {
            room.tick(self.now, &mut |_| {});
            room.flush(|| self.now);
            let world = room.room().world();
            world.players().filter_map(|player| world.name(player)).for_each(assert_plain);
        }
        self.rooms.retain(|room| !room.is_closed());
    }

    /// Whether any client has a seat.
    pub fn has_seated(&self) -> bool {
        self.rooms.iter().any(|room| room.clients() > 0)
    }
}
