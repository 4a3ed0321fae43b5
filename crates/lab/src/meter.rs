//! What only the lab can measure, since it sees both ends of a link on one clock.

use std::collections::VecDeque;
use std::time::Duration;

use foretick_client::{ClientStats, Notice, Session};
use foretick_shared_sim::{EntityId, Game, Shot, Tick, TickRing};

/// A shot that the other end has not fired within this many ticks never will be.
const UNMATCHED: i32 = 480;

/// Running totals of one client or of many.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub client: ClientStats,
    /// Seconds, and the count of them, from sampling an input to the server's running its tick.
    pub input_delay: [f64; 2],
    /// The same for the age of the drawn moment.
    pub view_delay: [f64; 2],
    /// Shots as the shooters drew them, their hits, and the hits that the server found too.
    pub drawn: [f64; 3],
    /// Shots that the server ran, and those with the shooter's verdict.
    pub judged: [f64; 2],
    /// Bytes of UDP payload, up and down.
    pub bytes: [f64; 2],
}

impl Totals {
    /// These plus or minus `other`.
    pub fn combine(self, other: Self, add: bool) -> Self {
        fn each<const N: usize>(a: [f64; N], b: [f64; N], add: bool) -> [f64; N] {
            std::array::from_fn(|at| if add { a[at] + b[at] } else { a[at] - b[at] })
        }
        Self {
            client: if add { self.client + other.client } else { self.client - other.client },
            input_delay: each(self.input_delay, other.input_delay, add),
            view_delay: each(self.view_delay, other.view_delay, add),
            drawn: each(self.drawn, other.drawn, add),
            judged: each(self.judged, other.judged, add),
            bytes: each(self.bytes, other.bytes, add),
        }
    }
}

/// One end's verdict on a shot, waiting for the other's.
struct Verdict {
    tick: Tick,
    victim: Option<EntityId>,
    by_server: bool,
}

pub struct Meter {
    pub totals: Totals,
    sampled: TickRing<Duration>,
    newest: Option<Tick>,
    waiting: VecDeque<Verdict>,
}

impl Meter {
    pub fn new() -> Self {
        Self {
            totals: Totals::default(),
            sampled: TickRing::new(256),
            newest: None,
            waiting: VecDeque::new(),
        }
    }

    /// The client has been updated at `now`.
    pub fn updated<G: Game>(&mut self, now: Duration, session: &Session<G>) {
        let Some(newest) = session.input_tick() else { return };
        // More at once than a slow frame makes is a jump of the clock, which makes only the last.
        let made =
            self.newest.replace(newest).map(|before| newest - before).filter(|&made| made <= 60);
        (0..made.unwrap_or(1)).for_each(|age| self.sampled.insert(newest - age, now));
    }

    pub fn drew(&mut self, age: Option<f64>) {
        add(&mut self.totals.view_delay, age);
    }

    pub fn heard<G: Game>(&mut self, notice: &Notice<G>) {
        if let Notice::Shot(shot) = notice {
            self.verdict(shot, false);
        }
    }

    /// The server has run `tick` at `now`.
    pub fn ran(&mut self, now: Duration, tick: Tick) {
        add(
            &mut self.totals.input_delay,
            self.sampled.get(tick).map(|&at| now.saturating_sub(at).as_secs_f64()),
        );
        while let Some(lone) = self.waiting.pop_front_if(|verdict| tick - verdict.tick > UNMATCHED)
        {
            self.count(lone.by_server, lone.victim, false);
        }
    }

    /// A shot counts once its fate is known, so the end of a run does not cut one in half.
    pub fn verdict(&mut self, shot: &Shot, by_server: bool) {
        let other = self
            .waiting
            .iter()
            .position(|verdict| verdict.tick == shot.tick && verdict.by_server != by_server);
        match other.and_then(|at| self.waiting.remove(at)) {
            Some(other) => {
                let agreed = other.victim == shot.victim();
                self.count(by_server, shot.victim(), agreed);
                self.count(other.by_server, other.victim, agreed);
            }
            None => self.waiting.push_back(Verdict {
                tick: shot.tick,
                victim: shot.victim(),
                by_server,
            }),
        }
    }

    fn count(&mut self, by_server: bool, victim: Option<EntityId>, agreed: bool) {
        let (totals, hit) = (&mut self.totals, victim.is_some());
        if by_server {
            totals.judged = [totals.judged[0] + 1.0, totals.judged[1] + f64::from(agreed)];
        } else {
            let [shots, hits, confirmed] = totals.drawn;
            totals.drawn =
                [shots + 1.0, hits + f64::from(hit), confirmed + f64::from(hit && agreed)];
        }
    }
}

fn add([sum, count]: &mut [f64; 2], value: Option<f64>) {
    if let Some(value) = value {
        (*sum, *count) = (*sum + value, *count + 1.0);
    }
}
