//! Which ticks a session's frame is drawn from.

use foretick_shared_sim::game::Set;
use foretick_shared_sim::glam::DVec3;
use foretick_shared_sim::replicate::unpack_from;
use foretick_shared_sim::{Entity, Game, Replicate, Scene};

use super::display::{Blend, Sources};
use super::{Session, clock};

impl<G: Game> Session<G> {
    /// Whether it draws its sets ahead of the server, and not at the same moment as everything else.
    pub(super) fn predicts(&self) -> bool {
        self.settings.techniques.prediction && !self.welcome.spectator
    }

    pub(super) fn sources(&self, now: f64) -> Sources<'_, G::State> {
        // A rewind between two frames compares both ways of drawing an entity at one instant.
        let later =
            self.view_clock.moment + (now - self.drawn_at).min(clock::JUMP) / self.tick_seconds();
        let drawn =
            self.drawn.map(|claim| if now > self.drawn_at { self.claim(later) } else { claim });
        let moment = drawn.map(|claim| self.tracks.moment(claim));
        let past = moment.filter(|_| !self.predicts()).map(|moment| moment.at);
        let (own, common, delay) =
            (&self.prediction, &self.common, f64::from(self.settings.input_delay));
        Sources {
            own: self.blend((now, past), delay, [own.confirmed, own.tick], |tick| own.set(tick)),
            common: self.blend(
                (now, past),
                common.delay,
                [common.confirmed, common.tick],
                |tick| common.set(tick),
            ),
            confirmed: Some(&self.truth),
            tracks: &self.tracks,
            moment,
            now,
        }
    }

    /// Where to draw a set at `now`: `delay` ticks behind the clock, or else at the moment `past`.
    fn blend<'a>(
        &self,
        (now, past): (f64, Option<f64>),
        delay: f64,
        [confirmed, newest]: [i64; 2],
        set: impl Fn(i64) -> Option<&'a Set<G::State>>,
    ) -> Blend<'a, G::State> {
        let held = |tick: i64, otherwise: i64| if set(tick).is_some() { tick } else { otherwise };
        let position = self.clock.position(now);
        let (tick, share) = match past {
            Some(moment) => {
                let tick = held((moment.ceil() as i64).min(confirmed), confirmed);
                (tick, moment + 1.0 - tick as f64)
            }
            // While it waits for the server or for its clock, it shows the newest tick as it is.
            None if self.made.is_none_or(|made| made > position as i64 + 1) => (newest, 1.0),
            None => {
                let tick = ((position - delay).floor() as i64)
                    .max(confirmed - delay.ceil() as i64)
                    .min(newest);
                let tick = held(tick, newest);
                (tick, position - delay - tick as f64)
            }
        };
        Blend { sets: [tick - 1, tick].map(set), tick, share: share.clamp(0.0, 1.0) }
    }

    /// How many entities of the common set other players drive.
    pub(super) fn others_in_common(&self) -> u64 {
        let entities = self.common.set(self.common.tick).map_or(&[][..], |set| &set.entities);
        entities
            .iter()
            .filter(|entity| entity.player().is_some_and(|player| player != self.player()))
            .count() as u64
    }

    pub(super) fn compose(&self, scene: &mut Scene<G::State>) {
        scene.rebuild(|entities| {
            self.display.compose(
                &self.sources(self.drawn_at),
                |_| true,
                |identity, lanes, _| {
                    let mut state = unpack_from(identity.kind.into(), lanes);
                    if identity.player == Some(self.player()) {
                        self.game().look(&mut state, &self.sampler.latest.unpack());
                    }
                    entities.push(identity.entity(state));
                },
            );
        });
    }

    /// What to draw in the frame that [`Session::begin_frame`] began.
    #[doc(hidden)]
    pub fn scene(&mut self) -> &Scene<G::State> {
        let mut scene = std::mem::take(&mut self.scene);
        self.compose(&mut scene);
        self.scene = scene;
        &self.scene
    }

    /// Calls `visit` with where that frame has each entity, and the moment that it shows of it, in ticks.
    #[doc(hidden)]
    pub fn places(&self, mut visit: impl FnMut(Entity<DVec3>, f64)) {
        let sources = self.sources(self.drawn_at);
        self.display.compose(
            &sources,
            |_| true,
            |identity, lanes, predicted| {
                let position = unpack_from::<G::State>(identity.kind.into(), lanes).position();
                if let Some((position, moment)) =
                    position.zip(predicted.or(sources.moment.map(|moment| moment.at)))
                {
                    visit(identity.entity(position), moment);
                }
            },
        );
    }
}
