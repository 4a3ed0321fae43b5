//! A room's reliable traffic: when it takes a client's event, and how it sends the rules' events and values.

use std::time::Duration;

use foretick_proto::control::{self, Farewell, Reason, ToClient};
use foretick_proto::reliable::Message;
use foretick_shared_sim::game::{Command, SentEvent};
use foretick_shared_sim::{Audience, Game, PlayerId};

use super::seat::Seat;
use super::slots::in_word;
use super::{Output, Room, find};

/// What a client's event counts as beyond its bytes.
const OVERHEAD: usize = 256;
/// The most bytes of events that one tick takes from all clients.
const MOST_TAKEN: usize = 512 << 10;
/// A client's events wait while the answers to them are undelivered, so that one who sends much
/// slows itself and never overfills another's backlog. It may go on while it is under either pair of
/// limits: bytes of answers to its own events, and to everyone's.
const MOST_ANSWERS: [(usize, usize); 2] = [(1 << 20, 4 << 20), (16 << 10, 12 << 20)];
/// A message of events ends once it has this many bytes.
const MESSAGE_BYTES: usize = 16 << 10;
/// The step in which the world learns of a backlog. Each change is recorded.
const BACKLOG_STEP: usize = 16 << 10;

impl<G: Game> Room<G> {
    /// Whether a client's next event, of this many bytes, can be taken now. If so, it is counted.
    pub fn admits_event(&mut self, player: PlayerId, bytes: usize, now: Duration) -> bool {
        let Some(seat) = find(&self.seats, player).map(|at| &mut self.seats[at]) else {
            return false;
        };
        let within = |&(own, all)| seat.answers.bytes() < own && self.answers.bytes() < all;
        let admitted = self.taken < MOST_TAKEN
            && MOST_ANSWERS.iter().any(within)
            && seat.events.take((bytes + OVERHEAD) as f64, now);
        self.taken += if admitted { bytes + OVERHEAD } else { 0 };
        admitted
    }

    /// Takes a client's encoded event, for the next tick.
    ///
    /// # Errors
    /// If it is malformed. The driver should then end that client's connection.
    pub fn receive_event(&mut self, player: PlayerId, event: &[u8]) -> Result<(), Farewell> {
        let event = control::parse(event).map_err(|error| {
            Reason::Malformed.because(format!("the client sent a malformed event: {error}"))
        })?;
        self.commands.push(Command::Event(player, event));
        Ok(())
    }

    /// Takes the bytes of messages that have left for a client since the last call, those that wait, and whether a
    /// download does. Returns the bytes a second at which its link takes them.
    pub fn note_backlog(
        &mut self,
        player: PlayerId,
        [written, bytes]: [usize; 2],
        is_fetching: bool,
    ) -> Option<f64> {
        let seat = find(&self.seats, player).map(|at| &mut self.seats[at])?;
        let rounded = bytes - bytes % BACKLOG_STEP;
        if std::mem::replace(&mut seat.backlog, rounded) != rounded {
            self.commands.push(Command::Backlog(player, rounded));
        }
        seat.delivery.budget.control.count(written);
        seat.delivery.budget.stream_waits =
            rounded > 0 || is_fetching || seat.subscription.is_waiting();
        Some(seat.delivery.budget.stream_rate())
    }

    /// Values go first, so that a client has them when it handles an event of the same tick.
    pub(super) fn send_messages(&mut self, out: &mut dyn FnMut(Output<'_>)) {
        if let Some(refusal) = &self.simulation.output.refusal {
            tracing::error!("{refusal}");
        }
        self.send_values(out);
        self.send_events(out);
    }

    fn send_values(&mut self, out: &mut dyn FnMut(Output<'_>)) {
        let Self { simulation, history, visibility, seats, .. } = self;
        visibility.update(simulation, history);
        for seat in seats {
            let (sight, near) = (seat.sight(simulation), &seat.view.near);
            // What a client predicts, it has wherever that is.
            let predicted = if seat.is_loading {
                &[][..]
            } else {
                simulation.world().predicted_by(seat.player)
            };
            let sees = |index, word: u64| {
                let seen = in_word(index, word & near.word(history, index))
                    .filter(|&slot| sight(&history.tracks[slot as usize]));
                let own = predicted
                    .iter()
                    .filter_map(|&id| history.slot_of(id))
                    .filter(|&slot| slot as usize / 64 == index);
                word & seen.chain(own).fold(0, |word, slot| word | 1 << (slot % 64))
            };
            seat.subscription.update(seat.player, (simulation, history, visibility), sees);
            let rate = seat.delivery.budget.stream_rate();
            while let Some(message) =
                seat.subscription.next_message(seat.player, (simulation, history), rate)
            {
                out(Output::Message(seat.player, &message));
            }
        }
    }

    fn send_events(&mut self, out: &mut dyn FnMut(Output<'_>)) {
        let outbox = self.simulation.outbox();
        if let Some((count, error)) = &outbox.dropped {
            tracing::error!(count, "{error}");
            self.stats.events_dropped += count;
        }
        self.taken = 0;
        for mut run in outbox.events.chunk_by(SentEvent::goes_with) {
            while let Some(SentEvent { to, cause, .. }) = run.first() {
                let (mut events, mut bytes) = (Vec::new(), 0);
                while bytes < MESSAGE_BYTES
                    && let Some(event) = run.split_off_first()
                {
                    bytes += event.weight();
                    events.push(event.bytes.clone());
                }
                let sender = cause.and_then(|player| find(&self.seats, player));
                let own = sender.map(|at| self.seats[at].answers.clone());
                let accounts = own.into_iter().chain(cause.map(|_| self.answers.clone())).collect();
                let message =
                    Message::charged(&ToClient::Events(self.world().tick(), events), accounts);
                self.recipients(to).for_each(|seat| out(Output::Message(seat.player, &message)));
            }
        }
    }

    fn recipients(&self, audience: &Audience) -> impl Iterator<Item = &Seat> {
        let (seats, slot) = match *audience {
            Audience::Player(player) => {
                (find(&self.seats, player).map_or(&[][..], |at| &self.seats[at..=at]), None)
            }
            Audience::Seeing(id) => match self.history.slot_of(id) {
                None => (&[][..], None),
                slot => (&self.seats[..], slot),
            },
            _ => (&self.seats[..], None),
        };
        let mut group =
            if let Audience::Group(players) = audience { Some(players.clone()) } else { None };
        group.iter_mut().for_each(|players| players.sort_unstable());
        let seats = seats.iter().filter(move |seat| {
            group.as_ref().is_none_or(|players| players.binary_search(&seat.player).is_ok())
        });
        seats.filter(move |seat| {
            slot.is_none_or(|slot| {
                seat.view.near.has(slot)
                    && seat.sight(&self.simulation)(&self.history.tracks[slot as usize])
            })
        })
    }
}
