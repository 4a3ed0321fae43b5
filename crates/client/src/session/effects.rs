//! Shows each predicted effect once, and takes back the ones that did not happen.

use std::collections::VecDeque;
use std::mem::Discriminant;

use foretick_shared_sim::{EntityId, Game};

use crate::{EffectId, Notice};

/// How long a replay may put off an effect before it counts as cancelled.
pub const GRACE_MS: u32 = 100;
/// The most notices that wait to be polled. The oldest make way.
const MOST_NOTICES: usize = 1024;
/// The most effects that wait for the server's word.
const MOST_SHOWN: usize = 1024;

/// What makes a replayed effect the same one: who raised it, and its variant. A shot has neither.
pub type Key<G> = Option<(EntityId, Discriminant<<G as Game>::Effect>)>;

struct Shown<G: Game> {
    key: Key<G>,
    id: EffectId,
    tick: i64,
    /// Set while a replay has yet to raise it again: the tick by which one must.
    doubted_until: Option<i64>,
}

pub struct Effects<G: Game> {
    /// Not yet confirmed, oldest first.
    shown: Vec<Shown<G>>,
    count: u64,
    /// The most ticks by which a replay can move an effect, which then still counts as the same one.
    window: u64,
    /// Each with the tick that it is about.
    notices: VecDeque<(i64, Notice<G>)>,
}

impl<G: Game> Effects<G> {
    /// Its effects get the ids after `count`.
    pub fn new(count: u64, window: u64) -> Self {
        Self { shown: Vec::new(), count, window, notices: VecDeque::new() }
    }

    pub fn next_id(&mut self) -> EffectId {
        self.count += 1;
        EffectId(self.count)
    }

    pub fn notify(&mut self, tick: i64, notice: Notice<G>) {
        if self.notices.len() == MOST_NOTICES {
            self.notices.pop_front();
        }
        self.notices.push_back((tick, notice));
    }

    /// The oldest notice, unless it is about a tick after `until`. An effect gets its age at the tick `shown`.
    pub fn take(&mut self, until: i64, shown: i64) -> Option<Notice<G>> {
        let (tick, mut notice) = self.notices.pop_front_if(|(tick, _)| *tick <= until)?;
        if let Notice::Effect { age, .. } = &mut notice {
            *age = shown.saturating_sub(tick).max(0) as u32;
        }
        Some(notice)
    }

    /// Gives up on learning whether what was raised up to `tick` has happened.
    pub fn forget(&mut self, tick: i64) {
        self.shown.retain(|shown| shown.tick > tick);
    }

    /// Takes something that the step of `tick` raised, and shows it unless it has been shown.
    pub fn raise(&mut self, key: Key<G>, tick: i64, notice: impl FnOnce(EffectId) -> Notice<G>) {
        let is_same = |shown: &&mut Shown<G>| {
            shown.doubted_until.is_some()
                && shown.key == key
                && shown.tick.abs_diff(tick) <= self.window
        };
        if let Some(shown) = self.shown.iter_mut().find(is_same) {
            (shown.tick, shown.doubted_until) = (tick, None);
            return;
        }
        let id = self.next_id();
        if self.shown.len() < MOST_SHOWN {
            self.shown.push(Shown { key, id, tick, doubted_until: None });
        }
        self.notify(tick, notice(id));
    }

    /// Settles what was raised up to `tick`, of which the server raised `missing` fewer. The latest
    /// of them stay: a late press may yet raise them.
    pub fn confirm(&mut self, tick: i64, missing: usize) {
        let settled = |shown: &Shown<G>| shown.tick <= tick && shown.doubted_until.is_none();
        let mut happened =
            self.shown.iter().filter(|shown| settled(shown)).count().saturating_sub(missing);
        self.shown.retain(|shown| {
            let done = happened > 0 && settled(shown);
            happened -= usize::from(done);
            !done
        });
    }

    /// Before a replay: each that is unconfirmed must be raised again by the tick that `until` gives for its own, if any.
    pub fn doubt(&mut self, until: impl Fn(i64) -> Option<i64>) {
        self.shown
            .iter_mut()
            .for_each(|shown| shown.doubted_until = shown.doubted_until.or(until(shown.tick)));
    }

    /// After a replay: the server raised `surplus` more than was predicted, so that many of those
    /// still in doubt have happened after all, only sooner.
    pub fn credit(&mut self, mut surplus: usize) {
        self.shown.retain(|shown| {
            let done = surplus > 0 && shown.doubted_until.is_some();
            surplus -= usize::from(done);
            !done
        });
    }

    /// Cancels whatever has been in doubt past `tick`.
    pub fn expire(&mut self, tick: i64) {
        while let Some(at) = self
            .shown
            .iter()
            .position(|shown| shown.doubted_until.is_some_and(|until| until < tick))
        {
            let Shown { key, id, .. } = self.shown.remove(at);
            if key.is_some() {
                self.notify(tick, Notice::Cancelled(id));
            }
        }
    }
}
