//! A client's way from its hello to its room: the token, the program's hooks, and the download.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use foretick_proto::control::{self, Farewell, Hello, Reason, ToClient, ToServer};
use foretick_shared_sim::{Game, RequestError};

use super::backend::Call;
use super::channel::{Claim, Newcomer};
use super::connection::{Connection, Transport};
use super::directory::Directory;
use super::gate::{Place, Places};
use super::map_transfer::MapTransfer;
use super::plan::Plan;
use super::shared::Host;
use crate::{Applicant, Pass};

/// The time for the transport's handshake and the hello. On an awful link the first can take 10 s.
const HELLO_TIMEOUT: Duration = Duration::from_secs(20);
/// How often a client that waits for a hook is told that it is not forgotten. After 2 s of silence it would try a WebSocket.
const REASSURE: Duration = Duration::from_millis(500);

pub enum Handshake<G> {
    /// With the time by which it must have said hello.
    Greeting(Duration),
    Admitted(Box<Admitted<G>>),
}

/// A client whose token is good.
pub struct Admitted<G> {
    applicant: Applicant,
    /// Its part of the limit on connections.
    place: Place,
    /// What the program says of it, then what its room plays, and then its download.
    verdict: Call<()>,
    plan: Option<Arc<Plan<G>>>,
    transfer: Option<MapTransfer<G>>,
    reassured: Duration,
}

impl<G: Game> Handshake<G> {
    pub fn new(now: Duration) -> Self {
        Self::Greeting(now + HELLO_TIMEOUT)
    }

    pub fn is_admitted(&self) -> bool {
        matches!(self, Self::Admitted(_))
    }

    /// Returns the client's room and what it asks of it, once that is to have it.
    pub fn update<T: Transport>(
        &mut self,
        connection: &mut Connection<T>,
        (host, places, directory): (&Host<G>, &Places, &mut Directory<G, T>),
        (now, wall): (Duration, SystemTime),
    ) -> Result<Option<(String, Claim<G>)>, Farewell> {
        if let Self::Greeting(deadline) = *self {
            let hello = match next_message(connection)? {
                Some(body) => Hello::accept(&body, &host.build)?,
                None if now <= deadline => return Ok(None),
                None => {
                    return Err(
                        Reason::Unreachable.because("the client took too long to say hello")
                    );
                }
            };
            if let Some(resume) = hello.resume {
                return Ok(Some((hello.room, Claim::Resume(resume))));
            }
            let (pass, address) = (authorise(&hello, host, wall)?, connection.transport.address());
            let (applicant, place) =
                (Applicant { room: hello.room, pass, address }, places.take()?);
            let verdict = host.backend.admit(&applicant, now);
            *self = Self::Admitted(Box::new(Admitted {
                applicant,
                place,
                verdict,
                plan: None,
                transfer: None,
                reassured: now,
            }));
        }
        let Self::Admitted(admitted) = self else { return Ok(None) };
        if !admitted.update(connection, directory, now)? {
            return Ok(None);
        }
        let Self::Admitted(admitted) = std::mem::replace(self, Self::new(now)) else {
            return Ok(None);
        };
        let Admitted { applicant: Applicant { room, pass, .. }, place, plan, transfer, .. } =
            *admitted;
        Ok(plan.zip(transfer).map(|(plan, transfer)| {
            (room, Claim::New(Box::new(Newcomer { pass, place, plan, loaded: transfer.hash() })))
        }))
    }
}

impl<G: Game> Admitted<G> {
    /// Returns whether it is ready to play.
    fn update<T: Transport>(
        &mut self,
        connection: &mut Connection<T>,
        directory: &mut Directory<G, T>,
        now: Duration,
    ) -> Result<bool, Farewell> {
        if self.transfer.is_none() {
            self.offer(connection, directory, now)?;
        }
        let Some(transfer) = &mut self.transfer else {
            return connection.end().cloned().map_or(Ok(false), Err);
        };
        match next_message(connection)?.map(|body| control::parse(&body)) {
            None => transfer.check(now).map_err(|why| Reason::Unreachable.because(why))?,
            Some(Ok(ToServer::Fetch)) if transfer.start() => {}
            Some(Ok(ToServer::Ready)) => return Ok(true),
            Some(_) => {
                return Err(Reason::Malformed.because("the client sent a message out of turn"));
            }
        }
        while connection.wants_more(now)
            && let Some(chunk) = transfer.next_chunk()
        {
            connection.write(&control::frame(&chunk));
        }
        Ok(false)
    }

    /// Offers the room's map, once the program has let the client in and has decided what that is.
    fn offer<T: Transport>(
        &mut self,
        connection: &mut Connection<T>,
        directory: &mut Directory<G, T>,
        now: Duration,
    ) -> Result<(), Farewell> {
        match self.verdict.poll(now) {
            Some(Ok(())) if self.plan.is_none() => {
                self.plan = Some(directory.plan(&self.applicant, now)?)
            }
            Some(Err(RequestError::Failed(why))) => return Err(Reason::Refused.because(why)),
            Some(Err(_)) => {
                return Err(
                    Reason::Refused.because("the server took too long to decide on this client")
                );
            }
            _ => {}
        }
        if let Some(map) = self.plan.as_ref().map_or(Ok(None), |plan| plan.map(now))? {
            let transfer = self.transfer.insert(MapTransfer::new(map, now));
            connection.write(&control::frame(&ToClient::Offer {
                hash: transfer.hash(),
                size: transfer.size(),
            }));
        } else if now >= self.reassured + REASSURE {
            self.reassured = now;
            connection.write(&control::frame(&ToClient::Wait));
        }
        Ok(())
    }
}

fn next_message<T: Transport>(connection: &mut Connection<T>) -> Result<Option<Vec<u8>>, Farewell> {
    let body = connection.read();
    connection.end().cloned().map_or(Ok(body), Err)
}

/// Checks the token, which then decides the client's name and whether it only watches.
fn authorise<G>(hello: &Hello, host: &Host<G>, wall: SystemTime) -> Result<Pass, Farewell> {
    // With a token it may yet have a seat while the server drains, which only its room knows.
    let Some(key) = &host.settings.tokens else {
        return host
            .status
            .check_open()
            .map(|()| Pass { spectator: hello.spectator, ..Pass::new(&hello.name) });
    };
    let token =
        hello.token.as_ref().ok_or_else(|| Reason::Token.because("the server asks for a token"))?;
    let pass = key
        .verify(token.as_str(), &hello.room, wall)
        .map_err(|text| Reason::Token.because(text))?;
    // A spectator sees everything, which is a right of its own.
    match hello.spectator && !pass.spectator {
        true => Err(Reason::Token.because("the token does not allow spectating")),
        false => Ok(pass),
    }
}
