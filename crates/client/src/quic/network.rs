//! The thread on which all of a process's clients run QUIC.

use std::io;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::mpsc;

/// How long the last client to go waits for the farewells to get out, since its process may be
/// about to end. If it is not, the thread goes on with them.
const LINGER: Duration = Duration::from_millis(500);

/// It runs for as long as any client holds it, and until their tasks have ended.
pub struct Network {
    runtime: Handle,
    /// Each task holds a clone, so the thread can tell when all have ended.
    busy: Option<mpsc::Sender<()>>,
    /// The thread holds the other end.
    ended: Mutex<std::sync::mpsc::Receiver<()>>,
}

impl Network {
    pub fn shared() -> io::Result<Arc<Self>> {
        static SHARED: Mutex<Weak<Network>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(network) = shared.upgrade() {
            return Ok(network);
        }
        let runtime = foretick_transport::runtime()?;
        let (handle, (busy, mut idle), (running, ended)) =
            (runtime.handle().clone(), mpsc::channel(1), std::sync::mpsc::channel());
        std::thread::Builder::new().name("foretick-client".into()).spawn(move || {
            runtime.block_on(idle.recv());
            runtime.shutdown_background();
            drop(running);
        })?;
        let network = Arc::new(Self { runtime: handle, busy: Some(busy), ended: ended.into() });
        *shared = Arc::downgrade(&network);
        Ok(network)
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let busy = self.busy.clone();
        self.runtime.spawn(async move {
            task.await;
            drop(busy);
        });
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.busy = None;
        self.ended.get_mut().unwrap_or_else(PoisonError::into_inner).recv_timeout(LINGER).ok();
    }
}
