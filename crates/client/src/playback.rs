//! A replay as a viewer sees it: drawn at any moment, between two of its ticks.

use std::sync::Arc;

use foretick_proto::replay::{Replay, ReplayError};
use foretick_shared_sim::replicate::{MAX_LANES, Schema, pack_into, unpack_from};
use foretick_shared_sim::{Audience, Game, Replicate, Scene, SharedValues, Tick};

use crate::Notice;

/// A replay, the game of its present map, and the scene last drawn.
pub struct Playback<G: Game> {
    replay: Replay,
    /// The game, and the tick that changed to its map.
    game: Arc<G>,
    map_tick: u64,
    schema: Schema,
    /// The tick that the replay is at, and the world before and after it.
    tick: u64,
    worlds: [Scene<G::State>; 2],
    scene: Scene<G::State>,
}

fn build<G: Game>(replay: &Replay) -> Result<Arc<G>, ReplayError> {
    G::new(replay.setup::<G>()?).map(Arc::new).map_err(ReplayError::Unsuited)
}

impl<G: Game> Playback<G> {
    /// Opens the contents of a file. One that is damaged plays up to the damage.
    ///
    /// # Errors
    /// If it is no replay of this game, or has no whole tick.
    pub fn open(bytes: Vec<u8>) -> Result<Self, ReplayError> {
        let replay = Replay::salvage(bytes).map_err(|error| match error {
            ReplayError::Damaged { .. } => {
                ReplayError::Unsuited("its very start is damaged".into())
            }
            other => other,
        })?;
        let game = build(&replay)?;
        if replay.ticks() == 0 {
            return Err(ReplayError::Unsuited("it holds no ticks".into()));
        }
        let (schema, (worlds, scene)) = (Schema::of::<G::State>(), Default::default());
        Ok(Self { replay, game, map_tick: 0, schema, tick: 0, worlds, scene })
    }

    /// The replay, at the tick that ends the moment last drawn.
    pub fn replay(&self) -> &Replay {
        &self.replay
    }

    /// The game on the map of that moment.
    pub fn game(&self) -> &Arc<G> {
        &self.game
    }

    /// The world at that moment.
    pub fn scene(&self) -> &Scene<G::State> {
        &self.scene
    }

    /// The seconds from its first tick to its last.
    pub fn duration(&self) -> f64 {
        (self.replay.ticks() - 1) as f64 / f64::from(self.replay.tick_rate())
    }

    /// Draws the moment that is so many seconds from the first tick. Returns the changes of map and of shared
    /// values. Unless the way there is backward or over a second long, it also returns the events that were for more
    /// than one client.
    ///
    /// # Errors
    /// If that part of the file is damaged.
    pub fn draw(&mut self, seconds: f64) -> Result<Vec<Notice<G>>, ReplayError> {
        let moment = 1.0 + seconds.max(0.0) * f64::from(self.replay.tick_rate());
        let moment = moment.min(self.replay.ticks() as f64);
        let mut notices = self.seek(moment.ceil() as u64)?;
        if self.map_tick != self.replay.map_tick() {
            (self.game, self.map_tick) = (build(&self.replay)?, self.replay.map_tick());
            notices.insert(0, Notice::MapChanged);
        }
        let [before, after] = &self.worlds;
        let blended = after.entities().iter().cloned().map(|mut entity| {
            let (life, number) = (entity.teleports(), entity.state.kind());
            let earlier = before.get(entity.id());
            if let Some(earlier) =
                earlier.filter(|e| (e.teleports(), e.state.kind()) == (life, number))
            {
                let [mut way, mut lanes] = [&earlier.state, &entity.state].map(|state| {
                    let mut lanes = [0; MAX_LANES];
                    pack_into(state, &mut lanes);
                    lanes.map(f64::from)
                });
                let kind = &self.schema.kinds[number];
                kind.subtract(&mut way, &lanes);
                kind.advance(&mut lanes, &way, moment.ceil() - moment);
                entity.state = unpack_from(number, &lanes);
            }
            entity
        });
        self.scene.rebuild(|entities| entities.extend(blended));
        Ok(notices)
    }

    fn seek(&mut self, tick: u64) -> Result<Vec<Notice<G>>, ReplayError> {
        let playing = (self.tick..=self.tick + u64::from(self.replay.tick_rate())).contains(&tick);
        let before = (!playing).then(|| self.replay.shared().clone());
        let mut notices = Vec::new();
        for next in if playing { self.tick + 1 } else { (tick - 1).max(1) }..=tick {
            self.replay.seek(next)?;
            if next + 1 >= tick {
                self.worlds.swap(0, 1);
                self.worlds[1] = self.replay.scene();
            }
            self.tick = next;
            if playing {
                let changed = self.replay.recorded().1.outcome.shared.iter();
                notices.extend(changed.map(|(key, _)| Notice::Shared(key.clone())));
                let public = (self.replay.events())
                    .filter(|(to, _)| !matches!(to, Audience::Player(_) | Audience::Group(_)));
                let tick = Tick(next as u32);
                notices.extend(public.map(|(_, event)| Notice::Event { tick, event }));
            }
        }
        notices.extend(before.iter().flat_map(|before| changes(before, self.replay.shared())));
        Ok(notices)
    }
}

fn changes<G: Game>(before: &SharedValues, after: &SharedValues) -> Vec<Notice<G>> {
    let removed = before.entries().filter(|(key, _)| after.entry(key).is_none());
    let set = after.entries().filter(|&(key, entry)| before.entry(key) != Some(entry));
    removed.chain(set).map(|(key, _)| Notice::Shared(key.clone())).collect()
}

#[cfg(test)]
mod tests {
    use foretick_arena::{Arena, Event};
    use foretick_proto::control::encode_event;
    use foretick_proto::replay::{RecordedTick, ReplayWriter};
    use foretick_shared_sim::PlayerId;

    use super::*;

    const FIXTURE: &[u8] = include_bytes!("../../../tests/fixtures/arena-1.replay");

    fn open() -> Playback<Arena> {
        Playback::open(FIXTURE.to_vec()).unwrap()
    }

    #[test]
    fn a_moment_looks_the_same_however_it_is_reached_and_lies_between_its_ticks() {
        let (mut played, mut sought) = (open(), open());
        let dt = 1.0 / f64::from(played.replay.tick_rate());
        let place = |playback: &mut Playback<Arena>, ticks: f64| {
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
    fn a_damaged_file_plays_up_to_the_damage() {
        let damaged = |at: usize| {
            let mut file = FIXTURE.to_vec();
            file[at] ^= 1;
            Playback::<Arena>::open(file)
        };
        let mut playback = damaged(FIXTURE.len() - 200).unwrap();
        assert!((1.0..open().duration()).contains(&playback.duration()));
        assert!(playback.draw(1e3).is_ok() && !playback.replay().is_complete());
        assert_eq!(damaged(30).err().unwrap().to_string(), "its very start is damaged");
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

        let mut playback = Playback::<Arena>::open(file).unwrap();
        let mut events_to = |tick| -> Vec<_> {
            let event = |notice| match notice {
                Notice::Event { event, .. } => event,
                other => panic!("{other:?}"),
            };
            playback.seek(tick).unwrap().into_iter().map(event).collect()
        };
        let ticks = (1..200).step_by(7).chain([200, 200]);
        let played: Vec<_> = ticks.flat_map(&mut events_to).collect();
        assert_eq!(played, (1..=200).map(event).collect::<Vec<_>>());
        assert_eq!([1, 200].map(events_to), [[], []]);
    }
}
