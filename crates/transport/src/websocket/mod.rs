//! WebSocket, which carries a connection's stream and datagrams where UDP does not get through.

mod framer;
mod handshake;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use foretick_proto::control::Reason;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;

pub use self::framer::Framer;
pub use self::handshake::{Url, accept, accept_tls, client_tls, connect, server_tls};

/// The most bytes that are read before other connections have a turn.
const READ: usize = 4096;
/// How long a connection that has ended waits for the peer to hear of that.
const LINGER: Duration = Duration::from_secs(1);

/// A TCP connection, with or without TLS.
pub trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

/// An open WebSocket. Any thread can use it while a task [runs](WebSocket::run) it.
pub struct WebSocket {
    framer: Mutex<Framer>,
    has_output: Notify,
    has_ended: Notify,
}

impl WebSocket {
    /// One that has finished its handshake.
    pub fn new(framer: Framer) -> Self {
        Self { framer: Mutex::new(framer), has_output: Notify::new(), has_ended: Notify::new() }
    }

    /// Its messages. What is written goes out after a [`WebSocket::flush`].
    pub fn lock(&self) -> MutexGuard<'_, Framer> {
        self.framer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has its task send what has been written.
    pub fn flush(&self) {
        let framer = self.lock();
        if framer.end().is_some() {
            self.has_ended.notify_one();
        }
        if framer.end().is_some() || framer.has_output() {
            self.has_output.notify_one();
        }
    }

    /// Carries bytes until it has ended. Times count from `start`. `on_read` is told the size of each
    /// read, and returns how long to wait before the next.
    pub async fn run(
        &self,
        io: Box<dyn Io>,
        start: Instant,
        mut on_read: impl FnMut(usize) -> Duration,
    ) {
        let (mut reader, mut writer) = tokio::io::split(io);
        let read = async {
            let (mut buffer, mut count) = ([0; READ], 0);
            // The first turn is for what came with the handshake.
            loop {
                self.lock().receive(&buffer[..count], start.elapsed());
                self.flush();
                match on_read(count) {
                    Duration::ZERO if count < READ => {}
                    Duration::ZERO => tokio::task::yield_now().await,
                    pause => tokio::time::sleep(pause).await,
                }
                let Ok(read @ 1..) = reader.read(&mut buffer).await else { break };
                count = read;
            }
            self.lock().fail(Reason::Unreachable.because("the WebSocket's connection was lost"));
            self.flush();
        };
        // When this fails, so does the read.
        let write = async {
            let mut has_ended = false;
            while !has_ended {
                self.has_output.notified().await;
                let output;
                (output, has_ended) = {
                    let mut framer = self.lock();
                    (framer.take_output(), framer.end().is_some())
                };
                writer.write_all(&output).await?;
                writer.flush().await?;
            }
            writer.shutdown().await
        };
        let linger = async {
            self.has_ended.notified().await;
            tokio::time::sleep(LINGER).await;
        };
        tokio::select! { _ = async { tokio::join!(read, write) } => {}, () = linger => {} }
    }
}
