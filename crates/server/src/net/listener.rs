//! Accepts WebSockets on a thread of their own, and hands them to admission once they are open.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use foretick_transport::Keyring;
use foretick_transport::websocket::{self, Io};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};

use super::runtime_thread::RuntimeThread;
use super::websocket::WebSocketConnection;
use crate::ServerSettings;
use crate::host::{Gate, Origin, Status, Verdict};

/// The time for TLS and the upgrade.
const TIMEOUT: Duration = Duration::from_secs(10);
/// A TLS handshake counts against its address for this much longer, which limits how fast one address can make them.
const LINGER: Duration = Duration::from_secs(1);
/// The wait after the system has refused a connection, as it does when it is out of files.
const RETRY: Duration = Duration::from_millis(50);

pub struct Listener {
    pub address: SocketAddr,
    pub opened: mpsc::Receiver<WebSocketConnection>,
    _thread: RuntimeThread,
}

#[derive(Clone)]
struct Upgrader {
    /// None behind a proxy.
    tls: Option<Arc<rustls::ServerConfig>>,
    opened: mpsc::SyncSender<WebSocketConnection>,
    status: Arc<Status>,
    start: Instant,
}

impl Listener {
    /// The host's times count from `start`.
    pub fn bind(
        address: SocketAddr,
        (settings, keyring): (&ServerSettings, &Arc<Keyring>),
        (status, start): (Arc<Status>, Instant),
    ) -> io::Result<Self> {
        let (socket, thread) =
            (foretick_transport::server_listener(address)?, RuntimeThread::start("foretick-ws")?);
        let (address, (sender, opened)) =
            (socket.local_addr()?, mpsc::sync_channel(settings.max_handshakes.min(1 << 16)));
        let tls = (!settings.websocket_proxy).then(|| websocket::server_tls(keyring.clone()));
        let socket = {
            let _inside = thread.runtime.enter();
            TcpListener::from_std(socket)?
        };
        let upgrader = Upgrader { tls, opened: sender, status, start };
        thread.runtime.spawn(upgrader.listen(socket, Gate::new(settings.max_handshakes)));
        Ok(Self { address, opened, _thread: thread })
    }
}

impl Upgrader {
    /// `gate` counts the connections that are not open yet, as admission's counts those without a seat.
    async fn listen(self, socket: TcpListener, mut gate: Gate) {
        let (mut tasks, mut pending) = (JoinSet::new(), Vec::<(Origin, AbortHandle)>::new());
        loop {
            let Ok((tcp, address)) = socket.accept().await else {
                sleep(RETRY).await;
                continue;
            };
            if std::iter::from_fn(|| tasks.try_join_next()).count() > 0 {
                let finished = pending.extract_if(.., |(_, task)| task.is_finished());
                finished.for_each(|(origin, _)| gate.remove(origin));
            }
            let origin = Origin::of(address);
            let verdict = gate.judge(origin, true);
            self.status.metrics.handshakes_dropped.inc_by((verdict != Verdict::Accept).into());
            if let Verdict::Evict(crowd) = verdict
                && let Some(oldest) = pending.iter().position(|(origin, _)| *origin == crowd)
            {
                pending.remove(oldest).1.abort();
                gate.remove(crowd);
            }
            if verdict != Verdict::Ignore {
                gate.add(origin);
                pending.push((origin, tasks.spawn(self.clone().serve(tcp, address))));
            }
        }
    }

    async fn serve(self, tcp: TcpStream, address: SocketAddr) {
        match timeout(TIMEOUT, self.upgrade(tcp, address))
            .await
            .unwrap_or_else(|late| Err(late.into()))
        {
            Ok(connection) => drop(self.opened.try_send(connection)),
            Err(error) => tracing::debug!(%address, "a WebSocket did not open: {error}"),
        }
        if self.tls.is_some() {
            sleep(LINGER).await;
        }
    }

    async fn upgrade(
        &self,
        tcp: TcpStream,
        mut address: SocketAddr,
    ) -> io::Result<WebSocketConnection> {
        tcp.set_nodelay(true)?;
        let mut io: Box<dyn Io> = match &self.tls {
            Some(tls) => websocket::accept_tls(tcp, tls.clone()).await?,
            None => Box::new(tcp),
        };
        let (framer, forwarded) = websocket::accept(&mut *io).await?;
        address.set_ip(forwarded.filter(|_| self.tls.is_none()).unwrap_or(address.ip()));
        Ok(WebSocketConnection::spawn((framer, io), address, (self.status.clone(), self.start)))
    }
}
