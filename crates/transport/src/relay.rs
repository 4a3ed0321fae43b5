//! Damages one client's UDP packets, below QUIC.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use foretick_link::{DelayQueue, Link, Path};
use foretick_shared_sim::Rng;
use tokio::net::UdpSocket;
use tokio::time::{Instant, sleep_until};

use crate::endpoint::local_for;

/// The most packets on their way in one direction.
const MOST_IN_FLIGHT: usize = 8192;
/// tokio's timers fire at the next whole millisecond, so half of one late on average.
const TIMER_LAG: Duration = Duration::from_micros(500);

// On Windows they fire only every 15.6 ms, unless the process asks for better. `thread::sleep`, which
// paces rooms and bots, has a timer of high resolution.
#[cfg(windows)]
#[allow(unsafe_code, reason = "this is the declaration in timeapi.h")]
#[link(name = "winmm")]
unsafe extern "system" {
    safe fn timeBeginPeriod(milliseconds: u32) -> u32;
}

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
        #[cfg(windows)]
        timeBeginPeriod(1);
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
        let is_client = |from| *self.client.get_or_init(|| from) == from;
        let up =
            self.carry((&self.front, is_client), (&self.back, || Some(self.server)), rng.fork());
        let (is_server, client) = (|from| from == self.server, || self.client.get().copied());
        let down = self.carry((&self.back, is_server), (&self.front, client), rng.fork());
        tokio::join!(up, down);
    }

    async fn carry(
        &self,
        (from, accepts): (&UdpSocket, impl Fn(SocketAddr) -> bool),
        (to, target): (&UdpSocket, impl Fn() -> Option<SocketAddr>),
        rng: Rng,
    ) {
        let (mut path, mut flying) =
            (Path::new(Link::PERFECT, rng), DelayQueue::new(MOST_IN_FLIGHT));
        let (start, mut buffer) = (Instant::now(), [0; 2048]);
        loop {
            let due = flying.arrivals().next().map(|due| start + due.saturating_sub(TIMER_LAG));
            tokio::select! {
                received = from.recv_from(&mut buffer) => {
                    // Some systems report an earlier packet's failure here. That is only a loss.
                    let Some((length, _)) = received.ok().filter(|(_, source)| accepts(*source)) else { continue };
                    path.link = *self.link.lock().unwrap_or_else(PoisonError::into_inner);
                    flying.push(path.send(start.elapsed(), length), &buffer[..length]);
                }
                () = sleep_until(due.unwrap_or(start)), if due.is_some() => {}
            }
            while let Some((_, packet)) = flying.pop(start.elapsed() + TIMER_LAG) {
                if let Some(target) = target() {
                    to.send_to(packet, target).await.ok();
                }
            }
        }
    }
}
