//! A real host, with the stream of its latest connection in the open.

use std::cell::RefCell;
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use foretick_arena::Arena;
use foretick_proto::control::Farewell;
use foretick_server::ServerSettings;
use foretick_server::host::{Admission, Host, HostedRoom, Transport, Verdict};

use crate::fixture::assert_plain;
use crate::level_transfer::small_setup;

/// The bytes on their way to the server, and from it.
type Streams = Rc<RefCell<[Vec<u8>; 2]>>;

/// A connection that is always within reach.
struct Pipe {
    streams: Streams,
    now: Duration,
    end: Option<Farewell>,
}

impl Transport for Pipe {
    fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, 1).into()
    }

    fn receive(&mut self, now: Duration, _: impl FnMut(Duration, &[u8])) {
        self.now = now;
    }

    fn last_heard(&self) -> Duration {
        self.now
    }

    fn read(&mut self, most: usize) -> Option<impl AsRef<[u8]> + use<>> {
        let stream = &mut self.streams.borrow_mut()[0];
        (!stream.is_empty()).then(|| stream.drain(..most.min(stream.len())).collect::<Vec<_>>())
    }

    fn write(&mut self, bytes: &[u8]) -> usize {
        self.streams.borrow_mut()[1].extend(bytes);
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
    host: Arc<Host<Arena>>,
    admission: Admission<Arena, Pipe>,
    rooms: Vec<HostedRoom<Arena, Pipe>>,
    streams: Streams,
    now: Duration,
}

impl ServerEnd {
    /// One with a new connection. Every ticket that it gives is the same.
    pub fn new() -> Self {
        let random = Box::new(|bytes: &mut [u8]| {
            bytes.fill(7);
            true
        });
        let host = Host::new(&small_setup(), ServerSettings::default(), Default::default(), random);
        let host = Arc::new(host.expect("the level is sound"));
        let (admission, (rooms, streams, now)) = (Admission::new(host.clone()), Default::default());
        let mut end = Self { host, admission, rooms, streams, now };
        end.accept();
        end
    }

    /// Takes another connection, in place of the last.
    pub fn accept(&mut self) {
        self.streams = Streams::default();
        let pipe = Pipe { streams: self.streams.clone(), now: self.now, end: None };
        self.admission.accept(pipe, Verdict::Accept, self.now);
    }

    /// Takes bytes and runs for a tick. Returns what it has written.
    pub fn hear(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.streams.borrow_mut()[0].extend(bytes);
        self.now += Duration::from_millis(17);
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
        std::mem::take(&mut self.streams.borrow_mut()[1])
    }

    /// Whether any client has a seat.
    pub fn has_seated(&self) -> bool {
        self.rooms.iter().any(|room| room.clients() > 0)
    }
}
