//! Changes of links and clocks during a run, by a call or from a trace.

use std::time::Duration;

use foretick_link::Link;
use foretick_shared_sim::{Game, PlayerId};

use super::Lab;
use crate::clock::SharedClock;
use crate::error::{LabError, refused};
use crate::report::describe_links;
use crate::trace::progress::Progress;
use crate::trace::recording::Playback;
use crate::trace::schedule::{Change, Whose};
use crate::trace::{Kind, Trace};

// In the private methods, `whose` is a client's index, or `None` for the server.
impl<G: Game> Lab<G> {
    /// Follows a trace, whose times count from now, in place of any earlier one. It numbers the bots of
    /// all rooms from 1, in the order that they were added.
    ///
    /// # Errors
    /// If it names a bot that has not been added.
    pub fn follow(&mut self, trace: &Trace) -> Result<(), LabError> {
        let mut progress = Progress::default();
        (progress.start, progress.about) = (self.now, Some(trace.to_string()));
        match &trace.0 {
            Kind::Schedule(changes) => progress.changes.clone_from(changes),
            Kind::Recording(recording) => progress.recording = Some(recording.clone()),
        }
        let count = self.clients.len();
        for Change { line, whose, .. } in &progress.changes {
            if let Whose::Client(bot) = *whose
                && bot as usize > count
            {
                return Err(LabError(format!("line {line}: there is no bot {bot}, of {count}")));
            }
        }
        self.trace = progress;
        (0..count).for_each(|index| self.catch_up(index));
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
        let index = self.index(player);
        self.clients[index].links = [up, down];
        self.refresh(Some(index));
        self.mark(Some(index), None, || describe_links([up, down]));
        Ok(())
    }

    /// Has a client's packets wait in the same queues as another's, as on one home network. Give both
    /// links the same capacity.
    pub fn share_link(&mut self, player: PlayerId, with: PlayerId) {
        let [own, other] = [player, with].map(|player| &self.clients[self.index(player)].network);
        let shared = other.borrow().directions.each_ref().map(|way| way.path.bottleneck.clone());
        for (way, bottleneck) in own.borrow_mut().directions.iter_mut().zip(shared) {
            way.path.bottleneck = bottleneck;
        }
    }

    /// Stops a client's process, or with `None` the server's, for this long from now.
    pub fn freeze(&mut self, whose: Option<PlayerId>, span: Duration) {
        let whose = whose.map(|player| self.index(player));
        self.clock(whose).borrow_mut().frozen_until = self.now + span;
        self.mark(whose, Some(span), || "frozen".into());
    }

    /// Makes a client's clock, or with `None` the server's, run at this multiple of real time.
    pub fn set_speed(&mut self, whose: Option<PlayerId>, speed: f64) {
        let whose = whose.map(|player| self.index(player));
        self.clock(whose).borrow_mut().lasting_rate = speed;
        self.refresh(whose);
        self.mark(whose, None, || format!("clock at {speed} times real time"));
    }

    fn clock(&self, whose: Option<usize>) -> &SharedClock {
        whose.map_or(&self.server.clock, |index| &self.clients[index].clock)
    }

    /// Puts a client under what the trace has done so far.
    pub(super) fn catch_up(&mut self, index: usize) {
        let Progress { start, ref recording, .. } = self.trace;
        for direction in &mut self.clients[index].network.borrow_mut().directions {
            direction.playback = recording.clone().map(|recording| Playback {
                recording,
                start,
                rng: self.rng.fork(),
            });
        }
        (0..self.trace.begun).for_each(|at| self.begin(at, Some(index)));
        self.refresh(Some(index));
    }

    /// Ends and begins the changes that are due.
    pub(super) fn change_conditions(&mut self) {
        let (now, everyone) =
            (self.now, (0..self.clients.len()).map(Some).chain([None]).collect::<Vec<_>>());
        self.trace.end_due(now);
        while let Some(at) = self.trace.begin_due(now) {
            let change = &self.trace.changes[at];
            if let Some(recorder) = &mut self.recorder {
                recorder.marks.add(now, change.lasts, None, change.text.clone());
            }
            everyone.iter().for_each(|&whose| self.begin(at, whose));
        }
        everyone.into_iter().for_each(|whose| self.refresh(whose));
    }

    /// Does the part of a change that is not undone by its end.
    fn begin(&mut self, at: usize, whose: Option<usize>) {
        let (clock, Self { trace: progress, clients, .. }) = (self.clock(whose).clone(), self);
        let change = &progress.changes[at];
        if !change.concerns(whose) {
            return;
        }
        let (mut clock, links) = (clock.borrow_mut(), whose.map(|index| &mut clients[index].links));
        match change.lasts {
            Some(lasts) if change.freeze => {
                clock.frozen_until = clock.frozen_until.max(progress.start + change.at + lasts);
            }
            Some(_) => {}
            None => {
                clock.lasting_rate = change.speed.unwrap_or(clock.lasting_rate);
                links.into_iter().for_each(|links| change.apply(links));
            }
        }
    }

    /// Lays the temporary changes over a machine's lasting links and speed.
    fn refresh(&mut self, whose: Option<usize>) {
        let (now, mut speed) = (self.now, self.clock(whose).borrow().lasting_rate);
        let mut links = whose.map_or([Link::PERFECT; 2], |index| self.clients[index].links);
        for change in self.trace.in_force(whose) {
            change.apply(&mut links);
            speed = change.speed.unwrap_or(speed);
        }
        self.clock(whose).borrow_mut().set_rate(now, speed);
        if let Some(index) = whose {
            let [up, down] = &mut self.clients[index].network.borrow_mut().directions;
            [up.path.link, down.path.link] = links;
        }
    }
}
