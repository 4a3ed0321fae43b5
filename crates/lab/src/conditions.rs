//! Changes of links and clocks during a run, by a call or from a trace.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use foretick_proto::link::Link;
use foretick_shared_sim::{Game, PlayerId};

use crate::clock::Clock;
use crate::lab::refused;
use crate::report::describe_links;
use crate::trace::Kind;
use crate::trace::recording::{Playback, Recording};
use crate::trace::schedule::{Change, Whose};
use crate::{Lab, LabError, Trace};

/// The trace that a lab follows, and how far it has got.
#[derive(Default)]
pub struct Agenda {
    start: Duration,
    changes: Vec<Change>,
    /// How many of them have begun.
    begun: usize,
    /// The temporary ones that are in force.
    passing: BTreeSet<usize>,
    /// When each of those ends.
    ends: BTreeSet<(Duration, usize)>,
    pub recording: Option<Arc<Recording>>,
    /// The trace in a few words.
    pub about: Option<String>,
}

impl Agenda {
    /// When a change next begins or ends.
    #[inline]
    pub fn next_due(&self) -> Option<Duration> {
        let begins = self.changes.get(self.begun).map(|change| self.start + change.at);
        begins.into_iter().chain(self.ends.first().map(|&(at, _)| at)).min()
    }
}

impl<G: Game> Lab<G> {
    /// Follows a trace, whose times count from now, in place of any earlier one.
    ///
    /// # Errors
    /// If it names a bot that has not been added.
    pub fn follow(&mut self, trace: &Trace) -> Result<(), LabError> {
        let mut agenda =
            Agenda { start: self.now, about: Some(trace.to_string()), ..Agenda::default() };
        match &trace.0 {
            Kind::Schedule(changes) => agenda.changes.clone_from(changes),
            Kind::Recording(recording) => agenda.recording = Some(recording.clone()),
        }
        let count = self.machines.len();
        for Change { line, whose, .. } in &agenda.changes {
            if let Whose::Client(PlayerId(bot)) = *whose
                && bot as usize > count
            {
                return Err(LabError(format!("line {line}: there is no bot {bot}, of {count}")));
            }
        }
        self.agenda = agenda;
        self.players().for_each(|player| self.catch_up(player));
        self.refresh(None);
        Ok(())
    }

    /// Changes a client's link, for the packets that follow: to the server, and from it. Each
    /// direction takes half of its own link's round trip.
    ///
    /// # Errors
    /// If a figure is out of range.
    pub fn set_links(&mut self, player: PlayerId, up: Link, down: Link) -> Result<(), LabError> {
        up.check().and(down.check()).map_err(refused)?;
        self.machine(player).links = [up, down];
        self.refresh(Some(player));
        self.mark(Some(player), None, || describe_links([up, down]));
        Ok(())
    }

    /// Stops a client's process, or with `None` the server's, for this long from now.
    pub fn freeze(&mut self, whose: Option<PlayerId>, span: Duration) {
        self.clock(whose).frozen_until = self.now + span;
        self.mark(whose, Some(span), || "frozen".into());
    }

    /// Makes a client's clock, or with `None` the server's, run at this multiple of real time.
    pub fn set_speed(&mut self, whose: Option<PlayerId>, speed: f64) {
        self.clock(whose).lasting_rate = speed;
        self.refresh(whose);
        self.mark(whose, None, || format!("clock at {speed} times real time"));
    }

    fn clock(&mut self, whose: Option<PlayerId>) -> &mut Clock {
        match whose {
            Some(player) => &mut self.machine(player).clock,
            None => &mut self.server,
        }
    }

    /// Puts a client under what the trace has done so far.
    pub(crate) fn catch_up(&mut self, player: PlayerId) {
        let (start, recording) = (self.agenda.start, self.agenda.recording.clone());
        let [up, down] = [(); 2].map(|()| {
            recording.clone().map(|recording| Playback { recording, start, rng: self.rng.fork() })
        });
        let machine = self.machine(player);
        (machine.up.playback, machine.down.playback) = (up, down);
        (0..self.agenda.begun).for_each(|at| self.begin(at, Some(player)));
        self.refresh(Some(player));
    }

    /// Ends and begins the changes that are due.
    pub(crate) fn change_conditions(&mut self) {
        let (now, everyone) =
            (self.now, self.players().map(Some).chain([None]).collect::<Vec<_>>());
        while let Some(&(_, at)) = self.agenda.ends.first().filter(|(ends, _)| *ends <= now) {
            self.agenda.ends.pop_first();
            self.agenda.passing.remove(&at);
        }
        while let Agenda { changes, begun, start, passing, ends, .. } = &mut self.agenda
            && let Some(change) = changes.get(*begun).filter(|change| *start + change.at <= now)
        {
            let at = *begun;
            *begun += 1;
            if let Some(lasts) = change.lasts {
                passing.insert(at);
                ends.insert((now + lasts, at));
            }
            if let Some(recorder) = &mut self.recorder {
                recorder.marks.add(now, change.lasts, None, change.text.clone());
            }
            everyone.iter().for_each(|&whose| self.begin(at, whose));
        }
        everyone.into_iter().for_each(|whose| self.refresh(whose));
    }

    /// Does the part of a change that is not undone by its end.
    fn begin(&mut self, at: usize, whose: Option<PlayerId>) {
        let Self { agenda, machines, server, .. } = self;
        let change = &agenda.changes[at];
        if !change.concerns(whose) {
            return;
        }
        let (clock, links) = match whose.map(|player| &mut machines[crate::lab::index(player)]) {
            Some(machine) => (&mut machine.clock, Some(&mut machine.links)),
            None => (server, None),
        };
        match change.lasts {
            Some(lasts) if change.freeze => {
                clock.frozen_until = clock.frozen_until.max(agenda.start + change.at + lasts);
            }
            Some(_) => {}
            None => {
                clock.lasting_rate = change.speed.unwrap_or(clock.lasting_rate);
                links.into_iter().for_each(|links| change.apply(links));
            }
        }
    }

    /// Lays the temporary changes over a machine's lasting links and speed.
    fn refresh(&mut self, whose: Option<PlayerId>) {
        let (now, mut speed) = (self.now, self.clock(whose).lasting_rate);
        let mut links = whose.map_or([Link::PERFECT; 2], |player| self.machine(player).links);
        let passing = self.agenda.passing.iter().map(|&at| &self.agenda.changes[at]);
        for change in passing.filter(|change| change.concerns(whose)) {
            change.apply(&mut links);
            speed = change.speed.unwrap_or(speed);
        }
        self.clock(whose).set_rate(now, speed);
        if let Some(machine) = whose.map(|player| self.machine(player)) {
            [machine.up.path.link, machine.down.path.link] = links;
        }
    }
}
