//! When to dial, and which address. Several addresses are raced as RFC 8305 says.

use std::collections::VecDeque;
use std::time::Duration;

use foretick_proto::control::{Farewell, Reason};

use super::action::{Action, DialId};

/// The head start that each address gets over the next.
const STAGGER: Duration = Duration::from_millis(250);
/// The head start that QUIC gets over a WebSocket, which also takes two round trips more to open.
const FALLBACK: Duration = Duration::from_millis(600);
/// The first pause after every address has been dialled. QUIC's own retries back off, so after an
/// outage a new dial is quicker than an old one.
const FIRST_PAUSE: Duration = Duration::from_millis(1500);

/// How a driver wants to dial.
#[derive(Clone, Copy, Debug)]
pub struct DialSettings {
    /// How many addresses the server has for QUIC. They are tried in order. The default is 1.
    pub addresses: usize,
    /// How many it has for a WebSocket. They are numbered after those. The default is 0.
    pub websockets: usize,
    /// The pause between rounds of dials doubles from 1.5 s up to this. By default it stays.
    pub longest_pause: Duration,
    /// How long each dial is given. The default is 20 s: on an awful link a handshake can take 10.
    pub timeout: Duration,
}

impl Default for DialSettings {
    fn default() -> Self {
        Self {
            addresses: 1,
            websockets: 0,
            longest_pause: FIRST_PAUSE,
            timeout: Duration::from_secs(20),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Dial {
    pub id: DialId,
    pub address: usize,
    pub started: Duration,
}

pub struct Dialer {
    settings: DialSettings,
    /// The address that last gave the client its seat. Each round tries it first of its kind.
    pub preferred: usize,
    /// Whether the WebSocket has the head start, since a firewall seems to cut QUIC after its handshake.
    pub doubts_quic: bool,
    /// For each address, why it is not tried again.
    refusals: Vec<Option<Farewell>>,
    /// The oldest first.
    pending: VecDeque<Dial>,
    made: u32,
    /// The addresses that this round has yet to dial, the next last, each with its time from the round's start.
    round: Vec<(Duration, usize)>,
    due: Duration,
    pause: Duration,
}

impl Dialer {
    pub fn new(settings: DialSettings) -> Self {
        Self {
            settings,
            preferred: 0,
            doubts_quic: false,
            refusals: vec![None; settings.addresses + settings.websockets],
            pending: VecDeque::new(),
            made: 0,
            round: Vec::new(),
            due: Duration::ZERO,
            pause: FIRST_PAUSE,
        }
    }

    /// When it next dials, while a connection is wanted.
    pub fn next_due(&self) -> Duration {
        self.due
    }

    /// Gives up the dials that have taken too long, and makes the next if it is due.
    pub fn dial(&mut self, now: Duration, actions: &mut VecDeque<Action>) {
        let timeout = self.settings.timeout;
        while let Some(dial) = self.pending.pop_front_if(|dial| now >= dial.started + timeout) {
            actions.push_back(given_up(dial.id));
        }
        if now < self.due {
            return;
        }
        if self.round.is_empty() {
            self.plan_round();
        }
        let dialled = self.round.pop();
        if let Some((_, address)) = dialled {
            let id = DialId(self.made);
            self.made = self.made.wrapping_add(1);
            self.pending.push_back(Dial { id, address, started: now });
            actions.push_back(Action::Dial(id, address));
        }
        if let Some(((next, _), (this, _))) = self.round.last().zip(dialled) {
            self.due = now + (*next - this);
        } else {
            self.due = now + self.pause;
            self.pause = self.settings.longest_pause.min(2 * self.pause);
        }
    }

    fn plan_round(&mut self) {
        let (count, mut times) = (self.refusals.len(), [Duration::ZERO, FALLBACK]);
        times.rotate_left(self.doubts_quic.into());
        for address in (0..count).map(|place| (self.preferred + place) % count) {
            if self.refusals[address].is_none() {
                let time = &mut times[usize::from(self.is_websocket(address))];
                self.round.push((*time, address));
                *time += STAGGER;
            }
        }
        self.round.sort_by(|earlier, later| later.cmp(earlier));
    }

    pub fn is_websocket(&self, address: usize) -> bool {
        address >= self.settings.addresses
    }

    /// Whether a WebSocket might take over from this address.
    pub fn has_fallback(&self, address: usize) -> bool {
        !self.is_websocket(address) && self.refusals[self.settings.addresses..].contains(&None)
    }

    /// Gives up every dial, since no new connection is wanted.
    pub fn cancel(&mut self, actions: &mut VecDeque<Action>) {
        actions.extend(self.pending.drain(..).map(|dial| given_up(dial.id)));
        self.round.clear();
    }

    /// Takes a dial that has succeeded or failed. The next address need not wait for it any more.
    pub fn finish(&mut self, id: DialId, now: Duration) -> Option<Dial> {
        let at = self.pending.iter().position(|dial| dial.id == id)?;
        if !self.round.is_empty() {
            self.due = now;
        }
        self.pending.remove(at)
    }

    /// Notes that an address has given the client its seat.
    pub fn prefer(&mut self, address: usize) {
        (self.preferred, self.pause) = (address, FIRST_PAUSE);
        self.refusals.fill(None);
    }

    /// Dials an address no more. Once that holds for all of them, returns the most telling reason.
    pub fn refuse(&mut self, address: usize, why: Farewell) -> Option<Farewell> {
        self.refusals[address] = Some(why);
        self.round.retain(|&(_, other)| other != address);
        let all: Option<Vec<_>> = self.refusals.iter().cloned().collect();
        let telling = all?.into_iter().min_by_key(|why| why.reason() == Reason::Unreachable)?;
        Some(self.with_websocket(telling))
    }

    /// Adds why the WebSocket failed, if it has.
    pub fn with_websocket(&self, why: Farewell) -> Farewell {
        let mut refusals = self.refusals[self.settings.addresses..].iter().flatten();
        match refusals.next().filter(|&refusal| *refusal != why) {
            Some(refusal) => why.reason().because(format!("{why}; and {refusal}")),
            None => why,
        }
    }
}

/// Closes a connection, and has the server keep any seat.
pub fn given_up(id: DialId) -> Action {
    Action::Close(id, Reason::Unreachable.because("the client gave this connection up"))
}
