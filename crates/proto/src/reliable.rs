//! Reliable messages: each arrives once and in order, however often the connection changes.
//!
//! Both ends count them. A sender keeps a message until the receiver's receipt says that it has been
//! used, and writes only a window's worth ahead of the receipts. So a slow receiver holds the sender
//! back, and neither end's memory depends on the other's speed.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde::Serialize;

use crate::control::{self, Farewell, PREFIX, Reason};

/// The window toward a client, in bytes.
const TO_CLIENT: usize = 256 << 10;
/// The window toward a server, in bytes.
const TO_SERVER: usize = 32 << 10;
/// What a message weighs beyond its bytes, so that a limit on bytes bounds their number too.
const OVERHEAD: usize = 64;
/// A receipt goes out once this many bytes have been used, or once this long has passed.
const RECEIPT_AFTER: (usize, Duration) = (16 << 10, Duration::from_millis(200));

/// Counts the bytes of the messages that are charged to it, for as long as any queue holds them.
#[derive(Clone, Debug, Default)]
pub struct Account(Arc<AtomicUsize>);

impl Account {
    /// The bytes that are held now.
    pub fn bytes(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}

/// A framed message. Its clones share one copy.
#[derive(Clone, Debug)]
pub struct Message(Arc<Stored>);

#[derive(Debug)]
struct Stored {
    frame: Vec<u8>,
    accounts: Vec<Account>,
}

impl Message {
    /// Frames a message.
    pub fn new(message: &impl Serialize) -> Self {
        Self::charged(message, Vec::new())
    }

    /// Frames a message that counts against these accounts.
    pub fn charged(message: &impl Serialize, accounts: Vec<Account>) -> Self {
        let frame = control::frame(message);
        for account in &accounts {
            account.0.fetch_add(weight(frame.len() - PREFIX), Ordering::Relaxed);
        }
        Self(Arc::new(Stored { frame, accounts }))
    }

    /// The bytes after its length.
    pub fn body(&self) -> &[u8] {
        &self.0.frame[PREFIX..]
    }

    fn weight(&self) -> usize {
        weight(self.body().len())
    }
}

impl Deref for Message {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0.frame
    }
}

impl Drop for Stored {
    fn drop(&mut self) {
        for account in &self.accounts {
            account.0.fetch_sub(weight(self.frame.len() - PREFIX), Ordering::Relaxed);
        }
    }
}

fn weight(body: usize) -> usize {
    body + OVERHEAD
}

/// The sending half of one end.
#[derive(Debug)]
pub struct Outgoing {
    window: usize,
    /// Those without a receipt, and how many of them this stream has been given.
    queue: VecDeque<Message>,
    written: usize,
    /// The weight of the whole queue, and of its written part.
    backlog: usize,
    in_flight: usize,
    /// Counts of messages: those with a receipt, and those that any stream has been given.
    confirmed: u64,
    most_written: u64,
}

impl Outgoing {
    /// A server's.
    pub fn to_client() -> Self {
        Self::new(TO_CLIENT)
    }

    /// A client's.
    pub fn to_server() -> Self {
        Self::new(TO_SERVER)
    }

    fn new(window: usize) -> Self {
        Self {
            window,
            queue: VecDeque::new(),
            written: 0,
            backlog: 0,
            in_flight: 0,
            confirmed: 0,
            most_written: 0,
        }
    }

    /// Queues a message. The caller bounds [`Outgoing::backlog`].
    pub fn push(&mut self, message: Message) {
        self.backlog += message.weight();
        self.queue.push_back(message);
    }

    /// The bytes that have no receipt yet.
    #[inline]
    pub fn backlog(&self) -> usize {
        self.backlog
    }

    /// Whether every message has been written to this stream.
    #[inline]
    pub fn is_written(&self) -> bool {
        self.written == self.queue.len()
    }

    /// Whether [`Outgoing::write`] has a message to give.
    #[inline]
    pub fn can_write(&self) -> bool {
        !self.is_written() && self.in_flight < self.window
    }

    /// The next message for the stream, if the window has room. It then counts as written.
    #[inline]
    pub fn write(&mut self) -> Option<&Message> {
        let message = self.queue.get(self.written).filter(|_| self.in_flight < self.window)?;
        self.written += 1;
        self.in_flight += message.weight();
        self.most_written = self.most_written.max(self.confirmed + self.written as u64);
        Some(message)
    }

    /// Takes a receipt for the first `count` messages. Returns whether it covers any new one.
    ///
    /// # Errors
    /// If it goes back on an earlier one, or is for messages that were not sent.
    pub fn confirm(&mut self, count: u64) -> Result<bool, Farewell> {
        let fresh = self.past_confirmed(count, self.confirmed + self.written as u64)?;
        let freed: usize = self.queue.drain(..fresh).map(|message| message.weight()).sum();
        (self.backlog, self.in_flight) = (self.backlog - freed, self.in_flight - freed);
        (self.confirmed, self.written) = (count, self.written - fresh);
        if self.queue.is_empty() {
            self.queue.shrink_to(16);
        }
        Ok(fresh > 0)
    }

    /// Begins a new stream to a peer that has received `count` messages. The rest are written again.
    ///
    /// # Errors
    /// As for [`Outgoing::confirm`].
    pub fn restart(&mut self, count: u64) -> Result<(), Farewell> {
        self.written = self.past_confirmed(count, self.most_written)?;
        self.in_flight = self.queue.iter().take(self.written).map(Message::weight).sum();
        Ok(())
    }

    fn past_confirmed(&self, count: u64, most: u64) -> Result<usize, Farewell> {
        match (self.confirmed..=most).contains(&count) {
            true => Ok((count - self.confirmed) as usize),
            false => Err(Reason::Malformed.because("a receipt does not match what was sent")),
        }
    }
}

/// The receiving half of one end, for messages that have been decoded to `M`.
#[derive(Debug)]
pub struct Incoming<M> {
    window: usize,
    /// Those that have come and are not used yet, each with its weight.
    queue: VecDeque<(M, usize)>,
    received: u64,
    /// The weight of the queue, and of what has been used since the last receipt.
    waiting: usize,
    owed: usize,
    /// Whether the last receipt may have been lost with its stream.
    repeat: bool,
    last_receipt: Duration,
}

impl<M> Incoming<M> {
    /// A server's.
    pub fn from_client() -> Self {
        Self::new(TO_SERVER)
    }

    /// A client's.
    pub fn from_server() -> Self {
        Self::new(TO_CLIENT)
    }

    fn new(window: usize) -> Self {
        let last_receipt = Duration::ZERO;
        Self {
            window,
            queue: VecDeque::new(),
            received: 0,
            waiting: 0,
            owed: 0,
            repeat: false,
            last_receipt,
        }
    }

    /// Takes a message whose body had this many bytes.
    ///
    /// # Errors
    /// If the sender has not kept to the window.
    pub fn push(&mut self, message: M, bytes: usize) -> Result<(), Farewell> {
        if self.waiting + self.owed >= self.window {
            return Err(
                Reason::Overflow.because("events were sent faster than their receipts allow")
            );
        }
        self.queue.push_back((message, weight(bytes)));
        (self.received, self.waiting) = (self.received + 1, self.waiting + weight(bytes));
        Ok(())
    }

    /// Uses the next message, if there is one and it is `wanted` now.
    #[inline]
    pub fn pop_if(&mut self, wanted: impl FnOnce(&M) -> bool) -> Option<M> {
        let (message, weight) = self.queue.pop_front_if(|(message, _)| wanted(message))?;
        (self.waiting, self.owed) = (self.waiting - weight, self.owed + weight);
        Some(message)
    }

    /// Begins a new stream. Returns how many messages have come, for the sender to go on from.
    pub fn restart(&mut self) -> u64 {
        self.repeat = true;
        self.received
    }

    /// When a receipt is next due, if one is owed.
    #[inline]
    pub fn receipt_due(&self) -> Option<Duration> {
        match self.owed {
            _ if self.repeat || self.owed >= RECEIPT_AFTER.0 => Some(Duration::ZERO),
            0 => None,
            _ => Some(self.last_receipt + RECEIPT_AFTER.1),
        }
    }

    /// The count of used messages, if a receipt is due.
    #[inline]
    pub fn take_receipt(&mut self, now: Duration) -> Option<u64> {
        self.receipt_due().filter(|&due| due <= now)?;
        (self.owed, self.repeat, self.last_receipt) = (0, false, now);
        Some(self.received - self.queue.len() as u64)
    }
}

#[cfg(test)]
mod tests {
    use foretick_shared_sim::Rng;

    use super::*;

    #[test]
    fn each_message_arrives_once_and_in_order_however_often_the_stream_is_cut() {
        for seed in 0..50 {
            let (mut rng, account) = (Rng::new(seed), Account::default());
            let (mut sender, mut receiver) = (Outgoing::to_server(), Incoming::from_client());
            let (mut stream, mut receipts) = (VecDeque::new(), VecDeque::new());
            for number in 0..2000u32 {
                let message = (number, vec![0u8; rng.below(900)]);
                sender.push(Message::charged(&message, vec![account.clone()]));
            }
            assert_eq!(account.bytes(), sender.backlog());
            let mut got = 0;
            for now in (0..100_000).map(Duration::from_millis) {
                stream.extend(sender.write().cloned());
                if let Some(message) = stream.pop_front_if(|_| rng.chance(0.4)) {
                    let (number, _): (u32, Vec<u8>) = control::parse(message.body()).unwrap();
                    receiver.push(number, message.body().len()).unwrap();
                }
                if let Some(number) = receiver.pop_if(|_| rng.chance(0.2)) {
                    assert_eq!(number, got, "seed {seed}");
                    got += 1;
                }
                receipts.extend(receiver.take_receipt(now));
                if let Some(count) = receipts.pop_front_if(|_| rng.chance(0.05)) {
                    sender.confirm(count).unwrap();
                }
                if rng.chance(0.01) {
                    (stream, receipts) = Default::default();
                    sender.restart(receiver.restart()).unwrap();
                }
            }
            assert_eq!((got, sender.backlog(), account.bytes()), (2000, 0, 0), "seed {seed}");
        }
    }

    #[test]
    fn a_false_receipt_and_a_sender_that_ignores_the_window_are_refused() {
        let mut sender = Outgoing::to_client();
        (0..3).for_each(|_| sender.push(Message::new(&0)));
        (0..2).for_each(|_| assert!(sender.write().is_some()));
        assert!(sender.confirm(3).is_err() && sender.restart(u64::MAX).is_err());
        assert!(sender.confirm(2).is_ok() && sender.confirm(1).is_err());

        let mut receiver = Incoming::from_client();
        assert_eq!((0..99).take_while(|_| receiver.push((), 8000).is_ok()).count(), 5);
    }
}
