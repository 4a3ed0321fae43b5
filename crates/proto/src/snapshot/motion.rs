//! One watched entity's record: each lane guessed from earlier samples, and the error coded.

use foretick_shared_sim::glam::DVec3;
use foretick_shared_sim::replicate::{Kind, Lane, Schema};

use super::codebook::{Choice, Codebook};
use super::codes::{FAMILY, class_of};
use super::{Identity, WINDOW};
use crate::bits::{BitReader, BitWriter};

/// Samples closer than this many ticks give a velocity that is mostly rounding noise.
const SPACING: u32 = 2;
/// The sizes of the parts of a context: age, speed, bend, and how the lane before went.
pub(super) const SHAPE: [usize; 4] = [7, 4, 6, 4];
/// The contexts of one lane.
pub(super) const CONTEXTS: usize = SHAPE[0] * SHAPE[1] * SHAPE[2] * SHAPE[3];
/// What each size adds to a context, as a speed and as a bend. It goes by the size's width in bits.
const CLASSES: [[u8; 2]; 33] = {
    let (mut classes, mut size) = ([[0; 2]; 33], 1usize);
    while size < classes.len() {
        let width = size.ilog2() as usize + 1;
        let bend = if width < SHAPE[2] { width } else { SHAPE[2] - 1 };
        classes[size] = [(width / 2 * SHAPE[2] * SHAPE[3]) as u8, (bend * SHAPE[3]) as u8];
        size += 1;
    }
    classes
};
/// The guesses to choose from. Each is a sum of these, in eighths: the newer and the older velocity
/// carried forward, the bend between them, and the newer and the older step themselves, which
/// average out a shake.
pub(super) const GUESSES: [[i64; 5]; 12] = [
    [8, 0, 0, 0, 0],
    [0, 0, 0, 0, 0],
    [0, 0, 0, -5, -3],
    [3, 0, 0, 0, 0],
    [6, 0, 0, 0, 0],
    [4, 4, 0, 0, 0],
    [6, 2, 0, 0, 0],
    [8, 0, 2, 0, 0],
    [8, 0, 4, 0, 0],
    [8, 0, 6, 0, 0],
    [8, 0, 8, 0, 0],
    [4, 0, 3, 0, 0],
];

/// The ages in ticks of up to three baselines, newest first, then zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ages(pub [u8; 3]);

impl Ages {
    /// Chooses from the samples that a client holds, where bit `n` stands for age `n`.
    ///
    /// As acks come in each choice can only get newer, so a client may forget what is older.
    #[inline]
    pub fn choose(held: u128) -> Option<Self> {
        let mut rest = held & !1;
        let ages = [(); 3].map(|()| {
            let age = rest.trailing_zeros();
            rest &= u128::MAX.checked_shl(age + SPACING).unwrap_or(0);
            (age % WINDOW) as u8
        });
        (ages[0] != 0).then_some(Self(ages))
    }

    /// A place for it in a small cache.
    #[inline]
    pub fn place(self) -> usize {
        let [age, newer, older] = self.gaps();
        (age + 7 * newer + 19 * older) as usize
    }

    #[inline]
    pub(super) fn gaps(self) -> [u32; 3] {
        let [a, b, c] = self.0.map(u32::from);
        [a, b.saturating_sub(a), c.saturating_sub(b)]
    }

    pub(super) fn from_gaps([a, b, c]: [u32; 3]) -> Option<Self> {
        let valid = a > 0 && (b > 0 || c == 0) && a + b + c < WINDOW;
        valid.then_some(Self(
            [a, if b > 0 { a + b } else { 0 }, if c > 0 { a + b + c } else { 0 }]
                .map(|age| age as u8),
        ))
    }
}

/// What a set of ages implies for every lane, in fixed point with 12 fraction bits.
#[derive(Clone, Copy, Debug)]
pub struct Baselines {
    /// The ages.
    pub ages: Ages,
    /// The first context of its class of age, among those of a lane.
    contexts: usize,
    /// One over the newer and the older gap.
    per_tick: [i64; 2],
    /// For each guess, how much of the newer and of the older step it adds to the latest sample.
    weights: [[i64; 2]; GUESSES.len()],
}

impl Baselines {
    /// Works it out.
    pub fn new(ages: Ages) -> Self {
        let [age, newer, older] = ages.gaps().map(i64::from);
        let inverse = |gap: i64| 4096i64.checked_div(gap).unwrap_or(0);
        let per_tick = [inverse(newer), inverse(older)];
        // A velocity is carried forward by the age, and a bend by about its square.
        let bend =
            if older > 0 { (16 * age * (age + newer) / (newer + older)).min(4096) } else { 0 };
        let weights = GUESSES.map(|[new, old, curve, first, second]| {
            let (new, old) = if older > 0 { (new, old) } else { (new + old, 0) };
            let weight = |sixteenths: i64, per_tick: i64, own: i64| {
                (sixteenths * per_tick + (own << 16)) >> 7
            };
            [
                weight(16 * age * new + bend * curve, per_tick[0], first),
                weight(16 * age * old - bend * curve, per_tick[1], second),
            ]
        });
        let age_class = [2, 3, 5, 7, 11, 19].iter().filter(|&&limit| age >= limit).count();
        Self { ages, contexts: age_class * (CONTEXTS / SHAPE[0]), per_tick, weights }
    }

    /// The ages to look up. Where there are fewer than three, the oldest stands in.
    #[inline]
    pub fn lookups(&self) -> [i64; 3] {
        let [a, b, c] = self.ages.0;
        [a.into(), b.max(a).into(), c.max(b).max(a).into()]
    }
}

/// A lane that onlookers get.
#[derive(Clone, Copy, Debug)]
pub(super) struct ViewLane {
    /// Its place among those of its kind.
    index: usize,
    /// The high bits that it does not use.
    spare: u32,
    smooth: bool,
    /// Its first context in a codebook.
    contexts: usize,
}

impl ViewLane {
    #[inline]
    fn wrap(self, value: i32) -> i32 {
        (value << self.spare) >> self.spare
    }
}

/// How one lane has been moving.
#[derive(Clone, Copy)]
pub(super) struct Motion<'a> {
    lane: ViewLane,
    latest: i32,
    /// The newer and the older step between its baselines.
    steps: [i64; 2],
    baselines: &'a Baselines,
    context: usize,
}

impl<'a> Motion<'a> {
    #[inline]
    fn new(
        lane: ViewLane,
        baselines: &'a Baselines,
        [latest, earlier, earliest]: [i32; 3],
    ) -> Self {
        let step = |to: i32, from: i32| i64::from(lane.wrap(to.wrapping_sub(from)));
        let steps = [step(latest, earlier), step(earlier, earliest)];
        let newer = steps[0] * baselines.per_tick[0];
        let older = steps[1] * baselines.per_tick[1];
        // Both are classed in half steps a tick, the least that samples two ticks apart can show.
        let class = |value: i64| CLASSES[(value.unsigned_abs() >> 11).min(32) as usize];
        let bend = if baselines.per_tick[1] == 0 { 0 } else { class(newer - older)[1] };
        let context = lane.contexts + baselines.contexts + usize::from(class(newer)[0] + bend);
        Self { lane, latest, steps, baselines, context }
    }

    #[inline]
    fn guess(&self, guess: u8) -> i32 {
        let [newer, older] = self.baselines.weights[usize::from(guess)];
        self.latest.wrapping_add(
            ((newer * self.steps[0] + older * self.steps[1] + (1 << 11)) >> 12) as i32,
        )
    }

    #[inline]
    pub fn residual(&self, guess: u8, value: i32) -> i32 {
        self.lane.wrap(value.wrapping_sub(self.guess(guess)))
    }
}

/// One lane's surprise is the best hint of the next one's: a turn shows in x, z and yaw alike.
#[inline]
fn surprise(class: usize) -> usize {
    (class / 2).min(SHAPE[3] - 1)
}

/// A lane that has been still. One bit says that all such lanes of an entity still are.
#[inline]
fn calm(lane: ViewLane, past: [i32; 3]) -> bool {
    !lane.smooth | ((past[0] ^ past[1]) | (past[1] ^ past[2]) == 0)
}

/// The lanes that onlookers get of each kind, and the coding of them.
#[derive(Clone, Debug)]
pub struct ViewLayout {
    /// The schema that it came from.
    pub schema: Schema,
    kinds: Vec<Vec<ViewLane>>,
    /// Those of them that blend. Most records change no others.
    smooth: Vec<Vec<ViewLane>>,
    /// For each kind and each axis of its position, the lane and the size of its step.
    axes: Vec<[Option<(usize, f64)>; 3]>,
    pub(super) contexts: usize,
}

impl ViewLayout {
    /// The layout of a schema.
    pub fn new(schema: Schema) -> Self {
        let mut contexts = 0;
        let mut lane = |(index, (_, lane)): (usize, (usize, &Lane))| {
            let view = ViewLane {
                index,
                spare: 32 - u32::from(lane.view_bits()),
                smooth: lane.blends(),
                contexts,
            };
            contexts += if view.smooth { CONTEXTS } else { 0 };
            view
        };
        let kinds: Vec<Vec<_>> = schema
            .kinds
            .iter()
            .map(|kind| kind.public().enumerate().map(&mut lane).collect())
            .collect();
        let smooth = kinds
            .iter()
            .map(|kind| kind.iter().copied().filter(|lane| lane.smooth).collect())
            .collect();
        let axes = |kind: &Kind| {
            [0, 1, 2].map(|axis| {
                let (at, (_, lane)) =
                    kind.public().enumerate().find(|(_, (_, lane))| lane.axis == Some(axis))?;
                Some((at, lane.refine(1) * lane.unit))
            })
        };
        Self { axes: schema.kinds.iter().map(axes).collect(), schema, kinds, smooth, contexts }
    }

    /// The lanes that onlookers get of a kind.
    #[inline]
    pub fn width(&self, kind: u8) -> usize {
        self.kinds[usize::from(kind)].len()
    }

    /// The position in an onlooker's lanes.
    #[inline]
    pub fn position(&self, kind: u8, lanes: &[i32]) -> Option<DVec3> {
        let [x, y, z] = self.axes[usize::from(kind)];
        let metres = |(at, step): (usize, f64)| f64::from(lanes[at]) * step;
        Some(DVec3::new(metres(x?), y.map_or(0.0, metres), z.map_or(0.0, metres)))
    }

    /// The lanes of the widest kind.
    pub fn widest(&self) -> usize {
        self.kinds.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// Each lane of a kind, with its three baselines.
    #[inline]
    fn lanes<'a>(
        &'a self,
        kind: u8,
        [a, b, c]: [&'a [i32]; 3],
    ) -> impl Iterator<Item = (ViewLane, [i32; 3])> {
        self.kinds[usize::from(kind)]
            .iter()
            .zip(a)
            .zip(b)
            .zip(c)
            .map(|(((&lane, &a), &b), &c)| (lane, [a, b, c]))
    }

    /// Writes an entity that the client has no baseline for.
    pub fn write_full(
        &self,
        out: &mut BitWriter,
        identity: Identity,
        resting: bool,
        lanes: &[i32],
    ) {
        identity.write(out);
        out.flag(resting);
        lanes[..self.width(identity.kind)].iter().for_each(|&lane| out.sized(lane));
    }

    /// Reads what follows the identity in a full record, and returns whether it rests.
    pub fn read_full(&self, bits: &mut BitReader<'_>, kind: u8, lanes: &mut [i32]) -> bool {
        let resting = bits.flag();
        lanes[..self.width(kind)].fill_with(|| bits.sized());
        resting
    }

    /// Writes an entity's `lanes` against its `past` ones.
    #[inline]
    pub fn write_delta(
        &self,
        out: &mut BitWriter,
        (book, baselines): (&Codebook, &Baselines),
        kind: u8,
        past: [&[i32]; 3],
        resting: bool,
        lanes: &[i32],
    ) {
        let all = || self.lanes(kind, past).zip(lanes);
        let stirred =
            resting || all().any(|((lane, past), &now)| now != past[0] && calm(lane, past));
        if out.flag(stirred)
            && out.flag(resting)
            && out.flag(all().all(|((_, past), &now)| now == past[0]))
        {
            return;
        }
        let (family, mut before) = (FAMILY.as_slice(), 0);
        for ((lane, past), &now) in all() {
            if !calm(lane, past) {
                let motion = Motion::new(lane, baselines, past);
                let Choice { guess, code } = book.choice(motion.context + before);
                let residual = motion.residual(guess, now);
                family[usize::from(code)].write(out, residual);
                before = surprise(class_of(residual));
            } else if stirred && out.flag(now != past[0]) {
                out.signed(lane.wrap(now.wrapping_sub(past[0])), if lane.smooth { 5 } else { 1 });
            }
        }
    }

    /// Reads what [`ViewLayout::write_delta`] wrote into `lanes`, which hold the latest baseline, and
    /// returns whether the entity rests.
    #[inline(never)]
    pub fn read_delta(
        &self,
        source: &mut BitReader<'_>,
        (book, baselines): (&Codebook, &Baselines),
        kind: u8,
        [earlier, earliest]: [&[i32]; 2],
        lanes: &mut [i32],
    ) -> bool {
        // A copy stays in registers.
        let (mut bits, family, mut before) = (*source, &**FAMILY, 0);
        // A slot that has changed its kind has baselines of another width, and only a liar names them.
        let width = lanes.len().min(earlier.len()).min(earliest.len());
        let (lanes, earlier, earliest) =
            (&mut lanes[..width], &earlier[..width], &earliest[..width]);
        let stirred = bits.flag();
        let resting = stirred && bits.flag();
        let unchanged = resting && bits.flag();
        let visited = match (unchanged, stirred) {
            (true, _) => &[][..],
            (_, true) => &self.kinds[usize::from(kind)],
            _ => &self.smooth[usize::from(kind)],
        };
        for &lane in visited {
            let Some(now) = lanes.get_mut(lane.index) else { break };
            let past = [*now, earlier[lane.index], earliest[lane.index]];
            if !calm(lane, past) {
                let motion = Motion::new(lane, baselines, past);
                let Choice { guess, code } = book.choice(motion.context + before);
                let (residual, class) = family[usize::from(code)].read(&mut bits);
                before = surprise(class);
                *now = lane.wrap(motion.guess(guess).wrapping_add(residual));
            } else if stirred && bits.flag() {
                *now = lane.wrap(now.wrapping_add(bits.signed(if lane.smooth { 5 } else { 1 })));
            }
        }
        *source = bits;
        resting
    }

    /// Visits each lane that would be entropy-coded, with its context, motion and value.
    pub(super) fn each_coded(
        &self,
        (book, baselines): (&Codebook, &Baselines),
        kind: u8,
        past: [&[i32]; 3],
        lanes: &[i32],
        mut visit: impl FnMut(usize, &Motion<'_>, i32),
    ) {
        let mut before = 0;
        for ((lane, past), &now) in
            self.lanes(kind, past).zip(lanes).filter(|((lane, past), _)| !calm(*lane, *past))
        {
            let motion = Motion::new(lane, baselines, past);
            visit(motion.context + before, &motion, now);
            before = surprise(class_of(
                motion.residual(book.choice(motion.context + before).guess, now),
            ));
        }
    }
}
