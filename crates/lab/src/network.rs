//! What stands in for QUIC: datagrams, and a stream that sends again what is lost, over one client's
//! modelled link.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use foretick_link::{DelayQueue, Link, Path};
use foretick_proto::control::Farewell;
use foretick_proto::snapshot::MAX_DATAGRAM;
use foretick_server::host::{Bytes, Transport};
use foretick_shared_sim::Rng;

use crate::clock::SharedClock;
use crate::trace::recording::Playback;

/// What QUIC adds to a packet, in bytes.
pub const OVERHEAD: usize = 36;
/// The most datagrams on their way or waiting for a frozen machine, as in a socket's buffer.
const MOST_DATAGRAMS: usize = 512;
/// The stream's bytes in flight, and the time after which an idle end sends a ping, as over QUIC.
const WINDOW: usize = 64 << 10;
const PING: Duration = Duration::from_millis(700);
/// QUIC repeats a close when it is asked. Here it is sent this many times at once.
const CLOSES: usize = 3;

/// One direction of a client's link. All its connections share it.
pub struct Direction {
    pub path: Path,
    /// A recording that decides each packet's delay and loss in place of the link.
    pub playback: Option<Playback>,
    /// Bytes of UDP payload sent.
    pub bytes: u64,
}

pub struct Network {
    /// Up and down.
    pub directions: [Direction; 2],
    /// Whether streams and closes skip the link, for a join or a leave that takes no time.
    pub instant: bool,
    pub address: SocketAddr,
}

impl Network {
    pub fn new(links: [Link; 2], address: SocketAddr, rng: &mut Rng) -> Rc<RefCell<Self>> {
        let direction =
            |link| Direction { path: Path::new(link, rng.fork()), playback: None, bytes: 0 };
        Rc::new(RefCell::new(Self { directions: links.map(direction), instant: false, address }))
    }
}

impl Direction {
    /// When each copy of a packet with this payload arrives.
    #[inline]
    fn carry(&mut self, now: Duration, bytes: usize) -> [Option<Duration>; 2] {
        self.bytes += (bytes + OVERHEAD) as u64;
        let Some(playback) = &mut self.playback else {
            return self.path.send(now, bytes + OVERHEAD);
        };
        let link = self.path.link;
        self.path.link = playback.shape(now, link);
        let copies = self.path.send(now, bytes + OVERHEAD);
        self.path.link = link;
        copies
    }
}

/// A packet of the stream.
struct Segment {
    bytes: Vec<u8>,
    /// When it is next sent, or once it has got through, when it arrives.
    at: Duration,
    through: bool,
    tries: u32,
}

/// What is on its way in one direction of one connection.
struct Flow {
    /// An empty one is a ping.
    datagrams: DelayQueue,
    segments: VecDeque<Segment>,
    /// The bytes that count against the window, and when those that have been read stop counting.
    in_flight: usize,
    acks: VecDeque<(Duration, usize)>,
    close: Option<(Duration, Farewell)>,
    is_broken: bool,
}

/// One end of a connection.
pub struct Socket {
    network: Rc<RefCell<Network>>,
    flows: Rc<RefCell<[Flow; 2]>>,
    clock: SharedClock,
    /// The direction in which it sends.
    side: usize,
    /// When it last sent, in the lab's time, and last heard, by its own clock.
    sent: Duration,
    heard: Duration,
    end: Option<Farewell>,
}

impl Socket {
    /// The client's end and the server's.
    pub fn pair(network: &Rc<RefCell<Network>>, clocks: [&SharedClock; 2]) -> [Self; 2] {
        let flows = Rc::new(RefCell::new([(); 2].map(|()| Flow {
            datagrams: DelayQueue::new(MOST_DATAGRAMS),
            segments: VecDeque::new(),
            in_flight: 0,
            acks: VecDeque::new(),
            close: None,
            is_broken: false,
        })));
        [0, 1].map(|side| Self {
            network: network.clone(),
            flows: flows.clone(),
            clock: clocks[side].clone(),
            side,
            sent: clocks[0].borrow().now,
            heard: Duration::ZERO,
            end: None,
        })
    }

    /// Loses all its packets from now on, both ways, as a change of network does.
    pub fn sever(&self) {
        self.flows.borrow_mut().iter_mut().for_each(|flow| flow.is_broken = true);
    }

    /// Whether the other end no longer exists.
    pub fn is_abandoned(&self) -> bool {
        Rc::strong_count(&self.flows) == 1
    }

    fn now(&self) -> Duration {
        self.clock.borrow().now
    }
}

impl Transport for Socket {
    fn address(&self) -> SocketAddr {
        self.network.borrow().address
    }

    fn receive(&mut self, _: Duration, mut each: impl FnMut(Duration, &[u8])) {
        let (clock, flow) = (self.clock.borrow(), &mut self.flows.borrow_mut()[1 - self.side]);
        while let Some((at, datagram)) = flow.datagrams.pop(clock.now) {
            self.heard = clock.stamp(at);
            if !datagram.is_empty() {
                each(self.heard, datagram);
            }
        }
        if let Some((_, farewell)) = flow.close.take_if(|(at, _)| *at <= clock.now) {
            self.end.get_or_insert(farewell);
        }
    }

    fn last_heard(&self) -> Duration {
        self.heard
    }

    fn read(&mut self, most: usize) -> Option<Bytes> {
        let flow = &mut self.flows.borrow_mut()[1 - self.side];
        let (segment, clock, network) =
            (flow.segments.front_mut()?, self.clock.borrow(), self.network.borrow());
        if !(network.instant || (segment.through && segment.at <= clock.now)) {
            return None;
        }
        self.heard = self.heard.max(clock.stamp(segment.at));
        let rest = segment.bytes.split_off(most.min(segment.bytes.len()));
        let bytes = std::mem::replace(&mut segment.bytes, rest);
        flow.segments.pop_front_if(|segment| segment.bytes.is_empty());
        let back = Duration::from_secs_f64(network.directions[self.side].path.link.rtt_ms / 2000.0);
        flow.acks.push_back((clock.now + back, bytes.len()));
        Some(bytes.into())
    }

    fn write(&mut self, bytes: &[u8]) -> usize {
        let (at, flow) = (self.now(), &mut self.flows.borrow_mut()[self.side]);
        while let Some((_, acked)) = flow.acks.pop_front_if(|(due, _)| *due <= at) {
            flow.in_flight -= acked;
        }
        let taken = &bytes[..bytes.len().min(WINDOW - flow.in_flight)];
        flow.in_flight += taken.len();
        let segment =
            |bytes: &[u8]| Segment { bytes: bytes.to_vec(), at, through: false, tries: 0 };
        flow.segments.extend(taken.chunks(MAX_DATAGRAM).map(segment));
        taken.len()
    }

    fn send_datagram(&mut self, bytes: &[u8]) {
        self.sent = self.now();
        let flow = &mut self.flows.borrow_mut()[self.side];
        if !flow.is_broken && self.end.is_none() {
            let arrivals =
                self.network.borrow_mut().directions[self.side].carry(self.sent, bytes.len());
            flow.datagrams.push(arrivals, bytes);
        }
    }

    fn flush(&mut self, _: Duration) {
        let now = self.now();
        if now >= self.sent + PING {
            self.send_datagram(&[]);
        }
        let flow = &mut self.flows.borrow_mut()[self.side];
        if flow.segments.is_empty() || flow.is_broken || self.end.is_some() {
            return;
        }
        let Network { directions, instant, .. } = &mut *self.network.borrow_mut();
        let direction = &mut directions[self.side];
        for segment in
            flow.segments.iter_mut().filter(|segment| !segment.through && segment.at <= now)
        {
            segment.tries += 1;
            let first_ms = direction.path.link.rtt_ms * 1.25 + 50.0;
            let retry_ms = (first_ms * f64::from(segment.tries.min(4))).min(first_ms.max(2000.0));
            let arrives =
                if *instant { Some(now) } else { direction.carry(now, segment.bytes.len())[0] };
            segment.through = arrives.is_some();
            segment.at = arrives.unwrap_or(now + Duration::from_secs_f64(retry_ms / 1000.0));
        }
    }

    fn close(&mut self, _: Duration, farewell: &Farewell) {
        let (now, flow) = (self.now(), &mut self.flows.borrow_mut()[self.side]);
        if self.end.is_none() && !flow.is_broken {
            let Network { directions, instant, .. } = &mut *self.network.borrow_mut();
            let copies = (0..CLOSES).filter_map(|_| directions[self.side].carry(now, 0)[0]);
            let arrives = if *instant { Some(now) } else { copies.min() };
            flow.close = arrives.map(|at| (at, farewell.clone()));
        }
        self.end.get_or_insert_with(|| farewell.clone());
    }

    fn end(&self) -> Option<&Farewell> {
        self.end.as_ref()
    }

    fn is_closed(&self) -> bool {
        self.end.is_some()
    }
}

/// What stands for the transport's handshake: the first byte of the stream, each way.
pub const HANDSHAKE: &[u8] = &[0];
