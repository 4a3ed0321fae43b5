//! A client's way from its hello to its room: the token, and the download of the setup.

use std::time::{Duration, SystemTime};

use foretick_proto::control::{self, Farewell, Hello, Reason, ToClient, ToServer};
use foretick_shared_sim::Game;

use super::channel::Claim;
use super::connection::{Connection, Transport};
use super::gate::{Place, Places};
use super::shared::Host;

/// The time for the transport's handshake and the hello. On an awful link the first can take 10 s.
const HELLO_TIMEOUT: Duration = Duration::from_secs(20);
/// The time to build the game, and the slowest download that is waited for, in bytes a second.
const LOADING: (Duration, u64) = (Duration::from_secs(60), 10_000);
/// The setup goes out in pieces of this size.
const CHUNK: usize = 4096;

pub struct Handshake {
    deadline: Duration,
    /// Once the client has been let in: its hello, and its part of the limit on connections.
    admitted: Option<(Hello, Place)>,
    /// Once it has asked for the setup: the bytes sent.
    sent: Option<usize>,
}

impl Handshake {
    pub fn new(now: Duration) -> Self {
        Self { deadline: now + HELLO_TIMEOUT, admitted: None, sent: None }
    }

    pub fn is_loading(&self) -> bool {
        self.admitted.is_some()
    }

    /// Returns what the client asks of its room, once that is to have it.
    pub fn update<G: Game, T: Transport>(
        &mut self,
        connection: &mut Connection<T>,
        (host, places): (&Host<G>, &Places),
        (now, wall): (Duration, SystemTime),
    ) -> Result<Option<(Hello, Claim)>, Farewell> {
        let setup = host.setup.bytes();
        match (connection.read(), connection.end()) {
            (_, Some(farewell)) => return Err(farewell.clone()),
            (None, _) if now > self.deadline => {
                let task = if self.is_loading() { "load the level" } else { "say hello" };
                return Err(
                    Reason::Unreachable.because(format!("the client took too long to {task}"))
                );
            }
            (None, _) => {}
            (Some(body), _) if self.is_loading() => match control::parse(&body) {
                Ok(ToServer::Fetch) if self.sent.is_none() => self.sent = Some(0),
                Ok(ToServer::Ready) => {
                    return Ok(self
                        .admitted
                        .take()
                        .map(|(hello, place)| (hello, Claim::New(place))));
                }
                _ => return Err(Reason::Malformed.because("the client sent a message out of turn")),
            },
            (Some(body), _) => {
                let mut hello = Hello::accept(&body, &host.build)?;
                if let Some(resume) = hello.resume {
                    return Ok(Some((hello, Claim::Resume(resume))));
                }
                authorise(&mut hello, host, wall)?;
                self.admitted = Some((hello, places.take()?));
                self.deadline =
                    now + LOADING.0 + Duration::from_secs(setup.len() as u64 / LOADING.1);
                let (hash, size) = (host.setup.hash(), setup.len() as u32);
                connection.write(&control::frame(&ToClient::Offer { hash, size }));
            }
        }
        while let Some(sent) = &mut self.sent
            && connection.wants_more(now)
            && let Some(chunk) = setup[*sent..].chunks(CHUNK).next()
        {
            connection.write(&control::frame(&ToClient::Chunk(chunk.to_vec())));
            *sent += chunk.len();
        }
        Ok(None)
    }
}

/// Checks the token, which then decides the client's name and whether it only watches.
fn authorise<G>(hello: &mut Hello, host: &Host<G>, wall: SystemTime) -> Result<(), Farewell> {
    let token = hello.token.take();
    // With a token it may yet have a seat while the server drains, which only its room knows.
    let Some(key) = &host.settings.tokens else { return host.status.check_open() };
    let token = token.ok_or_else(|| Reason::Token.because("the server asks for a token"))?;
    let pass = key
        .verify(token.as_str(), &hello.room, wall)
        .map_err(|text| Reason::Token.because(text))?;
    // A spectator sees everything, which is a right of its own.
    if hello.spectator && !pass.spectator {
        return Err(Reason::Token.because("the token does not allow spectating"));
    }
    (hello.name, hello.spectator) = (pass.player, pass.spectator);
    Ok(())
}
