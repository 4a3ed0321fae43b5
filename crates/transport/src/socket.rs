//! A UDP socket that nobody need wait on: it is read in batches, and each datagram has the time at
//! which the kernel got it.

use std::io::{self, IoSliceMut};
use std::net::{SocketAddr, UdpSocket};
use std::time::{Instant, SystemTime};

use quinn_proto::Transmit;
use quinn_udp::{BATCH_SIZE, RecvMeta, UdpSocketState};

/// The kernel may join one sender's datagrams, up to this size.
const MOST_JOINED: usize = 64 << 10;
/// What a small datagram takes of the socket's buffer, with the kernel's own records.
const DATAGRAM_WEIGHT: usize = 1024;
/// Windows' error for an option that a socket does not have.
const WSAEOPNOTSUPP: i32 = 10_045;

/// Memory to read up to `N` datagrams into. Sockets that are read in turn can share one.
pub struct ReadBuffer<const N: usize = BATCH_SIZE>(Vec<u8>);

impl<const N: usize> Default for ReadBuffer<N> {
    fn default() -> Self {
        Self(vec![0; N * MOST_JOINED])
    }
}

/// One end's socket.
pub struct Socket {
    udp: UdpSocket,
    /// None under Wine, which refuses an option of IPv6 that quinn-udp reads from every socket.
    state: Option<UdpSocketState>,
    /// Where it is bound.
    pub address: SocketAddr,
    /// About how many datagrams can wait to be read.
    pub capacity: usize,
}

/// What a socket's reader knows of the times of arrival.
pub struct Arrivals {
    /// When the socket was last found empty.
    pub emptied: Instant,
    /// Whether the system says when datagrams arrive. If not, they must be read promptly.
    pub stamped: bool,
}

impl Default for Arrivals {
    fn default() -> Self {
        Self { emptied: Instant::now(), stamped: true }
    }
}

impl Socket {
    /// The most datagrams in a batch.
    pub const BATCH: usize = BATCH_SIZE;

    /// # Errors
    /// If the system refuses its options.
    pub fn new(udp: UdpSocket) -> io::Result<Self> {
        let state = match UdpSocketState::new((&udp).into()) {
            Err(error) if cfg!(windows) && error.raw_os_error() == Some(WSAEOPNOTSUPP) => None,
            state => Some(state?),
        };
        udp.set_nonblocking(true)?;
        let capacity = socket2::SockRef::from(&udp).recv_buffer_size()? / DATAGRAM_WEIGHT;
        Ok(Self { address: udp.local_addr()?, udp, state, capacity })
    }

    /// Another handle to it, to wait on. While that exists, each datagram wakes this runtime's thread.
    ///
    /// # Errors
    /// If the system is out of handles.
    pub fn watch(&self) -> io::Result<tokio::net::UdpSocket> {
        tokio::net::UdpSocket::from_std(self.udp.try_clone()?)
    }

    /// Hands up to `N` datagrams to `each`, with the times of arrival. Returns whether more may be waiting.
    pub fn receive<const N: usize>(
        &self,
        buffer: &mut ReadBuffer<N>,
        arrivals: &mut Arrivals,
        mut each: impl FnMut(Instant, &RecvMeta, &[u8]),
    ) -> bool {
        let (mut parts, mut metas) = (buffer.0.chunks_mut(MOST_JOINED), [RecvMeta::default(); N]);
        let mut buffers: [_; N] =
            std::array::from_fn(|_| IoSliceMut::new(parts.next().unwrap_or_default()));
        let before = Instant::now();
        let count = match self.read(&mut buffers, &mut metas) {
            Ok(count) => count,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                arrivals.emptied = before;
                return false;
            }
            // Windows reports an earlier packet's failure here, and a datagram that is too large.
            Err(_) => return true,
        };
        let (wall, now) = (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now());
        for (meta, bytes) in metas.iter().zip(&buffers).take(count) {
            arrivals.stamped = meta.timestamp.is_some();
            // The stamp is by the wall clock, which can be set at any time.
            let age = meta.timestamp.map(|stamp| wall.saturating_sub(stamp)).unwrap_or_default();
            let at = now - age.min(now - arrivals.emptied);
            let joined = bytes.get(..meta.len).unwrap_or_default();
            joined.chunks(meta.stride.max(1)).for_each(|datagram| each(at, meta, datagram));
        }
        let is_full = count == N.min(BATCH_SIZE);
        arrivals.emptied = if is_full { arrivals.emptied } else { before };
        is_full
    }

    fn read(&self, buffers: &mut [IoSliceMut<'_>], metas: &mut [RecvMeta]) -> io::Result<usize> {
        match &self.state {
            Some(state) => state.recv((&self.udp).into(), buffers, metas),
            None => self.udp.recv_from(&mut buffers[0]).map(|(len, addr)| {
                (metas[0].addr, metas[0].len, metas[0].stride) = (addr, len, len);
                1
            }),
        }
    }

    /// Sends the one packet that quinn has put in `bytes`. If it cannot leave, it is lost like any other.
    ///
    /// It has no ECN mark, which would promise routers an answer that our rate control does not give.
    pub fn send(&self, transmit: &Transmit, bytes: &[u8]) {
        let (contents, destination) = (&bytes[..transmit.size], transmit.destination);
        // A socket on all of a host's addresses must answer from the one that was asked.
        match (&self.state, transmit.src_ip.filter(|_| self.address.ip().is_unspecified())) {
            (Some(state), src_ip @ Some(_)) => {
                let (ecn, segment_size) = (None, None);
                let transmit =
                    quinn_udp::Transmit { destination, ecn, contents, segment_size, src_ip };
                state.try_send((&self.udp).into(), &transmit).ok();
            }
            _ => drop(self.udp.send_to(contents, destination)),
        }
    }
}
