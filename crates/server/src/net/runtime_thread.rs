//! A thread for async work: the program's hooks, or the WebSockets.

use std::io;

use tokio::runtime::Handle;
use tokio::sync::oneshot;

/// Dropping it abandons the tasks that are left, and does not wait: one of them may be stuck.
pub struct RuntimeThread {
    pub runtime: Handle,
    _running: oneshot::Sender<()>,
}

impl RuntimeThread {
    pub fn start(name: &str) -> io::Result<Self> {
        let (started, outcome) = std::sync::mpsc::channel();
        // The runtime lives on its own thread, since the program's may be inside another.
        std::thread::Builder::new().name(name.into()).spawn(move || {
            let (running, stopped) = oneshot::channel();
            match foretick_transport::runtime() {
                Ok(runtime) => {
                    started
                        .send(Ok(Self { runtime: runtime.handle().clone(), _running: running }))
                        .ok();
                    runtime.block_on(stopped).ok();
                    runtime.shutdown_background();
                }
                Err(error) => drop(started.send(Err(error))),
            }
        })?;
        outcome.recv().map_err(io::Error::other)?
    }
}
