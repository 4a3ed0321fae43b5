//! Which snapshots hold each watched entity, and so which samples to draw it from.

use foretick_proto::control::Pace;
use foretick_proto::input_log::Claim;
use foretick_proto::snapshot::{Choice, Identity, Sample, WINDOW, aged, draw, youngest};
use foretick_shared_sim::game::Outsiders;
use foretick_shared_sim::glam::DVec3;
use foretick_shared_sim::replicate::{MAX_LANES, unpack_from};
use foretick_shared_sim::{Entity, EntityId, PlayerId, Replicate, Tick};

use super::frames::Frames;

/// The last sample of an entity to have left the window.
struct Base {
    at: i64,
    identity: Identity,
    resting: bool,
    lanes: Vec<i32>,
}

impl Base {
    #[cold]
    fn save(frames: &Frames, at: i64, slot: u32) -> Option<Box<Self>> {
        let Sample { identity, resting, lanes, .. } = frames.get(at)?.sample(at, slot, &mut 0)?;
        Some(Box::new(Self {
            at,
            identity,
            resting,
            lanes: lanes[..frames.layout.width(identity.kind)].to_vec(),
        }))
    }
}

/// In the masks, bit `n` stands for the snapshot `n` ticks before the newest.
#[derive(Default)]
struct Track {
    shown: u128,
    gone: u128,
    base: Option<Box<Base>>,
    slot: u32,
    /// Whether another player drives it, and whether its newest sample is at rest.
    other_player: bool,
    resting: bool,
}

/// What one snapshot brought.
#[derive(Default)]
pub struct News {
    /// Other players' entities that it brought up to date.
    pub players: u64,
    /// The mean of the snapshots that its moving entities had been left out of, in ticks.
    pub unsent: f64,
}

/// A moment to draw, and the snapshots to draw it from.
#[derive(Clone, Copy)]
pub struct Moment {
    pub at: f64,
    choice: Choice,
}

pub struct Tracks {
    pub frames: Frames,
    pace: Pace,
    me: PlayerId,
    /// The tick of the newest snapshot, and a bit for each one decoded.
    pub newest: i64,
    pub received: u128,
    /// Those of them that bring a new entity, and those that leave no new entity for later.
    introducing: u128,
    complete: u128,
    /// In the order of their slots.
    tracks: Vec<Track>,
    /// Each track's newest position, worked out only if a step asks what is nearby.
    positions: Vec<(DVec3, usize)>,
    positions_fresh: bool,
}

impl Tracks {
    pub fn new(frames: Frames, pace: Pace, me: PlayerId, tick: i64) -> Self {
        Self {
            frames,
            pace,
            me,
            newest: tick,
            received: 0,
            introducing: 0,
            complete: 0,
            tracks: Vec::new(),
            positions: Vec::new(),
            positions_fresh: false,
        }
    }

    /// A tick near the newest, on the count that does not wrap.
    pub fn unwrap(&self, tick: Tick) -> i64 {
        self.newest + i64::from(tick - Tick(self.newest as u32))
    }

    /// Whether the snapshot of tick `at` is new, and not too old to use.
    pub fn wants(&self, at: i64) -> bool {
        at > self.newest
            || (self.newest - at < i64::from(WINDOW) / 2
                && self.received >> (self.newest - at) & 1 == 0)
    }

    /// Keeps the frame just decoded, which is of tick `at`.
    pub fn commit(&mut self, at: i64) -> News {
        match at - self.newest {
            ..=0 => {}
            // A shift of 128 bits by a constant costs far less.
            1 => self.age_by(1),
            ticks => self.age_by(ticks),
        }
        let (bit, known) = (1 << (self.newest - at), self.tracks.len());
        let usual_gap = self.received.trailing_zeros();
        self.received |= bit;
        self.introducing |= if self.frames.introduces { bit } else { 0 };
        self.complete |= if self.frames.is_complete { bit } else { 0 };
        let (mut players, mut unsent, mut moving, mut next) = (0, 0, 0, 0);
        for (slot, entry) in self.frames.decoded.slots() {
            while next < known && self.tracks[next].slot < slot {
                next += 1;
            }
            let index = if next < known && self.tracks[next].slot == slot {
                next += 1;
                next - 1
            } else {
                self.tracks.push(Track { slot, resting: true, ..Track::default() });
                self.tracks.len() - 1
            };
            let track = &mut self.tracks[index];
            let Some(identity) = entry.identity() else {
                track.gone |= bit;
                continue;
            };
            // One that has been out of view was not kept waiting.
            let waited = track.shown.trailing_zeros();
            if !track.resting
                && track.shown != 0
                && (track.gone == 0 || waited < track.gone.trailing_zeros())
            {
                unsent += waited.saturating_sub(usual_gap);
                moving += 1;
            }
            if track.shown & (bit - 1) == 0 {
                track.resting = entry.resting;
                track.other_player = identity.player.is_some_and(|player| player != self.me);
            }
            track.shown |= bit;
            players += u64::from(track.other_player);
        }
        if self.tracks.len() > known {
            self.tracks.sort_by_key(|track| track.slot);
        }
        self.frames.keep(at);
        self.positions_fresh = false;
        News { players, unsent: f64::from(unsent) / f64::from(moving.max(1)) }
    }

    /// Says that no moment before tick `at` will be drawn again.
    pub fn forget_before(&mut self, at: i64) {
        if let Some(age) = youngest(self.received & aged(self.newest - at)) {
            self.frames.forget_before(self.newest - i64::from(age));
        }
    }

    /// Shifts every mask, and saves each sample that is leaving the window but may still be drawn.
    #[inline(always)]
    fn age_by(&mut self, ticks: i64) {
        let (leaving, mut emptied) = (aged(i64::from(WINDOW) - ticks), false);
        let shift = |mask: u128| if ticks < WINDOW.into() { mask << ticks } else { 0 };
        for track in &mut self.tracks {
            let left = (track.shown | track.gone) & leaving;
            (track.shown, track.gone) = (shift(track.shown), shift(track.gone));
            if (track.shown | track.gone) >> (WINDOW - 16) != 0 && left != 0 {
                track.base = None;
            } else if let Some(age) = youngest(left) {
                track.base = Base::save(&self.frames, self.newest - i64::from(age), track.slot);
                emptied |= track.base.is_none();
            }
        }
        if emptied {
            self.tracks.retain(|track| track.shown | track.gone != 0 || track.base.is_some());
        }
        [self.received, self.introducing, self.complete] =
            [self.received, self.introducing, self.complete].map(shift);
        self.newest += ticks;
    }

    /// What to tell the server of a frame that is drawn now at `moment`.
    pub fn claim(&self, moment: f64) -> Claim {
        let whole = moment.floor() as i64;
        let past = aged(self.newest - whole);
        let to = (self.received & !past).checked_ilog2().unwrap_or(0);
        let from = youngest(self.received & aged(i64::from(to) + 1)).unwrap_or(WINDOW);
        let tick = |age: u32| Tick(self.newest as u32) - age as i32;
        Claim {
            tick: Tick(whole as u32),
            fraction: (moment.fract() * 256.0) as u8,
            between: [tick(from), tick(to)],
            newest: tick(0),
            muzzle: None,
        }
    }

    /// The moment of a claim, without the snapshots that have come since.
    pub fn moment(&self, claim: Claim) -> Moment {
        Moment {
            at: self.unwrap(claim.tick) as f64 + f64::from(claim.fraction) / 256.0,
            choice: Choice::of(claim, |tick| self.newest - self.unwrap(tick)),
        }
    }

    /// The latest tick up to `drawn` of which a frame at `drawn` shows every new entity. An entity is
    /// drawn from its first snapshot on, which can be well after the tick that spawned it.
    pub fn fully_shown(&self, drawn: i64) -> Option<i64> {
        let next_new = (self.introducing & !aged(self.newest - drawn)).checked_ilog2();
        let age = youngest(self.complete & aged(next_new.map_or(0, |age| i64::from(age) + 1)))?;
        Some(drawn.min(self.newest - i64::from(age)))
    }

    /// The sample of an age, or for `None` the base.
    #[inline]
    fn sample<'a>(
        &'a self,
        track: &'a Track,
        age: Option<u32>,
        hint: &mut usize,
    ) -> Option<Sample<'a>> {
        match age.map(|age| self.newest - i64::from(age)) {
            Some(at) => self.frames.get(at)?.sample(at, track.slot, hint),
            None => track.base.as_deref().map(|&Base { at, identity, resting, ref lanes }| {
                Sample { at, identity, resting, lanes }
            }),
        }
    }

    /// Calls `visit` with the lanes to draw of each entity that is `wanted`.
    pub fn draw(
        &self,
        moment: Moment,
        wanted: impl Fn(EntityId) -> bool,
        mut visit: impl FnMut(Identity, &mut [f64]),
    ) {
        let (mut lanes, mut hints) = ([0.0; MAX_LANES], [0; 2]);
        for track in &self.tracks {
            let (age, other) = moment.choice.pick(track.shown | track.gone);
            let Some(latest) =
                self.sample(track, age, &mut hints[0]).filter(|sample| wanted(sample.identity.id))
            else {
                continue;
            };
            let other = other.and_then(|age| self.sample(track, Some(age), &mut hints[1]));
            let kind = &self.frames.layout.schema.kinds[usize::from(latest.identity.kind)];
            let lanes = &mut lanes[..kind.lanes.len()];
            draw(kind, self.pace, latest, other, moment.at, lanes);
            visit(latest.identity, lanes);
        }
    }

    /// How many other players' entities there are to draw.
    pub fn players(&self, moment: Moment) -> usize {
        let drawn = |track: &&Track| match youngest((track.shown | track.gone) & moment.choice.past)
        {
            Some(age) => track.shown >> age & 1 == 1,
            None => track.base.is_some(),
        };
        self.tracks.iter().filter(|track| track.other_player).filter(drawn).count()
    }

    /// The mean ticks by which the newest samples of moving entities fall short of a moment.
    pub fn shortfall(&self, at: f64) -> f64 {
        let short = |age: u32| (at - (self.newest - i64::from(age)) as f64).max(0.0);
        let (mut sum, mut count) = (0.0, 0);
        for Track { shown, gone, .. } in self.tracks.iter().filter(|track| !track.resting) {
            if shown.trailing_zeros() < gone.trailing_zeros() {
                (sum, count) = (sum + short(shown.trailing_zeros()), count + 1);
            }
        }
        if count == 0 { short(0) } else { sum / f64::from(count) }
    }

    fn newest_sample<'a>(&'a self, track: &'a Track, hint: &mut usize) -> Option<Sample<'a>> {
        self.sample(track, youngest(track.shown | track.gone), hint)
    }

    fn entity<S: Replicate>(&self, sample: Sample<'_>) -> Entity<S> {
        let mut lanes = [0.0; MAX_LANES];
        self.frames.layout.schema.kinds[usize::from(sample.identity.kind)]
            .refine(sample.lanes, &mut lanes);
        sample.identity.entity(unpack_from(sample.identity.kind.into(), &lanes))
    }

    /// The newest sample of each entity, with its tick.
    pub fn newest_heard<S: Replicate>(&self) -> Vec<(Tick, Entity<S>)> {
        let mut hint = 0;
        let samples = self.tracks.iter().filter_map(|track| self.newest_sample(track, &mut hint));
        samples.map(|sample| (Tick(sample.at as u32), self.entity(sample))).collect()
    }

    /// Whether the newest word on an entity is that it exists.
    pub fn lives(&self, id: EntityId) -> bool {
        let mut hint = 0;
        self.tracks.iter().any(|track| {
            self.newest_sample(track, &mut hint).is_some_and(|sample| sample.identity.id == id)
        })
    }
}

impl<S: Replicate> Outsiders<S> for Tracks {
    fn near(&mut self, centre: DVec3, radius: f64, found: &mut Vec<Entity<S>>) {
        let (mut positions, fresh) = (
            std::mem::take(&mut self.positions),
            std::mem::replace(&mut self.positions_fresh, true),
        );
        if !fresh {
            let mut hint = 0;
            positions.clear();
            positions.extend(self.tracks.iter().enumerate().filter_map(|(index, track)| {
                let sample = self.newest_sample(track, &mut hint)?;
                Some((self.frames.layout.position(sample.identity.kind, sample.lanes)?, index))
            }));
        }
        let close =
            positions.iter().filter(|(at, _)| at.distance_squared(centre) <= radius * radius);
        found.extend(
            close
                .filter_map(|&(_, index)| self.newest_sample(&self.tracks[index], &mut 0))
                .map(|sample| self.entity(sample)),
        );
        self.positions = positions;
    }
}
