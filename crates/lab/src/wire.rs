//! One direction of a connection: datagrams, and a reliable stream that sends again what is lost.

use std::collections::VecDeque;
use std::time::Duration;

use foretick_proto::link::{Link, Path};
use foretick_shared_sim::Rng;

use crate::trace::recording::Playback;

/// What QUIC adds to a packet, in bytes.
pub const OVERHEAD: usize = 36;
/// The most packets on their way or waiting for a frozen machine, as in a socket's buffer.
const MOST_PACKETS: usize = 512;
/// The most bytes of messages that wait, as on a real server.
const MOST_UNSENT: usize = 256 << 10;

struct Message {
    body: Vec<u8>,
    /// When it is next sent, or once it has got through, when it arrives.
    at: Duration,
    through: bool,
    tries: u32,
}

pub struct Wire {
    pub path: Path,
    /// A recording that decides each packet's delay and loss in place of the link.
    pub playback: Option<Playback>,
    /// In the order that they arrive.
    packets: VecDeque<(Duration, Vec<u8>)>,
    spare: Vec<Vec<u8>>,
    messages: VecDeque<Message>,
    unsent: usize,
    /// Bytes of UDP payload sent.
    pub bytes: u64,
}

impl Wire {
    pub fn new(link: Link, rng: Rng) -> Self {
        Self {
            path: Path::new(link, rng),
            playback: None,
            packets: VecDeque::new(),
            spare: Vec::new(),
            messages: VecDeque::new(),
            unsent: 0,
            bytes: 0,
        }
    }

    pub fn send(&mut self, now: Duration, datagram: &[u8]) {
        self.bytes += (datagram.len() + OVERHEAD) as u64;
        let copies = carry(&mut self.path, &mut self.playback, now, datagram.len());
        for arrives in copies.into_iter().flatten() {
            if self.packets.len() < MOST_PACKETS {
                let mut copy = self.spare.pop().unwrap_or_default();
                copy.clear();
                copy.extend_from_slice(datagram);
                let later = self.packets.iter().rev().take_while(|(at, _)| *at > arrives).count();
                self.packets.insert(self.packets.len() - later, (arrives, copy));
            }
        }
    }

    /// Hands over each datagram that has arrived by `until`, with the time that it did.
    #[inline]
    pub fn deliver<E>(
        &mut self,
        until: Duration,
        mut to: impl FnMut(Duration, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        while let Some((at, datagram)) = self.packets.pop_front_if(|(at, _)| *at <= until) {
            to(at, &datagram)?;
            self.spare.push(datagram);
        }
        Ok(())
    }

    /// Queues a framed message. Returns false if too many are waiting.
    pub fn post(&mut self, now: Duration, framed: &[u8]) -> bool {
        self.unsent += framed.len() + 64;
        self.messages.push_back(Message {
            body: framed[4..].to_vec(),
            at: now,
            through: false,
            tries: 0,
        });
        self.unsent <= MOST_UNSENT
    }

    /// Hands over, in order, the body of each message that has arrived by `until`.
    #[inline]
    pub fn deliver_messages<E>(
        &mut self,
        until: Duration,
        mut to: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        for message in
            self.messages.iter_mut().filter(|message| !message.through && message.at <= until)
        {
            self.bytes += (message.body.len() + OVERHEAD) as u64;
            message.tries += 1;
            let retry = (self.path.link.rtt_ms * 1.25 + 50.0) * f64::from(message.tries.min(4));
            let [arrives, _] =
                carry(&mut self.path, &mut self.playback, message.at, message.body.len());
            message.through = arrives.is_some();
            message.at = arrives.unwrap_or(until + Duration::from_secs_f64(retry / 1000.0));
        }
        while let Some(message) =
            self.messages.pop_front_if(|message| message.through && message.at <= until)
        {
            self.unsent -= message.body.len() + 68;
            to(&message.body)?;
        }
        Ok(())
    }
}

/// When each copy of a packet with this payload arrives.
#[inline]
fn carry(
    path: &mut Path,
    playback: &mut Option<Playback>,
    now: Duration,
    bytes: usize,
) -> [Option<Duration>; 2] {
    let Some(playback) = playback else { return path.send(now, bytes + OVERHEAD) };
    let link = path.link;
    path.link = playback.shape(now, link);
    let copies = path.send(now, bytes + OVERHEAD);
    path.link = link;
    copies
}
