//! A connection without a seat: on its way to one, or on its way out.

use std::time::{Duration, Instant, SystemTime};

use foretick_proto::control::{self, Farewell, Hello, Reason, ToClient, ToServer};
use foretick_proto::ledger::Ledger;
use foretick_shared_sim::Game;

use super::Host;
use super::gate::{Origin, Place};
use super::line::{Desk, Line};
use super::parting::Parting;
use super::rooms::Claim;

/// The time for QUIC's handshake and the hello. On an awful link the first alone can take 10 s.
const GREETING: Duration = Duration::from_secs(20);
/// The time to build the game, and the slowest download that is waited for, in bytes a second.
const LOADING: (Duration, u64) = (Duration::from_secs(60), 10_000);
/// The setup goes out in pieces of this size.
const CHUNK: usize = 4096;
/// The most pieces that a download catches up on at once.
const MOST_CHUNKS: u32 = 4;

pub struct Visitor {
    pub line: Box<Line>,
    pub origin: Origin,
    /// When its stage began.
    pub since: Instant,
    stage: Stage,
}

enum Stage {
    Greeting,
    Loading(Loading),
    Parting(Parting),
}

struct Loading {
    hello: Hello,
    place: Place,
    /// Once it has asked for the setup: the bytes sent, and when the last piece was due.
    sent: Option<(usize, Instant)>,
}

/// What is to become of a visitor.
pub enum Outcome {
    Stays,
    /// Its room is to have it.
    Enters(Hello, Claim),
    Gone,
}

impl Visitor {
    pub fn greet(line: Box<Line>, now: Instant) -> Self {
        Self { origin: Origin::of(line.address()), line, since: now, stage: Stage::Greeting }
    }

    /// One that is told why it must go, after what is left in its `ledger`.
    pub fn part(line: Box<Line>, farewell: Farewell, ledger: Option<Ledger>) -> Self {
        let now = Instant::now();
        Self {
            stage: Stage::Parting(Parting::new(farewell, ledger, now)),
            ..Self::greet(line, now)
        }
    }

    pub fn is_loading(&self) -> bool {
        matches!(self.stage, Stage::Loading(_))
    }

    /// Turns it away, unless it is already leaving.
    pub fn dismiss(&mut self, farewell: &Farewell, now: Instant) {
        if !matches!(self.stage, Stage::Parting(_)) {
            self.stage = Stage::Parting(Parting::new(farewell.clone(), None, now));
        }
    }

    /// Closes its line at once, with the reason that it has or else with this one.
    pub fn throw_out(mut self, farewell: &Farewell, now: Instant, desk: &mut Desk) {
        match &self.stage {
            Stage::Parting(parting) => self.line.close(now, &parting.farewell),
            _ => self.line.close(now, farewell),
        }
        self.line.flush(now, desk);
    }

    /// Does what is due. A download sends a piece each `chunk_gap`.
    pub fn attend<G: Game>(
        &mut self,
        host: &Host<G>,
        now: Instant,
        chunk_gap: Duration,
        desk: &mut Desk,
    ) -> Outcome {
        self.line.receive(now, desk, |_, _| {});
        let outcome = match &mut self.stage {
            Stage::Greeting => self.hear_hello(host, now),
            Stage::Loading(_) => self.load(host, now, chunk_gap),
            Stage::Parting(parting) => Ok(match parting.carry_on(&mut self.line, now, desk) {
                true => Outcome::Stays,
                false => Outcome::Gone,
            }),
        };
        let outcome = outcome.unwrap_or_else(|farewell| {
            // A client dials several times at once, and gives up those that it does not need.
            let given_up = self.line.end().is_some_and(|end| end.reason() == Reason::Unreachable);
            if self.is_loading() || !given_up {
                host.metrics.refuse(self.line.address(), &farewell);
            }
            self.dismiss(&farewell, now);
            Outcome::Stays
        });
        self.line.flush(now, desk);
        outcome
    }

    /// The next message, unless the line has ended or `limit` is over.
    fn next(
        &mut self,
        now: Instant,
        limit: Duration,
        task: &str,
    ) -> Result<Option<Vec<u8>>, Farewell> {
        match (self.line.read(), self.line.end()) {
            (_, Some(farewell)) => Err(farewell.clone()),
            (None, _) if now > self.since + limit => {
                Err(Reason::Unreachable.because(format!("the client took too long to {task}")))
            }
            (body, _) => Ok(body),
        }
    }

    fn hear_hello<G: Game>(&mut self, host: &Host<G>, now: Instant) -> Result<Outcome, Farewell> {
        let Some(body) = self.next(now, GREETING, "say hello")? else { return Ok(Outcome::Stays) };
        let mut hello = Hello::accept(&body, &host.build)?;
        let token = hello.token.take();
        if let Some(resume) = hello.resume {
            return Ok(Outcome::Enters(hello, Claim::Resume(resume)));
        }
        match &host.settings.tokens {
            Some(key) => {
                let token =
                    token.ok_or_else(|| Reason::Token.because("the server asks for a token"))?;
                let pass = key.verify(token.as_str(), &hello.room, SystemTime::now());
                let pass = pass.map_err(|text| Reason::Token.because(text))?;
                // A spectator sees everything, which is a right of its own.
                if hello.spectator && !pass.spectator {
                    return Err(Reason::Token.because("the token does not allow spectating"));
                }
                (hello.name, hello.spectator) = (pass.player, pass.spectator);
            }
            // With a token it may yet have a seat, which only its room knows.
            None => host.rooms.check_open()?,
        }
        let place = host.places.take()?;
        let (hash, size) = (host.setup.hash(), host.setup.bytes().len() as u32);
        self.line.write(&control::frame(&ToClient::Offer { hash, size }));
        (self.stage, self.since) = (Stage::Loading(Loading { hello, place, sent: None }), now);
        Ok(Outcome::Stays)
    }

    /// Sends the setup if asked, until the client is ready to play.
    fn load<G: Game>(
        &mut self,
        host: &Host<G>,
        now: Instant,
        gap: Duration,
    ) -> Result<Outcome, Farewell> {
        let setup = host.setup.bytes();
        let limit = LOADING.0 + Duration::from_secs(setup.len() as u64 / LOADING.1);
        let body = self.next(now, limit, "load the level")?;
        let Stage::Loading(Loading { sent, .. }) = &mut self.stage else {
            return Ok(Outcome::Stays);
        };
        match body.map(|body| control::parse(&body)) {
            None => {}
            Some(Ok(ToServer::Fetch)) if sent.is_none() => *sent = Some((0, now - gap)),
            Some(Ok(ToServer::Ready)) => return Ok(self.enter()),
            Some(_) => {
                return Err(Reason::Malformed.because("the client sent a message out of turn"));
            }
        }
        let Some((sent, last)) = sent else { return Ok(Outcome::Stays) };
        *last = now - (now - *last).min(gap * MOST_CHUNKS);
        while *last + gap <= now
            && self.line.can_write()
            && let Some(chunk) = setup[*sent..].chunks(CHUNK).next()
        {
            self.line.write(&control::frame(&ToClient::Chunk(chunk.to_vec())));
            (*sent, *last) = (*sent + chunk.len(), *last + gap);
        }
        Ok(Outcome::Stays)
    }

    fn enter(&mut self) -> Outcome {
        match std::mem::replace(&mut self.stage, Stage::Greeting) {
            Stage::Loading(Loading { hello, place, .. }) => {
                Outcome::Enters(hello, Claim::New(place))
            }
            _ => Outcome::Stays,
        }
    }
}
