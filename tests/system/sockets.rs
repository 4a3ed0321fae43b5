//! What the tests on real sockets share. They wait for outcomes and never time them, so a busy
//! machine only makes them slower.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant, SystemTime};

use foretick::*;
use foretick_proto::control::{self, Hello, MAX_TO_CLIENT, Ticket, ToClient, ToServer};
use foretick_proto::framing::Splitter;
use foretick_transport::{Trust, client_config, explain, local_for};
use quinn::{ReadError, RecvStream};

use crate::toy::*;

pub const SECRET: &str = "a secret for these tests, and no other use";

pub fn serve_with(switches: Switches, change: impl FnOnce(&mut ServerSettings)) -> Server {
    let settings = with(ServerSettings::default(), |settings| {
        settings.listen = (Ipv4Addr::LOCALHOST, 0).into()
    });
    Server::start::<Toy>(&switches, with(settings, change)).unwrap()
}

pub fn serve() -> Server {
    serve_with(Switches::default(), |_| {})
}

pub fn connect<G: Game>(
    server: &Server,
    change: impl FnOnce(&mut ConnectSettings),
) -> Result<Client<G>, Farewell> {
    Client::connect(with(
        with(ConnectSettings::to(server.address()), |to| {
            to.fingerprint = Some(server.fingerprint())
        }),
        change,
    ))
    .wait()
}

/// A client that is playing, through `link`.
pub fn join(server: &Server, link: Link) -> Client<Toy> {
    let mut client =
        connect(server, |to| (to.link, to.seed) = (Some(link), server.stats().players as u64))
            .unwrap();
    play(&mut client, Pad::default(), |client| client.is_playing());
    client
}

pub fn until(mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < Duration::from_secs(90), "it never happened");
        std::thread::sleep(Duration::from_millis(3));
    }
}

/// Runs frames with one input until `done`.
pub fn play(client: &mut Client<Toy>, pad: Pad, mut done: impl FnMut(&mut Client<Toy>) -> bool) {
    until(|| {
        client.update(&pad).unwrap();
        client.draw();
        done(client)
    });
}

/// Runs frames until the connection ends.
pub fn farewell(client: &mut Client<Toy>) -> Farewell {
    until(|| client.update(&Pad::default()).is_err());
    client.update(&Pad::default()).unwrap_err()
}

pub fn notices(client: &mut Client<Toy>) -> Vec<Notice<Toy>> {
    std::iter::from_fn(|| client.poll()).collect()
}

/// The value of one of the server's metrics, named with its labels.
pub fn metric(server: &Server, name: &str) -> f64 {
    let (text, name) = (server.metrics(), format!("foretick_{name} "));
    text.lines().find_map(|line| line.strip_prefix(&name)).expect(&name).parse().unwrap()
}

pub fn serve_with_tokens() -> Server {
    serve_with(Switches::default(), |settings| settings.tokens = TokenKey::secret(SECRET).ok())
}

/// A token for the room `main` of such a server.
pub fn token(player: &str, spectator: bool) -> Option<Token> {
    token_for("main", player, spectator)
}

pub fn token_for(room: &str, player: &str, spectator: bool) -> Option<Token> {
    let (pass, expires) = (
        with(Pass::new(player), |pass| pass.spectator = spectator),
        SystemTime::now() + seconds(600.0),
    );
    Some(TokenSigner::secret(SECRET).unwrap().sign(&pass, room, expires).unwrap().into())
}

/// A connection that has joined by hand, to send what no client would.
pub struct Raw {
    pub connection: quinn::Connection,
    pub writer: quinn::SendStream,
    pub reader: Reader,
    pub welcome: control::Welcome,
    pub ticket: Ticket,
}

/// A connection that has said nothing yet.
pub async fn handshake(server: SocketAddr) -> quinn::Connection {
    let (endpoint, config) =
        (quinn::Endpoint::client(local_for(server)).unwrap(), client_config(&Trust::Anyone));
    endpoint.connect_with(config.unwrap(), server, "localhost").unwrap().await.unwrap()
}

/// A connection with these bytes written to its stream.
pub async fn say(
    server: SocketAddr,
    bytes: &[u8],
) -> (quinn::Connection, quinn::SendStream, Reader) {
    let connection = handshake(server).await;
    let (mut writer, reader) = connection.open_bi().await.unwrap();
    writer.write_all(bytes).await.unwrap();
    (connection, writer, Reader::new(reader, MAX_TO_CLIENT))
}

/// The server's next message, or its farewell.
pub async fn hear(reader: &mut Reader) -> Result<ToClient, Farewell> {
    match control::parse(&reader.next().await?).unwrap() {
        ToClient::Closed(farewell) => Err(farewell),
        message => Ok(message),
    }
}

/// Reads on to the server's farewell.
pub async fn last_words(reader: &mut Reader) -> Farewell {
    loop {
        if let Err(farewell) = hear(reader).await {
            return farewell;
        }
    }
}

/// Reads on to the welcome.
pub async fn be_seated(reader: &mut Reader) -> Result<(Ticket, control::Welcome), Farewell> {
    let mut ticket = None;
    loop {
        match hear(reader).await? {
            ToClient::Ticket(given, _) => ticket = Some(given),
            ToClient::Welcome(welcome) => return Ok((ticket.unwrap(), welcome)),
            _ => {}
        }
    }
}

pub async fn dial(server: SocketAddr, hello: &[u8]) -> Result<Raw, Farewell> {
    let (connection, writer, mut reader) =
        say(server, &[hello, &control::frame(&ToServer::Ready)].concat()).await;
    let (ticket, welcome) = be_seated(&mut reader).await?;
    Ok(Raw { connection, writer, reader, welcome, ticket })
}

pub fn hello() -> Hello {
    Hello::of::<Toy>("main", "raw", false, None)
}

/// A framed message with this event.
pub fn event(word: &Word) -> Vec<u8> {
    control::frame(&ToServer::Event(control::encode_event(word).unwrap()))
}

/// Reads one message after another.
pub struct Reader {
    stream: RecvStream,
    splitter: Splitter,
}

impl Reader {
    /// Reads messages of up to `limit` bytes.
    pub fn new(stream: RecvStream, limit: usize) -> Self {
        Self { stream, splitter: Splitter::new(limit) }
    }

    /// The next message's body. Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> Result<Vec<u8>, Farewell> {
        loop {
            let chunk = match self.stream.read_chunk(self.splitter.wanted(), true).await {
                Ok(Some(chunk)) => chunk,
                Err(ReadError::ConnectionLost(error)) => return Err(explain(&error)),
                _ => return Err(Reason::Left.because("the other end said goodbye")),
            };
            if let Some(body) = self.splitter.take(&mut &chunk.bytes[..])? {
                return Ok(body);
            }
        }
    }
}
