//! A replay as the page sees it: drawn at any moment, between two of its ticks.

use std::time::Duration;

use foretick_proto::replay::{Replay, ReplayError};
use foretick_shared_sim::replicate::unpack_from;
use foretick_shared_sim::{Audience, Game, Owner, Replicate, Scene};
use serde::Deserialize;

use crate::fields::Fields;
use crate::module::{Core, parse, reply};
use crate::{Extension, View, values};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Request<Question> {
    Head,
    /// At this many seconds from the first tick.
    Draw(f64),
    Shared(String, Option<Owner>),
    Ask(Question),
}

pub struct Playback<G: Game, E> {
    replay: Replay,
    /// The game, and the tick that changed to its map.
    game: G,
    map_tick: u64,
    extension: E,
    state: Fields<G::State>,
    /// The tick that the replay is at, and the world before and after it.
    tick: u64,
    worlds: [Scene<G::State>; 2],
    scene: Scene<G::State>,
}

impl<G: Game, E: Extension<G>> Playback<G, E> {
    pub fn open(bytes: Vec<u8>) -> Result<Self, String> {
        let replay = Replay::open(bytes).map_err(|error| error.to_string())?;
        let game = G::new(replay.setup::<G>().map_err(|error| error.to_string())?)?;
        if replay.ticks() == 0 {
            return Err("it holds no ticks".into());
        }
        let (extension, state, (worlds, scene)) = (E::default(), Fields::new(), Default::default());
        Ok(Self { replay, game, map_tick: 0, extension, state, tick: 0, worlds, scene })
    }

    /// Moves to `tick`. Returns the events on the way that were for more than one client, unless
    /// the way is backward or over a second long.
    fn seek(&mut self, tick: u64) -> Result<Vec<G::Event>, ReplayError> {
        let playing = (self.tick..=self.tick + u64::from(self.replay.tick_rate())).contains(&tick);
        let mut events = Vec::new();
        for next in if playing { self.tick + 1 } else { (tick - 1).max(1) }..=tick {
            self.replay.seek(next)?;
            if next + 1 >= tick {
                self.worlds.swap(0, 1);
                self.worlds[1] = self.replay.scene();
            }
            let public = |(to, _): &(Audience, _)| {
                playing && !matches!(to, Audience::Player(_) | Audience::Group(_))
            };
            events.extend(self.replay.events().filter(public).map(|(_, event)| event));
            self.tick = next;
        }
        Ok(events)
    }

    fn draw(&mut self, seconds: f64) -> Result<String, String> {
        let moment = 1.0 + seconds * f64::from(self.replay.tick_rate());
        let moment = moment.clamp(1.0, self.replay.ticks() as f64);
        let events = self.seek(moment.ceil() as u64).map_err(|error| error.to_string())?;
        let is_new_map = self.map_tick != self.replay.map_tick();
        if is_new_map {
            self.game = G::new(self.replay.setup::<G>().map_err(|error| error.to_string())?)?;
            self.map_tick = self.replay.map_tick();
        }
        let [before, after] = &self.worlds;
        let blended = after.entities().iter().cloned().map(|mut entity| {
            let (life, number) = (entity.teleports(), entity.state.kind());
            let earlier = before.get(entity.id());
            if let Some(earlier) =
                earlier.filter(|e| (e.teleports(), e.state.kind()) == (life, number))
            {
                let [mut way, mut lanes] = [&earlier.state, &entity.state].map(Fields::lanes);
                let kind = &self.state.schema.kinds[number];
                kind.subtract(&mut way, &lanes);
                kind.advance(&mut lanes, &way, moment.ceil() - moment);
                entity.state = unpack_from(number, &lanes);
            }
            entity
        });
        self.scene.rebuild(|entities| entities.extend(blended));
        reply((self.state.entities(self.scene.entities()), events, is_new_map))
    }
}

impl<G: Game, E: Extension<G>> Core for Playback<G, E> {
    fn call(&mut self, request: &str, _: Duration) -> Result<String, String> {
        let dt = 1.0 / f64::from(self.replay.tick_rate());
        match parse::<Request<E::Question>>(request)? {
            Request::Head => {
                let setup = self.replay.setup::<G>().map_err(|error| error.to_string())?;
                reply(((self.replay.ticks() - 1) as f64 * dt, dt, self.replay.is_complete(), setup))
            }
            Request::Draw(seconds) => self.draw(seconds),
            Request::Shared(name, owner) => reply(values::find(self.replay.shared(), &name, owner)),
            Request::Ask(question) => {
                let view =
                    View { game: &self.game, scene: &self.scene, player: None, dt: dt as f32 };
                reply(self.extension.answer(question, view))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use foretick::PlayerId;
    use foretick_arena::{Arena, Event};
    use foretick_proto::control::encode_event;
    use foretick_proto::replay::{RecordedTick, ReplayWriter};

    use super::*;

    const FIXTURE: &[u8] = include_bytes!("../../../tests/fixtures/arena-1.replay");

    fn open() -> Playback<Arena, ()> {
        Playback::open(FIXTURE.to_vec()).unwrap()
    }

    #[test]
    fn a_moment_looks_the_same_however_it_is_reached_and_lies_between_its_ticks() {
        let (mut played, mut sought) = (open(), open());
        let dt = 1.0 / f64::from(played.replay.tick_rate());
        let place = |playback: &mut Playback<Arena, ()>, ticks: f64| {
            playback.draw(ticks * dt).unwrap();
            let fighter = playback.scene.entities().iter().find(|entity| entity.player().is_some());
            fighter.and_then(|fighter| fighter.state.position())
        };
        let trail: Vec<_> =
            (0..400).map(|half| place(&mut played, f64::from(half) / 2.0)).collect();
        for half in [399, 0, 250, 249, 251, 1, 300, 380] {
            assert_eq!(place(&mut sought, half as f64 / 2.0), trail[half], "{half}");
        }
        let [before, middle, after] = [300, 301, 302].map(|half| trail[half].unwrap());
        assert!(before.distance(after) > 0.01 && middle.distance(before.midpoint(after)) < 1e-3);
    }

    #[test]
    fn playing_brings_each_event_once_and_a_seek_brings_none() {
        let head = Replay::open(FIXTURE.to_vec()).unwrap().recorded().0.clone();
        let (mut writer, mut file) = ReplayWriter::new(&head);
        let event = |tick| Event::Killed { victim: PlayerId(tick), by: None };
        for number in 1..=200 {
            let mut tick = RecordedTick::default();
            let audiences = [Audience::All, Audience::Player(PlayerId(1))];
            tick.outcome.events =
                audiences.map(|to| (to, encode_event(&event(number)).unwrap())).into();
            file.extend(writer.push(tick));
        }
        file.extend(writer.finish());

        let mut playback = Playback::<Arena, ()>::open(file).unwrap();
        let ticks = (1..200).step_by(7).chain([200, 200]);
        let played: Vec<_> = ticks.flat_map(|tick| playback.seek(tick).unwrap()).collect();
        assert_eq!(played, (1..=200).map(event).collect::<Vec<_>>());
        assert_eq!([1, 200].map(|tick| playback.seek(tick).unwrap()), [[], []]);
    }
}
