//! What a connection does with the server's bytes.

use std::time::Duration;

use foretick_proto::control::{self, Farewell, MAX_GRACE, Reason, ToClient, ToServer, keep_alive};
use foretick_proto::reliable::Message;
use foretick_shared_sim::Game;

use super::dialer::given_up;
use super::download::{Download, out_of_turn};
use super::{Connection, DialId, JOIN_TIMEOUT, LEAVE_TIMEOUT, Seat};
use crate::Session;

/// The slowest download that is waited for, in bytes a second.
const SLOWEST_DOWNLOAD: u32 = 10_000;

impl<G: Game> Connection<G> {
    /// Takes a datagram that arrived at `now`. No update need follow.
    pub fn receive_datagram(&mut self, id: DialId, bytes: &[u8], now: Duration) {
        let unheard = keep_alive::decode(bytes);
        if self.current() == Some(id) && !self.is_resuming() {
            self.liveness.advance(now);
            self.liveness.hear();
            unheard.into_iter().for_each(|span| self.liveness.report_unheard(span));
        }
        if unheard.is_none() {
            self.datagrams.push([Some(now), None], bytes);
        }
    }

    /// Takes the next bytes of a stream, cut anywhere.
    pub fn receive_stream(&mut self, id: DialId, mut bytes: &[u8], now: Duration) {
        self.liveness.advance(now);
        // A hello has told the server how many messages had come, so an older stream is not read.
        while let Some(stream) = self.stream.as_mut().filter(|stream| stream.dial.id == id)
            && let Some(body) = stream.splitter.take(&mut bytes).transpose()
        {
            if let Err(farewell) = body.and_then(|body| self.receive_message(&body)) {
                self.closed(id, farewell, now);
            }
        }
    }

    fn receive_message(&mut self, body: &[u8]) -> Result<(), Farewell> {
        let message = control::parse(body).map_err(|error| {
            Reason::Malformed.because(format!("the server sent a malformed message: {error}"))
        })?;
        let Some(stream) = &mut self.stream else { return Ok(()) };
        match (message, &mut self.seat, stream.resuming) {
            (ToClient::Closed(farewell), ..) => return Err(farewell),
            (ToClient::Wait, None, _) => self.join_deadline = self.liveness.awake + JOIN_TIMEOUT,
            (ToClient::Offer { hash, size }, None, _) => {
                self.actions.push_back(self.download.offer(hash, size as usize)?);
                self.join_deadline += Duration::from_secs((size / SLOWEST_DOWNLOAD).into());
            }
            (ToClient::Chunk(chunk), None, _) => self.actions.extend(self.download.chunk(&chunk)?),
            (ToClient::Ticket(ticket, ms), None, _)
                if matches!(self.download, Download::Ready(..)) =>
            {
                let grace = Duration::from_millis(ms.into()).min(MAX_GRACE);
                self.seat = Some(Seat { ticket, grace, attempts: 0, resumes: 0 });
                // The ticket is enough from here on.
                self.hello.token = None;
                self.dialer.prefer(stream.dial.address);
            }
            (ToClient::Resumed(count), Some(seat), Some(_)) => {
                self.outgoing.restart(count)?;
                (stream.resuming, seat.resumes) = (None, seat.resumes + 1);
                self.liveness.report_unheard(Duration::ZERO);
                self.dialer.prefer(stream.dial.address);
                self.actions.extend(self.superseded.drain(..).map(given_up));
            }
            (ToClient::Heard(count), Some(_), None) => {
                if let (true, Some(deadline)) =
                    (self.outgoing.confirm(count)?, &mut self.leave_deadline)
                {
                    *deadline = self.liveness.awake + LEAVE_TIMEOUT;
                }
            }
            (message @ ToClient::Welcome(welcome), Some(_), None)
                if self.welcome.is_none() && welcome.pace.is_valid() =>
            {
                self.welcome = Some(welcome);
                self.incoming.push(message, body.len())?;
                self.incoming.pop_if(|_| true);
            }
            (
                message @ (ToClient::Events(..)
                | ToClient::Shared(..)
                | ToClient::Codebook(..)
                | ToClient::Map(_)
                | ToClient::Chunk(_)),
                _,
                None,
            ) if self.welcome.is_some() => {
                self.incoming.push(message, body.len())?;
            }
            _ => return Err(out_of_turn()),
        }
        self.liveness.hear();
        Ok(())
    }

    /// Hands the session the snapshots that have come, and as many messages as it has room for. The
    /// server holds back the rest until the game has polled its events.
    pub fn feed(&mut self, session: &mut Session<G>) {
        let mut outcome = Ok(());
        while outcome.is_ok()
            && let Some((at, datagram)) = self.datagrams.pop(Duration::MAX)
        {
            outcome = session.receive_datagram(datagram, at);
        }
        let ended = self.farewell.is_some();
        while outcome.is_ok()
            && let Some(message) = self.incoming.pop_if(|_| ended || session.takes_messages())
        {
            outcome = match message {
                ToClient::Map(_) | ToClient::Chunk(_) if ended => Ok(()),
                ToClient::Map(map) => {
                    (self.download, self.new_map) = (Download::Waiting, Some(map));
                    self.download
                        .offer(map.hash, map.size as usize)
                        .map(|find| self.actions.push_back(find))
                }
                ToClient::Chunk(chunk) => {
                    self.download.chunk(&chunk).map(|build| self.actions.extend(build))
                }
                message => session.receive_message(message),
            };
        }
        if let Err(farewell) = outcome {
            self.end(farewell);
        }
        if let (Some(map), Download::Ready(setup, game)) = (self.new_map, &self.download)
            && session.change_map(map.tick, *setup, game)
        {
            self.outgoing.push(Message::new(&ToServer::Loaded(map.number)));
            self.new_map = None;
        }
        session.loading = self.new_map.map(|_| self.download.progress());
        let resumes = self.seat.as_ref().map_or(0, |seat| seat.resumes);
        session.note_connection(resumes, self.dialer.is_websocket(self.dialer.preferred));
        if self.farewell.is_some() {
            session.release_events();
        }
    }
}
