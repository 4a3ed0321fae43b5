//! The server's one UDP socket. Nobody waits on it: it is read in batches, and each datagram has
//! the time at which the kernel got it.

use std::io::{self, IoSliceMut};
use std::net::{SocketAddr, UdpSocket};
use std::time::{Instant, SystemTime};

use quinn_proto::Transmit;
use quinn_udp::{BATCH_SIZE, RecvMeta, UdpSocketState};

/// The kernel may join one sender's datagrams, up to this size.
const MOST_JOINED: usize = 64 << 10;
/// What a small datagram takes of the socket's buffer, with the kernel's own records.
const DATAGRAM_WEIGHT: usize = 1024;
const WSAEOPNOTSUPP: i32 = 10_045;

pub struct Socket {
    udp: UdpSocket,
    /// None under Wine, which refuses an option of IPv6 that quinn-udp reads from every socket.
    state: Option<UdpSocketState>,
    pub address: SocketAddr,
    /// About how many datagrams can wait to be read.
    pub capacity: usize,
}

/// The memory that datagrams are read into.
pub struct ReadBuffer {
    bytes: Vec<u8>,
    /// When the socket was last found empty.
    emptied: Instant,
    /// Whether the system says when datagrams arrive. If not, they must be read promptly.
    pub stamped: bool,
}

impl ReadBuffer {
    pub fn new() -> Self {
        Self { bytes: vec![0; BATCH_SIZE * MOST_JOINED], emptied: Instant::now(), stamped: true }
    }
}

impl Socket {
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let udp = foretick_transport::server_socket(address)?;
        let state = match UdpSocketState::new((&udp).into()) {
            Err(error) if cfg!(windows) && error.raw_os_error() == Some(WSAEOPNOTSUPP) => None,
            state => Some(state?),
        };
        udp.set_nonblocking(true)?;
        let capacity = socket2::SockRef::from(&udp).recv_buffer_size()? / DATAGRAM_WEIGHT;
        Ok(Self { address: udp.local_addr()?, udp, state, capacity })
    }

    /// Hands one batch to `each`, with the times of arrival. Returns whether more may be waiting.
    pub fn receive(
        &self,
        buffer: &mut ReadBuffer,
        mut each: impl FnMut(Instant, &RecvMeta, &[u8]),
    ) -> bool {
        let (mut parts, mut metas) =
            (buffer.bytes.chunks_mut(MOST_JOINED), [RecvMeta::default(); BATCH_SIZE]);
        let mut buffers: [_; BATCH_SIZE] =
            std::array::from_fn(|_| IoSliceMut::new(parts.next().unwrap_or_default()));
        let before = Instant::now();
        let received = match &self.state {
            Some(state) => state.recv((&self.udp).into(), &mut buffers, &mut metas),
            None => self.udp.recv_from(&mut buffers[0]).map(|(len, addr)| {
                (metas[0].addr, metas[0].len, metas[0].stride) = (addr, len, len);
                1
            }),
        };
        let count = match received {
            Ok(count) => count,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => 0,
            // Some systems report an earlier packet's failure here.
            Err(_) => return true,
        };
        let (wall, now) = (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now());
        for (meta, bytes) in metas.iter().zip(&buffers).take(count) {
            buffer.stamped = meta.timestamp.is_some();
            // The stamp is by the wall clock, which can be set at any time.
            let age = meta.timestamp.map(|stamp| wall.saturating_sub(stamp)).unwrap_or_default();
            let at = now - age.min(now - buffer.emptied);
            let joined = bytes.get(..meta.len).unwrap_or_default();
            joined.chunks(meta.stride.max(1)).for_each(|datagram| each(at, meta, datagram));
        }
        if count < BATCH_SIZE {
            buffer.emptied = before;
        }
        count == BATCH_SIZE
    }

    /// Sends what quinn has put in `bytes`. A packet that cannot leave is lost like any other.
    pub fn send(&self, transmit: &Transmit, bytes: &[u8]) {
        let contents = &bytes[..transmit.size];
        let transmit = quinn_udp::Transmit {
            destination: transmit.destination,
            // The mark would promise routers an answer that the room's rate control does not give.
            ecn: None,
            contents,
            segment_size: transmit.segment_size,
            src_ip: transmit.src_ip.filter(|_| self.address.ip().is_unspecified()),
        };
        match &self.state {
            Some(state) => drop(state.try_send((&self.udp).into(), &transmit)),
            None => drop(self.udp.send_to(contents, transmit.destination)),
        }
    }
}
