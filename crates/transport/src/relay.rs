//! Damages one client's UDP packets, below QUIC.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use foretick_proto::link::{Link, Path};
use foretick_shared_sim::Rng;
use tokio::net::UdpSocket;
use tokio::time::{Instant, sleep_until};

use crate::endpoint::local_for;

/// The most packets on their way in one direction.
const MOST_IN_FLIGHT: usize = 8192;
/// tokio's timers fire at the next whole millisecond, so half of one late on average.
const TIMER_LAG: Duration = Duration::from_micros(500);

/// A loopback address that stands for a server behind a damaged link.
pub struct Relay {
    front: UdpSocket,
    back: UdpSocket,
    server: SocketAddr,
    /// The first to send to the front. Nobody else is relayed.
    client: OnceLock<SocketAddr>,
    link: Arc<Mutex<Link>>,
    seed: u64,
}

impl Relay {
    /// Opens the sockets. A change to `link` holds for the packets that follow.
    ///
    /// # Errors
    /// If they cannot be opened.
    pub async fn open(server: SocketAddr, link: Arc<Mutex<Link>>, seed: u64) -> io::Result<Self> {
        let (front, back) = (
            UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).await?,
            UdpSocket::bind(local_for(server)).await?,
        );
        Ok(Self { front, back, server, client: OnceLock::new(), link, seed })
    }

    /// The address for the client to connect to.
    ///
    /// # Errors
    /// If the system will not say.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.front.local_addr()
    }

    /// Relays packets until it is dropped.
    pub async fn run(&self) {
        let mut rng = Rng::new(self.seed);
        let up = self.carry(&self.front, &self.back, rng.fork(), |from| {
            (*self.client.get_or_init(|| from) == from).then_some(self.server)
        });
        let down = self.carry(&self.back, &self.front, rng.fork(), |from| {
            self.client.get().copied().filter(|_| from == self.server)
        });
        tokio::join!(up, down);
    }

    async fn carry(
        &self,
        from: &UdpSocket,
        to: &UdpSocket,
        rng: Rng,
        route: impl Fn(SocketAddr) -> Option<SocketAddr>,
    ) {
        let (mut path, start, mut buffer) =
            (Path::new(Link::PERFECT, rng), Instant::now(), [0; 2048]);
        let (mut flying, mut count) =
            (BinaryHeap::<Reverse<(Duration, u64, SocketAddr, Vec<u8>)>>::new(), 0);
        loop {
            let due = flying.peek().map(|Reverse((due, ..))| start + due.saturating_sub(TIMER_LAG));
            tokio::select! {
                received = from.recv_from(&mut buffer) => {
                    // Some systems report an earlier packet's failure here. That is only a loss.
                    let Some((length, target)) = received.ok().and_then(|(length, source)| Some((length, route(source)?))) else { continue };
                    path.link = *self.link.lock().unwrap_or_else(PoisonError::into_inner);
                    for due in path.send(start.elapsed(), length).into_iter().flatten() {
                        count += 1;
                        if flying.len() < MOST_IN_FLIGHT {
                            flying.push(Reverse((due, count, target, buffer[..length].to_vec())));
                        }
                    }
                }
                () = sleep_until(due.unwrap_or(start)), if due.is_some() => {}
            }
            while flying
                .peek()
                .is_some_and(|Reverse((due, ..))| *due <= start.elapsed() + TIMER_LAG)
            {
                if let Some(Reverse((_, _, target, packet))) = flying.pop() {
                    to.send_to(&packet, target).await.ok();
                }
            }
        }
    }
}
