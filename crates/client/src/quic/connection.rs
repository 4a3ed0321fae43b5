//! One connection's life on the network thread.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use foretick_proto::control::{Farewell, Hello, MAX_TO_CLIENT, Reason, Welcome};
use foretick_proto::text::plain;
use foretick_shared_sim::Game;
use foretick_transport::{Reader, Relay, client_config, client_endpoint, close, explain, refused};
use quinn::{Connection, Endpoint, SendStream};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::ConnectSettings;
use super::shelf::Cache;
use crate::{Joining, Next};

/// The longest wait for each answer while joining. On an awful link a handshake can take 10 s.
const PATIENCE: Duration = Duration::from_secs(20);
/// The most datagrams, and messages in each direction, that wait between frames.
const MOST_WAITING: usize = 256;
/// How long a client that leaves waits for its last events to be delivered.
const PARTING: Duration = Duration::from_millis(400);

/// The game's end of a connection. Dropping it ends the connection.
pub struct Line {
    pub connection: Connection,
    /// Each with the time that it arrived.
    pub datagrams: mpsc::Receiver<(Instant, Bytes)>,
    /// The last is the reason for the end.
    pub messages: mpsc::Receiver<Result<Vec<u8>, Farewell>>,
    pub outbox: mpsc::Sender<Vec<u8>>,
    pub relay: Option<Arc<Relay>>,
}

pub struct Joined<G> {
    pub game: Arc<G>,
    pub welcome: Welcome,
    pub line: Line,
    pub at: Instant,
}

type Report<G> = std::sync::mpsc::Sender<Result<Joined<G>, Farewell>>;

/// Where the server is, and the way there.
struct Route {
    server: SocketAddr,
    /// The server, or the relay in front of it.
    first_hop: SocketAddr,
    endpoint: Endpoint,
    relay: Option<Arc<Relay>>,
}

pub async fn run<G: Game>(settings: ConnectSettings, report: Report<G>) {
    let cannot_join = |farewell: Farewell| {
        let text = format!("cannot join {}: {farewell}", plain(&settings.address, 256));
        report.send(Err(farewell.reason().because(text))).ok();
    };
    let route = match Route::find(&settings).await {
        Ok(route) => route,
        Err(farewell) => return cannot_join(farewell),
    };
    let live = async {
        match route.dial(&settings).await {
            Ok(connection) => {
                let farewell = play(&connection, &settings, &route, &report).await;
                close(
                    &connection,
                    &farewell.clone().map_or_else(
                        |farewell| farewell,
                        |()| Reason::Left.because("the client left"),
                    ),
                );
                farewell.unwrap_or_else(cannot_join);
            }
            Err(farewell) => cannot_join(farewell),
        }
        route.endpoint.wait_idle().await;
    };
    match &route.relay {
        Some(relay) => tokio::select! { () = live => {}, () = relay.run() => {} },
        None => live.await,
    }
}

impl Route {
    async fn find(settings: &ConnectSettings) -> Result<Self, Farewell> {
        let link =
            settings.link.map_or(Ok(()), |link| link.check().map_err(|error| error.to_string()));
        settings.client.check().and(link).map_err(|text| Reason::Setup.because(text))?;
        let failed = |error: io::Error| Reason::Unreachable.because(error.to_string());
        // A name often has both kinds of address, and a server listens on IPv4 unless told otherwise.
        let server = tokio::net::lookup_host(&settings.address)
            .await
            .map_err(failed)?
            .min_by_key(SocketAddr::is_ipv6);
        let server =
            server.ok_or_else(|| Reason::Unreachable.because("the name has no address"))?;
        if settings.fingerprint.is_none() && !server.ip().is_loopback() {
            return Err(Reason::Certificate.because(
                "off loopback the server's certificate must be checked: give its fingerprint",
            ));
        }
        let relay = match settings.link {
            Some(link) => {
                Some(Arc::new(Relay::open(server, link, settings.seed).await.map_err(failed)?))
            }
            None => None,
        };
        let first_hop =
            relay.as_ref().map_or(Ok(server), |relay| relay.address()).map_err(failed)?;
        Ok(Self { server, first_hop, endpoint: client_endpoint(first_hop).map_err(failed)?, relay })
    }

    async fn dial(&self, settings: &ConnectSettings) -> Result<Connection, Farewell> {
        let failed = |error: &dyn std::error::Error| Reason::Unreachable.because(error.to_string());
        let config = client_config(settings.fingerprint).map_err(|error| failed(&error))?;
        let connecting = self
            .endpoint
            .connect_with(config, self.first_hop, "localhost")
            .map_err(|error| failed(&error))?;
        tokio::select! {
            connection = timeout(PATIENCE, connecting) => connection.map_err(|_| no_answer())?.map_err(|error| explain(&error)),
            () = refused(self.server) => Err(Reason::Unreachable.because("no server is listening there")),
        }
    }
}

fn no_answer() -> Farewell {
    Reason::Unreachable
        .because(format!("the server did not answer within {} s", PATIENCE.as_secs()))
}

/// Joins, and then carries packets until either end leaves. Fails only if it does not get in.
async fn play<G: Game>(
    connection: &Connection,
    settings: &ConnectSettings,
    route: &Route,
    report: &Report<G>,
) -> Result<(), Farewell> {
    let (mut writer, reader) = timeout(PATIENCE, connection.open_bi())
        .await
        .map_err(|_| no_answer())?
        .map_err(|error| explain(&error))?;
    let mut reader = Reader::new(reader, MAX_TO_CLIENT);
    let (game, welcome) = join(settings, &mut writer, &mut reader).await?;

    let ((arrived, datagrams), (inbox, messages)) =
        (mpsc::channel(MOST_WAITING), mpsc::channel(MOST_WAITING));
    let (outbox, mut outgoing) = mpsc::channel::<Vec<u8>>(MOST_WAITING);
    let line = Line {
        connection: connection.clone(),
        datagrams,
        messages,
        outbox,
        relay: route.relay.clone(),
    };
    report.send(Ok(Joined { game, welcome, line, at: Instant::now() })).ok();

    let source = connection.clone();
    tokio::spawn(async move {
        while let Ok(datagram) = source.read_datagram().await {
            arrived.try_send((Instant::now(), datagram)).ok();
        }
    });
    let reading = async {
        let mut open = true;
        while open {
            let message = reader.next().await;
            open = message.is_ok();
            inbox.send(message).await.ok();
        }
    };
    let writing = async {
        while let Some(message) = outgoing.recv().await {
            writer.write_all(&message).await.ok();
        }
        writer.finish().ok();
        writer.stopped().await.ok();
    };
    tokio::select! {
        () = reading => {}
        () = writing => {}
        () = async { inbox.closed().await; tokio::time::sleep(PARTING).await } => {}
    }
    Ok(())
}

async fn join<G: Game>(
    settings: &ConnectSettings,
    writer: &mut SendStream,
    reader: &mut Reader,
) -> Result<(Arc<G>, Welcome), Farewell> {
    let hello = Hello::of::<G>(&settings.room, &settings.name, settings.spectator, None);
    let mut next = Next::Send(hello.frame());
    let mut state = (Joining::default(), Cache(settings.cache.clone()));
    loop {
        match next {
            Next::Play(game, welcome) => return Ok((game, welcome)),
            // If this fails, so does the read, which has the server's reason.
            Next::Send(message) => _ = timeout(PATIENCE, writer.write_all(&message)).await,
            Next::Wait => {}
        }
        let body = timeout(PATIENCE, reader.next()).await.map_err(|_| no_answer())??;
        // Building a large level takes a while, and other clients share this thread.
        let work =
            tokio::task::spawn_blocking(move || (state.0.receive(&body, &mut state.1), state));
        let outcome;
        (outcome, state) = work
            .await
            .map_err(|_| Reason::Setup.because("the game panicked on the server's setup"))?;
        next = outcome?;
    }
}
