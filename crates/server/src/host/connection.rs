//! One client's connection, from its hello to its farewell.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use foretick_proto::control::{self, Farewell, Hello, MAX_TO_SERVER, Reason, ToClient, ToServer};
use foretick_shared_sim::Game;
use foretick_transport::{Reader, close, explain};
use quinn::{Connection, Incoming, SendStream};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{sleep, timeout};

use super::{Host, lock, rooms};

/// The time for QUIC's handshake, and again for the hello. On an awful link one can take 10 s.
const GREETING: Duration = Duration::from_secs(20);
/// The time to build the game, and the slowest download that is waited for, in bytes a second.
const LOADING: (Duration, u64) = (Duration::from_secs(60), 10_000);
/// The setup goes out in pieces of this size with this pause, so at about 1 MB a second at most.
const CHUNK: (usize, Duration) = (4096, Duration::from_millis(3));
/// How long a client gets to read its farewell.
const PARTING: Duration = Duration::from_secs(3);
/// The most datagrams, and messages, that wait for the room's next tick.
const MOST_WAITING: usize = 64;
/// The most bytes of messages that wait to be sent, each counted as 64 more than it is.
const MOST_UNSENT: usize = 256 << 10;

/// What a connection's task and its room share.
pub struct Line {
    pub connection: Connection,
    /// The datagrams that have come since the last tick, and when.
    pub datagrams: Mutex<VecDeque<(Instant, Bytes)>>,
    /// Why it has ended. Whichever side sets it first is right.
    pub farewell: OnceLock<Farewell>,
    unsent: Semaphore,
}

/// The room's end of a connection. Dropping it ends the connection.
pub struct Guest {
    pub hello: Hello,
    pub line: Arc<Line>,
    pub messages: mpsc::Receiver<Vec<u8>>,
    outbox: mpsc::UnboundedSender<Vec<u8>>,
}

impl Guest {
    /// Queues a framed message. A client that lets too many pile up is cut off.
    pub fn send(&self, message: &[u8]) {
        if self.line.farewell.get().is_some() {
            return;
        }
        match self.line.unsent.try_acquire_many(weight(message) as u32) {
            Ok(room) => {
                room.forget();
                self.outbox.send(message.to_vec()).ok();
            }
            Err(_) => {
                let farewell =
                    Reason::Overflow.because("the client does not read its events fast enough");
                close(&self.line.connection, self.end(farewell));
            }
        }
    }

    /// Gives the reason for the end, unless there is one already.
    pub fn end(&self, farewell: Farewell) -> &Farewell {
        self.line.farewell.get_or_init(|| farewell)
    }
}

fn weight(message: &[u8]) -> usize {
    message.len() + 64
}

pub async fn serve<G: Game>(host: &Arc<Host<G>>, incoming: Incoming) {
    let Ok(Ok(connection)) = timeout(GREETING, incoming).await else { return };
    let silent = Reason::Unreachable.because("the client did not say hello in time");
    let Ok(Ok((mut writer, reader))) = timeout(GREETING, connection.accept_bi()).await else {
        return close(&connection, &silent);
    };
    let mut reader = Reader::new(reader, MAX_TO_SERVER);
    let hello = timeout(GREETING, reader.next()).await.unwrap_or(Err(silent));
    let admitted = async {
        let hello = Hello::accept(&hello?, &host.build)?;
        let limit = LOADING.0 + Duration::from_secs(host.setup.bytes().len() as u64 / LOADING.1);
        let slow = Reason::Unreachable.because("the client took too long to load the level");
        timeout(limit, send_setup(host, &mut writer, &mut reader)).await.unwrap_or(Err(slow))?;
        Ok(hello)
    };
    let farewell = match admitted.await {
        Ok(hello) => play(host, &connection, hello, &mut writer, &mut reader).await,
        Err(farewell) => {
            tracing::info!(address = %connection.remote_address(), "refused a client: {farewell}");
            farewell
        }
    };
    // On the stream the reason comes after the last events, and is sent again if it is lost.
    let part = async {
        writer.write_all(&control::frame(&ToClient::Closed(farewell.clone()))).await.ok();
        connection.closed().await;
    };
    timeout(PARTING, part).await.ok();
    close(&connection, &farewell);
}

async fn write(writer: &mut SendStream, message: &[u8]) -> Result<(), Farewell> {
    writer.write_all(message).await.map_err(|error| match error {
        quinn::WriteError::ConnectionLost(error) => explain(&error),
        _ => Reason::Left.because("the client closed its stream"),
    })
}

/// Offers the setup, sends it if asked, and returns when the client is ready to play.
async fn send_setup<G: Game>(
    host: &Host<G>,
    writer: &mut SendStream,
    reader: &mut Reader,
) -> Result<(), Farewell> {
    let (hash, bytes) = (host.setup.hash(), host.setup.bytes());
    write(writer, &control::frame(&ToClient::Offer { hash, size: bytes.len() as u32 })).await?;
    let mut answer = control::parse(&reader.next().await?);
    if answer == Ok(ToServer::Fetch) {
        for chunk in bytes.chunks(CHUNK.0) {
            write(writer, &control::frame(&ToClient::Chunk(chunk.to_vec()))).await?;
            sleep(CHUNK.1).await;
        }
        answer = control::parse(&reader.next().await?);
    }
    match answer {
        Ok(ToServer::Ready) => Ok(()),
        _ => Err(Reason::Malformed.because("the client sent a message out of turn")),
    }
}

/// Carries packets between a client and its room until either ends it.
async fn play<G: Game>(
    host: &Arc<Host<G>>,
    connection: &Connection,
    hello: Hello,
    writer: &mut SendStream,
    reader: &mut Reader,
) -> Farewell {
    let line = Arc::new(Line {
        connection: connection.clone(),
        datagrams: Mutex::default(),
        farewell: OnceLock::new(),
        unsent: Semaphore::new(MOST_UNSENT),
    });
    // The outbox is bounded by `unsent`, in bytes.
    let ((inbox, messages), (outbox, mut outgoing)) =
        (mpsc::channel(MOST_WAITING), mpsc::unbounded_channel());
    rooms::enter(host, Guest { hello, line: line.clone(), messages, outbox });

    // A task of its own, so that a datagram does not poll the stream's futures too.
    let datagrams = tokio::spawn(read_datagrams(line.clone()));
    let reading = async {
        loop {
            match reader.next().await {
                Ok(message) => inbox.send(message).await.ok(),
                Err(farewell) => return farewell,
            };
        }
    };
    let writing = async {
        while let Some(message) = outgoing.recv().await {
            if let Err(farewell) = write(writer, &message).await {
                return farewell;
            }
            line.unsent.add_permits(weight(&message));
        }
        Reason::RoomFailed.because("the room has failed")
    };
    let farewell = tokio::select! {
        farewell = reading => farewell,
        farewell = writing => farewell,
        // A client that has stopped reading must not keep its connection once the room has let go.
        () = async { inbox.closed().await; sleep(PARTING).await } => Reason::RoomFailed.because("the room has failed"),
    };
    datagrams.abort();
    line.farewell.get_or_init(|| farewell).clone()
}

async fn read_datagrams(line: Arc<Line>) {
    while let Ok(datagram) = line.connection.read_datagram().await {
        let mut waiting = lock(&line.datagrams);
        if waiting.len() == MOST_WAITING {
            waiting.pop_front();
        }
        waiting.push_back((Instant::now(), datagram));
    }
}
