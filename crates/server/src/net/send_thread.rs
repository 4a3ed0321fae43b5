//! Makes a large room's system calls for sending, which are a quarter of its work, on another thread.

use std::sync::{Arc, mpsc};

use quinn_proto::Transmit;

use super::endpoint::Endpoint;

/// The most batches that are filled, waiting or being sent.
const MOST_BATCHES: usize = 3;

/// One tick's packets, end to end.
#[derive(Default)]
pub struct Batch {
    transmits: Vec<Transmit>,
    bytes: Vec<u8>,
}

impl Batch {
    pub fn push(&mut self, transmit: Transmit, bytes: &[u8]) {
        self.bytes.extend_from_slice(&bytes[..transmit.size]);
        self.transmits.push(transmit);
    }
}

/// Its thread ends when this is dropped and all has been sent.
pub struct SendThread {
    full: mpsc::SyncSender<Batch>,
    empty: mpsc::Receiver<Batch>,
}

impl SendThread {
    pub fn start(endpoint: Arc<Endpoint>) -> Option<Self> {
        let ((full, batches), (emptied, empty)) =
            (mpsc::sync_channel::<Batch>(MOST_BATCHES), mpsc::sync_channel(MOST_BATCHES));
        (0..MOST_BATCHES).try_for_each(|_| emptied.send(Batch::default())).ok()?;
        let send = move || {
            for mut batch in batches {
                batch.transmits.drain(..).fold(0, |start, transmit| {
                    endpoint.socket.send(&transmit, &batch.bytes[start..]);
                    start + transmit.size
                });
                batch.bytes.clear();
                emptied.send(batch).ok();
            }
        };
        std::thread::Builder::new().name("foretick-send".into()).spawn(send).ok()?;
        Some(Self { full, empty })
    }

    /// A batch to fill. A room whose sending is that far behind waits for it, and so overruns.
    pub fn batch(&self) -> Option<Batch> {
        self.empty.recv().ok()
    }

    pub fn send(&self, batch: Batch) {
        self.full.send(batch).ok();
    }
}
