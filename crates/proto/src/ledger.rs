//! Numbers the reliable messages, so that each arrives once however often the connection changes.

use std::collections::VecDeque;

use crate::control::{Farewell, Reason};

/// What a message weighs beyond its bytes, so that the limit bounds their number too.
const OVERHEAD: usize = 64;
/// A receipt goes out for each this much that has been heard.
const RECEIPT_EVERY: usize = 4 << 10;

/// One end's record of what it has said and heard. A message is kept until the peer's receipt.
#[derive(Debug)]
pub struct Ledger {
    kept: VecDeque<Vec<u8>>,
    weight: usize,
    limit: usize,
    /// Counts of messages: the peer has, this stream has been given, and any stream has.
    confirmed: u64,
    written: u64,
    most_written: u64,
    heard: u64,
    /// The weight heard since the last receipt.
    owed: usize,
}

impl Ledger {
    /// A ledger that is full at `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self {
            kept: VecDeque::new(),
            weight: 0,
            limit,
            confirmed: 0,
            written: 0,
            most_written: 0,
            heard: 0,
            owed: 0,
        }
    }

    /// Whether it takes no more until a receipt comes.
    pub fn is_full(&self) -> bool {
        self.weight >= self.limit
    }

    /// Queues a framed message. Returns false, and drops it, if the ledger is full.
    pub fn push(&mut self, message: Vec<u8>) -> bool {
        let fits = !self.is_full();
        if fits {
            self.weight += message.len() + OVERHEAD;
            self.kept.push_back(message);
        }
        fits
    }

    /// The next message for the stream, which then counts as written.
    pub fn write(&mut self) -> Option<&[u8]> {
        let message = self.kept.get((self.written - self.confirmed) as usize)?;
        self.written += 1;
        self.most_written = self.most_written.max(self.written);
        Some(message)
    }

    /// Takes the peer's receipt for its first `count` messages.
    ///
    /// # Errors
    /// If it goes back on an earlier one, or is for messages that were never sent.
    pub fn confirm(&mut self, count: u64) -> Result<(), Farewell> {
        if !(self.confirmed..=self.most_written).contains(&count) {
            return Err(Reason::Malformed.because("a receipt does not match what was sent"));
        }
        let confirmed = self.kept.drain(..(count - self.confirmed) as usize);
        self.weight -= confirmed.map(|message| message.len() + OVERHEAD).sum::<usize>();
        (self.confirmed, self.written) = (count, self.written.max(count));
        Ok(())
    }

    /// Begins a new stream to a peer that has `count` messages. The rest are written again.
    ///
    /// # Errors
    /// As for [`Ledger::confirm`].
    pub fn restart(&mut self, count: u64) -> Result<(), Farewell> {
        self.confirm(count).map(|()| self.written = count)
    }

    /// Counts one of the peer's messages.
    pub fn hear(&mut self, body: &[u8]) {
        self.heard += 1;
        self.owed += body.len() + OVERHEAD;
    }

    /// How many of the peer's messages have come.
    pub fn heard(&self) -> u64 {
        self.heard
    }

    /// The count for a receipt, if one is due.
    pub fn take_receipt(&mut self) -> Option<u64> {
        (self.owed >= RECEIPT_EVERY).then(|| {
            self.owed = 0;
            self.heard
        })
    }
}

#[cfg(test)]
mod tests {
    use foretick_shared_sim::Rng;

    use super::*;

    #[test]
    fn each_message_arrives_once_and_in_order_however_often_the_stream_is_cut() {
        for seed in 0..50 {
            let (mut rng, mut sender, mut receiver) =
                (Rng::new(seed), Ledger::new(8 << 10), Ledger::new(0));
            let (mut stream, mut receipts) = (VecDeque::new(), VecDeque::new());
            let (mut sent, mut got) = (0u32, 0u32);
            while got < 2000 {
                sent += u32::from(rng.chance(0.5) && sender.push(sent.to_le_bytes().to_vec()));
                stream.extend(sender.write().map(<[u8]>::to_vec));
                if let Some(message) = stream.pop_front_if(|_| rng.chance(0.4)) {
                    assert_eq!(message, got.to_le_bytes(), "seed {seed}");
                    got += 1;
                    receiver.hear(&message);
                    receipts.extend(receiver.take_receipt());
                }
                if let Some(count) = receipts.pop_front_if(|_| rng.chance(0.05)) {
                    sender.confirm(count).unwrap();
                }
                if rng.chance(0.01) {
                    (stream, receipts) = Default::default();
                    sender.restart(receiver.heard()).unwrap();
                }
                assert!(sender.kept.len() <= 121);
            }
        }
    }

    #[test]
    fn a_false_receipt_is_refused() {
        let mut ledger = Ledger::new(1000);
        (0..3).for_each(|_| assert!(ledger.push(vec![0])));
        (0..2).for_each(|_| assert!(ledger.write().is_some()));
        assert!(ledger.confirm(3).is_err() && ledger.restart(u64::MAX).is_err());
        assert!(ledger.confirm(2).is_ok() && ledger.confirm(1).is_err());
    }
}
