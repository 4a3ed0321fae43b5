//! What the system asks of a running program.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{self, SignalKind};
#[cfg(windows)]
use tokio::signal::windows;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Signal {
    /// End now.
    Stop,
    /// Let the matches finish.
    Drain,
}

pub(super) struct Signals {
    #[cfg(unix)]
    handlers: (unix::Signal, unix::Signal, Option<unix::Signal>),
    #[cfg(windows)]
    handlers: (windows::CtrlC, windows::CtrlBreak, windows::CtrlClose, windows::CtrlShutdown),
    has_come: bool,
}

impl Signals {
    /// Installs the handlers. Call it inside a runtime.
    #[cfg_attr(windows, allow(unused_variables, reason = "Windows has no SIGHUP"))]
    pub fn watch(survive_hangup: bool) -> io::Result<Self> {
        #[cfg(unix)]
        let handlers = (
            unix::signal(SignalKind::interrupt())?,
            unix::signal(SignalKind::terminate())?,
            survive_hangup.then(|| unix::signal(SignalKind::hangup())).transpose()?,
        );
        #[cfg(windows)]
        let handlers = (
            windows::ctrl_c()?,
            windows::ctrl_break()?,
            windows::ctrl_close()?,
            windows::ctrl_shutdown()?,
        );
        Ok(Self { handlers, has_come: false })
    }

    pub async fn next(&mut self) -> Signal {
        let handlers = &mut self.handlers;
        // Windows ends the process a few seconds after either: time to close recordings, not to drain.
        #[cfg(windows)]
        let closing = async {
            tokio::select! { _ = handlers.2.recv() => {}, _ = handlers.3.recv() => {} }
        };
        // Hooks that renew a certificate send this, and so does `nohup`'s terminal as it closes.
        #[cfg(unix)]
        let closing = async {
            let Some(hangup) = &mut handlers.2 else { return std::future::pending().await };
            while hangup.recv().await.is_some() {
                tracing::info!("SIGHUP changes nothing: certificates are read again unasked");
            }
        };
        let signal = tokio::select! {
            biased;
            _ = handlers.0.recv() => Signal::Stop,
            () = closing => Signal::Stop,
            _ = handlers.1.recv() => Signal::Drain,
        };
        self.has_come = true;
        signal
    }

    /// Whether [`next`](Self::next) has ever returned.
    pub fn has_come(&self) -> bool {
        self.has_come
    }
}
