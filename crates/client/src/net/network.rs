//! The thread on which all of a process's clients carry their bytes.

use std::io;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::mpsc;

/// How long after its last client has gone a process that is ending waits for the farewells to get out.
const LINGER: Duration = Duration::from_millis(500);

/// It runs for as long as any client holds it, and until their tasks have ended.
pub struct Network {
    runtime: Handle,
    /// Each task holds a clone, so the thread can tell when all have ended.
    busy: mpsc::Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Network {
    pub fn shared() -> io::Result<Arc<Self>> {
        static SHARED: Mutex<Weak<Network>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(network) = shared.upgrade() {
            return Ok(network);
        }
        let runtime = foretick_transport::runtime()?;
        let (handle, (busy, mut idle)) = (runtime.handle().clone(), mpsc::channel(1));
        let thread =
            std::thread::Builder::new().name("foretick-client".into()).spawn(move || {
                runtime.block_on(idle.recv());
                runtime.shutdown_background();
            })?;
        let network = Arc::new(Self { runtime: handle, busy, thread: Some(thread) });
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
        if let Some(thread) = self.thread.take() {
            foretick_transport::join_at_exit(thread, LINGER);
        }
    }
}
